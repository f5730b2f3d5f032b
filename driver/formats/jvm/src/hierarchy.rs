//! Finds fields and methods among the loaded classes. A class that is not loaded may declare anything.

use noak::AccessFlags;
use quad_ir::{EntityRef, FuncId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::class::{Class, Key};
use crate::pool::Member;

/// A search gives up after this many ancestors, which also ends it in a circular hierarchy.
const MAX_ANCESTORS: usize = 256;

/// The loaded classes by name, each with the index of its first function.
#[derive(Default)]
pub struct Hierarchy<'c> {
    classes: FxHashMap<&'c str, (&'c Class<'c>, usize)>,
    function_count: usize,
}

/// Whether a search goes through interfaces as well as superclasses.
#[derive(Clone, Copy, PartialEq)]
enum Through {
    Superclasses,
    Interfaces,
}

impl<'c> Hierarchy<'c> {
    /// Adds a class, whose functions follow those of the classes before it. Gives false, and adds
    /// nothing, if there is a class of that name already.
    pub fn add(&mut self, class: &'c Class<'c>) -> bool {
        let is_new = !self.contains(&class.name);
        if is_new {
            self.classes.insert(&class.name, (class, self.function_count));
            self.function_count += class.bodies().count();
        }
        is_new
    }

    pub fn contains(&self, class: &str) -> bool {
        self.classes.contains_key(class)
    }

    /// The class that declares a field, and the field's flags.
    pub fn field(&self, member: &Member<'_>, is_static: bool) -> Option<(&'c str, AccessFlags)> {
        let through = if is_static { Through::Interfaces } else { Through::Superclasses };
        let mut known = self.lineage(&member.class, through).map_while(|class| class);
        known.find_map(|class| Some((class.name.as_str(), *class.fields.get(&key(member))?)))
    }

    /// The class that declares a static method with code, and the method's function.
    pub fn static_method(&self, member: &Member<'_>) -> Option<(&'c str, FuncId)> {
        let mut known = self.lineage(&member.class, Through::Superclasses).map_while(|class| class);
        let (class, index) =
            known.find_map(|class| Some((class, class.methods.get_index_of(&key(member))?)))?;
        let method = &class.methods[index];
        let body = method.body.as_ref().filter(|_| method.flags.contains(AccessFlags::STATIC))?;
        Some((&class.name, FuncId::new(self.classes[class.name.as_str()].1 + body.ordinal)))
    }

    /// Whether code of the class `user` may run a static initialiser by using the class `used`. While
    /// that code runs, its own class and superclasses need no initialising.
    pub fn may_initialize(&self, used: &str, user: &str) -> bool {
        let is_ready =
            |name: &str| self.lineage(user, Through::Superclasses).flatten().any(|it| it.name == name);
        let runs_code = |class: &Class<'_>| class.has_initializer() && !is_ready(&class.name);
        !is_ready(used) && self.lineage(used, Through::Interfaces).any(|class| class.is_none_or(runs_code))
    }

    /// A class and its ancestors in the order that the JVM searches them, with `None` for an unknown one.
    /// `Object` is left out unless it is loaded: it has no fields, and is always initialised.
    fn lineage<'s>(
        &'s self,
        class: &'s str,
        through: Through,
    ) -> impl Iterator<Item = Option<&'c Class<'c>>> {
        let mut pending: SmallVec<[&str; 8]> = smallvec![class];
        let mut seen = 0;
        std::iter::from_fn(move || {
            let name = std::iter::from_fn(|| pending.pop())
                .find(|&name| name != "java.lang.Object" || self.contains(name))?;
            seen += 1;
            let Some(&(class, _)) = self.classes.get(name) else { return Some(None) };
            if seen + class.interfaces.len() > MAX_ANCESTORS {
                pending.clear();
                return Some(None);
            }
            pending.extend(class.superclass.as_deref());
            if through == Through::Interfaces {
                pending.extend(class.interfaces.iter().rev().map(String::as_str));
            }
            Some(Some(class))
        })
    }
}

fn key<'m>(member: &'m Member<'_>) -> Key<'m> {
    (member.name.as_ref().into(), member.descriptor.as_ref().into())
}
