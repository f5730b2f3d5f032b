//! Constant expressions.

use quad_ir::{Const, FuncId, GlobalId, Init, InitStep, Operator as Arithmetic, Signature, Type};
use wasmparser::{ConstExpr, Operator};

use super::sections::Sections;
use crate::{intrinsics, types};

impl Sections<'_> {
    pub fn init(&mut self, expression: &ConstExpr<'_>) -> wasmparser::Result<Init> {
        let mut reader = expression.get_binary_reader();
        let bytes = reader.read_bytes(reader.bytes_remaining())?;
        let mut operators = expression.get_operators_reader();
        let start = operators.original_position();
        let mut steps = Vec::new();
        while !operators.is_end_then_eof() {
            let from = (operators.original_position() - start) as usize;
            let operator = operators.read()?;
            if steps.is_empty()
                && operators.is_end_then_eof()
                && matches!(operator, Operator::V128Const { .. })
            {
                // A literal has no room for a vector. These bytes mention no declaration.
                return Ok(Init::Untranslated(bytes.to_vec()));
            }
            let encoding = &bytes[from..(operators.original_position() - start) as usize];
            self.needs_types |= self.step(&operator, encoding, &mut steps).is_none();
        }
        Ok(match steps[..] {
            [InitStep::Const(value)] => Init::Const(value),
            [InitStep::Global(id)] => Init::Global(id),
            [InitStep::Func(id)] => Init::Func(id),
            _ => Init::Expression(steps),
        })
    }

    /// Adds the steps for one instruction. Gives `None` if the module has to be read again, as typed.
    fn step(&mut self, operator: &Operator<'_>, encoding: &[u8], steps: &mut Vec<InitStep>) -> Option<()> {
        use Operator::*;
        let literal = |ty, bits| InitStep::Const(Const::from_bits(ty, bits));
        let default = |ty| literal(types::bottom(ty), 0);
        let step = match *operator {
            I32Const { value } => literal(Type::INT, value as u64),
            I64Const { value } => literal(Type::LONG, value as u64),
            F32Const { value } => literal(Type::FLOAT, value.bits().into()),
            F64Const { value } => literal(Type::DOUBLE, value.bits()),
            RefNull { hty } => literal(self.types.null(hty)?, 0),
            GlobalGet { global_index } => InitStep::Global(GlobalId::from_u32(global_index)),
            RefFunc { function_index } => InitStep::Func(FuncId::from_u32(function_index)),
            I32Add | I64Add => InitStep::Compute(Arithmetic::Add),
            I32Sub | I64Sub => InitStep::Compute(Arithmetic::Sub),
            I32Mul | I64Mul => InitStep::Compute(Arithmetic::Mul),
            StructNew { struct_type_index } | StructNewDefault { struct_type_index } => {
                let id = self.types.declared(struct_type_index)?;
                let fields = self.decls.types[id].shape.fields();
                if matches!(operator, StructNewDefault { .. }) {
                    steps.extend(fields.iter().map(|field| default(field.ty)));
                }
                InitStep::New(id, fields.len() as u32)
            }
            ArrayNewFixed { array_type_index, array_size } => {
                InitStep::New(self.types.declared(array_type_index)?, array_size)
            }
            ArrayNew { array_type_index } => InitStep::NewArray(self.types.declared(array_type_index)?),
            ArrayNewDefault { array_type_index } => {
                let id = self.types.declared(array_type_index)?;
                steps.insert(start_of_integer(steps), default(self.decls.types[id].shape.fields()[0].ty));
                InitStep::NewArray(id)
            }
            V128Const { .. } => self.intrinsic_step(encoding, Signature::new(Vec::new(), vec![Type::V128])),
            _ if !self.types.is_typed => return None,
            _ => {
                let is_nullable = steps.last().is_some_and(|&step| self.may_be_null(step));
                self.intrinsic_step(encoding, intrinsics::conversion_signature(operator, is_nullable)?)
            }
        };
        steps.push(step);
        Some(())
    }

    fn intrinsic_step(&mut self, encoding: &[u8], signature: Signature) -> InitStep {
        InitStep::Intrinsic(self.decls.intrinsics.intern(intrinsics::describe(encoding, signature, false)))
    }

    fn may_be_null(&self, step: InitStep) -> bool {
        match step {
            InitStep::Const(value) => value.ty().is_nullable(),
            InitStep::Global(id) => self.decls.globals[id].ty.is_nullable(),
            InitStep::Intrinsic(id) => self.decls.intrinsics[id].signature.results[0].is_nullable(),
            _ => false,
        }
    }
}

/// Where the steps start that leave the integer on top. Only literals, globals and arithmetic give one.
fn start_of_integer(steps: &[InitStep]) -> usize {
    let mut missing = 1;
    let completes = |step: &InitStep| {
        missing += if matches!(step, InitStep::Compute(_)) { 1 } else { -1 };
        missing == 0
    };
    steps.iter().rposition(completes).expect("the expression was validated")
}
