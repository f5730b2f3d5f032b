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
//! that are live at a fragment's end stay what they are.

use std::cmp::Reverse;

use quad_ir::{Cfg, EntityRef, EntitySet, Function, QuadId, Reg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::{LiveSets, Loops, UnionFind};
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
        let Some(mut conflicts) = Interference::find(func, &cx.analysis::<Cfg>(func), &wishes, budget) else {
            return;
        };
        let mut is_fixed = vec![false; func.reg_bound()];
        let live_out = if cx.decls().is_fragment { func.live_out() } else { &[] };
        let fixed = func.params().iter().copied().chain(live_out.iter().filter_map(|it| it.reg()));
        fixed.for_each(|reg| is_fixed[reg.index()] = true);

        let mut merged = UnionFind::new(func.reg_bound());
        // The registers that stand for others too.
        let mut groups = EntitySet::new();
        for (copy, pair) in wishes {
            let mut pair = pair.map(|reg| merged.find(reg));
            pair.sort_by_key(|&reg| (!is_fixed[reg.index()], func.reg_name(reg).is_none(), reg));
            let [kept, dropped] = pair;
            if kept == dropped || is_fixed[dropped.index()] {
                continue;
            }
            let (fewer, more) = if conflicts[kept.index()].len() < conflicts[dropped.index()].len() {
                (kept, dropped)
            } else {
                (dropped, kept)
            };
            let interferes = conflicts[fewer.index()].iter().any(|&other| merged.find(other) == more);
            if let Some(copy) = copy {
                cx.explain(func, copy, |show| {
                    let reason = match interferes {
                        false => "never differ where both are live; merged",
                        true if groups.contains(kept) || groups.contains(dropped) => {
                            "interfere, counting the registers merged with them; kept"
                        }
                        true => "interfere, as one is assigned while the other is live; kept",
                    };
                    format!("the sides of `{}` {reason}", show.quad(copy))
                });
            }
            if !interferes {
                let (short, mut long) = (
                    std::mem::take(&mut conflicts[fewer.index()]),
                    std::mem::take(&mut conflicts[more.index()]),
                );
                long.extend(short);
                conflicts[kept.index()] = long;
                merged.union(dropped, kept);
                groups.insert(kept);
            }
        }
        for id in if groups.is_empty() { Vec::new() } else { func.quad_ids() } {
            func.rewrite_uses(id, |reg| merged.find(reg));
            func.rewrite_defs(id, |reg| merged.find(reg));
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
    if wishes.len() > 1 {
        let loops = cx.analysis::<Loops>(func);
        wishes.sort_by_cached_key(|(copy, _)| Reverse(copy.map(|copy| loops.depth(func.block_of(copy)))));
    }
    let mut first_named = FxHashMap::default();
    for reg in func.regs().filter(|reg| is_assigned[reg.index()]) {
        if let Some(name) = func.reg_name(reg) {
            let first = *first_named.entry((name, func.type_of(reg))).or_insert(reg);
            wishes.extend((first != reg).then_some((None, [first, reg])));
        }
    }
    wishes
}

type Conflicts = Vec<SmallVec<[Reg; 4]>>;

/// Finds interference only within each family of registers that wishes connect, as no other is asked about.
struct Interference {
    families: Vec<Option<Reg>>,
    /// The live members of each family, and for each live register its place among them.
    live: Vec<SmallVec<[Reg; 4]>>,
    places: Vec<Option<u32>>,
    touched: Vec<Reg>,
    conflicts: Conflicts,
    budget: Budget,
}

impl Interference {
    fn find(func: &Function, cfg: &Cfg, wishes: &[Wish], budget: Budget) -> Option<Conflicts> {
        let mut sets = UnionFind::new(func.reg_bound());
        wishes.iter().for_each(|&(_, [a, b])| sets.union(a, b));
        let mut families = vec![None; func.reg_bound()];
        wishes.iter().flat_map(|wish| wish.1).for_each(|reg| families[reg.index()] = Some(sets.find(reg)));
        let live_sets = LiveSets::new(func, cfg, &budget, |reg| families[reg.index()].is_some())?;
        let lists = || vec![SmallVec::new(); func.reg_bound()];
        let places = vec![None; func.reg_bound()];
        let mut walk =
            Interference { families, live: lists(), places, touched: Vec::new(), conflicts: lists(), budget };

        // Unreachable quads are renamed too, and the results of one call must stay apart.
        for block in func.blocks() {
            for &next in cfg.successors(block) {
                live_sets.live_in(next).iter().for_each(|&reg| walk.make_live(reg));
            }
            for quad in func.quads(block).rev() {
                walk.assign(quad.defs, quad.as_copy().and_then(|(_, source)| source.reg()))?;
                quad.uses().for_each(|reg| walk.make_live(reg));
            }
            if block == func.entry() {
                walk.assign(&[func.params(), live_sets.live_in(block)].concat(), None)?;
            }
            while let Some(reg) = walk.touched.pop() {
                walk.make_dead(reg);
            }
        }
        Some(walk.conflicts)
    }

    #[inline]
    fn make_live(&mut self, reg: Reg) {
        if let (Some(family), None) = (self.families[reg.index()], self.places[reg.index()]) {
            self.places[reg.index()] = Some(self.live[family.index()].len() as u32);
            self.live[family.index()].push(reg);
            self.touched.push(reg);
        }
    }

    #[inline]
    fn make_dead(&mut self, reg: Reg) {
        if let (Some(family), Some(place)) = (self.families[reg.index()], self.places[reg.index()].take()) {
            let members = &mut self.live[family.index()];
            members.swap_remove(place as usize);
            members.get(place as usize).inspect(|moved| self.places[moved.index()] = Some(place));
        }
    }

    /// Steps back over an assignment of `defs` at once, unless that exceeds the budget.
    #[inline]
    fn assign(&mut self, defs: &[Reg], copied: Option<Reg>) -> Option<()> {
        if defs.len() > 1 {
            defs.iter().for_each(|&reg| self.make_live(reg));
        }
        for &reg in defs {
            let Some(family) = self.families[reg.index()] else { continue };
            self.make_dead(reg);
            self.budget.spend(self.live[family.index()].len()).then_some(())?;
            for &other in self.live[family.index()].iter().filter(|&&other| Some(other) != copied) {
                self.conflicts[reg.index()].push(other);
                self.conflicts[other.index()].push(reg);
            }
        }
        Some(())
    }
}
