//! What is settled for a whole program before any body is written: its style and its declarations.

use fastrand::Rng;
use quad_ir::{
    Builtin, Const, Data, Declarations, Export, FuncId, Global, GlobalSource, Init, Item, Origin, Signature,
    Type,
};

use super::classes::Classes;
use super::{CELLS, Draw, Feature, Features, linear, literal, statements};

/// Features that take no random numbers from a program that lacks them, so that its seed still gives it.
pub(super) const DRAWN_APART: [Feature; 2] = [Feature::Objects, Feature::Exceptions];

pub(super) struct Plan {
    pub features: Features,
    /// The integer type of most values.
    pub word: Type,
    /// The types of plain values, repeated by how often they are wanted.
    pub scalars: Vec<Type>,
    pub references: Vec<Type>,
    /// The types of the cells of every record.
    pub fields: Vec<Type>,
    pub classes: Classes,
    /// Running totals of the weights of the statements.
    pub weights: Vec<u32>,
    /// The percentage of operands that are literals.
    pub literal_share: u32,
    /// The percentage of assignments that overwrite a register.
    pub reuse_share: u32,
    /// The percentage of quads that could trap and are left unguarded.
    pub daring: u32,
    /// Whether cells are freed at the end of their scope.
    pub frees: bool,
    /// Callees before their callers, and `main` last.
    pub routines: Vec<Routine>,
    pub externals: Vec<FuncId>,
}

/// A function with a body.
#[derive(Clone)]
pub(super) struct Routine {
    pub id: FuncId,
    pub shape: Shape,
    /// Whether it neither prints nor stores.
    pub is_quiet: bool,
    /// About how many statements it has.
    pub size: u32,
    /// The earlier routine that it is a copy of.
    pub twin: Option<usize>,
    /// About how many quads a call runs, once its body is written.
    pub steps: u32,
}

/// In every shape but the plain one, the first parameter counts down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Plain,
    /// Its entry block heads a loop.
    EntryLoop,
    /// It calls itself, or a recursive neighbour.
    Recursive,
    /// It tail-calls itself more often than the stack has room for calls.
    TailLoop,
}

impl Plan {
    pub fn new(rng: &mut Rng, allowed: Features, decls: &mut Declarations) -> Plan {
        let features = draw_features(rng, allowed);
        let has = |feature| features.has(feature);
        let word =
            if has(Feature::Long) && (!has(Feature::Int) || rng.chance(30)) { Type::LONG } else { Type::INT };
        let mut scalars = vec![word; 6];
        scalars.push(Type::BOOL);
        let others = [
            (has(Feature::Int) || has(Feature::Objects), Type::INT),
            (has(Feature::Long), Type::LONG),
            (has(Feature::Floats), Type::DOUBLE),
            (has(Feature::Floats), Type::DOUBLE),
            (has(Feature::Floats) && has(Feature::Int), Type::FLOAT),
            (has(Feature::Chars), Type::CHAR),
        ];
        scalars.extend(others.iter().filter(|(is_wanted, _)| *is_wanted).map(|&(_, ty)| ty));

        decls.is_fragment = has(Feature::Fragments);
        decls.must_free = !decls.is_fragment && (!allowed.has(Feature::Leaks) || rng.chance(15));
        let mut plan = Plan {
            features,
            word,
            references: Vec::new(),
            fields: (0..CELLS).map(|_| rng.pick(&scalars)).collect(),
            scalars,
            classes: Classes::default(),
            weights: statements::draw_weights(rng, features),
            literal_share: rng.pick(&[5, 20, 20, 35, 60]),
            reuse_share: rng.pick(&[10, 40, 40, 70]),
            daring: if has(Feature::Traps) { rng.pick(&[3, 15, 50]) } else { 0 },
            frees: decls.must_free || rng.chance(25),
            routines: Vec::new(),
            externals: Vec::new(),
        };
        decls.must_free &= has(Feature::Memory);
        if has(Feature::Exceptions) {
            // A throw would skip some frees, and a handler could come after others.
            (decls.must_free, plan.frees) = (false, false);
        }
        plan.choose_references(rng);
        plan.classes = Classes::declare(rng, &plan, decls);
        plan.declare_state(rng, decls);
        plan.declare_externals(rng, decls);
        plan.declare_routines(rng, decls);
        plan.classes.declare_vtables(rng, word, decls);
        if has(Feature::Linear) {
            linear::declare(rng, &plan, decls);
            plan.declare_exports(rng, decls);
        }
        plan
    }

    /// The type of a parameter, a result or a global.
    pub fn any_type(&self, rng: &mut Rng) -> Type {
        let is_managed = !self.classes.references.is_empty() && rng.chance(35);
        if is_managed { rng.pick(&self.classes.references) } else { self.unmanaged_type(rng) }
    }

    /// A type for a signature that the outside sees.
    fn outer_type(&self, rng: &mut Rng) -> Type {
        if self.classes.are_shown { self.any_type(rng) } else { self.unmanaged_type(rng) }
    }

    fn unmanaged_type(&self, rng: &mut Rng) -> Type {
        let is_reference = !self.references.is_empty() && rng.chance(30);
        rng.pick(if is_reference { &self.references } else { &self.scalars })
    }

    fn choose_references(&mut self, rng: &mut Rng) {
        if !self.features.has(Feature::Memory) {
            return;
        }
        let words = reference_to(self.word);
        self.references = vec![words; 3];
        if rng.chance(25) {
            self.references.push(reference_to(rng.pick(&self.scalars)));
        }
        if rng.chance(35) {
            self.references.push(reference_to(words));
        }
        if self.features.has(Feature::Records) {
            self.references.extend([Type::REF; 2]);
            self.fields[0] = rng.pick(&[words, self.word]);
        }
    }

    fn declare_state(&self, rng: &mut Rng, decls: &mut Declarations) {
        let count =
            |rng: &mut Rng, feature, most| if self.features.has(feature) { rng.usize(1..=most) } else { 0 };
        for number in 0..count(rng, Feature::Globals, 3) {
            let ty = if number == 0 { self.word } else { self.any_type(rng).with_null(true) };
            let source = GlobalSource::Defined(Init::Const(literal(rng, ty)));
            decls.globals.push(Global {
                name: format!("g{number}"),
                ty,
                mutable: ty.is_ref() || rng.chance(90),
                source,
            });
        }
        for number in 0..count(rng, Feature::Data, 2) {
            let cell = rng.pick(&self.scalars);
            let cells: Vec<Const> = (0..CELLS).map(|_| literal(rng, cell)).collect();
            decls.data.push(Data { name: format!("d{number}"), ty: reference_to(cell), cells });
        }
    }

    fn declare_externals(&mut self, rng: &mut Rng, decls: &mut Declarations) {
        if !self.features.has(Feature::Externs) {
            return;
        }
        for number in 0..rng.usize(1..3) {
            let params = (0..rng.usize(..3)).map(|_| self.outer_type(rng)).collect();
            let results = (0..rng.usize(..2)).map(|_| rng.pick(&self.scalars)).collect();
            let signature = Signature { params, results, declared: None };
            self.externals.push(decls.declare(&format!("e{number}"), signature, Origin::External(None)));
        }
        let (name, builtin, params, results) = match rng.u32(..8) {
            0 => ("putchar", Builtin::Putchar, vec![Type::INT], vec![]),
            1 => ("getchar", Builtin::Getchar, vec![], vec![Type::INT]),
            2 => ("exit", Builtin::Exit, vec![Type::INT], vec![]),
            _ => return,
        };
        self.externals.push(decls.declare(
            name,
            Signature { params, results, declared: None },
            Origin::Builtin(builtin),
        ));
    }

    fn declare_routines(&mut self, rng: &mut Rng, decls: &mut Declarations) {
        let mut routines = self.declare_methods(rng, decls);
        let has = |feature| self.features.has(feature);
        for number in 0..if has(Feature::Calls) { rng.usize(1..5) } else { 0 } {
            let name = format!("f{number}");
            let twin = (number > 0 && rng.chance(15)).then(|| rng.usize(..number));
            let routine = match twin {
                Some(model) => {
                    let signature = decls.signature(routines[model].id).clone();
                    Routine { id: decls.declare(&name, signature, Origin::Defined), twin, ..routines[model] }
                }
                None => self.declare_helper(rng, decls, &name),
            };
            let Signature { params, results, .. } = decls.signature(routine.id);
            let may_show =
                self.classes.are_shown || params.iter().chain(results).all(|ty| ty.as_managed().is_none());
            // The outside has no vtables to put in the objects that it passes.
            let can_pass =
                self.classes.dispatch.is_none() || params.iter().all(|ty| ty.as_managed().is_none());
            decls.functions[routine.id].exported =
                has(Feature::Results) && rng.chance(15) && may_show && can_pass;
            routines.push(routine);
        }

        let mut params = vec![self.word; rng.usize(1..4)];
        params.extend((0..rng.usize(..3)).map(|_| rng.pick(&self.scalars)));
        if has(Feature::Memory) && (decls.is_fragment || has(Feature::Results) && rng.chance(30)) {
            params.extend([reference_to(self.word); 2]);
        }
        let result_count = if has(Feature::Results) { rng.usize(..3) } else { 0 };
        let results = (0..result_count).map(|_| self.outer_type(rng)).collect();
        routines.push(Routine {
            id: decls.declare("main", Signature { params, results, declared: None }, Origin::Defined),
            shape: if has(Feature::Loops) && rng.chance(8) { Shape::EntryLoop } else { Shape::Plain },
            is_quiet: false,
            size: rng.pick(&[3, 6, 10, 14, 24]),
            twin: None,
            steps: 0,
        });
        self.routines = routines;
    }

    fn declare_methods(&mut self, rng: &mut Rng, decls: &mut Declarations) -> Vec<Routine> {
        let Some(dispatch) = &mut self.classes.dispatch else { return Vec::new() };
        let count = rng.usize(1..4);
        let method = |number: usize| {
            let ty = if number == 0 { dispatch.method_types[1] } else { rng.pick(&dispatch.method_types) };
            let quad_ir::Shape::Func(signature) = decls.types[ty].shape else {
                unreachable!("it is a method's type")
            };
            let id =
                decls.declare(&format!("m{number}"), decls.signatures[signature].clone(), Origin::Defined);
            dispatch.methods.push(id);
            Routine {
                id,
                shape: Shape::Plain,
                is_quiet: rng.chance(35),
                size: rng.pick(&[0, 1, 2]),
                twin: None,
                steps: 0,
            }
        };
        (0..count).map(method).collect()
    }

    fn declare_helper(&self, rng: &mut Rng, decls: &mut Declarations, name: &str) -> Routine {
        let has = |feature| self.features.has(feature);
        let shape = match rng.u32(..20) {
            0..5 => Shape::Recursive,
            5..7 if has(Feature::Loops) => Shape::EntryLoop,
            7 if has(Feature::TailCalls) => Shape::TailLoop,
            _ => Shape::Plain,
        };
        let mut params = vec![self.word; usize::from(shape != Shape::Plain || rng.bool())];
        params.extend((0..rng.usize(..4)).map(|_| self.any_type(rng)));
        let result_count = rng.pick(&[0, 1, 1, 1, if has(Feature::Results) { 2 } else { 1 }]);
        // Where objects are freed, a function can only hand back a reference that it was given.
        let may_return = |ty: &Type| !ty.is_ref() || !self.frees || params.contains(ty);
        let results = (0..result_count).map(|_| self.any_type(rng)).filter(may_return).collect();
        Routine {
            id: decls.declare(name, Signature { params, results, declared: None }, Origin::Defined),
            shape,
            is_quiet: rng.chance(35),
            size: if shape == Shape::TailLoop { 1 } else { rng.pick(&[0, 1, 2, 3, 6]) },
            twin: None,
            steps: 0,
        }
    }

    /// A module with a list of exports keeps its other globals to itself.
    fn declare_exports(&self, rng: &mut Rng, decls: &mut Declarations) {
        if rng.bool() {
            return;
        }
        let mut items: Vec<_> = decls.functions.keys().next_back().map(Item::Func).into_iter().collect();
        items.extend(decls.memories.keys().map(Item::Memory));
        items.extend(decls.globals.keys().filter(|_| rng.bool()).map(Item::Global));
        decls.exports =
            (0..).zip(items).map(|(number, item)| Export { name: format!("x{number}"), item }).collect();
    }
}

fn draw_features(rng: &mut Rng, allowed: Features) -> Features {
    use Feature::*;
    let share = |feature| match feature {
        Fragments => 10,
        Objects => 40,
        Exceptions => 30,
        Throws | Data | Chars => 15,
        Endless => 20,
        Linear | Externs | Undef => 30,
        Loops | Int | Operators => 85,
        _ => 55,
    };
    let all = Feature::ALL.iter().map(|&(feature, ..)| feature);
    let mut apart = rng.clone().fork();
    let is_dropped = |feature: &Feature| {
        !if DRAWN_APART.contains(feature) { &mut apart } else { &mut *rng }.chance(share(*feature))
    };
    let mut dropped: Vec<_> = all.filter(is_dropped).collect();
    if !allowed.has(Int) {
        dropped.retain(|&feature| feature != Long);
    }
    let features = allowed.without(&dropped);
    if features.has(Fragments) {
        features.without(&[Calls, Externs, Globals, Data, Linear, Throws, Objects, Exceptions])
    } else {
        features
    }
}

pub(super) fn reference_to(cell: Type) -> Type {
    cell.reference().expect("references here are at most two deep")
}
