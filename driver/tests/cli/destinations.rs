//! No slip in `-o` loses a file, and a file that is replaced keeps what is its author's.

use crate::folder::{Folder, PROGRAM};

#[test]
fn an_input_is_not_replaced_by_another_format() {
    let folder = Folder::new();
    folder.add_sample("Foo.class", "K.class");
    folder.add_sample("Foo.class", "K");
    folder.write("p.txt", PROGRAM);
    folder.write("t.csv", "+,a,b,x\n");
    for (name, line) in [
        ("p.quad", "view p.quad -o p.quad"),
        ("p.quad", "opt p.quad --emit wasm -o ./p.quad"),
        ("p.txt", "view ./p.txt -o p.txt"),
        ("p.txt", "opt p.txt --emit bril -o p.txt"),
        ("p.quad", "reduce p.quad -o ./p.quad"),
        ("K.class", "opt K.class --emit quad -o K.class"),
        ("K", "opt K -o K"),
        ("t.csv", "opt t.csv -o t.csv"),
    ] {
        let before = folder.bytes(name);
        folder.quad(line).ends(2, &["is the input"]);
        assert_eq!(folder.bytes(name), before);
    }
}

#[test]
fn an_extension_tells_the_truth() {
    let folder = Folder::new();
    for line in [
        "opt p.quad --emit wasm -o x.quad",
        "opt p.quad --emit quad -o x.WASM",
        "opt p.quad --emit wasm -o x.wast",
        "opt p.quad --emit bril -o x.json",
        "opt p.quad --emit quad -o x.war",
        "opt p.quad -o x.c",
        "opt p.quad -o x.ll",
        "opt p.quad --emit wat -o x.S",
        "view p.quad -o x.Quad",
        "reduce p.quad -o x.c",
        "fuzz --cases 1 -o x.ll",
    ] {
        folder.quad(line).ends(2, &["is a name for"]);
    }
    folder.quad("fuzz --cases 1 -o x.jar").ends(2, &["not written"]);
    assert_eq!(folder.file_count(), 1);
    folder.quad("opt p.quad -O0 -o x.out").ok();
    assert_eq!(folder.read("x.out"), PROGRAM);
}

#[test]
fn replacing_the_input_keeps_its_leading_comments_and_directives() {
    let folder = Folder::new();
    for (name, old, header) in [
        (
            "a.quad",
            "# One\n/* two\n# ARGS: 1 */\n\n// three\n\nfunc main(n: int) {\n# NOTE: lost\n  // ARGS: 2\nprint n\n}\n# OUTPUT:  2",
            "# One\n/* two\n# ARGS: 1 */\n\n// three\n# ARGS: 2\n# OUTPUT:  2\n\n",
        ),
        ("b.quad", "/* one */ x = 1\n# RUN: opt\n", "/* one */\n# RUN: opt\n"),
        ("c.bril", "# One\n@main(n: int) {\n  print n;\n}\n# ARGS: 3\n", "# One\n# ARGS: 3\n"),
        (
            "d.wat",
            "(; a (; b ;) c ;)\n;; two\n(module\n;; RUN: opt\n)",
            "(; a (; b ;) c ;)\n;; two\n;; RUN: opt\n",
        ),
        ("e.quad", PROGRAM, ""),
    ] {
        for line_end in ["\n", "\r\n"] {
            folder.write(name, old.replace('\n', line_end));
            let program = folder.quad(&format!("opt -O0 {name}")).ok();
            for _ in 0..2 {
                folder.quad(&format!("opt -O0 {name} -o ./{name}")).ok();
                assert_eq!(folder.read(name), format!("{header}{program}").replace('\n', line_end));
            }
        }
    }
}

#[test]
fn fmt_keeps_the_notes_in_a_table() {
    let folder = Folder::new();
    for (table, formatted) in [
        ("op,arg1,arg2,result,note\n-,a,b,x,\"less, b\"\n=,x,,y,\n", "    x = a - b  # less, b\n    y = x\n"),
        ("op;why;arg1;arg2;result\n-;\"/* so\";a;b;x\n", "    x = a - b  # /* so\n"),
        ("note,op,arg1,arg2,result\nfirst,-,a,b,x\n", "# first\n    x = a - b\n"),
    ] {
        folder.write("t.quad", table);
        folder.quad("fmt t.quad").ok();
        assert_eq!(folder.read("t.quad"), formatted);
    }
}

#[test]
fn fmt_rewrites_only_quad_files() {
    let folder = Folder::new();
    for (name, text) in [("t.csv", "+,a,b,x\n"), (".env", "PORT=80\n"), ("notes", "x:=1\n")] {
        folder.write(name, text);
        folder.quad(&format!("fmt {name}")).ends(1, &["not a .quad file", "--stdout"]);
        folder.quad(&format!("fmt --from quad {name}")).ends(1, &["not a .quad file"]);
        folder.quad(&format!("fmt --stdout {name}")).ends(0, &[" = "]);
        assert_eq!(folder.read(name), text);
    }
}

#[test]
fn fmt_keeps_line_ends_and_encoding() {
    let folder = Folder::new();
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let old = "/* é\n*/\nx:=a+b # sum\ny:=x\n";
    folder.write("f.QUAD", old);
    let new = folder.quad("fmt --stdout f.QUAD").ends(0, &["x = a + b"]).out;
    for (encode, line_end) in encodings.iter().flat_map(|it| ["\n", "\r\n", "\r"].map(|end| (it, end))) {
        folder.write("f.QUAD", encode(&old.replace('\n', line_end)));
        folder.quad("fmt f.QUAD").ok();
        assert_eq!(folder.bytes("f.QUAD"), encode(&new.replace('\n', line_end)));
        folder.quad("fmt --check f.QUAD").ok();
    }
}

#[cfg(unix)]
mod unix {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    use super::*;

    #[test]
    fn links_and_standard_input_hide_nothing() {
        let folder = Folder::new();
        folder.write("t.csv", "+,a,b,x\n");
        folder
            .shell("ln -s p.quad soft; ln p.quad hard; ln -s x.wasm ahead; ln -s t.csv t.quad; ln -s . here")
            .ok();
        for output in ["soft", "hard", "here/p.quad"] {
            for command in ["view p.quad", "opt p.quad --emit wasm", "reduce p.quad", "view - < p.quad"] {
                folder.shell(&format!("$QUAD {command} -o {output}")).ends(2, &["is the input"]);
            }
        }
        folder.quad("opt p.quad -o ahead").ends(2, &["`x.wasm` is a name for"]);
        folder.quad("fmt t.quad").ends(1, &["`t.csv` is not a .quad file"]);
        assert_eq!(folder.read("p.quad"), PROGRAM);
    }

    #[test]
    fn wasm_opt_is_held_to_the_same_rules() {
        let folder = Folder::new();
        folder
            .shell("ln -s $QUAD wasm-opt; $QUAD opt p.quad -o m.wasm; cp m.wasm a.out; cp m.wasm odd.s")
            .ok();
        for flags in ["m.wasm -S -o m.wasm", "a.out -S -o a.out", "m.wasm -o m.wat", "m.wasm -o p.quad"] {
            folder.shell(&format!("./wasm-opt {flags}")).ends(2, &["`-o` a"]);
        }
        for flags in ["m.wasm -S -o m.wast", "m.wasm -S -o m.txt", "m.wasm -o m.wasm.tmp", "odd.s -o odd.s"] {
            folder.shell(&format!("./wasm-opt {flags}")).ok();
        }
    }

    #[test]
    fn fmt_keeps_the_owner_and_the_mode() {
        let folder = Folder::new();
        let path = folder.path("f.quad");
        folder.write("f.quad", "x:=1\n");
        // Only root can give the file away. For anyone else this checks the mode.
        let _ = chown(&path, Some(1234), Some(4321));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o751)).unwrap();
        let status = || fs::metadata(&path).map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
        let before = status();
        folder.quad("fmt f.quad").ok();
        assert_eq!((status(), folder.read("f.quad").trim()), (before, "x = 1"));
    }
}
