//! Marks tables that were filled in by hand, and says why a fact is in a table or is not.

mod compare;
mod sheet;
mod spelling;
mod wording;

use quad_ir::{Block, Diagnostic, FuncId, Module};
use quad_passes::Settings;
use quad_passes::dataflow::Direction;
use quad_passes::report::{Limit, Question, Table};

use self::compare::{Mistake, compare};
use self::sheet::{error_at, sections};
use self::spelling::{Vocabulary, members};
use super::program::{Program, analyse};
use super::{Tables, explain, grid, text};
use crate::printable::{printable, printable_lines};
use crate::{Error, Result, Source};

/// How an answer did.
pub struct Verdict {
    /// Whether every cell of it is right.
    pub is_right: bool,
    /// What was marked, or else the first mistake and the proof of it.
    pub text: String,
}

/// The right tables of one function.
struct Model<'p> {
    layout: &'p Tables,
    program: &'p Program<'p>,
    id: FuncId,
    tables: Vec<Table>,
    has_flow: bool,
    words: Vocabulary,
}

impl Tables {
    /// Marks `answer`, which is in the form of [`Style::Csv`](super::Style::Csv). It may leave out tables and columns.
    pub fn check(
        &self,
        module: &Module,
        functions: &[FuncId],
        settings: Settings,
        answer: &Source,
    ) -> Result<Verdict> {
        let (program, written) = (Program::new(module, settings), answer.text().unwrap_or_default());
        let refuse = |error: Diagnostic| Error::in_file(answer.name(), Some(written), vec![error]);
        let Some(&first) = functions.first() else {
            return Err(Diagnostic::error("the program has no function").into());
        };
        let mut model = Model::new(self, &program, first)?;
        let mut marked = String::new();
        for section in sections(written, &model.tables).map_err(refuse)? {
            let is_meant = |&id: &FuncId| match &section.function {
                Some(name) => printable(program.name(id)) == *name,
                None => functions.len() == 1,
            };
            let Some(id) = functions.iter().copied().find(is_meant) else {
                let error = error_at(section.line, "this table names none of the functions".to_owned());
                return Err(refuse(error.with_hint("put a row `func NAME` above it, or give `--func NAME`")));
            };
            if id != model.id {
                model = Model::new(self, &program, id)?;
            }
            let has_columns =
                |it: &&Table| section.columns.iter().all(|&(column, _)| column < it.columns.len());
            let Some(table) = model.tables.get(section.table).filter(has_columns) else {
                let error = error_at(section.line, "this function has no such table".to_owned());
                return Err(refuse(error.with_hint("mark it by itself, with `--func NAME`")));
            };
            let owner = section.function.as_ref().map(|name| format!("func {name}: ")).unwrap_or_default();
            if let Err(mistake) = compare(&section, table, &model.words) {
                let (place, proof) =
                    (format!("{}:{}", answer.name(), mistake.line), model.proof(section.table, &mistake)?);
                let text = format!("{place}: {owner}{}\n\n{proof}", printable(&mistake.message));
                return Ok(Verdict {
                    is_right: false,
                    text: printable_lines(text.trim_end()).into_owned() + "\n",
                });
            }
            let columns = Vec::from_iter(section.columns.iter().map(|it| grid::heading(table.columns[it.0])))
                .join(", ");
            marked += &format!("  {owner}`{}`, every row: {columns}\n", table.name);
        }
        Ok(Verdict { is_right: true, text: format!("{}: all correct\n{marked}", answer.name()) })
    }

    /// Says why `fact` holds at `place`, or does not, in each of `functions` that has such a block. The place is a
    /// block's label, which means its top, or `in:` or `out:` and the label.
    pub fn why(
        &self,
        module: &Module,
        functions: &[FuncId],
        settings: Settings,
        fact: &str,
        place: &str,
    ) -> Result<String> {
        let (program, limit) = (Program::new(module, settings), Limit::default());
        let (label, is_out) = match place.split_once(':') {
            Some((side @ ("in" | "out"), label)) => (label, side == "out"),
            _ => (place, false),
        };
        let (mut answers, mut labels) = (Vec::new(), Vec::new());
        for &id in functions {
            let subject = program.subject(id, self.request, &limit);
            labels.extend(subject.func.blocks().map(|block| subject.block(block).to_owned()));
            let Some(block) = subject.func.blocks().find(|&block| subject.block(block) == label) else {
                continue;
            };
            let model = Model::new(self, &program, id)?;
            let mut title =
                if functions.len() > 1 { format!("func {}\n", program.name(id)) } else { String::new() };
            if !model.words.mentions(fact) {
                title += &format!("No table of this analysis mentions `{fact}`.\n");
            }
            answers.push(
                title
                    + &model.why(Question { fact: model.words.respell(fact), block, quad: None, is_out })?,
            );
        }
        if answers.is_empty() {
            let error = Diagnostic::error(format!("there is no block `{label}`"));
            let error = error.with_hint("`quad analyze blocks` lists them");
            return Err(error.suggesting(label, labels.iter().map(String::as_str)).into());
        }
        Ok(printable_lines(&answers.join("\n")).into_owned())
    }
}

impl<'p> Model<'p> {
    fn new(layout: &'p Tables, program: &'p Program<'p>, id: FuncId) -> Result<Model<'p>> {
        let limit = Limit::new(layout.max_facts);
        let subject = program.subject(id, layout.request, &limit);
        let findings = analyse(layout.analysis, &subject)
            .map_err(|it| explain(it, layout.analysis, program.name(id)))?;
        let (has_flow, tables) = (findings.flow.is_some(), text::tables(findings, &subject));
        Ok(Model { layout, program, id, words: Vocabulary::new(&tables), tables, has_flow })
    }

    /// The right row, and a witness for the wrong cell or else its definition.
    fn proof(&self, index: usize, mistake: &Mistake) -> Result<String> {
        let table = &self.tables[index];
        let Some(row) = mistake.row else { return Ok(self.summary()) };
        let mut out = self.rows(table, |each| each == row) + "\n";
        let Some(column) = mistake.column else { return Ok(out + &self.summary()) };
        let (name, block, right) =
            (table.columns[column], table.rows[row].block, members(&table.rows[row].cells[column]));
        let definition = wording::definition(table.name, name);
        let witness = match (block, mistake.fact.clone().or(right.first().cloned())) {
            (Some(block), Some(fact))
                if self.has_flow
                    && ["blocks", "quads"].contains(&table.name)
                    && ["in", "out"].contains(&name) =>
            {
                let quads = (table.name == "quads").then(|| self.program.module.body(self.id)).flatten();
                let earlier = table.rows[..row].iter().filter(|it| it.block == Some(block)).count();
                let quad = quads
                    .and_then(|func| func.quads(block).filter(|it| !func.is_implicit(it.id)).nth(earlier));
                self.dataflow(Question { fact, block, quad: quad.map(|it| it.id), is_out: name == "out" })?
            }
            (Some(block), Some(fact)) => self.dominance(name, &fact, block),
            _ => None,
        };
        if witness.is_none() && definition.is_none() {
            out += &self.summary();
        }
        out.extend(definition.into_iter().chain(witness));
        Ok(out)
    }

    fn why(&self, question: Question) -> Result<String> {
        let Question { ref fact, block, .. } = question;
        let mut columns =
            self.tables.iter().flat_map(|table| table.columns).filter(|it| it.ends_with("dominators"));
        if let Some(witness) =
            self.dataflow(question.clone())?.or(columns.find_map(|it| self.dominance(it, fact, block)))
        {
            return Ok(witness);
        }
        let (mut rows, mut places, mut definitions) = (String::new(), Vec::new(), String::new());
        for table in self.tables.iter().filter(|table| table.rows.iter().any(|row| row.block == Some(block)))
        {
            rows += &(self.rows(table, |row| table.rows[row].block == Some(block)) + "\n");
            for (column, name) in table.columns.iter().enumerate() {
                if table
                    .rows
                    .iter()
                    .any(|row| row.block == Some(block) && members(&row.cells[column]).contains(fact))
                {
                    places.push(format!("`{}` of `{}`", grid::heading(name), table.name));
                }
                definitions.extend(wording::definition(table.name, name));
            }
        }
        let places = if places.is_empty() { "no column".to_owned() } else { places.join(" and ") };
        Ok(format!("In this block's rows, `{fact}` is in {places}.\n\n{rows}{}{definitions}", self.summary()))
    }

    fn dataflow(&self, question: Question) -> Result<Option<String>> {
        if !self.has_flow {
            return Ok(None);
        }
        let (analysis, limit) = (self.layout.analysis, Limit::new(self.layout.max_facts));
        let mut subject = self.program.subject(self.id, self.layout.request, &limit);
        subject.question = Some(question.clone());
        let findings =
            analyse(analysis, &subject).map_err(|it| explain(it, analysis, self.program.name(self.id)))?;
        Ok(findings
            .flow
            .and_then(|flow| Some(wording::dataflow(&question, &flow.witness?, flow.direction, &subject))))
    }

    /// A witness for the block `other` in `column` of `block`, if that column is about dominance.
    fn dominance(&self, column: &str, other: &str, block: Block) -> Option<String> {
        let direction = match column {
            "dominators" | "idom" => Direction::Forward,
            "post_dominators" | "ipdom" => Direction::Backward,
            _ => return None,
        };
        let limit = Limit::default();
        let subject = self.program.subject(self.id, self.layout.request, &limit);
        let other = subject.func.blocks().find(|&each| subject.block(each) == other)?;
        Some(wording::dominance(other, block, direction, &subject))
    }

    fn rows(&self, table: &Table, is_shown: impl Fn(usize) -> bool) -> String {
        let rows = (0..table.rows.len()).filter(|&row| is_shown(row)).map(|row| table.rows[row].clone());
        let mut out = String::new();
        grid::write(
            &mut out,
            &Table { rows: rows.collect(), ..Table::new(table.name, table.columns) },
            self.layout,
        );
        out
    }

    fn summary(&self) -> String {
        format!("{}: {}.\n", self.layout.analysis.name, self.layout.analysis.summary)
    }
}
