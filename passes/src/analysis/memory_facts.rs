//! What is known about some locations at one point of a walk.

use super::{Base, Footprint, Location};

/// The widest access, in bytes.
const WIDEST: i64 = 16;
/// Limits on locations and on distinct bases, which keep each step quick. Forgetting is always safe.
const MOST_LOCATIONS: usize = 8192;
const MOST_BASES: usize = 48;
/// How many locations are worth copying from one block to another.
const MOST_CARRIED: usize = 64;

/// A `T` for each of some locations, forgotten when something touches the location.
#[derive(Clone, Debug)]
pub struct MemoryFacts<T> {
    /// Oldest first, each with how many facts it has.
    bases: Vec<(Base, usize)>,
    /// The facts of each base in turn, by offset.
    facts: Vec<(Run, T)>,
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

    fn from(self, base: Base) -> Location {
        Location { base, offset: self.offset, size: self.size, wrapped: self.wrapped }
    }
}

impl<T> Default for MemoryFacts<T> {
    fn default() -> Self {
        MemoryFacts { bases: Vec::new(), facts: Vec::new() }
    }
}

impl<T: Copy> MemoryFacts<T> {
    /// Whether nothing is known.
    pub fn is_empty(&self) -> bool {
        self.facts.is_empty()
    }

    /// Forgets everything.
    pub fn clear(&mut self) {
        self.bases.clear();
        self.facts.clear();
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

    /// The fact about exactly `location`.
    #[inline]
    pub fn get(&self, location: &Location) -> Option<T> {
        let facts = self.facts_of(&location.base);
        facts.binary_search_by_key(&Run::of(location), |fact| fact.0).ok().map(|index| facts[index].1)
    }

    /// The facts about locations that take in all of `location`.
    pub fn covering<'a>(&'a self, location: &'a Location) -> impl Iterator<Item = (Location, T)> + 'a {
        let facts = self.facts_of(&location.base);
        let near = &facts[facts.partition_point(|fact| fact.0.offset <= location.offset - WIDEST)..];
        let starting_before = near.iter().take_while(|fact| fact.0.offset <= location.offset);
        starting_before
            .map(|&(run, fact)| (run.from(location.base), fact))
            .filter(|it| it.0.end() >= location.end())
    }

    /// Records a fact about `location`, in place of any that it had.
    pub fn insert(&mut self, location: &Location, fact: T) {
        if self.facts.len() >= MOST_LOCATIONS {
            self.clear();
        }
        let (index, start) = self.find(&location.base).unwrap_or_else(|| {
            if self.bases.len() >= MOST_BASES {
                self.facts.drain(..self.bases.remove(0).1);
            }
            self.bases.push((location.base, 0));
            (self.bases.len() - 1, self.facts.len())
        });
        let (run, count) = (Run::of(location), &mut self.bases[index].1);
        match self.facts[start..start + *count].binary_search_by_key(&run, |fact| fact.0) {
            Ok(at) => self.facts[start + at].1 = fact,
            Err(at) => {
                self.facts.insert(start + at, (run, fact));
                *count += 1;
            }
        }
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
                    let before =
                        |offset| self.facts[start..end].partition_point(|fact| fact.0.offset < offset);
                    let near = start + before(touched.offset - WIDEST)..start + before(touched.end());
                    *count -=
                        self.facts.extract_if(near, |fact| fact.0.from(*base).end() > touched.offset).count();
                }
                _ if footprint.may_reach(base.space) => *count -= self.facts.drain(start..end).len(),
                _ => {}
            }
            end = start;
        }
        self.bases.retain(|&(_, count)| count > 0);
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
        MemoryFacts { bases, facts: self.facts[self.facts.len() - (MOST_CARRIED - room)..].to_vec() }
    }
}
