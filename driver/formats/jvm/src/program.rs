//! Translates classes in parallel, and joins them into one module in their given order.

use std::borrow::Cow;

use noak::AccessFlags;
use quad_ir::{
    Declarations, Diagnostic, EntityRef, Function, Interner, Intrinsic, IntrinsicId, Managed, Module,
    OnFailure, Op, Origin, Type,
};
use rayon::iter::Either::{Left, Right};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::class::Class;
use crate::damage::{Damage, Result};
use crate::hierarchy::Hierarchy;
use crate::layout::{self, Layout, OBJECTS};
use crate::link::{Linker, NEW_OBJECT_ARRAY};
use crate::{descriptor, method, runtime};

/// A class file.
pub struct Source<'a> {
    /// Its name in the archive, if it is in one.
    pub entry: Option<String>,
    /// Where the JVM sees it in the archive, such as `com/example/App.class`.
    pub path: String,
    pub bytes: Result<Cow<'a, [u8]>>,
}

impl Source<'_> {
    fn read(&self) -> Result<Class<'_>> {
        Class::read(self.bytes.as_ref().map_err(Damage::clone)?, &self.path)
    }

    fn error(&self, Damage(cause): Damage) -> Diagnostic {
        Diagnostic::error(match &self.entry {
            Some(entry) => format!("cannot read the class `{}`: {cause}", entry.escape_debug()),
            None => format!("cannot read the class: {cause}"),
        })
    }

    fn left_out(&self, Damage(cause): Damage) -> Diagnostic {
        Diagnostic::warning(format!("`{}` is left out: {cause}", self.name()))
    }

    fn name(&self) -> impl std::fmt::Display {
        self.entry.as_deref().unwrap_or_default().escape_debug()
    }
}

/// The functions of one class, whose quads number their intrinsics by the class's own table.
struct Translated {
    functions: Vec<Function>,
    intrinsics: Interner<IntrinsicId, Intrinsic>,
}

/// A class, and the index of its source.
type Loaded<'c> = (usize, &'c Class<'c>);

/// Gives the module, with a warning for each class that is left out. The JVM loads a class only when it is
/// used, so damage is an error only if no class is left.
pub fn translate(sources: &[Source<'_>]) -> std::result::Result<(Module, Vec<Diagnostic>), Vec<Diagnostic>> {
    let (classes, mut damaged): (Vec<_>, Vec<_>) =
        sources.par_iter().enumerate().partition_map(|(index, source)| match source.read() {
            Ok(class) => Left((index, class)),
            Err(damage) => Right((index, damage)),
        });
    let classes = classes.iter().filter(|(_, class)| !class.is(AccessFlags::MODULE));
    let (mut loaded, mut left_out) = without_twins(classes.map(|(index, class)| (*index, class)), sources);
    // What refers to a damaged class must not count on it, and so is translated again.
    let module = loop {
        match translate_all(&loaded) {
            Ok(module) => break module,
            Err(found) => {
                let indices: FxHashSet<usize> = found.iter().map(|&(index, _)| index).collect();
                loaded.retain(|(index, _)| !indices.contains(index));
                damaged.extend(found);
            }
        }
    };
    if loaded.is_empty() && !damaged.is_empty() {
        return Err(damaged.into_iter().map(|(index, damage)| sources[index].error(damage)).collect());
    }
    left_out.extend(damaged);
    left_out.sort_by_key(|&(index, _)| index);
    let warnings = left_out.into_iter().map(|(index, damage)| sources[index].left_out(damage));
    let is_empty = loaded.is_empty().then(|| Diagnostic::warning("the archive holds no classes"));
    Ok((module, warnings.chain(is_empty).collect()))
}

/// Of the classes with one name, keeps the first of those nearest to where the JVM looks.
fn without_twins<'c>(
    classes: impl Iterator<Item = Loaded<'c>> + Clone,
    sources: &[Source<'_>],
) -> (Vec<Loaded<'c>>, Vec<(usize, Damage)>) {
    let mut best = FxHashMap::default();
    for (index, class) in classes.clone() {
        let candidate = (class.root.map_or(usize::MAX, |root| root.matches('/').count()), index);
        best.entry(&class.name).and_modify(|best| *best = candidate.min(*best)).or_insert(candidate);
    }
    let (kept, twins): (Vec<_>, Vec<_>) = classes.partition(|(index, class)| best[&class.name].1 == *index);
    let reasons = twins.into_iter().map(|(index, class)| {
        let (name, entry) = (class.name.escape_debug(), sources[best[&class.name].1].name());
        (index, Damage(format!("`{name}` is read from `{entry}`")))
    });
    (kept, reasons.collect())
}

/// Gives the module, or the damaged classes.
fn translate_all(classes: &[Loaded<'_>]) -> std::result::Result<Module, Vec<(usize, Damage)>> {
    let hierarchy = Hierarchy::new(classes.iter().map(|&(_, class)| class));
    let (mut module, all) = (Module::default(), Vec::from_iter(classes.iter().map(|&(_, class)| class)));
    let layout = Layout::new(&all, &hierarchy, &mut module.decls);
    declare(classes, &layout, &mut module.decls)?;
    module.decls.custom_sections.extend(runtime::describe_classes(&all, &hierarchy));
    let (translated, damaged): (Vec<_>, Vec<_>) = classes.par_iter().partition_map(|&(index, class)| {
        translate_class(class, &hierarchy, &layout, &module.decls).map_or_else(|it| Right((index, it)), Left)
    });
    if !damaged.is_empty() {
        return Err(damaged);
    }
    join(&mut module, translated, &layout);
    Ok(module)
}

/// Declares a function for each method with code. Any may be called from outside, if only by reflection.
fn declare(
    classes: &[Loaded<'_>],
    layout: &Layout<'_>,
    decls: &mut Declarations,
) -> std::result::Result<(), Vec<(usize, Damage)>> {
    let (mut names, mut damaged) = (FxHashSet::default(), Vec::new());
    for &(index, class) in classes {
        let this = layout.class_type(&class.name, class).with_null(false);
        for ((_, descriptor), method, _) in class.bodies() {
            if !names.insert(&method.full_name) {
                let cause = format!("two methods are called `{}`", method.full_name.escape_debug());
                damaged.push((index, Damage(cause)));
                break;
            }
            let receiver = (!method.flags.contains(AccessFlags::STATIC)).then_some(this);
            let signature =
                layout.signature(descriptor, receiver, class).expect("reading the class checked it");
            let id = decls.declare(&method.full_name, signature, Origin::Defined);
            decls.functions[id].exported = true;
        }
    }
    if damaged.is_empty() { Ok(()) } else { Err(damaged) }
}

fn translate_class<'c>(
    class: &'c Class<'c>,
    hierarchy: &'c Hierarchy<'c>,
    layout: &'c Layout<'c>,
    decls: &'c Declarations,
) -> Result<Translated> {
    let mut linker = Linker::new(class, hierarchy, layout, decls)?;
    let functions = class.bodies().map(|(key, method, body)| {
        let signature = decls.signature(hierarchy.function(class, method).expect("it has code"));
        method::translate(key, method, body, signature, &mut linker)
            .map_err(|damage| damage.within(format_args!("in `{}`", method.full_name.escape_debug())))
    });
    Ok(Translated { functions: functions.collect::<Result<_>>()?, intrinsics: linker.intrinsics })
}

fn join(module: &mut Module, mut classes: Vec<Translated>, layout: &Layout<'_>) {
    let decls = &mut module.decls;
    let mut arrays = FxHashMap::from_iter([(OBJECTS.to_owned(), layout.objects)]);
    let mut op_for = |it: &Intrinsic| {
        if it.name == NEW_OBJECT_ARRAY && decls.types.len() < Managed::MAX_DECLARED {
            let declare = || layout::declare_object_array(decls, &it.immediates, layout.objects);
            return Op::NewArray(
                *arrays.entry(it.immediates.clone()).or_insert_with(declare),
                OnFailure::Throw,
            );
        }
        Op::Intrinsic(decls.intrinsics.find(it).unwrap_or_else(|| decls.intrinsics.intern(it.clone())))
    };
    let numberings: Vec<Vec<Op>> =
        classes.iter().map(|class| class.intrinsics.iter().map(|(_, it)| op_for(it)).collect()).collect();
    classes.par_iter_mut().zip(numberings).for_each(|(class, numbering)| {
        class.intrinsics = Interner::default();
        for func in &mut class.functions {
            for id in func.quad_ids() {
                let Op::Intrinsic(local) = func.op(id) else { continue };
                match numbering[local.index()] {
                    op @ Op::NewArray(..) => {
                        let (null, quad) = (func.literal(descriptor::zero(Type::ANYREF)), func.quad(id));
                        let (array, length) = (quad.defs[0], quad.operands[0]);
                        func.replace(id, op, &[array], &[null, length]);
                    }
                    op => func.set_op(id, op),
                }
            }
        }
    });
    for (id, func) in module.decls.functions.keys().zip(classes.into_iter().flat_map(|class| class.functions))
    {
        module.bodies[id] = Some(func);
    }
}
