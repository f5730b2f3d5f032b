//! Whole programs.

use std::path::Path;

use quad_driver::behaviour::Invocation;
use quad_driver::fuzz;
use quad_ir::Const;

use crate::host::{self, End};
use crate::{compile, matches_interpreter, output, parse};

fn check(source: &str, input: &[u8]) {
    let invocation = Invocation { input: input.to_vec(), ..Invocation::new("main", Vec::new()) };
    assert!(matches_interpreter(&parse(source), &invocation, source));
}

#[test]
fn the_examples_behave_the_same() {
    let mut compared = 0;
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "quad") {
            continue;
        }
        let module = parse(&std::fs::read_to_string(&path).unwrap());
        // `wasmi` has no GC, which records and arrays become.
        let can_run = !module.decls.is_fragment && module.decls.types.is_empty();
        let Some(main) = module.decls.function_named("main").filter(|_| can_run) else {
            continue;
        };
        let arguments = module.decls.signature(main).params.iter().map(|&ty| Const::from_bits(ty, 9).into());
        let invocation = Invocation {
            input: b"two words\nand more".to_vec(),
            ..Invocation::new("main", arguments.collect())
        };
        assert!(matches_interpreter(&module, &invocation, &path.to_string_lossy()), "{path:?}");
        compared += 1;
    }
    assert!(compared >= 4, "only {compared} examples have a `main`");
}

/// `QUAD_WASI_CASES` sets how many programs to try.
#[test]
fn random_programs_behave_the_same() {
    let cases = std::env::var("QUAD_WASI_CASES").map_or(200, |cases| cases.parse().unwrap());
    let mut compared = 0;
    for seed in 0..cases {
        let mut module = fuzz::generate(
            seed,
            "all,no-throws,no-objects,no-exceptions,no-fragments,no-endless".parse().unwrap(),
        );
        // With a list of exports, it would be taken for a module that needs no `_start`.
        module.decls.exports.clear();
        let Some(main) = module.decls.function_named("main") else { continue };
        let signature = module.decls.signature(main);
        if signature.params.iter().chain(&signature.results).all(|ty| !ty.is_nullable()) {
            for invocation in fuzz::invocations(&module, seed).iter().filter(|it| it.function == "main") {
                compared += u64::from(matches_interpreter(&module, invocation, &format!("seed {seed}")));
            }
        }
    }
    assert!(compared >= cases / 3, "only {compared} of {cases} programs were compared");
}

#[test]
fn half_a_line_is_written_before_the_program_ends() {
    for ending in ["", "trap", "zero = 0\n print 1 / zero", "call exit(259)", "x = 1e30\n y = int(x)"] {
        check(&format!("func main() {{\n call putchar('é')\n call putchar('!')\n {ending}\n}}"), b"");
    }
}

#[test]
fn long_input_and_output_pass_through() {
    let input: Vec<u8> = (0..=255).filter(|&byte| byte != b'\n').cycle().take(3000).collect();
    check(
        "func main() {\n next: c = call getchar()\n if c < 0 goto done\n call putchar(c)\n goto next\n done: }",
        &input,
    );
}

#[test]
fn references_to_two_objects_are_never_equal() {
    check(
        "func main() {
            p: ref<long> = alloc(1)
            q: ref<long> = alloc(1)
            i = -4
        next:
            print p + i == q, p + i == p, p + i
            i = i + 1
            if i < 5 goto next
            free(q)
            r: ref<long> = alloc(1)
            print q == r
        }",
        b"",
    );
}

#[test]
fn an_indirect_call_tells_a_bool_from_an_int() {
    check("func f(b: bool) { print b }\nfunc main() {\n p = func f\n call *p(true)\n call *p(1)\n}", b"");
}

#[test]
fn memory_grows_and_is_reused() {
    let source = "func main(rounds: int, cells: int) {
        next:
            p: ref<long> = alloc(cells)
            p[cells - 1] = long(rounds)
            last = p[cells - 1]
            free(p)
            rounds = rounds - 1
            if rounds > 0 goto next
            print last
        }";
    let binary = compile(&parse(source));
    let (end, world) = host::run(&binary, &["1000", "100000"], b"");
    assert_eq!((end, &world.output[..]), (End::Exited(0), &b"1\n"[..]));
    assert!((800_000..1_100_000).contains(&world.memory_bytes), "{}", world.memory_bytes);

    let (end, world) = host::run(&binary, &["1", "2000000000"], b"");
    assert_eq!((end, &world.errors[..]), (End::Trapped, &b"out of memory\n"[..]));
}

#[test]
fn only_the_runtime_that_is_used_is_linked() {
    let module = parse("func main() { print 42 }");
    let lowered = quad_wasm::command::lower(&module).unwrap();
    let has = |name: &str| lowered.decls.function_named(&format!("runtime.{name}")).is_some();
    assert!(has("print_long") && !has("print_double") && !has("allocate") && !has("fd_read"));
    assert_eq!(output(&compile(&module), &[]), "42\n");
}

#[test]
fn a_program_may_use_the_runtimes_names() {
    check(
        "global `runtime.unwritten`: int = 5\nfunc `runtime.flush`() { print @`runtime.unwritten` }\nfunc main() { call `runtime.flush`() }",
        b"",
    );
}

#[test]
fn a_library_exports_its_exported_functions_and_imports_its_externals() {
    let source =
        "extern func log(x: int)\nfunc hidden() { call log(1) }\nexport func shown() { call hidden() }";
    let module = wasmi::Module::new(&wasmi::Engine::default(), compile(&parse(source))).unwrap();
    assert!(module.exports().map(|export| export.name()).eq(["shown"]));
    assert!(module.imports().map(|import| (import.module(), import.name())).eq([("env", "log")]));
}

#[test]
fn what_has_no_command_is_refused() {
    for (source, cause) in
        [("x = a + b", "a fragment with inputs"), ("func main(p: ref) { }", "cannot take or return ref")]
    {
        let errors = quad_wasm::command::lower(&parse(source)).unwrap_err();
        assert!(errors[0].message.contains(cause), "{errors:?}");
    }
    assert_eq!(output(&compile(&parse("print 1 + 2")), &[]), "3\n");
}
