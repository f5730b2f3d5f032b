//! The names and source lines that `javac -g` records. They never change what the code means.

use std::borrow::Cow;
use std::collections::BTreeMap;

use noak::reader::attributes::{Code, LocalVariableTable};
use quad_ir::Position;

use crate::damage::Result;
use crate::pool::Pool;

/// The debugging tables of one method.
pub struct DebugInfo<'c> {
    /// Where each line starts, and its number, by offset.
    lines: Vec<(u32, u16)>,
    /// By slot and first offset: the offset where a variable ends, and its name.
    variables: BTreeMap<(u16, u32), (u32, Cow<'c, str>)>,
}

impl<'c> DebugInfo<'c> {
    pub fn read(code: &Code<'c>, pool: &Pool<'_, 'c>) -> Result<DebugInfo<'c>> {
        let mut lines = Vec::new();
        // `noak` takes an entry's offset for four bytes, where the format has two.
        for table in pool.attributes(code.attributes(), "LineNumberTable")? {
            let (entries, _) = table.content().get(2..).unwrap_or_default().as_chunks();
            lines.extend(
                entries
                    .iter()
                    .map(|&[a, b, c, d]| (u16::from_be_bytes([a, b]).into(), u16::from_be_bytes([c, d]))),
            );
        }
        lines.sort_by_key(|&(start, _)| start);

        let mut variables = BTreeMap::new();
        for table in pool.attributes(code.attributes(), "LocalVariableTable")? {
            for variable in pool.decode::<LocalVariableTable>(&table)?.locals() {
                let variable = variable?;
                let (start, end) = (variable.range().start.as_u32(), variable.range().end.as_u32());
                variables.insert((variable.index(), start), (end, pool.text(variable.name())?));
            }
        }
        Ok(DebugInfo { lines, variables })
    }

    /// The source line of the instruction at `offset`.
    pub fn position(&self, offset: u32) -> Option<Position> {
        let started = &self.lines[..self.lines.partition_point(|&(start, _)| start <= offset)];
        started.last().map(|&(_, line)| Position::new(line.into(), 0))
    }

    /// The name of the variable that is in `slot` at `offset`.
    pub fn name(&self, slot: u16, offset: u32) -> Option<&str> {
        let (_, (end, name)) = self.variables.range((slot, 0)..=(slot, offset)).next_back()?;
        (offset < *end && !name.is_empty()).then_some(name)
    }
}
