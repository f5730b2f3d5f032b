//! The warnings of `quad check`, against exact reaching definitions.

use quad_driver::fuzz::generate;
use quad_driver::{Session, Stream};
use quad_ir::{Cfg, Function, Names, text};
use quad_passes::Registry;
use quad_passes::dataflow::solve;
use quad_passes::textbook::ReachingDefs;

/// The name and line of the first read of each register that its unset state on entry reaches.
fn unset_reads(func: &Function) -> Vec<(String, u32)> {
    let (cfg, names) = (Cfg::new(func), Names::new(func, false));
    let solution = solve(ReachingDefs::new(func), func, &cfg);
    let mut reads: Vec<(String, u32)> = Vec::new();
    for block in func.blocks().filter(|&block| cfg.is_reachable(block)) {
        solution.replay(func, block, |quad, fact| {
            for reg in quad.uses().filter(|reg| !func.params().contains(reg)) {
                let is_unset = solution.analysis().reaching(fact, reg).any(|it| it.quad.is_none());
                if is_unset && reads.iter().all(|(name, _)| name != names.reg(reg)) {
                    reads.push((names.reg(reg).to_owned(), func.position(quad.id).unwrap().line.get()));
                }
            }
        });
    }
    reads
}

#[test]
fn a_register_gets_a_warning_exactly_if_it_may_be_unset() {
    let (registry, file) = (Registry::builtin(), tempfile::NamedTempFile::new().unwrap());
    let (mut warnings, mut catches) = (0, 0);
    for seed in 0..300 {
        let program = text::print(&generate(seed, "no-undef,no-fragments".parse().unwrap()));
        std::fs::write(file.path(), &program).unwrap();
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let mut session = Session::new(&registry, Stream::plain(&mut out), Stream::plain(&mut err));
        quad_driver::run(&mut session, &["check", file.path().to_str().unwrap()]).unwrap();
        let report = String::from_utf8(err).unwrap();
        let found = report.split("warning: `").skip(1).map(|warning| {
            let line = warning.lines().nth(1).unwrap().rsplit(':').nth(1).unwrap();
            (warning.split('`').next().unwrap().to_owned(), line.parse::<u32>().unwrap())
        });
        let module = text::parse(&program).unwrap();
        let expected: Vec<_> = module.functions().flat_map(|(_, func)| unset_reads(func)).collect();
        assert_eq!(found.collect::<Vec<_>>(), expected, "seed {seed}");
        warnings += expected.len();
        catches += program.matches(" catch ").count();
    }
    assert!(warnings > 20 && catches > 20, "{warnings} warnings, {catches} catches");
}
