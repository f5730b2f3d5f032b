//! The kinds of quad.

use cranelift_entity::packed_option::PackedOption;

use super::{Effects, Hazard, Member, OnFailure, Operator};
use crate::{
    Block, DataId, FuncId, GlobalId, IntrinsicId, JumpTable, MemoryId, SigId, TableId, TagId, Type, TypeId,
};

/// What a quad does, with its immediates. Each variant shows its operands in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `x = a`
    Copy,
    /// `x = a + b`, `x = -a`, `x = select(c, a, b)` and every other [`Operator`].
    Compute(Operator),
    /// `p = alloc(n)`: `n` new cells, all unset.
    Alloc,
    /// `free(p)`
    Free,
    /// `x = p[i]`
    Load,
    /// `p[i] = x`
    Store,
    /// Reads linear memory at an address: operands `[address]`.
    LinearLoad(Access),
    /// Writes linear memory: operands `[address, value]`.
    LinearStore(Access),
    /// `x = @g`
    GetGlobal(GlobalId),
    /// `@g = x`
    SetGlobal(GlobalId),
    /// `p = @data`
    DataRef(DataId),
    /// `p = func f`
    FuncRef(FuncId),
    /// `x, y = call f(a, b)`. It defines all of the callee's results or none. An indirect call's
    /// target is its last operand.
    Call(Callee),
    /// `print a, b`
    Print,
    /// An operation that is known only by its signature and declared effects.
    Intrinsic(IntrinsicId),

    /// `p = new Point(x, y)`: a record with a value for each field, or an array of just these elements.
    New(TypeId),
    /// A new array: operands `[value, length]`, where every element gets the value. It fails on a negative length.
    /// A length that is too great is running out of memory.
    NewArray(TypeId, OnFailure),
    /// `x = p.f`. It fails on null.
    GetField(Member),
    /// `p.f = x`. It fails on null.
    SetField(Member),
    /// `x = a[i]`, with an `int` index. It fails on null, or out of bounds.
    GetElement(Member),
    /// `a[i] = x`. It fails on null, or out of bounds.
    SetElement(Member),
    /// `n = length(a)`. It fails on null.
    Length(OnFailure),
    /// `c = p is T`: whether a managed reference is of this type. Null is of the nullable types.
    Test(Type),
    /// `q = p as T`: the same reference, with this type. It fails if it is not of it. A null check is a cast too.
    Cast(Type, OnFailure),
    /// The start of a handler, which says what it catches and defines the payload. It is the first quad of its
    /// block, and only the handler edges of a [`Op::Catch`] or a [`Op::Throw`] lead there. A handler that has none
    /// catches everything.
    Caught(Handles),

    /// `goto L`. A jump to the next block is a fall-through, which is neither printed nor counted.
    Jump(Block),
    /// `if a < b goto L else M`. `if c goto L` is the test `c != false`.
    Branch {
        /// A comparison of the two operands.
        test: Operator,
        /// Where to go if it holds, and where if not.
        targets: [Block; 2],
    },
    /// Goes to the target that the integer operand indexes, or to the last one if there is no such target.
    Switch(JumpTable),
    /// Follows a quad that may throw. Goes to the first target if it did not. The others are its handlers: the
    /// first that [catches](Op::Caught) the exception gets it, and if none does it leaves the function. The quad's
    /// results must not be live in a handler, since it did not define them.
    Catch(JumpTable),
    /// `throw Tag(a, b)`. With no tag it throws its one operand: an `exnref` again, which traps on null, or an
    /// object. The table has its handlers, as for a [`Op::Catch`], and may be empty.
    Throw(PackedOption<TagId>, JumpTable),
    /// `return a, b`
    Return,
    /// Returns what the call returns, without growing the stack.
    TailCall(Callee),
    /// `trap`
    Trap,
    /// The end of a fragment. Its operands are the registers that are live there. They stand for
    /// themselves, so they cannot be rewritten, and they may be unset.
    End,
}

impl Op {
    /// Whether this ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(
            self,
            Jump(_) | Branch { .. } | Switch(_) | Catch(_) | Throw(..) | Return | TailCall(_) | Trap | End
        )
    }

    /// Whether this writes its last operand to a cell, a field, an element, linear memory or a global.
    #[inline]
    pub fn is_store(self) -> bool {
        matches!(
            self,
            Op::Store | Op::LinearStore(_) | Op::SetGlobal(_) | Op::SetField(_) | Op::SetElement(_)
        )
    }

    /// The list of targets of a `switch`, a `catch` or a `throw`.
    #[inline]
    pub(crate) fn table_mut(&mut self) -> Option<&mut JumpTable> {
        match self {
            Op::Switch(table) | Op::Catch(table) | Op::Throw(_, table) => Some(table),
            _ => None,
        }
    }

    /// What a quad on objects does if it fails. Other quads give `None`.
    #[inline]
    pub fn on_failure(mut self) -> Option<OnFailure> {
        self.on_failure_mut().copied()
    }

    /// The same, to change.
    #[inline]
    pub fn on_failure_mut(&mut self) -> Option<&mut OnFailure> {
        match self {
            Op::GetField(member) | Op::SetField(member) | Op::GetElement(member) | Op::SetElement(member) => {
                Some(&mut member.on_failure)
            }
            Op::NewArray(_, on_failure) | Op::Length(on_failure) | Op::Cast(_, on_failure) => {
                Some(on_failure)
            }
            _ => None,
        }
    }

    /// The field or the elements that this reads or writes.
    #[inline]
    pub fn member(self) -> Option<Member> {
        match self {
            Op::GetField(it) | Op::SetField(it) | Op::GetElement(it) | Op::SetElement(it) => Some(it),
            _ => None,
        }
    }

    /// Whether some quads of this kind throw.
    pub(crate) fn can_throw(self) -> bool {
        match self {
            Op::Call(_) | Op::Intrinsic(_) => true,
            Op::Compute(operator) => operator.info().hazard == Hazard::Throws,
            _ => self.on_failure() == Some(OnFailure::Throw),
        }
    }

    /// What a call or a tail call calls.
    #[inline]
    pub fn callee(self) -> Option<Callee> {
        match self {
            Op::Call(callee) | Op::TailCall(callee) => Some(callee),
            _ => None,
        }
    }

    /// The effects that follow from the kind of quad alone; `None` where they depend on its operands or
    /// on a declaration.
    #[inline]
    pub(crate) fn fixed_effects(self) -> Option<Effects> {
        use Effects as E;
        Some(match self {
            Op::Copy | Op::DataRef(_) | Op::FuncRef(_) => E::empty(),
            Op::Jump(_) | Op::Branch { .. } | Op::Switch(_) | Op::Catch(_) | Op::Return | Op::End => {
                E::empty()
            }
            Op::Alloc => E::ALLOCATES | E::MAY_FAULT,
            Op::Load => E::READS_OBJECTS | E::MAY_FAULT,
            Op::Store | Op::Free => E::WRITES_OBJECTS | E::MAY_FAULT,
            Op::SetGlobal(_) => E::WRITES_GLOBALS,
            Op::Print => E::IO,
            Op::Trap => E::MAY_TRAP,
            Op::New(_) => E::ALLOCATES,
            Op::Test(_) => E::empty(),
            // It takes the exception that is in flight, so it can be neither removed, repeated nor moved.
            Op::Caught(_) => E::READS_OTHER | E::WRITES_OTHER,
            Op::Throw(tag, _) if tag.is_some() => E::MAY_THROW,
            Op::Throw(..) => E::MAY_THROW | E::MAY_TRAP,
            Op::NewArray(..) | Op::Length(_) | Op::Cast(..) => return None,
            Op::GetField(_) | Op::SetField(_) | Op::GetElement(_) | Op::SetElement(_) => return None,
            Op::Compute(_) | Op::LinearLoad(_) | Op::LinearStore(_) | Op::GetGlobal(_) => return None,
            Op::Call(_) | Op::TailCall(_) | Op::Intrinsic(_) => return None,
        })
    }
}

/// The exceptions that a handler catches, and so what its [`Op::Caught`] defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handles {
    /// All. It may define the exception, as an `exnref`.
    Any,
    /// Those with this tag. It defines their payload, and after that it may define the exception.
    Tag(TagId),
    /// The thrown objects that are of this record type. It defines the object.
    Instance(TypeId),
}

/// What a call calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function of the module.
    Direct(FuncId),
    /// The function reference in the last operand. It traps if that is null, or if its function
    /// [does not fit](crate::Declarations::fits_signature) the signature.
    Ref(SigId),
    /// The entry of a table that the last operand indexes. It traps as `Ref` does, or out of bounds.
    Table(TableId, SigId),
}

/// The immediates of a load or store of linear memory, which is little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Which memory.
    pub memory: MemoryId,
    /// How much is read or written. An integer may be wider than this.
    pub width: Width,
    /// Whether a narrow load extends the sign. False for every other access.
    pub signed: bool,
    /// The expected alignment, as a power of two. It is a hint with no meaning.
    pub align: u8,
    /// Added to the address, which is unsigned, without wrapping.
    pub offset: u32,
}

/// The size of an access to linear memory. As a number, it is the access's natural alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    /// One byte.
    Bits8,
    /// Two bytes.
    Bits16,
    /// Four bytes.
    Bits32,
    /// Eight bytes.
    Bits64,
    /// Sixteen bytes.
    Bits128,
}

impl Width {
    /// The size in bytes.
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }
}
