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

use quad_ir::{Cfg, EntityRef, Function, Op, Reg};

use crate::analysis::{Needed, Source, Ssa, UnionFind, Value};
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
        let mut webs = Webs::new(func, &cfg, &ssa);
        let before = func.reg_bound();
        let mut renamed: Vec<Option<Reg>> = Vec::new();
        for value in ssa.values() {
            let Some(id) = ssa.definition(value) else { continue };
            let (web, old) = (webs.partition.find(value), ssa.reg(value));
            if webs.keeps_register(old, web) {
                continue;
            }
            renamed.resize(ssa.value_count(), None);
            let new = *renamed[web.index()].get_or_insert_with(|| {
                cx.explain(func, id, |show| {
                    format!("`{}` has several webs, which share no use; renamed this one", show.operand(old))
                });
                func.add_reg_like(old)
            });
            func.rewrite_defs(id, |reg| if reg == old { new } else { reg });
        }
        if renamed.is_empty() {
            return;
        }
        for &block in cfg.reverse_postorder() {
            let mut next = func.first_quad(block);
            while let Some(id) = next {
                next = func.next_quad(id);
                for index in 0..func.quad(id).operands.len() {
                    let web = ssa.operand(id, index).map(|value| webs.partition.find(value));
                    if let Some(new) = web.and_then(|web| renamed[web.index()]) {
                        func.set_operand(id, index, new);
                    }
                }
            }
        }
        cx.count("registers added", func.reg_bound() - before);
    }
}

struct Webs {
    partition: UnionFind<Value>,
    /// A value of the web that keeps each register: the one that the outside sees, or else the first.
    keepers: Vec<Option<Value>>,
}

impl Webs {
    fn new(func: &Function, cfg: &Cfg, ssa: &Ssa) -> Webs {
        let mut webs =
            Webs { partition: UnionFind::new(ssa.value_count()), keepers: vec![None; func.reg_bound()] };
        let read = Needed::read_values(ssa, |phi, input| webs.partition.union(input, phi));

        let last_quads = cfg.reverse_postorder().iter().filter_map(|&block| func.last_quad(block));
        for end in last_quads.filter(|&id| matches!(func.op(id), Op::End)) {
            ssa.uses(func, end).for_each(|value| webs.keep(ssa.reg(value), value));
        }
        for value in
            ssa.values().take_while(|&value| matches!(ssa.source(value), Source::Param | Source::Unset))
        {
            if read.contains(value) {
                webs.keep(ssa.reg(value), value);
            } else if ssa.source(value) == Source::Param {
                webs.keepers[ssa.reg(value).index()].get_or_insert(value);
            }
        }
        webs
    }

    /// Makes `value` part of the web that keeps `reg`.
    fn keep(&mut self, reg: Reg, value: Value) {
        self.partition.union(value, *self.keepers[reg.index()].get_or_insert(value));
    }

    /// Whether `web` keeps `reg`, as it does if no other has claimed it.
    #[inline]
    fn keeps_register(&mut self, reg: Reg, web: Value) -> bool {
        let keeper = *self.keepers[reg.index()].get_or_insert(web);
        keeper == web || self.partition.find(keeper) == web
    }
}
