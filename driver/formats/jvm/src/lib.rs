//! Reads Java class files and archives for the quad optimiser.
