//! Gives each reference register the narrowest type that holds all that it is given.
//!
//! That may be wider than a use wants: an element of an array is an `anyref`, for one. The JVM's verifier has shown
//! that the value fits, so such a use gets a cast that checks nothing.

use quad_ir::{Declarations, Function, Groups, Heap, OnFailure, Op, QuadId, Reg, Signature, Type};

use super::narrow::define_before;
use crate::link::Linker;

/// Types the registers of `func`, which has `signature`.
pub fn infer(func: &mut Function, signature: &Signature, linker: &Linker<'_>) {
    let decls = linker.decls;
    let is_reference = |func: &Function, reg: Reg| func.type_of(reg).as_managed().is_some();
    let mut given: Vec<(Reg, Type)> =
        func.params().iter().copied().zip(signature.params.iter().copied()).collect();
    given.retain(|&(reg, _)| is_reference(func, reg));
    let (mut copies, mut users) = (Vec::new(), Vec::new());
    for quad in func.all_quads() {
        if matches!(quad.op, Op::Call(_) | Op::SetField(_) | Op::SetGlobal(_) | Op::Return) {
            users.push(quad.id);
        }
        let Some(def) = quad.def().filter(|&def| is_reference(func, def)) else { continue };
        match (quad.op, quad.operands) {
            (Op::Copy, &[source]) if let Some(source) = source.reg() => copies.push((source, def)),
            (Op::Copy, &[null]) => given.push((def, func.type_of(null))),
            (op, _) => given.extend(linker.signature(op).1.map(|ty| (def, ty))),
        }
    }

    for reg in func.regs() {
        if is_reference(func, reg) {
            func.set_type(reg, Type::object(Heap::Bottom, false));
        }
    }
    let copies = Groups::<Reg, Reg>::new(func.reg_bound(), &copies);
    while let Some((reg, ty)) = given.pop() {
        let wider = decls.common_supertype(func.type_of(reg), ty).unwrap_or(Type::ANYREF);
        if wider != func.type_of(reg) {
            func.set_type(reg, wider);
            given.extend(copies[reg].iter().map(|&target| (target, wider)));
        }
    }
    for id in users {
        match func.op(id) {
            Op::Return => cast_operands(func, id, &signature.results, decls),
            op => cast_operands(func, id, &linker.signature(op).0, decls),
        }
    }
}

/// Makes the operands of the quad `id` fit the types `wanted`, which their values are known to have.
pub fn cast_operands(func: &mut Function, id: QuadId, wanted: &[Type], decls: &Declarations) {
    for (index, &ty) in wanted.iter().enumerate() {
        let operand = func.quad(id).operands[index];
        if !decls.is_subtype(func.type_of(operand), ty) {
            let cast = define_before(func, id, ty, Op::Cast(ty, OnFailure::Fault), &[operand]);
            func.set_operand(id, index, cast);
        }
    }
}
