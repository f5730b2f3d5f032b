//! Natural loops, and how they nest.
//!
//! An edge to a block that dominates its source is a back edge, and its target is a loop's header. The
//! loop is every block that reaches one of the header's back edges without passing the header. A cycle
//! with several ways in is irreducible, and is no loop here.

use cranelift_entity::entity_impl;
use quad_ir::{Block, Cfg, EntityRef, Function, Groups, PrimaryMap};

use crate::analysis::{Dominators, UnionFind};
use crate::{Analysis, Context};

/// One natural loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// The loop forest of a function.
#[derive(Clone, Debug)]
pub struct Loops {
    /// Each loop is followed by those inside it.
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<Option<Loop>>,
    own_blocks: Groups<Loop, Block>,
    is_reducible: bool,
}

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// How many loops this one holds, itself included.
    size: u32,
}

impl Analysis for Loops {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, cx: &mut Context<'_>) -> Loops {
        Loops::new(func, &cx.analysis::<Cfg>(func), &cx.analysis::<Dominators>(func))
    }
}

impl Loops {
    /// The loops of `func`.
    pub fn new(func: &Function, cfg: &Cfg, dominators: &Dominators) -> Loops {
        let Nesting { headers, enclosing, is_reducible } = Nesting::new(func, cfg, dominators);
        let mut sizes = vec![1; func.block_bound()];
        for header in &headers {
            if let Some(outer) = enclosing[header.index()] {
                sizes[outer.index()] += sizes[header.index()];
            }
        }

        let filler = LoopData { header: func.entry(), parent: None, depth: 0, size: 0 };
        let mut loops: PrimaryMap<Loop, _> = headers.iter().map(|_| filler).collect();
        let mut innermost: Vec<Option<Loop>> = vec![None; func.block_bound()];
        let (mut next_outermost, mut next_inside) = (0, vec![0; headers.len()]);
        for &header in headers.iter().rev() {
            let parent = enclosing[header.index()].and_then(|outer| innermost[outer.index()]);
            let next = parent.map_or(&mut next_outermost, |parent| &mut next_inside[parent.index()]);
            let (id, size) = (Loop(*next), sizes[header.index()]);
            *next += size;
            next_inside[id.index()] = id.0 + 1;
            loops[id] = LoopData { header, parent, depth: parent.map_or(1, |it| loops[it].depth + 1), size };
            innermost[header.index()] = Some(id);
        }
        let mut members = Vec::new();
        for &block in cfg.reverse_postorder() {
            let home = innermost[block.index()].or_else(|| innermost[enclosing[block.index()]?.index()]);
            innermost[block.index()] = home;
            members.extend(home.map(|home| (home, block)));
        }
        Loops { own_blocks: Groups::new(loops.len(), &members), loops, innermost, is_reducible }
    }

    /// Every loop, each before those inside it. Reversed, inner loops come first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// Whether there are no natural loops.
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Whether every cycle goes through the header of a loop that holds it.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    /// The block through which a loop is entered.
    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    /// The loop just around a loop.
    #[inline]
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// Whether a loop has none inside it.
    pub fn is_innermost(&self, id: Loop) -> bool {
        self.loops[id].size == 1
    }

    /// The innermost loop that holds `block`. A block that was added since has none.
    #[inline]
    pub fn of(&self, block: Block) -> Option<Loop> {
        *self.innermost.get(block.index())?
    }

    /// The loop whose header is `block`.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.of(block).filter(|&id| self.header(id) == block)
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.of(block).map_or(0, |id| self.loops[id].depth as usize)
    }

    /// Whether `block` is in a loop, or in one inside it.
    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.of(block).is_some_and(|inner| inner.0.wrapping_sub(id.0) < self.loops[id].size)
    }

    /// The blocks of a loop that are in no loop inside it, in reverse postorder from the header.
    pub fn own_blocks(&self, id: Loop) -> &[Block] {
        &self.own_blocks[id]
    }

    /// All blocks of a loop: its own, and then those of the loops inside it.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        let last = Loop(id.0 + self.loops[id].size - 1);
        &self.own_blocks.values()[self.own_blocks.range(id).start..self.own_blocks.range(last).end]
    }
}

struct Nesting {
    /// In postorder, so inner ones come first.
    headers: Vec<Block>,
    /// The header of the innermost loop that holds each block and is not headed by it.
    enclosing: Vec<Option<Block>>,
    is_reducible: bool,
}

impl Nesting {
    /// Walks back from each header's back edges. A loop that was found already is skipped as a whole, by
    /// union-find, so that every block is walked once.
    fn new(func: &Function, cfg: &Cfg, dominators: &Dominators) -> Nesting {
        let mut nesting =
            Nesting { headers: Vec::new(), enclosing: vec![None; func.block_bound()], is_reducible: true };
        let mut outermost = UnionFind::new(func.block_bound());
        let mut stack = Vec::new();
        for &header in cfg.reverse_postorder().iter().rev() {
            for &source in cfg.predecessors(header) {
                if dominators.dominates(header, source) {
                    stack.push(source);
                } else if cfg.is_reachable(source) && cfg.rank(source) > cfg.rank(header) {
                    nesting.is_reducible = false;
                }
            }
            if !stack.is_empty() {
                nesting.headers.push(header);
            }
            while let Some(block) = stack.pop() {
                let block = outermost.find(block);
                if block != header {
                    outermost.union(block, header);
                    nesting.enclosing[block.index()] = Some(header);
                    stack.extend(cfg.reachable_predecessors(block));
                }
            }
        }
        nesting
    }
}
