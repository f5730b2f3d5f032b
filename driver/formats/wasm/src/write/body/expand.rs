//! The operators that WebAssembly lacks, in terms of those that it has.
//!
//! There are no exceptions to throw, so a division that would throw traps.

use quad_ir::{
    Block, Builder, Const, Declarations, Function, Op, Operand, Operator, Quad, QuadId, Reg, Type,
};

use super::objects;
use crate::notes::Features;

/// Whether a quad needs more than the choice of an instruction.
#[inline]
pub fn needs_expansion(decls: &Declarations, func: &Function, quad: Quad<'_>, features: Features) -> bool {
    lacks_instruction(func, quad, features) || objects::too_wide(decls, func, quad).next().is_some()
}

#[inline]
fn lacks_instruction(func: &Function, quad: Quad<'_>, features: Features) -> bool {
    use Operator::*;
    let ty = || func.type_of(quad.operands[0]);
    match quad.op {
        Op::Compute(Div | ThrowingDiv) => {
            ty().is_integer() && matches!(func.integer(quad.operands[1]), None | Some(-1))
        }
        Op::Compute(Rem) => ty().is_floating(),
        Op::Compute(Abs | Min | Max) => ty().is_integer(),
        Op::Compute(Extend8 | Extend16 | Extend32) => !features.sign_extension,
        Op::Compute(ToChar) => true,
        Op::Switch(_) => ty() == Type::LONG,
        _ => false,
    }
}

pub fn expand(decls: &Declarations, func: &mut Function, features: Features) {
    // From the end, so that splitting a block moves few quads.
    for id in func.quad_ids().into_iter().rev() {
        objects::narrow_operands(decls, func, id);
        if lacks_instruction(func, func.quad(id), features) {
            expand_quad(func, id);
        }
    }
}

/// Puts code before the quad that works out its result, which it then only copies.
fn expand_quad(func: &mut Function, id: QuadId) {
    let (quad, block) = (func.quad(id), func.block_of(id));
    let (op, a, b) = (quad.op, quad.operands[0], quad.operands[quad.operands.len() - 1]);
    let rest = func.split_block(id);
    func.remove(func.terminator(block).id);
    let mut this = Expander { ty: func.type_of(a), build: Builder { func, block, position: None } };
    let result = match op {
        Op::Compute(operator) => this.operator(operator, a, b),
        _ => this.narrow_index(a),
    };
    this.build.jump(rest);
    match op {
        // A `char` is an `int` by now, so the copy need not be well typed.
        Op::Compute(_) => func.replace_with_copy(id, result),
        _ => func.set_operand(id, 0, result),
    }
}

struct Expander<'f> {
    build: Builder<'f>,
    /// The type of the operands.
    ty: Type,
}

impl Expander<'_> {
    fn operator(&mut self, operator: Operator, a: Operand, b: Operand) -> Operand {
        use Operator::*;
        match operator {
            Div | ThrowingDiv => {
                let (one, minus_one) = (self.integer(1), self.integer(-1));
                let negates = self.compute(Eq, &[b, minus_one]);
                let divisor = self.compute(Select, &[negates, one, b]);
                let (quotient, negated) = (self.compute(Sdiv, &[a, divisor]), self.compute(Neg, &[a]));
                self.compute(Select, &[negates, negated, quotient])
            }
            Abs => {
                let (zero, negated) = (self.integer(0), self.compute(Neg, &[a]));
                let is_negative = self.compute(Lt, &[a, zero]);
                self.compute(Select, &[is_negative, negated, a])
            }
            Min | Max => {
                let is_first = self.compute(if operator == Min { Lt } else { Gt }, &[a, b]);
                self.compute(Select, &[is_first, a, b])
            }
            Extend32 => {
                let low = self.compute(ToInt, &[a]);
                self.compute(ToLong, &[low])
            }
            Extend8 | Extend16 => {
                let width = if self.ty == Type::INT { 32 } else { 64 };
                let distance = self.integer(width - if operator == Extend8 { 8 } else { 16 });
                let raised = self.compute(Shl, &[a, distance]);
                self.compute(Shr, &[raised, distance])
            }
            ToChar => self.character(a),
            _ => self.remainder(a, b),
        }
    }

    /// An `int` that picks the same target of a switch as a `long` does.
    fn narrow_index(&mut self, index: Operand) -> Operand {
        let limit = self.integer(u32::MAX.into());
        let fits = self.compute(Operator::Ult, &[index, limit]);
        let low = self.compute(Operator::ToInt, &[index]);
        self.compute(Operator::Select, &[fits, low, Operand::int(-1)])
    }

    fn character(&mut self, code: Operand) -> Operand {
        let [limit, first_surrogate, surrogates] = [0x11_0000, 0xd800, 0x800].map(|it| self.integer(it));
        let is_too_large = self.compute(Operator::Uge, &[code, limit]);
        let distance = self.compute(Operator::Sub, &[code, first_surrogate]);
        let is_surrogate = self.compute(Operator::Ult, &[distance, surrogates]);
        let fails = self.compute(Operator::Or, &[is_too_large, is_surrogate]);
        let [trap, next] = self.blocks();
        self.build.branch_if(fails, trap, next);
        self.build.start(trap);
        self.build.push(Op::Trap, &[], &[]);
        self.build.start(next);
        self.compute(Operator::ToInt, &[code])
    }

    /// The floating remainder, by long division in binary. Every step is exact.
    fn remainder(&mut self, dividend: Operand, divisor: Operand) -> Operand {
        use Operator::*;
        let [zero, half, infinity, nan] = [0.0, 0.5, f64::INFINITY, f64::NAN].map(|it| self.floating(it));
        let [raise, doubled, subtract, halve, undefined, done] = self.blocks();
        let size = self.compute(Abs, &[divisor]);
        let rest = self.build.compute(Abs, &[dividend]);
        let step: Reg = self.build.compute(Abs, &[divisor]);
        let (is_finite, is_divisor) =
            (self.compute(Lt, &[rest.into(), infinity]), self.compute(Gt, &[size, zero]));
        let is_defined = self.compute(And, &[is_finite, is_divisor]);
        self.build.branch_if(is_defined, raise, undefined);

        self.build.start(raise);
        let twice = self.compute(Add, &[step.into(), step.into()]);
        self.build.branch(Le, [twice, rest.into()], doubled, subtract);
        self.build.start(doubled);
        self.build.copy(step, twice);
        self.build.jump(raise);

        self.build.start(subtract);
        let (fits, less) =
            (self.compute(Le, &[step.into(), rest.into()]), self.compute(Sub, &[rest.into(), step.into()]));
        self.build.push(Op::Compute(Select), &[rest], &[fits, less, rest.into()]);
        self.build.branch(Eq, [step.into(), size], done, halve);
        self.build.start(halve);
        self.build.push(Op::Compute(Mul), &[step], &[step.into(), half]);
        self.build.jump(subtract);

        self.build.start(undefined);
        self.build.copy(rest, nan);
        self.build.jump(done);
        self.build.start(done);
        self.compute(Copysign, &[rest.into(), dividend])
    }

    fn compute(&mut self, operator: Operator, operands: &[Operand]) -> Operand {
        self.build.compute(operator, operands).into()
    }

    fn integer(&mut self, value: i64) -> Operand {
        self.build.literal(Const::integer(self.ty, value))
    }

    fn floating(&mut self, value: f64) -> Operand {
        self.build.literal(if self.ty == Type::FLOAT {
            Const::float(value as f32)
        } else {
            Const::double(value)
        })
    }

    fn blocks<const N: usize>(&mut self) -> [Block; N] {
        std::array::from_fn(|_| self.build.func.add_block())
    }
}
