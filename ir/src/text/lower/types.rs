//! Declares types and tags, and finds fields and tags by name.

use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::{Checked, Symbols};
use crate::text::problem::Problem;
use crate::text::syntax::{Declared, FieldSyntax, Handled, Name, ShapeSyntax, TypeSyntax};
use crate::{EntityRef, Field, Handles, Import, Shape, SigId, Signature, Tag, TagId, TypeDecl, TypeId};

impl Symbols<'_> {
    /// Declares every type. Nothing else can be checked if one is wrong.
    pub fn declare_types(&mut self) -> Checked {
        let mut offsets = Vec::new();
        for declaration in &self.tree.declarations {
            let offset = declaration.span.start;
            match &declaration.kind {
                Declared::Type(syntax) => {
                    offsets.push(offset);
                    self.declare_type(syntax, offset)?;
                }
                &Declared::Failure(failure, id) if self.decls.failures.insert(failure, id).is_some() => {
                    return Err(Problem::at(offset, "an earlier line says what this failure throws"));
                }
                _ => {}
            }
        }
        crate::verify::check_types(&self.decls).map_err(|(id, cause)| Problem::at(offsets[id.index()], cause))
    }

    fn declare_type(&mut self, syntax: &TypeSyntax, offset: u32) -> Checked {
        let (id, name) = (self.decls.types.next_key(), self.tree.name(syntax.name).to_owned());
        let &TypeSyntax { supertype, is_final, continues_group, .. } = syntax;
        if supertype.is_some_and(|above| above >= id) {
            return Err(Problem::at(offset, format!("`{name}` must come after the type that it extends")));
        }
        if supertype.is_some_and(|above| self.decls.ancestors(above).nth(TypeDecl::MAX_DEPTH).is_some()) {
            return Err(Problem::at(
                offset,
                format!("a type has at most {} supertypes", TypeDecl::MAX_DEPTH),
            ));
        }
        if continues_group && id.index() == 0 {
            return Err(Problem::at(
                offset,
                "`and` joins a type to the one before it, but this is the first",
            ));
        }
        let shape = match &syntax.shape {
            ShapeSyntax::Record(own) => {
                let inherited = supertype.map_or(&[][..], |above| self.decls.types[above].shape.fields());
                let fields = self.record_fields(inherited, own, offset)?;
                let names = fields.iter().map(|field| self.tree.names.find(&field.name).map(Name));
                self.fields.extend((0..=u16::MAX).zip(names).filter_map(|(at, it)| Some(((id, it?), at))));
                Shape::Record(fields)
            }
            ShapeSyntax::Array(element) => Shape::Array(element.clone()),
            ShapeSyntax::Func(signature) => Shape::Func(
                self.decls.signatures.intern(Signature { declared: Some(id), ..signature.clone() }),
            ),
        };
        self.decls.types.push(TypeDecl { name, shape, supertype, is_final, continues_group });
        Ok(())
    }

    /// A field that has the name of an inherited one, or renames it, takes its place. Others come after those.
    fn record_fields(&self, inherited: &[Field], own: &[FieldSyntax], offset: u32) -> Checked<Vec<Field>> {
        let mut fields = inherited.to_vec();
        let mut places: FxHashMap<&str, usize> =
            inherited.iter().map(|it| it.name.as_str()).zip(0..).collect();
        let mut names = FxHashSet::default();
        for FieldSyntax { field, inherited, offset } in own {
            let old_name = inherited.map(|name| self.tree.name(name));
            match (places.remove(old_name.unwrap_or(&field.name)), old_name) {
                (Some(place), _) => fields[place] = field.clone(),
                (None, None) => fields.push(field.clone()),
                (None, Some(name)) => {
                    return Err(Problem::at(*offset, format!("no inherited field is called `{name}`")));
                }
            }
        }
        if fields.len() > u16::MAX.into() {
            return Err(Problem::at(offset, "a record has at most 65,535 fields"));
        }
        if let Some(Field { name, .. }) = fields.iter().find(|field| !names.insert(&field.name)) {
            let last = own.iter().rfind(|it| it.field.name == *name).map_or(offset, |it| it.offset);
            return Err(Problem::at(last, format!("two fields are called `{name}`")));
        }
        Ok(fields)
    }

    pub fn declare_tag(
        &mut self,
        name: Name,
        signature: &Signature,
        import: &Option<Import>,
        at: u32,
    ) -> Checked {
        let fits = self.check_declared(signature, at);
        let (word, signature) = (self.tree.name(name), self.decls.signatures.intern(signature.clone()));
        let id = self.decls.tags.push(Tag { name: word.to_owned(), signature, import: import.clone() });
        match self.tags.insert(name, id) {
            Some(_) => Err(Problem::at(at, format!("the tag `{word}` is declared twice"))),
            None => fits,
        }
    }

    /// Checks that a signature is that of the type that it claims.
    pub fn check_declared(&self, signature: &Signature, offset: u32) -> Checked {
        match signature.declared {
            Some(id) if self.signature_of(id).map(|it| &self.decls.signatures[it]) != Some(signature) => {
                let name = &self.decls.types[id].name;
                Err(Problem::at(offset, format!("the parameters and results are not those of `{name}`")))
            }
            _ => Ok(()),
        }
    }

    pub fn signature_of(&self, id: TypeId) -> Option<SigId> {
        if let Shape::Func(signature) = self.decls.types[id].shape { Some(signature) } else { None }
    }

    pub fn tag(&self, name: Name, offset: u32) -> Checked<TagId> {
        self.tags.get(&name).copied().ok_or_else(|| {
            let word = self.tree.name(name);
            let hint = match self.tree.types.contains_key(word) {
                true => format!("to throw an object, write `throw new {word}(…)`"),
                false => format!("declare it with `tag {word}(int)`"),
            };
            Problem::at(offset, format!("unknown tag `{word}`"))
                .hint(hint)
                .suggesting(word, self.decls.tags.values().map(|tag| tag.name.as_str()))
        })
    }

    pub fn handles(&self, handled: Handled, offset: u32) -> Checked<Handles> {
        match handled {
            Handled::Any => Ok(Handles::Any),
            Handled::Type(id) => Ok(Handles::Instance(id)),
            Handled::Named(name) => match self.tree.types.get_index_of(self.tree.name(name)) {
                Some(index) if !self.tags.contains_key(&name) => Ok(Handles::Instance(TypeId::new(index))),
                _ => self.tag(name, offset).map(Handles::Tag),
            },
        }
    }
}
