//! Shorter constants, when size matters most.
//!
//! A long constant that is repeated is kept in a local: its first occurrence gains a `local.tee`, and those
//! that it dominates become `local.get`. Only locals with one-byte indices are worth it, so the constants
//! that save most get those that are left. A floating constant that stays is converted from a shorter one,
//! where that is exact.

use std::cmp::Reverse;

use quad_ir::{Const, EntityRef, Operator, Type};
use rustc_hash::FxHashMap;

use super::inst::{Code, Inst, Role, signed_size};
use super::locals::{Locals, SHORT_INDICES};

/// The bytes of a `local.get` or a `local.tee`.
const ACCESS: i32 = 2;
/// Repeats compress well, so sharing must save this many bytes to be a gain after compression too.
const LEAST_SAVING: i32 = 8;

/// A constant, and the repeats that it dominates.
struct Run {
    value: Const,
    first: usize,
    repeats: Vec<usize>,
}

pub fn shorten_constants(code: &mut Code, locals: &mut Locals) {
    let saving = |run: &Run| run.repeats.len() as i32 * (size(run.value) - ACCESS) - ACCESS;
    let mut runs = find_runs(code);
    runs.retain(|run| saving(run) >= LEAST_SAVING);
    runs.sort_by_key(|run| Reverse(saving(run)));
    runs.truncate(SHORT_INDICES.saturating_sub(locals.slot_count()));

    let mut additions = Vec::new();
    for run in runs {
        let var = locals.add(run.value.ty());
        additions.push((run.first as u32 + 1, Inst::Tee(var)));
        run.repeats.iter().for_each(|&repeat| code.insts[repeat] = Inst::Get(var));
    }
    let mut conversions = Vec::new();
    for (position, inst) in (1..).zip(&mut code.insts) {
        if let Inst::Const(value) = inst
            && let Some((narrow, conversion)) = narrowed(*value)
        {
            *value = narrow;
            conversions.push((position, Inst::Compute(conversion, narrow.ty())));
        }
    }
    conversions.extend(additions);
    code.insert(conversions);
}

fn find_runs(code: &Code) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    // The runs whose first occurrence is on every path to here, in order, and the same by value.
    let mut open: Vec<usize> = Vec::new();
    let mut by_value: FxHashMap<Const, usize> = FxHashMap::default();
    // Where the first branch to each label is. What came after that may have been skipped.
    let mut first_branch = vec![usize::MAX; code.scopes.len()];
    for (position, &inst) in code.insts.iter().enumerate() {
        let mut branch = |label: super::inst::Label| {
            first_branch[label.index()] = first_branch[label.index()].min(position);
        };
        match inst {
            Inst::Const(value) if size(value) > ACCESS => match by_value.get(&value) {
                Some(&run) => runs[run].repeats.push(position),
                None => {
                    by_value.insert(value, runs.len());
                    open.push(runs.len());
                    runs.push(Run { value, first: position, repeats: Vec::new() });
                }
            },
            Inst::If(label) | Inst::Br(label) | Inst::BrIf(label) => branch(label),
            Inst::BrOnNull(label, _) | Inst::BrOnNonNull(label) => branch(label),
            Inst::Block(label) => match code.scopes[label].role {
                Role::Try(..) => branch(label),
                Role::TryTable(start, end) => {
                    code.tables[start as usize..end as usize].iter().copied().for_each(branch)
                }
                _ => {}
            },
            Inst::BrTable(start, end) => {
                code.tables[start as usize..end as usize].iter().copied().for_each(branch)
            }
            Inst::Else(label) | Inst::End(label) if !code.scopes[label].is_loop => {
                while let Some(run) = open.pop_if(|run| runs[*run].first > first_branch[label.index()]) {
                    by_value.remove(&runs[run].value);
                }
            }
            _ => {}
        }
    }
    runs
}

/// The bytes of the shortest code for a constant.
fn size(value: Const) -> i32 {
    match (narrowed(value), value.as_integer(), value.ty().bits()) {
        (Some((narrow, _)), ..) => size(narrow) + 1,
        (_, Some(integer), _) => 1 + signed_size(integer) as i32,
        (_, _, Some(bits)) => 1 + bits as i32 / 8,
        _ => 2,
    }
}

/// A shorter constant, and the conversion that gives a floating `value` from it.
fn narrowed(value: Const) -> Option<(Const, Operator)> {
    let number = value.as_floating()?;
    let (conversion, longest) =
        if value.ty() == Type::FLOAT { (Operator::ToFloat, 2) } else { (Operator::ToDouble, 4) };
    let is_exact = |narrow: f64| narrow.to_bits() == number.to_bits() && !number.is_nan();
    if is_exact((number as i32).into()) && signed_size((number as i32).into()) <= longest {
        Some((Const::int(number as i32), conversion))
    } else {
        (value.ty() == Type::DOUBLE && is_exact((number as f32).into()))
            .then_some((Const::float(number as f32), conversion))
    }
}
