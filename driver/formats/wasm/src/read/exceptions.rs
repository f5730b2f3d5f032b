//! From both forms of exceptions to handlers.
//!
//! Each clause becomes a handler. One of a `try_table` only branches to its label, and one of a legacy `try` holds
//! the clause's code. A call inside a `try` ends its block, and its results are temporaries, so a handler sees every
//! local as it was before the call.
//!
//! A legacy `try` has its clauses after its body. So calls and throws get their handlers only at the end of the
//! function: those of the innermost `try`, and then those of the ones around it.

use quad_ir::{Block, EntityRef, Handles, Op, Operand, TagId, Type};
use wasmparser::{BinaryReader, Catch, TryTable};

use super::assigned::State;
use super::body::Translator;
use crate::exceptions::{Handlers, add_relay, payload, set_handlers, unshadowed};
use crate::opcodes::*;

/// The most handlers that a call lists. Past that it has one, which throws the exception on to the rest.
const MOST_HANDLERS: usize = 6;

/// The function's `try`s, of either form.
#[derive(Default)]
pub struct Tries {
    /// Each comes after those around it.
    all: Vec<Try>,
    open: Vec<Open>,
    /// The blocks that end in a call or a throw inside a `try`, and which that is.
    guarded: Vec<(Block, usize)>,
}

struct Try {
    clauses: Vec<Block>,
    /// The one that gets what its clauses do not catch.
    outer: Option<usize>,
}

/// A `try` that has not ended.
#[derive(Clone, Copy)]
struct Open {
    frame: usize,
    index: usize,
    /// The one that guards the code in it: itself, until its clauses start.
    guard: Option<usize>,
    /// What was set where it starts, and so is in its clauses.
    assigned: State,
}

impl Tries {
    /// The innermost that is open at `frame`.
    fn around(&self, frame: usize) -> Option<Open> {
        self.open[..self.open.partition_point(|open| open.frame <= frame)].last().copied()
    }

    #[inline]
    fn guard(&self) -> Option<usize> {
        self.open.last()?.guard
    }

    /// Notes that a frame has ended.
    #[inline]
    pub fn close(&mut self, frame: usize) {
        self.open.pop_if(|open| open.frame == frame);
    }
}

impl Translator<'_, '_> {
    pub fn exception_instruction(&mut self, opcode: u8, immediates: &mut BinaryReader<'_>) -> Option<()> {
        match opcode {
            TRY => {
                self.features.legacy_exceptions = true;
                self.open_try(immediates)?;
            }
            CATCH => self.start_clause(Some(immediates.read_var_u32().ok()?)),
            CATCH_ALL => self.start_clause(None),
            DELEGATE => {
                let target = self.frame_at(immediates)? - 1;
                let index = self.tries.open.last()?.index;
                self.tries.all[index].outer = self.tries.around(target).and_then(|open| open.guard);
                self.close();
            }
            RETHROW => {
                let frame = self.frame_at(immediates)?;
                let clause = *self.tries.all[self.tries.around(frame)?.index].clauses.last()?;
                let exception = self.exception_of(clause)?;
                self.throw(None, &[exception]);
            }
            TRY_TABLE => self.try_table(immediates)?,
            THROW => {
                let tag = TagId::new(immediates.read_var_u32().ok()? as usize);
                let values = self.pop_many(payload(&self.sections.decls, Handles::Tag(tag)).len());
                self.throw(Some(tag), &values);
            }
            _ => {
                self.features.exnref = true;
                let exception = self.pop();
                self.throw(None, &[exception]);
            }
        }
        self.has_width_left()
    }

    /// Ends the block after a call, if a `try` guards it.
    #[inline]
    pub fn guard_call(&mut self) {
        if let Some((block, guard)) = self.block.zip(self.tries.guard()) {
            let next = self.func.add_block();
            self.terminate(Op::Jump(next), &[]);
            self.tries.guarded.push((block, guard));
            self.start(next, block);
        }
    }

    /// Gives the guarded calls and throws their handlers.
    pub fn attach_handlers(&mut self) {
        let Translator { func, tries, .. } = self;
        let mut lists: Vec<Handlers> = Vec::with_capacity(tries.all.len());
        for Try { clauses, outer } in &tries.all {
            let inherited = outer.map_or(&[][..], |outer| &lists[outer]);
            let mut list = unshadowed(func, clauses.iter().chain(inherited).copied());
            if list.len() > MOST_HANDLERS {
                list = Handlers::from_slice(&[add_relay(func, Handles::Any, &[], &list)]);
            }
            lists.push(list);
        }
        tries.guarded.iter().for_each(|&(block, guard)| set_handlers(func, block, &lists[guard]));
    }

    fn open_try(&mut self, immediates: &mut BinaryReader<'_>) -> Option<()> {
        self.open(BLOCK, immediates)?;
        let (frame, index) = (self.frames.len() - 1, self.tries.all.len());
        self.tries.all.push(Try { clauses: Vec::new(), outer: self.tries.guard() });
        self.tries.open.push(Open { frame, index, guard: Some(index), assigned: self.assigned.now });
        Some(())
    }

    fn try_table(&mut self, immediates: &mut BinaryReader<'_>) -> Option<()> {
        self.features.exnref = true;
        let TryTable { catches, .. } = immediates.clone().read().ok()?;
        let outside = self.frames.len() - 1;
        self.open_try(immediates)?;
        let body = self.block;
        for clause in catches {
            let (tag, label) = match clause {
                Catch::One { tag, label } | Catch::OneRef { tag, label } => (Some(tag), label),
                Catch::All { label } | Catch::AllRef { label } => (None, label),
            };
            let (handles, frame) = (self.start_handler(tag), outside - label as usize);
            let regs = self.regs_of(frame);
            let defs = self.label_regs[regs].to_vec();
            self.emit(Op::Caught(handles), &defs, &[]);
            let label = self.arrive(frame, &[]);
            self.terminate(Op::Jump(label), &[]);
            self.has_width_left()?;
        }
        if let Some(body) = body.filter(|_| self.block.is_none()) {
            // The body goes on in a block of its own, which is laid out after the handlers.
            let rest = self.func.add_block();
            self.func.push(body, Op::Jump(rest), &[], &[]);
            self.start(rest, None);
        }
        Some(())
    }

    /// Starts a `catch` or a `catch_all`.
    fn start_clause(&mut self, tag: Option<u32>) {
        let open = self.tries.open.last_mut().expect("the clause was validated");
        open.guard = self.tries.all[open.index].outer;
        let Open { frame, assigned, .. } = *open;
        if self.block.is_some() {
            self.branch(frame);
        }
        self.truncate_stack(frame);
        self.assigned.resume(assigned);
        let handles = self.start_handler(tag);
        self.define_many(payload(&self.sections.decls, handles), Op::Caught(handles), &[]);
        // No copy may be put before a `caught`.
        self.latest = None;
    }

    /// Goes on in a new handler of the innermost `try`, and gives what that catches.
    fn start_handler(&mut self, tag: Option<u32>) -> Handles {
        let handles = tag.map_or(Handles::Any, |tag| Handles::Tag(TagId::new(tag as usize)));
        self.width_left -= payload(&self.sections.decls, handles).len() as isize;
        let (handler, open) = (self.func.add_block(), self.tries.open.last().expect("a `try` is open"));
        self.tries.all[open.index].clauses.push(handler);
        self.start(handler, None);
        handles
    }

    /// The exception that a legacy clause has caught. Its `caught` defines that from the first `rethrow` on.
    fn exception_of(&mut self, clause: Block) -> Option<Operand> {
        let landing = self.func.landing(clause)?;
        let Op::Caught(handles) = landing.op else { return None };
        if let Some(&exception) = landing.defs.get(payload(&self.sections.decls, handles).len()) {
            return Some(exception.into());
        }
        let (id, mut defs) = (landing.id, landing.defs.to_vec());
        let exception = self.func.add_reg(Type::EXNREF);
        defs.push(exception);
        self.func.replace(id, Op::Caught(handles), &defs, &[]);
        Some(exception.into())
    }

    fn throw(&mut self, tag: Option<TagId>, operands: &[Operand]) {
        self.tries.guarded.extend(self.block.zip(self.tries.guard()));
        let table = self.func.add_jump_table(Vec::new());
        self.terminate(Op::Throw(tag.into(), table), operands);
    }
}
