//! Declares functions, globals and data, and finds them by name.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::constants::has_zero;
use crate::text::problem::{Problem, Problems};
use crate::text::syntax::{Cells, Code, Declaration, Declared, FunctionSyntax, Name, Tree};
use crate::text::words::{builtin_name, builtin_named};
use crate::{
    Builtin, Const, Data, DataId, Declarations, FuncId, Global, GlobalId, GlobalSource, Init, MemoryId,
    Origin, Signature, TableId, TagId, Type, TypeId,
};

pub(super) type Checked<T = ()> = Result<T, Problem>;

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    Global(GlobalId),
    Data(DataId),
}

#[derive(Clone)]
pub(super) struct Symbols<'a> {
    pub tree: &'a Tree<'a>,
    pub decls: Declarations,
    pub functions: FxHashMap<Name, FuncId>,
    pub symbols: FxHashMap<Name, Symbol>,
    pub memories: FxHashMap<&'a str, MemoryId>,
    pub tables: FxHashMap<&'a str, TableId>,
    pub tags: FxHashMap<Name, TagId>,
    /// The position of each field of each record.
    pub fields: FxHashMap<(TypeId, Name), u16>,
    /// How many tables have been given their first values.
    pub filled_tables: usize,
    /// The builtins that are in use. One that takes several types is there once for each signature.
    pub builtins: IndexMap<(Builtin, Signature), FuncId, FxBuildHasher>,
}

/// The signature of a builtin that is given values of these types.
pub(super) fn builtin_signature(builtin: Builtin, given: &[Type]) -> Signature {
    match builtin {
        Builtin::Getchar | Builtin::Read => Signature::new(Vec::new(), vec![Type::INT]),
        Builtin::Putchar => Signature::new(vec![given.first().copied().unwrap_or(Type::INT)], Vec::new()),
        Builtin::Exit => Signature::new(vec![Type::INT], Vec::new()),
        Builtin::Write => Signature::new(given.to_vec(), Vec::new()),
    }
}

impl<'a> Symbols<'a> {
    /// Gives `None` if the types are wrong, since everything else depends on them.
    pub fn new(tree: &'a Tree<'a>, problems: &mut Problems) -> Option<Symbols<'a>> {
        let mut symbols = Symbols {
            tree,
            decls: Declarations { is_fragment: tree.is_fragment, ..Declarations::default() },
            functions: FxHashMap::default(),
            symbols: FxHashMap::default(),
            memories: FxHashMap::default(),
            tables: FxHashMap::default(),
            tags: FxHashMap::default(),
            fields: FxHashMap::default(),
            filled_tables: 0,
            builtins: IndexMap::default(),
        };
        symbols.declare_types().map_err(|problem| problems.add(problem)).ok()?;
        if tree.is_fragment {
            symbols.decls.declare("main", Signature::default(), Origin::Defined);
        }
        // Values may refer to anything, so they wait until all names are known.
        for step in [Symbols::declare, Symbols::fill] {
            for declaration in &tree.declarations {
                step(&mut symbols, declaration).unwrap_or_else(|problem| problems.add(problem));
            }
        }
        Some(symbols)
    }

    fn declare(&mut self, declaration: &'a Declaration) -> Checked {
        let offset = declaration.span.start;
        let (name, symbol) = match &declaration.kind {
            Declared::Function(func) => return self.declare_function(func, offset),
            Declared::Tag { name, signature, import } => {
                return self.declare_tag(*name, signature, import, offset);
            }
            Declared::Global { name, ty, mutable, init, import } => {
                let ty = ty.or_else(|| self.natural_type(init.as_ref()?)).unwrap_or(Type::INT);
                let zero = GlobalSource::Defined(Init::Const(self.literal_for(Const::zero(ty))));
                let source = import.clone().map_or(zero, GlobalSource::Imported);
                let global = Global { name: self.tree.name(*name).to_owned(), ty, mutable: *mutable, source };
                (*name, Symbol::Global(self.decls.globals.push(global)))
            }
            Declared::Data { name, ty, cells } => {
                let ty = ty.unwrap_or_else(|| self.natural_reference(cells));
                let data = Data { name: self.tree.name(*name).to_owned(), ty, cells: Vec::new() };
                (*name, Symbol::Data(self.decls.data.push(data)))
            }
            _ => return self.declare_machine(declaration),
        };
        match self.symbols.insert(name, symbol) {
            Some(_) => Err(Problem::at(offset, format!("`@{}` is declared twice", self.tree.name(name)))),
            None => Ok(()),
        }
    }

    fn declare_function(&mut self, func: &FunctionSyntax, offset: u32) -> Checked {
        let name = self.tree.name(func.name);
        let signature = Signature {
            params: func.params.iter().map(|param| param.1.unwrap_or(Type::INT)).collect(),
            results: func.results.iter().map(|ty| ty.unwrap_or(Type::INT)).collect(),
            declared: func.declared,
        };
        let fits = self.check_declared(&signature, offset);
        let origin = match (&func.code, builtin_named(name)) {
            (Code::External(None), Some(builtin)) => return check_builtin(builtin, &signature, offset),
            (Code::External(import), _) => Origin::External(import.clone()),
            (Code::Untranslated(bytes), _) => Origin::Untranslated(bytes.clone()),
            (Code::Body(..), _) => Origin::Defined,
        };
        let id = self.decls.declare(name, signature, origin);
        self.decls.functions[id].exported = func.exported;
        if self.functions.insert(func.name, id).is_some() || self.tree.is_fragment && name == "main" {
            return Err(Problem::at(offset, format!("the function `{name}` is declared twice")));
        }
        fits
    }

    fn fill(&mut self, declaration: &'a Declaration) -> Checked {
        let offset = declaration.span.start;
        match &declaration.kind {
            Declared::Global { name, init: Some(value), .. } => {
                if let Symbol::Global(id) = self.symbols[name] {
                    self.decls.globals[id].source =
                        GlobalSource::Defined(self.init(value, self.decls.globals[id].ty)?);
                }
            }
            Declared::Global { ty: Some(ty), import: None, .. } if !has_zero(*ty) => {
                let problem = Problem::at(offset, "this global cannot be null, so it needs a value");
                return Err(problem.hint("give it one with `=`, or a type that has null, such as `Point?`"));
            }
            Declared::Data { name, cells, .. } => {
                if let Symbol::Data(id) = self.symbols[name] {
                    self.decls.data[id].cells = self.cells(cells, self.decls.data[id].ty, offset)?;
                }
            }
            _ => self.fill_machine(declaration)?,
        }
        Ok(())
    }

    fn natural_reference(&self, cells: &Cells) -> Type {
        let cell = match cells {
            Cells::Text(_) => Some(Type::CHAR),
            Cells::List(values) => {
                let mut types = values.iter().map(|value| self.natural_type(value));
                types.next().unwrap_or(Some(Type::INT)).filter(|&first| types.all(|ty| ty == Some(first)))
            }
        };
        cell.and_then(Type::reference).unwrap_or(Type::REF)
    }

    fn cells(&mut self, cells: &Cells, ty: Type, offset: u32) -> Checked<Vec<Const>> {
        if !ty.is_ref() {
            let ty = self.decls.type_name(ty);
            return Err(Problem::at(offset, format!("data has a ref type, not {ty}"))
                .hint(format!("write `ref<{ty}>`")));
        }
        let cell = ty.pointee();
        match (cells, cell) {
            (Cells::Text(text), None | Some(Type::CHAR)) => Ok(text.chars().map(Const::char).collect()),
            (Cells::Text(text), Some(ty @ (Type::INT | Type::LONG))) => {
                Ok(text.bytes().map(|byte| Const::integer(ty, byte.into())).collect())
            }
            (Cells::Text(_), Some(ty)) => Err(Problem::at(
                offset,
                format!("a string cannot fill cells of {}", self.decls.type_name(ty)),
            )),
            (Cells::List(values), _) => {
                let constant =
                    |value| match self.init(value, cell.or(self.natural_type(value)).unwrap_or(Type::INT)) {
                        Ok(Init::Const(constant)) => Ok(constant),
                        Ok(_) => Err(Problem::at(offset, "the cells of data are literals")),
                        Err(problem) => Err(problem),
                    };
                values.iter().map(constant).collect()
            }
        }
    }

    /// The builtin that `name` means, unless the text defines a function of that name.
    pub fn builtin(&self, name: Name) -> Option<Builtin> {
        builtin_named(self.tree.name(name)).filter(|_| !self.functions.contains_key(&name))
    }

    /// The declaration of a builtin that is given values of these types.
    pub fn use_builtin(&mut self, builtin: Builtin, given: &[Type]) -> FuncId {
        let key = (builtin, builtin_signature(builtin, given));
        if let Some(&id) = self.builtins.get(&key) {
            return id;
        }
        let (name, is_first) = (builtin_name(builtin), self.builtins.keys().all(|used| used.0 != builtin));
        let name = match builtin {
            _ if is_first => name.to_owned(),
            Builtin::Putchar => format!("{name}.{}", key.1.params[0]),
            _ => format!("{name}.{}", self.builtins.len()),
        };
        let id = self.decls.declare(&name, key.1.clone(), Origin::Builtin(builtin));
        self.builtins.insert(key, id);
        id
    }

    pub fn function(&mut self, name: Name, offset: u32) -> Checked<FuncId> {
        match (self.functions.get(&name), self.builtin(name)) {
            (Some(&id), _) => Ok(id),
            (_, Some(builtin)) => Ok(self.use_builtin(builtin, &[])),
            _ => Err(self.unknown_function(name, offset)),
        }
    }

    pub fn unknown_function(&self, name: Name, offset: u32) -> Problem {
        let name = self.tree.name(name);
        let known = self.decls.functions.values().map(|decl| decl.name.as_str());
        Problem::at(offset, format!("unknown function `{name}`"))
            .hint(format!("define it, or declare it with `extern func {name}(…)`"))
            .suggesting(name, known.chain(["putchar", "getchar", "exit"]))
    }

    pub fn symbol(&self, name: Name, offset: u32) -> Checked<Symbol> {
        self.symbols.get(&name).copied().ok_or_else(|| {
            let word = self.tree.name(name);
            let globals = self.decls.globals.values().map(|global| global.name.as_str());
            let problem = Problem::at(offset, format!("unknown global `@{word}`"));
            match self.functions.contains_key(&name) {
                true => problem.hint(format!("a reference to the function is `func {word}`")),
                false => problem
                    .hint(format!("declare it with `global {word}: int = 0`"))
                    .suggesting(word, globals.chain(self.decls.data.values().map(|data| data.name.as_str()))),
            }
        })
    }
}

/// Checks an `extern func` that names a builtin. C's `int putchar(int)` will do, if its result is not used.
fn check_builtin(builtin: Builtin, declared: &Signature, offset: u32) -> Checked {
    let fits = |operand| {
        let actual = builtin_signature(builtin, &[operand]);
        actual.params == declared.params
            && (actual.results == declared.results || declared.results == [Type::INT])
    };
    if fits(Type::INT) || fits(Type::CHAR) {
        return Ok(());
    }
    Err(Problem::at(offset, format!("`{}` is built in, with another signature", builtin_name(builtin)))
        .hint("the builtins are `putchar(int)` or `putchar(char)`, `getchar() -> int` and `exit(int)`"))
}
