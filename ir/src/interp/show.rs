//! A value with what it refers to, as text for people.

use super::{Kind, State, Value};
use crate::{Declarations, Shape};

/// How many objects deep [`State::show`] goes. That also ends cycles.
const DEPTH: usize = 3;
/// How many elements it shows of an array that is inside another object.
const INNER_ELEMENTS: usize = 8;

impl State {
    /// One of its values, with contents: `[1, _, 3]` for cells, `Point(x: 1, y: 2)` for a record, `Ints[1, 2]` for
    /// an array, and `Oops(7)` for an exception. `decls` are those of the module that ran.
    pub fn show(&self, value: &Value, decls: &Declarations) -> String {
        self.show_at(value, decls, 0).unwrap_or_else(|| value.to_string())
    }

    fn show_at(&self, value: &Value, decls: &Declarations, depth: usize) -> Option<String> {
        let (object, start, kind) = match *value {
            Value::Ref { object, offset } if depth == 0 => (object, usize::try_from(offset).ok()?, None),
            Value::Object { object, kind } => (object, 0, Some(kind)),
            _ => return None,
        };
        let cells = self.objects.get(object as usize)?.as_ref()?.get(start..)?;
        let (fields, [open, close]) = match kind {
            Some(Kind::Instance(id)) if let Shape::Record(fields) = &decls.types[id].shape => {
                (&fields[..], ["(", ")"])
            }
            Some(Kind::Instance(_)) | None => (&[][..], ["[", "]"]),
            Some(Kind::Tagged(_)) => (&[][..], ["(", ")"]),
            Some(Kind::Failure(_) | Kind::Foreign) => (&[][..], ["", ""]),
        };
        let most = match depth {
            DEPTH => 0,
            1.. if fields.is_empty() => INNER_ELEMENTS,
            _ => usize::MAX,
        };
        let show = |(index, cell): (usize, &Option<Value>)| {
            let text = cell.as_ref().map_or("_".to_owned(), |cell| {
                self.show_at(cell, decls, depth + 1).unwrap_or_else(|| cell.to_string())
            });
            if let Some(field) = fields.get(index) { format!("{}: {text}", field.name) } else { text }
        };
        let mut parts: Vec<_> = cells.iter().enumerate().take(most).map(show).collect();
        parts.extend((cells.len() > most).then(|| "...".to_owned()));
        // An `int[]` is shown as `int[1, 2]`.
        let name = kind.map_or("", |kind| kind.name(decls));
        Some(format!("{}{open}{}{close}", name.strip_suffix("[]").unwrap_or(name), parts.join(", ")))
    }
}
