//! Spells the values of globals, tables and segments.

use smallvec::SmallVec;

use super::declarations::write_item;
use super::literal::{write_bytes, write_constant};
use super::quad::{write_intrinsic_head, write_intrinsic_tail};
use super::types::{write_type, write_type_name};
use crate::{Declarations, Init, InitStep, Item, Type};

/// What is still to be written.
enum Task {
    Step(usize),
    Text(&'static str),
    /// The end of `(value: type)`.
    Ascription(Type),
    IntrinsicTail(crate::IntrinsicId),
}

pub(super) fn write_init(out: &mut String, decls: &Declarations, init: &Init, has_context: bool) {
    match init {
        &Init::Const(value) => write_constant(out, value, has_context),
        &Init::Global(id) => write_item(out, decls, Item::Global(id)),
        &Init::Func(id) => write_item(out, decls, Item::Func(id)),
        Init::Untranslated(bytes) => {
            out.push_str("untranslated ");
            write_bytes(out, bytes);
        }
        Init::Expression(steps) => write_steps(out, decls, steps),
    }
}

/// The steps that give each step its operands.
fn operands(decls: &Declarations, steps: &[InitStep]) -> Vec<SmallVec<[usize; 2]>> {
    let mut stack = Vec::new();
    let take = |(index, step): (usize, &InitStep)| {
        let count = match *step {
            InitStep::Const(_) | InitStep::Global(_) | InitStep::Func(_) => 0,
            InitStep::Compute(_) | InitStep::NewArray(_) => 2,
            InitStep::New(_, count) => count as usize,
            InitStep::Intrinsic(id) => decls.intrinsics[id].signature.params.len(),
        };
        stack.splice(stack.len().saturating_sub(count).., [index]).collect()
    };
    steps.iter().enumerate().map(take).collect()
}

fn write_steps(out: &mut String, decls: &Declarations, steps: &[InitStep]) {
    let operands = operands(decls, steps);
    let wrapped = |step: usize| {
        let is_sum = matches!(steps[step], InitStep::Compute(_));
        [
            Task::Text(if is_sum { "(" } else { "" }),
            Task::Step(step),
            Task::Text(if is_sum { ")" } else { "" }),
        ]
    };
    let mut tasks = Vec::from_iter(steps.len().checked_sub(1).map(Task::Step));
    while let Some(task) = tasks.pop() {
        let first = tasks.len();
        match task {
            Task::Text(text) => out.push_str(text),
            Task::Ascription(ty) => {
                out.push_str(": ");
                write_type(out, decls, ty);
                out.push(')');
            }
            Task::IntrinsicTail(id) => write_intrinsic_tail(out, decls, &decls.intrinsics[id]),
            Task::Step(step) => match (steps[step], &operands[step][..]) {
                (InitStep::Const(value), _) => write_constant(out, value, true),
                (InitStep::Global(id), _) => write_item(out, decls, Item::Global(id)),
                (InitStep::Func(id), _) => write_item(out, decls, Item::Func(id)),
                (InitStep::Compute(operator), &[left, right]) => {
                    let symbol = [" ", operator.text(), " "].map(Task::Text);
                    tasks.extend(wrapped(left).into_iter().chain(symbol).chain(wrapped(right)));
                }
                (InitStep::NewArray(id), &[value, length]) => {
                    out.push_str("new ");
                    write_type_name(out, decls, id);
                    tasks.extend([Task::Text("["), Task::Step(length), Task::Text("] of ")]);
                    tasks.extend(wrapped(value));
                }
                (InitStep::New(id, _), values) => {
                    out.push_str("new ");
                    write_type_name(out, decls, id);
                    out.push('(');
                    for (index, &value) in values.iter().enumerate() {
                        tasks.extend([Task::Text(if index > 0 { ", " } else { "" }), Task::Step(value)]);
                    }
                    tasks.push(Task::Text(")"));
                }
                (InitStep::Intrinsic(id), values) => {
                    write_intrinsic_head(out, &decls.intrinsics[id]);
                    out.push('(');
                    let params = &decls.intrinsics[id].signature.params;
                    for (index, (&value, &ty)) in values.iter().zip(params).enumerate() {
                        tasks.push(Task::Text(if index > 0 { ", " } else { "" }));
                        match ty {
                            Type::INT => tasks.push(Task::Step(value)),
                            _ => tasks.extend([Task::Text("("), Task::Step(value), Task::Ascription(ty)]),
                        }
                    }
                    tasks.extend([Task::Text(")"), Task::IntrinsicTail(id)]);
                }
                _ => out.push('?'),
            },
        }
        tasks[first..].reverse();
    }
}
