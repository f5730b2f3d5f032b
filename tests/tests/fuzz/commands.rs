//! `quad fuzz` and `quad reduce`, with a wrong pass plugged in.

use std::fs;

use quad_driver::{Session, Stream};
use quad_ir::{Function, Op, Operator};
use quad_passes::{Context, FunctionPass, Registry};

/// Takes subtraction to be commutative.
#[derive(Clone)]
struct Commute;

impl FunctionPass for Commute {
    const NAME: &'static str = "commute";
    const SUMMARY: &'static str = "Is wrong";

    fn run(&self, func: &mut Function, _: &mut Context<'_>) {
        for id in func.quad_ids() {
            if let (Op::Compute(Operator::Sub), &[a, b]) = (func.op(id), func.quad(id).operands) {
                func.set_operand(id, 0, b);
                func.set_operand(id, 1, a);
            }
        }
    }
}

#[derive(Clone)]
struct Idle;

impl FunctionPass for Idle {
    const NAME: &'static str = "idle";
    const SUMMARY: &'static str = "Does nothing";

    fn run(&self, _: &mut Function, _: &mut Context<'_>) {}
}

#[derive(Clone)]
struct Hang;

impl FunctionPass for Hang {
    const NAME: &'static str = "hang";
    const SUMMARY: &'static str = "Never returns";

    fn run(&self, _: &mut Function, _: &mut Context<'_>) {
        loop {
            std::thread::park();
        }
    }
}

/// The exit status and standard output of a command.
fn quad(words: &[&str]) -> (u8, String) {
    let registry = Registry::builtin().function_pass(Commute).function_pass(Idle).function_pass(Hang);
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let session = &mut Session::new(&registry, Stream::plain(&mut out), Stream::plain(&mut err));
    let result = quad_driver::run(session, words);
    (result.map_or_else(|error| error.status(), |()| 0), String::from_utf8(out).unwrap())
}

#[test]
fn a_failure_names_its_pass_and_can_be_reproduced() {
    let (status, report) = quad(&["fuzz", "-p", "cse,commute,dse", "-j", "2"]);
    assert_eq!(status, 1);
    assert!(report.contains("pass `commute` changes behaviour"), "{report}");
    assert_eq!(quad(&["fuzz", "-p", "cse,commute,dse", "-j", "1"]).1, report);

    let command = report.lines().find(|line| line.starts_with("reproduce: ")).unwrap();
    let words: Vec<_> =
        command.split(' ').skip_while(|&word| word != "fuzz").map(|word| word.trim_matches('\'')).collect();
    let (status, again) = quad(&words);
    assert!(status == 1 && again.starts_with("case 1: pass `commute`"), "{again}");
}

#[test]
fn a_pass_that_never_fires_is_pointed_out() {
    let (status, report) = quad(&["fuzz", "-p", "dse,idle", "--cases", "50", "--features", "bril"]);
    let unfired: Vec<_> = report.lines().filter(|line| line.contains("never fired")).collect();
    assert_eq!(status, 0);
    assert!(matches!(unfired[..], [line] if line.starts_with("idle ")), "{report}");
}

#[test]
fn a_pass_that_hangs_is_reported() {
    let (status, report) = quad(&["fuzz", "-p", "hang", "--timeout", "1"]);
    assert!(status == 1 && report.contains("still running after 1 s"), "{report}");
}

#[test]
fn an_unknown_feature_is_bad_usage() {
    assert_eq!(quad(&["fuzz", "--features", "loops,flaots"]).0, 2);
}

#[test]
fn reduce_keeps_only_what_shows_the_bug() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("big.quad");
    let body = "s = 0\nL: s = s + n * n\nn = n + -1\nif n > 0 goto L\nif s != 338350 goto done\nd = s - 1\nprint d\ndone: print s";
    fs::write(&path, format!("# ARGS: 100\nfunc main(n: int) {{\n{body}\n}}\n")).unwrap();
    let path = path.to_str().unwrap();

    let (status, small) = quad(&["reduce", path, "-p", "commute"]);
    assert_eq!(status, 0);
    assert!(small.contains(" - ") && !small.contains("goto"), "{small}");
    assert_eq!(quad(&["reduce", path, "-p", "dse"]), (1, String::new()));
}
