//! Every command that the help texts, the manual and the examples show works.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::folder::{Folder, QUAD};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Stand-ins for the programs of other people that the commands run.
const SCRIPTS: [(&str, &str); 6] = [
    ("bin/python3", "cat"),
    ("bin/dot", "grep digraph"),
    ("bin/bril2json", "quad opt -O0 - --from bril --emit bril-json"),
    ("bin/brili", "quad run - --from bril-json $2"),
    ("lvn.py", "cat"),
    ("wrong.py", "sed s/+/-/"),
];

/// The name and the text of each file below `folder` that has `extension`.
fn texts(folder: &str, extension: &str) -> Vec<(String, String)> {
    let paths =
        walkdir::WalkDir::new(Path::new(ROOT).join(folder)).into_iter().map(|it| it.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == extension));
    paths
        .map(|path| (path.file_name().unwrap().display().to_string(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// A folder with our examples, and a small file for each other name that the commands use.
fn workplace() -> Folder {
    let folder = Folder::new();
    for (name, text) in texts("examples", "quad") {
        folder.write(&format!("examples/{name}"), &text);
        folder.write(&name, text);
    }
    for name in ["prog.quad", "src/a.quad", "programs/a.quad", "notes.quad", "README.md"] {
        folder.write(name, folder.read("gcd.quad"));
    }
    folder.write("big.quad", folder.read("p.quad"));
    folder.write("sum.quad", fs::read(format!("{ROOT}/testdata/analyze/sum.quad")).unwrap());
    folder.write("frag.quad", "x = a + b\ny = x * 2\n");
    folder.write("tests/new.quad", "# RUN: opt\nx = 1 + 2\n");
    for name in ["Foo.class", "app.jar", "app.wat", "fib.bril"] {
        folder.add_sample(name, name);
    }
    folder.add_sample("fib.bril", "prog.bril");
    for line in ["opt -O0 app.wat -o app.wasm", "opt -O0 app.wat -o lib.wasm", "test tests --bless"] {
        folder.quad(line).ok();
    }
    for (name, script) in SCRIPTS {
        folder.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    symlink(QUAD, folder.path("bin/quad")).unwrap();
    folder
}

/// The command on `line`, without what is said of it, if it runs `quad`.
fn command(line: &str) -> Option<&str> {
    let line = line.trim();
    let line = ["$ ", "# Try: "].iter().find_map(|lead| line.strip_prefix(lead)).unwrap_or(line);
    let command = line.split("  ").next()?;
    (command.starts_with("quad ") || command.contains("| quad ") || command.contains("(quad "))
        .then_some(command)
}

/// Runs the commands among `lines`, and gives their number.
fn run_all<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    let folder = workplace();
    let run = |command: &str| {
        let mut words: Vec<_> = command.split(' ').collect();
        if words[1] == "fuzz" {
            words.iter().position(|&word| word == "--cases").map(|at| words.drain(at..at + 2));
            words.splice(2..2, ["--cases", "2"]);
        }
        folder.write("script", words.join(" "));
        let ran = folder.shell("PATH=$PWD/bin:$PATH bash -o pipefail script");
        // There is no known module that a level gets wrong.
        let has_no_bug = command.starts_with("quad reduce app.wasm") && ran.err.contains("neither crashes");
        assert!(ran.status == Some(0) || has_no_bug, "{command}\n{}{}", ran.out, ran.err);
    };
    lines.filter_map(command).map(run).count()
}

#[test]
fn the_commands_in_the_help_work() {
    let folder = Folder::new();
    let mut help = folder.quad("--help").ok();
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let names: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).map(str::to_owned).collect();
    help.extend(names.iter().map(|name| folder.quad(&format!("help {name}")).ok()));
    assert!(run_all(help.lines()) >= 30);
}

#[test]
fn the_commands_in_the_manual_and_the_examples_work() {
    let pages = [texts("README.md", "md"), texts("docs", "md")].concat();
    let code = pages.iter().flat_map(|(_, page)| page.split("```").skip(1).step_by(2));
    let examples = texts("examples", "quad");
    assert!(run_all(code.chain(examples.iter().map(|(_, text)| text.as_str())).flat_map(str::lines)) >= 30);
}
