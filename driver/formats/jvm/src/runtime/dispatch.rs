//! A virtual call, as a function that tests the class of its receiver.

use quad_ir::{Builder, Callee, FuncId, Intrinsic, Op, Operand, TypeId};

use super::{Runtime, check_not_null, leave_if_instance};
use crate::method::cast_operands;
use crate::platform::{self, OBJECT};

/// The intrinsic for a virtual call of the method with a name and a descriptor, through any class.
pub const DISPATCH: &str = "dispatch";

/// What a call finds in a class.
#[derive(Clone, Copy, PartialEq)]
enum Selected {
    Method(FuncId),
    /// A method that is not in the input, or cannot be told by its name.
    Unknown,
}

impl Runtime<'_> {
    pub(super) fn dispatch(
        &mut self,
        build: &mut Builder<'_>,
        call: &Intrinsic,
        operands: &[Operand],
    ) -> Option<()> {
        let (selector, signature) = (&call.immediates, &call.signature);
        let outside = self.intrinsic("invokevirtual", selector, &signature.params, &signature.results);
        let has_default = self.methods.get(selector)?.keys().any(|class| self.classes.is_interface(class));
        let decls = &self.module.decls;
        let select = |id| self.declared(id, call).or_else(|| has_default.then(|| self.default(id, call)));
        let finish = |build: &mut Builder<'_>, selected| {
            let (op, wanted) = match selected {
                Some(Selected::Method(id)) => (Op::Call(Callee::Direct(id)), decls.signature(id)),
                _ => (outside, signature),
            };
            let results: Vec<_> = wanted.results.iter().map(|&ty| build.func.add_reg(ty)).collect();
            let quad = build.push(op, &results, operands);
            cast_operands(build.func, quad, &wanted.params, decls);
            let quad = build.ret(&Vec::from_iter(results.into_iter().map(Operand::from)));
            cast_operands(build.func, quad, &signature.results, decls);
        };

        let receiver = check_not_null(build, operands[0]);
        let root = self.declared_by(OBJECT, call).unwrap_or(Selected::Unknown);
        // A class comes after its superclass, so going backwards finds the lowest override first.
        for (id, decl) in decls.types.iter().rev() {
            let selected = select(id).filter(|&it| it != decl.supertype.and_then(select).unwrap_or(root));
            if selected.is_some() {
                let found = build.func.add_block();
                leave_if_instance(build, receiver, id, found);
                let next = std::mem::replace(&mut build.block, found);
                finish(build, selected);
                build.block = next;
            }
        }
        finish(build, Some(root));
        Some(())
    }

    /// The instance method that `class` itself declares.
    fn declared_by(&self, class: &str, call: &Intrinsic) -> Option<Selected> {
        let Some(id) = *self.methods[&call.immediates].get(class)? else { return Some(Selected::Unknown) };
        let (own, wanted) = (self.module.decls.signature(id), &call.signature);
        let fits = (own.params.len(), own.results.len()) == (wanted.params.len(), wanted.results.len());
        fits.then_some(Selected::Method(id))
    }

    /// The method that a class declares or inherits from a superclass.
    fn declared(&self, class: TypeId, call: &Intrinsic) -> Option<Selected> {
        let decls = &self.module.decls;
        let names = decls.ancestors(class).map(|id| decls.types[id].name.as_str());
        names.chain([OBJECT]).find_map(|name| self.declared_by(name, call))
    }

    /// The one most specific default method among the interfaces of a class (JVMS 5.4.6).
    fn default(&self, class: TypeId, call: &Intrinsic) -> Selected {
        let (decls, classes) = (&self.module.decls, &self.classes);
        let supertypes = classes.supertypes(&decls.types[class].name, decls);
        // A superclass of the platform may have the method, which would then win.
        let is_opaque = |id| platform::known(&decls.types[id].name).is_some();
        let candidates: Vec<_> =
            supertypes.iter().filter_map(|&it| Some((it, self.declared_by(it, call)?))).collect();
        let is_overridden =
            |name| candidates.iter().any(|it| it.0 != name && classes.supertypes(it.0, decls).contains(name));
        let mut lowest = candidates.iter().filter(|it| !is_overridden(it.0));
        match (lowest.next(), lowest.next()) {
            (Some(&(_, only)), None) if !decls.ancestors(class).any(is_opaque) => only,
            _ => Selected::Unknown,
        }
    }
}
