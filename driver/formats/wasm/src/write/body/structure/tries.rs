//! The scopes that lead to handlers.
//!
//! A handler is a merge, so its dominator opens a scope for it. With `try_table` that is a `block`, which is only
//! left by an exception. In the legacy form it is a `try`, which is like an `if` whose `else` is the handler:
//!
//! ```text
//! block (result i32)          try
//!   ...                         ...
//!   br $follow                catch $tag
//! end                           handler
//! handler                     end
//! ```
//!
//! Neither says yet which calls the handler guards. That is up to [`guards`](super::super::guards).

use quad_ir::{Block, EntityRef};

use super::{Structurer, Task};
use crate::types::machine;
use crate::write::body::inst::{Inst, Label, Role, Scope};

/// A legacy `try`. It gets its label when its body ends, since only then is it known where that leads.
pub struct Try {
    position: usize,
    /// The last comes first.
    clauses: Vec<Block>,
    follow: Option<Block>,
    /// A `block` just around it, for branches to its follow. If the `try` ends there too, they are one.
    way_out: Option<Label>,
}

impl Structurer<'_> {
    /// Opens the scope for a handler that has this follow. Gives the follow of the code in the scope.
    pub(super) fn open_handler(&mut self, handler: Block, follow: Option<Block>) -> Option<Block> {
        let (graph, source) = (self.graph, self.source);
        let Some(exceptions) = source.exceptions.filter(|it| it.is_legacy) else {
            self.tasks.push(Task::Tree(handler, follow));
            let label = self.open(handler, true);
            self.scopes[label].role = Role::Landing(handler);
            self.insts.push(Inst::Block(label));
            return None;
        };
        // Handlers that guard the same calls are clauses of one `try`.
        if let Some(latest) = self.tries.last_mut().filter(|it| it.position + 1 == self.insts.len())
            && let Some(&next) = exceptions.chain(source.func, handler).get(1)
            && latest.clauses.last() == Some(&next)
            && graph[next].entries == graph[handler].entries
        {
            latest.clauses.push(handler);
            return follow;
        }
        let follow = follow.filter(|&follow| follow != graph.exit || source.results.len() < 2);
        let has_label =
            |to: Block| self.targets[to.index()].label.is_some_and(|it| self.scopes[it].is_needed);
        let way_out = follow.filter(|&to| !has_label(to)).map(|to| self.open(to, false));
        self.insts.extend(way_out.map(Inst::Block));
        self.tries.push(Try { position: self.insts.len(), clauses: vec![handler], follow, way_out });
        self.insts.push(Inst::Nothing);
        self.tasks.push(Task::Clauses);
        follow
    }

    /// Ends the innermost `try` before `block`, if all that is left of its body would only have to be shielded from
    /// it. Gives whether it did.
    pub(super) fn close_finished_try(&mut self, block: Block, follow: Option<Block>) -> bool {
        let (Some(Task::Clauses), Some(latest)) = (self.tasks.last(), self.tries.last()) else {
            return false;
        };
        if self.graph.leads_to(block, latest.clauses[0]) || !self.graph[block].may_throw {
            return false;
        }
        self.tasks.pop();
        let Some(Try { position, clauses, way_out, .. }) = self.tries.pop() else { return false };
        if way_out.is_some_and(|label| !self.scopes[label].is_needed)
            && let Some(Task::End(label, outer)) = self.tasks.pop()
        {
            self.close(label, outer);
            self.insts.pop();
            self.insts[position - 1] = Inst::Nothing;
        }
        self.tasks.push(Task::Tree(block, follow));
        let label = self.add_try(Some(block));
        self.plan_clauses(label, position, &clauses, None);
        true
    }

    /// Goes on to the clauses of the innermost `try`, whose body has been written.
    pub(super) fn start_clauses(&mut self) {
        let Try { position, clauses, follow, way_out } = self.tries.pop().expect("each has its task");
        let label = way_out.unwrap_or_else(|| self.add_try(follow.filter(|&it| it != self.graph.exit)));
        if way_out.is_some() {
            self.insts[position - 1] = Inst::Nothing;
        }
        if follow == Some(self.graph.exit) {
            self.scopes[label].result = self.source.results.first().map(|&only| machine(only));
        }
        self.plan_clauses(label, position, &clauses, follow);
    }

    fn add_try(&mut self, target: Option<Block>) -> Label {
        let label = self.scopes.push(Scope { target, ..Scope::default() });
        self.tasks.push(Task::EndTry(label));
        label
    }

    fn plan_clauses(&mut self, label: Label, position: usize, clauses: &[Block], follow: Option<Block>) {
        let scope = &mut self.scopes[label];
        (scope.is_needed, scope.role) = (true, Role::Try(clauses[clauses.len() - 1], clauses[0]));
        self.insts[position] = Inst::Block(label);
        self.tasks.extend(clauses.iter().flat_map(|&clause| [Task::Tree(clause, follow), Task::Else(label)]));
    }
}
