//! WebAssembly's two targets, which fall back on the input's code rather than pass a limit or bloat a module.

use quad_passes::Goal;
use quad_wasm::command::lower;

use super::table::{GuardedWrite, Target};
use super::{Format, Source, WriteOptions};

pub(super) const BINARY: Target = Target {
    read: |source, _| quad_wasm::read(source.bytes()),
    write: Some(|module, options| quad_wasm::write(&*lower(module)?, &convert(options))),
    costs: quad_wasm::costs,
    guard: |source| guard(source, Format::Wasm),
};

pub(super) const TEXT: Target = Target {
    read: |source, _| quad_wasm::read_text(source.as_str()),
    write: Some(|module, options| {
        Ok(quad_wasm::write_text(&*lower(module)?, &convert(options))?.into_bytes())
    }),
    guard: |source| guard(source, Format::Wat),
    ..BINARY
};

fn convert(options: WriteOptions) -> quad_wasm::WriteOptions {
    quad_wasm::WriteOptions {
        strip: options.strip,
        small: options.goal == Goal::Size,
        closed_world: options.closed_world,
    }
}

fn guard(source: &Source, output: Format) -> Option<GuardedWrite> {
    let is_wasm = [Format::Wasm, Format::Wat].contains(&source.format());
    let fallback = is_wasm.then(|| quad_wasm::Fallback::new(source.bytes(), output.is_text()))?;
    let are_binaries = [source.format(), output] == [Format::Wasm; 2];
    Some(Box::new(move |module, options, retry| {
        let (options, input) = (convert(options), || Some((retry.input)()?.bytes().to_vec()));
        let written = fallback.write(module, &options, input, retry.optimise, retry.warnings)?;
        match (retry.only_shrinks && are_binaries).then(retry.input).flatten() {
            Some(input) => quad_wasm::no_larger(input.bytes(), written, &options),
            None => Ok(written),
        }
    }))
}
