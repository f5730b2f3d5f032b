//! Choosing formats, and the name `wasm-opt`.

use crate::folder::Folder;

const BRIL: &str = "@main(n: int) {\n  a: int = add n n;\n  b: int = add n n;\n  print a b;\n}\n";
const WAT: &str =
    r#"(module (func $secret (export "f") (result i32) (i32.add (i32.const 40) (i32.const 2))))"#;

#[test]
fn the_format_comes_from_emit_then_the_extension_then_the_input() {
    let folder = Folder::new();
    folder.write("b.bril", BRIL);
    folder.quad("opt b.bril").ends(0, &["@main"]);
    folder.quad("opt b.bril -o b.json").ok();
    assert!(folder.read("b.json").contains("\"functions\""));
    folder.quad("opt b.json --emit quad -o b.txt").ok();
    folder.write("b.wat", folder.read("b.txt"));
    assert_eq!(folder.quad("run b.wat --from quad 4").ok(), "8 8\n");
    folder.quad("opt b.bril -o B.class").ends(2, &["not written"]);
}

#[cfg(unix)]
#[test]
fn a_command_can_take_bril_json() {
    let folder = Folder::new();
    folder.write("b.bril", BRIL);
    folder.quad("opt b.bril -p 'exec<bril-json>(sed s/add/mul/g)' -o b.bril").ok();
    assert_eq!(folder.quad("run b.bril 4").ok(), "16 16\n");
}

#[cfg(unix)]
#[test]
fn legacy_exceptions_keep_their_form_unless_exnref_is_asked_for() {
    let folder = Folder::new();
    folder.write(
        "m.wat",
        r#"(module (import "a" "f" (func $f)) (func (export "g") try call $f catch_all end))"#,
    );
    assert!(folder.quad("opt m.wat").ok().contains("    try ;;"));
    // The result is longer, and `-Os` must not go back to the input's code for that.
    folder
        .shell(
            "ln -s $QUAD wasm-opt; ./wasm-opt m.wat -o m.wasm; ./wasm-opt m.wasm -Oz --emit-exnref -o m.wasm",
        )
        .ok();
    for arguments in ["opt m.wat --emit-exnref", "opt m.wasm --emit wat"] {
        assert!(folder.quad(arguments).ok().contains("try_table (catch_all 0"));
    }
}

#[cfg(unix)]
#[test]
fn under_the_name_wasm_opt_it_takes_that_tool_s_flags() {
    let folder = Folder::new();
    folder.write("m.wat", WAT);
    folder.shell("ln -s $QUAD wasm-opt; ./wasm-opt m.wat -g -o a.out").ok();
    let text = |flags: &str| folder.shell(&format!("./wasm-opt a.out -S {flags}")).ok();
    assert!(text("-g").contains("$secret") && text("-g").contains("i32.add"));
    assert!(!text("").contains("$secret"));
    folder.shell("./wasm-opt a.out -Oz --enable-simd -o a.out").ok();
    assert!(!text("").contains("i32.add"));
    assert_eq!(folder.quad("run a.out --func f").ok(), "42\n");
    // clang passes its own level on.
    folder.shell("./wasm-opt m.wat -Og -g --strip-debug --strip-dwarf -o a.out").ok();
    assert!(!text("-g").contains("i32.add") && !text("-g").contains("$secret"));
    folder.shell("./wasm-opt --help").ends(0, &["Usage: wasm-opt", "-Oz"]);
    folder.shell("./wasm-opt a.out --asyncify").ends(2, &["`--asyncify` is not supported"]);
}

#[test]
fn kindred_extensions_and_magic_numbers_choose_the_reader() {
    let folder = Folder::new();
    folder.write("m.WAST", WAT);
    assert_eq!(folder.quad("run m.WAST --func f").ok(), "42\n");
    let archives = ["a.war", "a.ear", "a.ZIP", "a.jmod", "archive", "a.bin"].map(|name| ("app.jar", name));
    for (sample, name) in archives.into_iter().chain([("Foo.class", "class")]) {
        folder.add_sample(sample, name);
        assert_eq!(folder.quad(&format!("run {name} --func gcd 36 24")).ok(), "12\n");
    }
    folder.write("module", [&b"JM\x01\0"[..], &folder.bytes("archive")].concat());
    assert_eq!(folder.quad("run module --func gcd 36 24").ok(), "12\n");
    // A search of a folder takes no archive of unknown contents for a program.
    folder.write("homework.zip", "no program");
    folder.quad("test . -O0").ends(0, &["1 passed, 0 failed"]);
}

#[test]
fn a_file_of_unknown_format_that_is_not_quads_names_from() {
    let folder = Folder::new();
    for (name, contents) in [("m.txt", WAT.as_bytes()), ("b", BRIL.as_bytes()), ("a.elf", b"\x7fELF\xff")] {
        folder.write(name, contents);
        for command in ["opt", "check", "fmt --stdout"] {
            folder.quad(&format!("{command} {name}")).ends(1, &["`--from`"]);
        }
    }
    folder.write("m.quad", WAT);
    for line in ["opt m.quad", "opt m.txt --from quad"] {
        assert!(!folder.quad(line).ends(1, &[]).err.contains("--from"));
    }
}
