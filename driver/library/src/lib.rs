//! Reads, optimises and writes programs, and lays out what the analyses find.
//!
//! It uses no terminal, process, signal, clock or environment, so it also runs on `wasm32-unknown-unknown`.
//! [`optimise_wasm`] is one call from bytes to bytes, and [`optimise`] is the same for any [`Source`] and [`Format`].
//!
//! The features `bril`, `wasm` and `jvm` add those formats, and `page` the web page. All are on by default.

pub mod arguments;
pub mod diff;
mod error;
pub mod fates;
mod formats;
#[cfg(feature = "page")]
mod layout;
mod optimise;
#[cfg(feature = "page")]
pub mod page;
pub mod printable;
pub mod running;
pub mod tables;
pub mod warnings;

pub use error::{Error, Result};
pub use formats::{Format, Listing, Source, WriteOptions, directive, with_line_feeds};
pub use optimise::{Job, Optimised, WasmOptions, optimise, optimise_wasm, parse_pipeline, quad_count};
