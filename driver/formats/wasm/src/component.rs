//! Takes the core modules out of a component, and puts others in their places.
//!
//! Only the outline is read: a component is a list of sections, some of which are core modules or components. All
//! else is copied, and the only other bytes that change are the sizes of those sections.

use std::ops::Range;

use quad_ir::Diagnostic;
use wasm_encoder::Encode;
use wasmparser::{BinaryReader, Parser};

const HEADER_BYTES: usize = 8;
const CORE_MODULE: u8 = 1;
const COMPONENT: u8 = 4;

/// The outline of a component.
#[derive(Debug)]
pub struct Component<'a> {
    binary: &'a [u8],
    /// The core modules and nested components, in the order that they start.
    parts: Vec<Part>,
}

#[derive(Debug)]
struct Part {
    /// Where the size of its section starts.
    size_at: usize,
    contents: Range<usize>,
    is_module: bool,
    /// The nested component that it is in.
    parent: Option<usize>,
}

impl<'a> Component<'a> {
    /// Finds the core modules at every depth. Gives `None` if `binary` is no component.
    pub fn split(binary: &'a [u8]) -> Result<Option<Component<'a>>, Diagnostic> {
        if !Parser::is_component(binary) {
            return Ok(None);
        }
        let (mut parts, mut parent, mut position) = (Vec::<Part>::new(), None::<usize>, HEADER_BYTES);
        while position < binary.len() {
            let end = parent.map_or(binary.len(), |it| parts[it].contents.end);
            if position == end {
                parent = parent.and_then(|it| parts[it].parent);
                continue;
            }
            let invalid =
                |cause| Diagnostic::error(format!("invalid WebAssembly at byte {position:#x}: {cause}"));
            let (id, contents) =
                section(&binary[..end], position).ok_or_else(|| invalid("the section is cut short"))?;
            let (size_at, start) = (position + 1, contents.start);
            let next = match id {
                COMPONENT if !Parser::is_component(&binary[contents.clone()]) => {
                    return Err(invalid("the section does not hold a component"));
                }
                COMPONENT => start + HEADER_BYTES,
                _ => contents.end,
            };
            if matches!(id, CORE_MODULE | COMPONENT) {
                parts.push(Part { size_at, contents, is_module: id == CORE_MODULE, parent });
            }
            (position, parent) = (next, if id == COMPONENT { Some(parts.len() - 1) } else { parent });
        }
        Ok(Some(Component { binary, parts }))
    }

    /// The core modules, in order.
    pub fn modules(&self) -> impl Iterator<Item = &'a [u8]> {
        self.parts.iter().filter(|part| part.is_module).map(|part| &self.binary[part.contents.clone()])
    }

    /// The component with these in the places of its core modules.
    ///
    /// # Panics
    ///
    /// If there is not one for each.
    pub fn join(&self, modules: &[Vec<u8>]) -> Vec<u8> {
        assert_eq!(modules.len(), self.modules().count());
        // Last first, so that the size of a component is known once its parts' are.
        let mut sizes: Vec<usize> = self.parts.iter().map(|part| part.contents.len()).collect();
        let (mut headings, mut last_first) = (vec![Vec::new(); sizes.len()], modules.iter().rev());
        for (index, part) in self.parts.iter().enumerate().rev() {
            let size = if part.is_module { last_first.next().map_or(0, Vec::len) } else { sizes[index] };
            size.encode(&mut headings[index]);
            if let Some(parent) = part.parent {
                sizes[parent] =
                    sizes[parent] + headings[index].len() + size - (part.contents.end - part.size_at);
            }
        }
        let (mut joined, mut copied, mut modules) =
            (Vec::with_capacity(self.binary.len()), 0, modules.iter());
        for (part, heading) in self.parts.iter().zip(headings) {
            joined.extend(&self.binary[copied..part.size_at]);
            joined.extend(heading);
            copied = part.contents.start;
            if part.is_module {
                joined.extend(modules.next().into_iter().flatten());
                copied = part.contents.end;
            }
        }
        joined.extend(&self.binary[copied..]);
        joined
    }
}

/// The identifier of the section at `position`, and where its contents are.
fn section(binary: &[u8], position: usize) -> Option<(u8, Range<usize>)> {
    let mut reader = BinaryReader::new(&binary[position..], 0);
    let (id, size) = (reader.read_u8().ok()?, reader.read_var_u32().ok()? as usize);
    let start = position + reader.current_position();
    (size <= reader.bytes_remaining()).then(|| (id, start..start + size))
}
