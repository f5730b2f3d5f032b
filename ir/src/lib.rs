//! The quad intermediate representation: what a program is and means.
//!
//! A [`Module`] holds [`Declarations`] and one [`Function`] per body. A function is a list of
//! [`Block`]s, and a block is a list of [`Quad`]s that ends in exactly one terminator. A quad applies
//! an [`Op`] to [`Operand`]s and defines [`Reg`]isters. Registers are typed and may be assigned many
//! times: the IR is not SSA.
//!
//! ```
//! use quad_ir::{Builder, Function, Operand, Operator, Type};
//!
//! let mut func = Function::new();
//! let x = func.add_param(Type::INT);
//! let mut build = Builder::new(&mut func);
//! let doubled = build.compute(Operator::Mul, &[x.into(), Operand::int(2)]);
//! build.ret(&[doubled.into()]);
//!
//! let first = func.all_quads().next().unwrap();
//! assert_eq!(first.defs, [doubled]);
//! assert!(first.uses().eq([x]));
//! ```

mod cfg;
mod constant;
mod diagnostic;
mod entities;
pub mod eval;
mod function;
mod groups;
pub mod interp;
mod module;
mod quad;
mod spellings;
pub mod text;
mod types;
mod verify;
mod visit;

pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};

pub use cfg::Cfg;
pub use constant::Const;
pub use diagnostic::{Diagnostic, Position, Severity, closest};
pub use entities::*;
pub use function::*;
pub use groups::Groups;
pub use module::*;
pub use quad::*;
pub use types::{Family, Heap, Managed, Type, TypeSet};
pub use verify::{verify, verify_function};
pub use visit::{Visitor, walk};
