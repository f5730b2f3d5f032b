//! What a module uses, and whether WebAssembly can hold it.

use quad_ir::{
    Callee, Declarations, Diagnostic, EntityRef, FuncId, Function, GlobalId, IntrinsicId, Module, Op,
    Operator, Origin, Quad, SecondaryMap, SigId, Type,
};
use rayon::prelude::*;

use super::body::needs_expansion;
use super::limits;
use crate::intrinsics;
use crate::notes::Features;

/// How often the code mentions each declaration.
#[derive(Default)]
pub struct Survey {
    pub functions: SecondaryMap<FuncId, u32>,
    pub globals: SecondaryMap<GlobalId, u32>,
    pub signatures: SecondaryMap<SigId, u32>,
    /// The functions whose reference is taken.
    pub referenced: Vec<FuncId>,
    /// Whether a function has an operator that is not one instruction.
    pub to_expand: SecondaryMap<FuncId, bool>,
    /// The encoding of each intrinsic that is used.
    pub intrinsics: SecondaryMap<IntrinsicId, Option<Vec<u8>>>,
}

/// What one function contributes.
#[derive(Default)]
struct Mentions {
    ops: Vec<Op>,
    needs_expansion: bool,
}

impl Survey {
    pub fn new(module: &Module, features: Features) -> Result<Survey, Vec<Diagnostic>> {
        let decls = &module.decls;
        check_declarations(decls)
            .and_then(|()| limits::check_declarations(module))
            .map_err(|error| vec![error])?;
        let functions: Vec<_> = module.functions().collect();
        let found: Vec<_> = functions.par_iter().map(|&(_, func)| mentions(func, decls, features)).collect();

        let (mut survey, mut errors) = (Survey::default(), Vec::new());
        for ((id, _), mentions) in functions.into_iter().zip(found) {
            match mentions.and_then(|mentions| survey.count(id, mentions, decls)) {
                Ok(()) => {}
                Err(error) => errors.push(Diagnostic {
                    message: format!("in `{}`: {}", decls.functions[id].name, error.message),
                    ..error
                }),
            }
        }
        survey.referenced.sort_unstable();
        survey.referenced.dedup();
        if errors.is_empty() { Ok(survey) } else { Err(errors) }
    }

    fn count(&mut self, id: FuncId, mentions: Mentions, decls: &Declarations) -> Result<(), Diagnostic> {
        self.to_expand[id] = mentions.needs_expansion;
        for op in mentions.ops {
            match (op, op.callee()) {
                (_, Some(Callee::Direct(callee))) => self.functions[callee] += 1,
                (_, Some(Callee::Table(_, signature))) => self.signatures[signature] += 1,
                (Op::GetGlobal(global) | Op::SetGlobal(global), _) => self.globals[global] += 1,
                (Op::FuncRef(target), _) => self.referenced.push(target),
                (Op::Intrinsic(id), _) if self.intrinsics[id].is_none() => {
                    let intrinsic = &decls.intrinsics[id];
                    let unknown = || {
                        lacks(&format!(
                            "instruction `{}`",
                            [&*intrinsic.name, &intrinsic.immediates].join(" ").trim()
                        ))
                    };
                    self.intrinsics[id] = Some(intrinsics::encode(intrinsic).ok_or_else(unknown)?);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn check_declarations(decls: &Declarations) -> Result<(), Diagnostic> {
    if decls.is_fragment {
        return Err(Diagnostic::error("a fragment cannot be written as WebAssembly")
            .with_hint("put the code in a `func`"));
    }
    let has_ref = |id: SigId| {
        let signature = &decls.signatures[id];
        signature.params.iter().chain(&signature.results).any(|ty| ty.is_ref())
    };
    let functions = decls.functions.values().map(|decl| (&decl.name, has_ref(decl.signature)));
    let globals = decls.globals.values().map(|global| (&global.name, global.ty.is_ref()));
    if let Some((name, _)) = functions.chain(globals).find(|&(_, has_ref)| has_ref) {
        return Err(lacks(&format!("`ref` type, which `{name}` has")));
    }
    let is_opaque = |decl: &&quad_ir::FuncDecl| matches!(decl.origin, Origin::Untranslated(_));
    match decls.functions.values().find(is_opaque) {
        Some(decl) if !decls.is_sealed => {
            Err(Diagnostic::error(format!("`{}` is untranslated, but the module is not sealed", decl.name)))
        }
        _ => Ok(()),
    }
}

fn mentions(func: &Function, decls: &Declarations, features: Features) -> Result<Mentions, Diagnostic> {
    let mut mentions = Mentions::default();
    let has_refs = (0..func.reg_bound()).any(|index| func.type_of(quad_ir::Reg::new(index)).is_ref());
    for quad in func.all_quads() {
        if let Some(what) = unwritable(func, quad, has_refs) {
            return Err(lacks(what).at(func.position(quad.id)));
        }
        if let Some(Callee::Table(_, signature)) = quad.op.callee() {
            limits::check_signature(&decls.signatures[signature], &"an indirect call")
                .map_err(|error| error.at(func.position(quad.id)))?;
        }
        match quad.op {
            Op::Call(_)
            | Op::TailCall(_)
            | Op::GetGlobal(_)
            | Op::SetGlobal(_)
            | Op::FuncRef(_)
            | Op::Intrinsic(_) => {
                mentions.ops.push(quad.op);
            }
            _ => mentions.needs_expansion |= needs_expansion(func, quad, features),
        }
    }
    Ok(mentions)
}

#[inline]
fn unwritable(func: &Function, quad: Quad<'_>, has_refs: bool) -> Option<&'static str> {
    let operand_type = || func.type_of(quad.operands[0]);
    match quad.op {
        Op::Alloc | Op::Free | Op::Load | Op::Store | Op::DataRef(_) => Some("object memory"),
        Op::Print => Some("`print`"),
        Op::Catch(_) => Some("`catch`"),
        Op::Call(Callee::Ref(_)) | Op::TailCall(Callee::Ref(_)) => {
            Some("call of a `funcref`, only of a table's entry")
        }
        Op::Compute(Operator::Eq | Operator::Ne) | Op::Branch { .. } if operand_type().is_nullable() => {
            let is_null_test = quad.operands.iter().any(|operand| operand.is_literal());
            (operand_type() != Type::FUNCREF || !is_null_test).then_some("comparison of references")
        }
        _ if has_refs
            && quad.uses().chain(quad.defs.iter().copied()).any(|reg| func.type_of(reg).is_ref()) =>
        {
            Some("`ref` type")
        }
        _ => None,
    }
}

fn lacks(what: &str) -> Diagnostic {
    Diagnostic::error(format!("WebAssembly has no {what}"))
}
