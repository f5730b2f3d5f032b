//! `quad opt --explain`, and `--func`.

use std::collections::BTreeSet;

use quad_checking::fuzz::{Features, generate};
use quad_checking::versions::Versions;
use quad_ir::interp::Limits;
use quad_ir::{Function, Module, Op, Quad, text};
use quad_library::fates::Original;
use quad_library::{Source, parse_pipeline};
use quad_passes::pipeline::RunOptions;
use quad_passes::{Registry, Settings};

use crate::folder::Folder;

const CALLS: &str = "\
func twice(a: int) -> int {
    x = a + a
    dead = a * a
    return x
}

func main(n: int) {
    dead = n * 3
    y = call twice(n)
    print y
}
";

/// A random program as a user would have it: read from a text.
fn random_source(seed: u64) -> Source {
    Source::new("p.quad", text::print(&generate(seed, Features::ALL)).into_bytes(), None).unwrap()
}

/// The quads that come from `line`, but for jumps.
fn quads_of(module: &Module, line: u32) -> Vec<(&Function, Quad<'_>)> {
    let quads = module.functions().flat_map(|(_, func)| func.all_quads().map(move |quad| (func, quad)));
    let is_wanted = |&(func, quad): &(&Function, Quad<'_>)| {
        let is_shown = !func.is_implicit(quad.id) && !matches!(quad.op, Op::Jump(_));
        is_shown && func.position(quad.id).is_some_and(|it| it.line.get() == line)
    };
    quads.filter(is_wanted).collect()
}

#[test]
fn fates_are_true_of_random_programs() {
    let (mut kept, mut removed) = (0, 0);
    for (seed, passes) in (0..150).zip(["O2", "Os", "cse,licm,dse"].iter().cycle()) {
        let (source, pipeline) = (random_source(seed), parse_pipeline(passes, &Registry::builtin()).unwrap());
        let (before, mut after) = (source.read().unwrap(), source.read().unwrap());
        let original = Original::new(&mut after, &source, &|_| true);
        let settings = Settings { explain: true, ..Settings::default() };
        let outcome = pipeline.run(&mut after, RunOptions { settings, ..RunOptions::default() }).unwrap();
        after.functions_mut().for_each(|(_, func)| func.unpin());

        let mut last_line = 0;
        for fate in original.fates(&after, &|_| true, &pipeline, &outcome, &source) {
            let Some(Ok(line)) = fate.place.strip_prefix("p.quad:").map(str::parse::<u32>) else { continue };
            assert!(std::mem::replace(&mut last_line, line) < line, "{seed}: {fate:?}");
            for word in fate.reasons.iter().flat_map(|(_, it)| it.split([' ', '`'])) {
                let is_temporary = word.strip_prefix('t').is_some_and(|it| it.parse::<u32>().is_ok());
                assert!(!is_temporary || source.text().unwrap().contains(word), "{seed}: {fate:?}");
            }
            let (old, new) = (quads_of(&before, line), quads_of(&after, line));
            if fate.verdict.ends_with("`: removed") {
                removed += 1;
                assert!(new.is_empty(), "{seed}: {fate:?}");
                assert!(!fate.reasons.iter().any(|(_, it)| it.ends_with("; kept")), "{seed}: {fate:?}");
            } else if fate.verdict.ends_with("`: kept") {
                kept += 1;
                let operands = |&(func, quad): &(&Function, Quad<'_>)| -> Vec<String> {
                    let all = quad.defs.iter().map(|&reg| reg.into()).chain(quad.operands.iter().copied());
                    let name = |it: quad_ir::Operand| it.reg().and_then(|reg| func.reg_name(reg));
                    all.filter_map(name).map(str::to_owned).collect()
                };
                // A pass may route the value through a temporary, so the line's quads are taken together.
                let [old, new] = [old, new].map(|quads| BTreeSet::from_iter(quads.iter().flat_map(operands)));
                assert_eq!(old, new, "{seed}: {fate:?}");
            }
        }
    }
    assert!(kept > 100 && removed > 100, "{kept} {removed}");
}

#[test]
fn a_line_that_a_later_pass_removes_is_not_said_to_be_kept() {
    let folder = Folder::new();
    folder.write("f.quad", "x = a + b\nif c goto L\na = 0\nL: y = a + b\n");
    folder
        .quad("opt f.quad -p cse --explain")
        .ends(0, &["f.quad:4: `L: y = a + b`: kept", "line 3 assigns `a`"]);
    let log = folder.quad("opt f.quad -p cse,dse --live-out x,a --explain=all").err;
    let fates =
        folder.quad("opt f.quad -p cse,dse --live-out x,a --explain").ends(0, &["a + b`: removed"]).err;
    assert!(log.contains("; kept") && !fates.contains("; kept"), "{log}{fates}");
}

#[test]
fn without_lines_each_function_has_a_fate() {
    let folder = Folder::new();
    folder.write(
        "f.wat",
        "(func (export \"f\") (param i32) (result i32) (i32.add (local.get 0) (i32.const 0)))",
    );
    folder.quad("opt f.wat -O0 -o f.wasm").ok();
    folder.quad("opt f.wasm --explain -o g.wasm").ends(0, &["f.wasm: in `f`: 2 quads before, 1 after"]);
    if cfg!(unix) {
        folder
            .quad("opt p.quad -p 'exec(cat),dse' --explain")
            .ends(0, &["in `main`: 5 quads before, 4 after"]);
    }
}

#[test]
fn only_the_chosen_functions_change_and_are_reported() {
    let folder = Folder::new();
    folder.write("f.quad", CALLS);
    let ran =
        folder.quad("opt f.quad --func main --explain --stats").ends(0, &["f.quad:8", "functions: 1 -> 1"]);
    assert!(ran.out.starts_with(CALLS.split("\n\n").next().unwrap()), "{ran:?}");
    assert!(
        !ran.out.contains("n * 3") && !ran.out.contains("call") && !ran.err.contains("f.quad:3"),
        "{ran:?}"
    );
    assert!(!folder.quad("opt f.quad --func main --func twice").ok().contains("dead"));
    folder.quad("opt f.quad --func mian").ends(1, &["did you mean `main`?"]);
    if cfg!(unix) {
        let out = folder.quad("opt f.quad --func twice -p 'exec(grep -v dead)'").ok();
        assert!(out.contains("n * 3") && !out.contains("a * a"), "{out}");
    }
}

#[test]
fn random_programs_stay_right_when_some_functions_are_optimised() {
    for (seed, level) in (0..60).zip(["O2", "Os"].iter().cycle()) {
        let original = &random_source(seed).read().unwrap();
        let names = original.functions().map(|(id, _)| original.decls.functions[id].name.as_str());
        let chosen: Vec<_> = names.skip(seed as usize / 2 % 2).step_by(2).collect();
        let mut optimised = original.clone();
        let options = RunOptions { only: Some(&|name| chosen.contains(&name)), ..RunOptions::default() };
        parse_pipeline(level, &Registry::builtin()).unwrap().run(&mut optimised, options).unwrap();
        for (id, func) in original.functions() {
            let now = text::print_function(&optimised.decls, id, optimised.body(id).unwrap());
            let is_chosen = chosen.contains(&original.decls.functions[id].name.as_str());
            assert!(is_chosen || now == text::print_function(&original.decls, id, func), "{seed}");
        }
        let limits = Limits { steps: 20_000, ..Limits::default() };
        assert!(
            Versions {
                original,
                optimised: &optimised,
                limits,
                assumes_no_traps: false,
                closed_world: false
            }
            .run(&[])
            .is_ok(),
            "{seed}"
        );
    }
}
