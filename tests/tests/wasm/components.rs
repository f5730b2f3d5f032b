//! The core modules of a component are optimised, and all else in it stays.

use quad_library::{WasmOptions, optimise_wasm};
use quad_wasm::Component;

const HEADER: &[u8] = b"\0asm\x0d\0\x01\0";

fn section(id: u8, contents: &[u8]) -> Vec<u8> {
    let size = contents.len();
    let size = if size < 128 { vec![size as u8] } else { vec![size as u8 | 0x80, (size >> 7) as u8] };
    [&[id], &size[..], contents].concat()
}

/// Two modules, the second of them two components deep, among other sections.
fn component(first: &[u8], second: &[u8]) -> Vec<u8> {
    let (custom, instance) = (section(0, b"\x04mine\0asm"), section(2, &[1, 0, 0, 0]));
    let innermost = [HEADER, &section(1, second)].concat();
    let inner = [HEADER, &section(4, HEADER), &section(4, &innermost), &custom].concat();
    [HEADER, &custom, &section(1, first), &instance, &section(4, &inner), &custom].concat()
}

fn sum(terms: usize) -> Vec<u8> {
    let code = "i32.const 1 i32.add ".repeat(terms);
    wat::parse_str(format!("(module (func (export \"f\") (result i32) i32.const 0 {code}))")).unwrap()
}

fn constant(value: usize) -> Vec<u8> {
    wat::parse_str(format!("(module (func (export \"f\") (result i32) i32.const {value}))")).unwrap()
}

#[test]
fn every_core_module_is_optimised_in_its_place() {
    // The sizes of the nested sections go from two bytes to one.
    let result = optimise_wasm(&component(&sum(3), &sum(60)), &WasmOptions::default()).unwrap();
    assert_eq!(result.bytes, component(&constant(3), &constant(60)));
    assert_eq!(optimise_wasm(HEADER, &WasmOptions::default()).unwrap().bytes, HEADER);
}

#[test]
fn a_fault_in_a_core_module_names_it() {
    let error = optimise_wasm(&component(&sum(1), &sum(1)[..20]), &WasmOptions::default()).unwrap_err();
    assert!(error.to_string().contains("core module 1"), "{error}");
}

#[test]
fn a_damaged_outline_is_refused_or_copied() {
    let whole = component(&sum(1), &sum(2));
    let mut refused = 0;
    for position in HEADER.len()..whole.len() {
        for byte in [0, 1, 4, 0x7f, 0xff] {
            let mut damaged = whole.clone();
            damaged[position] = byte;
            let Ok(Some(parts)) = Component::split(&damaged) else {
                refused += 1;
                continue;
            };
            let modules: Vec<_> = parts.modules().map(<[u8]>::to_vec).collect();
            let joined = parts.join(&modules);
            assert!(Component::split(&joined).unwrap().unwrap().modules().eq(&modules));
        }
    }
    assert!(refused > 20);
}
