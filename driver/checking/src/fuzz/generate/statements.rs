//! The statements that programs are made of. A new shape is a row here and a method of [`Body`].

use fastrand::Rng;

use super::plan::DRAWN_APART;
use super::{Body, Draw, Feature, Features};

/// What a statement does, as far as choosing it goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It stays in its block, or nearly.
    Simple,
    /// It prints or stores.
    Effect,
    /// It has statements inside.
    Nested,
}

pub(super) struct Statement {
    pub write: fn(&mut Body<'_>),
    pub kind: Kind,
    weight: u32,
    needs: &'static [Feature],
}

macro_rules! statements {
    ($($method:ident $kind:ident $weight:literal [$($needs:ident),*];)*) => {
        &[$(Statement {
            write: |body| body.$method(),
            kind: Kind::$kind,
            weight: $weight,
            needs: &[$(Feature::$needs),*],
        }),*]
    };
}

pub(super) const TABLE: &[Statement] = statements! {
    any_operator        Simple  10 [];
    operator_chain      Simple   8 [];
    accumulate          Simple   5 [];
    copy                Simple   7 [];
    rotate_registers    Simple   2 [];
    repeat_expression   Simple  10 [];
    division            Simple   4 [];
    near_comparison     Simple   3 [];
    integer_edge        Simple   3 [];
    float_edge          Simple   6 [Floats];
    possible_trap       Simple   2 [Traps];
    print               Effect   5 [];
    conditional         Nested   7 [];
    merged_value        Nested   5 [];
    partly_redundant    Nested   3 [];
    equal_values        Nested   2 [];
    shared_code         Nested   3 [];
    leave_early         Simple   3 [];
    tangle              Nested   2 [];
    switch              Nested   3 [Switches];
    sometimes_set       Nested   3 [Unset];
    counted_loop        Nested  10 [Loops];
    index_loop          Nested   4 [Loops];
    left_over           Nested   2 [Loops, Unset];
    spin                Nested   3 [Endless];
    call                Simple  14 [Calls];
    indirect_call       Simple   3 [Calls, Indirect];
    external_call       Effect   5 [Externs];
    throwing            Nested   6 [Throws];
    read_global         Simple   6 [Globals];
    write_global        Effect   7 [Globals];
    interfered_global   Effect   5 [Globals];
    allocate            Simple   3 [Memory];
    alias               Simple   4 [Memory];
    load                Simple  10 [Memory];
    store               Effect  10 [Memory];
    update_cell         Effect   4 [Memory];
    guarded_access      Simple   3 [Memory];
    interfered_cell     Effect   8 [Memory];
    private_cell        Nested   3 [Memory];
    walk_cells          Nested   2 [Memory, Loops];
    retype_field        Effect   1 [Memory, Records];
    read_data           Simple   4 [Data];
    linear_load         Simple  14 [Linear];
    linear_store        Effect  14 [Linear];
    interfered_bytes    Effect   8 [Linear];
    memory_intrinsic    Effect   2 [Linear];
    table_call          Simple   2 [Linear, Calls, Indirect];
    make_instance       Simple   4 [Objects];
    alias_instance      Simple   5 [Objects];
    compare_instances   Nested   3 [Objects];
    test_or_cast        Nested  10 [Objects];
    private_instance    Nested   7 [Objects];
    read_member         Simple  14 [Objects];
    write_member        Effect  12 [Objects];
    interfered_member   Effect  12 [Objects];
    checked_element     Simple   4 [Objects];
    possible_failure    Simple   5 [Objects, Traps];
    array_loop          Nested   7 [Objects, Loops];
    virtual_call        Simple   8 [Objects, Calls];
    conditional_throw   Nested   8 [Exceptions];
    try_statements      Nested  18 [Exceptions];
    stores_around_throw Effect  16 [Exceptions];
};

/// Running totals of the weights for one program, in which some statements are absent and some abound.
pub(super) fn draw_weights(rng: &mut Rng, features: Features) -> Vec<u32> {
    let mut total = 0;
    let running = |(index, statement): (usize, &Statement)| {
        let is_allowed = statement.needs.iter().all(|&feature| features.has(feature));
        let is_unseen = !is_allowed && statement.needs.iter().any(|it| DRAWN_APART.contains(it));
        let factor = if index == 0 || is_unseen { 1 } else { rng.pick(&[0, 1, 1, 1, 4]) };
        total += statement.weight * factor * u32::from(is_allowed);
        total
    };
    TABLE.iter().enumerate().map(running).collect()
}
