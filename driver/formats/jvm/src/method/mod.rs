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
mod stack;

use noak::AccessFlags;
use quad_ir::{Builder, Declarations, Function, Operand, Reg};

use crate::class::{Body, Method};
use crate::damage::Result;
use crate::link::{Linker, Reference};
use blocks::Blocks;
use debug::DebugInfo;
pub use flow::Flow;

/// The state of translating one method.
struct Translator<'t, 'c> {
    build: Builder<'t>,
    linker: &'t mut Linker<'c>,
    decls: &'t Declarations,
    method: &'t Method<'c>,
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
    /// The object that a synchronized method has locked.
    lock: Option<Operand>,
}

/// Translates `method`, whose code is `body`. Its intrinsics are numbered by `linker`.
pub fn translate<'c>(
    method: &Method<'c>,
    body: &Body<'c>,
    linker: &mut Linker<'c>,
    decls: &Declarations,
) -> Result<Function> {
    let flow = &Flow::new(body, linker)?;
    let debug = &DebugInfo::read(&body.code, &linker.pool)?;
    let mut func = Function::new();
    let has_this = !method.flags.contains(AccessFlags::STATIC);
    let is_synchronized = method.flags.contains(AccessFlags::SYNCHRONIZED);
    let locals = locals::assign(&mut func, flow, debug, &method.signature.params, has_this);
    let blocks = Blocks::new(&mut func, flow, is_synchronized);
    let mut build = Builder::new(&mut func);
    build.position = debug.position(0);
    let mut translator = Translator {
        build,
        linker,
        decls,
        method,
        flow,
        debug,
        locals,
        blocks,
        stack: Vec::new(),
        index: 0,
        handlers: &[],
        lock: None,
    };
    if is_synchronized {
        translator.lock_receiver(has_this)?;
    }
    translator.translate_blocks()?;
    narrow::results(&mut func, &method.full_name, linker, decls);
    Ok(func)
}

impl Translator<'_, '_> {
    /// Starts a synchronized method, which holds the monitor of `this` or of its class until it returns.
    fn lock_receiver(&mut self, has_this: bool) -> Result<()> {
        if has_this {
            let this = self.build.func.params()[0];
            self.stack.push(this.into());
        } else {
            self.link_and_emit(Reference::Constant(self.linker.class.file.this_class().as_u16()))?;
        }
        // The code may overwrite the slot of `this`.
        let lock = self.build.func.add_reg(quad_ir::Type::REF);
        self.build.func.set_reg_name(lock, "lock");
        self.store(lock)?;
        self.lock = Some(lock.into());
        self.stack.push(lock.into());
        self.link_and_emit(Reference::MonitorEnter)
    }

    fn link_and_emit(&mut self, reference: Reference) -> Result<()> {
        let instruction = self.linker.link(reference)?;
        self.emit(&instruction)
    }
}
