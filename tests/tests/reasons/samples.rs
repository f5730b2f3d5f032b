//! The programs: random ones, those in `testdata/`, and a few that are built to meet a limit.
//!
//! A reason that random programs seldom get needs a file in `testdata/` that leads to it.

use std::path::Path;

use quad_driver::fuzz::{Features, generate};
use quad_driver::test::find;
use quad_ir::text;
use quad_passes::{Costs, Settings};

/// Each program's name, its text with one quad on each line, and the settings for it.
pub fn all() -> Vec<(String, String, Settings)> {
    let stack_machine = quad_wasm::costs(&quad_ir::Module::default());
    let targets = [Costs::default(), stack_machine, quad_bril::costs()].map(|costs| Settings {
        costs,
        explain: true,
        // The stack machine stands for WebAssembly, whose toolchains make this promise.
        closed_world: costs.bytes.is_some(),
        ..Settings::default()
    });
    let cases = std::env::var("QUAD_REASON_CASES").map_or(100, |cases| cases.parse().unwrap());
    let random = |seed: u64| {
        let settings =
            Settings { budget_ceiling: (seed % 10 == 9).then_some(3), ..targets[seed as usize % 3] };
        (seed.to_string(), text::print(&generate(seed, Features::ALL)), settings)
    };
    let mut samples: Vec<_> = (0..cases).map(random).collect();

    let files = find(&Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("testdata")).unwrap();
    let read = |file: &std::path::PathBuf| {
        let module = text::parse(&std::fs::read_to_string(file).ok()?).ok()?;
        Some((file.file_stem()?.to_str()?.to_owned(), module))
    };
    let built =
        built().into_iter().map(|(name, source)| (name.to_owned(), text::parse(&source).expect(name)));
    for (name, module) in files.iter().filter_map(read).chain(built) {
        samples.extend(targets.map(|settings| (name.clone(), text::print(&module), settings)));
    }
    samples
}

fn built() -> [(&'static str, String); 5] {
    let repeat = |count: usize, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let prints = repeat(410, |_| "print x\n".to_owned());
    let stores = repeat(65, |cell| format!("q[{cell}] = 0\n"));
    let loops = repeat(12, |id| format!("i = 0\nL{id}: print i\ni = i + 1\nif i < 20 goto L{id}\n"));
    let wrappers = repeat(16, |id| format!("func f{id}(x: int) {{\ncall f{}(x)\n}}\n", id + 1));
    let twice = "func main() {\ncall f0(1)\ncall f0(2)\n}\n";
    [
        ("far-source", format!("x = a + b\n{prints}y = a + b\n")),
        ("many-writes", format!("x = p[0]\nif c goto L\nprint x\nL: q = alloc(65)\n{stores}y = p[0]\n")),
        ("many-cells", format!("func main() {{\nq = alloc(65)\n{stores}free(q)\n}}\n")),
        ("many-loops", loops),
        ("many-wrappers", format!("{twice}{wrappers}func f16(x: int) {{\nprint x\n}}\n")),
    ]
}
