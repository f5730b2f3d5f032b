//! One remark, with the program that it is about and the means to look its parts up.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use quad_ir::interp::Value;
use quad_ir::text::{Printer, parse_literal};
use quad_ir::{Block, Cfg, Effects, EntityRef, FuncId, Function, Module, Names, Quad, QuadId, Reg};
use quad_passes::analysis::Summaries;
use quad_passes::dataflow::{BitSet, solve};
use quad_passes::textbook::Liveness;
use quad_passes::{Analysis, Context, Remark, Settings};

use crate::Verdict;
use crate::runs::{Call, Event, record, same};

/// A program before any pass.
pub struct Subject<'a> {
    module: &'a Module,
    settings: Settings,
    summaries: Summaries,
    calls: Vec<Call>,
}

impl<'a> Subject<'a> {
    pub fn new(module: &'a Module, settings: Settings) -> Self {
        Subject { module, settings, summaries: Summaries::new(module), calls: record(module) }
    }
}

pub struct Claim<'a> {
    pub module: &'a Module,
    pub settings: &'a Settings,
    /// The program after the pass. A quad that stays keeps its id.
    pub output: &'a Module,
    /// Every call that the runs of the program made.
    pub calls: &'a [Call],
    /// The function of the remark, or the first if it is about the module.
    pub id: FuncId,
    /// What stands for each `{}` of the wording.
    pub parts: Vec<&'a str>,
    line: Option<u32>,
    cx: RefCell<Context<'a>>,
    names: OnceCell<Names>,
}

impl<'a> Claim<'a> {
    pub fn new(subject: &'a Subject<'a>, output: &'a Module, remark: &Remark, parts: Vec<&'a str>) -> Self {
        let Subject { module, settings, summaries, calls } = subject;
        let id = remark
            .function
            .as_ref()
            .map_or(FuncId::new(0), |name| module.decls.function_named(name).unwrap());
        let cx = RefCell::new(Context::new(&module.decls, id, summaries, settings));
        let line = remark.position.map(|it| it.line.get());
        Claim { module, settings, output, calls, id, parts, line, cx, names: OnceCell::new() }
    }

    pub fn func(&self) -> &'a Function {
        self.module.body(self.id).unwrap()
    }

    pub fn after(&self) -> &'a Function {
        self.output.body(self.id).unwrap()
    }

    pub fn analysis<A: Analysis>(&self) -> Rc<A> {
        self.cx.borrow_mut().analysis(self.func())
    }

    pub fn effects(&self, quad: Quad<'_>) -> Effects {
        self.cx.borrow().effects(self.func(), quad)
    }

    pub fn show(&self) -> Printer<'_> {
        let names = self.names.get_or_init(|| Names::new(self.func(), self.module.decls.is_fragment));
        Printer::new(&self.module.decls, self.func(), names)
    }

    /// The quad that the remark is about.
    pub fn quad(&self) -> Quad<'a> {
        self.on_line(self.line.expect("the remark has a line"))
    }

    pub fn home(&self) -> Block {
        self.func().block_of(self.quad().id)
    }

    fn on_line(&self, line: u32) -> Quad<'a> {
        let func = self.func();
        let quads =
            func.all_quads().filter(|it| func.position(it.id).is_some_and(|it| it.line.get() == line));
        quads.min_by_key(|it| func.is_implicit(it.id)).expect("a cited line has a quad")
    }

    /// The quads that a part such as `lines 3 and 5` cites.
    pub fn lines(&self, part: usize) -> Vec<Quad<'a>> {
        let listed = self.parts[part]
            .strip_suffix(" more")
            .map_or(self.parts[part], |it| it.rsplit_once(' ').unwrap().0);
        listed.split([' ', ',']).filter_map(|word| word.parse().ok()).map(|line| self.on_line(line)).collect()
    }

    pub fn line(&self, part: usize) -> Quad<'a> {
        self.lines(part)[0]
    }

    pub fn reg(&self, part: usize) -> Option<Reg> {
        self.func().regs().find(|&reg| self.show().operand(reg) == self.parts[part])
    }

    pub fn block(&self, part: usize) -> Block {
        self.func()
            .blocks()
            .find(|&block| self.show().block(block) == self.parts[part])
            .expect("the block exists")
    }

    pub fn function(&self, part: usize) -> FuncId {
        self.module.decls.function_named(self.parts[part]).expect("the function exists")
    }

    pub fn number(&self, part: usize) -> usize {
        self.parts[part].parse().unwrap()
    }

    /// Whether `value` is the literal that a part spells.
    pub fn spells(&self, part: usize, value: &Value) -> bool {
        let Value::Const(actual) = value else { return false };
        self.show().constant(*actual) == self.parts[part]
            || parse_literal(self.parts[part], actual.ty())
                .is_some_and(|claimed| same(&claimed.into(), value))
    }

    /// Whether the pass took the quad out.
    pub fn is_removed(&self, id: QuadId) -> bool {
        !self.after().has_quad(id)
    }

    pub fn is_reachable(&self, id: QuadId) -> bool {
        self.analysis::<Cfg>().is_reachable(self.func().block_of(id))
    }

    /// The registers that are live before each quad.
    pub fn liveness(&self) -> HashMap<QuadId, BitSet> {
        let solution = solve(Liveness, self.func(), &self.analysis::<Cfg>());
        self.func().all_quads().map(|quad| (quad.id, solution.before(self.func(), quad.id))).collect()
    }

    pub fn top(&self, block: Block) -> QuadId {
        self.func().first_quad(block).unwrap()
    }

    /// The quads that may run just after `id`.
    pub fn next(&self, id: QuadId) -> Vec<QuadId> {
        let tops =
            || self.func().successors(self.func().block_of(id)).iter().map(|&it| self.top(it)).collect();
        self.func().next_quad(id).map_or_else(tops, |next| vec![next])
    }

    /// The quads that paths from `work` come to, if they go on only past quads that they may `pass`.
    pub fn reach(&self, mut work: Vec<QuadId>, pass: impl Fn(Quad<'_>) -> bool) -> HashSet<QuadId> {
        let mut reached = HashSet::new();
        while let Some(id) = work.pop() {
            if reached.insert(id) && pass(self.func().quad(id)) {
                work.extend(self.next(id));
            }
        }
        reached
    }

    /// The calls of the remark's function.
    pub fn own_calls(&self) -> impl Iterator<Item = &'a Call> {
        self.calls.iter().filter(|call| call.func == self.id)
    }

    /// Checks each time that the quad ran, given its call and its place among the events of that.
    pub fn in_runs(&self, check: impl Fn(&Call, usize) -> Verdict) -> Verdict {
        let id = self.quad().id;
        let times = |call: &'a Call| {
            (0..call.events.len()).filter(move |&at| call.events[at].quad == id).map(move |at| (call, at))
        };
        all(self.own_calls().flat_map(times).map(|(call, at)| check(call, at)))
    }

    pub fn each_time(&self, check: impl Fn(&Event) -> Verdict) -> Verdict {
        self.in_runs(|call, at| check(&call.events[at]))
    }
}

/// False if any verdict is, and otherwise true if any is.
pub fn all(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict {
    verdicts.into_iter().flatten().min()
}

/// The verdict on a claim that also needs `fact` to be true.
pub fn given(fact: bool, verdict: Verdict) -> Verdict {
    if fact { verdict } else { Some(false) }
}
