//! Gives a whole program what Bril has no word for: globals, data, several results, and memory that
//! nobody frees.
//!
//! All of these live in cells, an array for each type. A new `main` makes the arrays, and every function
//! takes them as extra parameters. In a program that need not free, `free` does nothing, and the new
//! `main` frees a list of all objects instead. Without a `main` that is the only way in, nothing changes.

use indexmap::IndexMap;
use quad_ir::{
    Builder, Callee, Const, DataId, FuncId, Function, GlobalId, GlobalSource, Init, Module, Op, Operand,
    Operator, Origin, Place, QuadId, Reg, Signature, Type,
};

/// What a run of cells is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    Global(GlobalId),
    Data(DataId),
    /// A result after the first, on its way to the caller.
    Result(usize, Type),
    /// The list of objects of one type.
    Objects(Type),
    /// That list's length and capacity.
    Counts(Type),
}

#[derive(Default)]
struct Cells {
    /// The first values of each type's array.
    arrays: IndexMap<Type, Vec<Option<Const>>>,
    /// Which array, and where in it.
    places: IndexMap<Purpose, (usize, i64)>,
    /// For each type of object, the functions that add to its list and free that.
    keepers: IndexMap<Type, [FuncId; 2]>,
}

/// `module` without the things above, if it has any and they can be replaced.
pub fn lower(module: &Module) -> Option<Module> {
    let (main, mut cells) = (module.decls.function_named("main")?, Cells::default());
    let is_entry = |(id, decl): (FuncId, &quad_ir::FuncDecl)| decl.exported && id != main;
    if module.decls.functions.iter().any(is_entry) || module.decls.signature(main).results.len() > 1 {
        return None;
    }
    module.functions().try_for_each(|(_, func)| cells.survey(module, func))?;
    if cells.arrays.is_empty() || module.body(main).is_none() {
        return None;
    }
    let array_types: Vec<Type> = cells.arrays.keys().map(|ty| ty.reference()).collect::<Option<_>>()?;
    let mut lowered = module.clone();
    for &purpose in cells.places.keys() {
        if let Purpose::Objects(ty) = purpose {
            cells.keepers.insert(ty, add_keepers(&mut lowered, ty)?);
        }
    }
    for (id, _) in module.functions() {
        let func = lowered.bodies[id].as_mut()?;
        let arrays = add_arrays(func, &array_types, Function::add_param);
        func.quad_ids().into_iter().for_each(|quad| cells.rewrite(module, func, quad, &arrays));
        let Signature { params, results, .. } = module.decls.signature(id);
        let signature = Signature {
            declared: None,
            params: [params, &array_types[..]].concat(),
            results: results.iter().take(1).copied().collect(),
        };
        lowered.decls.functions[id].signature = lowered.decls.signatures.intern(signature);
    }
    lowered.decls.functions[main].name = unused_name(&lowered, "main.body");
    lowered.define("main", &module.decls.signature(main).results, cells.entry(module, main, &array_types)?);
    lowered.decls.must_free = true;
    Some(lowered)
}

fn unused_name(module: &Module, stem: &str) -> String {
    let mut name = stem.to_owned();
    while module.decls.function_named(&name).is_some() {
        name.push('_');
    }
    name
}

fn add_arrays(func: &mut Function, types: &[Type], add: fn(&mut Function, Type) -> Reg) -> Vec<Operand> {
    let named = |&ty: &Type| {
        let array = add(func, ty);
        func.set_reg_name(array, "cells");
        array.into()
    };
    types.iter().map(named).collect()
}

fn add_keepers(module: &mut Module, ty: Type) -> Option<[FuncId; 2]> {
    let source = include_str!("objects.quad").replace("ref<bool>", &ty.to_string());
    let mut template = quad_ir::text::parse(&source).ok()?;
    let [keep, release] = ["keep", "release"].map(|name| {
        let body = template.bodies[template.decls.function_named(name)?].take()?;
        Some(module.define(&unused_name(module, &format!("quad.{name}")), &[], body))
    });
    Some([keep?, release?])
}

impl Cells {
    fn reserve(&mut self, purpose: Purpose, ty: Type, values: impl IntoIterator<Item = Option<Const>>) {
        self.places.entry(purpose).or_insert_with(|| {
            let entry = self.arrays.entry(ty);
            let (index, array) = (entry.index(), entry.or_default());
            let start = array.len() as i64;
            array.extend(values);
            (index, start)
        });
    }

    /// Reserves the cells that `func` needs, unless something has no first value or no one type.
    fn survey(&mut self, module: &Module, func: &Function) -> Option<()> {
        let decls = &module.decls;
        for quad in func.all_quads() {
            let results = match quad.op {
                Op::Return => quad.operands.iter().map(|&it| func.type_of(it)).collect(),
                Op::Call(_) if quad.defs.len() > 1 => quad.defs.iter().map(|&it| func.type_of(it)).collect(),
                _ => Vec::new(),
            };
            for (position, ty) in results.into_iter().enumerate().skip(1) {
                self.reserve(Purpose::Result(position, ty), ty, [None]);
            }
            match quad.op {
                Op::GetGlobal(id) | Op::SetGlobal(id) => {
                    let GlobalSource::Defined(Init::Const(value)) = decls.globals[id].source else {
                        return None;
                    };
                    self.reserve(Purpose::Global(id), decls.globals[id].ty, [Some(value)]);
                }
                Op::DataRef(id) => {
                    let data = &decls.data[id];
                    self.reserve(Purpose::Data(id), data.ty.pointee()?, data.cells.iter().copied().map(Some));
                }
                Op::Alloc if !decls.must_free => {
                    let ty = func.type_of(quad.defs[0]);
                    let list = ty.reference()?;
                    self.reserve(Purpose::Objects(ty), list, [Some(Const::zero(list))]);
                    self.reserve(Purpose::Counts(ty), Type::LONG, [Some(Const::long(0)); 2]);
                }
                _ => {}
            }
        }
        Some(())
    }

    /// The array and the index of a purpose's first cell.
    fn address(&self, func: &mut Function, arrays: &[Operand], purpose: Purpose) -> [Operand; 2] {
        let (array, index) = self.places[&purpose];
        [arrays[array], func.literal(Const::long(index))]
    }

    /// What the functions of `objects.quad` take first.
    fn list(&self, func: &mut Function, arrays: &[Operand], ty: Type) -> Vec<Operand> {
        [Purpose::Objects(ty), Purpose::Counts(ty)]
            .map(|purpose| self.address(func, arrays, purpose))
            .concat()
    }

    fn rewrite(&self, module: &Module, func: &mut Function, id: QuadId, arrays: &[Operand]) {
        let quad = func.quad(id);
        let (op, defs, operands) = (quad.op, quad.defs.to_vec(), quad.operands.to_vec());
        let mut address = |purpose| self.address(func, arrays, purpose);
        match op {
            Op::GetGlobal(global) | Op::SetGlobal(global) => {
                let operands = [&address(Purpose::Global(global))[..], &operands].concat();
                func.replace(id, if defs.is_empty() { Op::Store } else { Op::Load }, &defs, &operands);
            }
            Op::DataRef(data) => {
                let operands = address(Purpose::Data(data));
                func.replace(id, Op::Compute(Operator::Offset), &defs, &operands);
            }
            Op::Return => {
                for (position, &value) in operands.iter().enumerate().skip(1) {
                    let [array, index] =
                        self.address(func, arrays, Purpose::Result(position, func.type_of(value)));
                    func.insert(Place::Before(id), Op::Store, &[], &[array, index, value]);
                }
                func.replace(id, op, &[], &operands[..operands.len().min(1)]);
            }
            Op::Call(Callee::Direct(callee)) | Op::TailCall(Callee::Direct(callee))
                if module.decls.functions[callee].origin == Origin::Defined =>
            {
                for (position, &def) in defs.iter().enumerate().skip(1) {
                    let cell = self.address(func, arrays, Purpose::Result(position, func.type_of(def)));
                    func.insert(Place::After(id), Op::Load, &[def], &cell);
                }
                func.replace(id, op, &defs[..defs.len().min(1)], &[&operands, arrays].concat());
            }
            Op::Alloc if let Some(&[keep, _]) = self.keepers.get(&func.type_of(defs[0])) => {
                let mut arguments = self.list(func, arrays, func.type_of(defs[0]));
                arguments.push(defs[0].into());
                func.insert(Place::After(id), Op::Call(Callee::Direct(keep)), &[], &arguments);
            }
            Op::Free if !module.decls.must_free => func.remove(id),
            _ => {}
        }
    }

    /// The new `main`, which calls the old one.
    fn entry(&self, module: &Module, main: FuncId, array_types: &[Type]) -> Option<Function> {
        let (old, mut func) = (module.body(main)?, Function::new());
        let mut copier = quad_ir::Copier::new(old);
        let params: Vec<Reg> = old.params().iter().map(|&param| copier.reg(&mut func, param)).collect();
        let arrays = add_arrays(&mut func, array_types, Function::add_reg);
        let arguments: Vec<Operand> =
            params.iter().map(|&param| param.into()).chain(arrays.iter().copied()).collect();
        func.set_params(params);
        let results: Vec<Reg> =
            module.decls.signature(main).results.iter().map(|&ty| func.add_reg(ty)).collect();

        let mut build = Builder::new(&mut func);
        build.position = old.position(old.first_quad(old.entry())?);
        for (&array, values) in arrays.iter().zip(self.arrays.values()) {
            let count = build.literal(Const::long(values.len().max(1) as i64));
            build.push(Op::Alloc, &[array.reg()?], &[count]);
            for (index, value) in (0..).zip(values).filter_map(|(index, value)| Some((index, (*value)?))) {
                let operands = [array, build.literal(Const::long(index)), build.literal(value)];
                build.push(Op::Store, &[], &operands);
            }
        }
        build.push(Op::Call(Callee::Direct(main)), &results, &arguments);
        for (&ty, &[_, release]) in &self.keepers {
            let list = self.list(build.func, &arrays, ty);
            build.push(Op::Call(Callee::Direct(release)), &[], &list);
        }
        arrays.iter().for_each(|&array| _ = build.push(Op::Free, &[], &[array]));
        build.ret(results.first().map(|&result| result.into()).as_slice());
        Some(func)
    }
}
