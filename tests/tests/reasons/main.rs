//! Reasons are claims. This holds each one that `--explain` gives against exact analyses, or against runs.
//!
//! A [`Kind`] is the wording of a reason with the check of what it says. A new reason needs a new kind.

mod claim;
mod constants;
mod exceptions;
mod expressions;
mod flow;
mod loops;
mod memory;
mod objects;
mod program;
mod registers;
mod runs;
mod samples;
mod types;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use quad_ir::{Module, Position, text};
use quad_passes::analysis::Summaries;
use quad_passes::{Context, ModuleContext, Options, Pass, Registry, Remark, Settings};
use rayon::prelude::*;

use claim::{Claim, Subject};

/// A wording, with `{}` for each part that varies, and its check.
type Kind = (&'static str, fn(&Claim<'_>) -> Verdict);

/// Whether a claim is true; `None` if it is about values and no run put it to the test.
type Verdict = Option<bool>;

const OVER_BUDGET: Kind = ("over the work budget, so {}", |c| Some(can_meet_a_budget(c)));

/// Unless they are shrunk, the budgets that these samples meet take more than 32 quads.
fn can_meet_a_budget(claim: &Claim<'_>) -> bool {
    claim.settings.budget_ceiling.is_some() || claim.func().quad_count() > 32
}

fn kinds() -> impl Iterator<Item = &'static Kind> {
    [
        expressions::KINDS,
        registers::KINDS,
        memory::KINDS,
        objects::KINDS,
        types::KINDS,
        flow::KINDS,
        loops::KINDS,
        program::KINDS,
        constants::KINDS,
        exceptions::KINDS,
    ]
    .into_iter()
    .flatten()
    .chain([&OVER_BUDGET])
}

/// Options that lead to reasons which the defaults do not give.
const VARIANTS: [(&str, &[(&str, &str)]); 4] = [
    ("dse", &[("branches", "true")]),
    ("select", &[("budget", "4")]),
    ("merge-functions", &[("forward", "true")]),
    ("inline", &[("budget", "2"), ("limit", "60")]),
];

/// The output and the remarks of one pass. A pipeline would renumber the quads afterwards.
fn run(pass: &Pass, module: &Module, settings: &Settings) -> (Module, Vec<Remark>) {
    let (mut output, mut cx) = (module.clone(), ModuleContext::new(settings));
    match pass {
        Pass::Module(run) => run(&mut output, &mut cx).unwrap(),
        Pass::Function { run, .. } => {
            let summaries = Summaries::new(module);
            for (id, func) in output.functions_mut() {
                let mut own = Context::new(&module.decls, id, &summaries, settings);
                run(func, &mut own);
                cx.absorb(own.take_record());
            }
        }
    }
    (output, cx.record.remarks)
}

/// The parts of `message` that stand where `wording` has `{}`.
fn parts<'m>(wording: &str, message: &'m str) -> Option<Vec<&'m str>> {
    let mut fixed = wording.split("{}");
    let mut rest = message.strip_prefix(fixed.next()?)?;
    let parts = fixed.map(|text| {
        let part;
        (part, rest) = if text.is_empty() { (rest, "") } else { rest.split_once(text)? };
        Some(part)
    });
    parts.collect::<Option<_>>().filter(|_| rest.is_empty())
}

/// The wording of `remark` if it was shown to be true, or else what is wrong with it.
fn judge(
    subject: &Subject<'_>,
    output: &Module,
    remark: &Remark,
) -> Result<Option<&'static str>, &'static str> {
    // A part of a short wording could swallow the rest of a longer one.
    let matching = kinds().filter_map(|kind| Some((kind, parts(kind.0, &remark.message)?)));
    let (&(wording, check), parts) =
        matching.max_by_key(|(kind, _)| kind.0.len()).ok_or("is of no known kind")?;
    let verdict = catch_unwind(AssertUnwindSafe(|| check(&Claim::new(subject, output, remark, parts))));
    match verdict.map_err(|_| "names something that is not there")? {
        Some(false) => Err("is false"),
        verdict => Ok(verdict.map(|_| wording)),
    }
}

/// Runs each pass alone on `source`, which has one quad on each line, and judges every remark.
fn judge_all(name: &str, source: &str, settings: Settings) -> Vec<Result<&'static str, String>> {
    let (module, registry) = (text::parse(source).expect("printed text parses"), Registry::builtin());

    let subject = Subject::new(&module, settings);
    let mut findings = Vec::new();
    for (pass, options) in registry.passes().map(|pass| (&*pass.name, &[][..])).chain(VARIANTS) {
        let mut options =
            Options::new(options.iter().map(|&(name, value)| (name.into(), value.into())).collect());
        let (output, remarks) =
            run(&registry.pass(pass).unwrap().instantiate(&mut options).unwrap(), &module, &settings);
        for remark in &remarks {
            let describe = |fault| {
                let path = format!("{}/reasons-{name}.quad", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&path, source).unwrap();
                format!(
                    "{path}:{}: {pass}: \"{}\" {fault}",
                    remark.position.map_or(0, |it| it.line.get()),
                    remark.message
                )
            };
            findings.extend(judge(&subject, &output, remark).map_err(describe).transpose());
        }
    }
    findings
}

#[test]
fn every_reason_is_true_and_every_kind_is_seen() {
    let findings: Vec<_> = samples::all()
        .into_par_iter()
        .flat_map_iter(|(name, source, settings)| judge_all(&name, &source, settings))
        .collect();
    let faults: Vec<_> = findings.iter().filter_map(|it| it.clone().err()).collect();
    let shown: BTreeSet<_> = findings.into_iter().flatten().collect();
    let unseen: Vec<_> = kinds().map(|kind| kind.0).filter(|wording| !shown.contains(wording)).collect();
    assert!(
        faults.is_empty() && unseen.is_empty(),
        "{}\nnever put to the test: {unseen:#?}",
        faults.join("\n")
    );
}

#[test]
fn the_checks_tell_a_kill_from_a_path_that_never_computes() {
    let verdict = |source: &str, message: &str| {
        let module = text::parse(source).unwrap();
        let (id, func) = module.functions().next().unwrap();
        let position: Option<Position> =
            func.all_quads().filter_map(|it| func.position(it.id)).find(|it| it.line.get() == 4);
        let remark = Remark {
            function: Some(module.decls.functions[id].name.clone()),
            position,
            message: message.to_owned(),
        };
        judge(&Subject::new(&module, Settings::default()), &module, &remark).map(|wording| wording.is_some())
    };
    let killed = "x = a + b\nif c goto L\na = 0\nL: y = a + b\n";
    let skipped = "if c goto L\nx = a + b\nd = 0\nL: y = a + b\n";
    let not_everywhere =
        |line: u32| format!("`a + b` is computed on line {line}, but not on every path to here; kept");
    let assigns = |line: u32| format!("`a + b` is killed on a path to here: line {line} assigns `a`; kept");
    assert_eq!(verdict(killed, &not_everywhere(1)), Err("is false"));
    assert_eq!(verdict(killed, &assigns(3)), Ok(true));
    assert_eq!(verdict(killed, &assigns(1)), Err("is false"));
    assert_eq!(verdict(skipped, &not_everywhere(2)), Ok(true));
    assert_eq!(verdict(skipped, &assigns(3)), Err("is false"));
    assert_eq!(verdict(killed, "`a + b` looks stale; kept"), Err("is of no known kind"));
}
