//! Handlers, put in the shape that the other stages rely on.
//!
//! In both forms every handler starts with a `caught`, every `catch` follows a call that may throw, and no exception
//! is kept that nothing reads. The legacy form needs two things more:
//!
//! - What a `try` does not catch goes to one place, so a handler must have the same handlers after it in every list.
//!   Where lists disagree, each gets a *relay* in its place, which catches the same and throws it on to the handler.
//! - An exception is no value. `rethrow` names a clause that it is inside, and so that has to dominate it.

use quad_ir::{Block, Callee, Cfg, Declarations, Effects, EntitySet, Function, Handles, Op, Quad, Reg};
use quad_passes::analysis::Dominators;
use quad_passes::analysis::Summaries;
use rustc_hash::FxHashMap;

use crate::exceptions::{add_relay, handles, payload, set_handlers, unshadowed};

/// What is known of a function that throws or catches.
pub struct Exceptions<'a> {
    pub is_legacy: bool,
    decls: &'a Declarations,
    summaries: &'a Summaries,
    /// In the legacy form: a block that lists each handler, and where in its list.
    listings: FxHashMap<Block, (Block, usize)>,
    /// In the legacy form: the handler that caught what a block throws again.
    pub rethrown: FxHashMap<Block, Block>,
}

impl<'a> Exceptions<'a> {
    pub fn new(decls: &'a Declarations, summaries: &'a Summaries, is_legacy: bool) -> Exceptions<'a> {
        let (listings, rethrown) = Default::default();
        Exceptions { is_legacy, decls, summaries, listings, rethrown }
    }

    pub fn may_throw(&self, callee: Callee) -> bool {
        let Callee::Direct(id) = callee else { return true };
        let effects = self.summaries.of(id).unwrap_or_else(|| self.decls.functions[id].origin.effects());
        effects.contains(Effects::MAY_THROW)
    }

    pub fn is_throwing_call(&self, op: Op) -> bool {
        matches!(op, Op::Call(callee) if self.may_throw(callee))
    }

    /// In the legacy form: a handler, and those that are tried after it.
    pub fn chain<'f>(&self, func: &'f Function, handler: Block) -> &'f [Block] {
        let (block, position) = self.listings[&handler];
        &func.handlers(block)[position..]
    }

    /// Makes the changes that both forms need.
    pub fn normalise(&self, func: &mut Function) {
        let mut landings = FxHashMap::default();
        for block in func.blocks().filter(|&block| !func.handlers(block).is_empty()).collect::<Vec<_>>() {
            let last = func.terminator(block);
            let follows_call =
                func.previous_quad(last.id).is_some_and(|id| self.is_throwing_call(func.op(id)));
            if matches!(last.op, Op::Catch(_)) && !follows_call {
                func.replace_with_jump(block, func.successors(block)[0]);
                continue;
            }
            let mut handlers = unshadowed(func, func.handlers(block).iter().copied());
            if let Some(last) = handlers.last_mut().filter(|last| func.landing(**last).is_none()) {
                *last = *landings.entry(*last).or_insert_with(|| add_landing(func, Handles::Any, &[], *last));
            }
            set_handlers(func, block, &handlers);
        }
        let read = read_registers(func);
        for block in func.blocks().collect::<Vec<_>>() {
            if self.exception_of(func, block).is_some_and(|exception| !read.contains(exception)) {
                forget_exception(func, block);
            }
        }
    }

    /// Makes the changes that the legacy form needs. Gives `None` if that cannot express the function.
    pub fn make_legacy(&mut self, func: &mut Function) -> Option<()> {
        self.add_relays(func);
        let cfg = Cfg::new(func);
        let (blocks, dominators) = (cfg.reverse_postorder(), Dominators::new(func, &cfg));
        let mut catchers = FxHashMap::default();
        for &block in blocks {
            let listed = func.handlers(block).iter().enumerate();
            self.listings.extend(listed.map(|(position, &handler)| (handler, (block, position))));
            if let Some(exception) = self.exception_of(func, block) {
                forget_exception(func, block);
                catchers.insert(exception, block).is_none().then_some(())?;
            }
        }
        for &block in blocks {
            let last = func.terminator(block);
            if matches!(last.op, Op::Throw(tag, _) if tag.is_none()) {
                let catcher = *catchers.get(&last.operands[0].reg()?)?;
                self.rethrown.insert(block, dominators.dominates(catcher, block).then_some(catcher)?);
                func.replace(last.id, last.op, &[], &[]);
            }
        }
        let mentions = |quad: Quad<'_>| {
            quad.uses().chain(quad.defs.iter().copied()).any(|it| catchers.contains_key(&it))
        };
        (!blocks.iter().flat_map(|&block| func.quads(block)).any(mentions)).then_some(())
    }

    fn add_relays(&self, func: &mut Function) {
        let blocks = Cfg::new(func).reverse_postorder().to_vec();
        // Equal ends of lists get one number, and the empty list has 0.
        let mut numbers: FxHashMap<(Block, usize), usize> = FxHashMap::default();
        let (mut first_rest, mut is_disputed) = (FxHashMap::default(), EntitySet::new());
        for &block in &blocks {
            func.handlers(block).iter().rfold(0, |rest, &handler| {
                is_disputed.extend((*first_rest.entry(handler).or_insert(rest) != rest).then_some(handler));
                let next = numbers.len() + 1;
                *numbers.entry((handler, rest)).or_insert(next)
            });
        }
        let mut relays = FxHashMap::default();
        for block in blocks {
            if !func.handlers(block).iter().any(|&handler| is_disputed.contains(handler)) {
                continue;
            }
            let (mut handlers, mut rest) = (func.handlers(block).to_vec(), 0);
            for handler in handlers.iter_mut().rev() {
                let (number, handles) = (numbers[&(*handler, rest)], handles(func, *handler));
                if rest != 0 && is_disputed.contains(*handler) {
                    let add = || add_relay(func, handles, payload(self.decls, handles), &[*handler]);
                    *handler = *relays.entry(number).or_insert_with(add);
                }
                rest = number;
            }
            set_handlers(func, block, &handlers);
        }
    }

    /// The register in which a handler keeps the exception itself.
    fn exception_of(&self, func: &Function, block: Block) -> Option<Reg> {
        func.landing(block)?.defs.get(payload(self.decls, handles(func, block)).len()).copied()
    }
}

/// Whether `quad` is a call or a throw that has handlers.
pub fn is_guarded(func: &Function, quad: Quad<'_>) -> bool {
    func.is_guarded(quad.id) || matches!(quad.op, Op::Throw(_, table) if !func.targets(table).is_empty())
}

/// Adds a handler that only goes to `target`.
pub fn add_landing(func: &mut Function, handles: Handles, defs: &[Reg], target: Block) -> Block {
    let landing = func.add_block();
    func.push(landing, Op::Caught(handles), defs, &[]);
    func.push(landing, Op::Jump(target), &[], &[]);
    landing
}

fn read_registers(func: &Function) -> EntitySet<Reg> {
    let mut read = EntitySet::new();
    read.extend(func.all_quads().flat_map(|quad| quad.uses()));
    read
}

fn forget_exception(func: &mut Function, handler: Block) {
    if let Some(Quad { id, op, defs: [payload @ .., _], .. }) = func.landing(handler) {
        func.replace(id, op, &Vec::from(payload), &[]);
    }
}
