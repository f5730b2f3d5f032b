//! Reads and writes [Bril](https://capra.cs.cornell.edu/bril/), as text and as JSON.
//!
//! ```
//! let (module, _warnings) = quad_bril::read_text("@main { x: int = const 7; print x; }").unwrap();
//! assert_eq!(quad_bril::write_text(&module).unwrap(), "@main {\n  x: int = const 7;\n  print x;\n}\n");
//! ```
//!
//! Bril's `int` is `long` and its `float` is `double`.

mod opcodes;
mod read;
mod write;

use quad_ir::Operator;
use quad_passes::{Costs, OperatorSet};

pub use read::{read_json, read_text};
pub use write::{write_json, write_text};

/// What passes should know of a program that will be written as Bril.
pub fn costs() -> Costs {
    let mut operators: Vec<Operator> = opcodes::OPCODES.iter().map(|opcode| opcode.operator).collect();
    // A branch has two labels, so it tests `!=` as cheaply as `==`.
    operators.extend([Operator::Offset, Operator::Ne]);
    Costs {
        operators: OperatorSet::of(&operators),
        literal: 1,
        branch_comparison: 1,
        multiplication: 1,
        ..Costs::default()
    }
}
