//! Reads and writes Bril, as text and as JSON, for the quad optimiser.
