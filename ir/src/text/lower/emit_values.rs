//! Makes the quads of expressions.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::emit::Emitter;
use super::symbols::Symbol;
use crate::text::problem::Problem;
use crate::text::syntax::{self, Arguments, Call, Kind};
use crate::{Access, Builtin, Callee, Const, Intrinsic, Op, Operand, Operator, Reg, Signature, Type};

/// A longer text takes several calls, since WebAssembly limits a function's parameters.
const MOST_WRITTEN: usize = 500;

/// An operation, its operands and the type of its result.
type Subexpression = (Op, [Option<Operand>; 3], Type);

/// The temporary of each distinct subexpression.
#[derive(Default)]
pub(super) struct Shared {
    /// Each with the `clock` at its last computation.
    temporaries: FxHashMap<Subexpression, (Reg, u32)>,
    /// Moves on with each statement and each call.
    clock: u32,
    statement_start: u32,
}

impl Shared {
    #[inline]
    pub fn start_statement(&mut self) {
        self.clock += 1;
        self.statement_start = self.clock;
    }
}

impl Emitter<'_, '_, '_> {
    /// Computes the trees in `nodes`, and leaves their values on the stack.
    #[inline]
    pub fn evaluate(&mut self, nodes: Range<usize>) {
        for node in nodes {
            match self.cx.tree.nodes[node].kind {
                Kind::Reg(name) => self.stack.push(self.register(name).into()),
                Kind::Small(_) | Kind::Literal(_) => self.literal(node),
                Kind::Typed(_) => {}
                Kind::Address(name) => {
                    let (reg, ty) = (self.register(name), self.types.of(node));
                    self.stack.push(self.addresses.cell(self.build.func, reg, ty).into());
                }
                _ => {
                    let ty = self.types.of(node);
                    let (op, start) = self.operation(node, &[ty]);
                    self.nest(op, start, ty);
                }
            }
        }
    }

    /// Computes a tree's operands, and gives the quad that would finish it and where its operands start.
    #[inline]
    pub fn outermost(&mut self, root: usize, results: &[Type]) -> (Op, usize) {
        let nodes = self.cx.tree.subtree(root);
        if let Kind::Reg(_) | Kind::Small(_) | Kind::Literal(_) | Kind::Typed(_) | Kind::Address(_) =
            self.cx.tree.nodes[root].kind
        {
            self.evaluate(nodes);
            return (Op::Copy, self.stack.len() - 1);
        }
        self.evaluate(nodes.start..root);
        self.operation(root, results)
    }

    #[inline]
    fn literal(&mut self, node: usize) {
        let (literal, ty) = (self.cx.tree.literal(node).expect("the node is a literal"), self.types.of(node));
        let value = literal.to_const(ty).or_else(|| literal.to_code(ty)).unwrap_or_else(|| {
            let offset = self.cx.tree.nodes[node].offset;
            self.cx.problems.add(Problem::at(offset, format!("this literal does not fit in a {ty}")));
            Const::zero(ty)
        });
        let is_exact = || {
            let next = self.cx.tree.nodes.get(node + 1).map(|next| next.kind);
            matches!(next, Some(Kind::Typed(Type::FUNCREF | Type::EXTERNREF)))
        };
        let is_managed = ty.as_managed().is_some();
        let value = if is_managed && !is_exact() { self.cx.symbols.literal_for(value) } else { value };
        self.stack.push(self.build.literal(value));
    }

    pub fn temporary(&mut self, ty: Type) -> Reg {
        let reg = self.build.func.add_reg(ty);
        self.build.func.mark_subexpression(reg);
        reg
    }

    /// Replaces the operands from `start` on with a temporary that holds `op` of them.
    fn nest(&mut self, op: Op, start: usize, ty: Type) {
        let temporary =
            if matches!(op, Op::Call(_) | Op::Intrinsic(_) | Op::Alloc | Op::New(_) | Op::NewArray(..)) {
                self.shared.clock += 1;
                self.temporary(ty)
            } else {
                let key = (op, [0, 1, 2].map(|index| self.stack.get(start + index).copied()), ty);
                let Shared { clock, statement_start, .. } = self.shared;
                let reads = matches!(
                    op,
                    Op::Load | Op::LinearLoad(_) | Op::GetGlobal(_) | Op::GetField(_) | Op::GetElement(_)
                );
                match self.shared.temporaries.get_mut(&key) {
                    // The statement may still need what it read before a call, which may now read differently.
                    Some(&mut (_, last)) if reads && (statement_start..clock).contains(&last) => {
                        self.temporary(ty)
                    }
                    Some((reg, last)) => {
                        *last = clock;
                        *reg
                    }
                    None => {
                        let reg = self.temporary(ty);
                        self.shared.temporaries.insert(key, (reg, clock));
                        reg
                    }
                }
            };
        self.build.push(op, &[temporary], &self.stack[start..]);
        self.stack.truncate(start);
        self.stack.push(temporary.into());
    }

    /// Arranges the operands of `node` on the stack, and gives its quad and where they start.
    #[inline]
    fn operation(&mut self, node: usize, results: &[Type]) -> (Op, usize) {
        const CHECKED: &str = "inference has checked every name";
        let (tree, symbols) = (self.cx.tree, &mut self.cx.symbols);
        let (op, count) = match tree.nodes[node].kind {
            Kind::Operator { operator, .. }
                if matches!(operator, Operator::Add | Operator::Sub) && results[0].is_ref() =>
            {
                self.arrange_offset(operator);
                (Op::Compute(Operator::Offset), 2)
            }
            Kind::Operator { operator, .. } => (Op::Compute(operator), operator.info().arity),
            Kind::Index if !tree.has_objects || self.types.subtypes.of(tree.children(node)[0]).is_none() => {
                (Op::Load, 2)
            }
            Kind::Deref => {
                self.stack.push(Operand::int(0));
                (Op::Load, 2)
            }
            Kind::Alloc => (Op::Alloc, 1),
            Kind::Free => (Op::Free, 1),
            Kind::Symbol(name) => match symbols.symbols[&name] {
                Symbol::Global(id) => (Op::GetGlobal(id), 0),
                Symbol::Data(id) => (Op::DataRef(id), 0),
            },
            Kind::FuncRef(name) => (Op::FuncRef(symbols.function(name, 0).expect(CHECKED)), 0),
            Kind::Linear(index) => {
                let syntax::LinearAccess { form, memory, align, offset } = tree.accesses[index as usize];
                let (memory, _) = symbols.memory(memory, 0).expect(CHECKED);
                let access = Access { memory, width: form.width, signed: form.signed, align, offset };
                if form.is_store { (Op::LinearStore(access), 2) } else { (Op::LinearLoad(access), 1) }
            }
            Kind::Call(index) => self.call(node, &tree.calls[index as usize], results),
            _ => self.object_operation(node),
        };
        (op, self.stack.len() - count)
    }

    /// Gives the quad of a `print` that has a string, and leaves its characters and values on the stack.
    pub fn print_text(&mut self, nodes: Range<usize>) -> Op {
        let tree = self.cx.tree;
        let roots = tree.roots(nodes);
        for (index, &root) in (1..).zip(&roots) {
            match tree.nodes[root].kind {
                Kind::Text(text) => {
                    self.stack.extend(tree.name(text).chars().map(|c| self.build.literal(Const::char(c))))
                }
                _ => self.evaluate(tree.subtree(root)),
            }
            self.stack.push(self.build.literal(Const::char(if index < roots.len() { ' ' } else { '\n' })));
        }
        let mut values = std::mem::take(&mut self.stack).into_iter().peekable();
        loop {
            self.stack = values.by_ref().take(MOST_WRITTEN).collect();
            let types: Vec<Type> = self.stack.iter().map(|&value| self.build.func.type_of(value)).collect();
            let op = Op::Call(Callee::Direct(self.cx.symbols.use_builtin(Builtin::Write, &types)));
            if values.peek().is_none() {
                return op;
            }
            self.finish(op, &[]);
        }
    }

    /// Turns the operands of `i + p` and `p - i` into those of `p + i`.
    fn arrange_offset(&mut self, operator: Operator) {
        let top = self.stack.len() - 1;
        let ty = self.build.func.type_of(self.stack[top]);
        if ty.is_ref() {
            self.stack.swap(top - 1, top);
        } else if operator == Operator::Sub {
            match self.build.func.integer(self.stack[top]) {
                Some(distance) => {
                    self.stack[top] = self.build.literal(Const::integer(ty, distance.wrapping_neg()))
                }
                None => self.nest(Op::Compute(Operator::Neg), top, ty),
            }
        }
    }

    /// Gives the quad of a call and its number of operands.
    fn call(&mut self, node: usize, call: &Call, results: &[Type]) -> (Op, usize) {
        let start = self.stack.len() - call.children;
        if let Arguments::Stacked(count) = call.arguments {
            let kept = count.map_or(0, |count| self.params.len() - count as usize);
            self.stack.extend(self.params.drain(kept..));
        }
        let (func, tree, symbols) = (&*self.build.func, self.cx.tree, &mut self.cx.symbols);
        let operands = &mut self.stack[start..];
        // An argument may be written with a wider type than its register's.
        let signature = |skipped: usize| Signature {
            params: tree.children(node)[skipped..].iter().map(|&child| self.types.of(child)).collect(),
            results: call.results.as_deref().unwrap_or(results).to_vec(),
            declared: None,
        };
        let op = match call.callee {
            syntax::Callee::Direct(name) | syntax::Callee::Bare(name) => {
                Op::Call(Callee::Direct(match symbols.builtin(name) {
                    Some(builtin) => symbols
                        .use_builtin(builtin, &Vec::from_iter(operands.iter().map(|&it| func.type_of(it)))),
                    None => symbols.functions[&name],
                }))
            }
            syntax::Callee::Intrinsic { name, immediates, effects } => {
                let [name, immediates] = [name, immediates].map(|name| tree.name(name).to_owned());
                Op::Intrinsic(symbols.decls.intrinsics.intern(Intrinsic {
                    name,
                    immediates,
                    signature: signature(0),
                    effects,
                }))
            }
            syntax::Callee::Ref | syntax::Callee::Table(_) => {
                let declared = self.types.subtypes.signature(symbols, node, call);
                let signature = declared.unwrap_or_else(|| symbols.decls.signatures.intern(signature(1)));
                operands.rotate_left(1);
                Op::Call(match call.callee {
                    syntax::Callee::Table(table) => {
                        Callee::Table(symbols.table(table, 0).expect("inference has checked it").0, signature)
                    }
                    _ => Callee::Ref(signature),
                })
            }
        };
        (op, operands.len())
    }
}
