//! What a pass is given beside the code: declarations, analyses, settings, and a way to explain itself.

use std::any::{Any, TypeId};
use std::rc::Rc;

use quad_ir::text::Printer;
use quad_ir::{Callee, Declarations, Effects, FuncId, Function, Names, Op, Quad, QuadId, Version};

use crate::analysis::Summaries;
use crate::budget::Overruns;
use crate::trees::Trees;
use crate::{Budget, Costs, Record, Remark, Show};

/// Facts about a function that are worth keeping until it changes. Ask [`Context::analysis`] for them.
pub trait Analysis: Any {
    /// Whether the facts follow from the flow graph alone, and so outlast edits to other quads.
    const FLOW_ONLY: bool = false;

    /// Works the facts out.
    fn compute(func: &Function, cx: &mut Context<'_>) -> Self;
}

/// What to favour where speed and size conflict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// The fewest instructions executed.
    #[default]
    Speed,
    /// The smallest output.
    Size,
}

/// What holds for a whole run of a pipeline.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The cost model of the format that will be written.
    pub costs: Costs,
    /// What to favour. A pipeline that [names a goal](crate::pipeline::Pipeline::goal) overrides it.
    pub goal: Goal,
    /// Whether passes record their reasons.
    pub explain: bool,
    /// Whether the user promises that the program never traps, which makes a trap a fault.
    pub traps_never_happen: bool,
    /// Whether the user promises that the outside only holds and passes back objects and functions, unless an
    /// import or export names their type.
    pub closed_world: bool,
    /// Shrinks every [`Budget`] to at most this. A test then sees on small functions what passes do on huge ones.
    pub budget_ceiling: Option<usize>,
}

impl Settings {
    #[inline]
    fn adjust(&self, effects: Effects) -> Effects {
        if self.traps_never_happen && effects.contains(Effects::MAY_TRAP) {
            effects.difference(Effects::MAY_TRAP).union(Effects::MAY_FAULT)
        } else {
            effects
        }
    }
}

struct Cached {
    kind: TypeId,
    flow_only: bool,
    facts: Rc<dyn Any>,
}

/// The surroundings of one function. It lasts from pass to pass, and so do its analyses.
pub struct Context<'m> {
    decls: &'m Declarations,
    id: FuncId,
    summaries: &'m Summaries,
    settings: &'m Settings,
    cache: Vec<Cached>,
    /// The state of the function that the cache describes.
    cached_for: Option<Version>,
    record: Record,
    /// `None` unless the user asked for reasons.
    overruns: Option<Overruns>,
    /// Made for a pass's first remark and kept, so that temporaries keep their names while it runs.
    names: Option<(Names, Trees)>,
}

impl<'m> Context<'m> {
    /// The context of the function `id`. `Summaries::default()` will do: it assumes the worst of calls.
    pub fn new(
        decls: &'m Declarations,
        id: FuncId,
        summaries: &'m Summaries,
        settings: &'m Settings,
    ) -> Self {
        Context {
            decls,
            id,
            summaries,
            settings,
            cache: Vec::new(),
            cached_for: None,
            record: Record::default(),
            overruns: settings.explain.then(Overruns::default),
            names: None,
        }
    }

    /// A context with the same surroundings and no analyses, for a copy of the function.
    pub fn fork(&self) -> Context<'m> {
        Context::new(self.decls, self.id, self.summaries, self.settings)
    }

    /// The module's declarations.
    #[inline]
    pub fn decls(&self) -> &'m Declarations {
        self.decls
    }

    /// Which function this is.
    pub fn func_id(&self) -> FuncId {
        self.id
    }

    /// The cost model of the format that will be written.
    #[inline]
    pub fn costs(&self) -> &'m Costs {
        &self.settings.costs
    }

    /// What to favour where speed and size conflict.
    pub fn goal(&self) -> Goal {
        self.settings.goal
    }

    /// An allowance of `amount`. If it runs out, `--explain` says "over the work budget, so `consequence`".
    #[inline]
    pub fn budget(&self, amount: usize, consequence: &'static str) -> Budget {
        let amount = amount.min(self.settings.budget_ceiling.unwrap_or(usize::MAX));
        Budget::new(amount, consequence, self.overruns.clone())
    }

    /// The analysis `A` of `func`. It is computed only if an edit has outdated the last one. The
    /// result can be held while editing; it goes on describing the function as it was.
    pub fn analysis<A: Analysis>(&mut self, func: &Function) -> Rc<A> {
        if let Some(facts) = self.look_up(func.version(), TypeId::of::<A>()) {
            return facts.downcast().expect("it is filed under its type");
        }
        let facts = Rc::new(A::compute(func, self));
        // It may have asked about a copy of the function, so the cache is brought back to this one.
        self.drop_stale(func.version());
        self.cache.push(Cached { kind: TypeId::of::<A>(), flow_only: A::FLOW_ONLY, facts: facts.clone() });
        facts
    }

    fn look_up(&mut self, now: Version, kind: TypeId) -> Option<Rc<dyn Any>> {
        self.drop_stale(now);
        self.cache.iter().find(|cached| cached.kind == kind).map(|cached| Rc::clone(&cached.facts))
    }

    #[inline]
    fn drop_stale(&mut self, now: Version) {
        if let Some(then) = self.cached_for.replace(now).filter(|&then| then != now) {
            self.cache.retain(|cached| cached.flow_only && then.same_flow(now));
        }
    }

    /// What `quad` may do, given what is known of its callee and what the user has promised.
    #[inline(always)]
    pub fn effects(&self, func: &Function, quad: Quad<'_>) -> Effects {
        let effects = self.own_effects(func, quad);
        // A call stays with its `catch` until `simplify-cfg` removes that, even if it is known not to throw.
        let is_held = matches!(quad.op, Op::Call(_)) && func.is_guarded(quad.id);
        if is_held { effects | Effects::MAY_THROW } else { effects }
    }

    /// The same, whether or not a `catch` follows.
    #[inline(always)]
    pub(crate) fn own_effects(&self, func: &Function, quad: Quad<'_>) -> Effects {
        self.settings.adjust(match quad.op {
            Op::Copy => return Effects::empty(),
            Op::Call(Callee::Direct(callee)) | Op::TailCall(Callee::Direct(callee)) => {
                self.summaries.of(callee).unwrap_or_else(|| self.decls.functions[callee].origin.effects())
            }
            _ => func.effects(quad, self.decls),
        })
    }

    /// Whether a call of `callee` is known not to come back, other than by an exception.
    #[inline]
    pub fn never_returns(&self, callee: FuncId) -> bool {
        self.summaries.never_returns(callee)
    }

    /// Whether `quad` can be deleted if nothing reads its results: it does not end its block, and nobody could
    /// tell that it ran.
    #[inline]
    pub fn is_removable(&self, func: &Function, quad: Quad<'_>) -> bool {
        !quad.op.is_terminator() && !self.effects(func, quad).is_observable()
    }

    /// Whether the user asked for reasons. Check it before work that only a remark needs.
    #[inline]
    pub fn is_explaining(&self) -> bool {
        self.settings.explain
    }

    /// Says why the quad `id` is about to be changed, or is left alone. `reason` runs only under
    /// `--explain`. Call this before the edit, while the quad can still be shown.
    #[inline]
    pub fn explain(&mut self, func: &Function, id: QuadId, reason: impl FnOnce(Show<'_>) -> String) {
        if self.settings.explain {
            let (names, trees) = self.names.get_or_insert_with(|| {
                let names = Names::new(func, self.decls.is_fragment);
                let trees = Trees::of_function(func, Printer::new(self.decls, func, &names));
                (names, trees)
            });
            let message = reason(Show::new(func, Printer::new(self.decls, func, names), trees));
            self.record.remarks.push(Remark::new(self.decls, self.id, func.position(id), message));
        }
    }

    /// Adds to one of the pass's own counters, which `--stats` shows.
    #[inline]
    pub fn count(&mut self, counter: &'static str, amount: usize) {
        self.record.count(counter, amount as u64);
    }

    /// Takes what was explained and counted since the last call.
    pub fn take_record(&mut self) -> Record {
        self.names = None;
        for consequence in self.overruns.as_ref().map(|overruns| overruns.take()).unwrap_or_default() {
            let message = format!("over the work budget, so {consequence}");
            self.record.remarks.push(Remark::new(self.decls, self.id, None, message));
        }
        std::mem::take(&mut self.record)
    }
}

/// The surroundings of a module pass.
pub struct ModuleContext<'m> {
    /// What holds for the whole run.
    pub settings: &'m Settings,
    /// What the pass has explained and counted.
    pub record: Record,
}

impl<'m> ModuleContext<'m> {
    /// A context with nothing recorded.
    pub fn new(settings: &'m Settings) -> Self {
        ModuleContext { settings, record: Record::default() }
    }

    /// Says why something is changed or left. `reason` runs only under `--explain`.
    pub fn explain(&mut self, reason: impl FnOnce() -> String) {
        if self.settings.explain {
            self.record.remarks.push(Remark { function: None, position: None, message: reason() });
        }
    }

    /// Adds to one of the pass's own counters, which `--stats` shows.
    pub fn count(&mut self, counter: &'static str, amount: usize) {
        self.record.count(counter, amount as u64);
    }

    /// Takes over what was explained and counted in a function's [`Context`].
    pub fn absorb(&mut self, record: Record) {
        self.record.remarks.extend(record.remarks);
        record.counters.into_iter().for_each(|(counter, amount)| self.record.count(counter, amount));
    }
}
