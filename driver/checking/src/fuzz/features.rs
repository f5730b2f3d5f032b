//! What random programs may contain.

use std::str::FromStr;

macro_rules! features {
    ($($variant:ident $name:literal $summary:literal,)*) => {
        /// Something that a random program may contain. Arithmetic, copies, branches and `print` always may.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $(#[doc = $summary] $variant,)*
        }

        impl Feature {
            /// Every feature, with its name and what it allows.
            pub const ALL: &'static [(Feature, &'static str, &'static str)] =
                &[$((Feature::$variant, $name, $summary),)*];
        }
    };
}

features! {
    Int         "int"         "32-bit integers, which are also used if `long` is off",
    Long        "long"        "64-bit integers",
    Floats      "floats"      "`double`, and with `int` also `float`",
    Chars       "chars"       "Characters",
    Operators   "operators"   "Every operator, not only those that Bril has",
    Loops       "loops"       "Loops that end",
    Irreducible "irreducible" "Loops with several ways in",
    Endless     "endless"     "Loops that never end",
    Switches    "switches"    "`switch`",
    Calls       "calls"       "Several functions, some of them recursive",
    Indirect    "indirect"    "Calls through a `funcref`",
    TailCalls   "tail-calls"  "`tail call`",
    Results     "results"     "Several results, results of `main`, and exported functions",
    Externs     "externs"     "External functions, `putchar`, `getchar` and `exit`",
    Globals     "globals"     "Global variables",
    Memory      "memory"      "`alloc`, `free`, and references that alias and escape",
    Records     "records"     "Plain `ref`, `null`, and comparing references",
    Leaks       "leaks"       "Modules that need not free their memory",
    Data        "data"        "Constant `data`",
    Linear      "linear"      "Linear memory, tables, intrinsics and lists of exports",
    Traps       "traps"       "Divisions, conversions and accesses that may trap",
    Throws      "throws"      "Quads that throw, and `catch`",
    Unset       "unset"       "Registers and cells that are unset on paths that do not read them",
    Undef       "undef"       "`undef`",
    Fragments   "fragments"   "Fragments, whose array inputs may alias",
    Objects     "objects"     "Declared records and arrays, casts, and virtual calls",
    Exceptions  "exceptions"  "Tags, `throw`, and handlers that start with `caught`",
}

/// A set of [`Feature`]s. As text it is a list of names, `all` and `bril`; `no-NAME` takes one away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features(u32);

impl Features {
    /// Everything.
    pub const ALL: Features = Features((1 << Feature::ALL.len()) - 1);

    /// What Bril and its memory, float and character extensions can hold.
    pub const BRIL: Features = {
        use Feature::*;
        Features::of(&[Long, Floats, Chars, Loops, Irreducible, Endless, Calls, Memory, Traps, Unset])
    };

    /// Just `features`.
    pub const fn of(mut features: &[Feature]) -> Features {
        let mut set = 0;
        while let [first, rest @ ..] = features {
            set |= 1 << *first as u32;
            features = rest;
        }
        Features(set)
    }

    /// Whether `feature` is in the set.
    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 == 1
    }

    /// This set less `features`.
    pub fn without(self, features: &[Feature]) -> Features {
        Features(self.0 & !Features::of(features).0)
    }
}

impl FromStr for Features {
    type Err = String;

    fn from_str(text: &str) -> Result<Features, String> {
        let mut set = if text.trim_start().starts_with("no-") { Features::ALL.0 } else { 0 };
        for word in text.split(',').map(str::trim) {
            match word.strip_prefix("no-") {
                Some(name) => set &= !named(name)?.0,
                None => set |= named(word)?.0,
            }
        }
        Ok(Features(set))
    }
}

fn named(name: &str) -> Result<Features, String> {
    let groups = [("all", Features::ALL), ("bril", Features::BRIL)];
    let singles = Feature::ALL.iter().map(|&(feature, name, _)| (name, Features::of(&[feature])));
    let known = groups.into_iter().chain(singles);
    known.clone().find(|&(known, _)| known == name).map(|(_, set)| set).ok_or_else(|| {
        let names: Vec<_> = known.map(|(name, _)| name).collect();
        format!("`{name}` is no feature; there are {}", names.join(", "))
    })
}

#[test]
fn lists_add_and_take_away() {
    use Feature::*;
    assert_eq!("loops, calls".parse(), Ok(Features::of(&[Loops, Calls])));
    assert_eq!("bril,no-floats".parse(), Ok(Features::BRIL.without(&[Floats])));
    assert_eq!("no-floats".parse(), Ok(Features::ALL.without(&[Floats])));
    assert!("flaots".parse::<Features>().is_err_and(|error| error.contains("floats")));
}
