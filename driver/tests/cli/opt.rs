//! `quad opt`, and what describes it.

use serde_json::Value;

use crate::folder::{Folder, PROGRAM};

#[test]
fn each_level_is_the_text_that_passes_prints() {
    let folder = Folder::new();
    let listing = folder.quad("passes").ends(0, &["copy-prop", "exec", "liveness"]).out;
    let texts: Vec<_> = listing.lines().map(str::trim).filter(|line| line.starts_with('\'')).collect();
    assert_eq!(texts.len(), 4);
    for (level, text) in ["0", "1", "2", "s"].iter().zip(texts) {
        assert_eq!(
            folder.quad(&format!("opt p.quad -O{level}")).ok(),
            folder.quad(&format!("opt p.quad -p {text}")).ok()
        );
    }
}

#[test]
fn reports_stay_out_of_the_program() {
    let folder = Folder::new();
    let program = folder.quad("opt p.quad -p cse,dse").ok();
    let flags = "--explain=all --print-changed --stats --time-passes --verify-each";
    let parts = ["p.quad:3: cse: ", "p.quad:4: dse: ", "+++ after dse in `main` (change 2)", " ms "];
    assert_eq!(folder.quad(&format!("opt p.quad -p cse,dse {flags}")).ends(0, &parts).out, program);
    folder.quad("opt p.quad -p cse --diff").ends(0, &["-    y = a + b\n+    y = x\n"]);
}

#[test]
fn a_file_with_no_entry_keeps_its_functions_whatever_else_it_declares() {
    let folder = Folder::new();
    let memory = "memory m (min=1)\n";
    for (declarations, is_kept) in [
        (memory.to_owned(), true),
        (format!("{memory}segment in m at 0 = \"a\"\n"), true),
        ("table t: funcref (min=1)\n".to_owned(), true),
        (format!("{memory}export \"m\" = memory m\n"), false),
    ] {
        folder.write("f.quad", format!("{declarations}func f(x: int) -> int {{ return x + 1 }}"));
        assert_eq!(folder.quad("opt f.quad").ok().contains("x + 1"), is_kept, "{declarations}");
    }
}

#[test]
fn a_stale_section_in_quad_text_is_not_written() {
    let folder = Folder::new();
    folder.write("f.quad", "export func f() {}\nsection \"build_id\" = \"a\"\nsection \"kept\" = \"b\"");
    assert!(!folder.quad("opt f.quad --emit wat").ends(0, &["kept"]).out.contains("build_id"));
}

#[test]
fn stats_can_be_json() {
    let stats: Value =
        serde_json::from_str(&Folder::new().quad("opt p.quad -p dse --stats=json").err).unwrap();
    assert_eq!(stats["before"]["quads"].as_i64().unwrap() - stats["after"]["quads"].as_i64().unwrap(), 1);
    assert_eq!((&stats["passes"][0]["pass"], &stats["passes"][0]["changes"]), (&"dse".into(), &1.into()));
}

#[test]
fn bisect_names_the_last_change() {
    let folder = Folder::new();
    assert_eq!(folder.quad("opt p.quad --bisect 0").ok(), PROGRAM);
    let first = folder.quad("opt p.quad -p cse,dse --bisect 1").ends(0, &["change 1 is by `cse` in `main`"]);
    assert_eq!(first.out, folder.quad("opt p.quad -p cse").ok());
}

#[test]
fn assumptions_let_more_go() {
    let folder = Folder::new();
    folder.write("f.quad", "x = a + 1\ny = a / b\n");
    let kept = |flags: &str| {
        let text = folder.quad(&format!("opt f.quad -p dse {flags}")).ok();
        (text.contains("a + 1"), text.contains("a / b"))
    };
    assert_eq!(kept("--live-out x"), (true, true));
    assert_eq!(kept("--live-out none"), (false, true));
    assert_eq!(kept("--live-out none --traps-never-happen"), (false, false));
}

#[test]
fn a_fragment_of_temporaries_says_why_nothing_is_left() {
    let folder = Folder::new();
    let warning = |text: &str, flags: &str| {
        folder.write("f.quad", text);
        folder.quad(&format!("opt f.quad {flags}")).ends(0, &[]).err
    };
    let square = "t1 = a + b\nt2 = a + b\nt3 = t1 * t2\n";
    for (text, names) in [
        (square, "t3"),
        ("T1 = a[i]\nT2 = T1 * 2\n_t3 = T1 / b\n", "T2,_t3"),
        ("t1 = 0\nL: t1 = t1 + 1\nif t1 < 9 goto L\n", "t1"),
    ] {
        let said = warning(text, "");
        assert!(
            said.contains("nothing is live") && said.contains(&format!("`--live-out {names}`")),
            "{said}"
        );
        assert_eq!(warning(text, &format!("--live-out {names}")), "");
    }
    for flags in ["--live-out none", "-O0", "-p cse"] {
        assert_eq!(warning(square, flags), "");
    }
    for last in ["x = t1", "print t1", "return t1", "p[0] = t1", "call f(t1)"] {
        assert_eq!(warning(&format!("{square}{last}"), ""), "");
    }
}

#[test]
fn help_and_completions_know_the_flags() {
    let folder = Folder::new();
    folder.quad("opt --help").ends(0, &["Examples:", "--bisect"]);
    folder.quad("completions bash").ends(0, &["--print-changed", "reaching-defs", "quad"]);
    folder.quad("").ends(2, &["Usage"]);
}

#[cfg(unix)]
mod exec {
    use super::*;

    #[test]
    fn a_command_is_a_pass() {
        let folder = Folder::new();
        let text = folder.quad(r#"opt p.quad -p "fix(exec(sed 's/x, y/x/')),dse""#).ok();
        assert_eq!(text, "func main(a: int, b: int) {\n    x = a + b\n    print x\n}\n");
    }

    #[test]
    fn a_fragment_keeps_what_is_live() {
        let folder = Folder::new();
        folder.write("f.quad", "x = a + 1\ny = a + 2\n");
        assert_eq!(
            folder.quad("opt f.quad --live-out y -p 'exec(sed s/2/3/),dse'").ok(),
            "    y = a + 3\n    live out: y\n"
        );
    }

    #[test]
    fn a_fragment_may_lose_a_register_that_it_does_not_need() {
        let folder = Folder::new();
        folder.write("f.quad", "x = a * 0\ny = b + 1\n");
        assert_eq!(folder.quad("opt f.quad -p 'O2,exec(cat)'").ok(), folder.quad("opt f.quad").ok());
        folder.quad("test f.quad -p 'exec(sed s/a.*/0/)'").ends(0, &["same"]);
        folder.quad("test f.quad -p 'exec(sed 1d)'").ends(1, &["wrong", "`x`"]);
        folder.quad("test f.quad -p 'exec(true)'").ends(1, &["wrong", "`x`"]);
        folder.write("none.quad", "print a * 0\ngoto end\nx = 1\nend:\n");
        folder.quad("test none.quad -p 'exec(echo print 0)'").ends(0, &["same"]);
    }

    #[test]
    fn a_failure_says_what_the_command_did() {
        let folder = Folder::new();
        let exec = |pass: &str| folder.quad(&format!("opt p.quad -o p.quad -p '{pass}'"));
        exec("exec(echo KeyError >&2; exit 7)").ends(1, &["exit status: 7", "KeyError"]);
        exec("exec(echo goto nowhere)").ends(1, &["invalid program", "goto nowhere"]);
        exec("exec(true)").ends(1, &["printed no program"]);
        exec("exec<timeout=0.1>(sleep 600 | cat)").ends(1, &["timed out", "timeout=SECONDS"]);
        assert_eq!(folder.read("p.quad"), PROGRAM);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn an_interrupt_stops_the_command_too() {
        let folder = Folder::new();
        let opt = "$QUAD opt p.quad -o p.quad -p 'exec(echo $$ > pid; kill -INT $PPID; sleep 600)'";
        // A test that a shell runs in the background starts with interrupts ignored.
        let ran = folder.shell(&format!("exec env --default-signal {opt}"));
        assert_eq!((ran.status, folder.read("p.quad").as_str()), (None, PROGRAM));
        folder.shell("kill -0 $(cat pid)").ends(1, &[]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_stops_the_command_of_exec_unless_it_is_ignored() {
    let folder = Folder::new();
    for (signal, status) in [("HUP", "129\n"), ("QUIT", "131\n")] {
        let opt = |rest| format!("$QUAD opt p.quad -p 'exec(echo $$ > pid; kill -{signal} $PPID; {rest})'");
        let heeded = format!("ulimit -c 0; env --default-signal {}; echo $?", opt("sleep 60"));
        assert_eq!(folder.shell(&heeded).ok(), status);
        folder.shell("kill -0 $(cat pid)").ends(1, &[]);
        assert_eq!(folder.shell(&format!("trap '' {signal}; {}", opt("cat"))).ok(), folder.read("p.quad"));
    }
}
