//! Programs mean the same to `brili`, which reads every literal as a double, as they do here.

use quad_bril::{read_json, read_text, write_json, write_text};
use quad_driver::Format;
use quad_driver::fuzz::generate;
use quad_ir::{Const, Module, Op, Operator};
use quad_passes::Registry;
use quad_passes::pipeline::{Pipeline, RunOptions};

use crate::{bril, output, quad};

fn optimised(mut module: Module, level: &str) -> Module {
    let mut options = RunOptions::default();
    options.settings.costs = quad_bril::costs();
    Pipeline::parse(level, &Registry::builtin()).unwrap().run(&mut module, options).unwrap();
    module
}

/// Checks that `brili` reads each literal of `text` exactly.
fn assert_portable(text: &str) {
    for (head, literal) in text.lines().filter_map(|line| line.strip_suffix(';')?.split_once(" = const ")) {
        let double = || literal.parse::<f64>().unwrap();
        match head.rsplit(' ').next() {
            Some("int") => assert_eq!(double() as i128, literal.parse().unwrap(), "{text}"),
            Some("float") => assert!(double().is_finite() && literal.contains(['.', 'e']), "{text}"),
            _ => {}
        }
    }
}

fn has_bitcasts(module: &Module) -> bool {
    module.functions().any(|(_, func)| func.all_quads().any(|quad| quad.op == Op::Compute(Operator::Bitcast)))
}

/// `module` as Bril, if it can be, once it is seen to hold only what `brili` takes.
pub fn portable(module: &Module) -> Option<Module> {
    let text = write_text(module).ok()?;
    assert_portable(&text);
    let written = bril(&text);
    assert!(has_bitcasts(module) || !has_bitcasts(&written), "{text}");
    Some(written)
}

#[test]
fn random_programs_hold_only_what_brili_reads_exactly() {
    for features in ["bril", "bril,no-floats,int,switches,globals,data,leaks,undef"] {
        let mut written = 0;
        for seed in 0..120 {
            let module = generate(seed, features.parse().unwrap());
            written += portable(&module).iter().count();
            written += portable(&optimised(module, ["O1", "O2", "Os"][seed as usize % 3])).iter().count();
        }
        assert!(written > 200, "{written}");
    }
}

#[test]
fn folded_values_are_computed() {
    let cases = [
        ("a: int = const 1103515245; y: int = mul x a; z: int = mul y a;", "1217745895947410025"),
        ("a: int = const -9223372036854775808; b: int = const 1; z: int = sub a b;", "9223372036854775807"),
        ("a: float = const 0; z: float = fdiv a a;", "NaN"),
        ("a: float = const 0; b: float = const 1; z: float = fdiv b a;", "Infinity"),
        ("a: float = const -0.0; b: float = const 1; z: float = fdiv b a;", "-Infinity"),
    ];
    for (body, expected) in cases {
        let module = optimised(bril(&format!("@main(x: int) {{ {body} print z; }}")), "O2");
        assert_eq!(output(&portable(&module).unwrap(), &[Const::long(1)]).trim_end(), expected);
    }
}

#[test]
fn a_nan_keeps_its_bits_where_they_are_read() {
    let module =
        quad("func main() { x = nan(0x7ff8000000000001); print bitcast(x), bitcast(-x), bitcast(abs(-x)) }");
    assert_eq!(
        output(&portable(&module).unwrap(), &[]),
        "9221120237041090561 -2251799813685247 9221120237041090561\n"
    );
    assert!(!has_bitcasts(&portable(&quad("func main() { print nan(0x7ff8000000000001) }")).unwrap()));
}

#[test]
fn an_input_literal_is_rounded_as_brili_rounds_it() {
    let (module, warnings) = read_text("@main { x: int = const 9007199254740993; print x; }").unwrap();
    assert_eq!(output(&portable(&module).unwrap(), &[]), "9007199254740992\n");
    assert!(warnings[0].to_string().starts_with("1:9: `brili` rounds 9007199254740993 to 9007199254740992"));
    assert_eq!(read_text("@main { x: int = const 9007199254740994; }").unwrap().1, []);
}

#[test]
fn an_input_literal_that_cannot_be_rounded_is_left_as_it_is() {
    let cases = [
        ("9223372036854775807", "y: int = add x x;", "-2\n"),
        ("4591870180066957722", "y: float = bits2float x;", "0.10000000000000001\n"),
    ];
    for (literal, instruction, expected) in cases {
        let source = format!("@main {{ x: int = const {literal}; {instruction} print y; }}");
        let module = optimised(bril(&source), "O2");
        let module = quad(&quad_ir::text::print(&module));
        let (module, warnings) = read_json(&write_json(&module).unwrap()).unwrap();
        let text = write_text(&module).unwrap();
        assert!(text.contains(&format!("const {literal};\n  {instruction}")), "{text}");
        assert_eq!((&*output(&module, &[]), warnings.len()), (expected, 1));
        let wat = String::from_utf8(Format::Wat.write(&module, Default::default()).unwrap()).unwrap();
        assert!(wat.contains(&format!("i64.const {literal}")), "{wat}");
    }
}

#[test]
fn in_text_minus_zero_needs_a_point() {
    let module = bril("@main { a: float = const -0; b: float = const -0.0; print a b; }");
    assert_eq!(output(&portable(&module).unwrap(), &[]), "0.00000000000000000 -0.00000000000000000\n");
}
