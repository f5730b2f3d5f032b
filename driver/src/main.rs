//! The `quad` command.

fn main() {}
