//! `quad run`.

use crate::folder::Folder;

#[test]
fn arguments_are_checked_and_may_be_negative() {
    let folder = Folder::new();
    let ran = folder.quad("run p.quad -7 2 --count");
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("-5 -5\n", "5\n"));
    folder.quad("run p.quad 1").ends(2, &["`main(a: int, b: int)` takes 2 arguments, but got 1"]);
    folder.quad("run p.quad 1 two").ends(2, &["`two` is no value for `b: int`"]);
    folder.quad("run p.quad --func mian").ends(1, &["did you mean `main`?"]);
}

#[test]
fn a_number_is_an_argument_however_it_is_spelled() {
    let folder = Folder::new();
    folder.write("f.quad", "func main(x: double, y: float, n: long) {\nprint x, y, n\n}");
    let run = |words: &str| folder.quad(&format!("run f.quad {words} --count")).ok();
    assert_eq!(run("-Infinity NaN -5L"), "-Infinity NaN -5\n");
    assert_eq!(run("Infinity -inf -0x10"), "Infinity -Infinity -16\n");
    assert_eq!(run("-5e-1 -.25 -1"), run("-0.5 -0.25 -1"));
    folder.write("-1.quad", "print 1");
    assert_eq!(folder.quad("run -- -1.quad").ok(), "1\n");
    folder.quad("run f.quad 1 2 3 -x").ends(2, &["unexpected argument '-x'"]);
}

#[test]
fn results_are_printed() {
    let folder = Folder::new();
    folder.write("f.quad", "func halves(x: double, c: char) -> double, char {\nreturn x / 2.0, c\n}");
    assert_eq!(folder.quad("run f.quad --func halves -3 é").ok(), "-1.50000000000000000 é\n");
    folder.write("fragment.quad", "t1 = a[i]\nx = t1 + 1\na[0] = x\n");
    assert_eq!(folder.quad("run fragment.quad i=1 a=[4,5]").ok(), "a = [6, 5]\ni = 1\nx = 6\n");
    folder.quad("run fragment.quad i=1").ends(2, &["`a` needs a value"]);
}

#[test]
fn each_ending_has_its_status_and_cause() {
    let folder = Folder::new();
    let run = |body: &str, flags: &str| {
        folder.write("f.quad", format!("extern func far()\nfunc main(n: int) {{\nprint 1\n{body}\n}}"));
        let ran = folder.quad(&format!("run f.quad 0 {flags}"));
        assert!(ran.out.starts_with("1\n"), "{ran:?}");
        ran
    };
    run("x = 1 / n", "").ends(3, &["trap", "f.quad:4"]);
    run("p = alloc(1)\np[1] = 0", "").ends(3, &["fault", "f.quad:5"]);
    run("call far()", "").ends(3, &["`far`"]);
    run("call exit(42)", "").ends(42, &[]);
    run("again: goto again", "--max-steps 50").ends(3, &["limit is 50", "--max-steps"]);
    run("call main(n)", "--max-depth 9").ends(3, &["limit is 9", "--max-depth"]);
    run("p = alloc(1000000)", "--max-memory 1M").ends(3, &["1048576 bytes", "--max-memory"]);
}

#[test]
fn an_object_is_charged_what_it_takes() {
    let folder = Folder::new();
    let program =
        |rest| format!("func main(n: int) {{\nL: p = alloc(1)\n{rest}n = n - 1\nif n > 0 goto L\n}}");
    folder.write("keep.quad", program(""));
    folder.write("free.quad", program("free p\n"));
    // 80 bytes each, and the 40 bytes a row of the tables that were outgrown: 4, 8, ... 4096 rows.
    folder.quad("run keep.quad 8000 --max-memory 1M").ok();
    folder.quad("run keep.quad 8200 --max-memory 1M").ends(3, &["--max-memory"]);
    folder.quad("run free.quad 100000 --max-memory 1K").ok();
}

const COUNTDOWN: &str = "\
func down(n: int) -> int {
    q = 6 / n
    if n == 1 goto done
    q = call down(n - 2)
done:
    return q
}

func main(n: int) {
    r = call down(n)
    print r
}
";

#[test]
fn a_trace_shows_what_each_quad_reads_and_assigns() {
    let folder = Folder::new();
    folder.write("f.quad", COUNTDOWN);
    let ran = folder.quad("run f.quad 1 --trace");
    let expected = "\
f.quad:10: r = call down(n)  [n = 1]
f.quad:2:   q = 6 / n  [n = 1]  => q = 6
f.quad:3:   if n == 1 goto done  [n = 1]
f.quad:6:   return q  [q = 6]
f.quad:10: r = call down(n)  [n = 1]  => r = 6
f.quad:11: print r  [r = 6]
f.quad:12: return
";
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("6\n", expected));
    folder.quad("run f.quad 0 --trace").ends(3, &["q = 6 / n  [n = 0]\nerror: trap"]);
    folder.write("loop.quad", "L: goto L");
    #[cfg(unix)]
    assert_eq!(folder.shell("$QUAD run loop.quad --trace 2>&1 | head -1").ok(), "loop.quad:1: goto L\n");
}

#[test]
fn a_profile_adds_up_to_the_count() {
    let folder = Folder::new();
    folder.write("f.quad", COUNTDOWN);
    let parts =
        [" 8  72.7%  down\n", " 3  27.3%  main\n", " 2  18.2%  f.quad:4  q = call down(n - 2)\n", "\n11\n"];
    folder.quad("run f.quad 3 --profile --count").ends(0, &parts);
}

#[test]
fn a_stop_shows_the_calls_in_progress() {
    let folder = Folder::new();
    folder.write("f.quad", COUNTDOWN);
    let parts =
        ["in `down` at f.quad:2", "called from `down` at f.quad:4", "called from `main` at f.quad:10"];
    folder.quad("run f.quad 2").ends(3, &parts);
    let deep = folder.quad("run f.quad 2000").ends(3, &["... 985 more ...", parts[2]]);
    assert_eq!(deep.err.matches("called from").count(), 16);
    folder.write("t.wat", "(tag $e)\n(func $f\n(throw $e))\n(func $main (export \"main\")\n(call $f))");
    folder.quad("run t.wat").ends(3, &["uncaught exception", "in `f`", "called from `main`"]);
}

#[test]
fn our_own_wasi_commands_run() {
    let folder = Folder::new();
    folder.write("f.quad", "func main(n: int) {\nc = call getchar()\nprint n, c\ncall exit(7)\n}");
    folder.quad("opt f.quad -o f.wasm").ok();
    assert_eq!(folder.quad("run f.wasm -36").ends(7, &[]).out, "-36 -1\n");
    // The command's own message, and not that of `quad run`.
    let usage = folder.quad("run f.wasm").ends(2, &["n: int"]).err;
    assert!(!usage.contains("but got 0"), "{usage}");
    folder.quad("run f.wasm 1 --profile").ends(7, &["start_arguments"]);
    #[cfg(unix)]
    assert_eq!(folder.shell("echo A | $QUAD run f.wasm 1").out, "1 65\n");
    let import = "(import \"wasi_snapshot_preview1\" \"sched_yield\" (func (result i32)))";
    folder.write("y.wat", format!("{import} (func (export \"_start\") (drop (call 0)))"));
    folder.quad("run y.wat").ends(3, &["sched_yield", "of WASI, only `args_get`"]);
}
