//! Compares what two runs leave to be seen.

use std::collections::HashMap;

use quad_ir::interp::{Kind, State, Value};
use quad_ir::{Declarations, EntitySet, GlobalId, GlobalSource, Item, Shape, TagId, TypeId};

/// A module with no list of exports hides nothing.
pub(super) fn is_exported(decls: &Declarations, item: Item) -> bool {
    decls.exports.is_empty() || decls.exports.iter().any(|export| export.item == item)
}

/// Whether code outside the module can reach a global.
pub(super) fn is_visible(decls: &Declarations, id: GlobalId) -> bool {
    is_exported(decls, Item::Global(id)) || matches!(decls.globals[id].source, GlobalSource::Imported(_))
}

/// Whether code outside the module can throw a tag, and catch it.
pub(super) fn is_shared(decls: &Declarations, id: TagId) -> bool {
    decls.tags[id].import.is_some() || decls.exports.iter().any(|export| export.item == Item::Tag(id))
}

pub(super) fn is_nan(value: &Value) -> bool {
    matches!(value, Value::Const(value) if value.as_floating().is_some_and(f64::is_nan))
}

/// The declarations of both programs, which say what is compared.
pub(super) struct Visible<'a> {
    pub original: &'a Declarations,
    pub optimised: &'a Declarations,
    /// How many arrays the caller owns.
    pub arrays: usize,
    /// How many objects of declared types.
    pub objects: usize,
    /// In a closed world, the original's types that the outside can name. Of other objects it sees only identity.
    pub nameable: Option<EntitySet<TypeId>>,
}

impl Visible<'_> {
    /// Finds the first thing in `before` that `after` does not keep. `names` name the states' values.
    pub fn compare(&self, before: &State, after: &State, names: &[String]) -> Result<(), String> {
        let mut walk = Walk { visible: self, pairs: Vec::new(), partners: HashMap::new() };
        if before.values.len() != after.values.len() {
            return Err(format!("{} values before, {} after", before.values.len(), after.values.len()));
        }
        for ((expected, found), name) in before.values.iter().zip(&after.values).zip(names) {
            walk.value(expected, found, || name.clone())?;
        }
        // A pass may delete a global that nothing can see.
        let remaining: HashMap<_, _> = after.globals.iter().map(|(name, value)| (name, value)).collect();
        for (id, (name, expected)) in self.original.globals.keys().zip(&before.globals) {
            if let Some(found) = remaining.get(name).filter(|_| is_visible(self.original, id)) {
                walk.value(expected, found, || format!("`@{name}`"))?;
            }
        }
        for array in 0..self.arrays as u32 {
            walk.pair(array, array, ALL_CELLS, || format!("array {}", array + 1));
        }
        for (number, object) in (1..=self.objects).zip(self.arrays as u32..) {
            walk.pair(object, object, ALL_CELLS, || format!("object {number}"));
        }
        walk.objects(before, after)?;
        self.memories(before, after)
    }

    /// How many cells the outside can see of an object, if it cannot tell it from the optimised program's.
    fn shown_cells(&self, before: Kind, after: Kind) -> Option<usize> {
        let (original, optimised) = (self.original, self.optimised);
        let has_same_name = before.name(original) == after.name(optimised);
        match (before, after, &self.nameable) {
            (Kind::Instance(first), Kind::Instance(second), Some(nameable)) => {
                let Some(named) = original.ancestors(first).find(|&id| nameable.contains(id)) else {
                    return Some(0);
                };
                let named = &original.types[named];
                let count = if let Shape::Record(fields) = &named.shape { fields.len() } else { ALL_CELLS };
                optimised.ancestors(second).any(|id| optimised.types[id].name == named.name).then_some(count)
            }
            // The stand-in throws an exception of its own in place of a tag that a pass has removed.
            (Kind::Tagged(_), Kind::Foreign, _) => {
                optimised.tags.values().all(|tag| tag.name != before.name(original)).then_some(0)
            }
            _ => has_same_name.then_some(ALL_CELLS),
        }
    }

    fn memories(&self, before: &State, after: &State) -> Result<(), String> {
        if before.memories.len() != after.memories.len() {
            return Ok(());
        }
        let memories = self.original.memories.values().zip(before.memories.iter().zip(&after.memories));
        for (memory, (expected, found)) in memories {
            if expected != found {
                let at = expected.iter().zip(found).take_while(|(a, b)| a == b).count();
                let byte = |bytes: &[u8]| bytes.get(at).map_or("missing".to_owned(), u8::to_string);
                let name = &memory.name;
                return Err(format!(
                    "byte {at} of memory `{name}`: {} before, {} after",
                    byte(expected),
                    byte(found)
                ));
            }
        }
        Ok(())
    }
}

const ALL_CELLS: usize = usize::MAX;

/// Follows references through both states in step, since passes change how objects are numbered.
struct Walk<'a> {
    visible: &'a Visible<'a>,
    /// The objects that stand for each other, how many of their cells to compare, and how they were first reached.
    pairs: Vec<(u32, u32, usize, String)>,
    /// The index in `pairs` of each object, by whether it is the original's and its number.
    partners: HashMap<(bool, u32), usize>,
}

impl Walk<'_> {
    /// Says whether the two objects stand for each other, which they now do if both are new.
    fn pair(&mut self, before: u32, after: u32, cells: usize, place: impl FnOnce() -> String) -> bool {
        let next = self.pairs.len();
        let first = *self.partners.entry((true, before)).or_insert(next);
        let second = *self.partners.entry((false, after)).or_insert(next);
        if first == next {
            self.pairs.push((before, after, cells, place()));
        }
        first == second
    }

    fn value(
        &mut self,
        before: &Option<Value>,
        after: &Option<Value>,
        place: impl Fn() -> String,
    ) -> Result<(), String> {
        let is_kept = match (before, after) {
            // Using these is a fault, which a pass may remove.
            (None, _) => true,
            (Some(Value::Const(value)), Some(_)) if value.is_undef() => true,
            (&Some(Value::Ref { object, offset }), &Some(Value::Ref { object: other, offset: found })) => {
                if offset != found || !self.pair(object, other, ALL_CELLS, &place) {
                    return Err(format!("{} refers to another cell", place()));
                }
                true
            }
            (&Some(Value::Object { object, kind }), &Some(Value::Object { object: other, kind: found })) => {
                let Some(cells) = self.visible.shown_cells(kind, found) else {
                    let (kind, found) =
                        (kind.name(self.visible.original), found.name(self.visible.optimised));
                    return Err(format!("{}: `{kind}` before, `{found}` after", place()));
                };
                if !self.pair(object, other, cells, &place) {
                    return Err(format!("{} refers to another object", place()));
                }
                true
            }
            // A function that is gone was merged with its twin.
            (Some(Value::Func(name)), Some(Value::Func(other))) => {
                name == other || self.visible.optimised.function_named(name).is_none()
            }
            (Some(before), Some(after)) => before == after || is_nan(before) && is_nan(after),
            (Some(_), None) => false,
        };
        if is_kept {
            Ok(())
        } else {
            Err(format!("{}: {} before, {} after", place(), show(before), show(after)))
        }
    }

    fn objects(&mut self, before: &State, after: &State) -> Result<(), String> {
        let mut next = 0;
        while let Some((first, second, cells, root)) = self.pairs.get(next).cloned() {
            next += 1;
            match (before.objects.get(first as usize), after.objects.get(second as usize)) {
                (Some(Some(expected)), Some(Some(found)))
                    if expected.len().min(cells) == found.len().min(cells) =>
                {
                    // Only the last step is named, or a long list would have paths of quadratic size.
                    let root = root.rsplit(" of ").next().unwrap_or_default();
                    for (index, (expected, found)) in expected.iter().zip(found).take(cells).enumerate() {
                        self.value(expected, found, || format!("cell {index} of an object of {root}"))?;
                    }
                }
                (Some(None), Some(None)) | (None, _) | (_, None) => {}
                _ => {
                    return Err(format!(
                        "the object of {root} has another size, or is freed in only one run"
                    ));
                }
            }
        }
        Ok(())
    }
}

fn show(value: &Option<Value>) -> String {
    match value {
        None => "unset".to_owned(),
        Some(Value::Func(name)) => format!("`func {name}`"),
        Some(value) => value.to_string(),
    }
}
