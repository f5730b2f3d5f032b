//! Calls. One that can reach only a single method of the input is direct.

use noak::AccessFlags;
use noak::reader::cpool::Item;
use quad_ir::{Callee, Effects, FuncId, OnFailure, Op};

use super::{ANYTHING, Linker, REF, THROWS};
use crate::bytecode::{Instruction, Operation};
use crate::damage::{Result, refuse};
use crate::descriptor::{erased, result_letter};
use crate::library;
use crate::platform::OBJECT;
use crate::pool::Member;

impl Linker<'_> {
    pub(super) fn invoke_static(&mut self, index: u16) -> Result<Instruction> {
        let member = self.pool.member(index)?;
        if let Some((owner, method)) = self.hierarchy.method(&member.class, &member)
            && method.flags.contains(AccessFlags::STATIC)
            && let Some(callee) = self.hierarchy.function(owner, method)
        {
            let before = if self.hierarchy.resolves(&member.class, self.class) {
                self.initialization(&owner.name)
            } else {
                let initializes = self.hierarchy.may_initialize(&owner.name, &self.class.name);
                Some(self.declare(
                    "load",
                    &member.class,
                    &[],
                    &[],
                    if initializes { ANYTHING } else { THROWS },
                ))
            };
            return Ok(Operation { before, ..direct_call(callee, &member) }.into());
        }
        match library::operator(&member) {
            Some((operator, ty)) => Ok(Instruction::Compute(operator, ty)),
            None => self.unknown_call("invokestatic", &member.to_string(), &member.descriptor, false),
        }
    }

    /// A call with a receiver.
    pub(super) fn invoke(&mut self, mnemonic: &str, index: u16) -> Result<Instruction> {
        let member = self.pool.member(index)?;
        let is_special = mnemonic == "invokespecial";
        if is_special && (&*member.class, &*member.name, &*member.descriptor) == (OBJECT, "<init>", "()V") {
            return Ok(Instruction::Pop(1));
        }
        match self.only_target(&member, is_special) {
            Some(callee) => {
                let check = Op::Cast(self.decls.signature(callee).params[0], OnFailure::Throw);
                Ok(Instruction::Invoke { check, call: direct_call(callee, &member) })
            }
            None => self.unknown_call(mnemonic, &member.to_string(), &member.descriptor, true),
        }
    }

    /// The function that a call with a receiver must reach, if there is one.
    fn only_target(&self, member: &Member<'_>, is_special: bool) -> Option<FuncId> {
        let (hierarchy, user) = (self.hierarchy, self.class);
        let named = hierarchy.class(&member.class)?;
        let is_constructor = member.name == "<init>";
        // `super.f()` looks upwards from the direct superclass, whichever superclass it names.
        let is_super_call = is_special
            && !is_constructor
            && named.name != user.name
            && hierarchy.is_ready(&named.name, &user.name);
        let start = if is_super_call { user.superclass.as_ref()? } else { &named.name };
        let (owner, method) = hierarchy.method(start, member)?;
        // An interface's search goes on in its superinterfaces, and no class inherits constructors.
        let must_declare = is_constructor || named.is(AccessFlags::INTERFACE);
        let is_only = is_special
            || method.flags.intersects(AccessFlags::PRIVATE | AccessFlags::FINAL)
            || named.is(AccessFlags::FINAL);
        let links = || {
            !method.flags.contains(AccessFlags::STATIC)
                && (!must_declare || owner.name == named.name)
                && hierarchy.resolves(&named.name, user)
        };
        hierarchy.function(owner, method).filter(|_| is_only && links())
    }

    pub(super) fn invoke_dynamic(&mut self, index: u16) -> Result<Instruction> {
        let Item::InvokeDynamic(site) = self.pool.item(index)? else {
            refuse!("constant {index} is not a call site")
        };
        let [name, descriptor] = self.pool.name_and_type(site.name_and_type)?;
        let text = format!("{name}{descriptor} by {}", self.bootstrap(site.bootstrap_method_attr)?);
        self.unknown_call("invokedynamic", &text, &descriptor, false)
    }

    fn unknown_call(
        &mut self,
        name: &str,
        text: &str,
        descriptor: &str,
        has_this: bool,
    ) -> Result<Instruction> {
        let mut signature = self.layout.signature(descriptor, has_this.then_some(REF), self.class)?;
        signature.params.iter_mut().for_each(|ty| *ty = erased(*ty));
        let op = self.intrinsic(name, text, &signature.params, &signature.results, Effects::all());
        Ok(Operation { letter: result_letter(descriptor), ..Operation::new(op) }.into())
    }
}

fn direct_call(callee: FuncId, member: &Member<'_>) -> Operation {
    Operation {
        letter: result_letter(&member.descriptor),
        ..Operation::new(Op::Call(Callee::Direct(callee)))
    }
}
