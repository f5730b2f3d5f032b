//! Names and paths stay text on their way to the terminal.

#![cfg(unix)]

use crate::folder::Folder;

/// A blink, a bell, a return, a C1 introducer, a right-to-left override, and a line of its own.
const HOSTILE: &str = "\x1b[5m\x07\r\u{9b}\u{202e}\nforged";

#[test]
fn no_report_passes_them_on() {
    let folder = Folder::new();
    let (path, name) = (format!("a{HOSTILE}.quad"), format!("`n{}`", HOSTILE.escape_default()));
    let raw = HOSTILE.replace(['\r', '\n'], "");
    let body = format!(
        "if a > 0 goto {name}\n{name} = a + 1\n{name}: y = a + 1\nz = a + 1 # {raw}\nprint {name}, y, z"
    );
    folder.write(&path, format!("# RUN: fmt\nexport func {name}(a: int) {{\n{body}\n}}\n"));
    folder.write("bad.quad", format!("/* {raw} */ goto {name}\n"));
    folder.write("fragment.quad", format!("{name} = 1\n"));
    for line in [
        "opt FILE --explain --stats --print-changed --diff --bisect 1",
        "opt FILE -o FILE/x",
        "opt FILE -p FILE",
        "opt FILE --emit FILE",
        "opt FILE FILE",
        "check FILE",
        "check bad.quad",
        "check gone/FILE",
        "fmt --check FILE",
        "run FILE --func FILE",
        "run fragment.quad",
        "analyze liveness FILE --per-quad",
        "analyze reaching-defs FILE --json",
        "analyze dominators FILE --dot",
        "test FILE",
        "test FILE --json",
        "test FILE -O2",
        "test FILE -p 'exec(sed s/+/-/)'",
        "reduce FILE -p 'exec(sed s/+/-/)' --timeout 0.1",
    ] {
        for colour in ["NO_COLOR", "CLICOLOR_FORCE"] {
            let command = line.replace("FILE", &format!("'{path}'"));
            let ran = folder.shell(&format!("unset NO_COLOR; {colour}=1 $QUAD {command} 2>&1"));
            let is_raw =
                ran.out.contains(['\x07', '\r', '\u{9b}', '\u{202e}']) || ran.out.contains("\x1b[5m");
            assert!(!is_raw && !ran.out.contains("\nforged"), "{line}: {:?}", ran.out);
            assert!(ran.out.contains("[5m"), "{line}: {:?}", ran.out);
        }
    }
    let json: serde_json::Value =
        serde_json::from_str(&folder.quad(&format!("test '{path}' --json")).out).unwrap();
    assert_eq!(json["files"][0]["file"], path);
}

#[test]
fn our_colours_and_a_program_s_output_are_left_alone() {
    let folder = Folder::new();
    let coloured = |line: &str| folder.shell(&format!("unset NO_COLOR; CLICOLOR_FORCE=1 $QUAD {line}"));
    coloured("opt p.quad -p cse --diff").ends(0, &["\x1b[32m+    y = x\x1b[0m\n"]);
    coloured("analyze liveness p.quad").ends(0, &["\x1b[1mfunc main\x1b[0m"]);
    coloured("check gone.quad").ends(1, &["\x1b[1m"]);
    folder.write("bell.quad", "call putchar(7)\ncall putchar(27)\n");
    assert_eq!(folder.quad("run bell.quad").ok(), "\x07\x1b");
}
