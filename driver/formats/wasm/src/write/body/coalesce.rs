//! Merging the variables that copies connect.
//!
//! Copies are taken from the deepest loops outwards, and the two sides of each are merged unless they
//! interfere, which deletes the copy.
//!
//! With thousands of variables live at once the interference graph is too large. Then, as in linear scan
//! (Poletto and Sarkar), each variable is taken to be live from its first mention to its last, and all through
//! any loop that those are in, and variables whose intervals are apart are merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use quad_ir::{Cfg, EntityRef, Groups, Type};
use quad_passes::Budget;
use quad_passes::analysis::{Interference, InterferenceBuilder, UnionFind};
use rustc_hash::FxHashMap;

use super::inst::{Blocks, Inst, Source, Var, Variables};

/// A copy from one variable to another.
struct Move {
    target: Var,
    source: Var,
    /// How deep in loops it is.
    depth: u32,
}

/// Merges variables. Gives their groups and which interfere, unless all must be taken to.
pub fn coalesce(source: Source<'_>, blocks: &mut Blocks, cfg: &Cfg) -> Option<Interference<Var>> {
    let Some((mut graph, mut moves)) = find_interference(blocks, cfg) else {
        blocks.vars.live_in = None;
        let mut merged = merge_by_interval(source, blocks, cfg);
        rename(source, blocks, cfg, |var| merged.find(var));
        return None;
    };
    moves.sort_by_key(|copy| Reverse(copy.depth));
    let mut budget = Budget::unreported(graph.merge_allowance());
    let type_of = |var| blocks.vars.type_of(source, var);
    for copy in moves.iter().filter(|copy| type_of(copy.target) == type_of(copy.source)) {
        // The parameters are the first variables, and each stays the leader of its group.
        let (a, b) = (graph.leader(copy.target), graph.leader(copy.source));
        if a != b && a.max(b).index() >= blocks.vars.params {
            graph.try_merge(a.min(b), a.max(b), &mut budget);
        }
    }
    if !moves.is_empty() {
        rename(source, blocks, cfg, |var| graph.leader(var));
    }
    Some(graph)
}

/// The interference graph and the copies, unless the graph is too large.
fn find_interference(blocks: &Blocks, cfg: &Cfg) -> Option<(Interference<Var>, Vec<Move>)> {
    let Variables { regs, params, live_in, .. } = &blocks.vars;
    let live_in = live_in.as_ref()?;
    let budget = Budget::unreported(1_000_000 + 4 * blocks.insts.len());
    let (mut builder, mut moves) = (InterferenceBuilder::new(regs.len(), 1, |_| Some(0), budget), Vec::new());
    for (&block, depth) in cfg.reverse_postorder().iter().zip(loop_depths(cfg)) {
        let insts = &blocks.insts[blocks.spans[block].range()];
        let is_write = |inst: &Inst| matches!(inst, Inst::Set(_) | Inst::Tee(_));
        let Some(first_write) = insts.iter().position(is_write) else { continue };
        builder.start_block(cfg.successors(block).iter().flat_map(|&next| &live_in[next]).copied());
        for position in (first_write..insts.len()).rev() {
            match insts[position] {
                Inst::Get(var) => builder.read(var),
                Inst::Set(target) | Inst::Tee(target) => {
                    let sources: &[Var] = match insts[..position] {
                        // This is a copy of both.
                        [.., Inst::Get(first) | Inst::Tee(first), Inst::Tee(second)] => &[second, first],
                        [.., Inst::Get(only) | Inst::Tee(only)] => &[only],
                        _ => &[],
                    };
                    moves.extend(sources.iter().map(|&source| Move { target, source, depth }));
                    builder.assign(target, sources)?;
                }
                _ => {}
            }
        }
    }
    // The call writes the parameters. No two of them ever share a local, so those pairs are not listed.
    builder.start_block(
        live_in[cfg.reverse_postorder()[0]].iter().copied().filter(|var| var.index() >= *params),
    );
    regs.keys().take(*params).try_for_each(|param| builder.assign(param, &[]))?;
    Some((builder.finish(), moves))
}

/// For each block in reverse postorder, how many loops start at or before it and end at or after it.
fn loop_depths(cfg: &Cfg) -> impl Iterator<Item = u32> {
    let mut changes = vec![0i32; cfg.reverse_postorder().len() + 1];
    for (rank, &block) in cfg.reverse_postorder().iter().enumerate() {
        let sources = cfg.reachable_predecessors(block);
        if let Some(last) = sources.map(|source| cfg.rank(source)).max().filter(|&last| last >= rank) {
            changes[rank] += 1;
            changes[last + 1] -= 1;
        }
    }
    changes.into_iter().scan(0, |depth, change| {
        *depth += change;
        Some(*depth as u32)
    })
}

fn merge_by_interval(source: Source<'_>, blocks: &Blocks, cfg: &Cfg) -> UnionFind<Var> {
    let mut merged = UnionFind::new(blocks.vars.regs.len());
    let intervals = intervals(blocks, cfg);
    let mut by_start: Vec<Var> = blocks.vars.regs.keys().collect();
    by_start.sort_by_key(|var| intervals[var.index()].0);
    let mut by_end: FxHashMap<Type, BinaryHeap<Reverse<(u32, Var)>>> = FxHashMap::default();
    for var in by_start {
        let (start, end) = intervals[var.index()];
        let earlier = by_end.entry(blocks.vars.type_of(source, var)).or_default();
        if let Some(&Reverse((_, finished))) = earlier.peek().filter(|first| first.0.0 < start) {
            earlier.pop();
            let first = merged.find(finished);
            merged.union(var.max(first), var.min(first));
        }
        earlier.push(Reverse((end, var)));
    }
    merged
}

/// For each variable, the first and last position of the code at which it may be live.
fn intervals(blocks: &Blocks, cfg: &Cfg) -> Vec<(u32, u32)> {
    let order = cfg.reverse_postorder();
    // Each block's stretch of the code, widened to all of the loops that it is in.
    let mut widened: Vec<_> = order.iter().map(|&block| blocks.spans[block]).collect();
    let in_loop: Vec<bool> = loop_depths(cfg).map(|depth| depth > 0).collect();
    let joined = (1..order.len()).filter(|&rank| in_loop[rank - 1] && in_loop[rank]);
    joined.clone().for_each(|rank| widened[rank].start = widened[rank - 1].start);
    joined.rev().for_each(|rank| widened[rank - 1].end = widened[rank].end);

    let mentions = order.iter().enumerate().flat_map(|(rank, &block)| {
        let mention = move |position: usize| Some((rank, position, blocks.insts[position].var()?.index()));
        blocks.spans[block].range().filter_map(mention)
    });
    let mut written_in = vec![None; blocks.vars.regs.len()];
    let mut crosses_blocks = vec![false; written_in.len()];
    for (rank, position, var) in mentions.clone() {
        match blocks.insts[position] {
            Inst::Get(_) => crosses_blocks[var] |= written_in[var] != Some(rank),
            _ => written_in[var] = Some(rank),
        }
    }
    let mut intervals = vec![(u32::MAX, 0); written_in.len()];
    intervals[..blocks.vars.params].fill((0, 0));
    for (rank, position, var) in mentions {
        let (wide, position) = (widened[rank], position as u32);
        let (start, end) = if crosses_blocks[var] { (wide.start, wide.end) } else { (position, position) };
        intervals[var] = (intervals[var].0.min(start), intervals[var].1.max(end));
    }
    intervals
}

/// Gives every variable its group's name, and deletes the copies that then do nothing.
fn rename(source: Source<'_>, blocks: &mut Blocks, cfg: &Cfg, leader: impl FnMut(Var) -> Var) {
    let Variables { regs, live_in, .. } = &mut blocks.vars;
    let names: Vec<Var> = regs.keys().map(leader).collect();
    live_in.iter_mut().flat_map(Groups::values_mut).for_each(|var| *var = names[var.index()]);
    // A group stands for a register that has a name, if any of its members does.
    for (var, &name) in regs.keys().zip(&names) {
        if var != name && source.func.reg_name(regs[name]).is_none() {
            regs[name] = regs[var];
        }
    }
    let insts = &mut blocks.insts;
    for &block in cfg.reverse_postorder() {
        let span = &mut blocks.spans[block];
        let (old, start) = (*span, span.start as usize);
        let mut end = start;
        for position in old.range() {
            if position == old.exit as usize {
                span.exit = end as u32;
            }
            let mut inst = insts[position];
            if let Inst::Get(var) | Inst::Set(var) | Inst::Tee(var) = &mut inst {
                *var = names[var.index()];
            }
            match (insts[start..end].last(), inst) {
                (Some(&(Inst::Get(a) | Inst::Tee(a))), Inst::Tee(b)) if a == b => {}
                (Some(&Inst::Get(a)), Inst::Set(b)) if a == b => end -= 1,
                (Some(&Inst::Tee(a)), Inst::Set(b)) if a == b => insts[end - 1] = inst,
                _ => {
                    insts[end] = inst;
                    end += 1;
                }
            }
        }
        span.end = end as u32;
        if old.exit == old.end {
            span.exit = span.end;
        }
    }
}
