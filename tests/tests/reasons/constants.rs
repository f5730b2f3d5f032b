//! What the whole-program passes say of constant objects and of types, against runs and a scan of the module.

use quad_ir::{Callee, GlobalId, GlobalSource, InitStep, Module, Op, Operand, Quad, Type};

use crate::claim::{Claim, all, given};
use crate::runs::same;
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    ("this reads a constant, which was made with `{}`", |c| {
        let is_immutable = match c.quad().op {
            Op::GetGlobal(id) => !c.module.decls.globals[id].mutable,
            op => op.member().is_none_or(|member| !c.module.decls.field(member).is_mutable),
        };
        let is_literal = c.after().op(c.quad().id) == Op::Copy;
        let verdict = c.in_runs(|call, at| {
            let value = call.events[at].result()?;
            let mut runs =
                call.events.iter().filter(|it| it.quad == c.quad().id).filter_map(|it| it.result());
            Some(if is_literal { c.spells(0, value) } else { runs.all(|other| same(other, value)) })
        });
        given(is_immutable, verdict)
    }),
    ("nothing assigns `@{}`; made a constant `{}`", |c| {
        let (id, after) = (global(c), &c.output.decls);
        let is_as_said = !after.globals[id].mutable && after.type_name(after.globals[id].ty) == c.parts[1];
        Some(is_as_said && ops(c.module).all(|op| op != Op::SetGlobal(id)))
    }),
    ("only one initialiser uses `@{}`; moved there", |c| {
        let uses = c.module.decls.globals.values().filter(|other| {
            matches!(&other.source, GlobalSource::Defined(init) if init.steps().any(|it| it == InitStep::Global(global(c))))
        });
        Some(uses.count() == 1 && ops(c.module).all(|op| op != Op::GetGlobal(global(c))))
    }),
    ("parameter {} of `{}` is always `{}`", |c| {
        let callee = Some(Callee::Direct(c.function(1)));
        let ty = c.output.decls.signature(c.function(1)).params[c.number(0) - 1];
        only_gets(c, ty, |_, quad| (quad.op.callee() == callee).then(|| quad.operands[c.number(0) - 1]))
    }),
    ("result {} of `{}` is always `{}`", |c| {
        let ty = c.output.decls.signature(c.function(1)).results[c.number(0) - 1];
        only_gets(c, ty, |id, quad| {
            (id == c.function(1) && quad.op == Op::Return).then(|| quad.operands[c.number(0) - 1])
        })
    }),
];

fn global(c: &Claim<'_>) -> GlobalId {
    c.module.decls.globals.iter().find(|(_, it)| it.name == c.parts[0]).expect("the global exists").0
}

fn ops(module: &Module) -> impl Iterator<Item = Op> {
    module.functions().flat_map(|(_, func)| func.all_quads().map(|quad| quad.op))
}

/// The output verifies, so its types prove that each operand that `given_by` picks is a `ty`.
fn only_gets(
    c: &Claim<'_>,
    ty: Type,
    given_by: impl Fn(quad_ir::FuncId, Quad<'_>) -> Option<Operand> + Copy,
) -> Verdict {
    let decls = &c.output.decls;
    let fits = c.output.functions().flat_map(|(id, func)| {
        func.all_quads().map(move |quad| Some(decls.is_subtype(func.type_of(given_by(id, quad)?), ty)))
    });
    given(decls.type_name(ty) == c.parts[2] && quad_ir::verify(c.output).is_ok(), all(fits))
}
