//! What is written when the optimised code would be worse than the input's.
//!
//! Passes can keep more values live than an engine has locals, and the writer spends locals on values that the
//! input kept on the operand stack. The input's own code is known to fit, but cannot be spliced into the result,
//! whose signatures and indices have changed. So the input is read again with the culprits left untranslated,
//! which seals it, and is optimised again.

use std::borrow::Cow;

use quad_ir::{Diagnostic, FuncId, Module, Origin};
use rustc_hash::{FxHashMap, FxHashSet};
use wasmparser::{Parser, Payload};

use crate::read::{passed_through, read, read_with};
use crate::text;
use crate::write::{WriteOptions, write, write_observed};

type Diagnosed<T> = Result<T, Vec<Diagnostic>>;

/// Growth by this many bytes is never bloat.
const SLACK: usize = 256;
/// The bytes that a function may grow by for each quad that it gains, as by inlining.
const BYTES_PER_QUAD: usize = 16;
/// Leaving a caller alone can move the trouble into a callee that it had inlined, so one retry may not do.
const MOST_RETRIES: usize = 3;

/// Makes sure that a valid input gives a module that engines accept, and that is not bloated.
///
/// It may discard what passes did to a function, so it is only for passes that keep behaviour.
#[derive(Clone, Copy, Debug)]
pub struct Fallback {
    /// The size of the input's code section.
    code_size: usize,
    writes_text: bool,
}

impl Fallback {
    /// Measures the input, a binary or text, which need not be kept in memory afterwards. The output is a
    /// binary unless it `writes_text`.
    pub fn new(input: &[u8], writes_text: bool) -> Fallback {
        Fallback { code_size: binary(input).map_or(0, |binary| code_size(&binary)), writes_text }
    }

    /// Writes `module`, which `optimise` made from the input. If that goes badly, it asks for the `input` again
    /// and optimises less of it; a warning then says what was left out. `optimise` gives whether it succeeded.
    pub fn write(
        self,
        module: &Module,
        options: &WriteOptions,
        input: impl FnOnce() -> Option<Vec<u8>>,
        optimise: impl Fn(&mut Module) -> bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> Diagnosed<Vec<u8>> {
        let attempt = Attempt::new(module, options);
        let input = if self.excess(&attempt) == Some(0) { None } else { input() };
        let written = match input.as_deref().and_then(binary) {
            Some(input) => self.retry(module, attempt, options, &input, &optimise, warnings)?,
            None => attempt.binary?,
        };
        if self.writes_text { crate::print(&written).map(String::into_bytes) } else { Ok(written) }
    }

    fn retry(
        self,
        module: &Module,
        mut attempt: Attempt,
        options: &WriteOptions,
        input: &[u8],
        optimise: &dyn Fn(&mut Module) -> bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> Diagnosed<Vec<u8>> {
        let originals = measure(input)?;
        let cause = match &attempt.binary {
            Ok(_) => "otherwise the code grows by more than a tenth".to_owned(),
            Err(errors) => format!("otherwise {}", errors[0].message),
        };
        let mut warn =
            |kept| warnings.extend((kept > 0).then(|| passed_through(kept, originals.len(), &cause)));

        let (mut kept, mut retried) = (FxHashSet::default(), None);
        for retries in 0..=MOST_RETRIES {
            let culprits = self.culprits(&attempt, retried.as_ref().unwrap_or(module), &originals);
            if culprits.is_empty() {
                let Ok(binary) = attempt.binary else { break };
                warn(kept.len());
                return Ok(binary);
            } else if retries == MOST_RETRIES {
                break;
            }
            kept.extend(culprits);
            let module = retried.insert(read_with(input, &|name| !kept.contains(name))?.0);
            if !optimise(module) {
                break;
            }
            attempt = Attempt::new(module, options);
        }
        warn(originals.len());
        unchanged(input, options)
    }

    /// The bytes by which the code has grown past a tenth, if it could be written.
    fn excess(self, attempt: &Attempt) -> Option<usize> {
        Some(
            code_size(attempt.binary.as_ref().ok()?)
                .saturating_sub(self.code_size + self.code_size / 10 + SLACK),
        )
    }

    /// The functions that are past a limit, or else those that bloat the module.
    fn culprits(
        self,
        attempt: &Attempt,
        module: &Module,
        originals: &FxHashMap<String, Size>,
    ) -> Vec<String> {
        let (mut refused, mut grown, mut bloated, mut bloat) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for &(id, bytes) in &attempt.sizes {
            let Some((name, old)) = originals.get_key_value(&module.decls.functions[id].name) else {
                continue;
            };
            let Some(bytes) = bytes else {
                refused.push(name.clone());
                continue;
            };
            let allowed = old.bytes + old.bytes / 10;
            if bytes > allowed {
                grown.push(name.clone());
            }
            if bytes > allowed + quad_count(module, id).saturating_sub(old.quads) * BYTES_PER_QUAD {
                bloated.push(name.clone());
                bloat += bytes - old.bytes;
            }
        }
        let gained = module.quad_count().saturating_sub(originals.values().map(|old| old.quads).sum());
        match self.excess(attempt) {
            None | Some(0) => refused,
            // Some functions grew without gaining quads, and they explain much of the excess.
            Some(_) if bloat > self.code_size / 20 + SLACK => bloated,
            // The culprits were inlined: their callers gained quads, but the module did not.
            Some(excess) if excess > gained * BYTES_PER_QUAD => grown,
            // The pipeline asked for more code.
            Some(_) => Vec::new(),
        }
    }
}

/// The outcome of writing a module once.
struct Attempt {
    binary: Diagnosed<Vec<u8>>,
    /// The bytes of each function, or `None` if it is past a limit.
    sizes: Vec<(FuncId, Option<usize>)>,
}

impl Attempt {
    fn new(module: &Module, options: &WriteOptions) -> Attempt {
        let mut sizes = Vec::new();
        let binary = write_observed(module, options, &mut |id, bytes| sizes.push((id, bytes)));
        Attempt { binary, sizes }
    }
}

/// How large a function was in the input.
struct Size {
    bytes: usize,
    quads: usize,
}

/// The size of each function, by its name in the IR. Passes keep names, though not identifiers.
fn measure(input: &[u8]) -> Diagnosed<FxHashMap<String, Size>> {
    let (translated, copied) = (read(input)?.0, read_with(input, &|_| false)?.0);
    let sizes = copied.decls.functions.iter().filter_map(|(id, decl)| {
        let Origin::Untranslated(bytes) = &decl.origin else { return None };
        Some((decl.name.clone(), Size { bytes: bytes.len(), quads: quad_count(&translated, id) }))
    });
    Ok(sizes.collect())
}

fn quad_count(module: &Module, id: FuncId) -> usize {
    module.body(id).map_or(0, |func| func.quad_count())
}

/// Gives `output`, unless its code section is larger than that of the `input` which it was made from. Then
/// gives the input with its code unchanged. This is for a pipeline that only meant to make the code smaller.
pub fn no_larger(input: &[u8], output: Vec<u8>, options: &WriteOptions) -> Diagnosed<Vec<u8>> {
    if code_size(&output) <= code_size(input) { Ok(output) } else { unchanged(input, options) }
}

/// The input with every function as it came.
fn unchanged(input: &[u8], options: &WriteOptions) -> Diagnosed<Vec<u8>> {
    write(&read_with(input, &|_| false)?.0, options)
}

fn binary(input: &[u8]) -> Option<Cow<'_, [u8]>> {
    if Parser::is_core_wasm(input) {
        return Some(input.into());
    }
    text::assemble(str::from_utf8(input).ok()?).ok().map(Cow::Owned)
}

fn code_size(binary: &[u8]) -> usize {
    let size = Parser::new(0).parse_all(binary).find_map(|payload| match payload {
        Ok(Payload::CodeSectionStart { size, .. }) => Some(size as usize),
        _ => None,
    });
    size.unwrap_or(0)
}
