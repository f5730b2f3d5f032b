//! At and past what engines accept.

use quad_ir::text;
use wasmparser::{Operator, Parser, Payload};

use crate::engine;

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

fn compile(source: &str) -> Vec<u8> {
    crate::write(&text::parse(source).unwrap(), Default::default())
}

fn refusal(source: &str) -> String {
    quad_wasm::write(&text::parse(source).unwrap(), &Default::default()).unwrap_err()[0].to_string()
}

#[test]
fn a_thousand_parameters_and_results_keep_their_places() {
    let (params, types) = (list(1000, |at| format!("p{at}: int")), list(1000, |_| "int".into()));
    let (reversed, results) = (list(1000, |at| format!("p{}", 999 - at)), list(1000, |at| format!("r{at}")));
    let arguments = list(1000, |at| format!("a + {at}"));
    let binary = compile(&format!(
        "func g({params}) -> {types} {{ old = p0; p0 = p1; p1 = old; return {reversed} }}
         export func f(a: int) -> int {{ {results} = call g({arguments}); return r0 * 10000 + r998 * 100 + r999 }}"
    ));
    assert_eq!(engine::run(&binary, &[5]), [10_040_506]);
}

#[test]
fn more_parameters_or_results_are_refused() {
    let (types, zeros) = (list(1001, |_| "int".into()), list(1001, |_| "0".into()));
    let params = list(1001, |at| format!("p{at}: int"));
    for (source, start) in [
        (format!("func f({params}) {{\nreturn }}"), "2:1: `f` has 1001 parameters"),
        (format!("func f() -> {types} {{\nreturn {zeros} }}"), "2:1: `f` has 1001 results"),
        (format!("extern func g({types})\nfunc f() {{\ncall g({zeros}) }}"), "3:1: `g` has 1001 parameters"),
        (
            format!("table t: funcref (min=1)\nfunc f() {{\ncall t[0]({zeros}) }}"),
            "3:1: in `f`: an indirect call has 1001 parameters",
        ),
    ] {
        let rest = ", and WebAssembly engines refuse more than 1000 (pass them in memory)";
        assert_eq!(refusal(&source), format!("{start}{rest}"));
    }
}

#[test]
fn too_many_declarations_are_refused() {
    let memories = |count| (0..count).map(|at| format!("memory m{at} (min=0)\n")).collect::<String>();
    compile(&(memories(100) + "func f() { return }"));
    assert_eq!(
        refusal(&(memories(101) + "func f() { return }")),
        "the module has 101 memories, and WebAssembly engines refuse more than 100"
    );
}

/// The cases of each `br_table`.
fn table_lengths(binary: &[u8]) -> Vec<u32> {
    let mut lengths = Vec::new();
    for payload in Parser::new(0).parse_all(binary) {
        let Payload::CodeSectionEntry(body) = payload.unwrap() else { continue };
        for operator in body.get_operators_reader().unwrap() {
            if let Operator::BrTable { targets } = operator.unwrap() {
                lengths.push(targets.len());
            }
        }
    }
    lengths
}

#[test]
fn a_long_switch_is_split() {
    let targets = list(140_000, |at| format!("c{}", at % 7));
    let cases: String = (0..7).map(|at| format!("c{at}: return {at}\n")).collect();
    let arguments =
        [i32::MIN, -1, 0, 1, 65_500, 65_501, 65_502, 131_000, 131_001, 140_000, 140_001, i32::MAX];
    let expected = arguments.map(|it| if (1..=140_000).contains(&it) { (it - 1) % 7 } else { -1 });
    for index in ["a - 1", "long(a) - 1"] {
        let binary = compile(&format!(
            "export func f(a: int) -> int {{ i = {index}; switch i goto {targets} else out\n{cases}out: return -1 }}"
        ));
        assert_eq!(engine::run(&binary, &arguments), expected);
        let lengths = table_lengths(&binary);
        assert!(lengths.len() == 3 && lengths.iter().all(|&length| length <= 65_520), "{lengths:?}");
    }
}
