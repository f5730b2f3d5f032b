//! Blocks that give a value.
//!
//! When the ways out of a `block` or an `if` each end by setting the same variable, they can leave the value
//! on the stack instead, for one `local.set` after the `end`. `keep` then often removes that one too. A way
//! out that does not set the variable has to push it, so the change is made only where it saves bytes in all.
//!
//! Inner scopes go first, so a value rises through any number of them. A `local.set` that is lifted becomes
//! a `local.tee`, which `tidy` drops unless something still reads it.

use quad_ir::{Const, EntityRef};

use super::inst::{Code, Inst, Label, Role, Source, Var};
use super::typing::has_undefined_reference;
use crate::types::excludes_null;

/// How many instructions are searched before a way out, and after an `end`.
const WINDOW: usize = 40;

pub fn lift_results(source: Source<'_>, code: &mut Code) {
    if code.vars.live_in.is_none()
        || code.scopes.len() == 1
        || source.features.typed_references && has_undefined_reference(&code.insts)
    {
        return;
    }
    let old = std::mem::take(&mut code.insts);
    code.insts.reserve(old.len() + old.len() / 16);
    let mut this = Lifter {
        source,
        exits: Vec::new(),
        last_exit: vec![None; code.scopes.len()],
        reads_left: vec![0; code.vars.regs.len()],
        last_read: vec![0; code.vars.regs.len()],
        additions: Vec::new(),
        drops: Vec::new(),
        supplies: Vec::new(),
        code,
    };
    for inst in &old {
        if let Inst::Get(var) = inst {
            this.reads_left[var.index()] += 1;
        }
    }
    let mut is_case = vec![false; this.code.scopes.len()];
    this.code.tables.iter().for_each(|label| is_case[label.index()] = true);
    for (index, &inst) in old.iter().enumerate() {
        let position = this.code.insts.len();
        this.code.insts.push(inst);
        match inst {
            Inst::Get(var) => {
                this.reads_left[var.index()] -= 1;
                this.last_read[var.index()] = position;
            }
            // These cannot take one more value with them, any more than a `br_table` can.
            Inst::BrOnNull(label, _) | Inst::BrOnNonNull(label) => is_case[label.index()] = true,
            Inst::Br(label) | Inst::BrIf(label) | Inst::If(label) | Inst::Else(label) => {
                this.add_exit(label, position)
            }
            Inst::End(label)
                if matches!(this.code.scopes[label].role, Role::TryTable(..) | Role::Delegate(_)) =>
            {
                this.close_guard(label);
            }
            Inst::End(label) if this.last_exit[label.index()].is_some() && !is_case[label.index()] => {
                this.add_exit(label, position);
                this.close(label, &old[index + 1..]);
            }
            _ => {}
        }
    }
    // A `drop` comes before anything else that is added at its place.
    let additions =
        this.drops.into_iter().map(|position| (position, Inst::Drop)).chain(this.additions).collect();
    code.insert(additions);
}

/// How a way out gets the value.
#[derive(Clone, Copy)]
enum Supply {
    /// It cannot be reached.
    Unneeded,
    /// The `local.set` at this position leaves it.
    Lifted(usize),
    /// This instruction, put at this position, pushes it.
    Pushed(usize, Inst),
}

struct Lifter<'a> {
    source: Source<'a>,
    code: &'a mut Code,
    /// The position of each way out of a scope, and the one before it. An `if` stands for its missing `else`.
    exits: Vec<(usize, Option<u32>)>,
    last_exit: Vec<Option<u32>>,
    reads_left: Vec<u32>,
    last_read: Vec<usize>,
    additions: Vec<(u32, Inst)>,
    /// The positions after each `br_if` that carries a value.
    drops: Vec<u32>,
    /// The plan that was last weighed.
    supplies: Vec<(usize, Supply)>,
}

impl Lifter<'_> {
    fn add_exit(&mut self, label: Label, position: usize) {
        let previous = self.last_exit[label.index()].replace(self.exits.len() as u32);
        self.exits.push((position, previous));
    }

    /// The positions of the ways out of a scope, last first.
    fn exits_of(&self, label: Label) -> impl Iterator<Item = usize> {
        let chain = std::iter::successors(self.last_exit[label.index()], |&exit| self.exits[exit as usize].1);
        let mut has_else = false;
        chain.map(|exit| self.exits[exit as usize].0).filter(move |&position| {
            has_else |= matches!(self.code.insts[position], Inst::Else(_));
            !(has_else && matches!(self.code.insts[position], Inst::If(_)))
        })
    }

    /// Gives the scope that has just ended a result, if that pays.
    fn close(&mut self, label: Label, after: &[Inst]) {
        let scope = self.code.scopes[label];
        let Some(target) = scope.target.filter(|_| !scope.is_loop) else { return };
        let mut candidates = smallvec::SmallVec::<[Var; 3]>::new();
        for var in self.exits_of(label).filter_map(|exit| self.last_set(exit)).take(3) {
            let vars = &self.code.vars;
            let is_live = |block| vars.live_in.as_ref().is_some_and(|live_in| live_in[block].contains(&var));
            // A way out on which such a variable is unset has nothing of its type to give.
            let may_lack_value = excludes_null(vars.type_of(self.source, var))
                && var.index() >= vars.params
                && is_live(self.source.func.entry());
            if is_live(target) && !may_lack_value && !candidates.contains(&var) {
                candidates.push(var);
            }
        }
        let weighed = candidates.into_iter().filter_map(|var| Some((self.weigh(label, var, after)?, var)));
        if let Some((0.., var)) = weighed.max() {
            self.weigh(label, var, after);
            self.lift(label, var);
        }
    }

    /// A guard has one way out, so a `local.set` at its end may as well come after it.
    fn close_guard(&mut self, label: Label) {
        let Code { insts, scopes, vars, .. } = &mut *self.code;
        if let [.., last @ Inst::Set(_), end] = &mut insts[..]
            && scopes[label].result.is_none()
        {
            scopes[label].result = last.var().map(|var| vars.type_of(self.source, var));
            std::mem::swap(last, end);
        }
    }

    /// The variable that the last whole statement before an unconditional way out sets.
    fn last_set(&self, exit: usize) -> Option<Var> {
        if matches!(self.code.insts[exit], Inst::If(_) | Inst::BrIf(_)) {
            return None;
        }
        self.before(exit).find_map(|(_, inst, height)| match inst {
            Inst::Set(var) if height == 0 => Some(var),
            _ => None,
        })
    }

    /// The straight code before a way out, backwards, each with the height of the stack after it.
    fn before(&self, exit: usize) -> impl Iterator<Item = (usize, Inst, usize)> {
        let insts = &self.code.insts;
        let mut height = insts[exit].arity(self.source).0;
        let positions = (exit.saturating_sub(WINDOW)..exit).rev();
        let is_straight =
            |&position: &usize| matches!(insts[position], Inst::Block(_)) || !insts[position].is_control();
        positions.take_while(is_straight).map_while(move |position| {
            let (after, (pops, pushes)) = (height, insts[position].arity(self.source));
            height = height.checked_sub(pushes)? + pops;
            Some((position, insts[position], after))
        })
    }

    /// Plans to make `var` the result, and gives the bytes saved; `None` if it cannot be done.
    fn weigh(&mut self, label: Label, var: Var, after: &[Inst]) -> Option<i32> {
        let mut supplies = std::mem::take(&mut self.supplies);
        supplies.clear();
        let (mut saved, returns) = self.saved_after(var, after);
        // The variable stays live past a conditional way out if anything later in the scope reads it.
        let mut last_read = self.last_read[var.index()];
        for exit in self.exits_of(label) {
            let (supply, earlier_set) = self.supply(exit, var)?;
            let is_conditional = matches!(self.code.insts[exit], Inst::If(_) | Inst::BrIf(_));
            let set_dies = earlier_set.is_some_and(|set| {
                let mut reads = self.code.insts[set..exit].iter();
                !reads.any(|&inst| inst == Inst::Get(var)) && (!is_conditional || last_read < set)
            });
            saved += match supply {
                Supply::Unneeded => 0,
                Supply::Pushed(_, Inst::Get(_)) => {
                    last_read = last_read.max(exit);
                    -2
                }
                _ if set_dies => 2,
                Supply::Lifted(_) => 0,
                Supply::Pushed(..) => -2,
            };
            // A `br_if` needs a `drop`, and an `if` an `else`.
            saved +=
                i32::from(returns && self.code.insts[exit] == Inst::Br(label)) - i32::from(is_conditional);
            supplies.push((exit, supply));
        }
        self.supplies = supplies;
        Some(saved)
    }

    /// How a way out would get the value, and the `local.set` that this may make needless.
    fn supply(&self, exit: usize, var: Var) -> Option<(Supply, Option<usize>)> {
        let insts = &self.code.insts;
        if matches!(insts[exit], Inst::Else(_) | Inst::End(_)) && self.is_unreachable(exit) {
            return Some((Supply::Unneeded, None));
        }
        // Where a value can be pushed: before the condition, if there is one.
        let mut place = (!matches!(insts[exit], Inst::BrIf(_))).then_some(exit);
        let mut is_in_reach = !matches!(insts[exit], Inst::If(_));
        for (position, inst, height) in self.before(exit) {
            if height == 0 {
                place.get_or_insert(position + 1);
            }
            match inst {
                Inst::Block(_) => is_in_reach = false,
                Inst::Set(set) if set == var && height == 0 && is_in_reach => {
                    return Some((Supply::Lifted(position), Some(position)));
                }
                Inst::Set(set) | Inst::Tee(set) if set == var => {
                    return Some(match self.constant_before(position) {
                        Some(value) => (Supply::Pushed(place?, Inst::Const(value)), Some(position)),
                        None => (Supply::Pushed(place?, Inst::Get(var)), None),
                    });
                }
                _ => {}
            }
            let (pops, pushes) = inst.arity(self.source);
            if height + pops == pushes {
                place.get_or_insert(position);
            }
        }
        Some((Supply::Pushed(place?, Inst::Get(var)), None))
    }

    fn constant_before(&self, position: usize) -> Option<Const> {
        match self.code.insts[..position].last() {
            Some(&Inst::Const(value)) => Some(value),
            _ => None,
        }
    }

    /// Whether nothing falls into `position`: before it come only the ends of loops, and then a jump.
    fn is_unreachable(&self, position: usize) -> bool {
        let mut before = self.code.insts[..position].iter().rev().take(WINDOW);
        before
            .find(|inst| !matches!(inst, &&Inst::End(label) if self.code.scopes[label].is_loop))
            .is_some_and(|it| it.diverges())
    }

    /// The bytes saved after the `end`, and whether the value is returned there.
    fn saved_after(&self, var: Var, after: &[Inst]) -> (i32, bool) {
        let (mut height, mut has_computed) = (0, false);
        for (index, &inst) in after.iter().take(WINDOW).enumerate() {
            if inst == Inst::Get(var) && !has_computed {
                let returns = index == 0 && matches!(after.get(1), None | Some(Inst::Return));
                return (if returns || self.reads_left[var.index()] == 1 { 2 } else { 0 }, returns);
            }
            if inst.is_control() || inst.var() == Some(var) {
                break;
            }
            let (pops, pushes) = inst.arity(self.source);
            height = usize::saturating_sub(height, pops) + pushes;
            has_computed = height > 0 && (has_computed || !matches!(inst, Inst::Get(_) | Inst::Const(_)));
        }
        (-2, false)
    }

    /// Carries out the plan that was last weighed.
    fn lift(&mut self, label: Label, var: Var) {
        let Code { insts, scopes, vars, .. } = &mut *self.code;
        let (result, end) = (Some(vars.type_of(self.source, var)), insts.len() - 1);
        // Last first, so that what falls into the `end` is supplied before an `else` is added there.
        for &(exit, supply) in &self.supplies {
            let mut add = |position: usize, inst| self.additions.push((position as u32, inst));
            match supply {
                Supply::Unneeded => {
                    for &inst in insts[..exit].iter().rev() {
                        let Inst::End(inner) = inst else { break };
                        scopes[inner].result = result;
                    }
                }
                Supply::Lifted(set) => insts[set] = Inst::Tee(var),
                Supply::Pushed(_, push) if matches!(insts[exit], Inst::If(_)) => {
                    add(end, Inst::Else(label));
                    add(end, push);
                }
                Supply::Pushed(position, push) => add(position, push),
            }
            if let Inst::BrIf(_) = insts[exit] {
                self.drops.push(exit as u32 + 1);
            }
        }
        scopes[label].result = result;
        insts.push(Inst::Set(var));
    }
}
