//! The effects of a quad, given its operands and the module's declarations.

use super::Function;
use crate::{
    Access, Callee, Declarations, Effects, Hazard, Heap, OnFailure, Op, Operand, Operator, Quad, Type, eval,
};

impl Function {
    /// What `quad` may do. A call to a function with a body may do anything, as far as this knows.
    #[inline(always)]
    pub fn effects(&self, quad: Quad<'_>, decls: &Declarations) -> Effects {
        match quad.op {
            Op::Compute(operator) => self.operator_effects(operator, quad.operands),
            Op::LinearLoad(access) => Effects::READS_LINEAR | self.bounds_check(access, quad, decls),
            Op::LinearStore(access) => Effects::WRITES_LINEAR | self.bounds_check(access, quad, decls),
            Op::GetGlobal(global) if decls.globals[global].mutable => Effects::READS_GLOBALS,
            Op::GetGlobal(_) => Effects::empty(),
            Op::Intrinsic(intrinsic) => decls.intrinsics[intrinsic].effects,
            Op::Call(Callee::Direct(callee)) => decls.functions[callee].origin.effects(),
            Op::NewArray(..) => Effects::ALLOCATES | self.failure(quad, decls),
            Op::Length(_) | Op::Cast(..) => self.failure(quad, decls),
            Op::GetField(member) | Op::GetElement(member) => {
                let reads =
                    if decls.field(member).is_mutable { Effects::READS_OBJECTS } else { Effects::empty() };
                reads | self.failure(quad, decls)
            }
            Op::SetField(_) | Op::SetElement(_) => Effects::WRITES_OBJECTS | self.failure(quad, decls),
            op => op.fixed_effects().unwrap_or(Effects::all()),
        }
    }

    /// Whether `operator` may trap or throw on these operands.
    #[inline]
    pub fn operator_effects(&self, operator: Operator, operands: &[Operand]) -> Effects {
        let divisor = || self.integer(operands[1]);
        let always_converts =
            || self.constant(operands[0]).is_some_and(|value| eval::fold(operator, &[value]).is_some());
        let may_trap = match operator.info().hazard {
            Hazard::Total => false,
            Hazard::Throws => return Effects::MAY_THROW,
            Hazard::ZeroDivisor => {
                self.type_of(operands[0]).is_integer() && matches!(divisor(), None | Some(0))
            }
            Hazard::ZeroOrOverflow => matches!(divisor(), None | Some(0 | -1)),
            Hazard::FloatRange => self.type_of(operands[0]).is_floating() && !always_converts(),
            Hazard::CharRange => !always_converts(),
        };
        if may_trap { Effects::MAY_TRAP } else { Effects::empty() }
    }

    /// What a quad on objects may do by failing, unless its operands show that it cannot.
    fn failure(&self, quad: Quad<'_>, decls: &Declarations) -> Effects {
        let given = self.type_of(quad.operands[0]);
        let is_a = |heap| decls.is_subtype(given, Type::object(heap, true));
        // An object of the wrong type is a fault, whatever the quad does on other failures.
        let (is_right_type, may_fail) = match quad.op {
            Op::NewArray(..) => (true, self.integer(quad.operands[1]).is_none_or(|length| length < 0)),
            Op::Cast(wanted, _) => (true, !decls.is_subtype(given, wanted)),
            Op::GetField(member) | Op::SetField(member) => {
                (is_a(Heap::Declared(member.owner)), given.is_nullable())
            }
            Op::GetElement(member) | Op::SetElement(member) => (is_a(Heap::Declared(member.owner)), true),
            _ => (is_a(Heap::AnyArray), given.is_nullable()),
        };
        let failure = quad.op.on_failure().filter(|_| may_fail).map_or(Effects::empty(), OnFailure::effects);
        if is_right_type { failure } else { failure | Effects::MAY_FAULT }
    }

    /// A memory never shrinks, so a fixed address inside its least size is always in bounds.
    #[inline]
    fn bounds_check(&self, access: Access, quad: Quad<'_>, decls: &Declarations) -> Effects {
        let memory = &decls.memories[access.memory];
        if memory.shared {
            // Another thread may write it at any time, and may be waiting to see what this one writes.
            return Effects::MAY_TRAP | Effects::WRITES_LINEAR;
        }
        let address = self.integer(quad.operands[0]).and_then(|address| u64::try_from(address).ok());
        let end = address.map(|address| address + u64::from(access.offset) + u64::from(access.width.bytes()));
        if end.is_some_and(|end| end <= memory.least_bytes()) { Effects::empty() } else { Effects::MAY_TRAP }
    }
}
