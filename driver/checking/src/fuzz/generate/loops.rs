//! Statements that loop.

use quad_ir::{Block, Op, Operand, Operator, Reg, Type};

use super::body::{Body, Role};
use super::branches::Condition;
use super::counters::{Counter, Trips};
use super::{CELLS, Draw, Feature};

use Operator::*;

/// No block runs more often than this per call.
const MOST_TRIPS: u32 = 120;
const TESTS: &[Operator] = &[Lt, Lt, Lt, Le, Le, Ne, Ne, Gt, Gt, Ge, Ult, Ule, Ugt, Uge];

/// A counted loop, ready to be written.
struct Header {
    start: Operand,
    step: i64,
    test: Operator,
    bound: Operand,
    trips: u32,
    /// Whether the counter moves before each test, and not after.
    steps_first: bool,
}

impl Body<'_> {
    /// Runs `write` for code that runs `trips` times as often as the current block.
    pub fn repeatedly(&mut self, trips: u32, write: impl FnOnce(&mut Self)) {
        let outer = self.trips;
        self.trips *= trips.max(1);
        write(self);
        self.trips = outer;
    }

    pub fn counted_loop(&mut self) {
        let header =
            if self.rng.chance(15) { self.header_from_any_start() } else { self.header_near_an_edge() };
        let Some(header) = header.filter(|header| header.trips * self.trips <= MOST_TRIPS) else { return };
        let counter = self.write_loop(&header, |body, counter| {
            if body.rng.chance(35) {
                let value = body.linear_in(counter);
                value.reg().into_iter().for_each(|reg| body.show(reg));
            }
            if body.rng.chance(25) {
                body.accumulate();
            }
            if body.rng.chance(85) {
                body.statements(4);
            }
        });
        if self.rng.chance(40) {
            self.show(counter);
        }
    }

    /// A start and a bound that are constants, or within a few of one.
    fn header_near_an_edge(&mut self) -> Option<Header> {
        let ty = Some(self.scalar_type()).filter(|ty| ty.is_integer()).unwrap_or(self.plan.word);
        let (jitter, values) = if self.rng.chance(55) { self.small(ty, 4) } else { (Operand::int(0), 0..1) };
        let (moves_start, steps_first) = (self.rng.chance(30), self.rng.chance(45));
        let may_be_endless = self.has(Feature::Endless) && self.rng.chance(60);
        let (counter, trips) = (0..8).find_map(|_| {
            let test = self.choose_operator(TESTS, ty)?;
            let counter = Counter::draw(self.rng, ty, test);
            let trips = values.clone().map(|jitter| {
                let (start, bound) = if moves_start { (jitter, 0) } else { (0, jitter) };
                let start = counter.start.wrapping_add(start).wrapping_add(if steps_first {
                    counter.step
                } else {
                    0
                });
                match (Counter { start, bound: counter.bound.wrapping_add(bound), ..counter }).trips() {
                    Trips::Few(trips) => Some(trips + 1),
                    Trips::Endless if may_be_endless => Some(1),
                    _ => None,
                }
            });
            Some((counter, trips.collect::<Option<Vec<_>>>()?.into_iter().max()?))
        })?;
        let mut ends = [counter.start, counter.bound].map(|value| self.integer(ty, value));
        if !jitter.is_literal() {
            let end = &mut ends[usize::from(!moves_start)];
            let is_zero = self.build.func.integer(*end) == Some(0);
            *end = if is_zero { jitter } else { self.derive(Role::Fixed, Add, jitter, *end).into() };
        }
        Some(Header {
            start: ends[0],
            step: counter.step,
            test: counter.test,
            bound: ends[1],
            trips,
            steps_first,
        })
    }

    /// `for (i = x; i != x + n; i++)`, which wraps for some inputs.
    fn header_from_any_start(&mut self) -> Option<Header> {
        let ty = self.plan.word;
        let (test, step) = self.rng.pick(&[(Ne, 1), (Ne, -1), (Ne, 3), (Lt, 1), (Gt, -1)]);
        let (start, trips) = (self.register(ty), self.rng.u32(1..6));
        let distance = self.integer(ty, step * i64::from(trips));
        let bound = self.derive(Role::Fixed, Add, start, distance).into();
        Some(Header { start: start.into(), step, test, bound, trips, steps_first: self.rng.bool() })
    }

    /// Writes a loop with its test at the top, at the bottom or in between, and gives its counter.
    fn write_loop(&mut self, header: &Header, write: impl FnOnce(&mut Self, Reg)) -> Reg {
        let counter = self.build.define(self.type_of(header.start), Op::Copy, &[header.start]);
        self.declare(counter, Role::Fixed);
        let [top, inside, latch, after] = self.new_blocks();
        let condition = Condition::new(header.test, counter, header.bound);
        let outer_exits = self.exits.len();
        self.enter(top);
        self.repeatedly(header.trips, |body| {
            body.exits.push((after, body.depth));
            if header.steps_first {
                body.exits.push((latch, body.depth));
                body.scoped(|body| write(body, counter));
                body.exits.pop();
                body.enter(latch);
                body.add_to(counter, header.step);
                let has_more = body.rng.chance(25);
                body.branch(condition, if has_more { inside } else { top }, after);
                if has_more {
                    body.build.start(inside);
                    body.exits.push((top, body.depth));
                    body.scoped(|body| body.statements(2));
                    body.build.jump(top);
                } else {
                    body.build.func.remove_block(inside);
                }
            } else {
                if body.rng.chance(20) {
                    body.scoped(|body| body.statements(2));
                }
                body.branch(condition, inside, after);
                body.build.start(inside);
                body.exits.push((latch, body.depth));
                body.scoped(|body| write(body, counter));
                body.enter(latch);
                body.add_to(counter, header.step);
                body.build.jump(top);
            }
        });
        self.exits.truncate(outer_exits);
        self.build.start(after);
        counter
    }

    /// `for (i = 0; i < n; i++)` with `n` at most [`CELLS`], and sometimes 0.
    fn index_header(&mut self) -> Header {
        let ty = self.plan.word;
        let count = self.rng.i64(1..=CELLS);
        let bound = if self.rng.bool() { self.small(ty, CELLS).0 } else { self.integer(ty, count) };
        Header {
            start: self.integer(ty, 0),
            step: 1,
            test: Lt,
            bound,
            trips: CELLS as u32,
            steps_first: false,
        }
    }

    /// Runs `write` in a short loop.
    pub fn repeat(&mut self, write: impl FnOnce(&mut Self)) {
        if self.trips * CELLS as u32 <= MOST_TRIPS {
            let header = self.index_header();
            self.write_loop(&header, |body, counter| {
                body.declare(counter, Role::Index);
                write(body);
                // An expression that indexes by the counter must not be repeated after the loop.
                body.expressions.retain(|expression| !expression.operands.contains(&counter.into()));
            });
        }
    }

    /// Runs `write` once, or `percent` times in a hundred in a short loop.
    pub fn perhaps_repeat(&mut self, percent: u32, write: impl FnOnce(&mut Self)) {
        if self.has(Feature::Loops) && self.rng.chance(percent) { self.repeat(write) } else { write(self) }
    }

    /// A loop up or down through the `int`s below `length`, which is small. It starts `early` and ends `late`.
    pub fn over_indices(
        &mut self,
        length: Operand,
        early: i16,
        late: i16,
        write: impl FnOnce(&mut Self, Reg),
    ) {
        const LONGEST: u32 = 10;
        let header = |start, step, test, bound| Header {
            start,
            step,
            test,
            bound,
            trips: LONGEST,
            steps_first: false,
        };
        let header = if self.rng.chance(65) {
            let test = if late == 1 { Le } else { self.rng.pick(&[Lt, Lt, Lt, Ne]) };
            header(Operand::int(-early), 1, test, length)
        } else {
            let last = self.build.compute(Sub, &[length, Operand::int(1 - early)]);
            header(last.into(), -1, Ge, Operand::int(-late))
        };
        if self.trips * LONGEST <= MOST_TRIPS {
            self.write_loop(&header, write);
        }
    }

    /// A loop whose counter indexes cells. It may read what the previous trip set, which the first has not.
    pub fn index_loop(&mut self) {
        let word = self.plan.word;
        self.repeat(|body| {
            let carries = body.has(Feature::Unset) && body.rng.chance(30);
            let (counter, previous) = (body.scope[body.scope.len() - 1].reg, body.build.func.add_reg(word));
            if carries {
                let zero = body.integer(word, 0);
                body.when(Condition::new(Gt, counter, zero), |body| _ = body.declare(previous, Role::Free));
                let value = body.operand(word);
                body.build.copy(previous, value);
            }
            body.statements(4);
        });
    }

    /// A register that is assigned in one place, and read when it holds what an earlier iteration left.
    pub fn left_over(&mut self) {
        let [outer, inner, work, done, after] = self.new_blocks();
        let (factor, reads_first) = (self.operand(Type::INT), self.rng.bool());
        let round = self.build.define(Type::INT, Op::Copy, &[Operand::int(1)]);
        let trips = self.build.define(Type::INT, Op::Copy, &[Operand::int(self.rng.i16(1..3))]);
        let kept = self.build.func.add_reg(Type::INT);
        self.enter(outer);
        let step = self.build.define(Type::INT, Op::Copy, &[Operand::int(0)]);
        self.enter(inner);
        self.build.branch(Operator::Lt, [step.into(), trips.into()], work, done);
        self.enter(work);
        if reads_first {
            let is_set = Condition::new(Operator::Gt, step, Operand::int(0));
            self.when(is_set, |body| body.show(kept));
        }
        self.build.push(Op::Compute(Operator::Mul), &[kept], &[round.into(), factor]);
        self.add_to(step, 1);
        self.go_to(inner);
        self.enter(done);
        self.show(kept);
        self.build.copy(trips, Operand::int(self.rng.i16(0..2)));
        self.add_to(round, 1);
        self.build.branch(Operator::Lt, [round.into(), Operand::int(4)], outer, after);
        self.enter(after);
    }

    /// Blocks that jump among each other at random, backward only while a budget lasts.
    pub fn tangle(&mut self) {
        const BUDGET: u32 = 4;
        let has_cycles = self.has(Feature::Irreducible) && self.trips * BUDGET <= MOST_TRIPS;
        let blocks: Vec<Block> = (0..self.rng.u32(3..6)).map(|_| self.build.func.add_block()).collect();
        let (word, last) = (self.plan.word, blocks.len() - 1);
        let (full, zero) = (self.integer(word, BUDGET.into()), self.integer(word, 0));
        let budget = self.build.define(word, Op::Copy, &[full]);
        self.declare(budget, Role::Fixed);
        let (condition, second) = (self.condition(), self.rng.pick(&blocks[1..]));
        self.branch(condition, blocks[0], second);
        self.repeatedly(if has_cycles { BUDGET } else { 1 }, |body| {
            for (index, &block) in blocks[..last].iter().enumerate() {
                body.build.start(block);
                body.scoped(
                    |body| if body.rng.bool() { body.statements(2) } else { body.visible_statements() },
                );
                let goes_back = has_cycles && body.rng.chance(70);
                if goes_back {
                    body.add_to(budget, -1);
                    let ([rest], back) = (body.new_blocks(), body.rng.pick(&blocks[..=index]));
                    body.branch(Condition::new(Gt, budget, zero), back, rest);
                    body.build.start(rest);
                }
                let outer = body.scope.len();
                let (condition, ahead) = (body.condition(), body.rng.pick(&blocks[index + 1..]));
                body.branch(condition, ahead, blocks[index + 1]);
                body.scope.truncate(outer);
            }
        });
        self.build.start(blocks[last]);
    }

    /// A loop that never ends once it is entered.
    pub fn spin(&mut self) {
        let word = self.plan.word;
        let (value, wanted) = (self.small(word, 4).0, self.integer(word, 1));
        let [top, inside, after] = self.new_blocks();
        let target = if self.rng.bool() { top } else { inside };
        self.enter(top);
        self.branch(Condition::new(Eq, value, wanted), inside, after);
        self.build.start(inside);
        // Nothing inside may leave, or the loop could take very many trips and still end.
        self.scoped(|body| match body.rng.u32(..4) {
            0 => body.accumulate(),
            1 if body.has(Feature::Globals) && !body.routine.is_quiet => body.write_global(),
            _ => {}
        });
        self.build.jump(target);
        self.build.start(after);
    }
}
