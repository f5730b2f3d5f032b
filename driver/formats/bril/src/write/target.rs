//! What the functions of the written program share: their names, types and run-time support.

use std::borrow::Cow;
use std::sync::LazyLock;

use quad_ir::{Diagnostic, EntityRef, FuncId, Function, Module, Op, Operator, Signature, Type};
use rustc_hash::FxHashSet;

use crate::opcodes::unwrap_pointers;

static RUNTIME: LazyLock<Module> = LazyLock::new(|| {
    quad_ir::text::parse(include_str!("runtime.quad")).expect("the run-time support is valid")
});

/// Makes a name fit a syntax.
pub type Respell = fn(&str) -> Cow<'_, str>;

pub fn inexpressible(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("Bril cannot express {what}"))
}

pub struct Target<'m> {
    pub module: &'m Module,
    pub respell: Respell,
    /// Whether the module has a `float2bits`.
    pub reads_bits: bool,
    /// By identifier: the module's functions, and then the helpers that are in use.
    functions: Vec<(String, &'m Signature, Option<&'m Function>)>,
    taken: FxHashSet<String>,
    helpers: Vec<(&'static str, FuncId)>,
    written: usize,
    /// The one type that all cells of plain `ref`s have, if there is one.
    plain_cell: Option<Type>,
}

impl<'m> Target<'m> {
    pub fn new(module: &'m Module, respell: Respell) -> Result<Target<'m>, Diagnostic> {
        let decls = &module.decls;
        let first_position =
            module.functions().find_map(|(_, func)| func.position(func.all_quads().next()?.id));
        if decls.is_fragment {
            return Err(inexpressible("a fragment")
                .at(first_position)
                .with_hint("put the code in `func main`"));
        }
        if decls.start.is_some() {
            return Err(inexpressible("a start function"));
        }
        let taken = decls.functions.values().map(|decl| decl.name.clone()).collect();
        let (functions, helpers) = Default::default();
        let (reads_bits, plain_cell) = (reads_bits(module), plain_cell(module));
        let mut target =
            Target { module, respell, reads_bits, functions, taken, helpers, written: 0, plain_cell };
        for (id, decl) in decls.functions.iter() {
            let name = match respell(&decl.name) {
                Cow::Borrowed(name) => name.to_owned(),
                Cow::Owned(name) => target.fresh_name(&name),
            };
            target.functions.push((name, decls.signature(id), module.body(id)));
        }
        Ok(target)
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while !self.taken.insert(name.clone()) {
            name = format!("{name}.{}", self.functions.len());
        }
        name
    }

    /// The next body to write. Writing one may add helpers.
    pub fn next_function(&mut self) -> Option<(FuncId, &'m Function)> {
        loop {
            let &(.., body) = self.functions.get(self.written)?;
            self.written += 1;
            if let Some(body) = body {
                return Some((FuncId::new(self.written - 1), body));
            }
        }
    }

    /// The function `name` of the run-time support, which is then written too.
    pub fn helper(&mut self, name: &'static str) -> FuncId {
        if let Some(&(_, id)) = self.helpers.iter().find(|&&(known, _)| known == name) {
            return id;
        }
        let source = RUNTIME.decls.function_named(name).expect("the run-time support has every helper");
        let (id, written_name) =
            (FuncId::new(self.functions.len()), self.fresh_name(&format!("quad.{name}")));
        self.functions.push((written_name, RUNTIME.decls.signature(source), RUNTIME.body(source)));
        self.helpers.push((name, id));
        id
    }

    pub fn name(&self, id: FuncId) -> &str {
        &self.functions[id.index()].0
    }

    /// The type of a function's result, if it has one.
    pub fn result(&self, id: FuncId) -> Result<Option<Type>, Diagnostic> {
        match self.functions[id.index()].1.results[..] {
            [] => Ok(None),
            [ty] => self.ty(ty).map(Some),
            _ => Err(inexpressible(format_args!("the several results of `{}`", self.name(id)))),
        }
    }

    /// The type that holds a `ty` in Bril. An `int` is held as the `long` with its value.
    pub fn ty(&self, ty: Type) -> Result<Type, Diagnostic> {
        let (depth, inner) = match unwrap_pointers(ty) {
            (depth, Type::REF) => (depth + 1, self.plain_cell.ok_or_else(mixed_cells)?),
            unwrapped => unwrapped,
        };
        let held = match inner {
            Type::INT => Some(Type::LONG),
            Type::LONG | Type::DOUBLE | Type::BOOL | Type::CHAR => Some(inner),
            _ => None,
        };
        let held = held.and_then(|held| (0..depth).try_fold(held, |ty, _| ty.reference()));
        held.ok_or_else(|| inexpressible(format_args!("the type `{inner}`")))
    }
}

fn mixed_cells() -> Diagnostic {
    inexpressible("a `ref` whose cells have several types")
        .with_hint("give each array a type such as `ref<int>`")
}

fn reads_bits(module: &Module) -> bool {
    module.functions().any(|(_, func)| {
        let mut bitcasts = func.all_quads().filter(|quad| quad.op == Op::Compute(Operator::Bitcast));
        bitcasts.any(|quad| func.type_of(quad.operands[0]) == Type::DOUBLE)
    })
}

fn plain_cell(module: &Module) -> Option<Type> {
    let mut types = module.functions().flat_map(|(_, func)| {
        func.all_quads().filter_map(move |quad| {
            let cell = match quad.op {
                Op::Load => func.type_of(quad.defs[0]),
                Op::Store => func.type_of(quad.operands[2]),
                _ => return None,
            };
            (func.type_of(quad.operands[0]) == Type::REF).then_some(if cell == Type::INT {
                Type::LONG
            } else {
                cell
            })
        })
    });
    let first = types.next().unwrap_or(Type::LONG);
    (!first.is_ref() && types.all(|ty| ty == first)).then_some(first)
}
