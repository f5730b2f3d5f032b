//! Switches that are too long for one `br_table`.
//!
//! Each becomes a chain: the default of one part goes to the next, which switches on what is left of the index.

use quad_ir::{Block, Builder, Const, Function, Op, Operator};

/// V8 accepts 65,520 cases, and `structure` may add a few.
const MOST_CASES: usize = 65_500;

pub fn find_long(func: &Function) -> Vec<Block> {
    func.blocks().filter(|&block| func.successors(block).len() > MOST_CASES + 1).collect()
}

/// Splits the switch that ends `block`. Its index must be an `int`.
pub fn split(func: &mut Function, block: Block) {
    let (switch, mut cases) = (func.terminator(block), func.successors(block).to_vec());
    let (mut index, default) = (switch.operands[0], cases.pop().expect("a switch has a target"));
    func.remove(switch.id);
    let mut build = Builder { func, block, position: None };
    let mut parts = cases.chunks(MOST_CASES).peekable();
    while let Some(part) = parts.next() {
        let next = parts.peek().map(|_| build.func.add_block_after(build.block));
        let table = build.func.add_jump_table([part, &[next.unwrap_or(default)]].concat());
        build.push(Op::Switch(table), &[], &[index]);
        if let Some(next) = next {
            build.block = next;
            let passed = build.literal(Const::int(MOST_CASES as i32));
            index = build.compute(Operator::Sub, &[index, passed]).into();
        }
    }
}
