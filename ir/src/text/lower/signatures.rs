//! Infers the types that function headers leave out, and writes them into the tree.
//!
//! All bodies are walked with one solver, so that a parameter is typed by its uses and by the arguments of its
//! calls. What goes wrong here is dropped: lowering meets it again, and reports it against the chosen types.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Vars;
use super::infer::{Inference, Value};
use super::solver::{Fact, Var};
use super::symbols::Symbols;
use super::{Body, Context, bodies};
use crate::Type;
use crate::text::problem::Problems;
use crate::text::syntax::{Action, Callee, Code, Declared, FunctionSyntax, Kind, Name, Tree};

/// What the calls of functions with missing types share.
#[derive(Default)]
pub(super) struct Open {
    /// The variables of each one's parameters and results.
    pub signatures: FxHashMap<Name, (Vars, Vars)>,
    /// Each literal with its parameter. They wait, so that `f(2)` does not make `f`'s `x * 0.5` wrong.
    pub literal_arguments: Vec<(Value, Var)>,
}

pub(super) fn complete(tree: &mut Tree<'_>) {
    count_results(tree);
    if bodies(tree).any(|(header, _)| is_open(header)) {
        let found = infer_missing(tree);
        let missing = headers(tree).flat_map(FunctionSyntax::types_mut).filter(|ty| ty.is_none());
        missing.zip(found).for_each(|(ty, found)| *ty = Some(found));
    }
}

fn is_open(header: &FunctionSyntax) -> bool {
    header.types().any(|ty| ty.is_none())
}

/// The headers of [`bodies`].
fn headers<'a>(tree: &'a mut Tree<'_>) -> impl Iterator<Item = &'a mut FunctionSyntax> {
    tree.declarations.iter_mut().filter_map(|declaration| match &mut declaration.kind {
        Declared::Function(header @ FunctionSyntax { code: Code::Body(..), .. }) => Some(header),
        _ => None,
    })
}

/// Gives a function that lists no results as many as it returns. Where a header is fully typed and no call
/// wants a result, the `return` is the more likely mistake, so it stays one.
fn count_results(tree: &mut Tree<'_>) {
    let mut wanted = None;
    let count = |(header, body): (&FunctionSyntax, Body<'_>)| {
        let statements = if header.lists_results { &[] } else { &tree.statements[body.statements] };
        let first = statements.iter().find(|it| it.kind == Action::Return && !it.nodes.is_empty())?;
        let is_meant =
            is_open(header) || wanted.get_or_insert_with(|| called_for_results(tree)).contains(&header.name);
        is_meant.then(|| tree.roots(tree.split(first).0).len())
    };
    let counts: Vec<_> = bodies(tree).map(count).collect();
    for (header, count) in headers(tree).zip(counts) {
        header.results.extend(std::iter::repeat_n(None, count.unwrap_or(0)));
    }
}

/// The functions that are called for a result, or may be through a reference.
fn called_for_results(tree: &Tree<'_>) -> FxHashSet<Name> {
    let mut names = FxHashSet::default();
    for statement in &tree.statements {
        let (operands, targets) = tree.split(statement);
        let dropped = usize::from(statement.kind == Action::Assign && targets.is_empty());
        names.extend(tree.nodes[operands].iter().rev().skip(dropped).filter_map(|node| match node.kind {
            Kind::FuncRef(name) => Some(name),
            Kind::Call(index) => match tree.calls[index as usize].callee {
                Callee::Direct(name) | Callee::Bare(name) => Some(name),
                _ => None,
            },
            _ => None,
        }));
    }
    names
}

/// Each missing type, in text order.
fn infer_missing(tree: &Tree<'_>) -> Vec<Type> {
    let mut problems = Problems::default();
    let Some(symbols) = Symbols::new(tree, &mut problems) else { return Vec::new() };
    let mut cx = Context::new(symbols, &mut problems);
    let mut inference = Inference::new(&mut cx, 0..tree.nodes.len());
    let mut missing = Vec::new();
    for (header, _) in bodies(tree).filter(|(header, _)| is_open(header)) {
        let mut vars = header.types().map(|ty| {
            let var = inference.solver.fresh(ty.map_or(Fact::UNKNOWN, Fact::from));
            missing.extend(ty.is_none().then_some(var));
            var
        });
        let signature = (vars.by_ref().take(header.params.len()).collect(), vars.collect());
        inference.open.signatures.insert(header.name, signature);
    }
    bodies(tree).for_each(|(header, body)| inference.walk(header, &body));
    inference.resolve_accesses();
    // `a + b` joins its operands only here, and a literal must not part them first.
    inference.resolve_sums();
    for (argument, param) in std::mem::take(&mut inference.open.literal_arguments) {
        inference.flow(argument, param, String::new);
    }
    inference.resolve_all();
    missing.iter().map(|&var| inference.solver.fact(var).choice()).collect()
}

impl Inference<'_, '_, '_> {
    /// Adds what one body says, with its parameters and results tied to those that its calls see.
    fn walk(&mut self, header: &FunctionSyntax, body: &Body<'_>) {
        self.params.clear();
        self.enter(body);
        if let Some((params, results)) = self.open.signatures.get(&header.name).cloned() {
            for (name, var) in header.params.iter().filter_map(|param| param.0).zip(params) {
                self.solver.unify(self.register(name), var);
            }
            self.results = Some(results.into_vec());
        }
        self.cx.statements(body).iter().for_each(|statement| self.statement(statement));
    }
}
