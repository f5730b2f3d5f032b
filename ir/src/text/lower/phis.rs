//! Turns each φ into copies, and leaves the flow graph as it was written.
//!
//! ```text
//! B2: x = φ(a, b)          B0: …; t = a       B1: …; t = b       B2: x = t
//! ```
//!
//! The new register makes the φs of a block act at once, and is harmless on a predecessor's other edges.

use rustc_hash::FxHashMap;

use super::emit::Emitter;
use super::symbols::Checked;
use crate::text::problem::{Problem, counted};
use crate::text::syntax::{Kind, Node};
use crate::{Block, Groups, Op, Operand, Place, QuadId, Reg, SecondaryMap};

/// A φ whose predecessors are still to be given their copies.
pub(super) struct Phi {
    node: usize,
    /// The `x = t` in its own block.
    copy: QuadId,
    carrier: Reg,
    values: Vec<Operand>,
}

impl Emitter<'_, '_, '_> {
    pub fn phi(&mut self, node: usize, target: Reg) {
        let previous = self.build.func.last_quad(self.build.block);
        if previous.is_some() && previous != self.phis.last().map(|last| last.copy) {
            let problem = Problem::at(
                self.cx.tree.nodes[node].offset,
                "a φ comes before the other statements of its block",
            );
            self.cx.problems.add(problem.hint("start a block for it with a label"));
        }
        self.evaluate(self.cx.tree.subtree(node).start..node);
        let carrier = self.build.func.add_reg(self.build.func.type_of(target));
        let values = std::mem::replace(&mut self.stack, vec![carrier.into()]);
        let copy = self.finish(Op::Copy, &[target]);
        self.phis.push(Phi { node, copy, carrier, values });
    }

    /// `written` is how many blocks the text shows. The others are the later tests of an `and` or an `or`.
    pub fn finish_phis(&mut self, written: u32) {
        let func = &*self.build.func;
        let (mut edges, mut homes) = (Vec::new(), SecondaryMap::<Block, (u32, Option<Block>)>::new());
        let (mut shown, mut labelled) = (0, None);
        for block in func.blocks() {
            shown = if block.as_u32() < written { block.as_u32() } else { shown };
            labelled = func.label(block).map(|_| block).or(labelled);
            homes[block] = (shown, labelled);
            let mut targets = func.successors(block).to_vec();
            targets.sort_unstable();
            targets.dedup();
            edges.extend(targets.into_iter().map(|target| (target, block)));
        }
        let predecessors = Groups::new(func.block_bound(), &edges);
        for phi in std::mem::take(&mut self.phis) {
            let from = &predecessors[self.build.func.block_of(phi.copy)];
            match self.sources(&phi, from, &homes) {
                Ok(values) => {
                    let func = &mut *self.build.func;
                    for (&block, value) in from.iter().zip(values) {
                        let copy = func.insert(Place::End(block), Op::Copy, &[phi.carrier], &[value]);
                        func.set_position(copy, func.position(phi.copy));
                    }
                }
                Err(problem) => self.cx.problems.add(problem),
            }
        }
    }

    /// The value that comes from each predecessor. A block's home is the one that the text shows it in, and the
    /// last labelled one up to it.
    fn sources(
        &self,
        phi: &Phi,
        from: &[Block],
        homes: &SecondaryMap<Block, (u32, Option<Block>)>,
    ) -> Checked<Vec<Operand>> {
        let (func, tree) = (&*self.build.func, self.cx.tree);
        let Node { kind: Kind::Phi(index), offset, .. } = tree.nodes[phi.node] else {
            unreachable!("it is a φ")
        };
        if func.block_of(phi.copy) == func.entry() {
            let problem = Problem::at(
                offset,
                "a φ cannot be in the first block, since nothing gives its value on entry",
            );
            return Err(problem.hint("put a block before it, such as `entry: skip`"));
        }
        if from.iter().any(|&block| !func.handlers(block).is_empty()) {
            return Err(Problem::at(offset, "a φ cannot come straight after a `catch`"));
        }
        let labels = &tree.phis[index as usize];
        if labels.is_empty() {
            let groups: Vec<_> = from.chunk_by(|&a, &b| homes[a].0 == homes[b].0).collect();
            if groups.len() != phi.values.len() {
                let (values, blocks) =
                    (counted(phi.values.len(), "value"), counted(groups.len(), "predecessor"));
                return Err(Problem::at(offset, format!("this φ has {values}, but its block has {blocks}")));
            }
            return Ok(groups
                .iter()
                .zip(&phi.values)
                .flat_map(|(group, &value)| vec![value; group.len()])
                .collect());
        }
        let mut named: FxHashMap<_, _> = from.iter().map(|&block| (homes[block].1, None)).collect();
        for (label, &value) in labels.iter().zip(&phi.values) {
            let Kind::Label(name) = label.kind else { continue };
            let block =
                self.cx.labels.get(name).and_then(|block| named.get_mut(&Some(Block::from_u32(block))));
            match block.map(|known| known.replace(value)) {
                Some(None) => {}
                Some(_) => {
                    return Err(Problem::at(
                        label.offset,
                        format!("this φ names `{}` twice", tree.name(name)),
                    ));
                }
                None => {
                    return Err(Problem::at(
                        label.offset,
                        format!("`{}` is not a predecessor of this block", tree.name(name)),
                    ));
                }
            }
        }
        let value = |&block: &Block| {
            named[&homes[block].1].ok_or_else(|| match homes[block].1.and_then(|home| func.label(home)) {
                Some(label) => {
                    Problem::at(offset, format!("this φ has no value for the predecessor `{label}`"))
                }
                None => Problem::at(offset, "this φ has no value for the code before the first label")
                    .hint("give that a label"),
            })
        };
        from.iter().map(value).collect()
    }
}
