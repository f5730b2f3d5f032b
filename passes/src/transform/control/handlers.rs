//! The part of `simplify-cfg` that trims the edges to handlers.
//!
//! ```text
//!    x = call pure() catch H    =>       x = call pure()
//!    throw Bad(x) catch H                v = x
//! H: v = caught Bad
//!    return v                            return v
//! ```
//!
//! An edge goes if no exception can take it: the quad cannot throw, it throws something else, or an earlier
//! handler takes all that this one would. A handler that only throws its exception again is passed over, since
//! the exception arrives at the same place unchanged. A `throw` whose handler is certain assigns the payload and
//! jumps past the `caught`, unless the exception itself is wanted there.
//!
//! Nothing is assumed about a handler that has no `caught`.

use quad_ir::{
    Block, Declarations, Effects, EntitySet, Function, Handles, Heap, Op, Operand, Place, Quad, Reg, TagId,
    Type,
};
use smallvec::SmallVec;

use crate::analysis::Locals;
use crate::{Budget, Context};

type Handlers = SmallVec<[Block; 4]>;

/// Trims the handlers of each of `blocks`, which are in layout order.
pub(super) fn trim(func: &mut Function, cx: &mut Context<'_>, blocks: &[Block]) {
    forget_unread_exceptions(func, cx, blocks);
    let locals = cx.analysis::<Locals>(func);
    let longest = cx.budget(64, "a very long list of handlers is left as it is");
    // Outer handlers mostly come later, so going up the layout passes over a whole chain of them.
    for &block in blocks.iter().rev() {
        if func.handlers(block).is_empty() || drop_idle_catch(func, cx, block) {
            continue;
        }
        if longest.allows(func.handlers(block).len()) {
            let thrown = Thrown::by(func, func.terminator(block));
            let mut handlers = Handlers::from_slice(func.handlers(block));
            skip_rethrow(func, cx, block, &locals, &longest, &mut handlers);
            drop_unreachable(func, cx, block, thrown, &mut handlers);
            set_handlers(func, block, &handlers);
        }
    }
}

/// Makes a jump of each `throw` that is sure of its handler.
pub(super) fn shortcut_throws(func: &mut Function, cx: &mut Context<'_>) {
    let is_local = |&block: &Block| {
        let thrown = || Thrown::by(func, func.terminator(block));
        func.handlers(block).first().is_some_and(|&handler| can_jump(func, cx, thrown(), handler))
    };
    // This splits handlers, so it goes by the quad: a `throw` may be in one of them.
    let throws: Vec<_> = func.blocks().filter(is_local).map(|block| func.terminator(block).id).collect();
    for throw in throws {
        make_jump(func, cx, func.block_of(throw));
    }
}

fn handles(func: &Function, handler: Block) -> Option<Handles> {
    if let Op::Caught(handles) = func.landing(handler)?.op { Some(handles) } else { None }
}

/// The `exnref` that a `caught` defines after the payload, if any.
fn exception(caught: Quad<'_>, decls: &Declarations) -> Option<Reg> {
    let payload = match caught.op {
        Op::Caught(Handles::Any) => 0,
        Op::Caught(Handles::Tag(tag)) => decls.signatures[decls.tags[tag].signature].params.len(),
        _ => return None,
    };
    caught.defs.get(payload).copied()
}

fn forget_unread_exceptions(func: &mut Function, cx: &Context<'_>, blocks: &[Block]) {
    let mut is_read = EntitySet::with_capacity(func.reg_bound());
    is_read.extend(func.all_quads().flat_map(|quad| quad.uses()));
    for &block in blocks {
        if let Some(caught) = func.landing(block)
            && exception(caught, cx.decls()).is_some_and(|reg| !is_read.contains(reg))
        {
            let (id, op, payload) = (caught.id, caught.op, caught.defs[..caught.defs.len() - 1].to_vec());
            func.replace(id, op, &payload, &[]);
        }
    }
}

/// Makes a `catch` a jump if what it guards cannot throw, and says whether it did.
fn drop_idle_catch(func: &mut Function, cx: &mut Context<'_>, block: Block) -> bool {
    let last = func.terminator(block);
    let guarded = func.previous_quad(last.id);
    let may_throw = |id| cx.own_effects(func, func.quad(id)).contains(Effects::MAY_THROW);
    let is_idle = matches!(last.op, Op::Catch(_)) && !guarded.is_some_and(may_throw);
    if is_idle {
        cx.explain(func, guarded.unwrap_or(last.id), |_| "this cannot throw; removed its `catch`".to_owned());
        cx.count("handler edges removed", func.handlers(block).len());
        set_handlers(func, block, &[]);
    }
    is_idle
}

/// Puts the handlers of a last handler that only throws again in its place, if no other exception would meet them.
fn skip_rethrow(
    func: &Function,
    cx: &mut Context<'_>,
    block: Block,
    locals: &Locals,
    longest: &Budget,
    handlers: &mut Handlers,
) {
    let only_rethrows = |handler: Block| {
        let Some(caught) = func.landing(handler) else { return false };
        let last = func.terminator(handler);
        func.next_quad(caught.id) == Some(last.id)
            && matches!(last.op, Op::Throw(tag, _) if tag.is_none())
            && exception(caught, cx.decls()).is_some_and(|reg| last.operands == [reg.into()])
            && caught.defs.iter().all(|&def| locals.contains(def))
            && longest.allows(func.handlers(handler).len())
            && !func.handlers(handler).contains(&handler)
    };
    let Some(at) = handlers.iter().position(|&handler| only_rethrows(handler)) else { return };
    let (handler, outer) = (handlers[at], func.handlers(handlers[at]));
    if handles(func, handler) == Some(Handles::Any) || handlers[at + 1..] == *outer {
        cx.explain(func, func.terminator(block).id, |show| {
            format!("`{}` only throws the exception again; passed over it", show.block(handler))
        });
        cx.count("handler edges removed", 1);
        handlers.truncate(at);
        handlers.extend_from_slice(outer);
    }
}

/// What is known of an exception.
#[derive(Clone, Copy)]
enum Thrown {
    Unknown,
    Tagged(TagId),
    /// It is a reference of this type, which is not null: an object or an `exnref`.
    Value(Type),
}

impl Thrown {
    fn by(func: &Function, terminator: Quad<'_>) -> Thrown {
        let Op::Throw(tag, _) = terminator.op else { return Thrown::Unknown };
        match tag.expand().ok_or_else(|| func.type_of(terminator.operands[0])) {
            Ok(tag) => Thrown::Tagged(tag),
            Err(ty) if ty.is_nullable() => Thrown::Unknown,
            Err(ty) => Thrown::Value(ty),
        }
    }

    /// All that a handler takes.
    fn taken_by(handles: Handles, decls: &Declarations) -> Thrown {
        match handles {
            Handles::Any => Thrown::Unknown,
            Handles::Tag(tag) => Thrown::Tagged(tag),
            Handles::Instance(id) => Thrown::Value(decls.reference_to(id, false)),
        }
    }

    /// Whether a handler takes it, if that is certain.
    fn is_taken(self, handles: Handles, decls: &Declarations) -> Option<bool> {
        let is_imported = |tag: TagId| decls.tags[tag].import.is_some();
        match (self, handles) {
            (_, Handles::Any) => Some(true),
            (Thrown::Tagged(a), Handles::Tag(b)) if a == b => Some(true),
            (Thrown::Tagged(a), Handles::Tag(b)) => (!(is_imported(a) && is_imported(b))).then_some(false),
            (Thrown::Value(ty), Handles::Instance(id)) => {
                let class = decls.reference_to(id, false);
                let overlap = decls.common_subtype(ty, class)?;
                (overlap == ty)
                    .then_some(true)
                    .or((overlap.as_managed()?.heap == Heap::Bottom).then_some(false))
            }
            _ => None,
        }
    }
}

fn drop_unreachable(
    func: &Function,
    cx: &mut Context<'_>,
    block: Block,
    thrown: Thrown,
    handlers: &mut Handlers,
) {
    let decls = cx.decls();
    let mut earlier: SmallVec<[Handles; 4]> = SmallVec::new();
    handlers.retain(|&mut handler| {
        let Some(own) = handles(func, handler) else { return true };
        let takes = |thrown: Thrown, handles| thrown.is_taken(handles, decls) == Some(true);
        let is_shadowed =
            earlier.iter().any(|&it| takes(thrown, it) || takes(Thrown::taken_by(own, decls), it));
        let is_reachable = !is_shadowed && thrown.is_taken(own, decls) != Some(false);
        if is_reachable {
            earlier.push(own);
        } else {
            cx.explain(func, func.terminator(block).id, |show| {
                format!("no exception from here can reach `{}`; removed the edge", show.block(handler))
            });
            cx.count("handler edges removed", 1);
        }
        is_reachable
    });
}

/// Gives the `throw`, `catch` or jump that ends `block` these handlers.
pub(crate) fn set_handlers(func: &mut Function, block: Block, handlers: &[Block]) {
    if func.handlers(block) == handlers {
        return;
    }
    let (id, first) = (func.terminator(block).id, func.successors(block).first().copied());
    let op = match (func.op(id), first) {
        (Op::Throw(tag, _), _) => Op::Throw(tag, func.add_jump_table(handlers.to_vec())),
        (_, Some(next)) if handlers.is_empty() => Op::Jump(next),
        _ => Op::Catch(func.add_jump_table(first.iter().chain(handlers).copied().collect())),
    };
    func.set_op(id, op);
}

/// Whether `handler` surely takes what a `throw` throws, and wants only what that has at hand.
fn can_jump(func: &Function, cx: &Context<'_>, thrown: Thrown, handler: Block) -> bool {
    let Some((caught, own)) = func.landing(handler).zip(handles(func, handler)) else { return false };
    let wants_exception = exception(caught, cx.decls()).is_some();
    thrown.is_taken(own, cx.decls()) == Some(true)
        && match thrown {
            Thrown::Unknown => false,
            Thrown::Value(ty) if ty.with_null(true) == Type::EXNREF => {
                !wants_exception || cx.costs().exceptions_are_values
            }
            _ => !wants_exception,
        }
}

fn make_jump(func: &mut Function, cx: &mut Context<'_>, block: Block) {
    let (throw, handler) = (func.terminator(block), func.handlers(block)[0]);
    cx.explain(func, throw.id, |show| format!("`{}` always takes this; made a jump", show.block(handler)));
    cx.count("throws made jumps", 1);
    let caught = func.landing(handler).expect("only such a handler is certain");
    let moves: Vec<(Reg, Operand)> =
        caught.defs.iter().copied().zip(throw.operands.iter().copied()).collect();
    let (throw, first) = (throw.id, func.next_quad(caught.id).expect("a block has a terminator"));

    // One of the values may be in the register that another goes to.
    let mut stage = |value: Operand| {
        let temporary = func.add_reg(func.type_of(value));
        func.insert(Place::Before(throw), Op::Copy, &[temporary], &[value]);
        temporary.into()
    };
    let is_parallel = moves.len() > 1;
    let moves =
        Vec::from_iter(moves.iter().map(|&(reg, it)| (reg, if is_parallel { stage(it) } else { it })));
    let target = if let Op::Jump(target) = func.op(first) { target } else { func.split_block(first) };
    for (reg, value) in moves {
        func.insert(Place::Before(throw), Op::Copy, &[reg], &[value]);
    }
    func.replace(throw, Op::Jump(target), &[], &[]);
}
