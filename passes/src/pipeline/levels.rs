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
    Level { name: "O1", summary: "Quick clean-up", pipeline: "split-regs,values,simplify-cfg,dse,coalesce" },
    Level {
        name: "O2",
        summary: "Fastest code (the default)",
        pipeline: concat!(
            // Clean each function, so that its size is known.
            "split-regs,values,simplify-cfg,dse,tail-recursion,",
            // Work across functions.
            "globals,direct-calls,const-args,dead-args,inline,dead-decls,",
            "simplify-cfg,split-regs,values,simplify-cfg,dse,promote,jump-thread,",
            // Work on loops.
            "rotate,split-regs,sccp,values,simplify-cfg,dse,licm,pre<split=2>,cse,values,simplify-cfg,dse,",
            "unroll,split-regs,promote,values,simplify-cfg,dse,sink-stores,delete-loops,",
            "coalesce,induction,values,simplify-cfg,dse,",
            // Shape the result.
            "select,sink,coalesce,simplify-cfg,layout,merge-functions,dead-decls,trim-data",
        ),
    },
    Level {
        name: "Os",
        summary: "Smallest code",
        pipeline: concat!(
            "split-regs,values,simplify-cfg,dse,",
            "globals,direct-calls,const-args,dead-args,inline<budget=0,recursion=0>,dead-decls,",
            "simplify-cfg,promote,sccp,cse,values,simplify-cfg,dse,delete-loops,",
            "select,coalesce,head-merge,tail-merge,simplify-cfg,merge-functions,dead-decls,trim-data",
        ),
    },
];
