//! What operations on objects and exceptions say about types. Whether subtypes fit is left to the verifier.

use super::infer::{Inference, Value};
use super::solver::Fact;
use super::subtypes::caught_types;
use super::symbols::Checked;
use crate::text::problem::{Problem, counted};
use crate::text::syntax::{Kind, Name, Node};
use crate::{Handles, Type, TypeSet};

impl Inference<'_, '_, '_> {
    pub fn object_node(&mut self, node: usize, wanted: Option<usize>) {
        let count = self.cx.tree.children(node).len();
        let operands = self.stack.split_off(self.stack.len() - count);
        self.last_hazard = node;
        let (results, wanted) = match self.results_of(node, &operands, wanted.unwrap_or(1)) {
            Ok(types) => (types.into_iter().map(Fact::from).collect(), wanted),
            Err(problem) => {
                self.cx.problems.add(problem);
                (vec![Fact::UNKNOWN; wanted.unwrap_or(1)], None)
            }
        };
        let results: Vec<_> = results.into_iter().map(|fact| self.solver.fresh(fact)).collect();
        self.give(node, "this", &results, wanted);
    }

    fn results_of(&mut self, node: usize, operands: &[Value], wanted: usize) -> Checked<Vec<Type>> {
        let Node { kind, offset, .. } = self.cx.tree.nodes[node];
        let result = match kind {
            Kind::New(id) => {
                let types = self.cx.symbols.initial_values(id, operands.len(), offset)?;
                self.all_flow(operands, &types, "the field or element");
                Type::ANYREF
            }
            Kind::NewArray(id) => {
                let element = self.cx.symbols.filling(id, operands.len() > 1, offset)?;
                self.all_flow(operands, &[Type::INT], "a length");
                self.all_flow(&operands[1..], &[element], "an element");
                Type::ANYREF
            }
            Kind::Field { name, .. } => self.field_type(operands[0], name, offset)?,
            Kind::Index | Kind::SignedIndex => self.element_type(operands[0], operands[1])?,
            Kind::Length => {
                self.all_flow(operands, &[Type::ANYREF], "the operand of `length`");
                Type::INT
            }
            Kind::Test(ty) | Kind::Cast(ty) => {
                self.all_flow(operands, &[ty], "the type");
                if kind == Kind::Test(ty) { Type::BOOL } else { ty }
            }
            Kind::Caught(handled) => {
                let handles = self.cx.symbols.handles(handled, offset)?;
                let mut types = caught_types(&self.cx.symbols.decls, handles);
                let least = types.len() - usize::from(!matches!(handles, Handles::Instance(_)));
                if wanted < least || wanted > types.len() {
                    let more =
                        if least < types.len() { ", and then the exception if it is wanted" } else { "" };
                    let message = format!("this `caught` gives {}{more}", counted(least, "value"));
                    return Err(Problem::at(offset, message));
                }
                types.truncate(wanted);
                return Ok(types);
            }
            _ => unreachable!("the other nodes have nothing to do with objects"),
        };
        Ok(vec![result])
    }

    pub fn all_flow(&mut self, values: &[Value], types: &[Type], what: &str) {
        for (&value, &ty) in values.iter().zip(types) {
            let destination = self.solver.fresh(ty);
            self.flow(value, destination, || what.to_owned());
        }
    }

    fn field_type(&mut self, object: Value, name: Name, offset: u32) -> Checked<Type> {
        if let Some((.., field)) = self.subtypes.field(&self.cx.symbols, object.node as usize, name) {
            return Ok(field.ty);
        }
        let (text, word, decls) = (self.quote(object), self.cx.tree.name(name), &self.cx.symbols.decls);
        let owner = decls.types.keys().find(|&id| self.cx.symbols.fields.contains_key(&(id, name)));
        let owner = owner.map(|id| &decls.types[id].name);
        let Some(ty) = self.subtypes.of(object.node as usize) else {
            let problem = Problem::at(
                offset,
                format!("`{text}` is not known to be a record, so it has no field `{word}`"),
            );
            return Err(problem.hint(format!("give it a type: `{text}: {}`", owner.map_or("Point", |it| it))));
        };
        let problem =
            Problem::at(offset, format!("`{text}` is {}, which has no field `{word}`", decls.type_name(ty)));
        let fields = ty.declared().map_or(&[][..], |id| decls.types[id].shape.fields());
        Err(match owner {
            Some(owner) => problem.hint(format!("cast it first: `({text} as {owner}).{word}`")),
            None if word == "length" => problem.hint(format!("write `length({text})`")),
            None => problem.suggesting(word, fields.iter().map(|field| field.name.as_str())),
        })
    }

    fn element_type(&mut self, array: Value, index: Value) -> Checked<Type> {
        self.all_flow(&[index], &[Type::INT], "the index of an array");
        let element = self.subtypes.element(&self.cx.symbols, array.node as usize);
        element.map(|(_, element)| element.ty).ok_or_else(|| {
            let message = format!("`{}` is not of a declared array type", self.quote(array));
            Problem::at(self.start(array), message).hint("cast it first: `(a as Ints)[i]`")
        })
    }

    pub fn set_field(&mut self, object: Value, name: Name, value: Value) {
        match self.field_type(object, name, self.start(object)) {
            Ok(ty) => self.all_flow(&[value], &[ty], &format!("the field `{}`", self.cx.tree.name(name))),
            Err(problem) => self.cx.problems.add(problem),
        }
    }

    pub fn set_element(&mut self, array: Value, index: Value, value: Value) {
        match self.element_type(array, index) {
            Ok(ty) => self.all_flow(&[value], &[ty], "an element"),
            Err(problem) => self.cx.problems.add(problem),
        }
    }

    pub fn throw(&mut self, tag: Option<Name>, offset: u32) {
        let values = std::mem::take(&mut self.stack);
        let Some(name) = tag else {
            return self.require(values[0], TypeSet::of(&[Type::ANYREF, Type::EXNREF]), "what is thrown");
        };
        let (symbols, word) = (&self.cx.symbols, self.cx.tree.name(name));
        let payload = |tag| symbols.decls.signatures[symbols.decls.tags[tag].signature].params.clone();
        match symbols.tag(name, offset).map(payload) {
            Ok(types) if types.len() == values.len() => {
                self.all_flow(&values, &types, &format!("the payload of `{word}`"))
            }
            Ok(types) => {
                let message =
                    format!("`{word}` takes {}, not {}", counted(types.len(), "value"), values.len());
                self.cx.problems.add(Problem::at(offset, message));
            }
            Err(problem) => self.cx.problems.add(problem),
        }
    }
}
