//! Statements on linear memory. Accesses crowd into a few bytes, so that they overlap.

use fastrand::Rng;
use quad_ir::{
    Access, ByteSegment, Const, Declarations, Effects, ElementSegment, Init, Intrinsic, Limits, Memory,
    MemoryId, Op, Operand, Operator, Placement, Signature, Table, Type, Width,
};

use super::body::{Body, Role};
use super::plan::Plan;
use super::{Draw, Feature};

use Operator::*;

const MEMORY: MemoryId = MemoryId(0);

/// Declares the memory with some first contents, its intrinsics, and a table of the routines.
pub(super) fn declare(rng: &mut Rng, plan: &Plan, decls: &mut Declarations) {
    let limits = Limits { min: 1, max: Some(2) };
    decls.memories.push(Memory {
        name: "m".into(),
        address: Type::INT,
        limits,
        page: Memory::PAGE,
        shared: false,
        import: None,
    });
    for _ in 0..rng.u32(..3) {
        let placement = Placement::Active(MEMORY, Init::Const(Const::int(rng.i32(0..24))));
        let mut bytes = Vec::new();
        for _ in 0..3 {
            let (is_zero, length) = (rng.bool(), rng.usize(..16));
            bytes.extend((0..length).map(|_| if is_zero { 0 } else { rng.u8(..) }));
        }
        decls.segments.bytes.push(ByteSegment { name: None, placement, bytes });
    }

    let writes = Effects::WRITES_LINEAR | Effects::MAY_TRAP;
    for (name, params, results, effects) in [
        ("memory.fill", 3, 0, writes),
        ("memory.copy", 3, 0, writes | Effects::READS_LINEAR),
        ("memory.size", 0, 1, Effects::READS_MEMORY_SIZE),
        (
            "memory.grow",
            1,
            1,
            (Effects::READS | Effects::WRITES) - Effects::READS_TABLES - Effects::WRITES_TABLES,
        ),
    ] {
        let signature =
            Signature { params: vec![Type::INT; params], results: vec![Type::INT; results], declared: None };
        decls.intrinsics.intern(Intrinsic {
            name: name.into(),
            immediates: String::new(),
            signature,
            effects,
        });
    }

    if plan.features.has(Feature::Calls) && plan.features.has(Feature::Indirect) {
        let helpers = &plan.routines[..plan.routines.len() - 1];
        let (element, limits) = (Type::FUNCREF, Limits { min: helpers.len() as u64, max: None });
        let table = decls.tables.push(Table {
            initial: None,
            name: "t".into(),
            element,
            address: Type::INT,
            limits,
            import: None,
        });
        let placement = Placement::Active(table, Init::Const(Const::int(0)));
        let items = helpers.iter().map(|routine| Init::Func(routine.id)).collect();
        decls.segments.elements.push(ElementSegment { name: None, placement, element, items });
    }
}

impl Body<'_> {
    /// An address that is in bounds, unless the program dares.
    pub fn address(&mut self) -> Operand {
        let known = self.find(|var| var.role == Role::Address);
        if self.dares() {
            return match (known, self.rng.u32(..3)) {
                // This wraps below zero, where adding an offset does not wrap back.
                (Some(base), 0) => self.derive(Role::Fixed, Add, base, Operand::int(-4)).into(),
                (_, 1) => self.register(Type::INT).into(),
                _ => {
                    let near_the_end = Memory::PAGE as i64 - self.rng.i64(0..16);
                    self.integer(Type::INT, near_the_end)
                }
            };
        }
        let small = Operand::int(self.rng.pick(&[0, 1, 2, 4, 4, 8, 8, 12]));
        match (known, self.rng.u32(..10)) {
            (Some(base), 0..5) => base.into(),
            (Some(base), 5..7) => self.derive(Role::Address, Add, base, small).into(),
            (_, 7..9) => small,
            _ => match self.find(|var| var.role == Role::Index && var.ty == Type::INT) {
                Some(index) if self.rng.bool() => {
                    self.derive(Role::Address, Mul, index, Operand::int(4)).into()
                }
                _ => {
                    let (source, mask) = (self.register(Type::INT), Operand::int(self.rng.pick(&[4, 7, 12])));
                    self.derive(Role::Address, And, source, mask).into()
                }
            },
        }
    }

    /// A load of some type, width and offset.
    pub fn access(&mut self) -> (Type, Access) {
        let ty = Some(self.scalar_type()).filter(|ty| ty.bits().is_some()).unwrap_or(Type::INT);
        let full = if ty.bits() == Some(32) { Width::Bits32 } else { Width::Bits64 };
        let narrow = self.rng.pick(&[Width::Bits8, Width::Bits16, Width::Bits32]);
        let width = if ty.is_integer() && self.rng.chance(35) { narrow } else { full };
        let offset = if self.dares() && self.rng.chance(20) {
            u32::MAX - 3
        } else {
            self.rng.pick(&[0, 0, 0, 4, 4, 8, 1, 2])
        };
        (ty, Access { memory: MEMORY, width, signed: width < full && self.rng.bool(), align: 0, offset })
    }

    pub fn linear_load(&mut self) {
        let ((ty, access), address) = (self.access(), self.address());
        let value = self.assign_repeatable(ty, Op::LinearLoad(access), &[address]);
        if self.rng.chance(60) {
            self.show(value);
        }
    }

    pub fn linear_store(&mut self) {
        let ((ty, load), address) = (self.access(), self.address());
        let value = if self.rng.chance(25) {
            let old = self.build.define(ty, Op::LinearLoad(load), &[address]);
            self.updated(old)
        } else {
            self.operand(ty)
        };
        self.build.push(Op::LinearStore(Access { signed: false, ..load }), &[], &[address, value]);
        self.remember(ty, Op::LinearLoad(load), &[address]);
    }

    pub fn memory_intrinsic(&mut self) {
        let Some((id, intrinsic)) = self.rng.choice(self.decls.intrinsics.iter()) else { return };
        let operands: Vec<Operand> = match intrinsic.signature.params.len() {
            1 => vec![Operand::int(1)],
            count => (0..count).map(|_| self.address()).collect(),
        };
        if intrinsic.signature.results.is_empty() {
            self.build.push(Op::Intrinsic(id), &[], &operands);
        } else {
            self.assign_repeatable(Type::INT, Op::Intrinsic(id), &operands);
        }
    }
}
