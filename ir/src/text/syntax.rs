//! The syntax tree.
//!
//! Expressions lie in one array in postfix order, so that inference and lowering are loops over a stack and
//! nothing recurses on nesting. A statement owns a run of that array, which holds its trees one after another.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::literal::Literal;
use super::words::LinearForm;
use crate::spellings::Spellings;
use crate::{
    CustomSection, Effects, Failure, Family, Field, Import, Memory, OnFailure, Operator, Signature, Table,
    Type, TypeId,
};

/// The declared types in order, each with its family and the offset of its name.
pub(super) type TypeNames = IndexMap<String, (Family, u32), FxBuildHasher>;

#[derive(Debug, Default)]
pub(super) struct Tree<'s> {
    pub source: &'s str,
    pub declarations: Vec<Declaration>,
    pub statements: Vec<Statement>,
    pub nodes: Vec<Node>,
    /// The bytes of each comment, in text order.
    pub comments: Vec<Range<u32>>,
    pub names: Spellings,
    /// Each literal with its text, which for a number lacks the sign.
    pub literals: Vec<(Literal, &'s str)>,
    pub calls: Vec<Call>,
    pub accesses: Vec<LinearAccess>,
    /// The labels in each φ, if it has any.
    pub phis: Vec<Vec<Node>>,
    /// For each point, the one that a jump to it goes to instead, or itself.
    pub points: Vec<Point>,
    /// An offset in each piece of code that was written in another notation, so that the tree does not show it.
    pub notations: Vec<u32>,
    pub types: TypeNames,
    /// What each `else throw` or the like says, by where its statement ends.
    pub failure_marks: FxHashMap<u32, OnFailure>,
    /// Whether anything shows that the text is about objects or exceptions.
    pub has_objects: bool,
    pub is_fragment: bool,
    /// Whether a syntax error cost a whole declaration.
    pub lacks_declarations: bool,
    /// Whether a syntax error cost a statement.
    pub lacks_statements: bool,
}

impl Tree<'_> {
    #[inline]
    pub fn name(&self, name: Name) -> &str {
        self.names.get(name.0)
    }

    /// The roots of the trees that lie in `range`, in order.
    #[inline]
    pub fn roots(&self, range: Range<usize>) -> SmallVec<[usize; 4]> {
        let mut roots = SmallVec::new();
        let mut end = range.end;
        while end > range.start {
            roots.push(end - 1);
            end -= self.nodes[end - 1].size as usize;
        }
        roots.reverse();
        roots
    }

    /// The nodes of the tree whose root is `node`.
    #[inline]
    pub fn subtree(&self, node: usize) -> Range<usize> {
        node + 1 - self.nodes[node].size as usize..node + 1
    }

    pub fn children(&self, node: usize) -> SmallVec<[usize; 4]> {
        self.roots(self.subtree(node).start..node)
    }

    #[inline]
    pub fn literal(&self, node: usize) -> Option<Literal> {
        match self.nodes[node].kind {
            Kind::Small(value) => Some(Literal::small(value)),
            Kind::Literal(index) => Some(self.literals[index as usize].0),
            _ => None,
        }
    }

    /// Splits a statement's nodes into its operands and the targets or labels that follow them.
    #[inline]
    pub fn split(&self, statement: &Statement) -> (Range<usize>, &[Node]) {
        let range = statement.nodes.start as usize..statement.nodes.end as usize;
        let nodes = &self.nodes[range.clone()];
        let last_operand = nodes.iter().rposition(|node| {
            !matches!(node.kind, Kind::Target(..) | Kind::Label(_) | Kind::Line(_) | Kind::Point(_))
        });
        let count = last_operand.map_or(0, |last| last + 1);
        (range.start..range.start + count, &nodes[count..])
    }

    /// The registers that a statement assigns, declares or lists.
    pub fn targets(&self, statement: &Statement) -> impl Iterator<Item = Name> {
        let name = |node: &Node| if let Kind::Target(name, _) = node.kind { Some(name) } else { None };
        self.split(statement).1.iter().filter_map(name)
    }
}

/// An index into [`Tree::names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name(pub u32);

impl Name {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub offset: u32,
    /// How many nodes its tree has.
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Reg(Name),
    /// `@name`
    Symbol(Name),
    /// `func name`
    FuncRef(Name),
    /// A decimal literal that fits an `int`.
    Small(i32),
    /// An index into [`Tree::literals`].
    Literal(u32),
    /// `(a: type)`
    Typed(Type),
    Operator {
        operator: Operator,
        notation: Notation,
        parenthesised: bool,
    },
    // The three logical words, where they steer a branch.
    AndThen,
    OrElse,
    Unless,
    /// `p[i]`
    Index,
    /// `a[i] signed`
    SignedIndex,
    /// `p.x`
    Field {
        name: Name,
        signed: bool,
    },
    /// `new T(a, b)`
    New(TypeId),
    /// `new T[length]`, or `new T[length] of value`.
    NewArray(TypeId),
    Length,
    /// `p is T`
    Test(Type),
    /// `p as T`
    Cast(Type),
    Caught(Handled),
    /// `*p`
    Deref,
    Alloc,
    Free,
    /// An index into [`Tree::accesses`].
    Linear(u32),
    /// An index into [`Tree::calls`]. An indirect call's first child is its target.
    Call(u32),
    /// `&x`
    Address(Name),
    /// An index into [`Tree::phis`].
    Phi(u32),
    /// A string that is printed.
    Text(Name),
    /// A register that is assigned or declared.
    Target(Name, Option<Type>),
    // Where a jump goes.
    Label(Name),
    Line(u32),
    Point(Point),
}

/// A place with no name, that a structured statement jumps to. It is an index into [`Tree::points`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Point(pub u32);

impl Kind {
    pub fn operator(operator: Operator) -> Kind {
        Kind::Operator { operator, notation: Notation::Plain, parenthesised: false }
    }
}

/// What follows `caught`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Handled {
    Any,
    /// A tag, or else a type.
    Named(Name),
    Type(TypeId),
}

/// How an `and` or an `or` was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Notation {
    /// `&`, and any other operator.
    Plain,
    /// `and`, which short-circuits in a condition and is `&` elsewhere.
    Word,
    /// `&&`, which is like `and` but never works on the bits of an integer.
    Doubled,
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    pub callee: Callee,
    /// How many children the node has.
    pub children: usize,
    pub arguments: Arguments,
    /// What follows `->`.
    pub results: Option<Vec<Type>>,
    /// What follows `type`.
    pub declared: Option<TypeId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arguments {
    /// In parentheses.
    Listed,
    /// From earlier `param` statements: this many, or all of them.
    Stacked(Option<u32>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Callee {
    Direct(Name),
    /// `f(a)`, with no `call`.
    Bare(Name),
    Ref,
    Table(Selector),
    Intrinsic {
        name: Name,
        immediates: Name,
        effects: Effects,
    },
}

/// A memory or a table.
#[derive(Clone, Copy, Debug)]
pub(super) enum Selector {
    Named(Name),
    Numbered(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LinearAccess {
    pub form: &'static LinearForm,
    pub memory: Option<Selector>,
    pub align: u8,
    pub offset: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Statement {
    pub kind: Action,
    pub span: Range<u32>,
    pub nodes: Range<u32>,
}

/// What a statement does. Each variant shows its trees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Label(Name),
    Line(u32),
    Point(Point),
    /// `skip`
    Nothing,
    /// `d7:`, on the line of an assignment.
    Definition(Name),
    /// Targets.
    Declare,
    /// Targets: a fragment's inputs, or what is live at its end.
    Live(Side),
    /// A value, then its targets. There are none if it is computed only for its effects.
    Assign,
    /// A reference, an index and a value.
    Store,
    /// A reference and a value.
    StoreThrough,
    /// An object and a value.
    SetField(Name),
    /// A value.
    SetGlobal(Name),
    /// A value.
    Param,
    /// Values.
    Print,
    /// A label.
    Goto,
    /// A condition, then one label or two.
    If,
    /// An index, then labels.
    Switch {
        has_else: bool,
    },
    /// Labels.
    Catch {
        has_else: bool,
    },
    /// The payload of this tag, or one value. Then labels.
    Throw(Option<Name>),
    /// Values.
    Return,
    /// A call.
    TailCall,
    Trap,
}

impl Action {
    /// Whether this only marks the statement after it.
    #[inline]
    pub fn is_prefix(self) -> bool {
        matches!(self, Action::Label(_) | Action::Line(_) | Action::Definition(_))
    }

    /// Whether control never reaches the next statement from this one, whatever its labels are.
    pub fn never_goes_on(self) -> bool {
        use Action::*;
        matches!(
            self,
            Goto | Return | TailCall | Throw(_) | Trap | Switch { has_else: true } | Catch { has_else: true }
        )
    }
}

/// An end of a fragment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    In,
    Out,
}

#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub kind: Declared,
    /// For a function with a body, this stops at the opening brace.
    pub span: Range<u32>,
}

#[derive(Clone, Debug)]
pub(super) enum Declared {
    Function(FunctionSyntax),
    Global {
        name: Name,
        ty: Option<Type>,
        mutable: bool,
        init: Option<Value>,
        import: Option<Import>,
    },
    Data {
        name: Name,
        ty: Option<Type>,
        cells: Cells,
    },
    Memory(Memory),
    Table(Table, Option<Value>),
    Type(TypeSyntax),
    Tag {
        name: Name,
        signature: Signature,
        import: Option<Import>,
    },
    Export(String, Exported),
    Start(Name),
    Bytes(SegmentHead, Vec<u8>),
    Elements(SegmentHead, Type, Vec<Value>),
    Section(CustomSection),
    MustFree,
    Sealed,
    Throwing,
    /// `on null throw T`
    Failure(Failure, TypeId),
    /// `module objects`
    Objects,
}

#[derive(Clone, Debug)]
pub(super) struct TypeSyntax {
    pub name: Name,
    pub supertype: Option<TypeId>,
    pub is_final: bool,
    pub continues_group: bool,
    pub shape: ShapeSyntax,
}

#[derive(Clone, Debug)]
pub(super) enum ShapeSyntax {
    /// The fields that are new, narrowed or renamed.
    Record(Vec<FieldSyntax>),
    Array(Field),
    Func(Signature),
}

#[derive(Clone, Debug)]
pub(super) struct FieldSyntax {
    pub field: Field,
    /// Its name in the supertype, if that is another.
    pub inherited: Option<Name>,
    pub offset: u32,
}

#[derive(Clone, Debug)]
pub(super) struct FunctionSyntax {
    pub name: Name,
    pub exported: bool,
    /// Each with its offset. Only a function with no body may leave out the names. A type is `None` until it
    /// has been inferred.
    pub params: Vec<(Option<Name>, Option<Type>, u32)>,
    pub results: Vec<Option<Type>>,
    /// Whether the text says what the results are, even if only with `-> void`.
    pub lists_results: bool,
    pub declared: Option<TypeId>,
    pub code: Code,
}

impl FunctionSyntax {
    /// The types of its parameters, and then of its results.
    pub fn types(&self) -> impl Iterator<Item = Option<Type>> {
        self.params.iter().map(|param| param.1).chain(self.results.iter().copied())
    }

    pub fn types_mut(&mut self) -> impl Iterator<Item = &mut Option<Type>> {
        self.params.iter_mut().map(|param| &mut param.1).chain(&mut self.results)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Code {
    /// Its statements, and the offset of the closing brace.
    Body(Range<usize>, u32),
    External(Option<Import>),
    Untranslated(Vec<u8>),
}

/// What a declaration gives as a value.
#[derive(Clone, Debug)]
pub(super) enum Value {
    Node(usize),
    Untranslated(Vec<u8>),
}

#[derive(Clone, Debug)]
pub(super) enum Cells {
    Text(String),
    List(Vec<Value>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Exported {
    Func(Name),
    Global(Name),
    Memory(Selector),
    Table(Selector),
    Tag(Name),
}

#[derive(Clone, Debug)]
pub(super) struct SegmentHead {
    pub name: Option<String>,
    /// The target and the offset of an active segment.
    pub active: Option<(Selector, Value)>,
    pub is_declared: bool,
}
