//! Keeps each register whose address is taken in a cell.
//!
//! ```text
//! a = 1; p = &a; r = a + 1       `&a` = alloc(1);  a = 1; `&a`[0] = a;  p = `&a`;  a = `&a`[0]; r = a + 1
//! ```
//!
//! The register itself only carries the value to and from the cell, so a fragment still takes and gives it by name.

use smallvec::SmallVec;

use super::constants::has_zero;
use crate::{Cfg, Const, EntitySet, Function, Op, Operand, Place, Position, QuadId, Reg, SecondaryMap};

/// Each register whose address is taken, with the ref to its cell.
#[derive(Default)]
pub(super) struct Addresses {
    taken: Vec<Reg>,
    cells: SecondaryMap<Reg, Option<Reg>>,
}

impl Addresses {
    pub fn cell(&mut self, func: &mut Function, reg: Reg, ty: crate::Type) -> Reg {
        *self.cells[reg].get_or_insert_with(|| {
            let (cell, name) = (func.add_reg(ty), format!("&{}", func.reg_name(reg).unwrap_or_default()));
            func.set_reg_name(cell, &name);
            self.taken.push(reg);
            cell
        })
    }

    pub fn is_empty(&self) -> bool {
        self.taken.is_empty()
    }

    /// A copy of `func` in which to take an address is to read the register. That gives a fragment's inputs.
    pub fn as_reads(&self, func: &Function) -> Function {
        let (mut copy, mut owners) = (func.clone(), SecondaryMap::<Reg, Option<Reg>>::new());
        self.pairs().for_each(|(reg, cell)| owners[cell] = Some(reg));
        func.all_quads().for_each(|quad| copy.rewrite_uses(quad.id, |reg| owners[reg].unwrap_or(reg)));
        copy
    }

    fn pairs(&self) -> impl DoubleEndedIterator<Item = (Reg, Reg)> {
        self.taken.iter().filter_map(|&reg| Some((reg, self.cells[reg]?)))
    }

    pub fn move_to_cells(&self, func: &mut Function, is_fragment: bool) {
        let mut is_set_at_once = EntitySet::new();
        func.quads(func.entry()).flat_map(|quad| quad.defs).for_each(|&def| _ = is_set_at_once.insert(def));
        let position = func.all_quads().find_map(|quad| func.position(quad.id));
        let quads: Vec<QuadId> = func.all_quads().map(|quad| quad.id).collect();
        // Loads go before the whole of a nested expression, unless a call in it may change the cell.
        let mut statement = None;
        for id in quads {
            let first = *statement.get_or_insert(id);
            self.rewrite(func, id, first, is_fragment);
            let quad = func.quad(id);
            let is_nested = quad.def().is_some_and(|def| func.is_subexpression(def));
            statement = statement.filter(|_| is_nested && !matches!(quad.op, Op::Call(_) | Op::Intrinsic(_)));
        }

        let mut entry = func.entry();
        if !Cfg::new(func).predecessors(entry).is_empty() {
            let old = std::mem::replace(&mut entry, func.add_block_before(func.entry()));
            insert(func, Place::End(entry), Op::Jump(old), &[], &[], position);
        }
        let mut is_param = EntitySet::new();
        func.params().iter().for_each(|&param| _ = is_param.insert(param));
        for (reg, cell) in self.pairs().rev() {
            let ty = func.type_of(reg);
            let first = match is_param.contains(reg) {
                true => Some(reg.into()),
                false => {
                    (!is_set_at_once.contains(reg) && has_zero(ty)).then(|| func.literal(Const::zero(ty)))
                }
            };
            if let Some(first) = first {
                insert(
                    func,
                    Place::Start(entry),
                    Op::Store,
                    &[],
                    &[cell.into(), Operand::int(0), first],
                    position,
                );
            }
            insert(func, Place::Start(entry), Op::Alloc, &[cell], &[Operand::int(1)], position);
        }
    }

    /// Loads what a quad reads before `first`, and stores what it assigns.
    fn rewrite(&self, func: &mut Function, id: QuadId, first: QuadId, is_fragment: bool) {
        let (quad, position, zero) = (func.quad(id), func.position(id), Operand::int(0));
        let with_cell = |reg: Reg| Some((reg, Operand::from(self.cells[reg]?)));
        let mut reads: SmallVec<[_; 2]> = quad.uses().filter_map(with_cell).collect();
        reads.dedup();
        let writes: SmallVec<[_; 2]> = quad.defs.iter().copied().filter_map(with_cell).collect();
        let is_return = quad.op == Op::Return && !is_fragment;
        for (reg, cell) in reads {
            insert(func, Place::Before(first), Op::Load, &[reg], &[cell, zero], position);
        }
        for (_, cell) in self.pairs().filter(|_| is_return) {
            insert(func, Place::Before(id), Op::Free, &[], &[cell.into()], position);
        }
        let mut after = Place::After(id);
        if !writes.is_empty() && func.is_guarded(id) {
            let block = func.block_of(id);
            let middle = func.split_edge(block, func.successors(block)[0]);
            after = Place::Start(middle);
        }
        for (reg, cell) in writes {
            insert(func, after, Op::Store, &[], &[cell, zero, reg.into()], position);
        }
    }
}

fn insert(
    func: &mut Function,
    place: Place,
    op: Op,
    defs: &[Reg],
    operands: &[Operand],
    at: Option<Position>,
) {
    let id = func.insert(place, op, defs, operands);
    func.set_position(id, at);
}
