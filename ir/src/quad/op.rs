//! The kinds of quad.

use super::{Effects, Operator};
use crate::{Block, DataId, FuncId, GlobalId, IntrinsicId, JumpTable, MemoryId, SigId, TableId};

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
    /// Follows a quad that may throw. Goes to the first target if it did not, and else to one of the
    /// others, its handlers. The quad's results must not be live in a handler, since it did not define them.
    Catch(JumpTable),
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
        matches!(self, Jump(_) | Branch { .. } | Switch(_) | Catch(_) | Return | TailCall(_) | Trap | End)
    }

    /// Whether this writes its last operand to a cell, to linear memory or to a global.
    #[inline]
    pub fn is_store(self) -> bool {
        matches!(self, Op::Store | Op::LinearStore(_) | Op::SetGlobal(_))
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
            Op::Compute(_) | Op::LinearLoad(_) | Op::LinearStore(_) | Op::GetGlobal(_) => return None,
            Op::Call(_) | Op::TailCall(_) | Op::Intrinsic(_) => return None,
        })
    }
}

/// What a call calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function of the module.
    Direct(FuncId),
    /// The `funcref` in the last operand. It traps if that is null or has another signature.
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
