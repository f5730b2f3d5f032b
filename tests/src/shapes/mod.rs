//! Large generated programs, for measuring how time and memory grow.
//!
//! Each is `main(x, n)`, which mixes `x` through long-lived registers and prints their sum, so no optimiser
//! can fold it away. About a third of the arithmetic is redundant, copied or dead. With `n = 1` every loop
//! runs once, so even the deepest nest can be run.

mod c;
mod writer;

use quad_ir::{Block, Const, FuncId, Global, GlobalSource, Init, Module, Op, Operand, Operator, Type};

pub use c::to_c;
use writer::Writer;

/// A kind of large program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// One block
    Straight,
    /// A chain of if-else diamonds
    Diamonds,
    /// Loops one after another
    Loops,
    /// Nests of loops, four deep
    Nested,
    /// Nests of loops, 1,000 deep
    DeepNest,
    /// Jumps to nearby blocks, forward and back
    Irreducible,
    /// Jumps to blocks anywhere in the function
    FarJumps,
    /// Two chains of blocks, with a jump from each block of one to the next of the other
    Ladder,
    /// Switches with up to 50,000 ways
    Switch,
    /// Diamonds with 2,000 registers live throughout
    ManyLive,
    /// One chain of copies from start to end
    CopyChain,
    /// Stores and loads in an array of 4,096 cells
    Stores,
    /// Stores under branches, in an array that grows with the function
    BranchedStores,
    /// Exported functions of ten quads
    Functions,
    /// Functions of ten quads, each calling the one before
    CallChain,
}

const REGISTERS: usize = 256;
const FUNCTION_QUADS: usize = 10;

impl Shape {
    /// The program of this shape with about `quads` quads. It is the same on every call.
    pub fn build(self, quads: usize) -> Module {
        let mut module = Module::default();
        let mut main = Writer::new(0, if self == Shape::ManyLive { 2000 } else { REGISTERS }.min(quads / 5));
        let room = |main: &Writer| quads.saturating_sub(main.final_size());
        match self {
            Shape::Irreducible => jumps(&mut main, quads, 16),
            Shape::FarJumps => jumps(&mut main, quads, usize::MAX),
            Shape::Ladder => ladder(&mut main, quads),
            Shape::CopyChain => copy_chain(&mut main, quads),
            Shape::Stores => stores(&mut main, &mut module, quads),
            Shape::BranchedStores => branched_stores(&mut main, &mut module, quads),
            Shape::Functions | Shape::CallChain => {
                functions(&mut main, &mut module, quads, self == Shape::CallChain)
            }
            _ => {
                while let room @ 1.. = room(&main) {
                    match self {
                        Shape::Diamonds | Shape::ManyLive => diamond(&mut main),
                        Shape::Loops => nest(&mut main, 1, 6),
                        Shape::Nested => nest(&mut main, 4, 4),
                        Shape::DeepNest => nest(&mut main, room.div_ceil(8).min(1000), 2),
                        Shape::Switch => switch(&mut main, room.div_ceil(2).min(50_000)),
                        _ => main.work(1),
                    }
                }
            }
        }
        module.define("main", &[], main.finish(Op::Print));
        module
    }
}

fn diamond(main: &mut Writer) {
    let [left, right, join] = std::array::from_fn(|_| main.func.add_block());
    let operands = [main.any().into(), main.any().into()];
    main.build().branch(Operator::Ult, operands, left, right);
    for arm in [left, right] {
        main.start(arm);
        main.work(2);
        main.build().jump(join);
    }
    main.start(join);
    main.work(1);
}

fn nest(main: &mut Writer, depth: usize, work: usize) {
    let mut open = Vec::new();
    for _ in 0..depth {
        let (counter, header) =
            (main.build().define(Type::INT, Op::Copy, &[Operand::int(0)]), main.func.add_block());
        main.build().jump(header);
        main.start(header);
        main.mix(counter.into());
        main.work(work - 1);
        open.push((counter, header));
    }
    for (counter, header) in open.into_iter().rev() {
        let (after, trips) = (main.func.add_block(), main.trips());
        main.build().push(Op::Compute(Operator::Add), &[counter], &[counter.into(), Operand::int(1)]);
        main.build().branch(Operator::Ult, [counter.into(), trips], header, after);
        main.start(after);
    }
}

/// Blocks that each fall into the next or, rarely, jump up to `reach` blocks away.
fn jumps(main: &mut Writer, quads: usize, reach: usize) {
    const BLOCK_QUADS: usize = 10;
    let count = quads.saturating_sub(main.final_size()) / BLOCK_QUADS;
    let blocks: Vec<Block> = (0..=count).map(|_| main.func.add_block()).collect();
    main.build().jump(blocks[0]);
    for (index, pair) in blocks.windows(2).enumerate() {
        main.start(pair[0]);
        let end = main.func.quad_count() + BLOCK_QUADS - 2;
        while main.func.quad_count() < end {
            main.work(1);
        }
        let target =
            blocks[main.rng.usize(index.saturating_sub(reach)..=index.saturating_add(reach).min(count))];
        let operands = [main.any().into(), main.trips()];
        main.build().branch(Operator::Ult, operands, target, pair[1]);
    }
    main.start(blocks[count]);
}

fn ladder(main: &mut Writer, quads: usize) {
    let mut right = main.func.add_block();
    while main.final_size() < quads {
        let (below, across) = (main.func.add_block(), main.func.add_block());
        let operands = [main.any().into(), main.any().into()];
        main.build().branch(Operator::Ult, operands, right, below);
        main.start(right);
        main.work(1);
        main.build().jump(across);
        main.start(below);
        main.work(1);
        right = across;
    }
    main.build().jump(right);
    main.start(right);
}

fn switch(main: &mut Writer, ways: usize) {
    let arms: Vec<Block> = (0..ways).map(|_| main.func.add_block()).collect();
    let (join, table) = (main.func.add_block(), main.func.add_jump_table(arms.clone()));
    let operands = [main.any().into(), main.func.literal(Const::int(ways as i32))];
    let index = main.build().compute(Operator::Urem, &operands);
    main.build().push(Op::Switch(table), &[], &[index.into()]);
    for arm in arms {
        main.start(arm);
        let amount = main.odd_literal();
        main.mix(amount);
        main.build().jump(join);
    }
    main.start(join);
}

fn copy_chain(main: &mut Writer, quads: usize) {
    let source = main.any();
    let mut last = main.build().compute(Operator::Mul, &[source.into(), source.into()]);
    while main.final_size() < quads {
        for _ in 0..100 {
            last = main.build().define(Type::INT, Op::Copy, &[last.into()]);
        }
        main.mix(last.into());
        diamond(main);
    }
}

/// An array that is visible afterwards, so that its stores are not all dead.
fn shared_array(main: &mut Writer, module: &mut Module, cells: Operand) -> Operand {
    let ty = Type::INT.reference().expect("`ref<int>` is a type");
    let source = GlobalSource::Defined(Init::Const(Const::zero(ty)));
    let global = module.decls.globals.push(Global { name: "cells".into(), ty, mutable: true, source });
    let array = main.build().define(ty, Op::Alloc, &[cells]).into();
    main.build().push(Op::SetGlobal(global), &[], &[array]);
    array
}

fn stores(main: &mut Writer, module: &mut Module, quads: usize) {
    const CELLS: i16 = 4096;
    let array = shared_array(main, module, Operand::int(CELLS));
    let mut written = Vec::new();
    while main.final_size() < quads {
        let (value, index) = (main.any().into(), Operand::int(main.rng.i16(0..CELLS)));
        match main.rng.u32(..200) {
            0 => {
                let index = main.build().compute(Operator::And, &[value, Operand::int(CELLS - 1)]);
                main.build().push(Op::Store, &[], &[array, index.into(), value]);
            }
            1..40 if let Some(&index) = main.rng.choice(&written) => {
                let loaded = main.build().define(Type::INT, Op::Load, &[array, index]);
                main.mix(loaded.into());
            }
            40..60 => main.work(1),
            _ => {
                main.build().push(Op::Store, &[], &[array, index, value]);
                written.push(index);
            }
        }
    }
}

fn branched_stores(main: &mut Writer, module: &mut Module, quads: usize) {
    let count = quads as i32 / 8 + 1;
    let indices: Vec<Operand> = (0..=count).map(|index| main.func.literal(Const::int(index))).collect();
    let (&cells, indices) = indices.split_last().expect("the range is not empty");
    let array = shared_array(main, module, cells);
    for &index in indices {
        let value = main.any().into();
        main.build().push(Op::Store, &[], &[array, index, value]);
    }
    while main.final_size() < quads {
        let [store, join] = std::array::from_fn(|_| main.func.add_block());
        let [stored, loaded] = std::array::from_fn(|_| indices[main.rng.usize(..indices.len())]);
        let operands = [main.any().into(), main.any().into()];
        main.build().branch(Operator::Ult, operands, store, join);
        main.start(store);
        main.build().push(Op::Store, &[], &[array, stored, operands[0]]);
        main.build().jump(join);
        main.start(join);
        let value = main.build().define(Type::INT, Op::Load, &[array, loaded]);
        main.mix(value.into());
    }
}

fn functions(main: &mut Writer, module: &mut Module, quads: usize, is_chain: bool) {
    let call = |caller: &mut Writer, callee: FuncId| {
        let (result, operands) = (caller.any(), [caller.any().into(), caller.any().into()]);
        let value = caller.build().define(Type::INT, Op::Call(quad_ir::Callee::Direct(callee)), &operands);
        caller.build().push(Op::Compute(Operator::Xor), &[result], &[result.into(), value.into()]);
    };
    let mut previous = None;
    for number in 1..=quads / FUNCTION_QUADS {
        let mut writer = Writer::new(number as u64, 2);
        let callee = previous.filter(|_| is_chain);
        while writer.final_size() + 2 * callee.iter().len() < FUNCTION_QUADS - 1 {
            writer.work(1);
        }
        // The call comes last, so that no arithmetic can cancel its result and cut the chain.
        callee.into_iter().for_each(|callee| call(&mut writer, callee));
        let id = module.define(&format!("f{number}"), &[Type::INT], writer.finish(Op::Return));
        module.decls.functions[id].exported = !is_chain;
        previous = Some(id);
    }
    previous.into_iter().for_each(|last| call(main, last));
}
