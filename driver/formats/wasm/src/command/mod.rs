//! Compiles a `.quad` or Bril program to a module that a WebAssembly host can run.
//!
//! [`lower`] rewrites what WebAssembly lacks in terms of what it has, and the writer then encodes that.
//!
//! | The program has | It becomes |
//! |---|---|
//! | `main` | `_start`, which reads the arguments from the command line and prints the results |
//! | `print`, `putchar`, `getchar`, `exit`, `alloc`, `free` | Calls of the runtime |
//! | A `ref` | A `long` whose low half is an address in the runtime's memory |
//! | `data` | A segment of that memory |
//! | A `funcref` | An index into a table |
//!
//! The runtime is the `.quad` files in `runtime/`. Only the functions that are needed are linked, and they
//! are lowered like the program's own.

mod body;
mod entry;
mod layout;
mod link;

use std::borrow::Cow;

use quad_ir::{Declarations, Diagnostic, EntityRef, FuncId, Function, Module, Op, Origin};
use rayon::prelude::*;

use layout::{Cells, FunctionTable};
use link::Linker;

/// The state of lowering one module.
struct Lowering {
    module: Module,
    linker: Linker,
    cells: Cells,
    /// `None` if function references stay as they are.
    table: Option<FunctionTable>,
    /// How many of the functions are the program's own.
    own_functions: usize,
    /// Whether the program may leave half a line unwritten, which a trap would lose.
    has_partial_lines: bool,
}

/// Gives a module over machine types that behaves as `module` does, if that has no fault. A module that
/// is one already, and says what it exports, is given back as it is.
pub fn lower(module: &Module) -> Result<Cow<'_, Module>, Vec<Diagnostic>> {
    let is_hosted = is_hosted(&module.decls);
    if is_hosted && !needs_runtime(module) {
        return Ok(Cow::Borrowed(module));
    }
    if module.decls.memories.len() > u8::MAX.into() || module.decls.tables.len() > u16::MAX.into() {
        return Err(vec![Diagnostic::error("there is no room for the runtime's memory and table")]);
    }
    let lowering = Lowering {
        module: module.clone(),
        linker: Linker::default(),
        cells: Cells::default(),
        table: (!is_hosted).then(|| FunctionTable::new(module)).flatten(),
        own_functions: module.decls.functions.len(),
        has_partial_lines: false,
    };
    lowering.run(is_hosted).map(Cow::Owned).map_err(|error| vec![error])
}

/// Whether the module says for itself how a host enters it, as one that was WebAssembly does.
fn is_hosted(decls: &Declarations) -> bool {
    !decls.exports.is_empty() || decls.start.is_some() || !decls.custom_sections.is_empty()
}

fn needs_runtime(module: &Module) -> bool {
    let needs = |func: &Function| {
        func.regs().any(|reg| func.type_of(reg).is_ref()) || func.all_quads().any(|quad| quad.op == Op::Print)
    };
    module.decls.functions.values().any(|decl| matches!(decl.origin, Origin::Builtin(_)))
        || module.functions().collect::<Vec<_>>().par_iter().with_min_len(64).any(|(_, func)| needs(func))
}

impl Lowering {
    fn run(mut self, is_hosted: bool) -> Result<Module, Diagnostic> {
        if self.module.decls.is_fragment {
            self.enclose_fragment()?;
        }
        let is_command = !is_hosted && self.add_exports()?;
        for id in self.module.decls.functions.keys() {
            if let Origin::Builtin(builtin) = self.module.decls.functions[id].origin {
                self.define_builtin(id, builtin, is_command);
            }
        }
        // Lowering a function may link more of them.
        let mut next = 0;
        while next < self.module.decls.functions.len() {
            self.lower_function(FuncId::new(next))?;
            next += 1;
        }
        self.lower_declarations()?;
        Ok(self.module)
    }

    /// The runtime's function called `name`.
    fn runtime(&mut self, name: &str) -> FuncId {
        self.linker.function(&mut self.module, name)
    }
}
