//! The classic examples, with the answers that textbooks give.

use serde_json::{Value, json};

use crate::command::{analyze, column, run};

const REACHING: &str = include_str!("../../../testdata/analyze/reaching.quad");
const LIVENESS: &str = include_str!("../../../testdata/analyze/liveness.quad");
const AVAILABLE: &str = include_str!("../../../testdata/analyze/available.quad");
const CHAINS: &str = include_str!("../../../testdata/analyze/chains.quad");

#[test]
fn reaching_definitions_have_exactly_this_json() {
    let printed: Value =
        serde_json::from_str(&run("analyze reaching-defs --json", REACHING).unwrap()).unwrap();
    let blocks = json!([
        {"label": "B1", "gen": ["d1"], "kill": ["d3"], "in": [], "out": ["d1"]},
        {"label": "B2", "gen": ["d2"], "kill": [], "in": ["d1"], "out": ["d1", "d2"]},
        {"label": "B3", "gen": ["d3"], "kill": ["d1"], "in": ["d1", "d2"], "out": ["d2", "d3"]},
        {"label": "B4", "gen": [], "kill": [], "in": ["d1", "d2"], "out": ["d1", "d2"]},
        {"label": "B5", "gen": [], "kill": [], "in": ["d1", "d2", "d3"], "out": ["d1", "d2", "d3"]},
    ]);
    assert_eq!(printed, json!({"functions": [{"name": "main", "blocks": blocks}]}));
}

#[test]
fn definitions_on_entry_reach_only_when_asked_for() {
    let blocks = &analyze("reaching-defs --entry", REACHING)["blocks"];
    assert_eq!(column(blocks, "in")[0], "entry:a, entry:b, entry:c");
    assert_eq!(column(blocks, "kill")[0], "entry:a, d3");
    assert_eq!(column(blocks, "in")[4], "entry:c, d1, d2, d3");
}

#[test]
fn def_use_lists_the_statements_of_each_register() {
    let registers = &analyze("def-use", REACHING)["registers"];
    assert_eq!(column(registers, "register"), ["a", "b", "c"]);
    assert_eq!(column(registers, "defs"), ["1, 4", "2", ""]);
    assert_eq!(column(registers, "uses"), ["6", "6", "3"]);
}

#[test]
fn liveness_is_in_order_of_first_appearance() {
    let blocks = &analyze("liveness", LIVENESS)["blocks"];
    assert_eq!(column(blocks, "label"), ["L1", "L2", "L3", "L4", "L5", "L6", "L7"]);
    let all = "c, x, y, z, d";
    assert_eq!(
        column(blocks, "in"),
        [all, "c, y, z, d", "c, x, z, d", all, "c, y, z, d", "c, x, y, d", "c, x, y, d"]
    );
    assert_eq!(
        blocks[6],
        json!({"label": "L7", "gen": ["x"], "kill": ["z"], "in": ["c", "x", "y", "d"], "out": ["c", "x", "y", "z", "d"]})
    );
}

#[test]
fn liveness_follows_what_is_live_at_the_end() {
    assert_eq!(column(&analyze("liveness --live-out none", LIVENESS)["blocks"], "in")[6], "x");
    let table = run("analyze liveness --live-out z,y", LIVENESS).unwrap();
    assert_eq!(table.lines().next(), Some("assumed live at the end: y z"));
}

#[test]
fn available_expressions_are_shown_as_written() {
    let both = "a + b, (a + b) * c";
    for analysis in ["available-exprs", "redundant"] {
        let found = analyze(analysis, AVAILABLE);
        assert_eq!(column(&found["blocks"], "in"), ["", both, both, "a + b"]);
        assert_eq!(column(&found["blocks"], "out"), [both, "a + b, y - 1", both, both]);
        assert_eq!(column(&found["expressions"], "expression"), ["a + b", "(a + b) * c", "y - 1"]);
    }
    let found = analyze("redundant", AVAILABLE);
    assert_eq!(column(&found["blocks"], "redundant"), ["", "a + b", both, "a + b"]);
    assert_eq!(
        column(&found["statements"], "statement"),
        ["y = a + b", "y = (a + b) * c", "z = (a + b) * c"]
    );
    assert_eq!(column(&found["statements"], "available"), ["a + b", both, "a + b"]);
}

#[test]
fn chains_and_alive_definitions() {
    let uses = ["entry:a, entry:b", "entry:a, entry:b", "d1, d2", "d3", "d2", "d4, d5"];
    let chains = analyze("chains", CHAINS);
    assert_eq!(column(&chains["statements"], "uses"), uses);
    assert_eq!(
        column(&chains["definitions"], "definition"),
        ["entry:a", "entry:b", "d1", "d2", "d3", "d4", "d5"]
    );
    assert_eq!(column(&chains["definitions"], "used_by"), ["1, 2", "1, 2", "3", "3, 5", "4", "6", "6"]);

    let statements = &analyze("alive-defs", CHAINS)["statements"];
    assert_eq!(column(statements, "uses"), uses);
    let alive = ["entry:a, entry:b", "entry:a, entry:b, d1", "d1, d2", "d2, d3", "d2, d4", "d4, d5"];
    assert_eq!(column(statements, "alive"), alive);
    assert_eq!(column(statements, "count"), ["2", "3", "2", "2", "2", "2"]);
}

#[test]
fn dependences_and_what_can_run_together() {
    let found = analyze("deps", CHAINS);
    assert_eq!(
        found["blocks"],
        json!([{"label": "B1", "levels": [[1, 2], [3, 5], [4], [6]], "critical_path": [1, 3, 4, 6]}])
    );
    let edges = &found["edges"];
    assert_eq!(column(edges, "from"), ["1", "2", "1", "3", "3", "2", "4", "5"]);
    assert_eq!(column(edges, "to"), ["3", "3", "4", "4", "4", "5", "6", "6"]);
    assert_eq!(column(edges, "kind"), ["true", "true", "output", "true", "anti", "true", "true", "true"]);
    assert_eq!(column(edges, "on"), ["x", "y", "x", "z", "x", "y", "x", "w"]);
}
