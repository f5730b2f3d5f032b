//! Carries a plan out.

use quad_ir::{Block, Copier, FuncId, Function, Module, Op, Operand, Place, QuadId, Reg, SecondaryMap};

use super::plan::Plan;

/// A call in the new body that is still to be inlined.
struct Pending {
    quad: QuadId,
    callee: FuncId,
    /// How many copies of the function itself it is in.
    depth: u32,
}

/// Inlines the chosen calls of `func`, the body of `id`, and gives how many that was.
pub(super) fn expand(func: &mut Function, id: FuncId, module: &Module, plan: &Plan) -> usize {
    let mut work: Vec<_> =
        plan.chosen(id).map(|call| Pending { quad: call.quad, callee: call.callee, depth: 0 }).collect();
    let added = plan.work(id).saturating_sub(func.quad_count());
    func.reserve(added, added);
    let mut inlined = 0;
    // Taking the last call first moves each quad to a new block at most once.
    while let Some(Pending { quad, callee, depth }) = work.pop() {
        let depth = depth + u32::from(callee == id);
        if depth <= plan.depth(id) {
            let copies =
                splice(func, quad, module.body(callee).expect("a body that is copied stays in the module"));
            inlined += 1;
            let inner = plan.chosen(callee).filter_map(|call| Some((copies[call.quad]?, call.callee)));
            work.extend(inner.map(|(quad, callee)| Pending { quad, callee, depth }));
        }
    }
    inlined
}

/// Where a copy's returns go, unless it replaces a tail call.
struct Continuation {
    block: Block,
    results: Vec<Reg>,
}

/// Replaces `call` by a copy of `callee`, and gives the copy of each of the callee's calls.
fn splice(func: &mut Function, call: QuadId, callee: &Function) -> SecondaryMap<QuadId, Option<QuadId>> {
    let block = func.block_of(call);
    let (results, arguments) = (func.quad(call).defs.to_vec(), func.quad(call).operands.to_vec());
    let continuation =
        func.next_quad(call).map(|next| Continuation { block: func.split_block(next), results });

    let mut blocks = SecondaryMap::with_default(block);
    let mut previous = block;
    for source in callee.blocks() {
        previous = func.add_block_after(previous);
        blocks[source] = previous;
        if let Some(label) = callee.label(source) {
            func.set_label(previous, label);
        }
    }
    let mut copier = Copier::new(callee);
    for (&param, argument) in callee.params().iter().zip(arguments) {
        let param = copier.reg(func, param);
        func.insert(Place::Before(call), Op::Copy, &[param], &[argument]);
    }
    func.replace_with_jump(block, blocks[callee.entry()]);
    if continuation.is_some() {
        func.remove(call);
    }

    let mut copies = SecondaryMap::new();
    for source in callee.blocks() {
        for quad in callee.quads(source) {
            let copy = copier.push(func, blocks[source], quad.id, |target| blocks[target]);
            if quad.op.callee().is_some() {
                copies[quad.id] = Some(copy);
            }
        }
        if let Some(continuation) = &continuation {
            continuation.receive(func, blocks[source]);
        }
    }
    copies
}

impl Continuation {
    /// Makes a copied block that leaves the callee come here instead.
    fn receive(&self, func: &mut Function, block: Block) {
        let last = func.terminator(block);
        let (id, operands): (_, Vec<Operand>) = match last.op {
            Op::Return | Op::TailCall(_) => (last.id, last.operands.to_vec()),
            _ => return,
        };
        if let Op::TailCall(target) = last.op {
            func.replace(id, Op::Call(target), &self.results, &operands);
            func.insert(Place::After(id), Op::Jump(self.block), &[], &[]);
        } else {
            for (&result, value) in self.results.iter().zip(operands) {
                func.insert(Place::Before(id), Op::Copy, &[result], &[value]);
            }
            func.replace_with_jump(block, self.block);
        }
    }
}
