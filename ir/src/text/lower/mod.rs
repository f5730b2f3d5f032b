//! Turns a syntax tree into a module.
//!
//! Declarations come first (`signatures`, `symbols`). Each body then takes three walks: `layout` finds its
//! blocks, `infer` its types, and `emit` makes its quads. `liveness` finishes what depends on the flow graph.

mod accesses;
mod addresses;
mod calls;
mod constants;
mod emit;
mod emit_objects;
mod emit_values;
mod infer;
mod layout;
mod liveness;
mod machine;
mod mismatch;
mod objects;
mod operators;
mod parallel;
mod phis;
mod signatures;
mod solver;
mod subtypes;
mod symbols;
mod types;

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::ParseOptions;
use super::problem::{Locator, Problem, Problems};
use super::syntax::{Action, Code, Declared, FunctionSyntax, Name, Side, Statement, Tree};
use crate::{Function, Module, Reg, Signature, Type};
pub(super) use liveness::inputs;
pub(super) use subtypes::caught_types;
use symbols::Symbols;

pub(super) fn lower(tree: &mut Tree<'_>, options: &ParseOptions, problems: &mut Problems) -> Module {
    signatures::complete(tree);
    let tree = &*tree;
    let mut module = Module::default();
    let Some(mut symbols) = Symbols::new(tree, problems) else { return module };
    module.bodies.resize(symbols.decls.functions.len());
    if problems.is_empty() && parallel::lower_bodies(&mut symbols, options, &mut module).is_some() {
        return Module { decls: symbols.decls, ..module };
    }
    let mut cx = Context::new(symbols, problems);
    if tree.is_fragment {
        let body = Body { header: None, statements: 0..tree.statements.len(), end: None };
        if let Some((func, results)) = cx.lower_body(&body, options) {
            let params = func.params().iter().map(|&param| func.type_of(param)).collect();
            let decls = &mut cx.symbols.decls;
            let id = decls.functions.keys().next().expect("a fragment's function is declared first");
            decls.functions[id].signature =
                decls.signatures.intern(Signature { params, results, declared: None });
            module.bodies[id] = Some(func);
        }
    }
    for (header, body) in bodies(tree) {
        let lowered = cx.lower_body(&body, options);
        let id = cx.symbols.functions[&header.name];
        module.bodies[id] = lowered.map(|(func, _)| func);
    }
    module.decls = cx.symbols.decls;
    module
}

/// The functions that have a body, in text order.
fn bodies<'a>(tree: &'a Tree<'_>) -> impl Iterator<Item = (&'a FunctionSyntax, Body<'a>)> {
    tree.declarations.iter().filter_map(|declaration| match &declaration.kind {
        Declared::Function(header @ FunctionSyntax { code: Code::Body(statements, end), .. }) => {
            Some((header, Body { header: Some(header), statements: statements.clone(), end: Some(*end) }))
        }
        _ => None,
    })
}

/// What all bodies share.
struct Context<'a, 's> {
    tree: &'a Tree<'s>,
    symbols: Symbols<'a>,
    problems: &'a mut Problems,
    locator: Locator<'s>,
    /// The index of each register of the current body.
    registers: Scope,
    /// The index of the block that each of its labels starts.
    labels: Scope,
}

struct Body<'a> {
    /// A fragment has none.
    header: Option<&'a FunctionSyntax>,
    statements: Range<usize>,
    /// The offset of the closing brace.
    end: Option<u32>,
}

impl<'a> Context<'a, 'a> {
    fn new(symbols: Symbols<'a>, problems: &'a mut Problems) -> Self {
        let tree = symbols.tree;
        Context {
            tree,
            symbols,
            problems,
            locator: Locator::new(tree.source),
            registers: Scope::new(tree),
            labels: Scope::new(tree),
        }
    }
}

impl<'a> Context<'a, '_> {
    /// Gives the function and the types of its results, unless anything has been wrong so far.
    fn lower_body(&mut self, body: &Body<'_>, options: &ParseOptions) -> Option<(Function, Vec<Type>)> {
        self.labels.clear();
        let layout = layout::Layout::new(self, body);
        let types = infer::infer(self, body, &layout);
        let live_out = if body.header.is_none() { self.live_out(options) } else { Vec::new() };
        if !self.problems.is_empty() {
            return None;
        }
        let (mut func, addresses) = emit::emit(self, body, &layout, &types, &live_out);
        if !self.problems.is_empty() {
            return None;
        }
        liveness::protect_handlers(&mut func, &self.symbols.decls);
        if body.header.is_none() {
            let reads = (!addresses.is_empty()).then(|| addresses.as_reads(&func));
            func.set_params(self.inputs(reads.as_ref().unwrap_or(&func)));
        }
        if !addresses.is_empty() {
            addresses.move_to_cells(&mut func, body.header.is_none());
        }
        Some((func, types.results))
    }

    fn statements(&self, body: &Body<'_>) -> &'a [Statement] {
        &self.tree.statements[body.statements.clone()]
    }

    /// The indices of the registers that a fragment's `live` lines list for one side, if it has any.
    fn listed(&self, side: Side) -> Option<BTreeSet<u32>> {
        let mut lines = self.tree.statements.iter().filter(|it| it.kind == Action::Live(side)).peekable();
        lines.peek()?;
        Some(
            lines
                .flat_map(|line| self.tree.targets(line))
                .filter_map(|name| self.registers.get(name))
                .collect(),
        )
    }

    fn inputs(&self, func: &Function) -> Vec<Reg> {
        let found = liveness::inputs(func);
        let Some(mut listed) = self.listed(Side::In) else { return found };
        // What nothing assigns can only be an input, so a list that an edit has outdated does no harm.
        let assigned: FxHashSet<Reg> = func.all_quads().flat_map(|quad| quad.defs).copied().collect();
        listed.extend(found.into_iter().filter(|reg| !assigned.contains(reg)).map(Reg::as_u32));
        listed.into_iter().map(Reg::from_u32).collect()
    }

    /// The indices of the registers that are live at a fragment's end.
    fn live_out(&mut self, options: &ParseOptions) -> Vec<u32> {
        let names = self.registers.names.iter().map(|&name| self.tree.name(name));
        let Some(wanted) = &options.live_out else {
            let lasting = (0..).zip(names).filter(|(_, name)| !crate::is_temporary_name(name));
            return self
                .listed(Side::Out)
                .map_or_else(|| lasting.map(|(index, _)| index).collect(), Vec::from_iter);
        };
        let mut live = Vec::new();
        for word in wanted {
            let name = self.tree.names.find(word).map(Name);
            match name.and_then(|name| self.registers.get(name)) {
                Some(index) => live.push(index),
                None => {
                    let message =
                        format!("`{word}` cannot be live at the end: the fragment has no such register");
                    self.problems.add(Problem::at(None, message).suggesting(word, names.clone()));
                }
            }
        }
        live.sort_unstable();
        live.dedup();
        live
    }
}

/// A map from names to numbers that takes no hashing, and is cleared in the time that it took to fill.
struct Scope {
    values: Vec<u32>,
    /// The keys, in the order of their adding.
    names: Vec<Name>,
}

impl Scope {
    const ABSENT: u32 = u32::MAX;

    fn new(tree: &Tree<'_>) -> Scope {
        Scope { values: vec![Scope::ABSENT; tree.names.len()], names: Vec::new() }
    }

    #[inline]
    fn get(&self, name: Name) -> Option<u32> {
        Some(self.values[name.index()]).filter(|&value| value != Scope::ABSENT)
    }

    /// Sets the value of a name, unless it has one. Says whether it did.
    #[inline]
    fn insert(&mut self, name: Name, value: u32) -> bool {
        let is_new = self.get(name).is_none();
        if is_new {
            self.values[name.index()] = value;
            self.names.push(name);
        }
        is_new
    }

    fn clear(&mut self) {
        self.names.drain(..).for_each(|name| self.values[name.index()] = Scope::ABSENT);
    }
}
