//! Places the blocks of a flow graph and routes its edges.
//!
//! `dagre` assigns the rows, orders each one and chooses every x. Its edges are straight lines that can cut
//! the corner of a tall block, so they are redrawn here: upright beside blocks, and curved only in the gaps
//! between rows.

use std::fmt::Write;

use dagre::graph::{Graph as Dag, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel};
use quad_passes::report::{Edge, Graph, Node};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// A graph with more blocks than this is listed and not drawn.
pub(crate) const MOST_BLOCKS: usize = 250;
/// The same for the rows that its edges pass, in all, which is what the layout's time grows with.
const MOST_PASSED_ROWS: usize = 2000;

// These agree with `.block` in page.css.
const LINE: f64 = 20.0;
const CHARACTER: f64 = 7.3;
const PADDING: f64 = 72.0;
/// The label and the two lines of facts.
const EXTRA_LINES: usize = 3;

const GAP: f64 = 44.0;
const MARGIN: f64 = 36.0;

/// Where everything goes, in pixels.
#[derive(Serialize)]
pub(crate) struct Drawing {
    pub(crate) size: [f64; 2],
    /// Each block's left, top, width and height.
    pub(crate) boxes: Vec<[f64; 4]>,
    pub(crate) paths: Vec<Path>,
}

/// An edge's SVG path, the middle of its label, its end, and the angle of its arrowhead.
#[derive(Serialize)]
pub(crate) struct Path(pub(crate) String, pub(crate) [f64; 2], pub(crate) [f64; 2], pub(crate) i32);

/// Lays a flow graph out, unless it is too large.
pub(crate) fn draw(graph: &Graph) -> Option<Drawing> {
    draw_with_sizes(graph, &Vec::from_iter(graph.nodes.iter().map(size)))
}

/// The same for any graph, given the width and height of each node.
pub(crate) fn draw_with_sizes(graph: &Graph, sizes: &[(f64, f64)]) -> Option<Drawing> {
    if graph.nodes.len() > MOST_BLOCKS || passed_rows(graph) > MOST_PASSED_ROWS {
        return None;
    }
    let (nodes, bends) = place(graph, sizes);
    let rows = Rows::new(&nodes);
    let frame =
        |it: &Placed| [(it.x - it.width / 2.0).round(), rows.tops[rows.at(it.y)], it.width, it.height];
    let boxes: Vec<[f64; 4]> = nodes.iter().map(frame).collect();
    let routes = graph.edges.iter().zip(&bends).map(|(edge, bends)| Route::new(edge, bends, &nodes, &rows));
    let mut routes: Vec<Route> = routes.collect();
    spread_ports(&mut routes, &boxes);

    let rights = boxes.iter().map(|[left, _, width, _]| left + width);
    let right = rights.chain(routes.iter().flat_map(|route| route.xs.iter().copied())).fold(0.0, f64::max);
    let size = [right + MARGIN, rows.bottoms.last().copied().unwrap_or(0.0) + MARGIN];
    let paths = routes.iter().map(|route| route.path(&boxes, &rows)).collect();
    Some(Drawing { size, boxes, paths })
}

/// An edge as the layout sees it: a back edge is turned round, so that loops run down the page.
fn downward(edge: &Edge) -> (usize, usize) {
    if edge.is_dashed { (edge.to, edge.from) } else { (edge.from, edge.to) }
}

/// An estimate, from the longest path to each block.
fn passed_rows(graph: &Graph) -> usize {
    let edges = graph.edges.iter().map(downward).filter(|(upper, lower)| upper != lower);
    let mut depths = vec![0usize; graph.nodes.len()];
    // Unreachable blocks can form a cycle, so the passes are counted.
    for _ in 0..graph.nodes.len() {
        edges.clone().for_each(|(upper, lower)| depths[lower] = depths[lower].max(depths[upper] + 1));
    }
    edges.map(|(upper, lower)| depths[upper].abs_diff(depths[lower])).sum()
}

/// A block's centre and size.
struct Placed {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

fn size(node: &Node) -> (f64, f64) {
    let characters = node.code.iter().map(|line| line.width()).max().unwrap_or(0).clamp(16, 64);
    ((characters as f64 * CHARACTER + PADDING).ceil(), (node.code.len() + EXTRA_LINES) as f64 * LINE + 2.0)
}

/// The place of each block, and the bends of each edge.
fn place(graph: &Graph, sizes: &[(f64, f64)]) -> (Vec<Placed>, Vec<Vec<dagre::Point>>) {
    // A lone block has only one place, and `dagre` is slow to start.
    if let [(width, height)] = *sizes {
        let nodes = vec![Placed { x: MARGIN + width / 2.0, y: 0.0, width, height }];
        return (nodes, vec![Vec::new(); graph.edges.len()]);
    }
    let mut dag = Dag::with_options(GraphOptions { directed: true, multigraph: true, compound: false });
    for (index, &(width, height)) in sizes.iter().enumerate() {
        dag.set_node(index.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
    }
    let keys = graph.edges.iter().map(downward).enumerate();
    let keys = keys.map(|(index, (upper, lower))| [upper, lower, index].map(|number| number.to_string()));
    for [upper, lower, name] in keys.clone().filter(|[upper, lower, _]| upper != lower) {
        dag.set_edge(upper, lower, Some(EdgeLabel::default()), Some(&name));
    }
    let options = LayoutOptions {
        nodesep: GAP,
        edgesep: 14.0,
        marginx: MARGIN,
        tie_keep_first: true,
        ..LayoutOptions::default()
    };
    dagre::layout(&mut dag, Some(options));

    let node = |index: usize| {
        let &NodeLabel { x, y, width, height, .. } = dag.node(&index.to_string()).expect("it was added");
        Placed { x: x.unwrap_or(0.0), y: y.unwrap_or(0.0), width, height }
    };
    let bends = keys
        .map(|[upper, lower, name]| dag.edge(&upper, &lower, Some(&name)).map(|edge| edge.points.clone()));
    ((0..graph.nodes.len()).map(node).collect(), bends.map(Option::unwrap_or_default).collect())
}

/// The bands that blocks lie in.
struct Rows {
    /// The y that `dagre` gave to each.
    centres: Vec<f64>,
    tops: Vec<f64>,
    bottoms: Vec<f64>,
}

impl Rows {
    fn new(nodes: &[Placed]) -> Rows {
        let mut nodes: Vec<&Placed> = nodes.iter().collect();
        nodes.sort_by(|a, b| a.y.total_cmp(&b.y));
        let mut rows = Rows { centres: Vec::new(), tops: Vec::new(), bottoms: Vec::new() };
        for row in nodes.chunk_by(|a, b| a.y == b.y) {
            let top = rows.bottoms.last().map_or(MARGIN, |bottom| bottom + GAP);
            rows.centres.push(row[0].y);
            rows.tops.push(top);
            rows.bottoms.push(top + row.iter().map(|node| node.height).fold(0.0, f64::max));
        }
        rows
    }

    fn at(&self, y: f64) -> usize {
        self.centres.partition_point(|&centre| centre < y)
    }
}

/// The way between two blocks.
struct Route {
    upper: usize,
    lower: usize,
    is_upward: bool,
    first_row: usize,
    /// Its x in each row, from the upper block's to the lower one's.
    xs: Vec<f64>,
}

impl Route {
    fn new(edge: &Edge, bends: &[dagre::Point], nodes: &[Placed], rows: &Rows) -> Route {
        let is_upward = nodes[edge.to].y < nodes[edge.from].y;
        let (upper, lower) = if is_upward { (edge.to, edge.from) } else { (edge.from, edge.to) };
        let (first_row, last_row) = (rows.at(nodes[upper].y), rows.at(nodes[lower].y));
        let beside = |&centre: &f64| {
            let nearest = bends.iter().min_by(|a, b| (a.y - centre).abs().total_cmp(&(b.y - centre).abs()));
            nearest.map_or(nodes[upper].x, |bend| bend.x.round())
        };
        let between = rows.centres[first_row..last_row].iter().skip(1).map(beside);
        let xs = [nodes[upper].x].into_iter().chain(between).chain([nodes[lower].x]).collect();
        Route { upper, lower, is_upward, first_row, xs }
    }

    fn path(&self, boxes: &[[f64; 4]], rows: &Rows) -> Path {
        let [left, top, width, height] = boxes[self.upper];
        if self.upper == self.lower {
            let (x, y) = (left + width, top + height - LINE);
            let (reach, end) = (x + 30.0, top + LINE);
            return Path(
                format!("M{x} {y}C{reach} {y} {reach} {end} {} {end}H{x}", x + 8.0),
                [x + 14.0, y + 9.0],
                [x, end],
                180,
            );
        }
        // The path alternates between upright pieces and curves, so each row gives two points.
        let mut points: Vec<[f64; 2]> = (self.first_row..)
            .zip(&self.xs)
            .flat_map(|(row, &x)| [[x, rows.tops[row]], [x, rows.bottoms[row]]])
            .collect();
        points[0][1] = top + height;
        let last = points.len() - 1;
        points[last] = points[last - 1];
        if self.is_upward {
            points.reverse();
        }
        let mut path = format!("M{} {}", points[0][0], points[0][1]);
        for (&[from_x, from_y], &[x, y]) in points.iter().zip(&points[1..]).filter(|(from, to)| from != to) {
            // An arrowhead needs a straight piece to sit on.
            let (stem, middle) = (8.0_f64.copysign(y - from_y), (from_y + y) / 2.0);
            let _ = match from_x == x {
                true => write!(path, "V{y}"),
                false => write!(path, "C{from_x} {middle} {x} {} {x} {}V{y}", middle - stem, y - stem),
            };
        }
        // The label goes on the side that the edge turns away from.
        let [x, y] = points[0];
        let turns_right = points.iter().find(|point| point[0] != x).is_some_and(|point| point[0] > x);
        let label = [x + if turns_right { -15.0 } else { 15.0 }, y + if self.is_upward { -8.0 } else { 9.0 }];
        Path(path, label, points[last], if self.is_upward { -90 } else { 90 })
    }
}

/// Gives each edge its own place on the side of its block, in the order that keeps them from crossing.
fn spread_ports(routes: &mut [Route], boxes: &[[f64; 4]]) {
    let mut ports = Vec::new();
    for (index, route) in routes.iter().enumerate().filter(|(_, route)| route.upper != route.lower) {
        let last = route.xs.len() - 1;
        ports.push(((route.upper, true), route.xs[1] as i64, index, 0));
        ports.push(((route.lower, false), route.xs[last - 1] as i64, index, last));
    }
    ports.sort_unstable();
    for side in ports.chunk_by(|a, b| a.0 == b.0) {
        let [left, _, width, _] = boxes[side[0].0.0];
        for (place, &(_, _, index, end)) in side.iter().enumerate() {
            routes[index].xs[end] = (left + width * (place + 1) as f64 / (side.len() + 1) as f64).round();
        }
    }
}
