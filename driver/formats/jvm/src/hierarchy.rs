//! Finds fields and methods among the loaded classes. A class that is not loaded may declare anything.

use noak::AccessFlags;
use quad_ir::{EntityRef, FuncId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::class::{Class, Key, Method};
use crate::descriptor;
use crate::platform::{self, Kind, OBJECT};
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

/// A class or an interface that a search meets.
#[derive(Clone, Copy)]
enum Ancestor<'c> {
    Loaded(&'c Class<'c>),
    /// A class of the platform, whose members are not known.
    Platform,
    Unknown,
}

impl<'c> Ancestor<'c> {
    fn loaded(self) -> Option<&'c Class<'c>> {
        if let Ancestor::Loaded(class) = self { Some(class) } else { None }
    }

    /// Whether it is the platform's, or is loaded and passes `test`.
    fn is_known_and(self, test: impl Fn(&Class<'_>) -> bool) -> bool {
        matches!(self, Ancestor::Platform) || self.loaded().is_some_and(test)
    }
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

    pub fn class(&self, name: &str) -> Option<&'c Class<'c>> {
        self.classes.get(name).map(|&(class, _)| class)
    }

    /// Whether code of the class `user` can name the class or array type `used` without an error. That loads all
    /// of its superclasses and superinterfaces (JVMS 5.3.5), unless they are those of the running code.
    pub fn resolves(&self, used: &str, user: &Class<'_>) -> bool {
        let element = used.trim_start_matches('[');
        let used = match descriptor::class_name(element) {
            _ if element.len() == used.len() => used,
            Some(class) => class,
            None => return descriptor::PRIMITIVES.iter().any(|it| element.chars().eq([it.0])),
        };
        let loads = || {
            self.lineage(used, Through::Interfaces).all(|it| it.is_known_and(|class| self.may_derive(class)))
        };
        let Some(class) = self.class(used) else { return platform::known(used).is_some() };
        class.is_visible_to(user) && (self.is_ready(used, &user.name) || loads())
    }

    /// Whether `class` is no interface, and its direct superclass is known to allow it as a subclass.
    pub fn extends_known_class(&self, class: &Class<'_>) -> bool {
        !class.is(AccessFlags::INTERFACE)
            && class.superclass.as_ref().is_some_and(|name| self.allows(name, false, class) == Some(true))
    }

    /// Whether those direct supertypes of `class` that are known allow it as a subtype.
    fn may_derive(&self, class: &Class<'_>) -> bool {
        let superclass = class.superclass.iter().map(|name| (name, false));
        (superclass.chain(class.interfaces.iter().map(|name| (name, true))))
            .all(|(name, is_interface)| self.allows(name, is_interface, class) != Some(false))
    }

    /// Whether `child` may extend or implement `parent`, if that is known.
    fn allows(&self, parent: &str, as_interface: bool, child: &Class<'_>) -> Option<bool> {
        let Some(parent) = self.class(parent) else {
            let kind = platform::known(parent)?.kind;
            return Some(kind != Kind::Final && (kind == Kind::Interface) == as_interface);
        };
        Some(
            parent.is_visible_to(child)
                && parent.is(AccessFlags::INTERFACE) == as_interface
                && !parent.is(AccessFlags::FINAL)
                && parent.permitted.as_ref().is_none_or(|permitted| permitted.contains(&child.name)),
        )
    }

    /// The class that declares a field, and the field's position there.
    pub fn field(&self, member: &Member<'_>, is_static: bool) -> Option<(&'c Class<'c>, usize)> {
        let through = if is_static { Through::Interfaces } else { Through::Superclasses };
        let mut known = self.lineage(&member.class, through).map_while(Ancestor::loaded);
        known.find_map(|class| Some((class, class.fields.get_index_of(&key(member))?)))
    }

    /// Whether `user` may access a member of `owner` that has `flags` (JVMS 5.4.4).
    pub fn may_access(&self, owner: &Class<'_>, flags: AccessFlags, user: &Class<'_>) -> bool {
        if flags.contains(AccessFlags::PRIVATE) {
            return self.nest_host(owner) == self.nest_host(user);
        }
        flags.contains(AccessFlags::PUBLIC)
            || owner.shares_package_with(user)
            || flags.contains(AccessFlags::PROTECTED) && self.is_ready(&owner.name, &user.name)
    }

    fn nest_host<'s>(&'s self, class: &'s Class<'_>) -> &'s str {
        let host = class.nest_host.as_ref().and_then(|host| self.class(host));
        let host =
            host.filter(|host| host.nest_members.contains(&class.name) && host.shares_package_with(class));
        host.map_or(&class.name, |host| &host.name)
    }

    /// The method like `member` that the class `start` declares or inherits from a superclass, with its class.
    pub fn method(&self, start: &str, member: &Member<'_>) -> Option<(&'c Class<'c>, &'c Method<'c>)> {
        let mut known = self.superclasses(start);
        known.find_map(|class| Some((class, &class.methods[class.methods.get_index_of(&key(member))?])))
    }

    /// A class and its superclasses, as far as they are loaded.
    pub fn superclasses<'s>(&'s self, class: &'s str) -> impl Iterator<Item = &'c Class<'c>> {
        self.lineage(class, Through::Superclasses).map_while(Ancestor::loaded)
    }

    /// The function of a method of `class`, if it has code.
    pub fn function(&self, class: &Class<'_>, method: &Method<'_>) -> Option<FuncId> {
        Some(FuncId::new(self.classes[class.name.as_str()].1 + method.body.as_ref()?.ordinal))
    }

    /// Whether the JVM may call `finalize` on an instance of `class`, and so see one that nothing else does.
    pub fn has_finalizer(&self, class: &str) -> bool {
        let key = ("finalize".into(), "()V".into());
        self.superclasses(class)
            .any(|it| platform::known(&it.name).is_none() && it.methods.contains_key(&key))
    }

    /// Whether code of the class `user` may run a static initialiser by using the class `used`.
    pub fn may_initialize(&self, used: &str, user: &str) -> bool {
        let is_inert = |class: &Class<'_>| !class.has_initializer() || self.is_ready(&class.name, user);
        !self.is_ready(used, user)
            && !self.lineage(used, Through::Interfaces).all(|it| it.is_known_and(is_inert))
    }

    /// While code of the class `user` runs, that class and its superclasses are loaded and initialised.
    pub fn is_ready(&self, class: &str, user: &str) -> bool {
        self.lineage(user, Through::Superclasses).filter_map(Ancestor::loaded).any(|it| it.name == class)
    }

    /// A class and its ancestors in the order that the JVM searches them. `Object` and the platform's interfaces
    /// are left out unless they are loaded: they have no fields, and need no initialising.
    fn lineage<'s>(&'s self, class: &'s str, through: Through) -> impl Iterator<Item = Ancestor<'c>> {
        let mut pending: SmallVec<[&str; 8]> = smallvec![class];
        let mut seen = 0;
        std::iter::from_fn(move || {
            loop {
                let name = pending.pop()?;
                let class = self.class(name);
                seen += 1;
                if seen + class.map_or(0, |class| class.interfaces.len()) > MAX_ANCESTORS {
                    pending.clear();
                    return Some(Ancestor::Unknown);
                }
                if let Some(class) = class {
                    pending.extend(class.superclass.as_deref());
                    if through == Through::Interfaces {
                        pending.extend(class.interfaces.iter().rev().map(String::as_str));
                    }
                    return Some(Ancestor::Loaded(class));
                }
                let Some(known) = platform::known(name) else { return Some(Ancestor::Unknown) };
                if name != OBJECT && known.kind != Kind::Interface {
                    pending.extend(known.superclass);
                    return Some(Ancestor::Platform);
                }
            }
        })
    }
}

fn key<'m>(member: &'m Member<'_>) -> Key<'m> {
    (member.name.as_ref().into(), member.descriptor.as_ref().into())
}
