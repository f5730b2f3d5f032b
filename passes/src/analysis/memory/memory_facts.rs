//! What is known about some locations at one point of a walk.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::{Base, Footprint, Location};

/// A limit on distinct bases, which keeps each step quick. Forgetting is always safe.
const MOST_BASES: usize = 48;
/// How many locations are worth copying from one block to another.
const MOST_CARRIED: usize = 64;
/// Past this many locations, a base is quicker to edit as a tree.
const MOST_LISTED: usize = 512;

/// A `T` for each of some locations, forgotten when something touches the location.
#[derive(Clone, Debug)]
pub struct MemoryFacts<T> {
    /// Oldest first, each with how many facts it has.
    bases: Vec<(Base, usize)>,
    /// The facts of each base in turn, by offset.
    facts: Vec<(Run, T)>,
    /// The bases that have outgrown those lists, and are no longer in them.
    crowds: Vec<(Base, BTreeMap<Run, T>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    offset: i64,
    size: u32,
    wrapped: i32,
}

impl Run {
    fn of(location: &Location) -> Run {
        Run { offset: location.offset, size: location.size, wrapped: location.wrapped }
    }

    /// Bounds on the runs that may overlap `location`.
    fn near(location: &Location) -> Range<Run> {
        let first_at = |offset| Run { offset, size: 0, wrapped: i32::MIN };
        first_at(location.offset - Location::WIDEST)..first_at(location.end())
    }

    fn from(self, base: Base) -> Location {
        Location { base, offset: self.offset, size: self.size, wrapped: self.wrapped }
    }
}

impl<T> Default for MemoryFacts<T> {
    fn default() -> Self {
        MemoryFacts { bases: Vec::new(), facts: Vec::new(), crowds: Vec::new() }
    }
}

impl<T: Copy> MemoryFacts<T> {
    /// How many [copies](MemoryFacts::carried) may wait at once for a walk to reach them. That bounds its memory.
    pub const MOST_WAITING: usize = 10_000;

    /// Whether nothing is known.
    pub fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.crowds.is_empty()
    }

    /// Forgets everything.
    pub fn clear(&mut self) {
        self.bases.clear();
        self.facts.clear();
        self.crowds.clear();
    }

    /// The index of `base`, and where its facts start.
    #[inline]
    fn find(&self, base: &Base) -> Option<(usize, usize)> {
        let mut start = self.facts.len();
        self.bases.iter().enumerate().rev().find_map(|(index, (known, count))| {
            start -= count;
            (known == base).then_some((index, start))
        })
    }

    #[inline]
    fn facts_of(&self, base: &Base) -> &[(Run, T)] {
        self.find(base).map_or(&[], |(index, start)| &self.facts[start..start + self.bases[index].1])
    }

    #[inline]
    fn crowd(&self, base: &Base) -> Option<usize> {
        self.crowds.iter().position(|(known, _)| known == base)
    }

    /// The fact about exactly `location`.
    #[inline]
    pub fn get(&self, location: &Location) -> Option<T> {
        if let Some(crowd) = self.crowd(&location.base) {
            return self.crowds[crowd].1.get(&Run::of(location)).copied();
        }
        let facts = self.facts_of(&location.base);
        facts.binary_search_by_key(&Run::of(location), |fact| fact.0).ok().map(|index| facts[index].1)
    }

    /// The fact about the first location that takes in all of `location`.
    pub fn covering(&self, location: &Location) -> Option<T> {
        let covers = |(run, fact): (&Run, &T)| {
            (run.offset <= location.offset && run.from(location.base).end() >= location.end())
                .then_some(*fact)
        };
        if let Some(crowd) = self.crowd(&location.base) {
            return self.crowds[crowd].1.range(Run::near(location)).find_map(covers);
        }
        let facts = self.facts_of(&location.base);
        facts[near(facts, location)].iter().find_map(|(run, fact)| covers((run, fact)))
    }

    /// Records a fact about `location`, in place of any that it had.
    pub fn insert(&mut self, location: &Location, fact: T) {
        let run = Run::of(location);
        if let Some(crowd) = self.crowd(&location.base) {
            self.crowds[crowd].1.insert(run, fact);
            return;
        }
        let (index, start) = self.find(&location.base).unwrap_or_else(|| {
            if self.bases.len() >= MOST_BASES {
                self.facts.drain(..self.bases.remove(0).1);
            }
            self.bases.push((location.base, 0));
            (self.bases.len() - 1, self.facts.len())
        });
        let count = &mut self.bases[index].1;
        match self.facts[start..start + *count].binary_search_by_key(&run, |fact| fact.0) {
            Ok(at) => self.facts[start + at].1 = fact,
            Err(at) => {
                self.facts.insert(start + at, (run, fact));
                *count += 1;
            }
        }
        if *count > MOST_LISTED {
            self.make_crowd(index, start);
        }
    }

    #[cold]
    fn make_crowd(&mut self, index: usize, start: usize) {
        if self.crowds.len() >= MOST_BASES {
            self.crowds.remove(0);
        }
        let (base, count) = self.bases.remove(index);
        self.crowds.push((base, self.facts.drain(start..start + count).collect()));
    }

    /// Forgets every location that `footprint` may touch.
    #[inline]
    pub fn forget(&mut self, footprint: &Footprint) {
        if self.is_empty() || footprint.is_empty() {
            return;
        }
        let mut end = self.facts.len();
        for (base, count) in self.bases.iter_mut().rev() {
            let start = end - *count;
            match footprint {
                Footprint::At(touched) if touched.base == *base => {
                    let near = near(&self.facts[start..end], touched);
                    let is_touched = |fact: &mut (Run, T)| fact.0.from(*base).end() > touched.offset;
                    *count -= self.facts.extract_if(start + near.start..start + near.end, is_touched).count();
                }
                _ if footprint.may_reach(base.space) => *count -= self.facts.drain(start..end).len(),
                _ => {}
            }
            end = start;
        }
        self.bases.retain(|&(_, count)| count > 0);
        self.crowds.retain_mut(|(base, facts)| match footprint {
            Footprint::At(touched) if touched.base == *base => {
                facts.extract_if(Run::near(touched), |run, _| run.from(*base).end() > touched.offset).count();
                !facts.is_empty()
            }
            _ => !footprint.may_reach(base.space),
        });
    }

    /// Keeps the facts that `keep` accepts, as it leaves them.
    pub fn retain(&mut self, mut keep: impl FnMut(&Location, &mut T) -> bool) {
        let (mut read, mut written) = (0, 0);
        for (base, count) in &mut self.bases {
            let first = written;
            for index in read..read + *count {
                let (run, mut fact) = self.facts[index];
                if keep(&run.from(*base), &mut fact) {
                    self.facts[written] = (run, fact);
                    written += 1;
                }
            }
            read += std::mem::replace(count, written - first);
        }
        self.facts.truncate(written);
        self.bases.retain(|&(_, count)| count > 0);
        self.crowds.retain_mut(|(base, facts)| {
            facts.retain(|run, fact| keep(&run.from(*base), fact));
            !facts.is_empty()
        });
    }

    /// A copy to take into another block, cut to the newest bases if there is much.
    pub fn carried(&self) -> Self {
        let mut room = MOST_CARRIED;
        let mut bases = self.bases.clone();
        for (_, count) in bases.iter_mut().rev() {
            *count = room.min(*count);
            room -= *count;
        }
        bases.retain(|&(_, count)| count > 0);
        let mut facts = self.facts[self.facts.len() - (MOST_CARRIED - room)..].to_vec();
        if let Some((base, crowd)) = self.crowds.last().filter(|_| room > 0) {
            let start = facts.len();
            facts.extend(crowd.iter().rev().take(room).map(|(&run, &fact)| (run, fact)));
            facts[start..].reverse();
            bases.push((*base, facts.len() - start));
        }
        MemoryFacts { bases, facts, crowds: Vec::new() }
    }
}

/// The part of one base's facts that may overlap `location`.
#[inline]
fn near<T>(facts: &[(Run, T)], location: &Location) -> Range<usize> {
    let Range { start, end } = Run::near(location);
    let before = |run: Run| facts.partition_point(|fact| fact.0.offset < run.offset);
    before(start)..before(end)
}
