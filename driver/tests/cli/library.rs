//! The library gives what the command does, and the folders of both keep to their layers.

use std::fs;
use std::path::Path;

use quad_library::{Format, WasmOptions, optimise_wasm};

use crate::folder::Folder;

#[test]
fn one_call_optimises_webassembly_as_the_command_does() {
    let folder = Folder::new();
    folder.add_sample("app.wat", "app.wat");
    folder.quad("opt -O0 app.wat -o app.wasm").ok();
    let input = fs::read(folder.path("app.wasm")).unwrap();
    for (pipeline, strip) in [("O2", false), ("Os", true), ("goal<size>,unroll", false)] {
        folder
            .quad(&format!("opt app.wasm -p {pipeline} -o out.wasm{}", if strip { " --strip" } else { "" }))
            .ok();
        let options = WasmOptions { pipeline: pipeline.to_owned(), strip, ..WasmOptions::default() };
        assert_eq!(
            optimise_wasm(&input, &options).unwrap().bytes,
            fs::read(folder.path("out.wasm")).unwrap()
        );
    }
    let options = WasmOptions { pipeline: "O2,nonsense".to_owned(), ..WasmOptions::default() };
    assert!(optimise_wasm(&input, &options).unwrap_err().blames_pipeline());
    assert!(!optimise_wasm(&input[..12], &WasmOptions::default()).unwrap_err().blames_pipeline());
}

#[test]
fn each_format_has_its_own_row() {
    use Format::*;
    assert!(Format::all().eq([Quad, Bril, BrilJson, Wasm, Wat, Class, Jar]));
    assert!(Format::all().all(|format| Format::named(&format.to_string()) == Some(format)));
}

/// The modules of each crate. One may use only those before it.
const LAYERS: [(&str, &str); 3] = [
    (
        "library/src",
        "printable error diff formats arguments running fates optimise warnings layout tables page",
    ),
    ("checking/src", "behaviour directives reduce fuzz versions gain"),
    ("src", "shell commands"),
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[test]
fn no_folder_uses_a_later_one() {
    for (folder, layers) in LAYERS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let root = fs::read_to_string(folder.join("lib.rs")).unwrap();
        // The layer of a module, or of a name that the crate's root exports from one.
        let layer = |name: &str| {
            let export = root.split("pub use ").skip(1).find(|it| words(it).skip(1).any(|word| word == name));
            let module = export.and_then(|it| words(it).next()).unwrap_or(name);
            words(layers).position(|known| known == module)
        };
        for entry in walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap) {
            let module = words(entry.path().strip_prefix(&folder).unwrap().to_str().unwrap()).next();
            let Some(module) = module.filter(|it| entry.path().is_file() && !["lib", "main"].contains(it))
            else {
                continue;
            };
            let own = layer(module).unwrap_or_else(|| panic!("`{module}` needs a place among the layers"));
            let text = fs::read_to_string(entry.path()).unwrap();
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                for path in line.split("crate::").skip(1) {
                    for name in words(path).take(if path.starts_with('{') { usize::MAX } else { 1 }) {
                        assert!(layer(name) <= Some(own), "{} uses `{name}`", entry.path().display());
                    }
                }
            }
        }
    }
}
