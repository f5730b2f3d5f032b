//! Wraps calls and throws so that their exceptions go to their own handlers.
//!
//! Structured code is a tree of *items*: a statement, or a scope with its condition. Each item *needs* a list of
//! handlers around it, unless nothing in it throws. Neighbours with the same need share one *guard*, which is as far
//! out as it can be:
//!
//! - With `try_table`, a call has no handlers but those of its guards. A guard inside another adds to its list.
//! - In the legacy form a call has those of the `try` that it is in, and a guard is a `try` that ends in `delegate`, as
//!   in LLVM's repair of unwind mismatches. A `try` that does not catch everything has a need too, for the rest.
//!
//! One pass finds the need of each scope, and a second places the guards.

use quad_ir::{Block, EntityRef, Handles};
use rustc_hash::FxHashMap;

use super::handlers::Exceptions;
use super::inst::{Code, Inst, Label, Role, Scope, Source};
use crate::exceptions::{handles, unshadowed};
use crate::types::machine;

pub fn place_guards(source: Source<'_>, code: &mut Code) {
    let Some(exceptions) = source.exceptions else { return };
    let mut this = Placer {
        source,
        exceptions,
        needs: vec![None; code.scopes.len()],
        labels: FxHashMap::default(),
        additions: Vec::new(),
        code,
    };
    this.find_needs();
    this.place();
    let additions = this.additions;
    code.insert(additions);
}

/// What all the places that may throw in some code have at the end of their lists of handlers.
#[derive(Clone, Copy)]
struct Need<'f> {
    handlers: &'f [Block],
    /// Whether that is the whole of each list.
    is_exact: bool,
    /// Whether each list catches everything, so that no `try_table` around it makes a difference.
    is_closed: bool,
}

fn both<'f>(a: Option<Need<'f>>, b: Option<Need<'f>>) -> Option<Need<'f>> {
    let Some((a, b)) = a.zip(b) else { return a.or(b) };
    if a.is_closed != b.is_closed {
        return Some(Need { is_exact: false, ..if a.is_closed { b } else { a } });
    }
    let shared = a.handlers.iter().rev().zip(b.handlers.iter().rev()).take_while(|(a, b)| a == b).count();
    let is_exact = a.is_exact && b.is_exact && a.handlers == b.handlers;
    Some(Need { handlers: &a.handlers[a.handlers.len() - shared..], is_exact, ..a })
}

/// Items that will share a guard.
#[derive(Clone, Copy)]
struct Run<'f> {
    start: usize,
    end: usize,
    handlers: &'f [Block],
}

/// The items of one open scope.
#[derive(Clone, Copy, Default)]
struct Sequence<'f> {
    /// The handlers that code without a guard has here, and those that it has around the scope.
    ambient: &'f [Block],
    outside: &'f [Block],
    run: Option<Run<'f>>,
    /// Whether the scope that is open in this one belongs to the run.
    run_goes_on: bool,
}

struct Placer<'a, 'f> {
    source: Source<'f>,
    exceptions: &'f Exceptions<'f>,
    code: &'a mut Code,
    /// The need of the code in each scope. The body of a legacy `try` has none, since it cannot see past that.
    needs: Vec<Option<Need<'f>>>,
    /// The scope that leads to each handler.
    labels: FxHashMap<Block, Label>,
    additions: Vec<(u32, Inst)>,
}

impl<'f> Placer<'_, 'f> {
    /// The need of one instruction.
    fn need_at(&self, position: usize) -> Option<Need<'f>> {
        let (func, insts) = (self.source.func, &self.code.insts);
        let handlers = match insts[position] {
            // Several lists may do for it, which is seen only once its surroundings are known.
            Inst::Block(label) => {
                return self.passes_on(label).map(|handlers| Need {
                    handlers,
                    is_exact: false,
                    is_closed: false,
                });
            }
            inst if !inst.may_throw(self.exceptions) => return None,
            _ => match insts[..position].last() {
                Some(&Inst::Guarded(block)) => func.handlers(block),
                _ => &[],
            },
        };
        let catches_all = handlers.last().is_some_and(|&last| handles(func, last) == Handles::Any);
        Some(Need { handlers, is_exact: true, is_closed: catches_all && !self.exceptions.is_legacy })
    }

    /// The handlers for what a legacy `try` does not catch, unless it catches everything.
    fn passes_on(&self, label: Label) -> Option<&'f [Block]> {
        let Role::Try(_, last) = self.code.scopes[label].role else { return None };
        (handles(self.source.func, last) != Handles::Any)
            .then(|| &self.exceptions.chain(self.source.func, last)[1..])
    }

    /// The need of an item that is a scope, and that starts with the need `head`.
    fn need_of_scope(&self, label: Label, head: Option<Need<'f>>, ambient: &'f [Block]) -> Option<Need<'f>> {
        let (func, inner) = (self.source.func, self.needs[label.index()]);
        if let (Role::Try(first, _), Some(rest)) = (self.code.scopes[label].role, self.passes_on(label)) {
            // The handlers around it do no harm if its own clauses take all that they would.
            let chain = self.exceptions.chain(func, first);
            let clauses = &chain[..chain.len() - rest.len()];
            let is_right = *unshadowed(func, clauses.iter().chain(ambient).copied()) == *chain;
            return Some(Need {
                handlers: if is_right { ambient } else { rest },
                is_exact: true,
                is_closed: false,
            });
        }
        // Only `delegate` can undo a guard, for the rest of an item whose start needs another.
        if self.exceptions.is_legacy { head.or(inner) } else { both(head, inner) }
    }

    fn find_needs(&mut self) {
        // Each open scope's need so far, and whether its clauses have started.
        let mut open: Vec<(Option<Need<'f>>, bool)> = vec![(None, false)];
        for position in 0..self.code.insts.len() {
            let innermost = open.len() - 1;
            open[innermost].0 = both(open[innermost].0, self.need_at(position));
            match self.code.insts[position] {
                Inst::Block(_) | Inst::Loop(_) | Inst::If(_) => open.push((None, false)),
                Inst::Else(label) if !open[innermost].1 => {
                    if let Role::Try(first, _) = self.code.scopes[label].role {
                        self.labels.insert(first, label);
                        open[innermost] = (None, true);
                    }
                }
                Inst::End(label) => {
                    let mut need = open.pop().and_then(|scope| scope.0);
                    if let (Role::Landing(handler), Some(need)) = (self.code.scopes[label].role, &mut need) {
                        self.labels.insert(handler, label);
                        // A guard around the scope cannot name its label.
                        let inner = need.handlers.iter().position(|&it| it == handler).map_or(0, |it| it + 1);
                        *need = Need { handlers: &need.handlers[inner..], is_exact: false, ..*need };
                    }
                    self.needs[label.index()] = need;
                    open[innermost - 1].0 = both(open[innermost - 1].0, need);
                }
                _ => {}
            }
        }
    }

    fn place(&mut self) {
        let (mut here, mut around) = (Sequence::default(), Vec::new());
        // The item that is under way: where it starts, its need so far, and what it has on the stack.
        let (mut start, mut need, mut height) = (0, None, 0);
        for position in 0..self.code.insts.len() {
            let inst = self.code.insts[position];
            need = both(need, self.need_at(position));
            let (pops, pushes) = inst.arity(self.source);
            height = height + pushes - pops;
            match inst {
                Inst::Block(label) | Inst::Loop(label) | Inst::If(label) => {
                    let whole = self.need_of_scope(label, need, here.ambient);
                    here.run_goes_on = self.add_item(&mut here, start..position, whole);
                    let outside =
                        here.run.filter(|_| here.run_goes_on).map_or(here.ambient, |run| run.handlers);
                    let ambient = match self.code.scopes[label].role {
                        Role::Try(first, _) => self.exceptions.chain(self.source.func, first),
                        _ => outside,
                    };
                    around.push(std::mem::replace(
                        &mut here,
                        Sequence { ambient, outside, ..Sequence::default() },
                    ));
                }
                Inst::Else(label) | Inst::End(label) => {
                    self.add_item(&mut here, start..position, need);
                    self.finish(&mut here, position, Some(label));
                    here.ambient = here.outside;
                    if let Inst::End(_) = inst {
                        here = around.pop().expect("the scope was opened");
                        here.run
                            .iter_mut()
                            .filter(|_| here.run_goes_on)
                            .for_each(|run| run.end = position + 1);
                    }
                }
                _ if height > 0 || matches!(inst, Inst::Guarded(_)) => continue,
                // What a `block` brings to a handler cannot leave the guard that the `block` is in.
                _ if matches!(self.code.insts[start], Inst::Caught(_)) => {
                    here.run.iter_mut().filter(|run| run.end == start).for_each(|run| run.end = position + 1);
                }
                _ => _ = self.add_item(&mut here, start..position + 1, need),
            }
            (start, need, height) = (position + 1, None, 0);
        }
        let end = self.code.insts.len();
        self.add_item(&mut here, start..end, need);
        self.finish(&mut here, end, None);
    }

    /// Gives whether the item becomes part of a run.
    fn add_item(
        &mut self,
        here: &mut Sequence<'f>,
        item: std::ops::Range<usize>,
        need: Option<Need<'f>>,
    ) -> bool {
        let Some(Need { handlers, is_exact, is_closed }) = need else { return false };
        let nests = |run: &Run<'_>| {
            !is_exact && !self.exceptions.is_legacy && (is_closed || handlers.ends_with(run.handlers))
        };
        if let Some(run) = here.run.as_mut().filter(|run| is_exact && run.handlers == handlers || nests(run))
        {
            run.end = item.end;
            return true;
        }
        self.guard(here);
        here.run = (is_exact && handlers != here.ambient).then_some(Run {
            start: item.start,
            end: item.end,
            handlers,
        });
        here.run.is_some()
    }

    /// Ends a sequence at `end`, so that it still leaves what its scope, or the function, has to give.
    fn finish(&mut self, here: &mut Sequence<'f>, end: usize, label: Option<Label>) {
        let ends_in_guard = here.run.is_some_and(|run| run.end == end);
        let diverges = self.code.insts[..end].last().is_some_and(|last| last.diverges());
        let (result, is_dead_end) = match (label.map(|label| self.code.scopes[label]), self.source.results) {
            (Some(Scope { role: Role::Landing(handler), .. }), _) => {
                (None, Inst::Caught(handler).arity(self.source).1 > 0)
            }
            (Some(scope), _) => (scope.result, false),
            (None, []) => (None, false),
            (None, &[only]) => (Some(machine(only)), false),
            (None, _) => {
                self.additions.extend((ends_in_guard && !diverges).then_some((end as u32, Inst::Return)));
                (None, ends_in_guard)
            }
        };
        if let Some(guard) = self.guard(here).filter(|_| ends_in_guard) {
            self.code.scopes[guard].result = result;
        }
        self.additions
            .extend((is_dead_end && (ends_in_guard || !diverges)).then_some((end as u32, Inst::Unreachable)));
    }

    /// Puts a guard around the run, if there is one.
    fn guard(&mut self, here: &mut Sequence<'f>) -> Option<Label> {
        let Run { start, end, handlers } = here.run.take()?;
        let role = if self.exceptions.is_legacy {
            Role::Delegate(handlers.first().map_or(Label::FUNCTION, |first| self.labels[first]))
        } else {
            let (first, own) =
                (self.code.tables.len(), handlers.strip_suffix(here.ambient).unwrap_or(handlers));
            self.code.tables.extend(own.iter().map(|handler| self.labels[handler]));
            Role::TryTable(first as u32, self.code.tables.len() as u32)
        };
        let label = self.code.scopes.push(Scope { role, is_needed: true, ..Scope::default() });
        self.additions.extend([(start as u32, Inst::Block(label)), (end as u32, Inst::End(label))]);
        Some(label)
    }
}
