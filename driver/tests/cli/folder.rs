//! A scratch folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub const QUAD: &str = env!("CARGO_BIN_EXE_quad");

/// Small files for the names that the manual uses.
pub const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/samples");

/// `y` is redundant, and `dead` is dead.
pub const PROGRAM: &str = "\
func main(a: int, b: int) {
    x = a + b
    y = a + b
    dead = x * 2
    print x, y
}
";

pub struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Folder {
    /// A folder that holds [`PROGRAM`] as `p.quad`.
    pub fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("p.quad", PROGRAM);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Copies a file of [`SAMPLES`] to `name`.
    pub fn add_sample(&self, sample: &str, name: &str) {
        self.write(name, fs::read(format!("{SAMPLES}/{sample}")).unwrap());
    }

    pub fn file_count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    /// Runs `quad` with the words of `line`.
    pub fn quad(&self, line: &str) -> Ran {
        self.run(Command::new(QUAD).args(shlex::split(line).unwrap()))
    }

    /// Runs a shell script in which `$QUAD` is the binary.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Ran {
        self.run(Command::new("sh").args(["-c", script]).env("QUAD", QUAD))
    }

    fn run(&self, command: &mut Command) -> Ran {
        let output =
            command.current_dir(&self.0).env_remove("CLICOLOR_FORCE").stdin(Stdio::null()).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { status: output.status.code(), out, err }
    }
}

impl Ran {
    /// Asserts success, and gives standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.out
    }

    /// Asserts the exit status, and that each of `parts` was printed.
    #[track_caller]
    pub fn ends(self, status: i32, parts: &[&str]) -> Ran {
        assert_eq!(self.status, Some(status), "{self:#?}");
        for part in parts {
            assert!(
                self.out.contains(part) || self.err.contains(part),
                "no {part:?} in\n{}{}",
                self.out,
                self.err
            );
        }
        self
    }
}
