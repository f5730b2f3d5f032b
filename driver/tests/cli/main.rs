//! The `quad` binary, driven as a user would.

mod files;
mod folder;
mod formats;
mod opt;
mod run;
mod test;
