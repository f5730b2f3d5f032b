//! Values that stay on the stack across whole statements and blocks.
//!
//! This runs the code in the abstract. A `local.set` leaves a *ghost* where its value was. If a `local.get`
//! of that variable comes in the same scope before anything has popped through the ghost, the value can
//! simply stay: the `set` becomes a `tee`, which `tidy` drops if nothing else reads it, and the `get` goes.
//!
//! Operands that were pushed in between would now be on the wrong side. If they are only constants and
//! variables that have not changed, they are pushed earlier instead, before the code that makes the value.

use quad_ir::EntityRef;

use super::inst::{Code, Inst, Source, Var};

/// How far down the stack a ghost is looked for.
const DEEPEST: usize = 16;
/// Stands for the start of a value that was caught. Nothing can be pushed under that.
const CAUGHT: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    /// Where the code that makes the value starts.
    start: u32,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Pushed by the `local.get` or constant at this position.
    Leaf(u32),
    Computed,
    /// Popped by the `local.set` at this position.
    Ghost(u32),
    /// The bottom of a scope's part of the stack.
    Floor,
}

pub fn keep_on_stack(source: Source<'_>, code: &mut Code) {
    let mut this = Keeper {
        stack: Vec::with_capacity(32),
        written_at: vec![0; code.vars.regs.len()],
        moved: Vec::new(),
    };
    for position in 0..code.insts.len() as u32 {
        let inst = code.insts[position as usize];
        match inst {
            Inst::Const(_) => this.stack.push(Entry { start: position, kind: Kind::Leaf(position) }),
            Inst::Get(var) => this.get(var, position, &mut code.insts),
            Inst::Set(var) | Inst::Tee(var) => {
                let kind = if matches!(inst, Inst::Set(_)) { Kind::Ghost(position) } else { Kind::Computed };
                this.replace(1, position, kind);
                this.written_at[var.index()] = position;
            }
            Inst::Block(label) | Inst::End(label) if !code.scopes[label].is_needed => {
                code.insts[position as usize] = Inst::Nothing;
            }
            Inst::Block(_) | Inst::Loop(_) => this.replace(0, position, Kind::Floor),
            Inst::If(_) => this.replace(1, position, Kind::Floor),
            Inst::Else(_) => {
                let start = this.close();
                this.stack.push(Entry { start, kind: Kind::Floor });
            }
            Inst::End(label) => {
                let start = this.close();
                this.stack.extend(code.scopes[label].result.map(|_| Entry { start, kind: Kind::Computed }));
            }
            Inst::Caught(_) => {
                let caught = Entry { start: CAUGHT, kind: Kind::Computed };
                this.stack.extend(std::iter::repeat_n(caught, inst.arity(source).1));
            }
            Inst::BrIf(label) if code.carries(label) => this.replace(2, position, Kind::Computed),
            _ => {
                let (pops, pushes) = inst.arity(source);
                let start = this.pop(pops, position);
                (0..pushes).for_each(|_| this.stack.push(Entry { start, kind: Kind::Computed }));
            }
        }
    }
    // What was moved later lies deeper on the stack.
    this.moved.reverse();
    code.insert(this.moved);
}

struct Keeper {
    stack: Vec<Entry>,
    /// Where each variable was last written.
    written_at: Vec<u32>,
    /// The leaves to push earlier, and where.
    moved: Vec<(u32, Inst)>,
}

impl Keeper {
    /// Pops values, and the ghosts above them. Gives where the code for the deepest starts.
    #[inline]
    fn pop(&mut self, mut count: usize, mut start: u32) -> u32 {
        while count > 0
            && let Some(entry) = self.stack.pop_if(|entry| entry.kind != Kind::Floor)
        {
            if !matches!(entry.kind, Kind::Ghost(_)) {
                (count, start) = (count - 1, entry.start);
            }
        }
        start
    }

    /// Pops values, and pushes one entry that is made from them.
    #[inline]
    fn replace(&mut self, count: usize, position: u32, kind: Kind) {
        let start = self.pop(count, position);
        self.stack.push(Entry { start, kind });
    }

    /// Pops all of the innermost scope, and gives where its code starts.
    fn close(&mut self) -> u32 {
        let floor = std::iter::from_fn(|| self.stack.pop()).find(|entry| entry.kind == Kind::Floor);
        floor.expect("a scope is open").start
    }

    #[inline]
    fn get(&mut self, var: Var, position: u32, insts: &mut [Inst]) {
        let set = self.written_at[var.index()];
        let mut above = self.stack.iter().rev().take(DEEPEST);
        let depth = above.position(|entry| {
            !matches!(entry.kind, Kind::Leaf(_) | Kind::Ghost(_)) || entry.kind == Kind::Ghost(set)
        });
        let ghost = depth
            .map(|depth| self.stack.len() - 1 - depth)
            .filter(|&it| self.stack[it].kind == Kind::Ghost(set));
        let Some(ghost) = ghost.filter(|&ghost| self.can_go_under(ghost, insts)) else {
            return self.stack.push(Entry { start: position, kind: Kind::Leaf(position) });
        };
        insts[set as usize] = Inst::Tee(var);
        insts[position as usize] = Inst::Nothing;
        let kept = Entry { start: self.stack[ghost].start, kind: Kind::Computed };
        self.stack[ghost] = kept;
        // The leaves go under the value, and the other ghosts stay over it.
        for index in (ghost + 1..self.stack.len()).rev() {
            if let Kind::Leaf(leaf) = self.stack[index].kind {
                self.moved.push((kept.start, std::mem::replace(&mut insts[leaf as usize], Inst::Nothing)));
                self.stack[index] = kept;
            }
        }
        self.stack[ghost..].sort_by_key(|entry| entry.kind != Kind::Computed);
    }

    /// Whether every leaf above a ghost could be pushed before the ghost's code.
    fn can_go_under(&self, ghost: usize, insts: &[Inst]) -> bool {
        let start = self.stack[ghost].start;
        self.stack[ghost + 1..].iter().all(|entry| match entry.kind {
            Kind::Leaf(leaf) => {
                start != CAUGHT
                    && insts[leaf as usize].var().is_none_or(|var| self.written_at[var.index()] <= start)
            }
            _ => true,
        })
    }
}
