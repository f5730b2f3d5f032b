//! Translates a method from a stack machine to quads.
//!
//! The translator runs the code with a stack of operands in place of values. Loading a local or a
//! constant pushes its operand and emits nothing. An operation pops operands, emits a quad and pushes the
//! temporary that it defines. A store makes that quad define the local instead, so `x = a + b` is one quad.
//!
//! A quad that may throw inside a `try` ends its block with a catch. A store that follows is then in
//! another block, and is a copy: the handler sees the local's old value, as it does in Java.

mod blocks;
mod debug;
mod emit;
mod flow;
mod locals;
mod narrow;
mod objects;
mod stack;
mod types;

use noak::AccessFlags;
use quad_ir::{Block, Builder, Function, Operand, QuadId, Reg, Signature, Type};

use crate::bytecode::Instruction;
use crate::class::{Body, Key, Method};
use crate::damage::Result;
use crate::descriptor::result_letter;
use crate::link::Linker;
use blocks::Blocks;
use debug::DebugInfo;
pub use flow::Flow;
pub use narrow::Narrowing;
pub use types::cast_operands;

/// The state of translating one method.
struct Translator<'t, 'c> {
    build: Builder<'t>,
    linker: &'t mut Linker<'c>,
    /// The type of the method's result, and the first letter of its descriptor.
    result: Option<Type>,
    result_letter: Option<char>,
    flow: &'t Flow,
    debug: &'t DebugInfo<'c>,
    /// The register of the local that each instruction accesses.
    locals: Vec<Option<Reg>>,
    blocks: Blocks,
    stack: Vec<Operand>,
    /// The instruction being translated.
    index: usize,
    /// The clauses that it may throw to.
    handlers: &'t [usize],
    /// The object that a synchronized method has locked, and the handler that releases it.
    lock: Option<(Operand, Block)>,
    /// The register of `this`, unless the code assigns it.
    this: Option<Reg>,
    /// The first letter of the descriptor of what quads give, store or return, in the order of their making.
    letters: Vec<(QuadId, char)>,
}

/// Translates `method`, whose code is `body`. Its intrinsics are numbered by `linker`.
pub fn translate<'c>(
    (name, descriptor): &Key<'c>,
    method: &Method<'c>,
    body: &Body<'c>,
    signature: &Signature,
    linker: &mut Linker<'c>,
) -> Result<Function> {
    let flow = &Flow::new(name, body, linker)?;
    let debug = &DebugInfo::read(&body.code, &linker.pool)?;
    let mut func = Function::new();
    let has_this = !method.flags.contains(AccessFlags::STATIC);
    let is_synchronized = method.flags.contains(AccessFlags::SYNCHRONIZED);
    let locals = locals::assign(&mut func, flow, debug, &signature.params, has_this);
    let blocks = Blocks::new(&mut func, flow, is_synchronized);
    let assigns_this = flow.instructions.iter().any(|it| matches!(it, Instruction::Store(_, 0)));
    let this = func.params().first().copied().filter(|_| has_this && !assigns_this);
    let mut build = Builder::new(&mut func);
    build.position = debug.position(0);
    let mut translator = Translator {
        build,
        linker,
        result: signature.results.first().copied(),
        result_letter: result_letter(descriptor),
        flow,
        debug,
        locals,
        blocks,
        stack: Vec::new(),
        index: 0,
        handlers: &[],
        lock: None,
        this,
        letters: Vec::new(),
    };
    if is_synchronized {
        translator.lock_receiver(has_this)?;
    }
    translator.translate_blocks()?;
    translator.release_on_exception()?;
    let letters = translator.letters;
    types::infer(&mut func, signature, linker);
    narrow::insert(&mut func, &letters, linker);
    Ok(func)
}
