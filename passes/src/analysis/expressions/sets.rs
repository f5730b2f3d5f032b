//! Sets of expressions as bits, and how a quad changes them.

use std::rc::Rc;

use quad_ir::{EntityRef, Function, Groups, Op, Quad, Reg};
use rustc_hash::FxHashMap;

use super::{ExprId, Expressions};
use crate::Context;
use crate::analysis::{Base, Footprint, Location, Space};
use crate::dataflow::BitSet;

const UNTRACKED: u32 = u32::MAX;

/// A bit for each of some expressions, and the bits that each quad kills.
#[derive(Clone, Debug)]
pub struct ExpressionSets {
    table: Rc<Expressions>,
    members: Vec<ExprId>,
    bits: Vec<u32>,
    /// The bits that an assignment to each register kills.
    readers: Groups<Reg, u32>,
    /// The same as a mask, where that is quicker.
    masks: FxHashMap<Reg, BitSet>,
    /// The bits of loads, by what they read.
    loads: Vec<(Space, BitSet)>,
    /// The same bits again, in order of base and offset.
    places: Vec<Place>,
    /// [`ExpressionSets::interfering`] of each base that has many loads, kept so that each store need not work it out.
    interference_masks: FxHashMap<Base, BitSet>,
    /// For the bit of a subexpression, the bits of the trees that hold it.
    parents: Groups<ExprId, u32>,
    has_trees: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    base: Base,
    offset: i64,
    bit: u32,
}

impl ExpressionSets {
    /// A bit for every expression, equal to its row in the table.
    pub fn all(func: &Function, cx: &mut Context<'_>) -> ExpressionSets {
        let table = cx.analysis::<Expressions>(func);
        ExpressionSets::new(func, Rc::clone(&table), table.iter().collect(), &[])
    }

    /// Bits for just `members`, in that order.
    pub fn of(func: &Function, table: Rc<Expressions>, members: Vec<ExprId>) -> ExpressionSets {
        ExpressionSets::new(func, table, members, &[])
    }

    /// As [`ExpressionSets::all`], but a temporary that lowering made stands for its tree:
    /// computing it again kills nothing, and whatever kills it kills every tree that holds it.
    pub fn as_written(func: &Function, table: Rc<Expressions>) -> ExpressionSets {
        let trees = trees(func, &table);
        ExpressionSets::new(func, Rc::clone(&table), table.iter().collect(), &trees)
    }

    fn new(func: &Function, table: Rc<Expressions>, members: Vec<ExprId>, trees: &[Option<ExprId>]) -> Self {
        let mut bits = vec![UNTRACKED; table.count()];
        let (mut readers, mut parents, mut places) = (Vec::new(), Vec::new(), Vec::new());
        let mut loads = indexmap::IndexMap::<Space, BitSet, rustc_hash::FxBuildHasher>::default();
        for (bit, &member) in (0..).zip(&members) {
            bits[member.index()] = bit;
            for reg in table.get(member).regs() {
                match trees.get(reg.index()).copied().flatten() {
                    Some(subtree) => parents.push((subtree, bit)),
                    None => readers.push((reg, bit)),
                }
            }
            if let Some(location) = table.location(member) {
                places.push(Place { base: location.base, offset: location.offset, bit });
                loads
                    .entry(location.base.space)
                    .or_insert_with(|| BitSet::empty(members.len()))
                    .insert(bit as usize);
            }
        }
        places.sort_unstable();
        let mut sets = ExpressionSets {
            readers: Groups::new(func.reg_bound(), &readers),
            masks: FxHashMap::default(),
            loads: loads.into_iter().collect(),
            places,
            interference_masks: FxHashMap::default(),
            parents: Groups::new(if parents.is_empty() { 0 } else { table.count() }, &parents),
            has_trees: !parents.is_empty(),
            table,
            members,
            bits,
        };
        for (reg, bit) in readers {
            if sets.prefers_mask(reg) {
                sets.masks
                    .entry(reg)
                    .or_insert_with(|| BitSet::empty(sets.members.len()))
                    .insert(bit as usize);
            }
        }
        let interference_masks =
            sets.places.chunk_by(|a, b| a.base == b.base).filter(|own| sets.are_many(own.len()));
        ExpressionSets {
            interference_masks: interference_masks
                .map(|own| (own[0].base, sets.interfering(own[0].base)))
                .collect(),
            ..sets
        }
    }

    /// The loads from `base`, at offsets from `first` on.
    #[inline]
    fn loads_from(&self, base: Base, first: i64) -> impl Iterator<Item = &Place> {
        let start = self.places.partition_point(|place| (place.base, place.offset) < (base, first));
        self.places[start..].iter().take_while(move |place| place.base == base)
    }

    /// The loads from other bases that may overlap `base`, whatever the offsets.
    fn interfering(&self, base: Base) -> BitSet {
        let mut interfering = BitSet::empty(self.members.len());
        for (_, loads) in self.loads.iter().filter(|(space, _)| space.may_overlap(base.space)) {
            interfering.union_with(loads);
        }
        self.loads_from(base, i64::MIN).for_each(|place| interfering.remove(place.bit as usize));
        interfering
    }

    /// Whether this many bits take longer to visit than a mask does.
    #[inline]
    fn are_many(&self, bits: usize) -> bool {
        bits > 8 + self.members.len() / 128
    }

    #[inline]
    fn prefers_mask(&self, reg: Reg) -> bool {
        self.are_many(self.readers[reg].len())
    }

    /// The expression table.
    pub fn table(&self) -> &Rc<Expressions> {
        &self.table
    }

    /// The expression of each bit.
    pub fn members(&self) -> &[ExprId] {
        &self.members
    }

    /// The bit of an expression, if it has one.
    #[inline]
    pub fn bit(&self, id: ExprId) -> Option<usize> {
        Some(self.bits[id.index()]).filter(|&bit| bit != UNTRACKED).map(|bit| bit as usize)
    }

    /// The bit of the expression that `quad` computes or, if it is a store, makes known.
    #[inline]
    pub fn computed_by(&self, quad: Quad<'_>) -> Option<usize> {
        self.bit(self.table.computed_by(quad.id)?)
    }

    /// Takes out of `set` the loads that `quad` may overwrite.
    #[inline]
    pub fn kill_loads(&self, quad: Quad<'_>, set: &mut BitSet) {
        let Some(written) = self.table.written_by(quad.id) else { return };
        let mut reached = self.loads.iter().filter(|(space, _)| written.may_reach(*space));
        let Footprint::At(at) = written else {
            return reached.for_each(|(_, loads)| self.kill_all(loads, set));
        };
        if reached.all(|(_, loads)| set.first_shared_from(loads, 0).is_none()) {
            return;
        }
        let near =
            self.loads_from(at.base, at.offset - Location::WIDEST).take_while(|it| it.offset < at.end());
        for bit in near.map(|place| place.bit as usize) {
            if self.table.location(self.members[bit]).is_some_and(|read| at.may_overlap(read)) {
                self.kill(bit, set);
            }
        }
        match self.interference_masks.get(&at.base) {
            Some(interfering) => self.kill_all(interfering, set),
            None => self.kill_all(&self.interfering(at.base), set),
        }
    }

    /// Takes out of `set` the expressions that read a register that `quad` assigns.
    #[inline]
    pub fn kill_readers(&self, quad: Quad<'_>, set: &mut BitSet) {
        for &reg in quad.defs {
            if self.prefers_mask(reg) {
                self.kill_all(&self.masks[&reg], set);
            } else {
                self.readers[reg].iter().for_each(|&bit| self.kill(bit as usize, set));
            }
        }
    }

    #[inline]
    fn kill_all(&self, mask: &BitSet, set: &mut BitSet) {
        if self.has_trees {
            let mut from = 0;
            while let Some(bit) = set.first_shared_from(mask, from) {
                from = bit + 1;
                self.kill(bit, set);
            }
        } else {
            set.subtract(mask);
        }
    }

    #[inline]
    fn kill(&self, bit: usize, set: &mut BitSet) {
        if !self.has_trees || !set.contains(bit) {
            return set.remove(bit);
        }
        // A tree is in a set only with its subtrees, so the climb stops at one that is out already.
        let mut stale = vec![bit];
        while let Some(bit) = stale.pop() {
            if set.contains(bit) {
                set.remove(bit);
                stale.extend(self.parents[self.members[bit]].iter().map(|&parent| parent as usize));
            }
        }
    }
}

/// The expression that each of lowering's temporaries stands for. Passes may have used one in other ways,
/// so this checks that it is always computed alike, and is fresh wherever it is read.
fn trees(func: &Function, table: &Expressions) -> Vec<Option<ExprId>> {
    let mut trees = vec![None; func.reg_bound()];
    let mut is_plain: Vec<bool> = func.regs().map(|reg| !func.is_subexpression(reg)).collect();
    // When each register was last assigned, counted in quads, and when the current statement began.
    let (mut assigned_at, mut statement) = (vec![0; func.reg_bound()], 0);
    for (now, quad) in (1..).zip(func.all_quads()) {
        quad.uses().for_each(|reg| is_plain[reg.index()] |= assigned_at[reg.index()] <= statement);
        let computed = table.computed_by(quad.id);
        for &reg in quad.defs {
            assigned_at[reg.index()] = now;
            let earlier = std::mem::replace(&mut trees[reg.index()], computed);
            is_plain[reg.index()] |=
                computed.is_none() || earlier.is_some_and(|earlier| Some(earlier) != computed);
        }
        let is_part = quad.def().is_some_and(|reg| func.is_subexpression(reg)) && quad.op != Op::Copy;
        if !is_part || table.written_by(quad.id).is_some() {
            statement = now;
        }
    }
    trees.iter().zip(is_plain).map(|(&tree, is_plain)| tree.filter(|_| !is_plain)).collect()
}
