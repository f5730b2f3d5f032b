//! Statements that throw, and regions with handlers.

use quad_ir::{
    Block, Effects, EntityRef, Handles, Op, Operand, Operator, Place, Quad, QuadId, Reg, TagId, Type,
};

use super::body::{Body, Role};
use super::{Draw, Feature};

impl Body<'_> {
    /// Ends the block with a `throw`: of a tag, of an object, or of what an enclosing handler caught.
    fn throw(&mut self) {
        let rethrown = self.rng.choice(&self.caught).copied().filter(|_| self.rng.chance(60));
        let class = self.rng.choice(&self.plan.classes.records).copied().filter(|_| self.rng.chance(30));
        let (tag, operands) = match (rethrown, class, self.rng.choice(self.decls.tags.keys())) {
            (Some(exception), ..) => (None, vec![exception.into()]),
            (_, Some(id), _) => {
                let ty = self.decls.reference_to(id, self.rng.chance(15));
                (None, vec![self.register(ty).into()])
            }
            (.., tag) => {
                let types =
                    tag.iter().flat_map(|&it| &self.decls.signatures[self.decls.tags[it].signature].params);
                (tag, types.map(|&ty| self.operand(ty)).collect())
            }
        };
        self.end_with_throw(tag, &operands);
    }

    pub fn conditional_throw(&mut self) {
        if self.open_handlers > 0 || !self.is_main() || self.rng.chance(10) {
            let condition = self.condition();
            self.when(condition, |body| {
                body.statements(1);
                body.throw();
            });
        }
    }

    /// Something that may throw: a `throw`, a call, a division or a quad on objects.
    pub fn possible_throw(&mut self) {
        match self.rng.u32(..10) {
            0..3 if self.has(Feature::Calls) && self.index > 0 => self.call(),
            3 if self.has(Feature::Externs) && !self.routine.is_quiet => self.external_call(),
            4 if self.has(Feature::Objects) => self.read_member(),
            5 if self.has(Feature::Objects) && self.open_handlers > 0 => self.possible_failure(),
            6 | 7 => {
                let word = self.plan.word;
                let operands = [self.operand(word), self.small(word, 2).0];
                self.assign(word, Op::Compute(Operator::ThrowingDiv), &operands);
            }
            _ => self.conditional_throw(),
        }
    }

    /// Statements under handlers.
    pub fn try_statements(&mut self) {
        let region = |body: &mut Self| {
            body.statements(2);
            body.possible_throw();
            body.statements(2);
            if body.rng.chance(10) {
                body.throw();
            }
        };
        self.perhaps_repeat(20, |body| body.with_handlers(false, region, Self::visible_statements));
    }

    /// Assigns a register or stores before and after something that may throw, and looks in the handler.
    pub fn stores_around_throw(&mut self) {
        let (place, word) = (self.any_place(), self.plan.word);
        let first = self.operand(word);
        let progress = self.build.define(word, Op::Copy, &[first]);
        let store = |body: &mut Self| {
            let value = body.operand(word);
            body.build.copy(progress, value);
            if let Some(place) = &place {
                let value = body.operand(place.ty);
                body.write(place, value);
            }
        };
        let look = |body: &mut Self| {
            body.show(progress);
            place.iter().for_each(|place| body.read(place));
        };
        let region = |body: &mut Self| {
            store(body);
            body.possible_throw();
            if body.rng.chance(70) {
                store(body);
            }
        };
        if self.is_main() || self.rng.chance(70) {
            self.with_handlers(false, region, look)
        } else {
            region(self)
        }
        look(self);
    }

    /// `try { region } catch ... { handle }`, with one to three handlers. The last takes everything if `is_total`.
    pub fn with_handlers(
        &mut self,
        is_total: bool,
        region: impl FnOnce(&mut Self),
        handle: impl Fn(&mut Self),
    ) {
        let first = self.build.func.quad_bound();
        self.open_handlers += 1;
        self.scoped(region);
        self.open_handlers -= 1;
        // Some path must lead on, or all that follows would be dead.
        let may_rethrow = !is_total && !self.is_terminated();
        let [after] = self.new_blocks();
        self.go_to(after);
        let (func, decls) = (&*self.build.func, self.decls);
        let may_throw = |quad: Quad<'_>| {
            func.effects(quad, decls).contains(Effects::MAY_THROW) && !matches!(quad.op, Op::TailCall(_))
        };
        let covered = func.all_quads().filter(|&quad| quad.id.index() >= first && may_throw(quad));
        let covered: Vec<QuadId> = covered.map(|quad| quad.id).collect();
        if covered.is_empty() {
            return self.build.start(after);
        }

        let mut kinds: Vec<Handles> = (0..self.rng.u32(..3)).map(|_| self.selective_handler()).collect();
        kinds.extend((is_total || kinds.is_empty() || self.rng.bool()).then_some(Handles::Any));
        let handlers: Vec<Block> = kinds.iter().map(|_| self.build.func.add_block()).collect();
        covered.into_iter().for_each(|quad| self.cover(quad, &handlers));
        for (&block, handles) in handlers.iter().zip(kinds) {
            self.build.start(block);
            self.scoped(|body| body.handler(handles, may_rethrow, &handle));
            self.go_to(after);
        }
        self.build.start(after);
    }

    fn selective_handler(&mut self) -> Handles {
        let thrown: Vec<_> =
            self.decls.failures.values().chain(&self.plan.classes.records).copied().collect();
        let class = self.rng.choice(thrown).filter(|_| self.rng.chance(40)).map(Handles::Instance);
        class.or(self.rng.choice(self.decls.tags.keys()).map(Handles::Tag)).unwrap_or(Handles::Any)
    }

    /// Adds `handlers` after those that the quad `id` has.
    fn cover(&mut self, id: QuadId, handlers: &[Block]) {
        let func = &mut *self.build.func;
        let (quad, block) = (func.quad(id), func.block_of(id));
        let with_handlers = |first: &[Block]| [first, handlers].concat();
        match quad.op {
            Op::Throw(tag, table) => {
                let table = func.add_jump_table(with_handlers(func.targets(table)));
                func.set_op(id, Op::Throw(tag, table));
            }
            _ if func.is_guarded(id) => {
                let table = func.add_jump_table(with_handlers(func.successors(block)));
                func.set_op(func.terminator(block).id, Op::Catch(table));
            }
            _ => {
                // A handler may read the old values of the registers that the quad assigns.
                let defs = quad.defs.to_vec();
                let rest = func.next_quad(id).expect("the region's blocks have ended");
                let results: Vec<Reg> = defs.iter().map(|&def| func.add_reg_like(def)).collect();
                let mut fresh = results.iter().copied();
                func.rewrite_defs(id, |def| fresh.next().unwrap_or(def));
                let next = func.split_block(rest);
                for (&def, &result) in defs.iter().zip(&results) {
                    func.insert(Place::Before(rest), Op::Copy, &[def], &[result.into()]);
                }
                let table = func.add_jump_table(with_handlers(&[next]));
                func.set_op(func.terminator(block).id, Op::Catch(table));
            }
        }
    }

    fn handler(&mut self, handles: Handles, may_rethrow: bool, handle: impl Fn(&mut Self)) {
        let decls = self.decls;
        let types = match handles {
            Handles::Any => Vec::new(),
            Handles::Tag(tag) => decls.signatures[decls.tags[tag].signature].params.clone(),
            Handles::Instance(id) => vec![decls.reference_to(id, false)],
        };
        let payload: Vec<Reg> = types.iter().map(|&ty| self.build.func.add_reg(ty)).collect();
        let keeps_exception = may_rethrow && !matches!(handles, Handles::Instance(_)) && self.rng.chance(40);
        let exception = keeps_exception.then(|| self.build.func.add_reg(Type::EXNREF.with_null(false)));
        self.build.push(Op::Caught(handles), &[&payload[..], exception.as_slice()].concat(), &[]);
        for part in payload {
            self.declare(part, Role::Free);
            if self.type_of(part).declared().is_some() { self.read_members(part) } else { self.show(part) }
        }
        let outer = self.caught.len();
        self.caught.extend(exception);
        // A handler that only throws again can go.
        if exception.is_none() || self.rng.chance(80) {
            handle(self);
        }
        if let Some(exception) = exception.filter(|_| self.open_handlers > 0 || !self.is_main())
            && self.rng.chance(70)
        {
            self.end_with_throw(None, &[exception.into()]);
        }
        self.caught.truncate(outer);
    }

    /// Enclosing regions add their handlers later.
    fn end_with_throw(&mut self, tag: Option<TagId>, operands: &[Operand]) {
        let handlers = self.build.func.add_jump_table(Vec::new());
        self.build.push(Op::Throw(tag.into(), handlers), &[], operands);
    }
}
