//! Every operator that `wasmparser` knows, against the text format's own printer.

use std::collections::BTreeSet;

use quad_ir::{Effects, Intrinsic, Signature, Type};
use wasm_encoder::{CodeSection, Encode, FunctionSection, TypeSection};
use wasmparser::{BinaryReader, OperatorsReader};

use super::{Row, describe, encode};
use crate::opcodes::{ATOMIC_PREFIX, END, MISC_PREFIX, SIMD_PREFIX};

macro_rules! list {
    ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visitor:ident $arity:tt)*) => {
        &[$((stringify!($proposal), stringify!($visitor), stringify!($arity))),*]
    };
}
const OPERATORS: &[(&str, &str, &str)] = wasmparser::for_each_operator!(list);

/// Whether the reader may make an intrinsic of it.
fn may_be_intrinsic(proposal: &str, visitor: &str) -> bool {
    let words = ["visit_memory_", "visit_table_", "_load", "_store", "visit_ref_is_null"];
    match proposal {
        "mvp" | "reference_types" => words.iter().any(|word| visitor.contains(word)),
        _ => ["bulk_memory", "threads", "simd", "relaxed_simd", "wide_arithmetic"].contains(&proposal),
    }
}

/// Each opcode that decodes, with several kinds of immediates.
fn instructions() -> Vec<(Row, Vec<u8>, Intrinsic)> {
    let mut opcodes: Vec<Vec<u8>> = (0..0xfb).map(|code| vec![code]).collect();
    for prefix in [0xfb, MISC_PREFIX, SIMD_PREFIX, ATOMIC_PREFIX] {
        for code in 0..0x200u32 {
            opcodes.push(vec![prefix]);
            code.encode(opcodes.last_mut().unwrap());
        }
    }
    let wide_offset = [0x41, 2, 0x80, 0x80, 0x80, 0x80, 0x90, 1, 7];
    let mut found = Vec::new();
    for opcode in opcodes {
        for immediates in [&[][..], &[0, 1], &[1], &[2, 3, 1], &[3], &[4], &wide_offset] {
            let bytes = [&opcode, immediates, &[0; 16]].concat();
            let mut reader = OperatorsReader::new(BinaryReader::new(&bytes, 0));
            let Ok(operator) = reader.read() else { continue };
            let (row, encoding) = (Row::of(&operator), bytes[..reader.original_position() as usize].to_vec());
            let arity = OPERATORS.iter().find(|it| it.1 == row.visitor).unwrap().2;
            let results = (!arity.ends_with(" 0)")).then_some(Type::INT).into_iter().collect();
            let intrinsic = describe(&encoding, Signature { results, ..Signature::default() }, false);
            // The validator refuses these immediates, which belong to proposals that are not enabled.
            let fields = format!("{operator:?}");
            let is_later = fields.contains("ordering: Some") || fields.contains("AcqRel");
            if !is_later || !may_be_intrinsic(row.proposal, row.visitor) {
                found.push((row, encoding, intrinsic));
            }
        }
    }
    found
}

fn print(encoding: &[u8]) -> String {
    let (mut types, mut functions, mut code) =
        (TypeSection::new(), FunctionSection::new(), CodeSection::new());
    types.ty().function([], []);
    functions.function(0);
    code.raw(&[&[0], encoding, &[END]].concat());
    let mut module = wasm_encoder::Module::new();
    module.section(&types).section(&functions).section(&code);
    let text = wasmprinter::print_bytes(module.finish()).unwrap();
    // The lines before it open the module, declare the type and open the function.
    text.lines().nth(3).unwrap().trim().to_owned()
}

#[test]
fn names_are_those_of_the_text_format_and_compile_back() {
    let mut seen = BTreeSet::new();
    for (row, encoding, intrinsic) in instructions() {
        if may_be_intrinsic(row.proposal, row.visitor) {
            let line = format!("{} {}", intrinsic.name, intrinsic.immediates);
            assert_eq!(line.trim_end(), print(&encoding));
            assert_eq!(encode(&intrinsic).map(|it| it.start), Some(encoding), "{line}");
            seen.insert(row.visitor);
        }
    }
    let expected = OPERATORS.iter().filter(|it| may_be_intrinsic(it.0, it.1)).map(|it| it.1);
    assert_eq!(seen, expected.collect());
}

#[test]
fn only_arithmetic_is_pure_and_the_unknown_may_do_anything() {
    let mut unknown = BTreeSet::new();
    for (row, _, Intrinsic { name, effects, .. }) in instructions() {
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has(&["array.new_data", "array.new_elem", "array.fill", "array.copy", "array.init", "i31.get"]) {
            assert!(effects.contains(Effects::MAY_TRAP) && effects != Effects::all(), "{name}");
            assert_eq!(effects.contains(Effects::WRITES_OBJECTS), has(&["fill", "copy", "init"]), "{name}");
            assert_eq!(effects.contains(Effects::ALLOCATES), has(&["new"]), "{name}");
        } else if ["ref.i31", "any.convert_extern", "extern.convert_any"].contains(&&*name) {
            assert_eq!(effects, Effects::empty(), "{name}");
        } else if !may_be_intrinsic(row.proposal, row.visitor) {
            assert_eq!(effects, Effects::all(), "{name}");
            unknown.insert(name);
        } else if has(&["atomic"]) {
            assert!(effects.contains(Effects::READS | Effects::WRITES | Effects::IO), "{name}");
        } else if has(&[".load"]) {
            assert_eq!(effects, Effects::READS_LINEAR | Effects::MAY_TRAP, "{name}");
        } else if has(&[".store"]) {
            assert_eq!(effects, Effects::WRITES_LINEAR | Effects::MAY_TRAP, "{name}");
        } else {
            assert_eq!(effects.is_empty(), !has(&["memory.", "table.", ".drop"]), "{name}");
            assert_ne!(effects, Effects::all(), "{name}");
        }
    }
    assert!(["memory.discard", "struct.set", "suspend", "pause"].iter().all(|&name| unknown.contains(name)));
}
