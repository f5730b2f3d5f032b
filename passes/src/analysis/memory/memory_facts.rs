//! What is known about some locations at one point of a walk.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::{Base, Footprint, Location};
use crate::{Budget, Context};

/// A `T` for each of some locations, forgotten when something touches the location.
#[derive(Clone, Debug)]
pub struct MemoryFacts<T> {
    /// The facts of each base, the oldest base first. None is empty.
    bases: Vec<(Base, BTreeMap<Extent, T>)>,
}

/// A location without its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Extent {
    offset: i64,
    size: u32,
    wrapped: i32,
}

impl Extent {
    fn of(location: &Location) -> Extent {
        Extent { offset: location.offset, size: location.size, wrapped: location.wrapped }
    }

    /// Bounds on the extents that may overlap `location`.
    fn near(location: &Location) -> Range<Extent> {
        let first_at = |offset| Extent { offset, size: 0, wrapped: i32::MIN };
        first_at(location.offset - Location::WIDEST)..first_at(location.end())
    }

    fn from(self, base: Base) -> Location {
        Location { base, offset: self.offset, size: self.size, wrapped: self.wrapped }
    }
}

impl<T> Default for MemoryFacts<T> {
    fn default() -> Self {
        MemoryFacts { bases: Vec::new() }
    }
}

impl<T: Copy> MemoryFacts<T> {
    /// Whether nothing is known.
    pub fn is_empty(&self) -> bool {
        self.bases.is_empty()
    }

    /// Forgets everything.
    pub fn clear(&mut self) {
        self.bases.clear();
    }

    #[inline]
    fn position(&self, base: &Base) -> Option<usize> {
        self.bases.iter().rposition(|(known, _)| known == base)
    }

    /// The fact about exactly `location`.
    #[inline]
    pub fn get(&self, location: &Location) -> Option<T> {
        self.bases[self.position(&location.base)?].1.get(&Extent::of(location)).copied()
    }

    /// The fact about the first location that takes in all of `location`.
    pub fn covering(&self, location: &Location) -> Option<T> {
        let covers = |it: Location| it.offset <= location.offset && it.end() >= location.end();
        let mut near = self.bases[self.position(&location.base)?].1.range(Extent::near(location));
        near.find(|(extent, _)| covers(extent.from(location.base))).map(|(_, &fact)| fact)
    }

    /// Records a fact about `location`, in place of any that it had. The oldest base may have to make room.
    pub fn insert(&mut self, location: &Location, fact: T, budget: &MemoryBudget) {
        let position = self.position(&location.base).unwrap_or_else(|| {
            if !self.is_empty() && !budget.bases.allows(self.bases.len() + 1) {
                self.bases.remove(0);
            }
            self.bases.push((location.base, BTreeMap::new()));
            self.bases.len() - 1
        });
        self.bases[position].1.insert(Extent::of(location), fact);
    }

    /// Forgets every location that `footprint` may touch.
    #[inline]
    pub fn forget(&mut self, footprint: &Footprint) {
        if self.is_empty() || footprint.is_empty() {
            return;
        }
        self.bases.retain_mut(|(base, facts)| match footprint {
            Footprint::At(touched) if touched.base == *base => {
                facts
                    .extract_if(Extent::near(touched), |it, _| it.from(*base).end() > touched.offset)
                    .count();
                !facts.is_empty()
            }
            _ => !footprint.may_reach(base.space),
        });
    }

    /// Keeps the facts that `keep` accepts, as it leaves them.
    pub fn retain(&mut self, mut keep: impl FnMut(&Location, &mut T) -> bool) {
        self.bases.retain_mut(|(base, facts)| {
            facts.retain(|extent, fact| keep(&extent.from(*base), fact));
            !facts.is_empty()
        });
    }
}

/// The bounds that keep each step of a walk with [`MemoryFacts`] quick, and its memory small. Forgetting a fact
/// is always safe.
#[derive(Debug)]
pub struct MemoryBudget {
    bases: Budget,
    carried: Budget,
    copies: Budget,
    /// How many copies are waiting for the walk to reach their blocks.
    waiting: usize,
}

impl MemoryBudget {
    /// The bounds for one walk.
    pub fn new(cx: &Context<'_>) -> MemoryBudget {
        MemoryBudget {
            bases: cx.budget(48, "what is known of memory is kept only for the latest pointers"),
            carried: cx.budget(64, "only part of what is known of memory is taken into the next block"),
            copies: cx.budget(10_000, "some blocks start with nothing known of memory"),
            waiting: 0,
        }
    }

    /// A copy of `facts` for a block that the walk reaches later, cut to the newest bases if there is much. Call
    /// [`MemoryBudget::release`] when it is no longer kept.
    pub fn carry<T: Copy>(&mut self, facts: &MemoryFacts<T>) -> Option<MemoryFacts<T>> {
        self.waiting += self.copies.allows(self.waiting + 1).then_some(1)?;
        if self.carried.allows(facts.bases.iter().map(|(_, known)| known.len()).sum()) {
            return Some(facts.clone());
        }
        let (mut room, mut bases) = (self.carried.left(), Vec::new());
        for (base, known) in facts.bases.iter().rev() {
            let kept: BTreeMap<_, _> = known.iter().rev().take(room).map(|(&at, &fact)| (at, fact)).collect();
            room -= kept.len();
            bases.extend((!kept.is_empty()).then_some((*base, kept)));
        }
        bases.reverse();
        Some(MemoryFacts { bases })
    }

    /// Gives back the room of one copy.
    pub fn release(&mut self) {
        self.waiting -= 1;
    }
}
