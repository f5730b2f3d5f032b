//! Results, fields and elements of type `boolean`, `byte`, `char` or `short` take only part of an `int` (JVMS 6.5).
//!
//! A packed field or element drops the high bits itself, but a `boolean` keeps only one. `javac` returns and stores
//! only values that fit, so the quad that narrows is left out where that is plain to see.

use quad_ir::{
    Const, EntitySet, Function, Heap, Op, Operand, Operator, Place, Quad, QuadId, Reg, Type, eval,
};
use rustc_hash::FxHashMap;

use crate::link::Linker;

/// An operation that leaves just the values of a narrow type as they are.
#[derive(Clone, Copy, PartialEq)]
pub struct Narrowing {
    operator: Operator,
    mask: Option<Const>,
}

impl Narrowing {
    /// That of the type whose descriptor is `letter`.
    pub fn of(letter: char) -> Option<Narrowing> {
        let (operator, mask) = match letter {
            'Z' => (Operator::And, Some(Const::int(1))),
            'C' => (Operator::And, Some(Const::int(0xffff))),
            'B' => (Operator::Extend8, None),
            'S' => (Operator::Extend16, None),
            _ => return None,
        };
        Some(Narrowing { operator, mask })
    }

    pub fn keeps(self, value: Const) -> bool {
        let operands: Vec<Const> = std::iter::once(value).chain(self.mask).collect();
        value.ty() == Type::INT && eval::fold(self.operator, &operands) == Some(value)
    }
}

/// Narrows what `func` returns and stores. `letters` has the descriptors of what its quads give, store and return.
pub fn insert(func: &mut Function, letters: &[(QuadId, char)], linker: &Linker<'_>) {
    let [bytes, booleans] = ['B', 'Z'].map(|it| Type::object(Heap::Declared(linker.layout.array(it)), true));
    let is_a = |func: &Function, array, ty| linker.decls.is_subtype(func.type_of(array), ty);
    let mut wide_registers = FxHashMap::default();
    for &(id, letter) in letters {
        let quad = func.quad(id);
        // `bastore` is for arrays of bytes and of booleans alike.
        let (letter, array) = match (quad.op, letter) {
            (Op::Return | Op::SetGlobal(_), _) | (Op::SetField(_), 'Z') => (letter, None),
            (Op::Intrinsic(_), _) if quad.defs.is_empty() => (letter, None),
            (Op::SetElement(_), 'B') if !is_a(func, quad.operands[0], bytes) => ('Z', Some(quad.operands[0])),
            _ => continue,
        };
        let Some(narrowing) = Narrowing::of(letter) else { continue };
        let position = quad.operands.len() - 1;
        let value = quad.operands[position];
        let may_be_wide = match value.reg() {
            Some(reg) => wide_registers
                .entry(letter)
                .or_insert_with(|| wide(func, letters, letter, linker))
                .contains(reg),
            None => func.constant(value).is_none_or(|value| !narrowing.keeps(value)),
        };
        if may_be_wide {
            let mask = narrowing.mask.map(|mask| func.literal(mask));
            let operands = Vec::from_iter(std::iter::once(value).chain(mask));
            let mut result = define_before(func, id, Type::INT, Op::Compute(narrowing.operator), &operands);
            if let Some(array) = array.filter(|&array| !is_a(func, array, booleans)) {
                let holds = define_before(func, id, Type::BOOL, Op::Test(booleans), &[array]);
                result = define_before(
                    func,
                    id,
                    Type::INT,
                    Op::Compute(Operator::Select),
                    &[holds, result, value],
                );
            }
            func.set_operand(id, position, result);
        }
    }
}

/// The registers that may hold a value outside the type whose descriptor is `letter`.
fn wide(func: &Function, letters: &[(QuadId, char)], letter: char, linker: &Linker<'_>) -> EntitySet<Reg> {
    let narrowing = Narrowing::of(letter).expect("only a narrow type has wide values");
    let booleans = Type::object(Heap::Declared(linker.layout.array('Z')), true);
    let is_kept = |&value: &Operand| func.constant(value).is_some_and(|value| narrowing.keeps(value));
    let given = |quad: &Quad<'_>| Some(letters[letters.binary_search_by_key(&quad.id, |it| it.0).ok()?].1);
    let fits = |quad: &Quad<'_>| match quad.op {
        Op::Copy => is_kept(&quad.operands[0]),
        Op::Compute(Operator::Select) => quad.operands[1..].iter().all(is_kept),
        Op::Compute(operator) => {
            narrowing == Narrowing { operator, mask: quad.operands.get(1).and_then(|&it| func.constant(it)) }
        }
        Op::GetElement(_) if linker.decls.is_subtype(func.type_of(quad.operands[0]), booleans) => true,
        _ => given(quad).is_some_and(|given| given == letter || given == 'Z'),
    };
    let mut wide = EntitySet::with_capacity(func.reg_bound());
    wide.extend(func.params().iter().copied());
    wide.extend(func.all_quads().filter(|quad| !fits(quad)).filter_map(|quad| quad.def()));
    wide
}

/// Puts a quad that defines a new temporary before `user`.
pub fn define_before(func: &mut Function, user: QuadId, ty: Type, op: Op, operands: &[Operand]) -> Operand {
    let result = func.add_reg(ty);
    func.insert(Place::Before(user), op, &[result], operands);
    result.into()
}
