//! What the readers accept and refuse.

use quad_bril::{read_json, read_text, write_json, write_text};
use quad_ir::interp::Outcome;
use quad_ir::{Const, verify};

use crate::{bril, output, run};

const SAMPLE: &str = include_str!("sample.bril");

#[test]
fn text_and_json_hold_the_same_program() {
    let expected = "2\n1\n-9223372036854775807 -Infinity 0.25000000000000000 4598175219545276416 \t ;\n";
    let module = bril(SAMPLE);
    let (from_json, _) = read_json(&write_json(&module).unwrap()).unwrap();
    let text = write_text(&module).unwrap();
    for module in
        [&module, &from_json, &bril(&text), &bril(&format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")))]
    {
        assert_eq!(output(module, &[Const::long(2)]), expected);
    }
    assert_eq!(write_text(&from_json).unwrap(), write_text(&bril(&text)).unwrap());
}

#[test]
fn json_may_hold_floats_that_are_not_finite() {
    let module = read_json(
        r#"{"functions": [{"instrs": [
            {"dest": "NaN", "op": "const", "type": "float", "value": NaN},
            {"dest": "b", "op": "const", "type": "float", "value": -Infinity},
            {"dest": "c", "op": "const", "type": "float", "value": "Infinity"},
            {"args": ["NaN", "b", "c"], "op": "print", "pos": {"row": 1, "col": 1}}], "name": "main"}]}"#,
    );
    assert_eq!(output(&module.unwrap().0, &[]), "NaN -Infinity Infinity\n");
}

#[test]
fn phis_act_at_once_and_pass_on_what_is_unset() {
    let module = bril(
        "@main(again: bool) {
         .top: a: int = const 1; b: int = const 2; first: bool = const true;
         .loop:
           x: int = phi a .top y .body;
           y: int = phi b .top x .body;
           z: int = phi late .top late .body;
           w: int = phi __undefined .top x .body;
           print x y;
           br again .body .end;
         .body: late: int = const 7; again: bool = not again; jmp .loop;
         .end: print z w;
         }",
    );
    assert_eq!(output(&module, &[Const::bool(true)]), "1 2\n2 1\n7 1\n");
    let ran = run(&module, &[Const::bool(false)]);
    assert_eq!((&*ran.output, matches!(ran.outcome, Outcome::Faulted(_))), ("1 2\n", true));
}

/// Block `.b{n}` goes to `.join` in round `n`, and of the `x`s only `x{n}` names it.
#[test]
fn phis_that_name_few_of_many_predecessors() {
    let blocks: String = (0..300)
        .map(|n| format!(".b{n}: k: int = const {n}; c: bool = eq k round; br c .join .b{};\n", n + 1))
        .collect();
    let phis: String = (0..300).map(|n| format!("x{n}: int = phi k .b{n};\n")).collect();
    let module = bril(&format!(
        "@main(stale: bool) {{
           round: int = const 7; a: int = const 1; b: int = const 2;
         {blocks} .b300: ret;
         .join: {phis}
           a: int = phi b .b7 b .b9 k .b9; b: int = phi a .b7 a .b9;
           print a b;
           nine: int = const 9; c: bool = eq round nine; round: int = id nine;
           br c .second .first;
         .first: print x7; jmp .b0;
         .second: print x9; br stale .stale .b300;
         .stale: print x7;
         }}"
    ));
    assert!(module.quad_count() < 3000, "{}", module.quad_count());
    assert_eq!(output(&module, &[Const::bool(false)]), "2 1\n7\n1 2\n9\n");
    let ran = run(&module, &[Const::bool(true)]);
    assert_eq!((&*ran.output, matches!(ran.outcome, Outcome::Faulted(_))), ("2 1\n7\n1 2\n9\n", true));
}

#[test]
fn what_fails_only_on_some_paths_fails_only_there() {
    let module = bril(
        "@pick(c: bool): int { br c .yes .no; .yes: x: int = const 1; ret x; print nowhere; .no: }
         @main(c: bool) { x: int = call @pick c; print x; }",
    );
    assert_eq!(output(&module, &[Const::bool(true)]), "1\n");
    assert!(matches!(run(&module, &[Const::bool(false)]).outcome, Outcome::Faulted(_)));
}

#[test]
fn errors_come_together_with_positions() {
    let cases: [(&str, &[&str]); 7] = [
        ("@f {\n x: int = add a 1;\n y: = id x;\n}", &["2:17: expected a variable", "3:5: expected a type"]),
        ("@f {\n jmp .out;\n call @g;\n}", &["2:2: unknown label `.out`", "3:2: unknown function `@g`"]),
        (
            "@f(a: int) {\n a: bool = const true;\n b: bool = not a;\n}",
            &["2:2: `a` is bool here", "3:2: `a` is int"],
        ),
        ("@f { x: int = const 9223372036854775808; }", &["1:6: `9223372036854775808` is not a literal"]),
        ("@f { speculate; }", &["1:6: `speculate` belongs to Bril's speculation extension"]),
        ("@f { x: any = const 1; }", &["1:9: the type `any` belongs to Bril's dynamic-type extension"]),
        ("from \"a.bril\" import @g;", &["1:1: an import belongs to Bril's import extension"]),
    ];
    for (source, expected) in cases {
        let errors: Vec<_> = read_text(source).unwrap_err().iter().map(ToString::to_string).collect();
        assert_eq!(errors.len(), expected.len(), "{errors:?}");
        assert!(errors.iter().zip(expected).all(|(error, start)| error.starts_with(start)), "{errors:?}");
    }
    let json = "{\"functions\": [{\"name\": \"f\", \"instrs\": [\n{\"op\": \"prnt\"}]}]}";
    assert_eq!(
        read_json(json).unwrap_err()[0].to_string(),
        "2:8: unknown operation `prnt` (did you mean `print`?)"
    );
    assert!(read_json(&json[..48]).unwrap_err()[0].to_string().starts_with("2:7: not Bril JSON"));
}

#[test]
fn mutated_programs_are_refused_or_sound() {
    let phis = "@f(c: bool) { .a: x: int = phi x .a y .b; br c .a .b; .b: y: int = undef; jmp .a; }";
    let text = format!("{SAMPLE}{phis}");
    let json = write_json(&bril(&text)).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for case in 0..20_000 {
        let (source, read) = [(&text, read_text as fn(&str) -> _), (&json, read_json)][case % 2];
        let mut pieces: Vec<&str> = source.split_inclusive([' ', '\n', ';', '"', '<', '\'']).collect();
        for _ in 0..rng.usize(1..3) {
            let (at, other) = (rng.usize(..pieces.len()), pieces[rng.usize(..pieces.len())]);
            pieces[at] = [other, other, other, "", "é", "\0", "NaN", "{"][rng.usize(..8)];
        }
        match read(&pieces.concat()) {
            Ok((module, _)) => {
                verify(&module).unwrap_or_else(|errors| panic!("{}\n{}", errors[0], pieces.concat()));
                bril(&write_text(&module).unwrap());
                accepted += 1;
            }
            Err(errors) => assert!(errors.iter().all(|error| error.position.is_some()), "{errors:?}"),
        }
    }
    assert!(accepted > 500, "only {accepted} reached the writer");
}
