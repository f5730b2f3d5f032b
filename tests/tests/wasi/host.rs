//! Just enough of WASI to run a command on `wasmi`.

use std::collections::VecDeque;

use wasmi::{Caller, Engine, Error, ExternType, Linker, Store};

/// `fd_read` and `fd_write` move at most this many bytes, as a pipe may.
const CHUNK: usize = 50;
const WASI: &str = "wasi_snapshot_preview1";

/// How a command ended.
#[derive(Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Trapped,
}

#[derive(Default)]
pub struct World {
    /// Each with its final zero.
    arguments: Vec<String>,
    input: VecDeque<u8>,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
    /// The size of the memory at the end.
    pub memory_bytes: usize,
}

/// Runs `_start`. An import that is not WASI's traps.
pub fn run(binary: &[u8], arguments: &[&str], input: &[u8]) -> (End, World) {
    let engine = Engine::default();
    let module = wasmi::Module::new(&engine, binary).unwrap();
    let arguments = ["program"].iter().chain(arguments).map(|argument| format!("{argument}\0")).collect();
    let mut store =
        Store::new(&engine, World { arguments, input: input.to_vec().into(), ..World::default() });
    let mut linker = wasi(&engine);
    for import in module.imports().filter(|import| import.module() != WASI) {
        let ExternType::Func(ty) = import.ty() else { panic!("only functions are imported") };
        linker
            .func_new(import.module(), import.name(), ty.clone(), |_, _, _| Err(Error::new("import")))
            .unwrap();
    }
    let instance = linker.instantiate_and_start(&mut store, &module).unwrap();
    let end = match instance.get_typed_func::<(), ()>(&store, "_start").unwrap().call(&mut store, ()) {
        Ok(()) => End::Exited(0),
        Err(error) => error.i32_exit_status().map_or(End::Trapped, End::Exited),
    };
    let memory_bytes = instance.get_memory(&store, "memory").map_or(0, |memory| memory.data_size(&store));
    (end, World { memory_bytes, ..store.into_data() })
}

type Host<'a> = Caller<'a, World>;

fn wasi(engine: &Engine) -> Linker<World> {
    let mut linker = Linker::new(engine);
    linker.func_wrap(WASI, "fd_write", fd_write).unwrap();
    linker.func_wrap(WASI, "fd_read", fd_read).unwrap();
    linker.func_wrap(WASI, "args_sizes_get", args_sizes_get).unwrap();
    linker.func_wrap(WASI, "args_get", args_get).unwrap();
    linker.func_wrap(WASI, "proc_exit", |status: i32| Err::<(), _>(Error::i32_exit(status))).unwrap();
    linker
}

fn fd_write(mut host: Host<'_>, stream: u32, buffers: u32, _count: u32, written: u32) -> u32 {
    let (memory, world) = parts(&mut host);
    let bytes = first_buffer(memory, buffers);
    if stream == 1 { &mut world.output } else { &mut world.errors }.extend(&*bytes);
    let count = bytes.len();
    set(memory, written as usize, count);
    0
}

fn fd_read(mut host: Host<'_>, _stream: u32, buffers: u32, _count: u32, read: u32) -> u32 {
    let (memory, world) = parts(&mut host);
    let count = std::io::Read::read(&mut world.input, first_buffer(memory, buffers)).unwrap();
    set(memory, read as usize, count);
    0
}

fn args_sizes_get(mut host: Host<'_>, count: u32, size: u32) -> u32 {
    let (memory, world) = parts(&mut host);
    set(memory, count as usize, world.arguments.len());
    set(memory, size as usize, world.arguments.concat().len());
    0
}

fn args_get(mut host: Host<'_>, addresses: u32, text: u32) -> u32 {
    let (memory, world) = parts(&mut host);
    let mut next = text as usize;
    for (index, argument) in world.arguments.iter().enumerate() {
        set(memory, addresses as usize + 4 * index, next);
        memory[next..][..argument.len()].copy_from_slice(argument.as_bytes());
        next += argument.len();
    }
    0
}

fn parts<'a>(host: &'a mut Host<'_>) -> (&'a mut [u8], &'a mut World) {
    host.get_export("memory").unwrap().into_memory().unwrap().data_and_store_mut(host)
}

fn first_buffer(memory: &mut [u8], buffers: u32) -> &mut [u8] {
    let (words, _) = memory[buffers as usize..].as_chunks();
    let [address, length] = [words[0], words[1]].map(|word| u32::from_le_bytes(word) as usize);
    &mut memory[address..][..length.min(CHUNK)]
}

fn set(memory: &mut [u8], address: usize, value: usize) {
    memory[address..][..4].copy_from_slice(&(value as u32).to_le_bytes());
}
