//! Times `quad` beside its peers, as whole processes with their peak memory, and prints Markdown tables.
//!
//! It needs GNU `time` and `timeout`, and each section needs the peers that it names.

mod commands;
mod csmith;
mod generated;
mod measure;
mod table;
mod wasm;
mod worth;

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::{Parser, Subcommand, ValueEnum};
use quad_tests::shapes::{Shape, to_c};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times quad beside its peers
#[derive(Parser)]
#[command(
    after_help = "Example:\n  cargo run --release -p quad-tests --example bench -- run classic scale --quick"
)]
struct Cli {
    #[command(subcommand)]
    job: Job,
}

#[derive(Subcommand)]
enum Job {
    /// Measure, and print tables
    Run {
        /// What to measure [default: every section but `worth` whose inputs are given]
        sections: Vec<Section>,
        #[command(flatten)]
        options: Options,
    },
    /// Check that Csmith programs, through clang to WebAssembly, keep their checksums at every level
    Csmith {
        #[command(flatten)]
        campaign: csmith::Args,
        #[command(flatten)]
        options: Options,
    },
    /// Print a generated program, which runs as `main(x, 1)`
    Shape {
        shape: Shape,
        /// About how many quads it has
        quads: usize,
        /// Print it as C
        #[arg(long)]
        c: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Section {
    /// cse, copy-prop and dse against LLVM's equivalents
    Classic,
    /// Growth of time and memory, for every shape at every level
    Scale,
    /// -O2 against `opt -O2`, and -O0 against `opt -S`
    Llvm,
    /// Time and memory against wasm-opt; needs --corpus
    WasmSpeed,
    /// Size, fuel and behaviour against wasm-opt; needs --corpus
    WasmQuality,
    /// `quad run` against another Bril interpreter; needs --bril and --referee
    Interpreter,
    /// Every other command, on a small and a large input
    Commands,
    /// What each pass is worth when it is left out; needs --corpus, --measure, --bril and --referee
    Worth,
}

#[derive(clap::Args)]
struct Options {
    /// Use small inputs and one run each, to see that everything works
    #[arg(long)]
    quick: bool,
    /// Only the shapes and files whose names contain this
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// Give up on a process after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u32,
    /// A folder with .wasm files in it, or in its `programs` and `shipped`; those in `programs` can be run
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// A script that takes `--run FILE`, and prints JSON with the WASI command's "fuel" and "output"
    #[arg(long, value_name = "SCRIPT")]
    measure: Option<PathBuf>,
    /// A folder of .bril programs with `# ARGS:` lines
    #[arg(long, value_name = "DIR")]
    bril: Option<PathBuf>,
    /// An interpreter that takes `main`'s arguments, and Bril JSON on standard input
    #[arg(long, value_name = "SCRIPT")]
    referee: Option<PathBuf>,
    /// A .jar, to time the Java reader on
    #[arg(long, value_name = "FILE")]
    jar: Option<PathBuf>,
    /// The binary to measure [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    quad: Option<PathBuf>,
    /// Binaryen's optimiser
    #[arg(long, value_name = "PATH", default_value = "wasm-opt")]
    wasm_opt: PathBuf,
    /// LLVM's optimiser
    #[arg(long, value_name = "PATH", default_value = "opt-19")]
    opt: PathBuf,
    /// The C compiler
    #[arg(long, value_name = "PATH", default_value = "clang-19")]
    clang: PathBuf,
}

/// What every section works with.
struct Bench {
    options: Options,
    quad: PathBuf,
    scratch: tempfile::TempDir,
}

impl Bench {
    fn new(options: Options) -> Result<Bench> {
        let quad = options.quad.clone().map_or_else(build_quad, Ok)?;
        Ok(Bench { options, quad, scratch: tempfile::tempdir()? })
    }

    /// A path for a temporary file.
    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The files under `folder` with this extension that `--only` lets through, in order.
    fn files(&self, folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
        let (mut found, mut folders) = (Vec::new(), vec![folder.to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().map_err(|cause| format!("{}: {cause}", folder.display()))? {
                let path = entry?.path();
                if path.is_dir() {
                    folders.push(path);
                } else if path.extension().is_some_and(|it| it == extension)
                    && stem(&path).contains(&self.options.only)
                {
                    found.push(path);
                }
            }
        }
        found.sort();
        Ok(found)
    }

    fn run(&self, sections: &[Section]) -> Result<()> {
        let options = &self.options;
        let has_inputs = |section: &Section| match section {
            Section::WasmSpeed | Section::WasmQuality => options.corpus.is_some(),
            Section::Interpreter => options.bril.is_some() && options.referee.is_some(),
            Section::Worth => false,
            _ => true,
        };
        let all: Vec<Section> = Section::value_variants().iter().copied().filter(has_inputs).collect();
        for section in if sections.is_empty() { &all } else { sections } {
            match section {
                Section::Classic => generated::classic(self),
                Section::Scale => generated::scale(self),
                Section::Llvm => generated::against_llvm(self),
                Section::WasmSpeed => wasm::speed(self),
                Section::WasmQuality => wasm::quality(self),
                Section::Interpreter => commands::interpreter(self),
                Section::Commands => commands::every_command(self),
                Section::Worth => worth::leave_each_out(self),
            }?;
        }
        Ok(())
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn build_quad() -> Result<PathBuf> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../driver/Cargo.toml");
    if !Command::new(env!("CARGO"))
        .args(["build", "--release", "--manifest-path", manifest])
        .status()?
        .success()
    {
        return Err("`quad` did not build".into());
    }
    Ok(std::env::current_exe()?.ancestors().nth(3).ok_or("there is no target folder")?.join("release/quad"))
}

fn run(job: Job) -> Result<()> {
    match job {
        Job::Run { sections, options } => Bench::new(options)?.run(&sections),
        Job::Csmith { campaign, options } => campaign.run(&Bench::new(options)?),
        Job::Shape { shape, quads, c } => {
            let module = shape.build(quads);
            let text = if c { to_c(&module) } else { quad_ir::text::print(&module) };
            Ok(std::io::stdout().write_all(text.as_bytes())?)
        }
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse().job) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
