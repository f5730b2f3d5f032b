//! What passes say of registers: values against runs, and the rest against reaching definitions and liveness.

use std::collections::HashSet;

use quad_ir::interp::Value;
use quad_ir::{Cfg, Effects, EntityRef, Op, Quad, Reg};
use quad_passes::textbook::{Chains, Definition};

use crate::claim::{Claim, all, given};
use crate::runs::{Call, same};
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    // The textbook's passes
    ("only `{} = {}` reaches here, from {}; replaced", |c| {
        let (chains, reg) = (c.analysis::<Chains>(), c.reg(0).unwrap());
        let reaching = chains.definitions(c.quad().id).iter().filter(|it| it.reg == reg).map(|it| it.quad);
        let (reaching, cited) =
            (HashSet::<_>::from_iter(reaching), c.lines(2).iter().map(|it| Some(it.id)).collect());
        given(
            reaching == cited || c.parts[2].ends_with("more") && reaching.is_superset(&cited),
            operand_has_value(c),
        )
    }),
    ("`{}` is {}; folded", result_has_value),
    ("the copy `{} = {}` is available from {}; replaced", |c| {
        given(copies(c) == [c.line(2).id], operand_has_value(c))
    }),
    ("`{}` is not live after `{}`; removed", |c| Some(c.quad().def() == c.reg(0) && is_unused(c))),
    ("`{}` has no effect and no live result; removed", |c| {
        Some(!c.effects(c.quad()).is_observable() && is_unused(c))
    }),
    // copy-prop
    ("`{}` is a copy of `{}` from {}; replaced", |c| {
        given(copies(c) == [c.line(2).id], operand_has_value(c))
    }),
    ("`{}` is a copy of `{}` from {}, or from another line on other paths; replaced", |c| {
        given(copies(c).len() > 1 && copies(c).contains(&c.line(2).id), operand_has_value(c))
    }),
    ("`{}` changes nothing; removed", keeps_its_target),
    // sccp and the value passes
    ("`{}` is always {}; folded", result_has_value),
    ("`{}` is always {} here; folded", result_has_value),
    ("`{}` is always {} here; replaced", operand_has_value),
    ("`{}` has the value of `{}` here; replaced", operand_has_value),
    ("`{}` has the value of `{}` here; reused", result_has_value),
    ("`{}` holds that value already; removed", keeps_its_target),
    ("`{}` has the value computed on {}; reused", |c| {
        let origin = c.line(1).id;
        c.in_runs(|call, at| match call.events[..=at].iter().rfind(|event| event.quad == origin) {
            Some(earlier) => Some(same(earlier.result()?, call.events[at].result()?)),
            None => Some(false),
        })
    }),
    ("`{}` is simplified by the rule `{}`", |c| {
        let table = include_str!("../../../passes/src/transform/scalar/values/rules/table.txt");
        Some(table.lines().any(|rule| rule.starts_with(c.parts[1])) && is_rewritten(c))
    }),
    ("`{}` can test its condition more directly; rewritten", |c| {
        Some(matches!(c.quad().op, Op::Branch { .. }) && is_rewritten(c))
    }),
    // dse
    ("`{}` gives a value that nothing observable depends on; removed", |c| {
        // It may have been proved not to trap.
        let is_harmless = !(c.effects(c.quad()) - Effects::MAY_TRAP).is_observable();
        Some(is_harmless && c.quad().def().is_some() && is_unused(c) && c.is_removed(c.quad().id))
    }),
    ("`{}` has no effect and no result that is needed; removed", |c| {
        Some(!c.effects(c.quad()).is_observable() && is_unused(c) && c.is_removed(c.quad().id))
    }),
    ("`{}` gives an unused value, but may trap or throw; kept", |c| {
        Some(c.effects(c.quad()).intersects(Effects::MAY_TRAP | Effects::MAY_THROW) && is_unused(c))
    }),
    ("`{}` gives an unused value, but may have an effect or never return; kept", |c| {
        Some(c.effects(c.quad()).is_observable() && is_unused(c))
    }),
    // sink
    ("`{}` is needed only by way of `{}`; moved there", |c| {
        let (cfg, live, target) = (c.analysis::<Cfg>(), c.liveness(), c.block(1));
        let mut others =
            cfg.successors(cfg.sole_predecessor(target).unwrap()).iter().filter(|&&it| it != target);
        Some(others.all(|&other| !live[&c.top(other)].contains(c.quad().defs[0].index())))
    }),
    // split-regs
    ("`{}` has several webs, which share no use; renamed this one", |c| {
        let (reg, chains) = (c.reg(0).unwrap(), c.analysis::<Chains>());
        let is_renamed = |id| !c.after().quad(id).defs.contains(&reg);
        let own = Definition::by(c.quad().id, reg);
        let mut sharers =
            chains.users(own).flat_map(|user| chains.definitions(user)).filter(|it| it.reg == reg);
        let has_keeper =
            c.func().params().contains(&reg) || c.after().all_quads().any(|quad| mentions(quad, reg));
        Some(has_keeper && is_renamed(c.quad().id) && sharers.all(|it| it.quad.is_some_and(is_renamed)))
    }),
    // coalesce
    ("the sides of `{}` never differ where both are live; merged", |c| {
        let (sides, live) = (sides(c), c.liveness());
        let agree = |call: &Call, at: usize| {
            sides.iter().all(|reg| live[&call.events[at].quad].contains(reg.index())).then_some(())?;
            Some(same(call.value(c.func(), sides[0], at)?, call.value(c.func(), sides[1], at)?))
        };
        let in_runs =
            all(c.own_calls().flat_map(|call| (0..call.events.len()).map(move |at| agree(call, at))));
        given(!interfere(c, sides), in_runs)
    }),
    ("the sides of `{}` interfere, as one is assigned while the other is live; kept", |c| {
        Some(interfere(c, sides(c)))
    }),
    ("the sides of `{}` interfere, counting the registers merged with them; kept", |c| {
        let [ones, others] = sides(c).map(|side| merged_with(c, side));
        Some(ones.iter().any(|&one| others.iter().any(|&other| one != other && interfere(c, [one, other]))))
    }),
];

/// Whether `value` is that of the register or literal in the second part. A new temporary has no name yet.
fn is_second_part(c: &Claim<'_>, call: &Call, at: usize, value: &Value) -> Verdict {
    match c.reg(1) {
        _ if c.parts[1] == "?" => None,
        Some(reg) => Some(same(call.value(c.func(), reg, at)?, value)),
        None => Some(c.spells(1, value)),
    }
}

fn operand_has_value(c: &Claim<'_>) -> Verdict {
    let reg = c.reg(0).unwrap();
    given(
        c.quad().uses().any(|it| it == reg),
        c.in_runs(|call, at| is_second_part(c, call, at, call.value(c.func(), reg, at)?)),
    )
}

fn result_has_value(c: &Claim<'_>) -> Verdict {
    c.in_runs(|call, at| is_second_part(c, call, at, call.events[at].result()?))
}

fn keeps_its_target(c: &Claim<'_>) -> Verdict {
    c.in_runs(|call, at| Some(same(call.value(c.func(), c.quad().defs[0], at)?, call.events[at].result()?)))
}

/// The assignments that reach the first part and that `copy-prop` leaves, or nothing unless all are copies.
fn copies(c: &Claim<'_>) -> Vec<quad_ir::QuadId> {
    let reg = c.reg(0).unwrap();
    let assigns = |quad: Quad<'_>| quad.defs.contains(&reg) && !c.is_removed(quad.id);
    let reaches =
        |source: &Quad<'_>| c.reach(c.next(source.id), |quad| !assigns(quad)).contains(&c.quad().id);
    let reaching =
        c.func().all_quads().filter(|&quad| assigns(quad) && c.is_reachable(quad.id)).filter(reaches);
    reaching.map(|quad| (quad.op == Op::Copy).then_some(quad.id)).collect::<Option<_>>().unwrap_or_default()
}

fn is_rewritten(c: &Claim<'_>) -> bool {
    let old = c.quad();
    c.is_removed(old.id) || (c.after().op(old.id), c.after().quad(old.id).operands) != (old.op, old.operands)
}

/// Whether every quad that the results reach has gone, or has become a jump.
fn is_unused(c: &Claim<'_>) -> bool {
    let (chains, quad) = (c.analysis::<Chains>(), c.quad());
    let mut users = quad.defs.iter().flat_map(|&reg| chains.users(Definition::by(quad.id, reg)));
    c.parts.contains(&&*c.show().quad(quad.id))
        && users.all(|id| !c.is_reachable(id) || c.is_removed(id) || c.after().quad(id).operands.is_empty())
}

fn mentions(quad: Quad<'_>, reg: Reg) -> bool {
    quad.defs.contains(&reg) || quad.uses().any(|it| it == reg)
}

fn sides(c: &Claim<'_>) -> [Reg; 2] {
    [c.quad().defs[0], c.quad().operands[0].reg().unwrap()]
}

/// Chaitin's test. The entry assigns the parameters and whatever is live there.
fn interfere(c: &Claim<'_>, [a, b]: [Reg; 2]) -> bool {
    let (func, live) = (c.func(), c.liveness());
    let is_set_on_entry =
        |reg: Reg| func.params().contains(&reg) || live[&c.top(func.entry())].contains(reg.index());
    let clobbers = |quad: Quad<'_>, one: Reg, other: Reg| {
        let is_live = quad.defs.contains(&other)
            || c.next(quad.id).iter().any(|next| live[next].contains(other.index()));
        quad.defs.contains(&one) && quad.as_copy() != Some((one, other.into())) && is_live
    };
    is_set_on_entry(a) && is_set_on_entry(b)
        || func.all_quads().any(|quad| clobbers(quad, a, b) || clobbers(quad, b, a))
}

/// The registers that the pass made one with `reg`: those that it renamed to another, or whose copy it removed.
fn merged_with(c: &Claim<'_>, reg: Reg) -> HashSet<Reg> {
    let regs = |quad: Quad<'_>| quad.defs.iter().copied().chain(quad.uses()).collect::<Vec<_>>();
    let pairs = |old: Quad<'_>| match regs(old) {
        own if c.is_removed(old.id) => vec![(own[0], own[1])],
        own => own.into_iter().zip(regs(c.after().quad(old.id))).collect(),
    };
    let pairs: Vec<_> = c.func().all_quads().flat_map(pairs).collect();
    let mut group = HashSet::from([reg]);
    while let Some(&(a, b)) = pairs.iter().find(|(a, b)| group.contains(a) != group.contains(b)) {
        group.extend([a, b]);
    }
    group
}
