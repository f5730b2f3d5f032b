//! Lowers the quads of one function.

use quad_ir::{
    Access, Callee, Const, Diagnostic, Effects, EntityRef, FuncId, Function, Op, Operand, Operator, Origin,
    Place, Quad, QuadId, Reg, SecondaryMap, SigId, Type, Width,
};
use smallvec::SmallVec;

use super::Lowering;
use super::layout::cell_bytes;

/// Rewrites a copy of a function, one quad at a time.
struct Rewriter<'r> {
    lowering: &'r mut Lowering,
    original: &'r Function,
    func: Function,
    /// What stands for each register whose type has changed.
    retyped: SecondaryMap<Reg, Option<Reg>>,
    /// The quad being lowered. New quads go before it.
    current: QuadId,
}

impl Lowering {
    pub(super) fn lower_function(&mut self, id: FuncId) -> Result<(), Diagnostic> {
        let Some(original) = self.module.bodies[id].take() else { return Ok(()) };
        let mut func = original.clone();
        let mut retyped = SecondaryMap::new();
        for reg in original.regs() {
            let ty = self.machine_type(original.type_of(reg));
            if ty != original.type_of(reg) {
                let new = func.add_reg(ty);
                original.reg_name(reg).into_iter().for_each(|name| func.set_reg_name(new, name));
                retyped[reg] = Some(new);
            }
        }
        func.set_params(original.params().iter().map(|&reg| retyped[reg].unwrap_or(reg)).collect());

        let must_flush = self.has_partial_lines && id.index() < self.own_functions;
        let mut rewriter =
            Rewriter { lowering: self, original: &original, func, retyped, current: QuadId::new(0) };
        for quad in original.all_quads() {
            rewriter.current = quad.id;
            if must_flush && rewriter.may_hide_output(quad) {
                rewriter.call("flush", &[]);
            }
            rewriter.lower(quad).map_err(|cause| Diagnostic::error(cause).at(original.position(quad.id)))?;
        }
        self.module.bodies[id] = Some(rewriter.func);
        Ok(())
    }
}

impl Rewriter<'_> {
    /// Whether `quad` may trap, or run the host's code, and so must not come ahead of buffered output.
    fn may_hide_output(&self, quad: Quad<'_>) -> bool {
        let decls = &self.lowering.module.decls;
        match quad.op.callee() {
            Some(Callee::Direct(callee)) => decls.functions[callee].origin != Origin::Defined,
            _ => self.original.effects(quad, decls).intersects(Effects::MAY_LEAVE),
        }
    }

    fn lower(&mut self, quad: Quad<'_>) -> Result<(), String> {
        let defs: SmallVec<[Reg; 2]> =
            quad.defs.iter().map(|&reg| self.retyped[reg].unwrap_or(reg)).collect();
        let mut operands: SmallVec<[Operand; 4]> = quad.operands.iter().map(|&it| self.operand(it)).collect();
        let type_of = |index: usize| self.original.type_of(quad.operands[index]);
        let op = match quad.op {
            Op::Compute(Operator::Offset) => {
                operands[1] = self.bytes(type_of(0), operands[1], Type::LONG);
                Op::Compute(Operator::Add)
            }
            Op::Alloc => {
                let size = cell_bytes(self.original.type_of(quad.defs[0]));
                operands[0] = self.convert(operands[0], Type::LONG);
                operands.push(Operand::long(size as i16));
                self.lowering.runtime_call("allocate")
            }
            Op::Free => self.lowering.runtime_call("release"),
            Op::Load => return self.load(type_of(0), defs[0], &operands),
            Op::Store => return self.store(type_of(0), &operands),
            Op::Print => return self.print(quad, &operands),
            Op::DataRef(id) => {
                let Lowering { cells, module, linker, .. } = &mut *self.lowering;
                linker.memory(&mut module.decls);
                operands.push(self.func.literal(cells.reference(id, &module.decls.data[id])));
                Op::Copy
            }
            Op::FuncRef(id) if let Some(table) = &self.lowering.table => {
                operands.push(self.func.literal(table.reference(id)));
                Op::Copy
            }
            Op::Call(callee) => Op::Call(self.callee(callee, &mut operands)),
            Op::TailCall(callee) => Op::TailCall(self.callee(callee, &mut operands)),
            Op::Intrinsic(id) if let Some(value) = self.lowering.module.decls.intrinsics[id].as_opaque() => {
                operands.push(self.func.literal(value));
                Op::Copy
            }
            Op::Intrinsic(id) => {
                let intrinsic = &self.lowering.module.decls.intrinsics[id];
                if intrinsic.signature.params.iter().chain(&intrinsic.signature.results).any(|ty| ty.is_ref())
                {
                    return Err(format!("the intrinsic `{}` has no WebAssembly form", intrinsic.name));
                }
                quad.op
            }
            other => other,
        };
        self.func.replace(quad.id, op, &defs, &operands);
        Ok(())
    }

    fn operand(&mut self, operand: Operand) -> Operand {
        match (operand.reg(), self.original.constant(operand)) {
            (Some(reg), _) => self.retyped[reg].unwrap_or(reg).into(),
            (_, value) => {
                value.map_or(operand, |value| self.func.literal(self.lowering.machine_constant(value)))
            }
        }
    }

    fn callee(&mut self, callee: Callee, operands: &mut [Operand]) -> Callee {
        match (callee, &mut self.lowering.table, operands.last_mut()) {
            (Callee::Ref(signature), Some(table), Some(target)) => {
                table.is_used = true;
                let table = table.id;
                *target = self.checked_reference(*target, signature);
                Callee::Table(table, self.lowering.machine_signature(signature))
            }
            (Callee::Ref(signature), ..) => Callee::Ref(self.lowering.machine_signature(signature)),
            (Callee::Table(table, signature), ..) => {
                Callee::Table(table, self.lowering.machine_signature(signature))
            }
            _ => callee,
        }
    }

    /// `target`, or null if it has another signature. The engine would take a `bool` for an `int`.
    fn checked_reference(&mut self, target: Operand, signature: SigId) -> Operand {
        let Some(range) = self.lowering.table.as_ref().and_then(|table| table.callable(signature)) else {
            return target;
        };
        let [first, count] = [range.start, range.len() as i32].map(|it| self.func.literal(Const::int(it)));
        let position = self.compute(Operator::Sub, &[target, first]);
        let is_callable = self.compute(Operator::Ult, &[position, count]);
        self.compute(Operator::Select, &[is_callable, target, Operand::int(0)])
    }

    fn load(&mut self, reference: Type, target: Reg, operands: &[Operand]) -> Result<(), String> {
        let ty = self.func.type_of(target);
        let (access, address) = self.cell(reference, ty, operands)?;
        let load = Op::LinearLoad(access);
        if !matches!(ty, Type::BOOL | Type::CHAR) {
            self.func.replace(self.current, load, &[target], &[address]);
            return Ok(());
        }
        let code = self.define(Type::INT, load, &[address]);
        let (operator, operands): (_, &[Operand]) = if ty == Type::BOOL {
            (Operator::Ne, &[code, Operand::int(0)])
        } else {
            (Operator::ToChar, &[code])
        };
        self.func.replace(self.current, Op::Compute(operator), &[target], operands);
        Ok(())
    }

    fn store(&mut self, reference: Type, operands: &[Operand]) -> Result<(), String> {
        let ty = self.func.type_of(operands[2]);
        let (access, address) = self.cell(reference, ty, operands)?;
        let value = if matches!(ty, Type::BOOL | Type::CHAR) {
            self.convert(operands[2], Type::INT)
        } else {
            operands[2]
        };
        self.func.replace(self.current, Op::LinearStore(access), &[], &[address, value]);
        Ok(())
    }

    /// How to reach a value of type `ty` in the cell `operands[0][operands[1]]`.
    fn cell(&mut self, reference: Type, ty: Type, operands: &[Operand]) -> Result<(Access, Operand), String> {
        let width = match ty {
            Type::INT | Type::FLOAT | Type::BOOL | Type::CHAR => Width::Bits32,
            Type::LONG | Type::DOUBLE => Width::Bits64,
            _ => return Err(format!("a cell cannot hold {ty} in WebAssembly")),
        };
        let mut address = self.convert(operands[0], Type::INT);
        let distance = self.bytes(reference, operands[1], Type::INT);
        if distance != Operand::int(0) {
            address = self.compute(Operator::Add, &[address, distance]);
        }
        let memory = self.lowering.linker.memory(&mut self.lowering.module.decls);
        Ok((Access { memory, width, signed: false, align: width as u8, offset: 0 }, address))
    }

    /// The size of `count` cells, as an integer of type `ty`.
    fn bytes(&mut self, reference: Type, count: Operand, ty: Type) -> Operand {
        let shift = self.func.literal(Const::integer(ty, cell_bytes(reference).ilog2().into()));
        let count = self.convert(count, ty);
        self.compute(Operator::Shl, &[count, shift])
    }

    fn print(&mut self, quad: Quad<'_>, operands: &[Operand]) -> Result<(), String> {
        for (position, (&original, &value)) in quad.operands.iter().zip(operands).enumerate() {
            if position > 0 {
                self.call("put_byte", &[Operand::int(b' '.into())]);
            }
            let ty = self.original.type_of(original);
            let (printer, value) = match ty {
                Type::INT | Type::LONG => ("print_long", self.convert(value, Type::LONG)),
                Type::FLOAT | Type::DOUBLE => ("print_double", self.convert(value, Type::DOUBLE)),
                Type::BOOL => ("print_bool", value),
                Type::CHAR => ("print_char", value),
                _ if self.lowering.machine_type(ty) != ty => {
                    let null = self.func.literal(Const::zero(self.func.type_of(value).with_null(true)));
                    let is_null = self.compute(Operator::Eq, &[value, null]);
                    (if ty.is_ref() { "print_ref" } else { "print_funcref" }, is_null)
                }
                _ => return Err(format!("WebAssembly cannot print {ty}")),
            };
            self.call(printer, &[value]);
        }
        let put_byte = self.lowering.runtime_call("put_byte");
        self.func.replace(quad.id, put_byte, &[], &[Operand::int(b'\n'.into())]);
        Ok(())
    }

    fn convert(&mut self, value: Operand, ty: Type) -> Operand {
        match ty {
            _ if self.func.type_of(value) == ty => value,
            Type::INT => self.compute(Operator::ToInt, &[value]),
            Type::LONG => self.compute(Operator::ToLong, &[value]),
            _ => self.compute(Operator::ToDouble, &[value]),
        }
    }

    /// Applies an operator, at once if its operands are literals.
    fn compute(&mut self, operator: Operator, operands: &[Operand]) -> Operand {
        let literals: Option<SmallVec<[Const; 3]>> =
            operands.iter().map(|&it| self.func.constant(it)).collect();
        match literals.and_then(|literals| quad_ir::eval::fold(operator, &literals)) {
            Some(value) => self.func.literal(value),
            None => {
                let ty = operator.result_type(self.func.type_of(operands[operator.typed_operand()]));
                self.define(ty, Op::Compute(operator), operands)
            }
        }
    }

    fn define(&mut self, ty: Type, op: Op, operands: &[Operand]) -> Operand {
        let result = self.func.add_reg(ty);
        self.func.insert(Place::Before(self.current), op, &[result], operands);
        result.into()
    }

    fn call(&mut self, name: &str, operands: &[Operand]) {
        let op = self.lowering.runtime_call(name);
        self.func.insert(Place::Before(self.current), op, &[], operands);
    }
}
