//! The declarations that an intrinsic names in its immediates.
//!
//! WebAssembly's instructions give them as numbers, in the order of its text format: `memory.init "1 4"` fills
//! memory 1 from segment 4. Each is a position in this module's list of that kind. Leading memories and tables
//! may be left out if they are 0. The types that an instruction names are in its signature instead.
//!
//! The numbers are the only record, so they mean the same in memory and in text. A reader or writer that numbers
//! things otherwise converts with [`Mentions::renumber`].

use super::{Decl, DeclKind, Intrinsic, Mentions};

/// What the instruction `name` names.
fn kinds(name: &str) -> &'static [DeclKind] {
    use DeclKind::*;
    match name.split_once('.').unwrap_or_default() {
        ("memory", "copy") => &[Memory, Memory],
        ("memory", "init") => &[Memory, ByteSegment],
        ("memory", _) => &[Memory],
        ("table", "copy") => &[Table, Table],
        ("table", "init") => &[Table, ElementSegment],
        ("table", _) => &[Table],
        ("data", "drop") => &[ByteSegment],
        ("elem", "drop") => &[ElementSegment],
        ("array", "new_data" | "init_data") => &[ByteSegment],
        ("array", "new_elem" | "init_elem") => &[ElementSegment],
        ("i32" | "i64" | "f32" | "f64" | "v128", operation)
            if ["load", "store", "atomic."].iter().any(|access| operation.starts_with(access)) =>
        {
            &[Memory]
        }
        _ => &[],
    }
}

impl Intrinsic {
    /// The declarations that its immediates name, in their order.
    pub fn named(&self) -> Vec<Decl> {
        self.split_immediates().0
    }

    /// The declarations, and the words after them.
    fn split_immediates(&self) -> (Vec<Decl>, Vec<&str>) {
        let (kinds, mut words) = (kinds(&self.name), Vec::from_iter(self.immediates.split_whitespace()));
        // The last number of such an access is the lane.
        let room = words.len().saturating_sub(usize::from(self.name.ends_with("_lane"))).min(kinds.len());
        let given: Vec<usize> = words[..room].iter().map_while(|word| word.parse().ok()).collect();
        words.drain(..given.len());
        let indices = std::iter::repeat_n(0, kinds.len() - given.len()).chain(given);
        (kinds.iter().zip(indices).map(|(kind, index)| kind.at(index)).collect(), words)
    }
}

impl Mentions for Intrinsic {
    fn renumber(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        self.signature.renumber(new);
        let (old, rest) = self.split_immediates();
        let named: Vec<Decl> = old.iter().map(|&decl| decl.kind.at(new(decl))).collect();
        if named != old {
            let is_optional = |decl: &Decl| matches!(decl.kind, DeclKind::Memory | DeclKind::Table);
            let are_implied = named.iter().all(|decl| !is_optional(decl) || decl.index == 0);
            let shown = named.iter().filter(|decl| !(are_implied && is_optional(decl)));
            let words = shown.map(|decl| decl.index.to_string()).chain(rest.into_iter().map(str::to_owned));
            self.immediates = words.collect::<Vec<_>>().join(" ");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shifted(name: &str, immediates: &str, by: isize) -> String {
        let mut intrinsic =
            Intrinsic { name: name.into(), immediates: immediates.into(), ..Intrinsic::opaque(0) };
        intrinsic.renumber(&mut |decl| decl.index.saturating_add_signed(by));
        intrinsic.immediates
    }

    #[test]
    fn only_the_numbers_of_declarations_change() {
        assert_eq!(shifted("memory.init", "4", 1), "1 5");
        assert_eq!(shifted("memory.init", "1 4", -1), "3");
        assert_eq!(shifted("table.copy", "1 2", -1), "0 1");
        assert_eq!(shifted("array.new_data", "1", -1), "0");
        assert_eq!(shifted("v128.load8_lane", "3", 1), "1 3");
        assert_eq!(shifted("v128.load8_lane", "1 offset=4 3", -1), "offset=4 3");
        assert_eq!(shifted("i32.atomic.rmw.add", "offset=8", 1), "1 offset=8");
        assert_eq!(shifted("i32x4.extract_lane", "2", 1), "2");
        assert_eq!(shifted("opaque", "7", 1), "7");
    }
}
