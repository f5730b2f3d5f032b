//! Gives each local variable a register.
//!
//! One register for each slot and type would be right, but a compiler reuses a slot for variables with
//! different names. Where it has, the slot's accesses are divided into webs, each holding a load and every
//! store that reaches it, and a web takes the name of its first named access. Webs with one name share a
//! register. So a wrong table of names gives wrong names, and never wrong code.

use indexmap::IndexMap;
use quad_ir::{Function, Groups, Reg, Type};
use quad_passes::Budget;
use quad_passes::analysis::{Mention, RangeFinder, UnionFind};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::debug::DebugInfo;
use super::flow::{At, Flow};
use crate::bytecode::Instruction;
use crate::descriptor::{erased, words};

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
        all.insert((slot, erased(ty)), vec![access]);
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
    predecessors: Groups<At, At>,
    /// Its values are positions in the list of a slot's accesses.
    finder: RangeFinder<At, usize>,
    budget: Budget,
}

impl Webs {
    fn new(flow: &Flow) -> Webs {
        let entry = flow.instructions.len();
        let mut edges = vec![(At(0), At(entry))];
        for from in 0..entry {
            let handlers = flow.handlers[At(from)].iter().map(|&clause| &flow.clauses[clause].handler);
            let targets = flow.successors[At(from)].iter().chain(handlers);
            edges.extend(targets.map(|&to| (At(to), At(from))));
        }
        Webs {
            predecessors: Groups::new(entry + 1, &edges),
            finder: RangeFinder::new(entry + 1),
            budget: Budget::unreported(WORK_PER_INSTRUCTION * entry),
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

    /// Gives each access the number of its web, unless the budget has run out.
    fn search(&mut self, accesses: &[Access<'_>]) -> Option<Vec<usize>> {
        if self.budget.left() == 0 {
            return None;
        }
        let mention = |(value, it): (usize, &Access<'_>)| Mention {
            node: At(it.index),
            value,
            is_exposed: !it.is_store,
        };
        let mentions: Vec<_> = accesses.iter().enumerate().map(mention).collect();
        let mut webs = UnionFind::new(accesses.len());
        let predecessors = |at| self.predecessors[at].iter().copied();
        let edges = self.finder.explore(&mentions, predecessors, |a, b| webs.union(At(b), At(a)), |_, _| {});
        self.budget.spend(edges).then(|| (0..accesses.len()).map(|access| webs.find(At(access)).0).collect())
    }
}
