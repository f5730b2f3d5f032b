//! Spells the quads that `read x`, `print "text"` and `?` become, as they were written.

use super::Printer;
use super::literal::{write_name, write_quoted};
use crate::text::words::CHOICE;
use crate::{Builtin, Callee, Effects, Intrinsic, Op, Origin, Quad};

impl Printer<'_> {
    /// Writes a statement, if it is a `read` or prints a string. Says whether it is.
    #[inline]
    pub(super) fn write_input_or_output(self, out: &mut String, quad: Quad<'_>) -> bool {
        let Op::Call(Callee::Direct(id)) = quad.op else { return false };
        match (&self.decls.functions[id].origin, quad.defs) {
            (Origin::Builtin(Builtin::Read), &[target]) => {
                out.push_str("read ");
                write_name(out, self.names.reg(target));
                true
            }
            (Origin::Builtin(Builtin::Write), []) => self.write_text(out, quad),
            _ => false,
        }
    }

    fn write_text(self, out: &mut String, quad: Quad<'_>) -> bool {
        let character = |index: usize| self.func.constant(quad.operands[index])?.as_char();
        let Some(end) = quad.operands.len().checked_sub(1).filter(|&last| character(last) == Some('\n'))
        else {
            return false;
        };
        // `print` puts a space between its values, so each value must have one on either side.
        let (mut items, mut start) = (Vec::new(), 0);
        for value in (0..end).filter(|&index| character(index).is_none()) {
            let is_spaced = (value == 0 || character(value - 1) == Some(' '))
                && (value + 1 == end || character(value + 1) == Some(' '));
            if !is_spaced {
                return false;
            }
            items.extend((start < value).then(|| Err(start..value - 1)));
            items.push(Ok(value));
            start = value + 2;
        }
        items.extend((start <= end).then_some(Err(start..end)));
        if items.iter().all(Result::is_ok) {
            return false;
        }
        out.push_str("print ");
        super::write_list(out, items, |out, item| match item {
            Ok(value) => self.write_nth(out, quad, value),
            Err(text) => write_quoted(out, '"', text.filter_map(character)),
        });
        true
    }
}

pub(super) fn is_choice(intrinsic: &Intrinsic) -> bool {
    intrinsic.name == CHOICE && intrinsic.effects == Effects::IO && intrinsic.signature.params.is_empty()
}
