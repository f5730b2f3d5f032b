//! Chooses the calls to inline.
//!
//! Callees are planned before their callers, so a callee's size includes what it takes in. If the whole
//! program would grow too much, the budget is lowered and the plan made again, which drops the calls that
//! add the most for how often they run.

use quad_ir::{EntityRef, FuncId, Function, Groups, Module, Op, Quad, QuadId, SecondaryMap};

use super::super::{name, scan_bodies};
use super::Inline;
use crate::analysis::{CallGraph, Frequencies, Summaries};
use crate::{Context, Costs, Record, Settings};

/// The most times over that a call gets the budget.
const HOTTEST: f32 = 16.0;
/// How often a function is taken to run if it is recursive.
const RECURSIVE_RUNS: f32 = 16.0;

/// A direct call to a function with a body.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub(super) quad: QuadId,
    pub(super) callee: FuncId,
    /// The estimated runs per run of the caller.
    runs: f32,
    /// The size of what goes when it is inlined.
    overhead: u32,
    arguments: u32,
    /// How many of its arguments are literal, up to four.
    literals: u8,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Tiny,
    OnlyCall,
    FewCalls,
    Worthwhile(Price),
    TooLarge(Price),
    TooMuchWork,
    CallerFull,
    Recursive,
}

/// How many quads a call adds, and may add, to explain a verdict with.
#[derive(Clone, Copy, PartialEq)]
struct Price {
    growth: u32,
    allowed: u32,
}

impl Price {
    fn new(growth: u64, allowed: u64) -> Price {
        let [growth, allowed] = [growth, allowed].map(|quads| quads.try_into().unwrap_or(u32::MAX));
        Price { growth, allowed }
    }
}

impl Verdict {
    fn inlines(self) -> bool {
        matches!(self, Verdict::Tiny | Verdict::OnlyCall | Verdict::FewCalls | Verdict::Worthwhile(_))
    }
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// What the body costs in the output.
    size: u64,
    /// How many quads copying it makes, most of which may be cleaned up after.
    work: u64,
    /// How many calls to it there are.
    callers: u64,
    /// The estimated runs per run of the program.
    runs: f32,
    /// How many times over it is inlined into itself.
    depth: u32,
}

pub(super) struct Plan {
    calls: Groups<FuncId, Call>,
    /// In step with `calls`.
    verdicts: Vec<Verdict>,
    facts: SecondaryMap<FuncId, Facts>,
    needed: Vec<bool>,
}

impl Plan {
    pub(super) fn new(pass: &Inline, module: &Module, graph: &CallGraph, settings: &Settings) -> Plan {
        let scan =
            |id, func: &Function, found: &mut _| calls(pass, module, graph, settings, (id, func), found);
        let calls = Groups::new(module.decls.functions.len(), &scan_bodies(module, scan));
        let mut before: SecondaryMap<FuncId, Facts> = SecondaryMap::new();
        let sizes = scan_bodies(module, |id, func, found| {
            found.push((id, size(func, &settings.costs), func.quad_count()))
        });
        for (id, size, quads) in sizes {
            before[id] = Facts { size, work: quads as u64, ..Facts::default() };
        }
        for &id in graph.postorder().iter().rev() {
            let least = if graph.heads_cycle(id) { RECURSIVE_RUNS } else { entries(module, graph, id) };
            before[id].runs = before[id].runs.clamp(least, 4.0 * HOTTEST);
            for call in &calls[id] {
                before[call.callee].callers += 1;
                before[call.callee].runs += before[id].runs * call.runs;
            }
        }

        let total: u64 = graph.postorder().iter().map(|&id| before[id].size).sum();
        let ceiling = total + total * u64::from(pass.growth) / 100 + u64::from(pass.slack);
        let verdicts = vec![Verdict::Recursive; calls.values().len()];
        let mut plan = Plan {
            calls,
            verdicts,
            facts: SecondaryMap::new(),
            needed: vec![false; module.decls.functions.len()],
        };
        let mut budget = pass.budget as f32;
        loop {
            plan.facts.clone_from(&before);
            graph.postorder().iter().for_each(|&id| plan.choose(id, pass, budget, graph));
            if plan.mark_needed(graph) <= ceiling || budget == 0.0 {
                return plan;
            }
            budget = if budget * HOTTEST < 1.0 { 0.0 } else { budget * 0.75 };
        }
    }

    fn choose(&mut self, id: FuncId, pass: &Inline, budget: f32, graph: &CallGraph) {
        let limit = u64::from(pass.limit);
        let mut own = self.facts[id];
        for (call, verdict) in self.calls[id].iter().zip(&mut self.verdicts[self.calls.range(id)]) {
            let callee = self.facts[call.callee];
            let growth = callee.size.saturating_sub(call.overhead.into());
            let can_go = !graph.escapes(call.callee);
            // A chain of wrappers adds no size, but copying it is still work.
            let is_cheap = callee.work <= 12 * (callee.size + 2);
            *verdict = match () {
                () if graph.heads_cycle(call.callee) => Verdict::Recursive,
                () if growth == 0 && is_cheap => Verdict::Tiny,
                () if own.size + growth > limit || own.work + callee.work > 4 * limit => Verdict::CallerFull,
                () if can_go && callee.callers == 1 => Verdict::OnlyCall,
                () if can_go && is_cheap && growth * callee.callers <= callee.size + 1 => Verdict::FewCalls,
                () => match allowance(budget, own.runs * call.runs, call.literals) {
                    allowed if growth > allowed => Verdict::TooLarge(Price::new(growth, allowed)),
                    allowed if is_cheap => Verdict::Worthwhile(Price::new(growth, allowed)),
                    _ => Verdict::TooMuchWork,
                },
            };
            if verdict.inlines() {
                own.size = (own.size + callee.size).saturating_sub(call.overhead.into());
                own.work += callee.work + u64::from(call.arguments) + 2;
            }
        }
        self.facts[id] = own;
        self.choose_depth(id, pass, budget);
    }

    /// Each level of a function in itself saves the calls of every other level.
    fn choose_depth(&mut self, id: FuncId, pass: &Inline, budget: f32) {
        let is_own = |call: &Call| call.callee == id;
        let sites = self.calls[id].iter().filter(|call| is_own(call)).count() as u64;
        let Facts { size, .. } = self.facts[id];
        let (allowed, mut copies, mut growth) = (allowance(budget, RECURSIVE_RUNS / 2.0, 0), sites, 0);
        while sites > 0 && self.facts[id].depth < pass.recursion && growth + copies * size.max(1) <= allowed {
            growth += copies * size.max(1);
            copies *= sites;
            self.facts[id].depth += 1;
        }
        self.facts[id].size += growth;
        for (call, verdict) in self.calls[id].iter().zip(&mut self.verdicts[self.calls.range(id)]) {
            if growth > 0 && is_own(call) {
                *verdict = Verdict::Worthwhile(Price::new(growth / sites, allowed));
            }
        }
    }

    /// Finds the functions that something will still call, and gives their total size.
    fn mark_needed(&mut self, graph: &CallGraph) -> u64 {
        self.needed.fill(false);
        for &id in graph.postorder() {
            self.needed[id.index()] |= graph.escapes(id) || graph.heads_cycle(id);
            for (call, verdict) in self.calls[id].iter().zip(&self.verdicts[self.calls.range(id)]) {
                self.needed[call.callee.index()] |= !verdict.inlines();
            }
        }
        graph.postorder().iter().filter(|&&id| self.needs(id)).map(|&id| self.facts[id].size).sum()
    }

    fn verdicts(&self, id: FuncId) -> impl DoubleEndedIterator<Item = (&Call, Verdict)> {
        self.calls[id].iter().zip(self.verdicts[self.calls.range(id)].iter().copied())
    }

    /// The calls of a function that are to be inlined, in layout order.
    pub(super) fn chosen(&self, id: FuncId) -> impl DoubleEndedIterator<Item = &Call> {
        self.verdicts(id).filter(|(_, verdict)| verdict.inlines()).map(|(call, _)| call)
    }

    /// Whether a function can still run once the plan is carried out.
    pub(super) fn needs(&self, id: FuncId) -> bool {
        self.needed[id.index()]
    }

    /// How many times over a function is inlined into itself.
    pub(super) fn depth(&self, id: FuncId) -> u32 {
        self.facts[id].depth
    }

    /// About how many quads a function will have.
    pub(super) fn work(&self, id: FuncId) -> usize {
        self.facts[id].work as usize
    }

    /// The reason for each call in a function.
    pub(super) fn explain(&self, module: &Module, id: FuncId, settings: &Settings) -> Record {
        let Some(func) = module.body(id) else { return Record::default() };
        let summaries = Summaries::default();
        let mut cx = Context::new(&module.decls, id, &summaries, settings);
        for (call, verdict) in self.verdicts(id) {
            let callee = name(&module.decls, call.callee);
            let reason = match verdict {
                Verdict::Tiny => "is no larger than the call".to_owned(),
                Verdict::OnlyCall => "has no other call that can run".to_owned(),
                Verdict::FewCalls => "adds no more, over all its calls, than removing it saves".to_owned(),
                Verdict::Worthwhile(Price { growth, allowed })
                | Verdict::TooLarge(Price { growth, allowed }) => {
                    format!("adds {growth} quads, and this call may add {allowed}")
                }
                Verdict::TooMuchWork => "takes far more work to copy than its size suggests".to_owned(),
                Verdict::CallerFull => "would take its caller past the size limit".to_owned(),
                Verdict::Recursive => "is recursive".to_owned(),
            };
            let outcome = if verdict.inlines() { "inlined" } else { "left" };
            cx.explain(func, call.quad, |_| format!("`{callee}` {reason}; {outcome}"));
        }
        cx.take_record()
    }
}

/// How often a function is taken to be entered other than by a direct call. A callback, a method or a
/// library's function mostly runs more than `main` does.
fn entries(module: &Module, graph: &CallGraph, id: FuncId) -> f32 {
    match name(&module.decls, id) {
        _ if !graph.escapes(id) => 0.0,
        "main" => 1.0,
        _ => 2.0,
    }
}

/// How many quads a call may add.
fn allowance(budget: f32, runs: f32, literals: u8) -> u64 {
    (budget * runs.min(HOTTEST) * (1.0 + f32::from(literals) / 2.0)) as u64
}

/// The quads that are likely to be left of a body once it is inlined. Where operands have a price, the
/// arguments of calls count too.
fn size(func: &Function, costs: &Costs) -> u64 {
    let weight = |quad: Quad<'_>| match quad.op {
        Op::Jump(_) if func.is_implicit(quad.id) => 0,
        Op::Return if func.next_block(func.block_of(quad.id)).is_none() => 0,
        Op::Call(_) | Op::TailCall(_) => overhead(quad, costs).into(),
        _ => 1,
    };
    func.all_quads().map(weight).sum()
}

fn overhead(call: Quad<'_>, costs: &Costs) -> u32 {
    (1 + call.operands.len() * costs.register / 3) as u32
}

fn calls(
    pass: &Inline,
    module: &Module,
    graph: &CallGraph,
    settings: &Settings,
    (id, func): (FuncId, &Function),
    found: &mut Vec<(FuncId, Call)>,
) {
    let mut sites = graph.sites(id).iter().filter(|site| module.body(site.callee).is_some()).peekable();
    let has_flow = func.blocks().any(|block| !func.successors(block).is_empty());
    let frequencies = (pass.budget > 0 && has_flow && sites.peek().is_some()).then(|| {
        Context::new(&module.decls, id, &Summaries::default(), settings).analysis::<Frequencies>(func)
    });
    found.extend(sites.map(|site| {
        let quad = func.quad(site.quad);
        let call = Call {
            quad: site.quad,
            callee: site.callee,
            runs: frequencies.as_ref().map_or(1.0, |it| it.of(func.block_of(site.quad))),
            overhead: overhead(quad, &settings.costs),
            arguments: quad.operands.len() as u32,
            literals: quad.operands.iter().filter(|operand| operand.is_literal()).take(4).count() as u8,
        };
        (id, call)
    }));
}
