//! Findings as a Graphviz graph, with a cluster for each function.

use std::fmt::Write;

use quad_passes::report::{BlockFacts, Edge, Facts, Findings, Graph, Node, Subject};

use super::grid::{fact_words, wrap};
use crate::printable::printable;

/// Facts wrap at this many columns.
const WIDTH: usize = 56;

/// The whole file, around the clusters.
pub(super) fn frame(analysis: &str, caption: &str) -> [String; 2] {
    let font = "fontname=\"monospace\", fontsize=10";
    let opening = format!(
        "digraph \"{}\" {{\n  graph [{font}, label=<{}>];\n  node [{font}, shape=plain];\n  edge [{font}];\n",
        escape(analysis),
        lines(caption.lines()),
    );
    [opening, "}\n".to_owned()]
}

/// The cluster of one function. `number` keeps its nodes apart from those of other functions.
pub(super) fn function(number: usize, name: &str, findings: Findings, subject: &Subject<'_>) -> String {
    let graph = findings.graph.unwrap_or_else(|| Graph::flow(subject));
    let mut out = format!("  subgraph cluster_{number} {{\n    color=gray;\n    label=<{}>;\n", escape(name));
    for (index, node) in graph.nodes.iter().enumerate() {
        let facts = findings.flow.as_ref().map(|flow| &flow.blocks[index]);
        let _ = writeln!(out, "    f{number}n{index} [label=<{}>];", label(node, facts));
    }
    let heads = if graph.is_undirected { ", dir=none" } else { "" };
    for Edge { from, to, label, is_dashed } in &graph.edges {
        let style = if *is_dashed { "dashed" } else { "solid" };
        let label = if label.is_empty() { String::new() } else { format!(", label=< {}>", escape(label)) };
        let _ = writeln!(out, "    f{number}n{from} -> f{number}n{to} [style={style}{label}{heads}];");
    }
    out + "  }\n"
}

fn label(node: &Node, found: Option<&BlockFacts>) -> String {
    let mut rows = String::new();
    let mut row = |colour: &str, text: String| {
        if !text.is_empty() {
            let _ = write!(rows, "<tr><td align=\"left\" bgcolor=\"{colour}\">{text}</td></tr>");
        }
    };
    row("#e2e8f0", format!("<b>{}</b>", escape(&node.title)));
    row("#eff6ff", found.map(|found| set("in:", &found.facts.before)).unwrap_or_default());
    match found.filter(|found| !found.quads.is_empty()) {
        Some(found) => {
            for (index, (code, (_, facts))) in node.code.iter().zip(&found.quads).enumerate() {
                row("#eff6ff", if index > 0 { set("in:", &facts.before) } else { String::new() });
                row("white", lines([code]));
            }
        }
        None => row("white", lines(&node.code)),
    }
    row("#eff6ff", found.map(|found| set("out:", &found.facts.after)).unwrap_or_default());
    format!("<table border=\"0\" cellborder=\"1\" cellspacing=\"0\" cellpadding=\"4\">{rows}</table>")
}

fn set(heading: &str, facts: &Facts) -> String {
    let mut words = fact_words(facts);
    words.insert(0, heading.into());
    lines(wrap(&words, WIDTH))
}

fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().map(|line| escape(line.as_ref()) + "<br align=\"left\"/>").collect()
}

/// `text` for an HTML-like label. Graphviz expands `\N` and the like even there, so backslashes are doubled.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            // Graphviz refuses a label whose only text is one bracket.
            ']' => escaped.push_str("&#93;"),
            '\\' => escaped.push_str("\\\\"),
            _ => escaped.push(c),
        }
    }
    escaped
}
