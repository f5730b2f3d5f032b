//! Random programs that tempt passes.
//!
//! Uniformly random quads fault at once and give an optimiser nothing to do. So a program is built from
//! the statements in [`statements::TABLE`], each a shape that some pass looks for or must not be fooled by.
//! Three rules keep runs long and meaningful:
//!
//! - Only registers in scope are read, and those are set on every path.
//! - A reference in scope has [`CELLS`] cells after it, all set, and an array has at least as many elements.
//! - A loop ends within a few dozen trips, or never.
//!
//! Each program draws its own subset of the features and its own weights for the statements, because rare
//! interactions are likelier in a program that does only a few things (Groce and others, "Swarm Testing").

mod arithmetic;
mod body;
mod branches;
mod calls;
mod cells;
mod classes;
mod counters;
mod exceptions;
mod instances;
mod interference;
mod linear;
mod literals;
mod loops;
mod members;
mod plan;
mod statements;

use fastrand::Rng;
use quad_ir::{Function, Module, Op, Type};

use super::{Feature, Features};
use body::Body;
pub use literals::literal;
use plan::Plan;

/// How many cells every reference that a random program holds or is given may be indexed by.
pub const CELLS: i64 = 4;

/// The program for `seed`. It passes [`verify`](quad_ir::verify), and has a function `main`.
pub fn generate(seed: u64, features: Features) -> Module {
    let mut rng = Rng::with_seed(seed);
    let mut module = Module::default();
    let mut plan = Plan::new(&mut rng, features, &mut module.decls);
    for index in 0..plan.routines.len() {
        let routine = &plan.routines[index];
        let (func, steps) = match routine.twin.map(|twin| &plan.routines[twin]) {
            Some(twin) => (near_copy(&mut rng, module.body(twin.id).expect("twins come later")), twin.steps),
            None => Body::generate(&mut rng, &plan, &module.decls, index),
        };
        module.bodies[routine.id] = Some(func);
        plan.routines[index].steps = steps;
    }
    module
}

/// A copy that may differ in one literal.
fn near_copy(rng: &mut Rng, model: &Function) -> Function {
    let mut func = model.clone();
    let is_shown = |op| matches!(op, Op::Print | Op::Return | Op::Store | Op::SetGlobal(_));
    let places: Vec<_> = (model.all_quads())
        .filter(|quad| {
            is_shown(quad.op) && quad.operands.last().is_some_and(|last| !is_reference(model.type_of(*last)))
        })
        .collect();
    if let Some(quad) = rng.choice(places).filter(|_| rng.bool()) {
        let last = quad.operands.len() - 1;
        let value = func.literal(literal(rng, model.type_of(quad.operands[last])));
        func.set_operand(quad.id, last, value);
    }
    func
}

/// Whether `ty` refers to cells or is managed, so that it has no literals to speak of.
fn is_reference(ty: Type) -> bool {
    ty.is_ref() || ty.as_managed().is_some()
}

/// Shorthands for drawing at random.
trait Draw {
    /// True `percent` times in a hundred.
    fn chance(&mut self, percent: u32) -> bool;

    /// One of `items`, which must not be empty.
    fn pick<T: Copy>(&mut self, items: &[T]) -> T;
}

impl Draw for Rng {
    fn chance(&mut self, percent: u32) -> bool {
        self.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())]
    }
}
