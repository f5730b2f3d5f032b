//! Turns the `phi`s of older Bril into copies on edges.
//!
//! The `phi`s of a block act at once, so a source that an earlier copy overwrites is saved first. A `phi`
//! may pass on an unset variable and a copy may not, so such a variable starts as `undef`.

use indexmap::IndexSet;
use quad_ir::{Block, Cfg, Const, Function, Groups, Op, Operand, Place, Position, Reg};
use quad_passes::analysis::Dominators;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Phi {
    pub block: Block,
    pub dest: Reg,
    /// The value for each predecessor. From any other, it is `undef`.
    pub sources: Vec<(Block, Operand)>,
    pub position: Position,
}

/// Adds the copies for `phis`, in which those of one block are together.
pub fn lower(func: &mut Function, phis: &[Phi]) {
    let old_entry = func.entry();
    let entry = func.add_block_before(old_entry);
    func.push(entry, Op::Jump(old_entry), &[], &[]);
    let cfg = Cfg::new(func);
    for reg in maybe_unset(func, &cfg, phis) {
        let undef = func.literal(Const::undef(func.type_of(reg)));
        func.insert(Place::End(entry), Op::Copy, &[reg], &[undef]);
    }
    for group in phis.chunk_by(|a, b| a.block == b.block) {
        let block = group[0].block;
        let sources: Vec<FxHashMap<Block, Operand>> =
            group.iter().map(|phi| phi.sources.iter().rev().copied().collect()).collect();
        for &from in cfg.predecessors(block) {
            let edge = if func.successors(from).len() == 1 { from } else { func.split_edge(from, block) };
            copy_at_once(
                func,
                edge,
                group.iter().zip(sources.iter().map(|sources| sources.get(&from).copied())),
            );
        }
    }
}

/// The sources of `phis` that no one definition is sure to have set.
fn maybe_unset(func: &Function, cfg: &Cfg, phis: &[Phi]) -> IndexSet<Reg> {
    let dominators = Dominators::new(func, cfg);
    let mut definitions: Vec<_> = func.params().iter().map(|&param| (param, func.entry())).collect();
    definitions.extend(phis.iter().map(|phi| (phi.dest, phi.block)));
    definitions.extend(func.all_quads().filter_map(|quad| Some((quad.def()?, func.block_of(quad.id)))));
    let definitions = Groups::new(func.reg_bound(), &definitions);
    // In SSA form there is one definition, and a needless `undef` is harmless.
    let is_set = |reg: Reg, at| definitions[reg].iter().take(4).any(|&home| dominators.dominates(home, at));
    let sources = phis.iter().flat_map(|phi| &phi.sources);
    sources.filter_map(|&(from, source)| source.reg().filter(|&reg| !is_set(reg, from))).collect()
}

fn copy_at_once<'a>(
    func: &mut Function,
    block: Block,
    copies: impl Iterator<Item = (&'a Phi, Option<Operand>)>,
) {
    let mut overwritten = FxHashSet::default();
    let mut pending = Vec::new();
    for (phi, source) in copies {
        let mut source = source.unwrap_or_else(|| func.literal(Const::undef(func.type_of(phi.dest))));
        if let Some(reg) = source.reg().filter(|reg| overwritten.contains(reg)) {
            let saved = func.add_reg(func.type_of(reg));
            func.insert(Place::End(block), Op::Copy, &[saved], &[source]);
            source = saved.into();
        }
        overwritten.insert(phi.dest);
        pending.push((phi, source));
    }
    for (phi, source) in pending {
        let copy = func.insert(Place::End(block), Op::Copy, &[phi.dest], &[source]);
        func.set_position(copy, Some(phi.position));
    }
}
