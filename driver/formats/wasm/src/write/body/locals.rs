//! From variables to locals.
//!
//! Variables take their turn in the order that they appear, and each gets the first local of its type that
//! no interfering variable has, which may be a parameter that is no longer needed. One that starts by being
//! set to zero, outside any loop, gets a new local instead: that is zero already.
//!
//! Locals are then numbered. Those of one type are declared together, and if there are too many for all to
//! have one-byte indices, the busiest get those.

use std::cmp::Reverse;

use quad_ir::{EntityRef, Function, Type, is_temporary_name};
use quad_passes::analysis::Interference;

use super::inst::{Code, Inst, Source, Var};
use crate::types::{self, machine};

/// How many locals have an index of one byte.
pub const SHORT_INDICES: usize = 128;
/// Past this many slots, a variable that starts as zero no longer gets one of its own.
const MOST_ZEROED: usize = 1000;
const UNPLACED: u32 = u32::MAX;

pub struct Locals {
    /// The slot of each variable. A slot is a local that has no number yet; the parameters are the first.
    slot_of: Vec<u32>,
    types: Vec<Type>,
    params: usize,
    /// The index of each slot that is used.
    indices: Vec<u32>,
    /// The types to declare, in order.
    pub declared: Vec<Type>,
}

impl Locals {
    /// Gives each variable that is read a slot, and deletes the writes that zero one or are to any other.
    pub fn share(source: Source<'_>, code: &mut Code, interference: Option<Interference<Var>>) -> Locals {
        let Code { insts, vars, scopes, .. } = code;
        let type_of = |var: Var| machine(source.func.type_of(vars.regs[var]));
        let mut slots = Slots { interference, slot_of: vec![UNPLACED; vars.regs.len()], ..Slots::default() };
        vars.regs.keys().take(vars.params).for_each(|param| slots.place(param, type_of(param), true));
        let mut is_read = vec![false; vars.regs.len()];
        for inst in insts.iter() {
            if let Inst::Get(var) = inst {
                is_read[var.index()] = true;
            }
        }

        let (mut open_loops, mut previous) = (0, 0);
        for position in 0..insts.len() {
            let inst = insts[position];
            match inst {
                Inst::Loop(_) => open_loops += 1,
                Inst::End(label) if scopes[label].is_loop => open_loops -= 1,
                Inst::Set(var) if !is_read[var.index()] => insts[position] = Inst::Drop,
                Inst::Tee(var) if !is_read[var.index()] => insts[position] = Inst::Nothing,
                Inst::Get(var) | Inst::Set(var) | Inst::Tee(var)
                    if slots.slot_of[var.index()] == UNPLACED =>
                {
                    let is_zeroed = !matches!(inst, Inst::Get(_))
                        && matches!(insts[previous], Inst::Const(value) if value.bits() == 0)
                        && open_loops == 0
                        && slots.types.len() < MOST_ZEROED;
                    slots.place(var, type_of(var), is_zeroed);
                    if is_zeroed {
                        insts[position] = Inst::Nothing;
                    }
                    if is_zeroed && matches!(inst, Inst::Set(_)) {
                        insts[previous] = Inst::Nothing;
                    }
                }
                _ => {}
            }
            if !matches!(insts[position], Inst::Nothing) {
                previous = position;
            }
        }
        let Slots { slot_of, types, .. } = slots;
        Locals { slot_of, types, params: vars.params, indices: Vec::new(), declared: Vec::new() }
    }

    /// Makes a variable with a slot of its own.
    pub fn add(&mut self, ty: Type) -> Var {
        self.slot_of.push(self.types.len() as u32);
        self.types.push(ty);
        Var::new(self.slot_of.len() - 1)
    }

    pub fn slot_count(&self) -> usize {
        self.types.len()
    }

    /// The slot of a variable, if it has one.
    #[inline]
    pub fn slot(&self, var: Var) -> Option<usize> {
        Some(self.slot_of[var.index()]).filter(|&slot| slot != UNPLACED).map(|slot| slot as usize)
    }

    /// Numbers the slots that the code mentions.
    pub fn number(&mut self, code: &Code) {
        let mut uses = vec![0u32; self.types.len()];
        code.insts.iter().filter_map(|inst| self.slot(inst.var()?)).for_each(|slot| uses[slot] += 1);
        let mut order: Vec<usize> = (self.params..uses.len()).filter(|&slot| uses[slot] > 0).collect();
        order.sort_by_key(|&slot| Reverse(uses[slot]));
        let short = SHORT_INDICES.saturating_sub(self.params).min(order.len());
        // The two tiers meet in `i32`, which is the commonest, so that one declaration spans both.
        order[..short].sort_by_key(|&slot| (Reverse(types::index(self.types[slot])), slot));
        order[short..].sort_by_key(|&slot| types::index(self.types[slot]));
        if short == order.len() {
            order.sort_by_key(|&slot| (types::index(self.types[slot]), Reverse(uses[slot])));
        }
        self.indices = (0..uses.len() as u32).collect();
        (self.params as u32..).zip(&order).for_each(|(index, &slot)| self.indices[slot] = index);
        self.declared = order.iter().map(|&slot| self.types[slot]).collect();
    }

    /// The index of a variable that the code mentions.
    #[inline]
    pub fn index(&self, var: Var) -> u32 {
        self.indices[self.slot_of[var.index()] as usize]
    }

    /// How many locals there are, with the parameters.
    pub fn count(&self) -> usize {
        self.params + self.declared.len()
    }

    /// Names each local after its parameter, or the first variable in it that has a name to spare.
    pub fn names(&self, func: &Function, code: &Code) -> Vec<(u32, String)> {
        let mut names = vec![None; self.count()];
        let mut taken = rustc_hash::FxHashSet::default();
        let params = (0..).zip(func.params().iter().copied());
        let others = code
            .insts
            .iter()
            .filter_map(|inst| inst.var())
            .filter_map(|var| Some((self.index(var), *code.vars.regs.get(var)?)));
        for (index, reg) in params.chain(others) {
            let name = &mut names[index as usize];
            if name.is_none() {
                *name = func.reg_name(reg).filter(|&name| !is_temporary_name(name) && taken.insert(name));
            }
        }
        (0..).zip(names).filter_map(|(index, name)| Some((index, name?.to_owned()))).collect()
    }
}

#[derive(Default)]
struct Slots {
    interference: Option<Interference<Var>>,
    slot_of: Vec<u32>,
    types: Vec<Type>,
    by_type: [Vec<u32>; types::COUNT],
    /// The last variable that each slot was ruled out for.
    closed_to: Vec<Option<Var>>,
}

impl Slots {
    /// Gives a variable's group a new slot if it needs one, and else the first that is open to it.
    fn place(&mut self, var: Var, ty: Type, needs_new: bool) {
        let candidates = &mut self.by_type[types::index(ty)];
        let open = self.interference.as_ref().filter(|_| !needs_new).and_then(|interference| {
            for member in interference.group(var) {
                for neighbour in interference.neighbours(member) {
                    if let Some(closed_to) = self.closed_to.get_mut(self.slot_of[neighbour.index()] as usize)
                    {
                        *closed_to = Some(var);
                    }
                }
            }
            candidates.iter().copied().find(|&slot| self.closed_to[slot as usize] != Some(var))
        });
        let slot = open.unwrap_or(self.types.len() as u32);
        if open.is_none() {
            candidates.push(slot);
            self.types.push(ty);
            self.closed_to.push(None);
        }
        match &self.interference {
            Some(interference) => {
                interference.group(var).for_each(|member| self.slot_of[member.index()] = slot)
            }
            None => self.slot_of[var.index()] = slot,
        }
    }
}
