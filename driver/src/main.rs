//! The `quad` command with the built-in passes.

#[global_allocator]
static ALLOCATOR: quad_driver::Allocator = quad_driver::Allocator;

fn main() -> std::process::ExitCode {
    quad_driver::main(quad_passes::Registry::builtin())
}
