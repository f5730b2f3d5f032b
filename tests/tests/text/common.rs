//! What the language's tests share.

use std::fmt::Write;

use quad_ir::{Module, Names, text, verify};

/// Every form that the printer writes, as it writes it.
pub const EVERYTHING: &str = include_str!("everything.quad");

#[track_caller]
pub fn parse(source: &str) -> Module {
    let module = text::parse(source).unwrap_or_else(|errors| panic!("{source}\nis refused: {errors:?}"));
    verify(&module).unwrap_or_else(|errors| panic!("{source}\nis ill-formed: {errors:?}"));
    module
}

/// The printed program, with `; ` between its lines and no indentation.
#[track_caller]
pub fn lowered(source: &str) -> String {
    text::print(&parse(source)).lines().map(str::trim).collect::<Vec<_>>().join("; ")
}

/// Everything about a value but the types of managed literals, which fit anywhere in their family.
pub fn described(value: &impl std::fmt::Debug) -> String {
    let text = format!("{value:?}");
    let (first, literals) = text.split_once("Const { ty: ").unwrap_or((&text, ""));
    let plain = |literal: &str| {
        let (ty, rest) = literal.split_once(',').unwrap_or_default();
        let is_managed =
            ty.ends_with(['?', '!']) || ty.starts_with("type") || ty.ends_with("ref") && ty != "ref";
        format!("{}{rest}", if is_managed { "" } else { ty })
    };
    first.to_owned() + &literals.split("Const { ty: ").map(plain).collect::<String>()
}

/// The text, and what it leaves to inference: the blocks, and the type of every operand and result.
pub fn fingerprint(module: &Module) -> String {
    let mut out = text::print(module);
    for (_, func) in module.functions() {
        let names = Names::new(func, module.decls.is_fragment);
        for block in func.blocks() {
            writeln!(out, "{}:", names.block(block)).unwrap();
            for quad in func.quads(block).filter(|quad| !func.is_implicit(quad.id)) {
                let operands = quad.defs.iter().map(|&def| def.into()).chain(quad.operands.iter().copied());
                let shown =
                    |it| func.constant(it).map_or(format!("{}", func.type_of(it)), |it| described(&it));
                let types: Vec<_> = operands.map(shown).collect();
                let signature = quad.op.callee().map(|callee| module.decls.callee_signature(callee));
                writeln!(out, "{:?} {types:?} {signature:?}", std::mem::discriminant(&quad.op)).unwrap();
            }
        }
    }
    out
}

#[track_caller]
pub fn assert_same_text(actual: &str, expected: &str, source: &str) {
    let difference = actual.lines().zip(expected.lines()).find(|(a, b)| a != b);
    assert!(actual == expected, "{source}\ngives another text: {difference:?}");
}

#[track_caller]
pub fn assert_same(actual: &Module, expected: &Module, source: &str) {
    assert_same_text(&fingerprint(actual), &fingerprint(expected), source);
}

#[track_caller]
pub fn assert_round_trips(module: &Module) {
    let printed = text::print(module);
    assert_same(&parse(&printed), module, &printed);
}

/// Checks that formatting keeps the program, and that formatting again changes nothing.
#[track_caller]
pub fn assert_formats(source: &str, module: &Module) {
    let once = text::format(source).unwrap();
    assert_same(&parse(&once), module, &format!("{source}\nformatted as\n{once}"));
    assert_same_text(&text::format(&once).unwrap(), &once, source);
}
