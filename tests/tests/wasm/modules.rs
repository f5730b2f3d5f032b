//! What happens to the parts of a module around its code.

use quad_ir::{Effects, Module, Origin, text};
use quad_wasm::WriteOptions;

use crate::Route;

fn read(source: &str) -> (Module, Vec<String>) {
    let (module, warnings) = quad_wasm::read_text(source).unwrap();
    (module, warnings.into_iter().map(|warning| warning.message).collect())
}

fn print(module: &Module) -> String {
    quad_wasm::write_text(module, &WriteOptions::default()).unwrap()
}

fn error(result: Result<impl Sized, Vec<quad_ir::Diagnostic>>) -> String {
    result.map(drop).unwrap_err()[0].to_string()
}

/// The module comes back byte for byte, directly and through `.quad` text.
fn assert_unchanged(source: &str) {
    let original = wat::parse_str(source).unwrap();
    for route in [Route::Passes("O0"), Route::Text] {
        let result = route.take(&original).unwrap().binary;
        assert!(result == original, "{route:?} gave {}", wasmprinter::print_bytes(&result).unwrap());
    }
}

#[test]
fn declarations_names_and_custom_sections_survive() {
    assert_unchanged(
        r#"(module $app
            (@custom "dylink.0" (before first) "")
            (type $unary (func (param i32) (result i32)))
            (import "host" "limit" (global $limit i32))
            (import "host" "log" (func $log (type $unary)))
            (import "host" "memory" (memory 1 2))
            (table $slots 2 funcref) (table 1 externref)
            (global (mut i32) (global.get $limit)) (global $vector v128 (v128.const i32x4 1 2 3 4))
            (export "run" (func $run)) (export "again" (func $run)) (export "slots" (table $slots))
            (elem $first (i32.const 0) $log $run) (elem funcref (ref.null func) (ref.func $run))
            (func $run (type $unary) (param $size i32) (result i32) (local $twice i32)
                (memory.init $later (i32.const 0) (i32.const 0) (local.get $size))
                (i32.mul (local.tee $twice (call $log (local.get $size))) (call $log (i32.const 1)))
                (i32.store (local.get $twice)) (local.get $size))
            (func (export "unnamed") (type $unary) (local.get 0))
            (data $now (i32.const 8) "hi\00\ff") (data $later "passive")
            (@custom "mine" "\01\02") (@custom "quad.features" "not a note"))"#,
    );
}

#[test]
fn compact_imports_stay_compact() {
    assert_unchanged(
        r#"(module (import "mixed" (item "f" (func)) (item "m" (memory 1))) (import "single" "f" (func))
            (import "alike" (item "a") (item "b") (global i32)))"#,
    );
}

/// The identifier of each known section, and the name of each custom one.
fn layout(binary: &[u8]) -> String {
    let sections =
        wasmparser::Parser::new(0).parse_all(binary).filter_map(|payload| match payload.unwrap() {
            wasmparser::Payload::CustomSection(section) => Some(section.name().to_owned()),
            other => Some(other.as_section()?.0.to_string()),
        });
    sections.collect::<Vec<_>>().join(" ")
}

#[test]
fn custom_sections_keep_their_places() {
    let known =
        ["type", "import", "func", "table", "memory", "global", "export", "start", "elem", "code", "data"];
    let custom =
        known.map(|it| format!(r#"(@custom "{it}" (after {it}) "a") (@custom "too" (after {it}) "b")"#));
    for seal in ["", "(tag)"] {
        assert_unchanged(&format!(
            r#"(module (@custom "first" (before first) "") (@custom "dylink.0" (before first) "") {}
                (@custom "after count" (before code) "") (@custom "quad.after" "not a note")
                (import "a" "b" (func)) (table 1 funcref) (memory 1) {seal} (global i32 (i32.const 0))
                (export "f" (func $f)) (start $f) (elem (i32.const 0) $f) (func $f (data.drop 0)) (data "x"))"#,
            custom.join(" ")
        ));
    }
}

#[test]
fn a_custom_section_keeps_its_place_when_its_neighbours_go() {
    let source = r#"(module (@custom "first" (before first) "") (@custom "middle" (after global) "")
        (global i32 (i32.const 0)) (func (export "f")) (@custom "last" ""))"#;
    let original = wat::parse_str(source).unwrap();
    assert_eq!(layout(&original), "first 1 3 6 middle 7 10 last");
    assert_eq!(layout(&Route::Passes("O2").take(&original).unwrap().binary), "first 1 3 middle 7 10 last");
}

#[test]
fn without_a_note_of_its_place_a_section_goes_last_but_for_dylink() {
    let source = "section \"mine\" = \"\"\nsection \"dylink.0\" = \"\"\nexport func f() {}";
    let binary = crate::write(
        &text::parse(source).unwrap(),
        WriteOptions { strip: true, small: false, ..WriteOptions::default() },
    );
    assert_eq!(layout(&binary), "dylink.0 1 3 7 10 mine");
}

#[test]
fn functions_get_distinct_names_and_give_back_their_own() {
    let source = r#"(module (import "m" "tick" (func))
        (func (@name "same")) (func (@name "same")) (func (export "same")) (func (export "go")) (func))"#;
    let names: Vec<_> = read(source).0.decls.functions.values().map(|decl| decl.name.clone()).collect();
    assert_eq!(names, ["tick", "same", "same_2", "same_3", "go", "f5"]);
    assert_unchanged(source);
    assert_unchanged(r#"(module (func (export "go")))"#);
}

#[test]
fn strip_leaves_out_the_names() {
    let (module, _) = read("(module $app (func $go (param $x i32)))");
    let stripped =
        quad_wasm::write(&module, &WriteOptions { strip: true, small: false, ..WriteOptions::default() })
            .unwrap();
    assert_eq!(stripped, wat::parse_str("(module (func (param i32)))").unwrap());
}

#[test]
fn sections_that_go_stale_are_dropped_in_one_line() {
    let (module, warnings) = read(
        r#"(module (func) (@custom ".debug_line" "") (@custom "sourceMappingURL" "")
            (@custom "metadata.code.branch_hint" "\00") (@custom "build_id" "\01a")
            (@custom "signature" "") (@custom "kept" ""))"#,
    );
    let dropped = ".debug_line, sourceMappingURL, metadata.code.branch_hint, build_id, signature";
    assert_eq!(warnings, [format!("dropped sections that describe the old code: {dropped}")]);
    let text = print(&module);
    assert!(text.contains("kept") && !text.contains("debug") && !text.contains("build_id"), "{text}");
}

#[test]
fn what_cannot_be_optimised_is_refused_by_name() {
    assert!(error(quad_wasm::read(b"\0asm\x0d\0\x01\0")).contains("component"));
    assert!(
        error(quad_wasm::read_text(r#"(module (@custom "linking" "\02"))"#)).contains("relocatable object")
    );
    assert!(error(quad_wasm::read(b"\x7fELF")).contains("not a WebAssembly module"));
    assert_eq!(
        error(quad_wasm::read_text("(module (func $bad (result i32) i64.const 1))")),
        "invalid WebAssembly in `bad` at byte 0x1a: type mismatch: expected i32, found i64"
    );
    assert!(error(quad_wasm::read_text("(module\n  (func é))")).starts_with("2:9: "));
}

#[test]
fn a_damaged_binary_never_panics() {
    let original = wat::parse_str(
        r#"(module (memory 1) (table 1 funcref) (global $g (mut i32) (i32.const 1)) (data (i32.const 0) "a")
            (func $f (export "f") (param $p i32) (result i32)
                (block (result i32) (loop (br_table 0 0 (i32.load (local.get $p)))) (global.get $g))
                (if (param i32) (result i32) (local.get $p) (then (call $f)))))"#,
    )
    .unwrap();
    let mut refused = 0;
    for position in 0..original.len() {
        refused += usize::from(Route::Passes("O2").take(&original[..position]).is_err());
        for byte in [0, 1, 0x0b, 0x40, 0x7f, 0xff] {
            let mut damaged = original.clone();
            damaged[position] = byte;
            refused += usize::from(Route::Passes("O2").take(&damaged).is_err());
        }
    }
    assert!(refused > original.len());
}

/// A module in which the calls of `throws` carry too many values for it to be translated.
fn with_a_wide_function() -> String {
    let (results, calls) = ("i32 ".repeat(1000), "(call $wide) ".repeat(5));
    format!(
        r#"(module
    (type $point (struct (field $x (mut i32))))
    (import "host" "wide" (func $wide (result {results})))
    (tag $oops (export "oops") (param i32))
    (global $origin (ref $point) (struct.new $point (i32.const 0)))
    (func $hidden (param i32) (result i32) (i32.add (i32.const 2) (i32.const 3)))
    (func $throws (export "throws") (param $code i32) {calls} (throw $oops (call $hidden (local.get $code))))
    (func $reads (export "reads") (result i32) (struct.get $point $x (global.get $origin))))"#
    )
}

#[test]
fn a_function_that_passes_through_seals_its_module() {
    let (mut module, warnings) = read(&with_a_wide_function());
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].starts_with("1 of 3 functions passed through unchanged"), "{warnings:?}");
    assert!(module.decls.is_sealed);
    assert!(matches!(module.decls.functions.values().nth(2).unwrap().origin, Origin::Untranslated(_)));

    // Only untranslated code calls `hidden`, which is optimised but keeps its place and its parameter.
    crate::optimise(&mut module, "O2");
    let expected = with_a_wide_function().replace("(i32.add (i32.const 2) (i32.const 3))", "(i32.const 5)");
    assert_eq!(print(&module), wasmprinter::print_bytes(wat::parse_str(&expected).unwrap()).unwrap());
    assert_unchanged(&expected);
}

#[test]
fn a_pass_may_add_to_a_sealed_module() {
    let added = "global extra: long = 7\nfunc more(x: double) -> long { return @extra }";
    let module = text::parse(&(text::print(&read(&with_a_wide_function()).0) + added)).unwrap();
    let text = wasmprinter::print_bytes(crate::write(&module, WriteOptions::default())).unwrap();
    assert!(
        text.contains("(func $more (;4;) (type 5) (param $x f64) (result i64)\n    global.get $extra"),
        "{text}"
    );
}

#[test]
fn intrinsics_have_names_immediates_and_effects() {
    let (module, _) = read(
        "(module (memory 1) (func (param v128) (result i32)
            (v128.store8_lane offset=4 3 (i32.const 0) (local.get 0))
            (drop (memory.grow (i32.atomic.load (i32.const 0))))
            (i8x16.extract_lane_s 2 (local.get 0))))",
    );
    let found: Vec<_> =
        module.decls.intrinsics.iter().map(|(_, it)| (&*it.name, &*it.immediates, it.effects)).collect();
    let barrier = Effects::READS | Effects::WRITES;
    let expected = [
        ("v128.store8_lane", "offset=4 3", Effects::WRITES_LINEAR | Effects::MAY_TRAP),
        ("i32.atomic.load", "", barrier | Effects::IO | Effects::MAY_TRAP),
        ("memory.grow", "", barrier - Effects::READS_TABLES - Effects::WRITES_TABLES),
        ("i8x16.extract_lane_s", "2", Effects::empty()),
    ];
    assert_eq!(found, expected);
}

#[test]
fn costs_offer_only_the_features_that_the_input_used() {
    let offers = |body: &str| {
        let (module, _) = read(&format!("(module (func (param i32) (result i32) local.get 0 {body}))"));
        quad_wasm::costs(&module).operators.contains(quad_ir::Operator::Extend16)
    };
    assert!(offers("i32.extend8_s") && !offers("i32.clz"));
}

#[test]
fn the_busiest_functions_get_short_indices() {
    let idle = "(func)".repeat(200);
    let (module, _) = read(&format!("(module {idle} (func $busy (call $busy)))"));
    assert!(print(&module).contains("(func $busy (;127;)"));
}

#[test]
fn only_used_types_are_written_and_references_are_declared() {
    let module =
        text::parse("func target() {}\nexport func get() -> funcref { p = func target\n return p }").unwrap();
    crate::write(&module, WriteOptions::default());
    assert!(print(&module).contains("(elem (;0;) declare func $target)"));
    assert_eq!(print(&read("(module (type (func (param f32))))").0), "(module)\n");
}

#[test]
fn what_webassembly_lacks_is_an_error() {
    let write = |source| error(quad_wasm::write(&text::parse(source).unwrap(), &WriteOptions::default()));
    assert!(write("func f() {\n  print 1\n}").starts_with("2:3: in `f`: WebAssembly has no `print`"));
    assert!(write("func f() { p = alloc(1) }").contains("no object memory"));
    assert!(write("func f() { intrinsic `i32.fly`() [] }").contains("no instruction `i32.fly`"));
    assert!(write("x = 1").contains("fragment"));
}

#[test]
fn code_that_would_grow_stays_as_it_was() {
    // The writer never uses a block with several results, which is the shortest way to say this.
    let source = |name: &str| {
        let arm = "(i32.const 1) (i64.const 2) (f32.const 3)";
        format!(
            "(module (import \"m\" \"f\" (func (param i32 i64 f32))) (import \"m\" \"g\" (func (result i32 i64 f32)))
                (func {name} (export \"f\") (param i32)
                    (call 0 (if (type 1) (local.get 0) (then {arm}) (else (call 1))))))"
        )
    };
    let input = wat::parse_str(source("$named")).unwrap();
    let options = WriteOptions { strip: true, small: true, ..WriteOptions::default() };
    let output = quad_wasm::write(&quad_wasm::read(&input).unwrap().0, &options).unwrap();
    let expected = wat::parse_str(source("")).unwrap();
    assert!(output.len() > expected.len());
    assert_eq!(quad_wasm::no_larger(&input, output.clone(), &options).unwrap(), expected);
    assert_eq!(quad_wasm::no_larger(&output, expected.clone(), &options).unwrap(), expected);
}

#[test]
fn a_type_that_is_named_again_keeps_its_last_name() {
    let source = r#"(module (func) (@custom "name" "\04\0a\03\00\01a\00\01b\00\01c"))"#;
    assert!(print(&read(source).0).contains("(type $c "));
}
