//! The type section, and the IR's type for each of a module's.
//!
//! Most modules have only [basic](crate::types) types, and are read with plain signatures and no declared type. Any
//! other is read as *typed*: every entry of its type section is then declared. WebAssembly compares recursion
//! groups by structure and the IR compares types by name, so groups that the validator finds equal are declared once.

use std::collections::hash_map::Entry;

use quad_ir::{
    Declarations, EntityRef, Family, Field, Heap, Managed, Shape, SigId, Signature, Type, TypeDecl, TypeId,
    Width,
};
use rustc_hash::FxHashMap;
use wasmparser::types::{CoreTypeId, TypesRef};
use wasmparser::{
    CompositeInnerType, FieldType, HeapType, StorageType, SubType, TypeSectionReader, UnpackedIndex, ValType,
};

use crate::types;

pub struct Types {
    pub is_typed: bool,
    /// The signature at each index that has a function type.
    signatures: Vec<Option<SigId>>,
    /// A nullable reference to the type at each index, if the module is typed.
    references: Vec<Type>,
    /// The same for the validator's identifiers.
    canonical: FxHashMap<CoreTypeId, Type>,
    /// Every type that a value can have, sorted, so that a block can borrow its one result as a list.
    all: Vec<Type>,
}

impl Types {
    pub fn new(is_typed: bool) -> Types {
        let (signatures, references, canonical) = Default::default();
        let mut this = Types { is_typed, signatures, references, canonical, all: types::basic().collect() };
        this.list(
            types::ABSTRACT.map(|(family, heap, ..)| Managed { family, heap, is_nullable: true }.into()),
        );
        this
    }

    /// Reads the section of a module that is not typed. Gives whether that was enough.
    pub fn read_basic(
        &mut self,
        section: TypeSectionReader<'_>,
        decls: &mut Declarations,
    ) -> wasmparser::Result<bool> {
        let signatures = types::basic_signatures(section)?.into_iter();
        self.signatures = signatures.map(|it| it.map(|it| decls.signatures.intern(it))).collect();
        Ok(self.signatures.iter().all(Option::is_some))
    }

    /// Declares the types that the validator has just read. Gives the first index of each, unless there are too many.
    pub fn declare(&mut self, checked: TypesRef<'_>, decls: &mut Declarations) -> Option<Vec<u32>> {
        let mut distinct = Vec::new();
        for index in 0..checked.core_type_count_in_module() {
            let id = checked.core_type_at_in_module(index);
            if let Entry::Vacant(entry) = self.canonical.entry(id) {
                let is_func = matches!(checked[id].composite_type.inner, CompositeInnerType::Func(_));
                let family = if is_func { Family::Func } else { Family::Object };
                let position = Some(distinct.len()).filter(|&count| count < Managed::MAX_DECLARED)?;
                let heap = Heap::Declared(TypeId::new(position));
                entry.insert(Managed { family, heap, is_nullable: true }.into());
                distinct.push((index, id));
            }
            self.references.push(self.canonical[&id]);
        }
        let mut previous = None;
        for &(_, id) in &distinct {
            let group = Some(checked.rec_group_id_of(id));
            let shape = self.shape(&checked[id], decls)?;
            decls.types.push(TypeDecl {
                name: String::new(),
                shape,
                supertype: checked.supertype_of(id).and_then(|above| self.canonical[&above].declared()),
                is_final: checked[id].is_final,
                continues_group: std::mem::replace(&mut previous, group) == group,
            });
        }
        let signature = |reference: &Type| match decls.types[reference.declared()?].shape {
            Shape::Func(signature) => Some(signature),
            _ => None,
        };
        self.signatures = self.references.iter().map(signature).collect();
        self.list(self.references.clone());
        Some(distinct.into_iter().map(|(index, _)| index).collect())
    }

    fn shape(&self, ty: &SubType, decls: &mut Declarations) -> Option<Shape> {
        let field = |field: &FieldType| {
            let (ty, packing) = match field.element_type {
                StorageType::I8 => (Type::INT, Some(Width::Bits8)),
                StorageType::I16 => (Type::INT, Some(Width::Bits16)),
                StorageType::Val(ty) => (self.value(ty)?, None),
            };
            Some(Field { name: String::new(), ty, packing, is_mutable: field.mutable })
        };
        let list = |types: &[ValType]| types.iter().map(|&ty| self.value(ty)).collect::<Option<_>>();
        Some(match &ty.composite_type.inner {
            CompositeInnerType::Struct(it) => {
                Shape::Record(it.fields.iter().map(field).collect::<Option<_>>()?)
            }
            CompositeInnerType::Array(it) => Shape::Array(field(&it.0)?),
            CompositeInnerType::Func(it) => Shape::Func(decls.signatures.intern(Signature {
                params: list(it.params())?,
                results: list(it.results())?,
                declared: Some(decls.types.next_key()),
            })),
            CompositeInnerType::Cont(_) => return None,
        })
    }

    fn list(&mut self, references: impl IntoIterator<Item = Type>) {
        self.all.extend(references.into_iter().flat_map(|ty| [ty, ty.with_null(false)]));
        self.all.sort_unstable();
    }

    /// The IR's type for `ty`. There is none if the module has to be read again, as typed.
    #[inline]
    pub fn value(&self, ty: ValType) -> Option<Type> {
        match ty {
            ValType::Ref(ty) if self.is_typed => self.reference(ty.heap_type(), ty.is_nullable()),
            _ => types::from_basic(ty),
        }
    }

    /// The same, as a list of one.
    pub fn value_as_list(&self, ty: ValType) -> Option<&[Type]> {
        Some(std::slice::from_ref(&self.all[self.all.binary_search(&self.value(ty)?).ok()?]))
    }

    /// A reference to `heap`, in a typed module.
    pub fn reference(&self, heap: HeapType, is_nullable: bool) -> Option<Type> {
        let nullable = match heap {
            HeapType::Abstract { ty, .. } if self.is_typed => {
                let &(family, heap, ..) = types::ABSTRACT.iter().find(|row| row.2 == ty)?;
                Managed { family, heap, is_nullable }.into()
            }
            HeapType::Concrete(UnpackedIndex::Module(index)) => *self.references.get(index as usize)?,
            HeapType::Concrete(UnpackedIndex::Id(id)) => *self.canonical.get(&id)?,
            _ => return None,
        };
        Some(nullable.with_null(is_nullable))
    }

    /// The type of `ref.null heap`.
    pub fn null(&self, heap: HeapType) -> Option<Type> {
        // This one came with exceptions, and is no sign of typed references.
        if !self.is_typed && wasmparser::RefType::new(true, heap)? == wasmparser::RefType::NULLEXNREF {
            return Some(Type::EXNREF);
        }
        let ty = self.value(wasmparser::RefType::new(true, heap)?.into())?;
        Some(if self.is_typed { types::bottom(ty) } else { ty })
    }

    /// The type at an index, in a typed module.
    pub fn declared(&self, index: u32) -> Option<TypeId> {
        self.references.get(index as usize)?.declared()
    }

    /// The signature at an index that has a function type.
    #[inline]
    pub fn signature(&self, index: u32) -> Option<SigId> {
        *self.signatures.get(index as usize)?
    }
}
