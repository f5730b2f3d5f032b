//! What the whole-program passes say, against the calls that runs make and a scan of every body.

use std::collections::HashSet;

use quad_ir::{Callee, Declarations, FuncId, Function, Handles, Init, Module, Op, Placement, Quad, text};
use quad_passes::Context;
use quad_passes::analysis::{CallGraph, Exposure, Loops, Summaries};
use quad_passes::textbook::{Chains, Definition};

use crate::claim::{Claim, all, given};
use crate::runs::same;
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    // const-args and dead-args
    ("every call passes {} for `{}`", |c| {
        let param = c.reg(1).unwrap();
        all(c.own_calls().map(|call| Some(c.spells(0, call.value(c.func(), param, 0)?))))
    }),
    ("`{}` always returns {} for `{}`", |c| {
        let position = c.quad().defs.iter().position(|&def| Some(def) == c.reg(2)).unwrap();
        given(
            callee(c.quad()) == Some(c.function(0)),
            c.each_time(|it| Some(c.spells(1, it.results.get(position)?.as_ref()?))),
        )
    }),
    ("`{}` does not need its parameter {}", |c| {
        let (id, func) = (c.function(0), c.module.body(c.function(0)).unwrap());
        Some(is_only_passed_on(c, id, None, func.params()[c.number(1) - 1]))
    }),
    ("no caller needs result {} of `{}`", |c| {
        let is_dropped = |(id, call): (FuncId, Quad<'_>)| {
            call.defs.get(c.number(0) - 1).is_none_or(|&def| is_only_passed_on(c, id, Some(call), def))
        };
        Some(calls_of(c.module, c.function(1)).into_iter().all(is_dropped))
    }),
    // direct-calls
    ("the target is always `{}`", |c| c.each_time(|event| Some(event.callee? == c.function(0)))),
    ("the target `{}` has another signature; left", |c| {
        let Some(Callee::Ref(expected) | Callee::Table(_, expected)) = c.quad().op.callee() else {
            return Some(false);
        };
        given(
            !c.module.decls.fits_signature(c.module.decls.functions[c.function(0)].signature, expected),
            c.each_time(|it| Some(it.callee.is_none())),
        )
    }),
    // globals
    ("`@{}` is always {}", |c| c.each_time(|event| Some(c.spells(1, event.result()?)))),
    ("`@{}` already has this value", |c| {
        let Op::SetGlobal(global) = c.quad().op else { return Some(false) };
        let quad_ir::GlobalSource::Defined(Init::Const(first)) = c.module.decls.globals[global].source else {
            return Some(false);
        };
        let events = c
            .calls
            .iter()
            .flat_map(|call| call.events.iter().map(|event| (c.module.body(call.func).unwrap(), event)));
        let stores = events.filter(|(func, event)| func.op(event.quad) == Op::SetGlobal(global));
        all(stores.map(|(_, event)| Some(same(event.operands[0].as_ref()?, &first.into()))))
    }),
    ("`@{}` is never read", |c| {
        let Op::SetGlobal(global) = c.quad().op else { return Some(false) };
        Some(
            !Exposure::new(&c.module.decls).has_global(global)
                && quads(c.module).all(|(_, quad)| quad.op != Op::GetGlobal(global)),
        )
    }),
    // dead-decls
    ("nothing that can run mentions `{}`", |c| {
        let is_named = |(id, quad): (FuncId, Quad<'_>)| {
            mentioned(&c.module.decls, quad.op).as_deref() == Some(c.parts[0]) && stays(c, id)
        };
        let has_run = c.calls.iter().any(|call| c.module.decls.functions[call.func].name == c.parts[0]);
        // With no entry at all, the runs start from every function.
        let has_entry = c.output.functions().next().is_some();
        Some(!(has_entry && has_run || quads(c.module).any(is_named)))
    }),
    ("every declaration stays, because unread parts may refer to it", |c| {
        Some(c.module.decls.is_sealed && text::print(c.module) == text::print(c.output))
    }),
    // merge-functions
    ("`{}` is the same as `{}`", are_same),
    ("`{}` is the same as `{}`, and now calls it", |c| {
        given(c.after().all_quads().any(|it| callee(it) == Some(c.function(1))), are_same(c))
    }),
    // hoist-literals
    ("`{}` is reached from a loop or a recursion; its callers now pass {} literals", |c| {
        let (id, count) =
            (c.function(0), |module: &Module| module.decls.signature(c.function(0)).params.len());
        let is_repeated = |(caller, call): (FuncId, Quad<'_>)| {
            let func = c.module.body(caller).unwrap();
            let loops = Context::new(&c.module.decls, caller, &Summaries::default(), c.settings)
                .analysis::<Loops>(func);
            let leads_here = callee(call).is_some_and(|it| it == id || callees(c.module, it).contains(&id));
            leads_here
                && (loops.of(func.block_of(call.id)).is_some() || callees(c.module, caller).contains(&caller))
        };
        Some(count(c.output) == count(c.module) + c.number(1) && quads(c.module).any(is_repeated))
    }),
    // tail-recursion
    ("only the return has to wait for this call; made a jump", |c| {
        Some(is_own_call(c) && work_after(c).is_empty())
    }),
    ("the result of this call is only accumulated, with `{}`; made a jump", |c| {
        let is_step = |op: &Op| matches!(op, Op::Compute(it) if it.text() == c.parts[0] || (it.text(), c.parts[0]) == ("-", "+"));
        Some(is_own_call(c) && !work_after(c).is_empty() && work_after(c).iter().all(is_step))
    }),
    ("there is more to do after this call; left", |c| {
        let next = c.reach(c.next(c.quad().id), |quad| matches!(quad.op, Op::Jump(_)));
        let returns_it = |quad: Quad<'_>| {
            quad.op == Op::Return
                && quad.operands.iter().map(|it| it.reg()).eq(c.quad().defs.iter().map(|&it| Some(it)))
        };
        Some(is_own_call(c) && !next.into_iter().any(|id| returns_it(c.func().quad(id))))
    }),
    ("a tail call elsewhere rules out an accumulator; left", |c| {
        Some(
            !work_after(c).is_empty()
                && c.func()
                    .all_quads()
                    .any(|it| matches!(it.op, Op::TailCall(_)) && callee(it) != Some(c.id)),
        )
    }),
    ("the accumulator has another operator; left", |c| {
        let is_accumulated =
            |call: Quad<'_>| callee(call) == Some(c.id) && callee(c.after().quad(call.id)).is_none();
        Some(!work_after(c).is_empty() && c.func().all_quads().any(is_accumulated))
    }),
    // inline
    ("`{}` is no larger than the call; inlined", |c| Some(least_size(c) <= 1 + c.quad().operands.len() / 3)),
    ("`{}` has no other call that can run; inlined", |c| Some(live_calls(c) == 1 && can_go(c))),
    ("`{}` adds no more, over all its calls, than removing it saves; inlined", |c| {
        let growth = least_size(c).saturating_sub(1 + c.quad().operands.len() / 3);
        Some(can_go(c) && growth * (live_calls(c) - 1) <= 2 + c.quad().operands.len() / 3)
    }),
    ("`{}` adds {} quads, and this call may add {}; inlined", |c| {
        Some(c.number(1) <= c.number(2) && adds_that_many(c))
    }),
    ("`{}` adds {} quads, and this call may add {}; left", |c| {
        Some(c.number(1) > c.number(2) && adds_that_many(c))
    }),
    ("`{}` takes far more work to copy than its size suggests; left", |c| {
        Some(size_with_callees(c, c.function(0)) > 12 * least_size(c))
    }),
    ("`{}` would take its caller past the size limit; left", |c| Some(size_with_callees(c, c.id) > 60)),
    ("`{}` is recursive; left", |c| Some(callees(c.module, c.function(0)).contains(&c.function(0)))),
    // trim-data
    ("`{}` starts as zeros, so {} bytes of the segment at {} go", |c| {
        let zeros = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == 0).count();
        Some(
            !is_imported(c)
                && segments(c)
                    .iter()
                    .any(|&(start, bytes)| start == Some(c.number(2)) && zeros(bytes) >= c.number(1)),
        )
    }),
    ("left the segments of `{}`: it is imported", |c| Some(is_imported(c))),
    ("left the segments of `{}`: the offset of one is not a small literal", |c| {
        Some(segments(c).iter().any(|it| it.0.is_none()))
    }),
    ("left the segments of `{}`: one is out of bounds", |c| {
        let size = c.module.decls.memories.values().find(|it| it.name == c.parts[0])?.least_bytes() as usize;
        Some(segments(c).iter().any(|(start, bytes)| start.is_some_and(|it| it + bytes.len() > size)))
    }),
    ("left the segments of `{}`: two overlap", |c| {
        let written: Vec<_> = segments(c)
            .iter()
            .filter_map(|&(start, bytes)| Some(start?..start? + bytes.len()))
            .flatten()
            .collect();
        Some(HashSet::<_>::from_iter(&written).len() < written.len())
    }),
    ("left all segments: a function in an imported table may see them half applied", |c| {
        let is_imported = |it: &Placement<_>| matches!(it, Placement::Active(table, _) if c.module.decls.tables[*table].import.is_some());
        Some(c.module.decls.segments.elements.iter().any(|segment| is_imported(&segment.placement)))
    }),
];

fn quads(module: &Module) -> impl Iterator<Item = (FuncId, Quad<'_>)> {
    module.functions().flat_map(|(id, func)| func.all_quads().map(move |quad| (id, quad)))
}

fn callee(quad: Quad<'_>) -> Option<FuncId> {
    if let Some(Callee::Direct(id)) = quad.op.callee() { Some(id) } else { None }
}

fn calls_of(module: &Module, id: FuncId) -> Vec<(FuncId, Quad<'_>)> {
    quads(module).filter(|&(_, quad)| callee(quad) == Some(id)).collect()
}

/// The functions that a chain of direct calls from `id` comes to.
fn callees(module: &Module, id: FuncId) -> HashSet<FuncId> {
    let (mut found, mut work) = (HashSet::new(), vec![id]);
    while let Some(caller) = work.pop() {
        let calls = module.body(caller).into_iter().flat_map(Function::all_quads).filter_map(callee);
        work.extend(calls.filter(|&next| found.insert(next)));
    }
    found
}

/// Whether a parameter, or a result of `call`, reaches only calls and returns, which no longer read it.
fn is_only_passed_on(c: &Claim<'_>, id: FuncId, call: Option<Quad<'_>>, reg: quad_ir::Reg) -> bool {
    let (before, after) = (c.module.body(id).unwrap(), c.output.body(id).unwrap());
    let chains =
        Context::new(&c.module.decls, id, &Summaries::default(), c.settings).analysis::<Chains>(before);
    let mut users = chains.users(Definition { reg, quad: call.map(|it| it.id) });
    users.all(|user| {
        (before.op(user) == Op::Return || before.op(user).callee().is_some())
            && after.quad(user).uses().all(|it| it != reg)
    })
}

fn mentioned(decls: &Declarations, op: Op) -> Option<String> {
    match (op, op.callee()) {
        (Op::FuncRef(id), _) | (_, Some(Callee::Direct(id))) => Some(decls.functions[id].name.clone()),
        (Op::GetGlobal(id) | Op::SetGlobal(id), _) => Some(format!("@{}", decls.globals[id].name)),
        (Op::DataRef(id), _) => Some(format!("@{}", decls.data[id].name)),
        (Op::Caught(Handles::Tag(id)), _) => Some(decls.tags[id].name.clone()),
        (Op::Throw(tag, _), _) => Some(decls.tags[tag.expand()?].name.clone()),
        (Op::LinearLoad(access) | Op::LinearStore(access), _) => {
            Some(decls.memories[access.memory].name.clone())
        }
        (_, Some(Callee::Table(id, _))) => Some(decls.tables[id].name.clone()),
        (Op::New(id) | Op::NewArray(id, _), _) => Some(decls.types[id].name.clone()),
        _ => None,
    }
}

fn stays(c: &Claim<'_>, id: FuncId) -> bool {
    c.output.decls.function_named(&c.module.decls.functions[id].name).is_some()
}

/// Whether two functions have the same signature, and quads of the same kinds with the same literals.
fn are_same(c: &Claim<'_>) -> Verdict {
    let spell = |id: FuncId| {
        let func = c.module.body(id).unwrap();
        let literals = |quad: Quad<'_>| Vec::from_iter(quad.operands.iter().map(|&it| func.constant(it)));
        let quads =
            Vec::from_iter(func.all_quads().map(|quad| (std::mem::discriminant(&quad.op), literals(quad))));
        let signature = c.module.decls.signature(id);
        (&signature.params, &signature.results, quads)
    };
    Some(spell(c.function(0)) == spell(c.function(1)))
}

fn is_own_call(c: &Claim<'_>) -> bool {
    callee(c.quad()) == Some(c.id)
}

/// What runs between the call and the return, and has an effect or computes with its results.
fn work_after(c: &Claim<'_>) -> Vec<Op> {
    let (mut dependent, mut work, mut next) = (c.quad().defs.to_vec(), Vec::new(), c.next(c.quad().id));
    while let [id] = next[..] {
        let quad = c.func().quad(id);
        let depends = quad.uses().any(|reg| dependent.contains(&reg));
        dependent.retain(|reg| !quad.defs.contains(reg));
        dependent.extend(quad.defs.iter().filter(|_| depends));
        let is_work = depends && !matches!(quad.op, Op::Copy | Op::Return) || !c.effects(quad).is_empty();
        work.extend(is_work.then_some(quad.op));
        next = c.next(id);
    }
    work
}

/// How many calls of the callee are in functions that the outside can lead to.
fn live_calls(c: &Claim<'_>) -> usize {
    let graph = CallGraph::new(c.module);
    let roots = c.module.functions().map(|(id, _)| id).filter(|&id| graph.escapes(id));
    let live: HashSet<_> = roots.flat_map(|root| callees(c.module, root).into_iter().chain([root])).collect();
    calls_of(c.module, c.function(0)).iter().filter(|(caller, _)| live.contains(caller)).count()
}

fn can_go(c: &Claim<'_>) -> bool {
    !CallGraph::new(c.module).escapes(c.function(0))
}

/// The callee's quads that inlining cannot remove. Its own calls may be inlined to nothing.
fn least_size(c: &Claim<'_>) -> usize {
    let func = c.module.body(c.function(0)).unwrap();
    func.all_quads()
        .filter(|&quad| !func.is_implicit(quad.id) && quad.op != Op::Return && callee(quad).is_none())
        .count()
}

/// The quads of a function and of a copy of its callee for each call, up to a million.
fn size_with_callees(c: &Claim<'_>, id: FuncId) -> usize {
    let (mut size, mut work) = (0, vec![id]);
    while let Some(next) = work.pop().filter(|_| size < 1_000_000) {
        for quad in c.module.body(next).into_iter().flat_map(Function::all_quads) {
            size += 1 + quad.op.callee().map_or(0, |_| quad.operands.len() / 3);
            work.extend(callee(quad));
        }
    }
    size
}

fn adds_that_many(c: &Claim<'_>) -> bool {
    let least = least_size(c).saturating_sub(1 + c.quad().operands.len() / 3);
    (least..=size_with_callees(c, c.function(0))).contains(&c.number(1))
}

fn is_imported(c: &Claim<'_>) -> bool {
    c.module.decls.memories.values().any(|memory| memory.name == c.parts[0] && memory.import.is_some())
}

/// The offset and the bytes of each segment of the memory in the first part.
fn segments<'a>(c: &Claim<'a>) -> Vec<(Option<usize>, &'a [u8])> {
    let decls = &c.module.decls;
    let placed = decls.segments.bytes.iter().filter_map(|segment| match &segment.placement {
        Placement::Active(memory, offset) if decls.memories[*memory].name == c.parts[0] => {
            let start = if let Init::Const(start) = offset { start.as_integer() } else { None };
            Some((start.and_then(|it| it.try_into().ok()), &segment.bytes[..]))
        }
        _ => None,
    });
    placed.collect()
}
