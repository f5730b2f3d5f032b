//! Mutated text never panics, and whatever is read is well formed, prints back and formats.

use quad_ir::text;

use crate::common::*;
use crate::notations::{GRAPH, LABELLED, STRUCTURED};
use crate::objects::OBJECTS;

const TEXTBOOK: &str = "\
op arg1 arg2 result
1. (+, u, b, t1)
2) * t1 –2 t2 // scaled
(3) param t2; param a[i + 1]
4: x := CALL f, 2
d1: a[i] <- minus x mod 3
L: ifFalse x < 2 and not (y = 0 or *p ≥ 1) then go to (3)
if c goto L else 5
switch x goto L, 1 else d1
q, r = call g(1.5, 'c', TRUE) catch L
p = alloc(n); w: double = sqrt(2) * -(0.5); k = call *func g(w) -> int
5. return -x, (a + 1)[0] /* done */ # really
";

const SHEET: &str = "\
sep=;
Sheet 1;;;;
#;result;op;arg1;arg2
1;t1;\"*\";b;-2
;;;;
2;1;'j<;t1;7
| result | op | arg 1 | arg 2 | note |
|---|---|---|---|---|
| x | - | t1 | | negated |
op result arg1 arg2
(=, y, x, _)
live out: x, t1
";

/// Splits at the edges of words, so that most mutants are made of whole tokens.
fn pieces(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let (piece, after) = rest.split_at(word.max(first.len_utf8()));
        pieces.push(piece);
        rest = after;
    }
    pieces
}

#[test]
fn mutants_are_refused_or_round_trip() {
    let cases = std::env::var("QUAD_TEXT_CASES").map_or(3_000, |cases| cases.parse().unwrap());
    let samples = [TEXTBOOK, TEXTBOOK, SHEET, EVERYTHING, OBJECTS, STRUCTURED, LABELLED, GRAPH].map(pieces);
    let (vocabulary, mut accepted) = (samples.concat(), 0);
    parse(TEXTBOOK);
    parse(SHEET);
    for seed in 0..cases {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut mutant = rng.choice(&samples).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..mutant.len());
            let end = (at + rng.usize(..3)).min(mutant.len() - 1);
            let inserted: Vec<_> = (0..rng.usize(..3)).map(|_| *rng.choice(&vocabulary).unwrap()).collect();
            mutant.splice(at..end, inserted);
        }
        let source = mutant.concat();
        if text::parse(&source).is_ok() {
            let module = parse(&source);
            assert_round_trips(&module);
            assert_formats(&source, &module);
            accepted += 1;
        } else {
            _ = text::format(&source);
        }
    }
    assert!(accepted > cases / 20, "only {accepted} mutants were programs");
}
