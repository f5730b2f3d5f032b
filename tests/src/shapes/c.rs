//! The generated shapes as C, a statement per quad, so that LLVM gets the same work.

use quad_ir::{Callee, Declarations, Function, Module, Op, Operand, Operator, Quad};

/// A C program that does what a [`Shape`](super::Shape)'s module does, and takes `x` and `n` as arguments.
pub fn to_c(module: &Module) -> String {
    let mut lines = vec![
        "int printf(const char *, ...); int atoi(const char *); void *malloc(__SIZE_TYPE__);".to_owned(),
    ];
    lines.extend(module.decls.globals.values().map(|global| format!("unsigned *{};", global.name)));
    for (id, func) in module.functions() {
        let decl = &module.decls.functions[id];
        let [x, n] = func.params() else { panic!("`{}` is not from a shape", decl.name) };
        let head = match decl.name.as_str() {
            // LLVM would optimise the function twice if it inlined it into the C program's `main`.
            "main" => "__attribute__((noinline)) void run".to_owned(),
            name if decl.exported => format!("unsigned {name}"),
            name => format!("static unsigned {name}"),
        };
        lines.push(format!("{head}(unsigned {x}, unsigned {n}) {{"));
        for reg in func.regs().skip(2) {
            lines.push(format!("unsigned {}{reg};", if func.type_of(reg).is_ref() { "*" } else { "" }));
        }
        for block in func.blocks() {
            lines.push(format!("{block}:;"));
            let explicit = func.quads(block).filter(|quad| !func.is_implicit(quad.id));
            lines.extend(explicit.map(|quad| statement(&module.decls, func, quad)));
        }
        lines.push("}".to_owned());
    }
    lines.push("int main(int count, char **words) { run(atoi(words[1]), atoi(words[2])); }\n".to_owned());
    lines.join("\n")
}

fn statement(decls: &Declarations, func: &Function, quad: Quad<'_>) -> String {
    let spell = |&operand: &Operand| match operand.reg() {
        Some(reg) => reg.to_string(),
        None => format!("{}u", func.integer(operand).unwrap_or_default() as u32),
    };
    let operands: Vec<String> = quad.operands.iter().map(spell).collect();
    let action = match (quad.op, &operands[..]) {
        (Op::Copy, [a]) => a.clone(),
        (Op::Compute(Operator::Urem), [a, b]) => format!("{a} % {b}"),
        (Op::Compute(operator), [a, b]) => format!("{a} {} {b}", operator.text()),
        (Op::Alloc, [count]) => format!("malloc({count} * sizeof(unsigned))"),
        (Op::Load, [array, index]) => format!("{array}[{index}]"),
        (Op::Store, [array, index, value]) => format!("{array}[{index}] = {value}"),
        (Op::SetGlobal(id), [value]) => format!("{} = {value}", decls.globals[id].name),
        (Op::Call(Callee::Direct(id)), [a, b]) => format!("{}({a}, {b})", decls.functions[id].name),
        (Op::Print, [value]) => format!("printf(\"%d\\n\", (int){value})"),
        (Op::Return, values) => format!("return {}", values.concat()),
        (Op::Jump(target), []) => format!("goto {target}"),
        (Op::Branch { test: Operator::Ult, targets: [yes, no] }, [a, b]) => {
            format!("if ({a} < {b}) goto {yes}; else goto {no}")
        }
        (Op::Switch(table), [index]) => {
            let (default, cases) = func.targets(table).split_last().expect("a switch has a target");
            let cases: String =
                (0..).zip(cases).map(|(case, target)| format!("case {case}: goto {target};\n")).collect();
            format!("switch ({index}) {{\n{cases}default: goto {default}; }}")
        }
        (op, _) => panic!("no shape has {op:?}"),
    };
    quad.def().map_or_else(|| format!("{action};"), |target| format!("{target} = {action};"))
}
