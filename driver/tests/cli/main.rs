//! The `quad` binary, driven as a user would.

mod control_characters;
mod destinations;
mod explain;
mod files;
mod folder;
mod formats;
mod library;
mod manual;
mod opt;
mod run;
mod test;
