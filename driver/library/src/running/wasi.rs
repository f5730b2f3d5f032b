//! The part of WASI preview 1 that our own commands use: arguments, the standard streams and `exit`.

use std::io::{self, Read, Write};

use quad_ir::interp::{Host, HostCall, Outcome, Value};
use quad_ir::{Const, FuncId, GlobalSource, Item, MemoryId, Module, Origin};
use rustc_hash::FxHashMap;

use super::{Call, Shared};

pub(super) const PROVIDED: &str = "`args_get`, `args_sizes_get`, `fd_read`, `fd_write` and `proc_exit`";

/// WASI's numbers for errors.
const BAD_DESCRIPTOR: i32 = 8;
const BAD_ADDRESS: i32 = 21;

/// The module's name and WASI's name for each function that it imports from there.
pub(super) fn imports(module: &Module) -> impl Iterator<Item = (&str, &str)> {
    module.decls.functions.values().filter_map(|decl| match &decl.origin {
        Origin::External(Some(import)) if import.module == "wasi_snapshot_preview1" => {
            Some((decl.name.as_str(), import.name.as_str()))
        }
        _ => None,
    })
}

/// With a host the interpreter would take an imported global for zero, so such a module gets none.
pub(super) fn can_serve(module: &Module) -> bool {
    imports(module).next().is_some()
        && !module.decls.globals.values().any(|global| matches!(global.source, GlobalSource::Imported(_)))
}

/// The function that starts `module`, if it is a WASI command. It takes a command line in place of arguments.
pub fn wasi_start(module: &Module) -> Option<FuncId> {
    let Item::Func(id) = module.decls.exports.iter().find(|it| it.name == "_start")?.item else {
        return None;
    };
    (can_serve(module) && module.body(id)?.params().is_empty()).then_some(id)
}

pub(super) struct Wasi<'a> {
    imports: FxHashMap<&'a str, &'a str>,
    memory: Option<MemoryId>,
    /// Each with its closing zero.
    arguments: Vec<String>,
    input: &'a mut dyn Read,
    output: Shared<'a>,
    errors: Shared<'a>,
    /// How the run really ended, if the host ended it by giving no answer.
    pub(super) ending: Option<Outcome>,
}

enum Failure {
    /// The program is told this number.
    Errno(i32),
    /// The run ends: in this way, or as it would with no host.
    Stop(Option<Outcome>),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Stop(Some(Outcome::IoFailed(error.kind())))
    }
}

impl Host for Wasi<'_> {
    fn call(&mut self, call: &mut HostCall<'_, '_>) -> Option<Vec<Value>> {
        let name = *self.imports.get(call.name).filter(|_| !call.is_intrinsic)?;
        let word = |value: &Value| match value {
            Value::Const(value) => value.as_integer().map(|number| number as u32 as usize),
            _ => None,
        };
        let arguments: Vec<usize> = call.arguments().iter().map(word).collect::<Option<_>>()?;
        let mut memory = Memory(self.memory.map(|id| call.memory(id)).unwrap_or_default());
        let errno = match self.answer(name, &arguments, &mut memory) {
            Ok(()) => 0,
            Err(Failure::Errno(errno)) => errno,
            Err(Failure::Stop(ending)) => {
                self.ending = ending;
                return None;
            }
        };
        Some(vec![Const::int(errno).into()])
    }
}

impl<'a> Wasi<'a> {
    pub(super) fn new(
        call: &Call<'a>,
        input: &'a mut dyn Read,
        output: Shared<'a>,
        errors: Shared<'a>,
    ) -> Wasi<'a> {
        let words = std::iter::once(call.source.name()).chain(call.command_line.iter().map(String::as_str));
        let arguments = words.map(|word| format!("{word}\0")).collect();
        let decls = &call.module.decls;
        let exported = decls.exports.iter().find_map(|export| match export.item {
            Item::Memory(id) if export.name == "memory" => Some(id),
            _ => None,
        });
        let memory = exported.or(decls.memories.keys().next());
        Wasi {
            imports: imports(call.module).collect(),
            memory,
            arguments,
            input,
            output,
            errors,
            ending: None,
        }
    }

    fn answer(&mut self, name: &str, arguments: &[usize], memory: &mut Memory<'_>) -> Result<(), Failure> {
        match (name, arguments) {
            ("proc_exit", &[status]) => Err(Failure::Stop(Some(Outcome::Exited(status as i32)))),
            ("args_sizes_get", &[count, size]) => {
                memory.set(count, self.arguments.len())?;
                memory.set(size, self.arguments.iter().map(String::len).sum())
            }
            ("args_get", &[addresses, mut next]) => {
                for (index, word) in self.arguments.iter().enumerate() {
                    memory.set(addresses + 4 * index, next)?;
                    memory.bytes(next, word.len())?.copy_from_slice(word.as_bytes());
                    next += word.len();
                }
                Ok(())
            }
            ("fd_write", &[descriptor @ (1 | 2), buffers, count, result]) => {
                if descriptor == 2 {
                    self.output.flush()?;
                }
                let (mut stream, mut written) = (if descriptor == 1 { self.output } else { self.errors }, 0);
                for index in 0..count {
                    written += stream.write(memory.buffer(buffers, index)?)?;
                }
                memory.set(result, written)
            }
            ("fd_read", &[0, buffers, count, result]) => {
                // A prompt must be seen before the program waits for its answer.
                self.output.flush()?;
                for index in 0..count {
                    let buffer = memory.buffer(buffers, index)?;
                    if !buffer.is_empty() {
                        let read = self.input.read(buffer)?;
                        return memory.set(result, read);
                    }
                }
                memory.set(result, 0)
            }
            ("fd_write" | "fd_read", [_, _, _, _]) => Err(Failure::Errno(BAD_DESCRIPTOR)),
            _ => Err(Failure::Stop(None)),
        }
    }
}

struct Memory<'m>(&'m mut [u8]);

impl Memory<'_> {
    fn bytes(&mut self, address: usize, length: usize) -> Result<&mut [u8], Failure> {
        self.0.get_mut(address..).and_then(|rest| rest.get_mut(..length)).ok_or(Failure::Errno(BAD_ADDRESS))
    }

    fn get(&mut self, address: usize) -> Result<usize, Failure> {
        Ok(self.bytes(address, 4)?.iter().rev().fold(0, |word, &byte| word << 8 | usize::from(byte)))
    }

    fn set(&mut self, address: usize, word: usize) -> Result<(), Failure> {
        self.bytes(address, 4).map(|bytes| bytes.copy_from_slice(&(word as u32).to_le_bytes()))
    }

    /// One of a list of buffers, each given by its address and its length.
    fn buffer(&mut self, list: usize, index: usize) -> Result<&mut [u8], Failure> {
        let (address, length) = (self.get(list + 8 * index)?, self.get(list + 8 * index + 4)?);
        self.bytes(address, length)
    }
}
