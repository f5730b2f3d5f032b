//! A method's instructions, and where control may go from each.

use indexmap::{IndexMap, IndexSet};
use noak::reader::attributes::ExceptionHandler;
use quad_ir::interp::catches_division;
use quad_ir::{Effects, EntityRef, Groups, Operator, Type};

use crate::bytecode::{self, Instruction, Target};
use crate::class::Body;
use crate::damage::{Damage, Result, refuse};
use crate::link::Linker;

/// How many pairs of an instruction and a handler that covers it, or of a `ret` and a `jsr`, a method
/// may have. A class file can state billions in a few hundred kilobytes.
const MAX_EDGES: usize = 1 << 21;

/// The index of an instruction, as a key of [`Groups`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct At(pub usize);

impl EntityRef for At {
    fn new(index: usize) -> At {
        At(index)
    }

    fn index(self) -> usize {
        self.0
    }
}

/// A way into a handler. An optimiser may have made clauses for different classes share their code.
#[derive(PartialEq, Eq, Hash)]
pub struct Clause {
    /// The index of the handler's first instruction.
    pub handler: usize,
    /// The classes that it catches; `any` for a `finally`.
    pub classes: Vec<String>,
}

/// The decoded code of a method. Jump targets are indices of instructions.
pub struct Flow {
    pub instructions: Vec<Instruction>,
    /// The offset of each instruction, and then the length of the code.
    pub offsets: Vec<u32>,
    /// Where each instruction may go without throwing. Past the last instruction is not listed.
    pub successors: Groups<At, usize>,
    /// The clauses that each instruction may throw to, by their indices, in the order that they are tried.
    pub handlers: Groups<At, usize>,
    pub clauses: IndexSet<Clause>,
}

impl Flow {
    pub fn new(body: &Body<'_>, linker: &mut Linker<'_>) -> Result<Flow> {
        let (mut instructions, mut offsets) = (Vec::new(), Vec::new());
        for raw in body.code.raw_instructions() {
            let (offset, raw) = raw?;
            let offset = offset.as_u32();
            instructions.push(bytecode::decode(raw, offset, body.bytes, linker).map_err(|it| it.at(offset))?);
            offsets.push(offset);
        }
        for (instruction, &offset) in instructions.iter_mut().zip(&offsets) {
            for target in targets(instruction) {
                let index = index_at(&offsets, i64::from(offset) + i64::from(*target));
                *target = index.map_err(|it| it.at(offset))? as Target;
            }
        }
        offsets.push(body.bytes.len() as u32);

        let successors = Groups::new(instructions.len(), &normal_edges(&mut instructions)?);
        let handlers = Groups::new(0, &[]);
        let mut flow = Flow { instructions, offsets, successors, handlers, clauses: IndexSet::new() };
        flow.add_handlers(body, linker)?;
        Ok(flow)
    }

    /// Whether the instruction at `index` always goes on to the next, unless it throws.
    pub fn is_straight(&self, index: usize) -> bool {
        is_straight(&self.instructions[index])
    }

    fn add_handlers(&mut self, body: &Body<'_>, linker: &Linker<'_>) -> Result<()> {
        let count = self.instructions.len();
        let mut edges = IndexSet::new();
        let mut is_caught = vec![false; count];
        let mut work = 0;
        let entries: Vec<_> = body.code.exception_handlers().collect();
        let offsets = |it: &ExceptionHandler<'_>| [it.start(), it.end(), it.handler()].map(|at| at.as_u32());
        // `catch (A | B e)` is an entry for each class.
        for entries in entries.chunk_by(|a, b| offsets(a) == offsets(b)) {
            let [start, end, handler] = offsets(&entries[0]).map(i64::from);
            let (start, end) = (index_at(&self.offsets, start)?, index_at(&self.offsets, end)?);
            let handler = index_at(&self.offsets[..count], handler)?;
            let classes = entries.iter().map(|entry| entry.catch_type());
            let classes = classes.map(|class| class.map_or(Ok("any".to_owned()), |it| linker.pool.class(it)));
            let classes = classes.collect::<Result<Vec<_>>>()?;
            work += (start..end).len();
            if work > MAX_EDGES {
                refuse!("its handlers cover more than {MAX_EDGES} instructions in all");
            }
            let catches_all = classes.iter().any(|class| matches!(&**class, "any" | "java.lang.Throwable"));
            let catches_division = classes.iter().any(|class| catches_division(class));
            let (clause, _) = self.clauses.insert_full(Clause { handler, classes });
            for (index, is_caught) in is_caught.iter_mut().enumerate().take(end).skip(start) {
                // Which handler a division reaches is known exactly.
                let (may_catch, must_catch) = match &self.instructions[index] {
                    Instruction::Compute(Operator::ThrowingDiv | Operator::ThrowingRem, _) => {
                        (catches_division, catches_division)
                    }
                    other => (may_throw(other, linker), catches_all),
                };
                if may_catch && !*is_caught {
                    edges.insert((index, clause));
                    *is_caught = must_catch;
                }
            }
        }
        let edges: Vec<_> = edges.into_iter().map(|(from, to)| (At(from), to)).collect();
        self.handlers = Groups::new(count, &edges);
        Ok(())
    }
}

fn index_at(offsets: &[u32], offset: i64) -> Result<usize> {
    let index = u32::try_from(offset).ok().and_then(|offset| offsets.binary_search(&offset).ok());
    index.ok_or_else(|| Damage(format!("no instruction starts at offset {offset}")))
}

fn targets(instruction: &mut Instruction) -> &mut [Target] {
    use Instruction::*;
    match instruction {
        If(.., target) | IfZero(.., target) | Goto(target) | Jsr(target) => std::slice::from_mut(target),
        Table { targets, .. } | Lookup { targets, .. } => targets,
        _ => &mut [],
    }
}

fn is_straight(instruction: &Instruction) -> bool {
    use Instruction::*;
    !matches!(
        instruction,
        If(..) | IfZero(..) | Goto(_) | Table { .. } | Lookup { .. } | Jsr(_) | Ret(_) | Return(_) | Throw(_)
    )
}

fn may_throw(instruction: &Instruction, linker: &Linker<'_>) -> bool {
    use Instruction::*;
    match *instruction {
        Intrinsic(id) | Check(id) | Throw(id) => linker.intrinsics[id].effects.contains(Effects::MAY_THROW),
        Call { .. } => true,
        _ => false,
    }
}

/// Every edge that is not an exception's, with repeats.
fn normal_edges(instructions: &mut [Instruction]) -> Result<Vec<(At, usize)>> {
    let return_sites = link_subroutines(instructions);
    let count = instructions.len();
    let mut edges = Vec::with_capacity(count + count / 4);
    for (index, instruction) in instructions.iter_mut().enumerate() {
        edges.extend(targets(instruction).iter().map(|&target| (At(index), target as usize)));
        if let Instruction::Ret(slot) = instruction {
            edges.extend(return_sites.get(slot).into_iter().flatten().map(|&site| (At(index), site)));
            if edges.len() > MAX_EDGES {
                refuse!("its subroutines have more than {MAX_EDGES} ways to return");
            }
        }
        if is_straight(instruction) || matches!(instruction, Instruction::If(..) | Instruction::IfZero(..)) {
            edges.push((At(index), index + 1));
        }
    }
    edges.retain(|&(_, to)| to < count);
    Ok(edges)
}

/// A subroutine starts by storing its return address, which here is an `int`: the index to go back to.
/// Gives the indices that each slot may hold.
fn link_subroutines(instructions: &mut [Instruction]) -> IndexMap<u16, Vec<usize>> {
    let mut return_sites = IndexMap::<_, Vec<_>>::new();
    for index in 0..instructions.len() {
        if let Instruction::Jsr(target) = instructions[index]
            && let Instruction::Store(ty, slot) = &mut instructions[target as usize]
        {
            *ty = Type::INT;
            return_sites.entry(*slot).or_default().push(index + 1);
        }
    }
    return_sites
}
