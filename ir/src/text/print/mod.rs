//! Writes a program as text that reads back as the same program.

mod annotations;
mod body;
mod constants;
mod declarations;
mod interface;
pub(super) mod literal;
mod notations;
mod objects;
mod quad;
mod subtypes;
pub(super) mod types;

pub(super) use interface::write_live;
pub use quad::Printer;
pub(super) use quad::{write_effects, write_placement};

use rayon::prelude::*;

use crate::{Declarations, FuncId, Function, Module, Names, Op};
use annotations::Annotations;
use interface::Interface;

pub(super) const INDENT: &str = "    ";
const BYTES_PER_QUAD: usize = 28;
/// Fewer quads than this are printed in less time than it takes to wake another thread.
const PARALLEL_QUADS: usize = 8000;

/// The text of a whole module.
pub fn print(module: &Module) -> String {
    print_with(module, |printer| {
        let is_empty = printer.func.all_quads().all(|quad| quad.op == Op::End);
        let interface = Interface::of(printer);
        if is_empty && !print_code(module).is_empty() { interface.never_blank() } else { interface }
    })
}

/// The text of a module for a diff. It lacks a fragment's `live` lines, which come and go though no pass changes
/// what they say.
pub fn print_code(module: &Module) -> String {
    print_with(module, |_| Interface::default())
}

/// Makes every function print what is not edited from now on as it does now, for a diff. Otherwise made-up names
/// such as `t3` and `B2` are renumbered when an earlier one goes. [`Function::unpin`] undoes it.
pub fn pin(module: &mut Module) {
    for func in module.bodies.values_mut().flatten() {
        pin_function(&module.decls, func);
    }
}

/// [`pin`] for one function.
pub fn pin_function(decls: &Declarations, func: &mut Function) {
    if !func.is_pinned() {
        let names = Names::new(func, decls.is_fragment);
        let annotations = Annotations::new(Printer::new(decls, func, &names), &[]);
        func.pin(&names, |id| annotations.is_on_quad(id));
    }
}

fn print_with(module: &Module, interface: impl Fn(Printer<'_>) -> Interface + Sync) -> String {
    let mut out = String::with_capacity(module.quad_count() * BYTES_PER_QUAD);
    out.push_str(if types::needs_objects_mark(module) { "module objects\n" } else { "" });
    declarations::write_state(&mut out, &module.decls);
    let is_written = |&id: &FuncId| module.body(id).is_some() || declarations::is_written(&module.decls, id);
    let ids: Vec<FuncId> = module.decls.functions.keys().filter(is_written).collect();
    let has_state = !out.is_empty();
    let write = |mut out: String, index: usize| {
        let (id, body) = (ids[index], module.body(ids[index]));
        if index.checked_sub(1).map_or(has_state, |last| body.or(module.body(ids[last])).is_some()) {
            out.push('\n');
        }
        match body {
            Some(func) => write_function(&mut out, &module.decls, id, func, &interface),
            None => declarations::write_extern(&mut out, &module.decls, id),
        }
        out
    };
    if ids.len() > 1 && module.quad_count() > PARALLEL_QUADS {
        let parts: Vec<String> = (0..ids.len()).into_par_iter().fold(String::new, write).collect();
        out.extend(parts);
    } else {
        out = (0..ids.len()).fold(out, write);
    }
    declarations::write_contents(&mut out, &module.decls);
    out
}

/// The text of one function, or of a fragment, as [`print_code`] has it.
pub fn print_function(decls: &Declarations, id: FuncId, func: &Function) -> String {
    let mut out = String::new();
    write_function(&mut out, decls, id, func, |_| Interface::default());
    out
}

fn write_function(
    out: &mut String,
    decls: &Declarations,
    id: FuncId,
    func: &Function,
    interface: impl Fn(Printer<'_>) -> Interface,
) {
    let names = Names::new(func, decls.is_fragment);
    let printer = Printer::new(decls, func, &names);
    if decls.is_fragment {
        return body::write(out, printer, &interface(printer));
    }
    out.push_str(if decls.functions[id].exported { "export func " } else { "func " });
    literal::write_name(out, &decls.functions[id].name);
    out.push('(');
    write_list(out, func.params(), |out, &param| printer.write_typed(out, param));
    out.push(')');
    types::write_results(out, decls, decls.signature(id));
    out.push_str(" {\n");
    body::write(out, printer, &Interface::default());
    out.push_str("}\n");
}

/// Writes `items` with commas between them.
pub(super) fn write_list<T>(
    out: &mut String,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write(out, item);
    }
}

/// `write!` for a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt($out, format_args!($($format)*));
    }};
}
pub(super) use put;
