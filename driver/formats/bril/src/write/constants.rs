//! Gives each literal operand a variable, and assigns that where it is executed least.
//!
//! A value has one variable in a function, which needs a `const` in a dominator of each use. The cheapest
//! such set of blocks is found bottom-up on the dominator tree: a subtree either pays for its parts, or
//! once at the coldest dominator of its root. Only uses and the blocks where they meet are visited.

use indexmap::IndexMap;
use quad_ir::Operator::{self, Add, Ge, Gt, Le, Lt, Mul, Sub};
use quad_ir::{Block, Const, Function, Op, Operand, Place, Quad, QuadId, SecondaryMap, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::flow::Flow;
use super::legalise::variable_operands;
use super::literals::{assigns_unwritable, is_writable};

/// Estimates that differ by less than this factor are equal.
const TOLERANCE: f64 = 1.0 + 1e-4;

/// Rewrites quads such as `x + -1` and `x < 2` to use a literal that more of the function can share.
pub fn prefer_common(func: &mut Function, flow: &Flow) {
    let mut demand = FxHashMap::<i64, f64>::default();
    let mut choices = Vec::new();
    for id in func.quad_ids() {
        if let (Op::Compute(Mul), &[a, b]) = (func.op(id), func.quad(id).operands)
            && let Some((x, def)) = without_two(func, [a, b]).zip(func.quad(id).def())
        {
            func.replace(id, Op::Compute(Add), &[def], &[x, x]);
        }
        let (quad, frequency) = (func.quad(id), flow.frequency(func.block_of(id)));
        let choice = alternative(func, quad);
        let literals = quad.operands.iter().filter_map(|&operand| func.integer(operand));
        for value in literals.chain(choice.map(|choice| choice.other)) {
            // A literal that is assigned has its `const` anyway, but is shared only nearby.
            *demand.entry(value).or_default() +=
                if quad.op == Op::Copy { frequency / 64.0 } else { frequency };
        }
        choices.extend(choice.map(|choice| (id, choice)));
    }
    for (id, Alternative { operator, variable, written, other }) in choices {
        let is_simpler = (other.unsigned_abs(), other < 0) < (written.unsigned_abs(), written < 0);
        let is_commoner =
            demand[&other] * if is_simpler { TOLERANCE } else { 1.0 / TOLERANCE } > demand[&written];
        let [is_cheap, becomes_cheap] = [written, other].map(|value| is_writable(Const::long(value)));
        // A literal that must be computed loses to one that need not, however common it is.
        if (becomes_cheap, is_commoner) > (is_cheap, false) {
            let (def, literal) = (func.quad(id).defs[0], func.literal(Const::long(other)));
            func.replace(id, Op::Compute(operator), &[def], &[variable, literal]);
        }
    }
}

/// The operand that is multiplied by two, if either is.
fn without_two(func: &Function, [a, b]: [Operand; 2]) -> Option<Operand> {
    let is_two = |operand| [Some(Const::long(2)), Some(Const::double(2.0))].contains(&func.constant(operand));
    if is_two(b) { Some(a) } else { is_two(a).then_some(b) }
}

/// `variable operator other` gives what a quad with the literal `written` gives.
#[derive(Clone, Copy)]
struct Alternative {
    operator: Operator,
    variable: Operand,
    written: i64,
    other: i64,
}

fn alternative(func: &Function, quad: Quad<'_>) -> Option<Alternative> {
    let (Op::Compute(operator), &[a, b]) = (quad.op, quad.operands) else { return None };
    let (operator, variable, written) = match (func.integer(a), func.integer(b)) {
        (None, Some(written)) => (operator, a, written),
        (Some(written), None) => (operator.swapped()?, b, written),
        _ => return None,
    };
    let (operator, other) = match operator {
        Add => (Sub, written.wrapping_neg()),
        Sub => (Add, written.wrapping_neg()),
        Lt => (Le, written.checked_sub(1)?),
        Le => (Lt, written.checked_add(1)?),
        Gt => (Ge, written.checked_add(1)?),
        Ge => (Gt, written.checked_sub(1)?),
        _ => return None,
    };
    Some(Alternative { operator, variable, written, other })
}

/// Replaces every literal that Bril needs in a variable.
pub fn place(func: &mut Function, flow: &Flow) {
    let mut uses = IndexMap::<Operand, Vec<(QuadId, usize)>, FxBuildHasher>::default();
    for quad in flow.dominators.preorder().iter().flat_map(|&block| func.quads(block)) {
        // A value that takes several instructions is worth a copy, to keep those out of a loop.
        let is_hoisted = assigns_unwritable(func, quad) && flow.loops.of(func.block_of(quad.id)).is_some();
        let operands = if is_hoisted { quad.operands } else { variable_operands(quad) };
        for (index, &operand) in operands.iter().enumerate().filter(|(_, it)| it.is_literal()) {
            uses.entry(operand).or_default().push((quad.id, index));
        }
    }
    let tree = Tree::new(func, flow);
    for (literal, uses) in uses {
        let variable = func.add_reg(func.type_of(literal));
        if let Some(name) = func.constant(literal).and_then(name) {
            func.set_reg_name(variable, &name);
        }
        let mut users: Vec<Block> = uses.iter().map(|&(id, _)| func.block_of(id)).collect();
        users.dedup();
        for block in tree.cheapest_cover(&users) {
            let order = flow.dominators.span(block).start;
            let first =
                uses.partition_point(|&(id, _)| flow.dominators.span(func.block_of(id)).start < order);
            let first = uses.get(first).map(|&(id, _)| id).filter(|&id| func.block_of(id) == block);
            func.insert(first.map_or(Place::End(block), Place::Before), Op::Copy, &[variable], &[literal]);
        }
        uses.into_iter().for_each(|(id, index)| func.set_operand(id, index, variable));
    }
}

fn name(value: Const) -> Option<String> {
    let text = match value.ty() {
        Type::LONG => value.as_integer()?.to_string(),
        Type::BOOL => value.as_bool()?.to_string(),
        Type::DOUBLE => format!("{:?}", value.as_floating()?),
        _ => format!("char{}", value.bits()),
    };
    Some(format!("const.{}", text.replace('-', "neg")))
}

/// The dominator tree, with what placing needs to know of each block's ancestors.
struct Tree<'a> {
    flow: &'a Flow,
    /// The least executed dominator.
    coldest: SecondaryMap<Block, Block>,
    /// A far ancestor, such that any ancestor is a logarithmic number of these and parents away.
    skip: SecondaryMap<Block, Block>,
}

/// A subtree whose uses are being covered.
struct Part {
    root: Block,
    /// What its chosen blocks cost; infinite if the root itself has a use.
    cost: f64,
    /// Where they start in the list of chosen blocks.
    start: usize,
}

impl<'a> Tree<'a> {
    fn new(func: &Function, flow: &'a Flow) -> Tree<'a> {
        let mut coldest = SecondaryMap::with_default(func.entry());
        let mut skip = SecondaryMap::with_default(func.entry());
        let depth = |block| flow.dominators.depth(block);
        for &block in flow.dominators.preorder() {
            let Some(parent) = flow.dominators.immediate(block) else { continue };
            // At equal cost the outer one is better, because it covers more.
            let is_colder = flow.frequency(block) * TOLERANCE < flow.frequency(coldest[parent]);
            coldest[block] = if is_colder { block } else { coldest[parent] };
            let (far, farther) = (skip[parent], skip[skip[parent]]);
            skip[block] =
                if depth(parent) - depth(far) == depth(far) - depth(farther) { farther } else { parent };
        }
        Tree { flow, coldest, skip }
    }

    fn common_dominator(&self, mut a: Block, b: Block) -> Block {
        let dominators = &self.flow.dominators;
        while !dominators.dominates(a, b) {
            let far = self.skip[a];
            a = if dominators.dominates(far, b) { dominators.immediate(a).unwrap_or(far) } else { far };
        }
        a
    }

    /// The least executed blocks that together dominate `users`, which are in preorder.
    fn cheapest_cover(&self, users: &[Block]) -> Vec<Block> {
        let mut chosen = Vec::new();
        let mut open: Vec<Part> = Vec::new();
        for &user in users {
            if let Some(last) = open.last() {
                let meeting = self.common_dominator(last.root, user);
                self.close_below(meeting, &mut open, &mut chosen);
            }
            open.push(Part { root: user, cost: f64::INFINITY, start: chosen.len() });
        }
        if let Some(top) = open.first().map(|part| part.root) {
            self.close_below(top, &mut open, &mut chosen);
            self.close(&open[0], &mut chosen);
        }
        chosen
    }

    /// Closes the open parts that `root` strictly dominates, and leaves its own part open.
    fn close_below(&self, root: Block, open: &mut Vec<Part>, chosen: &mut Vec<Block>) {
        let dominators = &self.flow.dominators;
        while let Some(part) = open.pop_if(|part| part.root != root) {
            let cost = self.close(&part, chosen);
            match open.last_mut().filter(|parent| dominators.dominates(root, parent.root)) {
                Some(parent) => parent.cost += cost,
                None => open.push(Part { root, cost, start: part.start }),
            }
        }
    }

    /// Settles the blocks for one part, and gives their cost.
    fn close(&self, part: &Part, chosen: &mut Vec<Block>) -> f64 {
        let coldest = self.coldest[part.root];
        if self.flow.frequency(coldest) > part.cost * TOLERANCE {
            return part.cost;
        }
        chosen.truncate(part.start);
        chosen.push(coldest);
        self.flow.frequency(coldest)
    }
}
