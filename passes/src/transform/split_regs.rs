//! Gives each web its own register.
//!
//! A web is a set of definitions and uses that are connected by "this definition reaches that use". Two webs
//! of one register never exchange a value, so renaming one changes nothing. Afterwards most registers are
//! assigned once, and hold their value for as long as another pass might want it. `coalesce` joins what
//! need not have been parted.

use quad_ir::{Cfg, EntityRef, Function, Op, Reg};

use crate::analysis::{Source, Ssa, UnionFind, Value};
use crate::{Context, FunctionPass};

/// The `split-regs` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitRegs;

impl FunctionPass for SplitRegs {
    const NAME: &'static str = "split-regs";
    const SUMMARY: &'static str = "Give each unrelated use of a register a register of its own";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let (cfg, ssa) = (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func));
        let mut ids = func.quad_ids();
        ids.retain(|&id| cfg.is_reachable(func.block_of(id)));

        let mut webs = UnionFind::<Value>::new(ssa.value_count());
        let mut is_read = vec![false; ssa.value_count()];
        // The web that keeps each register: the one that the outside sees, or else the first.
        let mut keepers: Vec<Option<Value>> = vec![None; func.reg_bound()];
        let mut work = Vec::new();
        for &id in &ids {
            for value in ssa.uses(func, id) {
                if func.op(id) == Op::End {
                    webs.union(value, *keepers[ssa.reg(value).index()].get_or_insert(value));
                }
                work.push(value);
                while let Some(value) = work.pop() {
                    if !std::mem::replace(&mut is_read[value.index()], true) {
                        ssa.inputs(value).iter().for_each(|&input| webs.union(input, value));
                        work.extend(ssa.inputs(value));
                    }
                }
            }
        }
        for value in
            ssa.values().take_while(|&value| matches!(ssa.source(value), Source::Param | Source::Unset))
        {
            if is_read[value.index()] {
                webs.union(value, *keepers[ssa.reg(value).index()].get_or_insert(value));
            } else if ssa.source(value) == Source::Param {
                keepers[ssa.reg(value).index()].get_or_insert(value);
            }
        }

        let mut seen = keepers.clone();
        let mut is_only_web = |value: Value| {
            let first = *seen[ssa.reg(value).index()].get_or_insert(value);
            first == value || webs.find(first) == webs.find(value)
        };
        if ssa.values().filter(|&value| ssa.definition(value).is_some()).all(&mut is_only_web) {
            return;
        }

        let mut renamed: Vec<Option<Reg>> = vec![None; ssa.value_count()];
        let mut reg_of = |func: &mut Function, value: Value| {
            let (web, reg) = (webs.find(value), ssa.reg(value));
            *renamed[web.index()].get_or_insert_with(|| {
                let is_keeper = webs.find(*keepers[reg.index()].get_or_insert(web)) == web;
                if is_keeper { reg } else { func.add_reg_like(reg) }
            })
        };
        let before = func.reg_bound();
        for id in ids {
            for index in 0..func.quad(id).operands.len() {
                if let Some(value) = ssa.operand(id, index) {
                    let reg = reg_of(func, value);
                    func.set_operand(id, index, reg);
                }
            }
            for index in 0..func.quad(id).defs.len() {
                let (old, bound) = (func.quad(id).defs[index], func.reg_bound());
                let new = reg_of(func, ssa.def(id, index));
                if func.reg_bound() > bound {
                    cx.explain(func, id, |show| {
                        format!("this `{}` shares no use with the others; renamed", show.operand(old))
                    });
                }
                func.rewrite_defs(id, |reg| if reg == old { new } else { reg });
            }
        }
        cx.count("registers added", func.reg_bound() - before);
    }
}
