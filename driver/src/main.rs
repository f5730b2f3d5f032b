//! The `quad` command with the built-in passes.

fn main() -> std::process::ExitCode {
    quad_driver::main(quad_passes::Registry::builtin())
}
