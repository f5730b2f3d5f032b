//! Which loads and stores may touch the same state.
//!
//! A [`Location`] is a run of bytes or cells at a known distance from a [`Base`]. Two locations with the
//! same base overlap exactly when their runs do. With different bases, they may overlap unless they are in
//! different memories, or in [regions](super::Regions) that share no object. Each field of a record is a
//! space of its own, and so are the elements of each hierarchy of arrays.

use quad_ir::{
    Declarations, Effects, EntityRef, Function, GlobalSource, Member, MemoryId, Op, Operator, Quad, QuadId,
    TypeId,
};

use crate::analysis::{Reach, Region, Regions, Ssa, Value};

/// One kind of state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// The module's own globals, as cells numbered by their identifiers.
    Globals,
    /// Imported globals, any two of which may be one.
    ImportedGlobals,
    /// A linear memory, or with `None` the imported ones, any two of which may be one.
    Linear(Option<MemoryId>),
    /// The cells of a region's objects.
    Objects(Region),
    /// One field of every record, or the elements of every array, at or below the type that
    /// [declares](Declarations::declarer) it.
    Member(TypeId, u16),
}

impl Space {
    /// Whether something may be in both spaces.
    #[inline]
    pub fn may_overlap(self, other: Space) -> bool {
        match (self, other) {
            (Space::Objects(a), Space::Objects(b)) => a.may_overlap(b),
            _ => self == other,
        }
    }

    /// Whether only this function's own loads and stores can touch it.
    #[inline]
    pub fn is_private(self) -> bool {
        matches!(self, Space::Objects(region) if region.reach == Reach::Private)
    }

    /// Whether a call or an intrinsic that affects the state named by `READS` flags affects this.
    #[inline]
    pub fn is_within(self, state: Effects) -> bool {
        match self {
            Space::Globals | Space::ImportedGlobals => state.contains(Effects::READS_GLOBALS),
            Space::Linear(_) => state.contains(Effects::READS_LINEAR),
            Space::Objects(_) => state.contains(Effects::READS_OBJECTS) && !self.is_private(),
            Space::Member(..) => state.contains(Effects::READS_OBJECTS),
        }
    }
}

/// The part of an address that is not known. Equal bases are equal addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Base {
    /// The [`Term`] name of the pointer, if any.
    pub pointer: Option<u32>,
    /// The [`Term`] name of the index, if any.
    pub index: Option<u32>,
    /// Sets apart addresses whose offsets cannot be compared with others'.
    pub variant: u32,
    /// The kind of state.
    pub space: Space,
}

/// What one load or store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// Where it is counted from.
    pub base: Base,
    /// Its first byte or cell.
    pub offset: i64,
    /// How many bytes or cells it has.
    pub size: u32,
    /// The part of a linear offset that was added with wrapping. Two accesses that differ in it touch the
    /// same bytes if both succeed, but one may trap where the other does not.
    pub wrapped: i32,
}

/// An operand as the sum of an unknown and a constant. The client chooses what names stand for: registers,
/// SSA values or value numbers. It must compare locations only where equal names hold equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// The unknown part, if there is one.
    pub name: Option<u32>,
    /// The constant part.
    pub plus: i64,
}

impl Term {
    /// Constants stay below this, so that no sum of a few of them wraps to meet another.
    pub const LIMIT: u64 = 1 << 29;

    /// An operand of a quad, named by its register.
    #[inline]
    pub fn of_register(func: &Function, quad: Quad<'_>, index: usize) -> Term {
        let operand = quad.operands[index];
        Term { name: operand.reg().map(|reg| reg.as_u32()), plus: func.integer(operand).unwrap_or(0) }
    }

    /// An operand of a reachable quad, named by its SSA value, seen through copies and added constants.
    #[inline]
    pub fn of_operand(func: &Function, ssa: &Ssa, id: QuadId, index: usize) -> Term {
        match ssa.operand(id, index) {
            Some(value) => Term::of_value(func, ssa, value),
            None => Term { name: None, plus: func.integer(func.quad(id).operands[index]).unwrap_or(0) },
        }
    }

    /// An SSA value, seen through copies, casts and added constants. The name is that of another value.
    pub fn of_value(func: &Function, ssa: &Ssa, mut value: Value) -> Term {
        /// How many definitions are looked through.
        const DEPTH: usize = 8;
        let mut plus = 0i64;
        for _ in 0..DEPTH {
            let Some(quad) = ssa.definition(value).map(|id| func.quad(id)) else { break };
            let step = match (quad.op, quad.operands) {
                (Op::Copy, &[source]) if let (Some(plus), 0) = (func.integer(source), plus) => {
                    return Term { name: None, plus };
                }
                (Op::Copy | Op::Cast(..), _) => Some(0),
                (Op::Compute(Operator::Add | Operator::Offset), &[_, step]) => func.integer(step),
                (Op::Compute(Operator::Sub), &[_, step]) => func.integer(step).and_then(i64::checked_neg),
                _ => None,
            };
            let sum =
                step.and_then(|step| plus.checked_add(step)).filter(|sum| sum.unsigned_abs() < Term::LIMIT);
            let Some(next) = sum.and_then(|sum| Some((ssa.operand(quad.id, 0)?, sum))) else { break };
            (value, plus) = next;
        }
        Term { name: Some(value.as_u32()), plus }
    }

    /// The SSA value that names the unknown part, for a term that was made from one.
    #[inline]
    pub fn value(self) -> Option<Value> {
        self.name.map(Value::from_u32)
    }
}

impl Location {
    /// The size of the widest access.
    pub const WIDEST: i64 = 16;

    /// The location that a load or store touches, given a [`Term`] for each operand by its index. Other
    /// quads have none, nor has an access through `null`, to shared memory or to what is constant.
    #[inline]
    pub fn of(
        func: &Function,
        decls: &Declarations,
        regions: &Regions,
        quad: Quad<'_>,
        term: impl Fn(usize) -> Term,
    ) -> Option<Location> {
        let whole = |space| Base { space, pointer: None, index: None, variant: 0 };
        let cell = |base, offset| Location { base, offset, size: 1, wrapped: 0 };
        match quad.op {
            Op::GetGlobal(id) | Op::SetGlobal(id) => match &decls.globals[id] {
                global if !global.mutable => None,
                global if matches!(global.source, GlobalSource::Imported(_)) => {
                    Some(cell(Base { variant: id.as_u32(), ..whole(Space::ImportedGlobals) }, 0))
                }
                _ => Some(cell(whole(Space::Globals), id.index() as i64)),
            },
            Op::Load | Op::Store => {
                let space = Space::Objects(regions.of(func, quad.operands[0])?);
                let (pointer, index) = (term(0), term(1));
                let base = Base { pointer: pointer.name, index: index.name, ..whole(space) };
                // An `int` index wraps before it is added, so its constant is not a distance.
                let wrapped = if index.name.is_some() { index.plus as i32 } else { 0 };
                let is_sane = index.plus.unsigned_abs() < 1 << 62;
                is_sane.then(|| Location { wrapped, ..cell(base, pointer.plus + index.plus) })
            }
            Op::GetField(member) | Op::SetField(member) | Op::GetElement(member) | Op::SetElement(member) => {
                let is_field = matches!(quad.op, Op::GetField(_) | Op::SetField(_));
                Location::of_member(decls, member, term(0).name?, (!is_field).then(|| term(1)))
            }
            Op::LinearLoad(access) | Op::LinearStore(access) => {
                let memory = &decls.memories[access.memory];
                let space = Space::Linear(memory.import.is_none().then_some(access.memory));
                let address = term(0);
                let is_near = address.name.is_none() || u64::from(access.offset) < Term::LIMIT;
                let variant = u32::from(access.memory.0) * 2 + u32::from(!is_near);
                let (start, wrapped) = match address.name {
                    Some(_) => (address.plus, address.plus as i32),
                    None if memory.address.bits() == Some(32) => ((address.plus as u32).into(), 0),
                    None => ((0..1 << 62).contains(&address.plus).then_some(address.plus)?, 0),
                };
                let base = Base { pointer: address.name, variant, ..whole(space) };
                let offset = start + i64::from(access.offset);
                let is_plain = !memory.shared && (is_near || wrapped == 0);
                is_plain.then(|| Location { base, offset, size: access.width.bytes(), wrapped })
            }
            _ => None,
        }
    }

    /// A field, or the element at `index`, of the object with this name, unless it is immutable.
    pub fn of_member(
        decls: &Declarations,
        member: Member,
        object: u32,
        index: Option<Term>,
    ) -> Option<Location> {
        let Term { name: index, plus: offset } = index.unwrap_or(Term { name: None, plus: 0 });
        let space = Space::Member(decls.declarer(member), member.index);
        let base = Base { pointer: Some(object), index, variant: 0, space };
        decls.field(member).is_mutable.then_some(Location { base, offset, size: 1, wrapped: 0 })
    }

    /// The [location](Location::of) of a reachable quad, with its addresses named by SSA values.
    #[inline]
    pub fn in_ssa(
        func: &Function,
        decls: &Declarations,
        regions: &Regions,
        ssa: &Ssa,
        quad: Quad<'_>,
    ) -> Option<Location> {
        Location::of(func, decls, regions, quad, |index| Term::of_operand(func, ssa, quad.id, index))
    }

    /// Where it ends.
    #[inline]
    pub fn end(&self) -> i64 {
        self.offset + i64::from(self.size)
    }

    /// Whether the two may share a byte or a cell.
    #[inline]
    pub fn may_overlap(&self, other: &Location) -> bool {
        if self.base == other.base {
            self.offset < other.end() && other.offset < self.end()
        } else {
            self.base.space.may_overlap(other.base.space)
        }
    }
}

/// The state that a quad writes or reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Footprint {
    /// Just this.
    At(Location),
    /// Anything in this space.
    Within(Space),
    /// Anything that is not private in the state that these `READS` flags name. It may be none.
    Shared(Effects),
}

impl Footprint {
    /// What `quad` may write, given its effects and its [location](Location::of).
    #[inline]
    pub fn written(
        func: &Function,
        regions: &Regions,
        quad: Quad<'_>,
        effects: Effects,
        at: Option<Location>,
    ) -> Self {
        Footprint::new(func, regions, quad, effects.disturbs(), at)
    }

    /// What `quad` may read, given its effects and its [location](Location::of).
    #[inline]
    pub fn read(
        func: &Function,
        regions: &Regions,
        quad: Quad<'_>,
        effects: Effects,
        at: Option<Location>,
    ) -> Self {
        Footprint::new(func, regions, quad, effects & Effects::READS, at)
    }

    #[inline]
    fn new(func: &Function, regions: &Regions, quad: Quad<'_>, state: Effects, at: Option<Location>) -> Self {
        match (at, quad.op) {
            _ if state.is_empty() => Footprint::Shared(state),
            (Some(location), _) => Footprint::At(location),
            (None, Op::Load | Op::Store | Op::Free) => match regions.of(func, quad.operands[0]) {
                Some(region) => Footprint::Within(Space::Objects(region)),
                None => Footprint::Shared(state),
            },
            _ => Footprint::Shared(state),
        }
    }

    /// Whether it is nothing at all.
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self, Footprint::Shared(state) if state.is_empty())
    }

    /// Whether it may take in any part of `space`.
    #[inline]
    pub fn may_reach(&self, space: Space) -> bool {
        match self {
            Footprint::At(location) => location.base.space.may_overlap(space),
            Footprint::Within(within) => within.may_overlap(space),
            Footprint::Shared(state) => space.is_within(*state),
        }
    }

    /// Whether the two may share any state.
    pub fn may_overlap(&self, other: &Footprint) -> bool {
        match (self, other) {
            (Footprint::At(location), other) | (other, Footprint::At(location)) => other.may_touch(location),
            (Footprint::Within(space), other) | (other, Footprint::Within(space)) => other.may_reach(*space),
            (Footprint::Shared(a), Footprint::Shared(b)) => a.intersects(*b),
        }
    }

    /// Whether it may take in any part of `location`.
    #[inline]
    pub fn may_touch(&self, location: &Location) -> bool {
        match self {
            Footprint::At(own) => own.may_overlap(location),
            _ => self.may_reach(location.base.space),
        }
    }
}
