//! The last cleaning, in one pass from the end.
//!
//! A write to a local that is not live is dropped: earlier stages leave a `local.tee` wherever they are
//! unsure. Structured code needs no iteration for this, except at a loop's header, where the live variables
//! are known from before. Only the first 128 slots are followed, in one word.
//!
//! A `br` to a label that is followed by `return` becomes `return`, which is shorter and quicker.

use quad_ir::{Block, EntityRef};
use rustc_hash::FxHashMap;

use super::inst::{Code, Inst, Label, Role, Source};
use super::locals::Locals;

pub fn tidy(source: Source<'_>, code: &mut Code, locals: &Locals) {
    let bit = |var| locals.slot(var).and_then(|slot| 1u128.checked_shl(slot as u32)).unwrap_or(0);
    let now = Ahead { live: 0, returns: true };
    let mut this = Tidier {
        source,
        bits: code.vars.regs.keys().map(bit).collect(),
        now,
        labels: vec![Seen { at_label: now, ..Seen::default() }; code.scopes.len()],
        handlers: FxHashMap::default(),
        code,
    };
    // The position of the instruction that comes next.
    let mut next = this.code.insts.len();
    for position in (0..next).rev() {
        let inst = match this.code.insts[position] {
            Inst::Nothing => continue,
            inst @ (Inst::Get(_) | Inst::Const(_) | Inst::Set(_) | Inst::Tee(_)) => this.access(inst, next),
            inst @ Inst::Guarded(block) => {
                source
                    .func
                    .handlers(block)
                    .iter()
                    .for_each(|handler| this.now.live |= this.handlers[handler]);
                inst
            }
            inst if inst.is_control() => this.control(inst, position),
            inst => {
                this.now.returns = false;
                inst
            }
        };
        this.code.insts[position] = inst;
        if !matches!(inst, Inst::Nothing) {
            next = position;
        }
    }
}

/// What happens from some place on.
#[derive(Clone, Copy, Default)]
struct Ahead {
    live: u128,
    /// Whether the function returns at once.
    returns: bool,
}

/// What has been seen of a scope.
#[derive(Clone, Copy, Default)]
struct Seen {
    at_label: Ahead,
    /// What is live if the condition of an `if` fails.
    at_else: u128,
    end: usize,
    is_branched_to: bool,
}

struct Tidier<'a> {
    source: Source<'a>,
    code: &'a mut Code,
    /// The bit of each variable's slot; zero for one that is not followed.
    bits: Vec<u128>,
    now: Ahead,
    labels: Vec<Seen>,
    /// What is live where each handler starts.
    handlers: FxHashMap<Block, u128>,
}

impl Tidier<'_> {
    /// Steps over a constant or an access to a variable, and gives what it should be.
    #[inline]
    fn access(&mut self, inst: Inst, next: usize) -> Inst {
        let bit = inst.var().map_or(0, |var| self.bits[var.index()]);
        let is_dead = bit & !self.now.live != 0;
        let is_dropped = matches!(self.code.insts.get(next), Some(Inst::Drop));
        let better = match inst {
            Inst::Tee(_) if is_dead => return Inst::Nothing,
            Inst::Set(_) if is_dead => Inst::Drop,
            Inst::Set(_) => inst,
            _ if !is_dropped => inst,
            _ => {
                self.code.insts[next] = Inst::Nothing;
                if let Inst::Tee(var) = inst { Inst::Set(var) } else { Inst::Nothing }
            }
        };
        match better {
            Inst::Get(_) => self.now.live |= bit,
            Inst::Set(_) | Inst::Tee(_) => self.now.live &= !bit,
            _ => {}
        }
        self.now.returns = false;
        better
    }

    /// Steps over a control instruction, and gives what it should be.
    fn control(&mut self, inst: Inst, position: usize) -> Inst {
        let Tidier { code, labels, now, bits, source, handlers } = self;
        // Whether the values that a scope gives are all that the function does.
        let gives_results =
            |label: Label| usize::from(code.scopes[label].result.is_some()) == source.results.len();
        let inst = match inst {
            Inst::Br(label) if labels[label.index()].at_label.returns && gives_results(label) => Inst::Return,
            _ => inst,
        };
        let mut branch = |label: Label| {
            labels[label.index()].is_branched_to = true;
            labels[label.index()].at_label.live
        };
        match inst {
            Inst::Br(label) => now.live = branch(label),
            Inst::BrIf(label) | Inst::BrOnNull(label, _) | Inst::BrOnNonNull(label) => {
                now.live |= branch(label)
            }
            Inst::BrTable(start, end) => {
                let table = &code.tables[start as usize..end as usize];
                now.live = table.iter().fold(0, |live, &label| live | branch(label));
            }
            Inst::End(label) if code.scopes[label].is_loop => {
                let live = match (&code.vars.live_in, code.scopes[label].target) {
                    (Some(live_in), Some(header)) => {
                        live_in[header].iter().fold(0, |live, var| live | bits[var.index()])
                    }
                    _ => u128::MAX,
                };
                labels[label.index()].at_label = Ahead { live, returns: false };
            }
            Inst::End(label) => {
                labels[label.index()] =
                    Seen { at_label: *now, at_else: now.live, end: position, is_branched_to: false };
            }
            Inst::Else(label) => {
                (labels[label.index()].at_else, *now) = (now.live, labels[label.index()].at_label)
            }
            Inst::If(label) => now.live |= labels[label.index()].at_else,
            Inst::Caught(handler) => _ = handlers.insert(handler, now.live),
            Inst::Block(label)
                if !labels[label.index()].is_branched_to && code.scopes[label].role == Role::Plain =>
            {
                code.insts[labels[label.index()].end] = Inst::Nothing;
                return Inst::Nothing;
            }
            Inst::Block(_) | Inst::Loop(_) => {}
            _ => now.live = 0,
        }
        now.returns = match inst {
            Inst::End(label) | Inst::Else(label) => now.returns && gives_results(label),
            _ => matches!(inst, Inst::Return),
        };
        inst
    }
}
