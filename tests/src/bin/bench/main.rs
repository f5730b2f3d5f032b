//! Benchmarks.

use std::io::Write;

use clap::Parser;
use quad_tests::shapes::{Shape, to_c};

#[derive(Parser)]
enum Command {
    /// Print a generated program
    Shape {
        shape: Shape,
        quads: usize,
        /// Print it as C
        #[arg(long)]
        c: bool,
    },
}

fn main() -> std::io::Result<()> {
    let Command::Shape { shape, quads, c } = Command::parse();
    let module = shape.build(quads);
    std::io::stdout().write_all(if c { to_c(&module) } else { quad_ir::text::print(&module) }.as_bytes())
}
