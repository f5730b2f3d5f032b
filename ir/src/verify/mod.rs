//! Checks that a module is well formed and well typed. Passes may assume both.

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

mod initialisers;
mod objects;

use cranelift_entity::{EntityRef, EntitySet};
pub(crate) use objects::check_types;

use crate::{
    Access, Block, Callee, Const, Declarations, Diagnostic, FuncId, Function, Module, Op, Operand, Operator,
    Origin, Quad, Reg, Type,
};

/// Checks a whole module, and gives every fault that it finds.
pub fn verify(module: &Module) -> Result<(), Vec<Diagnostic>> {
    // Bodies are checked against the types, so those come first.
    check_types(&module.decls).map_err(|(_, cause)| vec![Diagnostic::error(cause)])?;
    let mut errors =
        Vec::from_iter(initialisers::check_initialisers(&module.decls).err().map(Diagnostic::error));
    for (id, decl) in module.decls.functions.iter() {
        match (&decl.origin, module.body(id)) {
            (Origin::Defined, Some(func)) => {
                errors.extend(verify_function(&module.decls, id, func).err().into_iter().flatten());
            }
            (Origin::Defined, None) => errors.push(Diagnostic::error(format!("`{}` has no body", decl.name))),
            (_, Some(_)) => {
                errors.push(Diagnostic::error(format!("`{}` is external but has a body", decl.name)))
            }
            (_, None) => {}
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// Checks `func` as the body of the function `id`.
pub fn verify_function(decls: &Declarations, id: FuncId, func: &Function) -> Result<(), Vec<Diagnostic>> {
    let checker = Checker { decls, func, results: &decls.signature(id).results };
    let mut errors = Vec::new();
    let mut report = |outcome: Check, position| {
        if let Err(cause) = outcome {
            errors
                .push(Diagnostic::error(format!("in `{}`: {cause}", decls.functions[id].name)).at(position));
        }
    };
    report(checker.params(&decls.signature(id).params), None);
    for block in func.blocks() {
        report(checker.block(block), func.last_quad(block).and_then(|last| func.position(last)));
        for quad in func.quads(block) {
            report(checker.quad(quad), func.position(quad.id));
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

type Check<T = ()> = Result<T, String>;

/// The only literal of a managed type is null.
fn check_literal(decls: &Declarations, value: Const) -> Check {
    let ty = value.ty();
    require!(value.is_undef() || ty.with_null(true) == ty, "a `{}` cannot be null", decls.type_name(ty));
    Ok(())
}

struct Checker<'a> {
    decls: &'a Declarations,
    func: &'a Function,
    results: &'a [Type],
}

impl Checker<'_> {
    fn params(&self, declared: &[Type]) -> Check {
        let mut seen = EntitySet::new();
        for &param in self.func.params() {
            require!(param.index() < self.func.reg_bound(), "a parameter is a register of another function");
            require!(seen.insert(param), "one register is two parameters");
        }
        self.all_receive("parameter", self.func.params(), declared)
    }

    fn block(&self, block: Block) -> Check {
        require!(self.func.is_terminated(block), "a block does not end in a jump, branch, return or trap");
        let is_present = |&target: &Block| self.func.has_block(target);
        require!(
            self.func.successors(block).iter().all(is_present),
            "a jump goes to a block that was removed"
        );
        self.handler_edges(block)
    }

    fn quad(&self, quad: Quad<'_>) -> Check {
        let (func, decls) = (self.func, self.decls);
        let mut regs = quad.uses().chain(quad.defs.iter().copied());
        require!(regs.all(|reg| reg.index() < func.reg_bound()), "a register belongs to another function");
        quad.operands
            .iter()
            .filter_map(|&it| func.constant(it))
            .try_for_each(|it| check_literal(decls, it))?;
        let is_last = func.next_quad(quad.id).is_none();
        require!(is_last || !quad.op.is_terminator(), "a terminator is in the middle of a block");
        if quad.defs.len() > 1 {
            let mut defs = quad.defs.to_vec();
            defs.sort_unstable();
            require!(defs.windows(2).all(|pair| pair[0] != pair[1]), "one register is assigned two results");
        }

        let unknown = |what: &str| format!("the {what} is not declared");
        match (quad.op, quad.operands) {
            (Op::Copy, &[source]) => self.defines(quad, &[func.type_of(source)]),
            (Op::Compute(operator), operands) => self.defines(quad, &[self.operator(operator, operands)?]),
            (Op::Alloc, &[count]) => {
                self.integer("the size of an allocation", count)?;
                require!(quad.def().is_some_and(|def| func.type_of(def).is_ref()), "`alloc` gives one ref");
                Ok(())
            }
            (Op::Free, &[object]) => self.cell(object, Operand::int(0)).and_then(|_| self.defines(quad, &[])),
            (Op::Load, &[object, index]) => {
                let def = quad.def().ok_or("a load defines one register")?;
                self.defines(quad, &[self.cell(object, index)?.unwrap_or(func.type_of(def))])
            }
            (Op::Store, &[object, index, value]) => {
                let cell = self.cell(object, index)?.unwrap_or(func.type_of(value));
                self.all_match("stored value", &[value], &[cell]).and_then(|()| self.defines(quad, &[]))
            }
            (Op::LinearLoad(access), &[address]) => {
                self.access(access, address, func.type_of(quad.def().ok_or("a load defines one register")?))
            }
            (Op::LinearStore(access), &[address, value]) => {
                require!(!access.signed, "a store does not extend");
                self.access(access, address, func.type_of(value)).and_then(|()| self.defines(quad, &[]))
            }
            (Op::GetGlobal(id), []) => {
                self.defines(quad, &[decls.globals.get(id).ok_or_else(|| unknown("global"))?.ty])
            }
            (Op::SetGlobal(id), operands) => {
                let global = decls.globals.get(id).ok_or_else(|| unknown("global"))?;
                require!(global.mutable, "`@{}` is constant", global.name);
                self.all_match("stored value", operands, &[global.ty]).and_then(|()| self.defines(quad, &[]))
            }
            (Op::DataRef(id), []) => {
                self.defines(quad, &[decls.data.get(id).ok_or_else(|| unknown("data"))?.ty])
            }
            (Op::FuncRef(id), []) => {
                decls.functions.get(id).ok_or_else(|| unknown("function"))?;
                self.defines(quad, &[decls.reference_type(id)])
            }
            (Op::Call(callee), operands) => {
                let results = self.call(callee, operands)?;
                if quad.defs.is_empty() { Ok(()) } else { self.defines(quad, results) }
            }
            (Op::TailCall(callee), operands) => {
                let results = self.call(callee, operands)?;
                let fits = |(&given, &wanted): (&Type, &Type)| decls.is_subtype(given, wanted);
                let all_fit =
                    results.len() == self.results.len() && results.iter().zip(self.results).all(fits);
                require!(all_fit, "a tail call gives {results:?}, not {:?}", self.results);
                self.defines(quad, &[])
            }
            (Op::Intrinsic(id), operands) => {
                let signature = &decls.intrinsics.get(id).ok_or_else(|| unknown("intrinsic"))?.signature;
                self.all_match("operand", operands, &signature.params)?;
                self.defines(quad, &signature.results)
            }
            (Op::Branch { test, .. }, operands) => {
                require!(test.is_comparison(), "a branch tests `{}`, which is no comparison", test.text());
                self.operator(test, operands).and_then(|_| self.defines(quad, &[]))
            }
            (Op::Switch(table), &[index]) => {
                require!(!func.targets(table).is_empty(), "a switch has no targets");
                self.integer("the index of a switch", index).and_then(|()| self.defines(quad, &[]))
            }
            (Op::Catch(table), []) => {
                require!(func.targets(table).len() > 1, "a catch has no handlers");
                // The quad need not be able to throw: a pass may have shown that it cannot, or replaced it.
                self.defines(quad, &[])
            }
            (Op::Return, operands) => self
                .all_match("returned value", operands, self.results)
                .and_then(|()| self.defines(quad, &[])),
            (Op::End, operands) => {
                require!(decls.is_fragment, "only a fragment has an end");
                require!(!operands.iter().any(|it| it.is_literal()), "only registers are live at the end");
                self.defines(quad, &[])
            }
            (Op::Caught(handles), []) => self.caught(quad, handles),
            (Op::Throw(tag, _), operands) => {
                self.throw(tag.expand(), operands).and_then(|()| self.defines(quad, &[]))
            }
            (Op::New(_) | Op::Test(_), _) => self.object_quad(quad),
            (op, _) if op.on_failure().is_some() => self.object_quad(quad),
            (Op::Print, _) | (Op::Jump(_) | Op::Trap, []) => self.defines(quad, &[]),
            (op, operands) => Err(format!("{op:?} does not take {} operands", operands.len())),
        }
    }

    fn defines(&self, quad: Quad<'_>, types: &[Type]) -> Check {
        self.all_receive("result", quad.defs, types)
    }

    /// Each of `given` can be used as the type that is wanted of it.
    fn all_match(&self, what: &str, given: &[Operand], wanted: &[Type]) -> Check {
        self.all_fit(what, given, wanted, |found, wanted| self.decls.is_subtype(found, wanted))
    }

    /// Each of `regs` can hold a value of the type that it receives.
    fn all_receive(&self, what: &str, regs: &[Reg], types: &[Type]) -> Check {
        self.all_fit(what, regs, types, |found, received| self.decls.is_subtype(received, found))
    }

    fn all_fit<T: Into<Operand> + Copy>(
        &self,
        what: &str,
        given: &[T],
        wanted: &[Type],
        fits: impl Fn(Type, Type) -> bool,
    ) -> Check {
        let plural = if wanted.len() == 1 { "" } else { "s" };
        require!(
            given.len() == wanted.len(),
            "expected {} {what}{plural}, found {}",
            wanted.len(),
            given.len()
        );
        for (&operand, &ty) in given.iter().zip(wanted) {
            let (found, name) = (self.func.type_of(operand), |ty| self.decls.type_name(ty));
            require!(fits(found, ty), "expected the {what} to be {}, found {}", name(ty), name(found));
        }
        Ok(())
    }

    fn integer(&self, what: &str, operand: Operand) -> Check {
        let ty = self.func.type_of(operand);
        require!(ty.is_integer(), "{what} is int or long, not {ty}");
        Ok(())
    }

    /// Gives the type of the result.
    fn operator(&self, operator: Operator, operands: &[Operand]) -> Check<Type> {
        let (info, name) = (operator.info(), operator.text());
        require!(
            operands.len() == info.arity,
            "`{name}` takes {} operands, not {}",
            info.arity,
            operands.len()
        );
        let ty = self.func.type_of(operands[operator.typed_operand()]);
        require!(info.accepts.contains(ty), "`{name}` does not work on {ty}");
        match operator {
            Operator::Offset => self.integer("an offset", operands[1])?,
            Operator::Select => {
                let other = self.func.type_of(operands[2]);
                let ty = self.decls.common_supertype(ty, other).unwrap_or(ty);
                return self.all_match("operand", operands, &[Type::BOOL, ty, ty]).map(|()| ty);
            }
            _ if ty.as_managed().is_some() => self.comparison_of_managed(operands)?,
            _ => self.all_match("operand", operands, &[ty; 2][..info.arity])?,
        }
        Ok(operator.result_type(ty))
    }

    /// Gives the type of the cell, if the reference fixes it.
    fn cell(&self, object: Operand, index: Operand) -> Check<Option<Type>> {
        let ty = self.func.type_of(object);
        require!(ty.is_ref(), "expected a ref, found {ty}");
        self.integer("an index", index).map(|()| ty.pointee())
    }

    fn access(&self, access: Access, address: Operand, ty: Type) -> Check {
        let memory = self.decls.memories.get(access.memory).ok_or("the memory is not declared")?;
        let (bits, full) = (access.width.bytes() * 8, ty.bits().unwrap_or(0));
        require!(bits == full || bits < full && ty.is_integer(), "{ty} cannot be accessed as {bits} bits");
        require!(!access.signed || bits < full, "only a narrow load extends");
        require!(access.align <= access.width as u8, "the alignment is larger than the access");
        self.all_match("address", &[address], &[memory.address])
    }

    /// Gives the types of the results.
    fn call(&self, callee: Callee, operands: &[Operand]) -> Check<&[Type]> {
        let decls = self.decls;
        let (signature, target) = match callee {
            Callee::Direct(id) => {
                (decls.functions.get(id).ok_or("the callee is not declared")?.signature, None)
            }
            Callee::Ref(signature) => (signature, Some(Type::FUNCREF)),
            Callee::Table(table, signature) => {
                (signature, Some(decls.tables.get(table).ok_or("the table is not declared")?.address))
            }
        };
        let signature = decls.signatures.get(signature).ok_or("the signature is not declared")?;
        let (arguments, rest) = operands.split_at(operands.len().saturating_sub(target.iter().len()));
        self.all_match("call target", rest, target.as_slice())?;
        self.all_match("argument", arguments, &signature.params)?;
        Ok(&signature.results)
    }
}
