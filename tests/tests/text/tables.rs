//! Quadruple tables with a header, and as spreadsheets save them.

use quad_ir::text;

use crate::common::*;

const HEADER: [&str; 5] = ["No.", "op", "arg1", "arg2", "result"];
const ROWS: [[&str; 5]; 9] = [
    ["1", "-", "c", "", "t1"],
    ["2", "-", "b", "t1", "t2"],
    ["3", "j<", "t2", "-1", "6"],
    ["4", "=", "5", "", "t2"],
    ["5", "goto", "", "", "2"],
    ["6", "param", "t2", "", ""],
    ["7", "call", "f", "1", ""],
    ["8", "=[]", "v", "t2", "a"],
    ["9", "print", "a", "", ""],
];
const PLAIN: &str =
    "t1 = -c; B2: t2 = b - t1; if t2 < -1 goto B4; t2 = 5; goto B2; B4: call f(t2); a = v[t2]; print a";

#[track_caller]
fn reads_as(source: &str, plain: &str) {
    assert_eq!(lowered(source), lowered(plain), "{source}");
    assert_formats(source, &parse(source));
}

#[test]
fn the_header_is_obeyed_in_any_order_and_with_any_separator() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..600 {
        let separator = random.choice([",", ", ", ";", "\t", " | ", " "]).unwrap();
        let is_sheet = !separator.starts_with(' ');
        let mut order = [0, 1, 2, 3, 4];
        random.shuffle(&mut order[usize::from(separator == " ")..]);
        let (open, close) =
            random.choice([("", ""), ("\"", "\""), ("'", "")]).filter(|_| is_sheet).unwrap_or_default();
        let blank = if separator == " " { random.choice(["", "_", "-"]).unwrap() } else { "" };
        let edge = if separator == " | " { "|" } else { "" };
        let padding = if is_sheet { separator.repeat(random.usize(..3)) } else { String::new() };
        let line = |row: &[&str; 5]| {
            let cell = |column: usize| match row[column] {
                "" => blank.to_owned(),
                text => format!("{open}{text}{close}"),
            };
            format!("{edge}{}{edge}{padding}\n", order.map(cell).join(separator))
        };
        let mut lines: Vec<String> = [&HEADER].into_iter().chain(&ROWS).map(line).collect();
        if is_sheet {
            lines.insert(random.usize(..lines.len()), line(&[""; 5]));
            lines.splice(..0, random.bool().then(|| line(&["Exercise 3", "", "", "", ""])));
        }
        reads_as(&lines.concat().replace('\n', random.choice(["\n", "\r\n"]).unwrap()), PLAIN);
    }
}

#[test]
fn headers_and_titles_have_many_spellings() {
    for source in [
        "op\targ1\tresult\targ2\n-\ta\tx\tb",
        "Destination,Operator,Operand 2,Operand 1\nx,-,b,a",
        "Result Op Arg 1 Arg 2\nx - a b",
        "(op, result, arg1, arg2)\n(1) (-, x, a, b)",
        "op result arg1 arg2\n(-, x, a, b)",
        "#,op,result,arg1,arg2\n1,-,x,a,b",
        "#  op  result  arg1  arg2\n(0) - x a b",
        ",op,result,arg,arg\n0,-,x,a,b",
        "op,result,arg1,arg2\n7,-,x,a,b",
        "op,why,arg1,arg2,,result\n-,\"it's a, less b\",a,b,,x",
        "\u{feff}sep=;\nop;arg1;arg2;result\n-;a;b;x",
        "y = a * b;;;\n;;;\nName:;Ann;;\nop;arg1;arg2;result\n=\"-\";a;b;x",
        "Export of sheet 1\n\nop,arg1,arg2,result\n-,a,b,x  # a note",
        "```csv\nop,arg1,arg2,result\n-,a,b,x\n```",
        "1;-;a;b;x",
        "sep=,\nSheet 1,,,\n-,a,b,x",
        "\"-\",\"a\",\"b\",\"x\"\n,,,",
    ] {
        reads_as(source, "x = a - b");
    }
    reads_as("label,op,result,arg1,arg2\nL,+,i,i,1\n,jnz,L,i,", "L: i = i + 1; if i goto L");
    assert_eq!(
        text::format("Sheet 1,,,\nop,result,arg1,arg2\n-,x,a,b # c\n").unwrap(),
        "# Sheet 1\n\n    x = a - b  # c\n"
    );
}

#[test]
fn statements_and_short_rows_may_stand_in_a_table() {
    reads_as(
        "y = 1\nop,arg1,arg2,result\n=,y,x\nL: z = x - y\n(+, z, 1, z)\n=,',',,c\nprint x, y, z",
        "y = 1; x = y; L: z = x - y; z = z + 1; c = ','; print x, y, z",
    );
    reads_as("result op arg1 arg2\nx = - a\nL:\ny + x 1\ngoto L", "x = -a; L: y = x + 1; goto L");
    reads_as("# the result of op on arg1\n+ a b x", "x = a + b");
}

#[test]
fn what_is_not_understood_is_named_where_it_stands() {
    for (source, place, words) in [
        ("op,arg1,arg2,Ergebnis\n+,a,b,x", "1:14", "`Ergebnis` is not understood"),
        ("was,womit,wozu,wohin\n+,a,b,x", "1:1", "`was` is not understood"),
        ("op arg1 arg2\n+ a b x", "1:1", "no result column"),
        ("op,arg1,src1,result\n+,a,b,x", "1:9", "second for arg1"),
        ("op;arg1;arg2;result\n#NAME?;a;b;x", "2:1", "formula"),
        ("\"#NAME?\",a,b,x", "1:2", "formula"),
        ("#NAME?,a,,x", "1:1", "formula"),
        ("op,arg1,arg2,result\nErr:510,a,,x", "2:1", "formula"),
        ("result;op;arg1;arg2\nx;\"pow\";a;b", "2:4", "`pow` is not an operation"),
        ("op;arg1;arg2;result\n+;a;1,5;x", "2:5", "`1,5` is not one name"),
        ("op,arg1,arg2,result\n-,a,b,", "2:1", "nothing in its result column"),
        ("op,arg2,arg1,result\n=,a,x", "2:1", "nothing in its result column"),
        ("op,result,arg1,arg2\n+,x,a,b,c", "2:9", "no column"),
        ("op,arg1,arg2,result\n- a,b,,x", "2:1", "`- a` is not an operation"),
        ("op,arg1,note,arg2,result\n-,a,twice,x,", "2:1", "nothing in its result column"),
        ("+,a,#VALUE!,x", "1:5", "formula"),
        ("x,b,a,*", "1:1", "does not start with an operation"),
        ("result,op,arg1,arg2\n+ a b x", "2:1", "do not line up"),
        ("x = = 1\nop,arg1,arg2,result\n+,a,b,x", "1:5", "expected an operand"),
        ("result,arg1,arg2,op\n\"x\",1.5,true,+", "2:14", "bool"),
    ] {
        let errors = text::parse(source).map(drop).expect_err(source);
        let first = errors[0].to_string();
        assert!(first.starts_with(&format!("{place}: ")) && first.contains(words), "{source}\n{errors:?}");
    }
}
