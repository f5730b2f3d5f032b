//! Carries a plan out.

use quad_ir::{
    Block, Copier, Declarations, Effects, FuncId, Function, Module, Op, Operand, Place, QuadId, Reg,
    SecondaryMap,
};

use super::plan::Plan;
use crate::transform::control::set_handlers;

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
            let body = module.body(callee).expect("a body that is copied stays in the module");
            let copies = splice(func, quad, body, &module.decls);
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
fn splice(
    func: &mut Function,
    call: QuadId,
    callee: &Function,
    decls: &Declarations,
) -> SecondaryMap<QuadId, Option<QuadId>> {
    let block = func.block_of(call);
    let (results, arguments) = (func.quad(call).defs.to_vec(), func.quad(call).operands.to_vec());
    let handlers = if func.is_guarded(call) { func.handlers(block).to_vec() } else { Vec::new() };
    let continuation = func.next_quad(call).map(|next| {
        let block = if handlers.is_empty() { func.split_block(next) } else { func.successors(block)[0] };
        Continuation { block, results }
    });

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
    if !handlers.is_empty() {
        callee.blocks().for_each(|source| guard(func, blocks[source], &handlers, decls));
    }
    copies
}

/// Sends what the quads of `block` throw to `handlers`, unless their own handlers take it.
fn guard(func: &mut Function, block: Block, handlers: &[Block], decls: &Declarations) {
    let last = func.terminator(block).id;
    if let Op::Catch(_) | Op::Throw(..) = func.op(last) {
        set_handlers(func, block, &[func.handlers(block), handlers].concat());
    }
    let mut after = last;
    while let Some(id) = func.previous_quad(after) {
        if func.effects(func.quad(id), decls).contains(Effects::MAY_THROW) && !func.is_guarded(id) {
            func.split_block(after);
            set_handlers(func, block, handlers);
            func.set_position(func.terminator(block).id, func.position(id));
        }
        after = id;
    }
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
