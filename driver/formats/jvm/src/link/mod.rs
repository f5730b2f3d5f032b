//! Gives meaning to the instructions that touch objects and classes.
//!
//! An instruction is a quad of its own kind if all that it names is known, and is sure to link. Otherwise it is an
//! intrinsic, named after its bytecode, and this module is the one place that says what each may do.

mod calls;
mod fields;
mod objects;

use noak::reader::attributes::{BootstrapMethod, BootstrapMethods};
use noak::reader::cpool::{Index, Item};
use quad_ir::{
    Declarations, Effects, Handles, Interner, Intrinsic, IntrinsicId, OnFailure, Op, Signature, Type,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::bytecode::{Instruction, Operation};
use crate::class::Class;
use crate::damage::{Result, refuse};
use crate::descriptor::source_name;
use crate::hierarchy::Hierarchy;
use crate::layout::Layout;
use crate::platform::{CLASS, STRING};
use crate::pool::Pool;
pub use fields::{FieldAccess, plain_access};
pub use objects::NEW_OBJECT_ARRAY;

const INT: Type = Type::INT;
const REF: Type = Type::ANYREF;

const THROWS: Effects = Effects::MAY_THROW;
const READS: Effects = Effects::READS_OBJECTS.union(THROWS);
const WRITES: Effects = Effects::WRITES_OBJECTS.union(THROWS);
const ALLOCATES: Effects = Effects::ALLOCATES.union(THROWS);
/// Other threads' writes may show here, and they may see this thread's.
const BARRIER: Effects = READS.union(WRITES).union(Effects::READS_GLOBALS).union(Effects::WRITES_GLOBALS);
const WAITS: Effects = BARRIER.union(Effects::MAY_NOT_RETURN);
/// Unknown code runs: a method, or a static initialiser.
const ANYTHING: Effects = Effects::all();

/// An instruction that needs linking. A `u16` is an index into the constant pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reference {
    Constant(u16),
    Field(FieldAccess),
    InvokeStatic(u16),
    /// A call with a receiver, and its mnemonic.
    Invoke(&'static str, u16),
    InvokeDynamic(u16),
    New(u16),
    /// An array of the primitive type with this descriptor.
    NewArray(char),
    NewObjectArray(u16),
    /// Arrays of arrays, and how many sizes they take.
    NewNestedArrays(u16, u8),
    CheckCast(u16),
    InstanceOf(u16),
    ArrayLength,
    /// The first letter of the element's descriptor.
    ArrayLoad(char),
    ArrayStore(char),
    MonitorEnter,
    MonitorExit,
}

/// Links the instructions of one class.
pub struct Linker<'c> {
    pub pool: Pool<'c, 'c>,
    /// The intrinsics that the class uses. They are renumbered when it joins the module.
    pub intrinsics: Interner<IntrinsicId, Intrinsic>,
    pub class: &'c Class<'c>,
    pub layout: &'c Layout<'c>,
    pub decls: &'c Declarations,
    hierarchy: &'c Hierarchy<'c>,
    bootstraps: Vec<BootstrapMethod<'c>>,
    linked: FxHashMap<Reference, Instruction>,
}

impl<'c> Linker<'c> {
    pub fn new(
        class: &'c Class<'c>,
        hierarchy: &'c Hierarchy<'c>,
        layout: &'c Layout<'c>,
        decls: &'c Declarations,
    ) -> Result<Linker<'c>> {
        let pool = Pool::new(&class.file);
        let bootstraps = match pool.attributes(class.file.attributes(), "BootstrapMethods")?.pop() {
            Some(table) => pool
                .decode::<BootstrapMethods>(&table)?
                .methods()
                .iter()
                .collect::<std::result::Result<_, _>>()?,
            None => Vec::new(),
        };
        Ok(Linker {
            pool,
            intrinsics: Interner::default(),
            class,
            layout,
            decls,
            hierarchy,
            bootstraps,
            linked: FxHashMap::default(),
        })
    }

    pub fn link(&mut self, reference: Reference) -> Result<Instruction> {
        if let Some(known) = self.linked.get(&reference) {
            return Ok(known.clone());
        }
        let instruction = self.resolve(reference)?;
        self.linked.insert(reference, instruction.clone());
        Ok(instruction)
    }

    /// The intrinsic with which a handler tests for a class that has no record.
    pub fn catch_test(&mut self, class: &str) -> Op {
        self.intrinsic("catches", class, &[REF], &[INT], Effects::empty())
    }

    /// What a quad takes and gives, if its kind and the declarations fix that.
    pub fn signature(&self, op: Op) -> (SmallVec<[Type; 8]>, Option<Type>) {
        let decls = self.decls;
        let of = |it: &Signature| (SmallVec::from_slice(&it.params), it.results.first().copied());
        match op {
            Op::Intrinsic(id) => of(&self.intrinsics[id].signature),
            Op::Call(callee) => of(decls.callee_signature(callee)),
            Op::GetGlobal(id) => (smallvec![], Some(decls.globals[id].ty)),
            Op::SetGlobal(id) => (smallvec![decls.globals[id].ty], None),
            Op::GetField(member) => (smallvec![REF], Some(decls.field(member).ty)),
            Op::SetField(member) => (smallvec![REF, decls.field(member).ty], None),
            Op::GetElement(member) => (smallvec![REF, INT], Some(decls.field(member).ty)),
            Op::SetElement(member) => (smallvec![REF, INT, decls.field(member).ty], None),
            Op::Length(_) => (smallvec![REF], Some(INT)),
            Op::Cast(ty, _) => (smallvec![REF], Some(ty)),
            // The values that they start with are not on the stack.
            Op::NewArray(id, _) => (smallvec![INT], Some(decls.reference_to(id, false))),
            Op::New(id) | Op::Caught(Handles::Instance(id)) => {
                (smallvec![], Some(decls.reference_to(id, false)))
            }
            _ => (smallvec![], None),
        }
    }

    fn resolve(&mut self, reference: Reference) -> Result<Instruction> {
        use Reference::*;
        Ok(match reference {
            Constant(index) => self.constant(index)?,
            Field(access) => self.field(access)?,
            InvokeStatic(index) => self.invoke_static(index)?,
            Invoke(mnemonic, index) => self.invoke(mnemonic, index)?,
            InvokeDynamic(index) => self.invoke_dynamic(index)?,
            New(index) => self.new_object(&self.class_name(index)?),
            NewArray(letter) => self.new_array(letter),
            NewObjectArray(index) => self.new_object_array(&self.class_name(index)?),
            NewNestedArrays(index, sizes) => self.new_nested_arrays(&self.class_name(index)?, sizes)?,
            CheckCast(index) => self.check_cast(&self.class_name(index)?),
            InstanceOf(index) => self.instance_of(&self.class_name(index)?),
            ArrayLength => Operation::new(Op::Length(OnFailure::Throw)).into(),
            ArrayLoad(letter) => self.element(letter, false),
            ArrayStore(letter) => self.element(letter, true),
            MonitorEnter => Operation::new(self.intrinsic("monitorenter", "", &[REF], &[], WAITS)).into(),
            MonitorExit => Operation::new(self.intrinsic("monitorexit", "", &[REF], &[], BARRIER)).into(),
        })
    }

    fn constant(&mut self, index: u16) -> Result<Instruction> {
        if let Some(number) = self.pool.number(index) {
            return Ok(Instruction::Push(number));
        }
        let instance = |class| self.layout.class_type(class, self.class).with_null(false);
        let (name, text, ty, effects) = match self.pool.item(index)? {
            Item::String(string) => {
                // Equal intrinsics are one value, so an unpaired surrogate must not be lost.
                let text = self.pool.raw_text(string.string)?;
                match text.chars().collect::<std::result::Result<String, _>>() {
                    Ok(text) => ("string", text, instance(STRING), Effects::empty()),
                    Err(_) => (
                        "string_bytes",
                        text.as_bytes().escape_ascii().to_string(),
                        instance(STRING),
                        Effects::empty(),
                    ),
                }
            }
            Item::Class(_) => {
                let class = self.class_name(index)?;
                let effects = self.loading(&class);
                ("class", source_name(&class), instance(CLASS), effects)
            }
            Item::Dynamic(dynamic) => {
                let [name, descriptor] = self.pool.name_and_type(dynamic.name_and_type)?;
                let text = format!("{name} by {}", self.bootstrap(dynamic.bootstrap_method_attr)?);
                ("dynamic_constant", text, self.layout.value_type(&descriptor, self.class)?, ANYTHING)
            }
            Item::MethodHandle(_) => ("method_handle", self.pool.describe(index)?, REF, THROWS),
            Item::MethodType(_) => ("method_type", self.pool.describe(index)?, REF, THROWS),
            _ => refuse!("constant {index} cannot be loaded"),
        };
        Ok(Operation::new(self.intrinsic(name, &text, &[], &[ty], effects)).into())
    }

    /// The method that links a dynamic call or constant, with its arguments.
    fn bootstrap(&self, index: u16) -> Result<String> {
        let Some(bootstrap) = self.bootstraps.get(usize::from(index)) else {
            refuse!("there is no bootstrap method {index}")
        };
        let method = self.pool.describe(bootstrap.method_ref().as_u16())?;
        let arguments = bootstrap.arguments().iter().map(|argument| self.pool.describe(argument?.as_u16()));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        Ok(format!("{}[{}]", method.split('(').next().unwrap_or_default(), arguments.join(", ")))
    }

    fn class_name(&self, index: u16) -> Result<String> {
        self.pool.class(Index::new(index)?)
    }

    /// The effects of naming a class, which throws if it cannot be loaded.
    fn loading(&self, class: &str) -> Effects {
        if self.hierarchy.resolves(class, self.class) { Effects::empty() } else { THROWS }
    }

    /// The intrinsic that makes sure that a class is initialised, if that may run code.
    fn initialization(&mut self, class: &str) -> Option<IntrinsicId> {
        let runs_code = self.hierarchy.may_initialize(class, &self.class.name);
        runs_code.then(|| self.declare("initialize", class, &[], &[], ANYTHING))
    }

    fn intrinsic(
        &mut self,
        name: &str,
        text: &str,
        params: &[Type],
        results: &[Type],
        effects: Effects,
    ) -> Op {
        Op::Intrinsic(self.declare(name, text, params, results, effects))
    }

    fn declare(
        &mut self,
        name: &str,
        text: &str,
        params: &[Type],
        results: &[Type],
        effects: Effects,
    ) -> IntrinsicId {
        let signature = Signature { params: params.to_vec(), results: results.to_vec(), declared: None };
        self.intrinsics.intern(Intrinsic {
            name: name.to_owned(),
            immediates: text.to_owned(),
            signature,
            effects,
        })
    }
}
