//! SSA form, as an overlay on quads that stay as they are.
//!
//! Every assignment makes a [`Value`], and so does every [phi](super::PhiPlacement). Each register that a
//! reachable quad reads then has exactly one value there, which makes use-def chains linear in size. There
//! is nothing to leave: a pass edits the quads and lets the overlay go. Unreachable quads have no values.

use std::ops::Range;

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use quad_ir::{Block, Cfg, EntityRef, Function, Groups, PrimaryMap, QuadId, Reg};

use crate::analysis::{Dominators, PhiPlacement, Renaming};
use crate::{Analysis, Context};

/// One meaning of a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "value");

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The caller.
    Param,
    /// Nowhere: the register has not been assigned since the function was entered.
    Unset,
    /// This quad defines it.
    Quad(QuadId),
    /// It is one of its [inputs](Ssa::inputs), by which way this block was entered.
    Phi(Block),
    /// The register is untracked. It is what one of its inputs was at some earlier time.
    Unknown,
}

/// The values of a function.
#[derive(Clone, Debug)]
pub struct Ssa {
    values: PrimaryMap<Value, (Reg, Source)>,
    quads: Vec<QuadValues>,
    operands: Vec<PackedOption<Value>>,
    blocks: Vec<BlockPhis>,
    phi_inputs: Vec<Value>,
    ways_in: Vec<Option<Block>>,
    /// For each register that is over the budget, one value that stands for any of its definitions, and those.
    /// Its unknown values all have that one input, which keeps the links linear in number.
    any_definition: Vec<Value>,
    definitions: Groups<Reg, Value>,
}

#[derive(Clone, Copy, Debug, Default)]
struct QuadValues {
    first_operand: u32,
    first_def: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockPhis {
    first: u32,
    count: u32,
    first_input: u32,
    first_way: u32,
    ways: u32,
    ways_filled: u32,
}

impl Ssa {
    /// Every value. One that a quad defines comes after those that the quad reads.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        self.values.keys()
    }

    /// How many values there are.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The register that holds a value.
    #[inline]
    pub fn reg(&self, value: Value) -> Reg {
        self.values[value].0
    }

    /// Where a value comes from.
    #[inline]
    pub fn source(&self, value: Value) -> Source {
        self.values[value].1
    }

    /// The quad that defines a value, if one does.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<QuadId> {
        if let Source::Quad(id) = self.source(value) { Some(id) } else { None }
    }

    /// The value of one operand of a reachable quad, unless that operand is a literal.
    #[inline]
    pub fn operand(&self, id: QuadId, index: usize) -> Option<Value> {
        self.operands[self.quads[id.index()].first_operand as usize + index].expand()
    }

    /// The values that a reachable quad reads.
    #[inline]
    pub fn uses(&self, func: &Function, id: QuadId) -> impl Iterator<Item = Value> + use<'_> {
        let first = self.quads[id.index()].first_operand as usize;
        self.operands[first..first + func.quad(id).operands.len()].iter().filter_map(|value| value.expand())
    }

    /// The value of every operand of every reachable quad, with repeats.
    pub fn all_uses(&self) -> impl Iterator<Item = Value> + use<'_> {
        self.operands.iter().filter_map(|value| value.expand())
    }

    /// The value of one of the registers that a reachable quad defines.
    #[inline]
    pub fn def(&self, id: QuadId, index: usize) -> Value {
        Value(self.quads[id.index()].first_def + index as u32)
    }

    /// The phis of a block. Some may be unused.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + use<> {
        let BlockPhis { first, count, .. } = self.blocks[block.index()];
        (first..first + count).map(Value)
    }

    /// For a block with phis, where each input comes from: a predecessor, or `None` for the caller. The
    /// caller is first, and the rest are in [`Dominators::preorder`].
    #[inline]
    pub fn ways_in(&self, block: Block) -> &[Option<Block>] {
        let BlockPhis { first_way, ways, .. } = self.blocks[block.index()];
        &self.ways_in[span(first_way, ways)]
    }

    /// The values that a phi or an unknown value may be. Other values have none.
    #[inline(always)]
    pub fn inputs(&self, value: Value) -> &[Value] {
        match self.source(value) {
            Source::Phi(block) => {
                let BlockPhis { first, first_input, ways, .. } = self.blocks[block.index()];
                &self.phi_inputs[span(first_input + (value.0 - first) * ways, ways)]
            }
            Source::Unknown => match &self.any_definition[self.reg(value).index()] {
                &any if any == value => &self.definitions[self.reg(value)],
                any => std::slice::from_ref(any),
            },
            _ => &[],
        }
    }
}

fn span(start: u32, length: u32) -> Range<usize> {
    start as usize..(start + length) as usize
}

impl Analysis for Ssa {
    fn compute(func: &Function, cx: &mut Context<'_>) -> Ssa {
        let (cfg, placement) = (cx.analysis::<Cfg>(func), cx.analysis::<PhiPlacement>(func));
        let mut ssa = Ssa::with_room(func, &cfg, &placement);
        let mut renaming = Renaming::new(func, cx, &placement);
        for &param in func.params() {
            ssa.assign(&mut renaming, param, Source::Param);
        }
        for &reg in placement.entry_regs() {
            if renaming.get(reg).is_none() {
                ssa.assign(&mut renaming, reg, Source::Unset);
            }
        }
        ssa.flow_into(func.entry(), None, &placement, &renaming);

        for &block in cx.analysis::<Dominators>(func).preorder() {
            renaming.enter(block);
            ssa.blocks[block.index()].first = ssa.values.len() as u32;
            for &reg in placement.at(block) {
                ssa.assign(&mut renaming, reg, Source::Phi(block));
            }
            for quad in func.quads(block) {
                let first_operand = ssa.operands.len() as u32;
                for operand in quad.operands {
                    let value = operand
                        .reg()
                        .map(|reg| renaming.get(reg).unwrap_or_else(|| ssa.unknown(&mut renaming, reg)));
                    ssa.operands.push(value.into());
                }
                ssa.quads[quad.id.index()] = QuadValues { first_operand, first_def: ssa.values.len() as u32 };
                quad.defs.iter().for_each(|&reg| ssa.assign(&mut renaming, reg, Source::Quad(quad.id)));
            }
            for &next in cfg.successors(block) {
                ssa.flow_into(next, Some(block), &placement, &renaming);
            }
        }
        ssa.link_untracked(func, &placement);
        ssa
    }
}

impl Ssa {
    fn with_room(func: &Function, cfg: &Cfg, placement: &PhiPlacement) -> Ssa {
        let mut blocks = vec![BlockPhis::default(); func.block_bound()];
        let (mut first_input, mut first_way) = (0, 0);
        for &block in cfg.reverse_postorder().iter().filter(|&&block| !placement.at(block).is_empty()) {
            let sources = cfg.predecessors(block).iter().filter(|&&source| cfg.is_reachable(source));
            let ways = sources.count() as u32 + u32::from(block == func.entry());
            let count = placement.at(block).len() as u32;
            blocks[block.index()] =
                BlockPhis { first: 0, count, first_input, first_way, ways, ways_filled: 0 };
            first_input += count * ways;
            first_way += ways;
        }
        Ssa {
            values: PrimaryMap::with_capacity(
                func.quad_count() + placement.count() + placement.entry_regs().len(),
            ),
            quads: vec![QuadValues::default(); func.quad_bound()],
            operands: Vec::with_capacity(func.quad_count() * 2),
            blocks,
            phi_inputs: vec![Value::reserved_value(); first_input as usize],
            ways_in: vec![None; first_way as usize],
            any_definition: Vec::new(),
            definitions: Groups::default(),
        }
    }

    #[inline]
    fn assign(&mut self, renaming: &mut Renaming<Value>, reg: Reg, source: Source) {
        renaming.set(reg, self.values.push((reg, source)));
    }

    #[cold]
    fn unknown(&mut self, renaming: &mut Renaming<Value>, reg: Reg) -> Value {
        let value = self.values.push((reg, Source::Unknown));
        renaming.set(reg, value);
        value
    }

    /// Gives each phi of `block` its input for the way in from `source`.
    #[inline]
    fn flow_into(
        &mut self,
        block: Block,
        source: Option<Block>,
        placement: &PhiPlacement,
        renaming: &Renaming<Value>,
    ) {
        let phis = &mut self.blocks[block.index()];
        if phis.count > 0 {
            self.ways_in[(phis.first_way + phis.ways_filled) as usize] = source;
            let first = (phis.first_input + phis.ways_filled) as usize;
            for (index, &reg) in placement.at(block).iter().enumerate() {
                let slot = &mut self.phi_inputs[first + index * phis.ways as usize];
                *slot = renaming.get(reg).expect("a register with phis is tracked from the entry");
            }
            phis.ways_filled += 1;
        }
    }

    /// An unknown value may be any value of its register that lasts to the end of a block.
    fn link_untracked(&mut self, func: &Function, placement: &PhiPlacement) {
        if placement.over_budget().is_empty() {
            return;
        }
        let known = self.values();
        self.any_definition = vec![Value::reserved_value(); func.reg_bound()];
        for &reg in placement.over_budget() {
            self.any_definition[reg.index()] = self.values.push((reg, Source::Unknown));
        }
        let mut definitions = Vec::new();
        let mut later_assignment = vec![None; func.reg_bound()];
        for value in known.rev() {
            let lasts = match self.values[value] {
                (reg, Source::Quad(id)) => {
                    later_assignment[reg.index()].replace(func.block_of(id)) != Some(func.block_of(id))
                }
                (_, source) => source != Source::Unknown,
            };
            let reg = self.reg(value);
            definitions.extend(
                (lasts && !self.any_definition[reg.index()].is_reserved_value()).then_some((reg, value)),
            );
        }
        self.definitions = Groups::new(func.reg_bound(), &definitions);
    }
}
