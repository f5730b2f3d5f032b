//! Objects and exceptions.

use quad_ir::text;

use crate::common::*;
use crate::errors::{errors, refused};

/// Every form, as the printer writes it.
pub const OBJECTS: &str = include_str!("objects.quad");

#[test]
fn every_form_prints_as_it_is_written() {
    let module = parse(OBJECTS);
    assert_same_text(&text::print(&module), OBJECTS, "objects.quad");
    assert_round_trips(&module);
    assert_same_text(&text::format(OBJECTS).unwrap(), OBJECTS, "objects.quad");
}

const TYPES: &str = "type A = record { x: int }\ntype B extends A = record { y: const B? }\n\
                     type C extends A = record {}\ntype Ints = array of int\n";

/// The types of a fragment's registers, in order of first appearance.
#[track_caller]
fn types_of(code: &str) -> String {
    let module = parse(&format!("{TYPES}{code}"));
    assert_round_trips(&module);
    let (_, func) = module.functions().next().unwrap();
    let named = func.regs().filter(|&reg| func.reg_name(reg).is_some());
    named.map(|reg| module.decls.type_name(func.type_of(reg))).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_register_takes_the_common_supertype_of_what_it_is_given() {
    assert_eq!(types_of("p = new B(1, null); p = new C(2)"), "A");
    assert_eq!(types_of("p = null; p = new C(2)"), "C?");
    assert_eq!(types_of("p = new C(2); p = new Ints[1]"), "eqref!");
    assert_eq!(types_of("L: q = p; x = q.x; p = new B(1, null); p = p.y; goto L"), "B? B? int");
    assert_eq!(types_of("p: anyref = new C(1); q = p as A?; c = q is C"), "anyref A? bool");
}

#[test]
fn a_type_may_be_used_before_it_is_declared() {
    let source = "func f() { p: Late? = null }\ntype Late = record { f: F }\ntype F = func(Late)";
    assert!(lowered(source).contains("p: Late? = null"));
}

#[test]
fn a_module_may_throw_by_default() {
    let source = "module throwing\ntype A = record { x: int }\n\nfunc f(p: A?) {\n    x = p.x catch H\n    \
                  p.x = x else trap\nH:\n    return\n}\n";
    let module = parse(source);
    assert_eq!(text::print(&module), source);
    let (_, func) = module.functions().next().unwrap();
    let modes: Vec<_> = func.all_quads().filter_map(|quad| quad.op.on_failure()).collect();
    assert_eq!(modes, [quad_ir::OnFailure::Throw, quad_ir::OnFailure::Trap]);
}

#[test]
fn a_table_spells_an_access_briefly() {
    let module = parse(&format!("{TYPES}p: anyref\nx = (p: A).x else fault"));
    let (_, func) = module.functions().next().unwrap();
    let (names, id) = (quad_ir::Names::new(func, true), func.all_quads().next().unwrap().id);
    let printer = text::Printer::new(&module.decls, func, &names);
    assert_eq!([printer.expression(id), printer.quad(id)], ["p.x", "x = (p: A?).x else fault"]);
}

#[test]
fn the_new_words_are_still_names() {
    for word in
        "new type is as tag throw anyref exnref caught length signed of on any record array".split(' ')
    {
        let plain = format!("L: {word} = {word} + 1\nx = {word}\nif {word} goto L\nprint {word}");
        let expected = format!("L:; {word} = {word} + 1; x = {word}; if {word} != 0 goto L; print {word}");
        assert_eq!(lowered(&plain), expected);
        let objects = format!(
            "{TYPES}{word} = new B(1, null)\n{word}.x = {word}.x\nc = {word} is A\n{word} = {word} as B\nthrow {word}"
        );
        assert_round_trips(&parse(&objects));
    }
    assert!(lowered("func length(a: int) -> int { return length(a) }").contains("call length(a)"));
    assert!(lowered("extern func f(anyref)").contains("f(int)"));
    assert!(
        lowered("module objects\nextern func f(anyref)")
            .starts_with("module objects; ; extern func f(anyref)")
    );
}

#[test]
fn mistakes_are_named_where_they_stand() {
    let cases = [
        ("p = new A(1, 2)", "5:5", "it is `new A(x)`"),
        ("p = new D(1)", "5:9", "a declared type"),
        ("p = new A(1); x = p.y", "5:21", "`(p as B).y`"),
        ("x = p.x", "5:7", "`p: A`"),
        ("p = new B(1, null); p.y = p", "5:21", "immutable"),
        ("p: B = new A(1)", "5:1", "to be A, found B"),
        ("p: A = null", "5:1", "found A"),
        ("p = new A(1.5)", "5:11", "`int(1.5)`"),
        ("p = new A[3]", "5:5", "not an array type"),
        ("p = new A(1); x = p[0]", "5:19", "array type"),
        ("throw A(1)", "5:1", "`throw new A(…)`"),
        ("tag T(int)\nthrow T(1) catch H\nH: a, b, c = caught T", "7:14", "gives 1 value"),
        ("x = 1\nH: caught any", "5:1", "only an exception"),
        ("type A = record {}", "5:6", "declared twice"),
        ("type D extends E = record {}\ntype E = record {}", "5:1", "must come after"),
        ("type D extends A = record { x: long }", "5:1", "does not fit its supertype"),
        ("type D = record { x: int,\n x: int }", "6:2", "two fields"),
        ("type D = record { x: itn,\n y: int\n}", "5:22", "did you mean `int`?"),
        ("global g: A", "5:1", "cannot be null"),
        ("type F = func(int)\nfunc f() type F {}", "6:1", "not those of `F`"),
    ];
    let sources = cases.map(|case| format!("{TYPES}{}", case.0));
    refused(&Vec::from_iter(cases.iter().zip(&sources).map(|(case, source)| (&**source, case.1, case.2))));
}

#[test]
fn limits_are_refused_by_name() {
    let lines = |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let chain = |depth| lines(depth, &|i| format!("type T{} extends T{i} = record {{}}\n", i + 1));
    parse(&format!("type T0 = record {{}}\n{}", chain(255)));
    assert!(errors(&format!("type T0 = record {{}}\n{}", chain(256)))[0].contains("at most 255 supertypes"));
    let wide = |count| format!("type T = record {{ {} }}", lines(count, &|i| format!("f{i}: int,")));
    parse(&wide(65_535));
    assert!(errors(&wide(65_536))[0].contains("at most 65,535 fields"));
    let many = lines(quad_ir::Managed::MAX_DECLARED + 1, &|i| format!("type T{i} = record {{}}\n"));
    assert!(errors(&many)[0].contains("at most 524282 types"));
}

#[test]
fn nesting_takes_no_stack() {
    let nested = format!("{}null{}", "new B(1, ".repeat(50_000), ")".repeat(50_000));
    let source = format!("{TYPES}global g: B = {nested}\np = {nested}{}", ".y".repeat(50_000));
    assert!(text::print(&parse(&source)).contains(&nested));
    assert!(text::format(&source).unwrap().contains(&nested));
}

#[test]
fn a_null_whose_type_has_no_null_is_ill_formed() {
    let mut module = parse("type Point = record {}\nfunc main() {\np: Point? = null\n}\n");
    let (_, func) = module.functions_mut().next().unwrap();
    let copy = func.first_quad(func.entry()).unwrap();
    let ty = func.type_of(func.quad(copy).defs[0]).with_null(false);
    let null = func.literal(quad_ir::Const::zero(ty));
    func.set_operand(copy, 0, null);
    assert_eq!(quad_ir::verify(&module).unwrap_err()[0].message, "in `main`: a `Point` cannot be null");
}
