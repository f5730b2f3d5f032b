//! The calls that `quad test` makes besides those of `# ARGS:`.
//!
//! They go only to functions that can be called from outside. A pass may rightly fit any other to its callers.

use indexmap::{IndexMap, IndexSet};
use quad_ir::interp::{Limits, Value};
use quad_ir::{Const, Module, Type};

use crate::behaviour::Invocation;
use crate::fuzz;

/// How many sets of random inputs a program gets.
const SAMPLES: u64 = 8;
const MOST_EDGE_CASES: usize = 256;
/// How many of the program's own literals are tried as arguments.
const MOST_LITERALS: usize = 12;
/// What one made-up call may use.
const STEPS: u64 = 100_000;
const MEMORY: usize = 256 << 20;

fn narrowed(limits: Limits) -> Limits {
    Limits { steps: limits.steps.min(STEPS), memory: limits.memory.min(MEMORY), ..limits }
}

/// Calls with random inputs, to go with the `stated` ones.
pub(super) fn samples(module: &Module, stated: &[Invocation], limits: Limits) -> Vec<Invocation> {
    let reads_input = stated.iter().any(|call| !call.input.is_empty());
    let adjust = |set, sample: Invocation| {
        if !sample.arguments.is_empty() || reads_input {
            return Some(Invocation { limits: narrowed(limits), long_means_endless: false, ..sample });
        }
        // There is nothing to make up, so unless the author has stated calls, this is the run that was meant.
        let limits = if stated.is_empty() { limits } else { narrowed(limits) };
        let is_new = set == 0 && stated.iter().all(|call| call.function != sample.function);
        is_new.then(|| Invocation { limits, ..Invocation::new(&sample.function, Vec::new()) })
    };
    let set = |set| fuzz::invocations(module, set).into_iter().filter_map(move |sample| adjust(set, sample));
    (0..SAMPLES).flat_map(set).collect()
}

/// Calls that differ from a stated one, or from an entry's first sample, in one argument or one array. The
/// other inputs still pass the program's own checks, which random ones seldom do.
pub(super) fn edge_cases(
    module: &Module,
    stated: &[Invocation],
    samples: &[Invocation],
    limits: Limits,
) -> Vec<Invocation> {
    let mut entries = IndexMap::new();
    for sample in samples {
        entries.entry(&sample.function).or_insert(sample);
    }
    let stated = stated.iter().filter(|call| entries.contains_key(&call.function));
    let literals = literals(module);
    // Ranks order the cases, so that every argument is 0 before any takes a rarer value.
    let mut ranked = Vec::new();
    for model in stated.chain(entries.values().copied()).take(MOST_EDGE_CASES) {
        for (index, argument) in model.arguments.iter().enumerate().take(MOST_EDGE_CASES) {
            let values = match *argument {
                Value::Const(value) => edges(value, &model.arguments, &literals),
                Value::Ref { .. } => [0, 1, -1].map(Const::int).into(),
                _ => IndexSet::new(),
            };
            ranked.extend(values.into_iter().enumerate().map(|(rank, value)| (rank, model, index, value)));
        }
    }
    ranked.sort_by_key(|&(rank, ..)| rank);
    let vary = |(_, model, index, value): (usize, &Invocation, usize, Const)| {
        let mut call = Invocation { limits: narrowed(limits), ..model.clone() };
        match call.arguments[index] {
            Value::Ref { object, .. } => {
                for cell in &mut call.arrays[object as usize] {
                    *cell = value.as_integer().and_then(|it| number(cell.ty(), it)).unwrap_or(*cell);
                }
            }
            _ => call.arguments[index] = value.into(),
        }
        call
    };
    ranked.into_iter().take(MOST_EDGE_CASES).map(vary).collect()
}

/// What to try in place of `value`. The largest come last, since they make long runs.
fn edges(value: Const, arguments: &[Value], literals: &IndexSet<Const>) -> IndexSet<Const> {
    let ty = value.ty();
    let near = value.as_integer().into_iter().flat_map(|it| [it.wrapping_sub(1), it.wrapping_add(1)]);
    let mut edges: IndexSet<_> = [0, 1, -1].into_iter().chain(near).filter_map(|it| number(ty, it)).collect();
    let others = arguments.iter().filter_map(|it| if let Value::Const(it) = it { Some(it) } else { None });
    edges.extend(others.take(MOST_LITERALS).chain(literals).filter(|it| it.ty() == ty));
    match ty {
        Type::INT => edges.extend([i32::MIN, i32::MAX].map(Const::int)),
        Type::LONG => edges.extend([i64::MIN, i64::MAX].map(Const::long)),
        Type::FLOAT => edges.extend([-0.0, f32::NAN, f32::INFINITY].map(Const::float)),
        Type::DOUBLE => edges.extend([-0.0, f64::NAN, f64::INFINITY].map(Const::double)),
        _ => {}
    }
    edges.shift_remove(&value);
    edges
}

fn number(ty: Type, value: i64) -> Option<Const> {
    match ty {
        Type::INT | Type::LONG => Some(Const::integer(ty, value)),
        Type::FLOAT => Some(Const::float(value as f32)),
        Type::DOUBLE => Some(Const::double(value as f64)),
        Type::BOOL => Some(Const::bool(value != 0)),
        _ => None,
    }
}

/// The first distinct literals of the program, which are what its tests and divisors turn on.
fn literals(module: &Module) -> IndexSet<Const> {
    let mut found = IndexSet::new();
    for (_, func) in module.functions() {
        let all = func.all_quads().flat_map(|quad| quad.operands).filter_map(|&it| func.constant(it));
        for literal in all.filter(|it| !it.is_undef()) {
            if found.insert(literal) && found.len() == MOST_LITERALS {
                return found;
            }
        }
    }
    found
}
