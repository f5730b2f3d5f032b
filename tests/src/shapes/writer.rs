//! The arithmetic that fills every shape.

use fastrand::Rng;
use quad_ir::{Block, Builder, Const, Function, Op, Operand, Operator, Reg, Type};

/// A function of `x` and `n` that is being written.
pub(super) struct Writer {
    pub func: Function,
    pub rng: Rng,
    block: Block,
    /// The registers that are live from start to end.
    pool: Vec<Reg>,
    /// The last expression, to repeat.
    recent: Option<(Operator, [Operand; 2])>,
}

impl Writer {
    pub fn new(seed: u64, registers: usize) -> Writer {
        let mut func = Function::new();
        let [x, n] = ["x", "n"].map(|name| {
            let param = func.add_param(Type::INT);
            func.set_reg_name(param, name);
            param
        });
        let mut writer =
            Writer { block: func.entry(), func, rng: Rng::with_seed(seed), pool: Vec::new(), recent: None };
        for number in 0..registers.max(2) {
            let (operator, other) = if number % 2 == 0 {
                (Operator::Mul, writer.odd_literal())
            } else {
                (Operator::Xor, n.into())
            };
            let source = writer.pool.last().copied().unwrap_or(x);
            let reg = writer.build().compute(operator, &[source.into(), other]);
            writer.func.set_reg_name(reg, &format!("r{number}"));
            writer.pool.push(reg);
        }
        writer
    }

    pub fn build(&mut self) -> Builder<'_> {
        Builder { func: &mut self.func, block: self.block, position: None }
    }

    pub fn start(&mut self, block: Block) {
        self.build().start(block);
        self.block = block;
    }

    /// How many quads the function would have if it were finished now.
    pub fn final_size(&self) -> usize {
        self.func.quad_count() + self.pool.len()
    }

    /// The parameter that bounds every loop.
    pub fn trips(&self) -> Operand {
        self.func.params()[1].into()
    }

    pub fn any(&mut self) -> Reg {
        self.pool[self.rng.usize(..self.pool.len())]
    }

    pub fn odd_literal(&mut self) -> Operand {
        self.func.literal(Const::int(self.rng.i32(3..1 << 20) | 1))
    }

    /// Makes a long-lived register depend on `value`.
    pub fn mix(&mut self, value: Operand) {
        let (total, operator) =
            (self.any(), [Operator::Add, Operator::Xor, Operator::Sub][self.rng.usize(..3)]);
        self.build().push(Op::Compute(operator), &[total], &[total.into(), value]);
    }

    /// Writes `count` statements of about two quads.
    pub fn work(&mut self, count: usize) {
        use Operator::*;
        for _ in 0..count {
            let kind = self.rng.u32(..20);
            let (operator, operands) = self.recent.filter(|_| kind < 3).unwrap_or_else(|| {
                let second = if self.rng.u32(..4) == 0 { self.odd_literal() } else { self.any().into() };
                ([Add, Add, Sub, Mul, Xor, And, Or][self.rng.usize(..7)], [self.any().into(), second])
            });
            self.recent = Some((operator, operands));
            let mut value = self.build().compute(operator, &operands);
            match kind {
                3 | 4 => continue,
                5 | 6 => value = self.build().define(Type::INT, Op::Copy, &[value.into()]),
                _ => {}
            }
            self.mix(value.into());
        }
    }

    /// Ends the function by giving the sum of its registers to `op`, which prints or returns it.
    pub fn finish(mut self, op: Op) -> Function {
        let pool = std::mem::take(&mut self.pool);
        let mut build = self.build();
        for &reg in &pool[1..] {
            build.push(Op::Compute(Operator::Add), &[pool[0]], &[pool[0].into(), reg.into()]);
        }
        build.push(op, &[], &[pool[0].into()]);
        if !op.is_terminator() {
            build.ret(&[]);
        }
        self.func
    }
}
