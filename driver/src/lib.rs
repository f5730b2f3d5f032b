//! The quad command, as a library that plug-in authors reuse.
