//! Reading Java. The compiled fixtures, and how to rebuild them, are in `fixtures/java`.

mod assembled;
mod command;
mod damage;
mod numeric;
mod shapes;

use quad_ir::Module;
use quad_passes::Registry;
use quad_passes::pipeline::{Pipeline, RunOptions};

const JAR: &[u8] = include_bytes!("../../fixtures/java/fixtures.jar");
const SHAPES: &[u8] = include_bytes!("../../fixtures/java/Shapes.class");

fn fixtures() -> Module {
    let (module, warnings) = quad_jvm::read_jar(JAR, u64::MAX).unwrap();
    assert_eq!(warnings, []);
    quad_ir::verify(&module).unwrap();
    module
}

fn optimised(mut module: Module, pipeline: &str) -> Module {
    let pipeline = Pipeline::parse(pipeline, &Registry::builtin()).unwrap();
    pipeline.run(&mut module, RunOptions { verify_each: true, ..RunOptions::default() }).unwrap();
    module
}
