//! Spells instructions as text and as JSON.

use std::borrow::Cow;
use std::fmt::Write;

use quad_ir::{Const, Type};

use crate::opcodes::{ESCAPES, Spelled, unwrap_pointers};

pub struct Instruction<'a> {
    pub op: &'static str,
    pub dest: Option<(&'a str, Type)>,
    pub callee: Option<&'a str>,
    pub args: &'a [&'a str],
    pub labels: &'a [&'a str],
    pub value: Option<Const>,
}

pub trait Syntax: Default {
    /// `name`, borrowed if this syntax can hold it, or else the nearest that it can.
    fn name(name: &str) -> Cow<'_, str>;
    fn begin_function(&mut self, name: &str, params: &[(&str, Type)], result: Option<Type>);
    fn label(&mut self, name: &str);
    fn instruction(&mut self, instruction: &Instruction<'_>);
    fn end_function(&mut self);
    fn finish(self) -> String;
}

macro_rules! put {
    ($out:expr, $($format:tt)*) => { write!($out, $($format)*).expect("a string takes any text") };
}

/// Writes a number or a `bool`, which both syntaxes spell alike.
fn scalar(out: &mut String, value: Const) {
    match (value.as_floating(), value.as_bool()) {
        (Some(number), _) => put!(out, "{number:?}"),
        (_, Some(truth)) => put!(out, "{truth}"),
        _ => put!(out, "{}", value.bits() as i64),
    }
}

#[derive(Default)]
pub struct Text(String);

impl Syntax for Text {
    fn name(name: &str) -> Cow<'_, str> {
        let may_follow = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '%' | '.');
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '%'));
        if starts_well && name.chars().all(may_follow) {
            return name.into();
        }
        let characters = name.chars().map(|c| if may_follow(c) { c } else { '_' });
        (!starts_well).then_some('_').into_iter().chain(characters).collect()
    }

    fn begin_function(&mut self, name: &str, params: &[(&str, Type)], result: Option<Type>) {
        let out = &mut self.0;
        put!(out, "{}@{name}", if out.is_empty() { "" } else { "\n" });
        for (index, &(name, ty)) in params.iter().enumerate() {
            put!(out, "{}{name}: {}", if index == 0 { "(" } else { ", " }, Spelled(ty));
        }
        out.push_str(if params.is_empty() { "" } else { ")" });
        result.into_iter().for_each(|ty| put!(out, ": {}", Spelled(ty)));
        out.push_str(" {\n");
    }

    fn label(&mut self, name: &str) {
        self.0.extend([".", name, ":\n"]);
    }

    fn instruction(&mut self, instruction: &Instruction<'_>) {
        let out = &mut self.0;
        out.push_str("  ");
        instruction.dest.into_iter().for_each(|(name, ty)| put!(out, "{name}: {} = ", Spelled(ty)));
        out.push_str(instruction.op);
        out.extend(instruction.callee.into_iter().flat_map(|name| [" @", name]));
        out.extend(instruction.args.iter().flat_map(|name| [" ", name]));
        out.extend(instruction.labels.iter().flat_map(|name| [" .", name]));
        if let Some(value) = instruction.value {
            out.push(' ');
            match (value.as_char(), ESCAPES.iter().find(|&&(_, meant)| Some(meant) == value.as_char())) {
                (_, Some((letter, _))) => put!(out, "'\\{letter}'"),
                (Some(character), _) => put!(out, "'{character}'"),
                _ => scalar(out, value),
            }
        }
        out.push_str(";\n");
    }

    fn end_function(&mut self) {
        self.0.push_str("}\n");
    }

    fn finish(self) -> String {
        self.0
    }
}

/// JSON with an instruction on each line.
pub struct Json(String);

impl Default for Json {
    fn default() -> Json {
        Json("{\"functions\": [".to_owned())
    }
}

impl Json {
    /// Starts an element of the list that is open.
    fn element(&mut self, before: &str) {
        if !self.0.ends_with('[') {
            self.0.push(',');
        }
        self.0.push_str(before);
    }

    fn string(&mut self, before: &str, text: &str) {
        self.0.push_str(before);
        if text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
            self.0.extend(["\"", text, "\""]);
        } else {
            put!(self.0, "{}", serde_json::Value::from(text));
        }
    }

    fn strings(&mut self, key: &str, texts: &[&str]) {
        if let [first, rest @ ..] = texts {
            self.0.extend([", \"", key, "\": ["]);
            self.string("", first);
            rest.iter().for_each(|text| self.string(", ", text));
            self.0.push(']');
        }
    }

    fn ty(&mut self, ty: Type) {
        let (depth, inner) = unwrap_pointers(ty);
        self.0.push_str(", \"type\": ");
        self.0.extend(std::iter::repeat_n("{\"ptr\": ", depth));
        put!(self.0, "\"{}\"", Spelled(inner));
        self.0.extend(std::iter::repeat_n('}', depth));
    }
}

impl Syntax for Json {
    fn name(name: &str) -> Cow<'_, str> {
        name.into()
    }

    fn begin_function(&mut self, name: &str, params: &[(&str, Type)], result: Option<Type>) {
        self.element("\n  ");
        self.string("{\"name\": ", name);
        for (index, &(name, ty)) in params.iter().enumerate() {
            self.string(if index == 0 { ", \"args\": [{\"name\": " } else { ", {\"name\": " }, name);
            self.ty(ty);
            self.0.push_str(if index + 1 == params.len() { "}]" } else { "}" });
        }
        result.into_iter().for_each(|ty| self.ty(ty));
        self.0.push_str(", \"instrs\": [");
    }

    fn label(&mut self, name: &str) {
        self.element("\n    ");
        self.string("{\"label\": ", name);
        self.0.push('}');
    }

    fn instruction(&mut self, instruction: &Instruction<'_>) {
        self.element("\n    ");
        self.string("{\"op\": ", instruction.op);
        if let Some((name, ty)) = instruction.dest {
            self.string(", \"dest\": ", name);
            self.ty(ty);
        }
        self.strings("funcs", instruction.callee.as_slice());
        self.strings("args", instruction.args);
        self.strings("labels", instruction.labels);
        if let Some(value) = instruction.value {
            self.0.push_str(", \"value\": ");
            match value.as_char() {
                Some(character) => self.string("", character.encode_utf8(&mut [0; 4])),
                None => scalar(&mut self.0, value),
            }
        }
        self.0.push('}');
    }

    fn end_function(&mut self) {
        self.0.push_str("\n  ]}");
    }

    fn finish(self) -> String {
        self.0 + "\n]}\n"
    }
}
