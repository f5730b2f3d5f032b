//! Findings as a picture: each function's graph, one below the other.

use std::fmt::Write;

use quad_passes::report::{Edge, Facts, Findings, Flow, Graph, Node, Subject};
use unicode_width::UnicodeWidthStr;

use super::grid::{fact_words, wrap};
use crate::layout::{self, Drawing, Path};
use crate::printable::printable;

/// Text wraps at this many columns.
const WIDTH: usize = 56;
const LINE: f64 = 18.0;
const CHARACTER: f64 = 7.3;
const PADDING: f64 = 8.0;
const MARGIN: f64 = 36.0;

const TITLE: &str = "#e2e8f0";
const FACTS: &str = "#eff6ff";
const CODE: &str = "#ffffff";

/// A part of the picture, with its top at 0.
pub(super) struct Panel {
    size: [f64; 2],
    elements: String,
}

/// The lines of a box, each with its background.
type Lines = Vec<(&'static str, String)>;

/// The whole file.
pub(super) fn frame(caption: &str, panels: Vec<Panel>) -> String {
    let (mut width, mut height, mut body) = (1.0_f64, 0.0, String::new());
    for Panel { size, elements } in caption.lines().map(heading).chain(panels) {
        let _ = write!(body, "<g transform=\"translate(0 {height})\">\n{elements}</g>\n");
        (width, height) = (width.max(size[0]).ceil(), height + size[1]);
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"{CODE}\"/>\n{body}</svg>\n"
    )
}

fn heading(text: &str) -> Panel {
    let elements =
        format!("<text x=\"{MARGIN}\" y=\"{LINE}\" font-weight=\"bold\">{}</text>\n", escape(text));
    Panel { size: [text.width() as f64 * CHARACTER + 2.0 * MARGIN, LINE + PADDING], elements }
}

/// The graph of one function, under `title` if it has one, unless it is too large to lay out.
pub(super) fn function(title: Option<&str>, findings: Findings, subject: &Subject<'_>) -> Option<Panel> {
    let flow = findings.flow.as_ref().filter(|_| findings.graph.is_none());
    let is_own = findings.graph.is_some();
    let graph = findings.graph.unwrap_or_else(|| Graph::flow(subject));
    let Panel { size: [title_width, _], mut elements } =
        title.map_or(Panel { size: [0.0; 2], elements: String::new() }, heading);
    if graph.nodes.is_empty() {
        return Some(Panel { size: [title_width, MARGIN], elements });
    }
    let boxes: Vec<Lines> =
        graph.nodes.iter().enumerate().map(|(index, node)| lines(node, flow, index)).collect();
    let Drawing { size, boxes: frames, paths } = place(&graph, &boxes, is_own)?;

    for (lines, [left, top, width, height]) in boxes.iter().zip(frames) {
        for (index, (colour, text)) in lines.iter().enumerate() {
            let (y, weight) = (top + index as f64 * LINE, if *colour == TITLE { "bold" } else { "normal" });
            let _ = writeln!(
                elements,
                "<rect x=\"{left}\" y=\"{y}\" width=\"{width}\" height=\"{LINE}\" fill=\"{colour}\"/>\
                 <text x=\"{}\" y=\"{}\" font-weight=\"{weight}\">{}</text>",
                left + PADDING,
                y + 13.0,
                escape(text)
            );
        }
        let _ = writeln!(
            elements,
            "<rect x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" fill=\"none\" stroke=\"#334155\"/>"
        );
    }
    let mut labels = String::new();
    for (edge, Path(path, [x, y], [tip_x, tip_y], angle)) in graph.edges.iter().zip(paths) {
        let dashes = if edge.is_dashed { " stroke-dasharray=\"5 3\"" } else { "" };
        let _ = writeln!(elements, "<path d=\"{path}\" fill=\"none\" stroke=\"#334155\"{dashes}/>");
        if !graph.is_undirected {
            let place = format!("translate({tip_x} {tip_y}) rotate({angle})");
            let _ = writeln!(elements, "<path d=\"M0 0L-8 -4V4Z\" fill=\"#334155\" transform=\"{place}\"/>");
        }
        if !edge.label.is_empty() {
            let _ = writeln!(
                labels,
                "<text x=\"{x}\" y=\"{}\">{}</text>",
                y + 4.0,
                escape(&printable(&edge.label))
            );
        }
    }
    let halo = format!("stroke=\"{CODE}\" stroke-width=\"3\" paint-order=\"stroke\"");
    let _ = write!(elements, "<g font-size=\"10\" text-anchor=\"middle\" {halo}>\n{labels}</g>\n");
    Some(Panel { size: [size[0].max(title_width), size[1]], elements })
}

fn place(graph: &Graph, boxes: &[Lines], is_own: bool) -> Option<Drawing> {
    // A box is wide enough for the labels of the edges that leave it.
    let mut labels = vec![0; boxes.len()];
    graph.edges.iter().for_each(|edge| labels[edge.from] += edge.label.width() + 4);
    let size = |(lines, labels): (&Lines, usize)| {
        let characters = lines.iter().map(|(_, text)| text.width()).fold(labels.min(2 * WIDTH), usize::max);
        ((characters.max(6) as f64 * CHARACTER + 2.0 * PADDING).ceil(), lines.len() as f64 * LINE)
    };
    let sizes: Vec<_> = boxes.iter().zip(labels).map(size).collect();
    // The layout takes a dashed edge for a back edge, but an analysis's own graph has other dashed ones.
    let mut upright = graph.clone();
    for Edge { from, to, is_dashed, .. } in &mut upright.edges {
        *is_dashed &= !is_own || from >= to;
    }
    layout::draw_with_sizes(&upright, &sizes)
}

fn lines(node: &Node, flow: Option<&Flow>, place: usize) -> Lines {
    let text = |colour, text: &str| with_colour(colour, wrap(&[printable(text)], 2 * WIDTH));
    let mut lines = text(TITLE, &node.title);
    let Some(flow) = flow else {
        lines.extend(node.code.iter().flat_map(|code| text(CODE, code)));
        return lines;
    };
    let (found, rounds) = (&flow.blocks[place], flow.rounds.iter().enumerate().skip(1));
    lines.extend(
        rounds.clone().flat_map(|(round, all)| set(&format!("in, round {round}:"), &all[place].before)),
    );
    lines.extend(set("in:", &found.facts.before));
    for (index, code) in node.code.iter().enumerate() {
        if let Some((_, facts)) = found.quads.get(index).filter(|_| index > 0) {
            lines.extend(set("in:", &facts.before));
        }
        lines.extend(text(CODE, code));
    }
    lines.extend(rounds.flat_map(|(round, all)| set(&format!("out, round {round}:"), &all[place].after)));
    lines.extend(set("out:", &found.facts.after));
    lines
}

fn set(heading: &str, facts: &Facts) -> Lines {
    let mut words = vec![heading.into()];
    words.extend(if facts.is_empty() { vec!["∅".into()] } else { fact_words(facts) });
    with_colour(FACTS, wrap(&words, WIDTH))
}

fn with_colour(colour: &'static str, lines: Vec<String>) -> Lines {
    lines.into_iter().map(|line| (colour, line)).collect()
}

/// Printable `text` as XML, which has no way to write two more characters.
fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('\u{fffe}', "\\u{fffe}").replace('\u{ffff}', "\\u{ffff}")
}
