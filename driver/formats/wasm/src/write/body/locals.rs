//! From variables to locals.
//!
//! Variables take their turn in the order that they appear, and each gets the first local of its type that
//! no interfering variable has, which may be a parameter that is no longer needed. One that starts by being
//! set to zero, outside any loop, gets a new local instead: that is zero already.
//!
//! References of different types may share a local, if its type can be above them all and still satisfy each use.
//!
//! Locals are then numbered. Those of one type are declared together, and if there are too many for all to
//! have one-byte indices, the busiest get those.

use std::cmp::Reverse;

use quad_ir::{Declarations, EntityRef, Function, Type, is_temporary_name};
use quad_passes::analysis::Interference;
use smallvec::SmallVec;

use super::inst::{Code, Inst, Source, Var};
use crate::types;

/// How many locals have an index of one byte.
pub const SHORT_INDICES: usize = 128;
/// Past this many slots, a variable that starts as zero no longer gets one of its own.
const MOST_ZEROED: usize = 1000;
const UNPLACED: u32 = u32::MAX;

/// How many free slots are tried for a reference, and how many declarations.
const MOST_TRIED: usize = 128;

/// The types that a local may have: these two, and all between.
#[derive(Clone, Copy, PartialEq)]
pub struct Bounds {
    pub narrowest: Type,
    pub widest: Type,
}

impl Bounds {
    pub fn exactly(ty: Type) -> Bounds {
        Bounds { narrowest: ty, widest: ty }
    }

    /// The types that are within both, if there are any.
    #[inline]
    fn intersect(self, other: Bounds, decls: &Declarations) -> Option<Bounds> {
        let fits = |a: Bounds, b: Bounds| decls.is_subtype(a.narrowest, b.widest);
        if !fits(self, other) || !fits(other, self) {
            return None;
        }
        Some(Bounds {
            narrowest: decls.common_supertype(self.narrowest, other.narrowest)?,
            widest: decls.common_subtype(self.widest, other.widest)?,
        })
    }
}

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
    pub fn share(
        source: Source<'_>,
        code: &mut Code,
        interference: Option<Interference<Var>>,
        bounds: &[Bounds],
    ) -> Locals {
        let Code { insts, vars, scopes, .. } = code;
        let mut slots = Slots { interference, slot_of: vec![UNPLACED; vars.regs.len()], ..Slots::default() };
        vars.regs
            .keys()
            .take(vars.params)
            .for_each(|param| slots.place(source.decls, param, bounds[param.index()], Wish::New));
        let mut is_read = vec![false; vars.regs.len()];
        for inst in insts.iter() {
            if let Inst::Get(var) = inst {
                is_read[var.index()] = true;
            }
        }

        let is_typed = source.features.typed_references;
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
                        && slots.bounds.len() < MOST_ZEROED;
                    let wish = match insts[previous] {
                        _ if is_zeroed => Wish::New,
                        Inst::Get(copied) | Inst::Tee(copied) if is_typed => {
                            Wish::Slot(slots.slot_of[copied.index()])
                        }
                        _ => Wish::Any,
                    };
                    slots.place(source.decls, var, bounds[var.index()], wish);
                    if is_zeroed {
                        insts[position] = Inst::Nothing;
                    }
                    if is_zeroed && matches!(inst, Inst::Set(_)) {
                        insts[previous] = Inst::Nothing;
                    }
                }
                _ => {}
            }
            // Coalescing leaves the copies between different types, and one may now be within a slot.
            if is_typed
                && let (first @ (Inst::Get(a) | Inst::Tee(a)), Inst::Set(b) | Inst::Tee(b)) =
                    (insts[previous], insts[position])
                && slots.slot_of[a.index()] == slots.slot_of[b.index()]
            {
                let is_set = insts[position] == Inst::Set(b);
                insts[position] = Inst::Nothing;
                if is_set {
                    insts[previous] = if first == Inst::Get(a) { Inst::Nothing } else { Inst::Set(a) };
                }
            }
            if !matches!(insts[position], Inst::Nothing) {
                previous = position;
            }
        }
        let (types, slot_of) = (choose_types(source.decls, &slots.bounds, vars.params), slots.slot_of);
        Locals { slot_of, types, params: vars.params, indices: Vec::new(), declared: Vec::new() }
    }

    /// Makes a variable with a slot of its own.
    pub fn add(&mut self, ty: Type) -> Var {
        self.slot_of.push(self.types.len() as u32);
        self.types.push(ty);
        Var::new(self.slot_of.len() - 1)
    }

    /// The type of the local of a variable that the code mentions.
    pub fn type_of(&self, var: Var) -> Type {
        self.types[self.slot_of[var.index()] as usize]
    }

    pub fn allow_null(&mut self, slot: usize) {
        self.types[slot] = self.types[slot].with_null(true);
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
        order[..short].sort_by_key(|&slot| (Reverse(self.types[slot]), slot));
        order[short..].sort_by_key(|&slot| self.types[slot]);
        if short == order.len() {
            order.sort_by_key(|&slot| (self.types[slot], Reverse(uses[slot])));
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

/// A type for each slot, within its bounds. Each type takes a declaration, so there are as few as can be: the
/// slots that allow least choose first, and take the widest.
fn choose_types(decls: &Declarations, bounds: &[Bounds], params: usize) -> Vec<Type> {
    let mut types: Vec<Type> = bounds.iter().map(|it| it.widest).collect();
    if bounds.iter().all(|it| it.narrowest == it.widest) {
        return types;
    }
    let depth = |ty: Type| (ty.declared().map_or(0, |id| decls.ancestors(id).count()), !ty.is_nullable());
    let mut order: Vec<usize> = (params..bounds.len()).collect();
    order.sort_by_cached_key(|&slot| Reverse(depth(types[slot])));
    let mut chosen = Vec::new();
    for slot in order {
        let allows = |&&ty: &&Type| bounds[slot].intersect(Bounds::exactly(ty), decls).is_some();
        match chosen.iter().rev().take(MOST_TRIED).find(allows) {
            Some(&ty) => types[slot] = ty,
            None => chosen.push(types[slot]),
        }
    }
    types
}

/// Which slot a variable would like.
#[derive(Clone, Copy, PartialEq)]
enum Wish {
    New,
    /// This one, or else any.
    Slot(u32),
    Any,
}

#[derive(Default)]
struct Slots {
    interference: Option<Interference<Var>>,
    slot_of: Vec<u32>,
    bounds: Vec<Bounds>,
    /// The slots for each kind of number and each family of references.
    by_family: SmallVec<[(Type, Vec<u32>); 4]>,
    /// The last variable that each slot was ruled out for.
    closed_to: Vec<Option<Var>>,
}

impl Slots {
    /// Gives a variable's group a new slot if it needs one, and else the first that is open to it.
    fn place(&mut self, decls: &Declarations, var: Var, bounds: Bounds, wish: Wish) {
        let family = types::top(bounds.widest);
        let known = self.by_family.iter().position(|it| it.0 == family).unwrap_or_else(|| {
            self.by_family.push((family, Vec::new()));
            self.by_family.len() - 1
        });
        let candidates = &mut self.by_family[known].1;
        let open = self.interference.as_ref().filter(|_| wish != Wish::New).and_then(|interference| {
            for member in interference.group(var) {
                for neighbour in interference.neighbours(member) {
                    if let Some(closed_to) = self.closed_to.get_mut(self.slot_of[neighbour.index()] as usize)
                    {
                        *closed_to = Some(var);
                    }
                }
            }
            let is_open = |&slot: &u32| self.closed_to.get(slot as usize).is_some_and(|&it| it != Some(var));
            let open = candidates.iter().copied().filter(is_open).take(MOST_TRIED);
            let wished = if let Wish::Slot(slot) = wish { Some(slot).filter(is_open) } else { None };
            let alike = open.clone().filter(|&slot| self.bounds[slot as usize].narrowest == bounds.narrowest);
            let shared = |slot: u32| Some((slot, self.bounds[slot as usize].intersect(bounds, decls)?));
            wished.into_iter().chain(alike).chain(open).find_map(shared)
        });
        let slot = open.map_or(self.bounds.len() as u32, |(slot, _)| slot);
        if let Some((_, shared)) = open {
            self.bounds[slot as usize] = shared;
        } else {
            candidates.push(slot);
            self.bounds.push(bounds);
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
