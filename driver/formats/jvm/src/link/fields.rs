//! Accesses of fields.

use noak::AccessFlags;
use quad_ir::{Effects, Member, OnFailure, Op};

use super::{ANYTHING, BARRIER, Linker, READS, REF, WRITES};
use crate::bytecode::{Instruction, Operation};
use crate::class::Class;
use crate::damage::Result;
use crate::descriptor::erased;
use crate::layout::Home;

/// From this version of the format on, only initialisers may write a `final` field.
const STRICT_FINAL_VERSION: u16 = 53;

/// A `getfield`, `putfield`, `getstatic` or `putstatic`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FieldAccess {
    pub index: u16,
    pub is_static: bool,
    pub is_write: bool,
    /// Whether it is in a constructor or, for a static field, in the static initialiser.
    pub is_initializing: bool,
}

impl Linker<'_> {
    pub(super) fn field(&mut self, access: FieldAccess) -> Result<Instruction> {
        let FieldAccess { index, is_static, is_write, .. } = access;
        let field = self.pool.member(index)?;
        let ty = self.layout.value_type(&field.descriptor, self.class)?;
        let letter = field.descriptor.chars().next();
        let (name, params, results, plain): (_, &[_], &[_], _) = match (is_static, is_write) {
            (false, false) => ("getfield", &[REF], &[ty], READS),
            (false, true) => ("putfield", &[REF, erased(ty)], &[], WRITES),
            (true, false) => ("getstatic", &[], &[ty], READS),
            (true, true) => ("putstatic", &[erased(ty)], &[], WRITES),
        };
        let found = self.hierarchy.field(&field, is_static).filter(|&(owner, position)| {
            self.hierarchy.resolves(&field.class, self.class)
                && self.is_allowed(access, owner, owner.fields[position].flags)
        });
        let Some((owner, position)) = found else {
            // It may be volatile, and its class may have an initialiser.
            let effects = if is_static { ANYTHING } else { BARRIER };
            let op = self.intrinsic(name, &field.to_string(), params, results, effects);
            return Ok(Operation { letter, ..Operation::new(op) }.into());
        };

        let before = if is_static { self.initialization(&owner.name) } else { None };
        let is_volatile = owner.fields[position].flags.contains(AccessFlags::VOLATILE);
        let op = match self.layout.home(owner, position) {
            None => {
                let text = format!("{}.{}:{}", owner.name, field.name, field.descriptor.replace('/', "."));
                self.intrinsic(name, &text, params, results, if is_volatile { BARRIER } else { plain })
            }
            Some(home) if is_volatile => {
                let (text, effects) = match home {
                    Home::Global(id) => (self.decls.globals[id].name.clone(), BARRIER - Effects::MAY_THROW),
                    Home::Record(id, index) => {
                        let field = &self.decls.types[id].shape.fields()[usize::from(index)];
                        (format!("{}.{}", owner.name, field.name), BARRIER)
                    }
                };
                let name = format!("{name}_volatile");
                self.intrinsic(&name, &format!("{text}:{}", letter.unwrap_or('L')), params, results, effects)
            }
            Some(home) => plain_access(home, letter, is_write),
        };
        Ok(Operation { before, op, letter }.into())
    }

    /// Whether an access of a field with `flags` links without an error.
    fn is_allowed(&self, access: FieldAccess, owner: &Class<'_>, flags: AccessFlags) -> bool {
        let may_write_final = owner.name == self.class.name
            && (access.is_initializing || owner.file.version().major < STRICT_FINAL_VERSION);
        flags.contains(AccessFlags::STATIC) == access.is_static
            && self.hierarchy.may_access(owner, flags, self.class)
            && (!access.is_write || !flags.contains(AccessFlags::FINAL) || may_write_final)
    }
}

/// The quad that reads or writes a field whose descriptor starts with `letter`.
pub fn plain_access(home: Home, letter: Option<char>, is_write: bool) -> Op {
    match home {
        Home::Global(id) if is_write => Op::SetGlobal(id),
        Home::Global(id) => Op::GetGlobal(id),
        Home::Record(owner, index) => {
            let signed = !is_write && matches!(letter, Some('B' | 'S'));
            let member = Member { owner, index, signed, on_failure: OnFailure::Throw };
            if is_write { Op::SetField(member) } else { Op::GetField(member) }
        }
    }
}
