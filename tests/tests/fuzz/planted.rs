//! Passes that are right but for one classic mistake each. The fuzzer must catch and shrink every one.

use std::time::{Duration, Instant};

use quad_driver::fuzz::{Campaign, Feature, Features, case_seed};
use quad_driver::reduce::{Witness, shrink};
use quad_ir::{
    Callee, Cfg, Const, Effects, Function, Module, Op, Operand, Operator, Place, Quad, QuadId, Type,
};
use quad_passes::pipeline::Pipeline;
use quad_passes::{ModuleContext, ModulePass, Registry};

const MOST_CASES: u64 = 10_000;
const MOST_QUADS: usize = 15;

/// Looks at one quad of a function of the module, and perhaps edits the function.
type Mistake = fn(&Module, &Function, Quad<'_>, &mut Function) -> Option<()>;

#[derive(Clone)]
struct Planted(Mistake);

impl ModulePass for Planted {
    const NAME: &'static str = "planted";
    const SUMMARY: &'static str = "Makes a mistake";

    fn run(&self, module: &mut Module, _: &mut ModuleContext<'_>) -> Result<(), String> {
        let original = module.clone();
        for (id, func) in module.functions_mut() {
            let before = original.body(id).ok_or("a body is missing")?;
            for quad in before.all_quads() {
                if func.has_quad(quad.id) {
                    self.0(&original, before, quad, func);
                }
            }
        }
        Ok(())
    }
}

/// The pipeline has sound passes on both sides, so that naming the wrong one means something.
fn campaign(mistake: Mistake) -> Campaign {
    let registry = Registry::builtin().module_pass(Planted(mistake));
    Campaign::new(Pipeline::parse("sccp,simplify-cfg,planted,dse", &registry).unwrap())
}

/// A mistake that needs no objects or exceptions shows sooner in programs without them.
fn assert_caught(mistake: Mistake) {
    let features = Features::ALL.without(&[Feature::Objects, Feature::Exceptions]);
    assert_caught_by(&Campaign { features, ..campaign(mistake) }, MOST_CASES);
}

fn assert_caught_within(cases: u64, mistake: Mistake) {
    assert_caught_by(&campaign(mistake), cases);
}

fn assert_caught_by(campaign: &Campaign, cases: u64) {
    let failure = (0..cases).map(|index| case_seed(0, index)).find_map(|seed| {
        let symptom = campaign.run_case(seed).result?.err()?;
        Some((seed, *symptom))
    });
    let (seed, symptom) = failure.expect("the fuzzer catches the mistake");
    let (trial, witness) = (campaign.trial(seed), Witness { module: campaign.program(seed), symptom });
    let witness = shrink(trial, witness, Instant::now() + Duration::from_secs(600));
    println!("case {}, {} quads: {}\n{}", seed >> 32, witness.size(), witness.symptom, witness.text());
    assert!(witness.size() <= MOST_QUADS);
    assert_eq!(trial.culprit(&witness.module, &witness.symptom).unwrap().pass, "planted");
}

/// The quads after `quad` in its block.
fn following<'f>(func: &'f Function, quad: Quad<'_>) -> impl Iterator<Item = Quad<'f>> + Clone + use<'f> {
    std::iter::successors(func.next_quad(quad.id), |&id| func.next_quad(id)).map(|id| func.quad(id))
}

fn assigns(quad: Quad<'_>, operands: &[Operand]) -> bool {
    quad.defs.iter().any(|&reg| operands.contains(&reg.into()))
}

/// The first later quad that `is_wanted`, if `kept` stay the same and nothing before it is a barrier.
fn later<'f>(
    func: &'f Function,
    quad: Quad<'_>,
    kept: &[Operand],
    is_barrier: impl Fn(Quad<'_>) -> bool,
    is_wanted: impl Fn(Quad<'_>) -> bool,
) -> Option<Quad<'f>> {
    following(func, quad)
        .find(|&it| is_wanted(it) || is_barrier(it) || assigns(it, kept))
        .filter(|&it| is_wanted(it))
}

fn is_call(quad: Quad<'_>) -> bool {
    quad.op.callee().is_some()
}

fn is_division(func: &Function, quad: Quad<'_>) -> bool {
    quad.op == Op::Compute(Operator::Div) && func.type_of(quad.operands[0]).is_integer()
}

fn is_unused(func: &Function, quad: Quad<'_>) -> bool {
    func.all_quads().all(|reader| reader.uses().all(|reg| !quad.defs.contains(&reg)))
}

/// The branch that alone leads to the block of `quad`, if nothing before `quad` there does anything much.
fn guard_of(func: &Function, quad: Quad<'_>) -> Option<QuadId> {
    let block = func.block_of(quad.id);
    let guard = func.terminator(Cfg::new(func).sole_predecessor(block)?);
    (func.first_quad(block) == Some(quad.id) && matches!(guard.op, Op::Branch { .. })).then_some(guard.id)
}

fn fold(
    func: &Function,
    quad: Quad<'_>,
    edited: &mut Function,
    operator: Operator,
    result: fn(i64, i64) -> i64,
) -> Option<()> {
    (quad.op == Op::Compute(operator)).then_some(())?;
    let value = result(func.integer(quad.operands[0])?, func.integer(quad.operands[1])?);
    let value = edited.literal(Const::integer(func.type_of(quad.operands[0]), value));
    edited.replace_with_copy(quad.id, value);
    Some(())
}

#[test]
fn copy_whose_source_was_overwritten() {
    assert_caught(|_, func, quad, edited| {
        let (target, source) = quad.as_copy()?;
        let reader = later(func, quad, &[target.into()], |_| false, |it| it.uses().any(|reg| reg == target))?;
        edited.rewrite_uses(reader.id, |reg| if reg == target { source } else { reg.into() });
        Some(())
    });
}

#[test]
fn cell_kept_across_a_store_through_an_alias() {
    assert_caught(|_, func, quad, edited| {
        let (Op::Store, &[object, index, value]) = (quad.op, quad.operands) else { return None };
        let is_barrier = |it: Quad<'_>| is_call(it) || it.op == Op::Store && it.operands[0] == object;
        let load = later(func, quad, quad.operands, is_barrier, |it| {
            it.op == Op::Load && it.operands == [object, index]
        })?;
        edited.replace_with_copy(load.id, value);
        Some(())
    });
}

#[test]
fn comparison_folded_without_wrapping() {
    assert_caught(|_, func, quad, edited| {
        let (Op::Compute(Operator::Add), &[base, amount]) = (quad.op, quad.operands) else { return None };
        let sum = quad.def().filter(|&sum| func.integer(amount) > Some(0) && base != sum.into())?.into();
        let compares = |it: Quad<'_>| it.operands == [sum, base] || it.operands == [base, sum];
        let test = later(func, quad, &[sum, base], |_| false, compares)?;
        let holds = match test.op {
            Op::Compute(Operator::Gt | Operator::Ge) => test.operands[0] == sum,
            Op::Compute(Operator::Lt | Operator::Le) => test.operands[1] == sum,
            _ => return None,
        };
        edited.replace_with_copy(test.id, Operand::bool(holds));
        Some(())
    });
}

#[test]
fn division_rounded_down() {
    assert_caught(|_, func, quad, edited| {
        let divisor = func
            .integer(*quad.operands.last()?)
            .filter(|&it| is_division(func, quad) && it > 1 && it.count_ones() == 1)?;
        let shift = edited.literal(Const::integer(func.type_of(quad.operands[0]), divisor.ilog2().into()));
        edited.replace(quad.id, Op::Compute(Operator::Shr), quad.defs, &[quad.operands[0], shift]);
        Some(())
    });
}

#[test]
fn crash_on_a_constant_division_by_zero() {
    assert_caught(|_, func, quad, edited| fold(func, quad, edited, Operator::Div, i64::wrapping_div));
}

#[test]
fn division_rewritten_wrongly_at_the_minimum() {
    assert_caught(|_, func, quad, edited| {
        let divisor = func
            .integer(*quad.operands.last()?)
            .filter(|it| is_division(func, quad) && (-100..-1).contains(it))?;
        let ty = func.type_of(quad.operands[0]);
        let (negated, positive) = (edited.add_reg(ty), edited.literal(Const::integer(ty, -divisor)));
        edited.insert(Place::Before(quad.id), Op::Compute(Operator::Neg), &[negated], &quad.operands[..1]);
        edited.replace(quad.id, quad.op, quad.defs, &[negated.into(), positive]);
        Some(())
    });
}

#[test]
fn equal_floats_substituted() {
    assert_caught(|_, func, quad, edited| {
        let guard = func.quad(guard_of(func, quad)?);
        let Op::Branch { test: Operator::Eq, targets: [yes, no] } = guard.op else { return None };
        let &[first, second] = guard.operands else { return None };
        (func.block_of(quad.id) == yes && yes != no).then_some(())?;
        edited.rewrite_uses(quad.id, |reg| if first == reg.into() { second } else { reg.into() });
        Some(())
    });
}

#[test]
fn float_taken_to_equal_itself() {
    assert_caught(|_, _, quad, edited| {
        (quad.op == Op::Compute(Operator::Eq) && quad.operands[0] == quad.operands[1])
            .then(|| edited.replace_with_copy(quad.id, Operand::bool(true)))
    });
}

#[test]
fn float_comparison_negated() {
    assert_caught(|_, _, quad, edited| {
        let Op::Branch { test, targets: [yes, no] } = quad.op else { return None };
        edited.set_op(quad.id, Op::Branch { test: test.negated(Type::INT)?, targets: [no, yes] });
        Some(())
    });
}

#[test]
fn loads_merged_across_a_call() {
    assert_caught(|_, func, quad, edited| {
        let value = quad
            .def()
            .filter(|_| matches!(quad.op, Op::Load | Op::GetGlobal(_)) && !assigns(quad, quad.operands))?;
        let kept = [quad.operands, &[value.into()]].concat();
        let is_store = |it: Quad<'_>| matches!(it.op, Op::Store | Op::SetGlobal(_));
        let again =
            later(func, quad, &kept, is_store, |it| it.op == quad.op && it.operands == quad.operands)?;
        edited.replace_with_copy(again.id, value);
        Some(())
    });
}

#[test]
fn allocations_merged() {
    assert_caught(|_, func, quad, edited| {
        let object = quad.def().filter(|_| quad.op == Op::Alloc)?;
        let is_alike = |it: Quad<'_>| {
            it.op == Op::Alloc
                && it.operands == quad.operands
                && func.type_of(it.defs[0]) == func.type_of(object)
        };
        edited.replace_with_copy(later(func, quad, &[object.into()], |_| false, is_alike)?.id, object);
        Some(())
    });
}

/// Drops a store that a later one overwrites, unless `is_barrier` says that something between them looks.
fn drop_overwritten(
    func: &Function,
    quad: Quad<'_>,
    edited: &mut Function,
    is_barrier: impl Fn(Quad<'_>) -> bool,
) -> Option<()> {
    matches!(quad.op, Op::Store | Op::SetGlobal(_)).then_some(())?;
    let (_, place) = quad.operands.split_last()?;
    later(func, quad, place, is_barrier, |it| it.op == quad.op && it.operands.starts_with(place))?;
    edited.remove(quad.id);
    Some(())
}

#[test]
fn store_dropped_that_an_alias_reads() {
    assert_caught(|module, func, quad, edited| {
        drop_overwritten(func, quad, edited, |it| match it.op {
            Op::Load => it.operands[0] == quad.operands[0],
            _ => func.effects(it, &module.decls).intersects(Effects::READS | Effects::MAY_LEAVE),
        })
    });
}

#[test]
fn store_dropped_that_a_callee_reads() {
    assert_caught(|module, func, quad, edited| {
        let looks =
            |it: Quad<'_>| func.effects(it, &module.decls).intersects(Effects::READS | Effects::MAY_LEAVE);
        drop_overwritten(func, quad, edited, |it| !is_call(it) && looks(it))
    });
}

#[test]
fn store_dropped_that_a_trap_shows() {
    assert_caught(|module, func, quad, edited| {
        drop_overwritten(func, quad, edited, |it| func.effects(it, &module.decls).intersects(Effects::READS))
    });
}

#[test]
fn store_dropped_that_a_later_loop_reads() {
    assert_caught(|_, func, quad, edited| {
        let object = *quad.operands.first().filter(|_| quad.op == Op::Store)?;
        let is_in_loop = |quad: Quad<'_>| {
            let home = func.block_of(quad.id);
            let mut reached = func.successors(home).to_vec();
            for index in 0.. {
                let Some(&block) = reached.get(index) else { break };
                let new: Vec<_> = func.successors(block).iter().filter(|it| !reached.contains(it)).collect();
                reached.extend(new);
            }
            reached.contains(&home)
        };
        let is_harmless = |it: Quad<'_>| match it.op {
            Op::Load => func.block_of(it.id) != func.block_of(quad.id) && is_in_loop(it),
            Op::Store => it.operands[2] != object,
            op => op == Op::Free,
        };
        let mut origins = func.all_quads().filter(|&it| assigns(it, &[object])).peekable();
        let is_local = origins.peek().is_some()
            && origins.all(|it| it.op == Op::Alloc)
            && !func.params().contains(&object.reg()?);
        let mut users = func.all_quads().filter(|it| it.operands.contains(&object));
        (is_local && is_in_loop(quad) && users.all(is_harmless)).then(|| edited.remove(quad.id))
    });
}

#[test]
fn unused_division_dropped() {
    assert_caught(|_, func, quad, edited| {
        (is_division(func, quad) && is_unused(func, quad)).then(|| edited.remove(quad.id))
    });
}

#[test]
fn endless_call_dropped() {
    assert_caught(|module, func, quad, edited| {
        let Op::Call(Callee::Direct(callee)) = quad.op else { return None };
        let callee = module.body(callee)?;
        let is_quiet = callee.all_quads().all(|it| !callee.effects(it, &module.decls).is_observable());
        let is_guarded = matches!(func.op(func.next_quad(quad.id)?), Op::Catch(_));
        (is_quiet && !is_guarded && is_unused(func, quad)).then(|| edited.remove(quad.id))
    });
}

#[test]
fn division_hoisted_above_its_guard() {
    assert_caught(|_, func, quad, edited| {
        let guard = guard_of(func, quad).filter(|_| is_division(func, quad))?;
        let quotient = edited.add_reg(func.type_of(quad.defs[0]));
        edited.insert(Place::Before(guard), quad.op, &[quotient], quad.operands);
        edited.replace_with_copy(quad.id, quotient);
        Some(())
    });
}

#[test]
fn store_hoisted_out_of_a_conditional() {
    assert_caught(|_, func, quad, edited| {
        matches!(quad.op, Op::SetGlobal(_)).then_some(())?;
        edited.move_quad(quad.id, Place::Before(guard_of(func, quad)?));
        Some(())
    });
}

#[test]
fn trap_moved_before_a_print() {
    assert_caught(|_, func, quad, edited| {
        let next =
            following(func, quad).next().filter(|&it| quad.op == Op::Print && is_division(func, it))?;
        (!assigns(next, quad.operands)).then(|| edited.move_quad(next.id, Place::Before(quad.id)))
    });
}

#[test]
fn escaped_allocation_taken_as_private() {
    assert_caught(|_, func, quad, edited| {
        let object = quad.def().filter(|_| quad.op == Op::Alloc)?;
        let users = func
            .all_quads()
            .filter(|it| it.uses().any(|reg| reg == object) || it.defs == [object] && it.id != quad.id);
        users
            .clone()
            .all(|it| matches!(it.op, Op::Store | Op::Free | Op::Call(_)) && !it.defs.contains(&object))
            .then_some(())?;
        for store in users.filter(|it| it.op == Op::Store && it.operands[0] == object.into()) {
            if edited.has_quad(store.id) {
                edited.remove(store.id);
            }
        }
        Some(())
    });
}

#[test]
fn swap_done_with_two_copies() {
    assert_caught(|_, func, quad, edited| {
        let mut copies = following(func, quad);
        let ((saved, first), (target, second), last) =
            (quad.as_copy()?, copies.next()?.as_copy()?, copies.next()?);
        let is_swap = first == target.into() && last.as_copy()? == (second.reg()?, saved.into());
        is_swap.then(|| edited.set_operand(last.id, 0, first))
    });
}

#[test]
fn unset_register_copied() {
    assert_caught(|_, func, quad, edited| {
        let (guard, read) = (guard_of(func, quad)?, quad.uses().next().filter(|_| quad.op != Op::End)?);
        let copy = edited.add_reg(func.type_of(read));
        edited.insert(Place::Before(guard), Op::Copy, &[copy], &[read.into()]);
        edited.rewrite_uses(quad.id, |reg| if reg == read { copy } else { reg });
        Some(())
    });
}

#[test]
fn store_sunk_past_a_throw() {
    assert_caught_within(1000, |module, func, quad, edited| {
        // Everything else that could tell the difference stops it, so only a handler or the caller can.
        let effects = |it: Quad<'_>| func.effects(it, &module.decls);
        let is_barrier = |it: Quad<'_>| !effects(it).is_empty() || it.op.is_terminator();
        let only_throws = |it: Quad<'_>| effects(it) == Effects::MAY_THROW && !it.op.is_terminator();
        let thrower =
            later(func, quad, quad.operands, is_barrier, only_throws).filter(|_| quad.op.is_store())?;
        (effects(quad).intersection(Effects::MAY_LEAVE).is_empty() && !assigns(thrower, quad.operands))
            .then_some(())?;
        let next = match func.is_guarded(thrower.id) {
            true => func.first_quad(func.successors(func.block_of(thrower.id))[0])?,
            false => func.next_quad(thrower.id)?,
        };
        let home = func.block_of(next);
        (home == func.block_of(quad.id) || Cfg::new(func).sole_predecessor(home).is_some())
            .then(|| edited.move_quad(quad.id, Place::Before(next)))
    });
}

#[test]
fn field_shared_across_a_store_to_a_subtype() {
    assert_caught_within(1000, |module, func, quad, edited| {
        let (Op::GetField(read), Some(value)) = (quad.op, quad.def()) else { return None };
        let is_subtype = |owner| module.decls.ancestors(owner).skip(1).any(|above| above == read.owner);
        let is_barrier = |it: Quad<'_>| match it.op {
            Op::SetField(written) => !is_subtype(written.owner),
            _ => is_call(it),
        };
        let is_same = |it: Quad<'_>| {
            matches!(it.op, Op::GetField(again) if (again.index, again.signed) == (read.index, read.signed))
                && it.operands == quad.operands
                && func.type_of(it.defs[0]) == func.type_of(value)
        };
        (!assigns(quad, quad.operands)).then_some(())?;
        let again = later(func, quad, &[quad.operands[0], value.into()], is_barrier, is_same)?;
        edited.replace_with_copy(again.id, value);
        Some(())
    });
}

#[test]
fn failing_cast_removed() {
    assert_caught_within(1000, |_, func, quad, edited| {
        (matches!(quad.op, Op::Cast(..)) && is_unused(func, quad)).then(|| edited.remove(quad.id))
    });
}
