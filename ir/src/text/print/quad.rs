//! Spells one quad.

use super::declarations::{is_written, write_function_name, write_memory, write_table};
use super::literal::{write_constant, write_name, write_string};
use super::notations::is_choice;
use super::types::{write_call_results, write_declared, write_type};
use super::{put, write_list};
use crate::text::words::linear_form;
use crate::{
    Access, Block, Callee, Const, Declarations, Effects, Function, Intrinsic, Names, Op, Operand, Operator,
    Quad, QuadId, Reg, Spelling, Type, Width,
};

/// Spells the parts of one function, for tables, graphs and remarks.
#[derive(Clone, Copy, Debug)]
pub struct Printer<'a> {
    pub(super) decls: &'a Declarations,
    pub(super) func: &'a Function,
    pub(super) names: &'a Names,
    stand_ins: &'a [Option<String>],
    /// Whether to leave out what only a reader of the whole text needs.
    pub(super) is_brief: bool,
}

fn written(write: impl FnOnce(&mut String)) -> String {
    let mut out = String::new();
    write(&mut out);
    out
}

impl<'a> Printer<'a> {
    /// A printer for `func`, whose registers and blocks are called what `names` says.
    pub fn new(decls: &'a Declarations, func: &'a Function, names: &'a Names) -> Printer<'a> {
        Printer { decls, func, names, stand_ins: &[], is_brief: false }
    }

    /// A printer that writes `stand_ins[i]`, where there is one, in place of a quad's operand `i`.
    pub fn with_operands(self, stand_ins: &'a [Option<String>]) -> Printer<'a> {
        Printer { stand_ins, ..self }
    }

    /// A whole statement, such as `x = a + b`. The end of a fragment is `end`.
    pub fn quad(self, id: QuadId) -> String {
        written(|out| self.write_quad(out, self.func.quad(id), |_| false))
    }

    /// The right-hand side of an assignment, or the whole of any other statement. An access is just `p.x`, whatever
    /// the type of `p` and however it fails.
    pub fn expression(self, id: QuadId) -> String {
        written(|out| Printer { is_brief: true, ..self }.write_operation(out, self.func.quad(id)))
    }

    /// A register or a literal.
    pub fn operand(self, operand: impl Into<Operand>) -> String {
        written(|out| self.write_operand(out, operand.into(), true))
    }

    /// A block's label.
    pub fn block(self, block: Block) -> String {
        written(|out| self.write_block(out, block))
    }

    /// A literal, with a suffix if its type needs one.
    pub fn constant(self, value: Const) -> String {
        written(|out| write_constant(out, value, false))
    }

    /// Writes a statement, with a type on each target that `is_annotated`.
    #[inline]
    pub(super) fn write_quad(
        self,
        out: &mut String,
        quad: Quad<'_>,
        mut is_annotated: impl FnMut(Reg) -> bool,
    ) {
        if self.write_input_or_output(out, quad) {
            return;
        }
        if !quad.defs.is_empty() {
            write_list(out, quad.defs, |out, &def| match is_annotated(def) {
                true => self.write_typed(out, def),
                false => write_name(out, self.names.reg(def)),
            });
            out.push_str(" = ");
        }
        self.write_operation(out, quad);
        self.write_failure(out, quad);
    }

    pub(super) fn write_typed(self, out: &mut String, reg: Reg) {
        write_name(out, self.names.reg(reg));
        out.push_str(": ");
        write_type(out, self.decls, self.func.type_of(reg));
    }

    pub(super) fn write_block(self, out: &mut String, block: Block) {
        write_name(out, self.names.block(block));
    }

    #[inline]
    fn write_operand(self, out: &mut String, operand: Operand, has_context: bool) {
        match operand.reg() {
            Some(reg) => write_name(out, self.names.reg(reg)),
            None => {
                let value = self.func.constant(operand).expect("what is not a register is a literal");
                write_constant(out, value, has_context);
            }
        }
    }

    /// Whether a call's types are fixed by a declaration in the text.
    pub(super) fn is_declared(self, callee: Callee) -> bool {
        match callee {
            Callee::Direct(id) => is_written(self.decls, id),
            _ => self.decls.callee_signature(callee).declared.is_some(),
        }
    }

    /// Whether the reader learns the type of a literal operand from what is around it.
    pub(super) fn has_context(self, quad: Quad<'_>, index: usize) -> bool {
        let is_reg = |index: usize| quad.operands.get(index).is_some_and(|operand| !operand.is_literal());
        match quad.op {
            // `x = 0.5` makes `x` a double.
            Op::Copy => self.func.type_of(quad.operands[0]) != Type::FLOAT,
            Op::Compute(Operator::Offset) => false,
            Op::Compute(Operator::Select) => index == 0 || is_reg(3 - index),
            Op::Compute(_) | Op::Branch { .. } => is_reg(index ^ 1),
            Op::Store => index == 2 && self.func.type_of(quad.operands[0]) != Type::REF,
            Op::LinearLoad(_) | Op::LinearStore(_) | Op::SetGlobal(_) => index == 0,
            Op::Call(callee) | Op::TailCall(callee) => {
                self.is_declared(callee) && index < self.decls.callee_signature(callee).params.len()
            }
            Op::New(_) | Op::NewArray(..) | Op::Test(_) | Op::Cast(..) => true,
            Op::SetField(_) | Op::SetElement(_) => index > 0 || self.is_brief,
            Op::GetField(_) | Op::GetElement(_) => true,
            Op::Throw(tag, _) => tag.is_some(),
            Op::Return => !self.decls.is_fragment,
            _ => false,
        }
    }

    #[inline]
    pub(super) fn write_nth(self, out: &mut String, quad: Quad<'_>, index: usize) {
        if let Some(Some(text)) = self.stand_ins.get(index) {
            return out.push_str(text);
        }
        match quad.operands.get(index) {
            Some(&operand) => {
                self.write_operand(out, operand, operand.is_literal() && self.has_context(quad, index));
            }
            None => out.push('?'),
        }
    }

    fn write_operands(self, out: &mut String, quad: Quad<'_>, count: usize) {
        write_list(out, 0..count, |out, index| self.write_nth(out, quad, index));
    }

    pub(super) fn write_index(self, out: &mut String, quad: Quad<'_>, index: usize) {
        out.push('[');
        self.write_nth(out, quad, index);
        out.push(']');
    }

    /// Writes the arguments of a call whose signature the reader takes from them.
    fn write_arguments(self, out: &mut String, quad: Quad<'_>, params: &[Type]) {
        out.push('(');
        write_list(out, quad.operands.iter().zip(params).enumerate(), |out, (index, (&operand, &ty))| {
            let is_shown = ty == self.func.type_of(operand) && !operand.is_literal();
            match is_shown || self.is_brief || ty.as_managed().is_none() {
                true => self.write_nth(out, quad, index),
                false => self.write_ascribed(out, quad, index, ty),
            }
        });
        out.push(')');
    }

    pub(super) fn write_applied(self, out: &mut String, name: &str, quad: Quad<'_>, count: usize) {
        out.push_str(name);
        out.push('(');
        self.write_operands(out, quad, count);
        out.push(')');
    }

    fn write_operation(self, out: &mut String, quad: Quad<'_>) {
        let (decls, count) = (self.decls, quad.operands.len());
        let write_symbol = |out: &mut String, prefix: &str, name: &str| {
            out.push_str(prefix);
            write_name(out, name);
        };
        match quad.op {
            Op::Copy => self.write_nth(out, quad, 0),
            Op::Compute(operator) => self.write_operator(out, quad, operator),
            Op::Alloc => self.write_applied(out, "alloc", quad, count),
            Op::Free => self.write_applied(out, "free", quad, count),
            Op::Load | Op::Store => {
                self.write_nth(out, quad, 0);
                self.write_index(out, quad, 1);
                if quad.op == Op::Store {
                    out.push_str(" = ");
                    self.write_nth(out, quad, 2);
                }
            }
            Op::LinearLoad(access) | Op::LinearStore(access) => self.write_linear(out, quad, access),
            Op::GetGlobal(id) => write_symbol(out, "@", &decls.globals[id].name),
            Op::SetGlobal(id) => {
                write_symbol(out, "@", &decls.globals[id].name);
                out.push_str(" = ");
                self.write_nth(out, quad, 0);
            }
            Op::DataRef(id) => write_symbol(out, "@", &decls.data[id].name),
            Op::FuncRef(id) => {
                out.push_str("func ");
                write_function_name(out, decls, id);
            }
            Op::Call(callee) | Op::TailCall(callee) => self.write_call(out, quad, callee),
            Op::Intrinsic(id) if self.is_brief && is_choice(&decls.intrinsics[id]) => out.push('?'),
            Op::Intrinsic(id) => self.write_intrinsic(out, quad, &decls.intrinsics[id]),
            Op::Print | Op::Return => {
                out.push_str(if quad.op == Op::Print { "print" } else { "return" });
                if count > 0 {
                    out.push(' ');
                    self.write_operands(out, quad, count);
                }
            }
            Op::Jump(target) => write_symbol(out, "goto ", self.names.block(target)),
            Op::Branch { test, targets: [yes, no] } => {
                self.write_condition(out, quad, test);
                write_symbol(out, " goto ", self.names.block(yes));
                self.write_else(out, quad, no);
            }
            Op::Switch(table) => {
                out.push_str("switch ");
                self.write_nth(out, quad, 0);
                if let Some((&default, cases)) = self.func.targets(table).split_last() {
                    out.push_str(if cases.is_empty() { "" } else { " goto " });
                    write_list(out, cases, |out, &case| self.write_block(out, case));
                    write_symbol(out, " else ", self.names.block(default));
                }
            }
            Op::Catch(table) => {
                out.push_str("catch ");
                if let Some((&normal, handlers)) = self.func.targets(table).split_first() {
                    write_list(out, handlers, |out, &handler| self.write_block(out, handler));
                    self.write_else(out, quad, normal);
                }
            }
            Op::Trap => out.push_str("trap"),
            Op::End => out.push_str("end"),
            _ => self.write_object_operation(out, quad),
        }
    }

    fn write_else(self, out: &mut String, quad: Quad<'_>, target: Block) {
        if self.func.next_block(self.func.block_of(quad.id)) != Some(target) {
            out.push_str(" else ");
            self.write_block(out, target);
        }
    }

    /// Whether a branch is written `if c` or `if not c`.
    pub(super) fn is_truth_test(quad: Quad<'_>) -> bool {
        matches!(quad.op, Op::Branch { test: Operator::Eq | Operator::Ne, .. })
            && quad.operands.get(1) == Some(&Operand::bool(false))
    }

    fn write_condition(self, out: &mut String, quad: Quad<'_>, test: Operator) {
        out.push_str("if ");
        if Printer::is_truth_test(quad) {
            out.push_str(if test == Operator::Eq { "not " } else { "" });
            self.write_nth(out, quad, 0);
        } else {
            self.write_operator(out, quad, test);
        }
    }

    fn write_operator(self, out: &mut String, quad: Quad<'_>, operator: Operator) {
        match operator.info().spelling {
            Spelling::Infix(symbol) => {
                self.write_nth(out, quad, 0);
                out.push(' ');
                out.push_str(symbol);
                out.push(' ');
                self.write_nth(out, quad, 1);
            }
            // Without parentheses, `-5` would be a literal.
            Spelling::Prefix(symbol) if operator != Operator::Neg || quad.uses().next().is_some() => {
                out.push_str(symbol);
                self.write_nth(out, quad, 0);
            }
            Spelling::Prefix(name) | Spelling::Named(name) => {
                self.write_applied(out, name, quad, quad.operands.len());
            }
        }
    }

    fn write_linear(self, out: &mut String, quad: Quad<'_>, access: Access) {
        let value = quad.def().map(Operand::from).or(quad.operands.last().copied());
        let ty = value.map_or(Type::INT, |value| self.func.type_of(value));
        out.push_str(linear_form(quad.defs.is_empty(), access, ty).name);
        out.push('(');
        self.write_operands(out, quad, quad.operands.len());
        write_placement(out, access.offset, access.align, access.width);
        if access.memory.0 != 0 {
            out.push_str(", memory=");
            write_memory(out, self.decls, access.memory);
        }
        out.push(')');
    }

    fn write_call(self, out: &mut String, quad: Quad<'_>, callee: Callee) {
        out.push_str(if quad.op.is_terminator() { "tail call " } else { "call " });
        let last = quad.operands.len().saturating_sub(1);
        let signature = self.decls.callee_signature(callee);
        let of_target = quad.operands.last().and_then(|it| self.func.type_of(it.reg()?).declared());
        match callee {
            Callee::Direct(id) => {
                write_function_name(out, self.decls, id);
                return self.write_applied(out, "", quad, quad.operands.len());
            }
            Callee::Ref(_) => {
                out.push('*');
                match of_target.is_some() && signature.declared.is_none() {
                    true => self.write_ascribed(out, quad, last, Type::FUNCREF),
                    false => self.write_nth(out, quad, last),
                }
            }
            Callee::Table(table, _) => {
                write_table(out, self.decls, table);
                self.write_index(out, quad, last);
            }
        }
        if signature.declared.is_some() {
            self.write_applied(out, "", quad, last);
            return write_declared(out, self.decls, signature.declared.filter(|&id| Some(id) != of_target));
        }
        self.write_arguments(out, quad, &signature.params);
        if quad.defs.iter().map(|&def| self.func.type_of(def)).ne(signature.results.iter().copied()) {
            write_call_results(out, self.decls, &signature.results);
        }
    }

    fn write_intrinsic(self, out: &mut String, quad: Quad<'_>, intrinsic: &Intrinsic) {
        write_intrinsic_head(out, intrinsic);
        self.write_arguments(out, quad, &intrinsic.signature.params);
        write_intrinsic_tail(out, self.decls, intrinsic);
    }
}

pub(super) fn write_intrinsic_head(out: &mut String, intrinsic: &Intrinsic) {
    out.push_str("intrinsic ");
    write_name(out, &intrinsic.name);
    if !intrinsic.immediates.is_empty() {
        out.push(' ');
        write_string(out, &intrinsic.immediates);
    }
}

pub(super) fn write_intrinsic_tail(out: &mut String, decls: &Declarations, intrinsic: &Intrinsic) {
    write_call_results(out, decls, &intrinsic.signature.results);
    // With no list, an intrinsic may do anything.
    if !intrinsic.effects.is_all() {
        write_effects(out, intrinsic.effects);
    }
}

pub(in crate::text) fn write_placement(out: &mut String, offset: u32, align: u8, width: Width) {
    if offset != 0 {
        put!(out, ", offset={offset}");
    }
    if align != width as u8 {
        put!(out, ", align={}", 1u64 << align.min(63));
    }
}

pub(in crate::text) fn write_effects(out: &mut String, effects: Effects) {
    out.push_str(" [");
    write_list(out, effects.iter_names(), |out, (name, _)| {
        out.extend(name.chars().map(|c| c.to_ascii_lowercase()))
    });
    out.push(']');
}
