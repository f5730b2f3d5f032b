//! Any flow graph, with any lists of handlers, is written in both forms so that it does what the interpreter does.

use quad_ir::interp::{Interpreter, Outcome, Value};
use quad_ir::{CustomSection, Export, Item, Module, text};
use quad_wasm::WriteOptions;

use super::driver::{Driver, Interface};
use super::session::{Engine, Session, digest};

/// `risk` throws one time in three. `main` runs `graph` several times, and gives a digest of the ways that it took.
const FRAME: &str = "
tag A(int)
tag B(int)
tag C(int, int)
global @trace: int = 0
global @fuel: int = 0

func note(x: int) -> int {
    t = @trace
    t = t * 31
    t = t + x
    @trace = t
    t = t >> 7
    t = t & 1023
    return t
}

func risk(x: int) -> int {
    t = call note(x)
    k = t % 9
    if k == 0 goto a
    if k == 1 goto b
    if k == 2 goto c
    return t
a:
    throw A(t)
b:
    throw B(t)
c:
    throw C(t, x)
}

export func main() -> int {
    i = 0
again:
    @fuel = 40
    r = call graph(i) catch a, other
    goto done
a:
    r = caught A
    goto done
other:
    r = 77
done:
    call note(r)
    i = i + 1
    if i < 12 goto again
    t = @trace
    return t
}
";

#[test]
#[ignore = "needs V8"]
fn graphs_behave_as_in_the_interpreter() {
    let (mut session, mut cases, mut refused) = (Session::default(), Vec::new(), 0);
    session.reset();
    for seed in crate::seeds() {
        let source = generate(seed);
        let mut module = text::parse(&source).unwrap_or_else(|errors| panic!("{errors:?}\n{source}"));
        let item = Item::Func(module.decls.function_named("main").unwrap());
        module.decls.exports.push(Export { name: "main".into(), item });
        let expected = format!("ok {}", digest([interpret(&module)]));
        for features in ["exnref", "legacy-exceptions"] {
            module.decls.custom_sections =
                vec![CustomSection { name: "quad.features".into(), bytes: features.into() }];
            match quad_wasm::write(&module, &WriteOptions { small: seed % 2 == 0, ..WriteOptions::default() })
            {
                Ok(binary) => cases.push((seed, features, expected.clone(), plan(&mut session, &binary))),
                Err(errors) if features != "exnref" && errors[0].message.contains("legacy") => refused += 1,
                Err(errors) => panic!("{errors:?}\n{source}"),
            }
        }
    }
    let answers = session.run(Engine::V8);
    println!("{} graphs were run, and the legacy form could not express {refused}", cases.len());
    assert!(refused < cases.len() / 8);
    for (seed, features, expected, [compiled, run]) in cases {
        assert_eq!(
            [&answers[compiled], &answers[run]],
            ["ok", &expected],
            "seed {seed} with {features}:\n{}",
            generate(seed)
        );
    }
}

fn interpret(module: &Module) -> i64 {
    let run = Interpreter::new(module).run(module.decls.function_named("main").unwrap(), &[]);
    match &run.outcome {
        Outcome::Returned(values) if let [Some(Value::Const(it))] = values[..] => (it.bits() as u32).into(),
        other => panic!("{other}"),
    }
}

fn plan(session: &mut Session, binary: &[u8]) -> [usize; 2] {
    let interface = Interface::of(binary);
    let mut driver = Driver::new(&interface, |_| true);
    let main = driver.call("main", Vec::new());
    driver.step(main);
    session.compile("driver", &driver.finish());
    let compiled = session.compile("subject", binary);
    session.instantiate("subject", "subject");
    [compiled, session.drive()]
}

fn generate(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let (count, backward_odds) = (random.usize(2..14), [0, 1, 4][random.usize(..3)]);
    let is_handler: Vec<_> = (0..count).map(|block| block > 0 && random.u8(..5) < 2).collect();
    let mut code = String::from("func graph(x: int) -> int {\ny = 1\n");
    let mut latest = String::new();
    for block in 0..count {
        if is_handler[block] && backward_odds == 0 {
            latest.clear();
        }
        let mut pick = |wants_handler: bool| {
            let first = if random.u8(..10) < backward_odds { 0 } else { block + 1 };
            let fitting: Vec<_> = (first..count).filter(|&it| is_handler[it] == wants_handler).collect();
            random.choice(fitting).map(|it| format!("b{it}"))
        };
        let [next, other] = [(); 2].map(|()| pick(false).unwrap_or("out".into()));
        let handlers: Vec<_> = (0..3).filter_map(|_| pick(true)).collect();
        // Neighbours often have the same handlers, as they do in real code.
        let mut catch = || {
            match random.usize(..8).checked_sub(4).map(|length| &handlers[..length.min(handlers.len())]) {
                None => {}
                Some([]) => latest.clear(),
                Some(list) => latest = format!("catch {}", list.join(", ")),
            }
            latest.clone()
        };
        let [first, second] = [catch(), catch()];
        let rethrows = is_handler[block] && random.u8(..4) == 0;
        let exception = if rethrows { format!("e{block}") } else { String::new() };
        let (payload, tag) = [("x", "A"), ("y", "B"), ("x, y", "C"), ("", "any")][random.usize(..4)];
        let defs =
            [payload, &exception].into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(", ");
        code += &format!("b{block}:\n");
        if is_handler[block] {
            code += &format!("{defs} {} caught {tag}\n", if defs.is_empty() { "" } else { "=" });
        }
        if backward_odds > 0 {
            code += "f = @fuel\nf = f - 1\n@fuel = f\nif f < 0 goto out\n";
        }
        code += &match random.u8(..5) {
            0 => format!("x = x + {block}\n"),
            1 => format!("t = call note(x) {first}\ny = t\n"),
            2 => format!("u = call risk(y)\nt = call risk(u) {first}\nx = t - y\n"),
            _ => format!("y = y + 100000\nt = call risk(x) {first}\ny = y + t\n"),
        };
        code += &match random.u8(..8) {
            _ if rethrows => format!("if y < 100500 goto {next}\nthrow {exception} {second}\n"),
            0 => format!("throw A(y) {second}\n"),
            1 => "t = call risk(y)\nreturn t\n".to_owned(),
            2 | 3 => format!("goto {next}\n"),
            4 => format!("t = call risk(y)\nif t < 500 goto {next}\ngoto {other}\n"),
            _ => format!("t = call note(y)\nif t < 500 goto {next}\ngoto {other}\n"),
        };
    }
    format!("{FRAME}\n{code}out:\nx = x + y\nreturn x\n}}\n")
}
