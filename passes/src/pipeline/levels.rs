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

/// The clean-up that other passes rely on. It is skipped for a function that has not changed since the last.
macro_rules! tidy {
    () => {
        "tidy(split-regs,narrow-regs,values,simplify-cfg,dse<branches>,drop-casts),"
    };
}

/// The same without `split-regs`. Parting the registers that a compiler has already allocated costs more bytes than it saves.
macro_rules! tidy_unsplit {
    () => {
        "tidy(narrow-regs,values,simplify-cfg,dse<branches>,drop-casts),"
    };
}

/// Narrows and trims declared types. It runs again after inlining, which parts the values of different callers.
macro_rules! objects {
    () => {
        concat!("objects(object-flow,", tidy!(), "dead-fields,dead-args,", tidy!(), "dead-decls),")
    };
}

/// The optimisation levels.
pub const LEVELS: &[Level] = &[
    Level { name: "O0", summary: "No passes", pipeline: "" },
    Level {
        name: "O1",
        summary: "Quick clean-up",
        pipeline: "split-regs,values,simplify-cfg,dse<branches>,coalesce",
    },
    Level {
        name: "O2",
        summary: "Fastest code (the default)",
        pipeline: concat!(
            "goal<speed>,",
            // Across functions, once their real sizes are known.
            "no-return,",
            tidy!(),
            objects!(),
            "tail-recursion,globals,const-objects,direct-calls,const-args,dead-args,narrow-types,",
            "inline,const-objects,direct-calls,dead-decls,",
            // Control flow, with loops in the form that the next passes want.
            "no-return,simplify-cfg,promote,jump-thread,rotate,",
            tidy!(),
            objects!(),
            // Loops and memory. `induction` looks for `i = i + 1`, which `coalesce` restores. What is `neat`
            // leaves only copies behind, so most functions are spared the next clean-up.
            "sccp,neat(licm<speculate=false>,pre<split=2>,cse),unroll,sink-stores,neat(coalesce),induction,",
            tidy!(),
            "promote,fold-stores,delete-loops,",
            tidy!(),
            // The final shape.
            "select,sink,coalesce,layout,objects(merge-types),",
            "merge-functions,dead-decls,nest-globals,trim-data,hoist-literals",
        ),
    },
    Level {
        name: "Os",
        summary: "Smallest code",
        pipeline: concat!(
            "goal<size>,no-return,",
            tidy_unsplit!(),
            objects!(),
            "globals,const-objects,direct-calls,const-args,dead-args,narrow-types,",
            "inline<budget=0,recursion=0,limit=400>,const-objects,dead-decls,",
            "no-return,simplify-cfg,promote,fold-stores,jump-thread<budget=0>,sccp,cse,delete-loops,",
            tidy_unsplit!(),
            objects!(),
            "direct-calls,select,coalesce,head-merge,fix<max=3>(tail-merge,simplify-cfg),",
            "objects(merge-types),merge-functions<forward>,dead-decls,nest-globals,trim-data",
        ),
    },
];
