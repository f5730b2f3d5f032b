//! The value passes: `algebra`, `gvn`, `ranges` and `checks`, and `values`, which does all four jobs in one walk.
//!
//! ```text
//! x = a & 255    =>    x = a & 255
//! y = x + 0            y = x
//! z = y < 256          z = true
//! ```
//!
//! The walk goes down the dominator tree and gives every value a [number](numbers). Two quads get the same
//! number only if they apply the same operation to the same numbers, so equal numbers are equal values. A
//! register is read for a number only while it [still holds it](crate::analysis::Renaming), so the walk never
//! reads a register that the program had not set. Around a loop nothing is assumed: its joins get new numbers.
//!
//! - `algebra` folds literals and applies the [rule table](rules), each row of which is an identity.
//! - `gvn` makes a quad whose number is held into a copy. It follows [memory](memory) through loop-free code.
//! - `ranges` keeps [what is known](knowledge) of each number from the branches above and from arithmetic.
//! - `checks` keeps what is known of each [object](objects), and settles the tests and checks that this answers.
//!
//! Each job feeds the others, so together they find in one walk what would take them several rounds apart.
//! They leave dead quads for `dse`, and dead blocks for `simplify-cfg`.

mod branches;
mod census;
mod counters;
mod edges;
mod knowledge;
mod memory;
mod numbers;
mod objects;
mod references;
mod rules;
mod simplify;
mod walk;

use quad_ir::Function;

use crate::{Context, FunctionPass, Options};

/// The `values` pass. Its options leave a job out, as in `values<ranges=false>`.
#[derive(Clone, Copy, Debug)]
pub struct Values {
    algebra: bool,
    gvn: bool,
    ranges: bool,
    checks: bool,
}

impl Default for Values {
    fn default() -> Values {
        Values { algebra: true, gvn: true, ranges: true, checks: true }
    }
}

impl FunctionPass for Values {
    const NAME: &'static str = "values";
    const SUMMARY: &'static str = "Do the jobs of algebra, gvn, ranges and checks in one walk";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("algebra", &mut self.algebra)?;
        options.read("gvn", &mut self.gvn)?;
        options.read("ranges", &mut self.ranges)?;
        options.read("checks", &mut self.checks)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        walk::run(*self, func, cx);
    }
}

macro_rules! single_job {
    ($pass:ident, $job:ident, $summary:literal) => {
        #[doc = concat!("The `", stringify!($job), "` pass.")]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $pass;

        impl FunctionPass for $pass {
            const NAME: &'static str = stringify!($job);
            const SUMMARY: &'static str = $summary;
            const MAY_ADD_EFFECTS: bool = false;

            fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
                walk::run(
                    Values {
                        $job: true,
                        ..Values { algebra: false, gvn: false, ranges: false, checks: false }
                    },
                    func,
                    cx,
                );
            }
        }
    };
}

single_job!(Algebra, algebra, "Fold literals, and simplify and reassociate by the rule table");
single_job!(Gvn, gvn, "Reuse values that a dominating quad computed, loaded or stored, under any name");
single_job!(Ranges, ranges, "Settle comparisons and drop masks, from earlier branches and integer bounds");
single_job!(
    Checks,
    checks,
    "Remove null checks, bounds checks and casts that cannot fail, and settle type tests"
);
