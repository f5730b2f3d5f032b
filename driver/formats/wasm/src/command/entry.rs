//! The functions between a program and its host: `_start`, exports and the built-in functions.

use quad_ir::{
    Builder, Builtin, Callee, Const, Data, Diagnostic, Export, FuncId, Function, Item, Names, Op, Operand,
    Operator, Origin, Reg, Type,
};

use super::{Lowering, link};

impl Lowering {
    /// Makes a fragment that only has effects the function `main`.
    pub(super) fn enclose_fragment(&mut self) -> Result<(), Diagnostic> {
        let (id, func) = self.module.functions_mut().next().expect("a fragment is a function");
        if !func.params().is_empty() || !func.live_out().is_empty() {
            let error =
                Diagnostic::error("a fragment with inputs or live registers cannot become WebAssembly");
            return Err(error.with_hint("put it in `func main(...) { ... }`, and print its results"));
        }
        for quad in func.quad_ids() {
            if func.op(quad) == Op::End {
                func.set_op(quad, Op::Return);
            }
        }
        let decls = &mut self.module.decls;
        if decls.function_named("main").is_none() {
            decls.functions[id].name = "main".into();
        }
        decls.is_fragment = false;
        Ok(())
    }

    /// Exports `_start` and the exported functions, or every function if there are none of either. Says
    /// whether `_start` is the only way in.
    pub(super) fn add_exports(&mut self) -> Result<bool, Diagnostic> {
        let decls = &mut self.module.decls;
        let main = decls.function_named("main").filter(|&id| decls.functions[id].origin == Origin::Defined);
        let exports_all = main.is_none() && !decls.functions.values().any(|decl| decl.exported);
        for (id, decl) in decls.functions.iter_mut() {
            if std::mem::take(&mut decl.exported) || exports_all && decl.origin == Origin::Defined {
                decls.exports.push(Export { name: decl.name.clone(), item: Item::Func(id) });
            }
        }
        let Some(main) = main else { return Ok(false) };
        if decls.exports.iter().any(|export| export.name == "_start") {
            return Err(Diagnostic::error("a program with a `main` cannot export a `_start` of its own"));
        }
        let start = self.define_start(main)?;
        self.module.decls.exports.push(Export { name: "_start".into(), item: Item::Func(start) });
        Ok(self.module.decls.exports.len() == 1)
    }

    fn define_start(&mut self, main: FuncId) -> Result<FuncId, Diagnostic> {
        let signature = self.module.decls.signature(main).clone();
        let is_text = |ty: &&Type| Operator::ToInt.info().accepts.contains(**ty);
        if let Some(ty) = signature.params.iter().chain(&signature.results).find(|ty| !is_text(ty)) {
            let error =
                Diagnostic::error(format!("a WebAssembly command's `main` cannot take or return {ty}"));
            return Err(error.with_hint("use numbers, `bool` and `char`"));
        }

        let mut func = Function::new();
        let mut build = Builder::new(&mut func);
        let mut arguments = Vec::new();
        if !signature.params.is_empty() {
            let usage = self.usage(main);
            let usage = build.define(usage.ty, Op::DataRef(self.module.decls.data.push(usage)), &[]);
            let count = build.literal(Const::int(signature.params.len() as i32));
            build.push(self.runtime_call("start_arguments"), &[], &[count, usage.into()]);
            for &ty in &signature.params {
                arguments.push(build.define(ty, self.runtime_call(&format!("read_{ty}")), &[]).into());
            }
        }
        let results: Vec<Reg> = signature.results.iter().map(|&ty| build.func.add_reg(ty)).collect();
        build.push(Op::Call(Callee::Direct(main)), &results, &arguments);
        if !results.is_empty() {
            build.push(Op::Print, &[], &Vec::from_iter(results.into_iter().map(Operand::from)));
        }
        if self
            .module
            .decls
            .functions
            .values()
            .any(|decl| matches!(decl.origin, Origin::Builtin(Builtin::Putchar | Builtin::Write)))
        {
            build.push(self.runtime_call("flush"), &[], &[]);
        }
        build.ret(&[]);
        let name = link::fresh_name("start", |name| self.module.decls.function_named(name).is_some());
        Ok(self.module.define(&name, &[], func))
    }

    /// What a command says about a bad command line.
    fn usage(&self, main: FuncId) -> Data {
        let func = self.module.body(main).expect("`main` is defined");
        let names = Names::new(func, false);
        let params: Vec<_> =
            func.params().iter().map(|&it| format!("{}: {}", names.reg(it), func.type_of(it))).collect();
        let text = format!("expected the arguments {}\n\0", params.join(", "));
        // The runtime prints text a byte at a time.
        let cells = text.bytes().map(|byte| Const::char(byte.into())).collect();
        Data { name: "usage".into(), ty: Type::CHAR.reference().expect("one level fits"), cells }
    }

    /// Gives a built-in function a body. Outside a command nothing flushes at the end, so `putchar` does.
    pub(super) fn define_builtin(&mut self, id: FuncId, builtin: Builtin, is_command: bool) {
        let signature = self.module.decls.signature(id).clone();
        let mut func = Function::new();
        let params: Vec<Operand> = signature.params.iter().map(|&ty| func.add_param(ty).into()).collect();
        let mut build = Builder::new(&mut func);
        let first = params.first().filter(|_| builtin != Builtin::Write);
        let mut value = first.map_or(Operand::int(0), |&it| build.compute(Operator::ToInt, &[it]).into());
        match builtin {
            Builtin::Getchar => value = build.define(Type::INT, self.runtime_call("get_byte"), &[]).into(),
            Builtin::Exit => _ = build.push(self.runtime_call("quit"), &[], &[value]),
            Builtin::Read => value = build.define(Type::INT, self.runtime_call("get_int"), &[]).into(),
            Builtin::Putchar | Builtin::Write => {
                if builtin == Builtin::Write {
                    params.iter().for_each(|&param| self.write_value(&mut build, param));
                } else if signature.params == [Type::CHAR] {
                    build.push(self.runtime_call("print_char"), &[], &params);
                } else {
                    let byte = build.compute(Operator::And, &[value, Operand::int(0xff)]);
                    build.push(self.runtime_call("put_byte"), &[], &[byte.into()]);
                }
                if !is_command {
                    build.push(self.runtime_call("flush"), &[], &[]);
                }
                self.has_partial_lines = is_command;
            }
        }
        let result = |&ty: &Type| match ty {
            Type::LONG => build.compute(Operator::ToLong, &[value]).into(),
            Type::CHAR => build.compute(Operator::ToChar, &[value]).into(),
            _ => value,
        };
        let results: Vec<Operand> = signature.results.iter().map(result).collect();
        build.ret(&results);
        self.module.decls.functions[id].origin = Origin::Defined;
        self.module.bodies[id] = Some(func);
    }

    fn write_value(&mut self, build: &mut Builder<'_>, value: Operand) {
        let (printer, value) = match build.func.type_of(value) {
            Type::INT => ("print_long", build.compute(Operator::ToLong, &[value]).into()),
            Type::FLOAT => ("print_double", build.compute(Operator::ToDouble, &[value]).into()),
            Type::LONG => ("print_long", value),
            Type::DOUBLE => ("print_double", value),
            Type::BOOL => ("print_bool", value),
            _ => ("print_char", value),
        };
        build.push(self.runtime_call(printer), &[], &[value]);
    }

    pub(super) fn runtime_call(&mut self, name: &str) -> Op {
        Op::Call(Callee::Direct(self.runtime(name)))
    }
}
