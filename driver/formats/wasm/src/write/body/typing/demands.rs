//! Which instruction takes each value on the stack, and as what type.

use quad_ir::{Callee, Handles, Heap, Operator, Shape, Type};

use crate::exceptions::payload;
use crate::types;
use crate::write::body::inst::{Code, Inst, Label, Object, Source, Var};

/// What is asked of the reference that one instruction pushes.
#[derive(Clone, Copy)]
pub struct Demand {
    /// The position of that instruction, and of the one that takes the reference.
    pub producer: usize,
    pub consumer: usize,
    /// The widest type that will do.
    pub wanted: Type,
    /// Whether the consumer traps if it is null.
    pub traps_on_null: bool,
}

/// The demands on references, in the order of their consumers. `type_of` gives the type of a variable's local.
pub fn demands(source: Source<'_>, code: &Code, type_of: impl Fn(Var) -> Type) -> Vec<Demand> {
    let mut this = Walker { stack: Vec::new(), floors: vec![0], demands: Vec::new(), position: 0 };
    let mut wanted = Vec::new();
    let result = |label: Label| code.scopes[label].result;
    for (position, &inst) in code.insts.iter().enumerate() {
        this.position = position;
        wanted.clear();
        let (pops, mut pushes) = inst.arity(source);
        match inst {
            Inst::Nothing => continue,
            Inst::Set(var) | Inst::Tee(var) => wanted.push(type_of(var)),
            Inst::Else(label) | Inst::End(label) => wanted.extend(result(label)),
            Inst::Br(label) if code.carries(label) => wanted.extend(result(label)),
            Inst::BrOnNull(_, ty) => wanted.push(ty.with_null(true)),
            Inst::BrOnNonNull(label) => wanted.extend(result(label).map(|ty| ty.with_null(true))),
            Inst::BrIf(label) if code.carries(label) => {
                wanted.extend(result(label).into_iter().chain([Type::INT]));
                pushes = 1;
            }
            _ => operand_types(source, inst, &mut wanted),
        }
        // Of the other operands nothing is asked.
        wanted.resize(wanted.len().max(pops), Type::INT);
        this.take(&wanted, checked_operand(inst, pops));
        match inst {
            Inst::Block(_) | Inst::Loop(_) | Inst::If(_) => this.floors.push(this.stack.len()),
            Inst::End(label) => {
                this.clear_scope();
                this.floors.pop();
                pushes = usize::from(result(label).is_some());
            }
            Inst::Else(_) => this.clear_scope(),
            _ if inst.diverges() => this.clear_scope(),
            _ => {}
        }
        this.stack.extend(std::iter::repeat_n(position, pushes));
    }
    this.position = code.insts.len();
    this.take(source.results, None);
    this.demands
}

struct Walker {
    /// The producer of each value.
    stack: Vec<usize>,
    /// The height of the stack at the start of each open scope.
    floors: Vec<usize>,
    demands: Vec<Demand>,
    position: usize,
}

impl Walker {
    /// Pops values. Where the code cannot be reached there may be too few.
    fn take(&mut self, wanted: &[Type], checked: Option<usize>) {
        let available = self.stack.len() - self.floors.last().unwrap_or(&0);
        for (index, &wanted) in wanted.iter().enumerate().rev().take(available) {
            let (producer, consumer) = (self.stack.pop().expect("it is above the floor"), self.position);
            if wanted.as_managed().is_some() {
                self.demands.push(Demand {
                    producer,
                    consumer,
                    wanted,
                    traps_on_null: checked == Some(index),
                });
            }
        }
    }

    fn clear_scope(&mut self) {
        self.stack.truncate(*self.floors.last().unwrap_or(&0));
    }
}

/// Which of an instruction's operands it traps on if that is null.
fn checked_operand(inst: Inst, count: usize) -> Option<usize> {
    match inst {
        Inst::Object(Object::Read(_) | Object::Write(_) | Object::Length) => Some(0),
        Inst::Object(Object::Cast { to, may_fail: true, .. }) if !to.is_nullable() => Some(0),
        Inst::Call(Callee::Ref(_)) | Inst::TailCall(Callee::Ref(_)) => Some(count - 1),
        _ => None,
    }
}

/// Lists the types of an instruction's operands, up to its last reference.
fn operand_types(source: Source<'_>, inst: Inst, wanted: &mut Vec<Type>) {
    let decls = source.decls;
    match inst {
        Inst::Compute(Operator::Select, ty) => wanted.extend([ty; 2]),
        Inst::IsZero(ty) => wanted.push(types::top(ty)),
        Inst::SetGlobal(id) => wanted.push(decls.globals[id].ty),
        Inst::Intrinsic(id) => wanted.extend(&decls.intrinsics[id].signature.params),
        Inst::Throw(tag) => wanted.extend(payload(decls, Handles::Tag(tag))),
        Inst::ThrowRef => wanted.push(Type::EXNREF),
        Inst::Return => wanted.extend(source.results),
        Inst::Call(callee) | Inst::TailCall(callee) => {
            let signature = decls.callee_signature(callee);
            wanted.extend(&signature.params);
            if let Callee::Ref(_) = callee {
                wanted.push(signature.declared.map_or(Type::FUNCREF, |id| decls.reference_to(id, true)));
            }
        }
        Inst::Object(object) => match object {
            Object::New(id, count) => match &decls.types[id].shape {
                Shape::Array(element) => wanted.resize(count as usize, element.ty),
                record => wanted.extend(record.fields().iter().map(|field| field.ty)),
            },
            Object::NewArray(id) => wanted.push(decls.types[id].shape.fields()[0].ty),
            Object::NewDefault(_) => {}
            Object::Read(member) => wanted.push(decls.reference_to(member.owner, true)),
            Object::Write(member) => {
                wanted.push(decls.reference_to(member.owner, true));
                wanted.resize(object.arity(decls).0 - 1, Type::INT);
                wanted.push(decls.field(member).ty);
            }
            Object::Length => wanted.push(Type::object(Heap::AnyArray, true)),
            Object::Same => wanted.extend([Type::object(Heap::Eq, true); 2]),
            Object::Cast { to, .. } if object.is_null_check() => wanted.push(to.with_null(true)),
            Object::Test(ty) | Object::Cast { to: ty, .. } => wanted.push(types::top(ty)),
            Object::CastTarget(_) => wanted.push(Type::FUNCREF),
        },
        _ => {}
    }
}
