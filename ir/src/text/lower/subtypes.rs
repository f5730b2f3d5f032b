//! Infers the exact types of managed references. Unification, which comes after this, knows only their families.
//!
//! A register with no written type takes the common supertype of what it is assigned. Types only widen, so a
//! statement is worked out again at most once for each step up of a register that it reads.

use std::collections::VecDeque;

use smallvec::{SmallVec, smallvec};

use super::Context;
use super::symbols::{Symbol, Symbols};
use crate::text::literal::Literal;
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Call, Callee, Kind, Name, Statement};
use crate::{Declarations, Field, Groups, Handles, Operator, Reg, Shape, SigId, Type, TypeId};

/// What is known of a value.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    Null,
    Is(Type),
}

impl Known {
    fn ty(self) -> Option<Type> {
        if let Known::Is(ty) = self { Some(ty) } else { None }
    }

    /// Unification reports types that have nothing in common.
    fn join(self, other: Known, decls: &Declarations) -> Known {
        match (self, other) {
            (Known::Is(a), Known::Is(b)) => Known::Is(decls.common_supertype(a, b).unwrap_or(a)),
            (Known::Is(ty), Known::Null) | (Known::Null, Known::Is(ty)) => Known::Is(ty.with_null(true)),
            (Known::Nothing, known) | (known, _) => known,
        }
    }
}

/// It is empty for a text with no objects.
#[derive(Default)]
pub(super) struct Subtypes {
    registers: Vec<Known>,
    nodes: Vec<Known>,
    first_node: usize,
}

impl Subtypes {
    pub fn new(
        cx: &mut Context<'_, '_>,
        statements: &[Statement],
        written: &[(Name, Type, u32)],
    ) -> Subtypes {
        let (tree, count) = (cx.tree, cx.registers.names.len());
        let first_node = statements.first().map_or(0, |first| first.nodes.start as usize);
        let end = statements.last().map_or(0, |last| last.nodes.end as usize);
        let nodes = vec![Known::Nothing; end - first_node];
        let mut own = Subtypes { registers: vec![Known::Nothing; count], nodes, first_node };
        for &(name, ty, offset) in written {
            let known = &mut own.registers[cx.registers.values[name.index()] as usize];
            if let Some(earlier) = std::mem::replace(known, Known::Is(ty)).ty().filter(|&it| it != ty) {
                let [earlier, ty] = [earlier, ty].map(|ty| cx.symbols.decls.type_name(ty));
                cx.problems.add(retyped(tree.name(name), &earlier, &ty, offset));
            }
        }
        let is_written: Vec<bool> = own.registers.iter().map(|&known| known != Known::Nothing).collect();

        let register = |name: Name| Reg::from_u32(cx.registers.values[name.index()]);
        let mut reads = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            for node in &tree.nodes[tree.split(statement).0] {
                if let Kind::Reg(name) = node.kind {
                    reads.push((register(name), index));
                }
            }
        }
        let readers = Groups::new(count, &reads);
        let (mut queue, mut is_queued) =
            (VecDeque::from_iter(0..statements.len()), vec![true; statements.len()]);
        while let Some(index) = queue.pop_front() {
            is_queued[index] = false;
            let (statement, mut values) = (&statements[index], SmallVec::new());
            for node in tree.split(statement).0 {
                values = own.evaluate(cx, node);
                own.nodes[node - first_node] = values.first().copied().unwrap_or(Known::Nothing);
            }
            for (name, value) in
                tree.targets(statement).zip(values).filter(|_| statement.kind == Action::Assign)
            {
                let at = register(name).as_u32() as usize;
                let joined = own.registers[at].join(value, &cx.symbols.decls);
                if !is_written[at] && std::mem::replace(&mut own.registers[at], joined) != joined {
                    let waking = readers[register(name)].iter().copied();
                    queue.extend(waking.filter(|&it| !std::mem::replace(&mut is_queued[it], true)));
                }
            }
        }
        own
    }

    /// The type of a node, if it is a managed reference and that is known.
    #[inline]
    pub fn of(&self, node: usize) -> Option<Type> {
        self.nodes.get(node.wrapping_sub(self.first_node))?.ty().filter(|ty| ty.as_managed().is_some())
    }

    /// Makes the types that unification found for registers and nodes exact.
    pub fn refine(&self, registers: &mut [Type], nodes: &mut [Type]) {
        for (ty, known) in registers.iter_mut().zip(&self.registers).chain(nodes.iter_mut().zip(&self.nodes))
        {
            *ty = known.ty().filter(|ty| ty.as_managed().is_some()).unwrap_or(*ty);
        }
    }

    /// The record that the node `object` is, and its field called `name`.
    pub fn field<'a>(
        &self,
        symbols: &'a Symbols<'_>,
        object: usize,
        name: Name,
    ) -> Option<(TypeId, u16, &'a Field)> {
        let owner = self.of(object)?.declared()?;
        let index = *symbols.fields.get(&(owner, name))?;
        Some((owner, index, &symbols.decls.types[owner].shape.fields()[usize::from(index)]))
    }

    /// The array that the node `object` is, and its elements.
    pub fn element<'a>(&self, symbols: &'a Symbols<'_>, object: usize) -> Option<(TypeId, &'a Field)> {
        let owner = self.of(object)?.declared()?;
        if let Shape::Array(element) = &symbols.decls.types[owner].shape {
            Some((owner, element))
        } else {
            None
        }
    }

    /// The declared signature of the indirect call at `node`: the one that it names, or that of its target.
    pub fn signature(&self, symbols: &Symbols<'_>, node: usize, call: &Call) -> Option<SigId> {
        let is_typed = matches!(call.callee, Callee::Ref) && !self.nodes.is_empty();
        let of_target = || is_typed.then(|| self.of(symbols.tree.children(node)[0])?.declared())?;
        symbols.signature_of(call.declared.or_else(of_target)?)
    }

    /// What is known of a node's values, once it is of its children.
    fn evaluate(&mut self, cx: &Context<'_, '_>, node: usize) -> SmallVec<[Known; 2]> {
        let (tree, symbols, decls) = (cx.tree, &cx.symbols, &cx.symbols.decls);
        let (child, known) =
            (|index: usize| tree.children(node)[index], |node| self.nodes[node - self.first_node]);
        let all = |types: &[Type]| types.iter().map(|&ty| Known::Is(ty)).collect();
        let ty = match tree.nodes[node].kind {
            Kind::Reg(name) => return smallvec![self.registers[cx.registers.values[name.index()] as usize]],
            Kind::Literal(_) if tree.literal(node) == Some(Literal::Null) => return smallvec![Known::Null],
            Kind::Operator { operator: Operator::Select, .. } => {
                return smallvec![known(child(1)).join(known(child(2)), decls)];
            }
            Kind::Phi(_) => {
                let values = tree.children(node).into_iter().map(known);
                return smallvec![values.fold(Known::Nothing, |so_far, value| so_far.join(value, decls))];
            }
            Kind::Call(index) => {
                let call = &tree.calls[index as usize];
                let signature = match call.callee {
                    Callee::Direct(name) | Callee::Bare(name) => {
                        symbols.functions.get(&name).map(|&id| decls.functions[id].signature)
                    }
                    _ => self.signature(symbols, node, call),
                };
                let results = signature.map(|id| &decls.signatures[id].results).or(call.results.as_ref());
                return results.map_or_else(SmallVec::new, |results| all(results));
            }
            Kind::Caught(handled) => {
                return symbols
                    .handles(handled, 0)
                    .map_or_else(|_| SmallVec::new(), |it| all(&caught_types(decls, it)));
            }
            Kind::Typed(ty) => {
                // Only this can type what a plain `ref` holds, or what an indirect call gives.
                let is_open = matches!(tree.nodes[node - 1].kind, Kind::Index | Kind::Deref | Kind::Call(_));
                if is_open && known(node - 1) == Known::Nothing {
                    self.nodes[node - 1 - self.first_node] = Known::Is(ty);
                }
                Some(ty)
            }
            Kind::Symbol(name) => symbols.symbols.get(&name).map(|&symbol| match symbol {
                Symbol::Global(id) => decls.globals[id].ty,
                Symbol::Data(id) => decls.data[id].ty,
            }),
            Kind::FuncRef(name) => {
                let declared = symbols.functions.get(&name).and_then(|&id| decls.signature(id).declared);
                Some(declared.map_or(Type::FUNCREF, |id| decls.reference_to(id, false)))
            }
            Kind::New(id) | Kind::NewArray(id) => Some(decls.reference_to(id, false)),
            Kind::Field { name, .. } => self.field(symbols, node - 1, name).map(|it| it.2.ty),
            Kind::Index | Kind::Deref => {
                self.element(symbols, child(0)).map(|it| it.1.ty).or_else(|| known(child(0)).ty()?.pointee())
            }
            Kind::Cast(ty) => Some(ty),
            _ => None,
        };
        smallvec![ty.map_or(Known::Nothing, Known::Is)]
    }
}

/// All that a `caught` may define.
pub(in crate::text) fn caught_types(decls: &Declarations, handles: Handles) -> Vec<Type> {
    let exception = Type::EXNREF.with_null(false);
    match handles {
        Handles::Any => vec![exception],
        Handles::Tag(tag) => [&decls.signatures[decls.tags[tag].signature].params[..], &[exception]].concat(),
        Handles::Instance(id) => vec![decls.reference_to(id, false)],
    }
}

pub(super) fn retyped(name: &str, earlier: &str, ty: &str, offset: u32) -> Problem {
    Problem::at(offset, format!("`{name}` is already {earlier}, so it cannot be {ty}"))
        .hint("a register has one type: use another name")
}
