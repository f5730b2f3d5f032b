//! The sections on generated programs.

use std::fs;
use std::path::PathBuf;

use clap::ValueEnum;
use quad_tests::shapes::{Shape, to_c};

use crate::measure::{Process, process};
use crate::{Bench, Result, table};

const LLVM_CLASSIC: &str = "-passes=mem2reg,early-cse,gvn,dse,adce";
/// Making the peer's input is not measured, and may take longer than what is.
const PREPARATION_SECONDS: u32 = 600;

fn name(shape: Shape) -> String {
    shape.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl Bench {
    fn shapes(&self, shapes: &[Shape]) -> Vec<Shape> {
        shapes.iter().copied().filter(|&shape| name(shape).contains(&self.options.only)).collect()
    }

    /// The size at which peers are compared.
    pub fn large(&self) -> usize {
        if self.options.quick { 2_000 } else { 100_000 }
    }

    pub fn quad_file(&self, shape: Shape, quads: usize) -> Result<PathBuf> {
        let path = self.file(&format!("{}-{quads}.quad", name(shape)));
        if !path.exists() {
            fs::write(&path, quad_ir::text::print(&shape.build(quads)))?;
        }
        Ok(path)
    }

    /// Bitcode straight from clang, without the `optnone` that would make `opt` skip it.
    fn bitcode(&self, shape: Shape) -> Result<PathBuf> {
        let (source, bitcode) = (self.file("shape.c"), self.file(&format!("{}.bc", name(shape))));
        if !bitcode.exists() {
            fs::write(&source, to_c(&shape.build(self.large())))?;
            let flags = ["-w", "-O0", "-Xclang", "-disable-O0-optnone", "-emit-llvm", "-c"];
            process![self.options.clang, source, "-o", bitcode].with(flags).output(PREPARATION_SECONDS)?;
        }
        Ok(bitcode)
    }

    /// A table of `quad opt FLAGS` against the process that `peer` gives for a shape's bitcode.
    fn against_opt(
        &self,
        title: &str,
        shapes: &[Shape],
        flags: &[&str],
        peer: impl Fn(PathBuf) -> Result<Process>,
    ) -> Result<()> {
        table::start(
            &format!("{title}, {} quads", self.large()),
            &format!("shape | {}", table::versus_columns("opt")),
        );
        for shape in self.shapes(shapes) {
            let ours =
                self.measure(&process![self.quad, "opt", self.quad_file(shape, self.large())?].with(flags))?;
            table::row(&name(shape), table::versus(ours, self.measure(&peer(self.bitcode(shape)?)?)?));
        }
        Ok(())
    }
}

pub fn classic(bench: &Bench) -> Result<()> {
    let shapes = [Shape::Straight, Shape::Diamonds, Shape::Nested, Shape::Irreducible, Shape::FarJumps];
    let title = format!("`-p 'fix(cse,copy-prop,dse)'` against `opt {LLVM_CLASSIC}`");
    bench.against_opt(&title, &shapes, &["-p", "fix(cse,copy-prop,dse)"], |bitcode| {
        Ok(process![bench.options.opt, LLVM_CLASSIC, bitcode, "-o", "-"])
    })
}

pub fn against_llvm(bench: &Bench) -> Result<()> {
    let opt = &bench.options.opt;
    bench.against_opt("`-O2` against `opt -O2`", Shape::value_variants(), &["-O2"], |bitcode| {
        Ok(process![opt, "-O2", bitcode, "-o", "-"])
    })?;
    // In registers, and in shapes that need few phis, LLVM's text has about a line for each of our quads.
    let shapes = [Shape::Straight, Shape::Diamonds, Shape::Loops, Shape::Functions];
    bench.against_opt("Reading and printing: `-O0` against `opt -S`", &shapes, &["-O0"], |bitcode| {
        let text = bench.file("shape.ll");
        process![opt, "-passes=mem2reg", "-S", bitcode, "-o", text].output(PREPARATION_SECONDS)?;
        Ok(process![opt, "-S", text])
    })
}

pub fn scale(bench: &Bench) -> Result<()> {
    let sizes = [bench.large() / 10, bench.large(), bench.large() * 10];
    let [small, medium, large] = sizes;
    for level in ["-O0", "-O1", "-O2", "-Os"] {
        let columns = format!(
            "shape | {small} quads | {medium} | {large} | time growth | memory at {large} | memory growth"
        );
        table::start(&format!("Growth at `{level}`, for each tenfold step"), &columns);
        for shape in bench.shapes(Shape::value_variants()) {
            let measure =
                |&quads| bench.measure(&process![bench.quad, "opt", level, bench.quad_file(shape, quads)?]);
            let usages = sizes.iter().map(measure).collect::<Result<Vec<_>>>()?;
            let growth = |figure| {
                usages.windows(2).map(|pair| pair[1].over(pair[0], figure)).collect::<Vec<_>>().join(", ")
            };
            let rest = [growth(|it| it.seconds), usages[2].memory(), growth(|it| it.megabytes)];
            table::row(&name(shape), usages.iter().map(|usage| usage.time()).chain(rest));
        }
    }
    Ok(())
}
