//! The places that values flow between, and what each is known to hold.

use cranelift_entity::entity_impl;
use quad_ir::{
    Callee, Declarations, EntityRef, FuncId, Function, GlobalId, Member, Module, Operand, PrimaryMap, Reg,
    SecondaryMap, Shape, Signature, Type, TypeId,
};
use rustc_hash::FxHashMap;

use super::fact::Fact;
use crate::transform::program::objects::World;

/// A register, a global, a field, a parameter or a result; or a point that control may reach.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Place(u32);
entity_impl!(Place, "place");

impl Place {
    fn plus(self, offset: usize) -> Place {
        Place::new(self.index() + offset)
    }

    /// This place and those after it.
    pub fn onwards(self) -> impl Iterator<Item = Place> {
        (self.0..).map(Place)
    }
}

/// Where callers meet a function, or all functions of a declared type.
#[derive(Clone, Copy, Default)]
pub(super) struct Ports {
    pub called: Place,
    pub returns: Place,
    /// The first parameter and the first result.
    pub params: Place,
    pub results: Place,
}

/// One field of one type.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// What it holds in objects of just this type.
    pub exact: Place,
    /// What it holds in those and in objects of the types below.
    pub below: Place,
    /// What is stored through a reference of this type, or of one above.
    pub stored: Place,
}

#[derive(Default)]
pub(super) struct Places {
    pub facts: PrimaryMap<Place, Fact>,
    /// A function whose reference is made has the parameters and results of its type, if it has one.
    pub functions: SecondaryMap<FuncId, Ports>,
    pub function_types: SecondaryMap<TypeId, Ports>,
    first_reg: SecondaryMap<FuncId, Place>,
    first_cell: SecondaryMap<TypeId, Place>,
    /// For each declared type, the lowest that has all its values, if it has any.
    pub inhabited: SecondaryMap<TypeId, Option<TypeId>>,
    /// What the object of each constant global is made of.
    pub parts: FxHashMap<GlobalId, Vec<Fact>>,
}

impl Places {
    /// Every place of `module`, each holding nothing.
    pub fn new(module: &Module, world: &World) -> Places {
        let (decls, mut this) = (&module.decls, Places::default());
        this.add(decls.globals.values().map(|global| global.ty));
        for (id, decl) in decls.types.iter() {
            match decl.shape {
                Shape::Func(signature) => {
                    this.function_types[id] = this.add_ports(&decls.signatures[signature])
                }
                ref shape => this.first_cell[id] = this.add(shape.fields().iter().flat_map(|it| [it.ty; 3])),
            }
        }
        for id in decls.functions.keys() {
            let mut ports = this.add_ports(decls.signature(id));
            if let Some(declared) = decls.signature(id).declared.filter(|_| world.is_referenced(id)) {
                Ports { params: ports.params, results: ports.results, .. } = this.function_types[declared];
            }
            this.functions[id] = ports;
        }
        for (id, func) in module.functions() {
            this.first_reg[id] = this.add(func.regs().map(|reg| func.type_of(reg)));
        }
        for (id, decl) in decls.types.iter().rev() {
            if world.made.contains(id) || world.is_fixed(id) {
                this.inhabited[id] = Some(id);
            }
            if let Some((above, lowest)) = decl.supertype.zip(this.inhabited[id]) {
                this.inhabited[above] = Some(if this.inhabited[above].is_some() { above } else { lowest });
            }
        }
        this
    }

    fn add(&mut self, types: impl IntoIterator<Item = Type>) -> Place {
        let first = self.facts.next_key();
        for ty in types {
            self.facts.push(Fact::none(ty));
        }
        first
    }

    fn add_ports(&mut self, signature: &Signature) -> Ports {
        Ports {
            called: self.add([Fact::REACHED.ty]),
            returns: self.add([Fact::REACHED.ty]),
            params: self.add(signature.params.iter().copied()),
            results: self.add(signature.results.iter().copied()),
        }
    }

    pub fn global(&self, id: GlobalId) -> Place {
        Place::new(id.index())
    }

    pub fn reg(&self, func: FuncId, reg: Reg) -> Place {
        self.first_reg[func].plus(reg.index())
    }

    /// The place of a register, or else what a literal is.
    pub fn operand(&self, id: FuncId, func: &Function, operand: Operand) -> Result<Place, Fact> {
        let literal = || Fact::of_literal(func.constant(operand).expect("what is no register is a literal"));
        operand.reg().map(|reg| self.reg(id, reg)).ok_or_else(literal)
    }

    pub fn cell(&self, owner: TypeId, index: usize) -> Cell {
        let first = self.first_cell[owner].plus(3 * index);
        Cell { exact: first, below: first.plus(1), stored: first.plus(2) }
    }

    /// The place whose type a field gets. A mutable one has the same in all types that share it.
    pub fn typing(&self, decls: &Declarations, member: Member) -> Place {
        let owner = if decls.field(member).is_mutable { decls.declarer(member) } else { member.owner };
        self.cell(owner, member.index.into()).below
    }

    /// An indirect call with no declared type has none.
    pub fn ports(&self, decls: &Declarations, callee: Callee) -> Option<Ports> {
        match callee {
            Callee::Direct(id) => Some(self.functions[id]),
            _ => decls.callee_signature(callee).declared.map(|id| self.function_types[id]),
        }
    }
}
