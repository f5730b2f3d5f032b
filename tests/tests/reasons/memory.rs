//! What passes say of loads, stores and objects, against the addresses that runs touch.

use quad_ir::interp::Value;
use quad_ir::{Op, Operator, Quad};
use quad_passes::analysis::{Reach, Regions};
use quad_passes::textbook::{Chains, Definition};

use crate::claim::{Claim, given};
use crate::runs::{Event, integer, same};
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    // dse
    ("`{}` is overwritten on {} before anything can read it; removed", |c| {
        is_replaced(c, Op::is_store, true)
    }),
    ("`{}` is freed on {} before anything can read it; removed", |c| {
        is_replaced(c, |op| op == Op::Free, true)
    }),
    (
        "`{}` is overwritten on {}, or on another line on other paths, before anything can read it; removed",
        |c| is_replaced(c, Op::is_store, false),
    ),
    ("`{}` is freed on {}, or on another line on other paths, before anything can read it; removed", |c| {
        is_replaced(c, |op| op == Op::Free, false)
    }),
    ("`{}` stores to a private cell that no needed load reads afterwards; removed", |c| {
        given(is_private(c), is_unread(c, |event| !c.is_removed(event.quad)))
    }),
    ("`{}` frees an object that nothing needs; removed with it", |c| {
        c.in_runs(|call, at| {
            let made_it = |event: &&Event| {
                c.func().op(event.quad) == Op::Alloc && event.result() == call.events[at].operands[0].as_ref()
            };
            Some(is_private(c) && c.is_removed(call.events[..at].iter().rfind(made_it)?.quad))
        })
    }),
    // The value passes
    ("`{}` stores what is there already; removed", |c| {
        c.in_runs(|call, at| {
            let (store, address) = (&call.events[at], call.events[at].address(c.func())?);
            let is_there = |event: &&Event| {
                event.address(c.func()).is_some_and(|it| it.covers(&address) && address.covers(&it))
            };
            let content = match call.events[..at].iter().rfind(is_there) {
                Some(last) => Some(last.result().or(last.operands.last()?.as_ref())?),
                None => call.events[..at].iter().find_map(|event| event.first_content(c.func(), &address)),
            };
            let stored = store.operands.last()?.as_ref()?;
            Some(content.is_some_and(|content| same(content, stored)))
        })
    }),
    ("adding {} to the address of `{}` cannot wrap; made an offset", |c| {
        c.each_time(|event| {
            let Value::Const(sum) = event.operands[0].as_ref()? else { return None };
            Some(sum.bits() >= c.number(0) as u64)
        })
    }),
    ("the stored bits are the same without the last operation; skipped it", |c| {
        let width = match c.quad().op {
            Op::LinearStore(access) => Some(access.width),
            op => op.member().and_then(|member| c.module.decls.field(member).packing),
        };
        let (Some(width), last) = (width, c.quad().operands.len() - 1) else { return Some(false) };
        let inner =
            c.after().has_quad(c.quad().id).then(|| c.after().quad(c.quad().id).operands[last].reg())??;
        c.in_runs(|call, at| {
            match (call.value(c.func(), inner, at)?, call.events[at].operands[last].as_ref()?) {
                (Value::Const(new), Value::Const(old)) => {
                    Some((new.bits() ^ old.bits()).trailing_zeros() >= 8 * width.bytes())
                }
                _ => Some(false),
            }
        })
    }),
    // promote
    ("`{}` is private and only indexed by literals; kept in registers", |c| {
        Some(users(c).into_iter().all(|user| !is_indexed_by_variable(user) && !is_use_as_value(c, user)))
    }),
    ("`{}` is indexed by a variable on {}; kept", |c| {
        Some(is_user(c, c.line(1)) && is_indexed_by_variable(c.line(1)))
    }),
    ("`{}` is used as a value on {}; kept", |c| Some(is_user(c, c.line(1)) && is_use_as_value(c, c.line(1)))),
    ("`{}` has a managed reference in an untyped cell on {}; kept", |c| {
        let access = c.line(1);
        let accessed = access.def().map_or(access.operands[access.operands.len() - 1], Into::into);
        let is_untyped = c.func().type_of(access.operands[0]).pointee().is_none();
        Some(is_user(c, access) && is_untyped && c.func().type_of(accessed).as_managed().is_some())
    }),
    ("`{}` is live at the end; kept", |c| Some(users(c).iter().any(|user| user.op == Op::End))),
    ("`{}` is read after a join that may bring another value; kept", |c| {
        let chains = c.analysis::<Chains>();
        let is_mixed = |user: &Quad<'_>| {
            user.uses().any(|reg| chains.definitions(user.id).iter().filter(|it| it.reg == reg).count() > 1)
        };
        Some(users(c).iter().any(is_mixed))
    }),
    ("`{}` has over {} cells in use; kept", |c| {
        let events =
            c.own_calls().flat_map(|call| &call.events).filter(|event| is_user(c, c.func().quad(event.quad)));
        let cells: std::collections::HashSet<_> =
            events.filter_map(|it| integer(it.operands.get(1)?.as_ref()?)).collect();
        Some(cells.len() > c.number(1))
    }),
];

fn is_private(c: &Claim<'_>) -> bool {
    c.analysis::<Regions>()
        .of(c.func(), c.quad().operands[0])
        .is_some_and(|region| region.reach == Reach::Private)
}

/// Whether no load that `counts` reads what the store wrote.
fn is_unread(c: &Claim<'_>, counts: impl Fn(&Event) -> bool) -> Verdict {
    c.in_runs(|call, at| {
        let stored = call.events[at].address(c.func())?;
        let is_load = |event: &Event| !c.func().quad(event.quad).defs.is_empty();
        let is_next = |event: &&Event| {
            event.address(c.func()).is_some_and(|it| {
                if is_load(event) { it.overlaps(&stored) && counts(event) } else { it.covers(&stored) }
            })
        };
        Some(!call.events[at + 1..].iter().find(is_next).is_some_and(is_load))
    })
}

/// Whether the cited quad comes later and covers the store, on all paths or on some.
fn is_replaced(c: &Claim<'_>, is_as_described: fn(Op) -> bool, on_all_paths: bool) -> Verdict {
    let later = c.line(1);
    let reached = c.reach(c.next(c.quad().id), |quad| quad.id != later.id);
    let is_unavoidable = reached.iter().all(|&id| !c.next(id).is_empty());
    let covers = c.in_runs(|call, at| {
        let next =
            call.events[at + 1..].iter().find(|event| [later.id, c.quad().id].contains(&event.quad))?;
        Some(next.address(c.func())?.covers(&call.events[at].address(c.func())?))
            .filter(|_| next.quad == later.id)
    });
    let holds = is_as_described(later.op) && reached.contains(&later.id) && (is_unavoidable || !on_all_paths);
    given(holds && covers != Some(false), is_unread(c, |_| true))
}

/// The quads that the result of the allocation reaches, through copies, casts and offsets.
fn users<'a>(c: &Claim<'a>) -> Vec<Quad<'a>> {
    let (chains, mut found, mut work) = (c.analysis::<Chains>(), Vec::<Quad<'_>>::new(), vec![c.quad()]);
    while let Some(source) = work.pop() {
        for user in chains.users(Definition::by(source.id, source.defs[0])).map(|id| c.func().quad(id)) {
            if c.is_reachable(user.id) && found.iter().all(|it| it.id != user.id) {
                found.push(user);
                // An object that is stored in another comes back from the reads of that, once it is in registers.
                let is_gone = |id| !c.after().has_quad(id) || c.after().op(id) == Op::Copy;
                let is_holder =
                    matches!(user.op, Op::New(_) | Op::NewArray(..) | Op::GetField(_) | Op::GetElement(_));
                work.extend((is_holder && is_gone(user.id)).then_some(user));
                work.extend(
                    matches!(user.op, Op::Copy | Op::Cast(..) | Op::Compute(Operator::Offset))
                        .then_some(user),
                );
            }
        }
    }
    found
}

fn is_user(c: &Claim<'_>, quad: Quad<'_>) -> bool {
    users(c).iter().any(|user| user.id == quad.id)
}

fn is_indexed_by_variable(quad: Quad<'_>) -> bool {
    let is_element = matches!(quad.op, Op::GetElement(_) | Op::SetElement(_));
    (is_element || matches!(quad.op, Op::Load | Op::Store | Op::Compute(Operator::Offset)))
        && !quad.operands[1].is_literal()
}

fn is_use_as_value(c: &Claim<'_>, quad: Quad<'_>) -> bool {
    let is_reference = |it: &Quad<'_>| matches!(it.op, Op::Alloc | Op::Copy | Op::Compute(Operator::Offset));
    match quad.op {
        Op::Store => {
            let chains = c.analysis::<Chains>();
            let stored = chains.definitions(quad.id).iter().filter(|it| quad.operands[2] == it.reg.into());
            let mut sources = stored.filter_map(|it| Some(c.func().quad(it.quad?))).filter(is_reference);
            sources.any(|source| source.id == c.quad().id || is_user(c, source))
        }
        op => !matches!(op, Op::Load | Op::Free | Op::Copy | Op::Compute(Operator::Offset)),
    }
}
