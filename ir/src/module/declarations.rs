//! What a module declares: functions, globals, data and intrinsics.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{CustomSection, Export, Failure, Import, Init, Memory, Segments, Table, Tag, TypeDecl};
use crate::{
    Callee, Const, DataId, Effects, FuncId, GlobalId, IntrinsicId, MemoryId, SigId, TableId, TagId, Type,
    TypeId,
};

/// Everything in a module but the functions' bodies. Functions have distinct names, and so have types, tags,
/// and globals and data together.
#[derive(Clone, Debug, Default, Hash)]
pub struct Declarations {
    /// The functions, with bodies or without.
    pub functions: PrimaryMap<FuncId, FuncDecl>,
    /// The global variables.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The runs of constant cells.
    pub data: PrimaryMap<DataId, Data>,
    /// The record, array and function types. Each comes after its supertype.
    pub types: PrimaryMap<TypeId, TypeDecl>,
    /// The kinds of exception.
    pub tags: PrimaryMap<TagId, Tag>,
    /// The record type that each failure throws, as a new object whose fields are zero or null. A failure that is
    /// not here throws something that only a handler of everything catches.
    pub failures: BTreeMap<Failure, TypeId>,
    /// The intrinsics that quads may use.
    pub intrinsics: Interner<IntrinsicId, Intrinsic>,
    /// The signatures of functions and of indirect calls.
    pub signatures: Interner<SigId, Signature>,
    /// Whether the module is one function that was written with no `func`.
    pub is_fragment: bool,
    /// Whether memory that is still allocated when `main` returns is a fault, as it is in Bril.
    pub must_free: bool,
    /// Whether quads on objects usually throw when they fail, as Java's do. Each says so itself, so this only
    /// spares text from marking them.
    pub is_throwing: bool,

    /// The linear memories.
    pub memories: PrimaryMap<MemoryId, Memory>,
    /// The tables of references.
    pub tables: PrimaryMap<TableId, Table>,
    /// What memories and tables are filled from.
    pub segments: Segments,
    /// What the host may reach, and under which names.
    pub exports: Vec<Export>,
    /// The function that runs when the module is instantiated.
    pub start: Option<FuncId>,
    /// Sections that the optimiser carries along unread.
    pub custom_sections: Vec<CustomSection>,
    /// Whether the module holds something unread that may refer to any declaration by its index. If so,
    /// declarations keep their places and signatures, and any of them may be used from outside.
    pub is_sealed: bool,
}

impl Declarations {
    /// Adds a function's declaration.
    pub fn declare(&mut self, name: &str, signature: Signature, origin: Origin) -> FuncId {
        let signature = self.signatures.intern(signature);
        self.functions.push(FuncDecl { name: name.to_owned(), signature, origin, exported: false })
    }

    /// The function called `name`. This searches them all.
    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(_, decl)| decl.name == name).map(|(id, _)| id)
    }

    /// The signature of a function.
    #[inline]
    pub fn signature(&self, id: FuncId) -> &Signature {
        &self.signatures[self.functions[id].signature]
    }

    /// The signature that a call expects, without an indirect call's target.
    #[inline]
    pub fn callee_signature(&self, callee: Callee) -> &Signature {
        match callee {
            Callee::Direct(id) => self.signature(id),
            Callee::Ref(signature) | Callee::Table(_, signature) => &self.signatures[signature],
        }
    }
}

/// A table in which equal values share one key.
#[derive(Clone, Debug)]
pub struct Interner<K, V>(IndexSet<V, FxBuildHasher>, std::marker::PhantomData<K>);

impl<K, V> Default for Interner<K, V> {
    fn default() -> Self {
        Interner(IndexSet::default(), std::marker::PhantomData)
    }
}

impl<K, V: std::hash::Hash> std::hash::Hash for Interner<K, V> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.as_slice().hash(state);
    }
}

impl<K: EntityRef, V: Eq + std::hash::Hash> Interner<K, V> {
    /// The key of `value`, which is added if it is new.
    pub fn intern(&mut self, value: V) -> K {
        K::new(self.0.insert_full(value).0)
    }

    /// The key of `value`, if it is there.
    pub fn find(&self, value: &V) -> Option<K> {
        self.0.get_index_of(value).map(K::new)
    }

    /// The value of `key`, if it is there.
    pub fn get(&self, key: K) -> Option<&V> {
        self.0.get_index(key.index())
    }

    /// Every key and value, in the order of their adding.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (K, &V)> {
        self.0.iter().enumerate().map(|(index, value)| (K::new(index), value))
    }
}

impl<K: EntityRef, V> std::ops::Index<K> for Interner<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

/// What a function takes and gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The types of its parameters.
    pub params: Vec<Type>,
    /// The types of its results.
    pub results: Vec<Type>,
    /// The declared function type that this is, if any. That sets it apart from others with the same parameters
    /// and results, and may give it a supertype.
    pub declared: Option<TypeId>,
}

impl Signature {
    /// One that is no declared type.
    pub fn new(params: Vec<Type>, results: Vec<Type>) -> Signature {
        Signature { params, results, declared: None }
    }
}

/// A function as its callers see it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FuncDecl {
    /// Its name.
    pub name: String,
    /// Its signature.
    pub signature: SigId,
    /// Where its code is.
    pub origin: Origin,
    /// Whether it was written `export func`.
    pub exported: bool,
}

/// Where a function's code is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// In the module's bodies.
    Defined,
    /// Elsewhere, under this name if it is a WebAssembly import.
    External(Option<Import>),
    /// In the interpreter and every runtime.
    Builtin(Builtin),
    /// In these bytes, which a reader could not translate and its writer puts back.
    Untranslated(Vec<u8>),
}

impl Origin {
    /// What a call may do, without looking at any code.
    pub fn effects(&self) -> Effects {
        match self {
            Origin::Builtin(Builtin::Exit) => Effects::IO | Effects::MAY_NOT_RETURN,
            Origin::Builtin(Builtin::Read) => Effects::IO | Effects::MAY_TRAP,
            Origin::Builtin(_) => Effects::IO,
            _ => Effects::all(),
        }
    }
}

/// A function that every program may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// `putchar(c)` writes a `char`, or the low byte of an `int`.
    Putchar,
    /// `getchar() -> int` reads a byte, or gives -1 at the end of the input.
    Getchar,
    /// `exit(status: int)` ends the program.
    Exit,
    /// `read x` skips white space and reads a decimal `int`, and the byte after it. It traps if there is none.
    Read,
    /// Writes numbers, `bool`s and `char`s as `print` does, with nothing between or after them.
    Write,
}

/// A variable that all functions share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    /// Its name, without the `@`.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Whether it may be assigned.
    pub mutable: bool,
    /// Where its first value comes from.
    pub source: GlobalSource,
}

/// Where a global's first value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GlobalSource {
    /// The module sets it.
    Defined(Init),
    /// The host provides it. Two imported globals may be one and the same.
    Imported(Import),
}

/// Cells that are never written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Data {
    /// Its name, without the `@`.
    pub name: String,
    /// The type of a reference to it.
    pub ty: Type,
    /// The cells.
    pub cells: Vec<Const>,
}

/// An operation that the optimiser knows only by its signature and effects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    /// Its name, such as `memory.copy`.
    pub name: String,
    /// Its immediates, as text. Only the format's reader and writer understand it, but for the declarations that
    /// are [named](Intrinsic::named) in it.
    pub immediates: String,
    /// Its operands and results.
    pub signature: Signature,
    /// All that it may do.
    pub effects: Effects,
}

impl Intrinsic {
    /// One that gives the `long` `value`, which no pass may rely on.
    pub fn opaque(value: i64) -> Intrinsic {
        let signature = Signature { params: Vec::new(), results: vec![Type::LONG], declared: None };
        Intrinsic {
            name: "opaque".into(),
            immediates: value.to_string(),
            signature,
            effects: Effects::empty(),
        }
    }

    /// What it gives, if it is [opaque](Intrinsic::opaque).
    pub fn as_opaque(&self) -> Option<Const> {
        let Signature { params, results, .. } = &self.signature;
        let is_opaque = self.name == "opaque" && params.is_empty() && *results == [Type::LONG];
        is_opaque.then(|| self.immediates.parse().ok().map(Const::long)).flatten()
    }
}
