//! The two questions about liveness that reading must answer: what are a fragment's inputs, and does a handler
//! read what its guarded quad assigns?
//!
//! Both concern few of the registers, so this searches backward from their uses, 64 registers at a time, and
//! visits only blocks where one of them is live.

use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashSet;

use crate::{Block, Cfg, Declarations, Effects, Function, Groups, Op, Place, Quad, QuadId, Reg};

/// Edges that the search may follow for each quad. Past that, every register still in question counts as
/// live, which costs an input or a copy that is not needed.
const STEPS_PER_QUAD: usize = 64;
const LEAST_STEPS: usize = 1 << 22;

/// The registers that some path reads before it writes them, in order of first appearance.
pub(in crate::text) fn inputs(func: &Function) -> Vec<Reg> {
    let cfg = Cfg::new(func);
    // For each register, the rank of a block that defines it and that every later block lies behind.
    let mut safe_after = vec![u32::MAX; func.reg_bound()];
    let mut last_defined_in = vec![u32::MAX; func.reg_bound()];
    let (mut is_doubtful, mut furthest) = (EntitySet::new(), 0);
    for (rank, &block) in (0..).zip(cfg.reverse_postorder()) {
        let is_unavoidable = furthest <= rank as usize;
        for quad in func.quads(block).filter(|quad| quad.op != Op::End) {
            for reg in quad.uses() {
                if last_defined_in[reg.index()] != rank && safe_after[reg.index()] > rank {
                    is_doubtful.insert(reg);
                }
            }
            for def in quad.defs {
                last_defined_in[def.index()] = rank;
                if is_unavoidable {
                    safe_after[def.index()] = safe_after[def.index()].min(rank);
                }
            }
        }
        furthest = cfg.successors(block).iter().fold(furthest, |so_far, &next| so_far.max(cfg.rank(next)));
    }
    let doubtful = || func.regs().filter(|&reg| is_doubtful.contains(reg));
    let is_defined = |reg: &Reg| last_defined_in[reg.index()] != u32::MAX;
    let questions: Vec<_> = doubtful().filter(is_defined).map(|reg| (reg, func.entry())).collect();
    let live = live_on_entry(func, &cfg, &questions, false);
    doubtful().filter(|reg| !is_defined(reg) || live.contains(&(*reg, func.entry()))).collect()
}

/// Makes a guarded quad whose target is live in a handler define a temporary, copied on the normal edge.
pub(super) fn protect_handlers(func: &mut Function, decls: &Declarations) {
    let may_throw = |quad: &Quad<'_>| func.effects(*quad, decls).contains(Effects::MAY_THROW);
    let guarded: Vec<QuadId> = func
        .blocks()
        .filter_map(|block| guarded_quad(func, block))
        .filter(may_throw)
        .map(|quad| quad.id)
        .collect();
    let mut questions = Vec::new();
    for &id in &guarded {
        let handlers = &func.successors(func.block_of(id))[1..];
        questions.extend(
            func.quad(id).defs.iter().flat_map(|&def| handlers.iter().map(move |&handler| (def, handler))),
        );
    }
    if questions.is_empty() {
        return;
    }
    let cfg = Cfg::new(func);
    let live = live_on_entry(func, &cfg, &questions, true);
    for id in guarded {
        let (block, defs) = (func.block_of(id), func.quad(id).defs.to_vec());
        let handlers = &func.successors(block)[1..];
        if defs.iter().any(|&def| handlers.iter().any(|&handler| live.contains(&(def, handler)))) {
            copy_on_normal_edge(func, &cfg, id, &defs);
        }
    }
}

fn copy_on_normal_edge(func: &mut Function, cfg: &Cfg, guarded: QuadId, defs: &[Reg]) {
    let (block, position) = (func.block_of(guarded), func.position(guarded));
    let mut targets = func.successors(block).to_vec();
    let mut normal = targets[0];
    if cfg.predecessors(normal).len() > 1 || normal == func.entry() || targets[1..].contains(&normal) {
        targets[0] = func.add_block_after(block);
        let jump = func.push(targets[0], Op::Jump(normal), &[], &[]);
        func.set_position(jump, position);
        normal = targets[0];
        let table = func.add_jump_table(targets);
        func.set_op(func.terminator(block).id, Op::Catch(table));
    }
    let temporaries: Vec<Reg> = defs.iter().map(|&def| func.add_reg(func.type_of(def))).collect();
    for (&def, &temporary) in defs.iter().zip(&temporaries).rev() {
        let copy = func.insert(Place::Start(normal), Op::Copy, &[def], &[temporary.into()]);
        func.set_position(copy, position);
    }
    let mut fresh = temporaries.into_iter();
    func.rewrite_defs(guarded, |def| fresh.next().unwrap_or(def));
}

fn guarded_quad(func: &Function, block: Block) -> Option<Quad<'_>> {
    let last = func.last_quad(block).filter(|&last| matches!(func.op(last), Op::Catch(_)))?;
    func.previous_quad(last).map(|id| func.quad(id))
}

#[derive(Clone, Copy)]
enum Event {
    /// Read before any write in the block.
    Use,
    Def,
    /// Written only if nothing is thrown.
    GuardedDef,
    Question,
}

/// One bit for each register of the current batch.
#[derive(Clone, Copy, Default)]
struct Masks {
    live: u64,
    defined: u64,
    guarded: u64,
    is_queued: bool,
}

/// Which of the `questions` name a register that is live on entry to their block.
fn live_on_entry(
    func: &Function,
    cfg: &Cfg,
    questions: &[(Reg, Block)],
    end_reads: bool,
) -> FxHashSet<(Reg, Block)> {
    let mut answers = FxHashSet::default();
    if questions.is_empty() {
        return answers;
    }
    let (regs, events) = events(func, questions, end_reads);
    let mut masks = vec![Masks::default(); func.block_bound()];
    let mut steps = LEAST_STEPS + func.quad_count() * STEPS_PER_QUAD;
    let (mut queue, mut touched) = (BinaryHeap::new(), Vec::new());
    for batch in regs.chunks(64) {
        let batch_events = || {
            (0..)
                .zip(batch)
                .flat_map(|(bit, &reg)| events[reg].iter().map(move |&event| (1u64 << bit, reg, event)))
        };
        for (bit, _, (block, event)) in batch_events() {
            let masks = &mut masks[block.index()];
            touched.push(block);
            match event {
                Event::Use => masks.live |= bit,
                Event::Def => masks.defined |= bit,
                Event::GuardedDef => masks.guarded |= bit,
                Event::Question => {}
            }
            if masks.live != 0 && !std::mem::replace(&mut masks.is_queued, true) {
                queue.push((cfg.rank(block), block));
            }
        }
        while let Some((_, block)) = queue.pop().filter(|_| steps > 0) {
            masks[block.index()].is_queued = false;
            let live = masks[block.index()].live;
            for &from in cfg.predecessors(block) {
                steps = steps.saturating_sub(1);
                let masks = &mut masks[from.index()];
                let is_normal = masks.guarded == 0 || !func.successors(from)[1..].contains(&block);
                let added = live & !masks.live & !masks.defined & !if is_normal { masks.guarded } else { 0 };
                masks.live |= added;
                if added != 0 && !std::mem::replace(&mut masks.is_queued, true) {
                    queue.push((cfg.rank(from), from));
                    touched.push(from);
                }
            }
        }
        for (bit, reg, (block, event)) in batch_events() {
            if matches!(event, Event::Question) && (steps == 0 || masks[block.index()].live & bit != 0) {
                answers.insert((reg, block));
            }
        }
        queue.clear();
        touched.drain(..).for_each(|block| masks[block.index()] = Masks::default());
    }
    answers
}

/// The registers in question, and what happens to each in which block.
fn events(
    func: &Function,
    questions: &[(Reg, Block)],
    end_reads: bool,
) -> (Vec<Reg>, Groups<Reg, (Block, Event)>) {
    let mut asked = EntitySet::new();
    let regs = questions.iter().map(|&(reg, _)| reg).filter(|&reg| asked.insert(reg)).collect();
    let mut events: Vec<_> = questions.iter().map(|&(reg, block)| (reg, (block, Event::Question))).collect();
    let mut defined_in = vec![None; func.reg_bound()];
    for block in func.blocks() {
        let guarded = guarded_quad(func, block).map(|quad| quad.id);
        for quad in func.quads(block).filter(|quad| end_reads || quad.op != Op::End) {
            let exposed =
                quad.uses().filter(|&reg| asked.contains(reg) && defined_in[reg.index()] != Some(block));
            events.extend(exposed.map(|reg| (reg, (block, Event::Use))));
            for &def in quad.defs.iter().filter(|&&def| asked.contains(def)) {
                if defined_in[def.index()].replace(block) != Some(block) {
                    events.push((
                        def,
                        (block, if guarded == Some(quad.id) { Event::GuardedDef } else { Event::Def }),
                    ));
                }
            }
        }
    }
    (regs, Groups::new(func.reg_bound(), &events))
}
