//! Seeded programs for the properties.

use quad_driver::fuzz::{Features, generate};
use quad_ir::{FuncId, Function, Module};
use quad_passes::analysis::Summaries;
use quad_passes::{Context, Settings};

/// The programs and their seeds. `QUAD_ANALYSIS_CASES` asks for more or fewer.
pub fn programs() -> impl Iterator<Item = (u64, Module)> {
    let cases = std::env::var("QUAD_ANALYSIS_CASES").map_or(300, |cases| cases.parse().unwrap());
    (0..cases).map(|seed| (seed, generate(seed, Features::ALL)))
}

/// Maps each function of `module`, with its context.
pub fn each_function<T>(
    module: &Module,
    mut visit: impl FnMut(&Function, &mut Context<'_>) -> T,
) -> Vec<(FuncId, T)> {
    let (summaries, settings) = (Summaries::new(module), Settings::default());
    let context = |id| Context::new(&module.decls, id, &summaries, &settings);
    module.functions().map(|(id, func)| (id, visit(func, &mut context(id)))).collect()
}

/// Checks a property of every function of every program.
pub fn for_all(mut check: impl FnMut(u64, &Function, &mut Context<'_>)) {
    for (seed, module) in programs() {
        each_function(&module, |func, cx| check(seed, func, cx));
    }
}
