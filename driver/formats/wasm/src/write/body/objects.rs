//! The instructions for the quads on objects.
//!
//! The IR may reach an object through a register of a wider type, and WebAssembly may not, so a cast is put in.
//! An access names the highest type that serves: that has the lowest index, and asks least of the operand.

use std::borrow::Cow;

use quad_ir::{
    Callee, Declarations, EntitySet, Family, Function, Heap, Member, OnFailure, Op, Operator, Place, Quad,
    QuadId, Reg, SecondaryMap, Shape, Type,
};

use super::inst::{Inst, Object, Source};
use super::lower::{Argument, Lowering};
use crate::notes::Features;
use crate::types;

/// The operands of a quad that are too wide for its instruction, with the type that each needs.
pub fn too_wide(
    decls: &Declarations,
    func: &Function,
    quad: Quad<'_>,
) -> impl Iterator<Item = (usize, Type)> {
    let (count, heap) = match quad.op {
        Op::GetField(member) | Op::SetField(member) | Op::GetElement(member) | Op::SetElement(member) => {
            (1, Heap::Declared(member.owner))
        }
        Op::Length(_) => (1, Heap::AnyArray),
        Op::Compute(Operator::Eq | Operator::Ne) | Op::Branch { .. }
            if types::top(func.type_of(quad.operands[0])) == Type::ANYREF
                && !quad.operands.iter().any(|operand| operand.is_literal()) =>
        {
            (2, Heap::Eq)
        }
        _ => (0, Heap::Top),
    };
    let wanted = move || Type::object(heap, true);
    let is_wide = move |&index: &usize| !decls.is_subtype(func.type_of(quad.operands[index]), wanted());
    (0..count).filter(is_wide).map(move |index| (index, wanted()))
}

/// Casts the operands of a quad that are too wide.
pub fn narrow_operands(decls: &Declarations, func: &mut Function, id: QuadId) {
    for (index, ty) in too_wide(decls, func, func.quad(id)).collect::<Vec<_>>() {
        let (wide, narrow) = (func.quad(id).operands[index], func.add_reg(ty));
        func.insert(Place::Before(id), Op::Cast(ty, OnFailure::Fault), &[narrow], &[wide]);
        func.set_operand(id, index, narrow);
    }
}

/// Gives each parameter a register of just its type. A wider one may be assigned what the parameter's local cannot hold.
pub fn fit_parameters(func: &mut Cow<'_, Function>, types: &[Type]) {
    if func.params().iter().zip(types).all(|(&reg, &ty)| func.type_of(reg) == ty) {
        return;
    }
    let func = func.to_mut();
    let mut assigned = EntitySet::new();
    assigned.extend(func.all_quads().flat_map(|quad| quad.defs).copied());
    // The entry may be the header of a loop, and the copies have to come before that.
    let entry = func.entry();
    let rest = func.split_block(func.first_quad(entry).expect("a block has a terminator"));
    for block in func.blocks().collect::<Vec<_>>() {
        func.rewrite_successors(block, |target| if target == entry { rest } else { target });
    }
    let (mut params, mut replacements) = (func.params().to_vec(), SecondaryMap::<Reg, Option<Reg>>::new());
    for (param, &ty) in params.iter_mut().zip(types) {
        if func.type_of(*param) == ty {
            continue;
        }
        let wide = std::mem::replace(param, func.add_reg(ty));
        if let Some(name) = func.reg_name(wide).map(str::to_owned) {
            func.set_reg_name(*param, &name);
        }
        if assigned.contains(wide) {
            func.insert(Place::Start(entry), Op::Copy, &[wide], &[(*param).into()]);
        } else {
            replacements[wide] = Some(*param);
        }
    }
    for id in func.quad_ids() {
        func.rewrite_uses(id, |reg| replacements[reg].unwrap_or(reg));
    }
    func.set_params(params);
}

/// The type to write for a null of type `own`. The bottom types came with GC, so before that it is the `wanted` one.
pub fn null_type(features: Features, own: Type, wanted: impl FnOnce() -> Type) -> Type {
    match own.as_managed().map(|it| it.family) {
        _ if !features.typed_references => types::top(own),
        Some(Family::Func) if !features.gc => wanted().with_null(true),
        Some(Family::Extern) if !features.gc => Type::EXTERNREF,
        _ => types::bottom(own),
    }
}

impl Lowering {
    pub fn object_quad(&mut self, source: Source<'_>, quad: Quad<'_>) {
        let Source { decls, func, .. } = source;
        let given = || func.type_of(quad.operands[0]);
        let is_default = |it: &Argument| matches!(it, Argument::Literal(value) if value.bits() == 0 && !types::excludes_null(value.ty()));
        let object = match quad.op {
            Op::New(id) => match &decls.types[id].shape {
                Shape::Record(fields) if !fields.is_empty() && self.arguments.iter().all(is_default) => {
                    self.arguments.clear();
                    Object::NewDefault(id)
                }
                _ => Object::New(id, quad.operands.len() as u32),
            },
            Op::NewArray(id, _) if is_default(&self.arguments[0]) => {
                self.arguments.remove(0);
                Object::NewDefault(id)
            }
            Op::NewArray(id, _) => Object::NewArray(id),
            Op::GetField(member) | Op::GetElement(member) => {
                let result = func.type_of(quad.defs[0]);
                Object::Read(highest(decls, member, given(), |ty| decls.is_subtype(ty, result)))
            }
            Op::SetField(member) | Op::SetElement(member) => {
                Object::Write(highest(decls, member, given(), |_| true))
            }
            Op::Length(_) => Object::Length,
            Op::Test(ty) => Object::Test(ty),
            Op::Cast(wanted, _) if decls.is_subtype(given(), wanted) => return,
            Op::Cast(wanted, on_failure) => Object::Cast {
                from: given(),
                to: decls.common_subtype(given(), wanted).unwrap_or(wanted),
                may_fail: on_failure != OnFailure::Fault,
            },
            op => unreachable!("the survey refuses {op:?}"),
        };
        self.insts.push(Inst::Object(object));
    }

    /// Checks the target of a call of a reference, unless its type vouches for it.
    pub fn check_target(&mut self, source: Source<'_>, quad: Quad<'_>) {
        let (Some(Callee::Ref(signature)), Some(&target)) = (quad.op.callee(), quad.operands.last()) else {
            return;
        };
        let wanted =
            source.decls.signatures[signature].declared.map(|id| source.decls.reference_to(id, true));
        if !wanted.is_some_and(|wanted| source.decls.is_subtype(source.func.type_of(target), wanted)) {
            self.insts.push(Inst::Object(Object::CastTarget(signature)));
        }
    }
}

/// `member`, as the highest type above the `object`'s that has it with a type that `suits`.
fn highest(decls: &Declarations, member: Member, object: Type, suits: impl Fn(Type) -> bool) -> Member {
    let has_it = |&id: &_| {
        let fields = decls.types[id].shape.fields();
        fields.get(usize::from(member.index)).is_some_and(|field| suits(field.ty))
    };
    let owners = decls.ancestors(object.declared().unwrap_or(member.owner));
    Member { owner: owners.take_while(has_it).last().unwrap_or(member.owner), ..member }
}
