//! Drops runs of zeros from the segments that fill a memory.
//!
//! ```text
//! segment in m at 0 = "\0\0ab\0"    =>    segment in m at 2 = "ab"
//! ```
//!
//! A memory that the module creates starts as zeros, so writing them changes nothing, provided that no
//! other segment writes the same place and that the segment is in bounds, and so does not trap.
//!
//! Intrinsics name a segment by its position, so the first piece of each keeps its place and the others go
//! last. They cannot tell that it has shrunk, because a segment is empty once it has been placed. All this
//! needs every segment to be placed before any function runs.

use std::ops::Range;

use quad_ir::{ByteSegment, Const, Declarations, Effects, EntitySet, Init, MemoryId, Module, Placement};

use crate::analysis::first_leak;
use crate::{ModuleContext, ModulePass};

/// The shortest run of zeros that outweighs the header of another segment.
const WORTHWHILE_GAP: usize = 9;
/// The most segments that engines accept.
const SEGMENT_LIMIT: usize = 100_000;

/// The `trim-data` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrimData;

impl ModulePass for TrimData {
    const NAME: &'static str = "trim-data";
    const SUMMARY: &'static str = "Drop runs of zeros from the segments that fill a new memory";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let decls = &mut module.decls;
        if decls.segments.bytes.is_empty() || decls.is_sealed {
            return Ok(());
        }
        if first_leak(decls).is_some() {
            cx.explain(|| {
                "left all segments: a function in an imported table may see them half applied".to_owned()
            });
            return Ok(());
        }
        let unknown = unknown_memories(decls, cx);
        let mut room = SEGMENT_LIMIT.saturating_sub(decls.segments.bytes.len());
        let mut added = Vec::new();
        for segment in &mut decls.segments.bytes {
            let Some((memory, start)) = place(segment).filter(|&(memory, _)| !unknown.contains(memory))
            else {
                continue;
            };
            let runs = runs(&segment.bytes, room + 1);
            let saved = segment.bytes.len() - runs.iter().map(Range::len).sum::<usize>();
            if saved == 0 {
                continue;
            }
            let memory_decl = &decls.memories[memory];
            cx.explain(|| {
                format!(
                    "`{}` starts as zeros, so {saved} bytes of the segment at {start} go",
                    memory_decl.name
                )
            });
            cx.count("bytes removed", saved);
            room -= runs.len().saturating_sub(1);
            let bytes = std::mem::take(&mut segment.bytes);
            let mut pieces = runs.into_iter().map(|run| {
                let offset = Const::from_bits(memory_decl.address, start + run.start as u64);
                let placement = Placement::Active(memory, Init::Const(offset));
                ByteSegment { name: None, placement, bytes: bytes[run].to_vec() }
            });
            if let Some(first) = pieces.next() {
                (segment.placement, segment.bytes) = (first.placement, first.bytes);
            }
            added.extend(pieces);
        }
        if !may_name_segments(decls) {
            let is_idle = |it: &ByteSegment| {
                it.bytes.is_empty() && place(it).is_some_and(|(id, _)| !unknown.contains(id))
            };
            decls.segments.bytes.retain(|segment| !is_idle(segment));
        }
        decls.segments.bytes.extend(added);
        Ok(())
    }
}

/// The memory that a segment fills and where, if that is a literal below 2 GiB or a positive `long`.
fn place(segment: &ByteSegment) -> Option<(MemoryId, u64)> {
    let Placement::Active(memory, Init::Const(offset)) = segment.placement else { return None };
    Some((memory, offset.as_integer()?.try_into().ok()?))
}

fn may_name_segments(decls: &Declarations) -> bool {
    decls
        .intrinsics
        .iter()
        .any(|(_, it)| it.effects.intersects(Effects::READS_TABLES | Effects::WRITES_TABLES))
}

/// The memories in which a zero that a segment writes may matter.
fn unknown_memories(decls: &Declarations, cx: &mut ModuleContext<'_>) -> EntitySet<MemoryId> {
    let mut unknown = EntitySet::new();
    let mut refuse = |memory: MemoryId, reason: &str| {
        if unknown.insert(memory) {
            cx.explain(|| format!("left the segments of `{}`: {reason}", decls.memories[memory].name));
        }
    };
    let mut spans = Vec::new();
    for segment in &decls.segments.bytes {
        let Placement::Active(memory, _) = segment.placement else { continue };
        match place(segment).map(|(_, start)| (start, start + segment.bytes.len() as u64)) {
            _ if decls.memories[memory].import.is_some() => refuse(memory, "it is imported"),
            None => refuse(memory, "the offset of one is not a small literal"),
            Some((_, end)) if end > decls.memories[memory].least_bytes() => {
                refuse(memory, "one is out of bounds")
            }
            Some((start, end)) => spans.extend((start < end).then_some((memory, start, end))),
        }
    }
    spans.sort_unstable();
    for pair in spans.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].2 > pair[1].1) {
        refuse(pair[0].0, "two overlap");
    }
    unknown
}

/// At most `limit` ranges that hold every byte that is not zero.
fn runs(bytes: &[u8], limit: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in (0..bytes.len()).filter(|&at| bytes[at] != 0) {
        let is_full = runs.len() == limit;
        match runs.last_mut() {
            Some(run) if is_full || at - run.end < WORTHWHILE_GAP => run.end = at + 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}
