//! The function that is being shown.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use quad_ir::text::Printer;
use quad_ir::{Block, Declarations, Function, Names, Op, Quad, QuadId, Reg, SecondaryMap};

use super::source::Source;
use super::{Cell, Facts, Limit, Question, ReportError, Statement, spelling};
use crate::analysis::ExprId;
use crate::dataflow::Solution;
use crate::textbook::{Chains, Definition, ReachingDefs};
use crate::{Analysis, Context};

/// One block in this many is looked at to see whether a table is far too large. It is prime, because code
/// often repeats every few blocks.
const SAMPLE_STRIDE: usize = 17;

/// What the user wants to see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// A dataflow analysis's facts at each quad.
    pub per_quad: bool,
    /// A dataflow analysis's facts after each round.
    pub steps: bool,
    /// The analysis's own graph.
    pub graph: bool,
    /// The definitions that registers have on entry, where they are optional.
    pub entry: bool,
    /// Whether no pass has run, so that lowering's temporaries still stand for their expression trees.
    pub as_written: bool,
    /// The books' simpler model, where one differs from ours: plain constants, and integers that never wrap.
    pub textbook: bool,
    /// How many machine registers there are to allocate.
    pub registers: Option<usize>,
}

/// One function, with the names that tables give to its parts.
pub struct Subject<'a> {
    /// The function.
    pub func: &'a Function,
    /// The module's declarations.
    pub decls: &'a Declarations,
    /// What the user wants to see.
    pub request: Request,
    /// How much may be shown. Count against it whatever can grow faster than the function.
    pub limit: &'a Limit,
    /// A fact for [`Subject::flow`] to find the witness of.
    pub question: Option<Question>,
    names: Names,
    source: OnceCell<Source>,
    expressions: OnceCell<SecondaryMap<ExprId, Option<String>>>,
    cx: RefCell<Context<'a>>,
}

impl<'a> Subject<'a> {
    /// Prepares to show `func`, whose context is `cx`.
    pub fn new(func: &'a Function, cx: Context<'a>, request: Request, limit: &'a Limit) -> Subject<'a> {
        let decls = cx.decls();
        let mut names = Names::new(func, decls.is_fragment);
        let is_exit =
            |&block: &Block| func.label(block).is_none() && func.quads(block).all(|quad| quad.op == Op::End);
        func.blocks().filter(is_exit).for_each(|block| names.relabel(block, "EXIT"));
        let (source, expressions, cx) = (OnceCell::new(), OnceCell::new(), RefCell::new(cx));
        Subject { func, decls, request, limit, question: None, names, source, expressions, cx }
    }

    /// The cached analysis `A` of the function.
    pub fn analysis<A: Analysis>(&self) -> Rc<A> {
        self.with_context(|cx| cx.analysis(self.func))
    }

    /// Lends the function's context, as a pass would have it.
    pub fn with_context<T>(&self, borrow: impl FnOnce(&mut Context<'a>) -> T) -> T {
        borrow(&mut self.cx.borrow_mut())
    }

    /// Spells quads, operands and literals.
    pub fn printer(&self) -> Printer<'_> {
        Printer::new(self.decls, self.func, &self.names)
    }

    /// The name of a register.
    pub fn reg(&self, reg: Reg) -> &str {
        self.names.reg(reg)
    }

    /// The label of a block. The end of a fragment, if it has neither a statement nor a label, is `EXIT`.
    pub fn block(&self, block: Block) -> &str {
        self.names.block(block)
    }

    /// The source line of a quad.
    pub fn line(&self, id: QuadId) -> Option<usize> {
        self.func.position(id).map(|position| position.line.get() as usize)
    }

    /// The quads of a block that the text shows: all but a fall-through and a fragment's end.
    pub fn quads(&self, block: Block) -> impl DoubleEndedIterator<Item = Quad<'a>> + use<'a> {
        let func = self.func;
        func.quads(block).filter(move |quad| !func.is_implicit(quad.id))
    }

    /// Whether a register only holds part of a nested expression, so that the user never wrote it.
    pub fn is_hidden(&self, reg: Reg) -> bool {
        self.request.as_written && self.func.is_subexpression(reg)
    }

    /// The variable whose address `reg` holds, if `&x` made it.
    pub fn addressed_variable(&self, reg: Reg) -> Option<&str> {
        self.func.reg_name(reg)?.strip_prefix('&')
    }

    /// The variables that live in cells, because the source takes their addresses.
    pub fn addressed_variables(&self) -> impl Iterator<Item = &str> {
        self.func.regs().filter_map(|reg| self.addressed_variable(reg))
    }

    /// The registers that are not hidden, in order of first appearance.
    pub fn regs(&self) -> impl Iterator<Item = Reg> + Clone + '_ {
        self.source().regs.iter().copied().filter(|&reg| !self.is_hidden(reg))
    }

    /// The names of these registers, once each, in order of first appearance.
    pub fn reg_facts(&self, regs: impl IntoIterator<Item = Reg>) -> Facts {
        let mut regs: Vec<Reg> = regs.into_iter().collect();
        regs.sort_unstable_by_key(|&reg| self.source().reg_rank(reg));
        regs.dedup();
        regs.into_iter().map(|reg| self.reg(reg)).collect()
    }

    /// The statements as the user wrote them, in text order.
    pub fn statements(&self) -> &[Statement] {
        &self.source().statements
    }

    /// The statement that a quad is part of. A quad that the text does not show has none.
    pub fn statement_of(&self, id: QuadId) -> Option<&Statement> {
        self.statements().get(self.source().statement_places[id].checked_sub(1)? as usize)
    }

    /// Whether the statements' numbers are the source's own.
    pub fn is_numbered(&self) -> bool {
        self.source().is_numbered
    }

    /// The number of a quad's statement, if the source numbers its own.
    pub fn source_number(&self, id: QuadId) -> Option<usize> {
        self.statement_of(id).filter(|_| self.is_numbered()).map(|statement| statement.number)
    }

    /// The name of a definition: `d1`, the name that the text gave it, or `entry:x`. A hidden register's
    /// definitions have none.
    pub fn definition(&self, definition: Definition) -> Option<&str> {
        Some(self.source().definition_name(self.source().definition_rank(self.func, definition)?))
    }

    /// The names of these definitions, once each: those on entry, and then the rest in text order.
    pub fn definition_facts(&self, definitions: impl IntoIterator<Item = Definition>) -> Facts {
        let source = self.source();
        let ranks = definitions.into_iter().filter_map(|each| source.definition_rank(self.func, each));
        let mut ranks: Vec<u32> = ranks.collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks.into_iter().map(|rank| source.definition_name(rank)).collect()
    }

    /// A statement as it was written, such as `x = (a + b) * c`.
    pub fn statement(&self, statement: &Statement) -> String {
        spelling::statement(self, statement)
    }

    /// An expression as it was first written, such as `(a + b) * c`. It has no spelling if only stores make
    /// it known, or if it holds a call or an `alloc`, which are never shared.
    pub fn expression(&self, id: ExprId) -> Option<&str> {
        self.expressions.get_or_init(|| spelling::expressions(self))[id].as_deref()
    }

    /// The function's chains, counted against the limit.
    pub fn chains(&self) -> Result<Chains, ReportError> {
        self.chains_from(&self.solve(Chains::problem(self.func))?)
    }

    pub(super) fn chains_from(&self, reaching: &Solution<ReachingDefs>) -> Result<Chains, ReportError> {
        let chains = Chains::within(self.func, reaching, self.limit.left()).ok_or(self.limit.exceeded())?;
        self.limit.spend(chains.link_count()).map(|()| chains)
    }

    /// Refuses a table if a few of its blocks already have too many facts, by `facts_at`. That is far cheaper
    /// than to keep facts until the limit is reached. Nothing is counted against the limit.
    pub fn refuse_by_sample(&self, facts_at: impl Fn(Block) -> usize) -> Result<(), ReportError> {
        let mut count = 0;
        for block in self.func.blocks().skip(SAMPLE_STRIDE - 1).step_by(SAMPLE_STRIDE) {
            count += facts_at(block);
            if count > self.limit.left() {
                return Err(self.limit.exceeded());
            }
        }
        Ok(())
    }

    /// Counts `facts` against the limit, and makes a cell of them.
    pub fn counted(&self, facts: Facts) -> Result<Cell, ReportError> {
        self.limit.spend(facts.len()).map(|()| facts.into())
    }

    fn source(&self) -> &Source {
        self.source.get_or_init(|| Source::new(self))
    }
}
