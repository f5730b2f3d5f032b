//! Records what a program does on made-up inputs, call by call.

use std::ops::Range;

use quad_driver::fuzz::invocations;
use quad_ir::interp::{Interpreter, Limits, Value};
use quad_ir::{EntityRef, FuncId, Function, Module, Op, Operand, QuadId, Reg};
use quad_tests::calls::CallStack;

/// One call of a function.
pub struct Call {
    pub func: FuncId,
    pub arguments: Vec<Option<Value>>,
    pub events: Vec<Event>,
}

/// One run of a quad. A value is `None` if it is unset.
pub struct Event {
    pub quad: QuadId,
    pub operands: Vec<Option<Value>>,
    /// Empty unless the quad ended normally.
    pub results: Vec<Option<Value>>,
    /// The function with a body that it called.
    pub callee: Option<FuncId>,
}

pub fn record(module: &Module) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::new();
    for invocation in (0..3).flat_map(|set| invocations(module, set)) {
        let mut interpreter = Interpreter::new(module).limits(Limits { steps: 500, ..invocation.limits });
        invocation.arrays.iter().for_each(|cells| _ = interpreter.array(cells.clone()));
        let (mut stack, entry) =
            (CallStack::default(), module.decls.function_named(&invocation.function).unwrap());
        interpreter.run_with_hook(entry, &invocation.arguments, |step| {
            let func = module.body(step.func).unwrap();
            let values = |regs: &[Reg]| regs.iter().map(|&reg| step.reg(reg)).collect();
            let index = *stack.step(module, step, |caller: Option<&usize>| {
                caller
                    .and_then(|&it| calls[it].events.last_mut())
                    .into_iter()
                    .for_each(|it| it.callee = Some(step.func));
                calls.push(Call { func: step.func, arguments: values(func.params()), events: Vec::new() });
                calls.len() - 1
            });
            let events = &mut calls[index].events;
            if let Some(last) = events.last_mut().filter(|last| func.next_quad(last.quad) == Some(step.quad))
            {
                last.results = values(func.quad(last.quad).defs);
            }
            let value = |&operand: &Operand| {
                operand.reg().map_or(func.constant(operand).map(Value::from), |it| step.reg(it))
            };
            let operands = func.quad(step.quad).operands.iter().map(value).collect();
            events.push(Event { quad: step.quad, operands, results: Vec::new(), callee: None });
        });
    }
    calls
}

impl Call {
    /// What `reg` holds before the event `at`.
    pub fn value(&self, func: &Function, reg: Reg, at: usize) -> Option<&Value> {
        let assigned = self.events[..at]
            .iter()
            .rev()
            .flat_map(|event| func.quad(event.quad).defs.iter().zip(&event.results));
        assigned.chain(func.params().iter().zip(&self.arguments)).find(|(def, _)| **def == reg)?.1.as_ref()
    }
}

/// What a load, a store or a `free` touches: an object, a memory or the globals, and a part of that.
pub struct Address((u8, usize), Range<i128>);

impl Address {
    pub fn overlaps(&self, other: &Address) -> bool {
        self.0 == other.0 && self.1.start < other.1.end && other.1.start < self.1.end
    }

    pub fn covers(&self, other: &Address) -> bool {
        self.0 == other.0 && self.1.start <= other.1.start && other.1.end <= self.1.end
    }
}

impl Event {
    pub fn result(&self) -> Option<&Value> {
        self.results.first()?.as_ref()
    }

    pub fn address(&self, func: &Function) -> Option<Address> {
        let at = |space, start: i128, size: u32| Some(Address(space, start..start + i128::from(size)));
        match (func.op(self.quad), self.operands.first().and_then(Option::as_ref)) {
            (Op::GetGlobal(id) | Op::SetGlobal(id), _) => at((0, 0), id.index() as i128, 1),
            (Op::Load | Op::Store, Some(&Value::Ref { object, offset })) => at(
                (1, object as usize),
                i128::from(offset) + i128::from(integer(self.operands[1].as_ref()?)?),
                1,
            ),
            (Op::Free, Some(&Value::Ref { object, .. })) => at((1, object as usize), 0, u32::MAX),
            (Op::LinearLoad(access) | Op::LinearStore(access), Some(Value::Const(address))) => at(
                (2, access.memory.index()),
                i128::from(address.bits()) + i128::from(access.offset),
                access.width.bytes(),
            ),
            (Op::GetField(member) | Op::SetField(member), Some(&Value::Object { object, .. })) => {
                at((3, object as usize), member.index.into(), 1)
            }
            (Op::GetElement(_) | Op::SetElement(_), Some(&Value::Object { object, .. })) => {
                at((3, object as usize), integer(self.operands[1].as_ref()?)?.into(), 1)
            }
            _ => None,
        }
    }

    /// What it has put at `address`, if it is the `new` of that object.
    pub fn first_content(&self, func: &Function, address: &Address) -> Option<&Value> {
        let (Op::New(_), &Value::Object { object, .. }) = (func.op(self.quad), self.result()?) else {
            return None;
        };
        let content = self.operands.get(usize::try_from(address.1.start).ok()?)?;
        content.as_ref().filter(|_| address.0 == (3, object as usize))
    }
}

/// An integer, or the offset of a reference.
pub fn integer(value: &Value) -> Option<i64> {
    match value {
        Value::Const(value) => value.as_integer(),
        Value::Ref { offset, .. } => Some(*offset),
        _ => None,
    }
}

/// A NaN's payload is free, and null is one value whatever its type.
pub fn same(a: &Value, b: &Value) -> bool {
    let is_nan =
        |value: &Value| matches!(value, Value::Const(value) if value.as_floating().is_some_and(f64::is_nan));
    let is_null =
        |value: &Value| matches!(value, Value::Const(it) if it.ty().is_nullable() && !it.is_undef());
    a == b || is_nan(a) && is_nan(b) || is_null(a) && is_null(b)
}
