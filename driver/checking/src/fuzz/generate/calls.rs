//! The shapes of whole functions, and the statements that call them.

use quad_ir::{Builtin, Callee, Const, FuncId, Op, Operand, Operator, Origin, Reg, TableId, Type};

use super::body::Body;
use super::branches::Condition;
use super::plan::{Routine, Shape};
use super::{Draw, Feature};

use Operator::*;

/// No call statement runs more quads than this, over all its trips.
const MOST_STEPS: u32 = 4000;
const DEEPEST_RECURSION: i64 = 4;
const MOST_TAIL_CALLS: i64 = 120;

impl<'g> Body<'g> {
    pub fn is_main(&self) -> bool {
        self.index + 1 == self.plan.routines.len()
    }

    fn results(&self) -> &'g [Type] {
        &self.decls.signature(self.routine.id).results
    }

    pub fn whole_function(&mut self) {
        let size = self.routine.size;
        match self.routine.shape {
            Shape::Plain => {
                self.depth = 1;
                self.prologue();
                self.reach_out();
                if self.is_main() && self.has(Feature::Exceptions) && self.rng.chance(70) {
                    // Keeps most runs going to the end, where they show what they did.
                    for _ in 0..2 {
                        self.with_handlers(
                            true,
                            |body| body.statements(size / 2 + 1),
                            Self::visible_statements,
                        );
                    }
                } else {
                    self.statements(size);
                }
                self.finish();
            }
            Shape::EntryLoop => {
                self.entry_loop();
                self.depth = 1;
                self.finish();
            }
            Shape::Recursive => self.recursion(DEEPEST_RECURSION),
            Shape::TailLoop => self.recursion(MOST_TAIL_CALLS),
        }
    }

    /// Gives later statements something to share, and the program's reference globals their objects.
    fn prologue(&mut self) {
        for (id, global) in self.decls.globals.iter().filter(|(_, global)| global.ty.is_ref()) {
            if self.is_main() || self.decls.functions[self.routine.id].exported {
                let object = self.register(global.ty);
                self.build.push(Op::SetGlobal(id), &[], &[object.into()]);
            }
        }
        for _ in 0..self.rng.u32(..=self.routine.size.min(3)) {
            let ty = self.plan.any_type(self.rng);
            self.fresh(ty);
        }
    }

    /// Makes a helper matter to its callers: it touches what they can see, or may never return.
    fn reach_out(&mut self) {
        if self.is_main() {
            return;
        }
        let is_quiet = self.routine.is_quiet;
        if self.has(Feature::Endless) && is_quiet && self.rng.chance(60) {
            self.spin();
        }
        if let Some(object) = self.scope.iter().find(|var| var.ty.declared().is_some()).map(|var| var.reg) {
            if is_quiet || self.rng.bool() { self.read_members(object) } else { self.update_members(object) }
        }
        if self.has(Feature::Exceptions) && self.rng.chance(50) {
            self.conditional_throw();
        }
        if self.has(Feature::Globals) && self.rng.chance(40) {
            if is_quiet || self.rng.bool() { self.read_global() } else { self.write_global() }
        }
        if self.scope.iter().any(|var| var.ty.is_ref() && var.depth == 0) && self.rng.chance(60) {
            if is_quiet || self.rng.bool() { self.load() } else { self.store() }
        }
    }

    /// The first parameter, and the tests that keep it within `1..=most`.
    fn countdown(&mut self, most: i64) -> (Reg, [Condition; 2]) {
        let (count, word) = (self.build.func.params()[0], self.plan.word);
        (
            count,
            [
                Condition::new(Gt, count, self.integer(word, 0)),
                Condition::new(Le, count, self.integer(word, most)),
            ],
        )
    }

    fn entry_loop(&mut self) {
        let (count, [is_positive, is_small]) = self.countdown(5);
        self.repeatedly(5, |body| {
            body.scoped(|body| {
                body.prologue();
                body.statements(body.routine.size);
            });
        });
        self.add_to(count, -1);
        let [second_test, after] = self.new_blocks();
        self.branch(is_small, second_test, after);
        self.build.start(second_test);
        self.branch(is_positive, self.build.func.entry(), after);
        self.build.start(after);
    }

    fn recursion(&mut self, most: i64) {
        let (count, conditions) = self.countdown(most);
        let [second_test, inside, base] = self.new_blocks();
        self.branch(conditions[0], second_test, base);
        self.build.start(second_test);
        self.branch(conditions[1], inside, base);
        self.build.start(base);
        self.scoped(Self::finish);
        self.build.start(inside);
        self.depth = 1;
        self.statements(self.routine.size);

        let one = self.integer(self.plan.word, 1);
        let fewer = self.build.compute(Sub, &[count.into(), one]).into();
        let is_tail_loop = self.routine.shape == Shape::TailLoop;
        if !is_tail_loop && self.rng.chance(30) {
            // The next routine has no body yet, so it can call back.
            let next = self
                .plan
                .routines
                .get(self.index + 1)
                .filter(|it| it.shape == Shape::Recursive && it.twin.is_none());
            let callee = next.unwrap_or(self.routine).id;
            let mut arguments = self.arguments(callee);
            arguments[0] = fewer;
            self.call_with(Callee::Direct(callee), &arguments);
            self.steps *= 4;
        }
        self.steps *= most as u32;
        let mut arguments = self.arguments(self.routine.id);
        arguments[0] = fewer;
        let is_explicit = is_tail_loop || self.has(Feature::TailCalls) && self.rng.chance(30);
        self.return_call(self.routine.id, &arguments, is_explicit);
    }

    /// Returns what a call gives, or that combined with something else.
    fn return_call(&mut self, callee: FuncId, arguments: &[Operand], is_explicit: bool) {
        let lends_object = arguments.iter().any(|&it| self.type_of(it).is_ref()) && !self.owned.is_empty();
        if !lends_object {
            self.free_deeper_than(0);
            if is_explicit {
                self.build.push(Op::TailCall(Callee::Direct(callee)), &[], arguments);
                return;
            }
        }
        let mut results: Vec<Reg> = self.results().iter().map(|&ty| self.build.func.add_reg(ty)).collect();
        self.build.push(Op::Call(Callee::Direct(callee)), &results, arguments);
        if let Some(first) = results.first_mut().filter(|_| self.rng.bool())
            && let Some(operator) = self.choose_operator(&[Add, Add, Mul, Sub, Xor], self.type_of(*first))
        {
            let mut operands = [(*first).into(), self.operand(self.type_of(*first))];
            self.rng.shuffle(&mut operands);
            *first = self.build.compute(operator, &operands);
        }
        if lends_object {
            self.free_deeper_than(0);
        }
        self.build.ret(&results.into_iter().map(Into::into).collect::<Vec<_>>());
    }

    /// Shows some of what the function worked out, and leaves it.
    pub fn finish(&mut self) {
        if self.is_main() {
            self.show_cells();
            if self.has(Feature::Objects) {
                self.show_instances();
            }
            self.print_some(5);
        }
        if self.decls.is_fragment {
            return self.finish_fragment();
        }
        if self.rng.chance(40)
            && let Some(callee) =
                self.callee().filter(|&id| self.decls.signature(id).results == self.results())
        {
            let arguments = self.arguments(callee);
            return self.return_call(callee, &arguments, self.has(Feature::TailCalls));
        }
        let values: Vec<Operand> = self.results().iter().map(|&ty| self.lasting_operand(ty)).collect();
        self.free_deeper_than(0);
        self.build.ret(&values);
    }

    /// Names the inputs and some other registers, which makes them live at the end.
    fn finish_fragment(&mut self) {
        let values: Vec<Operand> = self.results().iter().map(|&ty| self.lasting_operand(ty)).collect();
        self.free_deeper_than(0);
        let func = &mut *self.build.func;
        let mut live = func.params().to_vec();
        let assigned: Vec<Reg> = func.all_quads().filter_map(|quad| quad.def()).collect();
        live.extend(assigned.into_iter().filter(|&reg| !func.type_of(reg).is_ref() && self.rng.chance(25)));
        live.sort_unstable();
        live.dedup();
        for (number, &reg) in live.iter().enumerate() {
            func.set_reg_name(reg, &format!("v{number}"));
        }
        if values.is_empty() {
            self.build.push(Op::End, &[], &live.into_iter().map(Into::into).collect::<Vec<_>>());
        } else {
            self.build.ret(&values);
        }
    }

    /// An earlier routine that is cheap enough to call from here.
    pub fn callee(&mut self) -> Option<FuncId> {
        let routine = self.rng.choice(&self.plan.routines[..self.index])?;
        // A recursive routine may be called back, and calls its like only with a smaller count.
        let could_cycle = self.routine.shape == Shape::Recursive && routine.shape == Shape::Recursive;
        (!could_cycle && self.affords(std::slice::from_ref(routine))).then_some(routine.id)
    }

    /// Whether a call of any one of `routines` may go here. If so, it counts the call's steps.
    pub fn affords(&mut self, routines: &[Routine]) -> bool {
        let steps =
            routines.iter().map(|routine| routine.steps).max().unwrap_or(0).saturating_mul(self.trips);
        let is_allowed =
            steps <= MOST_STEPS && (routines.iter().all(|it| it.is_quiet) || !self.routine.is_quiet);
        self.steps += if is_allowed { steps } else { 0 };
        is_allowed
    }

    fn arguments(&mut self, callee: FuncId) -> Vec<Operand> {
        let params = &self.decls.signature(callee).params;
        let mut arguments: Vec<Operand> = params.iter().map(|&ty| self.operand(ty)).collect();
        let shape =
            self.plan.routines.iter().find(|routine| routine.id == callee).map(|routine| routine.shape);
        let count = match shape {
            Some(Shape::TailLoop) => self.rng.pick(&[2, MOST_TAIL_CALLS]),
            Some(Shape::Recursive | Shape::EntryLoop) if self.rng.chance(70) => {
                self.rng.i64(1..=DEEPEST_RECURSION)
            }
            _ => return arguments,
        };
        arguments[0] = self.integer(self.plan.word, count);
        arguments
    }

    fn call_with(&mut self, callee: Callee, operands: &[Operand]) {
        let op = Op::Call(callee);
        // A repeated call may land in a loop, where nothing counts its steps.
        let mut earlier = self.plan.routines[..self.index].iter();
        let is_brief =
            earlier.any(|it| Callee::Direct(it.id) == callee && it.steps <= 100 && it.shape == Shape::Plain);
        match self.decls.callee_signature(callee).results[..] {
            _ if self.rng.chance(15) && self.has(Feature::Results) => _ = self.build.push(op, &[], operands),
            [ty] if is_brief => {
                let result = self.assign_repeatable(ty, op, operands);
                if self.rng.bool() {
                    self.show(result);
                }
            }
            ref results => {
                let mut targets: Vec<Reg> = Vec::new();
                for &ty in results {
                    let target = self.target(ty);
                    targets.push(if targets.contains(&target) {
                        self.build.func.add_reg(ty)
                    } else {
                        target
                    });
                }
                self.build.push(op, &targets, operands);
            }
        }
    }

    /// Calls `callee`, and leaves its results out of scope.
    pub fn call_into_new_registers(&mut self, callee: FuncId) -> Vec<Reg> {
        let arguments = self.arguments(callee);
        let results: Vec<Reg> =
            self.decls.signature(callee).results.iter().map(|&ty| self.build.func.add_reg(ty)).collect();
        self.build.push(Op::Call(Callee::Direct(callee)), &results, &arguments);
        results
    }

    pub fn call(&mut self) {
        if let Some(callee) = self.callee() {
            let arguments = self.arguments(callee);
            self.call_with(Callee::Direct(callee), &arguments);
        }
    }

    /// A call through a reference that a branch may replace, even by null or one of another signature.
    pub fn indirect_call(&mut self) {
        let Some(callee) = self.callee() else { return };
        let signature = self.decls.functions[callee].signature;
        let target = self.build.define(Type::FUNCREF, Op::FuncRef(callee), &[]);
        let other =
            self.callee().filter(|&other| self.decls.functions[other].signature == signature || self.dares());
        if other.is_some() || self.dares() {
            let condition = self.condition();
            self.when(condition, |body| {
                let null = body.build.literal(Const::zero(Type::FUNCREF));
                match other {
                    Some(other) => body.build.push(Op::FuncRef(other), &[target], &[]),
                    None => body.build.copy(target, null),
                };
            });
        }
        if let Some(rival) = self.callee().filter(|_| self.rng.chance(30)) {
            let rival = self.build.define(Type::FUNCREF, Op::FuncRef(rival), &[]);
            self.when(Condition::new(Eq, target, rival), Self::visible_statements);
        }
        let mut operands = self.arguments(callee);
        operands.push(target.into());
        self.call_with(Callee::Ref(signature), &operands);
    }

    /// The table holds each routine at its own index.
    pub fn table_call(&mut self) {
        let Some(callee) = self.callee() else { return };
        let index =
            self.plan.routines.iter().position(|routine| routine.id == callee).unwrap_or_default() as i16;
        let mut operands = self.arguments(callee);
        operands.push(Operand::int(if self.dares() { -index } else { index }));
        self.call_with(Callee::Table(TableId(0), self.decls.functions[callee].signature), &operands);
    }

    pub fn external_call(&mut self) {
        let callee = self.rng.pick(&self.plan.externals);
        let call = |body: &mut Self| {
            let arguments = body.arguments(callee);
            body.call_with(Callee::Direct(callee), &arguments);
        };
        if self.decls.functions[callee].origin == Origin::Builtin(Builtin::Exit) {
            let condition = self.condition();
            self.when(condition, call);
        } else {
            call(self);
        }
    }

    /// An operand that outlives this function's objects.
    fn lasting_operand(&mut self, ty: Type) -> Operand {
        if !ty.is_ref() || !self.plan.frees {
            return self.operand(ty);
        }
        self.find(|var| var.ty == ty && var.depth == 0).unwrap_or_else(|| self.register(ty)).into()
    }
}
