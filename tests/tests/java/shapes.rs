//! What the quads of objects, arrays and exceptions look like.

use quad_ir::{Effects, Module, Op, text};
use quad_jvm::find_method;

use crate::{SHAPES, fixtures, optimised};

fn printed(module: &Module, method: &str) -> String {
    let id = find_method(&module.decls, method).unwrap();
    text::print_function(&module.decls, id, module.body(id).unwrap())
}

#[test]
fn methods_read_as_their_source_does() {
    let module = fixtures();
    let methods = [
        "Shapes.sum",
        "parse",
        "publish",
        "make",
        "lookUp",
        "inherited",
        "reusedSlot",
        "caught",
        "handlersInOrder",
        "narrowElements",
    ];
    insta::assert_snapshot!(methods.map(|method| printed(&module, method)).join("\n"));
}

#[test]
fn quads_have_their_source_lines() {
    let module = fixtures();
    let func = module.body(find_method(&module.decls, "Shapes.sum").unwrap()).unwrap();
    let mut lines: Vec<u32> =
        func.all_quads().map(|quad| func.position(quad.id).unwrap().line.get()).collect();
    lines.dedup();
    assert_eq!(lines, [10, 11, 12]);
}

#[test]
fn what_another_thread_or_class_may_change_is_a_barrier() {
    let module = quad_jvm::read_class(SHAPES).unwrap();
    let effects = |name: &str, immediates: &str| {
        let mut intrinsics = module.decls.intrinsics.iter().map(|(_, intrinsic)| intrinsic);
        intrinsics.find(|it| it.name == name && it.immediates == immediates).unwrap().effects
    };
    let globals = Effects::READS_GLOBALS | Effects::WRITES_GLOBALS;
    let barrier = Effects::READS_OBJECTS | Effects::WRITES_OBJECTS | globals | Effects::MAY_THROW;
    assert_eq!(effects("putfield_volatile", "Shapes.ready:Z"), barrier);
    assert_eq!(effects("monitorexit", ""), barrier);
    assert_eq!(effects("invokestatic", "Shapes$Table.at(I)I"), Effects::all());
}

#[test]
fn strings_that_are_not_unicode_stay_distinct() {
    let module = optimised(fixtures(), "O2");
    let func = module.body(find_method(&module.decls, "sameText").unwrap()).unwrap();
    assert_eq!(func.all_quads().filter(|quad| matches!(quad.op, Op::Intrinsic(_))).count(), 2);
}

#[test]
fn methods_are_found_by_their_natural_names() {
    let decls = fixtures().decls;
    let find = |query| find_method(&decls, query).map(|id| decls.functions[id].name.as_str());
    for query in ["at", "Table.at", "Shapes.Table.at", "Shapes$Table.at", "at(I)", "Shapes$Table.at(I)I"] {
        assert_eq!(find(query), Ok("Shapes$Table.at(I)I"));
    }
    assert_eq!(find("Numeric.wrap(JJ)"), Ok("Numeric.wrap(JJ)J"));
    assert_eq!(find("Shapes.<init>"), Ok("Shapes.<init>()V"));
    assert_eq!(find("lambda$make$0"), Ok("Shapes.lambda$make$0(I)I"));

    let hint = |query| find(query).unwrap_err().hint.unwrap_or_default();
    let overloads = "name one of these, in quotes:\n  Numeric.wrap(II)I\n  Numeric.wrap(JJ)J";
    assert_eq!([hint("Numeric.wrap"), hint("wrap(DD)")], [overloads; 2]);
    assert_eq!(hint("Numeric.gdc"), "did you mean `Numeric.gcd`?");
    assert!(find("ble.at").is_err() && find("").is_err());
}

#[test]
fn a_result_that_plainly_fits_is_not_narrowed() {
    assert!(!printed(&fixtures(), "sameText").contains('&'));
}
