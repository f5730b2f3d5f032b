//! Copies a function into one that has only Bril's types and operations, with the same registers.
//!
//! Afterwards a branch tests a `bool` against `false`, and a load or a store has no index. Operands may
//! still be literals. A register that is added here has one definition, and is read only before
//! the quad that it serves assigns its own result.

use quad_ir::{
    Block, Builder, Callee, Cfg, Const, Diagnostic, FuncId, Function, Op, Operand, Operator, Quad, Reg,
    SecondaryMap, Type,
};
use smallvec::SmallVec;

use super::literals::{PLAIN_NAN, assigns_unwritable};
use super::target::{Target, inexpressible};

pub type Checked<T = ()> = Result<T, Diagnostic>;

const NEEDS_MAIN: &str =
    "globals and data can be written if `main` is the only entry, and each has one type and a literal value";

pub struct Legaliser<'a, 'm> {
    pub target: &'a mut Target<'m>,
    pub build: Builder<'a>,
    id: FuncId,
    source: &'a Function,
    blocks: SecondaryMap<Block, Block>,
}

/// Gives the new function, and whether each quad was a Bril instruction already.
pub fn function(
    target: &mut Target<'_>,
    id: FuncId,
    source: &Function,
) -> Result<(Function, bool), Vec<Diagnostic>> {
    let mut func = Function::new();
    func.reserve(source.quad_count() + 2, source.reg_bound());
    for reg in source.regs() {
        // A type that Bril lacks is reported where it is used.
        func.add_reg(target.ty(source.type_of(reg)).unwrap_or(Type::LONG));
        if let Some(name) = source.reg_name(reg) {
            func.set_reg_name(reg, &(target.respell)(name));
        }
    }
    func.set_params(source.params().to_vec());
    let cfg = Cfg::new(source);
    let reachable = source.blocks().filter(|&block| cfg.is_reachable(block));
    let mut blocks = SecondaryMap::with_default(func.entry());
    for block in reachable.clone() {
        blocks[block] = func.add_block();
        if let Some(label) = source.label(block) {
            func.set_label(blocks[block], &(target.respell)(label));
        }
    }

    let mut errors = Vec::new();
    let mut legaliser = Legaliser { target, build: Builder::new(&mut func), id, source, blocks };
    let start = source.first_quad(source.entry()).and_then(|first| source.position(first));
    errors.extend(legaliser.signature().err().map(|error| error.at(start)));
    // Nothing jumps to the new entry, so what is placed there runs once.
    legaliser.build.jump(legaliser.blocks[source.entry()]);
    let mut count = 1;
    for block in reachable {
        legaliser.build.block = legaliser.blocks[block];
        for quad in source.quads(block) {
            legaliser.build.position = source.position(quad.id);
            errors.extend(legaliser.quad(quad).err().map(|error| error.at(source.position(quad.id))));
            count += 1;
        }
    }
    let has_literals = func.all_quads().any(|quad| {
        variable_operands(quad).iter().any(|it| it.is_literal()) || assigns_unwritable(&func, quad)
    });
    let was_bril = func.quad_count() == count && !has_literals;
    if errors.is_empty() { Ok((func, was_bril)) } else { Err(errors) }
}

/// The operands of a legal quad that Bril needs in variables. They are its first.
pub fn variable_operands(quad: Quad<'_>) -> &[Operand] {
    match quad.op {
        Op::Copy if quad.operands[0].is_literal() => &[],
        Op::Branch { .. } => &quad.operands[..1],
        _ => quad.operands,
    }
}

impl Legaliser<'_, '_> {
    fn signature(&self) -> Checked {
        self.source
            .params()
            .iter()
            .try_for_each(|&param| self.target.ty(self.source.type_of(param)).map(drop))?;
        self.target.result(self.id).map(drop)
    }

    fn operand(&mut self, operand: Operand) -> Checked<Operand> {
        let ty = self.target.ty(self.source.type_of(operand))?;
        // `undef` may be any value, and its bits are zero.
        let Some(bits) = self.source.constant(operand).map(Const::bits) else { return Ok(operand) };
        Ok(match ty {
            // A freed pointer may be copied and not used, just as null may.
            _ if ty.is_ref() => {
                let pointer = self.build.define(ty, Op::Alloc, &[Operand::long(1)]).into();
                self.build.push(Op::Free, &[], &[pointer]);
                pointer
            }
            // Only `float2bits` tells one NaN from another.
            Type::DOUBLE if f64::from_bits(bits).is_nan() && bits != PLAIN_NAN && self.target.reads_bits => {
                let bits = self.long(bits as i64);
                self.native(Operator::Bitcast, &[bits])
            }
            _ => self.build.literal(Const::from_bits(ty, bits)),
        })
    }

    fn quad(&mut self, quad: Quad<'_>) -> Checked {
        let (source, decls) = (self.source, &self.target.module.decls);
        quad.defs.iter().try_for_each(|&def| self.target.ty(source.type_of(def)).map(drop))?;
        let operands: SmallVec<[Operand; 4]> =
            quad.operands.iter().map(|&it| self.operand(it)).collect::<Checked<_>>()?;
        match quad.op {
            Op::Alloc if !decls.must_free => {
                let hint = "if it frees all that it allocates, start it with `module must_free`";
                return Err(inexpressible("an `alloc` in a program that need not free it").with_hint(hint));
            }
            Op::Copy | Op::Alloc | Op::Free | Op::Print | Op::Return => {
                _ = self.build.push(quad.op, quad.defs, &operands)
            }
            Op::Compute(operator) => {
                let ty = source.type_of(quad.operands[operator.typed_operand()]);
                self.compute_into(quad.defs[0], operator, ty, &operands)?;
            }
            Op::Load | Op::Store => {
                let pointer = match operands[1] {
                    index if index == Operand::long(0) => operands[0],
                    index => self.native(Operator::Offset, &[operands[0], index]),
                };
                let operands = [pointer, operands[operands.len() - 1]];
                self.build.push(quad.op, quad.defs, &operands[..quad.operands.len() - 1]);
            }
            Op::Call(callee) => self.call(callee, quad.def(), &operands)?,
            Op::TailCall(callee) => self.tail_call(callee, &operands)?,
            Op::Jump(target) => _ = self.build.jump(self.blocks[target]),
            Op::Branch { test, targets } => {
                let targets = targets.map(|target| self.blocks[target]);
                self.branch(test, source.type_of(quad.operands[0]), [operands[0], operands[1]], targets)?;
            }
            Op::Switch(table) => self.switch(operands[0], source.targets(table)),
            Op::Trap => {
                self.native(Operator::Div, &[Operand::long(0); 2]);
                self.build.push(Op::Trap, &[], &[]);
            }
            Op::GetGlobal(id) | Op::SetGlobal(id) => {
                return Err(inexpressible(format_args!("the global `@{}`", decls.globals[id].name))
                    .with_hint(NEEDS_MAIN));
            }
            Op::DataRef(id) => {
                return Err(inexpressible(format_args!("the data `@{}`", decls.data[id].name)));
            }
            Op::Intrinsic(id) if decls.intrinsics[id].as_opaque().is_some() => {
                _ = self.build.push(quad.op, quad.defs, &[])
            }
            Op::Intrinsic(id) => return Err(inexpressible(format_args!("`{}`", decls.intrinsics[id].name))),
            Op::LinearLoad(_) | Op::LinearStore(_) => return Err(inexpressible("linear memory")),
            Op::FuncRef(_) => return Err(inexpressible("a reference to a function")),
            Op::Catch(_) => return Err(inexpressible("`catch`")),
            Op::End => return Err(inexpressible("a fragment")),
            Op::Throw(..) => return Err(inexpressible("`throw`")),
            Op::Caught(_) => return Err(inexpressible("`caught`")),
            Op::New(_) | Op::NewArray(..) => return Err(inexpressible("`new`")),
            Op::GetField(_) | Op::SetField(_) => return Err(inexpressible("a field of a record")),
            Op::GetElement(_) | Op::SetElement(_) => return Err(inexpressible("an element of an array")),
            Op::Length(_) => return Err(inexpressible("`length`")),
            Op::Test(_) => return Err(inexpressible("`is`")),
            Op::Cast(..) => return Err(inexpressible("`as`")),
        }
        Ok(())
    }

    fn call(&mut self, callee: Callee, def: Option<Reg>, arguments: &[Operand]) -> Checked {
        let Callee::Direct(id) = callee else { return Err(inexpressible("an indirect call")) };
        if self.target.module.body(id).is_none() {
            return Err(inexpressible(format_args!(
                "a call of `{}`, which has no body",
                self.target.name(id)
            )));
        }
        // Bril fails a call that drops its result.
        let def = self.target.result(id)?.map(|ty| def.unwrap_or_else(|| self.build.func.add_reg(ty)));
        self.build.push(Op::Call(callee), def.as_slice(), arguments);
        Ok(())
    }

    fn tail_call(&mut self, callee: Callee, arguments: &[Operand]) -> Checked {
        if callee != Callee::Direct(self.id) {
            let hint = "every call in Bril grows the stack; write a plain call if that is acceptable";
            return Err(inexpressible("a tail call of another function").with_hint(hint));
        }
        let save =
            |&argument: &Operand| self.build.define(self.build.func.type_of(argument), Op::Copy, &[argument]);
        let saved: Vec<Reg> = arguments.iter().map(save).collect();
        self.source.params().iter().zip(saved).for_each(|(&param, value)| _ = self.build.copy(param, value));
        self.build.jump(self.blocks[self.source.entry()]);
        Ok(())
    }

    /// Adds a block after the current one.
    pub fn add_block(&mut self) -> Block {
        self.build.func.add_block_after(self.build.block)
    }

    fn branch(&mut self, test: Operator, ty: Type, operands: [Operand; 2], [yes, no]: [Block; 2]) -> Checked {
        let (condition, holds) = match (operands, operands.map(|it| self.build.func.constant(it)?.as_bool()))
        {
            ([other, _], [_, Some(value)]) | ([_, other], [Some(value), _]) => {
                (other, value == (test == Operator::Eq))
            }
            _ if test == Operator::Ne => (self.compute(Operator::Eq, ty, &operands)?, false),
            _ => (self.compute(test, ty, &operands)?, true),
        };
        let (yes, no) = if holds { (yes, no) } else { (no, yes) };
        self.branch_if(condition, yes, no);
        Ok(())
    }

    pub fn branch_if(&mut self, condition: Operand, yes: Block, no: Block) {
        match condition.reg() {
            Some(_) => self.build.branch_if(condition, yes, no),
            None => self.build.jump(if condition == Operand::bool(true) { yes } else { no }),
        };
    }

    /// A binary search over the runs of indices that share a target.
    fn switch(&mut self, index: Operand, targets: &[Block]) {
        let mut runs = vec![(i64::MIN, self.blocks[targets[targets.len() - 1]])];
        runs.extend((0..).zip(targets.iter().map(|&target| self.blocks[target])));
        runs.dedup_by_key(|&mut (_, target)| target);
        let mut pending = vec![(self.build.block, &runs[..])];
        while let Some((block, runs)) = pending.pop() {
            self.build.block = block;
            if let [(_, target)] = *runs {
                self.build.jump(target);
                continue;
            }
            let (lower, upper) = runs.split_at(runs.len() / 2);
            let (bound, above, below) = (self.long(upper[0].0), self.add_block(), self.add_block());
            let is_below = self.native(Operator::Lt, &[index, bound]);
            self.branch_if(is_below, below, above);
            pending.extend([(above, upper), (below, lower)]);
        }
    }
}
