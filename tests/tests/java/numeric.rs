//! Static methods give what they gave under `java`.

use std::collections::HashMap;

use quad_ir::interp::{Interpreter, Outcome, Value};
use quad_ir::{Const, Module, Type, text};

use crate::{fixtures, optimised};

const EXPECTED: &str = include_str!("../../fixtures/java/expected.txt");

/// Reads a value as Java prints it.
fn value(text: &str, ty: Type) -> Const {
    match ty {
        Type::FLOAT => Const::float(text.parse().unwrap()),
        Type::DOUBLE => Const::double(text.parse().unwrap()),
        _ => Const::integer(ty, text.parse().unwrap()),
    }
}

fn check(module: &Module) {
    let lines: HashMap<&str, &str> = EXPECTED.lines().map(|line| line.split_once(' ').unwrap()).collect();
    let mut methods = 0;
    for (id, decl) in module.decls.functions.iter() {
        let Some(results) = lines.get(decl.name.as_str()) else { continue };
        let signature = module.decls.signature(id);
        let mut calls = vec![Vec::<Value>::new()];
        for &ty in &signature.params {
            let samples = || lines[ty.to_string().as_str()].split(' ').map(|text| value(text, ty).into());
            calls =
                calls.iter().flat_map(|given| samples().map(|next| [&given[..], &[next]].concat())).collect();
        }
        assert_eq!(calls.len(), results.split(' ').count());
        for (arguments, expected) in calls.iter().zip(results.split(' ')) {
            let outcome = Interpreter::new(module).run(id, arguments).outcome;
            let is_right = match &outcome {
                Outcome::Threw(_) => expected == "throws",
                Outcome::Returned(values) if let [Some(Value::Const(result))] = values[..] => {
                    match expected {
                        "throws" => false,
                        "NaN" => result.as_floating().is_some_and(f64::is_nan),
                        _ => result == value(expected, signature.results[0]),
                    }
                }
                _ => false,
            };
            assert!(is_right, "{} on {arguments:?} gives {outcome:?}, not {expected}", decl.name);
        }
        methods += 1;
    }
    assert_eq!(methods, lines.keys().filter(|name| name.contains('(')).count());
}

#[test]
fn as_read() {
    check(&fixtures());
}

#[test]
fn optimised_at_every_level() {
    for level in ["O1", "O2", "Os"] {
        check(&optimised(fixtures(), level));
    }
}

#[test]
fn printed_and_parsed_again() {
    let printed = text::print(&fixtures());
    let parsed = text::parse(&printed).unwrap();
    assert_eq!(text::print(&parsed), printed);
    check(&parsed);
}
