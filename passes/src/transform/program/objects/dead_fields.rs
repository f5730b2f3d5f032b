//! Removes the fields that nothing reads, and makes those immutable that nothing writes.
//!
//! ```text
//! p = new Point(x, y)    =>    p = new Point(x)
//! q.y = 2                      check that q is not null
//! print p.x                    print p.x
//! ```
//!
//! An access through a reference of one type can meet only objects of that type and of those below it. So a type
//! keeps a field if it is read through that type or one above, or if a store through that type may reach a subtype
//! that reads it. A field that only some subtypes read moves down to those, after the fields that they inherit.

use quad_ir::{Declarations, Function, InitStep, Member, Module, Op, SecondaryMap, Shape, TypeId};

use super::{World, member_name, replace_with_null_check, through};
use crate::transform::program::{edit_bodies, scan_bodies};
use crate::{ModuleContext, ModulePass};

/// The `dead-fields` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeadFields;

impl ModulePass for DeadFields {
    const NAME: &'static str = "dead-fields";
    const SUMMARY: &'static str =
        "Remove the fields that nothing reads, and freeze those that nothing writes";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let Some(world) = World::new(module, cx.settings) else { return Ok(()) };
        let layouts = lay_out(&module.decls, &usage(module, &world), cx);
        edit_bodies(module, cx, |func, cx| rewrite_body(func, cx.decls(), &layouts));
        rewrite_inits(&mut module.decls, &layouts);
        for (id, decl) in module.decls.types.iter_mut() {
            if let Shape::Record(fields) = &mut decl.shape {
                *fields = pick(fields, &layouts[id]);
            }
            for (field, kept) in decl.shape.fields_mut().iter_mut().zip(&layouts[id]) {
                field.is_mutable = kept.is_mutable;
            }
        }
        Ok(())
    }
}

/// What is done to one field through references of one type, and of it or the types below it.
#[derive(Clone, Copy, Default)]
struct Usage {
    is_read: bool,
    is_written: bool,
    is_read_below: bool,
    is_written_below: bool,
}

fn usage(module: &Module, world: &World) -> SecondaryMap<TypeId, Vec<Usage>> {
    let (decls, mut usage) = (&module.decls, SecondaryMap::<TypeId, Vec<Usage>>::new());
    for (id, decl) in decls.types.iter() {
        let is_read = world.is_fixed(id) || matches!(decl.shape, Shape::Array(_));
        let unseen = |it: &quad_ir::Field| Usage {
            is_read,
            is_written: it.is_mutable && world.is_fixed(id),
            ..Usage::default()
        };
        usage[id] = decl.shape.fields().iter().map(unseen).collect();
    }
    let accesses = scan_bodies(module, |_, func, found| {
        for quad in func.all_quads() {
            let member = quad.op.member().map(|it| through(decls, it, func.type_of(quad.operands[0])));
            found.extend(member.map(|member| (member, quad.op.is_store())));
        }
    });
    for (member, is_store) in accesses {
        let usage = &mut usage[member.owner][usize::from(member.index)];
        *if is_store { &mut usage.is_written } else { &mut usage.is_read } = true;
    }
    for (id, decl) in decls.types.iter().rev() {
        for index in 0..usage[id].len() {
            let own = &mut usage[id][index];
            own.is_read_below |= own.is_read;
            own.is_written_below |= own.is_written;
            let own = *own;
            if let Some(above) = decl.supertype.and_then(|above| usage[above].get_mut(index)) {
                above.is_read_below |= own.is_read_below;
                above.is_written_below |= own.is_written_below;
            }
        }
    }
    usage
}

#[derive(Clone, Copy)]
struct Kept {
    old_index: usize,
    is_mutable: bool,
}

/// The fields that each type keeps, in their new order.
type Layouts = SecondaryMap<TypeId, Vec<Kept>>;

fn lay_out(
    decls: &Declarations,
    usage: &SecondaryMap<TypeId, Vec<Usage>>,
    cx: &mut ModuleContext<'_>,
) -> Layouts {
    let mut layouts = Layouts::new();
    for (id, decl) in decls.types.iter() {
        let mut layout = decl.supertype.map_or(Vec::new(), |above| layouts[above].clone());
        let mut is_inherited = vec![false; usage[id].len()];
        layout.iter().for_each(|kept| is_inherited[kept.old_index] = true);
        for (old_index, usage) in usage[id].iter().enumerate().filter(|&(index, _)| !is_inherited[index]) {
            let name = || member_name(decls, id, old_index);
            if usage.is_read || usage.is_written && usage.is_read_below {
                layout.push(Kept { old_index, is_mutable: usage.is_written_below });
                if decl.shape.fields()[old_index].is_mutable && !usage.is_written_below {
                    cx.explain(|| format!("nothing writes `{}` once the object is made", name()));
                    cx.count("fields made immutable", 1);
                }
            } else {
                cx.explain(|| format!("nothing reads `{}` through this type or one above it", name()));
                cx.count("fields removed", 1);
            }
        }
        layouts[id] = layout;
    }
    layouts
}

fn pick<T: Clone>(items: &[T], layout: &[Kept]) -> Vec<T> {
    layout.iter().map(|kept| items[kept.old_index].clone()).collect()
}

fn is_record(decls: &Declarations, id: TypeId) -> bool {
    matches!(decls.types[id].shape, Shape::Record(_))
}

fn rewrite_body(func: &mut Function, decls: &Declarations, layouts: &Layouts) {
    let position = |member: Member| {
        let mut layout = layouts[member.owner].iter();
        // Most fields stay where they are, which spares a wide record the search.
        let stays =
            layout.clone().nth(member.index.into()).is_some_and(|it| it.old_index == member.index.into());
        if stays {
            Some(member.index)
        } else {
            layout.position(|it| it.old_index == member.index.into()).map(|it| it as u16)
        }
    };
    for id in func.quad_ids() {
        let quad = func.quad(id);
        match quad.op {
            Op::New(ty) if is_record(decls, ty) => {
                func.replace(id, quad.op, &[quad.defs[0]], &pick(quad.operands, &layouts[ty]));
            }
            Op::GetField(old) | Op::SetField(old) => {
                let access = if quad.op.is_store() { Op::SetField } else { Op::GetField };
                let owners = [old, through(decls, old, func.type_of(quad.operands[0]))];
                match owners
                    .into_iter()
                    .find_map(|member| Some(Member { index: position(member)?, ..member }))
                {
                    Some(member) => func.set_op(id, access(member)),
                    None if func.type_of(quad.operands[0]).is_nullable() => {
                        replace_with_null_check(func, id, old)
                    }
                    None => func.remove(id),
                }
            }
            _ => {}
        }
    }
}

/// Initial values have no effects, so the operands of a field can go with it.
fn rewrite_inits(decls: &mut Declarations, layouts: &Layouts) {
    decls.edit_inits(|decls, steps| {
        // Where in `steps` each value on the stack starts.
        let mut starts = Vec::new();
        for mut step in std::mem::take(steps) {
            let operands = starts.split_off(starts.len() - step.operand_count(decls));
            let start = operands.first().copied().unwrap_or(steps.len());
            if let InitStep::New(ty, count) = &mut step
                && is_record(decls, *ty)
                && !layouts[*ty].iter().map(|kept| kept.old_index).eq(0..operands.len())
            {
                let ends = operands.iter().skip(1).copied().chain([steps.len()]);
                let spans: Vec<_> =
                    operands.iter().zip(ends).map(|(&from, to)| from - start..to - start).collect();
                let old = steps.split_off(start);
                steps.extend(pick(&spans, &layouts[*ty]).into_iter().flat_map(|span| &old[span]));
                *count = layouts[*ty].len() as u32;
            }
            starts.push(start);
            steps.push(step);
        }
    });
}
