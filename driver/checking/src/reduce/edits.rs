//! The ways to make one quad simpler.

use std::collections::HashSet;

use quad_ir::{Block, Cfg, Const, EntityRef, FuncId, Function, Module, Op, Operand, Quad, QuadId, Reg, Type};

/// How many registers are tried in place of another.
const STAND_INS: usize = 3;

pub(super) enum Edit {
    Remove,
    /// Removes a quad with one result, and every quad that depends on it but ends no block.
    RemoveWithReaders,
    /// Makes a terminator a jump.
    JumpTo(Block),
    /// Makes a terminator return zeros.
    Return,
    /// Makes a terminator trap, in a function whose results have no zeros.
    Trap,
    /// Takes one handler from a `catch` or a `throw`.
    DropHandler(Block),
    /// Makes a quad with one result a copy.
    CopyOf(Source),
    /// Removes a quad with one result, and reads this wherever that was read.
    Forward(Operand),
    SetOperand(usize, Source),
    DropOperand(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Operand(Operand),
    Literal(Const),
}

/// How far an operand is from the literal 0. Earlier registers count as simpler.
pub(super) fn intricacy(func: &Function, operand: Operand) -> usize {
    match (operand.reg(), func.constant(operand)) {
        (Some(reg), _) => 4 + reg.index(),
        (_, Some(value)) if !value.is_undef() => value.bits().min(2) as usize + 1,
        _ => 4,
    }
}

/// A null has a nullable type, so that the verifier refuses it where there may be none.
fn simple_literal(ty: Type, bits: u64) -> Const {
    Const::from_bits(ty.with_null(true), bits)
}

/// The edits to try on a quad, boldest first. `seen` gives a value that a register had there.
pub(super) fn candidates(
    module: &Module,
    id: FuncId,
    quad: QuadId,
    seen: impl Fn(Reg) -> Option<Const>,
) -> Vec<Edit> {
    let Some(func) = module.body(id).filter(|func| func.has_quad(quad)) else { return Vec::new() };
    let quad = func.quad(quad);
    let literals = |ty| [0, 1].map(|bits| Source::Literal(simple_literal(ty, bits)));
    let mut edits = Vec::new();
    if quad.op.is_terminator() {
        edits.push(Edit::Return);
        let lacks_zero = |ty: &Type| ty.with_null(true) != *ty;
        edits.extend(module.decls.signature(id).results.iter().any(lacks_zero).then_some(Edit::Trap));
        edits.extend(func.handlers(func.block_of(quad.id)).iter().take(8).copied().map(Edit::DropHandler));
        edits.extend(
            func.successors(func.block_of(quad.id)).iter().take(8).map(|&target| Edit::JumpTo(target)),
        );
    } else {
        edits.push(Edit::Remove);
    }
    if let Some(result) = quad.def() {
        let ty = func.type_of(result);
        edits.push(Edit::RemoveWithReaders);
        let fits = |&operand: &Operand| module.decls.is_subtype(func.type_of(operand), ty);
        let alike = quad.operands.iter().copied().filter(fits);
        edits.extend(alike.clone().chain(stand_ins(func, quad, result)).map(Edit::Forward));
        edits.extend(alike.map(Source::Operand).chain(literals(ty)).map(Edit::CopyOf));
    }
    for (index, &operand) in quad.operands.iter().enumerate() {
        if matches!(quad.op, Op::Print | Op::End) {
            edits.push(Edit::DropOperand(index));
        }
        let mut sources = literals(func.type_of(operand)).to_vec();
        if let Some(reg) = operand.reg() {
            sources.extend(seen(reg).map(Source::Literal));
            sources.extend(stand_ins(func, quad, reg).map(Source::Operand));
        }
        edits.extend(sources.into_iter().map(|source| Edit::SetOperand(index, source)));
    }
    edits
}

/// Other registers of the type of `reg` that are set before `quad` in the text.
fn stand_ins(func: &Function, quad: Quad<'_>, reg: Reg) -> impl Iterator<Item = Operand> {
    let assigned = func.all_quads().take_while(move |it| it.id != quad.id).filter_map(Quad::def);
    let earlier = func.params().iter().copied().chain(assigned);
    earlier
        .filter(move |&it| it != reg && func.type_of(it) == func.type_of(reg))
        .take(STAND_INS)
        .map(Into::into)
}

/// Makes a function return at once.
pub(super) fn empty_function(module: &mut Module, id: FuncId) {
    let Some(func) = module.body(id) else { return };
    for quad in func.quads(func.entry()).map(|quad| (quad.id, quad.op)).collect::<Vec<_>>() {
        if quad.1.is_terminator() { Edit::Return } else { Edit::Remove }.apply(module, id, quad.0);
    }
}

impl Edit {
    pub(super) fn apply(&self, module: &mut Module, id: FuncId, quad: QuadId) {
        let Some(func) = &mut module.bodies[id] else { return };
        let operand = |func: &mut Function, source| match source {
            Source::Operand(operand) => operand,
            Source::Literal(value) => func.literal(value),
        };
        match *self {
            Edit::Remove => func.remove(quad),
            Edit::RemoveWithReaders => {
                let mut lost = HashSet::new();
                for id in func.quad_ids() {
                    let reader = func.quad(id);
                    if id == quad
                        || !reader.op.is_terminator() && reader.uses().any(|reg| lost.contains(&reg))
                    {
                        lost.extend(reader.defs.iter().copied());
                        func.remove(id);
                    }
                }
            }
            Edit::JumpTo(target) => func.replace(quad, Op::Jump(target), &[], &[]),
            Edit::Trap => func.replace(quad, Op::Trap, &[], &[]),
            Edit::DropHandler(handler) => {
                let others = func.successors(func.block_of(quad)).iter().copied().filter(|&it| it != handler);
                let table = func.add_jump_table(others.collect());
                let op = if let Op::Throw(tag, _) = func.op(quad) {
                    Op::Throw(tag, table)
                } else {
                    Op::Catch(table)
                };
                func.set_op(quad, op);
            }
            Edit::Return if module.decls.is_fragment && module.decls.signature(id).results.is_empty() => {
                let end = func.blocks().find(|&block| func.terminator(block).op == Op::End);
                if let Some(end) = end.filter(|&end| end != func.block_of(quad)) {
                    func.replace(quad, Op::Jump(end), &[], &[]);
                }
            }
            Edit::Return => {
                let results = module.decls.signature(id).results.iter();
                let zeros: Vec<Operand> = results.map(|&ty| func.literal(simple_literal(ty, 0))).collect();
                func.replace(quad, Op::Return, &[], &zeros);
            }
            Edit::CopyOf(source) => {
                let source = operand(func, source);
                func.replace_with_copy(quad, source);
            }
            Edit::Forward(source) => {
                let result = func.quad(quad).def();
                func.remove(quad);
                for reader in func.quad_ids() {
                    func.rewrite_uses(reader, |reg| if Some(reg) == result { source } else { reg.into() });
                }
            }
            Edit::SetOperand(index, source) => {
                let source = operand(func, source);
                func.set_operand(quad, index, source);
            }
            Edit::DropOperand(index) => {
                let mut operands = func.quad(quad).operands.to_vec();
                let dropped = operands.remove(index).reg();
                // In text, a fragment's register is live at the end exactly if it has a name.
                if let Some(reg) = dropped.filter(|_| func.op(quad) == Op::End) {
                    if func.params().contains(&reg) {
                        return;
                    }
                    func.set_reg_name(reg, "");
                }
                func.replace(quad, func.op(quad), &[], &operands);
            }
        }
        if matches!(self, Edit::JumpTo(_) | Edit::Return | Edit::Trap | Edit::DropHandler(_)) {
            remove_unreachable_blocks(func);
        }
    }
}

fn remove_unreachable_blocks(func: &mut Function) {
    let cfg = Cfg::new(func);
    let is_doomed = |&block: &Block| !cfg.is_reachable(block) && func.terminator(block).op != Op::End;
    for block in func.blocks().filter(is_doomed).collect::<Vec<_>>() {
        func.remove_block(block);
    }
}
