//! Making and testing objects, and all that is done to arrays.

use noak::AccessFlags;
use quad_ir::{Effects, Member, OnFailure, Op, Type, TypeId};

use super::{ALLOCATES, ANYTHING, INT, Linker, REF, THROWS};
use crate::bytecode::{Instruction, Operation};
use crate::damage::{Result, refuse};
use crate::descriptor::source_name;
use crate::platform::{self, Kind, OBJECT, THROWABLE};

/// Stands for a [`Op::NewArray`] of references until the class joins the module, which then declares its type.
pub const NEW_OBJECT_ARRAY: &str = "new_array";

impl Linker<'_> {
    pub(super) fn new_object(&mut self, class: &str) -> Instruction {
        let is_concrete = match self.hierarchy.class(class) {
            Some(loaded) => !loaded.is(AccessFlags::ABSTRACT),
            None => platform::known(class).is_some_and(|known| known.kind == Kind::Concrete),
        };
        let is_plain =
            is_concrete && self.hierarchy.resolves(class, self.class) && !self.hierarchy.has_finalizer(class);
        match self.layout.record(class, self.class).filter(|_| is_plain) {
            Some(id) => {
                Operation { before: self.initialization(class), ..Operation::new(Op::New(id)) }.into()
            }
            None => {
                let runs_code = self.hierarchy.may_initialize(class, &self.class.name);
                self.allocation("new", class, 0, if runs_code { ANYTHING } else { ALLOCATES })
            }
        }
    }

    pub(super) fn new_array(&self, letter: char) -> Instruction {
        Operation::new(Op::NewArray(self.layout.array(letter), OnFailure::Throw)).into()
    }

    /// An array of the class or array type `element`.
    pub(super) fn new_object_array(&mut self, element: &str) -> Instruction {
        let array = if element.starts_with('[') { format!("[{element}") } else { format!("[L{element};") };
        let name = if self.hierarchy.resolves(element, self.class) { NEW_OBJECT_ARRAY } else { "anewarray" };
        self.allocation(name, &array, 1, ALLOCATES)
    }

    pub(super) fn new_nested_arrays(&mut self, array: &str, sizes: u8) -> Result<Instruction> {
        if sizes == 0 || array.bytes().take_while(|&byte| byte == b'[').count() < sizes.into() {
            refuse!("`{}` is not an array of {sizes} dimensions", array.escape_debug());
        }
        Ok(self.allocation("multianewarray", array, sizes.into(), ALLOCATES))
    }

    fn allocation(&mut self, name: &str, class: &str, sizes: usize, effects: Effects) -> Instruction {
        let ty = self.layout.class_type(class, self.class).with_null(false);
        Operation::new(self.intrinsic(name, &source_name(class), &vec![INT; sizes], &[ty], effects)).into()
    }

    /// The type that holds null and exactly the instances of `class`, if there is one and the class is sure to load.
    fn exact_type(&self, class: &str) -> Option<Type> {
        let ty = self.layout.class_type(class, self.class);
        let is_exact = match ty.declared() {
            None => class == OBJECT,
            Some(id) => id != self.layout.objects || class == "[Ljava.lang.Object;",
        };
        (is_exact && self.hierarchy.resolves(class, self.class)).then_some(ty)
    }

    pub(super) fn check_cast(&mut self, class: &str) -> Instruction {
        let op = self.exact_type(class).map(|ty| Op::Cast(ty, OnFailure::Throw));
        match op {
            Some(op) => Operation::new(op).into(),
            None => Instruction::Check(self.declare("checkcast", &source_name(class), &[REF], &[], THROWS)),
        }
    }

    pub(super) fn instance_of(&mut self, class: &str) -> Instruction {
        match self.exact_type(class) {
            Some(ty) => Instruction::Test(ty.with_null(false)),
            None => {
                let op =
                    self.intrinsic("instanceof", &source_name(class), &[REF], &[INT], self.loading(class));
                Operation { letter: Some('Z'), ..Operation::new(op) }.into()
            }
        }
    }

    /// Reads or writes an element whose descriptor starts with `letter`. A `B` stands for a `Z` too.
    pub(super) fn element(&mut self, letter: char, is_write: bool) -> Instruction {
        let owner = if letter == 'B' { self.layout.bytes } else { self.layout.array(letter) };
        let signed = !is_write && matches!(letter, 'B' | 'S');
        let member = Member { owner, index: 0, signed, on_failure: OnFailure::Throw };
        let op = if is_write { Op::SetElement(member) } else { Op::GetElement(member) };
        let checks = is_write && letter == 'L';
        let before = checks.then(|| self.declare("check_store", "", &[REF, INT, REF], &[], THROWS));
        Operation { before, op, letter: Some(letter) }.into()
    }

    /// The record that every exception is an instance of.
    pub fn throwable(&self) -> TypeId {
        self.catch_type(THROWABLE).expect("what failures throw is always declared")
    }

    /// The record that a handler of `class` catches, if it has one. The JVM loaded the class to verify the handler.
    pub fn catch_type(&self, class: &str) -> Option<TypeId> {
        self.layout.class_type(class, self.class).declared().filter(|_| !class.starts_with('['))
    }
}
