//! Translates classes in parallel, and joins them into one module in their given order.

use noak::AccessFlags;
use quad_ir::{
    Declarations, Diagnostic, EntityRef, Function, Interner, Intrinsic, IntrinsicId, Module, Op, Origin,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::class::Class;
use crate::damage::{Damage, Result};
use crate::hierarchy::Hierarchy;
use crate::link::Linker;
use crate::method;

/// A class file.
pub struct Source<'a> {
    /// Its name in the archive, if it is in one.
    pub entry: Option<&'a str>,
    pub bytes: &'a [u8],
}

impl Source<'_> {
    fn error(&self, Damage(cause): Damage) -> Diagnostic {
        Diagnostic::error(match self.entry {
            Some(entry) => format!("cannot read the class `{}`: {cause}", entry.escape_debug()),
            None => format!("cannot read the class: {cause}"),
        })
    }
}

/// The functions of one class, whose quads number their intrinsics by the class's own table.
struct Translated {
    functions: Vec<Function>,
    intrinsics: Interner<IntrinsicId, Intrinsic>,
}

type Outcome<T> = std::result::Result<T, Vec<Diagnostic>>;

/// Gives the module and warnings, or an error for each damaged class.
pub fn translate(sources: &[Source<'_>]) -> Outcome<(Module, Vec<Diagnostic>)> {
    let classes =
        all(sources.par_iter().map(|source| Class::read(source.bytes).map_err(|it| source.error(it))))?;
    let (mut hierarchy, mut warnings) = (Hierarchy::default(), Vec::new());
    let mut loaded = Vec::new();
    for (class, source) in classes.iter().zip(sources) {
        if class.file.access_flags().contains(AccessFlags::MODULE) {
            continue;
        }
        if hierarchy.add(class) {
            loaded.push((class, source));
        } else {
            let (entry, name) = (source.entry.unwrap_or_default().escape_debug(), class.name.escape_debug());
            warnings.push(Diagnostic::warning(format!(
                "`{entry}` is left out: an earlier entry defines `{name}`"
            )));
        }
    }

    let mut module = Module { decls: declare(&loaded)?, ..Module::default() };
    let translated = all(loaded.par_iter().map(|(class, source)| {
        translate_class(class, &hierarchy, &module.decls).map_err(|damage| source.error(damage))
    }))?;
    join(&mut module, translated);
    Ok((module, warnings))
}

fn all<T: Send>(
    results: impl ParallelIterator<Item = std::result::Result<T, Diagnostic>>,
) -> Outcome<Vec<T>> {
    let (values, errors): (Vec<_>, Vec<_>) = results.partition_map(|result| match result {
        Ok(value) => rayon::iter::Either::Left(value),
        Err(error) => rayon::iter::Either::Right(error),
    });
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

/// Declares a function for each method with code. Any may be called from outside, if only by reflection.
fn declare(classes: &[(&Class<'_>, &Source<'_>)]) -> Outcome<Declarations> {
    let mut decls = Declarations::default();
    let mut names = FxHashSet::default();
    for (class, source) in classes {
        for (method, _) in class.bodies() {
            if !names.insert(&method.full_name) {
                let cause = format!("two methods are called `{}`", method.full_name.escape_debug());
                return Err(vec![source.error(Damage(cause))]);
            }
            let id = decls.declare(&method.full_name, method.signature.clone(), Origin::Defined);
            decls.functions[id].exported = true;
        }
    }
    Ok(decls)
}

fn translate_class<'c>(
    class: &'c Class<'c>,
    hierarchy: &'c Hierarchy<'c>,
    decls: &Declarations,
) -> Result<Translated> {
    let mut linker = Linker::new(class, hierarchy)?;
    let functions = class.bodies().map(|(method, body)| {
        method::translate(method, body, &mut linker, decls)
            .map_err(|damage| damage.within(format_args!("in `{}`", method.full_name.escape_debug())))
    });
    Ok(Translated { functions: functions.collect::<Result<_>>()?, intrinsics: linker.intrinsics })
}

fn join(module: &mut Module, mut classes: Vec<Translated>) {
    let table = &mut module.decls.intrinsics;
    let numberings: Vec<Vec<IntrinsicId>> = classes
        .iter()
        .map(|class| {
            class
                .intrinsics
                .iter()
                .map(|(_, it)| table.find(it).unwrap_or_else(|| table.intern(it.clone())))
                .collect()
        })
        .collect();
    classes.par_iter_mut().zip(numberings).for_each(|(class, numbering)| {
        class.intrinsics = Interner::default();
        for func in &mut class.functions {
            for id in func.quad_ids() {
                if let Op::Intrinsic(local) = func.op(id) {
                    func.set_op(id, Op::Intrinsic(numbering[local.index()]));
                }
            }
        }
    });
    for (id, func) in module.decls.functions.keys().zip(classes.into_iter().flat_map(|class| class.functions))
    {
        module.bodies[id] = Some(func);
    }
}
