//! GC and typed references: the identity of types, their names, and the forms that the writer chooses.

use quad_ir::interp::{Interpreter, Outcome, Value};
use quad_ir::{Const, Module, text};
use quad_wasm::WriteOptions;
use wasmparser::{Validator, WasmFeatures};

use crate::Route;

const SMALL: WriteOptions = WriteOptions { strip: false, small: true, closed_world: false };

fn read(source: &str) -> Module {
    let (module, warnings) = quad_wasm::read_text(source).unwrap();
    assert!(warnings.is_empty() && !module.decls.is_sealed, "{warnings:?}");
    quad_ir::verify(&module).unwrap();
    module
}

/// The valid output, as text on one line.
fn written(module: &Module, options: WriteOptions) -> String {
    let text = wasmprinter::print_bytes(crate::write(module, options)).unwrap();
    let words = text.split_whitespace().filter(|word| !word.starts_with("(;") && !word.starts_with('@'));
    words.collect::<Vec<_>>().join(" ").replace(" ;; label =", "")
}

#[track_caller]
fn assert_has(text: &str, wanted: &[&str], unwanted: &[&str]) {
    assert!(wanted.iter().all(|it| text.contains(it)), "{text}");
    assert!(!unwanted.iter().any(|it| text.contains(it)), "{text}");
}

/// What the function `f` gives, or `None` if it traps or throws.
fn run(module: &Module, argument: i32) -> Option<Value> {
    let id = module.decls.function_named("f").unwrap();
    match Interpreter::new(module).run(id, &[Value::Const(Const::int(argument))]).outcome {
        Outcome::Returned(values) => values[0].clone(),
        _ => None,
    }
}

/// Compiles `.quad` text, and checks that what is read back behaves as `expected` says for the arguments 0, 1, ...
fn compile(source: &str, expected: &[Option<i32>]) -> String {
    let module = text::parse(source).unwrap();
    for options in [WriteOptions::default(), SMALL] {
        let again = quad_wasm::read(&crate::write(&module, options)).unwrap().0;
        for (argument, expected) in (0..).zip(expected) {
            assert_eq!(run(&again, argument), expected.map(|it| Value::Const(Const::int(it))), "{argument}");
        }
    }
    written(&module, SMALL)
}

#[test]
fn declarations_and_their_names_come_back_byte_for_byte() {
    let source = r#"(module
        (rec (type $node (sub (struct (field $next (mut (ref null $node))) (field i8) (field $f0 (ref null $visit)))))
             (type $visit (func (param (ref $node)) (result anyref))))
        (type $bytes (array (mut i8)))
        (type $payload (func (param i32)))
        (import "host" "failure" (tag $failure (type $payload)))
        (import "host" "base" (global $base i32))
        (table $visitors 2 (ref $visit) (ref.func $visit))
        (memory 3 (pagesize 1))
        (tag $own (type $payload))
        (global $root (ref $node) (struct.new_default $node))
        (global $zeros (ref $bytes) (array.new_default $bytes (i32.add (global.get $base) (i32.const 2))))
        (global $boxed externref (extern.convert_any (ref.i31 (i32.const 7))))
        (export "own" (tag $own)) (export "visit" (func $visit))
        (func $visit (type $visit) (array.new_data $bytes $text (i32.const 0) (i32.const 2)))
        (data $text "hi"))"#;
    read(source);
    let original = wat::parse_str(source).unwrap();
    for route in [Route::Passes("O0"), Route::Text] {
        let result = route.take(&original).unwrap().binary;
        assert!(result == original, "{route:?} gave {}", wasmprinter::print_bytes(&result).unwrap());
    }
}

#[test]
fn equal_groups_are_one_type() {
    let module = read(
        "(module (type $a (struct (field i32))) (type $b (struct (field i32)))
            (rec (type $c (struct (field i32))) (type (struct)))
            (func $f (param i32) (result i32) (i32.add
                (ref.test (ref $b) (struct.new_default $a))
                (i32.shl (ref.test (ref $c) (struct.new_default $a)) (i32.const 1)))))",
    );
    assert_eq!(module.decls.types.len(), 4);
    assert_eq!(run(&module, 0), Some(Value::Const(Const::int(1))));
}

#[test]
fn types_that_look_alike_stay_distinct() {
    let code = "type A = record { x: int }\ntype B = record { x: int }\ntype C = record { x: int }
        export func f(n: int) -> int {
            p: anyref = new A(n)
            if n == 0 goto test
            p = new B(n)
            if n == 1 goto test
            p = new C(n)
        test:
            return int(p is A) + 2 * int(p is B) + 4 * int(p is C)
        }\n";
    let expected = [Some(1), Some(2), Some(4)];
    assert_eq!(compile(code, &expected).matches("(rec").count(), 1);
    // Now each is public, so the first stays alone and the others are branded.
    let public = compile(&format!("{code}export func pass(p: anyref) {{}}"), &expected);
    assert_eq!(public.matches("(rec").count(), 2, "{public}");
}

#[test]
fn a_group_stays_whole_if_the_outside_may_see_it() {
    let module = |result: &str| {
        read(&format!(
            "(module (type $unused (array i64))
                (rec (type $used (struct)) (type $neighbour (struct (field f32))))
                (global $kept (mut anyref) (ref.null none))
                (func (export \"f\") (result {result}) (global.set $kept (struct.new $used)) unreachable))"
        ))
    };
    assert_has(&written(&module("externref"), SMALL), &["$neighbour"], &["$unused"]);
    assert_has(&written(&module("i32"), SMALL), &["$used"], &["$unused", "$neighbour"]);
    let closed = WriteOptions { closed_world: true, ..SMALL };
    assert_has(&written(&module("externref"), closed), &["$used"], &["$neighbour"]);
    assert_has(&written(&module("(ref $used)"), closed), &["$neighbour"], &[]);
}

#[test]
fn a_private_type_gives_way_to_a_public_one_that_looks_like_it() {
    let module = read(
        "(module (rec (type $private (struct)) (type $unused (array i8))) (type $public (struct))
            (global $kept (ref $private) (struct.new $private))
            (global (export \"shown\") (ref $public) (struct.new $public)))",
    );
    assert_has(
        &written(&module, SMALL),
        &["(module (type $public (struct)) (rec (type $private"],
        &["$unused"],
    );
}

#[test]
fn the_busiest_types_and_globals_get_short_indices_after_what_they_need() {
    let declare = |n| {
        format!(
            "(type $t{n} (struct {})) (global $g{n} (ref $t{n}) (struct.new_default $t{n}))",
            "(field i8)".repeat(n)
        )
    };
    let module = read(&format!(
        "(module {} (type $busy (struct (field (ref $t149)))) (global $busy (ref $busy) (struct.new $busy (global.get $g149)))
            (func (export \"f\") (param anyref) {}))",
        (1..150).map(declare).collect::<String>(),
        "(drop (ref.cast (ref $busy) (local.get 0))) (call 0 (global.get $busy))".repeat(9)
    ));
    let text = wasmprinter::print_bytes(crate::write(&module, SMALL)).unwrap();
    let index =
        |start: &str| text.split(start).nth(1).unwrap().split(';').next().unwrap().parse::<u32>().unwrap();
    assert!(index("(type $busy (;") < 64 && index("(global $busy (;") < 128, "{text}");
}

const NODES: &str = "type Node = record { value: int, next: Node? }\n";

#[test]
fn a_local_is_nullable_only_where_the_validator_needs_that() {
    let source = format!(
        "{NODES} func value(p: Node) -> int {{ return p.value }}
        export func f(n: int) -> int {{
            if n == 0 goto skip
            p = new Node(n, null)
        skip:
            q = new Node(0, null)
            sum = value(q) + value(q)
            if n == 0 goto done
            sum = sum + value(p)
        done:
            return sum
        }}"
    );
    let text = compile(&source, &[Some(0), Some(1)]);
    assert_has(&text, &["(local $p (ref null $Node))", "(local $q (ref $Node))", "struct.new_default"], &[]);
    assert_eq!(text.matches("ref.as_non_null").count(), 1, "{text}");
}

#[test]
fn what_would_throw_traps_and_a_wide_register_is_cast() {
    let source = "type Ints = array of int
        export func f(n: int) -> int {
            numbers = new Ints[2] of 0
            numbers[1] = 5
            any: anyref = numbers
            return numbers[n] + int(any == numbers)
        }";
    assert_has(&compile(source, &[Some(1), Some(6), None]), &["array.new_default", "ref.eq"], &[]);
}

#[test]
fn a_parameter_may_have_a_register_of_a_wider_type() {
    let mut module = text::parse(&format!(
        "{NODES} func count(p: Node?, n: int) -> int {{
        again:
            n = n + 1
            p = p.next
            if p != null goto again
            return n
        }}
        export func f(n: int) -> int {{ return count(new Node(0, new Node(0, null)), n) }}"
    ))
    .unwrap();
    let (decls, id) = (&mut module.decls, quad_ir::FuncId::from_u32(0));
    let mut narrower = decls.signature(id).clone();
    narrower.params[0] = narrower.params[0].with_null(false);
    decls.functions[id].signature = decls.signatures.intern(narrower);
    quad_ir::verify(&module).unwrap();
    let again = quad_wasm::read(&crate::write(&module, SMALL)).unwrap().0;
    assert_eq!(run(&again, 5), Some(Value::Const(Const::int(7))));
}

fn shortened(body: &str) -> String {
    let source = format!(
        "(module (type $n (struct (field $v (mut i32)) (field $next (ref null $n))))
            (import \"host\" \"fail\" (func $fail)) (import \"host\" \"use\" (func $use (param (ref $n)) (result i32)))
            (func (export \"f\") (param $p (ref null $n)) (result i32) {body}))"
    );
    written(&read(&source), SMALL)
}

#[test]
fn a_null_check_goes_only_if_the_access_would_trap_before_any_effect() {
    let store = |value| {
        shortened(&format!("(struct.set $n $v (ref.as_non_null (local.get $p)) {value}) (i32.const 0)"))
    };
    assert_has(&store("(i32.const 1)"), &[], &["ref.as_non_null"]);
    assert_has(&store("(block (result i32) (call $fail) (i32.const 1))"), &["ref.as_non_null"], &[]);
}

#[test]
fn a_branch_on_null_needs_no_local() {
    let checked = "(block (result (ref $n)) (br_on_non_null 0 (struct.get $n $next (local.get $p))) (call $fail) unreachable)";
    assert_has(
        &shortened(&format!("(call $use {checked})")),
        &["br_on_null"],
        &["(local", "ref.as_non_null"],
    );
    let guarded = format!(
        "(if (struct.get $n $v (local.get $p)) (then (drop (call $use {checked})))) (call $fail) (i32.const 0)"
    );
    assert_has(&shortened(&guarded), &["br_on_non_null"], &["(local", "ref.as_non_null"]);
}

#[test]
fn a_reference_may_wait_on_the_stack_for_its_test() {
    let source = format!(
        "{NODES} global calls: int = 0
        func make(n: int) -> Node? {{
            @calls = @calls + 1
            if n == 0 goto none
            return new Node(n, null)
        none:
            return null
        }}
        export func f(n: int) -> int {{
            p = make(n)
            q = make(n + 10)
            if p == null goto none
            return q.value
        none:
            return -1
        }}"
    );
    compile(&source, &[Some(-1), Some(11)]);
}

#[test]
fn a_return_discards_what_would_be_dropped() {
    let calls = "(drop (call $use (struct.new_default $n)))".repeat(3);
    assert_has(&shortened(&format!("{calls} (i32.const 0)")), &["i32.const 0 return"], &["drop"]);
}

#[test]
fn typed_function_references_do_not_bring_gc() {
    let original = wat::parse_str(
        "(module (type $t (func (result i32))) (global $g (mut (ref null $t)) (ref.null $t))
            (func (export \"f\") (param $f (ref null $t)) (result i32) (local $unset (ref null $t))
                (global.set $g (select (result (ref null $t)) (local.get $unset) (local.get $f) (call_ref $t (global.get $g))))
                (call_ref $t (ref.as_non_null (local.get $f)))))",
    );
    for route in [Route::Passes("O0"), Route::Passes("Os"), Route::Text] {
        let result = route.take(original.as_ref().unwrap()).unwrap().binary;
        Validator::new_with_features(WasmFeatures::WASM3 - WasmFeatures::GC).validate_all(&result).unwrap();
    }
}

#[test]
fn a_command_may_have_objects() {
    let source = "type Box = record { cells: ref<int>, apply: funcref }
        func twice(n: int) -> int { return 2 * n }
        func main() {
            box = new Box(alloc(1), func twice)
            cells = box.cells
            cells[0] = 21
            apply = box.apply
            n: int = call *apply(cells[0])
            print n
            free(cells)
        }";
    let module = text::parse(source).unwrap();
    let lowered = quad_wasm::command::lower(&module).unwrap();
    assert_has(&written(&lowered, SMALL), &["\"_start\"", "(field $cells (mut i64))", "call_ref"], &[]);
}

/// A literal that is no longer used may still mention the replaced type, and so keep it.
#[test]
fn a_replaced_function_type_stays_valid() {
    let mut module = text::parse("type A = final func()\ntype B = final func()\nfunc main() {}").unwrap();
    let first = module.decls.types.keys().next().unwrap();
    module.replace_types(|_| first);
    quad_ir::verify(&module).unwrap();
}
