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
pub struct Hierarchy<'c> {
    classes: FxHashMap<&'c str, (&'c Class<'c>, usize)>,
}

/// Whether a search goes through interfaces as well as superclasses.
#[derive(Clone, Copy, PartialEq)]
enum Through {
    Superclasses,
    Interfaces,
}

impl<'c> Hierarchy<'c> {
    /// The classes have distinct names, and their functions are numbered in their order.
    pub fn new(classes: impl Iterator<Item = &'c Class<'c>>) -> Hierarchy<'c> {
        let mut next = 0;
        let numbered = classes.map(|class| {
            let first = next;
            next += class.bodies().count();
            (class.name.as_str(), (class, first))
        });
        Hierarchy { classes: numbered.collect() }
    }

    /// Whether code of the class `user` can name the class `used` without an error. That loads all of its
    /// superclasses and superinterfaces (JVMS 5.3.5), unless they are those of the running code.
    pub fn resolves(&self, used: &str, user: &Class<'_>) -> bool {
        let loads = || {
            self.lineage(used, Through::Interfaces).all(|it| it.is_some_and(|class| self.may_derive(class)))
        };
        let Some((class, _)) = self.classes.get(used) else { return false };
        class.is_visible_to(user) && (self.is_ready(used, &user.name) || loads())
    }

    /// Whether those direct supertypes of `class` that are loaded allow it as a subtype.
    fn may_derive(&self, class: &Class<'_>) -> bool {
        let superclass = class.superclass.iter().map(|name| (name, false));
        superclass.chain(class.interfaces.iter().map(|name| (name, true))).all(|(name, is_interface)| {
            self.classes.get(name.as_str()).is_none_or(|(parent, _)| {
                parent.is_visible_to(class)
                    && parent.is(AccessFlags::INTERFACE) == is_interface
                    && !parent.is(AccessFlags::FINAL)
                    && parent.permitted.as_ref().is_none_or(|permitted| permitted.contains(&class.name))
            })
        })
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

    /// Whether code of the class `user` may run a static initialiser by using the class `used`.
    pub fn may_initialize(&self, used: &str, user: &str) -> bool {
        let runs_code = |class: &Class<'_>| class.has_initializer() && !self.is_ready(&class.name, user);
        !self.is_ready(used, user)
            && self.lineage(used, Through::Interfaces).any(|class| class.is_none_or(runs_code))
    }

    /// While code of the class `user` runs, that class and its superclasses are loaded and initialised.
    fn is_ready(&self, class: &str, user: &str) -> bool {
        self.lineage(user, Through::Superclasses).flatten().any(|it| it.name == class)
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
                .find(|&name| name != "java.lang.Object" || self.classes.contains_key(name))?;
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
