//! Objects and exceptions.

use quad_ir::text;

use crate::common::*;

/// Every form, as the printer writes it.
const OBJECTS: &str = include_str!("objects.quad");

#[test]
fn every_form_prints_as_it_is_written() {
    let module = parse(OBJECTS);
    assert_same_text(&text::print(&module), OBJECTS, "objects.quad");
    assert_round_trips(&module);
    assert_same_text(&text::format(OBJECTS).unwrap(), OBJECTS, "objects.quad");
}
