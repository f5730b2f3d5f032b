//! Shares the page's room out among the functions: `main` first, and then in order.

use quad_ir::{FuncId, Module};

use super::function::Detail;
use super::{MOST_QUADS_IN_A_FUNCTION, quads};

/// A listed quad takes about this fraction of the room of one in full.
const LISTED_PER_FULL: usize = 40;

/// One function's place on the page.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) id: FuncId,
    /// Its size as written.
    pub(super) quads: usize,
    pub(super) detail: Detail,
}

pub(super) struct Plan {
    pub(super) entries: Vec<Entry>,
    main: Option<usize>,
    max_quads: usize,
}

impl Plan {
    /// The plan for the functions as written. [`Plan::fit`] may later show less of them, but never more.
    pub(super) fn new(module: &Module, functions: &[FuncId], max_quads: usize) -> Plan {
        let entry = |&id: &FuncId| Entry { id, quads: quads(module, id), detail: Detail::Named };
        let main = functions.iter().position(|&id| module.decls.functions[id].name == "main");
        let mut plan = Plan { entries: functions.iter().map(entry).collect(), main, max_quads };
        let (mut in_full, mut listed) = (max_quads, max_quads.saturating_mul(LISTED_PER_FULL));
        for place in plan.turns() {
            let entry = &mut plan.entries[place];
            entry.detail = match entry.quads <= MOST_QUADS_IN_A_FUNCTION {
                true if take(&mut in_full, entry.quads) => Detail::Full,
                _ if !take(&mut listed, entry.quads) => Detail::Named,
                true => Detail::Listed,
                false => Detail::TooLong,
            };
        }
        plan
    }

    /// Lists the functions that no longer fit in full with their second versions, whose sizes `optimised` gives.
    pub(super) fn fit(&mut self, optimised: impl Fn(FuncId) -> usize) {
        let mut in_full = self.max_quads;
        for place in self.turns() {
            let entry = &mut self.entries[place];
            if entry.detail == Detail::Full && !take(&mut in_full, entry.quads + optimised(entry.id)) {
                entry.detail = Detail::Listed;
            }
        }
    }

    pub(super) fn in_full(&self) -> impl Iterator<Item = FuncId> {
        self.entries.iter().filter(|entry| entry.detail == Detail::Full).map(|entry| entry.id)
    }

    /// The place of the function that the page opens with.
    pub(super) fn first(&self) -> usize {
        self.turns().find(|&place| self.entries[place].detail == Detail::Full).unwrap_or(0)
    }

    fn turns(&self) -> impl Iterator<Item = usize> + use<> {
        let main = self.main;
        main.into_iter().chain((0..self.entries.len()).filter(move |&place| Some(place) != main))
    }
}

fn take(room: &mut usize, size: usize) -> bool {
    room.checked_sub(size).map(|left| *room = left).is_some()
}
