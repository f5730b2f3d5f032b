//! `ireturn` cuts its `int` down to a result type of `boolean`, `byte`, `char` or `short` (JVMS 6.5).
//!
//! `javac` returns only values that fit, so the quad for this is left out where that is plain to see.

use quad_ir::{
    Callee, Const, Declarations, EntitySet, Function, Op, Operand, Operator, Place, Quad, Reg, Type, eval,
};

use crate::link::Linker;

/// An operation that leaves just the values of a narrow type as they are.
#[derive(Clone, Copy, PartialEq)]
struct Narrowing {
    operator: Operator,
    mask: Option<Const>,
}

impl Narrowing {
    /// That of the type whose descriptor is `letter`.
    fn of(letter: char) -> Option<Narrowing> {
        let (operator, mask) = match letter {
            'Z' => (Operator::And, Some(Const::int(1))),
            'C' => (Operator::And, Some(Const::int(0xffff))),
            'B' => (Operator::Extend8, None),
            'S' => (Operator::Extend16, None),
            _ => return None,
        };
        Some(Narrowing { operator, mask })
    }

    fn keeps(self, value: Const) -> bool {
        let operands: Vec<Const> = std::iter::once(value).chain(self.mask).collect();
        value.ty() == Type::INT && eval::fold(self.operator, &operands) == Some(value)
    }
}

/// The first letter of the result's descriptor, which ends the name of a method.
fn result_type(method: &str) -> Option<char> {
    method.rsplit_once(')')?.1.chars().next().filter(|_| !method.ends_with(';'))
}

/// Narrows what `func`, which is the method `name`, returns.
pub fn results(func: &mut Function, name: &str, linker: &Linker<'_>, decls: &Declarations) {
    let letter = result_type(name);
    let Some(narrowing) = letter.and_then(Narrowing::of) else { return };
    let fits = |quad: &Quad<'_>| match quad.op {
        Op::Copy => func.constant(quad.operands[0]).is_some_and(|value| narrowing.keeps(value)),
        Op::Compute(operator) => {
            narrowing == Narrowing { operator, mask: quad.operands.get(1).and_then(|&it| func.constant(it)) }
        }
        Op::Call(Callee::Direct(callee)) => result_type(&decls.functions[callee].name) == letter,
        Op::Intrinsic(id) => match &*linker.intrinsics[id].name {
            "invokestatic" | "invokevirtual" | "invokespecial" | "invokeinterface" => {
                result_type(&linker.intrinsics[id].immediates) == letter
            }
            "getfield" | "getstatic" => linker.field_types[&id] == letter,
            "baload" => letter == Some('B'),
            "caload" => letter == Some('C'),
            "saload" => letter == Some('S'),
            name => name == "instanceof",
        },
        _ => false,
    };
    let mut may_be_wide = EntitySet::<Reg>::with_capacity(func.reg_bound());
    may_be_wide.extend(func.params().iter().copied());
    may_be_wide.extend(func.all_quads().filter(|quad| !fits(quad)).filter_map(|quad| quad.def()));
    let needs_narrowing = |value: Operand| match value.reg() {
        Some(reg) => may_be_wide.contains(reg),
        None => func.constant(value).is_none_or(|value| !narrowing.keeps(value)),
    };
    let returns = func.all_quads().filter(|quad| quad.op == Op::Return && needs_narrowing(quad.operands[0]));
    for (id, value) in returns.map(|quad| (quad.id, quad.operands[0])).collect::<Vec<_>>() {
        let mask = narrowing.mask.map(|mask| func.literal(mask));
        let (result, operands) =
            (func.add_reg(Type::INT), Vec::from_iter(std::iter::once(value).chain(mask)));
        let quad = func.insert(Place::Before(id), Op::Compute(narrowing.operator), &[result], &operands);
        func.set_position(quad, func.position(id));
        func.set_operand(id, 0, result);
    }
}
