//! The DAG of a basic block: a node for each distinct value that it reads or computes. This is local value
//! numbering.
//!
//! An operation on the same nodes as an earlier one gets that one's node, so a common subexpression shows as one
//! node with several names. A write to memory kills the loads that it may reach: they stay, but are not reused.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use quad_ir::{Block, Function, Op, Operand, Quad, QuadId, Reg, Type};
use rustc_hash::FxHashMap;

use crate::analysis::{Expressions, Space};

/// One value.
#[derive(Clone, Debug)]
pub struct DagNode {
    /// Where it comes from.
    pub origin: DagOrigin,
    /// The nodes of its operands, which come before it.
    pub children: Vec<usize>,
    /// The registers that the block leaves holding it.
    pub names: Vec<Reg>,
}

/// Where the value of a [`DagNode`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DagOrigin {
    /// A leaf: a literal, or what a register holds at the top of the block.
    Leaf(Operand),
    /// The first quad that computes it. A quad with no result, such as a store, has a node too.
    Quad(QuadId),
    /// A result of its one child, after the first.
    FurtherResult,
}

/// The nodes of `block`.
pub fn value_dag(func: &Function, expressions: &Expressions, block: Block) -> Vec<DagNode> {
    let mut dag = Builder::default();
    for quad in func.quads(block).filter(|quad| !matches!(quad.op, Op::Jump(_) | Op::End)) {
        let children: Vec<usize> = quad.operands.iter().map(|&operand| dag.node_of(operand)).collect();
        if let Some(written) = expressions.written_by(quad.id) {
            dag.reusable.retain(|space, _| space.is_none_or(|space| !written.may_reach(space)));
        }
        let node =
            if quad.op == Op::Copy { children[0] } else { dag.operation(func, expressions, quad, children) };
        for (position, &reg) in quad.defs.iter().enumerate() {
            let value = if position == 0 { node } else { dag.add(DagOrigin::FurtherResult, vec![node]) };
            dag.current.insert(reg.into(), value);
            dag.assigned.insert(reg, value);
        }
    }
    dag.assigned.iter().for_each(|(&reg, &node)| dag.nodes[node].names.push(reg));
    dag.nodes
}

/// What is done, the type of the result, and the nodes of the operands.
type Operation = (Op, Type, Vec<usize>);

#[derive(Default)]
struct Builder {
    nodes: Vec<DagNode>,
    /// The node of each literal, and of what each register holds now.
    current: FxHashMap<Operand, usize>,
    assigned: IndexMap<Reg, usize>,
    /// The operations that can be reused, by the memory that they read, if any.
    reusable: BTreeMap<Option<Space>, FxHashMap<Operation, usize>>,
}

impl Builder {
    fn add(&mut self, origin: DagOrigin, children: Vec<usize>) -> usize {
        self.nodes.push(DagNode { origin, children, names: Vec::new() });
        self.nodes.len() - 1
    }

    fn node_of(&mut self, operand: Operand) -> usize {
        self.current.get(&operand).copied().unwrap_or_else(|| {
            let leaf = self.add(DagOrigin::Leaf(operand), Vec::new());
            self.current.insert(operand, leaf);
            leaf
        })
    }

    fn operation(
        &mut self,
        func: &Function,
        table: &Expressions,
        quad: Quad<'_>,
        children: Vec<usize>,
    ) -> usize {
        let Some((expression, result)) = table.computed_by(quad.id).zip(quad.def()) else {
            return self.add(DagOrigin::Quad(quad.id), children);
        };
        // `b + a` is filed as `a + b`, and `b > a` as `a < b`.
        let key = match (quad.op, &children[..]) {
            (Op::Compute(operator), &[a, b]) if let Some(swapped) = operator.swapped().filter(|_| b < a) => {
                (Op::Compute(swapped), func.type_of(result), vec![b, a])
            }
            _ => (quad.op, func.type_of(result), children.clone()),
        };
        let (space, new) = (table.location(expression).map(|it| it.base.space), self.nodes.len());
        let node = *self.reusable.entry(space).or_default().entry(key).or_insert(new);
        if node == new { self.add(DagOrigin::Quad(quad.id), children) } else { node }
    }
}
