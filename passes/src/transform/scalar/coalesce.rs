//! Copy coalescing: makes the two sides of a copy one register, and drops the copy.
//!
//! ```text
//! t = i + 1    =>    i = i + 1
//! i = t
//! ```
//!
//! Two registers interfere if one is assigned, other than by a copy of the other, while the other is live.
//! Registers that do not interfere hold the same value wherever both matter, so one will do for both. Copies
//! in the deepest loops are tried first, and registers that share a name last. Parameters and the registers
//! that are live at a fragment's end stay what they are. Registers of different types are never merged.

use std::cmp::Reverse;

use quad_ir::{Cfg, EntityRef, EntitySet, Function, QuadId, Reg, Type};
use rustc_hash::FxHashMap;

use crate::analysis::{Interference, InterferenceBuilder, LiveSets, Loops, UnionFind};
use crate::{Budget, Context, FunctionPass};

/// The `coalesce` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coalesce;

impl FunctionPass for Coalesce {
    const NAME: &'static str = "coalesce";
    const SUMMARY: &'static str = "Merge the two sides of a copy where they do not interfere";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let wishes = wishes(func, cx);
        if wishes.is_empty() {
            return;
        }
        let budget = LiveSets::budget(func, cx, "copies are left");
        let Some(mut graph) = find_interference(func, &cx.analysis::<Cfg>(func), &wishes, budget) else {
            return;
        };
        let mut is_fixed = vec![false; func.reg_bound()];
        let live_out = if cx.decls().is_fragment { func.live_out() } else { &[] };
        let fixed = func.params().iter().copied().chain(live_out.iter().filter_map(|it| it.reg()));
        fixed.for_each(|reg| is_fixed[reg.index()] = true);

        let mut budget = cx.budget(graph.merge_allowance(), "copies are left");
        // The registers that stand for others too.
        let mut groups = EntitySet::new();
        for (copy, pair) in wishes {
            let mut pair = pair.map(|reg| graph.leader(reg));
            pair.sort_by_key(|&reg| (!is_fixed[reg.index()], func.reg_name(reg).is_none(), reg));
            let [kept, dropped] = pair;
            if kept == dropped || is_fixed[dropped.index()] {
                continue;
            }
            let Some(is_merged) = graph.try_merge(kept, dropped, &mut budget) else { continue };
            if let Some(copy) = copy {
                cx.explain(func, copy, |show| {
                    let reason = match is_merged {
                        true => "never differ where both are live; merged",
                        false if groups.contains(kept) || groups.contains(dropped) => {
                            "interfere, counting the registers merged with them; kept"
                        }
                        false => "interfere, as one is assigned while the other is live; kept",
                    };
                    format!("the sides of `{}` {reason}", show.quad(copy))
                });
            }
            if is_merged {
                groups.insert(kept);
            }
        }
        for id in if groups.is_empty() { Vec::new() } else { func.quad_ids() } {
            func.rewrite_uses(id, |reg| graph.leader(reg));
            func.rewrite_defs(id, |reg| graph.leader(reg));
            if func.quad(id).as_copy().is_some_and(|(target, source)| source == target.into()) {
                cx.count("copies removed", 1);
                func.remove(id);
            }
        }
    }
}

/// Two registers that had better be one, and the copy between them if that is why.
type Wish = (Option<QuadId>, [Reg; 2]);

fn wishes(func: &Function, cx: &mut Context<'_>) -> Vec<Wish> {
    let mut wishes = Vec::new();
    let mut is_assigned = vec![false; func.reg_bound()];
    func.params().iter().for_each(|reg| is_assigned[reg.index()] = true);
    for quad in func.all_quads() {
        quad.defs.iter().for_each(|reg| is_assigned[reg.index()] = true);
        wishes.extend(
            quad.as_copy().and_then(|(target, source)| Some((Some(quad.id), [target, source.reg()?]))),
        );
    }
    wishes.retain(|&(_, [a, b])| func.type_of(a) == func.type_of(b));
    if wishes.len() > 1 {
        let loops = cx.analysis::<Loops>(func);
        wishes.sort_by_cached_key(|(copy, _)| Reverse(copy.map(|copy| loops.depth(func.block_of(copy)))));
    }
    let mut first_named = FxHashMap::default();
    for reg in func.regs().filter(|reg| is_assigned[reg.index()]) {
        // A target may need each caught exception to have a register of its own.
        if let Some(name) = func.reg_name(reg).filter(|_| func.type_of(reg).with_null(true) != Type::EXNREF) {
            let first = *first_named.entry((name, func.type_of(reg))).or_insert(reg);
            wishes.extend((first != reg).then_some((None, [first, reg])));
        }
    }
    wishes
}

/// Finds interference only within each family of registers that wishes connect, as no other is asked about.
fn find_interference(
    func: &Function,
    cfg: &Cfg,
    wishes: &[Wish],
    budget: Budget,
) -> Option<Interference<Reg>> {
    let count = func.reg_bound();
    let (mut sets, mut families) = (UnionFind::new(count), vec![None; count]);
    wishes.iter().for_each(|&(_, [a, b])| sets.union(a, b));
    wishes.iter().flat_map(|wish| wish.1).for_each(|reg| families[reg.index()] = Some(sets.find(reg)));
    let family_of = |reg: Reg| families[reg.index()].map(Reg::index);
    let live = LiveSets::new(func, cfg, &budget, |reg| family_of(reg).is_some())?;
    let mut builder = InterferenceBuilder::new(count, count, family_of, budget);

    // Registers that are assigned at once must stay apart, even if they are never read.
    let assign_all = |builder: &mut InterferenceBuilder<Reg, _>, defs: &[Reg], copied: &[Reg]| {
        if defs.len() > 1 {
            defs.iter().for_each(|&reg| builder.read(reg));
        }
        defs.iter().try_for_each(|&reg| builder.assign(reg, copied))
    };
    // Unreachable quads are renamed too.
    for block in func.blocks() {
        builder.start_block(cfg.successors(block).iter().flat_map(|&next| live.live_in(next)).copied());
        for quad in func.quads(block).rev() {
            let copied = quad.as_copy().and_then(|(_, source)| source.reg());
            assign_all(&mut builder, quad.defs, copied.as_slice())?;
            quad.uses().for_each(|reg| builder.read(reg));
        }
        if block == func.entry() {
            assign_all(&mut builder, &[func.params(), live.live_in(block)].concat(), &[])?;
        }
    }
    Some(builder.finish())
}
