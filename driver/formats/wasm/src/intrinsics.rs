//! The instructions that the optimiser knows only by their effects.
//!
//! An intrinsic is named as the text format names it, with its immediates in the same notation:
//! `memory.copy`, or `v128.load8_lane` with `offset=4 3`. So the text format's own printer and parser
//! turn encodings into names and back, and no table of several hundred opcodes is kept here.

use quad_ir::{Effects, Intrinsic, Signature};
use wasm_encoder::{CodeSection, FunctionSection, TypeSection};
use wasmparser::{Parser, Payload};

use crate::{opcodes, text};

/// What nearly every module uses. Knowing these keeps the printer and the parser out of most runs' memory.
const COMMON: [(&[u8], &str); 4] = [
    (&[0x3f, 0], "memory.size"),
    (&[0x40, 0], "memory.grow"),
    (&[0xfc, 10, 0, 0], "memory.copy"),
    (&[0xfc, 11, 0], "memory.fill"),
];

/// Describes the instruction with this encoding. `has_threads` says whether any memory is shared.
pub fn describe(encoding: &[u8], signature: Signature, has_threads: bool) -> Intrinsic {
    let known = COMMON.iter().find(|common| common.0 == encoding);
    let line = known.map_or_else(|| print(encoding), |common| common.1.to_owned());
    let (name, immediates) = line.split_once(' ').unwrap_or((&line, ""));
    let mut effects = effects(name);
    if has_threads && (effects.contains(Effects::READS_LINEAR) || name == "memory.size") {
        // Another thread may change the answer at any time.
        effects |= Effects::WRITES_LINEAR;
    }
    Intrinsic { name: name.to_owned(), immediates: immediates.to_owned(), signature, effects }
}

fn print(encoding: &[u8]) -> String {
    let (mut types, mut functions, mut code) =
        (TypeSection::new(), FunctionSection::new(), CodeSection::new());
    types.ty().function([], []);
    functions.function(0);
    code.raw(&[&[0], encoding, &[opcodes::END]].concat());
    let mut module = wasm_encoder::Module::new();
    module.section(&types).section(&functions).section(&code);
    let text = wasmprinter::print_bytes(module.finish()).expect("the instruction was validated");
    // The lines before it open the module, declare the type and open the function.
    text.lines().nth(3).expect("the printer gives an instruction a line").trim().to_owned()
}

fn effects(name: &str) -> Effects {
    use Effects as E;
    let barrier = E::READS | E::WRITES;
    match name {
        "memory.size" | "table.size" => E::READS_OTHER,
        "memory.grow" => barrier,
        "memory.fill" => E::WRITES_LINEAR | E::MAY_TRAP,
        "memory.copy" => E::READS_LINEAR | E::WRITES_LINEAR | E::MAY_TRAP,
        "memory.init" => E::READS_OTHER | E::WRITES_LINEAR | E::MAY_TRAP,
        "data.drop" | "elem.drop" => E::WRITES_OTHER,
        "table.get" => E::READS_OTHER | E::MAY_TRAP,
        "table.grow" => E::READS_OTHER | E::WRITES_OTHER,
        "table.set" | "table.fill" | "table.copy" | "table.init" => {
            E::READS_OTHER | E::WRITES_OTHER | E::MAY_TRAP
        }
        _ if name.contains("atomic.wait") => barrier | E::IO | E::MAY_TRAP | E::MAY_NOT_RETURN,
        _ if name.contains("atomic") => barrier | E::IO | E::MAY_TRAP,
        _ if name.contains(".load") => E::READS_LINEAR | E::MAY_TRAP,
        _ if name.contains(".store") => E::WRITES_LINEAR | E::MAY_TRAP,
        _ => E::empty(),
    }
}

/// The encoding of an intrinsic, if it is an instruction.
pub fn encode(intrinsic: &Intrinsic) -> Option<Vec<u8>> {
    let Intrinsic { name, immediates, .. } = intrinsic;
    let known = COMMON.iter().find(|common| common.1 == name && immediates.is_empty());
    known.map(|common| common.0.to_vec()).or_else(|| parse(name, immediates))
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

#[test]
fn the_common_instructions_are_as_the_text_format_has_them() {
    for (encoding, name) in COMMON {
        assert_eq!((print(encoding).as_str(), parse(name, "").as_deref()), (name, Some(encoding)));
    }
}
