//! The parts of a module that a host instantiates: memories, tables, segments, imports and exports.

use crate::{Const, FuncId, GlobalId, IntrinsicId, MemoryId, Operator, TableId, TagId, Type, TypeId};

/// The two-part name under which the host provides something.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Import {
    /// The first part.
    pub module: String,
    /// The second part.
    pub name: String,
}

/// Something that the host may reach.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Export {
    /// The name that the host uses.
    pub name: String,
    /// What it names.
    pub item: Item,
}

/// A declaration that can be exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// A function.
    Func(FuncId),
    /// A global variable.
    Global(GlobalId),
    /// A linear memory.
    Memory(MemoryId),
    /// A table.
    Table(TableId),
    /// A kind of exception.
    Tag(TagId),
}

/// A value that is worked out when the module is instantiated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Init {
    /// A literal.
    Const(Const),
    /// The value of an immutable global.
    Global(GlobalId),
    /// A reference to a function.
    Func(FuncId),
    /// Several steps, in postfix order, that leave one value.
    Expression(Vec<InitStep>),
    /// An expression that a reader could not translate and its writer puts back.
    Untranslated(Vec<u8>),
}

/// One step of an [`Init::Expression`]. It takes its operands from those before it, and leaves one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InitStep {
    /// A literal.
    Const(Const),
    /// The value of an earlier, immutable global.
    Global(GlobalId),
    /// A reference to a function.
    Func(FuncId),
    /// The sum, difference or product of two integers.
    Compute(Operator),
    /// As [`Op::New`](crate::Op::New), with this many operands.
    New(TypeId, u32),
    /// As [`Op::NewArray`](crate::Op::NewArray).
    NewArray(TypeId),
    /// An intrinsic that has no effects and one result.
    Intrinsic(IntrinsicId),
}

impl InitStep {
    /// How many values it takes from the steps before it.
    pub fn operand_count(self, decls: &super::Declarations) -> usize {
        match self {
            InitStep::Const(_) | InitStep::Global(_) | InitStep::Func(_) => 0,
            InitStep::Compute(_) | InitStep::NewArray(_) => 2,
            InitStep::New(_, count) => count as usize,
            InitStep::Intrinsic(id) => decls.intrinsics[id].signature.params.len(),
        }
    }
}

impl Init {
    /// The plainest form of these steps.
    pub fn from_steps(steps: Vec<InitStep>) -> Init {
        match steps[..] {
            [InitStep::Const(value)] => Init::Const(value),
            [InitStep::Global(id)] => Init::Global(id),
            [InitStep::Func(id)] => Init::Func(id),
            _ => Init::Expression(steps),
        }
    }

    /// Its steps, however it is held. An untranslated one has none.
    pub fn steps(&self) -> impl Iterator<Item = InitStep> + '_ {
        let (only, several) = match *self {
            Init::Const(value) => (Some(InitStep::Const(value)), &[][..]),
            Init::Global(id) => (Some(InitStep::Global(id)), &[][..]),
            Init::Func(id) => (Some(InitStep::Func(id)), &[][..]),
            Init::Expression(ref steps) => (None, &steps[..]),
            Init::Untranslated(_) => (None, &[][..]),
        };
        only.into_iter().chain(several.iter().copied())
    }
}

/// The least and greatest size of a memory or a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Limits {
    /// The size that it has at least.
    pub min: u64,
    /// The size that it may grow to.
    pub max: Option<u64>,
}

/// An array of bytes that may grow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// Its name.
    pub name: String,
    /// The type of an address: `int` or `long`.
    pub address: Type,
    /// Its size, in pages.
    pub limits: Limits,
    /// The bytes in a page: [`Memory::PAGE`], or 1.
    pub page: u64,
    /// Whether other threads may use it.
    pub shared: bool,
    /// Its name at the host, if that provides it. Two imported memories may be one and the same.
    pub import: Option<Import>,
}

impl Memory {
    /// The bytes in a usual page.
    pub const PAGE: u64 = 1 << 16;

    /// How many bytes it always has.
    #[inline]
    pub fn least_bytes(&self) -> u64 {
        self.limits.min.saturating_mul(self.page)
    }
}

/// An array of references that may grow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// Its name.
    pub name: String,
    /// The type of an entry.
    pub element: Type,
    /// The type of an index: `int` or `long`.
    pub address: Type,
    /// Its size, in entries.
    pub limits: Limits,
    /// What its entries start as, if that is not null.
    pub initial: Option<Init>,
    /// Its name at the host, if that provides it.
    pub import: Option<Import>,
}

/// What memories and tables are filled from. Intrinsics refer to a segment by its position.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Segments {
    /// Bytes for memories.
    pub bytes: Vec<ByteSegment>,
    /// References for tables.
    pub elements: Vec<ElementSegment>,
}

/// When a segment is copied into its memory or table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Placement<Target> {
    /// At instantiation, to this offset.
    Active(Target, Init),
    /// When an intrinsic asks.
    Passive,
    /// Never: it only declares functions whose reference is taken.
    Declared,
}

/// Bytes for a memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ByteSegment {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// When and where it is copied.
    pub placement: Placement<MemoryId>,
    /// Its contents.
    pub bytes: Vec<u8>,
}

/// References for a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ElementSegment {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// When and where it is copied.
    pub placement: Placement<TableId>,
    /// The type of an entry.
    pub element: Type,
    /// Its contents.
    pub items: Vec<Init>,
}

/// A named section that is carried along unread. A reader may leave notes for its writer in one, so passes
/// keep them all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CustomSection {
    /// Its name.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}
