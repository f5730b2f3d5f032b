//! Spells an expression tree, with an explicit stack.

use crate::text::literal::Literal;
use crate::text::print::literal::{write_constant, write_name, write_string};
use crate::text::print::types::{
    TypeNamer, write_call_results, write_declared, write_tag_name, write_type, write_type_name,
};
use crate::text::print::{put, write_effects, write_placement};
use crate::text::syntax::{Arguments, Call, Callee, Handled, Kind, LinearAccess, Notation, Selector, Tree};
use crate::text::words::{AND, AS, ATOM, IS, NOT, OR, PREFIX, builtin_named, precedence};
use crate::{Operator, Spelling, TypeId};

impl TypeNamer for Tree<'_> {
    fn name_of(&self, id: TypeId) -> &str {
        self.types.get_index(id.as_u32() as usize).map_or("?", |(name, _)| name)
    }
}

/// What is still to be written.
enum Task {
    /// A tree, in parentheses unless it binds at least this tightly.
    Tree(usize, u8),
    Text(&'static str),
    /// What follows the last child of a node.
    Close(usize),
    /// What follows the operand of `.`, `is` or `as`.
    Suffix(Kind),
}

pub(in crate::text) fn expression_text(tree: &Tree<'_>, root: usize) -> String {
    let mut out = String::new();
    write_expression(&mut out, tree, root, 0);
    out
}

/// Writes a tree, in parentheses unless it binds at least as tightly as `least`.
pub(super) fn write_expression(out: &mut String, tree: &Tree<'_>, root: usize, least: u8) {
    let mut speller = Speller { out, tree, tasks: Vec::new() };
    speller.tree(root, least);
    while let Some(task) = speller.tasks.pop() {
        match task {
            Task::Tree(node, least) => speller.tree(node, least),
            Task::Text(text) => speller.out.push_str(text),
            Task::Suffix(kind) => speller.suffix(kind),
            Task::Close(node) => speller.close(node),
        }
    }
}

struct Speller<'a> {
    out: &'a mut String,
    tree: &'a Tree<'a>,
    tasks: Vec<Task>,
}

impl Speller<'_> {
    fn binding(&self, node: usize) -> u8 {
        match self.tree.nodes[node].kind {
            Kind::Operator { operator: Operator::And, notation: Notation::Doubled, .. } | Kind::AndThen => {
                AND
            }
            Kind::Operator { notation: Notation::Doubled, .. } | Kind::OrElse => OR,
            Kind::Operator { operator, .. } => precedence(operator),
            Kind::Unless => NOT,
            Kind::Deref | Kind::NewArray(_) => PREFIX,
            Kind::Test(_) => IS,
            Kind::Cast(_) => AS,
            _ => ATOM,
        }
    }

    fn tree(&mut self, node: usize, least: u8) {
        let (kind, binding) = (self.tree.nodes[node].kind, self.binding(node));
        // Parentheses that the writer put around an operand stay, since they may be there for the reader.
        let is_kept =
            least > NOT + 1 && binding < PREFIX && matches!(kind, Kind::Operator { parenthesised: true, .. });
        if binding < least || is_kept {
            self.out.push('(');
            self.tasks.push(Task::Text(")"));
        }
        match kind {
            Kind::Reg(name) | Kind::Label(name) => write_name(self.out, self.tree.name(name)),
            Kind::Symbol(name) | Kind::FuncRef(name) => {
                self.out.push_str(if kind == Kind::Symbol(name) { "@" } else { "func " });
                write_name(self.out, self.tree.name(name));
            }
            Kind::Target(name, ty) => {
                write_name(self.out, self.tree.name(name));
                ty.into_iter().for_each(|ty| self.suffix(Kind::Typed(ty)));
            }
            Kind::Small(value) => put!(self.out, "{value}"),
            Kind::Line(number) => put!(self.out, "{number}"),
            Kind::Literal(index) => self.literal(index),
            Kind::Operator { operator, notation, .. } => self.operator(node, operator, notation),
            Kind::AndThen => self.infix(node, "and"),
            Kind::OrElse => self.infix(node, "or"),
            Kind::Unless => self.prefix(node, "not "),
            Kind::Deref => self.prefix(node, "*"),
            Kind::Field { .. } | Kind::Test(_) | Kind::Cast(_) => {
                self.tasks.extend([Task::Suffix(kind), Task::Tree(node - 1, binding)])
            }
            Kind::New(id) | Kind::NewArray(id) => self.new_object(node, id),
            Kind::Address(name) => {
                self.out.push('&');
                write_name(self.out, self.tree.name(name));
            }
            Kind::Text(text) => write_string(self.out, self.tree.name(text)),
            Kind::Phi(_) => self.applied(node, "φ"),
            Kind::Point(_) => {}
            Kind::Length => self.applied(node, "length"),
            Kind::Caught(handled) => self.caught(handled),
            Kind::Index | Kind::SignedIndex => {
                let object = self.tree.children(node)[0];
                self.tasks.extend([
                    Task::Text(if kind == Kind::Index { "]" } else { "] signed" }),
                    Task::Tree(node - 1, 0),
                    Task::Text("["),
                    Task::Tree(object, ATOM),
                ]);
            }
            Kind::Typed(_) => self.applied(node, ""),
            Kind::Alloc => self.applied(node, "alloc"),
            Kind::Free => self.applied(node, "free"),
            Kind::Linear(index) => self.applied(node, self.tree.accesses[index as usize].form.name),
            Kind::Call(index) => self.call(node, &self.tree.calls[index as usize]),
        }
    }

    fn suffix(&mut self, kind: Kind) {
        let (word, ty) = match kind {
            Kind::Field { name, signed } => {
                self.out.push('.');
                write_name(self.out, self.tree.name(name));
                return self.out.push_str(if signed { " signed" } else { "" });
            }
            Kind::Typed(ty) => (": ", ty),
            Kind::Test(ty) => (" is ", ty),
            Kind::Cast(ty) => (" as ", ty),
            _ => return,
        };
        self.out.push_str(word);
        write_type(self.out, self.tree, ty);
    }

    fn new_object(&mut self, node: usize, id: TypeId) {
        self.out.push_str("new ");
        write_type_name(self.out, self.tree, id);
        let children = self.tree.children(node);
        if self.tree.nodes[node].kind == Kind::New(id) {
            return self.arguments(node, &children);
        }
        if let Some(&value) = children.get(1) {
            self.tasks.extend([Task::Tree(value, PREFIX), Task::Text(" of ")]);
        }
        self.tasks.extend([Task::Text("]"), Task::Tree(children[0], 0), Task::Text("[")]);
    }

    fn caught(&mut self, handled: Handled) {
        self.out.push_str("caught ");
        match handled {
            Handled::Any => self.out.push_str("any"),
            Handled::Named(name) => write_tag_name(self.out, self.tree.name(name)),
            Handled::Type(id) => {
                self.out.push_str("type ");
                write_type_name(self.out, self.tree, id);
            }
        }
    }

    fn literal(&mut self, index: u32) {
        let (literal, text) = self.tree.literals[index as usize];
        let negative = match literal {
            Literal::Null => return self.out.push_str("null"),
            Literal::Undef => return self.out.push_str("undef"),
            Literal::Exact(value) if text.is_empty() => return write_constant(self.out, value, false),
            Literal::Exact(value) => value.as_floating().map_or(
                (value.bits() as i64) < 0 && !text.contains(['x', 'X', 'b', 'B']),
                f64::is_sign_negative,
            ),
            Literal::Integer { negative, .. } => negative,
            Literal::Point(_, wide) => wide.is_sign_negative(),
        };
        let (before, after) =
            (if text.starts_with('.') { "0" } else { "" }, if text.ends_with('.') { "0" } else { "" });
        put!(self.out, "{}{before}{text}{after}", if negative { "-" } else { "" });
    }

    fn operator(&mut self, node: usize, operator: Operator, notation: Notation) {
        let is_signed = |child: usize| {
            self.tree.literal(child).is_some()
                || matches!(self.tree.nodes[child].kind, Kind::Operator { operator: Operator::Neg, .. })
        };
        match operator.info().spelling {
            _ if notation == Notation::Doubled => {
                self.infix(node, if operator == Operator::And { "&&" } else { "||" })
            }
            Spelling::Infix(symbol) => self.infix(node, symbol),
            Spelling::Prefix(symbol) if operator != Operator::Neg || !is_signed(node - 1) => {
                self.prefix(node, symbol)
            }
            Spelling::Prefix(name) | Spelling::Named(name) => self.applied(node, name),
        }
    }

    fn prefix(&mut self, node: usize, symbol: &str) {
        self.out.push_str(symbol);
        self.tasks.push(Task::Tree(node - 1, self.binding(node)));
    }

    fn infix(&mut self, node: usize, symbol: &'static str) {
        let (left, binding) = (self.tree.children(node)[0], self.binding(node));
        self.tasks.extend([
            Task::Tree(node - 1, binding + 1),
            Task::Text(" "),
            Task::Text(symbol),
            Task::Text(" "),
        ]);
        self.tasks.push(Task::Tree(left, binding));
    }

    fn applied(&mut self, node: usize, name: &str) {
        self.out.push_str(name);
        self.arguments(node, &self.tree.children(node));
    }

    fn arguments(&mut self, node: usize, children: &[usize]) {
        self.tasks.push(Task::Close(node));
        for (index, &child) in children.iter().enumerate().rev() {
            self.tasks.extend([Task::Tree(child, 0), Task::Text(if index > 0 { ", " } else { "" })]);
        }
        self.tasks.push(Task::Text("("));
    }

    fn selector(&mut self, selector: Selector) {
        match selector {
            Selector::Named(name) => write_name(self.out, self.tree.name(name)),
            Selector::Numbered(index) => put!(self.out, "{index}"),
        }
    }

    fn call(&mut self, node: usize, call: &Call) {
        let (tree, children) = (self.tree, self.tree.children(node));
        match call.callee {
            Callee::Direct(name) | Callee::Bare(name) => {
                // In a fragment, adding `call` would turn a misspelt operation into an external function.
                let stays_bare = matches!(call.callee, Callee::Bare(_))
                    && tree.is_fragment
                    && builtin_named(tree.name(name)).is_none();
                self.out.push_str(if stays_bare { "" } else { "call " });
                write_name(self.out, tree.name(name));
                match call.arguments {
                    Arguments::Listed => self.arguments(node, &children),
                    Arguments::Stacked(count) => {
                        count.into_iter().for_each(|count| put!(self.out, ", {count}"))
                    }
                }
            }
            Callee::Ref => {
                self.out.push_str("call *");
                self.arguments(node, &children[1..]);
                let is_simple = matches!(
                    tree.nodes[children[0]].kind,
                    Kind::Reg(_) | Kind::Symbol(_) | Kind::Index | Kind::Field { .. } | Kind::Typed(_)
                );
                self.tasks.push(Task::Tree(children[0], if is_simple { ATOM } else { ATOM + 1 }));
            }
            Callee::Table(table) => {
                self.out.push_str("call ");
                self.selector(table);
                self.arguments(node, &children[1..]);
                self.tasks.extend([Task::Text("]"), Task::Tree(children[0], 0), Task::Text("[")]);
            }
            Callee::Intrinsic { name, immediates, .. } => {
                self.out.push_str("intrinsic ");
                write_name(self.out, tree.name(name));
                if !tree.name(immediates).is_empty() {
                    self.out.push(' ');
                    write_string(self.out, tree.name(immediates));
                }
                self.arguments(node, &children);
            }
        }
    }

    fn close(&mut self, node: usize) {
        let kind = self.tree.nodes[node].kind;
        match kind {
            Kind::Typed(_) => self.suffix(kind),
            Kind::Linear(index) => self.options(self.tree.accesses[index as usize]),
            _ => {}
        }
        self.out.push(')');
        if let Kind::Call(index) = kind {
            let call = &self.tree.calls[index as usize];
            write_call_results(self.out, self.tree, call.results.as_deref().unwrap_or_default());
            write_declared(self.out, self.tree, call.declared);
            if let Callee::Intrinsic { effects, .. } = call.callee {
                write_effects(self.out, effects);
            }
        }
    }

    fn options(&mut self, access: LinearAccess) {
        write_placement(self.out, access.offset, access.align, access.form.width);
        if let Some(memory) = access.memory {
            self.out.push_str(", memory=");
            self.selector(memory);
        }
    }
}
