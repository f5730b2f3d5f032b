//! A set of names, made for the short ones that most programs are full of.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Distinct strings, numbered in the order of their adding.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spellings {
    text: String,
    /// Where each starts and ends in the text.
    spans: Vec<[u32; 2]>,
    numbers: HashTable<(Key, u32)>,
}

/// A string of up to seven bytes with its length, so that finding it reads nothing else; or a longer one's hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key([u8; 8]);

const LONG: u8 = u8::MAX;

impl Key {
    #[inline(always)]
    fn of(word: &str) -> Key {
        let (bytes, length) = (word.as_bytes(), word.len());
        let byte = |index: usize| u64::from(bytes[index]) << (8 * index);
        let four = |bytes: Option<&[u8; 4]>| bytes.map_or(0, |&it| u64::from(u32::from_le_bytes(it)));
        // The pieces overlap, which needs no loop.
        let (bits, tag) = match length {
            0 => (0, 0),
            1..4 => (byte(0) | byte(length / 2) | byte(length - 1), length as u8),
            4..8 => {
                (four(bytes.first_chunk()) | four(bytes.last_chunk()) << (8 * (length - 4)), length as u8)
            }
            _ => (FxBuildHasher.hash_one(bytes), LONG),
        };
        Key((bits | u64::from(tag) << 56).to_le_bytes())
    }

    /// Names that count up, as `t10` and `t11` do, get neighbouring places, which spares the cache.
    #[inline]
    fn hash(self) -> u64 {
        let (bits, last) = (u64::from_le_bytes(self.0), 8 * (u32::from(self.0[7].clamp(1, 7)) - 1));
        let digit = bits >> last & 0xf;
        // The table takes the place from the low bits, and tells neighbours apart by the high ones.
        FxBuildHasher.hash_one(bits ^ digit << last).wrapping_add(digit << 57 | digit)
    }

    #[inline]
    fn is_whole(self) -> bool {
        self.0[7] != LONG
    }
}

impl Spellings {
    pub(crate) fn with_capacity(count: usize) -> Spellings {
        let (text, spans) = (String::with_capacity(count * 6), Vec::with_capacity(count));
        Spellings { text, spans, numbers: HashTable::with_capacity(count) }
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub(crate) fn get(&self, number: u32) -> &str {
        let [start, end] = self.spans[number as usize];
        &self.text[start as usize..end as usize]
    }

    pub(crate) fn find(&self, word: &str) -> Option<u32> {
        self.look_up(Key::of(word), word)
    }

    /// The number of `word`, and whether it is new.
    #[inline(always)]
    pub(crate) fn insert(&mut self, word: &str) -> (u32, bool) {
        let key = Key::of(word);
        self.look_up(key, word).map_or_else(|| (self.add(key, word), true), |number| (number, false))
    }

    #[inline(always)]
    fn look_up(&self, key: Key, word: &str) -> Option<u32> {
        let matches =
            |&(known, number): &(Key, u32)| known == key && (key.is_whole() || self.get(number) == word);
        self.numbers.find(key.hash(), matches).map(|&(_, number)| number)
    }

    fn add(&mut self, key: Key, word: &str) -> u32 {
        let (number, start) = (self.spans.len() as u32, self.text.len() as u32);
        self.numbers.insert_unique(key.hash(), (key, number), |(key, _)| key.hash());
        self.text.push_str(word);
        self.spans.push([start, self.text.len() as u32]);
        number
    }
}

#[test]
fn words_that_differ_in_any_byte_or_in_length_are_distinct() {
    let mut words = vec![String::new()];
    for length in 1..=10 {
        for filler in ["\0", "a"] {
            words.push(filler.repeat(length));
            words.extend(
                (0..length).map(|at| format!("{}b{}", filler.repeat(at), filler.repeat(length - at - 1))),
            );
        }
    }
    words.sort();
    words.dedup();
    let mut spellings = Spellings::default();
    for is_new in [true, false] {
        for (number, word) in (0..).zip(&words) {
            assert_eq!(spellings.insert(word), (number, is_new), "{word:?}");
            assert_eq!((spellings.get(number), spellings.find(word)), (word.as_str(), Some(number)));
        }
    }
    assert_eq!(spellings.find("c"), None);
}
