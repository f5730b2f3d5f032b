//! Dataflow analyses, transforms and the pass manager for the quad IR.
