//! Naming a class throws unless the JVM can load it and all of its supertypes.

use quad_ir::text;

use crate::{fixture, jar, optimised};

const PARENT: &str = "Linking$Parent.class";
const MARKER: &str = "Linking$Marker.class";
const CHILD: &str = "Linking$Child.class";

/// Whether each method of `Linking` keeps its handler, once `edit` has had its way with the entry `edited`.
fn handlers_kept(edited: &str, edit: impl Fn(&mut String, &mut Vec<u8>)) -> [bool; 3] {
    let mut entries = ["Linking.class", PARENT, MARKER, CHILD].map(|name| (name.to_owned(), fixture(name)));
    entries.iter_mut().filter(|(name, _)| name == edited).for_each(|(name, bytes)| edit(name, bytes));
    let archive = jar(&entries.each_ref().map(|(name, bytes)| (name.as_str(), bytes.as_slice())));
    let module = optimised(quad_jvm::read_jar(&archive, u64::MAX).unwrap().0, "O2");
    ["literal", "test", "inheritedCall"].map(|method| {
        let id = quad_jvm::find_method(&module.decls, method).unwrap();
        text::print_function(&module.decls, id, module.body(id).unwrap()).contains("-9")
    })
}

#[test]
fn a_class_that_loads_needs_no_handler() {
    assert_eq!(handlers_kept("", |_, _| {})[..2], [false; 2]);
}

#[test]
fn a_missing_damaged_or_misplaced_supertype_keeps_the_handler() {
    for entry in [PARENT, MARKER, CHILD] {
        assert_eq!(handlers_kept(entry, |name, _| name.push('~')), [true; 3], "{entry}");
        assert_eq!(handlers_kept(entry, |_, bytes| bytes.truncate(40)), [true; 3], "{entry}");
        assert_eq!(handlers_kept(entry, |name, _| name.insert_str(0, "old/")), [true; 3], "{entry}");
    }
}
