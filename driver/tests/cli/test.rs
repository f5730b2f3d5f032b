//! `quad test`.

use crate::folder::{Folder, PROGRAM};

#[test]
fn a_snapshot_is_missing_then_blessed_then_compared() {
    let folder = Folder::new();
    folder.quad("test .").ends(1, &["found no file with a `# RUN:` line"]);
    folder.write("t/a.quad", format!("# RUN: opt -p cse\n# RUN: run 1 2\n{PROGRAM}"));
    folder.quad("test .").ends(1, &["no snapshot", "0 passed, 1 failed"]);
    folder.quad("test . --bless").ends(0, &["1 blessed"]);
    assert!(folder.read("t/a.quad.snap").ends_with("$ run 1 2\n3 3\n"));
    folder.write("t/a.quad.snap", folder.read("t/a.quad.snap").replace('\n', "\r\n"));
    folder.quad("test t/a.quad").ends(0, &["1 passed, 0 failed"]);
    folder.write("t/a.quad", folder.read("t/a.quad").replace("* 2", "* 3"));
    folder.quad("test t").ends(1, &["-    dead = x * 2\n+    dead = x * 3\n"]);
}

#[test]
fn what_is_wrong_cannot_be_blessed() {
    let folder = Folder::new();
    for (directives, cause) in [
        ("# RUN: opt -p cze9", "unknown pass"),
        ("# RUN: opt --frobnicate", "--frobnicate"),
        ("# RUN: opt -o out.quad", "may not write files"),
        ("# RUN: test .", "must start with"),
        ("# RUN: opt -p 'exec(touch ran)'", "--allow-exec"),
        ("# RUN: opt\n# ARGS: 1", "takes 2 arguments"),
        ("# RUN: opt\n# ARGS: 1 2\n# OUTPUT: 3 4", r#"printed "3 3\n""#),
        ("# RUN: check\n# ARGS: 1 2\n# OUTPUT: 3 4", r#"printed "3 3\n""#),
    ] {
        folder.write("p.quad", format!("{directives}\n{PROGRAM}"));
        folder.quad("test p.quad --bless").ends(1, &[cause]);
        assert_eq!(folder.file_count(), 1);
    }
}

#[cfg(unix)]
#[test]
fn changed_behaviour_fails_without_any_arguments_given() {
    let folder = Folder::new();
    folder.write("p.quad", format!("# RUN: opt -p 'exec(sed s/+/-/)'\n{PROGRAM}"));
    folder.quad("test p.quad --bless --allow-exec").ends(1, &["behaviour changed in `main("]);
}

#[cfg(unix)]
#[test]
fn grading_gives_a_verdict_and_counts() {
    let folder = Folder::new();
    folder.write("p.quad", format!("# ARGS: 1 2\n{PROGRAM}"));
    let grade = |pipeline: &str, status| {
        let ran = folder.quad(&format!("test . --json --timeout 2 -p '{pipeline}'")).ends(status, &[]);
        serde_json::from_str::<serde_json::Value>(&ran.out).unwrap()["files"][0].clone()
    };
    let good = grade("cse,copy-prop,dse", 0);
    assert_eq!((&good["verdict"], &good["before"], &good["after"]), (&"same".into(), &5.into(), &3.into()));
    assert_eq!(grade("exec(sed s/+/-/)", 1)["verdict"], "wrong");
    assert_eq!(grade("exec(false)", 1)["verdict"], "crashed");
    assert_eq!(grade("exec(sleep 600)", 1)["verdict"], "timeout");
    folder.quad("test . -p dse").ends(0, &["same", "0.800"]);
}

#[cfg(unix)]
#[test]
fn made_up_inputs_are_tried_beside_the_stated_ones() {
    let folder = Folder::new();
    let function = |body: &str| format!("# ARGS: 6 2\nfunc main(a: int, b: int) {{\n{body}\n}}\n");
    let sum = "s = 0\nL: if a <= 0 goto E\ns = s + a\na = a - 1\ngoto L\nE: print s";
    let drop_division = "/q = /d";
    for (program, edit) in [
        (function("q = a / b\nprint a"), drop_division),
        (function("d = b - 1234\nq = a % d\nprint a"), drop_division),
        (function("d = a - b\nq = 1 / d\nprint a"), drop_division),
        (function("if a != 6 goto E\nq = a / b\nE: print a"), drop_division),
        (function(sum), "s/s = 0/s = 21; a = 0/"),
        ("# ARGS: p=[5,7] i=1\nt1 = p[i]\nt2 = 1 / t1\n".to_owned(), "/t2 = /d"),
    ] {
        let pipeline = format!("'exec(sed \"{edit}\")'");
        folder.write("p.quad", format!("# RUN: opt -p {pipeline}\n{program}"));
        folder.quad(&format!("test p.quad -p {pipeline}")).ends(1, &["wrong", "behaviour changed in `"]);
        folder.quad("test p.quad --bless --allow-exec").ends(1, &["behaviour changed in `"]);
        // Some made-up calls trap, fault or run long, which casts no doubt on a right pipeline.
        let report = folder.quad("test p.quad -O2").ends(0, &["same"]).out;
        assert_eq!(report.lines().count(), 3, "{report}");
    }
}

#[cfg(unix)]
#[test]
fn an_endless_loop_must_stay_but_a_long_one_may_go() {
    let folder = Folder::new();
    for (repeated, status, verdict) in [
        ("L: if a == 0 goto L", 1, "still running"),
        ("L: a = a - b; if a > 0 goto L", 1, "still running"),
        ("L: a = a + 1; if a < 2000000000 goto L", 0, "unsure"),
        ("L: @g = @g + 1; if @g < 2000000000 goto L; @g = 0", 0, "unsure"),
    ] {
        let program = format!("global g: int = 0\nfunc main(a: int, b: int) {{\n{repeated}\nprint b\n}}");
        folder.write("p.quad", format!("# ARGS: 6 2\n{program}"));
        folder.quad("test p.quad --max-steps 2000 -p 'exec(sed /goto/d)'").ends(status, &[verdict]);
    }
}

#[cfg(unix)]
#[test]
fn a_command_does_not_outlive_the_file_that_timed_out() {
    let folder = Folder::new();
    // No command reaches its own limit before the file has passed it.
    let pipeline = "fix(exec(echo $$ > pid; sleep 0.6; sed s/print/print\\ 1,/))";
    folder.quad(&format!("test p.quad --timeout 1 -p '{pipeline}'")).ends(1, &["timeout"]);
    folder.shell("kill -0 $(cat pid)").ends(1, &[]);
}

#[test]
fn endless_output_meets_a_limit() {
    let folder = Folder::new();
    let program = format!("func main() {{\nL: print {}\ngoto L\n}}", ["1000000000000000000L"; 50].join(", "));
    folder.write("p.quad", format!("# RUN: run\n{program}"));
    folder.quad("test p.quad --bless").ends(1, &["over 16777216 bytes", "limit for a snapshot"]);
    folder.quad("test p.quad -p O2 --max-steps 40000").ends(0, &["unsure"]);
    folder.write("p.quad", format!("# OUTPUT: 1\n{program}"));
    folder.quad("test p.quad -p O2 --max-steps 40000").ends(1, &["limit for `# OUTPUT:`"]);
}

#[test]
fn several_pipelines_make_a_table_and_a_reference_fails_the_weak() {
    let folder = Folder::new();
    let rows = ["pass        1      0    1.000  1.000  cse\n", "pass        1      0    0.800  0.800  dse\n"];
    folder.quad("test p.quad -p cse -p dse").ends(0, &rows);
    folder
        .quad("test p.quad -p cse --reference dse")
        .ends(1, &["weak", "executes 40 quads, and the reference 32"]);
    let ran = folder.quad("test p.quad -p cse -p dse -p O2 --reference dse --json").ends(1, &[]);
    let table: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    let verdicts = [0, 1, 2].map(|row| table["pipelines"][row]["files"][0]["verdict"].as_str().unwrap());
    assert_eq!(verdicts, ["weak", "same", "same"]);
    folder.quad("test p.quad --reference dse").ends(2, &["needs a pipeline"]);
    if cfg!(unix) {
        folder
            .quad("test p.quad -p dse --reference 'exec(sed s/+/-/)'")
            .ends(1, &["the reference itself fails"]);
    }
    folder.write("p.quad", "func main() {\nreturn\nprint 1\n}");
    folder.quad("test p.quad -p O0 --reference O1").ends(1, &["it leaves"]);
}
