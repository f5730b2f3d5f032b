//! Facts as people write them: `b+a` for `a + b`, and sets with any usual braces and separators.

use quad_passes::report::{Cell, Table};
use rustc_hash::FxHashMap;

use crate::printable::printable;
use crate::tables::csv::spell;

const EMPTY_SETS: [&str; 14] =
    ["-", "∅", "Ø", "ø", "⌀", "phi", "Φ", "_", "[]", "()", "none", "empty", "nil", "null"];
const LONG_OPERATORS: [&str; 10] = [">>>", "->", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||"];
const TYPESET: [(&[char], &str); 10] = [
    (&['−', '–', '—'], "-"),
    (&['×', '·', '∗'], "*"),
    (&['→', '↦'], "->"),
    (&['≤'], "<="),
    (&['≥'], ">="),
    (&['≠'], "!="),
    (&['∞'], "inf"),
    (&['∈'], " in "),
    (&['φ', 'ϕ'], "phi"),
    (&['\n', ';'], ","),
];
/// Brackets that nest deeper are compared as they stand, which keeps the time linear.
const DEEPEST: usize = 64;

/// An operand, which may be a whole expression, or a sign between operands.
struct Term {
    text: String,
    is_operand: bool,
}

/// The terms of `text`, spelled alike however it is spaced or bracketed, and whichever way round a sum is.
fn terms(text: &str) -> Vec<Term> {
    let text = TYPESET.iter().fold(text.to_owned(), |text, (signs, plain)| text.replace(*signs, plain));
    let is_word = |c: char| c.is_alphanumeric() || "_.$".contains(c);
    // Each open bracket, with the terms before it, and whether it belongs to the last of them, as in `a[i]`.
    let (mut outer, mut terms, mut rest) =
        (Vec::<(Vec<Term>, bool)>::new(), Vec::<Term>::new(), text.trim_end());
    while let Some(first) = rest.trim_start().chars().next() {
        let is_attached = !rest.starts_with(char::is_whitespace);
        rest = rest.trim_start();
        let length = match first {
            '"' => rest[1..].find('"').map_or(1, |end| end + 2),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => LONG_OPERATORS
                .iter()
                .find(|it| rest.starts_with(**it))
                .map_or(first.len_utf8(), |it| it.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        if "([".contains(first) && outer.len() < DEEPEST {
            let is_suffix = is_attached && terms.last().is_some_and(|last| last.is_operand);
            outer.push((std::mem::take(&mut terms), is_suffix));
        } else if let Some((before, is_suffix)) = outer.pop_if(|_| ")]".contains(first)) {
            let inner = grouped(std::mem::replace(&mut terms, before));
            let text = match &inner[..] {
                [only] if first == ')' && !is_suffix => only.text.clone(),
                _ => format!("{}{}{first}", if first == ')' { '(' } else { '[' }, joined(&inner)),
            };
            match terms.last_mut().filter(|_| is_suffix) {
                Some(last) => last.text += &text,
                None => terms.push(Term { text, is_operand: true }),
            }
        } else {
            let text =
                if token.starts_with(|c: char| c.is_ascii_digit()) { token.strip_suffix(".0") } else { None };
            let is_operand = first == '"' || is_word(first) && token != "in";
            terms.push(Term { text: text.unwrap_or(token).to_owned(), is_operand });
        }
    }
    let unclosed = outer.into_iter().flat_map(|(before, _)| before.into_iter().chain([sign("(")]));
    grouped(unclosed.chain(terms).collect())
}

fn sign(text: &str) -> Term {
    Term { text: text.to_owned(), is_operand: false }
}

/// Makes one operand of each unary, and then each binary, operation. Those that commute have their operands sorted.
fn grouped(terms: Vec<Term>) -> Vec<Term> {
    let mut done = Vec::<Term>::new();
    for mut term in terms {
        let follows_operand = done.len() >= 2 && done[done.len() - 2].is_operand;
        let is_prefix = |last: &mut Term| ["-", "+", "*", "&", "!", "~"].contains(&&last.text[..]);
        if let Some(prefix) = done.pop_if(|last| term.is_operand && !follows_operand && is_prefix(last)) {
            term.text.insert_str(0, prefix.text.trim_start_matches('+'));
        }
        done.push(term);
    }
    for level in
        [&["*", "/", "%"][..], &["+", "-"], &["<<", ">>", ">>>"], &["&"], &["^"], &["|"], &["==", "!="]]
    {
        for mut term in std::mem::take(&mut done) {
            if let [.., left, operator] = &done[..]
                && (left.is_operand && term.is_operand && level.contains(&&operator.text[..]))
            {
                let (mut left, operator, mut right) = (&left.text, &operator.text, &term.text);
                if right < left && ["*", "+", "&", "^", "|", "==", "!="].contains(&&operator[..]) {
                    std::mem::swap(&mut left, &mut right);
                }
                term.text = format!("({left}{operator}{right})");
                done.truncate(done.len() - 2);
            }
            done.push(term);
        }
    }
    done
}

fn joined(terms: &[Term]) -> String {
    Vec::from_iter(terms.iter().map(|term| &term.text[..])).join(" ")
}

/// What all spellings of `text` have in common.
pub(super) fn key(text: &str) -> String {
    joined(&terms(text))
}

/// The members of a cell, as the analysis spells them. A cell that is not a set is its own only member.
pub(super) fn members(cell: &Cell) -> Vec<String> {
    match cell {
        Cell::Empty => Vec::new(),
        Cell::Facts(facts) => facts.iter().map(str::to_owned).collect(),
        Cell::List(items) => items.iter().flat_map(members).collect(),
        Cell::Text(text) => vec![text.clone()],
        Cell::Flag(_) | Cell::Number(_) => vec![spell(cell)],
    }
}

/// All that some tables mention, by key.
#[derive(Default)]
pub(super) struct Vocabulary {
    exact: FxHashMap<String, String>,
    lower_case: FxHashMap<String, String>,
    most_terms: usize,
}

impl Vocabulary {
    pub(super) fn new(tables: &[Table]) -> Vocabulary {
        let cells = tables.iter().flat_map(|table| &table.rows).flat_map(|row| &row.cells);
        // Facts come first, so that they are preferred to a statement that looks like one.
        let (sets, others): (Vec<&Cell>, Vec<&Cell>) = cells.partition(|cell| matches!(cell, Cell::Facts(_)));
        let distinct: indexmap::IndexSet<String> = sets.into_iter().chain(others).flat_map(members).collect();
        let mut all = Vocabulary::default();
        for member in distinct {
            let terms = terms(&printable(&member));
            all.most_terms = all.most_terms.max(terms.len());
            all.lower_case.entry(joined(&terms).to_lowercase()).or_insert_with(|| member.clone());
            all.exact.entry(joined(&terms)).or_insert(member);
        }
        all
    }

    fn get(&self, key: &str) -> Option<&String> {
        self.exact.get(key).or_else(|| self.lower_case.get(&key.to_lowercase()))
    }

    /// Whether any cell has `text`.
    pub(super) fn mentions(&self, text: &str) -> bool {
        self.get(&key(text)).is_some()
    }

    /// The tables' spelling of `text`, if they have it, or else `text`.
    pub(super) fn respell(&self, text: &str) -> String {
        let terms = terms(text);
        self.get(&joined(&terms)).cloned().unwrap_or_else(|| unknown(&terms))
    }

    /// Whether `text` says that there is nothing.
    pub(super) fn is_nothing(&self, text: &str) -> bool {
        let bare = key(text.trim_matches(|c: char| c.is_whitespace() || "{}".contains(c)));
        bare.is_empty()
            || EMPTY_SETS.iter().any(|it| it.eq_ignore_ascii_case(&bare)) && !self.exact.contains_key(&bare)
    }

    /// The members of the set that `text` writes.
    pub(super) fn read_set(&self, text: &str) -> Vec<String> {
        if self.is_nothing(text) {
            return Vec::new();
        }
        let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
        let is_one_group = self.get(&key(text)).is_none() && terms(text).len() == 1;
        let text = [('[', ']'), ('(', ')')]
            .into_iter()
            .find_map(inside)
            .filter(|it| is_one_group && is_balanced(it))
            .unwrap_or(text);
        let terms = terms(text);
        let parts = terms.split(|term| [",", "{", "}"].contains(&&term.text[..]));
        parts.flat_map(|part| self.read_run(part)).collect()
    }

    /// The members in `terms`, which have only spaces between them.
    fn read_run(&self, mut terms: &[Term]) -> Vec<String> {
        let mut found = Vec::new();
        while !terms.is_empty() {
            // A member ends where no sign goes on from it.
            let mut ends = (1..=terms.len()).filter(|&end| terms.get(end).is_none_or(|next| next.is_operand));
            let known = ends.clone().take_while(|&end| end <= self.most_terms);
            let known = known.filter_map(|end| Some((end, self.get(&joined(&terms[..end]))?.clone()))).last();
            let (end, member) = known.unwrap_or_else(|| {
                let end = ends.find(|&end| terms[end - 1].is_operand).unwrap_or(terms.len());
                (end, unknown(&terms[..end]))
            });
            found.push(member);
            terms = &terms[end..];
        }
        found
    }
}

fn is_balanced(text: &str) -> bool {
    let step = |depth: usize, c| {
        if ")]".contains(c) { depth.checked_sub(1) } else { Some(depth + usize::from("([".contains(c))) }
    };
    text.chars().try_fold(0, step) == Some(0)
}

/// A fact that no table has, for a message.
fn unknown(terms: &[Term]) -> String {
    let text = joined(terms);
    let inside = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).filter(|it| is_balanced(it));
    inside.unwrap_or(&text).replace(" ,", ",")
}
