//! Operators that Bril lacks, made exactly from those that it has.
//!
//! An `int` is held as the `long` with its value, so a result that may leave its range is wrapped.

use quad_ir::Operator::{self, *};
use quad_ir::{Callee, Const, Op, Operand, Reg, Type};

use super::legalise::{Checked, Legaliser};
use super::target::inexpressible;
use crate::opcodes::opcode;

const ZERO: Operand = Operand::long(0);
const ONE: Operand = Operand::long(1);

impl Legaliser<'_, '_> {
    pub fn long(&mut self, value: i64) -> Operand {
        self.build.literal(Const::long(value))
    }

    fn double(&mut self, value: f64) -> Operand {
        self.build.literal(Const::double(value))
    }

    /// Applies an operator that Bril has.
    pub fn native(&mut self, operator: Operator, operands: &[Operand]) -> Operand {
        self.build.compute(operator, operands).into()
    }

    fn helper(&mut self, name: &'static str, result: Type, arguments: &[Operand]) -> Operand {
        let callee = Callee::Direct(self.target.helper(name));
        self.build.define(result, Op::Call(callee), arguments).into()
    }

    /// Assigns `dest` the result of `operator` on operands that had the type `ty`.
    pub fn compute_into(&mut self, dest: Reg, operator: Operator, ty: Type, operands: &[Operand]) -> Checked {
        let a = operands[0];
        match (operator, ty) {
            (Offset, _) => _ = self.build.push(Op::Compute(operator), &[dest], operands),
            _ if opcode(operator, ty).is_some() => {
                _ = self.build.push(Op::Compute(operator), &[dest], operands)
            }
            (Select, _) => self.select(dest, a, operands[1], operands[2]),
            (ToInt | ToLong, Type::BOOL) => self.select(dest, a, ONE, ZERO),
            (Min | Max, Type::INT | Type::LONG) => {
                let keeps_first = self.native(if operator == Min { Lt } else { Gt }, operands);
                self.select(dest, keeps_first, a, operands[1]);
            }
            (Abs, Type::INT | Type::LONG) => {
                let (negated, is_negative) = (self.compute(Neg, ty, &[a])?, self.native(Lt, &[a, ZERO]));
                self.select(dest, is_negative, negated, a);
            }
            // Unlike a negation, this makes `0.0` of both zeros.
            (Abs, Type::DOUBLE) if !self.target.reads_bits => {
                let zero = self.double(0.0);
                let (negated, is_positive) = (self.native(Sub, &[zero, a]), self.native(Gt, &[a, zero]));
                self.select(dest, is_positive, a, negated);
            }
            _ => {
                let first_new = self.build.func.reg_bound();
                let result = self.compute(operator, ty, operands)?;
                let is_new = result.reg().is_some_and(|reg| reg.as_u32() as usize >= first_new);
                match self.build.func.last_quad(self.build.block).filter(|_| is_new) {
                    Some(last) => self.build.func.rewrite_defs(last, |_| dest),
                    None => _ = self.build.copy(dest, result),
                }
            }
        }
        Ok(())
    }

    fn select(&mut self, dest: Reg, condition: Operand, yes: Operand, no: Operand) {
        let join = self.add_block();
        let [on_no, on_yes] = [no, yes].map(|value| {
            if value == dest.into() {
                return join;
            }
            let arm = self.add_block();
            self.build.func.push(arm, Op::Copy, &[dest], &[value]);
            self.build.func.push(arm, Op::Jump(join), &[], &[]);
            arm
        });
        self.branch_if(condition, on_yes, on_no);
        self.build.block = join;
    }

    /// Applies `operator`, without branching, to operands that had the type `ty`. A result that is a new
    /// register is defined by the last quad.
    pub fn compute(&mut self, operator: Operator, ty: Type, operands: &[Operand]) -> Checked<Operand> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let result = match (operator, ty) {
            _ if opcode(operator, ty).is_some() => Some(self.native(operator, operands)),
            (Eq | Ne, _) if ty.is_ref() => return Err(inexpressible("a comparison of references")),
            (Xor | Ne | Eq, Type::BOOL) => {
                let (either, both) = (self.native(Or, operands), self.native(And, operands));
                let (negated, joined, kept) =
                    if operator == Eq { (either, Or, both) } else { (both, And, either) };
                let negated = self.native(Not, &[negated]);
                Some(self.native(joined, &[kept, negated]))
            }
            (Ne, _) => Some(self.compute(Eq, ty, operands).map(|equal| self.native(Not, &[equal]))?),
            (ToInt, Type::CHAR) => Some(self.native(ToLong, operands)),
            (_, Type::DOUBLE) => self.on_double(operator, a),
            (_, Type::LONG) => self.on_long(operator, a, b),
            (_, Type::INT) => self.on_int(operator, a, b),
            _ => None,
        };
        result.ok_or_else(|| inexpressible(format_args!("`{}` on {ty}", operator.text())))
    }

    fn on_double(&mut self, operator: Operator, a: Operand) -> Option<Operand> {
        let bounds = match operator {
            // Arithmetic would lose the sign and the payload of a NaN.
            Neg | Abs if self.target.reads_bits => {
                let (bits, sign) = (self.native(Bitcast, &[a]), self.long(i64::MIN));
                let bits =
                    if operator == Neg { self.native(Add, &[bits, sign]) } else { self.low_bits(bits, 63) };
                return Some(self.native(Bitcast, &[bits]));
            }
            Neg => return Some(self.double(-1.0)).map(|minus_one| self.native(Mul, &[a, minus_one])),
            ToDouble => return Some(a),
            ToInt => [f64::from(i32::MIN) - 1.0, -f64::from(i32::MIN)],
            ToLong => [(i64::MIN as f64).next_down(), -(i64::MIN as f64)],
            _ => return None,
        };
        let [least, most] = bounds.map(|bound| self.double(bound));
        Some(self.helper("truncate", Type::LONG, &[a, least, most]))
    }

    fn on_int(&mut self, operator: Operator, a: Operand, b: Operand) -> Option<Operand> {
        let (operator, a, b) = match operator {
            ToInt => return Some(a),
            ToUlong => return Some(self.low_bits(a, 32)),
            Bitcast => return None,
            Shl | Shr => (operator, a, self.low_bits(b, 5)),
            Ushr => (Shr, self.low_bits(a, 32), self.low_bits(b, 5)),
            Udiv | Urem => {
                (if operator == Udiv { Div } else { Rem }, self.low_bits(a, 32), self.low_bits(b, 32))
            }
            _ => (operator, a, b),
        };
        let result = self.on_long(operator, a, b)?;
        let may_leave_range = matches!(operator, Neg | Add | Sub | Mul | Div | Rem | Shl | Shr);
        Some(if may_leave_range { self.sign_extend(result, 32) } else { result })
    }

    fn on_long(&mut self, operator: Operator, a: Operand, b: Operand) -> Option<Operand> {
        let mask = self.build.func.integer(b).filter(|&mask| mask > 0 && (mask as u64 + 1).is_power_of_two());
        Some(match operator {
            _ if opcode(operator, Type::LONG).is_some() => {
                self.native(operator, &[a, b][..operator.info().arity])
            }
            ToLong => a,
            Neg => self.native(Sub, &[ZERO, a]),
            BitNot => self.native(Sub, &[Operand::long(-1), a]),
            ToInt | Extend32 => self.sign_extend(a, 32),
            Extend16 => self.sign_extend(a, 16),
            Extend8 => self.sign_extend(a, 8),
            ToDouble => self.helper("to_double", Type::DOUBLE, &[a]),
            Rem => {
                let quotient = self.native(Div, &[a, b]);
                let multiple = self.native(Mul, &[quotient, b]);
                self.native(Sub, &[a, multiple])
            }
            And if let Some(mask) = mask => self.low_bits(a, mask.count_ones()),
            And => self.helper("both_bits", Type::LONG, &[a, b]),
            Or | Xor => {
                let (sum, both) = (self.native(Add, &[a, b]), self.on_long(And, a, b)?);
                let either = self.native(Sub, &[sum, both]);
                if operator == Or { either } else { self.native(Sub, &[either, both]) }
            }
            Shl | Shr | Ushr => self.shift(operator, a, b),
            Ult | Ule | Ugt | Uge => {
                let signed = [(Ult, Lt), (Ule, Le), (Ugt, Gt), (Uge, Ge)]
                    .into_iter()
                    .find(|pair| pair.0 == operator)?
                    .1;
                let top_bit = self.long(i64::MIN);
                let flipped = [a, b].map(|operand| self.native(Add, &[operand, top_bit]));
                self.native(signed, &flipped)
            }
            _ => return None,
        })
    }

    fn shift(&mut self, operator: Operator, a: Operand, count: Operand) -> Operand {
        let count = self.low_bits(count, 6);
        match (operator, self.build.func.integer(count)) {
            (_, Some(0)) => a,
            (Shl, Some(count)) => {
                let factor = self.long(1 << count);
                self.native(Mul, &[a, factor])
            }
            (Shl, None) => {
                let factor = self.helper("power", Type::LONG, &[count]);
                self.native(Mul, &[a, factor])
            }
            (Shr, Some(count @ ..63)) => {
                let (dropped, divisor) = (self.low_bits(a, count as u32), self.long(1 << count));
                let multiple = self.native(Sub, &[a, dropped]);
                self.native(Div, &[multiple, divisor])
            }
            _ => self.helper(if operator == Shr { "shr" } else { "ushr" }, Type::LONG, &[a, count]),
        }
    }

    /// The low `bits` of `a`, as a signed number. Moving them to the top makes the division exact.
    fn sign_extend(&mut self, a: Operand, bits: u32) -> Operand {
        let factor = self.long(1 << (64 - bits));
        let top = self.native(Mul, &[a, factor]);
        self.native(Div, &[top, factor])
    }

    /// The low `bits` of `a`, which are fewer than 64, as an unsigned number.
    fn low_bits(&mut self, a: Operand, bits: u32) -> Operand {
        if let Some(value) = self.build.func.integer(a) {
            return self.long(value & (u64::MAX >> (64 - bits)) as i64);
        }
        if bits == 1 {
            // The factor is then the least `long`, whose own sign cancels the result's.
            return self.sign_extend(a, 1);
        }
        let half = self.long(1 << (bits - 1));
        let lowered = self.native(Sub, &[a, half]);
        let signed = self.sign_extend(lowered, bits);
        self.native(Add, &[signed, half])
    }
}
