//! Where one part of a module names a declaration. Finding what is used and renumbering it share this one walk.

use cranelift_entity::EntityRef;

use super::{
    Data, Declarations, ElementSegment, FuncDecl, Global, GlobalSource, Init, InitStep, Item, Placement,
    Shape, Signature, Table, Tag, TypeDecl,
};
use crate::{
    Callee, Const, DataId, FuncId, GlobalId, Handles, IntrinsicId, MemoryId, Op, SigId, TableId, TagId, Type,
    TypeId,
};

/// The lists that declarations are numbered in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DeclKind {
    Function,
    Global,
    Data,
    Tag,
    Table,
    Memory,
    ByteSegment,
    ElementSegment,
    Type,
    Signature,
    Intrinsic,
}

impl DeclKind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [DeclKind; 11] = {
        use DeclKind::*;
        [Function, Global, Data, Tag, Table, Memory, ByteSegment, ElementSegment, Type, Signature, Intrinsic]
    };

    /// The declaration of this kind at a position.
    #[inline]
    pub fn at(self, index: usize) -> Decl {
        Decl { kind: self, index }
    }
}

/// A declaration of any kind. Each kind's own identifier converts to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decl {
    /// Its list.
    pub kind: DeclKind,
    /// Its position there.
    pub index: usize,
}

impl Decl {
    /// Its identifier, of the type that goes with its kind.
    #[inline]
    pub fn id<K: EntityRef>(self) -> K {
        K::new(self.index)
    }
}

/// Something that may name declarations.
pub trait Mentions: Clone {
    /// Replaces each declaration that this names by the one of its kind at the position that `new` gives.
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize);

    /// Shows `visit` each declaration that this names.
    #[inline]
    fn each_mention(&self, visit: &mut impl FnMut(Decl)) {
        self.clone().renumber(&mut |decl| {
            visit(decl);
            decl.index
        });
    }
}

impl Declarations {
    /// How many declarations there are of one kind.
    pub fn count(&self, kind: DeclKind) -> usize {
        match kind {
            DeclKind::Function => self.functions.len(),
            DeclKind::Global => self.globals.len(),
            DeclKind::Data => self.data.len(),
            DeclKind::Tag => self.tags.len(),
            DeclKind::Table => self.tables.len(),
            DeclKind::Memory => self.memories.len(),
            DeclKind::ByteSegment => self.segments.bytes.len(),
            DeclKind::ElementSegment => self.segments.elements.len(),
            DeclKind::Type => self.types.len(),
            DeclKind::Signature => self.signatures.iter().len(),
            DeclKind::Intrinsic => self.intrinsics.iter().len(),
        }
    }

    /// The declarations of one kind, in order.
    pub fn all(&self, kind: DeclKind) -> impl Iterator<Item = Decl> + use<> {
        (0..self.count(kind)).map(move |index| kind.at(index))
    }

    /// Shows `visit` what a declaration names. A function's body is no part of its declaration.
    pub fn each_mention(&self, decl: Decl, visit: &mut impl FnMut(Decl)) {
        match decl.kind {
            DeclKind::Function => visit(self.functions[decl.id()].signature.into()),
            DeclKind::Global => self.globals[decl.id()].each_mention(visit),
            DeclKind::Data => self.data[decl.id()].ty.each_mention(visit),
            DeclKind::Tag => self.tags[decl.id()].each_mention(visit),
            DeclKind::Table => self.tables[decl.id()].each_mention(visit),
            DeclKind::Memory => {}
            DeclKind::ByteSegment => self.segments.bytes[decl.index].placement.each_mention(visit),
            DeclKind::ElementSegment => self.segments.elements[decl.index].each_mention(visit),
            DeclKind::Type => self.types[decl.id()].each_mention(visit),
            DeclKind::Signature => self.signatures[decl.id()].each_mention(visit),
            DeclKind::Intrinsic => self.intrinsics[decl.id()].each_mention(visit),
        }
    }
}

macro_rules! identifiers {
    ($($id:ident: $kind:ident),*) => {$(
        impl From<$id> for Decl {
            #[inline]
            fn from(id: $id) -> Decl {
                DeclKind::$kind.at(id.index())
            }
        }

        impl Mentions for $id {
            #[inline]
            fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
                *self = $id::new(new((*self).into()));
            }
        }
    )*};
}

identifiers!(
    FuncId: Function, GlobalId: Global, DataId: Data, TagId: Tag, TableId: Table, MemoryId: Memory,
    TypeId: Type, SigId: Signature, IntrinsicId: Intrinsic
);

/// For structures that name what some of their fields do.
macro_rules! through_fields {
    ($($name:ident: $($field:ident)*;)*) => {$(
        impl Mentions for $name {
            fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
                $(self.$field.renumber(new);)*
            }
        }
    )*};
}

through_fields! {
    FuncDecl: signature;
    Global: ty source;
    Data: ty cells;
    Tag: signature;
    Table: element initial;
    ElementSegment: placement element items;
    TypeDecl: shape supertype;
    Signature: params results declared;
}

impl<T: Mentions> Mentions for Option<T> {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        self.iter_mut().for_each(|it| it.renumber(new));
    }
}

impl<T: Mentions> Mentions for Vec<T> {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        self.iter_mut().for_each(|it| it.renumber(new));
    }
}

impl Mentions for Type {
    #[inline]
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        *self = self.map_declared(|id| TypeId::new(new(id.into())));
    }
}

impl Mentions for Const {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        let mut ty = self.ty();
        ty.renumber(new);
        *self = if self.is_undef() { Const::undef(ty) } else { Const::from_bits(ty, self.bits()) };
    }
}

impl Mentions for Op {
    #[inline]
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        use Op::*;
        match self {
            Call(callee) | TailCall(callee) => match callee {
                Callee::Direct(id) => id.renumber(new),
                Callee::Ref(signature) => signature.renumber(new),
                Callee::Table(table, signature) => {
                    table.renumber(new);
                    signature.renumber(new);
                }
            },
            FuncRef(id) => id.renumber(new),
            GetGlobal(id) | SetGlobal(id) => id.renumber(new),
            DataRef(id) => id.renumber(new),
            LinearLoad(access) | LinearStore(access) => access.memory.renumber(new),
            Intrinsic(id) => id.renumber(new),
            New(id) | NewArray(id, _) | Caught(Handles::Instance(id)) => id.renumber(new),
            GetField(it) | SetField(it) | GetElement(it) | SetElement(it) => it.owner.renumber(new),
            Test(ty) | Cast(ty, _) => ty.renumber(new),
            Caught(Handles::Tag(id)) => id.renumber(new),
            Throw(tag, _) => *tag = tag.map(|id| TagId::new(new(id.into()))).into(),
            Copy | Compute(_) | Alloc | Free | Load | Store | Print | Length(_) | Caught(Handles::Any) => {}
            Jump(_) | Branch { .. } | Switch(_) | Catch(_) | Return | Trap | End => {}
        }
    }
}

impl Mentions for Init {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        match self {
            Init::Const(value) => value.renumber(new),
            Init::Global(id) => id.renumber(new),
            Init::Func(id) => id.renumber(new),
            Init::Expression(steps) => steps.renumber(new),
            Init::Untranslated(_) => {}
        }
    }
}

impl Mentions for InitStep {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        match self {
            InitStep::Const(value) => value.renumber(new),
            InitStep::Global(id) => id.renumber(new),
            InitStep::Func(id) => id.renumber(new),
            InitStep::New(id, _) | InitStep::NewArray(id) => id.renumber(new),
            InitStep::Intrinsic(id) => id.renumber(new),
            InitStep::Compute(_) => {}
        }
    }
}

impl Mentions for GlobalSource {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        if let GlobalSource::Defined(init) = self {
            init.renumber(new);
        }
    }
}

impl<Target: Mentions> Mentions for Placement<Target> {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        if let Placement::Active(target, offset) = self {
            target.renumber(new);
            offset.renumber(new);
        }
    }
}

impl Mentions for Shape {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        match self {
            Shape::Record(fields) => fields.iter_mut().for_each(|field| field.ty.renumber(new)),
            Shape::Array(element) => element.ty.renumber(new),
            Shape::Func(signature) => signature.renumber(new),
        }
    }
}

impl Mentions for Item {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        match self {
            Item::Func(id) => id.renumber(new),
            Item::Global(id) => id.renumber(new),
            Item::Memory(id) => id.renumber(new),
            Item::Table(id) => id.renumber(new),
            Item::Tag(id) => id.renumber(new),
        }
    }
}
