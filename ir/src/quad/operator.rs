//! The table of operators. A new one is a row here and a case in [`crate::eval`].

use crate::{Type, TypeSet};

/// How an operator is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `-a`
    Prefix(&'static str),
    /// `a + b`
    Infix(&'static str),
    /// `udiv(a, b)`
    Named(&'static str),
}

/// The type of an operator's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultType {
    /// The type that it works on.
    Same,
    /// Always this type.
    Is(Type),
    /// The integer type as wide as a floating one, or the other way round.
    SameWidth,
}

/// When an operator does not give a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// It always gives one.
    Total,
    /// On integers, it traps if the divisor is zero.
    ZeroDivisor,
    /// It traps if the divisor is zero or the quotient does not fit.
    ZeroOrOverflow,
    /// It throws if the divisor is zero.
    Throws,
    /// It traps on a floating operand that is NaN or out of range.
    FloatRange,
    /// It traps on a number that is not a Unicode scalar value.
    CharRange,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct OperatorInfo {
    /// How it is written.
    pub spelling: Spelling,
    /// How many operands it takes.
    pub arity: usize,
    /// The types that it works on. All operands have the same one, except `select`'s `bool` condition and
    /// the integer distance of an offset.
    pub accepts: TypeSet,
    /// The type of its result.
    pub result: ResultType,
    /// When it gives none.
    pub hazard: Hazard,
    /// What it computes, in a line.
    pub summary: &'static str,
}

macro_rules! operators {
    ($($name:ident $spelling:expr, $arity:literal, $accepts:expr, $result:expr, $hazard:ident, $summary:literal;)*) => {
        /// A function from operands to one result that touches no state.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Operator {
            $(#[doc = $summary] $name,)*
        }

        impl Operator {
            /// Every operator, in the table's order.
            pub const ALL: &'static [Operator] = &[$(Operator::$name,)*];
        }

        static TABLE: &[OperatorInfo] = {
            use {ResultType::*, Spelling::*};
            &[$(OperatorInfo {
                spelling: $spelling,
                arity: $arity,
                accepts: $accepts,
                result: $result,
                hazard: Hazard::$hazard,
                summary: $summary,
            },)*]
        };
    };
}

const INT: Type = Type::INT;
const LONG: Type = Type::LONG;
const FLOAT: Type = Type::FLOAT;
const DOUBLE: Type = Type::DOUBLE;
const BOOL: Type = Type::BOOL;
const CHAR: Type = Type::CHAR;
const INTEGERS: TypeSet = TypeSet::of(&[INT, LONG]);
const FLOATS: TypeSet = TypeSet::of(&[FLOAT, DOUBLE]);
const NUMBERS: TypeSet = TypeSet::of(&[INT, LONG, FLOAT, DOUBLE]);
const BITS: TypeSet = TypeSet::of(&[INT, LONG, BOOL]);
const ORDERED: TypeSet = TypeSet::of(&[INT, LONG, FLOAT, DOUBLE, CHAR]);
const SCALARS: TypeSet = TypeSet::of(&[INT, LONG, FLOAT, DOUBLE, BOOL, CHAR]);
const EQUATABLE: TypeSet = TypeSet::of(&[
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    BOOL,
    CHAR,
    Type::REF,
    Type::FUNCREF,
    Type::EXTERNREF,
    Type::ANYREF,
    Type::EXNREF,
]);
const WIDENABLE: TypeSet = TypeSet::of(&[INT, FLOAT, DOUBLE]);

operators! {
    Neg         Prefix("-"),          1, NUMBERS,   Same,       Total,          "Negation";
    Not         Prefix("!"),          1, TypeSet::of(&[BOOL]), Same, Total,     "Logical negation";
    BitNot      Prefix("~"),          1, INTEGERS,  Same,       Total,          "Every bit flipped";
    Add         Infix("+"),           2, NUMBERS,   Same,       Total,          "Sum";
    Sub         Infix("-"),           2, NUMBERS,   Same,       Total,          "Difference";
    Mul         Infix("*"),           2, NUMBERS,   Same,       Total,          "Product";
    Div         Infix("/"),           2, NUMBERS,   Same,       ZeroDivisor,    "Quotient; integers truncate, and `MIN / -1` wraps";
    Rem         Infix("%"),           2, NUMBERS,   Same,       ZeroDivisor,    "Remainder, with the sign of the dividend";
    And         Infix("&"),           2, BITS,      Same,       Total,          "Bitwise or logical and";
    Or          Infix("|"),           2, BITS,      Same,       Total,          "Bitwise or logical or";
    Xor         Infix("^"),           2, BITS,      Same,       Total,          "Bitwise or logical exclusive or";
    Shl         Infix("<<"),          2, INTEGERS,  Same,       Total,          "Left shift; the count is masked";
    Shr         Infix(">>"),          2, INTEGERS,  Same,       Total,          "Right shift that copies the sign";
    Ushr        Infix(">>>"),         2, INTEGERS,  Same,       Total,          "Right shift that brings in zeros";
    Eq          Infix("=="),          2, EQUATABLE, Is(BOOL),   Total,          "Equal; false if either is NaN";
    Ne          Infix("!="),          2, EQUATABLE, Is(BOOL),   Total,          "Not equal; true if either is NaN";
    Lt          Infix("<"),           2, ORDERED,   Is(BOOL),   Total,          "Less";
    Le          Infix("<="),          2, ORDERED,   Is(BOOL),   Total,          "Less or equal";
    Gt          Infix(">"),           2, ORDERED,   Is(BOOL),   Total,          "Greater";
    Ge          Infix(">="),          2, ORDERED,   Is(BOOL),   Total,          "Greater or equal";
    Offset      Infix("+"),           2, TypeSet::of(&[Type::REF]), Same, Total, "A reference moved by a number of cells";
    Ult         Named("ult"),         2, INTEGERS,  Is(BOOL),   Total,          "Less, unsigned";
    Ule         Named("ule"),         2, INTEGERS,  Is(BOOL),   Total,          "Less or equal, unsigned";
    Ugt         Named("ugt"),         2, INTEGERS,  Is(BOOL),   Total,          "Greater, unsigned";
    Uge         Named("uge"),         2, INTEGERS,  Is(BOOL),   Total,          "Greater or equal, unsigned";
    Udiv        Named("udiv"),        2, INTEGERS,  Same,       ZeroDivisor,    "Quotient, unsigned";
    Urem        Named("urem"),        2, INTEGERS,  Same,       ZeroDivisor,    "Remainder, unsigned";
    Sdiv        Named("sdiv"),        2, INTEGERS,  Same,       ZeroOrOverflow, "Quotient that traps on `MIN / -1`, as WebAssembly's does";
    ThrowingDiv Named("throwing_div"), 2, INTEGERS, Same,       Throws,         "Quotient that throws on zero, as Java's does";
    ThrowingRem Named("throwing_rem"), 2, INTEGERS, Same,       Throws,         "Remainder that throws on zero, as Java's does";
    Rotl        Named("rotl"),        2, INTEGERS,  Same,       Total,          "Left rotation";
    Rotr        Named("rotr"),        2, INTEGERS,  Same,       Total,          "Right rotation";
    Clz         Named("clz"),         1, INTEGERS,  Same,       Total,          "Count of leading zero bits";
    Ctz         Named("ctz"),         1, INTEGERS,  Same,       Total,          "Count of trailing zero bits";
    Popcnt      Named("popcnt"),      1, INTEGERS,  Same,       Total,          "Count of one bits";
    Extend8     Named("extend8"),     1, INTEGERS,  Same,       Total,          "The low 8 bits, sign-extended";
    Extend16    Named("extend16"),    1, INTEGERS,  Same,       Total,          "The low 16 bits, sign-extended";
    Extend32    Named("extend32"),    1, TypeSet::of(&[LONG]), Same, Total,     "The low 32 bits, sign-extended";
    Abs         Named("abs"),         1, NUMBERS,   Same,       Total,          "Magnitude; `MIN` wraps";
    Min         Named("min"),         2, NUMBERS,   Same,       Total,          "The smaller; NaN if either is, and `-0.0` is below `0.0`";
    Max         Named("max"),         2, NUMBERS,   Same,       Total,          "The larger; NaN if either is";
    Sqrt        Named("sqrt"),        1, FLOATS,    Same,       Total,          "Square root";
    Ceil        Named("ceil"),        1, FLOATS,    Same,       Total,          "Rounded up";
    Floor       Named("floor"),       1, FLOATS,    Same,       Total,          "Rounded down";
    Trunc       Named("trunc"),       1, FLOATS,    Same,       Total,          "Rounded toward zero";
    Nearest     Named("nearest"),     1, FLOATS,    Same,       Total,          "Rounded to nearest, ties to even";
    Copysign    Named("copysign"),    2, FLOATS,    Same,       Total,          "The first with the sign of the second";
    Select      Named("select"),      3, TypeSet::ALL, Same,    Total,          "The second if the first is true, else the third; reads all three";
    ToInt       Named("int"),         1, SCALARS,   Is(INT),    FloatRange,     "Conversion; a `long` wraps, and a floating number truncates";
    ToLong      Named("long"),        1, SCALARS,   Is(LONG),   FloatRange,     "Conversion; an `int` is sign-extended, and a floating number truncates";
    ToUint      Named("uint"),        1, FLOATS,    Is(INT),    FloatRange,     "Truncation to an unsigned `int`";
    ToUlong     Named("ulong"),       1, WIDENABLE, Is(LONG),   FloatRange,     "Conversion to an unsigned `long`; an `int` is zero-extended";
    ToIntSat    Named("int_sat"),     1, FLOATS,    Is(INT),    Total,          "Truncation that saturates; NaN gives 0";
    ToLongSat   Named("long_sat"),    1, FLOATS,    Is(LONG),   Total,          "Truncation that saturates; NaN gives 0";
    ToUintSat   Named("uint_sat"),    1, FLOATS,    Is(INT),    Total,          "Unsigned truncation that saturates";
    ToUlongSat  Named("ulong_sat"),   1, FLOATS,    Is(LONG),   Total,          "Unsigned truncation that saturates";
    ToFloat     Named("float"),       1, NUMBERS,   Is(FLOAT),  Total,          "Conversion, rounded to nearest";
    ToDouble    Named("double"),      1, NUMBERS,   Is(DOUBLE), Total,          "Conversion, rounded to nearest";
    UToFloat    Named("ufloat"),      1, INTEGERS,  Is(FLOAT),  Total,          "Conversion of an unsigned integer";
    UToDouble   Named("udouble"),     1, INTEGERS,  Is(DOUBLE), Total,          "Conversion of an unsigned integer";
    ToChar      Named("char"),        1, INTEGERS,  Is(CHAR),   CharRange,      "The character with this code";
    Bitcast     Named("bitcast"),     1, NUMBERS,   SameWidth,  Total,          "The same bits as an integer if floating, and as floating if an integer";
}

impl Operator {
    /// Its row of the table.
    #[inline]
    pub fn info(self) -> &'static OperatorInfo {
        &TABLE[self as usize]
    }

    /// Its symbol or name.
    pub fn text(self) -> &'static str {
        let (Spelling::Prefix(text) | Spelling::Infix(text) | Spelling::Named(text)) = self.info().spelling;
        text
    }

    /// Which operand has the type that it works on.
    #[inline]
    pub fn typed_operand(self) -> usize {
        usize::from(self == Operator::Select)
    }

    /// The type of its result when it works on `ty`.
    #[inline]
    pub fn result_type(self, ty: Type) -> Type {
        match (self.info().result, ty) {
            (ResultType::Is(fixed), _) => fixed,
            (ResultType::SameWidth, INT) => FLOAT,
            (ResultType::SameWidth, LONG) => DOUBLE,
            (ResultType::SameWidth, FLOAT) => INT,
            (ResultType::SameWidth, DOUBLE) => LONG,
            _ => ty,
        }
    }

    /// Whether it compares two operands, and so can be the test of a branch.
    #[inline]
    pub fn is_comparison(self) -> bool {
        self.info().result == ResultType::Is(BOOL)
    }

    /// Whether `a op b` is `b op a`. On floats that holds up to a NaN's payload, which is free.
    #[inline]
    pub fn is_commutative(self) -> bool {
        self.swapped() == Some(self)
    }

    /// The operator that gives the same result with the two operands exchanged.
    #[inline]
    pub fn swapped(self) -> Option<Operator> {
        use Operator::*;
        Some(match self {
            Add | Mul | And | Or | Xor | Eq | Ne | Min | Max => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            Ult => Ugt,
            Ule => Uge,
            Ugt => Ult,
            Uge => Ule,
            _ => return None,
        })
    }

    /// The comparison of two `ty` values that holds exactly when this one does not. Floating orderings
    /// have none, because both `a < b` and `a >= b` are false for a NaN.
    #[inline]
    pub fn negated(self, ty: Type) -> Option<Operator> {
        use Operator::*;
        Some(match self {
            Eq => Ne,
            Ne => Eq,
            _ if ty.is_floating() => return None,
            Lt => Ge,
            Le => Gt,
            Gt => Le,
            Ge => Lt,
            Ult => Uge,
            Ule => Ugt,
            Ugt => Ule,
            Uge => Ult,
            _ => return None,
        })
    }
}
