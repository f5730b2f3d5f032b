//! The notations of courses and textbooks.

use quad_ir::interp::{Interpreter, Outcome};
use quad_ir::{Module, Names, text};
use quad_library::arguments;

use crate::common::*;
use crate::errors::refused;

pub const STRUCTURED: &str = "\
total = 0;
for (int k = 2; k < limit; k++) {
    if (k % 2 == 0) continue;
    if (k > 11) { break; } else total += k * k;
}
while (total > 200) total -= 30;
do { limit = limit / 3; } while (limit > 4);
p = &total; *p *= 2;
print \"total\", total, \"left\"
";

pub const LABELLED: &str = "\
[a := 0]1; [b := m]2;
while [b > 0 and a < 50]3 do (
    [b := b - 1]4;
    if [b > 1]5 then [a := a + b]6 else [skip]7
);
[c := a]8
";

pub const GRAPH: &str = "\
A: u = 1
B: v0 = 2
   goto C, D
C: u = 3
   if ? goto B
D: v1 = φ(v0, u)
E: s(1): w = u + v1
   read w
";

/// What `quad run` prints, with `; ` between its lines. The program means the same once printed or formatted.
#[track_caller]
fn run_with(source: &str, words: &str, input: &str) -> String {
    let module = parse(source);
    assert_round_trips(&module);
    assert_formats(source, &module);
    let id = arguments::entry(&module, None).unwrap();
    let words: Vec<String> = words.split_whitespace().map(str::to_owned).collect();
    let (inputs, mut input, mut output) =
        (arguments::parse(&module, id, &words).unwrap(), input.as_bytes(), Vec::new());
    let run = Interpreter::new(&module).input(&mut input).output(&mut output).run(id, &inputs.values);
    let results = match &run.outcome {
        Outcome::Returned(_) => arguments::show_results(&module, id, &run.results()),
        Outcome::Exited(0) => String::new(),
        outcome => outcome.diagnostic().unwrap().message,
    };
    (String::from_utf8(output).unwrap() + &results).lines().collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn run(source: &str, words: &str) -> String {
    run_with(source, words, "")
}

/// Each block with its successors.
fn graph(module: &Module) -> String {
    let (_, func) = module.functions().next().unwrap();
    let names = Names::new(func, true);
    let row = |block| {
        let targets: Vec<_> = func.successors(block).iter().map(|&it| names.block(it)).collect();
        format!("{}>{}", names.block(block), targets.join(","))
    };
    func.blocks().map(row).collect::<Vec<_>>().join(" ")
}

#[test]
fn c_like_statements() {
    assert!(run(STRUCTURED, "limit=40").starts_with("total 390 left; k = 13; limit = 4;"));
    let cases = [
        ("if (a) if (b) x = 1; else x = 2;", "a=1 b=0", "a = 1; b = 0; x = 2"),
        ("if (a > 1) x = 1; else if (a > 0) x = 2; else x = 3;", "a=1", "a = 1; x = 2"),
        ("if a > 1 {\n x = 1\n}\nelse\n{\n x = 2\n}", "a=0", "a = 0; x = 2"),
        ("if (a) goto L; else x = 1;\nL: y = 2", "a=0", "a = 0; x = 1; y = 2"),
        ("for (i = 0, j = 9; i < j; ++i, --j);", "", "i = 5; j = 4"),
        ("i = 0; for (;;) { i += 2; if (i > 4) break; }", "", "i = 6"),
        ("i = 0; do { i++; if (i < 3) continue; i <<= 1; } while (i < 5)", "", "i = 6"),
        (
            "n = 0; for (i = 0; i < 3; i++) for (j = 0; ; j++) { if (j > i) break; n++; }",
            "",
            "i = 3; j = 3; n = 6",
        ),
        ("int x = 1, y; double d = 7 / 2; y = x; y--", "", "d = 3.50000000000000000; x = 1; y = 0"),
        ("t1 = alloc(2); t1[1] = 3; t1[1] *= 4; if (c) *t1 = 5; x = t1[1] + *t1", "c=1", "c = 1; x = 17"),
        (
            "func f(n: int) -> int {\n while (true) { if (n > 9) return n; n *= 2 }\n}\nfunc main() { print f(3) }",
            "",
            "12",
        ),
        ("func main(n: int) -> int { if (n) { return 1 } else { return 2 } }", "0", "2"),
    ];
    for (source, words, expected) in cases {
        assert_eq!(run(source, words), expected, "{source}");
    }
}

#[test]
fn pascal_like_statements() {
    for source in [
        "s := 0; i := 1; while i <= 4 do begin s := s + i; i := i + 1 end",
        "s := 0; i := 1; while i <= 4 do s := s + i; i := i + 1 od",
        "s := 0; i := 1; while i <= 4 do (s := s + i; i := i + 1)",
        "s ← 0\ni ← 1\nWHILE i ≤ 4 DO\n  s ← s + i\n  i ← i + 1\nEND WHILE",
        "s := 0; i := 1; repeat s := s + i; i := i + 1 until i = 5",
        "begin s := 0; for i := 1 to 4 do s := s + i end.",
        "s = 0\nfor i = 1 to 4 do\n  if i = 1 then\n    s = 1\n  elif i = 2 then\n    s = 3\n  else\n    s += i\n  end\nend",
        "s = 0\nfor i = 9 downto 7 step 2 do\n if i < 0 then s = 0\n else if i = 9 then s = 4\n else s += 6\n end if\nend for",
        "i := 5; if i < 0 then s := 0 else if i = 5 then s := 9; s := s + 1 fi fi",
    ] {
        assert_eq!(run(source, ""), "i = 5; s = 10", "{source}");
    }
}

#[test]
fn each_while_label_is_one_block() {
    assert_eq!(run(LABELLED, "m=5"), "a = 9; b = 0; c = 9; m = 5");
    let module = parse(LABELLED);
    assert_eq!(graph(&module), "1>2 2>3 3>4,8 4>5 5>6,7 6>3 7>3 8>");
    let (_, func) = module.functions().next().unwrap();
    let sixth = func.all_quads().find(|quad| func.statement_number(quad.id) == Some(6)).unwrap();
    assert_eq!(func.definition_name(sixth.id), Some("d6"));
    for labels in [["¹", "¹²"], ["^1", "^{12}"], ["_1", " 12"]] {
        assert_eq!(graph(&parse(&format!("[x := 1]{}; [y := x]{}", labels[0], labels[1]))), "1>12 12>");
    }
    assert_eq!(run("if [a != 0 and 6 / a > 1]1 then [x := 1]2 else [x := 2]3", "a=0"), "a = 0; x = 2");
}

#[test]
fn a_graph_is_given_by_its_edges() {
    let module = parse(GRAPH);
    assert_eq!(graph(&module), "A>B B>C,D C>B,D D>E E>");
    assert!(module.functions().all(|(_, func)| func.params().is_empty()));
    for choice in ["?", "(?)", "*", "(*)"] {
        assert_eq!(graph(&parse(&format!("A: if {choice} goto A\nB:"))), "A>A,B B>");
    }
}

#[test]
fn statement_labels_name_definitions_and_start_no_block() {
    let source = "s(1): a = 2\ns(2): a = a * a\ns(3): if a < 9 goto s(2)";
    assert_eq!(run(source, ""), "a = 16");
    assert_eq!(lowered("s(1): a = 2\ns(2): b = a"), "s(1): a = 2; s(2): b = a");
}

#[test]
fn input_and_output() {
    let source =
        "read a, b\nskip\nprint \"sum:\", a + b, \"of\", 2\nwrite(a)\nwriteln('done')\nhalt\nwrite b";
    assert_eq!(run_with(source, "", " 12\r\n-5"), "sum: 7 of 2; 12; done");
    assert_eq!(lowered("read x; print \"é\", x, \"\""), "read x; print \"é\", x, \"\"");
    assert_eq!(run_with("read(x); y = read() + x", "", "1, -2147483648"), "x = 1; y = -2147483647");
    for (input, cause) in
        [("", "end of the input"), ("1.5", "not an integer"), ("2147483648", "does not fit")]
    {
        assert!(run_with("read x", "", input).contains(cause), "{input}");
    }
    assert_eq!(run("func f() { stop }\nfunc main() { write 1; f(); write 2 }", ""), "1");
    assert_eq!(run("func write(a: int) { print a + 1 }\nfunc main() { write(1); write 1 }", ""), "2; 1");
}

#[test]
fn phis_act_at_once_on_their_edge() {
    let swap = |a: &str, b: &str| {
        format!(
            "E: i0 = 0\nL: a = {a}\nb = {b}\ni = φ(i0, i1)\ni1 = i + 1\nif i1 < n goto L\nX: r = ϕ(a)\nlive out: r, b"
        )
    };
    for source in [swap("φ(1, b)", "φ(2, a)"), swap("phi(L: b, E: 1)", "phi [a, L], [2, E]")] {
        assert_eq!([run(&source, "n=2"), run(&source, "n=3")], ["b = 1; r = 2", "b = 2; r = 1"]);
    }
    assert_eq!(run("if a and b goto J\nskip\nJ: x = φ(1, 2)", "a=1 b=0"), "a = 1; b = 0; x = 2");
}

#[test]
fn a_register_may_have_its_address_taken() {
    let source = "u = 4; v = 5; t1 = &u; if c goto L; t1 = &v\nL: *t1 = *t1 * 10; w = u + v";
    assert_eq!(
        [run(source, "c=0"), run(source, "c=1")],
        ["c = 0; u = 4; v = 50; w = 54", "c = 1; u = 40; v = 5; w = 45"]
    );
    assert_eq!(run("L: t1 = &n; t2 = &t1; **t2 += 1; if n < 5 goto L", "n=2"), "n = 5");
    assert_eq!(run("t1 = alloc(3); t2 = &t1[2]; *t2 = 8; x = t1[2]", ""), "x = 8");
    let calls = "module must_free\nfunc bump(p) -> int { *p += 1; return 0 }\nfunc main(n: int) { print bump(&n) + n }";
    assert_eq!(run(calls, "6"), "7");
}

#[test]
fn a_fragment_calls_what_it_does_not_declare() {
    assert_eq!(lowered("1 y <- f(x)\n2 show(y)"), "y = call f(x); call show(y)");
}

#[test]
fn the_words_are_still_names() {
    let words = "while for do repeat until break continue begin end fi od done read write skip nop halt phi s to step elif";
    for word in words.split(' ') {
        let source = format!(
            "{word}: {word} = 1\nif (x) then\n{word} += {word}\nif {word} < 0 goto {word}\ny = {word}"
        );
        assert!(run(&source, "x=1").ends_with("y = 2"), "{source}");
    }
}

#[test]
fn what_has_two_readings_is_refused() {
    refused(&[
        ("while x > 0 do\n  y := y * x\n  x := x - 1", "3:3", "indented as part of the body"),
        ("for i = 1 to n do n = n - 1", "1:14", "languages differ"),
        ("for i = 1 to i + 2 do skip", "1:14", "once, or each time"),
        ("for i = 1 to a[0] do skip", "1:15", "once, or each time"),
        ("int i; for (int i = 0; i < 2; i++) skip", "1:17", "declared already"),
        ("*p++", "1:3", "the ref or its cell"),
        ("a[f()] += 1", "1:3", "twice"),
        ("--i", "1:1", "expected a statement"),
    ]);
}

#[test]
fn mistakes_in_structure() {
    refused(&[
        ("x = 1\nwhile (x) {\n x = 0", "2:11", "never closed"),
        ("if (x)", "1:1", "no body"),
        ("break", "1:1", "not in a loop"),
        ("if x then y = 1 od\nif x then y = 1 fi", "1:17", "`fi` or `end`"),
        ("do x = 1; y = 2; while (x)", "1:11", "expected `while`"),
        ("while (x) { y = ; z = }", "1:17", "expected an operand"),
        ("x = 1; else x = 2", "1:8", "no `if`"),
        ("[x := 1]1; [y := 2]1", "1:12", "defined twice"),
        ("A: x = φ(1, 2); goto A", "1:8", "first block"),
        ("A: skip\nB: x = φ(1, 2)", "2:8", "2 values, but its block has 1 predecessor"),
        ("A: skip\nB: x = φ(B: 1)", "2:10", "not a predecessor"),
        ("A: skip\nB: y = 1; x = φ(1)", "2:15", "before the other statements"),
    ]);
}

#[test]
fn other_notations_are_refused_by_name() {
    refused(&[
        ("loadI 4 => r1\nadd r1, r1 => r2", "1:1", "ILOC"),
        ("(define (f x)\n  (+ x 1))", "1:1", "Lisp"),
        ("main:\n  BeginFunc 8;\n  _t0 = 1;\n  EndFunc;", "2:3", "Decaf"),
        ("define i32 @f() {\n  ret i32 0\n}", "1:1", "LLVM"),
    ]);
}

#[test]
fn formatting_leaves_a_notation_as_it_was_written() {
    assert_eq!(text::format(&STRUCTURED.replace('\n', " \r\n")).unwrap(), STRUCTURED);
    let source = "func f(a:int){ # kept\n  while (a) a--\n}\nfunc g(){x:=1}";
    assert_eq!(
        text::format(source).unwrap(),
        "func f(a: int) { # kept\n  while (a) a--\n}\n\nfunc g() {\n    x = 1\n}\n"
    );
}

#[test]
fn a_step_keeps_the_position_of_its_head() {
    let module = parse("for (i = 0; i < 2; i++) {\n  x = i\n}\ny = 1");
    let (_, func) = module.functions().next().unwrap();
    let lines: Vec<_> = func
        .all_quads()
        .filter(|it| it.def().is_some())
        .map(|it| func.position(it.id).unwrap().line.get())
        .collect();
    assert_eq!(lines, [1, 2, 1, 4]);
}

#[test]
fn nesting_takes_no_stack() {
    let depth = 20_000;
    for (open, close) in [
        ("while (x) {", "}"),
        ("if (x) ", ""),
        ("(if x > 0 then ", " else skip)"),
        ("for (;x;x--) ", ""),
        ("if x then ", " fi"),
    ] {
        parse(&format!("{}x = 0{}", open.repeat(depth), close.repeat(depth)));
    }
}
