//! What the reader and the writer both know of exceptions.

use quad_ir::{Block, Declarations, Function, Handles, Module, Op, Quad, Type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::notes;

/// Handlers, in the order in which they are tried.
pub type Handlers = SmallVec<[Block; 4]>;

/// Has `module` written with `try_table` and `exnref`, even if it came with the legacy `try`. Gives whether it did.
///
/// Call this before any pass runs, since passes can do more where exceptions are values.
pub fn emit_exnref(module: &mut Module) -> bool {
    notes::forget_legacy_exceptions(&mut module.decls)
}

/// What a handler catches.
pub fn handles(func: &Function, handler: Block) -> Handles {
    match func.landing(handler).map(|quad| quad.op) {
        Some(Op::Caught(handles)) => handles,
        _ => Handles::Any,
    }
}

/// Those of `handlers` that an exception can get as far as.
pub fn unshadowed(func: &Function, handlers: impl IntoIterator<Item = Block>) -> Handlers {
    let mut taken = FxHashSet::default();
    let is_open = |&handler: &Block| !taken.contains(&Handles::Any) && taken.insert(handles(func, handler));
    handlers.into_iter().filter(is_open).collect()
}

/// Adds a handler that throws what it `handles` again, to `handlers`.
pub fn add_relay(func: &mut Function, handles: Handles, payload: &[Type], handlers: &[Block]) -> Block {
    let relay = func.add_block();
    let types = payload.iter().chain([&Type::EXNREF]);
    let defs: Vec<_> = types.map(|&ty| func.add_reg(ty)).collect();
    func.push(relay, Op::Caught(handles), &defs, &[]);
    let table = func.add_jump_table(handlers.to_vec());
    func.push(relay, Op::Throw(None.into(), table), &[], &[defs[payload.len()].into()]);
    relay
}

/// The types of the values that an exception brings to a handler, apart from itself.
pub fn payload(decls: &Declarations, handles: Handles) -> &[Type] {
    match handles {
        Handles::Tag(tag) => &decls.signatures[decls.tags[tag].signature].params,
        _ => &[],
    }
}

/// Gives other handlers to a block that ends in a `throw`, a `catch` or a jump.
pub fn set_handlers(func: &mut Function, block: Block, handlers: &[Block]) {
    if func.handlers(block) == handlers {
        return;
    }
    let Quad { id, op, .. } = func.terminator(block);
    let op = match op {
        Op::Throw(tag, _) => Op::Throw(tag, func.add_jump_table(handlers.to_vec())),
        _ => Op::Catch(func.add_jump_table([&func.successors(block)[..1], handlers].concat())),
    };
    func.set_op(id, op);
}
