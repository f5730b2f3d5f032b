//! The last cleaning, in one pass from the end.
//!
//! A write to a local that is not live is dropped: earlier stages leave a `local.tee` wherever they are
//! unsure. Structured code needs no iteration for this, except at a loop's header, where the live variables
//! are known from before. Only the first 128 slots are followed, in one word.
//!
//! A `br` to a label that is followed by `return` becomes `return`, which is shorter and quicker.

use quad_ir::EntityRef;

use super::inst::{Code, Inst, Label, Source, Var};
use super::locals::Locals;

/// What happens from some place on.
#[derive(Clone, Copy, Default)]
struct Ahead {
    live: u128,
    /// Whether the function returns at once.
    returns: bool,
}

pub fn tidy(source: Source<'_>, code: &mut Code, locals: &Locals) {
    let bit = |var: Var| locals.slot(var).and_then(|slot| 1u128.checked_shl(slot as u32)).unwrap_or(0);
    let mut now = Ahead { live: 0, returns: true };
    // At each label, and where the `else` of each `if` starts.
    let mut at_label = vec![now; code.scopes.len()];
    let mut at_else = vec![0u128; code.scopes.len()];
    let mut is_branched_to = vec![false; code.scopes.len()];
    let mut ends = vec![0; code.scopes.len()];
    // The `drop` that comes next, if one does.
    let mut next_drop = None;
    for position in (0..code.insts.len()).rev() {
        let inst = match code.insts[position] {
            Inst::Nothing => continue,
            Inst::Set(var) if !now.live & bit(var) != 0 => Inst::Drop,
            Inst::Tee(var) if !now.live & bit(var) != 0 => Inst::Nothing,
            Inst::Br(label) if at_label[label.index()].returns && returns_as_is(source, code, label) => {
                Inst::Return
            }
            inst => inst,
        };
        code.insts[position] = match (inst, next_drop) {
            (Inst::Get(_) | Inst::Const(_), Some(drop)) => {
                code.insts[drop] = Inst::Nothing;
                next_drop = None;
                Inst::Nothing
            }
            (Inst::Tee(var), Some(drop)) => {
                code.insts[drop] = Inst::Nothing;
                Inst::Set(var)
            }
            _ => inst,
        };
        let mut branch = |label: Label| {
            is_branched_to[label.index()] = true;
            at_label[label.index()].live
        };
        let inst = code.insts[position];
        match inst {
            Inst::Nothing => continue,
            Inst::Get(var) => now.live |= bit(var),
            Inst::Set(var) | Inst::Tee(var) => now.live &= !bit(var),
            Inst::Return | Inst::TailCall(_) | Inst::Unreachable => now.live = 0,
            Inst::Br(label) => now.live = branch(label),
            Inst::BrIf(label) => now.live |= branch(label),
            Inst::BrTable(start, end) => {
                now.live = code.tables[start as usize..end as usize]
                    .iter()
                    .fold(0, |live, &label| live | branch(label));
            }
            Inst::End(label) if code.scopes[label].is_loop => {
                let live = match (&code.vars.live_in, code.scopes[label].target) {
                    (Some(live_in), Some(header)) => {
                        live_in[header].iter().fold(0, |live, &var| live | bit(var))
                    }
                    _ => u128::MAX,
                };
                at_label[label.index()] = Ahead { live, returns: false };
            }
            Inst::End(label) => {
                (at_label[label.index()], at_else[label.index()], ends[label.index()]) =
                    (now, now.live, position)
            }
            Inst::Else(label) => (at_else[label.index()], now) = (now.live, at_label[label.index()]),
            Inst::If(label) => now.live |= at_else[label.index()],
            Inst::Block(label) if !is_branched_to[label.index()] => {
                (code.insts[position], code.insts[ends[label.index()]]) = (Inst::Nothing, Inst::Nothing);
            }
            _ => {}
        }
        next_drop = (inst == Inst::Drop).then_some(position);
        now.returns = match inst {
            Inst::End(label) | Inst::Else(label) => now.returns && returns_as_is(source, code, label),
            _ => inst == Inst::Return,
        };
    }
}

/// Whether the values that a scope gives are all that the function does.
fn returns_as_is(source: Source<'_>, code: &Code, label: Label) -> bool {
    usize::from(code.scopes[label].result.is_some()) == source.results.len()
}
