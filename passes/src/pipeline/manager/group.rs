//! Runs a `fix`, `tidy`, `neat` or `objects` group.

use quad_ir::Declarations;

use super::skip::Skippable;
use crate::pipeline::failure::Stop;
use crate::pipeline::{Cause, Failure, Group, GroupKind, Pipeline, Step};

/// Rounds in a row that may leave the code no smaller than it has been. Rounds that shrink it are free,
/// since they cannot go on for ever.
const PATIENCE: usize = 100;

/// The index of the last pass that changed something, if any did; or why the pipeline ends here.
pub(super) type LastChange = Result<Option<usize>, Stop>;

/// What steps run on: the module, or one function.
pub(super) trait Unit {
    /// Runs `steps` once.
    fn run_steps(&mut self, steps: &[Step]) -> LastChange;

    fn decls(&self) -> &Declarations;

    fn quad_count(&self) -> usize;

    fn skippable(&mut self) -> &mut Skippable;

    /// The name of the function, if it is one.
    fn function_name(&self) -> Option<String>;
}

impl Group {
    /// Whether it has no part in the pipeline of this module, so that the steps around it are neighbours.
    pub(super) fn is_void(&self, decls: &Declarations) -> bool {
        matches!(self.kind, GroupKind::Objects) && decls.types.is_empty()
    }
}

/// Repeats the group's body until it changes nothing, or has had its rounds.
pub(super) fn run(group: &Group, pipeline: &Pipeline, unit: &mut impl Unit) -> LastChange {
    let before = *unit.skippable();
    if group.is_void(unit.decls()) || matches!(group.kind, GroupKind::Tidy(tidy) if before.has_tidy(tidy)) {
        return Ok(None);
    }

    let mut smallest = unit.quad_count();
    let runaway_size = smallest * 16 + 100_000;
    let (mut last_change, mut rounds_without_gain) = (None, 0);
    for round in 1..=group.max_rounds {
        let Some(pass) = unit.run_steps(&group.body)? else { break };
        last_change = Some(pass);

        // With no `max`, passes that undo each other's work, or add code without end, would never stop.
        let size = unit.quad_count();
        rounds_without_gain = if size < smallest { 0 } else { rounds_without_gain + 1 };
        smallest = smallest.min(size);
        if group.max_rounds == usize::MAX && (rounds_without_gain == PATIENCE || size > runaway_size) {
            let cause = Cause::Unsettled { rounds: round, changer: pipeline.passes[pass].text.clone() };
            let (pass, function) = (Some(group.text.clone()), unit.function_name());
            return Err(Stop::Failed(Failure { pass, function, cause }));
        }
    }

    // A `tidy` need not run again on the code that it leaves, and what a `neat` changed does not count against that.
    match group.kind {
        GroupKind::Fix | GroupKind::Objects => {}
        GroupKind::Tidy(tidy) => unit.skippable().record_tidy(tidy),
        GroupKind::Neat => unit.skippable().restore_tidies(before),
    }
    Ok(last_change)
}
