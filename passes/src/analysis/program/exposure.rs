//! What the outside of a module can reach by name.
//!
//! It can call `main`, the start function and whatever is exported. A module that has none of these is a
//! library, in which every function is exported.
//!
//! It can read and write a global that is imported or exported. The `.quad` language has no way to export
//! just one, so there all globals and data are shared as soon as any outside code has a part in the run:
//! in a fragment, in a library, beside an `export func` and beside an `extern func` that is not an import.
//! Otherwise only the program writes them, though whoever called `main` may look at what it left there.
//! A module that lists its exports by name hides the rest of its globals altogether.

use quad_ir::{
    DataId, Declarations, FuncDecl, FuncId, GlobalId, GlobalSource, Init, Item, Origin, Placement, Selection,
};

/// The declarations that the outside can name.
#[derive(Clone, Debug)]
pub struct Exposure {
    named: Selection,
    shares_state: bool,
}

impl Exposure {
    /// What `decls` lays open.
    pub fn new(decls: &Declarations) -> Exposure {
        let mut named = Selection::default();
        let functions = || decls.functions.iter();
        let entries = functions().filter(|(_, decl)| decl.exported || decl.name == "main");
        named.functions.extend(entries.map(|(id, _)| id).chain(decls.start));
        let is_library = named.functions.is_empty() && decls.exports.is_empty();

        let shares_functions = decls.is_sealed || is_library || decls.is_fragment;
        if shares_functions {
            named.functions.extend(decls.functions.keys());
        }
        let is_foreign = |decl: &FuncDecl| {
            decl.exported && decl.name != "main" && decls.exports.is_empty()
                || decl.origin == Origin::External(None)
        };
        let shares_state = shares_functions || decls.functions.values().any(is_foreign);
        if shares_state {
            named.globals.extend(decls.globals.keys());
            named.data.extend(decls.data.keys());
        }
        for export in &decls.exports {
            match export.item {
                Item::Func(id) => named.functions.extend([id]),
                Item::Global(id) => named.globals.extend([id]),
                Item::Memory(_) | Item::Table(_) | Item::Tag(_) => {}
            }
        }
        Exposure { named, shares_state }
    }

    /// Whether the outside can name all that is not a function, exported or not.
    pub fn shares_state(&self) -> bool {
        self.shares_state
    }

    /// Whether the outside can name a function.
    pub fn has_function(&self, id: FuncId) -> bool {
        self.named.functions.contains(id)
    }

    /// Whether the outside can name a global. It also reaches an imported one, by its own name for it.
    pub fn has_global(&self, id: GlobalId) -> bool {
        self.named.globals.contains(id)
    }

    /// Whether the outside can name a datum.
    pub fn has_data(&self, id: DataId) -> bool {
        self.named.data.contains(id)
    }
}

/// The position of the first segment that fills an imported table. From then on the outside can call the
/// module's functions, even if a later segment traps and the rest are never applied.
pub(crate) fn first_leak(decls: &Declarations) -> Option<usize> {
    let is_imported = |table| decls.tables[table].import.is_some();
    (decls.segments.elements.iter())
        .position(|segment| matches!(segment.placement, Placement::Active(table, _) if is_imported(table)))
}

/// Every value that is worked out at instantiation.
pub(crate) fn inits(decls: &Declarations) -> impl Iterator<Item = &Init> {
    let globals = decls.globals.values().filter_map(|global| match &global.source {
        GlobalSource::Defined(init) => Some(init),
        GlobalSource::Imported(_) => None,
    });
    globals.chain(decls.tables.values().flat_map(|table| &table.initial)).chain(segment_inits(decls))
}

/// The offsets of segments, and the entries that they can put in tables.
fn segment_inits(decls: &Declarations) -> impl Iterator<Item = &Init> {
    fn offset<Target>(placement: &Placement<Target>) -> Option<&Init> {
        if let Placement::Active(_, offset) = placement { Some(offset) } else { None }
    }
    let elements = decls.segments.elements.iter().filter(|segment| segment.placement != Placement::Declared);
    let bytes = decls.segments.bytes.iter().filter_map(|segment| offset(&segment.placement));
    bytes.chain(elements.flat_map(|segment| offset(&segment.placement).into_iter().chain(&segment.items)))
}
