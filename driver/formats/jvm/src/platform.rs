//! The classes and interfaces of Java's library whose supertypes are known without reading them.
//!
//! They always load, and no program can tell when they are initialised. Their fields and methods are not known.

use std::sync::LazyLock;

use quad_ir::Failure;
use rustc_hash::FxHashMap;

pub const OBJECT: &str = "java.lang.Object";
pub const STRING: &str = "java.lang.String";
pub const CLASS: &str = "java.lang.Class";
pub const THROWABLE: &str = "java.lang.Throwable";
pub const ERROR: &str = "java.lang.Error";
pub const ARRAY_STORE: &str = "java.lang.ArrayStoreException";
pub const INITIALIZER_ERROR: &str = "java.lang.ExceptionInInitializerError";
pub const NO_CLASS: &str = "java.lang.NoClassDefFoundError";
const EXCEPTION: &str = "java.lang.Exception";
const RUNTIME: &str = "java.lang.RuntimeException";
const ARGUMENT: &str = "java.lang.IllegalArgumentException";
const INDEX: &str = "java.lang.IndexOutOfBoundsException";
const LINKAGE: &str = "java.lang.LinkageError";
const MACHINE: &str = "java.lang.VirtualMachineError";
const REFLECTIVE: &str = "java.lang.ReflectiveOperationException";
const IO: &str = "java.io.IOException";
const SERIALIZABLE: &str = "java.io.Serializable";
const COMPARABLE: &str = "java.lang.Comparable";

/// What every array implements.
pub const ARRAY_INTERFACES: [&str; 2] = ["java.lang.Cloneable", SERIALIZABLE];

/// What the JVM throws when an instruction fails.
pub const FAILURES: [(Failure, &str); 5] = [
    (Failure::Null, "java.lang.NullPointerException"),
    (Failure::Bounds, "java.lang.ArrayIndexOutOfBoundsException"),
    (Failure::NegativeLength, "java.lang.NegativeArraySizeException"),
    (Failure::Cast, "java.lang.ClassCastException"),
    (Failure::Division, "java.lang.ArithmeticException"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Concrete,
    Abstract,
    Final,
    /// One that has no fields.
    Interface,
}

/// A class or an interface of the library.
pub struct Known {
    pub name: &'static str,
    pub kind: Kind,
    pub superclass: Option<&'static str>,
    /// Those of its direct interfaces that are known too.
    pub interfaces: &'static [&'static str],
}

type Names = &'static [&'static str];

/// A kind, a superclass, interfaces, and the classes that have those.
const TABLE: &[(Kind, &str, Names, Names)] = {
    use Kind::*;
    &[
        (Concrete, OBJECT, &[], &[OBJECT]),
        (Final, OBJECT, &[SERIALIZABLE, COMPARABLE, "java.lang.CharSequence"], &[STRING]),
        (Final, OBJECT, &[SERIALIZABLE], &[CLASS]),
        (Abstract, OBJECT, &[SERIALIZABLE, COMPARABLE], &["java.lang.Enum"]),
        (Abstract, OBJECT, &[SERIALIZABLE], &["java.lang.Number"]),
        (Abstract, OBJECT, &[], &["java.lang.Record"]),
        (Concrete, OBJECT, &[SERIALIZABLE], &[THROWABLE]),
        (Concrete, THROWABLE, &[], &[EXCEPTION, ERROR]),
        (Concrete, EXCEPTION, &[], &[RUNTIME, IO, REFLECTIVE, "java.lang.InterruptedException"]),
        (Concrete, EXCEPTION, &[], &["java.lang.CloneNotSupportedException"]),
        (Concrete, IO, &[], &["java.io.EOFException", "java.io.FileNotFoundException"]),
        (Concrete, REFLECTIVE, &[], &["java.lang.ClassNotFoundException"]),
        (Concrete, RUNTIME, &[], &[FAILURES[0].1, FAILURES[2].1, FAILURES[3].1, FAILURES[4].1]),
        (Concrete, RUNTIME, &[], &[ARGUMENT, INDEX, ARRAY_STORE, "java.lang.IllegalStateException"]),
        (Concrete, RUNTIME, &[], &["java.lang.UnsupportedOperationException", "java.lang.SecurityException"]),
        (Concrete, RUNTIME, &[], &["java.util.NoSuchElementException", "java.util.EmptyStackException"]),
        (Concrete, RUNTIME, &[], &["java.util.ConcurrentModificationException"]),
        (Concrete, ARGUMENT, &[], &["java.lang.NumberFormatException"]),
        (Concrete, INDEX, &[], &[FAILURES[1].1, "java.lang.StringIndexOutOfBoundsException"]),
        (Concrete, ERROR, &[], &[LINKAGE, "java.lang.AssertionError"]),
        (Concrete, LINKAGE, &[], &[INITIALIZER_ERROR, NO_CLASS]),
        (Abstract, ERROR, &[], &[MACHINE]),
        (Concrete, MACHINE, &[], &["java.lang.OutOfMemoryError", "java.lang.StackOverflowError"]),
        (Interface, OBJECT, &[], &ARRAY_INTERFACES),
        (Interface, OBJECT, &[], &[COMPARABLE, "java.lang.CharSequence", "java.lang.Runnable"]),
        (Interface, OBJECT, &[], &["java.lang.AutoCloseable", "java.lang.Iterable"]),
        (Interface, OBJECT, &[], &["java.util.Iterator", "java.util.Comparator"]),
        (Interface, OBJECT, &["java.lang.AutoCloseable"], &["java.io.Closeable"]),
    ]
};

/// The class or interface with this name, if it is known.
pub fn known(name: &str) -> Option<&'static Known> {
    static BY_NAME: LazyLock<FxHashMap<&str, Known>> = LazyLock::new(|| {
        let rows = TABLE.iter().flat_map(|&(kind, superclass, interfaces, names)| {
            let superclass = move |name| Some(superclass).filter(|_| name != OBJECT);
            names
                .iter()
                .map(move |&name| (name, Known { name, kind, superclass: superclass(name), interfaces }))
        });
        rows.collect()
    });
    BY_NAME.get(name)
}

/// A known class and its superclasses, from the bottom up.
pub fn ancestors(name: &str) -> impl Iterator<Item = &'static Known> + use<> {
    std::iter::successors(known(name), |class| known(class.superclass?))
}
