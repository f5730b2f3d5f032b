//! What calls say about types.

use smallvec::SmallVec;

use super::infer::{Inference, Shape, Value};
use super::solver::{Fact, Var, WRITTEN};
use super::symbols::builtin_signature;
use crate::text::problem::{Problem, counted};
use crate::text::syntax::{Arguments, Call, Callee, Kind, Name};
use crate::text::words::OPERATIONS;
use crate::{Builtin, Origin, Signature, Type, TypeSet};

pub(super) type Vars = SmallVec<[Var; 6]>;

/// What a fragment's calls have shown of a function that it does not declare.
#[derive(Clone, Default)]
pub(super) struct External {
    params: Option<Vars>,
    results: Vars,
}

/// A `param` statement that waits for its call.
pub(super) struct Param {
    pub value: Value,
    pub offset: u32,
}

/// The result of a textbook's conversion, such as `inttofloat`.
fn conversion_meant(word: &str) -> Option<Type> {
    match word.to_ascii_lowercase().replace('_', "").as_str() {
        "inttofloat" | "inttoreal" | "inttodouble" | "itof" | "i2f" | "real" => Some(Type::DOUBLE),
        "floattoint" | "realtoint" | "doubletoint" | "ftoi" | "f2i" => Some(Type::INT),
        _ => None,
    }
}

impl Inference<'_, '_, '_> {
    pub fn call(&mut self, node: usize, index: u32, wanted: Option<usize>) {
        let tree = self.cx.tree;
        let (call, offset) = (&tree.calls[index as usize], tree.nodes[node].offset);
        let mut arguments: SmallVec<[Value; 6]> =
            self.stack.drain(self.stack.len() - call.children..).collect();
        self.last_hazard = node;
        let is_complete = match call.arguments {
            Arguments::Stacked(count) => self.take_params(count, offset, &mut arguments),
            Arguments::Listed => true,
        };
        let count = wanted.unwrap_or_else(|| self.results.as_ref().map_or(0, Vec::len));
        let (Callee::Direct(name) | Callee::Bare(name)) = call.callee else {
            let results = self.unnamed_call(node, call, &arguments, count);
            return self.give(node, "this call", &results, wanted);
        };
        let word = tree.name(name);
        let Some((params, results)) = self.signature(call, name, arguments.len(), count, offset) else {
            let unknown: Vars = (0..count).map(|_| self.solver.fresh(Fact::UNKNOWN)).collect();
            return self.give(node, word, &unknown, wanted);
        };
        if params.len() == arguments.len() {
            for (position, (&argument, param)) in (1..).zip(arguments.iter().zip(params)) {
                if argument.shape != Shape::Other && self.open.signatures.contains_key(&name) {
                    self.open.literal_arguments.push((argument, param));
                } else {
                    self.flow(argument, param, || format!("parameter {position} of `{word}`"));
                }
            }
        } else if is_complete {
            let message =
                format!("`{word}` takes {}, not {}", counted(params.len(), "argument"), arguments.len());
            let types: Vec<_> =
                params.iter().map(|&param| self.solver.fact(param).choice().to_string()).collect();
            self.cx
                .problems
                .add(Problem::at(offset, message).hint(format!("it is `{word}({})`", types.join(", "))));
        }
        if wanted.is_some_and(|wanted| wanted != 0 && wanted != results.len()) {
            return self.give(node, &format!("`{word}`"), &results, wanted);
        }
        self.give(node, word, &results, wanted);
    }

    /// Pushes the `wanted` results of `what`. Wanting none drops them all.
    pub fn give(&mut self, node: usize, what: &str, results: &[Var], wanted: Option<usize>) {
        match wanted {
            Some(0) => {}
            Some(count) if count != results.len() => {
                let given = if results.is_empty() {
                    "no result".to_owned()
                } else {
                    counted(results.len(), "result")
                };
                let message = format!(
                    "{what} gives {given}, but {} needed here",
                    if count == 1 { "1 is".to_owned() } else { format!("{count} are") }
                );
                self.cx.problems.add(Problem::at(self.cx.tree.nodes[node].offset, message));
                (0..count).for_each(|_| self.push_fresh(node, Fact::UNKNOWN));
            }
            _ => results.iter().for_each(|&result| self.push(node, result, Shape::Other)),
        }
    }

    fn fresh_vars(&mut self, types: &[Type]) -> Vars {
        types.iter().map(|&ty| self.solver.fresh(ty)).collect()
    }

    /// The variables of a named callee's parameters and results.
    fn signature(
        &mut self,
        call: &Call,
        name: Name,
        arguments: usize,
        results: usize,
        offset: u32,
    ) -> Option<(Vars, Vars)> {
        if let Some(vars) = self.open.signatures.get(&name) {
            return Some(vars.clone());
        }
        let symbols = &self.cx.symbols;
        if let Some(&id) = symbols.functions.get(&name) {
            let signature = symbols.decls.signature(id);
            let [params, results] = [&signature.params, &signature.results]
                .map(|types| types.iter().map(|&ty| self.solver.fresh(ty)).collect());
            return Some((params, results));
        }
        if let Some(builtin) = symbols.builtin(name) {
            let signature = builtin_signature(builtin, &[]);
            let params = match builtin {
                Builtin::Write => (0..arguments).map(|_| self.solver.fresh(WRITTEN)).collect(),
                Builtin::Putchar => {
                    [self.solver.fresh(TypeSet::of(&[Type::INT, Type::CHAR]))].into_iter().collect()
                }
                _ => self.fresh_vars(&signature.params),
            };
            return Some((params, self.fresh_vars(&signature.results)));
        }
        let word = self.cx.tree.name(name);
        let is_mistake =
            self.cx.registers.get(name).is_some() || word == "addr" || conversion_meant(word).is_some();
        if !self.may_be_external(name) || matches!(call.callee, Callee::Bare(_)) && is_mistake {
            self.report_unknown(call, name, offset);
            return None;
        }
        let external = self.externals.entry(name).or_default();
        let mut unknowns = |count| (0..count).map(|_| self.solver.fresh(Fact::UNKNOWN)).collect();
        if external.results.is_empty() {
            external.results = unknowns(results);
        }
        Some((external.params.get_or_insert_with(|| unknowns(arguments)).clone(), external.results.clone()))
    }

    /// The fragment itself is `main`.
    fn may_be_external(&self, name: Name) -> bool {
        self.cx.tree.is_fragment && self.cx.tree.name(name) != "main"
    }

    fn report_unknown(&mut self, call: &Call, name: Name, offset: u32) {
        if self.cx.problems.is_full() {
            return;
        }
        let (symbols, word) = (&self.cx.symbols, self.cx.tree.name(name));
        let problem = match call.callee {
            _ if self.cx.registers.get(name).is_some() => symbols
                .unknown_function(name, offset)
                .hint(format!("`{word}` is a register: call through it with `call *{word}(…)`, or index it with `{word}[…]`")),
            Callee::Bare(_) if word == "addr" => Problem::at(offset, "there is no `addr` operation")
                .hint("an array's name is already a ref to its first cell, and a register's address is `&x`"),
            Callee::Bare(_) => {
                let hint = match conversion_meant(word) {
                    Some(ty) => format!("a conversion is named after its result: `{ty}(…)`"),
                    None => format!("define it, or declare it with `extern func {word}(…)`"),
                };
                let functions = symbols.decls.functions.values().map(|decl| decl.name.as_str());
                Problem::at(offset, format!("unknown operation `{word}`"))
                    .hint(hint)
                    .suggesting(word, OPERATIONS.keys().copied().chain(functions).chain(["print", "return"]))
            }
            _ if OPERATIONS.contains_key(word) => symbols
                .unknown_function(name, offset)
                .hint(format!("`{word}` is an operation: write `{word}(…)` without `call`")),
            _ => symbols.unknown_function(name, offset),
        };
        self.cx.problems.add(problem);
    }

    pub fn function_reference(&mut self, name: Name, offset: u32) {
        let symbols = &self.cx.symbols;
        if symbols.functions.contains_key(&name) || symbols.builtin(name).is_some() {
            return;
        }
        if self.may_be_external(name) {
            self.externals.entry(name).or_default();
        } else if !self.cx.problems.is_full() {
            self.cx.problems.add(symbols.unknown_function(name, offset));
        }
    }

    /// Gives the results of an indirect call or an intrinsic, whose signature is a declared one, or whatever
    /// the text shows.
    fn unnamed_call(&mut self, node: usize, call: &Call, arguments: &[Value], count: usize) -> Vars {
        let offset = self.cx.tree.nodes[node].offset;
        let target = match call.callee {
            Callee::Ref => Some(Type::FUNCREF),
            Callee::Table(table) => self
                .cx
                .symbols
                .table(table, offset)
                .map_err(|problem| self.cx.problems.add(problem))
                .ok()
                .map(|it| it.1),
            _ => None,
        };
        if let Some(ty) = target {
            self.require(arguments[0], TypeSet::of(&[ty]), "the target of this call");
        }
        if let Some(id) = self.subtypes.signature(&self.cx.symbols, node, call) {
            let Signature { params, results, .. } = self.cx.symbols.decls.signatures[id].clone();
            self.all_flow(&arguments[1..], &params, "the parameter");
            return self.fresh_vars(&results);
        }
        match &call.results {
            Some(types) => self.fresh_vars(types),
            None => (0..count).map(|_| self.solver.fresh(Fact::UNKNOWN)).collect(),
        }
    }

    /// Moves waiting `param` values to `arguments`. Says whether there were enough.
    fn take_params(&mut self, count: Option<u32>, offset: u32, arguments: &mut SmallVec<[Value; 6]>) -> bool {
        let waiting = self.params.len();
        let count = count.map_or(waiting, |count| count as usize);
        for Param { value, .. } in self.params.drain(waiting.saturating_sub(count)..) {
            if let Kind::Reg(_) = self.cx.tree.nodes[value.node as usize].kind
                && self.assigned_at[value.var as usize].max(self.joined_at) > value.node
            {
                self.copied_params.insert(value.node);
            }
            arguments.push(value);
        }
        if count > waiting && !self.cx.tree.lacks_statements {
            let message = format!(
                "this call takes {}, but {waiting} came before it",
                counted(count, "`param` statement")
            );
            self.cx.problems.add(Problem::at(offset, message));
        }
        count <= waiting
    }

    pub fn check_params(&mut self) {
        if let Some(param) = self.params.first().filter(|_| !self.cx.tree.lacks_statements) {
            let problem = Problem::at(param.offset, "no call takes this `param`");
            self.cx.problems.add(problem.hint("a call gives their number, as in `call f, 2`"));
        }
    }

    pub fn declare_externals(&mut self) {
        for (name, External { params, results }) in std::mem::take(&mut self.externals) {
            let [params, results] = [params.unwrap_or_default(), results]
                .map(|vars| vars.into_iter().map(|var| self.solver.settle(var)).collect());
            let symbols = &mut self.cx.symbols;
            let id = symbols.decls.declare(
                self.cx.tree.name(name),
                Signature { params, results, declared: None },
                Origin::External(None),
            );
            symbols.functions.insert(name, id);
        }
    }
}
