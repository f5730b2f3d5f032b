//! Lets values flow until nothing changes.
//!
//! Most flows are plain edges, which a quad adds when control first reaches it. The other quads watch the places that
//! they read. A fact only grows, by no more steps than types are deep, so the work is linear.

use quad_ir::{
    Block, Callee, EntityRef, EntitySet, FuncId, Function, GlobalId, GlobalSource, Init, InitStep, Module,
    Op, Operand, Quad, QuadId, Reg, SecondaryMap, Shape, Signature, Type, TypeId,
};

use super::fact::{Fact, Values};
use super::places::{Place, Places, Ports};
use super::transfer::Transfer;
use crate::analysis::inits;
use crate::transform::program::objects::{World, through};

/// What each place may hold, and which quads may run.
pub(super) struct Solution {
    pub places: Places,
    pub reached: SecondaryMap<FuncId, EntitySet<QuadId>>,
}

pub(super) fn solve(module: &Module, world: &World) -> Solution {
    let places = Places::new(module, world);
    let mut solver = Solver {
        module,
        edges: Lists::new(places.facts.len()),
        watchers: Lists::new(places.facts.len()),
        places,
        reached: SecondaryMap::new(),
        queued: SecondaryMap::new(),
        grown: Vec::new(),
        tasks: Vec::new(),
    };
    solver.link_types(world);
    solver.link_functions(world);
    solver.instantiate(world);
    loop {
        if let Some(place) = solver.grown.pop() {
            solver.spread(place);
            continue;
        }
        match solver.tasks.pop() {
            Some(Task::Reach(id, quad)) => solver.reach(id, quad),
            Some(Task::Evaluate(id, quad)) => {
                solver.queued[id].remove(quad);
                let next = solver.evaluate(id, quad);
                solver.tasks.extend(next.map(|next| Task::Reach(id, next)));
            }
            None => return Solution { places: solver.places, reached: solver.reached },
        }
    }
}

#[derive(Clone, Copy)]
enum Task {
    /// Control gets to this quad.
    Reach(FuncId, QuadId),
    /// Something that this quad reads has grown.
    Evaluate(FuncId, QuadId),
}

/// A linked list for each place.
struct Lists<T> {
    first: Vec<u32>,
    items: Vec<(T, u32)>,
}

const END: u32 = u32::MAX;

impl<T: Copy> Lists<T> {
    fn new(places: usize) -> Self {
        Lists { first: vec![END; places], items: Vec::new() }
    }

    fn push(&mut self, place: Place, item: T) {
        let next = std::mem::replace(&mut self.first[place.index()], self.items.len() as u32);
        self.items.push((item, next));
    }

    fn next(&self, cursor: &mut u32) -> Option<T> {
        let &(item, next) = self.items.get(*cursor as usize)?;
        *cursor = next;
        Some(item)
    }
}

struct Solver<'m> {
    module: &'m Module,
    places: Places,
    edges: Lists<Place>,
    /// What to do, once, when a place grows.
    watchers: Lists<Task>,
    reached: SecondaryMap<FuncId, EntitySet<QuadId>>,
    queued: SecondaryMap<FuncId, EntitySet<QuadId>>,
    grown: Vec<Place>,
    tasks: Vec<Task>,
}

impl<'m> Solver<'m> {
    fn add(&mut self, place: Place, fact: Fact) {
        let old = self.places.facts[place];
        let new = old.join(fact, &self.module.decls);
        if new != old {
            self.places.facts[place] = new;
            self.grown.push(place);
        }
    }

    fn add_any(&mut self, first: Place, types: &[Type]) {
        first.onwards().zip(types).for_each(|(place, &ty)| self.add(place, Fact::any(ty)));
    }

    fn link(&mut self, from: Place, to: Place) {
        self.add(to, self.places.facts[from]);
        if !self.places.facts[to].is_settled() {
            self.edges.push(from, to);
        }
    }

    fn link_all(&mut self, from: Place, to: Place, count: usize) {
        from.onwards().zip(to.onwards()).take(count).for_each(|(from, to)| self.link(from, to));
    }

    fn spread(&mut self, place: Place) {
        let mut cursor = self.edges.first[place.index()];
        while let Some(to) = self.edges.next(&mut cursor) {
            self.add(to, self.places.facts[place]);
        }
        let mut cursor = std::mem::replace(&mut self.watchers.first[place.index()], END);
        while let Some(task) = self.watchers.next(&mut cursor) {
            if !matches!(task, Task::Evaluate(id, quad) if !self.queued[id].insert(quad)) {
                self.tasks.push(task);
            }
        }
    }

    /// Control gets to `quad` if it gets to `point`.
    fn reach_after(&mut self, point: Place, id: FuncId, quad: QuadId) {
        if self.places.facts[point].is_none() {
            self.watchers.push(point, Task::Reach(id, quad));
        } else {
            self.tasks.push(Task::Reach(id, quad));
        }
    }

    fn body(&self, id: FuncId) -> &'m Function {
        self.module.body(id).expect("only bodies have quads")
    }

    /// Adds what subtyping implies, and what is not in view.
    fn link_types(&mut self, world: &World) {
        let decls = &self.module.decls;
        for (id, decl) in decls.types.iter() {
            for (index, field) in decl.shape.fields().iter().enumerate() {
                let own = self.places.cell(id, index);
                self.link(own.stored, own.exact);
                self.link(own.exact, own.below);
                if let Some(above) = decl.supertype.filter(|&it| index < decls.types[it].shape.fields().len())
                {
                    let above = self.places.cell(above, index);
                    self.link(own.below, above.below);
                    self.link(above.stored, own.stored);
                }
                if world.is_fixed(id) {
                    self.add(if field.is_mutable { own.stored } else { own.exact }, Fact::any(field.ty));
                }
            }
            let Shape::Func(signature) = decl.shape else { continue };
            let (own, signature) = (self.places.function_types[id], &decls.signatures[signature]);
            if let Some(above) = decl.supertype.map(|it| self.places.function_types[it]) {
                self.link(above.called, own.called);
                self.link_all(above.params, own.params, signature.params.len());
                self.link_all(own.results, above.results, signature.results.len());
                self.link(own.returns, above.returns);
            }
            if world.is_fixed(id) {
                self.open(own, signature);
            }
        }
    }

    fn open(&mut self, ports: Ports, signature: &Signature) {
        self.add(ports.called, Fact::REACHED);
        self.add(ports.returns, Fact::REACHED);
        self.add_any(ports.params, &signature.params);
        self.add_any(ports.results, &signature.results);
    }

    fn link_functions(&mut self, world: &World) {
        let decls = &self.module.decls;
        for id in decls.functions.keys() {
            let (ports, signature) = (self.places.functions[id], decls.signature(id));
            if world.is_shared_function(decls, id) || world.is_referenced(id) && signature.declared.is_none()
            {
                self.open(ports, signature);
            }
            let Some(func) = self.module.body(id) else { continue };
            for (port, &param) in ports.params.onwards().zip(func.params()) {
                self.link(port, self.places.reg(id, param));
            }
            self.reach_after(ports.called, id, first_quad(func, func.entry()));
        }
    }

    fn instantiate(&mut self, world: &World) {
        let decls = &self.module.decls;
        for (id, global) in decls.globals.iter() {
            let is_shared = world.is_shared_global(decls, id);
            let is_constant = !global.mutable || !is_shared && !world.assigned.contains(id);
            let mut fact = match &global.source {
                GlobalSource::Defined(init) => {
                    self.initial_value(init, (is_constant && !is_shared).then_some(id))
                }
                GlobalSource::Imported(_) => Fact::any(global.ty),
            };
            if is_shared {
                fact = Fact::any(global.ty);
            }
            if is_constant && !fact.is_constant() && !fact.is_none() {
                fact.values = Values::Global(id);
            }
            self.add(self.places.global(id), fact);
        }
        let defined =
            decls.globals.values().filter(|it| matches!(it.source, GlobalSource::Defined(_))).count();
        for init in inits(decls).skip(defined) {
            self.initial_value(init, None);
        }
    }

    /// The value of `init`, which may be that of the constant global `name`.
    fn initial_value(&mut self, init: &Init, name: Option<GlobalId>) -> Fact {
        let (decls, mut stack, mut parts) = (&self.module.decls, Vec::<Fact>::new(), Vec::new());
        for step in init.steps() {
            parts = stack.split_off(stack.len() - step.operand_count(decls));
            stack.push(match step {
                InitStep::Const(value) => Fact::of_literal(value),
                InitStep::Global(id) => self.places.facts[self.places.global(id)],
                InitStep::Func(id) => self.refer_to(id),
                InitStep::Compute(_) => Fact::any(parts[0].ty),
                InitStep::Intrinsic(id) => Fact::any(decls.intrinsics[id].signature.results[0]),
                InitStep::New(id, _) | InitStep::NewArray(id) => {
                    let count = if let InitStep::New(..) = step { parts.len() } else { 1 };
                    (0..count).for_each(|position| self.add(self.part(id, position), parts[position]));
                    self.new_object(id)
                }
            });
        }
        let mut fact = stack.pop().expect("an initial value leaves one value");
        if let Some(name) = name.filter(|_| fact.values == Values::Exact) {
            fact.values = Values::Object(name);
            if let Some(InitStep::New(..)) = init.steps().last() {
                self.places.parts.insert(name, parts);
            }
        }
        fact
    }

    /// Where an operand of a `new` goes.
    fn part(&self, id: TypeId, position: usize) -> Place {
        let is_record = matches!(self.module.decls.types[id].shape, Shape::Record(_));
        self.places.cell(id, if is_record { position } else { 0 }).exact
    }

    fn new_object(&self, id: TypeId) -> Fact {
        Fact { ty: self.module.decls.reference_to(id, false), values: Values::Exact }
    }

    /// From now on, a call of the function's type may call it.
    fn refer_to(&mut self, id: FuncId) -> Fact {
        let (decls, own) = (&self.module.decls, self.places.functions[id]);
        if let Some(ports) = decls.signature(id).declared.map(|it| self.places.function_types[it]) {
            self.link(ports.called, own.called);
            self.link(own.returns, ports.returns);
        }
        Fact::of_function(decls, id)
    }

    fn enter(&mut self, id: FuncId, blocks: &[Block]) {
        let func = self.body(id);
        self.tasks.extend(blocks.iter().map(|&block| Task::Reach(id, first_quad(func, block))));
    }

    fn pass(&mut self, id: FuncId, operands: &[Operand], places: impl IntoIterator<Item = Place>) {
        for (&operand, to) in operands.iter().zip(places) {
            match self.places.operand(id, self.body(id), operand) {
                Ok(from) => self.link(from, to),
                Err(literal) => self.add(to, literal),
            }
        }
    }

    fn define_any(&mut self, id: FuncId, defs: &[Reg]) {
        defs.iter()
            .for_each(|&def| self.add(self.places.reg(id, def), Fact::any(self.body(id).type_of(def))));
    }

    /// Follows control from `first` for as long as it is known to go on.
    fn reach(&mut self, id: FuncId, first: QuadId) {
        let (func, mut next) = (self.body(id), Some(first));
        while let Some(current) = next.filter(|&it| self.reached[id].insert(it)) {
            if func.is_guarded(current) {
                self.enter(id, func.handlers(func.block_of(current)));
            }
            next = self.visit(id, func.quad(current));
        }
    }

    /// Adds the flows of a quad, and gives the next one if control is known to get there.
    fn visit(&mut self, id: FuncId, quad: Quad<'m>) -> Option<QuadId> {
        let (decls, func, own) = (&self.module.decls, self.body(id), self.places.functions[id]);
        let def = quad.def().map(|def| self.places.reg(id, def));
        match quad.op {
            Op::Copy => self.pass(id, quad.operands, def),
            Op::SetGlobal(global) => self.pass(id, quad.operands, [self.places.global(global)]),
            Op::FuncRef(target) => {
                let fact = self.refer_to(target);
                self.add(def?, fact);
            }
            Op::New(ty) | Op::NewArray(ty, _) => {
                let count = if let Op::New(_) = quad.op { quad.operands.len() } else { 1 };
                (0..count).for_each(|at| self.pass(id, &quad.operands[at..], [self.part(ty, at)]));
                self.add(def?, self.new_object(ty));
            }
            Op::SetField(member) | Op::SetElement(member) => {
                let member = through(decls, member, func.type_of(quad.operands[0]));
                let cell = self.places.cell(member.owner, member.index.into());
                self.pass(id, &quad.operands[quad.operands.len() - 1..], [cell.stored]);
            }
            Op::Return => {
                self.pass(id, quad.operands, own.results.onwards());
                self.add(own.returns, Fact::REACHED);
            }
            Op::Call(callee) | Op::TailCall(callee) => return self.call(id, quad, callee),
            Op::Branch { .. } | Op::Switch(_) => return self.evaluate(id, quad.id),
            op if Transfer::computes(op) => return self.evaluate(id, quad.id),
            op if op.is_terminator() => self.enter(id, func.successors(func.block_of(quad.id))),
            _ => self.define_any(id, quad.defs),
        }
        func.next_quad(quad.id)
    }

    fn call(&mut self, id: FuncId, quad: Quad<'m>, callee: Callee) -> Option<QuadId> {
        let (decls, own) = (&self.module.decls, self.places.functions[id]);
        let (signature, next) = (decls.callee_signature(callee), self.body(id).next_quad(quad.id));
        let Some(ports) = self.places.ports(decls, callee) else {
            self.define_any(id, quad.defs);
            if next.is_none() {
                self.add_any(own.results, &signature.results);
                self.add(own.returns, Fact::REACHED);
            }
            return next;
        };
        self.pass(id, &quad.operands[..signature.params.len()], ports.params.onwards());
        match callee {
            Callee::Ref(_) => drop(self.evaluate(id, quad.id)),
            _ => self.add(ports.called, Fact::REACHED),
        }
        for (result, &def) in ports.results.onwards().zip(quad.defs) {
            self.link(result, self.places.reg(id, def));
        }
        if let Some(next) = next {
            self.reach_after(ports.returns, id, next);
        } else {
            self.link_all(ports.results, own.results, signature.results.len());
            self.link(ports.returns, own.returns);
        }
        None
    }

    /// Looks at a quad whose outcome depends on its operands, and gives the next one if it may complete.
    fn evaluate(&mut self, id: FuncId, quad: QuadId) -> Option<QuadId> {
        let (decls, func) = (&self.module.decls, self.body(id));
        let quad = func.quad(quad);
        let mut transfer = Transfer::new(decls, &self.places, id, func, quad);
        let (mut gain, mut taken, mut next) = (None, &[][..], None);
        if let Some(callee) = quad.op.callee() {
            let ports = match transfer.target().values {
                Values::None | Values::Literal(_) => None,
                Values::Func(target) => Some(self.places.functions[target]),
                _ => self.places.ports(decls, callee),
            };
            gain = ports.map(|ports| (ports.called, Fact::REACHED));
        } else if quad.op.is_terminator() {
            taken = transfer.taken(func.successors(func.block_of(quad.id)));
        } else if let Some(fact) = transfer.result() {
            (gain, next) = (Some((self.places.reg(id, quad.defs[0]), fact)), func.next_quad(quad.id));
        }
        for place in { transfer }.reads {
            if !self.places.facts[place].is_settled() {
                self.watchers.push(place, Task::Evaluate(id, quad.id));
            }
        }
        gain.inspect(|&(place, fact)| self.add(place, fact));
        self.enter(id, taken);
        next
    }
}

fn first_quad(func: &Function, block: Block) -> QuadId {
    func.first_quad(block).expect("a block has a terminator")
}
