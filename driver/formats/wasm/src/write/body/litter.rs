//! Values that are left on the stack instead of dropped, when size matters most.
//!
//! A jump, a `return` or a trap discards all that its scope has on the stack. So a `drop` that leaves nothing else
//! there can go, if its scope ends in one of those. A function may gain a `return` for that.

use super::inst::{Code, Inst, Source};

/// An open scope.
#[derive(Default)]
struct Level {
    height: usize,
    /// Where its part of the list of `drop`s starts.
    first_drop: usize,
}

pub fn omit_drops(source: Source<'_>, code: &mut Code) {
    let (mut outer, mut level, mut drops) = (Vec::new(), Level::default(), Vec::new());
    for position in 0..code.insts.len() {
        let inst = code.insts[position];
        let (pops, pushes) = inst.arity(source);
        level.height = level.height.saturating_sub(pops) + pushes;
        match inst {
            Inst::Drop if level.height == 0 => drops.push(position),
            Inst::Block(_) | Inst::Loop(_) | Inst::If(_) => {
                outer.push(std::mem::replace(&mut level, Level { height: 0, first_drop: drops.len() }));
            }
            Inst::Else(_) => {
                drops.truncate(level.first_drop);
                level.height = 0;
            }
            Inst::End(label) => {
                drops.truncate(level.first_drop);
                level = outer.pop().expect("a scope is open");
                level.height += usize::from(code.scopes[label].result.is_some());
            }
            _ if inst.diverges() => {
                drops.drain(level.first_drop..).for_each(|drop| code.insts[drop] = Inst::Nothing);
            }
            _ => {}
        }
    }
    if drops.len() > 1 {
        drops.into_iter().for_each(|drop| code.insts[drop] = Inst::Nothing);
        code.insts.push(Inst::Return);
    }
}
