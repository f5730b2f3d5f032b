//! Names to print a function with.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::{Function, is_temporary_name};
use crate::spellings::Spellings;
use crate::{Block, Reg};

/// A distinct name for every register that a function mentions and for every block, to print it with.
///
/// The first to appear with a name keeps it, and later ones get `_2`, `_3`. Unnamed registers are `t1`,
/// `t2` in order of appearance, and unlabelled blocks `B1`, `B2` by position. Names that were
/// [pinned](crate::text::pin) come before all that.
#[derive(Clone, Debug)]
pub struct Names {
    regs: Namespace,
    blocks: Namespace,
}

impl Names {
    /// Names everything in `func`. In a fragment, a repeated name becomes a temporary, since any other
    /// name would be live at the end.
    pub fn new(func: &Function, is_fragment: bool) -> Names {
        Names { regs: name_regs(func, is_fragment), blocks: name_blocks(func) }
    }

    /// Calls a block `label`, or a variant of it if another block has that.
    pub fn relabel(&mut self, block: Block, label: &str) {
        if !self.blocks.claim(block.index(), label) {
            self.blocks.claim_variant(block.index(), label);
        }
    }

    /// The name of a register. It is `?` for one that the function did not mention.
    #[inline]
    pub fn reg(&self, reg: Reg) -> &str {
        self.regs.name(reg.index())
    }

    /// The label of a block. It is `?` for one that was not in the layout.
    #[inline]
    pub fn block(&self, block: Block) -> &str {
        self.blocks.name(block.index())
    }
}

fn name_regs(func: &Function, is_fragment: bool) -> Namespace {
    let (mut is_seen, mut nameless) = (vec![false; func.reg_bound()], Vec::new());
    let mut meet = |reg: Reg| {
        if !std::mem::replace(&mut is_seen[reg.index()], true) {
            nameless.push(reg);
        }
    };
    let live = if is_fragment { func.live_out() } else { &[] };
    func.params().iter().copied().chain(live.iter().filter_map(|operand| operand.reg())).for_each(&mut meet);
    for quad in func.all_quads() {
        quad.uses().for_each(&mut meet);
        quad.defs.iter().copied().for_each(&mut meet);
    }

    let mut names = Namespace::new(func.reg_bound());
    if let Some(pins) = func.pins() {
        nameless.retain(|&reg| !pins.regs[reg].as_ref().is_some_and(|name| names.claim(reg.index(), name)));
    }
    nameless.retain(|&reg| !func.reg_name(reg).is_some_and(|name| names.claim(reg.index(), name)));
    func.pins().inspect(|pins| names.reserve(&pins.used_names));
    let mut next_temporary = 1;
    for reg in nameless {
        match func.reg_name(reg).filter(|name| !is_fragment && !is_temporary_name(name)) {
            Some(name) => names.claim_variant(reg.index(), name),
            None => next_temporary = names.claim_numbered(reg.index(), "t", next_temporary) + 1,
        }
    }
    names
}

fn name_blocks(func: &Function) -> Namespace {
    let mut names = Namespace::new(func.block_bound());
    let mut unlabelled: Vec<(u32, Block)> = (1..).zip(func.blocks()).collect();
    if let Some(pins) = func.pins() {
        unlabelled
            .retain(|&(_, it)| !pins.blocks[it].as_ref().is_some_and(|name| names.claim(it.index(), name)));
    }
    unlabelled.retain(|&(_, block)| !func.label(block).is_some_and(|it| names.claim(block.index(), it)));
    func.pins().inspect(|pins| names.reserve(&pins.used_labels));
    // Positions have shifted under the pinned labels, so new blocks are numbered after all of those.
    let mut last_number = func.pins().map(|pins| pins.used_labels.len() as u32);
    for (position, block) in unlabelled {
        match func.label(block) {
            Some(label) => names.claim_variant(block.index(), label),
            None if let Some(last) = &mut last_number => {
                *last = names.claim_numbered(block.index(), "B", *last + 1)
            }
            None if names.claim_with_number(block.index(), "B", position) => {}
            None => names.claim_variant(block.index(), &format!("B{position}")),
        }
    }
    names
}

/// Distinct names for some numbered things.
#[derive(Clone, Debug)]
struct Namespace {
    taken: Spellings,
    chosen: Vec<Option<u32>>,
    last_suffix: FxHashMap<String, u32>,
    scratch: String,
}

impl Namespace {
    fn new(count: usize) -> Namespace {
        let (taken, chosen) = (Spellings::with_capacity(count), vec![None; count]);
        Namespace { taken, chosen, last_suffix: FxHashMap::default(), scratch: String::new() }
    }

    #[inline]
    fn name(&self, thing: usize) -> &str {
        self.chosen.get(thing).copied().flatten().map_or("?", |number| self.taken.get(number))
    }

    /// Gives `thing` the name, unless another has it. Says whether it did.
    #[inline]
    fn claim(&mut self, thing: usize, name: &str) -> bool {
        let (number, is_new) = self.taken.insert(name);
        self.chosen[thing] = is_new.then_some(number);
        is_new
    }

    fn reserve(&mut self, names: &Spellings) {
        (0..names.len() as u32).for_each(|number| _ = self.taken.insert(names.get(number)));
    }

    fn claim_with_number(&mut self, thing: usize, stem: &str, number: u32) -> bool {
        let mut name = std::mem::take(&mut self.scratch);
        name.clear();
        name.extend([stem, itoa::Buffer::new().format(number)]);
        let is_new = self.claim(thing, &name);
        self.scratch = name;
        is_new
    }

    /// Gives `thing` the stem with the first free number from `least` on, and gives that number.
    fn claim_numbered(&mut self, thing: usize, stem: &str, least: u32) -> u32 {
        (least..).find(|&number| self.claim_with_number(thing, stem, number)).unwrap_or(least)
    }

    fn claim_variant(&mut self, thing: usize, name: &str) {
        let stem = [name, "_"].concat();
        let suffix =
            self.claim_numbered(thing, &stem, self.last_suffix.get(&stem).map_or(2, |last| last + 1));
        self.last_suffix.insert(stem, suffix);
    }
}
