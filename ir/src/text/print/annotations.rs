//! Chooses the registers whose type must be written.
//!
//! This is a cautious model of inference. Registers that a quad forces to share a type form a class. A
//! class is *settled* if the text already leads inference to its true type; any other class gets one
//! annotation. An `int` is always settled, because inference prefers it.

use cranelift_entity::EntitySet;

use super::Printer;
use super::literal::shows_its_type;
use super::subtypes::needing_annotation;
use crate::text::classes::Classes;
use crate::text::words::{family_top, linear_form, preferred};
use crate::{Callee, Op, Operand, Operator, Quad, QuadId, Reg, ResultType, Type, TypeSet};

#[derive(Default)]
pub(super) struct Annotations {
    /// A target shows its type if both it and its quad are here.
    targets: EntitySet<Reg>,
    quads: EntitySet<QuadId>,
    /// Registers with no definition to carry their type.
    declarations: Vec<Reg>,
}

impl Annotations {
    /// `listed` are the registers that the text names outside its quads.
    pub fn new(printer: Printer<'_>, listed: &[Reg]) -> Annotations {
        let func = printer.func;
        let mut annotations = Annotations::default();
        if func.regs().all(|reg| func.type_of(reg) == Type::INT) {
            return annotations;
        }
        let mut model = Model {
            printer,
            settled: Classes::with_capacity(func.reg_bound()),
            cells: Vec::new(),
            inexact: needing_annotation(printer),
        };
        model.settled.add_many(func.reg_bound(), false);
        if !printer.decls.is_fragment {
            func.params().iter().for_each(|&param| model.settle(param));
        }
        func.all_quads().for_each(|quad| model.read(quad));
        model.settle_cells();

        let pinned = |quad: Quad<'_>| func.pins().and_then(|pins| pins.shows_types[quad.id]);
        for quad in func.all_quads() {
            for &def in quad.defs {
                let is_typed = |&pin: &bool| pin && func.type_of(def) != Type::INT;
                if pinned(quad).as_ref().map_or_else(|| !model.is_inferred(def), is_typed) {
                    model.annotate(def);
                    annotations.targets.insert(def);
                    annotations.quads.insert(quad.id);
                }
            }
        }
        if func.regs().any(|reg| !model.is_inferred(reg)) {
            let quads = func.all_quads().filter(|quad| quad.op != Op::End);
            let regs = quads.flat_map(|quad| quad.uses().chain(quad.defs.iter().copied()));
            let regs = regs.chain(listed.iter().copied());
            annotations.declarations.extend(regs.filter(|&reg| model.needs_annotation(reg)));
        }
        annotations
    }

    pub fn take_declarations(&mut self) -> Vec<Reg> {
        std::mem::take(&mut self.declarations)
    }

    /// Whether any target of a quad shows its type.
    #[inline]
    pub fn is_on_quad(&self, id: QuadId) -> bool {
        self.quads.contains(id)
    }

    /// Whether this definition of `reg` shows its type.
    #[inline]
    pub fn is_on(&self, id: QuadId, reg: Reg) -> bool {
        self.is_on_quad(id) && self.targets.contains(reg)
    }
}

struct Model<'a> {
    printer: Printer<'a>,
    settled: Classes<bool>,
    /// Each typed reference that is accessed, with the value that is loaded or stored.
    cells: Vec<(Operand, Operand)>,
    /// The managed references of which inference would find at most the family.
    inexact: EntitySet<Reg>,
}

impl Model<'_> {
    fn settle(&mut self, operand: impl Into<Operand>) {
        if let Some(reg) = operand.into().reg() {
            *self.settled.fact(reg.as_u32()) = true;
        }
    }

    fn is_settled(&mut self, operand: Operand) -> bool {
        let func = self.printer.func;
        match operand.reg() {
            Some(reg) => func.type_of(reg) == Type::INT || *self.settled.fact(reg.as_u32()),
            None => func.constant(operand).is_some_and(shows_its_type),
        }
    }

    fn is_inferred(&mut self, reg: Reg) -> bool {
        self.is_settled(reg.into()) && !self.inexact.contains(reg)
    }

    fn annotate(&mut self, reg: Reg) {
        self.settle(reg);
        self.inexact.remove(reg);
    }

    fn needs_annotation(&mut self, reg: Reg) -> bool {
        let is_needed = !self.is_inferred(reg);
        if is_needed {
            self.annotate(reg);
        }
        is_needed
    }

    fn restrict(&mut self, operand: Operand, set: TypeSet) {
        let ty = self.printer.func.type_of(operand);
        if preferred(set) == ty && !ty.is_ref() {
            self.settle(operand);
        }
    }

    /// Notes that `other` has the type of the quad's operand at `index`.
    fn share(&mut self, quad: Quad<'_>, index: usize, other: Operand) {
        let (Some(&operand), Some(other)) = (quad.operands.get(index), other.reg()) else { return };
        if self.printer.func.type_of(other) == Type::INT {
            return;
        }
        if let Some(reg) = operand.reg() {
            let is_settled = self.is_settled(operand) || self.is_settled(other.into());
            self.settled.join(reg.as_u32(), other.as_u32(), |_, _| Some(is_settled));
        } else if self.is_settled(operand) || !self.printer.has_context(quad, index) {
            self.settle(other);
        }
    }

    fn settle_all(&mut self, quad: Quad<'_>) {
        quad.uses().chain(quad.defs.iter().copied()).for_each(|reg| self.settle(reg));
    }

    fn read(&mut self, quad: Quad<'_>) {
        let def = quad.def().map(Operand::from);
        match (quad.op, def, quad.operands) {
            (Op::Copy, Some(def), _) => self.share(quad, 0, def),
            (Op::Branch { .. }, ..) if Printer::is_truth_test(quad) => {}
            (Op::Compute(operator) | Op::Branch { test: operator, .. }, ..) => self.operator(quad, operator),
            (Op::Alloc, Some(object), _) | (Op::Free, _, &[object]) => self.access(object, None),
            (Op::Load, Some(value), &[object, _]) | (Op::Store, _, &[object, _, value]) => {
                self.access(object, Some(value));
            }
            (Op::LinearLoad(access), Some(value), &[address])
            | (Op::LinearStore(access), _, &[address, value]) => {
                self.settle(address);
                self.restrict(
                    value,
                    linear_form(def.is_none(), access, self.printer.func.type_of(value)).types,
                );
            }
            (Op::GetGlobal(_) | Op::SetGlobal(_) | Op::DataRef(_) | Op::FuncRef(_), ..) => {
                self.settle_all(quad)
            }
            (Op::Return, ..) if !self.printer.decls.is_fragment => self.settle_all(quad),
            (Op::Call(callee) | Op::TailCall(callee), ..) if self.printer.is_declared(callee) => {
                self.settle_all(quad);
            }
            (Op::Call(Callee::Ref(_)) | Op::TailCall(Callee::Ref(_)), _, &[.., target]) => {
                self.settle(target)
            }
            (Op::New(_) | Op::Test(_) | Op::Caught(_), ..) => self.settle_all(quad),
            (op, ..) if op.on_failure().is_some() => self.settle_all(quad),
            (Op::Intrinsic(_), ..) => quad.defs.iter().for_each(|&def| self.settle(def)),
            _ => {}
        }
    }

    fn operator(&mut self, quad: Quad<'_>, operator: Operator) {
        let (info, first) = (operator.info(), operator.typed_operand());
        let Some(&typed) = quad.operands.get(first) else { return };
        self.restrict(typed, info.accepts);
        if operator == Operator::Select {
            self.settle(quad.operands[0]);
        }
        let second = quad.operands.get(first + 1).filter(|_| operator != Operator::Offset);
        if let Some(&second) = second {
            self.share(quad, first, second);
            self.share(quad, first + 1, typed);
        }
        match (quad.def(), info.result) {
            (Some(def), ResultType::Is(_)) => self.settle(def),
            (Some(def), ResultType::Same) => {
                self.share(quad, first, def.into());
                if second.is_some() {
                    self.share(quad, first + 1, def.into());
                }
            }
            _ => {}
        }
    }

    fn access(&mut self, object: Operand, value: Option<Operand>) {
        match self.printer.func.type_of(object).pointee() {
            Some(Type::INT) => self.settle(object),
            Some(cell) if family_top(cell) != cell => {}
            Some(_) => self.cells.extend(value.map(|value| (object, value))),
            None => {}
        }
    }

    /// A reference takes its type from its cells, and then gives it to the rest of them.
    fn settle_cells(&mut self) {
        let cells = std::mem::take(&mut self.cells);
        for &(object, value) in &cells {
            if !self.printer.func.type_of(value).is_ref() && self.is_settled(value) {
                self.settle(object);
            }
        }
        cells.into_iter().for_each(|(_, value)| self.settle(value));
    }
}
