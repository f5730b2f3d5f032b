//! `signs`, `intervals`, `points-to` and `available-copies`: what registers may hold.

use quad_ir::{EntityRef, Reg};
use rustc_hash::FxHashSet;

use crate::analysis::Range;
use crate::dataflow::BitSet;
use crate::report::{DataflowReport, Facts, Subject, gen_kill};
use crate::textbook::{AvailableCopies, IntegerDomain, Integers, Interval, PointsTo, RegisterCopy, Signs};

/// A fact for each integer register that is set, and of which something is known.
fn show_integers<D: IntegerDomain>(
    fact: &Option<Vec<D>>,
    subject: &Subject<'_>,
    spell: impl Fn(D, Range) -> Option<String>,
) -> Facts {
    let Some(values) = fact else { return ["unreachable"].into_iter().collect() };
    let integers = subject.regs().filter(|&reg| subject.func.type_of(reg).is_integer());
    let known = |reg: Reg| spell(values[reg.index()], Range::full(subject.func.type_of(reg)));
    integers.filter_map(|reg| Some(format!("{} {}", subject.reg(reg), known(reg)?))).collect()
}

impl DataflowReport for Integers<Signs> {
    const NAME: &'static str = "signs";
    const SUMMARY: &'static str = "Whether each integer may be negative, zero or positive";
    const MAY_WIDEN: bool = false;

    fn new(subject: &Subject<'_>) -> Self {
        Integers::new(subject.func, !subject.request.textbook)
    }

    fn show(&self, fact: &Self::Fact, subject: &Subject<'_>) -> Facts {
        show_integers(fact, subject, |Signs(signs), _| match signs {
            [false, false, false] | [true, true, true] => None,
            [false, true, false] => Some("= 0".to_owned()),
            [true, false, true] => Some("!= 0".to_owned()),
            [is_below, may_be_zero, _] => {
                Some(format!("{}{} 0", if is_below { "<" } else { ">" }, if may_be_zero { "=" } else { "" }))
            }
        })
    }

    fn fact_bytes(&self, subject: &Subject<'_>) -> usize {
        // Joining one takes far longer than copying its three bytes.
        16 * subject.func.reg_bound()
    }
}

impl DataflowReport for Integers<Interval> {
    const NAME: &'static str = "intervals";
    const SUMMARY: &'static str = "The least and the greatest value of each integer";

    fn new(subject: &Subject<'_>) -> Self {
        Integers::new(subject.func, !subject.request.textbook)
    }

    fn show(&self, fact: &Self::Fact, subject: &Subject<'_>) -> Facts {
        let [least, greatest] = if self.wraps { ["min", "max"] } else { ["-inf", "+inf"] };
        show_integers(fact, subject, |interval, all| {
            let Range { lo, hi } = interval.ranges(all).next().filter(|&range| range != all)?;
            let bound = |value: i64, end: i64, name: &str| {
                if value == end { name.to_owned() } else { value.to_string() }
            };
            Some(format!("in [{}, {}]", bound(lo, all.lo, least), bound(hi, all.hi, greatest)))
        })
    }

    fn fact_bytes(&self, subject: &Subject<'_>) -> usize {
        size_of::<Interval>() * subject.func.reg_bound()
    }
}

impl DataflowReport for PointsTo {
    const NAME: &'static str = "points-to";
    const SUMMARY: &'static str = "The objects that each reference, and each object's cells, may point into";

    fn new(subject: &Subject<'_>) -> Self {
        PointsTo::new(subject.func)
    }

    fn show(&self, fact: &Vec<BitSet>, subject: &Subject<'_>) -> Facts {
        let object = |index: usize| match self.objects[index] {
            None => "outside".to_owned(),
            Some(id) => subject.addressed_variable(subject.func.quad(id).defs[0]).map_or_else(
                || format!("o{}", subject.statement_of(id).map_or(0, |statement| statement.number)),
                str::to_owned,
            ),
        };
        let (held, pointed) = fact.split_at(self.objects.len());
        // A variable that lives in a cell is shown once, as an object.
        let cells = self.objects.iter().flatten().map(|&id| subject.func.quad(id).defs[0]);
        let in_cells: FxHashSet<_> = cells.filter_map(|cell| subject.addressed_variable(cell)).collect();
        let is_written = |&(&reg, _): &(&Reg, _)| {
            !subject.is_hidden(reg)
                && subject.addressed_variable(reg).is_none()
                && !in_cells.contains(subject.reg(reg))
        };
        let pointers =
            self.pointers.iter().zip(pointed).filter(is_written).filter(|(_, set)| !set.is_empty());
        let pointers = pointers.map(|(&reg, set)| (subject.reg(reg).to_owned(), set));
        let objects = held
            .iter()
            .enumerate()
            .filter(|(_, set)| !set.is_empty())
            .map(|(index, set)| (object(index), set));
        let mut facts = Facts::default();
        for (source, targets) in pointers.chain(objects) {
            // That outside holds references to itself goes without saying.
            let targets = targets
                .iter()
                .map(object)
                .filter(|target| (&source[..], &target[..]) != ("outside", "outside"));
            targets.for_each(|target| facts.push(&format!("{source} -> {target}")));
        }
        facts
    }

    fn fact_bytes(&self, _: &Subject<'_>) -> usize {
        (self.objects.len() + self.pointers.len()) * (size_of::<BitSet>() + 8 + self.objects.len() / 8)
    }

    fn transfer_steps(&self, subject: &Subject<'_>) -> usize {
        subject.func.quad_count().saturating_mul(self.objects.len() * self.objects.len().div_ceil(64))
    }
}

impl DataflowReport for AvailableCopies {
    const NAME: &'static str = "available-copies";
    const SUMMARY: &'static str = "The copies that every path has made, assigning neither side since";

    fn new(subject: &Subject<'_>) -> Self {
        AvailableCopies::new(subject.func)
    }

    fn show(&self, fact: &BitSet, subject: &Subject<'_>) -> Facts {
        let copies = fact.iter().map(|index| self.copies()[index]);
        let written =
            copies.filter(|copy| !subject.is_hidden(copy.source) && !subject.is_hidden(copy.target));
        let spell = |RegisterCopy { quad, target, source }| {
            let number = subject.statement_of(quad).map_or(0, |statement| statement.number);
            format!("{number}: {} = {}", subject.reg(target), subject.reg(source))
        };
        written.map(spell).collect()
    }

    fn gen_kill(&self, _: &Subject<'_>, across: impl Fn(&mut BitSet)) -> Option<[BitSet; 2]> {
        Some(gen_kill(self.copies().len(), across))
    }

    fn fact_bytes(&self, _: &Subject<'_>) -> usize {
        self.copies().len() / 8
    }
}
