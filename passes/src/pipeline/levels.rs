//! What each optimisation level runs.

/// A named pipeline. Its text, pasted after `-p`, gives the same result as its name.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    /// Its name, as a flag and in a pipeline.
    pub name: &'static str,
    /// What it is for, in a few words.
    pub summary: &'static str,
    /// Its passes.
    pub pipeline: &'static str,
}

/// The optimisation levels.
pub const LEVELS: &[Level] = &[
    Level { name: "O0", summary: "No passes", pipeline: "" },
    Level { name: "O1", summary: "Quick clean-up", pipeline: "sccp,simplify-cfg,cse,copy-prop,dse" },
    Level {
        name: "O2",
        summary: "Fastest code (the default)",
        pipeline: "fix<max=8>(sccp,simplify-cfg,cse,copy-prop,dse)",
    },
    Level {
        name: "Os",
        summary: "Smallest code",
        pipeline: "fix<max=8>(sccp,simplify-cfg,cse,copy-prop,dse)",
    },
];
