//! The analyses: their answers through `quad analyze`, and their facts on random programs.

mod answers;
mod command;
mod course;
mod course_properties;
mod examples;
mod exercises;
mod numbering;
mod output;
mod plug_in;
mod random;
mod runs;
mod solver;
mod sparse;
mod witnesses;
