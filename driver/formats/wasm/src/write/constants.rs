//! Constant expressions.

use quad_ir::{Declarations, Init, InitStep, Shape, Type};
use wasm_encoder::{Encode, InstructionSink};

use super::Plan;
use super::body::{encode_number, null_type};
use super::types::{Named, TypeSpace};
use crate::opcodes;

/// Writes an expression whose value is wanted as a `ty`.
pub fn encode(plan: &Plan<'_>, types: &TypeSpace, init: &Init, ty: Type, bytes: &mut Vec<u8>) {
    let (decls, indices) = (&plan.module.decls, &plan.indices);
    let forms = match init {
        Init::Untranslated(original) => return bytes.extend(original),
        Init::Expression(steps) => choose_forms(decls, steps),
        _ => Vec::new(),
    };
    // Arithmetic is on the type of the literal or the global that came last.
    let mut last_integer = Type::INT;
    for (position, step) in init.steps().enumerate() {
        let form = forms.get(position).copied().unwrap_or(Form::Full);
        let index = |id| types.of(Named::Declared(id));
        let mut sink = InstructionSink::new(bytes);
        match step {
            InitStep::Const(_) if form == Form::Implied => {}
            InitStep::Const(value) if value.ty().as_managed().is_some() => {
                sink.ref_null(types.reference(null_type(plan.features, value.ty(), || ty)).heap_type);
            }
            InitStep::Const(value) => {
                last_integer = value.ty();
                encode_number(value, bytes);
            }
            InitStep::Global(id) => {
                last_integer = decls.globals[id].ty;
                sink.global_get(indices.globals.of(id));
            }
            InitStep::Func(id) => drop(sink.ref_func(indices.functions.of(id))),
            InitStep::Compute(operator) => bytes.extend(opcodes::code(operator, last_integer)),
            InitStep::New(id, _) if form == Form::Default => drop(sink.struct_new_default(index(id))),
            InitStep::New(id, count) => match decls.types[id].shape {
                Shape::Record(_) => drop(sink.struct_new(index(id))),
                _ => drop(sink.array_new_fixed(index(id), count)),
            },
            InitStep::NewArray(id) if form == Form::Default => drop(sink.array_new_default(index(id))),
            InitStep::NewArray(id) => drop(sink.array_new(index(id))),
            InitStep::Intrinsic(id) => {
                bytes.extend(plan.survey.intrinsics[id].iter().flat_map(|it| &it.start))
            }
        }
    }
    wasm_encoder::Instruction::End.encode(bytes);
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Full,
    /// An object that is made with default values.
    Default,
    /// One of those values.
    Implied,
}

fn choose_forms(decls: &Declarations, steps: &[InitStep]) -> Vec<Form> {
    let mut forms = vec![Form::Full; steps.len()];
    // The last step of each value on the stack.
    let mut stack: Vec<usize> = Vec::new();
    for (position, &step) in steps.iter().enumerate() {
        let (takes, may_imply) = match step {
            InitStep::Const(_) | InitStep::Global(_) | InitStep::Func(_) => (0, 0),
            InitStep::Compute(_) => (2, 0),
            InitStep::New(id, count) if matches!(decls.types[id].shape, Shape::Record(_)) => (count, count),
            InitStep::New(_, count) => (count, 0),
            InitStep::NewArray(_) => (2, 1),
            InitStep::Intrinsic(id) => (decls.intrinsics[id].signature.params.len() as u32, 0),
        };
        let operands = stack.split_off(stack.len().saturating_sub(takes as usize));
        let implied = operands.iter().take(may_imply as usize);
        if may_imply > 0
            && implied.clone().all(|&it| matches!(steps[it], InitStep::Const(value) if value.bits() == 0))
        {
            forms[position] = Form::Default;
            implied.for_each(|&it| forms[it] = Form::Implied);
        }
        stack.push(position);
    }
    forms
}
