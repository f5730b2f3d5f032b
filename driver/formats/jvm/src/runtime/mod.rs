//! Gives code to the intrinsics that a run on one thread, with no other classes, can carry out.
//!
//! This comes after any optimisation, which must allow for other threads and classes. An intrinsic that gets no code
//! stays, and stops the run if it is reached. The code is written with further intrinsics, which get theirs in turn.

mod arrays;
mod classes;
mod dispatch;
mod initialization;

use quad_ir::{
    Block, Builder, Callee, Const, Effects, EntitySet, Failure, FuncId, Function, Global, GlobalId,
    GlobalSource, Heap, Init, InitStep, Intrinsic, IntrinsicId, Managed, Module, OnFailure, Op, Operand,
    Operator, Origin, Place, Shape, Signature, Type, TypeId,
};
use rustc_hash::FxHashMap;

use crate::descriptor::zero;
use crate::layout::{Home, OBJECTS, declare_type};
use crate::link::plain_access;
use crate::platform::{self, ARRAY_STORE, CLASS, INITIALIZER_ERROR, NO_CLASS, OBJECT, STRING, THROWABLE};
use classes::Classes;
pub use classes::describe_classes;

const REF: Type = Type::ANYREF;
const INT: Type = Type::INT;

/// The constructors of the platform's exceptions that only keep their arguments, which nothing that runs can read.
const PLAIN_CONSTRUCTORS: [&str; 4] = [
    "<init>()V",
    "<init>(Ljava/lang/String;)V",
    "<init>(Ljava/lang/Throwable;)V",
    "<init>(Ljava/lang/String;Ljava/lang/Throwable;)V",
];

/// Changes a module that was read from Java so that the interpreter can run the method `entry`. Any other module
/// stays as it is.
pub fn prepare_to_run(module: &mut Module, entry: FuncId) {
    let Some(mut runtime) = Runtime::new(module) else { return };
    let observers = runtime.link_from(entry).observers;
    let name = runtime.module.decls.functions[entry].name.clone();
    let Some((class, _)) = split_method(&name).filter(|_| !observers.is_empty()) else { return };
    let initialize = runtime.intrinsic("initialize", class, &[], &[]);
    let initialize = runtime.link(initialize);
    let initializer = if let Op::Call(Callee::Direct(id)) = initialize { Some(id) } else { None };
    // An initialiser that may stop the run waits until its work could be seen, which may be never.
    let places = if initializer.is_some_and(|id| runtime.link_from(id).is_complete) {
        vec![(entry, Place::Start(module.body(entry).expect("an entry has a body").entry()))]
    } else {
        observers.into_iter().filter(|&(id, _)| Some(id) != initializer).collect()
    };
    for (id, place) in places {
        module.bodies[id].as_mut().expect("it was linked").insert(place, initialize, &[], &[]);
    }
}

/// What a function can reach, through calls.
struct Reach {
    /// Where initialisation matters: at a static field, and at a `new` of a class whose interfaces are not all known,
    /// for which it stops the run.
    observers: Vec<(FuncId, Place)>,
    /// Whether every intrinsic has got code.
    is_complete: bool,
}

/// A method's class, and its name and descriptor.
fn split_method(method: &str) -> Option<(&str, &str)> {
    let dot = method[..method.find('(')?].rfind('.')?;
    Some((&method[..dot], &method[dot + 1..]))
}

struct Runtime<'m> {
    module: &'m mut Module,
    classes: Classes,
    /// By name and descriptor, the classes that declare a method, and its function unless it is irregular.
    methods: FxHashMap<String, FxHashMap<String, Option<FuncId>>>,
    globals: FxHashMap<String, GlobalId>,
    /// What takes the place of each intrinsic that has been met.
    linked: FxHashMap<IntrinsicId, Op>,
}

impl<'m> Runtime<'m> {
    fn new(module: &'m mut Module) -> Option<Runtime<'m>> {
        let (decls, classes) = (&module.decls, Classes::of(&module.decls));
        let is_java = classes.types.contains_key(THROWABLE) && classes.types.contains_key(OBJECTS);
        if !is_java || decls.types.len() > Managed::MAX_DECLARED - 16 {
            return None;
        }
        let mut methods = FxHashMap::<_, FxHashMap<_, _>>::default();
        let regular = module.functions().map(|(id, _)| (&decls.functions[id].name, Some(id)));
        for (name, id) in regular.chain(classes.irregular.iter().map(|name| (name, None))) {
            if let Some((class, selector)) = split_method(name) {
                methods.entry(selector.to_owned()).or_default().insert(class.to_owned(), id);
            }
        }
        let globals = decls.globals.iter().map(|(id, global)| (global.name.clone(), id)).collect();
        let mut runtime = Runtime { module, classes, methods, globals, linked: FxHashMap::default() };
        // A test of a class lists the types that pass it, so all types come first.
        for name in [STRING, CLASS, ARRAY_STORE, INITIALIZER_ERROR, NO_CLASS] {
            runtime.declare_platform_class(name);
        }
        runtime.declare_nested_arrays();
        Some(runtime)
    }

    fn declare_platform_class(&mut self, name: &str) {
        let (decls, mut supertype) = (&mut self.module.decls, None::<TypeId>);
        let ancestors: Vec<_> = platform::ancestors(name).filter(|class| class.name != OBJECT).collect();
        for class in ancestors.into_iter().rev() {
            let shape = supertype.map_or(Shape::Record(Vec::new()), |above| decls.types[above].shape.clone());
            let declare = || declare_type(decls, class.name, shape, supertype);
            supertype = Some(*self.classes.types.entry(class.name.to_owned()).or_insert_with(declare));
        }
    }

    /// Links all that `entry` can reach.
    fn link_from(&mut self, entry: FuncId) -> Reach {
        let (mut pending, mut seen) = (vec![entry], EntitySet::new());
        let mut reach = Reach { observers: Vec::new(), is_complete: true };
        while let Some(id) = pending.pop() {
            let Some(mut func) = seen.insert(id).then(|| self.module.bodies[id].take()).flatten() else {
                continue;
            };
            for quad in func.quad_ids() {
                let op = self.link(func.op(quad));
                if op != func.op(quad) {
                    func.set_op(quad, op);
                }
                if let Some(Callee::Direct(callee)) = op.callee() {
                    pending.push(callee);
                }
                reach.is_complete &= !matches!(op, Op::Intrinsic(_));
                reach.observers.extend(self.observes_initialization(op).then_some((id, Place::Before(quad))));
            }
            self.module.bodies[id] = Some(func);
        }
        reach
    }

    fn observes_initialization(&self, op: Op) -> bool {
        let (decls, classes) = (&self.module.decls, &self.classes);
        match op {
            Op::GetGlobal(id) | Op::SetGlobal(id) => decls.globals[id].mutable,
            Op::New(id) => {
                !classes.supertypes(&decls.types[id].name, decls).iter().all(|it| classes.is_known(it))
            }
            _ => false,
        }
    }

    /// What takes the place of `op`.
    fn link(&mut self, op: Op) -> Op {
        let Op::Intrinsic(id) = op else { return op };
        if let Some(&op) = self.linked.get(&id) {
            return op;
        }
        let op = self.code_for(&self.module.decls.intrinsics[id].clone()).unwrap_or(op);
        self.linked.insert(id, op);
        op
    }

    fn code_for(&mut self, it: &Intrinsic) -> Option<Op> {
        let (text, Signature { params, results, .. }) = (it.immediates.as_str(), &it.signature);
        let mut func = Function::new();
        let operands: Vec<Operand> = params.iter().map(|&ty| func.add_param(ty).into()).collect();
        let build = &mut Builder::new(&mut func);
        match (it.name.as_str(), &operands[..]) {
            ("string" | "string_bytes", []) => return self.constant(it, STRING),
            ("class", []) if self.classes.is_known(text) => return self.constant(it, CLASS),
            (name, _) if name.ends_with("_volatile") => return self.volatile_access(it),
            ("monitorenter" | "monitorexit", &[object]) => {
                check_not_null(build, object);
                build.ret(&[]);
            }
            ("initialize", []) => self.initialize(build, text)?,
            (initialization::INITIALIZE_DEFAULTS, []) => self.initialize_defaults(build, text),
            // Every exception of a run is of a known class, whose superclasses are known.
            ("catches", [_]) => _ = build.ret(&[Operand::int(0)]),
            ("instanceof", &[object]) => {
                let [yes, no] = self.branch_on_class(build, object, text)?;
                for (block, result) in [(yes, 1), (no, 0)] {
                    build.block = block;
                    build.ret(&[Operand::int(result)]);
                }
            }
            ("checkcast", &[object]) => {
                let exception = *self.module.decls.failures.get(&Failure::Cast)?;
                self.require_class(build, object, text, exception)?;
            }
            ("check_store", &[array, index, value]) => self.check_store(build, [array, index, value])?,
            ("multianewarray", [_, ..]) => self.new_nested_arrays(build, text, &operands)?,
            ("invokestatic", &[object])
                if text == "java.util.Objects.requireNonNull(Ljava/lang/Object;)Ljava/lang/Object;" =>
            {
                let object = check_not_null(build, object);
                build.ret(&[object]);
            }
            ("invokevirtual", [_]) if text == "java.lang.Class.desiredAssertionStatus()Z" => {
                build.ret(&[Operand::int(0)]);
            }
            ("invokespecial", [_, ..]) if is_plain_constructor(text) => _ = build.ret(&[]),
            ("invokevirtual" | "invokeinterface", [_, ..]) => {
                let selector = split_method(text)?.1;
                self.methods.get(selector)?;
                // Calls through all classes share one function.
                let shared = Intrinsic {
                    name: dispatch::DISPATCH.to_owned(),
                    immediates: selector.to_owned(),
                    ..it.clone()
                };
                let shared = self.module.decls.intrinsics.intern(shared);
                return Some(self.link(Op::Intrinsic(shared)));
            }
            (dispatch::DISPATCH, [_, ..]) => self.dispatch(build, it, &operands)?,
            _ => return None,
        }
        let signature = Signature::new(params.clone(), results.clone());
        let id =
            self.module.decls.declare(format!("{} {text}", it.name).trim_end(), signature, Origin::Defined);
        // In a file that was edited by hand, an intrinsic may have any signature.
        let is_valid = quad_ir::verify_function(&self.module.decls, id, &func).is_ok();
        self.module.bodies[id] = is_valid.then_some(func);
        if !is_valid {
            self.module.decls.functions[id].origin = Origin::External(None);
        }
        Some(Op::Call(Callee::Direct(id)))
    }

    /// One object for each string or class, which has nothing but its identity.
    fn constant(&mut self, it: &Intrinsic, class: &str) -> Option<Op> {
        let (id, decls) = (self.classes.types[class], &mut self.module.decls);
        let ty = decls.reference_to(id, false);
        // Where the class is in the input, its code would read the fields.
        let fits = matches!(it.signature.results[..], [wanted] if decls.is_subtype(ty, wanted));
        (fits && decls.types[id].shape.fields().is_empty()).then_some(())?;
        let name = format!("{} {}", it.name, it.immediates);
        let source = GlobalSource::Defined(Init::Expression(vec![InitStep::New(id, 0)]));
        let global = Global { name: name.clone(), ty, mutable: false, source };
        Some(Op::GetGlobal(*self.globals.entry(name).or_insert_with(|| decls.globals.push(global))))
    }

    fn volatile_access(&self, it: &Intrinsic) -> Option<Op> {
        let (field, letter) = it.immediates.rsplit_once(':')?;
        let (decls, is_static, is_write) =
            (&self.module.decls, it.name.contains("static"), it.name.starts_with("put"));
        let home = if is_static {
            Home::Global(*self.globals.get(field)?)
        } else {
            let (class, name) = field.rsplit_once('.')?;
            let id = *self.classes.types.get(class)?;
            Home::Record(id, decls.types[id].shape.fields().iter().position(|it| it.name == name)? as u16)
        };
        let counts = [usize::from(!is_static) + usize::from(is_write), usize::from(!is_write)];
        let fits = counts == [it.signature.params.len(), it.signature.results.len()];
        fits.then(|| plain_access(home, letter.chars().next(), is_write))
    }

    /// Ends the block, and gives the blocks for when `object` is an instance of `class` and for when it is not.
    fn branch_on_class(&self, build: &mut Builder<'_>, object: Operand, class: &str) -> Option<[Block; 2]> {
        self.classes.is_known(class).then_some(())?;
        let decls = &self.module.decls;
        let passes = |id: TypeId| self.classes.is_assignable(&decls.types[id].name, class, decls);
        let yes = build.func.add_block();
        for (id, _) in
            decls.types.iter().filter(|&(id, decl)| passes(id) && !decl.supertype.is_some_and(passes))
        {
            leave_if_instance(build, object, id, yes);
        }
        Some([yes, build.block])
    }

    /// Returns if `object` is null or an instance of `class`, and else throws an `exception`.
    fn require_class(
        &self,
        build: &mut Builder<'_>,
        object: Operand,
        class: &str,
        exception: TypeId,
    ) -> Option<()> {
        let [yes, _] = self.branch_on_class(build, object, class)?;
        let null = build.literal(zero(REF));
        leave_if(build, Operator::Eq, [object, null], yes);
        self.throw_new(build, exception);
        build.block = yes;
        build.ret(&[]);
        Some(())
    }

    fn throw_new(&self, build: &mut Builder<'_>, class: TypeId) {
        let decls = &self.module.decls;
        let fields: Vec<_> =
            decls.types[class].shape.fields().iter().map(|it| build.literal(zero(it.ty))).collect();
        let exception = build.define(decls.reference_to(class, false), Op::New(class), &fields);
        throw(build, exception.into());
    }

    fn intrinsic(&mut self, name: &str, text: &str, params: &[Type], results: &[Type]) -> Op {
        let (name, immediates) = (name.to_owned(), text.to_owned());
        let signature = Signature::new(params.to_vec(), results.to_vec());
        let intrinsic = Intrinsic { name, immediates, signature, effects: Effects::all() };
        Op::Intrinsic(self.module.decls.intrinsics.intern(intrinsic))
    }
}

fn is_plain_constructor(method: &str) -> bool {
    split_method(method).is_some_and(|(class, selector)| {
        let is_exception = platform::ancestors(class).any(|it| it.name == THROWABLE);
        is_exception && PLAIN_CONSTRUCTORS.contains(&selector)
            || matches!(method, "java.lang.Record.<init>()V" | "java.lang.Number.<init>()V")
    })
}

fn check_not_null(build: &mut Builder<'_>, object: Operand) -> Operand {
    let ty = REF.with_null(false);
    build.define(ty, Op::Cast(ty, OnFailure::Throw), &[object]).into()
}

fn throw(build: &mut Builder<'_>, exception: Operand) {
    let handlers = build.func.add_jump_table(Vec::new());
    build.push(Op::Throw(None.into(), handlers), &[], &[exception]);
}

/// Goes to `target` if the test holds, and else on in a new block.
fn leave_if(build: &mut Builder<'_>, test: Operator, operands: [Operand; 2], target: Block) {
    let next = build.func.add_block_after(build.block);
    build.branch(test, operands, target, next);
    build.block = next;
}

fn leave_if_instance(build: &mut Builder<'_>, object: Operand, class: TypeId, target: Block) {
    let holds = build.define(Type::BOOL, Op::Test(Type::object(Heap::Declared(class), false)), &[object]);
    let no = build.literal(Const::bool(false));
    leave_if(build, Operator::Ne, [holds.into(), no], target);
}
