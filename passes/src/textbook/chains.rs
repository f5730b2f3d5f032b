//! Use-def and def-use chains.
//!
//! A use after an assignment in its own block has that one definition. Only the registers that some block
//! reads before it assigns them go to the solver, which leaves out nearly all temporaries.

use quad_ir::{Cfg, EntitySet, Function, Groups, QuadId, Reg, SecondaryMap};

use super::{Definition, ReachingDefs};
use crate::dataflow::{Solution, solve};
use crate::{Analysis, Context};

/// Which definitions reach which uses.
///
/// There can be as many links as uses times definitions. A pass that must scale uses SSA form.
#[derive(Clone, Debug)]
pub struct Chains {
    by_user: Groups<QuadId, Definition>,
    by_definer: Groups<QuadId, (Reg, QuadId)>,
    from_entry: Groups<Reg, (Reg, QuadId)>,
}

impl Chains {
    /// The problem whose solution gives the chains of `func`.
    pub fn problem(func: &Function) -> ReachingDefs {
        let crossing = crossing_regs(func);
        ReachingDefs::tracking(func, |reg| crossing.contains(reg))
    }

    /// The chains of `func`, from the solution of [its problem](Chains::problem), unless they have over `links` links.
    pub fn within(func: &Function, solution: &Solution<ReachingDefs>, links: usize) -> Option<Chains> {
        let mut found = Vec::new();
        let mut latest = SecondaryMap::<Reg, Option<QuadId>>::new();
        let mut last_user = SecondaryMap::<Reg, Option<QuadId>>::new();
        for block in func.blocks() {
            for quad in func.quads(block) {
                for reg in quad.uses().filter(|&reg| last_user[reg].replace(quad.id) != Some(quad.id)) {
                    match latest[reg].filter(|&id| func.block_of(id) == block) {
                        Some(id) => found.push((quad.id, Definition::by(id, reg))),
                        None => {
                            let reaching = solution.analysis().reaching(solution.entering(block), reg);
                            found.extend(reaching.map(|definition| (quad.id, definition)));
                        }
                    }
                }
                quad.defs.iter().for_each(|&reg| latest[reg] = Some(quad.id));
                if found.len() > links {
                    return None;
                }
            }
        }
        Some(Chains::from_links(func, &found))
    }

    fn from_links(func: &Function, links: &[(QuadId, Definition)]) -> Chains {
        let (mut by_definer, mut from_entry) = (Vec::with_capacity(links.len()), Vec::new());
        for &(user, Definition { reg, quad }) in links {
            match quad {
                Some(definer) => by_definer.push((definer, (reg, user))),
                None => from_entry.push((reg, (reg, user))),
            }
        }
        Chains {
            by_user: Groups::new(func.quad_bound(), links),
            by_definer: Groups::new(func.quad_bound(), &by_definer),
            from_entry: Groups::new(func.reg_bound(), &from_entry),
        }
    }

    /// The definitions that the quad `user` may read, register by register.
    pub fn definitions(&self, user: QuadId) -> &[Definition] {
        &self.by_user[user]
    }

    /// The quads that may read `definition`, in layout order.
    pub fn users(&self, definition: Definition) -> impl Iterator<Item = QuadId> + '_ {
        let links = definition.quad.map_or(&self.from_entry[definition.reg], |id| &self.by_definer[id]);
        links.iter().filter(move |(reg, _)| *reg == definition.reg).map(|&(_, user)| user)
    }

    /// How many links there are.
    pub fn link_count(&self) -> usize {
        self.by_user.values().len()
    }
}

impl Analysis for Chains {
    fn compute(func: &Function, cx: &mut Context<'_>) -> Chains {
        let solution = solve(Chains::problem(func), func, &cx.analysis::<Cfg>(func));
        Chains::within(func, &solution, usize::MAX).expect("there is no limit")
    }
}

/// The registers that some block reads before it assigns them.
fn crossing_regs(func: &Function) -> EntitySet<Reg> {
    let mut crossing = EntitySet::new();
    let mut assigned_in = SecondaryMap::new();
    for block in func.blocks() {
        for quad in func.quads(block) {
            crossing.extend(quad.uses().filter(|&reg| assigned_in[reg] != Some(block)));
            quad.defs.iter().for_each(|&reg| assigned_in[reg] = Some(block));
        }
    }
    crossing
}
