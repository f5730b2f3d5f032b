//! Looks into the objects that constant globals hold.
//!
//! ```text
//! global v: const Table = new Table(func f)    =>
//! p = @v                                             p = @v
//! m = p.method                                       m = func f
//! ```
//!
//! A constant global has one value for ever, and an immutable field or element has the value that its object was
//! made with. So a read of one gives what the initialiser says: a literal, a function or another global. An object
//! that is made inside another has an identity and no name, so its read stays, though reads of its own fields fold.
//! A global that is a copy of another, or of a function, is read at the source.
//!
//! A reference is followed through copies and casts of registers that have just one source, since reading such a
//! register gives that value or faults. The casts stay, and still fail if they did.

use quad_ir::{
    Const, Declarations, FuncId, Function, GlobalId, GlobalSource, Init, InitStep, Member, Module, Op,
    Operand, Quad, Reg, SecondaryMap, Shape, Type, TypeId,
};

use super::{Source, edit_bodies, name, sources};
use crate::{Context, ModuleContext, ModulePass};

/// The `const-objects` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConstObjects;

impl ModulePass for ConstObjects {
    const NAME: &'static str = "const-objects";
    const SUMMARY: &'static str = "Replace reads of the immutable fields of constant globals by their values";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let constants = Constants::new(&module.decls);
        let has_news = |(id, value): (GlobalId, &Value)| match *value {
            Value::Global(source) => source != id || constants.held[id].is_some(),
            Value::Func(_) | Value::Literal(_) => true,
            Value::Object(_) | Value::Unknown => false,
        };
        if constants.globals.iter().any(has_news) {
            edit_bodies(module, cx, |func, cx| constants.fold(func, cx));
        }
        Ok(())
    }
}

/// What a constant expression gives.
#[derive(Clone, Copy, Default)]
enum Value {
    #[default]
    Unknown,
    Literal(Const),
    Func(FuncId),
    /// That of a constant global which is no copy.
    Global(GlobalId),
    /// An object that no global holds, by its position among the objects.
    Object(usize),
}

struct Object {
    ty: TypeId,
    /// Its fields or elements. There are none for an array that repeats one value.
    members: Vec<Value>,
    length: Option<i64>,
}

#[derive(Default)]
struct Constants {
    globals: SecondaryMap<GlobalId, Value>,
    /// The object that each global is the name of.
    held: SecondaryMap<GlobalId, Option<usize>>,
    objects: Vec<Object>,
}

impl Constants {
    fn new(decls: &Declarations) -> Constants {
        let mut constants = Constants::default();
        let constant_globals = || decls.globals.iter().filter(|(_, global)| !global.mutable);
        constant_globals().for_each(|(id, _)| constants.globals[id] = Value::Global(id));
        for (id, global) in constant_globals() {
            let GlobalSource::Defined(init) = &global.source else { continue };
            match constants.evaluate(init, decls) {
                Some(Value::Object(object)) => constants.held[id] = Some(object),
                Some(Value::Unknown) | None => {}
                Some(value) => constants.globals[id] = value,
            }
        }
        constants
    }

    fn evaluate(&mut self, init: &Init, decls: &Declarations) -> Option<Value> {
        let mut stack = Vec::new();
        for step in init.steps() {
            let operands = stack.split_off(stack.len().checked_sub(arity(step, decls))?);
            let mut make = |ty, members, length| {
                self.objects.push(Object { ty, members, length });
                Value::Object(self.objects.len() - 1)
            };
            stack.push(match (step, &operands[..]) {
                (InitStep::Const(value), _) => Value::Literal(value),
                (InitStep::Func(id), _) => Value::Func(id),
                (InitStep::Global(id), _) => self.globals[id],
                (InitStep::New(ty, count), _) => make(ty, operands, Some(count.into())),
                (InitStep::NewArray(ty), &[_, Value::Literal(length)]) => {
                    make(ty, Vec::new(), length.as_integer())
                }
                _ => Value::Unknown,
            });
        }
        stack.pop()
    }

    fn object(&self, value: Value) -> Option<&Object> {
        match value {
            Value::Global(id) => self.held[id].map(|object| &self.objects[object]),
            Value::Object(object) => Some(&self.objects[object]),
            _ => None,
        }
    }

    fn fold(&self, func: &mut Function, cx: &mut Context<'_>) {
        let reads_one =
            |quad: Quad<'_>| matches!(quad.op, Op::GetGlobal(id) if !cx.decls().globals[id].mutable);
        if !func.all_quads().any(reads_one) {
            return;
        }
        let (sources, decls) = (sources(func), cx.decls());
        let mut known: SecondaryMap<Reg, Value> = SecondaryMap::new();
        for id in func.quad_ids() {
            let quad = func.quad(id);
            let Some((def, value)) = quad.def().zip(self.result(func, quad, &known, decls)) else { continue };
            if let Source::Result(..) = sources[def] {
                known[def] = value;
            }
            let (op, ty, literal) = match value {
                Value::Literal(literal) => (Op::Copy, literal.ty(), Some(literal)),
                Value::Func(target) => (Op::FuncRef(target), decls.reference_type(target), None),
                Value::Global(source) => (Op::GetGlobal(source), decls.globals[source].ty, None),
                Value::Object(_) | Value::Unknown => continue,
            };
            let is_read = !matches!(quad.op, Op::Copy | Op::Cast(..) | Op::GetGlobal(_));
            let is_copy = matches!(quad.op, Op::GetGlobal(_)) && op != quad.op;
            if (is_read || is_copy) && decls.is_subtype(ty, func.type_of(def)) {
                cx.explain(func, id, |show| {
                    let value = match value {
                        Value::Func(target) => format!("func {}", name(decls, target)),
                        Value::Global(source) => format!("@{}", decls.globals[source].name),
                        _ => literal.map(|it| show.constant(it)).unwrap_or_default(),
                    };
                    format!("this reads a constant, which was made with `{value}`")
                });
                cx.count("reads replaced", 1);
                let literal: Option<Operand> = literal.map(|it| func.literal(it));
                func.replace(id, op, &[def], literal.as_slice());
            }
        }
    }

    /// What `quad` gives, if that is known. A read that has a value cannot fail.
    fn result(
        &self,
        func: &Function,
        quad: Quad<'_>,
        known: &SecondaryMap<Reg, Value>,
        decls: &Declarations,
    ) -> Option<Value> {
        let subject = || Some(known[quad.operands[0].reg()?]);
        match quad.op {
            Op::GetGlobal(id) => Some(self.globals[id]),
            Op::Copy | Op::Cast(..) => subject(),
            Op::GetField(member) => self.object(subject()?)?.read(member, member.index.into(), decls),
            Op::GetElement(member) => {
                self.object(subject()?)?.read(member, func.integer(quad.operands[1])?.try_into().ok()?, decls)
            }
            Op::Length(_) => {
                let array = self
                    .object(subject()?)
                    .filter(|it| matches!(decls.types[it.ty].shape, Shape::Array(_)))?;
                Some(Value::Literal(Const::integer(Type::INT, array.length?)))
            }
            Op::Test(ty) => {
                let exact = decls.reference_to(self.object(subject()?)?.ty, false);
                Some(Value::Literal(Const::bool(decls.is_subtype(exact, ty))))
            }
            _ => None,
        }
    }
}

impl Object {
    fn read(&self, member: Member, position: usize, decls: &Declarations) -> Option<Value> {
        let field = decls.field(member);
        if field.is_mutable || !decls.ancestors(self.ty).any(|id| id == member.owner) {
            return None;
        }
        match (*self.members.get(position)?, field.packing) {
            (value, None) => Some(value),
            (Value::Literal(value), Some(width)) => {
                let (spare, bits) = (32 - 8 * width.bytes(), value.as_integer()? as i32);
                let kept =
                    if member.signed { bits << spare >> spare } else { bits & (u32::MAX >> spare) as i32 };
                Some(Value::Literal(Const::int(kept)))
            }
            _ => None,
        }
    }
}

/// How many values a step takes.
fn arity(step: InitStep, decls: &Declarations) -> usize {
    match step {
        InitStep::Const(_) | InitStep::Global(_) | InitStep::Func(_) => 0,
        InitStep::Compute(_) | InitStep::NewArray(_) => 2,
        InitStep::New(_, count) => count as usize,
        InitStep::Intrinsic(id) => decls.intrinsics[id].signature.params.len(),
    }
}
