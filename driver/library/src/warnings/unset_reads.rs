//! Finding the registers that may be read unset.

use std::cell::LazyCell;
use std::collections::HashSet;

use quad_ir::text::ParseOptions;
use quad_ir::{Cfg, Const, Declarations, Diagnostic, EntitySet, FuncId, Function, Names, Op, QuadId, verify};
use quad_passes::analysis::{Source as Origin, Ssa, Summaries, User, Users, Value};
use quad_passes::{Context, Settings};

use crate::{Result, Source};

/// Reads and verifies a file, and gives the warnings about it.
pub fn check(source: &Source) -> Result<Vec<Diagnostic>> {
    let (module, mut warnings) = source.read_with(&ParseOptions::default())?;
    verify(&module).map_err(|errors| source.error(errors))?;
    let globals = module.decls.globals.values().map(|global| global.name.as_str());
    let symbols = globals.chain(module.decls.data.values().map(|data| data.name.as_str())).collect();
    // What a fragment reads before it writes is an input.
    for (id, func) in module.functions().filter(|_| !module.decls.is_fragment) {
        warnings.extend(unset_reads(&module.decls, &symbols, id, func));
    }
    Ok(warnings)
}

/// A warning at the first read of each register that may be unset there. `symbols` are the names that take `@`.
fn unset_reads(
    decls: &Declarations,
    symbols: &HashSet<&str>,
    id: FuncId,
    func: &Function,
) -> Vec<Diagnostic> {
    let (summaries, settings) = (Summaries::default(), Settings::default());
    let mut cx = Context::new(decls, id, &summaries, &settings);
    let (cfg, ssa, users) = (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func), cx.analysis::<Users>(func));
    let copy_of = |id| (func.op(id) == Op::Copy).then(|| ssa.def(id, 0));
    let is_undef = |id| func.constant(func.quad(id).operands[0]).is_some_and(Const::is_undef);
    // `MaybeUnset` also doubts what a guarded quad defines, in case a pass adds a read in a handler. No read
    // that the program already has can see that.
    let unset = spread(&users, ssa.values().filter(|&it| ssa.source(it) == Origin::Unset), |_| None);
    // To copy an unset register is a fault, while `undef` may be copied.
    let undefs = ssa
        .values()
        .filter_map(|it| ssa.definition(it))
        .filter_map(|id| copy_of(id).filter(|_| is_undef(id)));
    let undef = spread(&users, undefs, copy_of);
    let names = LazyCell::new(|| Names::new(func, false));

    let (mut warnings, mut warned) = (Vec::new(), EntitySet::new());
    for quad in func.blocks().filter(|&block| cfg.is_reachable(block)).flat_map(|block| func.quads(block)) {
        let is_fault = |&value: &Value| unset.contains(value) || undef.contains(value) && quad.op != Op::Copy;
        for value in ssa.uses(func, quad.id).filter(is_fault) {
            if warned.insert(ssa.reg(value)) {
                let (written, name) = (func.reg_name(ssa.reg(value)), &decls.functions[id].name);
                let reg = written.unwrap_or_else(|| names.reg(ssa.reg(value)));
                let warning = Diagnostic::warning(match (written, quad.op) {
                    (None, Op::Return) => format!("`{name}` may end without returning a value"),
                    _ => format!("`{reg}` may be read while it is unset"),
                });
                let hint = match symbols.contains(&*reg.to_string()) {
                    true => format!("this is a register; the declaration of that name is `@{reg}`"),
                    false => {
                        format!("some path from the start of `{name}` gets here without giving it a value")
                    }
                };
                warnings.push(warning.at(func.position(quad.id)).with_hint(hint));
            }
        }
    }
    warnings
}

/// `sources`, and all that they flow into: through joins, and through the quads that `passes_on` gives a value for.
fn spread(
    users: &Users,
    sources: impl Iterator<Item = Value>,
    passes_on: impl Fn(QuadId) -> Option<Value>,
) -> EntitySet<Value> {
    let (mut reached, mut work) = (EntitySet::new(), Vec::from_iter(sources));
    while let Some(value) = work.pop() {
        if reached.insert(value) {
            work.extend(users.of(value).iter().filter_map(|&user| match user {
                User::Merge(merged) => Some(merged),
                User::Quad(id) => passes_on(id),
            }));
        }
    }
    reached
}
