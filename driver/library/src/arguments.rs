//! The inputs and results of a run, as text.

use quad_ir::interp::{State, Value};
use quad_ir::text::parse_literal;
use quad_ir::{Const, Declarations, Diagnostic, FuncId, Function, Item, Module, Names, Reg, Shape, Type};

use crate::printable::printable;

/// What a function is called with.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// A value for each parameter. A [`Value::Ref`] indexes `arrays`.
    pub values: Vec<Value>,
    /// Arrays that the caller owns.
    pub arrays: Vec<Vec<Const>>,
    /// The names that were given a value but are not inputs of the fragment.
    pub unused: Vec<String>,
}

/// The function or export called `name`; by default the fragment, `main` or `_start`.
pub fn entry(module: &Module, name: Option<&str>) -> Result<FuncId, Diagnostic> {
    let decls = &module.decls;
    let named = |name: &str| {
        let exported = decls.exports.iter().find_map(|export| match export.item {
            Item::Func(id) if export.name == name => Some(id),
            _ => None,
        });
        exported.or_else(|| decls.function_named(name)).filter(|&id| module.body(id).is_some())
    };
    let defined = || module.functions().map(|(id, _)| decls.functions[id].name.as_str());
    match name {
        Some(name) if let Some(id) = named(name) => Ok(id),
        // Java's methods have their descriptors in their names, which the user need not spell out.
        #[cfg(feature = "jvm")]
        Some(name) if defined().any(|name| name.contains('(')) => {
            let id = quad_jvm::find_method(decls, name)?;
            module.body(id).map(|_| id).ok_or_else(|| Diagnostic::error(format!("`{name}` has no code")))
        }
        Some(name) => {
            Err(Diagnostic::error(format!("there is no function `{name}`")).suggesting(name, defined()))
        }
        None => (module.functions().next().filter(|_| decls.is_fragment).map(|(id, _)| id))
            .or_else(|| named("main").or_else(|| named("_start")))
            .ok_or_else(|| {
                Diagnostic::error("there is no `main`").with_hint("name a function with `--func`")
            }),
    }
}

/// Adds what the module's format leaves to its runtime, such as Java's virtual calls, for a run of `entry`.
#[cfg_attr(not(feature = "jvm"), expect(unused_variables))]
pub fn prepare_to_run(module: &mut Module, entry: FuncId) {
    #[cfg(feature = "jvm")]
    quad_jvm::prepare_to_run(module, entry);
}

/// Reads the arguments of a function with a body: in order, or as `name=value` for a fragment.
pub fn parse(module: &Module, id: FuncId, words: &[String]) -> Result<Inputs, Diagnostic> {
    let func = module.body(id).expect("an entry has a body");
    let names = Names::new(func, module.decls.is_fragment);
    let describe =
        |param: Reg| format!("{}: {}", names.reg(param), module.decls.type_name(func.type_of(param)));
    let mut inputs = Inputs::default();
    let texts = if module.decls.is_fragment {
        by_name(func, &names, words, &mut inputs.unused)?
    } else if words.len() == func.params().len() {
        words.iter().map(String::as_str).collect()
    } else {
        let params: Vec<_> = func.params().iter().map(|&it| describe(it)).collect();
        let (name, count, given) = (&module.decls.functions[id].name, params.len(), words.len());
        let plural = if count == 1 { "" } else { "s" };
        let message =
            format!("`{name}({})` takes {count} argument{plural}, but got {given}", params.join(", "));
        return Err(Diagnostic::error(message));
    };
    for (&param, text) in func.params().iter().zip(texts) {
        let ty = func.type_of(param);
        let element = numeric_element(&module.decls, ty);
        let value = inputs.parse(text, ty, element).ok_or_else(|| {
            let error = Diagnostic::error(format!("`{text}` is no value for `{}`", describe(param)));
            if ty.is_ref() || element.is_some() {
                error.with_hint("write an array as `[1,2,3]`")
            } else {
                error
            }
        })?;
        inputs.values.push(value);
    }
    Ok(inputs)
}

/// The text of each of a fragment's inputs.
fn by_name<'w>(
    func: &Function,
    names: &Names,
    words: &'w [String],
    unused: &mut Vec<String>,
) -> Result<Vec<&'w str>, Diagnostic> {
    let wanted: Vec<&str> = func.params().iter().map(|&param| names.reg(param)).collect();
    let explain = |message: String| {
        let usage: Vec<_> = wanted.iter().map(|name| format!("{name}=...")).collect();
        let usage = if usage.is_empty() { "no inputs".to_owned() } else { format!("`{}`", usage.join(" ")) };
        Diagnostic::error(message).with_hint(format!("this fragment takes {usage}"))
    };
    let mut given = indexmap::IndexMap::new();
    for word in words {
        let (name, text) =
            word.split_once('=').ok_or_else(|| explain(format!("expected name=value, found `{word}`")))?;
        given.insert(name.trim(), text);
    }
    let texts = wanted
        .iter()
        .map(|name| given.get(name).copied().ok_or_else(|| explain(format!("`{name}` needs a value"))));
    unused.extend(given.keys().filter(|name| !wanted.contains(name)).map(|&name| name.to_owned()));
    texts.collect()
}

/// The type of the elements, if `ty` is a declared array of numbers.
fn numeric_element(decls: &Declarations, ty: Type) -> Option<Type> {
    let Shape::Array(element) = &decls.types[ty.declared()?].shape else { return None };
    Some(element.ty).filter(|ty| ty.is_integer() || ty.is_floating())
}

impl Inputs {
    fn parse(&mut self, text: &str, ty: Type, element: Option<Type>) -> Option<Value> {
        if !ty.is_ref() && element.is_none() || text == "null" {
            return literal(text, ty).map(Value::Const);
        }
        let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        let any = [Type::INT, Type::LONG, Type::DOUBLE, Type::BOOL, Type::FLOAT, Type::CHAR];
        let cell = |text: &str| match ty.pointee().or(element) {
            Some(pointee) => literal(text.trim(), pointee),
            None => any.iter().find_map(|&ty| literal(text.trim(), ty)),
        };
        // Only a declared array can be empty.
        let cells = list.split(',').filter(|_| element.is_none() || !list.is_empty());
        self.arrays.push(cells.map(cell).collect::<Option<_>>()?);
        Some(Value::Ref { object: self.arrays.len() as u32 - 1, offset: 0 })
    }
}

/// A literal of the language, or a floating number as `print` and Java spell it, such as `NaN` or `-Infinity`.
fn literal(text: &str, ty: Type) -> Option<Const> {
    parse_literal(text, ty).or_else(|| match ty {
        Type::FLOAT => text.parse().ok().map(Const::float),
        Type::DOUBLE => text.parse().ok().map(Const::double),
        _ => None,
    })
}

/// What `quad run` prints once a function has returned: its results on one line, or a line for each of a
/// fragment's live registers that is set, by name.
pub fn show_results(module: &Module, id: FuncId, state: &State) -> String {
    let func = module.body(id).expect("an entry has a body");
    let show = |value: &Value| state.show(value, &module.decls);
    let live: Vec<Reg> = func.live_out().iter().filter_map(|operand| operand.reg()).collect();
    if !state.reached_end {
        let results: Vec<_> = state.values.iter().flatten().map(show).collect();
        return if results.is_empty() { String::new() } else { results.join(" ") + "\n" };
    }
    let names = Names::new(func, true);
    let set =
        live.iter().zip(&state.values).filter_map(|(&reg, value)| Some((names.reg(reg), value.as_ref()?)));
    let sorted: std::collections::BTreeMap<_, _> = set.collect();
    sorted.into_iter().map(|(name, value)| format!("{} = {}\n", printable(name), show(value))).collect()
}
