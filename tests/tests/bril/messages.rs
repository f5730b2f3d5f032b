//! Messages about Bril use the program's own names.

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
