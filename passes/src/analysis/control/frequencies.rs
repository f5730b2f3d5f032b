//! A guess at how often each block runs.
//!
//! A loop goes round eight times, a branch is more likely to stay in its loop than to leave it, a block that
//! traps, throws or handles an exception is all but never reached, and otherwise every way is as likely as the others.

use quad_ir::{Block, Cfg, EntityRef, Function, Op};

use crate::analysis::Loops;
use crate::{Analysis, Context};

const TRIPS: f32 = 8.0;
/// Loops that are nested deeper than this are taken to be no hotter.
const DEEPEST: usize = 10;
const RARE: f32 = 1.0 / 1024.0;

/// The estimated runs of each block, per call of the function.
#[derive(Clone, Debug)]
pub struct Frequencies(Vec<f32>);

impl Analysis for Frequencies {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, cx: &mut Context<'_>) -> Frequencies {
        let (cfg, loops) = (cx.analysis::<Cfg>(func), cx.analysis::<Loops>(func));
        let most = |block| TRIPS.powi(loops.depth(block).min(DEEPEST) as i32);
        let mut runs = vec![0.0; func.block_bound()];
        runs[func.entry().index()] = 1.0;
        for &block in cfg.reverse_postorder() {
            let entries: f32 =
                runs[block.index()] * if loops.headed_by(block).is_some() { TRIPS } else { 1.0 };
            let own = entries.clamp(RARE * RARE, most(block));
            runs[block.index()] = own;
            let weight = |&target: &Block| match loops.of(block) {
                _ if matches!(func.terminator(target).op, Op::Trap | Op::Throw(..)) => RARE,
                _ if func.landing(target).is_some() => RARE,
                Some(id) if !loops.contains(id, target) => 1.0 / (TRIPS - 1.0),
                _ => 1.0,
            };
            let total: f32 = cfg.successors(block).iter().map(weight).sum();
            for target in cfg.successors(block).iter().filter(|&&target| cfg.rank(target) > cfg.rank(block)) {
                runs[target.index()] += own * weight(target) / total;
            }
        }
        Frequencies(runs)
    }
}

impl Frequencies {
    /// How often `block` runs: 1 for an entry that is in no loop, and 0 if it is unreachable or new.
    #[inline]
    pub fn of(&self, block: Block) -> f32 {
        self.0.get(block.index()).copied().unwrap_or(0.0)
    }
}
