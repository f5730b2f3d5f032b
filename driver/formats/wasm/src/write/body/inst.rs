//! The stack code that the stages hand on: first in basic blocks, then as one structured list.

use std::ops::Range;

use cranelift_entity::entity_impl;
use quad_ir::{
    Access, Block, Callee, Const, Declarations, EntitySet, FuncId, Function, GlobalId, Groups, Handles,
    IntrinsicId, Member, Operator, PrimaryMap, Reg, SecondaryMap, Shape, SigId, TagId, Type, TypeId,
};

use super::handlers::Exceptions;
use crate::exceptions::payload;
use crate::notes::Features;
use crate::types::machine;

/// The function being compiled.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub decls: &'a Declarations,
    pub func: &'a Function,
    pub results: &'a [Type],
    /// Whether size matters more than speed.
    pub small: bool,
    pub features: Features,
    /// `None` if the function neither throws nor catches.
    pub exceptions: Option<&'a Exceptions<'a>>,
}

/// Something that needs a local. The parameters are the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Var(u32);
entity_impl!(Var, "var");

/// A `block`, `loop` or `if`. The function's own is the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);
entity_impl!(Label, "label");

impl Label {
    pub const FUNCTION: Label = Label(0);
}

/// An instruction. Its types are those of the machine, so none is `bool` or `char`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inst {
    /// What is left of one that was deleted. It has no encoding.
    Nothing,
    Get(Var),
    Set(Var),
    Tee(Var),
    Drop,
    Const(Const),
    Compute(Operator, Type),
    /// `eqz` or `ref.is_null`.
    IsZero(Type),
    Load(Type, Access),
    Store(Type, Access),
    GetGlobal(GlobalId),
    SetGlobal(GlobalId),
    FuncRef(FuncId),
    Call(Callee),
    TailCall(Callee),
    Intrinsic(IntrinsicId),
    Object(Object),
    /// The next instruction has the handlers of this block. It has no encoding.
    Guarded(Block),
    /// The start of a handler, which pushes what was caught.
    Caught(Block),
    Throw(TagId),
    ThrowRef,
    /// The legacy form's, of what this handler caught.
    Rethrow(Block),
    Unreachable,
    Return,
    /// A `block`, or what its [`Role`] says. A plain one is written only if something branches to it.
    Block(Label),
    Loop(Label),
    If(Label),
    /// It also comes before each clause of a legacy `try`.
    Else(Label),
    End(Label),
    Br(Label),
    BrIf(Label),
    /// With the type that it leaves. Its label takes no value.
    BrOnNull(Label, Type),
    BrOnNonNull(Label),
    /// The start and end of its labels in [`Code::tables`].
    BrTable(u32, u32),
}

/// An instruction of GC or of typed references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// `struct.new` or `array.new_fixed`, with this many operands.
    New(TypeId, u32),
    NewArray(TypeId),
    NewDefault(TypeId),
    /// Of a field or an element.
    Read(Member),
    Write(Member),
    Length,
    /// `ref.eq`
    Same,
    Test(Type),
    /// `ref.cast` or `ref.as_non_null`, to a subtype. One that cannot fail is only for the validator.
    Cast {
        from: Type,
        to: Type,
        may_fail: bool,
    },
    /// Casts the target of a call to its signature.
    CastTarget(SigId),
}

impl Object {
    /// How many values it pops and pushes.
    pub fn arity(self, decls: &Declarations) -> (usize, usize) {
        let index = |id: TypeId| usize::from(matches!(decls.types[id].shape, Shape::Array(_)));
        match self {
            Object::New(_, count) => (count as usize, 1),
            Object::NewDefault(id) => (index(id), 1),
            Object::Read(member) => (1 + index(member.owner), 1),
            Object::Write(member) => (2 + index(member.owner), 0),
            Object::NewArray(_) | Object::Same => (2, 1),
            Object::Length | Object::Test(_) | Object::Cast { .. } | Object::CastTarget(_) => (1, 1),
        }
    }

    /// Whether it is `ref.as_non_null`.
    pub fn is_null_check(self) -> bool {
        matches!(self, Object::Cast { from, to, .. } if from.with_null(false) == to)
    }
}

impl Inst {
    /// How many values it pops and pushes, leaving aside those that go to a label.
    #[inline]
    pub fn arity(self, source: Source<'_>) -> (usize, usize) {
        use Inst::*;
        match self {
            Get(_) | Const(_) | GetGlobal(_) | FuncRef(_) => (0, 1),
            Set(_) | Drop | SetGlobal(_) | ThrowRef | If(_) | BrIf(_) | BrTable(..) => (1, 0),
            Tee(_) | IsZero(_) | Load(..) => (1, 1),
            BrOnNull(..) => (1, 1),
            BrOnNonNull(_) => (1, 0),
            Store(..) => (2, 0),
            Compute(operator, _) => (operator.info().arity, 1),
            Call(callee) | TailCall(callee) => {
                let signature = source.decls.callee_signature(callee);
                let target = usize::from(!matches!(callee, Callee::Direct(_)));
                (
                    signature.params.len() + target,
                    if self == Call(callee) { signature.results.len() } else { 0 },
                )
            }
            Intrinsic(id) => {
                let signature = &source.decls.intrinsics[id].signature;
                (signature.params.len(), signature.results.len())
            }
            Object(object) => object.arity(source.decls),
            Caught(handler) => (0, source.func.landing(handler).map_or(0, |quad| quad.defs.len())),
            Throw(tag) => (payload(source.decls, Handles::Tag(tag)).len(), 0),
            Guarded(_) | Rethrow(_) => (0, 0),
            Return => (source.results.len(), 0),
            Nothing | Unreachable | Block(_) | Loop(_) | Else(_) | End(_) | Br(_) => (0, 0),
        }
    }

    /// The variable that it reads or writes.
    #[inline]
    pub fn var(self) -> Option<Var> {
        match self {
            Inst::Get(var) | Inst::Set(var) | Inst::Tee(var) => Some(var),
            _ => None,
        }
    }

    /// Whether control never reaches the next instruction.
    #[inline]
    pub fn diverges(self) -> bool {
        use Inst::*;
        matches!(
            self,
            Br(_) | BrTable(..) | Return | TailCall(_) | Unreachable | Throw(_) | ThrowRef | Rethrow(_)
        )
    }

    /// Whether it may throw to a handler of its own function.
    pub fn may_throw(self, exceptions: &Exceptions<'_>) -> bool {
        match self {
            Inst::Call(callee) => exceptions.may_throw(callee),
            _ => matches!(self, Inst::Throw(_) | Inst::ThrowRef | Inst::Rethrow(_)),
        }
    }

    /// Whether it starts or ends a stretch of straight code.
    #[inline]
    pub fn is_control(self) -> bool {
        use Inst::*;
        matches!(self, BrOnNull(..) | BrOnNonNull(_) | Caught(_))
            || self.diverges()
            || matches!(self, Block(_) | Loop(_) | If(_) | Else(_) | End(_) | BrIf(_))
    }

    /// The comparison that gives the opposite answer, if this is one and has one.
    #[inline]
    pub fn negated(self) -> Option<Inst> {
        let Inst::Compute(test, ty) = self else { return None };
        Some(Inst::Compute(test.negated(ty)?, ty))
    }
}

/// The variables, and where they are live.
pub struct Variables {
    /// The register that each stands for, which gives its type and its name.
    pub regs: PrimaryMap<Var, Reg>,
    pub params: usize,
    /// Those that are live where each block starts, unless there are too many to list.
    pub live_in: Option<Groups<Block, Var>>,
    /// Those that are set only where a branch has ruled out null.
    pub never_null: EntitySet<Var>,
}

impl Variables {
    #[inline]
    pub fn type_of(&self, source: Source<'_>, var: Var) -> Type {
        let ty = machine(source.func.type_of(self.regs[var]));
        if self.never_null.contains(var) { ty.with_null(false) } else { ty }
    }
}

/// Where the code of a basic block lies. It leaves on the stack what its terminator needs.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    /// Where the code for the terminator starts. The stack is empty there.
    pub exit: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Stack code in basic blocks. It has no control instructions: the function's terminators stand for them.
pub struct Blocks {
    pub insts: Vec<Inst>,
    pub spans: SecondaryMap<Block, Span>,
    pub vars: Variables,
}

/// What is known of a label.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    /// The basic block that a branch to it goes to; `None` for the way out of the function.
    pub target: Option<Block>,
    pub is_loop: bool,
    /// False for a `block` that nothing branches to.
    pub is_needed: bool,
    /// The value that it leaves on the stack.
    pub result: Option<Type>,
    pub role: Role,
}

/// What a `block` has to do with exceptions.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Plain,
    /// A `try_table` branches to it, with what this handler catches.
    Landing(Block),
    /// It is a `try_table`. These are the start and end of its clauses' labels in [`Code::tables`].
    TryTable(u32, u32),
    /// It is a legacy `try`, with these first and last clauses.
    Try(Block, Block),
    /// It is a legacy `try` that ends in `delegate`.
    Delegate(Label),
}

/// Structured stack code, without the function's last `end`.
pub struct Code {
    pub insts: Vec<Inst>,
    pub scopes: PrimaryMap<Label, Scope>,
    pub tables: Vec<Label>,
    pub vars: Variables,
}

impl Code {
    /// Whether a branch to `label` takes a value with it.
    #[inline]
    pub fn carries(&self, label: Label) -> bool {
        self.scopes[label].result.is_some() && !self.scopes[label].is_loop
    }

    /// Puts each new instruction before the old one at its position. Those with one position keep their order.
    pub fn insert(&mut self, mut additions: Vec<(u32, Inst)>) {
        additions.sort_by_key(|&(position, _)| position);
        let mut end = self.insts.len();
        self.insts.resize(end + additions.len(), Inst::Nothing);
        for (earlier, (position, inst)) in additions.into_iter().enumerate().rev() {
            let position = position as usize;
            self.insts.copy_within(position..end, position + earlier + 1);
            self.insts[position + earlier] = inst;
            end = position;
        }
    }
}

/// How many bytes an unsigned number takes.
#[inline]
pub fn unsigned_size(value: u64) -> u32 {
    (u64::BITS - (value | 1).leading_zeros()).div_ceil(7)
}

/// How many bytes a signed number takes.
#[inline]
pub fn signed_size(value: i64) -> u32 {
    (u64::BITS + 1 - (value ^ value >> 63).leading_zeros()).div_ceil(7)
}
