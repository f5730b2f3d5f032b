//! Pipeline text and the pass manager, driven with passes that are made for the test.

mod manager;
mod parser;
mod passes;
