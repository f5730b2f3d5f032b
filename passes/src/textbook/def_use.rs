//! For each register, the quads that define it and the quads that use it.

use quad_ir::{Function, Groups, Quad, QuadId, Reg, Visitor, walk};

use crate::{Analysis, Context};

/// Every mention of each register, whatever the flow of control. [`Chains`](super::Chains) says which
/// definition reaches which use.
#[derive(Clone, Debug)]
pub struct DefUse {
    defs: Groups<Reg, QuadId>,
    uses: Groups<Reg, QuadId>,
}

#[derive(Default)]
struct Collector {
    defs: Vec<(Reg, QuadId)>,
    uses: Vec<(Reg, QuadId)>,
}

impl Visitor for Collector {
    fn visit_quad(&mut self, quad: Quad<'_>) {
        self.defs.extend(quad.defs.iter().map(|&reg| (reg, quad.id)));
        self.uses.extend(quad.uses().map(|reg| (reg, quad.id)));
    }
}

impl DefUse {
    /// The mentions in `func`.
    pub fn new(func: &Function) -> DefUse {
        let mut found = Collector::default();
        walk(func, &mut found);
        let count = func.reg_bound();
        DefUse { defs: Groups::new(count, &found.defs), uses: Groups::new(count, &found.uses) }
    }

    /// The quads that define `reg`, in layout order.
    pub fn defs(&self, reg: Reg) -> &[QuadId] {
        &self.defs[reg]
    }

    /// The quads that read `reg`, in layout order and once per operand.
    pub fn uses(&self, reg: Reg) -> &[QuadId] {
        &self.uses[reg]
    }
}

impl Analysis for DefUse {
    fn compute(func: &Function, _: &mut Context<'_>) -> DefUse {
        DefUse::new(func)
    }
}
