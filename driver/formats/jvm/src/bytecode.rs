//! Decodes the JVM's two hundred opcodes into the few kinds of [`Instruction`] that translation needs.

use noak::reader::attributes::{ArrayType, RawInstruction, TableSwitch};
use quad_ir::{Const, IntrinsicId, Op, Operator, Type};

use crate::damage::{Result, refuse};
use crate::descriptor::zero;
use crate::link::{FieldAccess, Linker, Reference};

const INT: Type = Type::INT;
const LONG: Type = Type::LONG;
const FLOAT: Type = Type::FLOAT;
const DOUBLE: Type = Type::DOUBLE;
const REF: Type = Type::ANYREF;

/// Where a jump goes: a distance in bytes when decoded, and the index of an instruction once
/// [`Flow`](crate::method::Flow) has checked it.
pub type Target = i32;

/// One instruction of the stack machine.
#[derive(Clone, Debug)]
pub enum Instruction {
    Nop,
    Push(Const),
    /// Pushes the local in a slot.
    Load(Type, u16),
    Store(Type, u16),
    Increment(u16, i16),
    /// Drops this many words.
    Pop(usize),
    /// Copies the top `words` to beneath the `under` words that follow them.
    Dup {
        words: usize,
        under: usize,
    },
    Swap,
    /// Applies an operator to values of this type. A shift's count is always an `int`.
    Compute(Operator, Type),
    /// Keeps the low 16 bits.
    ToChar,
    /// Pushes -1, 0 or 1 for less, equal or greater, and `unordered` if either value is NaN.
    Compare {
        ty: Type,
        unordered: i32,
    },
    /// Compares two values.
    If(Operator, Type, Target),
    /// Compares a value with zero or null.
    IfZero(Operator, Type, Target),
    Goto(Target),
    /// The cases for `low` and up, and then the default.
    Table {
        low: i32,
        targets: Box<[Target]>,
    },
    /// The case for each key, and then the default.
    Lookup {
        keys: Box<[i32]>,
        targets: Box<[Target]>,
    },
    /// Calls a subroutine, as `finally` did before Java 6.
    Jsr(Target),
    /// Goes back to the instruction after a `jsr`, whose index is in this slot.
    Ret(u16),
    Return(Option<Type>),
    Operate(Operation),
    /// A direct call of an instance method, after a check that its receiver is not null.
    Invoke {
        check: Op,
        call: Operation,
    },
    /// Runs an intrinsic on the top of the stack, which stays there.
    Check(IntrinsicId),
    /// Replaces a reference with 1 if it has this type, and else with 0.
    Test(Type),
    Throw,
}

/// A quad that takes its operands from the stack, and leaves its result there.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// What runs first: the initialisation of a class, or a check of the same operands.
    pub before: Option<IntrinsicId>,
    pub op: Op,
    /// The first letter of the descriptor of what it gives or stores.
    pub letter: Option<char>,
}

impl Operation {
    pub fn new(op: Op) -> Operation {
        Operation { before: None, op, letter: None }
    }
}

impl From<Operation> for Instruction {
    fn from(operation: Operation) -> Instruction {
        Instruction::Operate(operation)
    }
}

/// Decodes the instruction `raw`, which is at `offset` in `code`, in the method called `method`.
pub fn decode(
    raw: RawInstruction<'_>,
    method: &str,
    offset: u32,
    code: &[u8],
    linker: &mut Linker<'_>,
) -> Result<Instruction> {
    use {Instruction::*, Operator::*, RawInstruction as R};
    if let Some(reference) = reference(&raw, method) {
        return linker.link(reference);
    }
    if let Some(instruction) = constant(&raw).map(Push).or_else(|| local(&raw)).or_else(|| arithmetic(&raw)) {
        return Ok(instruction);
    }
    Ok(match raw {
        R::Nop => Nop,
        R::AThrow => Throw,
        R::Pop => Pop(1),
        R::Pop2 => Pop(2),
        R::Dup => Dup { words: 1, under: 0 },
        R::DupX1 => Dup { words: 1, under: 1 },
        R::DupX2 => Dup { words: 1, under: 2 },
        R::Dup2 => Dup { words: 2, under: 0 },
        R::Dup2X1 => Dup { words: 2, under: 1 },
        R::Dup2X2 => Dup { words: 2, under: 2 },
        R::Swap => Swap,
        R::IfEq { offset } => IfZero(Eq, INT, offset.into()),
        R::IfNe { offset } => IfZero(Ne, INT, offset.into()),
        R::IfLt { offset } => IfZero(Lt, INT, offset.into()),
        R::IfLe { offset } => IfZero(Le, INT, offset.into()),
        R::IfGt { offset } => IfZero(Gt, INT, offset.into()),
        R::IfGe { offset } => IfZero(Ge, INT, offset.into()),
        R::IfNull { offset } => IfZero(Eq, REF, offset.into()),
        R::IfNonNull { offset } => IfZero(Ne, REF, offset.into()),
        R::IfICmpEq { offset } => If(Eq, INT, offset.into()),
        R::IfICmpNe { offset } => If(Ne, INT, offset.into()),
        R::IfICmpLt { offset } => If(Lt, INT, offset.into()),
        R::IfICmpLe { offset } => If(Le, INT, offset.into()),
        R::IfICmpGt { offset } => If(Gt, INT, offset.into()),
        R::IfICmpGe { offset } => If(Ge, INT, offset.into()),
        R::IfACmpEq { offset } => If(Eq, REF, offset.into()),
        R::IfACmpNe { offset } => If(Ne, REF, offset.into()),
        R::Goto { offset } => Goto(offset.into()),
        R::GotoW { offset } => Goto(offset),
        R::JSr { offset } => Jsr(offset.into()),
        R::JSrW { offset } => Jsr(offset),
        R::Ret { index } => Ret(index.into()),
        R::RetW { index } => Ret(index),
        R::TableSwitch(switch) => table(&switch, offset, code),
        R::LookupSwitch(switch) => Lookup {
            keys: switch.pairs().map(|pair| pair.key()).collect(),
            targets: switch.pairs().map(|pair| pair.offset()).chain([switch.default_offset()]).collect(),
        },
        R::Return => Return(None),
        R::IReturn => Return(Some(INT)),
        R::LReturn => Return(Some(LONG)),
        R::FReturn => Return(Some(FLOAT)),
        R::DReturn => Return(Some(DOUBLE)),
        R::AReturn => Return(Some(REF)),
        other => refuse!("the instruction {other:?} is not known"),
    })
}

/// The cases are read from the bytes, because `TableSwitch::pairs` overflows on a table that ends at
/// `i32::MAX`. They follow the opcode, padding to a multiple of four, and three numbers.
fn table(switch: &TableSwitch<'_>, offset: u32, code: &[u8]) -> Instruction {
    let count = (i64::from(switch.high()) - i64::from(switch.low()) + 1) as usize;
    let (cases, _) = code[(offset as usize + 1).next_multiple_of(4) + 12..].as_chunks();
    let targets = cases[..count].iter().map(|&bytes| i32::from_be_bytes(bytes));
    Instruction::Table { low: switch.low(), targets: targets.chain([switch.default_offset()]).collect() }
}

fn constant(raw: &RawInstruction<'_>) -> Option<Const> {
    use RawInstruction::*;
    Some(match *raw {
        AConstNull => zero(REF),
        IConstM1 => Const::int(-1),
        IConst0 => Const::int(0),
        IConst1 => Const::int(1),
        IConst2 => Const::int(2),
        IConst3 => Const::int(3),
        IConst4 => Const::int(4),
        IConst5 => Const::int(5),
        BIPush { value } => Const::int(value.into()),
        SIPush { value } => Const::int(value.into()),
        LConst0 => Const::long(0),
        LConst1 => Const::long(1),
        FConst0 => Const::float(0.0),
        FConst1 => Const::float(1.0),
        FConst2 => Const::float(2.0),
        DConst0 => Const::double(0.0),
        DConst1 => Const::double(1.0),
        _ => return None,
    })
}

fn local(raw: &RawInstruction<'_>) -> Option<Instruction> {
    use RawInstruction::*;
    macro_rules! forms {
        ($($kind:ident $ty:ident: $narrow:ident $wide:ident $s0:ident $s1:ident $s2:ident $s3:ident;)*) => {
            match *raw {
                $($narrow { index } => Instruction::$kind($ty, index.into()),
                $wide { index } => Instruction::$kind($ty, index),
                $s0 => Instruction::$kind($ty, 0),
                $s1 => Instruction::$kind($ty, 1),
                $s2 => Instruction::$kind($ty, 2),
                $s3 => Instruction::$kind($ty, 3),)*
                IInc { index, value } => Instruction::Increment(index.into(), value.into()),
                IIncW { index, value } => Instruction::Increment(index, value),
                _ => return None,
            }
        };
    }
    Some(forms! {
        Load INT: ILoad ILoadW ILoad0 ILoad1 ILoad2 ILoad3;
        Load LONG: LLoad LLoadW LLoad0 LLoad1 LLoad2 LLoad3;
        Load FLOAT: FLoad FLoadW FLoad0 FLoad1 FLoad2 FLoad3;
        Load DOUBLE: DLoad DLoadW DLoad0 DLoad1 DLoad2 DLoad3;
        Load REF: ALoad ALoadW ALoad0 ALoad1 ALoad2 ALoad3;
        Store INT: IStore IStoreW IStore0 IStore1 IStore2 IStore3;
        Store LONG: LStore LStoreW LStore0 LStore1 LStore2 LStore3;
        Store FLOAT: FStore FStoreW FStore0 FStore1 FStore2 FStore3;
        Store DOUBLE: DStore DStoreW DStore0 DStore1 DStore2 DStore3;
        Store REF: AStore AStoreW AStore0 AStore1 AStore2 AStore3;
    })
}

fn arithmetic(raw: &RawInstruction<'_>) -> Option<Instruction> {
    use {Instruction::Compare, Instruction::Compute, Operator::*, RawInstruction::*};
    let ty = match raw {
        IAdd | ISub | IMul | IDiv | IRem | INeg | IAnd | IOr | IXor | IShL | IShR | IUShR | I2B | I2S
        | I2L | I2F | I2D => INT,
        LAdd | LSub | LMul | LDiv | LRem | LNeg | LAnd | LOr | LXor | LShL | LShR | LUShR | L2I | L2F
        | L2D | LCmp => LONG,
        FAdd | FSub | FMul | FDiv | FRem | FNeg | F2I | F2L | F2D | FCmpL | FCmpG => FLOAT,
        DAdd | DSub | DMul | DDiv | DRem | DNeg | D2I | D2L | D2F | DCmpL | DCmpG => DOUBLE,
        I2C => return Some(Instruction::ToChar),
        _ => return None,
    };
    let operator = match raw {
        IAdd | LAdd | FAdd | DAdd => Add,
        ISub | LSub | FSub | DSub => Sub,
        IMul | LMul | FMul | DMul => Mul,
        INeg | LNeg | FNeg | DNeg => Neg,
        IDiv | LDiv => ThrowingDiv,
        FDiv | DDiv => Div,
        IRem | LRem => ThrowingRem,
        FRem | DRem => Rem,
        IAnd | LAnd => And,
        IOr | LOr => Or,
        IXor | LXor => Xor,
        IShL | LShL => Shl,
        IShR | LShR => Shr,
        IUShR | LUShR => Ushr,
        I2B => Extend8,
        I2S => Extend16,
        L2I => ToInt,
        I2L => ToLong,
        F2I | D2I => ToIntSat,
        F2L | D2L => ToLongSat,
        I2F | L2F | D2F => ToFloat,
        I2D | L2D | F2D => ToDouble,
        LCmp | FCmpL | DCmpL => return Some(Compare { ty, unordered: -1 }),
        FCmpG | DCmpG => return Some(Compare { ty, unordered: 1 }),
        _ => return None,
    };
    Some(Compute(operator, ty))
}

fn reference(raw: &RawInstruction<'_>, method: &str) -> Option<Reference> {
    use {RawInstruction as R, Reference::*};
    let field = |index, is_static, is_write: bool| {
        let is_initializing = is_write && method == if is_static { "<clinit>" } else { "<init>" };
        Field(FieldAccess { index, is_static, is_write, is_initializing })
    };
    Some(match *raw {
        R::LdC { index } | R::LdCW { index } | R::LdC2W { index } => Constant(index.as_u16()),
        R::GetField { index } => field(index.as_u16(), false, false),
        R::PutField { index } => field(index.as_u16(), false, true),
        R::GetStatic { index } => field(index.as_u16(), true, false),
        R::PutStatic { index } => field(index.as_u16(), true, true),
        R::InvokeStatic { index } => InvokeStatic(index.as_u16()),
        R::InvokeVirtual { index } => Invoke("invokevirtual", index.as_u16()),
        R::InvokeSpecial { index } => Invoke("invokespecial", index.as_u16()),
        R::InvokeInterface { index, .. } => Invoke("invokeinterface", index.as_u16()),
        R::InvokeDynamic { index } => InvokeDynamic(index.as_u16()),
        R::New { index } => New(index.as_u16()),
        R::NewArray { atype } => NewArray(element_letter(atype)),
        R::ANewArray { index } => NewObjectArray(index.as_u16()),
        R::MultiANewArray { index, dimensions } => NewNestedArrays(index.as_u16(), dimensions),
        R::CheckCast { index } => CheckCast(index.as_u16()),
        R::InstanceOf { index } => InstanceOf(index.as_u16()),
        R::ArrayLength => ArrayLength,
        R::BALoad => ArrayLoad('B'),
        R::CALoad => ArrayLoad('C'),
        R::SALoad => ArrayLoad('S'),
        R::IALoad => ArrayLoad('I'),
        R::LALoad => ArrayLoad('J'),
        R::FALoad => ArrayLoad('F'),
        R::DALoad => ArrayLoad('D'),
        R::AALoad => ArrayLoad('L'),
        R::BAStore => ArrayStore('B'),
        R::CAStore => ArrayStore('C'),
        R::SAStore => ArrayStore('S'),
        R::IAStore => ArrayStore('I'),
        R::LAStore => ArrayStore('J'),
        R::FAStore => ArrayStore('F'),
        R::DAStore => ArrayStore('D'),
        R::AAStore => ArrayStore('L'),
        R::MonitorEnter => MonitorEnter,
        R::MonitorExit => MonitorExit,
        _ => return None,
    })
}

fn element_letter(element: ArrayType) -> char {
    match element {
        ArrayType::Boolean => 'Z',
        ArrayType::Char => 'C',
        ArrayType::Float => 'F',
        ArrayType::Double => 'D',
        ArrayType::Byte => 'B',
        ArrayType::Short => 'S',
        ArrayType::Int => 'I',
        ArrayType::Long => 'J',
    }
}
