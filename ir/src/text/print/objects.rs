//! Spells the quads on objects and exceptions.

use super::literal::{write_constant, write_name};
use super::types::{write_tag_name, write_type, write_type_name};
use super::{Printer, write_list};
use crate::text::words::FAILURES;
use crate::{Const, Handles, Member, Op, Quad, Type, TypeId};

impl Printer<'_> {
    pub(super) fn write_object_operation(self, out: &mut String, quad: Quad<'_>) {
        let (decls, count) = (self.decls, quad.operands.len());
        match quad.op {
            Op::New(id) => {
                out.push_str("new ");
                write_type_name(out, decls, id);
                self.write_applied(out, "", quad, count);
            }
            Op::NewArray(id, _) => {
                out.push_str("new ");
                write_type_name(out, decls, id);
                self.write_index(out, quad, 1);
                let value = quad.operands.first().and_then(|&value| self.func.constant(value));
                if value.is_none_or(|value| value != Const::zero(value.ty())) {
                    out.push_str(" of ");
                    self.write_nth(out, quad, 0);
                }
            }
            Op::GetField(member) | Op::SetField(member) | Op::GetElement(member) | Op::SetElement(member) => {
                self.write_access(out, quad, member)
            }
            Op::Length(_) => self.write_applied(out, "length", quad, count),
            Op::Test(ty) | Op::Cast(ty, _) => {
                self.write_nth(out, quad, 0);
                out.push_str(if quad.op == Op::Test(ty) { " is " } else { " as " });
                write_type(out, decls, ty);
            }
            Op::Caught(Handles::Any) => out.push_str("caught any"),
            Op::Caught(Handles::Tag(tag)) => {
                out.push_str("caught ");
                write_tag_name(out, &decls.tags[tag].name);
            }
            Op::Caught(Handles::Instance(id)) => {
                let name = &decls.types[id].name;
                let is_taken = name == "any" || decls.tags.values().any(|tag| tag.name == *name);
                out.push_str(if is_taken { "caught type " } else { "caught " });
                write_type_name(out, decls, id);
            }
            Op::Throw(tag, handlers) => {
                out.push_str("throw ");
                match tag.expand() {
                    Some(tag) => {
                        write_name(out, &decls.tags[tag].name);
                        self.write_applied(out, "", quad, count);
                    }
                    None => self.write_nth(out, quad, 0),
                }
                let handlers = self.func.targets(handlers);
                out.push_str(if handlers.is_empty() { "" } else { " catch " });
                write_list(out, handlers, |out, &handler| self.write_block(out, handler));
            }
            _ => unreachable!("the other quads have nothing to do with objects"),
        }
    }

    /// The type of the object's register, if that shows that it has `member`.
    pub(super) fn own_type(self, quad: Quad<'_>, member: Member) -> Option<TypeId> {
        let own = self.func.type_of(quad.operands.first()?.reg()?).declared()?;
        self.decls.ancestors(own).any(|id| id == member.owner).then_some(own)
    }

    fn write_access(self, out: &mut String, quad: Quad<'_>, member: Member) {
        let own = self.own_type(quad, member);
        if own.is_some() || self.is_brief {
            self.write_nth(out, quad, 0);
        } else {
            let is_nullable = quad.operands.first().is_some_and(|&it| self.func.type_of(it).is_nullable());
            self.write_ascribed(out, quad, 0, self.decls.reference_to(member.owner, is_nullable));
        }
        if matches!(quad.op, Op::GetField(_) | Op::SetField(_)) {
            out.push('.');
            write_name(out, &self.decls.field(Member { owner: own.unwrap_or(member.owner), ..member }).name);
        } else {
            self.write_index(out, quad, 1);
        }
        out.push_str(if member.signed { " signed" } else { "" });
        if quad.op.is_store() {
            out.push_str(" = ");
            self.write_nth(out, quad, quad.operands.len().saturating_sub(1));
        }
    }

    /// Writes `(operand: ty)`.
    pub(super) fn write_ascribed(self, out: &mut String, quad: Quad<'_>, index: usize, ty: Type) {
        out.push('(');
        match quad.operands.get(index).and_then(|&operand| self.func.constant(operand)) {
            Some(value) => write_constant(out, value, true),
            None => self.write_nth(out, quad, index),
        }
        out.push_str(": ");
        write_type(out, self.decls, ty);
        out.push(')');
    }

    /// Says what a quad does when it fails, if that is not what the module's usually do.
    #[inline]
    pub(super) fn write_failure(self, out: &mut String, quad: Quad<'_>) {
        if let Some(own) = quad.op.on_failure().filter(|&own| own != self.decls.usual_failure()) {
            out.extend(FAILURES.iter().filter(|it| it.1 == own).flat_map(|it| [" else ", it.0]));
        }
    }
}
