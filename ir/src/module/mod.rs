//! A whole program.

mod declarations;
mod immediates;
mod machine;
mod mentions;
mod objects;
mod removal;
mod retyping;

use cranelift_entity::SecondaryMap;

pub use declarations::*;
pub use machine::*;
pub use mentions::{Decl, DeclKind, Mentions};
pub use objects::{Failure, Field, Shape, Tag, TypeDecl};
pub use removal::Selection;

use crate::{FuncId, Function};

/// A whole program. Declarations and bodies are apart, so that passes can edit every body in parallel
/// while they read the declarations.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Everything but the bodies.
    pub decls: Declarations,
    /// The body of each function whose origin is [`Origin::Defined`].
    pub bodies: SecondaryMap<FuncId, Option<Function>>,
}

impl Module {
    /// Adds a function with its body, whose parameters give the first half of its signature.
    pub fn define(&mut self, name: &str, results: &[crate::Type], body: Function) -> FuncId {
        let params = body.params().iter().map(|&param| body.type_of(param)).collect();
        let id = self.decls.declare(
            name,
            Signature { params, results: results.to_vec(), declared: None },
            Origin::Defined,
        );
        self.bodies[id] = Some(body);
        id
    }

    /// The body of a function, if it has one.
    pub fn body(&self, id: FuncId) -> Option<&Function> {
        self.bodies[id].as_ref()
    }

    /// The functions that have bodies, in order.
    pub fn functions(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        self.bodies.iter().filter_map(|(id, body)| Some((id, body.as_ref()?)))
    }

    /// The functions that have bodies, to edit.
    pub fn functions_mut(&mut self) -> impl Iterator<Item = (FuncId, &mut Function)> {
        self.bodies.iter_mut().filter_map(|(id, body)| Some((id, body.as_mut()?)))
    }

    /// How many quads all bodies hold.
    pub fn quad_count(&self) -> usize {
        self.functions().map(|(_, func)| func.quad_count()).sum()
    }
}
