//! Blocks and statements are called what an exam's answer calls them.

use crate::command::{analyze, column, run};

const LAST_BRANCH: &str = "100: i = 1\n101: j = i + 1\n102: i = j\n103: if i < 9 goto 101\n";

#[test]
fn the_end_after_a_last_branch_is_the_exit() {
    let labels = |program| column(&analyze("dominators", program)["blocks"], "label");
    assert_eq!(labels(LAST_BRANCH), ["B1", "B2", "EXIT"]);
    assert_eq!(labels("1. if a goto 3\n2. x = 1"), ["B1", "B2", "EXIT"]);
    assert_eq!(labels("if a goto done; x = 1; done:"), ["B1", "B2", "done"]);
    assert_eq!(labels("EXIT: if a goto EXIT"), ["EXIT", "EXIT_2"]);
    assert_eq!(labels("x = 1"), ["B1"]);
    for command in ["analyze liveness --steps", "analyze loops", "analyze constants --dot", "view -O0"] {
        let printed = run(command, LAST_BRANCH).unwrap();
        assert!(printed.contains("EXIT") && !printed.contains("B3"), "{command}");
    }
}

#[test]
fn statements_keep_the_numbers_of_the_source() {
    for name in ["def-use", "chains", "alive-defs", "deps"] {
        assert_eq!(column(&analyze(name, LAST_BRANCH)["statements"], "number"), ["100", "101", "102", "103"]);
    }
    assert_eq!(column(&analyze("def-use", LAST_BRANCH)["registers"], "defs"), ["100, 102", "101"]);
    assert_eq!(column(&analyze("available-exprs", LAST_BRANCH)["expressions"], "numbers")[0], "101");
    assert_eq!(column(&analyze("liveness --per-quad", LAST_BRANCH)["blocks"][0]["quads"], "number"), ["100"]);
    assert!(run("analyze reaching-defs", LAST_BRANCH).unwrap().contains("102"));

    let sparse = "0. param a\n10. x = call f, 1\n20. y = (x + 1) * 2\nz = y\n30. print z";
    let deps = analyze("deps", sparse);
    assert_eq!(column(&deps["blocks"], "critical_path"), ["10, 20, 21, 30"]);
    assert_eq!(column(&deps["edges"], "to")[..2], ["20", "21"]);
    for name in ["deps", "chains"] {
        assert!(run(&format!("analyze {name} --dot"), sparse).unwrap().contains("f0n2 -> f0n3"));
    }
}

#[test]
fn the_diffs_of_a_page_renumber_nothing() {
    let page = run("view -p dse", "t9 = (a + b) * 2; x = (a - b) * 3").unwrap();
    assert!(page.contains(r#""-    t9 = t1 * 2","     t2 = a - b","     x = t2 * 3"]"#));
}
