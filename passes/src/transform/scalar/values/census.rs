//! What the whole function does with each register, whatever the order of its quads.

use quad_ir::{EntityRef, Function, Op, Operand, Operator, Quad, Reg, Type};

use crate::analysis::Range;

/// How many copies in a row a width is followed through.
const COPY_DEPTH: usize = 4;
const ANY_WIDTH: u8 = 64;

/// The counts for one register.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) reads: u32,
    pub(super) assignments: u32,
    /// Every value that it is given fits in this many bits, unsigned. Unlike the walk, this holds around loops.
    width: u8,
}

impl Entry {
    pub(super) fn range(self) -> Option<Range> {
        (self.width < 32).then(|| Range { lo: 0, hi: (1 << self.width) - 1 })
    }
}

pub(super) struct Census {
    entries: Vec<Entry>,
    /// Whether any quad reads or writes an element of an array.
    pub(super) has_elements: bool,
}

impl Census {
    pub(super) fn new(func: &Function) -> Census {
        let mut entries = vec![Entry::default(); func.reg_bound()];
        for param in func.params() {
            entries[param.index()] = Entry { reads: 0, assignments: 1, width: ANY_WIDTH };
        }
        let (mut copies, mut has_elements) = (Vec::new(), false);
        for quad in func.all_quads() {
            has_elements |= matches!(quad.op, Op::GetElement(_) | Op::SetElement(_));
            quad.uses().for_each(|reg| entries[reg.index()].reads += 1);
            for &reg in quad.defs {
                let entry = &mut entries[reg.index()];
                entry.assignments += 1;
                match quad.as_copy().and_then(|(_, source)| source.reg()) {
                    Some(source) => copies.push((reg, source)),
                    None => entry.width = entry.width.max(width(func, quad)),
                }
            }
        }
        for sweep in 0..=COPY_DEPTH {
            let mut is_stable = true;
            for &(target, source) in &copies {
                let width = if sweep == COPY_DEPTH { ANY_WIDTH } else { entries[source.index()].width };
                if width > entries[target.index()].width {
                    (entries[target.index()].width, is_stable) = (width, false);
                }
            }
            if is_stable {
                break;
            }
        }
        Census { entries, has_elements }
    }

    /// A register that the walk has added is assigned once, for one reader.
    #[inline]
    pub(super) fn of(&self, reg: Reg) -> Entry {
        self.entries.get(reg.index()).copied().unwrap_or(Entry { reads: 1, assignments: 1, width: ANY_WIDTH })
    }
}

#[inline]
fn width(func: &Function, quad: Quad<'_>) -> u8 {
    let of_literal =
        |operand: Operand| func.integer(operand).map_or(ANY_WIDTH, |it| 64 - it.leading_zeros() as u8);
    match (quad.op, quad.operands) {
        (Op::LinearLoad(access), _) if !access.signed && access.width.bytes() < 4 => 8 << access.width as u8,
        (Op::Copy, &[bound]) | (Op::Compute(Operator::And), &[_, bound]) => of_literal(bound),
        (Op::Compute(Operator::ToInt | Operator::ToLong), &[source])
            if func.type_of(source) == Type::BOOL =>
        {
            1
        }
        _ => ANY_WIDTH,
    }
}
