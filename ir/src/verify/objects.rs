//! The rules for declared types, and for the quads on objects and exceptions.

use super::{Check, Checker};
use crate::{
    Block, Declarations, Family, Field, Handles, Heap, Member, Op, Operand, Quad, Shape, TagId, Type,
    TypeDecl, TypeId, Width,
};

/// Checks that each type can stand in for its supertype, and gives the first that cannot.
pub(crate) fn check_types(decls: &Declarations) -> Result<(), (TypeId, String)> {
    // Subtyping climbs the chains of supertypes, so they are checked before anything asks about it.
    for check in [check_chain, check_shape] {
        decls.types.keys().try_for_each(|id| check(decls, id).map_err(|cause| (id, cause)))?;
    }
    decls.failures.values().try_for_each(|&id| check_failure(decls, id).map_err(|cause| (id, cause)))
}

fn check_failure(decls: &Declarations, id: TypeId) -> Check {
    let TypeDecl { name, shape, .. } = decls.types.get(id).ok_or("a failure's type is not declared")?;
    require!(matches!(shape, Shape::Record(_)), "a failure throws `{name}`, which is no record");
    let has_zero = |field: &Field| field.ty.with_null(true) == field.ty;
    require!(shape.fields().iter().all(has_zero), "a failure throws `{name}`, but a field cannot be null");
    Ok(())
}

fn check_chain(decls: &Declarations, id: TypeId) -> Check {
    let (TypeDecl { name, supertype, .. }, limit) = (&decls.types[id], TypeDecl::MAX_DEPTH);
    require!(supertype.is_none_or(|above| above < id), "`{name}` comes before its supertype");
    require!(decls.ancestors(id).nth(limit + 1).is_none(), "`{name}` has over {limit} supertypes");
    Ok(())
}

fn check_shape(decls: &Declarations, id: TypeId) -> Check {
    let TypeDecl { name, shape, supertype, .. } = &decls.types[id];
    for field in shape.fields() {
        let is_declared = field.ty.declared().is_none_or(|id| decls.types.is_valid(id));
        require!(is_declared, "a field of `{name}` has a type that is not declared");
        let can_pack = field.ty == Type::INT && field.packing <= Some(Width::Bits16);
        require!(field.packing.is_none() || can_pack, "in `{name}`, only an `int` packs, into 8 or 16 bits");
    }
    if let &Shape::Func(signature) = shape {
        let is_own = decls.signatures.get(signature).is_some_and(|it| it.declared == Some(id));
        require!(is_own, "the signature of `{name}` is not declared as that type");
    }
    let Some(above) = supertype.map(|id| &decls.types[id]) else { return Ok(()) };
    require!(!above.is_final, "`{name}` extends `{}`, which is final", above.name);
    require!(extends(decls, shape, &above.shape), "`{name}` does not fit its supertype `{}`", above.name);
    Ok(())
}

fn extends(decls: &Declarations, below: &Shape, above: &Shape) -> bool {
    let narrows = |(below, above): (&Field, &Field)| {
        (below.packing, below.is_mutable) == (above.packing, above.is_mutable)
            && if below.is_mutable { below.ty == above.ty } else { decls.is_subtype(below.ty, above.ty) }
    };
    let all_below = |below: &[Type], above: &[Type]| {
        below.len() == above.len() && below.iter().zip(above).all(|(&a, &b)| decls.is_subtype(a, b))
    };
    match (below, above) {
        (Shape::Record(own), Shape::Record(base)) => {
            own.len() >= base.len() && own.iter().zip(base).all(narrows)
        }
        (Shape::Array(own), Shape::Array(base)) => narrows((own, base)),
        (&Shape::Func(own), &Shape::Func(base)) => {
            let (own, base) = (&decls.signatures[own], &decls.signatures[base]);
            all_below(&base.params, &own.params) && all_below(&own.results, &base.results)
        }
        _ => false,
    }
}

impl Checker<'_> {
    pub(super) fn object_quad(&self, quad: Quad<'_>) -> Check {
        let (decls, operands) = (self.decls, quad.operands);
        let (wanted, results) = match quad.op {
            Op::New(id) => match self.shape(id)? {
                Shape::Record(fields) => {
                    (fields.iter().map(|it| it.ty).collect(), decls.reference_to(id, false))
                }
                _ => (vec![self.element(id)?.ty; operands.len()], decls.reference_to(id, false)),
            },
            Op::NewArray(id, _) => (vec![self.element(id)?.ty, Type::INT], decls.reference_to(id, false)),
            Op::GetField(member) => (vec![Type::ANYREF], self.read_type(quad, member, self.field(member)?)?),
            Op::GetElement(member) => {
                (vec![Type::ANYREF, Type::INT], self.read_type(quad, member, self.element(member.owner)?)?)
            }
            Op::SetField(member) => return self.write(quad, member, self.field(member)?, &[]),
            Op::SetElement(member) => {
                return self.write(quad, member, self.element(member.owner)?, &[Type::INT]);
            }
            Op::Test(ty) => (vec![self.top_of(ty)?], Type::BOOL),
            Op::Cast(ty, _) => {
                let given = operands.first().map(|&operand| self.func.type_of(operand));
                (
                    vec![self.top_of(ty)?],
                    given.and_then(|given| decls.common_subtype(given, ty)).unwrap_or(ty),
                )
            }
            _ => (vec![Type::ANYREF], Type::INT),
        };
        self.all_match("operand", operands, &wanted).and_then(|()| self.defines(quad, &[results]))
    }

    fn shape(&self, id: TypeId) -> Check<&Shape> {
        Ok(&self.decls.types.get(id).ok_or("the type is not declared")?.shape)
    }

    fn field(&self, member: Member) -> Check<&Field> {
        let Shape::Record(fields) = self.shape(member.owner)? else {
            return Err("only a record has fields".into());
        };
        Ok(fields.get(usize::from(member.index)).ok_or("the record has no such field")?)
    }

    fn element(&self, id: TypeId) -> Check<&Field> {
        if let Shape::Array(element) = self.shape(id)? {
            Ok(element)
        } else {
            Err("the type is no array".into())
        }
    }

    /// The type that a read gives. The object's own type may have narrowed the field.
    fn read_type(&self, quad: Quad<'_>, member: Member, field: &Field) -> Check<Type> {
        require!(!member.signed || field.packing.is_some(), "only a packed field is read with a sign");
        require!(
            member.index == 0 || matches!(quad.op, Op::GetField(_)),
            "the elements of an array are member 0"
        );
        let object = quad.operands.first().map_or(Type::ANYREF, |&object| self.func.type_of(object));
        Ok(self.decls.read_type(member, object))
    }

    fn write(&self, quad: Quad<'_>, member: Member, field: &Field, index: &[Type]) -> Check {
        require!(field.is_mutable, "the field is immutable");
        require!(!member.signed, "a store does not extend");
        require!(member.index == 0 || index.is_empty(), "the elements of an array are member 0");
        self.all_match("operand", quad.operands, &[&[Type::ANYREF], index, &[field.ty]].concat())?;
        self.defines(quad, &[])
    }

    /// The widest type that can be tested for `ty`.
    fn top_of(&self, ty: Type) -> Check<Type> {
        let managed = ty.as_managed().ok_or("only a managed reference can be tested or cast")?;
        ty.declared().map(|id| self.shape(id)).transpose()?;
        Ok(crate::Managed { heap: Heap::Top, is_nullable: true, ..managed }.into())
    }

    /// Objects and functions have an identity. Whatever else is managed can only be compared with null.
    pub(super) fn comparison_of_managed(&self, operands: &[Operand]) -> Check {
        let top = self.top_of(self.func.type_of(operands[0]))?;
        let has_null = operands.iter().any(|operand| operand.is_literal());
        require!(has_null || matches!(top, Type::ANYREF | Type::FUNCREF), "{top} is compared only with null");
        self.all_match("operand", operands, &[top; 2])
    }

    fn payload(&self, tag: TagId) -> Check<&[Type]> {
        Ok(&self.decls.signatures[self.decls.tags.get(tag).ok_or("the tag is not declared")?.signature]
            .params)
    }

    pub(super) fn throw(&self, tag: Option<TagId>, operands: &[Operand]) -> Check {
        let Some(tag) = tag else {
            let family = operands.first().and_then(|&it| Some(self.func.type_of(it).as_managed()?.family));
            let wanted = if family == Some(Family::Object) { Type::ANYREF } else { Type::EXNREF };
            return self.all_match("thrown value", operands, &[wanted]);
        };
        self.all_match("payload", operands, self.payload(tag)?)
    }

    pub(super) fn caught(&self, quad: Quad<'_>, handles: Handles) -> Check {
        let is_first = self.func.previous_quad(quad.id).is_none();
        require!(
            is_first && self.func.block_of(quad.id) != self.func.entry(),
            "`caught` does not start a handler"
        );
        let mut types = match handles {
            Handles::Any => Vec::new(),
            Handles::Tag(tag) => self.payload(tag)?.to_vec(),
            Handles::Instance(id) => {
                require!(matches!(self.shape(id)?, Shape::Record(_)), "only a record is caught by its type");
                return self.defines(quad, &[self.decls.reference_to(id, false)]);
            }
        };
        types.extend((quad.defs.len() > types.len()).then(|| Type::EXNREF.with_null(false)));
        self.defines(quad, &types)
    }

    pub(super) fn handler_edges(&self, block: Block) -> Check {
        let (all, handlers) = (self.func.successors(block), self.func.handlers(block));
        let is_plain = |&target: &Block| self.func.landing(target).is_none();
        require!(
            all[..all.len() - handlers.len()].iter().all(is_plain),
            "only an exception can go to a `caught`"
        );
        Ok(())
    }
}
