//! Loops with several entries, which structured control cannot express.
//!
//! Each such loop gets a *dispatcher*: a new header that switches on a register to the entry that was
//! meant. Every edge to an entry sets that register and goes to the dispatcher instead. Loops are found as
//! strongly connected components, and the loops within one as those of what is left without its header.
//!
//! That nesting could take quadratic time. Past a budget, a dispatcher also takes every block that an edge
//! of its loop goes back to, which leaves no loop within.
//!
//! An exception cannot go to a dispatcher, nor back to the start of a `loop`. So where a handler is an entry, the
//! edges from inside the loop and those from outside each get a handler of their own, which jumps to it.

use quad_ir::{Block, Cfg, Const, EntityRef, Function, Op, Quad, SecondaryMap, Type};

use super::handlers::add_landing;

pub fn make_reducible(func: &mut Function) {
    // The search does not see a loop of one block.
    for block in func.blocks().filter(|&block| func.handlers(block).contains(&block)).collect::<Vec<_>>() {
        let second = func.quads(block).nth(1).expect("a handler has a `caught` and a terminator").id;
        func.split_block(second);
    }
    let cfg = Cfg::new(func);
    let mut sources = cfg.reverse_postorder().to_vec();
    let mut budget = 1_000_000 + 16 * func.quad_count();
    let mut search = Search { cfg: &cfg, region_of: vec![0; func.block_bound()], regions: 0 };
    let mut pending = vec![cfg.reverse_postorder().to_vec()];
    let mut dispatches = Vec::new();
    while let Some(region) = pending.pop() {
        let work =
            region.iter().map(|&block| 1 + cfg.successors(block).len() + cfg.predecessors(block).len());
        budget = budget.saturating_sub(work.sum());
        for mut component in search.loops(&region) {
            let is_entry = |&block: &Block| {
                let is_late = |from| budget == 0 && cfg.rank(from) >= cfg.rank(block);
                let is_outside = |from| !search.are_together(from, block) || is_late(from);
                cfg.rank(block) == 0 || cfg.reachable_predecessors(block).any(is_outside)
            };
            let entries: Vec<Block> = component.extract_if(.., |block| is_entry(block)).collect();
            for &entry in &entries {
                let (inside, outside) =
                    cfg.reachable_predecessors(entry).partition(|&from| search.are_together(from, entry));
                sources.extend(replace_landing(func, entry, [inside, outside]).into_iter().flatten());
            }
            if entries.len() > 1 {
                dispatches.push(entries);
            }
            if budget > 0 {
                pending.push(component);
            }
        }
    }
    dispatch(func, sources, &dispatches);
}

/// If `block` is a handler, makes it a plain block. Each group of its sources gets a new handler, which goes there.
fn replace_landing(func: &mut Function, block: Block, groups: [Vec<Block>; 2]) -> Option<[Block; 2]> {
    let Quad { id, op: Op::Caught(handles), defs, .. } = func.landing(block)? else { return None };
    let defs = defs.to_vec();
    func.remove(id);
    Some(groups.map(|sources| {
        let landing = add_landing(func, handles, &defs, block);
        for from in sources {
            func.rewrite_successors(from, |to| if to == block { landing } else { to });
        }
        landing
    }))
}

/// Gives each group of entries a dispatcher.
fn dispatch(func: &mut Function, mut sources: Vec<Block>, groups: &[Vec<Block>]) {
    // The way to each entry: its dispatcher, the register that this reads, and the value to set.
    let mut ways = SecondaryMap::new();
    for entries in groups {
        let (dispatcher, choice) = (func.add_block(), func.add_reg(Type::INT));
        for (index, &entry) in (0..).zip(entries) {
            ways[entry] = Some((dispatcher, choice, func.literal(Const::int(index))));
        }
        let table = func.add_jump_table(entries.clone());
        func.push(dispatcher, Op::Switch(table), &[], &[choice.into()]);
    }
    if ways[func.entry()].is_some() {
        let old = func.entry();
        sources.push(func.add_block_before(old));
        func.push(func.entry(), Op::Jump(old), &[], &[]);
    }
    // An edge has a block of its own to set the register, since one that is shared would be a new entry.
    let mut detours: SecondaryMap<Block, Option<(Block, Block)>> = SecondaryMap::new();
    for from in sources {
        for to in func.successors(from).to_vec() {
            if let Some((dispatcher, choice, value)) = ways[to]
                && detours[to].is_none_or(|(source, _)| source != from)
            {
                let detour = func.add_block();
                func.push(detour, Op::Copy, &[choice], &[value]);
                func.push(detour, Op::Jump(dispatcher), &[], &[]);
                detours[to] = Some((from, detour));
            }
        }
        func.rewrite_successors(from, |to| detours[to].map_or(to, |(_, detour)| detour));
    }
}

/// Kosaraju's search for strongly connected components, within one region at a time.
struct Search<'c> {
    cfg: &'c Cfg,
    /// The latest set of blocks that each was put in.
    region_of: Vec<u32>,
    regions: u32,
}

impl Search<'_> {
    fn are_together(&self, a: Block, b: Block) -> bool {
        self.region_of[a.index()] == self.region_of[b.index()]
    }

    fn new_region(&mut self) -> u32 {
        self.regions += 1;
        self.regions
    }

    /// The components of `region` that have several blocks.
    fn loops(&mut self, region: &[Block]) -> Vec<Vec<Block>> {
        let (cfg, unseen, seen) = (self.cfg, self.new_region(), self.new_region());
        region.iter().for_each(|block| self.region_of[block.index()] = unseen);
        let mut postorder = Vec::with_capacity(region.len());
        let mut path = vec![(None, region.iter())];
        while let Some((block, next)) = path.last_mut() {
            match next.find(|next| self.region_of[next.index()] == unseen) {
                Some(&next) => {
                    self.region_of[next.index()] = seen;
                    path.push((Some(next), cfg.successors(next).iter()));
                }
                None => {
                    postorder.extend(*block);
                    path.pop();
                }
            }
        }

        let mut loops = Vec::new();
        for root in postorder.into_iter().rev() {
            if self.region_of[root.index()] != seen {
                continue;
            }
            let (name, mut component, mut next) = (self.new_region(), vec![root], 0);
            self.region_of[root.index()] = name;
            while let Some(&block) = component.get(next) {
                next += 1;
                for &from in cfg.predecessors(block) {
                    if self.region_of[from.index()] == seen {
                        self.region_of[from.index()] = name;
                        component.push(from);
                    }
                }
            }
            if component.len() > 1 {
                loops.push(component);
            }
        }
        loops
    }
}
