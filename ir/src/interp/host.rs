//! What a run talks to: its input and output, the host, and the hook.

use std::cell::Cell;
use std::io::{BufReader, ErrorKind, Read, Write};

use cranelift_entity::EntityRef;

use super::outcome::Stop;
use super::slot::Slot;
use super::store::Store;
use super::{Kind, State, Value};
use crate::{Builtin, Const, FuncId, GlobalId, Member, MemoryId, QuadId, Reg, Signature, TagId, Type};

/// Stands in for external functions and for intrinsics that the interpreter cannot run.
pub trait Host {
    /// Gives the results of a call. `None`, or results of the wrong types, ends the run as if there
    /// were no host.
    fn call(&mut self, call: &mut HostCall<'_, '_>) -> Option<Vec<Value>>;
}

/// A call that a [`Host`] is asked to answer.
pub struct HostCall<'a, 'm> {
    /// The name of the function or the intrinsic.
    pub name: &'m str,
    /// Its operands and results.
    pub signature: &'m Signature,
    /// Whether it is an intrinsic.
    pub is_intrinsic: bool,
    arguments: Vec<(Slot, Type)>,
    store: &'a mut Store<'m>,
    thrown: Option<Stop>,
}

impl HostCall<'_, '_> {
    /// The arguments.
    pub fn arguments(&self) -> Vec<Value> {
        self.store.values(&self.arguments).into_iter().flatten().collect()
    }

    /// All that the callee can see. Its values are the arguments.
    pub fn state(&self) -> State {
        self.store.state(&self.arguments)
    }

    /// Assigns a global, and says whether it is mutable and of that type.
    pub fn set_global(&mut self, id: GlobalId, value: Const) -> bool {
        let global = self.store.module.decls.globals.get(id);
        let fits = global.is_some_and(|global| global.mutable && global.ty == value.ty());
        if fits {
            self.store.globals[id.index()] = Slot::literal(value);
        }
        fits
    }

    /// The bytes of a linear memory, to write.
    pub fn memory(&mut self, id: MemoryId) -> &mut [u8] {
        &mut self.store.memories[id.index()]
    }

    /// Does `argument[index] = value`, and says whether that is a cell that may be written.
    pub fn store(&mut self, argument: usize, index: i64, value: Const) -> bool {
        let Some(&(reference, _)) = self.arguments.get(argument) else { return false };
        self.store.heap.store(reference.moved_by(index as u64), Slot::literal_cell(value)).is_ok()
    }

    /// Assigns a field of an argument, or its first element, and says whether that may be given `value`.
    pub fn set_member(&mut self, argument: usize, member: Member, value: Const) -> bool {
        let field = self.store.module.decls.field(member);
        let Some(&(object, _)) = self.arguments.get(argument).filter(|_| field.is_mutable) else {
            return false;
        };
        let value = self.store.slot(&value.into(), field.ty);
        value.is_some_and(|value| self.store.write(member, object, member.index.into(), value).is_ok())
    }

    /// Makes the call throw instead of giving its results: `tag` with this payload, or with no tag an exception of
    /// the host. Says whether the payload fits.
    pub fn throw(&mut self, tag: Option<TagId>, payload: &[Value]) -> bool {
        let decls = &self.store.module.decls;
        let types = tag.map_or(&[][..], |tag| &decls.signatures[decls.tags[tag].signature].params);
        let Some(payload) = self.store.slots(payload, types) else { return false };
        let exception = self.store.new_object(tag.map_or(Kind::Foreign, Kind::Tagged), &payload);
        self.thrown = Some(exception.map_or_else(|stop| stop, Stop::Throw));
        true
    }
}

/// The quad that is about to run, as a hook sees it.
pub struct Step<'a> {
    /// Its function.
    pub func: FuncId,
    /// The quad.
    pub quad: QuadId,
    /// How many calls are waiting for its function.
    pub depth: usize,
    pub(super) failure: Cell<Option<ErrorKind>>,
    pub(super) regs: &'a [Slot],
    pub(super) store: &'a Store<'a>,
}

impl Step<'_> {
    /// Ends the run before this quad, as [`Outcome::IoFailed`](super::Outcome::IoFailed).
    pub fn fail(&self, kind: ErrorKind) {
        self.failure.set(Some(kind));
    }

    /// The value of a register, unless it is unset. Here references to one live object have one number, but
    /// it is no index into a [`State`].
    pub fn reg(&self, reg: Reg) -> Option<Value> {
        let ty = self.store.module.body(self.func)?.type_of(reg);
        self.store.value(self.regs[reg.index()], ty, |object| (object.handle() + object.bits) as u32)
    }
}

pub(super) trait Hook {
    const IS_USED: bool;

    fn before(&mut self, step: &Step<'_>);
}

pub(super) struct NoHook;

impl Hook for NoHook {
    const IS_USED: bool = false;

    fn before(&mut self, _: &Step<'_>) {}
}

impl<F: FnMut(&Step<'_>)> Hook for F {
    const IS_USED: bool = true;

    fn before(&mut self, step: &Step<'_>) {
        self(step);
    }
}

#[derive(Default)]
pub(super) struct World<'io> {
    pub output: Option<&'io mut dyn Write>,
    pub input: Option<BufReader<&'io mut dyn Read>>,
    pub host: Option<&'io mut dyn Host>,
}

impl World<'_> {
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        Ok(self.output.as_mut().map_or(Ok(()), |output| output.write_all(bytes))?)
    }

    fn read_byte(&mut self) -> Result<Option<u8>, Stop> {
        let Some(input) = &mut self.input else { return Ok(None) };
        if let Some(output) = &mut self.output
            && input.buffer().is_empty()
        {
            // A prompt must be seen before the program waits for its answer.
            output.flush()?;
        }
        Ok(input.bytes().next().transpose()?)
    }

    fn read_integer(&mut self) -> Result<i32, Stop> {
        let mut next = self.read_byte()?;
        while next.is_some_and(|byte| byte <= b' ') {
            next = self.read_byte()?;
        }
        next.ok_or(Stop::Trap("`read` met the end of the input"))?;
        let sign = if next == Some(b'-') { -1 } else { 1 };
        if matches!(next, Some(b'-' | b'+')) {
            next = self.read_byte()?;
        }
        let mut value = None;
        while let Some(digit @ b'0'..=b'9') = next {
            let shifted = value.unwrap_or(0i32).checked_mul(10);
            let sum = shifted.and_then(|it| it.checked_add(sign * i32::from(digit - b'0')));
            value = Some(sum.ok_or(Stop::Trap("`read` met a number that does not fit in an int"))?);
            next = self.read_byte()?;
        }
        let is_whole = next.is_none_or(|byte| byte <= b' ' || byte == b',');
        value.filter(|_| is_whole).ok_or(Stop::Trap("`read` met something that is not an integer"))
    }

    pub fn builtin(
        &mut self,
        builtin: Builtin,
        signature: &Signature,
        arguments: &[Slot],
    ) -> Result<Vec<Slot>, Stop> {
        let argument = arguments.first().map_or(0, |slot| slot.bits);
        let result = match builtin {
            Builtin::Exit => return Err(Stop::Exit(argument as i32)),
            Builtin::Getchar => self.read_byte()?.map_or(u64::MAX, u64::from),
            Builtin::Read => self.read_integer()? as u64,
            Builtin::Write => {
                let values = arguments
                    .iter()
                    .zip(&signature.params)
                    .map(|(slot, &ty)| Const::from_bits(ty, slot.bits));
                self.write(values.map(|it| Value::from(it).to_string()).collect::<String>().as_bytes())?;
                0
            }
            Builtin::Putchar => {
                match char::from_u32(argument as u32).filter(|_| signature.params == [Type::CHAR]) {
                    Some(character) => self.write(character.encode_utf8(&mut [0; 4]).as_bytes())?,
                    None => self.write(&[argument as u8])?,
                }
                argument
            }
        };
        Ok(signature.results.iter().map(|&ty| Slot::literal(Const::from_bits(ty, result))).collect())
    }

    pub fn ask_host<'m>(
        &mut self,
        store: &mut Store<'m>,
        (name, signature): (&'m str, &'m Signature),
        is_intrinsic: bool,
        arguments: &[Slot],
    ) -> Result<Vec<Slot>, Stop> {
        let arguments = arguments.iter().copied().zip(signature.params.iter().copied()).collect();
        let mut call = HostCall { name, signature, is_intrinsic, arguments, store, thrown: None };
        let results = self.host.as_mut().and_then(|host| host.call(&mut call));
        if let Some(stop) = call.thrown {
            return Err(stop);
        }
        let results = results.and_then(|results| store.slots(&results, &signature.results));
        results.ok_or_else(|| Stop::External(name.into()))
    }
}
