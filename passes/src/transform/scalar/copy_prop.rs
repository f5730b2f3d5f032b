//! Copy propagation: after `x = y`, a use of `x` reads `y` instead.
//!
//! ```text
//! x = y        =>    x = y
//! z = x + 1          z = y + 1
//! ```
//!
//! That is right as long as, on every path, the copy was the last assignment to `x` and `y` has not been
//! assigned since. A walk down the dominator tree gives each assignment and each phi a new stamp, and a copy
//! remembers the stamp of its source: the source is unchanged exactly while it still has that stamp. A phi
//! is a copy too if the same copy arrives along every edge. The copies are left for `dse`.

use std::rc::Rc;

use quad_ir::{Block, Cfg, Function, Op, Operand, QuadId, Reg};

use crate::analysis::{Dominators, PhiPlacement, Renaming};
use crate::{Context, FunctionPass};

/// The `copy-prop` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct CopyProp;

#[derive(Clone, Copy)]
struct Content {
    stamp: u32,
    /// If it is a copy: of the start of its chain of copies, and of the source as it was written. The second still
    /// serves once the first has been overwritten.
    copies: [Option<Copied>; 2],
}

#[derive(Clone, Copy)]
struct Copied {
    source: Operand,
    source_stamp: u32,
    by: QuadId,
    /// Whether other paths have made the same copy with other quads.
    has_others: bool,
}

struct Walk {
    renaming: Renaming<Content>,
    stamps: u32,
}

impl FunctionPass for CopyProp {
    const NAME: &'static str = "copy-prop";
    const SUMMARY: &'static str = "Read the source of a copy in place of its target";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        // The source of a copy may come to be read wherever its target is.
        let (cfg, placement) =
            (cx.analysis::<Cfg>(func), Rc::new(PhiPlacement::new(func, cx, |op| op == Op::Copy)));
        let mut walk = Walk { renaming: Renaming::new(func, cx, &placement), stamps: 0 };
        // For each phi, the copy that all edges so far have brought; for each block, how many those are.
        let mut arrived: Vec<Option<Copied>> = vec![None; placement.count()];
        let mut edges_seen = quad_ir::SecondaryMap::<Block, usize>::new();
        placement.entry_regs().iter().for_each(|&reg| walk.assign(reg, [None; 2]));

        for &block in cx.analysis::<Dominators>(func).preorder() {
            walk.renaming.enter(block);
            let is_complete = edges_seen[block] == cfg.predecessors(block).len() && block != func.entry();
            for (&reg, number) in placement.at(block).iter().zip(placement.numbers(block)) {
                walk.assign(reg, [arrived[number].filter(|_| is_complete), None]);
            }
            let mut next = func.first_quad(block);
            while let Some(id) = next {
                next = func.next_quad(id);
                walk.visit(func, cx, id);
            }
            for &target in cfg.successors(block) {
                for (&reg, number) in placement.at(target).iter().zip(placement.numbers(target)) {
                    let here = walk.copy_in(reg);
                    arrived[number] =
                        if edges_seen[target] == 0 { here } else { Copied::join(arrived[number], here) };
                }
                edges_seen[target] += 1;
            }
        }
    }
}

impl Copied {
    /// The copy that holds where two paths meet.
    fn join(a: Option<Copied>, b: Option<Copied>) -> Option<Copied> {
        let (a, b) = a.zip(b).filter(|(a, b)| (a.source, a.source_stamp) == (b.source, b.source_stamp))?;
        Some(Copied { has_others: a.has_others || b.has_others || a.by != b.by, ..a })
    }
}

impl Walk {
    fn assign(&mut self, reg: Reg, copies: [Option<Copied>; 2]) {
        self.stamps += 1;
        self.renaming.set(reg, Content { stamp: self.stamps, copies });
    }

    /// The copy that `reg` holds, if its source is unchanged.
    #[inline]
    fn copy_in(&self, reg: Reg) -> Option<Copied> {
        let stamp = |source| self.renaming.get(source).map(|content| content.stamp);
        let mut copies = self.renaming.get(reg)?.copies.into_iter().flatten();
        copies.find(|copy| copy.source.reg().is_none_or(|source| stamp(source) == Some(copy.source_stamp)))
    }

    /// What the quad `by` makes its target, if it copies `source`.
    fn copy_of(&mut self, source: Operand, by: QuadId) -> Copied {
        if let Some(forgotten) = source.reg().filter(|&reg| self.renaming.get(reg).is_none()) {
            self.assign(forgotten, [None; 2]);
        }
        let source_stamp = source.reg().and_then(|reg| self.renaming.get(reg)).map_or(0, |it| it.stamp);
        Copied { source, source_stamp, by, has_others: false }
    }

    fn visit(&mut self, func: &mut Function, cx: &mut Context<'_>, id: QuadId) {
        if func.op(id) == Op::End {
            return;
        }
        let written = func.quad(id).as_copy().map(|(_, source)| source);
        for index in 0..func.quad(id).operands.len() {
            let operand = func.quad(id).operands[index];
            if let Some(copy) = operand.reg().and_then(|reg| self.copy_in(reg)) {
                cx.explain(func, id, |show| {
                    let (target, source) = (show.operand(operand), show.operand(copy.source));
                    let others = if copy.has_others { ", or from another line on other paths" } else { "" };
                    format!(
                        "`{target}` is a copy of `{source}` from {}{others}; replaced",
                        show.line(copy.by)
                    )
                });
                cx.count("replaced", 1);
                func.set_operand(id, index, copy.source);
            }
        }

        let quad = func.quad(id);
        match quad.as_copy() {
            Some((target, source)) if source == target.into() => {
                cx.explain(func, id, |show| format!("`{}` changes nothing; removed", show.quad(id)));
                func.remove(id);
            }
            // `undef` may stand only in a copy.
            Some((target, source)) if !func.constant(source).is_some_and(|it| it.is_undef()) => {
                let copies = [Some(source), written].map(|source| Some(self.copy_of(source?, id)));
                self.assign(target, copies);
            }
            _ => quad.defs.iter().for_each(|&reg| self.assign(reg, [None; 2])),
        }
    }
}
