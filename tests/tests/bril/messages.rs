//! Messages about Bril name the cause, in the program's own words.

use quad_driver::{Session, Stream};
use quad_passes::Registry;

use crate::{bril, run};

/// The first line of each warning of `quad check`.
fn warnings(source: &str) -> Vec<String> {
    let file = tempfile::Builder::new().suffix(".bril").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let (registry, mut out, mut err) = (Registry::builtin(), Vec::new(), Vec::new());
    let mut session = Session::new(&registry, Stream::plain(&mut out), Stream::plain(&mut err));
    quad_driver::run(&mut session, &["check", file.path().to_str().unwrap()]).unwrap();
    drop(session);
    String::from_utf8(err)
        .unwrap()
        .lines()
        .filter_map(|it| it.strip_prefix("warning: "))
        .map(Into::into)
        .collect()
}

#[test]
fn a_missing_result_is_called_that() {
    for body in ["nop;", "ret;"] {
        let source = format!("@f: int {{ {body} }} @main {{ x: int = call @f; }}");
        assert_eq!(warnings(&source), ["`f` may end without returning a value"]);
        let outcome = run(&bril(&source), &[]).outcome;
        assert_eq!(outcome.to_string(), "fault: the function ends without returning a value");
    }
}

#[test]
fn an_unset_variable_has_its_own_name() {
    let bodies = [
        "x: int = get; print x;",
        "print x; print x;",
        ".a: jmp .b; .b: y: int = phi x .a; x: int = phi y .a; print x;",
    ];
    for body in bodies {
        let source = format!("@main {{ {body} }}");
        let mut warnings = warnings(&source);
        warnings.dedup();
        assert_eq!(warnings, ["`x` may be read while it is unset"], "{body}");
        assert!(run(&bril(&source), &[]).outcome.to_string().starts_with("fault: `x` is"), "{body}");
    }
}

#[test]
fn what_is_not_bril_at_all_is_named() {
    let json = |source| quad_bril::read_json(source).unwrap_err()[0].to_string();
    let text = |source| quad_bril::read_text(source).unwrap_err()[0].to_string();
    let cases = [
        (json("\n"), "the input is empty"),
        (json("// Sums.\n{}"), "JSON has no comments"),
        (json("@main {}"), "`--from bril`"),
        (json("```json\n{}\n```"), "Markdown code fence"),
        (json(r#"{"functions": [{"name": null}]}"#), "found `null`"),
        (text("```\n@main {}\n```"), "Markdown code fence"),
        (text("\x1b[32m@main {}"), "colour code"),
    ];
    for (message, cause) in cases {
        assert!(message.contains(cause), "{message}");
    }
}
