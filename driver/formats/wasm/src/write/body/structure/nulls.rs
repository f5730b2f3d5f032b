//! Branches on null that leave the reference on the stack, known not to be null.
//!
//! ```text
//! X tee x is_null if THROW end get x as_non_null REST   =>   block X br_on_null 0 set x REST end THROW
//!                                                       or   block (result T) X br_on_non_null 0 THROW end set x REST
//! ```
//!
//! `keep` then often removes the `set`. If it is the variable's only one, and the side for null does not read the
//! variable, that is never null, and no read of it needs a check.

use quad_ir::{Block, EntityRef, EntitySet, Op, Type};

use super::{Structurer, Task};
use crate::write::body::inst::{Blocks, Inst, Scope, Source, Var};

/// How many constants and variables may be pushed before the reference is wanted again.
const MOST_LEAVES: usize = 8;

/// What is known of the variables that are tested.
#[derive(Default)]
pub struct Nulls {
    /// How often each is written; empty if these branches are not to be used.
    writes: Vec<u32>,
    pub never_null: EntitySet<Var>,
}

impl Nulls {
    pub fn new(source: Source<'_>, blocks: &Blocks) -> Nulls {
        let mut nulls = Nulls::default();
        let func = source.func;
        // Moving code out of line would move it across the scopes of handlers.
        if source.features.typed_references && func.blocks().all(|block| func.handlers(block).is_empty()) {
            nulls.writes =
                blocks.vars.regs.keys().map(|var| u32::from(var.index() < blocks.vars.params)).collect();
            for inst in func.blocks().flat_map(|block| &blocks.insts[blocks.spans[block].range()]) {
                if let Inst::Set(var) | Inst::Tee(var) = inst {
                    nulls.writes[var.index()] += 1;
                }
            }
        }
        nulls
    }
}

impl Structurer<'_> {
    /// Writes the end of `from` and its branch, if that tests a variable for null and these forms pay.
    pub(super) fn branch_on_null(&mut self, from: Block, follow: Option<Block>) -> Option<()> {
        let (graph, blocks) = (self.graph, self.blocks);
        if self.nulls.writes.is_empty() {
            return None;
        }
        let Op::Branch { targets, .. } = self.source.func.terminator(from).op else { return None };
        let ([yes, no], span) = (targets.map(|to| graph.resolve(to)), blocks.spans[from]);
        let (code, null, other) = match &blocks.insts[span.exit as usize..span.end as usize] {
            [code @ .., Inst::IsZero(_), Inst::IsZero(Type::INT)] => (code, no, yes),
            [code @ .., Inst::IsZero(_)] => (code, yes, no),
            _ => return None,
        };
        let (&last, before) = code.split_last()?;
        // After a `set`, what is tested has waited on the stack, and is not that variable.
        let var = last.var().filter(|&var| last != Inst::Set(var) && !self.nulls.never_null.contains(var))?;
        let ty = Some(blocks.vars.type_of(self.source, var)).filter(|ty| ty.is_nullable())?.with_null(false);
        let is_dead =
            blocks.vars.live_in.as_ref().is_some_and(|it| null == graph.exit || !it[null].contains(&var));
        let is_never_null = last == Inst::Tee(var) && self.nulls.writes[var.index()] == 1 && is_dead;
        let is_wanted_next = self.is_inline(from, other) && self.starts_with(other, var);
        if null == other || !is_never_null && !is_wanted_next {
            return None;
        }

        let code = if is_never_null { before } else { code };
        let rejoins = |arm| follow.is_some_and(|follow| arm == follow || graph.leads_to(arm, follow));
        if !self.is_inline(from, null) {
            self.insts.extend(code);
            let label = self.label(from, null);
            self.insts.extend([Inst::BrOnNull(label, ty), Inst::Set(var)]);
            self.go(from, other, follow);
        } else if self.is_inline(from, other) && !rejoins(other) {
            self.tasks.push(Task::Tree(null, follow));
            let label = self.open(null, true);
            self.insts.push(Inst::Block(label));
            self.insts.extend(code.iter().chain(&[Inst::BrOnNull(label, ty), Inst::Set(var)]));
            self.tasks.push(Task::Tree(other, Some(null)));
        } else if is_never_null && is_wanted_next && self.source.func.terminator(null).op == Op::Trap {
            let label = self.scopes.push(Scope { is_needed: true, result: Some(ty), ..Scope::default() });
            self.insts.push(Inst::Block(label));
            self.insts.extend(code.iter().chain(&[Inst::BrOnNonNull(label)]));
            self.insts.extend(&blocks.insts[blocks.spans[null].range()]);
            self.insts.extend([Inst::Unreachable, Inst::End(label), Inst::Set(var)]);
            self.tasks.push(Task::Tree(other, follow));
        } else {
            return None;
        }
        self.nulls.never_null.extend(is_never_null.then_some(var));
        Some(())
    }

    /// Whether the first value that `block` computes with is `var`.
    fn starts_with(&self, block: Block, var: Var) -> bool {
        let (span, node) = (self.blocks.spans[block], self.graph[block]);
        // A scope would open before the code for the terminator.
        let end = if self.graph.merges[block].is_empty() { span.end } else { span.exit };
        let code = self.blocks.insts[span.start as usize..end as usize].iter().take(MOST_LEAVES);
        let mut leaves = code.take_while(|inst| matches!(inst, Inst::Get(_) | Inst::Const(_)));
        node.repeats == 0 && leaves.any(|&inst| inst == Inst::Get(var))
    }
}
