//! A method's instructions, and where control may go from each.

use indexmap::{IndexMap, IndexSet};
use quad_ir::{Effects, EntityRef, Failure, Groups, Op, Operator, Type, TypeId};

use crate::bytecode::{self, Instruction, Operation, Target};
use crate::class::Body;
use crate::damage::{Damage, Result, refuse};
use crate::link::Linker;
use crate::platform::THROWABLE;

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
    /// The record that it catches.
    pub caught: TypeId,
    /// For a class that has no record, it catches `Throwable` and tests that. This is the class, and the clauses
    /// that anything else is thrown on to.
    pub test: Option<(String, Vec<usize>)>,
}

/// A set of [`Failure`]s, and in its top bit all other exceptions.
type Exceptions = u8;
const ANY_EXCEPTION: Exceptions = !0;
const OTHER_EXCEPTIONS: Exceptions = 1 << 7;

fn failures(list: &[Failure]) -> Exceptions {
    list.iter().fold(0, |set, &failure| set | 1 << failure as u8)
}

/// The decoded code of a method. Jump targets are indices of instructions.
pub struct Flow {
    pub instructions: Vec<Instruction>,
    /// The offset of each instruction, and then the length of the code.
    pub offsets: Vec<u32>,
    /// Where each instruction may go without throwing. Past the last instruction is not listed.
    pub successors: Groups<At, usize>,
    /// The clauses that each instruction may throw to, by their indices, in the order that they are tried.
    /// One with a test stands for all that follow it too.
    pub handlers: Groups<At, usize>,
    pub clauses: IndexSet<Clause>,
}

impl Flow {
    pub fn new(name: &str, body: &Body<'_>, linker: &mut Linker<'_>) -> Result<Flow> {
        let (mut instructions, mut offsets) = (Vec::new(), Vec::new());
        for raw in body.code.raw_instructions() {
            let (offset, raw) = raw?;
            let offset = offset.as_u32();
            instructions
                .push(bytecode::decode(raw, name, offset, body.bytes, linker).map_err(|it| it.at(offset))?);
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
        let handlers = Groups::new(instructions.len(), &[]);
        let mut flow = Flow { instructions, offsets, successors, handlers, clauses: IndexSet::new() };
        if body.code.exception_handlers().next().is_some() {
            flow.add_handlers(body, linker)?;
        }
        Ok(flow)
    }

    /// Whether the instruction at `index` always goes on to the next, unless it throws.
    pub fn is_straight(&self, index: usize) -> bool {
        is_straight(&self.instructions[index])
    }

    /// The clauses that the instruction at `index` has edges to.
    pub fn direct_handlers(&self, index: usize) -> &[usize] {
        let all = &self.handlers[At(index)];
        all.split_inclusive(|&clause| self.clauses[clause].test.is_some()).next().unwrap_or_default()
    }

    fn add_handlers(&mut self, body: &Body<'_>, linker: &Linker<'_>) -> Result<()> {
        let count = self.instructions.len();
        let (mut entries, mut edges, mut work) = (IndexSet::new(), IndexSet::new(), 0);
        let mut uncaught = Vec::new();
        let throwable = linker.throwable();
        for entry in body.code.exception_handlers() {
            let [start, end, handler] =
                [entry.start(), entry.end(), entry.handler()].map(|at| at.as_u32().into());
            let (start, end) = (index_at(&self.offsets, start)?, index_at(&self.offsets, end)?);
            let handler = index_at(&self.offsets[..count], handler)?;
            work += (start..end).len();
            if work > MAX_EDGES {
                refuse!("its handlers cover more than {MAX_EDGES} instructions in all");
            }
            let class = entry.catch_type().map_or(Ok(THROWABLE.to_owned()), |it| linker.pool.class(it))?;
            let record = linker.catch_type(&class);
            let is_caught = |&id: &TypeId| linker.decls.ancestors(id).any(|above| Some(above) == record);
            let caught = linker.decls.failures.iter().filter(|(_, id)| is_caught(id));
            let must_catch = match record {
                Some(id) if id == throwable => ANY_EXCEPTION,
                _ => caught.fold(0, |set, (&failure, _)| set | failures(&[failure])),
            };
            let (number, _) = entries.insert_full((handler, record.ok_or(class)));
            uncaught.extend(self.instructions[uncaught.len()..].iter().map(|it| thrown_by(it, linker)));
            for (index, uncaught) in uncaught.iter_mut().enumerate().take(end).skip(start) {
                if *uncaught & (must_catch | OTHER_EXCEPTIONS) != 0 {
                    edges.insert((index, number));
                    *uncaught &= !must_catch;
                }
            }
        }

        // A clause with a test depends on those after it, so each list is made from its end.
        let edges: Vec<_> = edges.into_iter().map(|(from, to)| (At(from), to)).collect();
        let tried = Groups::new(count, &edges);
        let mut edges = Vec::with_capacity(edges.len());
        let (mut clauses, mut previous) = (Vec::new(), &[][..]);
        for index in (0..count).filter(|&index| !tried[At(index)].is_empty()) {
            if std::mem::replace(&mut previous, &tried[At(index)]) != previous {
                clauses.clear();
                let mut last_test = 0;
                for &number in previous.iter().rev() {
                    let (handler, ref class) = entries[number];
                    let test = class.as_ref().err().map(|class| {
                        let rest = &clauses[std::mem::replace(&mut last_test, clauses.len())..];
                        (class.clone(), rest.iter().rev().copied().collect())
                    });
                    let caught = *class.as_ref().unwrap_or(&throwable);
                    clauses.push(self.clauses.insert_full(Clause { handler, caught, test }).0);
                }
            }
            edges.extend(clauses.iter().rev().map(|&clause| (At(index), clause)));
        }
        self.handlers = Groups::new(count, &edges);
        // A handler that nothing throws to is translated too, so that reports can show it.
        let reached: IndexSet<usize> = self.clauses.iter().map(|clause| clause.handler).collect();
        for (handler, class) in entries.into_iter().filter(|(handler, _)| !reached.contains(handler)) {
            let caught = *class.as_ref().unwrap_or(&throwable);
            self.clauses.insert(Clause {
                handler,
                caught,
                test: class.err().map(|class| (class, Vec::new())),
            });
        }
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
        If(..) | IfZero(..) | Goto(_) | Table { .. } | Lookup { .. } | Jsr(_) | Ret(_) | Return(_) | Throw
    )
}

fn thrown_by(instruction: &Instruction, linker: &Linker<'_>) -> Exceptions {
    use Instruction::*;
    match *instruction {
        Compute(Operator::ThrowingDiv | Operator::ThrowingRem, _) => failures(&[Failure::Division]),
        Operate(Operation { before: None, op, .. }) => thrown_by_quad(op, linker),
        Operate(_) | Invoke { .. } | Check(_) | Throw => ANY_EXCEPTION,
        _ => 0,
    }
}

/// What a quad that an [`Operation`] makes may throw.
pub fn thrown_by_quad(op: Op, linker: &Linker<'_>) -> Exceptions {
    match op {
        Op::GetField(_) | Op::SetField(_) | Op::Length(_) => failures(&[Failure::Null]),
        Op::GetElement(_) | Op::SetElement(_) => failures(&[Failure::Null, Failure::Bounds]),
        Op::Cast(..) => failures(&[Failure::Cast]),
        // An array may be too large for the memory that there is.
        Op::NewArray(..) | Op::Call(_) => ANY_EXCEPTION,
        Op::Intrinsic(id) if linker.intrinsics[id].effects.contains(Effects::MAY_THROW) => ANY_EXCEPTION,
        _ => 0,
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
