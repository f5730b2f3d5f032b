//! Arrays of arrays, and the check of a store into an array of references.

use quad_ir::{Builder, Failure, Managed, Member, OnFailure, Op, Operand, Operator, Shape};

use super::classes::is_primitive;
use super::{INT, REF, Runtime, leave_if, leave_if_instance};
use crate::descriptor::zero;
use crate::layout::{OBJECTS, declare_object_array};
use crate::platform::ARRAY_STORE;

impl Runtime<'_> {
    /// Declares the type of every array that a `multianewarray` makes.
    pub(super) fn declare_nested_arrays(&mut self) {
        let intrinsics = self.module.decls.intrinsics.iter().filter(|(_, it)| it.name == "multianewarray");
        let names: Vec<String> = intrinsics.map(|(_, it)| it.immediates.clone()).collect();
        let (decls, objects) = (&mut self.module.decls, self.classes.types[OBJECTS]);
        for mut name in names.iter().map(String::as_str) {
            while let Some(element) = name.strip_suffix("[]")
                && !is_primitive(element)
                && self.classes.is_known(element)
                && decls.types.len() < Managed::MAX_DECLARED
            {
                let declare = || declare_object_array(decls, name, objects);
                self.classes.types.entry(name.to_owned()).or_insert_with(declare);
                name = element;
            }
        }
    }

    pub(super) fn new_nested_arrays(
        &mut self,
        build: &mut Builder<'_>,
        class: &str,
        sizes: &[Operand],
    ) -> Option<()> {
        let (decls, owner) = (&self.module.decls, *self.classes.types.get(class)?);
        let Shape::Array(element) = &decls.types[owner].shape else { return None };
        // Every size is checked, even one that an empty array leaves unused.
        let (negative, exception) = (build.func.add_block(), *decls.failures.get(&Failure::NegativeLength)?);
        sizes.iter().for_each(|&size| leave_if(build, Operator::Lt, [size, Operand::int(0)], negative));
        let operands = [build.literal(zero(element.ty)), sizes[0]];
        let array =
            build.define(decls.reference_to(owner, false), Op::NewArray(owner, OnFailure::Throw), &operands);
        if let [length, inner_sizes @ ..] = sizes
            && !inner_sizes.is_empty()
        {
            let (index, head, done) =
                (build.func.add_reg(INT), build.func.add_block(), build.func.add_block());
            build.copy(index, Operand::int(0));
            build.jump(head);
            build.block = head;
            leave_if(build, Operator::Ge, [index.into(), *length], done);
            let make = self.intrinsic(
                "multianewarray",
                class.strip_suffix("[]")?,
                &vec![INT; inner_sizes.len()],
                &[REF],
            );
            let inner = build.define(REF, make, inner_sizes);
            let member = Member { owner, index: 0, signed: false, on_failure: OnFailure::Throw };
            build.push(Op::SetElement(member), &[], &[array.into(), index.into(), inner.into()]);
            build.push(Op::Compute(Operator::Add), &[index], &[index.into(), Operand::int(1)]);
            build.jump(head);
            build.block = done;
        }
        build.ret(&[array.into()]);
        build.block = negative;
        self.throw_new(build, exception);
        Some(())
    }

    /// Throws as `aastore` does: for null, then for the index, then for the value's class.
    pub(super) fn check_store(
        &mut self,
        build: &mut Builder<'_>,
        [array, index, value]: [Operand; 3],
    ) -> Option<()> {
        let (decls, owner) = (&self.module.decls, self.classes.types[OBJECTS]);
        let member = Member { owner, index: 0, signed: false, on_failure: OnFailure::Throw };
        build.define(REF, Op::GetElement(member), &[array, index]);
        for (id, decl) in decls.types.iter().filter(|(_, decl)| decl.supertype == Some(owner)) {
            let check = build.func.add_block();
            leave_if_instance(build, array, id, check);
            let next = std::mem::replace(&mut build.block, check);
            self.require_class(build, value, decl.name.strip_suffix("[]")?, self.classes.types[ARRAY_STORE])?;
            build.block = next;
        }
        build.ret(&[]);
        Some(())
    }
}
