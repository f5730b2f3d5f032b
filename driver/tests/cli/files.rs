//! Reading input and writing output.

use crate::folder::{Folder, PROGRAM};

#[test]
fn bad_input_is_located_and_leaves_the_output_whole() {
    let folder = Folder::new();
    folder.write("bad.quad", "x = 1\ngoto nowhere\ngoto elsewhere\n");
    folder.write("junk.quad", b"x = 1\ny = \xff\xfe\0\x01");
    folder.quad("opt bad.quad -o p.quad").ends(1, &["bad.quad:2:6", "goto nowhere", "bad.quad:3:6"]);
    folder.quad("opt junk.quad -o p.quad").ends(1, &["junk.quad:2:5", "not UTF-8"]);
    folder.quad("opt gone.quad -o p.quad").ends(1, &["cannot read `gone.quad`"]);
    folder.quad("opt p.quad -p cse,dce2x -o p.quad").ends(1, &["unknown pass `dce2x`", ":1:5"]);
    folder
        .quad("opt p.quad --max-input-size 10 -o p.quad")
        .ends(1, &["limit of 10 bytes", "--max-input-size"]);
    folder.quad("opt p.quad -O7 -o p.quad").ends(2, &["-Os"]);
    assert_eq!((folder.read("p.quad").as_str(), folder.file_count()), (PROGRAM, 3));
}

#[test]
fn text_may_have_a_byte_order_mark() {
    let folder = Folder::new();
    let marked = format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n"));
    folder.write("utf8.quad", &marked);
    folder.write("utf16.quad", marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(folder.quad("opt -O0 utf8.quad").ok(), PROGRAM);
    assert_eq!(folder.quad("opt -O0 utf16.quad").ok(), PROGRAM);
}

#[test]
fn fmt_checks_and_rewrites() {
    let folder = Folder::new();
    folder.write("f.quad", "x:=a+b; # sum\n");
    folder.quad("fmt --check p.quad f.quad").ends(1, &["-x:=a+b", "`f.quad` is not formatted"]);
    folder.quad("fmt f.quad").ok();
    assert!(folder.read("f.quad").contains("x = a + b") && folder.read("f.quad").contains("# sum"));
    folder.quad("fmt --check p.quad f.quad").ok();
}

#[test]
fn check_goes_on_after_a_bad_file() {
    let folder = Folder::new();
    folder.write("unset.quad", "func f(c: bool) {\nif c goto L\nx = 1\nL: print x\n}");
    folder
        .quad("check gone.quad unset.quad")
        .ends(1, &["gone.quad", "warning: `x` may be read", "unset.quad:4"]);
    folder.quad("check unset.quad").ends(0, &["warning"]);
    assert_eq!(folder.quad("check p.quad").ends(0, &[]).err, "");
}

#[cfg(unix)]
mod unix {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn the_output_keeps_its_links_and_permissions() {
        let folder = Folder::new();
        fs::set_permissions(folder.path("p.quad"), fs::Permissions::from_mode(0o640)).unwrap();
        symlink("p.quad", folder.path("link.quad")).unwrap();
        let optimised = folder.quad("opt p.quad").ok();
        folder.quad("opt link.quad -o link.quad").ok();
        assert!(folder.path("link.quad").is_symlink());
        assert_eq!(fs::metadata(folder.path("p.quad")).unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!((folder.read("p.quad"), folder.file_count()), (optimised, 2));
    }

    #[test]
    fn standard_streams_can_be_named() {
        let script = "{ echo first; $QUAD opt -O0 - -o /dev/stdout < p.quad; } > log; cat log";
        assert_eq!(Folder::new().shell(script).ok(), format!("first\n{PROGRAM}"));
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = Folder::new();
        folder.write("big.quad", "print 12345\n".repeat(1000));
        folder.shell("ulimit -f 1; $QUAD opt big.quad -o p.quad").ends(1, &["cannot write `p.quad`"]);
        assert_eq!((folder.read("p.quad").as_str(), folder.file_count()), (PROGRAM, 2));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn an_endless_stream_meets_the_limit_even_if_memory_runs_out_first() {
        let script = "ulimit -v 300000; $QUAD check - < /dev/zero";
        Folder::new().shell(script).ends(1, &["over the limit", "--max-input-size"]);
    }

    #[test]
    fn a_closed_pipe_ends_the_command_quietly() {
        let folder = Folder::new();
        folder.write("yes.quad", "again: print 1\ngoto again");
        let ran = folder.shell("{ $QUAD run yes.quad; echo $? >&2; } | head -n 1");
        assert_eq!((ran.out.as_str(), ran.err.as_str()), ("1\n", "0\n"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_address_space_leaves_fewer_threads() {
    let folder = Folder::new();
    let function = |number| format!("func f{number}(x: int) {{\n{}print x\n}}\n", "x = x * x\n".repeat(100));
    folder.write("many.quad", (0..100).map(function).collect::<String>());
    let limited =
        |line: &str| folder.shell(&format!("ulimit -v 150000; RAYON_NUM_THREADS=200 $QUAD {line}")).ok();
    assert_eq!(limited("check many.quad"), "");
    assert_eq!(limited("check p.quad many.quad"), "");
    assert!(limited("test many.quad -p O2").contains("1 passed"));
    assert!(limited("fuzz --cases 20").contains("20 cases"));
    assert_eq!(limited("opt -j 200 many.quad"), folder.quad("opt many.quad").ok());
}

#[test]
#[cfg(target_os = "linux")]
fn a_switch_costs_each_of_its_targets_once() {
    let lines = |line: &dyn Fn(usize) -> String| (0..4000).map(line).collect::<String>();
    let (sets, uses) =
        (lines(&|n| format!("x{n} = 0\n")), lines(&|n| format!("x{n} = x{n} * n\nprint x{n}\n")));
    let switch = format!("again: n = n + 1\nswitch n goto {} else rest\n", ["again"; 20_000].join(", "));
    let folder = Folder::new();
    folder.write(
        "wide.quad",
        format!("func main(n: int) {{\n{sets}{switch}rest: {uses}if n < 0 goto again\n}}"),
    );
    folder.shell("ulimit -v 200000; $QUAD opt -O2 wide.quad").ok();
}

#[test]
#[cfg(unix)]
fn passes_run_only_for_a_page_that_shows_them() {
    let folder = Folder::new();
    folder.quad("view p.quad -p 'exec(exit 9)' --max-quads 5").ends(1, &["exit status: 9"]);
    folder
        .quad("view p.quad -p 'exec(exit 9)' --max-quads 3")
        .ends(0, &["print x, y", "0 of the 1 functions"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_analysis_is_refused_within_a_small_address_space() {
    let step = |n| format!("L{n}: x = x + {n}\nif x > 0 goto L{n}\n");
    let folder = Folder::new();
    folder
        .write("long.quad", format!("func main(x: int) {{\n{}}}", (0..45_000).map(step).collect::<String>()));
    let limited = |name| folder.shell(&format!("ulimit -v 200000; $QUAD analyze {name} long.quad"));
    limited("available-exprs").ends(1, &["limit of 10000000 facts"]);
    limited("redundant").ends(1, &["system's limit on memory"]);
}
