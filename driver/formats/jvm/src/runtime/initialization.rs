//! The initialisation of a class, on one thread (JVMS 5.5).

use quad_ir::{Builder, Callee, Const, Global, GlobalSource, Handles, Init, Op, Operand, Operator};

use super::{INT, Runtime, leave_if, leave_if_instance, throw};
use crate::platform::{ERROR, INITIALIZER_ERROR, NO_CLASS, THROWABLE};

/// The intrinsic that initialises those of an interface and its superinterfaces that have default methods.
pub const INITIALIZE_DEFAULTS: &str = "initialize_defaults";

// The states of a class.
const NOT_STARTED: i16 = 0;
const STARTED: i16 = 1;
const FAILED: i16 = 2;

impl Runtime<'_> {
    pub(super) fn initialize(&mut self, build: &mut Builder<'_>, class: &str) -> Option<()> {
        self.classes.is_known(class).then_some(())?;
        let superclass = self.classes.superclass(class, &self.module.decls).map(str::to_owned);
        let mut steps = Vec::from_iter(superclass.map(|name| self.intrinsic("initialize", &name, &[], &[])));
        if !self.classes.is_interface(class) {
            steps.extend(self.superinterface_steps(class));
        }
        let initializer = self.methods.get("<clinit>()V").and_then(|classes| *classes.get(class)?);
        steps.extend(initializer.map(|id| Op::Call(Callee::Direct(id))));

        let source = GlobalSource::Defined(Init::Const(Const::int(NOT_STARTED.into())));
        let state = Global { name: format!("state of {class}"), ty: INT, mutable: true, source };
        let state = self.module.decls.globals.push(state);
        let [done, has_failed, handler, is_error] = [(); 4].map(|()| build.func.add_block());
        let current = build.define(INT, Op::GetGlobal(state), &[]).into();
        leave_if(build, Operator::Eq, [current, Operand::int(STARTED)], done);
        leave_if(build, Operator::Eq, [current, Operand::int(FAILED)], has_failed);
        build.push(Op::SetGlobal(state), &[], &[Operand::int(STARTED)]);
        for step in steps {
            build.push(step, &[], &[]);
            let next = build.func.add_block_after(build.block);
            let targets = build.func.add_jump_table(vec![next, handler]);
            build.push(Op::Catch(targets), &[], &[]);
            build.block = next;
        }
        build.jump(done);
        build.block = done;
        build.ret(&[]);

        let types = &self.classes.types;
        build.block = has_failed;
        self.throw_new(build, types[NO_CLASS]);
        build.block = handler;
        let ty = self.module.decls.reference_to(types[THROWABLE], false);
        let exception = build.define(ty, Op::Caught(Handles::Instance(types[THROWABLE])), &[]).into();
        build.push(Op::SetGlobal(state), &[], &[Operand::int(FAILED)]);
        leave_if_instance(build, exception, types[ERROR], is_error);
        self.throw_new(build, types[INITIALIZER_ERROR]);
        build.block = is_error;
        throw(build, exception);
        Some(())
    }

    pub(super) fn initialize_defaults(&mut self, build: &mut Builder<'_>, interface: &str) {
        let mut steps = self.superinterface_steps(interface);
        if self.classes.with_defaults.contains(interface) {
            steps.push(self.intrinsic("initialize", interface, &[], &[]));
        }
        for step in steps {
            build.push(step, &[], &[]);
        }
        build.ret(&[]);
    }

    /// An interface that is not known may have defaults and an initialiser, so its step stops the run.
    fn superinterface_steps(&mut self, class: &str) -> Vec<Op> {
        let interfaces: Vec<String> = self.classes.interfaces(class).into_iter().map(str::to_owned).collect();
        let step = |name: &String| {
            let kind = if self.classes.is_known(name) { INITIALIZE_DEFAULTS } else { "initialize" };
            self.intrinsic(kind, name, &[], &[])
        };
        interfaces.iter().map(step).collect()
    }
}
