//! The `quad` command on Java.

use quad_driver::{Session, Stream};
use quad_passes::Registry;

#[test]
fn a_run_that_stops_names_its_method_line_and_quad() {
    let jar = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/java/fixtures.jar");
    let (registry, mut out, mut err) = (Registry::builtin(), Vec::new(), Vec::new());
    let mut session = Session::new(&registry, Stream::plain(&mut out), Stream::plain(&mut err));
    let error = quad_driver::run(&mut session, &["run", jar, "--func", "Shapes.parse", "null"]).unwrap_err();
    let message = error.to_string();
    assert_eq!(error.status(), 3, "{message}");
    assert!(message.contains("fixtures.jar: in `Shapes.parse(Ljava/lang/String;)I`, line "), "{message}");
    assert!(message.contains("intrinsic invokestatic \"java.lang.Integer.parseInt"), "{message}");
}

#[test]
fn a_method_takes_and_gives_arrays() {
    let jar = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/java/fixtures.jar");
    for (given, expected) in [("[1, 2, -3]", "long[-3, 2, 1]\n"), ("[]", "long[]\n")] {
        let (registry, mut out, mut err) = (Registry::builtin(), Vec::new(), Vec::new());
        let mut session = Session::new(&registry, Stream::plain(&mut out), Stream::plain(&mut err));
        quad_driver::run(&mut session, &["run", jar, "--func", "reversed", given]).unwrap();
        drop(session);
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
