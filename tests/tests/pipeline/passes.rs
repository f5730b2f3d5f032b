//! Passes that misbehave, or that show what the manager does.

use quad_ir::{Function, Module, Op, Operand, Place};
use quad_passes::{Context, FunctionPass, ModuleContext, ModulePass, Options, Registry};

macro_rules! function_pass {
    ($type:ident, $name:literal, adds_effects: $adds:literal, $run:expr) => {
        #[derive(Clone)]
        struct $type;

        impl FunctionPass for $type {
            const NAME: &'static str = $name;
            const SUMMARY: &'static str = $name;
            const MAY_ADD_EFFECTS: bool = $adds;

            fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
                let run: fn(&mut Function, &str) = $run;
                run(func, &cx.decls().functions[cx.func_id()].name);
            }
        }
    };
}

function_pass!(Idle, "idle", adds_effects: false, |_, _| {});
function_pass!(Panics, "panics", adds_effects: false, |_, name| assert!(!name.starts_with("bad"), "no luck"));
function_pass!(Breaks, "breaks", adds_effects: false, |func, _| func.remove(func.terminator(func.entry()).id));
function_pass!(Trace, "trace", adds_effects: true, |func, _| {
    func.insert(Place::Start(func.entry()), Op::Print, &[], &[Operand::int(7)]);
});
function_pass!(Doubles, "doubles", adds_effects: true, |func, _| {
    for _ in 0..func.quad_count() {
        func.insert(Place::Start(func.entry()), Op::Print, &[], &[]);
    }
});
function_pass!(Nibbles, "nibbles", adds_effects: false, |func, _| {
    let first = func.all_quads().find(|quad| quad.op == Op::Print).map(|quad| quad.id);
    first.into_iter().for_each(|id| func.remove(id));
});

/// Changes nothing but a declaration.
#[derive(Clone)]
struct Rename {
    to: String,
}

impl ModulePass for Rename {
    const NAME: &'static str = "rename";
    const SUMMARY: &'static str = "rename";

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("to", &mut self.to)
    }

    fn run(&self, module: &mut Module, _: &mut ModuleContext<'_>) -> Result<(), String> {
        module.decls.globals.values_mut().next().ok_or("there is no global")?.name.clone_from(&self.to);
        Ok(())
    }
}

pub fn registry() -> Registry {
    let registry = Registry::builtin().function_pass(Idle).function_pass(Panics).function_pass(Breaks);
    let registry = registry.function_pass(Trace).function_pass(Doubles).function_pass(Nibbles);
    registry.module_pass(Rename { to: "g".into() }).module_pass(quad_driver::Exec::default())
}
