//! The parser of Bril JSON.
//!
//! Some fields are kept as raw text: that is how integers keep all 64 bits, and where the text lies in
//! the source gives the position.

use std::borrow::Cow;

use quad_ir::{Diagnostic, Position, Type};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::syntax::{
    Func, Instr, Item, Lines, Literal, MAX_ERRORS, Name, named_type, stray_markup, unsupported,
};

/// Stands for a bare `NaN`, and is as long.
const NAN: &str = "[ ]";

#[derive(Deserialize)]
#[serde(expecting = "a Bril program")]
struct JsonProgram<'s> {
    #[serde(borrow)]
    functions: Vec<JsonFunction<'s>>,
    imports: Option<&'s RawValue>,
}

#[derive(Deserialize)]
#[serde(expecting = "a function")]
struct JsonFunction<'s> {
    name: &'s RawValue,
    #[serde(default, borrow)]
    args: Vec<JsonParam<'s>>,
    r#type: Option<&'s RawValue>,
    #[serde(default, borrow)]
    instrs: Vec<JsonItem<'s>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a parameter")]
struct JsonParam<'s> {
    #[serde(borrow)]
    name: Text<'s>,
    r#type: &'s RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an instruction or a label")]
struct JsonItem<'s> {
    #[serde(borrow)]
    label: Option<&'s RawValue>,
    op: Option<&'s RawValue>,
    dest: Option<Text<'s>>,
    r#type: Option<&'s RawValue>,
    args: Vec<Text<'s>>,
    funcs: Vec<Text<'s>>,
    labels: Vec<Text<'s>>,
    value: Option<&'s RawValue>,
}

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'s>(#[serde(borrow)] Name<'s>);

/// Rewrites the bare `Infinity` and `NaN` that Bril's tools write as JSON of the same length.
pub fn standardise(source: &str) -> Cow<'_, str> {
    let mut result = Cow::Borrowed(source);
    for (word, standard) in [("Infinity", "1e999999"), ("NaN", NAN)] {
        if !source.contains(word) {
            continue;
        }
        for (start, _) in source.match_indices(word) {
            let before = source[..start].trim_end_matches('-').trim_end();
            if before.strip_suffix(':').is_some_and(|key| key.trim_end().ends_with("\"value\"")) {
                result.to_mut().replace_range(start..start + word.len(), standard);
            }
        }
    }
    result
}

pub fn parse(source: &str) -> Result<Vec<Func<'_>>, Vec<Diagnostic>> {
    let program: JsonProgram<'_> =
        serde_json::from_str(source).map_err(|error| vec![malformed(source, &error)])?;
    let mut reader = Reader { source, lines: Lines::new(source), errors: Vec::new() };
    if let Some(imports) = program.imports.filter(|imports| imports.get().contains('{')) {
        return Err(vec![unsupported("import", "`imports`").at(reader.position(imports))]);
    }
    let functions = program.functions.into_iter().map(|function| reader.function(function)).collect();
    reader.errors.truncate(MAX_ERRORS);
    if reader.errors.is_empty() { Ok(functions) } else { Err(reader.errors) }
}

fn malformed(source: &str, error: &serde_json::Error) -> Diagnostic {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    // The library counts columns in bytes.
    let line = source.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let column = line.char_indices().take_while(|&(offset, _)| offset < error.column()).count().max(1);
    let rest = line.char_indices().nth(column - 1).map_or("", |(offset, _)| &line[offset..]);
    let hint = match rest.as_bytes() {
        _ if source.trim().is_empty() => Some("the input is empty"),
        _ if !error.is_syntax() => None,
        [b'@', ..] => Some("for Bril text, give `--from bril`"),
        [b'/' | b'#', ..] => Some("JSON has no comments"),
        _ => stray_markup(rest),
    };
    let position = Position::new(error.line() as u32, column as u32);
    Diagnostic {
        hint: hint.map(Into::into),
        ..Diagnostic::error(format!("not Bril JSON: {cause}")).at(position)
    }
}

struct Reader<'s> {
    source: &'s str,
    lines: Lines<'s>,
    errors: Vec<Diagnostic>,
}

impl<'s> Reader<'s> {
    fn offset(&self, raw: &RawValue) -> usize {
        raw.get().as_ptr().addr() - self.source.as_ptr().addr()
    }

    fn position(&mut self, raw: &RawValue) -> Position {
        self.lines.position(self.offset(raw))
    }

    fn function(&mut self, function: JsonFunction<'s>) -> Func<'s> {
        // Fields come in any order, and positions are cheap only in the source's.
        let first = function.instrs.iter().find_map(|item| item.op.or(item.label));
        let is_named_first = first.is_none_or(|first| self.offset(function.name) < self.offset(first));
        let early = is_named_first.then(|| self.position(function.name));
        let count = function.instrs.len();
        let items: Vec<_> = function.instrs.into_iter().filter_map(|item| self.item(item)).collect();
        let position = early.unwrap_or_else(|| self.position(function.name));
        if items.len() < count {
            self.errors.push(
                Diagnostic::error("an instruction of this function has no `op` or `label`").at(position),
            );
        }
        Func {
            name: self.string(function.name, position),
            params: function.args.into_iter().map(|it| (it.name.0, self.ty(it.r#type, position))).collect(),
            result: function.r#type.map(|ty| self.ty(ty, position)),
            items,
            position,
        }
    }

    fn item(&mut self, item: JsonItem<'s>) -> Option<Item<'s>> {
        let key = item.op.or(item.label)?;
        let position = self.position(key);
        let name = self.string(key, position);
        if item.op.is_none() {
            return Some(Item::Label(name, position));
        }
        let names = |texts: Vec<Text<'s>>| texts.into_iter().map(|text| text.0).collect();
        Some(Item::Instr(Instr {
            op: name,
            dest: item.dest.map(|dest| dest.0),
            ty: item.r#type.map(|ty| self.ty(ty, position)),
            args: names(item.args),
            funcs: names(item.funcs),
            labels: names(item.labels),
            value: item.value.map(|value| match value.get() {
                NAN => Literal::Word("NaN"),
                text if text.starts_with('"') => Literal::Quoted(self.string(value, position)),
                text => Literal::Word(text),
            }),
            position,
        }))
    }

    fn string(&mut self, raw: &'s RawValue, position: Position) -> Name<'s> {
        serde_json::from_str(raw.get()).map(|Text(text)| text).unwrap_or_else(|_| {
            let found: String = raw.get().chars().take_while(|&c| c != '\n').take(40).collect();
            let message = format!("expected a string of Unicode characters, found `{found}`");
            self.errors.push(Diagnostic::error(message).at(position));
            Name::default()
        })
    }

    fn ty(&mut self, raw: &RawValue, position: Position) -> Type {
        parse_type(raw.get()).unwrap_or_else(|error| {
            self.errors.push(error.at(position));
            Type::LONG
        })
    }
}

fn parse_type(json: &str) -> Result<Type, Diagnostic> {
    if let Ok(Text(name)) = serde_json::from_str(json) {
        return named_type(&name, 0);
    }
    let value: Value = serde_json::from_str(json).unwrap_or_default();
    match std::iter::successors(Some(&value), |value| value.get("ptr")).enumerate().last() {
        Some((depth, Value::String(name))) => named_type(name, depth),
        _ => Err(Diagnostic::error(
            "expected a type such as `\"int\"` or `{\"ptr\": \"int\"}`, at most 127 deep",
        )),
    }
}
