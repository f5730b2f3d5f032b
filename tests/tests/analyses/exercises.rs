//! `--format`, `--check` and `--why`, as an instructor and a student use them.

use quad_driver::{Session, Stream};
use quad_passes::Registry;

use crate::command::run;
use crate::random::programs;

const LOOP: &str = "\
init: s = 0
      k = a + b
test: if s >= n goto done
body: t = c * k
      s = s + t
      goto test
done: return s
";
const LIVE: &str = "block,in\ninit,a b c n\ntest,s k c n\nbody,s k c n\ndone,s\n";

/// The exit status of marking `answer`, and all that is said.
fn check(analysis: &str, program: &str, answer: &str) -> (u8, String) {
    let folder = tempfile::tempdir().unwrap();
    let paths = [("p.quad", program), ("answer.csv", answer)].map(|(name, text)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    });
    let words = ["analyze"].into_iter().chain(analysis.split(' ')).chain([&paths[0], "--check", &paths[1]]);
    let (registry, mut out, mut err) = (Registry::builtin(), Vec::new(), Vec::new());
    let outcome = quad_driver::run(
        &mut Session::new(&registry, Stream::plain(&mut out), Stream::plain(&mut err)),
        &Vec::from_iter(words),
    );
    let (status, message) =
        outcome.map_or_else(|error| (error.status(), error.to_string()), |_| (0, String::new()));
    (status, String::from_utf8(out).unwrap() + &message)
}

#[track_caller]
fn assert_marked(analysis: &str, program: &str, answer: &str, status: u8, phrase: &str) {
    let (actual, said) = check(analysis, program, answer);
    assert!(actual == status && said.contains(phrase), "{analysis}: exit {actual}\n{answer}\n{said}");
}

#[test]
fn every_analysis_has_every_format_and_accepts_its_own_table() {
    let random = programs().take(1).map(|(_, module)| quad_ir::text::print(&module));
    for program in random.chain([LOOP.to_owned()]) {
        for analysis in Registry::builtin().analyses() {
            let name = analysis.name.to_owned()
                + if analysis.is_dataflow && program == LOOP { " --steps --per-quad" } else { "" };
            let printed = |format: &str| run(&format!("analyze {name} --format {format}"), &program).unwrap();
            assert_marked(&name, &program, &printed("csv"), 0, "all correct");
            // Without its spaces, no set is the very text that was printed.
            assert_marked(&name, &program, &printed("csv").replace(", ", " ,"), 0, "all correct");
            if program == LOOP {
                assert!(printed("markdown").contains("\n|---|"), "{name}");
                assert!(printed("latex").contains("\\end{tabular}"), "{name}");
                assert!(printed("svg").contains("<path d="), "{name}");
            }
        }
    }
}

#[test]
fn an_answer_may_be_written_in_any_usual_way() {
    let answers = [
        LIVE,
        "\u{feff}Exercise 2\r\n\r\nIN;Block;\r\n{s};done;\r\n{n,c,k,s};body\r\n[s, k, c, n];test\r\n'n, c,b ,a;init\r\n;;\r\n",
        "label\tout\ninit\ts;k;c;n\ntest\t(n k c s)\nbody\tS K C N\ndone\t∅\n",
        "block,out,kill\ninit,{s,k,c,n},{k, s}\ntest,\"s\nk\nc\nn\",'-\nbody,s k c n,t\ndone,,{ }\n",
    ];
    answers.iter().for_each(|answer| assert_marked("liveness", LOOP, answer, 0, "all correct"));
    assert_marked("constants", "B: x = 1\nreturn x", "block,notes,in,out\nB,easy,,x=1", 0, "all correct");
    assert_marked("intervals", "B: x = 1\nreturn x", "block,out\nB,x ∈ [1; 1]", 0, "all correct");
    let available = "block,out\ninit,b+a\ntest,{(a + b)}\nbody,k×c a+b\ndone,b + a\n";
    assert_marked("available-exprs", LOOP, available, 0, "all correct");
    assert_marked("constants", "B: x = -1\ny = 2\nreturn x", "block,out\nB,y=2 x=−1", 0, "all correct");
}

#[test]
fn the_first_mistake_is_named_and_proved() {
    for (right, wrong, phrase) in [
        ("test,s k", "test,s", "answer.csv:3: `in` of block `test` is wrong in `blocks`: it lacks `k`"),
        ("test,s k", "test,s", "test -> body: statement 4, `t = c * k`, generates it"),
        ("test,s k", "test,t s k", "test -> body: statement 4, `t = c * k`, kills it"),
        ("done,s", "done,s zz", "it should not have `zz`"),
        ("done,s\n", "", "the row for block `done` is missing"),
        ("done,s\n", "done,s\ndone,s\n", "no further row"),
        ("done,s\n", "done,s,k\n", "`k` is under no heading"),
        ("block,in", "block,in,ot", "`ot` is not a further column"),
        ("block,in", "", "no row of headings"),
    ] {
        assert_marked("liveness", LOOP, &LIVE.replace(right, wrong), 1, phrase);
    }
    assert_marked("available-exprs", "B: x = a - b\nreturn x", "block,out\nB,b-a", 1, "it lacks `a - b`");
    assert_marked(
        "dominators",
        LOOP,
        "block,dominators\ndone,init test body done",
        1,
        "init -> test -> done",
    );
    assert_marked("dominators", LOOP, "block,frontier\nbody,-", 1, "does not strictly dominate");
}

#[test]
fn any_fact_or_its_absence_has_a_witness() {
    for (question, phrase) in [
        ("reaching-defs --why d4 --at done", "body -> test -> done: statement 5, `s = s + t`, generates it"),
        ("reaching-defs --why d1 --at out:body", "body: statement 5, `s = s + t`, kills it"),
        ("available-exprs --why k*c --at done", "init -> test -> done: statement 2, `k = a + b`, kills it"),
        ("available-exprs --why b+a --at done", "Every path to here brings it"),
        ("liveness --why a --at test", "test -> done: it does not hold at the exit"),
        ("constants --why s=0 --at test", "init -> test: statement 1, `s = 0`, gives `s = 0`"),
        ("post-dominators --why body --at init", "avoids it:\n  init -> test -> done"),
        ("loops --why body --at test", "`body` is in `blocks` of `loops` and `latches`"),
    ] {
        let said = run(&format!("analyze {question}"), LOOP).unwrap();
        assert!(said.contains(phrase), "{question}\n{said}");
    }
    assert!(run("analyze liveness --why s --at tset", LOOP).unwrap_err().to_string().contains("`test`"));
}

#[test]
fn text_stays_text() {
    let program = "mar1: my_x = -a\nφ = my_x < 3\n変 = a | my_x\nreturn φ, 変\n";
    let printed = |format: &str| run(&format!("analyze available-exprs --format {format}"), program).unwrap();
    assert!(printed("csv").contains("\n'mar1,\"'-a, my_x < 3"), "{}", printed("csv"));
    assert!(printed("markdown").contains(r"my\_x \< 3, a \| my\_x"));
    assert!(printed("svg").contains("φ = my_x &lt; 3"));
    let latex = run("analyze def-use --format latex", program).unwrap();
    assert!(latex.is_ascii() && latex.contains(r"\ensuremath{\phi} = my\_x") && latex.contains("[U+5909]"));
}
