//! The generator's programs are well formed, varied and long-lived.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use quad_driver::behaviour;
use quad_driver::fuzz::{Feature, Features, generate, invocations};
use quad_ir::interp::{Outcome, Step};
use quad_ir::{Callee, Handles, OnFailure, Op, Operator, text, verify};

fn assert_verifies(seed: u64, features: Features) {
    let module = generate(seed, features);
    if let Err(errors) = verify(&module) {
        panic!("seed {seed} with {features:?}: {}\n{}", errors[0], text::print(&module));
    }
}

#[test]
fn programs_verify_under_any_features() {
    for seed in 0..3000 {
        assert_verifies(seed, Features::ALL);
        let mut rng = fastrand::Rng::with_seed(seed);
        let some: Vec<_> = Feature::ALL.iter().map(|&(feature, ..)| feature).filter(|_| rng.bool()).collect();
        assert_verifies(seed, Features::of(&some));
    }
}

#[test]
fn a_seed_always_gives_the_same_program() {
    let program = |seed| text::print(&generate(seed, Features::ALL));
    assert_eq!(program(7), program(7));
    assert_ne!(program(7), program(8));
}

#[test]
fn every_operator_is_generated() {
    let mut missing: HashSet<Operator> = Operator::ALL.iter().copied().collect();
    for module in (0..3000).map(|seed| generate(seed, Features::ALL)) {
        for quad in module.functions().flat_map(|(_, func)| func.all_quads()) {
            if let Op::Compute(operator) = quad.op {
                missing.remove(&operator);
            }
        }
    }
    assert_eq!(missing, HashSet::new());
}

#[test]
fn most_runs_return_and_some_end_in_each_other_way() {
    const CASES: u64 = 4000;
    let mut endings: BTreeMap<&str, u64> = BTreeMap::new();
    let mut executed = 0;
    for seed in 0..CASES {
        let module = generate(seed, Features::ALL);
        let main = invocations(&module, seed).pop().expect("there is a `main`");
        let run = behaviour::run(&module, &main);
        let ending = match run.outcome {
            Outcome::Returned(_) => "return",
            Outcome::Trapped(_) => "trap",
            Outcome::Threw(_) => "throw",
            Outcome::Exited(_) => "exit",
            Outcome::LimitReached(_) => "limit",
            Outcome::Faulted(_) => "fault",
            other => panic!("seed {seed}: {other}"),
        };
        executed += if ending == "return" { run.executed } else { 0 };
        *endings.entry(ending).or_default() += 1;
    }
    assert!(endings["return"] > CASES * 3 / 4, "{endings:?}");
    assert!(endings.get("fault").is_none_or(|&faults| faults < CASES / 50), "{endings:?}");
    assert!(
        ["trap", "throw", "exit", "limit"].iter().all(|ending| endings.contains_key(ending)),
        "{endings:?}"
    );
    assert!(executed / CASES > 100, "{executed} quads in all");
}

#[test]
fn programs_with_objects_and_exceptions_run_every_kind_of_quad_and_never_fault() {
    const CASES: u64 = 1500;
    let features = "no-memory,no-unset".parse().unwrap();
    let (mut seen, mut returned) = (BTreeSet::new(), 0);
    for seed in 0..CASES {
        assert_verifies(seed, features);
        let module = generate(seed, features);
        for call in invocations(&module, seed) {
            let mut hook = |step: &Step<'_>| {
                seen.insert(match module.body(step.func).unwrap().op(step.quad) {
                    Op::New(_) => "new",
                    Op::NewArray(..) => "new array",
                    Op::GetField(_) => "get field",
                    Op::SetField(_) => "set field",
                    Op::GetElement(member) if member.signed => "get signed element",
                    Op::SetElement(_) => "set element",
                    Op::Length(_) => "length",
                    Op::Test(_) => "test",
                    Op::Cast(_, OnFailure::Fault) => "unchecked cast",
                    Op::Call(Callee::Ref(it)) if module.decls.signatures[it].declared.is_some() => {
                        "virtual call"
                    }
                    Op::Throw(tag, _) => {
                        if tag.is_some() {
                            "throw tag"
                        } else {
                            "throw value"
                        }
                    }
                    Op::Caught(Handles::Any) => "caught anything",
                    Op::Caught(Handles::Tag(_)) => "caught tag",
                    Op::Caught(Handles::Instance(_)) => "caught object",
                    _ => "other",
                });
            };
            let outcome = behaviour::run_with_hook(&module, &call, &mut hook).outcome;
            let is_sound = !matches!(outcome, Outcome::Faulted(_) | Outcome::BadArguments(_));
            assert!(is_sound, "seed {seed}, `{}`: {outcome}", call.function);
            returned += u64::from(call.function == "main" && matches!(outcome, Outcome::Returned(_)));
        }
    }
    assert_eq!(seen.len(), 16, "{seen:?}");
    assert!(returned > CASES * 2 / 3, "{returned} runs returned");
}
