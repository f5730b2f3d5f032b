//! The instructions that the optimiser knows only by their effects.
//!
//! An intrinsic is named as the text format names it, with its immediates in the same notation:
//! `memory.copy`, or `v128.load8_lane` with `offset=4 3`. Names come from `wasmparser`'s list of operators,
//! and the text format's parser turns them back into encodings.

mod objects;

use std::fmt::Debug;

use quad_ir::{Effects, Intrinsic, Signature, TypeId};
use wasmparser::{BinaryReader, MemArg, MemArgTarget, Operator, OperatorsReader, Ordering, Parser, Payload};

use crate::text;
pub use objects::{array_signature, conversion_signature};

/// The bytes of an instruction, around the indices of any types that it names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoding {
    pub start: Vec<u8>,
    pub types: Vec<TypeId>,
    pub rest: Vec<u8>,
}

/// What nearly every module uses. Knowing these keeps the parser out of most runs' memory.
const COMMON: [(&str, &[u8]); 4] = [
    ("memory.size", &[0x3f, 0]),
    ("memory.grow", &[0x40, 0]),
    ("memory.copy", &[0xfc, 10, 0, 0]),
    ("memory.fill", &[0xfc, 11, 0]),
];

/// Describes the instruction with this encoding. `has_threads` says whether any memory is shared.
pub fn describe(encoding: &[u8], signature: Signature, has_threads: bool) -> Intrinsic {
    let operator = OperatorsReader::new(BinaryReader::new(encoding, 0)).read();
    let operator = operator.expect("the instruction was validated");
    let row = Row::of(&operator);
    let mut effects = effects(&operator, &row, &signature);
    if has_threads
        && (effects.contains(Effects::READS_LINEAR) || matches!(operator, Operator::MemorySize { .. }))
    {
        // Another thread may change the answer at any time.
        effects |= Effects::WRITES_LINEAR;
    }
    Intrinsic { name: name(row.visitor), immediates: immediates(&operator, row), signature, effects }
}

/// The table of effects. An instruction that it does not list may do anything.
fn effects(operator: &Operator<'_>, row: &Row, signature: &Signature) -> Effects {
    use {Effects as E, Operator::*};
    let barrier = E::READS | E::WRITES;
    match (row.proposal, operator) {
        (_, MemorySize { .. }) => E::READS_MEMORY_SIZE,
        (_, MemoryGrow { .. }) => barrier - E::READS_TABLES - E::WRITES_TABLES,
        (_, TableSize { .. }) => E::READS_TABLES,
        (_, MemoryFill { .. }) => E::WRITES_LINEAR | E::MAY_TRAP,
        (_, MemoryCopy { .. }) => E::READS_LINEAR | E::WRITES_LINEAR | E::MAY_TRAP,
        (_, MemoryInit { .. }) => E::READS_TABLES | E::WRITES_LINEAR | E::MAY_TRAP,
        (_, DataDrop { .. } | ElemDrop { .. }) => E::WRITES_TABLES,
        (_, TableGet { .. }) => E::READS_TABLES | E::MAY_TRAP,
        (_, TableGrow { .. }) => E::READS_TABLES | E::WRITES_TABLES,
        (_, TableSet { .. } | TableFill { .. } | TableCopy { .. } | TableInit { .. }) => {
            E::READS_TABLES | E::WRITES_TABLES | E::MAY_TRAP
        }
        (_, MemoryAtomicWait32 { .. } | MemoryAtomicWait64 { .. }) => {
            barrier | E::IO | E::MAY_TRAP | E::MAY_NOT_RETURN
        }
        ("gc", _) => objects::effects(operator),
        ("threads", _) => barrier | E::IO | E::MAY_TRAP,
        ("mvp" | "simd", _) if row.has_address && signature.results.is_empty() => {
            E::WRITES_LINEAR | E::MAY_TRAP
        }
        ("mvp" | "simd", _) if row.has_address => E::READS_LINEAR | E::MAY_TRAP,
        ("simd" | "relaxed_simd" | "wide_arithmetic", _) | (_, RefIsNull) => E::empty(),
        _ => E::all(),
    }
}

/// What `wasmparser`'s list says of one instruction.
#[derive(Default)]
struct Row {
    proposal: &'static str,
    /// The method that visits it, such as `visit_memory_copy`.
    visitor: &'static str,
    /// Whether it is a load, a store or an atomic access.
    has_address: bool,
    /// Its immediates, in the order of the encoding.
    fields: Vec<String>,
}

impl Row {
    fn of(operator: &Operator<'_>) -> Row {
        let mut row = Row::default();
        macro_rules! add_field {
            (memarg $value:ident) => {
                row.add_address($value)
            };
            ($other:ident $value:ident) => {
                row.add($value)
            };
        }
        macro_rules! find {
            ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visitor:ident $arity:tt)*) => {
                match operator {
                    $(Operator::$op $({ $($field),* })? => {
                        $($(add_field!($field $field);)*)?
                        (stringify!($proposal), stringify!($visitor))
                    })*
                    _ => unreachable!("the list has every operator"),
                }
            };
        }
        (row.proposal, row.visitor) = wasmparser::for_each_operator!(find);
        row
    }

    fn add(&mut self, value: &dyn Debug) {
        self.fields.push(format!("{value:?}"));
    }

    fn add_address(&mut self, address: &MemArg) {
        self.has_address = true;
        match address.target {
            MemArgTarget::Memory(0) => {}
            MemArgTarget::Memory(memory) => self.add(&memory),
            other => self.add(&other),
        }
        if address.offset != 0 {
            self.fields.push(format!("offset={}", address.offset));
        }
        if address.align != address.max_align {
            self.fields.push(format!("align={}", 1u64 << address.align));
        }
    }
}

/// `visit_i32_atomic_rmw8_add_u` is `i32.atomic.rmw8.add_u`.
fn name(visitor: &str) -> String {
    let mut name = String::new();
    for (index, word) in visitor.split('_').skip(1).enumerate() {
        let is_namespace = index == 0 || matches!(word, "atomic" | "rmw" | "rmw8" | "rmw16" | "rmw32");
        name.extend([word, if is_namespace { "." } else { "_" }]);
    }
    name.pop();
    name
}

/// The text format has the fields of the encoding, but for these exceptions.
fn immediates(operator: &Operator<'_>, row: Row) -> String {
    use Operator::*;
    match *operator {
        MemorySize { mem: 0 }
        | MemoryGrow { mem: 0 }
        | MemoryFill { mem: 0 }
        | MemoryCopy { dst_mem: 0, src_mem: 0 }
        | TableCopy { dst_table: 0, src_table: 0 }
        | AtomicFence { ordering: Ordering::SeqCst } => String::new(),
        MemoryInit { data_index: segment, mem: target }
        | TableInit { elem_index: segment, table: target } => {
            if target == 0 {
                segment.to_string()
            } else {
                format!("{target} {segment}")
            }
        }
        I8x16Shuffle { lanes } => lanes.map(|lane| lane.to_string()).join(" "),
        V128Const { value } => {
            let lanes = [0, 32, 64, 96].map(|shift| format!("{:#010x}", (value.i128() >> shift) as u32));
            format!("i32x4 {}", lanes.join(" "))
        }
        _ if row.proposal == "gc" => objects::immediates(operator),
        _ => row.fields.join(" "),
    }
}

/// The encoding of an intrinsic, if it is an instruction.
pub fn encode(intrinsic: &Intrinsic) -> Option<Encoding> {
    let Intrinsic { name, immediates, .. } = intrinsic;
    let known = COMMON.iter().find(|common| common.0 == name && immediates.is_empty());
    if name.starts_with("array.") {
        return objects::encode(intrinsic);
    }
    let start = known.map(|common| common.1.to_vec()).or_else(|| parse(name, immediates))?;
    Some(Encoding { start, ..Encoding::default() })
}

fn parse(name: &str, immediates: &str) -> Option<Vec<u8>> {
    // A parenthesis or a comment could reach outside the one instruction.
    let is_plain = |text: &str| !text.contains(['(', ')', ';', '"']);
    if !is_plain(name) || !is_plain(immediates) {
        return None;
    }
    let module = text::assemble(&format!("(module (func {name} {immediates}))")).ok()?;
    let body = Parser::new(0).parse_all(&module).find_map(|payload| match payload {
        Ok(Payload::CodeSectionEntry(body)) => Some(body.as_bytes()),
        _ => None,
    })?;
    match body {
        [_no_locals, encoding @ .., _end] => Some(encoding.to_vec()),
        _ => None,
    }
}

#[cfg(test)]
mod tests;
