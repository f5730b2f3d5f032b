//! Turns the `phi`s of older Bril into copies on edges.
//!
//! The `phi`s of a block act at once, so a source that an earlier copy overwrites is saved first. A `phi`
//! may pass on an unset variable and a copy may not, so such a variable starts as `undef`.
//!
//! A `phi` is `undef` from a predecessor that it does not name. Where most are not named, a copy for each
//! `phi` on each edge would be quadratic, so the values go through registers that are otherwise `undef`.

use indexmap::IndexSet;
use quad_ir::{Block, Cfg, Const, Function, Groups, Op, Operand, Place, Position, Reg};
use quad_passes::analysis::Dominators;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many copies a block may have on its edges for each `phi`, source and predecessor.
const MOST_COPIES: usize = 8;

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
        set_undef(func, Place::End(entry), reg);
    }
    for group in phis.chunk_by(|a, b| a.block == b.block) {
        let block = group[0].block;
        let predecessors = cfg.predecessors(block);
        let size = predecessors.len() + group.iter().map(|phi| 1 + phi.sources.len()).sum::<usize>();
        if group.len() * predecessors.len() > MOST_COPIES * size {
            copy_through_shadows(func, predecessors, group);
            continue;
        }
        let sources: Vec<FxHashMap<Block, Operand>> =
            group.iter().map(|phi| phi.sources.iter().rev().copied().collect()).collect();
        for &from in predecessors {
            let edge = edge_block(func, from, block);
            copy_at_once(
                func,
                edge,
                group.iter().zip(sources.iter().map(|sources| sources.get(&from).copied())),
            );
        }
    }
}

fn set_undef(func: &mut Function, place: Place, reg: Reg) {
    let undef = func.literal(Const::undef(func.type_of(reg)));
    func.insert(place, Op::Copy, &[reg], &[undef]);
}

/// A block whose end is reached only on the way from `from` to `to`.
fn edge_block(func: &mut Function, from: Block, to: Block) -> Block {
    if func.successors(from).len() == 1 { from } else { func.split_edge(from, to) }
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

/// Gives each `phi` a shadow, which only the edges that it names set, and which its block reads and resets.
fn copy_through_shadows(func: &mut Function, predecessors: &[Block], group: &[Phi]) {
    let block = group[0].block;
    let body = Place::Before(func.first_quad(block).expect("a block has a terminator"));
    let edges: FxHashMap<Block, Block> =
        predecessors.iter().map(|&from| (from, edge_block(func, from, block))).collect();
    let shadows: Vec<Reg> = group.iter().map(|phi| func.add_reg(func.type_of(phi.dest))).collect();
    for (phi, &shadow) in group.iter().zip(&shadows) {
        set_undef(func, Place::End(func.entry()), shadow);
        let copy = func.insert(body, Op::Copy, &[phi.dest], &[shadow.into()]);
        func.set_position(copy, Some(phi.position));
        set_undef(func, body, shadow);
    }
    // These come after all of the above, since the block may be its own edge.
    for (phi, &shadow) in group.iter().zip(&shadows) {
        // Of two sources for one predecessor, the first counts.
        for (from, source) in phi.sources.iter().rev() {
            let Some(&edge) = edges.get(from) else { continue };
            let copy = func.insert(Place::End(edge), Op::Copy, &[shadow], &[*source]);
            func.set_position(copy, Some(phi.position));
        }
    }
}
