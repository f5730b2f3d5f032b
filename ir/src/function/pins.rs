//! How a function was last printed, so that a diff shows only the lines that were edited since.
//!
//! Pins are apart from the source's names because passes read those, and watching must not change a result.

use cranelift_entity::SecondaryMap;

use super::{Function, Names, Version};
use crate::spellings::Spellings;
use crate::{Block, QuadId, Reg};

#[derive(Clone, Debug, Default)]
pub(crate) struct Pins {
    pub(super) regs: SecondaryMap<Reg, Option<Box<str>>>,
    pub(super) blocks: SecondaryMap<Block, Option<Box<str>>>,
    /// Every name that was ever pinned. None is made up again for something else.
    pub(super) used_names: Spellings,
    pub(super) used_labels: Spellings,
    /// Whether each quad shows the types of its targets. A quad that is new since has `None`.
    pub(crate) shows_types: SecondaryMap<QuadId, Option<bool>>,
    version: Option<Version>,
}

impl Function {
    #[inline]
    pub(crate) fn pins(&self) -> Option<&Pins> {
        self.pins.as_deref()
    }

    /// Whether nothing has been edited since the last [`Function::pin`].
    pub(crate) fn is_pinned(&self) -> bool {
        self.pins().is_some_and(|pins| pins.version == Some(self.version()))
    }

    pub(crate) fn pin(&mut self, names: &Names, shows_types: impl Fn(QuadId) -> bool) {
        let Pins { used_names, used_labels, .. } = self.pins.take().map_or_else(Pins::default, |old| *old);
        let mut pins = Pins { used_names, used_labels, version: Some(self.version()), ..Pins::default() };
        let mentioned = self.all_quads().flat_map(|quad| quad.uses().chain(quad.defs.iter().copied()));
        for reg in mentioned.chain(self.params().iter().copied()) {
            pins.regs[reg].get_or_insert_with(|| {
                pins.used_names.insert(names.reg(reg));
                names.reg(reg).into()
            });
        }
        for block in self.blocks() {
            pins.used_labels.insert(names.block(block));
            pins.blocks[block] = Some(names.block(block).into());
        }
        self.all_quads().for_each(|quad| pins.shows_types[quad.id] = Some(shows_types(quad.id)));
        self.pins = Some(Box::new(pins));
    }

    /// Forgets what was [pinned](crate::text::pin), so that names are chosen afresh.
    pub fn unpin(&mut self) {
        self.pins = None;
    }

    /// Moves the pins to `copy`, which has the same blocks and quads under other identifiers.
    pub(super) fn hand_pins_to(&mut self, copy: &mut Function) {
        let Some(old) = self.pins.take() else { return };
        let Pins { mut regs, mut blocks, used_names, used_labels, shows_types, .. } = *old;
        let mut pins = Pins { used_names, used_labels, ..Pins::default() };
        let mut pairs: Vec<(Reg, Reg)> =
            self.params().iter().copied().zip(copy.params().iter().copied()).collect();
        for (from, to) in self.all_quads().zip(copy.all_quads()) {
            pins.shows_types[to.id] = shows_types[from.id];
            pairs.extend(
                from.uses().zip(to.uses()).chain(from.defs.iter().copied().zip(to.defs.iter().copied())),
            );
        }
        for (from, to) in pairs {
            pins.regs[to] = pins.regs[to].take().or(regs[from].take());
        }
        self.blocks().zip(copy.blocks()).for_each(|(from, to)| pins.blocks[to] = blocks[from].take());
        copy.pins = Some(Box::new(pins));
    }
}
