//! SSA construction, by the algorithm of Cytron, Ferrante, Rosen, Wegman and Zadeck.
//!
//! *Placement:* a register gets a φ in the dominance frontier of each block that assigns it, and a φ is an
//! assignment too. That is the *minimal* form. The *pruned* form leaves out each φ whose register is not live there.
//!
//! *Renaming:* a walk down the dominator tree gives each assignment a new version, and each use the latest one.
//! Version 0 is the value on entry.

use quad_ir::{Block, Cfg, Function, Groups, QuadId, Reg, SecondaryMap};

use super::Frontiers;
use crate::analysis::Dominators;

/// A φ-function.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The register that it is for.
    pub reg: Reg,
    /// The version that it defines.
    pub version: u32,
    /// The version that arrives from each reachable predecessor, in their order. In the entry block, version 0
    /// arrives as well.
    pub inputs: Vec<(Block, u32)>,
    /// Why it is there: the blocks that assign the register, or have a φ for it, and have this one in their frontier.
    pub causes: Vec<Block>,
}

/// A function in SSA form, as versions beside its unchanged quads. Unreachable blocks have none.
#[derive(Clone, Debug, Default)]
pub struct SsaForm {
    /// The φ-functions at the top of each block.
    pub phis: SecondaryMap<Block, Vec<Phi>>,
    /// For each quad, the version of each register that it reads, in the order of [`Quad::uses`](quad_ir::Quad::uses).
    pub uses: SecondaryMap<QuadId, Vec<u32>>,
    /// For each quad, the version of each register that it defines.
    pub defs: SecondaryMap<QuadId, Vec<u32>>,
}

impl SsaForm {
    /// The form with a φ only where `needs_phi`, unless that takes over `limit` steps.
    pub fn new(
        func: &Function,
        cfg: &Cfg,
        (tree, frontiers): (&Dominators, &Frontiers),
        needs_phi: impl Fn(Block, Reg) -> bool,
        mut limit: usize,
    ) -> Option<SsaForm> {
        let mut form = SsaForm::default();
        let assignments = tree.preorder().iter().flat_map(|&block| {
            func.quads(block).flat_map(move |quad| quad.defs.iter().map(move |&reg| (reg, block)))
        });
        let assigning = Groups::new(func.reg_bound(), &assignments.collect::<Vec<_>>());
        let mut last_visited_for = SecondaryMap::<Block, Option<Reg>>::new();
        let mut last_assigned = last_visited_for.clone();
        for reg in func.regs() {
            assigning[reg].iter().for_each(|&block| last_assigned[block] = Some(reg));
            let mut work = assigning[reg].to_vec();
            while let Some(block) = work.pop() {
                if last_visited_for[block].replace(reg) == Some(reg) {
                    continue;
                }
                for &join in frontiers[block].iter().filter(|&&join| needs_phi(join, reg)) {
                    if form.phis[join].last().is_none_or(|phi| phi.reg != reg) {
                        limit = limit.checked_sub(cfg.predecessors(join).len())?;
                        form.phis[join].push(Phi { reg, version: 0, inputs: Vec::new(), causes: Vec::new() });
                        work.push(join);
                    }
                    // A loop's header is in its own frontier, but a φ is no cause of itself.
                    if block != join || last_assigned[block] == Some(reg) {
                        form.phis[join].last_mut()?.causes.push(block);
                    }
                }
                limit = limit.checked_sub(frontiers[block].len())?;
            }
        }
        form.rename(func, cfg, tree);
        Some(form)
    }

    fn rename(&mut self, func: &Function, cfg: &Cfg, tree: &Dominators) {
        // Each register's versions, the latest last, each with the block that made it.
        let mut stacks = SecondaryMap::<Reg, Vec<(Block, u32)>>::new();
        let mut counts = SecondaryMap::<Reg, u32>::new();
        for &block in tree.preorder() {
            // The walk has left the blocks that do not dominate this one, so their versions come off the stack.
            let latest = |stack: &mut Vec<(Block, u32)>| {
                while stack.pop_if(|(maker, _)| !tree.dominates(*maker, block)).is_some() {}
                stack.last().map_or(0, |&(_, version)| version)
            };
            let mut define = |stack: &mut Vec<(Block, u32)>, reg: Reg| {
                counts[reg] += 1;
                stack.push((block, counts[reg]));
                counts[reg]
            };
            self.phis[block].iter_mut().for_each(|phi| phi.version = define(&mut stacks[phi.reg], phi.reg));
            for quad in func.quads(block) {
                self.uses[quad.id] = quad.uses().map(|reg| latest(&mut stacks[reg])).collect();
                self.defs[quad.id] = quad.defs.iter().map(|&reg| define(&mut stacks[reg], reg)).collect();
            }
            for &next in cfg.successors(block) {
                self.phis[next]
                    .iter_mut()
                    .for_each(|phi| phi.inputs.push((block, latest(&mut stacks[phi.reg]))));
            }
        }
        let mut places = SecondaryMap::new();
        func.blocks().enumerate().for_each(|(place, block)| places[block] = place);
        for phi in self.phis.values_mut().flatten() {
            phi.inputs.sort_by_key(|&(block, _)| places[block]);
            phi.causes.sort_by_key(|&block| places[block]);
        }
    }
}
