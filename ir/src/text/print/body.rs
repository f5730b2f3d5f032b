//! Lays out a body: which labels and which jumps the text shows.

use cranelift_entity::EntitySet;

use super::annotations::Annotations;
use super::interface::Interface;
use super::literal::write_name;
use super::{INDENT, Printer};
use crate::{Block, Effects, Op, Quad};

pub(super) fn write(out: &mut String, printer: Printer<'_>, interface: &Interface) {
    let func = printer.func;
    interface.write_inputs(out, printer);
    let mut annotations = Annotations::new(printer, interface.listed_inputs());
    for reg in annotations.take_declarations() {
        out.push_str(INDENT);
        printer.write_typed(out, reg);
        out.push('\n');
    }
    let labelled = labelled_blocks(printer);
    let may_throw = |id| func.effects(func.quad(id), printer.decls).contains(Effects::MAY_THROW);
    let mut end_label = None;
    for block in func.blocks() {
        if labelled.contains(block) {
            printer.write_block(out, block);
            out.push_str(":\n");
        }
        for quad in func.quads(block).filter(|&quad| is_shown(printer, block, quad)) {
            if matches!(quad.op, Op::Catch(_)) && func.previous_quad(quad.id).is_some_and(may_throw) {
                out.pop();
                out.push(' ');
            } else {
                out.push_str(INDENT);
            }
            if let Some(name) = func.definition_name(quad.id).filter(|_| is_assignment(quad)) {
                let number =
                    name.strip_prefix(['s', 'S']).and_then(|it| it.strip_prefix('(')?.strip_suffix(')'));
                if number.is_some_and(|it| it.parse::<u32>().is_ok()) {
                    out.push_str(name)
                } else {
                    write_name(out, name)
                }
                out.push_str(": ");
            }
            if matches!(quad.op, Op::End) {
                out.push_str("goto ");
                out.push_str(end_label.get_or_insert_with(|| unused_label(printer)));
            } else {
                printer.write_quad(out, quad, |def| annotations.is_on(quad.id, def));
            }
            out.push('\n');
        }
    }
    if let Some(label) = end_label {
        out.push_str(&label);
        out.push_str(":\n");
    }
    interface.write_results(out, printer);
}

fn is_assignment(quad: Quad<'_>) -> bool {
    !quad.defs.is_empty()
        || matches!(quad.op, Op::Store | Op::SetGlobal(_) | Op::SetField(_) | Op::SetElement(_))
}

/// Whether the text shows `quad`, rather than letting control fall through or off the end.
#[inline]
fn is_shown(printer: Printer<'_>, block: Block, quad: Quad<'_>) -> bool {
    let (func, is_fragment) = (printer.func, printer.decls.is_fragment);
    match quad.op {
        Op::Jump(target) => func.next_block(block) != Some(target),
        Op::End => func.next_block(block).is_some(),
        Op::Return if quad.operands.is_empty() && func.next_block(block).is_none() => {
            func.previous_quad(quad.id).is_none() || is_fragment
        }
        _ => true,
    }
}

/// The blocks that the source labelled, that a jump names, or whose start nothing else would show.
fn labelled_blocks(printer: Printer<'_>) -> EntitySet<Block> {
    let func = printer.func;
    let mut labelled = EntitySet::with_capacity(func.block_bound());
    let mut is_fallen_into = true;
    for block in func.blocks() {
        let next = func.next_block(block);
        let is_blank = func.quads(block).next().is_none_or(|first| !is_shown(printer, block, first));
        if func.label(block).is_some() || is_blank && (next.is_some() || !is_fallen_into) {
            labelled.insert(block);
        }
        let targets = func.successors(block);
        let unwritten = match func.last_quad(block).map(|last| func.op(last)) {
            Some(Op::Branch { .. }) => Some(1),
            Some(Op::Catch(_)) => Some(0),
            _ => None,
        };
        let unwritten = unwritten.filter(|&index| targets.get(index) == next.as_ref());
        is_fallen_into = unwritten.is_some();
        for (index, &target) in targets.iter().enumerate() {
            if Some(index) != unwritten {
                labelled.insert(target);
            }
        }
    }
    labelled
}

/// A label for the end of a fragment whose last block is not the one that ends it.
fn unused_label(printer: Printer<'_>) -> String {
    let mut label = String::from("end");
    while printer.func.blocks().any(|block| printer.names.block(block) == label) {
        label.push('_');
    }
    label
}
