//! Removes the declarations that nothing can reach.
//!
//! ```text
//! func unused() { … }        =>
//! func main() { print 1 }          func main() { print 1 }
//! ```
//!
//! Marking starts from what the outside can name, and follows every mention in a marked body or declaration. What
//! stays unmarked has no part in any run.
//!
//! A memory or table brings the segments that fill it. One that is imported always stays, and so does a segment that
//! may be out of bounds and trap. A type brings its whole recursion group, which is part of its identity.

use quad_ir::{
    Decl, DeclKind, Declarations, EntityRef, FuncId, GlobalSource, Groups, Init, Mentions, Module, Origin,
    Placement, SigId,
};
use rustc_hash::FxHashMap;

use super::scan_bodies;
use crate::analysis::Exposure;
use crate::{ModuleContext, ModulePass};

/// The `dead-decls` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeadDecls;

impl ModulePass for DeadDecls {
    const NAME: &'static str = "dead-decls";
    const SUMMARY: &'static str =
        "Remove the functions, globals and other declarations that nothing can reach";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        if module.decls.is_sealed {
            cx.explain(|| "every declaration stays, because unread parts may refer to it".to_owned());
            return Ok(());
        }
        let kept = mark(module, cx.settings.closed_world);
        if report(&module.decls, &kept, cx) > 0 {
            let segments = module.decls.segments.elements.iter_mut();
            for segment in segments.filter(|segment| segment.placement == Placement::Declared) {
                segment.items.retain(|item| {
                    let mut stays = true;
                    item.each_mention(&mut |decl| stays &= kept.contains(decl));
                    stays
                });
            }
            module.retain_where(|decl| kept.contains(decl));
        }
        Ok(())
    }
}

/// A set of declarations.
struct Marks([Vec<bool>; DeclKind::ALL.len()]);

impl Marks {
    fn contains(&self, decl: Decl) -> bool {
        self.0[decl.kind as usize].get(decl.index) == Some(&true)
    }

    /// Says whether it is new. An intrinsic's text may name what does not exist, and that is never new.
    fn insert(&mut self, decl: Decl) -> bool {
        self.0[decl.kind as usize].get_mut(decl.index).is_some_and(|mark| !std::mem::replace(mark, true))
    }
}

fn mark(module: &Module, is_closed_world: bool) -> Marks {
    let decls = &module.decls;
    let (in_bodies, fillers) = (body_mentions(module), Fillers::new(decls));
    let mut work = roots(decls);
    work.extend(&fillers.may_trap);
    if is_closed_world {
        work.extend(imports_that_publish_types(decls));
    }
    let mut kept = Marks(DeclKind::ALL.map(|kind| vec![false; decls.count(kind)]));
    while let Some(decl) = work.pop() {
        if !kept.insert(decl) {
            continue;
        }
        match decl.kind {
            DeclKind::Function => work.extend(&in_bodies[decl.id::<FuncId>()]),
            DeclKind::Memory | DeclKind::Table => work.extend(fillers.of.get(&decl).into_iter().flatten()),
            DeclKind::Type => work.extend(group_neighbours(decls, decl.index)),
            _ => {}
        }
        match decls.segments.elements.get(decl.index).filter(|_| decl.kind == DeclKind::ElementSegment) {
            // It keeps only the functions that stay for another reason.
            Some(segment) if segment.placement == Placement::Declared => {
                segment.element.each_mention(&mut |it| work.push(it));
            }
            _ => decls.each_mention(decl, &mut |it| work.push(it)),
        }
    }
    kept
}

fn body_mentions(module: &Module) -> Groups<FuncId, Decl> {
    let mentions = scan_bodies(module, |id, func, found| {
        // Most quads that mention anything are loads and stores, of one memory.
        let mut last_memory = None;
        let visit = &mut |decl: Decl| {
            if decl.kind != DeclKind::Memory || last_memory.replace(decl) != Some(decl) {
                found.push((id, decl));
            }
        };
        func.all_quads().for_each(|quad| quad.op.each_mention(visit));
        if !module.decls.types.is_empty() {
            func.each_type_mention(visit);
        }
    });
    Groups::new(module.decls.functions.len(), &mentions)
}

/// What the outside can name.
fn roots(decls: &Declarations) -> Vec<Decl> {
    use DeclKind::*;
    let exposure = Exposure::new(decls);
    let mut roots = Vec::from_iter(decls.all(Function).filter(|it| exposure.has_function(it.id())));
    decls.exports.iter().for_each(|export| export.item.each_mention(&mut |it| roots.push(it)));
    roots.extend(decls.failures.values().map(|&id| Decl::from(id)));
    let is_declaring = |it: &Decl| decls.segments.elements[it.index].placement == Placement::Declared;
    roots.extend(decls.all(ElementSegment).filter(is_declaring));
    // These set limits on what the host may link.
    roots.extend(decls.all(Memory).filter(|it| decls.memories[it.id()].import.is_some()));
    roots.extend(decls.all(Table).filter(|it| decls.tables[it.id()].import.is_some()));
    if exposure.shares_state() {
        roots.extend([Global, Data, Tag, Table, Memory].into_iter().flat_map(|kind| decls.all(kind)));
    }
    // With no list of exports, whoever runs the program may look at its memory, or look a type up by name.
    if decls.exports.is_empty() {
        roots.extend([Memory, Type].into_iter().flat_map(|kind| decls.all(kind)));
    }
    roots
}

/// In a closed world an import, even an unused one, is what lets the outside look into the types that it mentions.
fn imports_that_publish_types(decls: &Declarations) -> impl Iterator<Item = Decl> {
    let mentions_type = |id: SigId| {
        let signature = &decls.signatures[id];
        signature.params.iter().chain(&signature.results).any(|ty| ty.declared().is_some())
    };
    let functions = (decls.functions.iter())
        .filter(move |(_, it)| matches!(it.origin, Origin::External(_)) && mentions_type(it.signature));
    let tags = decls.tags.iter().filter(move |(_, it)| it.import.is_some() && mentions_type(it.signature));
    let globals = (decls.globals.iter())
        .filter(|(_, it)| matches!(it.source, GlobalSource::Imported(_)) && it.ty.declared().is_some());
    (functions.map(|(id, _)| id.into()))
        .chain(tags.map(|(id, _)| id.into()))
        .chain(globals.map(|(id, _)| id.into()))
}

/// The types before and after one, if they are in its recursion group.
fn group_neighbours(decls: &Declarations, index: usize) -> impl Iterator<Item = Decl> {
    let continues = |index| decls.types.get(EntityRef::new(index)).is_some_and(|it| it.continues_group);
    let before = index.checked_sub(1).filter(|_| continues(index));
    before.into_iter().chain(continues(index + 1).then_some(index + 1)).map(|index| DeclKind::Type.at(index))
}

/// The segments that are applied at instantiation.
#[derive(Default)]
struct Fillers {
    /// Those of each memory and table.
    of: FxHashMap<Decl, Vec<Decl>>,
    /// Those that may be out of bounds.
    may_trap: Vec<Decl>,
}

impl Fillers {
    fn new(decls: &Declarations) -> Fillers {
        let mut fillers = Fillers::default();
        for (decl, segment) in decls.all(DeclKind::ByteSegment).zip(&decls.segments.bytes) {
            if let Placement::Active(id, offset) = &segment.placement {
                fillers.add(
                    decl,
                    (*id).into(),
                    end(offset, segment.bytes.len()),
                    decls.memories[*id].least_bytes(),
                );
            }
        }
        for (decl, segment) in decls.all(DeclKind::ElementSegment).zip(&decls.segments.elements) {
            if let Placement::Active(id, offset) = &segment.placement {
                fillers.add(
                    decl,
                    (*id).into(),
                    end(offset, segment.items.len()),
                    decls.tables[*id].limits.min,
                );
            }
        }
        fillers
    }

    fn add(&mut self, segment: Decl, target: Decl, end: Option<u64>, room: u64) {
        self.of.entry(target).or_default().push(segment);
        self.may_trap.extend(end.is_none_or(|end| end > room).then_some(segment));
    }
}

/// Where a segment ends, if its offset is a literal that is not negative.
fn end(offset: &Init, length: usize) -> Option<u64> {
    let Init::Const(offset) = offset else { return None };
    u64::try_from(offset.as_integer()?).ok()?.checked_add(length as u64)
}

/// Explains and counts what is not `kept`, and gives how much that is.
fn report(decls: &Declarations, kept: &Marks, cx: &mut ModuleContext<'_>) -> usize {
    let mut total = 0;
    for decl in DeclKind::ALL.into_iter().flat_map(|kind| decls.all(kind)).filter(|&it| !kept.contains(it)) {
        let (counter, sigil, name) = match decl.kind {
            DeclKind::Function => ("functions removed", "", Some(&decls.functions[decl.id()].name)),
            DeclKind::Global => ("globals removed", "@", Some(&decls.globals[decl.id()].name)),
            DeclKind::Data => ("data removed", "@", Some(&decls.data[decl.id()].name)),
            DeclKind::Tag => ("tags removed", "", Some(&decls.tags[decl.id()].name)),
            DeclKind::Table => ("tables removed", "", Some(&decls.tables[decl.id()].name)),
            DeclKind::Memory => ("memories removed", "", Some(&decls.memories[decl.id()].name)),
            DeclKind::Type => ("types removed", "", Some(&decls.types[decl.id()].name)),
            DeclKind::ByteSegment | DeclKind::ElementSegment => ("segments removed", "", None),
            DeclKind::Signature | DeclKind::Intrinsic => continue,
        };
        if let Some(name) = name {
            cx.explain(|| format!("nothing that can run mentions `{sigil}{name}`"));
        }
        cx.count(counter, 1);
        total += 1;
    }
    total
}
