//! What a module uses, and whether WebAssembly can hold it.

use quad_ir::{
    Callee, Declarations, Diagnostic, Effects, EntitySet, Family, FuncId, Function, GlobalId, Handles, Init,
    InitStep, IntrinsicId, Module, Op, Operator, Origin, Quad, SecondaryMap, SigId, Type,
};
use quad_passes::analysis::Summaries;
use rayon::prelude::*;

use super::body::needs_expansion;
use super::limits;
use super::types::initial_values;
use crate::exceptions::handles;
use crate::intrinsics::{self, Encoding};
use crate::notes::Features;
use crate::types;

/// How often the code mentions each declaration.
#[derive(Default)]
pub struct Survey {
    pub functions: SecondaryMap<FuncId, u32>,
    pub globals: SecondaryMap<GlobalId, u32>,
    /// The signatures of indirect calls.
    pub called: EntitySet<SigId>,
    /// Whether anything needs typed references.
    pub is_typed: bool,
    /// The functions whose reference is taken.
    pub referenced: Vec<FuncId>,
    /// Whether a function has an operator that is not one instruction.
    pub to_expand: SecondaryMap<FuncId, bool>,
    /// Whether a function throws or catches.
    pub has_exceptions: SecondaryMap<FuncId, bool>,
    /// If any does, these tell which calls may throw.
    pub summaries: Option<Summaries>,
    /// The encoding of each intrinsic that is used.
    pub intrinsics: SecondaryMap<IntrinsicId, Option<Encoding>>,
}

/// What one function contributes.
#[derive(Default)]
struct Mentions {
    ops: Vec<Op>,
    needs_expansion: bool,
    is_typed: bool,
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
        for step in initial_values(decls).flat_map(Init::steps) {
            if let InitStep::Intrinsic(id) = step {
                errors.extend(survey.add_intrinsic(id, decls).err());
            }
        }
        if survey.has_exceptions.values().any(|&it| it) {
            survey.summaries = Some(Summaries::new(module));
            errors.extend(check_failures(module).err());
        }
        survey.is_typed |= declared_values(decls).any(|ty| !types::is_basic(ty));
        survey.referenced.sort_unstable();
        survey.referenced.dedup();
        if errors.is_empty() { Ok(survey) } else { Err(errors) }
    }

    fn count(&mut self, id: FuncId, mentions: Mentions, decls: &Declarations) -> Result<(), Diagnostic> {
        self.to_expand[id] = mentions.needs_expansion;
        self.is_typed |= mentions.is_typed;
        for op in mentions.ops {
            match (op, op.callee()) {
                (_, Some(Callee::Direct(callee))) => self.functions[callee] += 1,
                (_, Some(Callee::Table(_, signature) | Callee::Ref(signature))) => {
                    _ = self.called.insert(signature)
                }
                (Op::GetGlobal(global) | Op::SetGlobal(global), _) => self.globals[global] += 1,
                (Op::Catch(_) | Op::Throw(..), _) => self.has_exceptions[id] = true,
                (Op::FuncRef(target), _) => self.referenced.push(target),
                (Op::Intrinsic(id), _) => self.add_intrinsic(id, decls)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn add_intrinsic(&mut self, id: IntrinsicId, decls: &Declarations) -> Result<(), Diagnostic> {
        if self.intrinsics[id].is_none() {
            let intrinsic = &decls.intrinsics[id];
            let unknown = || {
                lacks(&format!(
                    "instruction `{}`",
                    [&*intrinsic.name, &intrinsic.immediates].join(" ").trim()
                ))
            };
            self.intrinsics[id] = Some(intrinsics::encode(intrinsic).ok_or_else(unknown)?);
        }
        Ok(())
    }
}

/// The types of what signatures, globals, tables and segments hold.
fn declared_values(decls: &Declarations) -> impl Iterator<Item = Type> {
    (decls.signatures.iter().flat_map(|(_, it)| it.params.iter().chain(&it.results).copied()))
        .chain(decls.globals.values().map(|global| global.ty))
        .chain(decls.tables.values().map(|table| table.element))
        .chain(decls.segments.elements.iter().map(|segment| segment.element))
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
    let tags = decls.tags.values().map(|tag| (&tag.name, has_ref(tag.signature)));
    let types = decls.types.values().map(|decl| match &decl.shape {
        &quad_ir::Shape::Func(signature) => (&decl.name, has_ref(signature)),
        shape => (&decl.name, shape.fields().iter().any(|field| field.ty.is_ref())),
    });
    if let Some((name, _)) = functions.chain(globals).chain(tags).chain(types).find(|&(_, has_ref)| has_ref) {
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

/// A quad that fails by throwing is written as one that traps, so no handler may be able to catch its exception.
fn check_failures(module: &Module) -> Result<(), Diagnostic> {
    let catches_all = |func: &Function| {
        let mut handlers = func.blocks().flat_map(|block| func.handlers(block));
        handlers.any(|&handler| handles(func, handler) == Handles::Any)
    };
    if !module.functions().any(|(_, func)| catches_all(func)) {
        return Ok(());
    }
    for (id, func) in module.functions() {
        let throws = |quad: &Quad<'_>| {
            (matches!(quad.op, Op::Compute(_)) || quad.op.on_failure().is_some())
                && func.effects(*quad, &module.decls).contains(Effects::MAY_THROW)
        };
        if let Some(quad) = func.all_quads().find(throws) {
            let name = &module.decls.functions[id].name;
            let message =
                format!("in `{name}`: WebAssembly has no `catch` for this quad's failure, which traps there");
            return Err(Diagnostic::error(message).at(func.position(quad.id)));
        }
    }
    Ok(())
}

fn mentions(func: &Function, decls: &Declarations, features: Features) -> Result<Mentions, Diagnostic> {
    let mut mentions = Mentions::default();
    let mut has_refs = false;
    for ty in func.regs().map(|reg| func.type_of(reg)) {
        has_refs |= ty.is_ref();
        mentions.is_typed |= ty.as_managed().is_some_and(|it| it.family == Family::Object);
    }
    for quad in func.all_quads() {
        if let Some(what) = unwritable(func, quad, has_refs, decls) {
            return Err(lacks(what).at(func.position(quad.id)));
        }
        if let Some(Callee::Table(_, signature) | Callee::Ref(signature)) = quad.op.callee() {
            limits::check_signature(&decls.signatures[signature], &"an indirect call")
                .map_err(|error| error.at(func.position(quad.id)))?;
        }
        match quad.op {
            Op::Call(_)
            | Op::TailCall(_)
            | Op::GetGlobal(_)
            | Op::SetGlobal(_)
            | Op::FuncRef(_)
            | Op::Catch(_)
            | Op::Throw(..)
            | Op::Intrinsic(_) => {
                mentions.ops.push(quad.op);
            }
            Op::New(_) => {
                limits::check_operands(quad.operands.len()).map_err(|it| it.at(func.position(quad.id)))?
            }
            Op::Test(_) | Op::Cast(..) => mentions.is_typed = true,
            _ => mentions.needs_expansion |= needs_expansion(decls, func, quad, features),
        }
    }
    Ok(mentions)
}

#[inline]
fn unwritable(func: &Function, quad: Quad<'_>, has_refs: bool, decls: &Declarations) -> Option<&'static str> {
    let operand_type = || func.type_of(quad.operands[0]);
    match quad.op {
        Op::Alloc | Op::Free | Op::Load | Op::Store | Op::DataRef(_) => Some("object memory"),
        Op::Print => Some("`print`"),
        Op::Caught(Handles::Instance(_)) => Some("exceptions that are objects"),
        Op::Throw(tag, _) if tag.is_none() && types::top(operand_type()) != Type::EXNREF => {
            Some("exceptions that are objects")
        }
        Op::Call(Callee::Ref(_)) | Op::TailCall(Callee::Ref(_)) if decls.types.is_empty() => {
            Some("call of a `funcref`, only of a table's entry")
        }
        Op::Compute(Operator::Eq | Operator::Ne) | Op::Branch { .. } if operand_type().is_ref() => {
            Some("comparison of references")
        }
        Op::Compute(Operator::Eq | Operator::Ne) | Op::Branch { .. }
            if types::top(operand_type()) == Type::FUNCREF =>
        {
            let is_null_test = quad.operands.iter().any(|operand| operand.is_literal());
            (!is_null_test).then_some("comparison of references")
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
