//! Each spelling gives the same program as the plain one.

use crate::common::*;

#[track_caller]
fn same(plain: &str, spellings: &[&str]) {
    let expected = parse(plain);
    for spelling in spellings {
        let module = parse(spelling);
        assert_same(&module, &expected, spelling);
        assert_formats(spelling, &module);
    }
}

#[test]
fn assignments() {
    same("x = a\ny = -1", &["x := a\ny := -1", "x ← a;\ny ← −1;", "x <- a; y<--1", "x:=a;;y=-1"]);
    same("a[i] = x\n*p = y", &["a[i] <- x\n*p <- y", "a [ i ] := x; p[0] ← y"]);
    same("c = x < -1", &["c <- x <-1", "c = x<-1"]);
    same("p: ref<ref<int>> = alloc(1)", &["p:ref<ref<int>>=alloc 1", "p : ref<ref<int> > <- ALLOC(1)"]);
}

#[test]
fn line_numbers() {
    same(
        "i = 0\nB2: i = i + 1\nif i > 9 goto B4\ngoto B2\nB4:",
        &[
            "1. i = 0\n2. i = i + 1\n3. if i > 9 goto 5\n4. goto 2",
            "1) i = 0\n2) i = i + 1\n3) if i > 9 goto (5)\n4) goto (2)",
            "(1) i = 0\n(2) i = i + 1\n(3) if i > 9 goto (5)\n(4) goto (2)",
            "100: i = 0\n101: i = i + 1\n102: if i > 9 goto 104\n103: goto 101\n104:",
            "1.i = 0\n2\ti = i + 1\n3 if i > 9 goto 5\n4.\tgoto 2",
        ],
    );
}

#[test]
fn branches() {
    let with = |branch: &str| format!("{branch}\nz = 1\nL: z = 2");
    for (plain, spellings) in [
        (
            "if x < y goto L",
            &["if (x < y) goto L", "if x < y then goto L", "IF x<y GO TO L", "If x < y GoTo L"][..],
        ),
        (
            "if not x goto L",
            &["ifFalse x goto L", "ifz x goto L", "IfZ x Goto L;", "if False x goto L", "if !x goto L"],
        ),
        ("if x goto L", &["if x != 0 goto L", "ifTrue x goto L", "if x <> 0 goto L", "if x ≠ 0 goto L"]),
        ("if x == y goto L", &["if x = y goto L", "if (x = y) then go to L", "ifFalse x != y goto L"]),
        ("if x <= y goto L", &["if x ≤ y goto L", "if not x > y goto L", "if NOT (x > y) goto L"]),
        ("if x >= y goto L", &["if x ≥ y goto L"]),
        ("if x < y and y < w goto L", &["if x < y && y < w goto L", "if (x < y) AND (y < w) goto L"]),
        ("c = x < y; if not c goto L", &["c = x < y; if c == 0 goto L", "c = x < y; ifz c goto L"]),
    ] {
        spellings.iter().for_each(|spelling| same(&with(plain), &[&with(spelling)]));
    }
}

#[test]
fn operators() {
    same("x = a - b * c", &["x = a – b ∗ c", "x = a − b × c", "x = a — b · c"]);
    same("x = -a", &["x = minus a", "x = uminus a", "x = UMINUS(a)", "x = –a"]);
    same("x = -5", &["x = minus 5", "x = - 5", "x = −5"]);
    same("x = a % b", &["x = a mod b", "x = a MOD b"]);
    same("x = a & b | c", &["x = a and b or c"]);
    same("x = !(a < b) & c", &["x = not a < b and c", "x = ¬(a < b) && c"]);
    same("x = true; print x, 1", &["x = TRUE; PRINT(x, 1)"]);
}

#[test]
fn words_of_other_spellings_are_names_where_a_name_is_expected() {
    same("`mod` = `mod` % `and`", &["mod = mod mod and"]);
    same("`Print` = `minus` - 1; print `Print`", &["Print = minus - 1; Print Print"]);
    same("`then`: if `NOT` goto `then`", &["then: if NOT then goto then"]);
    same("`param`[`go`] = `to`; `TRUE` = 1; x = `TRUE`", &["param[go] = to; TRUE = 1; x = TRUE"]);
    same(
        "`v128` = v127 + 1; x: v128 = undef; print `v128`",
        &["v128 = v127 + 1; x: v128; x = undef; print v128"],
    );
    same("x = `data`[i]; `data`[i] = 0", &["x = data[i]; data[i] = 0"]);
}

#[test]
fn calls() {
    same(
        "x = call f(a, b)",
        &["param a\nparam b\nx = call f, 2", "1. PARAM a\n2. Param b\n3. x := CALL f,2"],
    );
    same("call f(a)", &["param a; call f, 1", "param a; call f"]);
    same("t1 = call g(b); call f(a, t1)", &["param a; param b; t1 = call g, 1; param t1; call f, 2"]);
    same("t1 = a; a = 2; call f(t1, a)", &["param a; a = 2; param a; call f, 2"]);
    same(
        "c = call getchar()",
        &["c = getchar()", "c = call getchar, 0", "extern func getchar() -> int\nc = call getchar()"],
    );
}

#[test]
fn quadruple_tables() {
    same(
        "t1 = -c\nt2 = b * t1\na = t2",
        &[
            "(minus, c, , t1)\n(*, b, t1, t2)\n(=, t2, , a)",
            "(1) (-, c, _, t1)\n(2) (×, b, t1, t2)\n(3) (:=, t2, -, a)",
            "uminus c t1\n* b t1 t2\n= t2 a",
            "op\targ1\targ2\tresult\nminus\tc\t\tt1\n*\tb\tt1\tt2\n=\tt2\t\ta",
            "No. Op Arg1 Arg2 Result\n0 minus c – t1\n1 * b t1 t2\n2 = t2 – a",
            "#  op  arg1  arg2  result\n(0) uminus c _ t1\n(1) * b t1 t2\n(2) = t2 _ a",
            "op,arg1,arg2,result\n-,c,,t1\n*,b,t1,t2\n=,t2,,a",
            "| | op | arg1 | arg2 | result |\n|---|---|---|---|---|\n| 0 | minus | c | | t1 |\n| 1 | * | b | t1 | t2 |\n| 2 | = | t2 | | a |",
        ],
    );
    same(
        "if a < -1 goto B3\nx = v[a]\nB3: y = call f(x)\nif y goto B3\nreturn y",
        &[
            "1 (j<, a, -1, 3)\n2 (=[], v, a, x)\n3 (param, x, , )\n4 (call, f, 1, y)\n5 (jnz, y, , 3)\n6 (return, y, , )",
            "1 < a -1 (3)\n2 [] v a x\n3 param x\n4 call f 1 y\n5 if y _ 3\n6 return y",
        ],
    );
    same("x = 5; j = a - b; y = x | j", &["0 = 5 x\nj = a - b\n| x j y"]);
}

#[test]
fn what_editors_save() {
    let plain = "data s = \"hi\"\nx = a - 1\nc = 'a'\nprint x, c, @s\n";
    let spellings = [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace('\n', " \n\n\t"),
        plain.replace(' ', "\u{a0}"),
        plain.replace(' ', "\t\u{200b}"),
        format!("\u{feff}{}", plain.trim_end()),
        plain.replace("\"hi\"", "“hi”").replace("'a'", "‘a’").replace('-', "–"),
        plain.replace('\n', " /* a\nnote */ "),
        plain.replace('\n', " // a note\n"),
        plain.replace('\n', " #2 is a note\n").replace("1 #2", "1 # 2"),
    ];
    same(plain, &spellings.each_ref().map(String::as_str));
}
