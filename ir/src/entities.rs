//! The indices that name things. Each is a key into a flat table of a function or a module.

use cranelift_entity::{EntityRef, entity_impl};

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// A typed pseudo-register of one function.
    Reg "reg",
    /// A basic block of one function.
    Block "block",
    /// A quad of one function. It stays the same when other quads are inserted, moved or removed.
    QuadId "quad",
    /// The list of targets of one `switch`, `catch` or `throw`.
    JumpTable "targets",
    /// A function of the module, with or without a body.
    FuncId "func",
    /// A function signature.
    SigId "sig",
    /// A global variable.
    GlobalId "global",
    /// A run of constant cells.
    DataId "data",
    /// A declared record, array or function type.
    TypeId "type",
    /// A kind of exception.
    TagId "tag",
    /// An operation that is known only by its declared effects.
    IntrinsicId "intrinsic",
}

/// These are narrow so that they fit in a quad beside other immediates.
macro_rules! narrow_entities {
    ($($(#[$doc:meta])* $name:ident($int:ty),)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub $int);

        impl EntityRef for $name {
            fn new(index: usize) -> Self {
                Self(index.try_into().expect("readers refuse more than the index can hold"))
            }

            fn index(self) -> usize {
                self.0.into()
            }
        }
    )*};
}

narrow_entities! {
    /// A linear memory.
    MemoryId(u8),
    /// A table of references.
    TableId(u16),
}

impl TypeId {
    pub(crate) const fn from_index(index: u32) -> TypeId {
        TypeId(index)
    }
}
