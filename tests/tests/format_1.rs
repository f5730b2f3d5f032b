//! The files in `testdata/format-1`, which the first release wrote, still open and mean the same.

use std::fs;
use std::path::{Path, PathBuf};

use quad_driver::{Session, Stream};
use quad_passes::Registry;
use wasmi::{Engine, Linker, Store};

fn frozen(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("testdata").join("format-1").join(name)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    files
}

/// Runs `quad COMMAND FILE FLAGS`, and gives its standard output and its exit status.
fn quad(command: &str, file: &Path, flags: &str) -> (Vec<u8>, u8) {
    let (registry, mut out, mut err) = (Registry::builtin(), Vec::new(), Vec::new());
    let mut session = Session::new(&registry, Stream::plain(&mut out), Stream::plain(&mut err));
    let words: Vec<_> =
        [command, file.to_str().unwrap()].into_iter().chain(flags.split_whitespace()).collect();
    let result = quad_driver::run(&mut session, &words).inspect_err(|error| eprintln!("{words:?}: {error}"));
    (out, result.map_or_else(|error| error.status(), |()| 0))
}

/// Each `$` line of a record, with the lines below it.
fn records(name: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(frozen(name)).unwrap().replace("\r\n", "\n");
    let records = text.split("$ ").skip(1).map(|record| record.split_once('\n').unwrap());
    let records: Vec<_> = records.map(|(title, body)| (title.to_owned(), body.to_owned())).collect();
    assert!(!records.is_empty());
    records
}

#[test]
fn every_program_opens_and_can_be_optimised() {
    for file in files_in(&frozen("programs")) {
        assert_eq!((quad("check", &file, "").1, quad("opt", &file, "--verify-each").1), (0, 0), "{file:?}");
    }
}

#[test]
fn programs_run_as_they_did_and_so_does_their_text_today() {
    let folder = tempfile::tempdir().unwrap();
    for (line, expected) in records("runs.txt") {
        let (name, arguments) = line.split_once(' ').unwrap();
        let (old, new) = (frozen("programs").join(name), folder.path().join(name));
        fs::write(&new, quad("opt", &old, "-O0").0).unwrap();
        for file in [old, new] {
            let (out, status) = quad("run", &file, arguments);
            let ending = if status == 0 { String::new() } else { format!("exit status {status}\n") };
            assert_eq!(String::from_utf8(out).unwrap() + &ending, expected, "{file:?} {arguments}");
        }
    }
}

#[test]
fn webassembly_compiles_back_and_runs_as_it_did() {
    for (name, calls) in records("calls.txt") {
        for level in ["-O0", "-O2", "-Os"] {
            let (binary, _) = quad("opt", &frozen("programs").join(&name), &format!("{level} --emit wasm"));
            let mut store = Store::new(&Engine::default(), ());
            let module = wasmi::Module::new(store.engine(), &binary).unwrap();
            assert!(module.custom_sections().any(|it| it.name() == "licence" && it.data() == b"free\0\xff"));
            let mut linker = Linker::new(store.engine());
            linker.func_wrap("env", "twice", |number: i32| 2 * number).unwrap();
            let instance = linker.instantiate_and_start(&mut store, &module).unwrap();
            for call in calls.lines() {
                let words: Vec<_> = call.split(' ').collect();
                let func = instance.get_typed_func::<i32, i32>(&store, words[0]).unwrap();
                let result = func.call(&mut store, words[1].parse().unwrap());
                assert_eq!(
                    result.map_or("trap".into(), |it| it.to_string()),
                    words[2],
                    "{name} {level} {call}"
                );
            }
        }
    }
}

/// `wasmi` has no exceptions, so this module is read and not run.
#[test]
fn untranslated_code_compiles_back() {
    let (binary, _) = quad("opt", &frozen("programs/wasm-exceptions-O0.quad"), "-O0 --emit wasm");
    wasmparser::validate(&binary).unwrap();
    let text = wasmprinter::print_bytes(binary).unwrap();
    for part in ["(type $pair", "(tag $odd", "try_table", "call $half", "throw $odd", "\"licence\""] {
        assert!(text.contains(part), "no {part} in {text}");
    }
}

#[test]
fn a_snapshot_passes_or_shows_a_diff_that_can_be_blessed() {
    let folder = tempfile::tempdir().unwrap();
    let copy = |name: &str| folder.path().join(name);
    for file in files_in(&frozen(".snapshots")) {
        fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    assert_eq!(quad("test", &copy("run.quad"), "").1, 0);
    // So that one differs, even while all our output is as it was.
    let program = fs::read_to_string(copy("run.quad")).unwrap();
    fs::write(copy("run.quad"), program.replace("run 18", "run 8")).unwrap();

    let report = String::from_utf8(quad("test", folder.path(), "").0).unwrap();
    assert!(report.contains("-6 1\n") && report.contains("+4 1\n"), "{report}");
    for failure in report.lines().filter(|line| line.starts_with("FAILED")) {
        assert!(failure.contains("differs from the snapshot"), "{report}");
    }
    assert_eq!(quad("test", folder.path(), "--bless").1, 0);
    assert_eq!(quad("test", folder.path(), ""), (b"5 passed, 0 failed\n".to_vec(), 0));
}

#[test]
fn a_search_of_testdata_finds_nothing_frozen_to_bless() {
    assert_eq!(quad_driver::test::find(&frozen("")).unwrap(), Vec::<PathBuf>::new());
}
