//! The values of globals, tables and segments, which are worked out before any code runs.

use super::symbols::{Checked, Symbol, Symbols};
use crate::text::problem::{Problem, counted};
use crate::text::syntax::{Callee, Kind, Value};
use crate::text::words::{for_any_subtype, preferred};
use crate::{Const, Effects, Init, InitStep, Intrinsic, Operator, Shape, Signature, Type};

impl Symbols<'_> {
    /// The type that a value has when nothing else decides.
    pub fn natural_type(&self, value: &Value) -> Option<Type> {
        let &Value::Node(node) = value else { return None };
        let tree = self.tree;
        match tree.nodes[node].kind {
            Kind::Typed(ty) => Some(ty),
            Kind::FuncRef(_) => Some(Type::FUNCREF),
            Kind::New(id) | Kind::NewArray(id) => Some(self.decls.reference_to(id, false)),
            Kind::Call(index) => tree.calls[index as usize].results.as_ref()?.first().copied(),
            _ => tree.literal(node).map(|literal| preferred(literal.types())),
        }
    }

    pub fn init(&mut self, value: &Value, ty: Type) -> Checked<Init> {
        let root = match value {
            Value::Untranslated(bytes) => return Ok(Init::Untranslated(bytes.clone())),
            &Value::Node(root) => root,
        };
        // Types go down from the root, so this meets the steps in reverse.
        let (mut pending, mut steps) = (vec![(Some(root), ty)], Vec::new());
        while let Some((node, wanted)) = pending.pop() {
            let Some(node) = node else {
                steps.push(InitStep::Const(self.literal_for(Const::zero(wanted))));
                continue;
            };
            let (step, given) = self.step(node, wanted, &mut pending)?;
            if !self.decls.is_subtype(given, wanted) {
                return Err(self.not_of_type(node, wanted));
            }
            steps.extend(step);
        }
        steps.reverse();
        Ok(match steps[..] {
            [InitStep::Const(value)] => Init::Const(value),
            [InitStep::Global(id)] => Init::Global(id),
            [InitStep::Func(id)] => Init::Func(id),
            _ => Init::Expression(steps),
        })
    }

    fn not_of_type(&self, node: usize, ty: Type) -> Problem {
        let message = format!("this is not a value of type {}", self.decls.type_name(ty));
        Problem::at(self.tree.nodes[node].offset, message)
    }

    /// Among subtypes, `null` has the type that fits everywhere.
    pub fn literal_for(&self, value: Const) -> Const {
        if self.tree.has_objects { for_any_subtype(value) } else { value }
    }

    /// Gives a node's step and its type, and adds its operands with the types that it wants of them. An operand
    /// with no node is zero.
    fn step(
        &mut self,
        node: usize,
        wanted: Type,
        operands: &mut Vec<(Option<usize>, Type)>,
    ) -> Checked<(Option<InitStep>, Type)> {
        let (tree, offset) = (self.tree, self.tree.nodes[node].offset);
        let children = tree.children(node);
        let mut take =
            |types: &[Type]| operands.extend(children.iter().map(|&it| Some(it)).zip(types.to_vec()));
        let (step, given) = match tree.nodes[node].kind {
            Kind::Typed(ty) => {
                take(&[ty]);
                return Ok((None, ty));
            }
            Kind::FuncRef(name) => {
                let id = self.function(name, offset)?;
                (InitStep::Func(id), self.decls.reference_type(id))
            }
            Kind::Symbol(name) => match self.symbol(name, offset)? {
                Symbol::Global(id) if !self.decls.globals[id].mutable => {
                    (InitStep::Global(id), self.decls.globals[id].ty)
                }
                _ => {
                    let problem =
                        Problem::at(offset, "only a `const` global can give a declaration its value");
                    return Err(problem.hint("assign it at the start of `main` instead"));
                }
            },
            Kind::Operator {
                operator: operator @ (Operator::Add | Operator::Sub | Operator::Mul), ..
            } if wanted.is_integer() => {
                take(&[wanted; 2]);
                (InitStep::Compute(operator), wanted)
            }
            Kind::New(id) => {
                take(&self.initial_values(id, children.len(), offset)?);
                (InitStep::New(id, children.len() as u32), self.decls.reference_to(id, false))
            }
            Kind::NewArray(id) => {
                let element = self.filling(id, children.len() > 1, offset)?;
                operands.extend([(children.get(1).copied(), element), (Some(children[0]), Type::INT)]);
                (InitStep::NewArray(id), self.decls.reference_to(id, false))
            }
            Kind::Call(index)
                if let call = &tree.calls[index as usize]
                    && let Callee::Intrinsic { name, immediates, effects } = call.callee
                    && effects == Effects::empty()
                    && let Some(&[result]) = call.results.as_deref() =>
            {
                let type_of = |&child: &usize| self.natural_type(&Value::Node(child)).unwrap_or(Type::INT);
                let signature = Signature::new(children.iter().map(type_of).collect(), vec![result]);
                take(&signature.params);
                let [name, immediates] = [name, immediates].map(|name| tree.name(name).to_owned());
                let id = self.decls.intrinsics.intern(Intrinsic { name, immediates, signature, effects });
                (InitStep::Intrinsic(id), result)
            }
            _ => {
                let literal = tree.literal(node).ok_or_else(|| {
                    Problem::at(offset, "a declaration takes a literal here").hint(
                        "it may also use `const` globals, `func f`, `new`, and `+`, `-` and `*` on integers",
                    )
                })?;
                let value = literal.to_const(wanted).ok_or_else(|| self.not_of_type(node, wanted))?;
                (InitStep::Const(self.literal_for(value)), wanted)
            }
        };
        Ok((Some(step), given))
    }

    /// The types of the `count` values in `new T(…)`.
    pub fn initial_values(&self, id: crate::TypeId, count: usize, offset: u32) -> Checked<Vec<Type>> {
        let name = &self.decls.types[id].name;
        match &self.decls.types[id].shape {
            Shape::Array(element) => Ok(vec![element.ty; count]),
            Shape::Record(fields) if fields.len() == count => Ok(fields.iter().map(|it| it.ty).collect()),
            Shape::Record(fields) => {
                let names: Vec<_> = fields.iter().take(12).map(|field| field.name.as_str()).collect();
                let message = format!("`new {name}` takes {}, not {count}", counted(fields.len(), "value"));
                let more = if fields.len() > names.len() { ", …" } else { "" };
                Err(Problem::at(offset, message)
                    .hint(format!("it is `new {name}({}{more})`", names.join(", "))))
            }
            Shape::Func(_) => {
                Err(Problem::at(offset, format!("`{name}` is a function type, so `new` cannot make one"))
                    .hint("a reference to a function is `func f`"))
            }
        }
    }

    /// The type of the value in `new T[n] of value`.
    pub fn filling(&self, id: crate::TypeId, has_value: bool, offset: u32) -> Checked<Type> {
        let name = &self.decls.types[id].name;
        match &self.decls.types[id].shape {
            Shape::Array(element) if has_value || has_zero(element.ty) => Ok(element.ty),
            Shape::Array(_) => {
                Err(Problem::at(offset, format!("the elements of `{name}` cannot start as null"))
                    .hint(format!("give them a value: `new {name}[n] of x`")))
            }
            _ => Err(Problem::at(offset, format!("`{name}` is not an array type"))
                .hint(format!("declare one with `type {name}s = array of {name}?`"))),
        }
    }
}

/// Whether a variable of this type can start without a value being given.
pub(super) fn has_zero(ty: Type) -> bool {
    ty.as_managed().is_none() || ty.is_nullable()
}
