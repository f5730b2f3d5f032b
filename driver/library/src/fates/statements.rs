//! A program's quads by source line, spelled as the source would spell them.

use std::collections::BTreeMap;

use quad_ir::text::Printer;
use quad_ir::{Declarations, EntityRef, Function, Module, Names, Op, Quad, QuadId, Reg};
use quad_passes::Trees;
use rustc_hash::{FxHashMap, FxHashSet};

use super::words;

/// A quad, with the temporaries that only it reads folded into it.
pub(super) struct Statement {
    /// An index into [`Statements::functions`].
    pub(super) function: usize,
    pub(super) text: String,
    /// The text without the names that were made up, which differ from one version to the next.
    pub(super) key: String,
    pub(super) is_jump: bool,
    /// The line of the statement before it in its function.
    pub(super) follows: Option<u32>,
    /// The line that ends its block.
    pub(super) block_end: Option<u32>,
}

pub(super) struct Summary {
    pub(super) name: String,
    pub(super) quads: usize,
    /// How many of its quads come from no line.
    pub(super) unplaced: usize,
}

/// One version of a program.
#[derive(Default)]
pub(super) struct Statements {
    pub(super) functions: Vec<Summary>,
    pub(super) by_line: BTreeMap<u32, Vec<Statement>>,
}

impl Statements {
    /// Those of the functions that `is_chosen`. They are only counted unless `has_lines`.
    pub(super) fn new(module: &Module, is_chosen: &dyn Fn(&str) -> bool, has_lines: bool) -> Statements {
        let mut all = Statements::default();
        for (id, func) in module.functions().filter(|&(id, _)| is_chosen(&module.decls.functions[id].name)) {
            let unplaced = shown(func).filter(|quad| func.position(quad.id).is_none()).count();
            let (name, quads) = (module.decls.functions[id].name.clone(), shown(func).count());
            if has_lines && unplaced < quads {
                all.add(&module.decls, func);
            }
            all.functions.push(Summary { name, quads, unplaced });
        }
        all
    }

    fn add(&mut self, decls: &Declarations, func: &Function) {
        let names = Names::new(func, decls.is_fragment);
        let printer = Printer::new(decls, func, &names);
        let mut spellings = [Spelling::of_source(func, &names, printer), Spelling::of_result(printer)];
        let unnamed = func.regs().filter(|&reg| func.reg_name(reg).is_none()).map(|reg| names.reg(reg));
        let labels = func.blocks().map(|block| (names.block(block), func.label(block).unwrap_or("?")));
        let made_up: FxHashMap<&str, &str> = unnamed.map(|name| (name, "?")).chain(labels).collect();

        let (mentions, mut follows) = (Mentions::new(func), None);
        for quad in shown(func) {
            let Some(line) = line(func, quad.id) else { continue };
            // An expression does not show that an access is unchecked, which a statement does.
            if mentions.is_nested(func, quad)
                && printer.quad(quad.id).ends_with(&format!("= {}", printer.expression(quad.id)))
            {
                spellings.iter_mut().for_each(|it| it.trees.add(printer, quad));
                if spellings.iter().all(|it| it.trees.contains(quad.defs[0])) {
                    continue;
                }
            }
            let [source, result] = spellings.each_ref().map(|it| it.sides(quad));
            // With the source's names, two registers must not pass for one.
            let distinct = |text| words(text).collect::<FxHashSet<_>>().len();
            let is_clear = source[0] != source[1] && distinct(&source[1]) == distinct(&result[1]);
            let [source, result] = [source, result]
                .map(|[left, right]| if left.is_empty() { right } else { format!("{left} = {right}") });
            let key = words(&source).map(|word| made_up.get(word).copied().unwrap_or(word)).collect();
            let text = if is_clear { source } else { result };
            let (function, is_jump) = (self.functions.len(), matches!(quad.op, Op::Jump(_)));
            let block_end = self::line(func, func.terminator(func.block_of(quad.id)).id);
            self.by_line.entry(line).or_default().push(Statement {
                function,
                text,
                key,
                is_jump,
                follows,
                block_end,
            });
            follows = Some(line);
        }
    }
}

/// One way to write a function's quads.
struct Spelling<'a> {
    printer: Printer<'a>,
    renamed: FxHashMap<Reg, &'a str>,
    trees: Trees,
}

impl<'a> Spelling<'a> {
    /// With the names that the program is printed with.
    fn of_result(printer: Printer<'a>) -> Spelling<'a> {
        Spelling { printer, renamed: FxHashMap::default(), trees: Trees::default() }
    }

    /// With a variable's own name for each of the registers that passes have split it into.
    fn of_source(func: &'a Function, names: &Names, printer: Printer<'a>) -> Spelling<'a> {
        let mut spelling = Spelling::of_result(printer);
        for reg in func.regs() {
            if let Some(name) = func.reg_name(reg).filter(|&name| name != names.reg(reg)) {
                spelling.trees.rename(reg, name);
                spelling.renamed.insert(reg, name);
            }
        }
        spelling
    }

    /// The registers that `quad` assigns, and the rest of it.
    fn sides(&self, quad: Quad<'_>) -> [String; 2] {
        let text = self.printer.with_operands(&self.trees.operands(quad)).quad(quad.id);
        let Some((_, right)) = text.split_once(" = ").filter(|_| !quad.defs.is_empty()) else {
            return [String::new(), text];
        };
        let name =
            |reg: &Reg| self.renamed.get(reg).map_or_else(|| self.printer.operand(*reg), |&it| it.to_owned());
        [quad.defs.iter().map(name).collect::<Vec<_>>().join(", "), right.to_owned()]
    }
}

fn shown(func: &Function) -> impl Iterator<Item = Quad<'_>> {
    func.all_quads().filter(|quad| !func.is_implicit(quad.id))
}

fn line(func: &Function, id: QuadId) -> Option<u32> {
    func.position(id).map(|position| position.line.get())
}

/// For each register, how often it is assigned or read, and the last quad to read it.
struct Mentions(Vec<(usize, Option<QuadId>)>);

impl Mentions {
    fn new(func: &Function) -> Mentions {
        let mut mentions = vec![(0, None); func.reg_bound()];
        for quad in func.all_quads() {
            quad.uses().for_each(|reg| mentions[reg.index()] = (mentions[reg.index()].0 + 1, Some(quad.id)));
            // A read that comes before the assignment is not of its value.
            quad.defs.iter().for_each(|reg| mentions[reg.index()] = (mentions[reg.index()].0 + 1, None));
        }
        Mentions(mentions)
    }

    /// Whether `quad` only works out a part of a later quad of its block and its line.
    fn is_nested(&self, func: &Function, quad: Quad<'_>) -> bool {
        let &[reg] = quad.defs else { return false };
        let (2, Some(reader)) = self.0[reg.index()] else { return false };
        let place = |id| (func.block_of(id), line(func, id));
        func.reg_name(reg).is_none()
            && !matches!(quad.op, Op::Call(_) | Op::Caught(_))
            && !func.is_implicit(reader)
            && place(reader) == place(quad.id)
    }
}
