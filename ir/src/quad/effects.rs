//! What a quad may do besides defining its registers.

bitflags::bitflags! {
    /// What a quad may do besides defining its registers. Ask [`Function::effects`](crate::Function::effects).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u16 {
        /// Reads cells, or the mutable fields and elements of objects.
        const READS_OBJECTS = 1 << 0;
        /// Reads linear memory.
        const READS_LINEAR = 1 << 1;
        /// Reads global variables.
        const READS_GLOBALS = 1 << 2;
        /// Reads any state that the flags above do not cover, which is that of the next two.
        const READS_OTHER = Self::READS_MEMORY_SIZE.bits() | Self::READS_TABLES.bits();
        /// Reads the size of a linear memory.
        const READS_MEMORY_SIZE = 1 << 3;
        /// Reads tables, segments, or state that has no flag of its own.
        const READS_TABLES = 1 << 4;
        /// Writes or frees cells, or writes the fields and elements of objects.
        const WRITES_OBJECTS = 1 << 5;
        /// Writes linear memory.
        const WRITES_LINEAR = 1 << 6;
        /// Writes global variables.
        const WRITES_GLOBALS = 1 << 7;
        /// Writes any state that the flags above do not cover, which is that of the next two.
        const WRITES_OTHER = Self::WRITES_MEMORY_SIZE.bits() | Self::WRITES_TABLES.bits();
        /// Grows a linear memory.
        const WRITES_MEMORY_SIZE = 1 << 8;
        /// Writes tables, segments, or state that has no flag of its own.
        const WRITES_TABLES = 1 << 9;
        /// Does input or output.
        const IO = 1 << 10;
        /// May trap. A trap is behaviour, and shows the stores that were made before it.
        const MAY_TRAP = 1 << 11;
        /// May throw an exception. Such a quad is never removed or reordered.
        const MAY_THROW = 1 << 12;
        /// May run for ever, or end the program.
        const MAY_NOT_RETURN = 1 << 13;
        /// May fault. It can be removed, but must not run where it did not run before.
        const MAY_FAULT = 1 << 14;
        /// Gives a new object each time, so two of them are never the same value.
        const ALLOCATES = 1 << 15;
    }
}

impl Effects {
    /// Reads any state.
    pub const READS: Effects = Effects::READS_OBJECTS
        .union(Effects::READS_LINEAR)
        .union(Effects::READS_GLOBALS)
        .union(Effects::READS_OTHER);

    /// Writes any state.
    pub const WRITES: Effects = Effects::WRITES_OBJECTS
        .union(Effects::WRITES_LINEAR)
        .union(Effects::WRITES_GLOBALS)
        .union(Effects::WRITES_OTHER);

    /// Control may not reach the next quad, and whoever looks then sees all earlier stores.
    pub const MAY_LEAVE: Effects = Effects::MAY_TRAP.union(Effects::MAY_THROW).union(Effects::MAY_NOT_RETURN);

    /// Can be seen even if the quad's results are unused.
    pub const OBSERVABLE: Effects = Effects::WRITES.union(Effects::IO).union(Effects::MAY_LEAVE);

    /// Whether anyone could tell that the quad ran, other than by its results or by where it sends control.
    #[inline]
    pub fn is_observable(self) -> bool {
        self.intersects(Effects::OBSERVABLE)
    }

    /// Whether running the quad again, with the same operands and state, does nothing but give the
    /// same results.
    #[inline]
    pub fn is_repeatable(self) -> bool {
        !self.intersects(Effects::WRITES | Effects::IO | Effects::ALLOCATES | Effects::MAY_THROW)
    }

    /// The `READS` flags of the state that this writes.
    #[inline]
    pub fn disturbs(self) -> Effects {
        Effects::from_bits_retain(self.intersection(Effects::WRITES).bits() >> 5)
    }

    /// Whether swapping two neighbouring quads with these effects could be noticed.
    #[inline]
    pub fn conflicts_with(self, other: Effects) -> bool {
        let one_way = |a: Effects, b: Effects| {
            a.disturbs().intersects(b | b.disturbs())
                || (a & b).contains(Effects::IO)
                || a.intersects(Effects::MAY_LEAVE) && b.intersects(Effects::WRITES | Effects::IO)
                // Traps may be reported in any order, but a throw or a hang hides what follows it.
                || a.intersects(Effects::MAY_THROW | Effects::MAY_NOT_RETURN) && b.intersects(Effects::MAY_LEAVE)
                // A fault must not come ahead of output, or of a trap that would have prevented it.
                || a.contains(Effects::MAY_FAULT) && b.intersects(Effects::MAY_LEAVE | Effects::IO)
        };
        one_way(self, other) || one_way(other, self)
    }
}
