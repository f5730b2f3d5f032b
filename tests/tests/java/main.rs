//! Reading Java. The compiled fixtures, and how to rebuild them, are in `fixtures/java`.

mod archives;
mod assembled;
mod command;
mod damage;
mod heap;
mod linking;
mod numeric;
mod shapes;

use std::io::{Cursor, Read, Write};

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

/// The class file `entry` of the fixtures.
fn fixture(entry: &str) -> Vec<u8> {
    let (mut zip, mut bytes) = (zip::ZipArchive::new(Cursor::new(JAR)).unwrap(), Vec::new());
    zip.by_name(entry).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

fn jar(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn optimised(mut module: Module, pipeline: &str) -> Module {
    let pipeline = Pipeline::parse(pipeline, &Registry::builtin()).unwrap();
    pipeline.run(&mut module, RunOptions { verify_each: true, ..RunOptions::default() }).unwrap();
    module
}
