//! Which variables conflict, and merging those that copies connect.
//!
//! Two variables conflict if one is written while the other is live, unless the write copies that other
//! (Chaitin's rule). Copies are then taken from the deepest loops outwards, and the two sides of each are
//! merged unless they conflict, which deletes the copy.
//!
//! With thousands of variables live at once there are too many conflicts to list. Then each variable is
//! taken to be live from its first mention to its last, and all through any loop that those are in, and
//! variables whose stretches are apart are merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use quad_ir::{Block, Cfg, EntityRef, Groups};
use quad_passes::analysis::UnionFind;

use super::inst::{Blocks, Inst, Source, Var};
use crate::types;

/// For each variable, those that cannot share a local with it; `None` if that is all others.
pub type Conflicts = Option<Groups<Var, Var>>;

pub fn coalesce(source: Source<'_>, blocks: &mut Blocks, cfg: &Cfg) -> Conflicts {
    let mut merged = UnionFind::new(blocks.vars.regs.len());
    let found = Found::new(blocks, cfg);
    match &found {
        Some(found) => merge_copies(found, blocks.vars.params, &mut merged),
        None => merge_by_stretch(source, blocks, cfg, &mut merged),
    }
    let names: Vec<Var> = blocks.vars.regs.keys().map(|var| merged.find(var)).collect();
    rename(blocks, cfg, &names);
    for (var, &name) in blocks.vars.regs.keys().zip(&names) {
        if source.func.reg_name(blocks.vars.regs[name]).is_none() && types_agree(source, blocks, var, name) {
            blocks.vars.regs[name] = blocks.vars.regs[var];
        }
    }
    let Some(Found { mut pairs, .. }) = found else {
        blocks.vars.live_in = None;
        return None;
    };
    if let Some(live_in) = &mut blocks.vars.live_in {
        live_in.values_mut().iter_mut().for_each(|var| *var = names[var.index()]);
    }
    pairs.iter_mut().for_each(|pair| *pair = (names[pair.0.index()], names[pair.1.index()]));
    Some(Groups::new(names.len(), &pairs))
}

fn types_agree(source: Source<'_>, blocks: &Blocks, a: Var, b: Var) -> bool {
    source.func.type_of(blocks.vars.regs[a]) == source.func.type_of(blocks.vars.regs[b])
}

/// The conflicts and the copies.
struct Found {
    /// Each conflict, both ways round.
    pairs: Vec<(Var, Var)>,
    /// The depth in loops, the target and the source; deepest first.
    copies: Vec<(u32, Var, Var)>,
    count: usize,
}

impl Found {
    /// Gives `None` if the budget runs out.
    fn new(blocks: &Blocks, cfg: &Cfg) -> Option<Found> {
        let live_in = blocks.vars.live_in.as_ref()?;
        let budget = 2_000_000 + 8 * blocks.insts.len();
        let mut found = Found { pairs: Vec::new(), copies: Vec::new(), count: blocks.vars.regs.len() };
        let mut live = LiveSet { members: Vec::new(), places: vec![0; found.count] };
        for (&block, depth) in cfg.reverse_postorder().iter().zip(loop_depths(cfg)) {
            let insts = &blocks.insts[blocks.spans[block].range()];
            let is_write = |inst: &Inst| matches!(inst, Inst::Set(_) | Inst::Tee(_));
            let Some(first_write) = insts.iter().position(is_write) else { continue };
            live.members.clear();
            cfg.successors(block).iter().flat_map(|&next| &live_in[next]).for_each(|&var| live.insert(var));
            for position in (first_write..insts.len()).rev() {
                match insts[position] {
                    Inst::Get(var) => live.insert(var),
                    Inst::Set(var) | Inst::Tee(var) => {
                        live.remove(var);
                        found.write(var, &insts[..position], &live.members, depth);
                        (found.pairs.len() < budget).then_some(())?;
                    }
                    _ => {}
                }
            }
        }
        // The call writes the parameters.
        for param in blocks.vars.regs.keys().take(blocks.vars.params) {
            let others = live_in[cfg.reverse_postorder()[0]].iter().filter(|&&other| other != param);
            found.pairs.extend(others.flat_map(|&other| [(param, other), (other, param)]));
        }
        found.copies.sort_by_key(|&(depth, ..)| Reverse(depth));
        Some(found)
    }

    #[inline]
    fn write(&mut self, var: Var, before: &[Inst], live: &[Var], depth: u32) {
        // `local.get a; local.tee b` is a copy of both.
        let source = |back: usize| match before.len().checked_sub(back).map(|position| before[position]) {
            Some(Inst::Get(source) | Inst::Tee(source)) => Some(source),
            _ => None,
        };
        let sources = [source(1), source(2).filter(|_| matches!(before.last(), Some(Inst::Tee(_))))];
        self.copies.extend(sources.into_iter().flatten().map(|source| (depth, var, source)));
        for &other in live.iter().filter(|&&other| !sources.contains(&Some(other))) {
            self.pairs.extend([(var, other), (other, var)]);
        }
    }
}

/// A set that is emptied in constant time.
struct LiveSet {
    members: Vec<Var>,
    places: Vec<u32>,
}

impl LiveSet {
    #[inline]
    fn contains(&self, var: Var) -> bool {
        self.members.get(self.places[var.index()] as usize) == Some(&var)
    }

    #[inline]
    fn insert(&mut self, var: Var) {
        if !self.contains(var) {
            self.places[var.index()] = self.members.len() as u32;
            self.members.push(var);
        }
    }

    #[inline]
    fn remove(&mut self, var: Var) {
        if self.contains(var) {
            let place = self.places[var.index()];
            self.members.swap_remove(place as usize);
            self.members.get(place as usize).into_iter().for_each(|moved| self.places[moved.index()] = place);
        }
    }
}

/// For each block in reverse postorder, how many loops start at or before it and end at or after it.
fn loop_depths(cfg: &Cfg) -> impl Iterator<Item = u32> {
    let mut changes = vec![0i32; cfg.reverse_postorder().len() + 1];
    for (rank, &block) in cfg.reverse_postorder().iter().enumerate() {
        let sources = cfg.predecessors(block).iter().filter(|&&source| cfg.is_reachable(source));
        if let Some(last) = sources.map(|&source| cfg.rank(source)).max().filter(|&last| last >= rank) {
            changes[rank] += 1;
            changes[last + 1] -= 1;
        }
    }
    changes.into_iter().scan(0, |depth, change| {
        *depth += change;
        Some(*depth as u32)
    })
}

fn merge_copies(found: &Found, params: usize, merged: &mut UnionFind<Var>) {
    if found.copies.is_empty() {
        return;
    }
    let conflicts = Groups::new(found.count, &found.pairs);
    // The members of each group form a ring, and its name knows how many conflicts they have.
    let mut next: Vec<Var> = (0..found.count).map(Var::new).collect();
    let mut weight: Vec<usize> = next.iter().map(|&var| 1 + conflicts[var].len()).collect();
    let mut budget = 1_000_000 + 16 * found.pairs.len();
    for &(_, target, source) in &found.copies {
        let (a, b) = (merged.find(target), merged.find(source));
        let (small, large) = if weight[a.index()] < weight[b.index()] { (a, b) } else { (b, a) };
        if a == b || a.max(b).index() < params || weight[small.index()] > budget {
            continue;
        }
        budget -= weight[small.index()];
        let members =
            std::iter::successors(Some(small), |it| Some(next[it.index()]).filter(|&it| it != small));
        if members.flat_map(|member| &conflicts[member]).all(|&rival| merged.find(rival) != large) {
            // A parameter stays the name of its group.
            merged.union(a.max(b), a.min(b));
            next.swap(a.index(), b.index());
            weight[a.min(b).index()] += weight[a.max(b).index()];
        }
    }
}

fn merge_by_stretch(source: Source<'_>, blocks: &Blocks, cfg: &Cfg, merged: &mut UnionFind<Var>) {
    let order = cfg.reverse_postorder();
    // Each block's stretch of the code, widened to all of the loops that it is in.
    let mut widened: Vec<_> = order.iter().map(|&block| blocks.spans[block]).collect();
    let in_loop: Vec<bool> = loop_depths(cfg).map(|depth| depth > 0).collect();
    let joined = (1..order.len()).filter(|&rank| in_loop[rank - 1] && in_loop[rank]);
    joined.clone().for_each(|rank| widened[rank].start = widened[rank - 1].start);
    joined.rev().for_each(|rank| widened[rank - 1].end = widened[rank].end);

    let mut stretches = vec![(u32::MAX, 0); blocks.vars.regs.len()];
    let mut written_in: Vec<Option<Block>> = vec![None; stretches.len()];
    let mut crosses = vec![false; stretches.len()];
    stretches[..blocks.vars.params].fill((0, 0));
    for pass in [Pass::FindCrossing, Pass::Measure] {
        for (&block, wide) in order.iter().zip(&widened) {
            for position in blocks.spans[block].range() {
                let Some(var) = blocks.insts[position].var().map(Var::index) else { continue };
                match (pass, blocks.insts[position]) {
                    (Pass::FindCrossing, Inst::Get(_)) => crosses[var] |= written_in[var] != Some(block),
                    (Pass::FindCrossing, _) => written_in[var] = Some(block),
                    (Pass::Measure, _) => {
                        let here = if crosses[var] {
                            (wide.start, wide.end)
                        } else {
                            (position as u32, position as u32)
                        };
                        stretches[var] = (stretches[var].0.min(here.0), stretches[var].1.max(here.1));
                    }
                }
            }
        }
    }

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

#[derive(Clone, Copy)]
enum Pass {
    FindCrossing,
    Measure,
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
