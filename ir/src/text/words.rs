//! The words and defaults that the reader and the printer must agree on.

use std::sync::LazyLock;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{Access, Builtin, Const, Heap, Managed, OnFailure, Operator, Spelling, Type, TypeSet, Width};

/// The types in the order that inference prefers them, when several would do.
const PREFERENCE: [Type; 12] = [
    Type::INT,
    Type::LONG,
    Type::DOUBLE,
    Type::FLOAT,
    Type::BOOL,
    Type::CHAR,
    Type::REF,
    Type::FUNCREF,
    Type::EXTERNREF,
    Type::ANYREF,
    Type::EXNREF,
    Type::V128,
];

/// The type that a value gets when all that is known is that it lies in `set`.
pub(super) fn preferred(set: TypeSet) -> Type {
    PREFERENCE.into_iter().find(|&ty| set.contains(ty)).unwrap_or(Type::INT)
}

/// Whether `word` is a name only in backquotes.
#[rustfmt::skip]
pub(super) fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "func" | "export" | "extern" | "global" | "data" | "goto" | "if" | "else" | "not" | "switch"
            | "return" | "trap" | "call" | "print" | "true" | "false" | "null" | "undef" | "inf" | "nan"
            | "int" | "long" | "float" | "double" | "bool" | "char" | "ref" | "v128" | "funcref" | "externref"
    )
}

/// The types of packed fields.
pub(super) const PACKINGS: [(&str, Width); 2] = [("int8", Width::Bits8), ("int16", Width::Bits16)];

/// What may follow the `else` of an assignment.
pub(super) const FAILURES: [(&str, OnFailure); 3] =
    [("trap", OnFailure::Trap), ("throw", OnFailure::Throw), ("fault", OnFailure::Fault)];

pub(super) fn managed_named(word: &str) -> Option<Type> {
    let &(_, family, heap) = Managed::WORDS.iter().find(|it| it.0 == word)?;
    Some(Managed { family, heap, is_nullable: true }.into())
}

/// Whether a declared type has this name only in backquotes, though a register needs none.
pub(super) fn is_type_word(name: &str) -> bool {
    managed_named(name).is_some()
        || PACKINGS.iter().any(|it| it.0 == name)
        || ["const", "void", "ref"].iter().any(|word| name.eq_ignore_ascii_case(word))
}

/// Whether writing this type shows that a text has objects.
#[inline]
pub(super) fn shows_objects(ty: Type) -> bool {
    ty.as_managed().is_some() && !matches!(ty, Type::FUNCREF | Type::EXTERNREF)
}

/// The widest type of a managed reference's family. Any other type is its own.
#[inline]
pub(super) fn family_top(ty: Type) -> Type {
    ty.as_managed().map_or(ty, |managed| Managed { heap: Heap::Top, is_nullable: true, ..managed }.into())
}

/// A literal with the type that fits wherever its family is wanted.
pub(super) fn for_any_subtype(value: Const) -> Const {
    let Some(managed) = value.ty().as_managed() else { return value };
    let ty = Managed { heap: Heap::Bottom, is_nullable: !value.is_undef(), ..managed }.into();
    if value.is_undef() { Const::undef(ty) } else { Const::zero(ty) }
}

/// What `live in:` and `live out:` take for an empty list.
pub(super) const NO_REGISTERS: &str = "none";

pub(super) fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

pub(super) fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `name` reads as itself without backquotes.
#[inline]
pub(super) fn is_plain_name(name: &str) -> bool {
    // Most names are like `x` or `t12`, which no reserved word is.
    if let [b'a'..=b'z' | b'A'..=b'Z', digits @ ..] = name.as_bytes()
        && digits.iter().all(u8::is_ascii_digit)
    {
        return name != "v128";
    }
    is_plain_word(name)
}

fn is_plain_word(name: &str) -> bool {
    let is_literal = || ["true", "false", "null"].iter().any(|word| name.eq_ignore_ascii_case(word));
    name.starts_with(starts_name) && name.chars().all(continues_name) && !is_reserved(name) && !is_literal()
}

/// The intrinsic that `?` is.
pub(super) const CHOICE: &str = "choice";

pub(super) fn builtin_name(builtin: Builtin) -> &'static str {
    match builtin {
        Builtin::Putchar => "putchar",
        Builtin::Getchar => "getchar",
        Builtin::Exit => "exit",
        Builtin::Read => "read.int",
        Builtin::Write => "write.values",
    }
}

pub(super) fn builtin_named(name: &str) -> Option<Builtin> {
    [Builtin::Putchar, Builtin::Getchar, Builtin::Exit, Builtin::Read, Builtin::Write]
        .into_iter()
        .find(|&it| builtin_name(it) == name)
}

/// What `name(…)` may stand for without `call`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Operator(Operator),
    Alloc,
    Free,
    Linear(&'static LinearForm),
}

pub(super) static OPERATIONS: LazyLock<IndexMap<&str, Operation, FxBuildHasher>> = LazyLock::new(|| {
    let named = Operator::ALL.iter().filter(|it| matches!(it.info().spelling, Spelling::Named(_)));
    named
        .map(|&operator| (operator.text(), Operation::Operator(operator)))
        .chain([("alloc", Operation::Alloc), ("free", Operation::Free)])
        .chain(LINEAR_FORMS.iter().map(|form| (form.name, Operation::Linear(form))))
        .collect()
});

/// The operation called `name`, in any letter case.
pub(super) fn operation_named(name: &str) -> Option<Operation> {
    OPERATIONS.get(name).or_else(|| OPERATIONS.get(name.to_ascii_lowercase().as_str())).copied()
}

// How tightly things bind. Infix operators lie between `NOT` and `PREFIX`, in C's order.
pub(super) const OR: u8 = 1;
pub(super) const AND: u8 = 2;
pub(super) const NOT: u8 = 3;
pub(super) const IS: u8 = 8;
pub(super) const AS: u8 = 12;
pub(super) const PREFIX: u8 = 13;
pub(super) const ATOM: u8 = 14;

pub(super) fn precedence(operator: Operator) -> u8 {
    use Operator::*;
    match operator {
        Or => 4,
        Xor => 5,
        And => 6,
        Eq | Ne => 7,
        Lt | Le | Gt | Ge => 8,
        Shl | Shr | Ushr => 9,
        Add | Sub | Offset => 10,
        Mul | Div | Rem => 11,
        Neg | Not | BitNot => PREFIX,
        _ => ATOM,
    }
}

/// One way to read or write linear memory.
#[derive(Debug)]
pub(super) struct LinearForm {
    pub name: &'static str,
    pub is_store: bool,
    pub width: Width,
    pub signed: bool,
    /// The types of the value that is moved.
    pub types: TypeSet,
}

pub(super) static LINEAR_FORMS: [LinearForm; 14] = {
    use Width::*;
    const fn load(name: &'static str, width: Width, signed: bool, types: &[Type]) -> LinearForm {
        LinearForm { name, is_store: false, width, signed, types: TypeSet::of(types) }
    }
    const fn store(name: &'static str, width: Width, types: &[Type]) -> LinearForm {
        LinearForm { is_store: true, ..load(name, width, false, types) }
    }
    let integers = &[Type::INT, Type::LONG];
    [
        load("load32", Bits32, false, &[Type::INT, Type::FLOAT]),
        load("load64", Bits64, false, &[Type::LONG, Type::DOUBLE]),
        load("load128", Bits128, false, &[Type::V128]),
        load("load8_u", Bits8, false, integers),
        load("load8_s", Bits8, true, integers),
        load("load16_u", Bits16, false, integers),
        load("load16_s", Bits16, true, integers),
        load("load32_u", Bits32, false, &[Type::LONG]),
        load("load32_s", Bits32, true, &[Type::LONG]),
        store("store32", Bits32, &[Type::INT, Type::LONG, Type::FLOAT]),
        store("store64", Bits64, &[Type::LONG, Type::DOUBLE]),
        store("store128", Bits128, &[Type::V128]),
        store("store8", Bits8, integers),
        store("store16", Bits16, integers),
    ]
};

/// The form that moves a `ty` as `access` says. An ill-typed access gets one of the right direction.
pub(super) fn linear_form(is_store: bool, access: Access, ty: Type) -> &'static LinearForm {
    let mut forms = LINEAR_FORMS.iter().filter(|form| form.is_store == is_store);
    let fallback = forms.clone().next().expect("there are loads and stores");
    forms
        .find(|form| form.width == access.width && form.signed == access.signed && form.types.contains(ty))
        .unwrap_or(fallback)
}

/// Whether a comment looks like an assembler's immediate, such as `#0`.
pub(super) fn is_immediate(comment: &str) -> bool {
    comment
        .strip_prefix('#')
        .is_some_and(|rest| rest.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()))
}

/// The text of a comment, if it is nothing but one name or number.
pub(super) fn sole_operand(comment: &str) -> Option<&str> {
    let text = comment.trim().trim_end_matches(';');
    let body = text.strip_prefix('-').unwrap_or(text);
    let is_number = body.starts_with(|c: char| c.is_ascii_digit()) && body.parse::<f64>().is_ok();
    (is_number || body.starts_with(starts_name) && body.chars().all(continues_name)).then_some(text)
}
