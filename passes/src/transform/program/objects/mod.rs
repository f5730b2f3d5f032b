//! Passes that change declared types, and so must see every use of them.
//!
//! `World` says which types those are. `object-flow` finds what reaches each place, `dead-fields` trims records,
//! and `merge-types` goes last, because a merged type tells the other two less.

mod dead_fields;
mod families;
mod flow;
mod merge_types;
mod world;

use quad_ir::{Declarations, Function, Heap, Managed, Member, Op, QuadId, Shape, Type, TypeId};

pub use dead_fields::DeadFields;
pub(super) use families::Families;
pub use flow::ObjectFlow;
pub use merge_types::MergeTypes;
use world::World;

/// The type of the family of `ty` with this heap type. Any other type is its own.
fn in_family(ty: Type, heap: Heap, is_nullable: bool) -> Type {
    ty.as_managed().map_or(ty, |managed| Managed { heap, is_nullable, ..managed }.into())
}

/// `member` as a member of the type of its object, if that is below its owner.
fn through(decls: &Declarations, member: Member, object: Type) -> Member {
    let own = object.declared().filter(|&own| decls.ancestors(own).any(|id| id == member.owner));
    Member { owner: own.unwrap_or(member.owner), ..member }
}

/// Replaces an access to a field by a quad that fails just as it does, and does nothing else.
fn replace_with_null_check(func: &mut Function, id: QuadId, member: Member) {
    let object = func.quad(id).operands[0];
    let checked = func.type_of(object).with_null(false);
    let unread = func.add_reg(checked);
    func.replace(id, Op::Cast(checked, member.on_failure), &[unread], &[object]);
}

/// A field as a reason shows it.
fn member_name(decls: &Declarations, owner: TypeId, index: usize) -> String {
    let decl = &decls.types[owner];
    match &decl.shape {
        Shape::Record(fields) => format!("{}.{}", decl.name, fields[index].name),
        _ => format!("{}[]", decl.name),
    }
}
