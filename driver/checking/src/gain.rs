//! How much a pipeline does for a program, and whether another does more.

use quad_ir::Module;
use quad_library::quad_count;

/// A program's counts, each before and after a pipeline.
#[derive(Clone, Copy, Debug)]
pub struct Gain {
    /// The quads executed, if any call could be compared to its end.
    pub executed: Option<(u64, u64)>,
    /// The quads that it has.
    pub size: (u64, u64),
}

impl Gain {
    /// How this does less than `reference`, if it does. Quads executed decide, since a faster program is often
    /// longer. Where those are equal, or were not counted in the same calls, quads left decide.
    pub fn shortfall(self, reference: Gain) -> Option<String> {
        let (verb, own, other) = match self.executed.zip(reference.executed) {
            Some((own, other)) if own.0 == other.0 && own.1 != other.1 => ("executes", own.1, other.1),
            _ => ("leaves", self.size.1, reference.size.1),
        };
        (own > other).then(|| format!("it {verb} {own} quads, and the reference {other}"))
    }
}

/// How many quads the text of `module` shows.
pub fn size(module: &Module) -> u64 {
    module.functions().map(|(_, func)| quad_count(func) as u64).sum()
}

/// After over before. No quads count as one, so that every ratio has a logarithm.
pub fn ratio((before, after): (u64, u64)) -> f64 {
    after.max(1) as f64 / before.max(1) as f64
}

/// The geometric mean, unless there are no ratios.
pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = ratios.fold((0.0, 0u32), |(sum, count), ratio| (sum + ratio.ln(), count + 1));
    (count > 0).then(|| (sum / f64::from(count)).exp())
}
