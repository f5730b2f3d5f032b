//! The sparse forms that passes use, against the framework's answers or the definition itself.

use std::collections::BTreeSet;

use quad_ir::{Block, Cfg, EntityRef, Function, QuadId};
use quad_passes::analysis::{Dominators, LiveSets, Loops, Source, Ssa, Value};
use quad_passes::dataflow::solve;
use quad_passes::textbook::{Chains, Definition, Liveness, ReachingDefs};

use crate::random::for_all;

#[test]
fn live_sets_are_liveness() {
    for_all(|seed, func, cx| {
        let cfg = cx.analysis::<Cfg>(func);
        let (sparse, dense) = (
            LiveSets::new(func, &cfg, &quad_passes::Budget::unreported(usize::MAX), |_| true).unwrap(),
            solve(Liveness, func, &cfg),
        );
        for &block in cfg.reverse_postorder() {
            let live = sparse.live_in(block).iter().map(|reg| reg.index());
            assert!(live.eq(dense.block_in(func, block).iter()), "seed {seed}, {block}");
        }
    });
}

#[test]
fn chains_are_reaching_definitions_in_both_directions() {
    for_all(|seed, func, cx| {
        let (chains, dense) =
            (cx.analysis::<Chains>(func), solve(ReachingDefs::new(func), func, &Cfg::new(func)));
        let mut links = BTreeSet::new();
        for block in func.blocks() {
            dense.replay(func, block, |quad, fact| {
                let reaching = quad.uses().flat_map(|reg| dense.analysis().reaching(fact, reg));
                links.extend(reaching.map(|definition| (definition, quad.id)));
            });
        }
        let use_def = func
            .all_quads()
            .flat_map(|quad| chains.definitions(quad.id).iter().map(move |&each| (each, quad.id)));
        let definitions = dense.analysis().definitions().iter();
        let def_use = definitions.flat_map(|&each| chains.users(each).map(move |user| (each, user)));
        assert_eq!(use_def.collect::<BTreeSet<_>>(), links, "seed {seed}");
        assert_eq!(def_use.collect::<BTreeSet<_>>(), links, "seed {seed}");
    });
}

/// The definitions behind a value, through its phis, and whether SSA claims to know them exactly.
fn origins(ssa: &Ssa, value: Value) -> (BTreeSet<Option<QuadId>>, bool) {
    let seen = closure([value], |value| ssa.inputs(value).to_vec());
    let leaves = seen.iter().filter(|&&value| !matches!(ssa.source(value), Source::Phi(_) | Source::Unknown));
    (
        leaves.map(|&value| ssa.definition(value)).collect(),
        seen.iter().all(|&value| ssa.source(value) != Source::Unknown),
    )
}

#[test]
fn ssa_values_lead_to_the_reaching_definitions() {
    for_all(|seed, func, cx| {
        let (cfg, chains, ssa) =
            (cx.analysis::<Cfg>(func), cx.analysis::<Chains>(func), cx.analysis::<Ssa>(func));
        let can_run =
            |definition: &&Definition| definition.quad.is_none_or(|id| cfg.is_reachable(func.block_of(id)));
        for quad in cfg.reverse_postorder().iter().flat_map(|&block| func.quads(block)) {
            for (reg, value) in quad.uses().zip(ssa.uses(func, quad.id)) {
                let reaching =
                    chains.definitions(quad.id).iter().filter(|each| each.reg == reg).filter(can_run);
                let expected: BTreeSet<_> = reaching.map(|definition| definition.quad).collect();
                let (found, is_exact) = origins(&ssa, value);
                assert!(
                    found == expected || !is_exact && found.is_superset(&expected),
                    "seed {seed}, {}",
                    quad.id
                );
            }
        }
    });
}

fn closure<T: Copy + Ord>(start: impl IntoIterator<Item = T>, next: impl Fn(T) -> Vec<T>) -> BTreeSet<T> {
    let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(start));
    while let Some(item) = pending.pop() {
        if seen.insert(item) {
            pending.extend(next(item));
        }
    }
    seen
}

/// The blocks that can be reached without going through `cut`.
fn reached_without(func: &Function, cut: Block) -> BTreeSet<Block> {
    let mut reached =
        closure(
            [func.entry()],
            |block| if block == cut { Vec::new() } else { func.successors(block).to_vec() },
        );
    reached.remove(&cut);
    reached
}

#[test]
fn a_block_dominates_what_cannot_be_reached_without_it() {
    for_all(|seed, func, cx| {
        let (cfg, dominators) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
        for &cut in cfg.reverse_postorder() {
            let reached = reached_without(func, cut);
            for &block in cfg.reverse_postorder() {
                assert_eq!(
                    dominators.dominates(cut, block),
                    !reached.contains(&block),
                    "seed {seed}, {cut}, {block}"
                );
            }
        }
    });
}

#[test]
fn a_loop_is_what_reaches_a_back_edge_without_its_header() {
    for_all(|seed, func, cx| {
        let (cfg, loops) = (cx.analysis::<Cfg>(func), cx.analysis::<Loops>(func));
        let sources =
            |block| cfg.predecessors(block).iter().copied().filter(|&source| cfg.is_reachable(source));
        for &header in cfg.reverse_postorder() {
            let outside = reached_without(func, header);
            let latches = sources(header).filter(|source| !outside.contains(source));
            let expected = closure(latches, |block| sources(block).filter(|_| block != header).collect());
            let found = loops.headed_by(header).into_iter().flat_map(|id| loops.blocks(id).iter().copied());
            assert_eq!(found.collect::<BTreeSet<_>>(), expected, "seed {seed}, {header}");
        }
    });
}
