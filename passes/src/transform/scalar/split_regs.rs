//! Gives each web its own register.
//!
//! ```text
//! x = a + b    =>    x = a + b
//! print x            print x
//! x = a * b          x_2 = a * b
//! print x            print x_2
//! ```
//!
//! A web is a set of definitions and uses that are connected by "this definition reaches that use". Two webs
//! of one register never exchange a value, so renaming one changes nothing. Afterwards most registers are
//! assigned once, and hold their value for as long as another pass might want it. `coalesce` joins what
//! need not have been parted.

use quad_ir::{Cfg, EntityRef, EntitySet, Function, Op, Reg};

use crate::analysis::Dominators;
use crate::analysis::webs::{NONE, Web, Webs};
use crate::{Context, FunctionPass};

/// The `split-regs` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitRegs;

impl FunctionPass for SplitRegs {
    const NAME: &'static str = "split-regs";
    const SUMMARY: &'static str = "Give each unrelated use of a register a register of its own";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let (cfg, dominators) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
        let budget = cx.budget(Webs::allowance(func), "only webs within one block are split off");
        let webs = Webs::new(func, &cfg, dominators.preorder(), budget);
        let moved = webs_to_rename(func, &webs);
        if moved.is_empty() {
            return;
        }
        let Webs { nodes, operands, values, .. } = webs;
        let quads: Vec<_> =
            nodes.into_iter().map(|node| (node.quad.id, node.operands, node.results)).collect();

        let mut renamed: Vec<Option<Reg>> = vec![None; values.len()];
        for &first in &moved {
            let value = values[first];
            cx.explain(func, quads[value.node as usize].0, |show| {
                format!(
                    "`{}` has several webs, which share no use; renamed this one",
                    show.operand(value.reg)
                )
            });
            renamed[value.web.index()] = Some(func.add_reg_like(value.reg));
        }
        let new_reg = |value: u32| renamed[values.get(value as usize)?.web.index()];
        for (id, first_operand, first_result) in quads {
            let mut read = operands[first_operand as usize..].iter().filter(|&&value| value != NONE);
            func.rewrite_uses(id, |old| read.next().and_then(|&value| new_reg(value)).unwrap_or(old));
            let mut results = first_result..;
            func.rewrite_defs(id, |old| results.next().and_then(new_reg).unwrap_or(old));
        }
        cx.count("registers added", moved.len());
    }
}

/// The first definition of each web that needs a new register. A register stays with the webs that the outside
/// sees, or else with its first.
fn webs_to_rename(func: &Function, webs: &Webs<'_>) -> Vec<usize> {
    let ends = webs.nodes.iter().filter(|node| matches!(node.quad.op, Op::End));
    let read_at_end = ends.flat_map(|end| &webs.operands[end.operands as usize..][..end.quad.operands.len()]);
    let seen_outside =
        (0..func.params().len() as u32).chain(webs.live_at_entry.iter().chain(read_at_end).copied());

    let mut is_taken = EntitySet::<Reg>::with_capacity(func.reg_bound());
    let mut is_settled = EntitySet::<Web>::with_capacity(webs.values.len());
    for value in seen_outside.filter_map(|value| webs.values.get(value as usize)) {
        is_taken.insert(value.reg);
        is_settled.insert(value.web);
    }
    let definitions = webs.values.iter().enumerate().filter(|(_, value)| value.node != NONE);
    let moved = definitions.filter(|(_, value)| is_settled.insert(value.web) && !is_taken.insert(value.reg));
    moved.map(|(index, _)| index).collect()
}
