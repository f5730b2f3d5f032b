//! Width, limits, mistakes, and names that look like markup.

use crate::command::run;

/// Three hundred registers that are live across several blocks, with names that make no runs.
fn wide() -> String {
    let assignments: String = (0..300).map(|number| format!("v{number}x = a + {number}\n")).collect();
    assignments + "L: a = a + 1\nif a < n goto L\nprint a"
}

#[test]
fn every_table_fits_its_width() {
    for analysis in quad_passes::Registry::builtin().analyses() {
        let flags = if analysis.is_dataflow { " --steps" } else { "" };
        let table = run(&format!("analyze {} --width 72{flags}", analysis.name), &wide()).unwrap();
        let widest = table.lines().map(|line| line.chars().count()).max().unwrap();
        assert!(widest <= 72, "a line of `{}` has {widest} columns", analysis.name);
    }
}

#[test]
fn long_sets_wrap_whole_and_shorten_their_runs() {
    let table = run("analyze liveness --live-out v299x,v7x", &wide()).unwrap();
    assert!((0..300).all(|number| table.split_whitespace().any(|word| word == format!("v{number}x"))));
    assert!(run("analyze reaching-defs", &wide()).unwrap().contains("d1..d301"));
}

#[test]
fn too_many_facts_are_refused_with_the_flag_that_allows_them() {
    for analysis in ["liveness --per-quad", "reaching-defs --steps", "alive-defs", "chains"] {
        let error = run(&format!("analyze {analysis} --max-facts 200"), &wide()).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("limit of 200 facts") && message.contains("--max-facts"), "{message}");
        assert_eq!(error.status(), 1);
    }
}

#[test]
fn work_that_is_quadratic_is_refused_before_it_starts() {
    let prints = "print 1\n".repeat(300);
    assert!(run("analyze deps --max-facts 1000", &prints).is_err());
    assert!(run("analyze deps --max-facts 10000", &prints).is_ok());

    // Each assignment kills every expression, so few facts would be printed.
    let kills: String = (0..3000).map(|number| format!("x = x + {number}\n")).collect();
    assert!(run("analyze redundant --max-facts 1000", &kills).is_err());
    assert!(run("analyze redundant --max-facts 10000", &kills).is_ok());

    // A store asks after the loads through every other pointer, but not after each cell of its own.
    let stores = |cell: fn(usize) -> String| (0..300).map(|n| cell(n) + " = 1\n").collect::<String>();
    assert!(run("analyze redundant --max-facts 1000", &stores(|n| format!("p{n}[0]"))).is_err());
    assert!(run("analyze redundant --max-facts 1000", &stores(|n| format!("p[{n}]"))).is_ok());
}

#[test]
fn mistakes_get_a_hint() {
    let message = |command| run(command, "func main() {\n print 1\n}").unwrap_err().to_string();
    assert!(message("analyze livenes").contains("did you mean `liveness`?"));
    assert!(message("analyze nothing").contains("very-busy-exprs"));
    assert!(message("analyze loops --steps").contains("for dataflow analyses"));
    assert!(message("analyze loops --func mian").contains("did you mean `main`?"));
}

const MARKUP: &str =
    "func `</script><!--{{style}}`(`<b>&\"\\\\N\\u{1b}`: int) {\n print `<b>&\"\\\\N\\u{1b}`\n}";

#[test]
fn names_stay_text() {
    let graph = run("analyze liveness --dot", MARKUP).unwrap();
    assert!(
        graph.contains(r"in: &lt;b&gt;&amp;&quot;\\N\\u{1b}<br") && !graph.contains("</script>"),
        "{graph}"
    );
    assert!(!run("analyze liveness", MARKUP).unwrap().contains('\u{1b}'));

    let (page, plain) = (run("view", MARKUP).unwrap(), run("view", "print 1").unwrap());
    assert_eq!(page.matches('<').count(), plain.matches('<').count());
    assert!(page.contains(r"\u003c/script>\u003c!--{{style}}"));
}

#[test]
fn optimised_versions_count_against_the_room_on_a_page() {
    // Each function has three quads as written, and two after `dse`.
    let program = "func f(a: int) { x = a; print a; return }\nfunc g(a: int) { x = a; print a; return }";
    let listed = |flags| run(&format!("view {flags}"), program).unwrap().matches(r#""versions":[]"#).count();
    assert_eq!(listed("-O0 --max-quads 6"), 0);
    assert_eq!(listed("-p dse --max-quads 9"), 1);
    assert_eq!(listed("-p dse --max-quads 10"), 0);
}

#[test]
fn functions_that_are_only_named_share_their_data() {
    let program: String = (0..50).map(|n| format!("func f{n}() {{ print {n}; return }}\n")).collect();
    let page = run("view -O0 --max-quads 2", &program).unwrap();
    // One is in full, and forty are listed.
    assert!(page.contains(r#"id="function-40""#) && !page.contains(r#"id="function-41""#));
    assert!(page.contains(r#"["f49",2]"#) && page.contains(r#"id="function-named""#));
}
