//! From instructions to bytes.

use quad_ir::{Access, Callee, Const, EntityRef, Operator, Type};
use wasm_encoder::{Encode, InstructionSink};

use super::inst::{Code, Inst, Label};
use super::locals::Locals;
use crate::opcodes::{self, *};
use crate::types::{self, machine};
use crate::write::Plan;

pub fn encode(plan: &Plan<'_>, code: &Code, locals: &Locals) -> Vec<u8> {
    let mut this = Encoder {
        plan,
        code,
        locals,
        bytes: Vec::with_capacity(2 * code.insts.len() + 8),
        levels: vec![0; code.scopes.len()],
        level: 0,
    };
    let runs = locals.declared.chunk_by(|a, b| a == b);
    this.number(runs.clone().count() as u32);
    for run in runs {
        this.number(run.len() as u32);
        this.bytes.push(types::encode(run[0]));
    }
    code.insts.iter().for_each(|&inst| this.inst(inst));
    this.bytes.push(END);
    this.bytes.shrink_to_fit();
    this.bytes
}

/// Writes the instruction that pushes a constant. `undef` is zero.
#[inline]
pub fn encode_const(value: Const, bytes: &mut Vec<u8>) {
    let bits = value.bits();
    let mut sink = InstructionSink::new(bytes);
    match machine(value.ty()) {
        Type::INT if bits < 64 => bytes.extend([I32_CONST, bits as u8]),
        Type::INT => drop(sink.i32_const(bits as i32)),
        Type::LONG => drop(sink.i64_const(bits as i64)),
        Type::FLOAT => drop(sink.f32_const(wasm_encoder::Ieee32::new(bits as u32))),
        Type::DOUBLE => drop(sink.f64_const(wasm_encoder::Ieee64::new(bits))),
        Type::V128 => drop(sink.v128_const(0)),
        reference => bytes.extend([REF_NULL, types::encode(reference)]),
    }
}

struct Encoder<'a> {
    plan: &'a Plan<'a>,
    code: &'a Code,
    locals: &'a Locals,
    bytes: Vec<u8>,
    /// How deep each open scope is, and how deep the innermost is.
    levels: Vec<u32>,
    level: u32,
}

impl Encoder<'_> {
    #[inline]
    fn inst(&mut self, inst: Inst) {
        let indices = &self.plan.indices;
        match inst {
            Inst::Nothing => {}
            Inst::Get(var) => self.indexed(LOCAL_GET, self.locals.index(var)),
            Inst::Set(var) => self.indexed(LOCAL_SET, self.locals.index(var)),
            Inst::Tee(var) => self.indexed(LOCAL_TEE, self.locals.index(var)),
            Inst::Drop => self.bytes.push(DROP),
            Inst::Const(value) => encode_const(value, &mut self.bytes),
            Inst::Compute(Operator::Select, ty) if ty.is_nullable() => {
                self.bytes.extend([TYPED_SELECT, 1, types::encode(ty)]);
            }
            Inst::Compute(Operator::Select, _) => self.bytes.push(SELECT),
            Inst::Compute(operator, ty) => match opcodes::code(operator, ty).expect("the rest were expanded")
            {
                code @ SATURATING.. => self.bytes.extend([MISC_PREFIX, code - SATURATING]),
                code => self.bytes.push(code),
            },
            Inst::IsZero(Type::INT) => self.bytes.push(I32_EQZ),
            Inst::IsZero(Type::LONG) => self.bytes.push(I64_EQZ),
            Inst::IsZero(_) => self.bytes.push(REF_IS_NULL),
            Inst::Load(ty, access) => self.access(FIRST_LOAD, V128_LOAD, ty, access),
            Inst::Store(ty, access) => self.access(FIRST_STORE, V128_STORE, ty, access),
            Inst::GetGlobal(id) => self.indexed(GLOBAL_GET, indices.globals.of(id)),
            Inst::SetGlobal(id) => self.indexed(GLOBAL_SET, indices.globals.of(id)),
            Inst::FuncRef(id) => self.indexed(REF_FUNC, indices.functions.of(id)),
            Inst::Call(callee) => self.call(CALL, CALL_INDIRECT, callee),
            Inst::TailCall(callee) => self.call(RETURN_CALL, RETURN_CALL_INDIRECT, callee),
            Inst::Intrinsic(id) => self.bytes.extend(self.plan.survey.intrinsics[id].iter().flatten()),
            Inst::Unreachable => self.bytes.push(UNREACHABLE),
            Inst::Return => self.bytes.push(RETURN),
            Inst::Block(label) => self.open(BLOCK, label),
            Inst::Loop(label) => self.open(LOOP, label),
            Inst::If(label) => self.open(IF, label),
            Inst::Else(_) => self.bytes.push(ELSE),
            Inst::End(_) => {
                self.level -= 1;
                self.bytes.push(END);
            }
            Inst::Br(label) => self.indexed(BR, self.depth(label)),
            Inst::BrIf(label) => self.indexed(BR_IF, self.depth(label)),
            Inst::BrTable(start, end) => {
                self.indexed(BR_TABLE, end - start - 1);
                let labels = &self.code.tables[start as usize..end as usize];
                labels.iter().for_each(|&label| self.number(self.depth(label)));
            }
        }
    }

    fn open(&mut self, opcode: u8, label: Label) {
        self.level += 1;
        self.levels[label.index()] = self.level;
        self.bytes.extend([opcode, self.code.scopes[label].result.map_or(EMPTY_TYPE, types::encode)]);
    }

    #[inline]
    fn depth(&self, label: Label) -> u32 {
        self.level - self.levels[label.index()]
    }

    fn call(&mut self, direct: u8, indirect: u8, callee: Callee) {
        match callee {
            Callee::Direct(id) => self.indexed(direct, self.plan.indices.functions.of(id)),
            Callee::Table(table, signature) => {
                self.indexed(indirect, self.plan.indices.types.of(signature));
                self.number(table.0.into());
            }
            Callee::Ref(_) => unreachable!("the survey refuses a call of a reference"),
        }
    }

    #[inline]
    fn access(&mut self, first: u8, vector: u8, ty: Type, access: Access) {
        let mut rows = ACCESSES[usize::from(first - FIRST_LOAD)..].iter();
        match rows.position(|&row| row == (ty, access.width, access.signed)) {
            Some(row) => self.bytes.push(first + row as u8),
            None => self.bytes.extend([SIMD_PREFIX, vector]),
        }
        match access.memory.0 {
            0 => self.bytes.push(access.align),
            memory => self.indexed(access.align | HAS_MEMORY_INDEX as u8, memory.into()),
        }
        self.number(access.offset);
    }

    #[inline]
    fn indexed(&mut self, opcode: u8, index: u32) {
        self.bytes.push(opcode);
        self.number(index);
    }

    #[inline]
    fn number(&mut self, value: u32) {
        if value < 0x80 { self.bytes.push(value as u8) } else { value.encode(&mut self.bytes) }
    }
}
