//! Canonical spelling and layout.

use quad_ir::text;

use crate::common::*;

#[track_caller]
fn formats(source: &str, expected: &str) {
    assert_eq!(text::format(source).unwrap(), expected);
    assert_formats(source, &parse(source));
}

#[test]
fn a_fragment_keeps_its_comments_paragraphs_and_nesting() {
    formats(
        "# RUN: opt\nL1: x:=((a+b))×c[i+1] // the sum\n\n\n/* next */ IfZ x Goto L1;\nparam x\nparam (a*b)+1\nd1 : y=call f,2\n# done",
        "# RUN: opt\nL1:\n    x = (a + b) * c[i + 1]  // the sum\n\n    /* next */\n    if not x goto L1\n    param x\n    param (a * b) + 1\n    d1: y = call f, 2\n    # done\n",
    );
}

#[test]
fn rows_and_params_become_statements() {
    formats("op arg1 arg2 result\n+ a b t1\nparam t1\ncall f 1 x", "    t1 = a + b\n    x = call f(t1)\n");
    formats("(9) i <- i+1\n(10) go to (9)", " 9. i = i + 1\n10. goto 9\n");
}

#[test]
fn declarations_are_spaced_alike() {
    formats(
        "GLOBAL g:int:=-1 # one\ndata t:ref<int>=[1,\n2,]\nfunc f( a:int )->int\n{ # two\nreturn(a)}\nfunc main(){ print f(@g) }",
        "global g: int = -1  # one\ndata t: ref<int> = [1, 2]\nfunc f(a: int) -> int {  # two\n    return a\n}\n\nfunc main() {\n    print call f(@g)\n}\n",
    );
}

#[test]
fn a_comment_never_comes_to_look_like_an_operand() {
    formats("x = a; // b\nreturn; #0", "    x = a  # b\n    return  # 0\n");
}
