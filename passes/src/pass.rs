//! What a pass is.

use std::fmt::Display;
use std::str::FromStr;

use quad_ir::{Function, Module};

use crate::{Context, ModuleContext};

/// A transform of one function at a time. Functions go through it in parallel.
///
/// A pass does not say whether it changed anything, or which analyses still hold: the function records
/// its own edits.
pub trait FunctionPass: Clone + Send + Sync + 'static {
    /// Its name in a pipeline.
    const NAME: &'static str;
    /// What it does, in a line.
    const SUMMARY: &'static str;
    /// Whether a function can have more effects after this pass than before, as when it is instrumented.
    /// If not, the passes after it need not wait for new [`Summaries`](crate::analysis::Summaries).
    const MAY_ADD_EFFECTS: bool = true;

    /// Takes its options, as in `name<budget=40>`. Any that it leaves are reported to the user.
    fn configure(&mut self, _options: &mut Options) -> Result<(), String> {
        Ok(())
    }

    /// Transforms `func`.
    fn run(&self, func: &mut Function, cx: &mut Context<'_>);
}

/// A transform of the whole program.
pub trait ModulePass: Clone + Send + Sync + 'static {
    /// Its name in a pipeline.
    const NAME: &'static str;
    /// What it does, in a line.
    const SUMMARY: &'static str;

    /// Takes its options, as in `name<budget=40>`. Any that it leaves are reported to the user.
    fn configure(&mut self, _options: &mut Options) -> Result<(), String> {
        Ok(())
    }

    /// Transforms `module`. An error stops the pipeline and is shown to the user.
    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String>;
}

/// The options that a pipeline gives to one pass.
#[derive(Clone, Debug, Default)]
pub struct Options {
    given: Vec<(String, String)>,
    asked: Vec<&'static str>,
}

impl Options {
    /// Options from names and values. A bare `name` has the value `true`.
    pub fn new(given: Vec<(String, String)>) -> Options {
        Options { given, asked: Vec::new() }
    }

    /// Overwrites `setting` with the option `name`, if that was given.
    pub fn read<T: FromStr<Err: Display>>(
        &mut self,
        name: &'static str,
        setting: &mut T,
    ) -> Result<(), String> {
        self.asked.push(name);
        for (_, value) in self.given.extract_if(.., |(given, _)| given == name) {
            *setting =
                value.parse().map_err(|cause| format!("`{value}` is no value for `{name}`: {cause}"))?;
        }
        Ok(())
    }

    /// The first option that was given but not read.
    pub fn unread(&self) -> Option<&str> {
        self.given.first().map(|(name, _)| name.as_str())
    }

    /// The options that the pass tried to read.
    pub fn known(&self) -> &[&'static str] {
        &self.asked
    }
}
