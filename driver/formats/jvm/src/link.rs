//! Gives meaning to the instructions that touch objects and classes.
//!
//! A static call to a loaded method is a call. Everything else is an intrinsic, named after its
//! bytecode, and this file is the one place that says what each may do.

use noak::AccessFlags;
use noak::reader::attributes::{BootstrapMethod, BootstrapMethods};
use noak::reader::cpool::{Index, Item};
use quad_ir::{Const, Effects, Interner, Intrinsic, IntrinsicId, Signature, Type};
use rustc_hash::FxHashMap;

use crate::bytecode::Instruction;
use crate::class::Class;
use crate::damage::{Result, refuse};
use crate::hierarchy::Hierarchy;
use crate::pool::Pool;
use crate::{descriptor, library};

const INT: Type = Type::INT;
const REF: Type = Type::REF;

const THROWS: Effects = Effects::MAY_THROW;
const READS: Effects = Effects::READS_OBJECTS.union(THROWS);
const WRITES: Effects = Effects::WRITES_OBJECTS.union(THROWS);
const ALLOCATES: Effects = Effects::ALLOCATES.union(THROWS);
/// Other threads' writes may show here, and they may see this thread's.
const BARRIER: Effects = READS.union(WRITES);
const WAITS: Effects = BARRIER.union(Effects::MAY_NOT_RETURN);
/// Unknown code runs: a method, or a static initialiser.
const ANYTHING: Effects = Effects::all();

/// An instruction that needs linking. A `u16` is an index into the constant pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reference {
    Constant(u16),
    Field {
        index: u16,
        is_static: bool,
        is_write: bool,
    },
    InvokeStatic(u16),
    /// A call with a receiver, and its mnemonic.
    Invoke(&'static str, u16),
    InvokeDynamic(u16),
    New(u16),
    /// An array of this primitive type.
    NewArray(&'static str),
    /// An array of references, its mnemonic, and how many sizes it takes.
    NewObjectArray(&'static str, u16, u8),
    CheckCast(u16),
    InstanceOf(u16),
    ArrayLength,
    /// A mnemonic, and the type of the register that it reads or writes.
    ArrayLoad(&'static str, Type),
    ArrayStore(&'static str, Type),
    MonitorEnter,
    MonitorExit,
    Throw,
}

/// Links the instructions of one class.
pub struct Linker<'c> {
    pub pool: Pool<'c, 'c>,
    /// The intrinsics that the class uses. They are renumbered when it joins the module.
    pub intrinsics: Interner<IntrinsicId, Intrinsic>,
    pub class: &'c Class<'c>,
    /// The first letter of the descriptor of each intrinsic's field. None if fields that differ share it.
    pub field_types: FxHashMap<IntrinsicId, Option<char>>,
    hierarchy: &'c Hierarchy<'c>,
    bootstraps: Vec<BootstrapMethod<'c>>,
    linked: FxHashMap<Reference, Instruction>,
}

impl<'c> Linker<'c> {
    pub fn new(class: &'c Class<'c>, hierarchy: &'c Hierarchy<'c>) -> Result<Linker<'c>> {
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
            field_types: FxHashMap::default(),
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

    /// The intrinsic with which a handler of these classes takes its exception. It uses the exception
    /// up, which keeps it in the handler.
    pub fn exception(&mut self, classes: &str) -> IntrinsicId {
        self.declare("exception", classes, &[], &[REF], Effects::READS_OTHER | Effects::WRITES_OTHER)
    }

    fn resolve(&mut self, reference: Reference) -> Result<Instruction> {
        use Reference::*;
        Ok(Instruction::Intrinsic(match reference {
            Constant(index) => return self.constant(index),
            InvokeStatic(index) => return self.invoke_static(index),
            Field { index, is_static, is_write } => self.field(index, is_static, is_write)?,
            Invoke(mnemonic, index) => {
                let method = self.pool.member(index)?;
                self.invoke(
                    mnemonic,
                    &method.to_string(),
                    descriptor::method_signature(&method.descriptor, true)?,
                )
            }
            InvokeDynamic(index) => {
                let Item::InvokeDynamic(site) = self.pool.item(index)? else {
                    refuse!("constant {index} is not a call site")
                };
                let [name, descriptor] = self.pool.name_and_type(site.name_and_type)?;
                let text = format!("{name}{descriptor} by {}", self.bootstrap(site.bootstrap_method_attr)?);
                self.invoke("invokedynamic", &text, descriptor::method_signature(&descriptor, false)?)
            }
            New(index) => {
                let class = self.class_name(index)?;
                self.declare("new", &class, &[], &[REF], ALLOCATES | self.initialization(&class))
            }
            NewArray(element) => self.declare("newarray", element, &[INT], &[REF], ALLOCATES),
            NewObjectArray(mnemonic, index, sizes) => {
                self.declare(mnemonic, &self.class_name(index)?, &vec![INT; sizes.into()], &[REF], ALLOCATES)
            }
            CheckCast(index) => {
                let check = self.declare("checkcast", &self.class_name(index)?, &[REF], &[], THROWS);
                return Ok(Instruction::Check(check));
            }
            InstanceOf(index) => {
                let class = self.class_name(index)?;
                self.declare("instanceof", &class, &[REF], &[INT], self.loading(&class))
            }
            ArrayLength => self.declare("arraylength", "", &[REF], &[INT], THROWS),
            ArrayLoad(mnemonic, ty) => self.declare(mnemonic, "", &[REF, INT], &[ty], READS),
            ArrayStore(mnemonic, ty) => self.declare(mnemonic, "", &[REF, INT, ty], &[], WRITES),
            MonitorEnter => self.declare("monitorenter", "", &[REF], &[], WAITS),
            MonitorExit => self.declare("monitorexit", "", &[REF], &[], BARRIER),
            Throw => return Ok(Instruction::Throw(self.declare("athrow", "", &[REF], &[], THROWS))),
        }))
    }

    fn constant(&mut self, index: u16) -> Result<Instruction> {
        let (name, text, ty, effects) = match self.pool.item(index)? {
            Item::Integer(number) => return Ok(Instruction::Push(Const::int(number.value))),
            Item::Long(number) => return Ok(Instruction::Push(Const::long(number.value))),
            Item::Float(number) => return Ok(Instruction::Push(Const::float(number.value))),
            Item::Double(number) => return Ok(Instruction::Push(Const::double(number.value))),
            Item::String(string) => {
                // Equal intrinsics are one value, so an unpaired surrogate must not be lost.
                let text = self.pool.raw_text(string.string)?;
                match text.chars().collect::<std::result::Result<String, _>>() {
                    Ok(text) => ("string", text, REF, Effects::empty()),
                    Err(_) => {
                        ("string_bytes", text.as_bytes().escape_ascii().to_string(), REF, Effects::empty())
                    }
                }
            }
            Item::Class(_) => {
                let class = self.class_name(index)?;
                let effects = self.loading(&class);
                ("class", class, REF, effects)
            }
            Item::Dynamic(dynamic) => {
                let [name, descriptor] = self.pool.name_and_type(dynamic.name_and_type)?;
                let text = format!("{name} by {}", self.bootstrap(dynamic.bootstrap_method_attr)?);
                ("dynamic_constant", text, descriptor::field_type(&descriptor)?, ANYTHING)
            }
            Item::MethodHandle(_) => ("method_handle", self.pool.describe(index)?, REF, THROWS),
            Item::MethodType(_) => ("method_type", self.pool.describe(index)?, REF, THROWS),
            _ => refuse!("constant {index} cannot be loaded"),
        };
        Ok(Instruction::Intrinsic(self.declare(name, &text, &[], &[ty], effects)))
    }

    fn field(&mut self, index: u16, is_static: bool, is_write: bool) -> Result<IntrinsicId> {
        let field = self.pool.member(index)?;
        let ty = descriptor::field_type(&field.descriptor)?;
        let (name, params, results, plain): (_, &[Type], &[Type], _) = match (is_static, is_write) {
            (false, false) => ("getfield", &[REF], &[ty], READS),
            (false, true) => ("putfield", &[REF, ty], &[], WRITES),
            (true, false) => ("getstatic", &[], &[ty], READS),
            (true, true) => ("putstatic", &[ty], &[], WRITES),
        };
        let effects = match self.hierarchy.field(&field, is_static) {
            Some((owner, flags)) => {
                let access = if flags.contains(AccessFlags::VOLATILE) { BARRIER } else { plain };
                if is_static { access | self.initialization(owner) } else { access }
            }
            // It may be volatile, and its class may have an initialiser.
            None if is_static => ANYTHING,
            None => BARRIER,
        };
        let id = self.declare(name, &field.to_string(), params, results, effects);
        let letter = field.descriptor.chars().next();
        self.field_types
            .entry(id)
            .and_modify(|known| *known = letter.filter(|_| *known == letter))
            .or_insert(letter);
        Ok(id)
    }

    fn invoke_static(&mut self, index: u16) -> Result<Instruction> {
        let method = self.pool.member(index)?;
        let signature = descriptor::method_signature(&method.descriptor, false)?;
        if let Some((owner, callee)) = self.hierarchy.static_method(&method) {
            let effects = self.loading(&method.class) | self.initialization(owner);
            let initialize =
                (!effects.is_empty()).then(|| self.declare("initialize", owner, &[], &[], effects));
            return Ok(Instruction::Call { callee, initialize });
        }
        Ok(match library::operator(&method) {
            Some((operator, ty)) => Instruction::Compute(operator, ty),
            None => Instruction::Intrinsic(self.invoke("invokestatic", &method.to_string(), signature)),
        })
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

    /// The effects of making sure that a class is initialised.
    fn initialization(&self, class: &str) -> Effects {
        if self.hierarchy.may_initialize(class, &self.class.name) { ANYTHING } else { Effects::empty() }
    }

    fn invoke(&mut self, mnemonic: &str, method: &str, signature: Signature) -> IntrinsicId {
        self.declare(mnemonic, method, &signature.params, &signature.results, ANYTHING)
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
