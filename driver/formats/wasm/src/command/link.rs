//! Copies the parts of the runtime that a program needs into its module.

use std::sync::LazyLock;

use quad_ir::{
    Callee, Const, DataId, Declarations, EntityRef, FuncId, Function, GlobalId, GlobalSource, Init,
    Intrinsic, MemoryId, Module, Op, Origin, SecondaryMap, text,
};

const SOURCE: &str = concat!(
    include_str!("runtime/system.quad"),
    include_str!("runtime/print.quad"),
    include_str!("runtime/decimal.quad"),
    include_str!("runtime/arguments.quad"),
    include_str!("runtime/heap.quad"),
);

static RUNTIME: LazyLock<Module> =
    LazyLock::new(|| text::parse(SOURCE).expect("the runtime is a valid program"));

/// Where the parts of the runtime that have been linked are in the program's module.
#[derive(Default)]
pub struct Linker {
    functions: SecondaryMap<FuncId, Option<FuncId>>,
    globals: SecondaryMap<GlobalId, Option<GlobalId>>,
    data: SecondaryMap<DataId, Option<DataId>>,
    /// The runtime's memory, if anything needs it. It follows any that the program declares.
    pub memory: Option<MemoryId>,
}

/// The value of the runtime's constant called `name`.
pub fn constant(name: &str) -> Const {
    value_of(global_named(name)).expect("the global is a constant")
}

fn global_named(name: &str) -> GlobalId {
    let mut globals = RUNTIME.decls.globals.iter();
    globals.find(|(_, global)| global.name == name).expect("the runtime declares the global").0
}

fn value_of(id: GlobalId) -> Option<Const> {
    let global = &RUNTIME.decls.globals[id];
    match global.source {
        GlobalSource::Defined(Init::Const(value)) if !global.mutable => Some(value),
        _ => None,
    }
}

/// A name for something of the runtime's that `is_taken` does not hold for.
pub fn fresh_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut fresh = format!("runtime.{name}");
    while is_taken(&fresh) {
        fresh.push('_');
    }
    fresh
}

impl Linker {
    /// Links the function called `name`, and all that it uses.
    pub fn function(&mut self, module: &mut Module, name: &str) -> FuncId {
        let root = RUNTIME.decls.function_named(name).expect("the runtime defines the function");
        let mut pending = Vec::new();
        let linked = self.declare(&mut module.decls, root, &mut pending);
        while let Some((id, mut body)) = pending.pop() {
            for quad in body.quad_ids() {
                if let Op::GetGlobal(global) = body.op(quad)
                    && let Some(value) = value_of(global)
                {
                    let value = body.literal(value);
                    body.replace_with_copy(quad, value);
                } else {
                    let op = self.relocate(&mut module.decls, body.op(quad), &mut pending);
                    body.set_op(quad, op);
                }
            }
            module.bodies[id] = Some(body);
        }
        linked
    }

    /// The runtime's global called `name`, if it has been linked.
    pub fn global(&self, name: &str) -> Option<GlobalId> {
        self.globals[global_named(name)]
    }

    /// Links the runtime's memory.
    pub fn memory(&mut self, decls: &mut Declarations) -> MemoryId {
        *self.memory.get_or_insert_with(|| {
            let mut memory = RUNTIME.decls.memories[MemoryId(0)].clone();
            memory.name = fresh_name(&memory.name, |name| decls.memories.values().any(|it| it.name == name));
            decls.memories.push(memory)
        })
    }

    fn declare(
        &mut self,
        decls: &mut Declarations,
        id: FuncId,
        pending: &mut Vec<(FuncId, Function)>,
    ) -> FuncId {
        if let Some(linked) = self.functions[id] {
            return linked;
        }
        let decl = &RUNTIME.decls.functions[id];
        if decl.origin != Origin::Defined {
            // WASI wants the memory exported even by a module that only exits.
            self.memory(decls);
        }
        let name = fresh_name(&decl.name, |name| decls.function_named(name).is_some());
        let linked = decls.declare(&name, RUNTIME.decls.signature(id).clone(), decl.origin.clone());
        self.functions[id] = Some(linked);
        pending.extend(RUNTIME.body(id).map(|body| (linked, body.clone())));
        linked
    }

    /// `op`, with the runtime's declarations replaced by their copies.
    fn relocate(
        &mut self,
        decls: &mut Declarations,
        mut op: Op,
        pending: &mut Vec<(FuncId, Function)>,
    ) -> Op {
        match &mut op {
            Op::Call(Callee::Direct(id)) => *id = self.declare(decls, *id, pending),
            Op::LinearLoad(access) | Op::LinearStore(access) => access.memory = self.memory(decls),
            Op::GetGlobal(id) | Op::SetGlobal(id) => {
                *id = *self.globals[*id].get_or_insert_with(|| {
                    let mut global = RUNTIME.decls.globals[*id].clone();
                    global.name =
                        fresh_name(&global.name, |name| decls.globals.values().any(|it| it.name == name));
                    decls.globals.push(global)
                });
            }
            Op::DataRef(id) => {
                *id = *self.data[*id].get_or_insert_with(|| decls.data.push(RUNTIME.decls.data[*id].clone()));
            }
            // These are `memory.size` and `memory.grow`, whose immediate is the memory.
            Op::Intrinsic(id) => {
                let index = self.memory(decls).index();
                let immediates = if index == 0 { String::new() } else { index.to_string() };
                *id = decls
                    .intrinsics
                    .intern(Intrinsic { immediates, ..RUNTIME.decls.intrinsics[*id].clone() });
            }
            _ => {}
        }
        op
    }
}
