//! What a run must know of classes beyond their records.
//!
//! The reader leaves it in a section of the module, so that a program still runs once it has been optimised and
//! printed. Each line is one of these:
//!
//! | Line | Meaning |
//! |---|---|
//! | `class C I J` | `C` implements `I` and `J` |
//! | `interface I J` | `I` is an interface, and extends `J` |
//! | `defaults I` | `I` has default methods, and so is initialised with the classes that implement it |
//! | `irregular C.m()V` | A virtual call cannot pick or pass over this method by its name alone |

use std::fmt::Write;

use noak::AccessFlags;
use quad_ir::{CustomSection, Declarations, TypeId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::class::{Class, Key, Method};
use crate::descriptor::PRIMITIVES;
use crate::hierarchy::Hierarchy;
use crate::platform::{self, ARRAY_INTERFACES, OBJECT};

const SECTION: &str = "java.classes";

/// The section for `classes`, unless it would be empty.
pub fn describe_classes(classes: &[&Class<'_>], hierarchy: &Hierarchy<'_>) -> Option<CustomSection> {
    let is_virtual = |it: &Method<'_>| !it.flags.intersects(AccessFlags::STATIC | AccessFlags::PRIVATE);
    let is_open = |it: &Method<'_>| it.flags.intersects(AccessFlags::PUBLIC | AccessFlags::PROTECTED);
    let interfaces = classes.iter().filter(|class| class.is(AccessFlags::INTERFACE));
    let defaults: FxHashSet<&Key<'_>> =
        interfaces.flat_map(|class| class.bodies()).filter(|it| is_virtual(it.1)).map(|it| it.0).collect();
    let mut text = String::new();
    for class in classes {
        let is_interface = class.is(AccessFlags::INTERFACE);
        if is_interface || !class.interfaces.is_empty() {
            let names =
                Vec::from_iter([&class.name].into_iter().chain(&class.interfaces).map(String::as_str));
            _ = writeln!(text, "{} {}", if is_interface { "interface" } else { "class" }, names.join(" "));
        }
        let instance_methods =
            || class.methods.iter().filter(|(_, it)| !it.flags.contains(AccessFlags::STATIC));
        if is_interface && instance_methods().any(|(_, method)| method.body.is_some()) {
            _ = writeln!(text, "defaults {}", class.name);
        }
        let superclasses: Vec<_> = hierarchy.superclasses(&class.name).skip(1).collect();
        for (key, method) in instance_methods().filter(|(key, _)| key.0 != "<init>") {
            let fails_to_override = |above: &&Class<'_>| {
                above.methods.get(key).is_some_and(|inherited| {
                    let is_visible = is_open(inherited) || above.shares_package_with(class);
                    is_virtual(inherited) && !(is_virtual(method) && is_visible)
                })
            };
            if method.flags.contains(AccessFlags::NATIVE)
                || !is_virtual(method) && defaults.contains(key)
                || superclasses.iter().any(fails_to_override)
            {
                _ = writeln!(text, "irregular {}", method.full_name);
            }
        }
    }
    (!text.is_empty()).then(|| CustomSection { name: SECTION.to_owned(), bytes: text.into_bytes() })
}

/// The classes of a module, by name. An array type's name ends in `[]`.
#[derive(Default)]
pub struct Classes {
    pub types: FxHashMap<String, TypeId>,
    interfaces: FxHashMap<String, Vec<String>>,
    is_interface: FxHashSet<String>,
    pub with_defaults: FxHashSet<String>,
    pub irregular: FxHashSet<String>,
}

impl Classes {
    pub fn of(decls: &Declarations) -> Classes {
        let types = decls.types.iter().map(|(id, decl)| (decl.name.clone(), id)).collect();
        let mut classes = Classes { types, ..Classes::default() };
        for section in decls.custom_sections.iter().filter(|section| section.name == SECTION) {
            for (kind, rest) in
                String::from_utf8_lossy(&section.bytes).lines().filter_map(|it| it.split_once(' '))
            {
                match kind {
                    "defaults" => _ = classes.with_defaults.insert(rest.to_owned()),
                    "irregular" => _ = classes.irregular.insert(rest.to_owned()),
                    _ => {
                        let mut names = rest.split(' ').map(str::to_owned);
                        let name = names.next().unwrap_or_default();
                        classes.is_interface.extend((kind == "interface").then(|| name.clone()));
                        classes.interfaces.insert(name, names.collect());
                    }
                }
            }
        }
        classes
    }

    pub fn is_interface(&self, name: &str) -> bool {
        self.is_interface.contains(name)
    }

    /// Whether a class, or the innermost element of an array type, is in the input or is the platform's.
    pub fn is_known(&self, name: &str) -> bool {
        let name = name.trim_end_matches("[]");
        is_primitive(name)
            || self.types.contains_key(name)
            || self.is_interface(name)
            || platform::known(name).is_some()
    }

    /// The direct superinterfaces of a class or an interface.
    pub fn interfaces(&self, name: &str) -> Vec<&str> {
        match self.interfaces.get(name) {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => platform::known(name).map_or(Vec::new(), |known| known.interfaces.to_vec()),
        }
    }

    /// The direct superclass, unless that is `Object`.
    pub fn superclass<'d>(&self, name: &str, decls: &'d Declarations) -> Option<&'d str> {
        Some(&decls.types[decls.types[*self.types.get(name)?].supertype?].name)
    }

    /// A class or an interface, and all that it extends or implements.
    pub fn supertypes<'s>(&'s self, name: &'s str, decls: &'s Declarations) -> indexmap::IndexSet<&'s str> {
        let (mut found, mut next) = (indexmap::IndexSet::from([name]), 0);
        while let Some(&name) = found.get_index(next) {
            found.extend(self.superclass(name, decls).into_iter().chain(self.interfaces(name)));
            next += 1;
        }
        found
    }

    /// Whether an instance of `below` is one of `above` (JVMS 6.5, `checkcast`).
    pub fn is_assignable(&self, mut below: &str, mut above: &str, decls: &Declarations) -> bool {
        while let Some(elements) = below.strip_suffix("[]").zip(above.strip_suffix("[]")) {
            (below, above) = elements;
        }
        if below.ends_with("[]") {
            return above == OBJECT || ARRAY_INTERFACES.contains(&above);
        }
        if above == OBJECT { !is_primitive(below) } else { self.supertypes(below, decls).contains(above) }
    }
}

pub fn is_primitive(name: &str) -> bool {
    PRIMITIVES.iter().any(|it| it.1 == name) || crate::layout::BYTES.strip_suffix("[]") == Some(name)
}
