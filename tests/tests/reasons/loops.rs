//! What passes say of loops, against the natural loops and each stay of a run in one.

use quad_ir::{Effects, Op, Quad};
use quad_passes::analysis::{Loop, Loops};

use crate::claim::{Claim, all, given};
use crate::runs::{Call, Event, integer, same};
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    // licm
    ("`{}` does not change in the loop at `{}`; hoisted", |c| is_invariant(c, headed_by(c, 1))),
    ("`{}` is invariant, but may fail and is not known to run first; kept", |c| {
        is_invariant(c, innermost(c))
    }),
    ("what `{}` reads may be overwritten in the loop, on {}; kept", |c| {
        let is_inside = quads(c, innermost(c)).iter().any(|quad| quad.id == c.line(1).id);
        Some(is_inside && c.effects(c.line(1)).disturbs().intersects(c.effects(c.quad())))
    }),
    // rotate
    ("the loop at `{}` jumps back to its test; tested at the bottom instead", |c| {
        let (id, loops) = (headed_by(c, 0), c.analysis::<Loops>());
        Some(c.func().successors(c.block(0)).iter().any(|&next| !loops.contains(id, next)))
    }),
    // delete-loops
    ("the loop at `{}` has no effect and surely ends; deleted", |c| {
        // A counter that comes back to the values of an earlier test would go round for ever.
        let never_repeats = |stay: &[Event]| {
            let trips: Vec<_> =
                stay.split(|event| event.quad == c.func().terminator(c.block(0)).id).collect();
            let results = |trip: &[Event]| Vec::from_iter(trip.iter().map(|it| it.results.clone()));
            (trips.len() > 4).then(|| results(trips[1]) != results(trips[2]))
        };
        given(has_no_effect(c), in_stays(c, headed_by(c, 0), |call, stay| never_repeats(&call.events[stay])))
    }),
    ("the loop at `{}` has no effect but is not known to end; kept", |c| Some(has_no_effect(c))),
    // unroll
    ("the loop at `{}` tests its counter {}; unrolled into {}", |c| {
        let copies = c.parts[2].strip_suffix(" copies").map_or(1, |it| it.parse().unwrap());
        given(tests(c).is_multiple_of(copies), counts_tests(c))
    }),
    ("the loop at `{}` tests its counter {}, but no factor from 2 to 8 fits the budget; kept", |c| {
        let size = quads(c, headed_by(c, 0)).len();
        given((2..=8).all(|factor| !tests(c).is_multiple_of(factor) || factor * size > 32), counts_tests(c))
    }),
    ("the loop at `{}` tests its counter {}, but the function has grown enough; kept", |c| {
        given(c.after().quad_count() > c.func().quad_count(), counts_tests(c))
    }),
    // induction
    ("`{}` is linear in `{}`; stepped with it", is_linear),
    ("`{}` is linear in `{}`; stepped with it, and tested in its place", is_linear),
    // sink-stores
    ("nothing in the loop sees `{}`; stored after it", |c| {
        in_stays(c, innermost(c), |call, stay| {
            let (own, others): (Vec<_>, Vec<_>) =
                call.events[stay].iter().partition(|event| event.quad == c.quad().id);
            let stored = own.first()?.address(c.func())?;
            Some(!others.iter().any(|event| event.address(c.func()).is_some_and(|it| it.overlaps(&stored))))
        })
    }),
];

fn headed_by(c: &Claim<'_>, part: usize) -> Loop {
    c.analysis::<Loops>().headed_by(c.block(part)).expect("the block heads a loop")
}

fn innermost(c: &Claim<'_>) -> Loop {
    c.analysis::<Loops>().of(c.home()).expect("the quad is in a loop")
}

fn quads<'a>(c: &Claim<'a>, id: Loop) -> Vec<Quad<'a>> {
    c.analysis::<Loops>().blocks(id).iter().flat_map(|&block| c.func().quads(block)).collect()
}

fn has_no_effect(c: &Claim<'_>) -> bool {
    !quads(c, headed_by(c, 0)).iter().any(|&quad| c.effects(quad).intersects(Effects::OBSERVABLE))
}

/// Checks the events from each entry to the loop until it is left or the run stops.
fn in_stays(c: &Claim<'_>, id: Loop, check: impl Fn(&Call, std::ops::Range<usize>) -> Verdict) -> Verdict {
    let loops = c.analysis::<Loops>();
    let is_inside = |event: &Event| loops.contains(id, c.func().block_of(event.quad));
    let mut verdicts = Vec::new();
    for call in c.own_calls() {
        let mut start = 0;
        for chunk in call.events.chunk_by(|a, b| is_inside(a) == is_inside(b)) {
            verdicts.extend(is_inside(&chunk[0]).then(|| check(call, start..start + chunk.len())));
            start += chunk.len();
        }
    }
    all(verdicts)
}

fn is_invariant(c: &Claim<'_>, id: Loop) -> Verdict {
    let quad = c.quad();
    in_stays(c, id, |call, stay| {
        let own = call.events[stay].iter().filter(|event| event.quad == quad.id);
        let values: Vec<_> = own
            .map(|it| if matches!(quad.op, Op::Branch { .. }) { &it.operands } else { &it.results })
            .collect();
        let pairs = values.windows(2).flat_map(|pair| pair[0].iter().zip(pair[1]));
        all(pairs.map(|(a, b)| Some(same(a.as_ref()?, b.as_ref()?))))
    })
}

/// The number in `once` or `at most 5 times`.
fn tests(c: &Claim<'_>) -> usize {
    c.parts[1].split(' ').find_map(|word| word.parse().ok()).unwrap_or(1)
}

fn counts_tests(c: &Claim<'_>) -> Verdict {
    let branch = c.quad().id;
    in_stays(c, headed_by(c, 0), |call, stay| {
        let is_cut_short = stay.end == call.events.len() || c.parts[1].starts_with("at most");
        let count = call.events[stay].iter().filter(|event| event.quad == branch).count();
        Some(count == tests(c) || is_cut_short && count < tests(c))
    })
}

/// Whether the points lie on a line, in the 32 bits that all integers have.
fn is_linear(c: &Claim<'_>) -> Verdict {
    let (counter, id) = (c.reg(1).unwrap(), c.quad().id);
    in_stays(c, innermost(c), |call, stay| {
        let point = |at: usize| {
            Some(
                [call.value(c.func(), counter, at)?, call.events[at].result()?]
                    .map(|it| integer(it).unwrap() as i32),
            )
        };
        let points: Vec<_> = stay.filter(|&at| call.events[at].quad == id).filter_map(point).collect();
        let steps: Vec<_> = points
            .windows(2)
            .map(|pair| [0, 1].map(|axis| pair[1][axis].wrapping_sub(pair[0][axis])))
            .collect();
        all(steps
            .windows(2)
            .map(|it| Some(it[0][0].wrapping_mul(it[1][1]) == it[0][1].wrapping_mul(it[1][0]))))
    })
}
