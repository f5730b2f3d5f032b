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
        let config =
            wasm_smith::Config { gc_enabled: false, max_memories: 2, min_funcs: 2, ..Default::default() };
        let wasm =
            wasm_smith::Module::new(config, &mut arbitrary::Unstructured::new(&bytes)).unwrap().to_bytes();
        let (module, _) = quad_wasm::read(&wasm).unwrap();
        assert_round_trips(&module);
        let (before, after) = (&module.decls, parse(&text::print(&module)).decls);
        assert_eq!(
            (&before.globals, &before.memories, &before.tables),
            (&after.globals, &after.memories, &after.tables)
        );
        assert_eq!((&before.segments, &before.exports), (&after.segments, &after.exports));
        assert_eq!((&before.custom_sections, before.start), (&after.custom_sections, after.start));
    }
}
