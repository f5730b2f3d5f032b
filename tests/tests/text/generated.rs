//! Random programs print and read back as themselves.

use quad_driver::fuzz::{Features, generate};
use quad_ir::text;

use crate::common::*;

#[test]
fn random_programs_round_trip() {
    for seed in 0..300 {
        let module = generate(seed, Features::ALL);
        assert_round_trips(&module);
        assert_formats(&text::print(&module), &module);
    }
}

#[test]
fn random_webassembly_loses_nothing() {
    for seed in 0..150 {
        let mut bytes = vec![0; 4096];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let config = wasm_smith::Config {
            gc_enabled: seed % 2 == 0,
            max_memories: 2,
            min_funcs: 2,
            ..Default::default()
        };
        let wasm =
            wasm_smith::Module::new(config, &mut arbitrary::Unstructured::new(&bytes)).unwrap().to_bytes();
        let (module, _) = quad_wasm::read(&wasm).unwrap();
        assert_round_trips(&module);
        let (before, after) = (&module.decls, parse(&text::print(&module)).decls);
        assert_eq!(
            described(&(&before.globals, &before.memories, &before.tables)),
            described(&(&after.globals, &after.memories, &after.tables))
        );
        assert_eq!(
            described(&(&before.segments, &before.exports)),
            described(&(&after.segments, &after.exports))
        );
        assert_eq!((before.types.len(), before.tags.len()), (after.types.len(), after.tags.len()));
        assert_eq!((&before.custom_sections, before.start), (&after.custom_sections, after.start));
    }
}

#[test]
fn threads_change_neither_the_module_nor_the_errors() {
    // Each function is the first to need some declaration, which a thread of its own numbers differently.
    let function = |number: usize| {
        let ty = ["int", "long", "float", "double"][number % 4];
        let first_use = match number % 7 {
            0 => format!("intrinsic op{}(x)", number % 5),
            1 => format!("call *f({})", vec!["x"; number % 3].join(", ")),
            2 if number > 20 => "call putchar('a')\ncall putchar(65)".to_owned(),
            3 if number > 10 => "f = func getchar".to_owned(),
            _ => "call exit(0)".to_owned(),
        };
        format!("func f{number}(x: {ty}, f: funcref) {{\n{}{first_use}\n}}\n", "x = x + x\n".repeat(500))
    };
    let source: String = (0..40).map(function).collect();
    let on = |threads, source: &str| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let module = text::parse(source)?;
            let ops: Vec<_> =
                module.functions().flat_map(|(_, it)| it.all_quads().map(|quad| quad.op)).collect();
            Ok::<_, Vec<_>>((format!("{:?}", module.decls), ops, text::print(&module)))
        })
    };
    assert!(on(4, &source).unwrap() == on(1, &source).unwrap());
    let broken = source.replace("call exit(0)", "call missing(0)");
    assert_eq!(on(4, &broken).unwrap_err(), on(1, &broken).unwrap_err());
}
