use quad_passes::Goal;
use quad_passes::pipeline::{LEVELS, Pipeline};

use crate::passes::registry;

fn names(text: &str) -> Vec<String> {
    Pipeline::parse(text, &registry()).unwrap().pass_names().map(str::to_owned).collect()
}

#[test]
fn reads_every_form() {
    assert!(names("").is_empty() && names("O0").is_empty());
    assert_eq!(names(" fix<max=2> ( cse ,\n fix(dse) ), cse,"), ["cse", "dse"]);
    assert_eq!(names("rename<to=a>,rename<to=b>,rename<to=a>"), ["rename", "rename"]);
    assert_eq!(names(r#"exec<bril-json, timeout=2>(sed 's/)/,/' | f "(" \) $(g)),dse"#), ["exec", "dse"]);
    for level in LEVELS {
        assert_eq!(names(level.name), names(level.pipeline));
    }
}

#[test]
fn the_goal_is_the_last_that_the_text_names() {
    let aims = |text: &str| {
        let pipeline = Pipeline::parse(text, &registry()).unwrap();
        (pipeline.goal(), pipeline.only_shrinks())
    };
    let pasted = LEVELS.iter().find(|level| level.name == "Os").unwrap().pipeline;
    for text in ["Os", "O2,Os,O1", "fix<max=2>(Os)", "goal<size>,dse", pasted, &pasted.replace("sccp,", "")] {
        assert_eq!(aims(text), (Some(Goal::Size), true), "{text}");
    }
    assert_eq!(aims("trace,Os"), (Some(Goal::Size), false));
    assert_eq!(aims("Os,O2"), (Some(Goal::Speed), false));
    for text in ["", "O1", "exec(wasm-opt -Os)", "rename<to=Os>"] {
        assert_eq!(aims(text), (None, false), "{text}");
    }
    for text in ["goal", "goal<small>", "goal<size=false>", "goal<size,speed>"] {
        let error = Pipeline::parse(text, &registry()).unwrap_err();
        assert_eq!(error.message, "expected `goal<speed>` or `goal<size>`");
    }
}

#[test]
fn errors_have_a_position_and_a_cause() {
    let cases = [
        ("cse,copyprop", "1:5: unknown pass `copyprop` (did you mean `copy-prop`?)"),
        ("cse,\n  o2", "2:3: unknown pass `o2` (did you mean `O2`?)"),
        ("cse dse", "1:5: expected `,`, found `d`"),
        ("cse,,dse", "1:5: expected the name of a pass, found `,`"),
        ("fix(cse", "1:8: expected `,` or `)`, found the end of the pipeline"),
        ("cse)", "1:4: expected `,`, found `)`"),
        ("rename<too=a>", "1:1: `rename` has no option `too` (did you mean `to`?)"),
        ("O2<fast>", "1:1: `O2` has no option `fast` (it takes no options)"),
        ("fix<max=many>(cse)", "1:1: `many` is no value for `max`: invalid digit found in string"),
        ("exec(echo 'a)", "1:5: this `(` is never closed (a ' is still open)"),
        ("exec()", "1:1: `exec`: it needs a command, as in `exec(python3 mine.py)`"),
        (&"fix(".repeat(100_000), "1:129: `fix` is nested more than 32 deep"),
    ];
    for (text, message) in cases {
        assert_eq!(Pipeline::parse(text, &registry()).unwrap_err().to_string(), message);
    }
}

#[test]
fn mutated_text_is_read_or_refused_at_a_place_in_it() {
    let original = "O1,fix<max=2>(cse,rename<to=é>),exec<timeout=1>(a 'b)' \"\\\"\"),dse";
    let (registry, mut rng, mut refused) = (registry(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let mut text: Vec<char> = original.chars().collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..text.len());
            let end = (at + rng.usize(..4)).min(text.len());
            text.splice(
                at..end,
                rng.choice(['(', ')', '<', '>', ',', '=', '\\', '\'', '"', '-', '\u{a0}', '∞']),
            );
        }
        if let Err(error) = Pipeline::parse(&String::from_iter(&text), &registry) {
            assert!(error.position.unwrap().column as usize <= text.len() + 1);
            refused += 1;
        }
    }
    assert!((1..20_000).contains(&refused));
}
