//! From instructions to bytes.

use quad_ir::{Access, Block, Callee, Const, EntityRef, Handles, Operator, Shape, Type};
use wasm_encoder::{Catch, Encode, InstructionSink, ValType};

use rustc_hash::FxHashMap;

use super::inst::{Code, Inst, Label, Object, Role, Source};
use super::locals::Locals;
use crate::exceptions::{handles, payload};
use crate::opcodes::{self, *};
use crate::types::{self, machine};
use crate::write::Plan;
use crate::write::types::{Filling, Hole, Named};

pub fn encode(plan: &Plan<'_>, source: Source<'_>, code: &Code, locals: &Locals) -> (Vec<u8>, Vec<Hole>) {
    let mut this = Encoder {
        plan,
        source,
        clause_levels: FxHashMap::default(),
        code,
        locals,
        bytes: Vec::with_capacity(2 * code.insts.len() + 8),
        holes: Vec::new(),
        levels: vec![0; code.scopes.len()],
        level: 0,
    };
    let runs = locals.declared.chunk_by(|a, b| a == b);
    this.number(runs.clone().count() as u32);
    for run in runs {
        this.number(run.len() as u32);
        this.value_type(run[0]);
    }
    code.insts.iter().for_each(|&inst| this.inst(inst));
    this.bytes.push(END);
    this.bytes.shrink_to_fit();
    (this.bytes, this.holes)
}

/// Writes the instruction that pushes a number or a vector. `undef` is zero.
#[inline]
pub fn encode_number(value: Const, bytes: &mut Vec<u8>) {
    let bits = value.bits();
    let mut sink = InstructionSink::new(bytes);
    match machine(value.ty()) {
        Type::INT if bits < 64 => bytes.extend([I32_CONST, bits as u8]),
        Type::INT => drop(sink.i32_const(bits as i32)),
        Type::LONG => drop(sink.i64_const(bits as i64)),
        Type::FLOAT => drop(sink.f32_const(wasm_encoder::Ieee32::new(bits as u32))),
        Type::DOUBLE => drop(sink.f64_const(wasm_encoder::Ieee64::new(bits))),
        _ => drop(sink.v128_const(0)),
    }
}

struct Encoder<'a> {
    plan: &'a Plan<'a>,
    source: Source<'a>,
    code: &'a Code,
    locals: &'a Locals,
    bytes: Vec<u8>,
    holes: Vec<Hole>,
    /// How deep each open scope is, and how deep the innermost is.
    levels: Vec<u32>,
    level: u32,
    /// How deep each clause of a legacy `try` is.
    clause_levels: FxHashMap<Block, u32>,
}

impl Encoder<'_> {
    #[inline]
    fn inst(&mut self, inst: Inst) {
        let indices = &self.plan.indices;
        match inst {
            Inst::Nothing | Inst::Guarded(_) => {}
            Inst::Get(var) => self.indexed(LOCAL_GET, self.locals.index(var)),
            Inst::Set(var) => self.indexed(LOCAL_SET, self.locals.index(var)),
            Inst::Tee(var) => self.indexed(LOCAL_TEE, self.locals.index(var)),
            Inst::Drop => self.bytes.push(DROP),
            Inst::Const(null) if null.ty().as_managed().is_some() => {
                self.bytes.push(REF_NULL);
                self.heap_type(null.ty());
            }
            Inst::Const(value) => encode_number(value, &mut self.bytes),
            Inst::Compute(Operator::Select, ty) if ty.as_managed().is_some() => {
                self.bytes.extend([TYPED_SELECT, 1]);
                self.value_type(ty);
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
            Inst::Call(callee) => self.call([CALL, CALL_INDIRECT, CALL_REF], callee),
            Inst::TailCall(callee) => self.call([RETURN_CALL, RETURN_CALL_INDIRECT, RETURN_CALL_REF], callee),
            Inst::Intrinsic(id) => {
                let encoding = self.plan.survey.intrinsics[id].as_ref().expect("the survey encoded it");
                self.bytes.extend(&encoding.start);
                encoding.types.iter().for_each(|&id| self.hole(Named::Declared(id), false));
                self.bytes.extend(&encoding.rest);
            }
            Inst::Object(object) => self.object(object),
            Inst::Unreachable => self.bytes.push(UNREACHABLE),
            Inst::Return => self.bytes.push(RETURN),
            Inst::Caught(handler) => self.start_handler(handler),
            Inst::Throw(tag) => self.indexed(THROW, indices.tags.of(tag)),
            Inst::ThrowRef => self.bytes.push(THROW_REF),
            Inst::Rethrow(handler) => self.indexed(RETHROW, self.level - self.clause_levels[&handler]),
            Inst::Block(label) => self.block(label),
            Inst::Loop(label) => self.open(LOOP, label),
            Inst::If(label) => self.open(IF, label),
            Inst::Else(label) if self.code.scopes[label].role == Role::Plain => self.bytes.push(ELSE),
            Inst::Else(_) => {}
            Inst::End(label) => {
                self.level -= 1;
                match self.code.scopes[label].role {
                    Role::Delegate(target) => self.indexed(DELEGATE, self.depth(target)),
                    _ => self.bytes.push(END),
                }
            }
            Inst::Br(label) => self.indexed(BR, self.depth(label)),
            Inst::BrIf(label) => self.indexed(BR_IF, self.depth(label)),
            Inst::BrOnNull(label, _) => self.indexed(BR_ON_NULL, self.depth(label)),
            Inst::BrOnNonNull(label) => self.indexed(BR_ON_NON_NULL, self.depth(label)),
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
        self.bytes.push(opcode);
        let (scope, func) = (self.code.scopes[label], self.source.func);
        let caught = if let Role::Landing(handler) = scope.role { func.landing(handler) } else { None };
        let mut types =
            caught.map_or(&[][..], |quad| quad.defs).iter().map(|&def| machine(func.type_of(def)));
        if types.len() > 1 {
            let (position, ty) = (self.bytes.len() as u32, Filling::Results(types.collect()));
            return self.holes.push(Hole { position, ty, is_signed: true });
        }
        match scope.result.or(types.next()) {
            Some(ty) => self.value_type(ty),
            None => self.bytes.push(EMPTY_TYPE),
        }
    }

    fn block(&mut self, label: Label) {
        let Code { scopes, tables, .. } = self.code;
        match scopes[label].role {
            Role::Plain | Role::Landing(_) => self.open(BLOCK, label),
            Role::Try(..) | Role::Delegate(_) => self.open(TRY, label),
            Role::TryTable(start, end) => {
                self.open(TRY_TABLE, label);
                self.number(end - start);
                for &landing in &tables[start as usize..end as usize] {
                    let Role::Landing(handler) = scopes[landing].role else { continue };
                    // The depth counts from outside the `try_table`.
                    self.clause(handler, self.depth(landing) - 1).encode(&mut self.bytes);
                }
            }
        }
    }

    fn clause(&self, handler: Block, label: u32) -> Catch {
        let handles = handles(self.source.func, handler);
        let takes_exception =
            Inst::Caught(handler).arity(self.source).1 > payload(self.source.decls, handles).len();
        match (handles, takes_exception) {
            (Handles::Tag(tag), false) => Catch::One { tag: self.plan.indices.tags.of(tag), label },
            (Handles::Tag(tag), true) => Catch::OneRef { tag: self.plan.indices.tags.of(tag), label },
            (_, false) => Catch::All { label },
            (_, true) => Catch::AllRef { label },
        }
    }

    fn start_handler(&mut self, handler: Block) {
        if self.source.features.is_legacy() {
            self.clause_levels.insert(handler, self.level);
            match handles(self.source.func, handler) {
                Handles::Tag(tag) => self.indexed(CATCH, self.plan.indices.tags.of(tag)),
                _ => self.bytes.push(CATCH_ALL),
            }
        }
    }

    fn object(&mut self, object: Object) {
        let decls = &self.plan.module.decls;
        let pick = |id, on_record, on_array| match decls.types[id].shape {
            Shape::Record(_) => (on_record, id, true),
            _ => (on_array, id, false),
        };
        let (opcode, id, is_record) = match object {
            Object::New(id, _) => pick(id, gc::STRUCT_NEW, gc::ARRAY_NEW_FIXED),
            Object::NewArray(id) => (gc::ARRAY_NEW, id, false),
            Object::NewDefault(id) => pick(id, gc::STRUCT_NEW_DEFAULT, gc::ARRAY_NEW_DEFAULT),
            Object::Read(member) => {
                let form = decls.field(member).packing.map_or(0, |_| if member.signed { 1 } else { 2 });
                pick(member.owner, gc::STRUCT_GET + form, gc::ARRAY_GET + form)
            }
            Object::Write(member) => pick(member.owner, gc::STRUCT_SET, gc::ARRAY_SET),
            Object::Length => return self.bytes.extend([GC_PREFIX, gc::ARRAY_LEN]),
            Object::Same => return self.bytes.push(REF_EQ),
            Object::Test(ty) => return self.with_reference(gc::REF_TEST, ty),
            Object::Cast { .. } if object.is_null_check() => return self.bytes.push(REF_AS_NON_NULL),
            Object::Cast { to, .. } => return self.with_reference(gc::REF_CAST, to),
            Object::CastTarget(signature) => {
                self.bytes.extend([GC_PREFIX, gc::REF_CAST]);
                return self.hole(Named::signature(decls, signature), true);
            }
        };
        self.bytes.extend([GC_PREFIX, opcode]);
        self.hole(Named::Declared(id), false);
        match object {
            Object::New(_, count) if !is_record => self.number(count),
            Object::Read(member) | Object::Write(member) if is_record => self.number(member.index.into()),
            _ => {}
        }
    }

    fn with_reference(&mut self, opcode: u8, ty: Type) {
        self.bytes.extend([GC_PREFIX, opcode + u8::from(ty.is_nullable())]);
        self.heap_type(ty);
    }

    fn value_type(&mut self, ty: Type) {
        match ty.declared() {
            Some(_) => {
                self.bytes.push(if ty.is_nullable() { NULLABLE_REFERENCE } else { REFERENCE });
                self.heap_type(ty);
            }
            None => self.undeclared(ty).encode(&mut self.bytes),
        }
    }

    fn heap_type(&mut self, ty: Type) {
        if let Some(id) = ty.declared() {
            self.hole(Named::Declared(id), true);
        } else if let ValType::Ref(reference) = self.undeclared(ty) {
            reference.heap_type.encode(&mut self.bytes);
        }
    }

    fn undeclared(&self, ty: Type) -> ValType {
        types::to_wasm(ty, self.plan.features.typed_references, |_| {
            unreachable!("a declared type gets a hole")
        })
    }

    fn hole(&mut self, ty: Named, is_signed: bool) {
        self.holes.push(Hole { position: self.bytes.len() as u32, ty: Filling::Named(ty), is_signed });
    }

    #[inline]
    fn depth(&self, label: Label) -> u32 {
        self.level - self.levels[label.index()]
    }

    fn call(&mut self, [direct, of_table, of_reference]: [u8; 3], callee: Callee) {
        let (opcode, signature) = match callee {
            Callee::Direct(id) => return self.indexed(direct, self.plan.indices.functions.of(id)),
            Callee::Table(_, signature) => (of_table, signature),
            Callee::Ref(signature) => (of_reference, signature),
        };
        self.bytes.push(opcode);
        self.hole(Named::signature(&self.plan.module.decls, signature), false);
        if let Callee::Table(table, _) = callee {
            self.number(table.0.into());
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
