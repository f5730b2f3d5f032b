//! The instructions of GC and of typed function references.
//!
//! An instruction that branches on a reference becomes a test, a branch, and on each side a cast to what is known
//! there. Such a cast cannot fail, and says so.

use quad_ir::{Const, Member, OnFailure, Op, Operand, Operator, Signature, Type};
use wasmparser::{BinaryReader, OperatorsReader};

use super::body::Translator;
use super::stack::{Operands, Value};
use crate::{intrinsics, types};

impl<'a> Translator<'_, 'a> {
    pub fn object_instruction(&mut self, bytes: &'a [u8]) -> Option<()> {
        use wasmparser::Operator::*;
        self.require_types()?;
        let (types, decls) = (&self.sections.types, &self.sections.decls);
        let instruction = OperatorsReader::new(BinaryReader::new(bytes, 0)).read().ok()?;
        let signed = matches!(instruction, StructGetS { .. } | ArrayGetS { .. });
        let member = |ty, index: u32| {
            Some(Member {
                owner: types.declared(ty)?,
                index: index as u16,
                signed,
                on_failure: OnFailure::Trap,
            })
        };
        let is_nullable = matches!(instruction, RefTestNullable { .. } | RefCastNullable { .. });
        match instruction {
            StructNew { struct_type_index: ty } | StructNewDefault { struct_type_index: ty } => {
                let id = types.declared(ty)?;
                let fields = decls.types[id].shape.fields();
                let operands: Operands = if matches!(instruction, StructNew { .. }) {
                    self.pop_many(fields.len())
                } else {
                    // An operand is a small part of a quad, which is what the width counts.
                    self.width_left -= fields.len() as isize / 16;
                    fields.iter().map(|field| self.default_value(field.ty)).collect()
                };
                self.define(decls.reference_to(id, false), Op::New(id), &operands);
            }
            ArrayNewFixed { array_type_index: ty, array_size } => {
                let (id, operands) = (types.declared(ty)?, self.pop_many(array_size as usize));
                self.define(decls.reference_to(id, false), Op::New(id), &operands);
            }
            ArrayNew { array_type_index: ty } | ArrayNewDefault { array_type_index: ty } => {
                let (id, length) = (types.declared(ty)?, self.pop());
                let value = match instruction {
                    ArrayNew { .. } => self.pop(),
                    _ => self.default_value(decls.field(member(ty, 0)?).ty),
                };
                self.define(
                    decls.reference_to(id, false),
                    Op::NewArray(id, OnFailure::Trap),
                    &[value, length],
                );
            }
            StructGet { struct_type_index: ty, field_index }
            | StructGetS { struct_type_index: ty, field_index }
            | StructGetU { struct_type_index: ty, field_index } => {
                let member = member(ty, field_index)?;
                self.apply(Op::GetField(member), 1, &[decls.field(member).ty]);
            }
            ArrayGet { array_type_index: ty }
            | ArrayGetS { array_type_index: ty }
            | ArrayGetU { array_type_index: ty } => {
                let member = member(ty, 0)?;
                self.apply(Op::GetElement(member), 2, &[decls.field(member).ty]);
            }
            StructSet { struct_type_index: ty, field_index } => {
                self.apply(Op::SetField(member(ty, field_index)?), 2, &[]);
            }
            ArraySet { array_type_index: ty } => self.apply(Op::SetElement(member(ty, 0)?), 3, &[]),
            ArrayLen => self.apply(Op::Length(OnFailure::Trap), 1, &[Type::INT]),
            RefEq => self.apply(Op::Compute(Operator::Eq), 2, &[Type::BOOL]),
            RefIsNull => self.test_null(),
            RefTestNonNull { hty } | RefTestNullable { hty } => {
                self.apply(Op::Test(types.reference(hty, is_nullable)?), 1, &[Type::BOOL]);
            }
            RefCastNonNull { hty } | RefCastNullable { hty } => {
                self.cast(types.reference(hty, is_nullable)?, OnFailure::Trap);
            }
            RefAsNonNull => self.cast(self.type_on_top().with_null(false), OnFailure::Trap),
            BrOnNull { relative_depth } | BrOnNonNull { relative_depth } => {
                let (reference, non_null) = (self.peek_many(1)[0], self.type_on_top().with_null(false));
                self.stack.push(Value::of(reference));
                self.test_null();
                if matches!(instruction, BrOnNull { .. }) {
                    self.branch_narrowing(relative_depth, true, None);
                    self.narrow(Some(non_null));
                } else {
                    self.branch_narrowing(relative_depth, false, Some(non_null));
                    self.narrow(None);
                }
            }
            BrOnCast { relative_depth, to_ref_type, .. }
            | BrOnCastFail { relative_depth, to_ref_type, .. } => {
                let (wanted, given) = (types.value(to_ref_type.into())?, self.type_on_top());
                let rest = if wanted.is_nullable() { given.with_null(false) } else { given };
                let on_success = matches!(instruction, BrOnCast { .. });
                let (taken, not_taken) = if on_success { (wanted, rest) } else { (rest, wanted) };
                let reference = self.peek_many(1);
                self.define(Type::BOOL, Op::Test(wanted), &reference);
                self.branch_narrowing(relative_depth, on_success, Some(taken));
                self.narrow(Some(not_taken));
            }
            _ => {
                let signature = intrinsics::array_signature(&instruction, decls, |ty| types.declared(ty))
                    .or_else(|| {
                        intrinsics::conversion_signature(&instruction, self.type_on_top().is_nullable())
                    })?;
                self.intrinsic_with(bytes, signature);
            }
        }
        self.has_width_left()
    }

    /// What stands on an edge that knows more of the reference on top: the same with a narrower type, or nothing.
    pub fn narrow(&mut self, known: Option<Type>) {
        match known {
            Some(ty) => self.cast(ty, OnFailure::Fault),
            None => drop(self.pop_any()),
        }
    }

    fn cast(&mut self, wanted: Type, on_failure: OnFailure) {
        let (decls, given) = (&self.sections.decls, self.type_on_top());
        if !decls.is_subtype(given, wanted) {
            let result = decls.common_subtype(given, wanted).expect("the cast was validated");
            self.apply(Op::Cast(wanted, on_failure), 1, &[result]);
        }
    }

    fn test_null(&mut self) {
        let null = self.default_value(self.type_on_top());
        self.stack.push(Value::of(null));
        self.apply(Op::Compute(Operator::Eq), 2, &[Type::BOOL]);
    }

    fn apply(&mut self, op: Op, count: usize, results: &[Type]) {
        let operands = self.pop_many(count);
        self.define_many(results, op, &operands);
    }

    fn default_value(&mut self, ty: Type) -> Operand {
        self.func.literal(Const::zero(types::bottom(ty)))
    }

    fn type_on_top(&self) -> Type {
        self.func.type_of(self.stack.last().expect("the instruction was validated").operand)
    }

    /// An instruction on a table takes any entry that the table does, whatever this one is given.
    pub fn table_signature(&self, instruction: &wasmparser::Operator<'_>) -> Option<Signature> {
        use wasmparser::Operator::*;
        let (TableSet { table } | TableFill { table } | TableGrow { table }) = *instruction else {
            return None;
        };
        let table = &self.sections.decls.tables[quad_ir::EntityRef::new(table as usize)];
        let (index, entry) = (table.address, table.element);
        Some(match instruction {
            TableSet { .. } => Signature::new(vec![index, entry], Vec::new()),
            TableFill { .. } => Signature::new(vec![index, entry, index], Vec::new()),
            _ => Signature::new(vec![entry, index], vec![index]),
        })
    }
}
