//! Gives each local variable a register.
//!
//! One register for each slot and type would be right, but a compiler reuses a slot for variables with
//! different names. Where it has, the slot's accesses are divided into webs, each holding a load and every
//! store that reaches it, and a web takes the name of its first named access. Webs with one name share a
//! register. So a wrong table of names gives wrong names, and never wrong code.

use indexmap::IndexMap;
use quad_ir::{Function, Groups, Reg, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::debug::DebugInfo;
use super::flow::{At, Flow};
use crate::bytecode::Instruction;
use crate::descriptor::words;

/// How many edges the search for webs may follow for each instruction. After that, each remaining slot
/// keeps its first name throughout.
const WORK_PER_INSTRUCTION: usize = 256;

/// A read or a write of a slot. A parameter is written at the index one past the last instruction.
struct Access<'d> {
    index: usize,
    is_store: bool,
    name: Option<&'d str>,
}

/// Adds the parameters and locals to `func`, and gives the register that each instruction accesses.
pub fn assign(
    func: &mut Function,
    flow: &Flow,
    debug: &DebugInfo<'_>,
    params: &[Type],
    has_this: bool,
) -> Vec<Option<Reg>> {
    let entry = flow.instructions.len();
    let mut registers = vec![None; entry];
    let mut parameters = Vec::new();
    let mut webs = None;
    let mut by_name = FxHashMap::default();
    for ((slot, ty), mut accesses) in accesses(flow, debug, params) {
        if accesses.iter().any(|access| access.name != accesses[0].name) {
            webs.get_or_insert_with(|| Webs::new(flow)).rename(&mut accesses);
        }
        by_name.clear();
        for Access { index, name, .. } in accesses {
            let reg = *by_name.entry(name).or_insert_with(|| {
                let reg = func.add_reg(ty);
                match name.or((has_this && slot == 0).then_some("this")) {
                    Some(name) => func.set_reg_name(reg, name),
                    None => func.set_reg_name(reg, &format!("local{slot}")),
                }
                reg
            });
            if index == entry { parameters.push(reg) } else { registers[index] = Some(reg) }
        }
    }
    func.set_params(parameters);
    registers
}

/// The accesses of each slot at each type, with the parameters first.
fn accesses<'d>(
    flow: &Flow,
    debug: &'d DebugInfo<'_>,
    params: &[Type],
) -> IndexMap<(u16, Type), Vec<Access<'d>>, FxBuildHasher> {
    let mut all = IndexMap::<_, Vec<_>, _>::default();
    let mut slot = 0;
    for &ty in params {
        let access = Access { index: flow.instructions.len(), is_store: true, name: debug.name(slot, 0) };
        all.insert((slot, ty), vec![access]);
        slot += words(ty) as u16;
    }
    for (index, instruction) in flow.instructions.iter().enumerate() {
        let (ty, slot, is_store) = match *instruction {
            Instruction::Load(ty, slot) => (ty, slot, false),
            Instruction::Store(ty, slot) => (ty, slot, true),
            Instruction::Increment(slot, _) | Instruction::Ret(slot) => (Type::INT, slot, false),
            _ => continue,
        };
        // A variable's range starts after the store that first sets it.
        let name_after = || debug.name(slot, flow.offsets[index + 1]).filter(|_| is_store);
        let name = debug.name(slot, flow.offsets[index]).or_else(name_after);
        all.entry((slot, ty)).or_default().push(Access { index, is_store, name });
    }
    all
}

/// Finds the webs of one slot at a time.
struct Webs {
    predecessors: Groups<At, usize>,
    /// The access whose search came to each instruction, valid where the stamp is `round`.
    visitors: Vec<(u32, usize)>,
    round: u32,
    budget: usize,
}

impl Webs {
    fn new(flow: &Flow) -> Webs {
        let entry = flow.instructions.len();
        let mut edges = vec![(At(0), entry)];
        for from in 0..entry {
            let handlers = flow.handlers[At(from)].iter().map(|&clause| &flow.clauses[clause].handler);
            let targets = flow.successors[At(from)].iter().chain(handlers);
            edges.extend(targets.map(|&to| (At(to), from)));
        }
        let predecessors = Groups::new(entry + 1, &edges);
        Webs {
            predecessors,
            visitors: vec![(0, 0); entry + 1],
            round: 0,
            budget: WORK_PER_INSTRUCTION * entry,
        }
    }

    /// Gives all the accesses of a web one name.
    fn rename(&mut self, accesses: &mut [Access<'_>]) {
        let webs = self.search(accesses).unwrap_or_else(|| vec![0; accesses.len()]);
        let mut names = vec![None; accesses.len()];
        for (access, &web) in accesses.iter().zip(&webs) {
            names[web] = names[web].or(access.name);
        }
        for (access, &web) in accesses.iter_mut().zip(&webs) {
            access.name = names[web];
        }
    }

    /// Walks back from each load to the nearest accesses, and gives each access the number of its web.
    fn search(&mut self, accesses: &[Access<'_>]) -> Option<Vec<usize>> {
        self.round += 1;
        for (number, access) in accesses.iter().enumerate() {
            self.visitors[access.index] = (self.round, number);
        }
        let mut leaders: Vec<usize> = (0..accesses.len()).collect();
        let mut pending = Vec::new();
        for (number, load) in accesses.iter().enumerate().filter(|(_, access)| !access.is_store) {
            pending.push(load.index);
            while let Some(index) = pending.pop() {
                for &before in &self.predecessors[At(index)] {
                    self.budget = self.budget.checked_sub(1)?;
                    let (stamp, other) = self.visitors[before];
                    if stamp == self.round {
                        let (ours, theirs) = (leader(&mut leaders, number), leader(&mut leaders, other));
                        leaders[ours] = theirs;
                    } else {
                        self.visitors[before] = (self.round, number);
                        pending.push(before);
                    }
                }
            }
        }
        Some((0..accesses.len()).map(|number| leader(&mut leaders, number)).collect())
    }
}

/// Union-find's `find`, with path halving.
fn leader(leaders: &mut [usize], mut member: usize) -> usize {
    while leaders[member] != member {
        leaders[member] = leaders[leaders[member]];
        member = leaders[member];
    }
    member
}
