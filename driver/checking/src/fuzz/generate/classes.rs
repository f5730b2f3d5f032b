//! The declared types and tags of a program, and the constant globals that hold its vtables.

use std::collections::HashMap;

use fastrand::Rng;
use quad_ir::{
    Const, Declarations, EntityRef, Failure, Family, Field, FuncId, Global, GlobalId, GlobalSource, Heap,
    Import, Init, InitStep, Managed, OnFailure, Shape, Signature, Tag, Type, TypeDecl, TypeId, Width,
};

use super::plan::Plan;
use super::{Draw, Feature, literal};

#[derive(Default)]
pub(super) struct Classes {
    /// A field that cannot be null has an earlier type than its record, so any record can be made.
    pub records: Vec<TypeId>,
    pub arrays: Vec<TypeId>,
    /// The types of references to them, repeated by how often they are wanted.
    pub references: Vec<Type>,
    /// The fields that are not used freely, by name.
    pub habits: HashMap<String, Habit>,
    pub dispatch: Option<Dispatch>,
    /// What quads do when they fail, repeated by how often it is wanted.
    pub failure_modes: Vec<OnFailure>,
    /// Whether objects appear in the signatures that the outside sees.
    pub are_shown: bool,
}

/// How a field is used, so that whole-program passes find something.
#[derive(Clone, Copy)]
pub(super) enum Habit {
    Unread,
    /// It nearly always gets this value.
    Constant(Const),
    /// It nearly always gets a value that the record's type decides.
    ConstantPerType,
}

/// Virtual calls. The first field of `root` is a vtable, whose first field is a method.
pub(super) struct Dispatch {
    pub root: TypeId,
    /// The type of a method, and a subtype of it.
    pub method_types: [TypeId; 2],
    /// The type of a vtable, and a subtype that narrows its method.
    pub vtable_types: [TypeId; 2],
    /// The program's first routines. The first has the subtype.
    pub methods: Vec<FuncId>,
    /// The vtable of each record that has one.
    pub vtables: HashMap<TypeId, GlobalId>,
}

struct Declarer<'a> {
    rng: &'a mut Rng,
    plan: &'a Plan,
    decls: &'a mut Declarations,
    classes: Classes,
    field_count: usize,
}

impl Classes {
    pub fn declare(rng: &mut Rng, plan: &Plan, decls: &mut Declarations) -> Classes {
        let has = |feature| plan.features.has(feature);
        let mut it = Declarer { rng, plan, decls, classes: Classes::default(), field_count: 0 };
        if has(Feature::Objects) {
            use OnFailure::{Throw, Trap};
            let modes: [&[OnFailure]; 4] = [&[Trap], &[Throw], &[Throw], &[Trap, Throw]];
            let may_throw = has(Feature::Exceptions) || has(Feature::Throws);
            it.classes.failure_modes = if may_throw { it.rng.pick(&modes) } else { &[Trap] }.to_vec();
            it.classes.are_shown = it.rng.chance(20);
            it.types();
        }
        if has(Feature::Exceptions) {
            it.tags();
        }
        it.classes
    }

    /// Gives each record with a vtable its global, once the methods are declared.
    pub fn declare_vtables(&mut self, rng: &mut Rng, word: Type, decls: &mut Declarations) {
        let Some(dispatch) = &mut self.dispatch else { return };
        for &id in &self.records {
            if decls.ancestors(id).all(|above| above != dispatch.root) {
                continue;
            }
            let ty = decls.types[id].shape.fields()[0].ty;
            let is_narrow = ty.declared() == Some(dispatch.vtable_types[1]);
            let method = if is_narrow { dispatch.methods[0] } else { rng.pick(&dispatch.methods) };
            let steps = vec![
                InitStep::Func(method),
                InitStep::Const(literal(rng, word)),
                InitStep::New(dispatch.vtable_types[usize::from(is_narrow)], 2),
            ];
            let source = GlobalSource::Defined(Init::Expression(steps));
            let name = format!("vt{}", id.index());
            dispatch.vtables.insert(id, decls.globals.push(Global { name, ty, mutable: false, source }));
        }
    }
}

impl Declarer<'_> {
    fn types(&mut self) {
        if self.plan.features.has(Feature::Calls) && self.rng.chance(45) {
            self.dispatch();
        }
        for _ in 0..self.rng.u32(2..6) {
            match self.rng.choice(&self.classes.records).copied() {
                _ if self.rng.chance(20) => self.array(),
                Some(above) if self.rng.chance(65) => _ = self.subclass(above),
                Some(model) if self.rng.chance(30) => self.lookalike(model),
                _ => {
                    let fields = (0..self.rng.u32(1..4)).map(|_| self.field()).collect();
                    self.record(fields, None);
                }
            }
        }
        if self.classes.records.is_empty() || self.plan.features.has(Feature::Exceptions) && self.rng.bool() {
            self.errors();
        }
        if self.classes.arrays.is_empty() && self.rng.bool() {
            self.array();
        }
        for id in self.decls.types.keys() {
            let is_leaf = self.decls.types.values().all(|below| below.supertype != Some(id));
            self.decls.types[id].is_final = is_leaf && self.rng.chance(30);
        }
        for &id in self.classes.records.iter().chain(&self.classes.arrays) {
            let references = [false, false, true].map(|is_nullable| self.decls.reference_to(id, is_nullable));
            self.classes.references.extend(references);
        }
        // Made-up inputs have no object for a type that is not declared.
        let wide = self.rng.pick(&[Heap::Top, Heap::Eq, Heap::AnyRecord]);
        self.classes.references.push(Type::object(wide, self.classes.are_shown || self.rng.bool()));
        if self.plan.features.has(Feature::Globals) && self.rng.bool() {
            self.singleton();
        }
    }

    fn push(&mut self, prefix: &str, shape: Shape, supertype: Option<TypeId>) -> TypeId {
        let name = format!("{prefix}{}", self.decls.types.len());
        self.decls.types.push(TypeDecl { name, shape, supertype, is_final: false, continues_group: false })
    }

    fn record(&mut self, fields: Vec<Field>, supertype: Option<TypeId>) -> TypeId {
        let id = self.push("R", Shape::Record(fields), supertype);
        self.classes.records.push(id);
        id
    }

    fn plain_field(&mut self, ty: Type, is_mutable: bool) -> Field {
        self.field_count += 1;
        Field { name: format!("a{}", self.field_count), ty, packing: None, is_mutable }
    }

    /// A field for the type that is declared next.
    fn field(&mut self) -> Field {
        let earlier = self.rng.choice(&self.classes.records).copied();
        let (ty, packing) = match (self.rng.u32(..20), earlier) {
            (0..3, _) => (Type::INT, Some(self.rng.pick(&[Width::Bits8, Width::Bits16]))),
            (3..5, _) => (Type::object(Heap::Declared(self.decls.types.next_key()), true), None),
            (5..9, Some(id)) => (self.decls.reference_to(id, self.rng.bool()), None),
            (9, _) => (Type::object(self.rng.pick(&[Heap::Top, Heap::Eq]), true), None),
            _ => (self.rng.pick(&self.plan.scalars), None),
        };
        let is_mutable = self.rng.chance(if ty.as_managed().is_some() { 55 } else { 80 });
        let field = Field { packing, ..self.plain_field(ty, is_mutable) };
        let habit = match self.rng.u32(..10) {
            0 => Some(Habit::Unread),
            1 if ty.as_managed().is_none() => Some(Habit::Constant(literal(self.rng, ty))),
            2 if ty.is_integer() => Some(Habit::ConstantPerType),
            _ => None,
        };
        self.classes.habits.extend(habit.map(|habit| (field.name.clone(), habit)));
        field
    }

    /// It may narrow immutable fields, and may add none, so that only a cast tells it from its supertype.
    fn subclass(&mut self, above: TypeId) -> TypeId {
        let mut fields = self.decls.types[above].shape.fields().to_vec();
        for field in fields.iter_mut().filter(|field| !field.is_mutable) {
            let earlier = self.decls.types.keys().map(|id| self.decls.reference_to(id, self.rng.bool()));
            let narrower: Vec<_> = earlier.filter(|&ty| self.decls.is_subtype(ty, field.ty)).collect();
            let is_vtable = |ty: Type| self.classes.dispatch.iter().any(|it| it.is_vtable(ty));
            let narrower = narrower.into_iter().filter(|&ty| is_vtable(ty) == is_vtable(field.ty));
            field.ty = self.rng.choice(narrower.collect::<Vec<_>>()).unwrap_or(field.ty);
        }
        fields.extend((0..self.rng.u32(..3)).map(|_| self.field()));
        self.record(fields, Some(above))
    }

    /// A type that equals `model` in all but its name.
    fn lookalike(&mut self, model: TypeId) {
        let TypeDecl { shape, supertype, .. } = self.decls.types[model].clone();
        if self.classes.dispatch.iter().all(|dispatch| dispatch.root != model) {
            self.record(shape.fields().to_vec(), supertype);
        }
    }

    fn array(&mut self) {
        let above = self.rng.choice(&self.classes.arrays).copied().filter(|_| self.rng.bool());
        let shape = match above {
            Some(above) => self.decls.types[above].shape.clone(),
            None => Shape::Array(Field { name: String::new(), ..self.field() }),
        };
        let id = self.push("A", shape, above);
        self.classes.arrays.push(id);
    }

    /// Records for failures to throw. Some failures share one, and some get none.
    fn errors(&mut self) {
        let code = self.plain_field(self.plan.word, true);
        let root = self.record(vec![code.clone()], None);
        let [first, second] = [(); 2].map(|()| self.record(vec![code.clone()], Some(root)));
        for (_, failure) in Failure::WORDS {
            let thrown = self.rng.pick(&[None, Some(root), Some(first), Some(first), Some(second)]);
            self.decls.failures.extend(thrown.map(|id| (failure, id)));
        }
    }

    /// Five types that refer to each other, and so form one recursion group.
    fn dispatch(&mut self) {
        let [method, fast_method, vtable, fast_vtable, root] = std::array::from_fn(TypeId::new);
        let word = self.plan.word;
        for (id, supertype) in [(method, None), (fast_method, Some(method))] {
            let params = vec![Type::object(Heap::Declared(root), false), word];
            let signature =
                self.decls.signatures.intern(Signature { params, results: vec![word], declared: Some(id) });
            self.push("M", Shape::Func(signature), supertype);
        }
        let (slot, number) = (self.plain_field(Type::FUNCREF, false), self.plain_field(word, false));
        for (id, supertype) in [(method, None), (fast_method, Some(vtable))] {
            let ty = Managed { family: Family::Func, heap: Heap::Declared(id), is_nullable: false }.into();
            self.push("V", Shape::Record(vec![Field { ty, ..slot.clone() }, number.clone()]), supertype);
        }
        let fields = vec![self.plain_field(self.decls.reference_to(vtable, false), false), self.field()];
        self.record(fields, None);
        self.decls.types.values_mut().skip(1).for_each(|decl| decl.continues_group = true);
        self.classes.dispatch = Some(Dispatch {
            root,
            method_types: [method, fast_method],
            vtable_types: [vtable, fast_vtable],
            methods: Vec::new(),
            vtables: HashMap::new(),
        });
        self.subclass(root);
    }

    /// A constant global whose object may still change.
    fn singleton(&mut self) {
        let id = self.rng.pick(&self.classes.records);
        let fields = self.decls.types[id].shape.fields();
        if fields.iter().all(|field| field.ty.with_null(true) == field.ty) {
            let values = fields.iter().map(|field| InitStep::Const(literal(self.rng, field.ty)));
            let steps = values.chain([InitStep::New(id, fields.len() as u32)]).collect();
            let (ty, source) =
                (self.decls.reference_to(id, false), GlobalSource::Defined(Init::Expression(steps)));
            self.decls.globals.push(Global { name: "only".into(), ty, mutable: false, source });
        }
    }

    /// Two imported tags with one payload are sometimes one and the same.
    fn tags(&mut self) {
        let mut payload = Vec::new();
        for number in 0..self.rng.u32(1..4) {
            let is_imported = self.plan.features.has(Feature::Externs) && self.rng.bool();
            if number == 0 || self.rng.bool() {
                let may_hold_object =
                    !self.classes.references.is_empty() && self.classes.are_shown >= is_imported;
                let mut part = |_| {
                    let is_object = may_hold_object && self.rng.chance(25);
                    self.rng.pick(if is_object { &self.classes.references } else { &self.plan.scalars })
                };
                payload = (0..2).map(&mut part).collect();
                payload.truncate(self.rng.pick(&[0, 1, 1, 2]));
            }
            let signature = self.decls.signatures.intern(Signature::new(payload.clone(), Vec::new()));
            let name = format!("T{number}");
            let twin = self
                .decls
                .tags
                .values()
                .filter(|tag| tag.signature == signature)
                .find_map(|tag| tag.import.clone());
            let import = twin
                .filter(|_| self.rng.bool())
                .unwrap_or(Import { module: "env".into(), name: name.clone() });
            self.decls.tags.push(Tag { name, signature, import: is_imported.then_some(import) });
        }
    }
}

impl Dispatch {
    pub fn is_vtable(&self, ty: Type) -> bool {
        ty.declared().is_some_and(|id| self.vtable_types.contains(&id))
    }
}
