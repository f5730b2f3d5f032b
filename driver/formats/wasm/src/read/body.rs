//! From stack code to quads.
//!
//! The validator reads each instruction first, so the bytes that are translated here are known to be well
//! formed and well typed, and it supplies the types of an intrinsic's results. On meeting something that the
//! IR lacks, translation stops and validation goes on.

use quad_ir::{
    Access, Block, Callee, Const, EntityRef, FuncId, Function, GlobalId, IntrinsicId, MemoryId, Op, Operand,
    Operator, Place, QuadId, Reg, Signature, TableId, Type, Width,
};
use smallvec::SmallVec;
use wasmparser::{BinaryReader, FuncValidator, FunctionBody, ValidatorResources};

use super::assigned::Assigned;
use super::control::Frame;
use super::exceptions::Tries;
use super::sections::Sections;
use super::stack::{Local, Value};
use crate::notes::Features;
use crate::opcodes::{self, *};

pub type Validator = FuncValidator<ValidatorResources>;

/// A function with more quads than this keeps its spare room, whose pages are never touched.
const COPIED_BELOW: usize = 50_000;

/// How many values a function's branches and calls may carry, besides one for each of its bytes.
const SPARE_WIDTH: usize = 4096;

/// Why a body is not translated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// It uses something that the IR lacks.
    Proposal,
    /// It needs the module to be read as typed.
    Untyped,
    /// Two bytes can carry 1,000 values to a label, each with a quad, and it does that too often.
    Width,
    /// The caller wants it as it is.
    Declined,
}

/// A translated body.
pub struct Translation<'a> {
    pub func: Function,
    /// The quads that still need an intrinsic's identifier, each with its instruction.
    pub intrinsics: Vec<Unlinked<'a>>,
    pub features: Features,
}

/// A quad, its instruction, and its signature if that is not just the types of its registers.
type Unlinked<'a> = (QuadId, &'a [u8], Option<Box<Signature>>);

/// Validates a body, and translates it if nothing is in the way.
pub fn translate<'a>(
    sections: &Sections<'_>,
    validator: &mut Validator,
    body: &FunctionBody<'a>,
    local_names: &[(u32, Box<str>)],
) -> wasmparser::Result<Result<Translation<'a>, Obstacle>> {
    let (bytes, mut reader) = (body.as_bytes(), body.get_binary_reader());
    validator.read_locals(&mut reader)?;
    let mut translator = Ok(Translator::new(sections, validator, bytes.len()));
    while !reader.eof() {
        let start = reader.current_position();
        reader.visit_operator(&mut validator.visitor(reader.original_position()))??;
        if let Ok(active) = &mut translator
            && active.instruction(&bytes[start..reader.current_position()], validator).is_none()
        {
            translator = Err(active.obstacle());
        }
    }
    reader.finish_expression(&validator.visitor(reader.original_position()))?;
    Ok(translator.map(|translator| translator.finish(local_names)))
}

/// Its methods give `None` on meeting an [`Obstacle`].
pub struct Translator<'s, 'a> {
    pub sections: &'s Sections<'s>,
    pub func: Function,
    /// Where quads go; `None` in unreachable code.
    pub block: Option<Block>,
    /// The block whose branch falls into the current one, while that is still empty.
    pub fallen_from: Option<Block>,
    pub stack: Vec<Value>,
    /// Below this height, no entry of the stack is a local.
    pub settled: usize,
    pub frames: Vec<Frame<'s>>,
    /// The registers that carry values to the frames' labels.
    pub label_regs: Vec<Reg>,
    /// How many more values branches and calls may carry. This keeps the quads linear in the bytes.
    pub width_left: isize,
    pub tries: Tries,
    pub assigned: Assigned,
    /// The locals up to the last that has been mentioned. A few bytes can declare thousands more.
    pub locals: Vec<Local>,
    /// The latest quad and its result, while that is a temporary which only one entry of the stack holds.
    pub latest: Option<(QuadId, Reg)>,
    /// Temporaries that were made and then not needed.
    pub spare: SmallVec<[Reg; 8]>,
    intrinsics: Vec<Unlinked<'a>>,
    pub features: Features,
    is_untyped: bool,
}

impl<'s, 'a> Translator<'s, 'a> {
    fn new(sections: &'s Sections<'s>, validator: &Validator, size: usize) -> Self {
        let id = FuncId::from_u32(validator.index());
        let signature = sections.decls.signature(id);
        let mut func = Function::new();
        func.reserve(size / 4 + 1, size / 5 + signature.params.len());
        let mut assigned = Assigned::new(validator.len_locals());
        let mut locals = vec![Local::default(); signature.params.len()];
        for (index, &ty) in signature.params.iter().enumerate() {
            locals[index].reg = Some(func.add_param(ty));
            assigned.insert(index as u32);
        }
        Translator {
            sections,
            block: Some(func.entry()),
            func,
            fallen_from: None,
            stack: Vec::with_capacity(16),
            settled: 0,
            frames: vec![Frame::function(&signature.results)],
            label_regs: Vec::new(),
            width_left: (size + SPARE_WIDTH) as isize,
            tries: Tries::default(),
            assigned,
            locals,
            latest: None,
            spare: SmallVec::new(),
            intrinsics: Vec::new(),
            features: Features::default(),
            is_untyped: false,
        }
    }

    fn obstacle(&self) -> Obstacle {
        match self.width_left {
            ..0 => Obstacle::Width,
            _ if self.is_untyped => Obstacle::Untyped,
            _ => Obstacle::Proposal,
        }
    }

    /// Passes on something that only a module which is not read as typed can lack.
    #[inline]
    pub fn typed<T>(&mut self, found: Option<T>) -> Option<T> {
        self.is_untyped |= found.is_none();
        found
    }

    pub fn require_types(&mut self) -> Option<()> {
        self.typed(self.sections.types.is_typed.then_some(()))
    }

    fn finish(mut self, names: &[(u32, Box<str>)]) -> Translation<'a> {
        self.attach_handlers();
        for reg in self.locals.iter().rev().filter(|local| local.needs_zero).filter_map(|local| local.reg) {
            let zero = self.func.literal(Const::zero(self.func.type_of(reg)));
            self.func.insert(Place::Start(self.func.entry()), Op::Copy, &[reg], &[zero]);
        }
        for (index, name) in names {
            if let Some(reg) = self.locals.get(*index as usize).and_then(|local| local.reg) {
                self.func.set_reg_name(reg, name);
            }
        }
        // A copy has no spare room, which over a whole module would be a third of its memory.
        let func = if self.func.quad_count() < COPIED_BELOW { self.func.clone() } else { self.func };
        Translation { func, intrinsics: self.intrinsics, features: self.features }
    }

    #[inline]
    fn instruction(&mut self, bytes: &'a [u8], validator: &Validator) -> Option<()> {
        let opcode = bytes[0];
        if self.block.is_none() {
            return self.skip(bytes, validator.control_stack_height() as usize);
        }
        let mut immediates = BinaryReader::new(&bytes[1..], 0);
        match opcode {
            LOCAL_GET => self.get_local(immediates.read_var_u32().ok()?, validator)?,
            LOCAL_SET => self.set_local(immediates.read_var_u32().ok()?, validator)?,
            LOCAL_TEE => {
                let local = immediates.read_var_u32().ok()?;
                self.set_local(local, validator)?;
                self.get_local(local, validator)?;
            }
            I32_CONST => self.push_literal(Const::int(immediates.read_var_i32().ok()?)),
            I64_CONST => self.push_literal(Const::long(immediates.read_var_i64().ok()?)),
            F32_CONST => self.push_literal(Const::from_bits(Type::FLOAT, immediates.read_u32().ok()?.into())),
            F64_CONST => self.push_literal(Const::from_bits(Type::DOUBLE, immediates.read_u64().ok()?)),
            REF_NULL => {
                let ty = self.typed(self.sections.types.null(immediates.read().ok()?))?;
                self.push_literal(Const::zero(ty));
            }
            FIRST_LOAD..=LAST_STORE => {
                let (ty, width, signed) = ACCESSES[usize::from(opcode - FIRST_LOAD)];
                match access(&mut immediates, width, signed) {
                    Some(access) => self.access(access, ty, opcode >= FIRST_STORE),
                    None => self.intrinsic(bytes, validator)?,
                }
            }
            I32_EQZ | I64_EQZ => self.test_zero(),
            TRY..=THROW_REF | DELEGATE | CATCH_ALL | TRY_TABLE => {
                self.exception_instruction(opcode, &mut immediates)?
            }
            UNREACHABLE..=ELSE | END..=RETURN => self.control(opcode, &mut immediates)?,
            CALL..=RETURN_CALL_REF => self.call(opcode, &mut immediates)?,
            DROP => drop(self.pop_any()),
            SELECT | TYPED_SELECT => self.select(),
            GLOBAL_GET | GLOBAL_SET => self.global(opcode, immediates.read_var_u32().ok()?),
            REF_FUNC => {
                let id = FuncId::from_u32(immediates.read_var_u32().ok()?);
                let Sections { decls, types, .. } = self.sections;
                let ty = if types.is_typed { decls.reference_type(id) } else { Type::FUNCREF };
                self.define(ty, Op::FuncRef(id), &[]);
            }
            REF_IS_NULL if self.sections.types.is_typed => self.object_instruction(bytes)?,
            REF_EQ..=BR_ON_NON_NULL | GC_PREFIX => {
                self.features.gc |= matches!(opcode, REF_EQ | GC_PREFIX);
                self.object_instruction(bytes)?;
            }
            MISC_PREFIX | SIMD_PREFIX => self.prefixed(bytes, validator)?,
            TABLE_GET | TABLE_SET | MEMORY_SIZE | MEMORY_GROW | REF_IS_NULL | ATOMIC_PREFIX => {
                self.intrinsic(bytes, validator)?;
            }
            _ => {
                self.numeric(opcode)?;
                self.features.sign_extension |= opcode >= FIRST_SIGN_EXTENSION;
            }
        }
        Some(())
    }

    fn prefixed(&mut self, bytes: &'a [u8], validator: &Validator) -> Option<()> {
        let mut immediates = BinaryReader::new(&bytes[1..], 0);
        match (bytes[0], u8::try_from(immediates.read_var_u32().ok()?)) {
            (MISC_PREFIX, Ok(code @ 0..8)) => {
                self.features.saturating = true;
                return self.numeric(SATURATING + code);
            }
            (SIMD_PREFIX, Ok(code @ (V128_LOAD | V128_STORE))) => {
                if let Some(access) = access(&mut immediates, Width::Bits128, false) {
                    self.access(access, Type::V128, code == V128_STORE);
                    return Some(());
                }
            }
            _ => {}
        }
        self.intrinsic(bytes, validator)
    }

    #[inline]
    fn numeric(&mut self, code: u8) -> Option<()> {
        let (operator, ty) = opcodes::operator(code)?;
        let op = Op::Compute(operator);
        if operator.info().arity == 1 {
            let operand = self.pop();
            self.define(operator.result_type(ty), op, &[operand]);
        } else if matches!(operator, Operator::And | Operator::Or | Operator::Xor) && self.top_are_bools() {
            let (right, left) = (self.pop_any(), self.pop_any());
            self.define(Type::BOOL, op, &[left, right]);
        } else {
            let (right, left) = (self.pop(), self.pop());
            self.define(operator.result_type(ty), op, &[left, right]);
        }
        Some(())
    }

    fn top_are_bools(&self) -> bool {
        self.stack.iter().rev().take(2).all(|value| self.is_bool(value.operand))
    }

    fn test_zero(&mut self) {
        let value = self.pop_any();
        let ty = self.func.type_of(value);
        if let Some((id, test, operands)) = self.latest_comparison(value)
            && let Some(negated) = test.negated(self.func.type_of(operands[0]))
        {
            self.func.set_op(id, Op::Compute(negated));
            self.stack.push(Value::of(value));
        } else if ty == Type::BOOL {
            self.define(ty, Op::Compute(Operator::Not), &[value]);
        } else {
            let zero = self.func.literal(Const::zero(ty));
            self.define(Type::BOOL, Op::Compute(Operator::Eq), &[value, zero]);
        }
    }

    fn select(&mut self) {
        let mut condition = self.pop_any();
        if !self.is_bool(condition) {
            self.define(Type::BOOL, Op::Compute(Operator::Ne), &[condition, Operand::int(0)]);
            condition = self.pop_any();
        }
        let (no, yes) = (self.pop(), self.pop());
        let ty = self.sections.decls.common_supertype(self.func.type_of(yes), self.func.type_of(no));
        self.define(
            ty.expect("the instruction was validated"),
            Op::Compute(Operator::Select),
            &[condition, yes, no],
        );
    }

    #[inline]
    fn access(&mut self, access: Access, ty: Type, is_store: bool) {
        let last = self.pop();
        if is_store {
            let address = self.pop();
            self.emit(Op::LinearStore(access), &[], &[address, last]);
        } else {
            self.define(ty, Op::LinearLoad(access), &[last]);
        }
    }

    fn global(&mut self, opcode: u8, index: u32) {
        let id = GlobalId::from_u32(index);
        if opcode == GLOBAL_GET {
            self.define(self.sections.decls.globals[id].ty, Op::GetGlobal(id), &[]);
        } else {
            let value = self.pop();
            self.emit(Op::SetGlobal(id), &[], &[value]);
        }
    }

    fn call(&mut self, opcode: u8, immediates: &mut BinaryReader<'_>) -> Option<()> {
        let (sections, index) = (self.sections, immediates.read_var_u32().ok()?);
        let is_direct = matches!(opcode, CALL | RETURN_CALL);
        let callee = match opcode {
            _ if is_direct => Callee::Direct(FuncId::from_u32(index)),
            CALL_REF | RETURN_CALL_REF => {
                self.require_types()?;
                Callee::Ref(sections.types.signature(index)?)
            }
            _ => Callee::Table(
                TableId::new(immediates.read_var_u32().ok()? as usize),
                sections.types.signature(index)?,
            ),
        };
        let signature = sections.decls.callee_signature(callee);
        let operands = self.pop_many(signature.params.len() + usize::from(!is_direct));
        if matches!(opcode, RETURN_CALL | RETURN_CALL_INDIRECT | RETURN_CALL_REF) {
            self.terminate(Op::TailCall(callee), &operands);
        } else {
            self.define_many(&signature.results, Op::Call(callee), &operands);
            self.guard_call();
        }
        self.width_left -= signature.results.len() as isize;
        self.has_width_left()
    }

    #[inline]
    pub fn has_width_left(&self) -> Option<()> {
        (self.width_left >= 0).then_some(())
    }

    fn intrinsic(&mut self, bytes: &'a [u8], validator: &Validator) -> Option<()> {
        let reader = BinaryReader::new_features(bytes, 0, super::FEATURES);
        let instruction = wasmparser::OperatorsReader::new(reader).read().ok()?;
        if let Some(signature) = self.table_signature(&instruction) {
            self.intrinsic_with(bytes, signature);
            return Some(());
        }
        let (takes, gives) = instruction.operator_arity(validator)?;
        let result = |depth| self.sections.types.value(validator.get_operand_type(depth)??);
        let results = (0..gives as usize).rev().map(result).collect::<Option<SmallVec<[Type; 2]>>>()?;
        let operands = self.pop_many(takes as usize);
        let id = self.define_many(&results, Op::Intrinsic(IntrinsicId::new(0)), &operands);
        self.intrinsics.push((id, bytes, None));
        Some(())
    }

    pub fn intrinsic_with(&mut self, bytes: &'a [u8], signature: Signature) {
        let operands = self.pop_many(signature.params.len());
        let id = self.define_many(&signature.results, Op::Intrinsic(IntrinsicId::new(0)), &operands);
        self.intrinsics.push((id, bytes, Some(Box::new(signature))));
    }
}

/// Reads the immediates of a load or a store, unless its offset is too large for a quad.
#[inline]
fn access(immediates: &mut BinaryReader<'_>, width: Width, signed: bool) -> Option<Access> {
    let flags = immediates.read_var_u32().ok()?;
    let memory = if flags & HAS_MEMORY_INDEX == 0 { 0 } else { immediates.read_var_u32().ok()? };
    let offset = immediates.read_var_u64().ok()?.try_into().ok()?;
    let align = (flags & !HAS_MEMORY_INDEX) as u8;
    Some(Access { memory: MemoryId::new(memory as usize), width, signed, align, offset })
}
