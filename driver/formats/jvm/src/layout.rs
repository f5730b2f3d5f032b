//! The types and globals that stand for classes and their fields.
//!
//! Passes take two records to be unrelated unless one is declared below the other. So a class is a record only if
//! all of its superclasses are known. Any other class, every interface and `Object` are `anyref`.

use noak::AccessFlags;
use quad_ir::{
    Const, Declarations, Export, Field, Global, GlobalId, GlobalSource, Heap, Init, Item, Managed, Shape,
    Signature, Type, TypeDecl, TypeId, Width,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::class::Class;
use crate::damage::Result;
use crate::descriptor::{self, PRIMITIVES, zero};
use crate::hierarchy::Hierarchy;
use crate::platform::{self, FAILURES, Kind, OBJECT, STRING};

/// A record repeats the fields that it inherits, and `new` has an operand for each, so both their number and their
/// names are limited. Intrinsics access the rest.
const MAX_FIELDS: usize = 256;
const MAX_NAME_BYTES: usize = 256;
/// Half of the types are left for arrays.
const MAX_RECORDS: usize = Managed::MAX_DECLARED / 2;

/// The array type above `byte[]` and `boolean[]`, which share their instructions.
pub const BYTES: &str = "byte_or_boolean[]";
/// The array type above all arrays of references.
pub const OBJECTS: &str = "java.lang.Object[]";

/// Where a field is kept.
#[derive(Clone, Copy)]
pub enum Home {
    /// In this record, at this index.
    Record(TypeId, u16),
    Global(GlobalId),
}

/// The records, arrays and globals of a module, by what they stand for.
pub struct Layout<'c> {
    /// Each class's record, and the class unless it is the platform's.
    records: FxHashMap<&'c str, (TypeId, Option<&'c Class<'c>>)>,
    /// By class and position in it.
    homes: FxHashMap<(&'c str, usize), Home>,
    /// The arrays of each primitive type, by its descriptor.
    arrays: FxHashMap<char, TypeId>,
    pub bytes: TypeId,
    pub objects: TypeId,
}

impl<'c> Layout<'c> {
    /// Declares the types and globals of `classes`.
    pub fn new(classes: &[&'c Class<'c>], hierarchy: &Hierarchy<'c>, decls: &mut Declarations) -> Layout<'c> {
        let bytes = declare_array(decls, BYTES, field("", "B", Type::INT), None);
        let objects = declare_array(decls, OBJECTS, field("", "L", Type::ANYREF), None);
        let arrays = PRIMITIVES.iter().map(|&(letter, name, ty)| {
            let (element, above) =
                (field("", &letter.to_string(), ty), "BZ".contains(letter).then_some(bytes));
            (letter, declare_array(decls, &format!("{name}[]"), element, above))
        });
        let (records, homes) = Default::default();
        let mut layout = Layout { records, homes, arrays: arrays.collect(), bytes, objects };

        let mentioned = classes.iter().flat_map(|class| class.platform_classes.iter().copied());
        let always = FAILURES.iter().map(|&(_, name)| name).chain([STRING]);
        for name in always.chain(mentioned).chain(classes.iter().map(|class| class.name.as_str())) {
            layout.declare_record(name, hierarchy, decls);
        }
        decls.is_throwing = true;
        decls.failures = FAILURES.iter().map(|&(failure, name)| (failure, layout.records[name].0)).collect();
        // A field may be of any class, so fields come once all classes have their types.
        for id in decls.types.keys() {
            layout.declare_fields(id, hierarchy, decls);
        }
        let mut names = FxHashSet::default();
        classes.iter().for_each(|class| layout.declare_globals(class, &mut names, decls));
        layout
    }

    /// Declares the records of a class and its superclasses, if those are all known.
    fn declare_record(&mut self, name: &'c str, hierarchy: &Hierarchy<'c>, decls: &mut Declarations) {
        let (mut missing, mut next) = (Vec::new(), name);
        let mut supertype = loop {
            if next == OBJECT && (name != OBJECT || !missing.is_empty()) {
                break None;
            } else if let Some(&(id, _)) = self.records.get(next) {
                break Some(id);
            }
            let (class, superclass) = match (platform::known(next), hierarchy.class(next)) {
                (Some(known), _) if known.kind != Kind::Interface => (None, known.superclass),
                (None, Some(class)) if hierarchy.extends_known_class(class) => {
                    (Some(class), class.superclass.as_deref())
                }
                _ => return,
            };
            if missing.len() >= TypeDecl::MAX_DEPTH {
                return;
            }
            missing.push((next, class));
            next = superclass.unwrap_or(OBJECT);
        };
        let depth = missing.len() + supertype.map_or(0, |id| decls.ancestors(id).count());
        if depth > TypeDecl::MAX_DEPTH || decls.types.len() > MAX_RECORDS {
            return;
        }
        for (name, class) in missing.into_iter().rev() {
            let id = declare_type(decls, name, Shape::Record(Vec::new()), supertype);
            decls.types[id].is_final = class.is_some_and(|class| class.is(AccessFlags::FINAL));
            self.records.insert(name, (id, class));
            supertype = Some(id);
        }
    }

    fn declare_fields(&mut self, id: TypeId, hierarchy: &Hierarchy<'c>, decls: &mut Declarations) {
        let TypeDecl { name, supertype, shape: Shape::Record(_), .. } = &decls.types[id] else { return };
        let mut fields = supertype.map_or(Vec::new(), |above| decls.types[above].shape.fields().to_vec());
        // Nothing extends the record of `Object`, which is only for its direct instances.
        let class = hierarchy.class(name).filter(|_| name != OBJECT);
        for (class, (position, ((name, descriptor), declared))) in
            class.into_iter().flat_map(|class| class.fields.iter().enumerate().map(move |it| (class, it)))
        {
            let fits = fields.len() < MAX_FIELDS && name.len() <= MAX_NAME_BYTES;
            if fits
                && !declared.flags.contains(AccessFlags::STATIC)
                && let Ok(ty) = self.value_type(descriptor, class)
            {
                let name = distinct(name, fields.len(), |name| fields.iter().any(|it| it.name == name));
                self.homes.insert((&class.name, position), Home::Record(id, fields.len() as u16));
                fields.push(field(&name, descriptor, ty));
            }
        }
        decls.types[id].shape = Shape::Record(fields);
    }

    /// Each is exported, because code outside the input may read and write it.
    fn declare_globals(
        &mut self,
        class: &'c Class<'c>,
        names: &mut FxHashSet<String>,
        decls: &mut Declarations,
    ) {
        for (position, ((name, descriptor), declared)) in class.fields.iter().enumerate() {
            if declared.flags.contains(AccessFlags::STATIC)
                && name.len().max(class.name.len()) <= MAX_NAME_BYTES
                && let Ok(ty) = self.value_type(descriptor, class)
                && let Some(first) = first_value(class, declared.constant, descriptor, ty)
            {
                let name = format!("{}.{name}", class.name);
                let name = distinct(&name, decls.globals.len(), |name| names.contains(name));
                let source = GlobalSource::Defined(Init::Const(first));
                let id = decls.globals.push(Global { name: name.clone(), ty, mutable: true, source });
                decls.exports.push(Export { name: name.clone(), item: Item::Global(id) });
                names.insert(name);
                self.homes.insert((&class.name, position), Home::Global(id));
            }
        }
    }

    /// Where the field at `position` of `class` is kept, unless only intrinsics can access it.
    pub fn home(&self, class: &'c Class<'c>, position: usize) -> Option<Home> {
        self.homes.get(&(class.name.as_str(), position)).copied()
    }

    /// The record of the class that `user` means by `name`.
    pub fn record(&self, name: &str, user: &Class<'_>) -> Option<TypeId> {
        let &(id, class) = self.records.get(name)?;
        class.is_none_or(|class| class.is_found_by(user)).then_some(id)
    }

    /// The type of the arrays whose elements have the primitive type `letter`, or else of all arrays of references.
    pub fn array(&self, letter: char) -> TypeId {
        self.arrays.get(&letter).copied().unwrap_or(self.objects)
    }

    /// The narrowest type that holds null and the instances of a class or an array type.
    pub fn class_type(&self, name: &str, user: &Class<'_>) -> Type {
        let id = match name.strip_prefix('[') {
            Some(element) => Some(self.array(element.chars().next().unwrap_or('L'))),
            None => self.record(name, user).filter(|_| name != OBJECT),
        };
        id.map_or(Type::ANYREF, |id| Type::object(Heap::Declared(id), true))
    }

    /// The register type for a field's descriptor.
    pub fn value_type(&self, descriptor: &str, user: &Class<'_>) -> Result<Type> {
        descriptor::field_type(descriptor, |name| self.class_type(&name.replace('/', "."), user))
    }

    /// The signature for a method's descriptor, with `receiver` first.
    pub fn signature(&self, descriptor: &str, receiver: Option<Type>, user: &Class<'_>) -> Result<Signature> {
        descriptor::method_signature(descriptor, receiver, |name| {
            self.class_type(&name.replace('/', "."), user)
        })
    }
}

/// The array type `name`, of references. It has the elements of `Object[]`, so that the two alias.
pub fn declare_object_array(decls: &mut Declarations, name: &str, objects: TypeId) -> TypeId {
    declare_array(decls, name, field("", "L", Type::ANYREF), Some(objects))
}

pub fn declare_type(decls: &mut Declarations, name: &str, shape: Shape, supertype: Option<TypeId>) -> TypeId {
    let name = name.to_owned();
    decls.types.push(TypeDecl { name, shape, supertype, is_final: false, continues_group: false })
}

fn declare_array(decls: &mut Declarations, name: &str, element: Field, supertype: Option<TypeId>) -> TypeId {
    declare_type(decls, name, Shape::Array(element), supertype)
}

/// Even a `final` field is mutable: constructors and reflection write it.
fn field(name: &str, descriptor: &str, ty: Type) -> Field {
    let packing = match descriptor {
        "Z" | "B" => Some(Width::Bits8),
        "C" | "S" => Some(Width::Bits16),
        _ => None,
    };
    Field { name: name.to_owned(), ty, packing, is_mutable: true }
}

/// `name`, with a number from `first` on after it if it is taken.
fn distinct(name: &str, first: usize, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (first..).map(|number| format!("{name}_{number}"));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).expect("numbers never end")
}

/// What a static field holds before its class's initialiser runs, unless that is a string.
fn first_value(class: &Class<'_>, constant: Option<u16>, descriptor: &str, ty: Type) -> Option<Const> {
    let Some(index) = constant else { return Some(zero(ty)) };
    let value = crate::pool::Pool::new(&class.file).number(index).filter(|value| value.ty() == ty)?;
    let narrowing = descriptor.chars().next().and_then(crate::method::Narrowing::of);
    narrowing.is_none_or(|narrowing| narrowing.keeps(value)).then_some(value)
}
