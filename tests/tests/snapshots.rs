//! Each file under `testdata/` that has a `# RUN:` line is a test, with its snapshot beside it.
//!
//! `cargo test -p quad-tests --test snapshots cse/` runs one folder. `cargo insta review` or
//! `cargo run -- test testdata --bless` accepts new output.

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use quad_driver::test::{Transcript, find, transcript};
use quad_passes::Registry;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("testdata");
    let files = find(&root).expect("testdata/ can be read");
    assert!(!files.is_empty(), "testdata/ has no tests");
    let trial = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).expect("it was found there").display().to_string();
        Trial::test(name, move || check(&file))
    };
    libtest_mimic::run(&Arguments::from_args(), files.into_iter().map(trial).collect()).exit();
}

fn check(file: &Path) -> Result<(), Failed> {
    let Transcript { text, snapshot } = transcript(file, &Registry::builtin())?;
    let (folder, name) =
        snapshot.parent().zip(snapshot.file_stem()).expect("a snapshot is a file in a folder");
    insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name.to_string_lossy().into_owned(), text);
    });
    Ok(())
}
