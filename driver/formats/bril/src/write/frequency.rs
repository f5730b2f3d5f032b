//! Estimates how often each block runs, from the shape of the flow graph.

use quad_ir::{Block, Cfg, Function, Op, SecondaryMap};
use quad_passes::analysis::{Dominators, Loops};

/// How often a loop is taken to go round. Guessing high costs an instruction per entry, and guessing low
/// one per round.
const ROUNDS: f64 = 32.0;

/// The analyses of a function's flow graph.
pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    /// Runs of each block per call of the function.
    pub frequency: SecondaryMap<Block, f64>,
}

impl Flow {
    pub fn new(func: &Function) -> Flow {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(func, &cfg);
        let loops = Loops::new(func, &cfg, &dominators);
        let mut flow = Flow { cfg, dominators, loops, frequency: SecondaryMap::new() };
        flow.frequency = flow.estimate(func);
        flow
    }

    fn estimate(&self, func: &Function) -> SecondaryMap<Block, f64> {
        let mut frequency = SecondaryMap::<Block, f64>::with_capacity(func.block_bound());
        frequency[func.entry()] = 1.0;
        for &block in self.cfg.reverse_postorder() {
            // A loop with several exits would otherwise be left more often than it is entered.
            let most = self.outer_dominator(block).map_or(1.0, |dominator| frequency[dominator]);
            let successors = self.cfg.successors(block);
            let closes_cycle = |&from: &Block| self.cfg.rank(from) >= self.cfg.rank(block);
            let rounds = if self.cfg.predecessors(block).iter().any(closes_cycle) { ROUNDS } else { 1.0 };
            frequency[block] = (frequency[block].min(most) * rounds).clamp(1e-200, 1e200);
            let total: f64 = successors.iter().map(|&to| self.weight(func, block, to)).sum();
            for &to in successors.iter().filter(|&&to| self.cfg.rank(to) > self.cfg.rank(block)) {
                frequency[to] += frequency[block] * self.weight(func, block, to) / total;
            }
        }
        frequency
    }

    /// The nearest dominator of `block` that is in no loop that `block` is outside.
    fn outer_dominator(&self, block: Block) -> Option<Block> {
        let mut dominator = self.dominators.immediate(block)?;
        while let Some(left) = self.loops.of(dominator).filter(|&id| !self.loops.contains(id, block)) {
            dominator = self.dominators.immediate(self.loops.header(left))?;
        }
        Some(dominator)
    }

    /// How likely an edge is, against the others from its block.
    fn weight(&self, func: &Function, from: Block, to: Block) -> f64 {
        let leaves_loop = self.loops.of(from).is_some_and(|id| !self.loops.contains(id, to));
        if leaves_loop || func.terminator(to).op == Op::Trap { 1.0 } else { ROUNDS - 1.0 }
    }
}
