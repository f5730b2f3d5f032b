//! Puts witnesses into words, and says what the columns mean.

use std::fmt::Write;

use quad_ir::{Block, Op};
use quad_passes::dataflow::Direction;
use quad_passes::report::{Argument, Origin, Question, Subject, Trail, Witness};

/// The columns that a reader may have to work out, by `table.column` or `column`. A line is a name and a definition.
const DEFINITIONS: &str = "\
gen what the block makes hold by itself, and does not kill afterwards
kill what the block stops from holding, and does not generate again
steps.in the facts at the top of the block in that round. A round takes the blocks in text order, or in reverse for a backward analysis
steps.out the facts at the bottom of the block in that round. A round takes the blocks in text order, or in reverse for a backward analysis
changed whether the round changed the block's `in` or `out`
idom the nearest other block that is on every path from the entry to this one
ipdom the nearest other block that is on every path from this one to an exit
frontier the blocks that this one does not strictly dominate, though it dominates a predecessor of theirs
depends_on the branches with one way that must reach this block, and one that need not
leader the first statement of the block
rule why the leader starts a block
successors the blocks that can run next
latches the blocks of the loop that jump back to its header
loops.blocks the header, and the blocks that can reach a latch without passing it
exits the blocks outside the loop that an edge from inside leads to
redundant the expressions that the block computes where they are already available
used_by the statements that the definition reaches, and that read its register
level the earliest step in which the statement can run
critical_path a longest chain of dependences
next_use for each register of the statement, the next statement of the block that reads this value, or else `live` or `dead`
phis.from the blocks that assign the register, or have a phi for it, and have this block in their frontier
in_pruned whether the register is live at the top of the block
used the expressions that the block computes before it kills them
killed the expressions with an operand that the block may change
earliest what is anticipated at the edge's target, is not available at its source, and cannot move above the source
later what is earliest on the edge, or can be put off to the top of its source and is not used there
insert what is `later` on the edge, but cannot be put off to the top of its target
delete what the block uses, and cannot be put off to its top
degree how many neighbours the register has in the graph at that point";

/// What `column` of `table` means, if there is more to say than the analysis's summary.
pub(super) fn definition(table: &str, column: &str) -> Option<String> {
    let lines = DEFINITIONS.lines().filter_map(|line| line.split_once(' '));
    let (_, meaning) = lines
        .into_iter()
        .find(|&(name, _)| name == column || name.split_once('.') == Some((table, column)))?;
    Some(format!("`{}` is {meaning}.\n", column.replace('_', " ")))
}

fn path(blocks: &[Block], subject: &Subject<'_>) -> String {
    Vec::from_iter(blocks.iter().map(|&block| subject.block(block))).join(" -> ")
}

/// Why a dataflow fact holds, or does not.
pub(super) fn dataflow(
    question: &Question,
    witness: &Witness,
    direction: Direction,
    subject: &Subject<'_>,
) -> String {
    let (side, block) = (if question.is_out { "out" } else { "in" }, subject.block(question.block));
    let quad = question.quad.map(|id| format!("`{}` in ", subject.printer().quad(id))).unwrap_or_default();
    let verb = if witness.holds { "is" } else { "is not" };
    let (ways, end) =
        if direction == Direction::Forward { ("to here", "the entry") } else { ("from here", "an exit") };
    let reason = match witness.argument {
        _ if witness.trails.is_empty() => {
            format!(
                "No path {ways} meets {end}, or anything that decides it, so it stays as it was first guessed."
            )
        }
        Argument::SomePath => "One path is enough to show it:".to_owned(),
        Argument::EveryPath if witness.holds => format!("Every path {ways} brings it:"),
        Argument::EveryPath => format!("No path {ways} brings it:"),
        Argument::Join => format!("What is known comes from the paths {ways}:"),
    };
    let mut out = format!("`{}` {verb} in `{side}` of {quad}{block}. {reason}\n", question.fact);
    for trail in &witness.trails {
        let _ = writeln!(
            out,
            "  {}: {}",
            path(&trail.blocks, subject),
            story(trail, witness.argument, direction, subject)
        );
    }
    if witness.left_out > 0 {
        let _ = writeln!(out, "  and {} more", witness.left_out);
    }
    out
}

fn story(trail: &Trail, argument: Argument, direction: Direction, subject: &Subject<'_>) -> String {
    let origin = match trail.origin {
        Origin::Quad(id) => match subject.statement_of(id) {
            Some(it) => format!("statement {}, `{}`,", it.number, subject.statement(it)),
            None if subject.func.op(id) == Op::End => "the end of the fragment".to_owned(),
            None => "the end of the block".to_owned(),
        },
        Origin::Edge(source, target) => format!("the edge {}", path(&[source, target], subject)),
        Origin::Boundary => if direction == Direction::Forward { "the entry" } else { "the exit" }.to_owned(),
    };
    let brought = Vec::from_iter(trail.brings.iter().map(|fact| format!("`{fact}`"))).join(", ");
    match (argument, trail.origin, brought.is_empty()) {
        (Argument::Join, _, true) => format!("{origin} gives no such fact"),
        (Argument::Join, _, false) => format!("{origin} gives {brought}"),
        (_, Origin::Boundary, true) => {
            format!("it does not hold at {origin}, and nothing on the way generates it")
        }
        (_, Origin::Boundary, false) => format!("it holds at {origin}, and nothing on the way kills it"),
        (_, _, true) => format!("{origin} kills it, and nothing on the way generates it"),
        (_, _, false) => format!("{origin} generates it, and nothing on the way kills it"),
    }
}

/// Why `other` dominates `block` or, going backward, post-dominates it; or why not.
pub(super) fn dominance(other: Block, block: Block, direction: Direction, subject: &Subject<'_>) -> String {
    let (a, b) = (subject.block(other), subject.block(block));
    let (verb, span) = match direction {
        Direction::Forward => ("dominate", format!("from the entry to {b}")),
        Direction::Backward => ("post-dominate", format!("from {b} to an exit")),
    };
    let [around, any] = [Some(other), None].map(|avoided| subject.path_avoiding(block, avoided, direction));
    match (around, any) {
        (Some(it), _) => {
            format!("{a} does not {verb} {b}. This path {span} avoids it:\n  {}\n", path(&it, subject))
        }
        (_, Some(it)) => {
            format!("{a} {verb}s {b}. No path {span} avoids it. The shortest is:\n  {}\n", path(&it, subject))
        }
        (None, None) => format!("There is no path {span}, so no block is said to {verb} it.\n"),
    }
}
