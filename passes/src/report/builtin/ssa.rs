//! `ssa`: the minimal and the pruned form, and where each φ comes from.

use quad_ir::{Block, Cfg, EntityRef, Function, Op, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::block_statements;
use crate::analysis::Dominators;
use crate::report::{Cell, Facts, Findings, Graph, Report, ReportError, Subject, Table};
use crate::textbook::{Liveness, Phi, SsaForm, frontiers};

pub(super) struct SsaTables;

impl Report for SsaTables {
    const NAME: &'static str = "ssa";
    const SUMMARY: &'static str = "The minimal and the pruned SSA form, and where each phi comes from";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, cfg, tree) = (subject.func, subject.analysis::<Cfg>(), subject.analysis::<Dominators>());
        let (limit, liveness) = (subject.limit, subject.solve(Liveness)?);
        let frontiers =
            frontiers(&tree, |block| cfg.predecessors(block), limit.left()).ok_or(limit.exceeded())?;
        let live_in: FxHashMap<Block, _> =
            func.blocks().map(|block| (block, liveness.block_in(func, block))).collect();
        let is_live = |block, reg: Reg| live_in[&block].contains(reg.index());
        let form = |is_pruned: bool| {
            let needs_phi = |block, reg| !subject.is_hidden(reg) && (!is_pruned || is_live(block, reg));
            SsaForm::new(func, &cfg, (&tree, &frontiers), needs_phi, limit.left()).ok_or(limit.exceeded())
        };
        let (minimal, pruned, names) = (form(false)?, form(true)?, Versions::new(subject));

        let mut phis = Table::new("phis", &["block", "register", "from", "in_pruned"]);
        for block in func.blocks() {
            for &Phi { reg, ref causes, .. } in &minimal.phis[block] {
                let causes = subject.counted(causes.iter().map(|&cause| subject.block(cause)).collect())?;
                phis.push(
                    block,
                    [
                        subject.block(block).into(),
                        subject.reg(reg).into(),
                        causes,
                        is_live(block, reg).into(),
                    ],
                );
            }
        }
        let mut findings = Findings::of([phis]);
        for (name, form) in [("minimal", &minimal), ("pruned", &pruned)] {
            let (mut table, mut graph) =
                (Table::new(name, &["block", "number", "statement"]), Graph::flow(subject));
            for ((block, lines), node) in names.listing(form)?.into_iter().zip(&mut graph.nodes) {
                node.code = lines.iter().map(|(_, text)| text.clone()).collect();
                for (number, text) in lines {
                    table.push(block, [subject.block(block).into(), Cell::from(number), text.into()]);
                }
            }
            findings.tables.push(table);
            findings.graph = subject.request.graph.then_some(graph);
        }
        Ok(findings)
    }
}

/// Spells the versions of registers: `x` is the value on entry, and `x_1` the first assignment.
struct Versions<'s, 'a> {
    subject: &'s Subject<'a>,
    /// Underscores, as many as no name of the program has in a row.
    separator: String,
}

type Lines = Vec<(Option<usize>, String)>;

impl<'s, 'a> Versions<'s, 'a> {
    fn new(subject: &'s Subject<'a>) -> Self {
        let names: FxHashSet<&str> = subject.regs().map(|reg| subject.reg(reg)).collect();
        let mut separator = "_".to_owned();
        while names
            .iter()
            .any(|name| name.rsplit_once(&separator).is_some_and(|(stem, _)| names.contains(stem)))
        {
            separator.push('_');
        }
        Versions { subject, separator }
    }

    fn name(&self, reg: Reg, version: u32) -> String {
        let name = self.subject.reg(reg);
        if version == 0 { name.to_owned() } else { format!("{name}{}{version}", self.separator) }
    }

    /// A copy of the function with a register for each version. Its quads keep their identifiers.
    fn renamed(&self, form: &SsaForm) -> Function {
        let (subject, mut copy) = (self.subject, self.subject.func.clone());
        let mut regs = FxHashMap::default();
        for quad in subject.func.all_quads().filter(|quad| quad.op != Op::End) {
            let mut versioned = |(reg, &version): (Reg, &u32)| match subject.is_hidden(reg) {
                true => reg,
                false => *regs.entry((reg, version)).or_insert_with(|| {
                    let new = if version == 0 { reg } else { copy.add_reg(subject.func.type_of(reg)) };
                    copy.set_reg_name(new, &self.name(reg, version));
                    new
                }),
            };
            let uses: Vec<Reg> = quad.uses().zip(&form.uses[quad.id]).map(&mut versioned).collect();
            let defs: Vec<Reg> = quad.defs.iter().copied().zip(&form.defs[quad.id]).map(versioned).collect();
            let (mut uses, mut defs) = (uses.into_iter(), defs.into_iter());
            copy.rewrite_uses(quad.id, |old| uses.next().unwrap_or(old));
            copy.rewrite_defs(quad.id, |old| defs.next().unwrap_or(old));
        }
        copy
    }

    /// The φ-functions and the statements of each block, the latter with their numbers.
    fn listing(&self, form: &SsaForm) -> Result<Vec<(Block, Lines)>, ReportError> {
        let (subject, renamed) = (self.subject, self.renamed(form));
        let shown =
            Subject::new(&renamed, subject.with_context(|cx| cx.fork()), subject.request, subject.limit);
        let of_block = |(block, statements): (Block, &[_])| {
            let mut lines = Lines::new();
            for phi in &form.phis[block] {
                let on_entry = (block == subject.func.entry()).then_some(0);
                let versions = on_entry.into_iter().chain(phi.inputs.iter().map(|&(_, version)| version));
                let inputs: Facts = versions.map(|version| self.name(phi.reg, version)).collect();
                subject.limit.spend(inputs.len())?;
                let inputs = Vec::from_iter(inputs.iter()).join(", ");
                lines.push((None, format!("{} = φ({inputs})", self.name(phi.reg, phi.version))));
            }
            lines.extend(
                statements.iter().map(|it: &crate::report::Statement| (Some(it.number), shown.statement(it))),
            );
            Ok((block, lines))
        };
        block_statements(subject).map(of_block).collect()
    }
}
