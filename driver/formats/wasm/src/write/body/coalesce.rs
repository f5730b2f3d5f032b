//! Merging the variables that copies connect.
//!
//! Copies are taken from the deepest loops outwards, and the two sides of each are merged unless they
//! conflict, which deletes the copy.
//!
//! With thousands of variables live at once there are too many conflicts to list. Then each variable is
//! taken to be live from its first mention to its last, and all through any loop that those are in, and
//! variables whose stretches are apart are merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use quad_ir::{Cfg, EntityRef, Groups};
use quad_passes::analysis::UnionFind;

use super::conflicts::{Conflicts, Move, loop_depths};
use super::inst::{Blocks, Inst, Source, Var, Variables};
use crate::types;

/// Merges variables. Gives their groups and conflicts, unless every group must be taken to conflict with
/// every other.
pub fn coalesce(source: Source<'_>, blocks: &mut Blocks, cfg: &Cfg) -> Option<Conflicts> {
    let mut merged = UnionFind::new(blocks.vars.regs.len());
    let mut found = Conflicts::find(blocks, cfg);
    match &mut found {
        Some((conflicts, moves)) => merge_copies(conflicts, moves, &blocks.vars, &mut merged),
        None => {
            blocks.vars.live_in = None;
            merge_by_stretch(source, blocks, cfg, &mut merged);
        }
    }
    let names: Vec<Var> = blocks.vars.regs.keys().map(|var| merged.find(var)).collect();
    if found.as_ref().is_none_or(|(_, moves)| !moves.is_empty()) {
        rename(blocks, cfg, &names);
        let Variables { regs, live_in, .. } = &mut blocks.vars;
        live_in.iter_mut().flat_map(Groups::values_mut).for_each(|var| *var = names[var.index()]);
        // A group stands for a register that has a name, if any of its members does.
        for (var, &name) in regs.keys().zip(&names) {
            if var != name && source.func.reg_name(regs[name]).is_none() {
                regs[name] = regs[var];
            }
        }
    }
    found.map(|(conflicts, _)| conflicts)
}

fn merge_copies(conflicts: &mut Conflicts, moves: &[Move], vars: &Variables, merged: &mut UnionFind<Var>) {
    // What it costs to look through the rivals of each group.
    let mut weight: Vec<usize> = vars.regs.keys().map(|var| 1 + conflicts.of(var).len()).collect();
    let mut budget = 1_000_000 + 16 * weight.iter().sum::<usize>();
    for copy in moves {
        let (a, b) = (merged.find(copy.target), merged.find(copy.source));
        let (small, large) = if weight[a.index()] < weight[b.index()] { (a, b) } else { (b, a) };
        if a == b || a.max(b).index() < vars.params || weight[small.index()] > budget {
            continue;
        }
        budget -= weight[small.index()];
        if conflicts.group(small).all(|it| conflicts.of(it).iter().all(|&rival| merged.find(rival) != large))
        {
            // A parameter stays the name of its group.
            merged.union(a.max(b), a.min(b));
            conflicts.join(a, b);
            weight[a.min(b).index()] += weight[a.max(b).index()];
        }
    }
}

fn merge_by_stretch(source: Source<'_>, blocks: &Blocks, cfg: &Cfg, merged: &mut UnionFind<Var>) {
    let stretches = stretches(blocks, cfg);
    let mut by_start: Vec<Var> = blocks.vars.regs.keys().collect();
    by_start.sort_by_key(|var| stretches[var.index()].0);
    let mut by_end: [BinaryHeap<Reverse<(u32, Var)>>; types::COUNT] = Default::default();
    for var in by_start {
        let (start, end) = stretches[var.index()];
        let earlier = &mut by_end[types::index(source.func.type_of(blocks.vars.regs[var]))];
        if let Some(&Reverse((_, finished))) = earlier.peek().filter(|first| first.0.0 < start) {
            earlier.pop();
            let first = merged.find(finished);
            merged.union(var.max(first), var.min(first));
        }
        earlier.push(Reverse((end, var)));
    }
}

/// For each variable, the first and last position of the code at which it may be live.
fn stretches(blocks: &Blocks, cfg: &Cfg) -> Vec<(u32, u32)> {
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
    let mut stretches = vec![(u32::MAX, 0); written_in.len()];
    stretches[..blocks.vars.params].fill((0, 0));
    for (rank, position, var) in mentions {
        let (wide, position) = (widened[rank], position as u32);
        let (start, end) = if crosses_blocks[var] { (wide.start, wide.end) } else { (position, position) };
        stretches[var] = (stretches[var].0.min(start), stretches[var].1.max(end));
    }
    stretches
}

/// Gives every variable its group's name, and deletes the copies that then do nothing.
fn rename(blocks: &mut Blocks, cfg: &Cfg, names: &[Var]) {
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
