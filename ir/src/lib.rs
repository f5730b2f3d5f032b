//! The quad intermediate representation: what a program is and means.
