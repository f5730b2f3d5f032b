//! Reads and writes WebAssembly for the quad optimiser.
