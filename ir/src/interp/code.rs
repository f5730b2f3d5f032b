//! Functions decoded for speed: a flat array of instructions, whose operands are all slots of a frame.

use std::cell::OnceCell;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::slot::{CellType, Slot};
use crate::{
    Block, Callee, FuncId, Function, GlobalId, Module, Op, Operand, Operator, Quad, QuadId, Reg, Type,
};

/// Calls `$consumer!` with the pairs of operator and type that get instructions of their own.
macro_rules! with_hot_pairs {
    ($consumer:ident) => {
        $consumer! {
            computations: [
                AddInt Add INT, SubInt Sub INT, MulInt Mul INT, DivInt Div INT, RemInt Rem INT,
                AndInt And INT, OrInt Or INT, XorInt Xor INT, ShlInt Shl INT, ShrInt Shr INT, UshrInt Ushr INT,
                AddLong Add LONG, SubLong Sub LONG, MulLong Mul LONG, DivLong Div LONG, RemLong Rem LONG,
                EqLong Eq LONG, LtLong Lt LONG, LeLong Le LONG, GtLong Gt LONG, GeLong Ge LONG,
                AddDouble Add DOUBLE, SubDouble Sub DOUBLE, MulDouble Mul DOUBLE, DivDouble Div DOUBLE,
                LtDouble Lt DOUBLE, LeDouble Le DOUBLE, GtDouble Gt DOUBLE, GeDouble Ge DOUBLE,
                AndBool And BOOL, OrBool Or BOOL, NotBool Not BOOL,
            ]
            branches: [IfEq Eq, IfNe Ne, IfLt Lt, IfLe Le, IfGt Gt, IfGe Ge,]
        }
    };
}
pub(super) use with_hot_pairs;

/// `slots[to] = slots[a] op slots[b]`. A unary operator has `a` twice.
#[derive(Clone, Copy)]
pub(super) struct Computation {
    pub to: u32,
    pub a: u32,
    pub b: u32,
}

/// Goes to the first target if `slots[a] op slots[b]`.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub a: u32,
    pub b: u32,
    pub targets: [u32; 2],
}

/// A range of [`Code::arguments`].
#[derive(Clone, Copy)]
pub(super) struct Arguments(u32, u32);

macro_rules! instructions {
    (computations: [$($name:ident $operator:ident $ty:ident,)*] branches: [$($branch:ident $test:ident,)*]) => {
        #[derive(Clone, Copy)]
        pub(super) enum Instr {
            $($name(Computation),)*
            $($branch(Test),)*
            Compute(Operator, Type, Computation),
            Branch(Operator, Type, Test),
            Copy { to: u32, from: u32 },
            Literal { to: u32, bits: u64 },
            Offset(Computation),
            Load(CellType, Computation),
            /// The stored value is in `to`.
            Store(CellType, Computation),
            GetGlobal(GlobalId, u32),
            SetGlobal(GlobalId, u32),
            Jump(u32),
            /// An implicit jump, which is kept only for a hook.
            FallThrough,
            /// A call of a function with a body, which keeps at most one result.
            Call { callee: FuncId, arguments: Arguments, result: PackedOption<Reg> },
            ReturnOne(u32),
            ReturnNothing,
            End,
            /// Any other quad, to be run from its function.
            Rare,
        }

        fn computation(operator: Operator, ty: Type, slots: Computation) -> Instr {
            match (operator, ty) {
                $((Operator::$operator, Type::$ty) => Instr::$name(slots),)*
                _ => Instr::Compute(operator, ty, slots),
            }
        }

        fn branch(test: Operator, ty: Type, slots: Test) -> Instr {
            match test {
                _ if ty.is_floating() => Instr::Branch(test, ty, slots),
                // Every other scalar is held as the `long` with its value.
                $(Operator::$test => Instr::$branch(slots),)*
                _ => Instr::Branch(test, ty, slots),
            }
        }
    };
}
with_hot_pairs!(instructions);

/// One decoded function.
pub(super) struct Code<'m> {
    pub id: FuncId,
    pub func: &'m Function,
    pub instrs: Vec<Instr>,
    /// The quad of each instruction.
    pub quads: Vec<QuadId>,
    /// The first instruction of each block.
    pub starts: SecondaryMap<Block, u32>,
    /// A new frame: the registers, unset and by their index, and then the literals.
    pub frame: Vec<Slot>,
    /// The slot of each argument of each call, with the parameter that it goes to.
    arguments: Vec<(u32, Reg)>,
}

/// The functions of a module, each decoded when it is first needed.
pub(super) struct Program<'m> {
    module: &'m Module,
    codes: Vec<OnceCell<Option<Box<Code<'m>>>>>,
    keeps_implicit: bool,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module, keeps_implicit: bool) -> Program<'m> {
        Program {
            module,
            codes: module.decls.functions.keys().map(|_| OnceCell::new()).collect(),
            keeps_implicit,
        }
    }

    /// The code of a function, if it has a body.
    #[inline]
    pub fn code(&self, id: FuncId) -> Option<&Code<'m>> {
        let decode = || Some(Box::new(self.decode(id, self.module.body(id)?)));
        self.codes[id.index()].get_or_init(decode).as_deref()
    }

    fn decode(&self, id: FuncId, func: &'m Function) -> Code<'m> {
        let is_kept =
            |quad: &Quad<'_>| self.keeps_implicit || quad.op == Op::End || !func.is_implicit(quad.id);
        let mut quads = Vec::with_capacity(func.quad_count());
        let mut starts = SecondaryMap::with_capacity(func.block_bound());
        for block in func.blocks() {
            starts[block] = quads.len() as u32;
            quads.extend(func.quads(block).filter(is_kept).map(|quad| quad.id));
        }
        let frame = vec![Slot::UNSET; func.reg_bound()];
        let code =
            Code { id, func, instrs: Vec::new(), quads: Vec::new(), starts, frame, arguments: Vec::new() };
        let mut decoder = Decoder { module: self.module, code, literals: FxHashMap::default() };
        let instrs = quads.iter().map(|&quad| decoder.instr(func.quad(quad))).collect();
        Code { instrs, quads, ..decoder.code }
    }
}

impl Code<'_> {
    #[inline]
    pub fn arguments(&self, Arguments(start, end): Arguments) -> &[(u32, Reg)] {
        &self.arguments[start as usize..end as usize]
    }

    /// What an operand holds in the frame `regs`.
    pub fn operand(&self, regs: &[Slot], operand: Operand) -> Slot {
        match operand.reg() {
            Some(reg) => regs[reg.index()],
            None => self.func.constant(operand).map_or(Slot::UNSET, Slot::literal),
        }
    }
}

struct Decoder<'m> {
    module: &'m Module,
    code: Code<'m>,
    literals: FxHashMap<Operand, u32>,
}

impl Decoder<'_> {
    fn slot(&mut self, operand: impl Into<Operand>) -> u32 {
        let operand = operand.into();
        operand.reg().map(|reg| reg.as_u32()).unwrap_or_else(|| {
            *self.literals.entry(operand).or_insert_with(|| {
                self.code.frame.push(self.code.operand(&[], operand));
                self.code.frame.len() as u32 - 1
            })
        })
    }

    fn arguments(&mut self, operands: &[Operand], callee: &Function) -> Arguments {
        let start = self.code.arguments.len() as u32;
        for (&operand, &param) in operands.iter().zip(callee.params()) {
            let slot = self.slot(operand);
            self.code.arguments.push((slot, param));
        }
        Arguments(start, self.code.arguments.len() as u32)
    }

    fn slots(&mut self, to: impl Into<Operand>, a: Operand, b: Operand) -> Computation {
        Computation { to: self.slot(to), a: self.slot(a), b: self.slot(b) }
    }

    fn instr(&mut self, quad: Quad<'_>) -> Instr {
        let func = self.code.func;
        let cell_type = |operand: Operand| CellType::new(func.type_of(operand));
        match (quad.op, quad.defs, quad.operands) {
            (Op::Copy, &[to], &[from])
                if let Some(value) = func.constant(from).filter(|it| !it.is_undef()) =>
            {
                Instr::Literal { to: self.slot(to), bits: value.bits() }
            }
            (Op::Copy, &[to], &[from]) => Instr::Copy { to: self.slot(to), from: self.slot(from) },
            (Op::Compute(Operator::Offset), &[to], &[a, b]) => Instr::Offset(self.slots(to, a, b)),
            (Op::Compute(_) | Op::Branch { .. }, _, &[a, _]) if func.type_of(a).is_ref() => Instr::Rare,
            (Op::Compute(operator), &[to], &[a @ b] | &[a, b]) => {
                // Managed references are equal if their bits are.
                let ty = Some(func.type_of(a)).filter(|ty| ty.as_managed().is_none());
                computation(operator, ty.unwrap_or(Type::LONG), self.slots(to, a, b))
            }
            (Op::Branch { test, targets }, _, &[a, b]) => {
                let targets = targets.map(|target| self.code.starts[target]);
                branch(test, func.type_of(a), Test { a: self.slot(a), b: self.slot(b), targets })
            }
            (Op::Load, &[to], &[a, b]) => Instr::Load(cell_type(to.into()), self.slots(to, a, b)),
            (Op::Store, _, &[a, b, value]) => Instr::Store(cell_type(value), self.slots(value, a, b)),
            (Op::GetGlobal(id), &[to], _) => Instr::GetGlobal(id, self.slot(to)),
            (Op::SetGlobal(id), _, &[from]) => Instr::SetGlobal(id, self.slot(from)),
            (Op::Jump(_), ..) if func.is_implicit(quad.id) => Instr::FallThrough,
            (Op::Jump(target), ..) => Instr::Jump(self.code.starts[target]),
            (Op::Call(Callee::Direct(callee)), [] | [_], operands)
                if let Some(body) = self.module.body(callee) =>
            {
                Instr::Call { callee, arguments: self.arguments(operands, body), result: quad.def().into() }
            }
            (Op::Return, _, &[value]) => Instr::ReturnOne(self.slot(value)),
            (Op::Return, _, []) => Instr::ReturnNothing,
            (Op::End, ..) => Instr::End,
            _ => Instr::Rare,
        }
    }
}
