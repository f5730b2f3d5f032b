//! Lists the instructions of a function that is ready to be written.

use quad_ir::{Block, Callee, EntitySet, FuncId, Function, Names, Op, Operator, Quad, Reg};

use super::legalise::variable_operands;
use super::syntax::{Instruction, Syntax};
use super::target::Target;
use crate::opcodes::opcode;

pub fn function(syntax: &mut impl Syntax, target: &Target<'_>, id: FuncId, func: &Function) {
    let names = Names::new(func, false);
    let variable = |reg: Reg| (names.reg(reg), func.type_of(reg));
    let params: Vec<_> = func.params().iter().map(|&param| variable(param)).collect();
    syntax.begin_function(target.name(id), &params, target.result(id).unwrap_or_default());

    let mut is_named = EntitySet::<Block>::with_capacity(func.block_bound());
    for block in func.blocks().filter(|&block| !func.is_implicit(func.terminator(block).id)) {
        is_named.extend(func.successors(block).iter().copied());
    }
    let (mut args, mut labels) = (Vec::new(), Vec::new());
    for block in func.blocks() {
        if is_named.contains(block) || func.label(block).is_some() {
            syntax.label(names.block(block));
        }
        for quad in func.quads(block) {
            let Some(op) = operation(func, quad) else { continue };
            args.clear();
            args.extend(variable_operands(quad).iter().filter_map(|it| it.reg()).map(|reg| names.reg(reg)));
            labels.clear();
            if quad.op.is_terminator() {
                labels.extend(func.successors(block).iter().map(|&target| names.block(target)));
            }
            let callee = match quad.op {
                Op::Call(Callee::Direct(callee)) => Some(target.name(callee)),
                _ => None,
            };
            let value = match quad.op {
                Op::Intrinsic(id) => target.module.decls.intrinsics[id].as_opaque(),
                _ => quad.as_copy().and_then(|(_, source)| func.constant(source)),
            };
            syntax.instruction(&Instruction {
                op,
                dest: quad.def().map(variable),
                callee,
                args: &args,
                labels: &labels,
                value,
            });
        }
    }
    syntax.end_function();
}

/// The opcode of a quad, unless it takes no instruction.
fn operation(func: &Function, quad: Quad<'_>) -> Option<&'static str> {
    Some(match quad.op {
        Op::Copy if quad.operands[0].is_literal() => "const",
        Op::Copy => "id",
        Op::Intrinsic(_) if quad.defs.is_empty() => return None,
        Op::Intrinsic(_) => "const",
        Op::Compute(Operator::Offset) => "ptradd",
        Op::Compute(operator) => {
            opcode(operator, func.type_of(quad.operands[0])).expect("the operator is legal")
        }
        Op::Alloc => "alloc",
        Op::Free => "free",
        Op::Load => "load",
        Op::Store => "store",
        Op::Call(_) => "call",
        Op::Print => "print",
        Op::Branch { .. } => "br",
        Op::Jump(_) if func.is_implicit(quad.id) => return None,
        Op::Jump(_) => "jmp",
        Op::Return if quad.operands.is_empty() && func.next_block(func.block_of(quad.id)).is_none() => {
            return None;
        }
        Op::Return => "ret",
        // The division before it has failed.
        Op::Trap => return None,
        op => unreachable!("{op:?} is not legal"),
    })
}
