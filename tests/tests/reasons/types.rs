//! What the passes that change declared types say, against the values that runs see and a scan of every body.

use quad_ir::interp::{Kind as ObjectKind, Value};
use quad_ir::{Declarations, Function, Member, Op, Quad, Shape, TypeId};

use crate::claim::{Claim, all, given};
use crate::objects::is_of_type;
use crate::runs::Event;
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    // object-flow
    ("no run of the program gets here", |c| {
        let id = c.quad().id;
        // A line's implicit jump may be what is meant, so only a line that went is judged.
        let is_cut = c.is_removed(id) || c.after().op(id) == Op::Trap;
        is_cut.then(|| c.own_calls().flat_map(|call| &call.events).all(|event| event.quad != id))
    }),
    ("the program gives `{}` no value but {}", |c| {
        let position = c.quad().operands.iter().position(|it| it.reg().is_some() && it.reg() == c.reg(0))?;
        c.each_time(|event| Some(is_spelled(c, 1, event.operands[position].as_ref()?)))
    }),
    ("all that the program lets this give is {}", |c| {
        let events = c.own_calls().flat_map(|call| &call.events).filter(|event| event.quad == c.quad().id);
        all(events.map(|event| match (event.result()?, c.parts[0].strip_prefix('`')) {
            (value, None) => Some(is_spelled(c, 0, value)),
            (Value::Func(name), Some(named)) if named.starts_with("func ") => {
                Some(named == format!("func {name}`"))
            }
            (value, Some(named)) => {
                let name = named.trim_matches(['@', '`']);
                is_of_type(c, value, c.output.decls.globals.values().find(|it| it.name == name).unwrap().ty)
            }
        }))
    }),
    ("all that reaches this cast is of its type", |c| {
        let Op::Cast(ty, _) = c.quad().op else { return Some(false) };
        c.each_time(|event| is_of_type(c, event.operands[0].as_ref()?, ty))
    }),
    ("every run of the program goes the same way here", |c| {
        let Op::Jump(target) = c.after().op(c.quad().id) else { return Some(false) };
        c.in_runs(|call, at| Some(c.func().block_of(call.events.get(at + 1)?.quad) == target))
    }),
    ("`{}` is given only values of type `{}`", |c| {
        let decls = &c.output.decls;
        let global = decls.globals.iter().find(|(_, it)| c.parts[0].strip_prefix('@') == Some(&it.name));
        let field = global.is_none().then(|| field(decls, c.parts[0]));
        let ty = field.map_or_else(
            || global.unwrap().1.ty,
            |(owner, index)| decls.types[owner].shape.fields()[index].ty,
        );
        let verdict = each_event(c, |op, event| {
            let value = match (op, field) {
                (Op::SetGlobal(id), None) if id == global?.0 => &event.operands[0],
                (Op::New(id), Some((owner, index))) if is_within(decls, id, owner) => {
                    event.operands.get(index)?
                }
                (Op::SetField(member) | Op::SetElement(member), Some(field))
                    if touches(c, member, event, field) =>
                {
                    event.operands.last()?
                }
                _ => return None,
            };
            is_of_type(c, value.as_ref()?, ty)
        });
        given(decls.type_name(ty) == c.parts[1], verdict)
    }),
    // dead-fields
    ("nothing reads `{}` through this type or one above it", |c| {
        let (decls, (owner, index)) = (&c.module.decls, field(&c.module.decls, c.parts[0]));
        let reads = |(func, quad): (&Function, Quad<'_>)| {
            let Op::GetField(member) = quad.op else { return false };
            let own =
                func.type_of(quad.operands[0]).declared().filter(|&it| is_within(decls, it, member.owner));
            usize::from(member.index) == index && is_within(decls, owner, own.unwrap_or(member.owner))
        };
        Some(!quads(c).any(reads))
    }),
    ("nothing writes `{}` once the object is made", |c| {
        let field = field(&c.module.decls, c.parts[0]);
        let writes = |op: Op, event: &Event| {
            op.is_store() && op.member().is_some_and(|it| touches(c, it, event, field))
        };
        each_event(c, |op, event| Some(!writes(op, event)))
    }),
    // merge-types
    ("nothing that may fail tells `{}` from `{}`", |c| {
        let (decls, pair) = (&c.module.decls, [0, 1].map(|part| named(&c.module.decls, c.parts[part])));
        // A test that its operand's type settles tells nothing.
        let tells = |(func, quad): (&Function, Quad<'_>)| {
            let Op::Test(ty) = quad.op else { return false };
            let [first, second] = pair.map(|id| decls.is_subtype(decls.reference_to(id, false), ty));
            first != second && !decls.is_subtype(func.type_of(quad.operands[0]), ty.with_null(true))
        };
        let [first, second] = pair.map(|id| decls.types[id].shape.fields().len());
        Some(first == second && !quads(c).any(tells))
    }),
    // merge-functions
    ("nothing tells a reference to `{}` from one to `{}`", |c| {
        let [first, second] = [0, 1].map(|part| c.function(part));
        let ops = |id| {
            Vec::from_iter(c.module.body(id).unwrap().all_quads().map(|it| std::mem::discriminant(&it.op)))
        };
        let functions = &c.module.decls.functions;
        Some(functions[first].signature == functions[second].signature && ops(first) == ops(second))
    }),
];

/// A null is the same whatever its type.
fn is_spelled(c: &Claim<'_>, part: usize, value: &Value) -> bool {
    c.spells(part, value) || c.parts[part].contains("null") && value.to_string() == "null"
}

fn quads<'a>(c: &Claim<'a>) -> impl Iterator<Item = (&'a Function, Quad<'a>)> {
    c.module.functions().flat_map(|(_, func)| func.all_quads().map(move |quad| (func, quad)))
}

fn each_event(c: &Claim<'_>, check: impl Fn(Op, &Event) -> Verdict) -> Verdict {
    let events = c.calls.iter().flat_map(|call| call.events.iter().map(move |event| (call.func, event)));
    all(events.map(|(id, event)| check(c.module.body(id)?.op(event.quad), event)))
}

fn named(decls: &Declarations, name: &str) -> TypeId {
    decls.types.iter().find(|(_, decl)| decl.name == name).expect("the type exists").0
}

/// The type and the position of `Type.field` or `Type[]`.
fn field(decls: &Declarations, text: &str) -> (TypeId, usize) {
    let (owner, name) = text.rsplit_once(['.', '[']).unwrap();
    let owner = named(decls, owner);
    let Shape::Record(fields) = &decls.types[owner].shape else { return (owner, 0) };
    (owner, fields.iter().position(|it| it.name == name).expect("the field exists"))
}

fn is_within(decls: &Declarations, below: TypeId, above: TypeId) -> bool {
    decls.ancestors(below).any(|id| id == above)
}

/// Whether an access met this field of an object of this type, or of one below it.
fn touches(c: &Claim<'_>, member: Member, event: &Event, (owner, index): (TypeId, usize)) -> bool {
    let Some(Value::Object { kind: ObjectKind::Instance(id), .. }) = event.operands[0] else { return false };
    let is_within = |above| is_within(&c.module.decls, id, above);
    usize::from(member.index) == index && is_within(owner) && is_within(member.owner)
}
