//! Tables in Markdown and in LaTeX, to paste into notes and slides.

use std::fmt::Write;

use quad_passes::report::Table;
use unicode_width::UnicodeWidthStr;

use super::grid::{heading, one_line};

/// About how many characters fit across a slide. The columns of a wider table wrap.
const SLIDE_WIDTH: usize = 52;
/// The same in small type, which a table of `MANY_COLUMNS` is set in.
const SMALL_SLIDE_WIDTH: usize = 76;
const MANY_COLUMNS: usize = 6;
/// The room between two columns, in characters.
const GAP: usize = 2;
/// The letters outside ASCII that LaTeX sets with no package.
const ACCENTED: &str = "àáâãäåçèéêëìíîïñòóôõöùúûüýÿÀÁÂÃÄÅÇÈÉÊËÌÍÎÏÑÒÓÔÕÖÙÚÛÜÝß";
const SYMBOLS: &str = "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi \
    ρrho σsigma τtau υupsilon φphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega \
    ∅emptyset ∞infty →rightarrow ←leftarrow ≤leq ≥geq ≠neq ×times ⊤top ⊥bot";

/// A language for documents. Each function takes printable text, and gives a paragraph.
pub(super) struct Markup {
    pub(super) sentence: fn(&str) -> String,
    pub(super) title: fn(&str) -> String,
    pub(super) table: fn(&Table) -> String,
}

pub(super) const MARKDOWN: Markup = Markup {
    sentence: |text| format!("{}\n\n", markdown(text)),
    title: |text| format!("**{}**\n\n", markdown(text)),
    table: markdown_table,
};

pub(super) const LATEX: Markup = Markup {
    sentence: |text| format!("\\noindent {}\n\n", latex(text)),
    title: |text| format!("\\noindent\\textbf{{{}}}\n\n", latex(text)),
    table: latex_table,
};

impl Markup {
    /// The tables of one function, under `title` if it has one.
    pub(super) fn function(&self, title: Option<&str>, tables: &[Table]) -> String {
        let mut out = title.map(self.title).unwrap_or_default();
        for (index, table) in tables.iter().enumerate() {
            let name = table.name.replace('_', " ");
            match (index, table.rows.is_empty()) {
                (0, true) => out += &(self.sentence)(&format!("no {name}")),
                (0, false) => out += &(self.table)(table),
                (_, true) => {}
                (_, false) => out.extend([(self.title)(&name), (self.table)(table)]),
            }
        }
        out
    }
}

/// The headings, and then each row.
fn texts(table: &Table) -> Vec<Vec<String>> {
    let rows = table.rows.iter().map(|row| row.cells.iter().map(|cell| one_line(cell, "∅", "-")).collect());
    [table.columns.iter().copied().map(heading).collect()].into_iter().chain(rows).collect()
}

fn markdown_table(table: &Table) -> String {
    let mut out = String::new();
    for (index, row) in texts(table).iter().enumerate() {
        let _ = writeln!(out, "| {} |", Vec::from_iter(row.iter().map(|text| markdown(text))).join(" | "));
        if index == 0 {
            let _ = writeln!(out, "|{}", "---|".repeat(row.len()));
        }
    }
    out + "\n"
}

fn markdown(text: &str) -> String {
    let escape = |c: char| "\\`*_[]<>|&~$^@#".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}

fn latex_table(table: &Table) -> String {
    let rows = texts(table);
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0) + GAP;
    let widths: Vec<usize> = (0..table.columns.len()).map(widest).collect();
    let (size, room) =
        if widths.len() < MANY_COLUMNS { ("", SLIDE_WIDTH) } else { ("\\scriptsize", SMALL_SLIDE_WIDTH) };
    // The columns that need more than an equal share divide what the others leave.
    let is_wide = |width: usize| widths.iter().sum::<usize>() > room && width * widths.len() > room;
    let (wide, narrow): (Vec<usize>, Vec<usize>) = widths.iter().partition(|&&width| is_wide(width));
    let share = (1.0 - narrow.iter().sum::<usize>() as f64 / room as f64) / wide.len().max(1) as f64;
    let column = |&width: &usize| match is_wide(width) {
        true => format!("p{{\\dimexpr{share:.3}\\linewidth-2\\tabcolsep\\relax}}"),
        false => "l".to_owned(),
    };
    let mut out = format!(
        "\\noindent{{{size}\\begin{{tabular}}{{{}}}\n\\hline\n",
        String::from_iter(widths.iter().map(column))
    );
    for (index, row) in rows.iter().enumerate() {
        let font = if index == 0 { "textbf" } else { "texttt" };
        let cell = |(text, &width): (&String, &usize)| {
            format!("{}\\{font}{{{}}}", if is_wide(width) { "\\raggedright" } else { "" }, latex(text))
        };
        let _ = writeln!(
            out,
            "{} \\tabularnewline",
            Vec::from_iter(row.iter().zip(&widths).map(cell)).join(" & ")
        );
        if index == 0 || index == rows.len() - 1 {
            out += "\\hline\n";
        }
    }
    out + "\\end{tabular}}\n\n"
}

fn latex(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        let _ = match c {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => write!(out, "\\{c}"),
            '\\' => write!(out, "\\textbackslash{{}}"),
            '^' => write!(out, "\\textasciicircum{{}}"),
            '~' => write!(out, "\\textasciitilde{{}}"),
            // Only the typewriter font has these where ASCII does, and they can join their neighbours in a ligature.
            '<' | '>' | '|' | '"' => write!(out, "\\texttt{{\\char{}}}", u32::from(c)),
            '-' | '`' | '\'' => write!(out, "{{}}{c}"),
            _ if c.is_ascii() || ACCENTED.contains(c) => write!(out, "{c}"),
            _ => match SYMBOLS.split(' ').find_map(|symbol| symbol.strip_prefix(c)) {
                Some(name) => write!(out, "\\ensuremath{{\\{name}}}"),
                None => write!(out, "[U+{:04X}]", u32::from(c)),
            },
        };
    }
    out
}
