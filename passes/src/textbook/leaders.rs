//! Leaders: the statements that start basic blocks.

use quad_ir::{Block, Cfg, Function};

/// A reason for a block to start where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaderRule {
    /// It is the first statement.
    First,
    /// A jump goes to it.
    Target,
    /// It comes straight after a jump, a branch or a return.
    AfterJump,
    /// None of the books' three rules applies, but it has a label, and here every label starts a block.
    Labelled,
}

/// Every rule that makes the first statement of `block` a leader.
pub fn leader_rules(func: &Function, cfg: &Cfg, block: Block) -> Vec<LeaderRule> {
    let previous = func.previous_block(block);
    // One edge from the block above is a fall-through. Any other edge is a jump.
    let edges_from_above =
        previous.map_or(0, |it| func.successors(it).iter().filter(|&&to| to == block).count());
    let is_target =
        edges_from_above > 1 || cfg.predecessors(block).iter().any(|&from| Some(from) != previous);
    let follows_jump = previous.is_some_and(|it| !func.is_implicit(func.terminator(it).id));

    let rules = [
        (previous.is_none(), LeaderRule::First),
        (is_target, LeaderRule::Target),
        (follows_jump, LeaderRule::AfterJump),
    ];
    let found: Vec<_> = rules.into_iter().filter_map(|(applies, rule)| applies.then_some(rule)).collect();
    if found.is_empty() { vec![LeaderRule::Labelled] } else { found }
}
