//! Checks a parsed program and turns it into quads, one for each instruction.
//!
//! Types, arities and the names of labels and functions are checked here. What depends on the path
//! taken is left to the run: reading a variable that nothing defines, or leaving a function without its
//! result, reads a register that is never set. For the result, that register has no name.

use quad_ir::{
    Block, Builder, Callee, Const, Declarations, Diagnostic, FuncId, Function, Intrinsic, Module, Op,
    Operand, Operator, Origin, Position, Reg, Signature, Type,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::phi::{self, Phi};
use super::syntax::{Func, Instr, Item, MAX_ERRORS, unsupported};
use super::{Read, literal};
use crate::opcodes::{OPCODES, Spelled};

type Checked<T = ()> = Result<T, Diagnostic>;

const OTHER_OPCODES: [&str; 17] = [
    "const", "id", "nop", "print", "call", "ret", "jmp", "br", "alloc", "free", "load", "store", "ptradd",
    "set", "get", "undef", "phi",
];

macro_rules! error {
    ($($message:tt)*) => { Diagnostic::error(format!($($message)*)) };
}

pub fn module(functions: &[Func<'_>]) -> Read {
    let mut module = Module::default();
    module.decls.must_free = true;
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    let has_bitcasts = functions
        .iter()
        .flat_map(|source| &source.items)
        .any(|item| matches!(item, Item::Instr(instr) if matches!(&*instr.op, "bits2float" | "float2bits")));
    let mut callees = FxHashMap::default();
    for source in functions {
        let params = source.params.iter().map(|&(_, ty)| ty).collect();
        let signature = Signature { params, results: source.result.into_iter().collect(), declared: None };
        let id = module.decls.declare(&source.name, signature, Origin::Defined);
        if *callees.entry(&*source.name).or_insert(id) != id {
            errors.push(error!("`@{}` is defined twice", source.name).at(source.position));
        }
    }
    for (id, source) in module.decls.functions.keys().zip(functions) {
        let mut func = Function::new();
        let (variables, shadows, labels, phis) = Default::default();
        Lowering {
            build: Builder::new(&mut func),
            source,
            decls: &mut module.decls,
            callees: &callees,
            has_bitcasts,
            variables,
            shadows,
            labels,
            phis,
            errors: &mut errors,
            warnings: &mut warnings,
        }
        .function();
        module.bodies[id] = Some(func);
    }
    errors.sort_by_key(|error| error.position);
    errors.truncate(MAX_ERRORS);
    if errors.is_empty() { Ok((module, warnings)) } else { Err(errors) }
}

struct Lowering<'a> {
    build: Builder<'a>,
    source: &'a Func<'a>,
    decls: &'a mut Declarations,
    callees: &'a FxHashMap<&'a str, FuncId>,
    has_bitcasts: bool,
    variables: FxHashMap<&'a str, Reg>,
    /// What `set` writes and `get` reads. As in Bril, a shadow has its variable's name.
    shadows: FxHashMap<&'a str, Reg>,
    labels: FxHashMap<&'a str, Block>,
    phis: Vec<Phi>,
    errors: &'a mut Vec<Diagnostic>,
    warnings: &'a mut Vec<Diagnostic>,
}

impl<'a> Lowering<'a> {
    fn function(mut self) {
        self.declare_all();
        for item in &self.source.items {
            if self.errors.len() >= MAX_ERRORS {
                return;
            }
            match item {
                Item::Label(label, position) => self.start_block(self.labels[&**label], *position),
                Item::Instr(instr) => {
                    self.build.position = Some(instr.position);
                    if self.build.func.is_terminated(self.build.block) {
                        self.build.block = self.build.func.add_block_after(self.build.block);
                    }
                    let outcome = self.instr(instr);
                    self.report(outcome, instr.position);
                }
            }
        }
        if !self.build.func.is_terminated(self.build.block) {
            self.return_nothing();
        }
        if !self.phis.is_empty() && self.errors.is_empty() {
            phi::lower(self.build.func, &self.phis);
        }
    }

    fn report(&mut self, outcome: Checked, position: Position) {
        self.errors.extend(outcome.err().map(|error| error.at(position)));
    }

    /// Makes the registers and the labelled blocks, which may be used above their definitions.
    fn declare_all(&mut self) {
        let source = self.source;
        self.build.position = Some(source.position);
        self.build.func.reserve(source.items.len() + 1, 0);
        let mut params = Vec::new();
        for (name, ty) in &source.params {
            if self.variables.contains_key(&**name) {
                self.report(Err(error!("two parameters are called `{name}`")), source.position);
            }
            params.push(self.variable(name, *ty));
        }
        self.build.func.set_params(params);
        for (index, item) in source.items.iter().enumerate() {
            match item {
                Item::Label(label, position) => {
                    let block = if index == 0 { self.build.block } else { self.build.func.add_block() };
                    self.build.func.set_label(block, label);
                    if self.labels.insert(label, block).is_some() {
                        self.report(Err(error!("`.{label}` is defined twice")), *position);
                    }
                }
                Item::Instr(Instr { dest: Some(dest), ty: Some(ty), .. }) => _ = self.variable(dest, *ty),
                Item::Instr(_) => {}
            }
        }
    }

    fn start_block(&mut self, block: Block, position: Position) {
        self.build.position = Some(position);
        if block != self.build.block && !self.build.func.is_terminated(self.build.block) {
            self.build.jump(block);
        }
        self.build.block = block;
    }

    /// The register of a variable. A new one gets the type `ty`.
    fn variable(&mut self, name: &'a str, ty: Type) -> Reg {
        *self.variables.entry(name).or_insert_with(|| named_reg(self.build.func, name, ty))
    }

    /// Reads a variable of any type.
    fn read_any(&mut self, name: &'a str, guess: Type) -> (Operand, Type) {
        let reg = match self.variables.get(name) {
            Some(&reg) => reg,
            // Each read of an undefined variable is apart, so that their types cannot clash.
            None => named_reg(self.build.func, name, guess),
        };
        (reg.into(), self.build.func.type_of(reg))
    }

    fn read(&mut self, name: &'a str, wanted: Type) -> Checked<Operand> {
        match self.read_any(name, wanted) {
            (operand, ty) if ty == wanted => Ok(operand),
            (_, ty) => Err(error!("`{name}` is {}, but {} is needed here", Spelled(ty), Spelled(wanted))),
        }
    }

    /// Reads a pointer, and gives the type of its cells.
    fn read_pointer(&mut self, name: &'a str, guess: Type) -> Checked<(Operand, Type)> {
        let (operand, ty) = self.read_any(name, guess.reference().unwrap_or(guess));
        let cell = ty
            .pointee()
            .ok_or_else(|| error!("`{name}` is {}, but a pointer is needed here", Spelled(ty)))?;
        Ok((operand, cell))
    }

    fn read_all(&mut self, instr: &'a Instr<'a>, types: &[Type]) -> Checked<SmallVec<[Operand; 4]>> {
        count(instr, "argument", instr.args.len(), types.len())?;
        instr.args.iter().zip(types).map(|(name, &ty)| self.read(name, ty)).collect()
    }

    fn label(&self, label: &str) -> Checked<Block> {
        let unknown = || error!("unknown label `.{label}`").suggesting(label, sorted_keys(&self.labels));
        self.labels.get(label).copied().ok_or_else(unknown)
    }

    /// The register that `instr` assigns, and its type.
    fn dest(&self, instr: &Instr<'_>) -> Checked<(Reg, Type)> {
        let name = instr.dest.as_deref().ok_or_else(|| error!("`{}` needs a destination", instr.op))?;
        let untyped =
            || error!("`{name}` has no type").with_hint(format!("write it as in `{name}: int = …`"));
        let reg = *self.variables.get(name).ok_or_else(untyped)?;
        match (instr.ty, self.build.func.type_of(reg)) {
            (Some(written), ty) if written != ty => {
                let error = error!("`{name}` is {} here, but {} above", Spelled(written), Spelled(ty));
                Err(error.with_hint("a variable has one type in its function"))
            }
            (_, ty) => Ok((reg, ty)),
        }
    }

    /// Appends a quad whose result, of type `result`, goes to the destination of `instr`.
    fn assign(&mut self, instr: &Instr<'_>, result: Type, op: Op, operands: &[Operand]) -> Checked {
        let (dest, ty) = self.dest(instr)?;
        if ty != result {
            return Err(error!("{} gives {}, not {}", subject(instr), Spelled(result), Spelled(ty)));
        }
        self.build.push(op, &[dest], operands);
        Ok(())
    }

    fn perform(&mut self, instr: &Instr<'_>, op: Op, operands: &[Operand]) -> Checked {
        if instr.dest.is_some() {
            return Err(error!("{} gives no value", subject(instr)));
        }
        self.build.push(op, &[], operands);
        Ok(())
    }

    fn instr(&mut self, instr: &'a Instr<'a>) -> Checked {
        match &*instr.op {
            "const" | "undef" => self.constant(instr),
            "id" => {
                let (_, ty) = self.dest(instr)?;
                self.read_all(instr, &[ty]).and_then(|source| self.assign(instr, ty, Op::Copy, &source))
            }
            "nop" => arguments(instr).map(|[]| ()),
            "print" => {
                let values: Vec<_> =
                    instr.args.iter().map(|name| self.read_any(name, Type::LONG).0).collect();
                self.perform(instr, Op::Print, &values)
            }
            "call" => self.call(instr),
            "ret" => self.ret(instr),
            "jmp" | "br" => self.branch(instr),
            "alloc" | "free" | "load" | "store" | "ptradd" => self.memory(instr),
            "set" | "get" => self.shadow(instr),
            "phi" => self.phi(instr),
            op @ ("speculate" | "commit" | "guard") => Err(unsupported("speculation", &format!("`{op}`"))),
            op => {
                let known = OPCODES.iter().map(|opcode| opcode.name).chain(OTHER_OPCODES);
                let unknown = || error!("unknown operation `{op}`").suggesting(op, known);
                let opcode = OPCODES.iter().find(|opcode| opcode.name == op).ok_or_else(unknown)?;
                let operands = self.read_all(instr, &[opcode.operand; 2][..opcode.operator.info().arity])?;
                self.assign(
                    instr,
                    opcode.operator.result_type(opcode.operand),
                    Op::Compute(opcode.operator),
                    &operands,
                )
            }
        }
    }

    fn constant(&mut self, instr: &'a Instr<'a>) -> Checked {
        let ([], (_, ty)) = (arguments(instr)?, self.dest(instr)?);
        let mut value = if instr.op == "undef" { Const::undef(ty) } else { literal::parse(instr, ty)? };
        if let Some(inexact) = literal::inexact(value, self.has_bitcasts) {
            if self.warnings.len() < MAX_ERRORS {
                self.warnings.push(inexact.warning.at(instr.position));
            }
            let Some(rounded) = inexact.rounded else {
                let opaque = self.decls.intrinsics.intern(Intrinsic::opaque(value.bits() as i64));
                return self.assign(instr, ty, Op::Intrinsic(opaque), &[]);
            };
            value = rounded;
        }
        let literal = self.build.literal(value);
        self.assign(instr, ty, Op::Copy, &[literal])
    }

    fn call(&mut self, instr: &'a Instr<'a>) -> Checked {
        let [name] = &instr.funcs[..] else { return Err(error!("`call` names one function")) };
        let unknown = || error!("unknown function `@{name}`").suggesting(name, sorted_keys(self.callees));
        let callee = *self.callees.get(&**name).ok_or_else(unknown)?;
        let (signature, op) = (self.decls.signature(callee), Op::Call(Callee::Direct(callee)));
        let (params, result) =
            (SmallVec::<[Type; 8]>::from_slice(&signature.params), signature.results.first().copied());
        let operands = self.read_all(instr, &params)?;
        match result {
            Some(result) if instr.dest.is_some() => self.assign(instr, result, op, &operands),
            _ => self.perform(instr, op, &operands),
        }
    }

    fn ret(&mut self, instr: &'a Instr<'a>) -> Checked {
        match self.source.result {
            _ if instr.args.is_empty() => self.return_nothing(),
            // Bril ignores what `main` returns.
            None if self.source.name == "main" => self.return_nothing(),
            None => return Err(error!("`@{}` has no result type, but returns a value", self.source.name)),
            Some(ty) => {
                return self.read_all(instr, &[ty]).and_then(|value| self.perform(instr, Op::Return, &value));
            }
        }
        Ok(())
    }

    fn return_nothing(&mut self) {
        let result = self.source.result.map(|ty| match &*self.source.name {
            "main" if !ty.is_ref() => self.build.literal(Const::zero(ty)),
            _ => self.build.func.add_reg(ty).into(),
        });
        self.build.ret(result.as_slice());
    }

    fn branch(&mut self, instr: &'a Instr<'a>) -> Checked {
        count(instr, "label", instr.labels.len(), if instr.op == "br" { 2 } else { 1 })?;
        let first = self.label(&instr.labels[0])?;
        let Some(second) = instr.labels.get(1) else {
            return arguments(instr).and_then(|[]| self.perform(instr, Op::Jump(first), &[]));
        };
        let op = Op::Branch { test: Operator::Ne, targets: [first, self.label(second)?] };
        let condition = self.read_all(instr, &[Type::BOOL])?[0];
        self.perform(instr, op, &[condition, Operand::bool(false)])
    }

    fn memory(&mut self, instr: &'a Instr<'a>) -> Checked {
        let here = Operand::long(0);
        match &*instr.op {
            "free" => {
                let [pointer] = arguments(instr)?;
                self.read_pointer(pointer, Type::LONG)
                    .and_then(|(pointer, _)| self.perform(instr, Op::Free, &[pointer]))
            }
            "load" => {
                let [pointer] = arguments(instr)?;
                let (pointer, cell) = self.read_pointer(pointer, self.dest(instr)?.1)?;
                self.assign(instr, cell, Op::Load, &[pointer, here])
            }
            "store" => {
                let [pointer, value] = arguments(instr)?;
                let guess = self.variables.get(value).map_or(Type::LONG, |&reg| self.build.func.type_of(reg));
                let (pointer, cell) = self.read_pointer(pointer, guess)?;
                self.read(value, cell)
                    .and_then(|value| self.perform(instr, Op::Store, &[pointer, here, value]))
            }
            op => {
                let (_, ty) = self.dest(instr)?;
                let (op, types) = match op {
                    _ if !ty.is_ref() => return Err(error!("`{op}` gives a pointer, not {}", Spelled(ty))),
                    "alloc" => (Op::Alloc, &[Type::LONG][..]),
                    _ => (Op::Compute(Operator::Offset), &[ty, Type::LONG][..]),
                };
                self.read_all(instr, types).and_then(|operands| self.assign(instr, ty, op, &operands))
            }
        }
    }

    fn shadow(&mut self, instr: &'a Instr<'a>) -> Checked {
        if instr.op == "get" {
            let ([], (_, ty)) = (arguments(instr)?, self.dest(instr)?);
            let shadow = self.shadow_of(instr.dest.as_deref().unwrap_or_default(), ty);
            return self.assign(instr, ty, Op::Copy, &[shadow.into()]);
        }
        let [name, source] = arguments(instr)?;
        // A shadow that no variable shares a name with is never read.
        if let Some(&variable) = self.variables.get(name) {
            let ty = self.build.func.type_of(variable);
            let (shadow, source) = (self.shadow_of(name, ty), self.read(source, ty)?);
            self.build.copy(shadow, source);
        }
        Ok(())
    }

    fn shadow_of(&mut self, name: &'a str, ty: Type) -> Reg {
        *self.shadows.entry(name).or_insert_with(|| named_reg(self.build.func, name, ty))
    }

    fn phi(&mut self, instr: &'a Instr<'a>) -> Checked {
        let (block, (dest, ty)) = (self.build.block, self.dest(instr)?);
        count(instr, "label", instr.labels.len(), instr.args.len())?;
        if self.build.func.first_quad(block).is_some() {
            return Err(error!("a `phi` must come before the other instructions of its block"));
        }
        let mut sources = Vec::new();
        for (name, label) in instr.args.iter().zip(&instr.labels) {
            // Converters name variables and labels that do not exist for paths that give no value.
            if let Some(&from) = self.labels.get(&**label).filter(|_| self.variables.contains_key(&**name)) {
                sources.push((from, self.read(name, ty)?));
            }
        }
        self.phis.push(Phi { block, dest, sources, position: instr.position });
        Ok(())
    }
}

fn named_reg(func: &mut Function, name: &str, ty: Type) -> Reg {
    let reg = func.add_reg(ty);
    func.set_reg_name(reg, name);
    reg
}

fn sorted_keys<'a, V>(map: &FxHashMap<&'a str, V>) -> Vec<&'a str> {
    let mut keys: Vec<&str> = map.keys().copied().collect();
    keys.sort_unstable();
    keys
}

fn subject(instr: &Instr<'_>) -> String {
    instr.funcs.first().map_or_else(|| format!("`{}`", instr.op), |callee| format!("`@{callee}`"))
}

fn count(instr: &Instr<'_>, what: &str, given: usize, wanted: usize) -> Checked {
    if given == wanted {
        return Ok(());
    }
    Err(error!("{} takes {wanted} {what}{}, not {given}", subject(instr), if wanted == 1 { "" } else { "s" }))
}

fn arguments<'a, const N: usize>(instr: &'a Instr<'a>) -> Checked<[&'a str; N]> {
    count(instr, "argument", instr.args.len(), N).map(|()| std::array::from_fn(|index| &*instr.args[index]))
}
