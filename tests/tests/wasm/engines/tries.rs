//! Modules that do little but throw and catch. `wasm-smith` has no legacy form, and seldom guards a call.

use super::campaign::{FUEL, compare};
use super::session::Engine;
use crate::Route::{Exnref, Passes, Text};

const FUNCTIONS: usize = 4;
/// Each tag and its payload. The first two are one.
const TAGS: [(&str, &str); 5] =
    [("$number", "i32"), ("$alias", "i32"), ("$own", "i32"), ("$empty", ""), ("$pair", "i32 i64")];

#[test]
#[ignore = "needs V8"]
fn legacy_modules_behave_the_same() {
    let routes = [Passes("O0"), Passes("O2"), Passes("Os"), Text, Exnref("O0"), Exnref("Os")];
    compare(|seed| generate(seed, true), &routes, &[Engine::V8]);
}

#[test]
#[ignore = "needs V8 and Wasmtime"]
fn modules_with_tables_behave_the_same() {
    compare(
        |seed| generate(seed, false),
        &[Passes("O0"), Passes("O2"), Passes("Os")],
        &[Engine::V8, Engine::Wasmtime],
    );
}

#[test]
fn both_forms_stay_valid() {
    for seed in crate::seeds().step_by(5) {
        Passes(["O0", "O2", "Os"][seed as usize % 3]).take(&generate(seed, seed % 2 == 0)).unwrap();
    }
}

fn generate(seed: u64, is_legacy: bool) -> Vec<u8> {
    let mut this =
        Generator { random: fastrand::Rng::with_seed(seed), is_legacy, function: 0, labels: Vec::new() };
    let mut functions = String::new();
    for function in 0..FUNCTIONS {
        this.function = function;
        let export = if function == 0 || this.random.u8(..3) == 0 {
            format!(r#"(export "f{function}")"#)
        } else {
            String::new()
        };
        let (exception, body) =
            (if is_legacy { "" } else { "(local $e exnref)" }, this.scope("i32", false, 4 - function / 2));
        functions += &format!(
            "(func $f{function} {export} (param i32) (result i32) (local i32 i32) {exception} {body})\n"
        );
    }
    let text = format!(
        r#"(module
        (import "host" "log" (func $log (param i32))) (import "host" "mix" (func $mix (param i64)))
        (import "host" "risk" (func $risk (param i32) (result i32))) (import "host" "call_back" (func $call_back))
        (import "host" "number" (tag $number (param i32))) (import "host" "number" (tag $alias (param i32)))
        (import "host" "empty" (tag $empty)) (import "host" "pair" (tag $pair (param i32 i64)))
        (tag $own (param i32)) (global $g (export "g") (mut i32) (i32.const 0))
        (global $fuel (export "{}") (mut i32) (i32.const 0))
        (func $tick (if (i32.eqz (global.get $fuel)) (then unreachable))
            (global.set $fuel (i32.sub (global.get $fuel) (i32.const 4))))
        (func $quiet (param i32) (result i32) (global.get $g) (global.set $g (local.get 0)))
        {functions})"#,
        FUEL.0
    );
    wat::parse_str(text).unwrap()
}

struct Label {
    carries: &'static str,
    is_clause: bool,
}

struct Generator {
    random: fastrand::Rng,
    is_legacy: bool,
    function: usize,
    labels: Vec<Label>,
}

impl Generator {
    /// The code in a scope whose label carries nothing or an `i32`.
    fn scope(&mut self, carries: &'static str, is_clause: bool, depth: usize) -> String {
        self.labels.push(Label { carries, is_clause });
        let mut code: Vec<_> = (0..self.random.usize(..4)).map(|_| self.statement(depth)).collect();
        code.extend((!carries.is_empty()).then(|| self.value(depth)));
        self.labels.pop();
        code.join("\n")
    }

    fn statement(&mut self, depth: usize) -> String {
        let (inner, local) = (depth.saturating_sub(1), self.random.u8(..3));
        match self.random.u8(..if depth == 0 { 6 } else { 16 }) {
            0..3 => format!("{} local.set {local}", self.value(inner)),
            3 => format!("{} call $log", self.value(inner)),
            4 => self
                .label(|it| it.carries.is_empty())
                .map_or("call $call_back".into(), |label| format!("{} br_if {label}", self.condition(inner))),
            5 => {
                let condition = self.condition(inner);
                self.labels.push(Label { carries: "", is_clause: false });
                let exit = self.exit(inner);
                self.labels.pop();
                format!("{condition} if {exit} end")
            }
            6 if self.random.bool() => self.exit(inner),
            6 | 7 => {
                format!("loop call $tick {} {} br_if 0 end", self.scope("", false, inner), self.condition(0))
            }
            _ => self.compound("", inner),
        }
    }

    fn exit(&mut self, depth: usize) -> String {
        let (tag, payload) = TAGS[self.random.usize(..TAGS.len())];
        match (self.random.u8(..8), self.label(|it| it.is_clause), self.label(|it| it.carries == "i32")) {
            (0..3, Some(clause), _) => format!("rethrow {clause}"),
            (0..3, ..) if !self.is_legacy => {
                "local.get $e ref.is_null if throw $empty end local.get $e throw_ref".into()
            }
            (3 | 4, _, Some(label)) => format!("{} br {label}", self.value(depth)),
            (5, ..) => format!("{} return_call {}", self.value(depth), self.callee()),
            _ if payload.is_empty() => format!("throw {tag}"),
            _ => format!(
                "{} {} throw {tag}",
                self.value(depth),
                if payload == "i32" { "" } else { "i64.const 5" }
            ),
        }
    }

    fn value(&mut self, depth: usize) -> String {
        let (inner, local) = (depth.saturating_sub(1), self.random.u8(..3));
        match self.random.u8(..if depth == 0 { 6 } else { 12 }) {
            0 => format!("i32.const {}", [1, 2, 1_000_003][usize::from(local)]),
            1 | 2 => format!("local.get {local}"),
            3..6 => format!("{} call {}", self.value(inner), self.callee()),
            6..9 => format!("{} {} i32.sub", self.value(inner), self.value(inner)),
            9 => format!("{} local.tee {local}", self.value(inner)),
            _ => self.compound("i32", inner),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        // It has no branch, so it can stand in any scope.
        let value = if depth == 0 {
            format!("local.get {} call {}", self.random.u8(..3), self.callee())
        } else {
            self.value(depth)
        };
        format!("{value} i32.const 1 i32.and")
    }

    fn callee(&mut self) -> String {
        match self.random.usize(..2 * FUNCTIONS) {
            0 => "$quiet".into(),
            later if (self.function + 1..FUNCTIONS).contains(&later) => format!("$f{later}"),
            _ => "$risk".into(),
        }
    }

    fn compound(&mut self, gives: &'static str, depth: usize) -> String {
        let ty = format!("(result {gives})");
        match self.random.u8(..6) {
            0 => format!("block {ty} {} end", self.scope(gives, false, depth)),
            1 => {
                let (condition, [yes, no]) =
                    (self.condition(depth), [(); 2].map(|()| self.scope(gives, false, depth)));
                format!("{condition} if {ty} {yes} else {no} end")
            }
            2 if self.is_legacy => {
                format!(
                    "try {ty} {} delegate {}",
                    self.scope(gives, false, depth),
                    self.random.usize(..self.labels.len())
                )
            }
            _ if self.is_legacy => {
                let mut code = format!("try {ty} {}", self.scope(gives, false, depth));
                for _ in 0..self.random.u8(..3) {
                    let (tag, payload) = TAGS[self.random.usize(..TAGS.len())];
                    code +=
                        &format!(" catch {tag} {} {}", self.take(payload), self.scope(gives, true, depth));
                }
                let all = self.random.bool().then(|| format!("catch_all {}", self.scope(gives, true, depth)));
                format!("{code} {} end", all.unwrap_or_default())
            }
            _ => self.try_table(gives, depth),
        }
    }

    /// Its first clause has a block of its own, and the others go to any label that fits.
    fn try_table(&mut self, gives: &'static str, depth: usize) -> String {
        let caught = TAGS.get(self.random.usize(..TAGS.len() + 2));
        let ((tag, payload), all) = caught.map_or((("", ""), "_all"), |&it| (it, ""));
        let (suffix, exception, keep) =
            if self.random.bool() { ("_ref", "exnref", "local.set $e") } else { ("", "", "") };
        let handler = format!("{keep} {} {}", self.take(payload), self.scope(gives, false, depth));
        self.labels.extend([gives, "other"].map(|carries| Label { carries, is_clause: false }));
        let mut clauses = vec![format!("(catch{all}{suffix} {tag} 0)")];
        for _ in 0..self.random.u8(..3) {
            let (tag, payload) = TAGS[self.random.usize(..TAGS.len())];
            clauses
                .extend(self.label(|it| it.carries == payload).map(|label| format!("(catch {tag} {label})")));
        }
        self.random.shuffle(&mut clauses);
        let (clauses, body) = (clauses.concat(), self.scope(gives, false, depth));
        self.labels.truncate(self.labels.len() - 2);
        let guarded = format!("try_table (result {gives}) {clauses} {body} end br 1");
        format!("block (result {gives}) block (result {payload} {exception}) {guarded} end {handler} end")
    }

    /// Code that pops a payload.
    fn take(&mut self, payload: &str) -> String {
        let first = ["drop", "call $log", "local.set 0", "local.set 1"][self.random.usize(..4)];
        match payload {
            "" => String::new(),
            "i32" => first.into(),
            _ => format!("call $mix {first}"),
        }
    }

    /// The depth of some label that fits.
    fn label(&mut self, fits: impl Fn(&Label) -> bool) -> Option<usize> {
        let depths = self.labels.iter().rev().enumerate().filter(|(_, label)| fits(label));
        self.random.choice(depths.map(|(depth, _)| depth).collect::<Vec<_>>())
    }
}
