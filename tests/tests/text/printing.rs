//! What the printer writes.

use quad_ir::text::{self, Printer};
use quad_ir::{Const, Names, Operator, Type};

use crate::common::*;

#[test]
fn every_form_prints_as_it_was_written() {
    let module = parse(EVERYTHING);
    assert_same_text(&text::print(&module), EVERYTHING, "printing");
    assert_round_trips(&module);
    assert_formats(EVERYTHING, &module);
    assert_same_text(&text::format(EVERYTHING).unwrap(), EVERYTHING, "formatting");
}

#[test]
fn textbook_code_needs_no_annotations() {
    for source in [
        "t1 = 8 * i; a[t1] = 0.0",
        "x = a[i]; a[j] = x",
        "y = r * 3.14; z = y / s",
        "p = alloc(n); q = p + 1; q[0] = 1",
        "c = a < b; if not c goto L; x = call f(1.5); L:",
        "d1: i = m - 1; d2: a[i] = n",
        "mod = Print + minus; tail = minus - 1",
    ] {
        assert_eq!(lowered(source), source);
    }
}

#[test]
fn a_type_that_nothing_shows_is_written_once() {
    assert_eq!(lowered("a: long; b: long; x = a + b; x = x + 1"), "x: long = a + b; x = x + 1");
    assert_eq!(lowered("a: double; print a"), "a: double; print a");
    assert_eq!(lowered("x: double = 1"), "x = 1.0");
}

#[test]
fn names_that_are_reserved_or_odd_are_quoted() {
    let source = "`int` = `a.b` + `a\\`\\n`; `data` = `True`; größe = 1";
    assert_eq!(lowered(source), source);
}

#[test]
fn the_end_of_a_fragment_may_be_anywhere_in_the_layout() {
    let mut module = parse("goto end; end: x = 1; goto last; last: y = 2");
    let (_, func) = module.functions_mut().next().unwrap();
    let blocks: Vec<_> = func.blocks().collect();
    func.move_block_after(blocks[1], blocks[2]);
    let expected = "goto end; last:; y = 2; goto end_; end:; x = 1; goto last; end_:";
    assert_eq!(lowered(&text::print(&module)), expected);
}

#[test]
fn parts_of_a_function_print_alone() {
    let module = parse("x: long = a + 1");
    let (_, func) = module.functions().next().unwrap();
    let names = Names::new(func, true);
    let (printer, quad) = (Printer::new(&module.decls, func, &names), func.all_quads().next().unwrap());
    assert_eq!([printer.quad(quad.id), printer.expression(quad.id)], ["x = a + 1", "a + 1"]);
    assert_eq!([printer.operand(quad.operands[1]), printer.block(func.entry())], ["1", "B1"]);
    assert_eq!(printer.constant(Const::long(1)), "1L");
}

#[test]
fn literals_are_read_at_a_given_type() {
    for (source, ty, expected) in [
        ("-2147483648", Type::INT, Some(Const::int(i32::MIN))),
        ("2147483648", Type::INT, None),
        ("0xffffffff", Type::INT, Some(Const::int(-1))),
        ("0xffffffff", Type::LONG, Some(Const::long(0xffff_ffff))),
        ("-9223372036854775808", Type::LONG, Some(Const::long(i64::MIN))),
        ("3", Type::DOUBLE, Some(Const::double(3.0))),
        ("-0.0", Type::DOUBLE, Some(Const::double(-0.0))),
        ("1.00000005960464477539062500001", Type::FLOAT, Some(Const::float(1.000_000_1))),
        ("1.5", Type::INT, None),
        ("1L", Type::INT, None),
        ("True", Type::BOOL, Some(Const::bool(true))),
        ("x", Type::CHAR, Some(Const::char('x'))),
        ("'\\n'", Type::CHAR, Some(Const::char('\n'))),
        ("1 + 2", Type::INT, None),
        ("", Type::INT, None),
    ] {
        assert_eq!(text::parse_literal(source, ty), expected, "{source} as {ty}");
    }
}

#[test]
fn the_manual_has_a_row_for_every_operator() {
    let manual = include_str!("../../../docs/language.md");
    for operator in Operator::ALL {
        let (symbol, summary) = (operator.text().replace('|', "\\|"), operator.info().summary);
        let is_listed =
            |row: &str| row.split(" | ").next().unwrap().contains(&symbol) && row.contains(summary);
        assert!(manual.lines().any(is_listed), "docs/language.md lacks {operator:?}");
    }
}

#[test]
fn the_code_in_the_manual_is_read() {
    let pages = [
        include_str!("../../../docs/language.md"),
        include_str!("../../../docs/objects.md"),
        include_str!("../../../docs/notations.md"),
    ];
    let blocks: Vec<_> = pages.iter().flat_map(|page| page.split("```quad\n").skip(1)).collect();
    assert!(!blocks.is_empty());
    blocks.into_iter().for_each(|block| assert_round_trips(&parse(block.split("```").next().unwrap())));
}
