//! What the writer knows of a function's flow graph.

use std::rc::Rc;

use quad_ir::{Block, Cfg, Declarations, EntityRef, FuncId, Function, SecondaryMap};
use quad_passes::analysis::{Dominators, Frequencies, Loops, Summaries};
use quad_passes::{Context, Settings};

/// A loop counts for this much more than its estimate, because guessing high costs an instruction per entry,
/// and guessing low one per round.
const LOOP_BIAS: f64 = 4.0;
/// Past this depth the bias stays the same, so that it cannot overflow.
const DEEPEST: usize = 100;

pub struct Flow {
    pub cfg: Rc<Cfg>,
    pub dominators: Rc<Dominators>,
    pub loops: Rc<Loops>,
    weights: SecondaryMap<Block, f64>,
}

impl Flow {
    pub fn new(func: &Function) -> Flow {
        // None of these analyses looks outside the function.
        let (decls, summaries, settings) =
            (Declarations::default(), Summaries::default(), Settings::default());
        let mut cx = Context::new(&decls, FuncId::new(0), &summaries, &settings);
        let (cfg, loops) = (cx.analysis::<Cfg>(func), cx.analysis::<Loops>(func));
        let frequencies = cx.analysis::<Frequencies>(func);
        let mut weights = SecondaryMap::with_capacity(func.block_bound());
        // A cycle with several entries is no loop to `Frequencies`, so it gets a loop's rounds here.
        let mut cycle_end = None;
        for &block in cfg.reverse_postorder() {
            if loops.headed_by(block).is_none() {
                cycle_end = cycle_end.max(cfg.predecessors(block).iter().map(|&from| cfg.rank(from)).max());
            }
            let depth =
                loops.depth(block).min(DEEPEST) + if cycle_end >= Some(cfg.rank(block)) { 2 } else { 0 };
            weights[block] = f64::from(frequencies.of(block)) * LOOP_BIAS.powi(depth as i32);
        }
        Flow { cfg, dominators: cx.analysis(func), loops, weights }
    }

    /// How often `block` is taken to run, per call of the function.
    pub fn frequency(&self, block: Block) -> f64 {
        self.weights[block]
    }
}
