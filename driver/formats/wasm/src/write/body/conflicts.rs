//! Which variables cannot share a local.
//!
//! Two variables conflict if one is written while the other is live, unless the write copies that other
//! (Chaitin's rule). Each block is walked from its end, and what is live at each write is recorded.

use std::cmp::Reverse;

use quad_ir::{Cfg, EntityRef};

use super::inst::{Blocks, Inst, Var};

/// The conflicts between variables, and between the groups that they are merged into.
pub struct Conflicts {
    /// Where the rivals of each variable start.
    starts: Vec<u32>,
    rivals: Vec<Var>,
    /// The members of a group form a ring.
    next: Vec<Var>,
}

/// A copy from one variable to another.
pub struct Move {
    pub target: Var,
    pub source: Var,
    /// How deep in loops it is.
    depth: u32,
}

impl Conflicts {
    /// Finds the conflicts, and the copies from the deepest outwards. Gives `None` if there are too many.
    pub fn find(blocks: &Blocks, cfg: &Cfg) -> Option<(Conflicts, Vec<Move>)> {
        let (live_in, count) = (blocks.vars.live_in.as_ref()?, blocks.vars.regs.len());
        let budget = 1_000_000 + 4 * blocks.insts.len();
        let mut log = Log { live: Vec::with_capacity(blocks.insts.len()), ..Log::default() };
        let mut live = LiveSet { members: Vec::with_capacity(count), places: vec![0; count] };
        for (&block, depth) in cfg.reverse_postorder().iter().zip(loop_depths(cfg)) {
            let insts = &blocks.insts[blocks.spans[block].range()];
            let is_write = |inst: &Inst| matches!(inst, Inst::Set(_) | Inst::Tee(_));
            let Some(first_write) = insts.iter().position(is_write) else { continue };
            live.members.clear();
            for &next in cfg.successors(block) {
                live_in[next].iter().for_each(|&var| live.insert(var));
            }
            for position in (first_write..insts.len()).rev() {
                match insts[position] {
                    Inst::Get(var) => live.insert(var),
                    Inst::Set(var) | Inst::Tee(var) => {
                        live.remove(var);
                        log.write(var, &insts[..position], &live.members, depth);
                        (log.live.len() < budget).then_some(())?;
                    }
                    _ => {}
                }
            }
        }
        // The call writes the parameters. No two of them ever share a local, so those pairs are not listed.
        let at_entry = live_in[cfg.reverse_postorder()[0]].iter().copied();
        let unset: Vec<Var> = at_entry.filter(|var| var.index() >= blocks.vars.params).collect();
        for param in blocks.vars.regs.keys().take(blocks.vars.params) {
            log.write(param, &[], &unset, 0);
            (log.live.len() < budget).then_some(())?;
        }
        log.moves.sort_by_key(|copy| Reverse(copy.depth));
        Some((Conflicts::index(&log, count), log.moves))
    }

    /// Lists each conflict under both of its variables.
    fn index(log: &Log, count: usize) -> Conflicts {
        let mut starts = vec![0u32; count + 1];
        log.live.iter().for_each(|other| starts[other.index()] += 1);
        log.entries().for_each(|(var, others)| starts[var.index()] += others.len() as u32);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        // Each list is filled from its end, which leaves its start behind.
        let mut rivals = vec![Var::new(0); 2 * log.live.len()];
        for (var, others) in log.entries() {
            starts[var.index()] -= others.len() as u32;
            rivals[starts[var.index()] as usize..][..others.len()].copy_from_slice(others);
            for other in others {
                starts[other.index()] -= 1;
                rivals[starts[other.index()] as usize] = var;
            }
        }
        Conflicts { starts, rivals, next: (0..count).map(Var::new).collect() }
    }

    /// The rivals of one variable, with repeats.
    #[inline]
    pub fn of(&self, var: Var) -> &[Var] {
        &self.rivals[self.starts[var.index()] as usize..self.starts[var.index() + 1] as usize]
    }

    /// The members of a variable's group.
    #[inline]
    pub fn group(&self, var: Var) -> impl Iterator<Item = Var> {
        let next = move |member: &Var| Some(self.next[member.index()]).filter(|&next| next != var);
        std::iter::successors(Some(var), next)
    }

    /// Makes one group of two.
    pub fn join(&mut self, a: Var, b: Var) {
        self.next.swap(a.index(), b.index());
    }
}

/// What the walk records.
#[derive(Default)]
struct Log {
    /// Each write, and where its part of `live` ends.
    writes: Vec<(Var, u32)>,
    live: Vec<Var>,
    moves: Vec<Move>,
}

impl Log {
    #[inline]
    fn write(&mut self, target: Var, before: &[Inst], live: &[Var], depth: u32) {
        let sources: &[Var] = match *before {
            // This is a copy of both.
            [.., Inst::Get(first) | Inst::Tee(first), Inst::Tee(second)] => &[second, first],
            [.., Inst::Get(only) | Inst::Tee(only)] => &[only],
            _ => &[],
        };
        if sources.is_empty() {
            self.live.extend_from_slice(live);
        } else {
            self.moves.extend(sources.iter().map(|&source| Move { target, source, depth }));
            self.live.extend(live.iter().filter(|other| !sources.contains(other)));
        }
        self.writes.push((target, self.live.len() as u32));
    }

    /// Each write, and the variables that it conflicts with.
    fn entries(&self) -> impl Iterator<Item = (Var, &[Var])> {
        self.writes.iter().scan(0, |start, &(var, end)| {
            Some((var, &self.live[std::mem::replace(start, end) as usize..end as usize]))
        })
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
pub fn loop_depths(cfg: &Cfg) -> impl Iterator<Item = u32> {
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
