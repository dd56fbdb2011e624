//! Loads and stores whose indices are a map.

use hir_core::affine::AffineMap;
use hir_core::prelude::*;
use hir_core::text::ValueName;
use hir_memref::PrefetchHint;

use crate::validity::{Rules, verify_operands};

hir_core::type_constraints! {
    pub Lanes = "a vector of at least one dimension", |ty| AnyVector::allows(ty) && ty.rank() > Some(0);
}

/// `%memref[%i + 1]`, before the memref's type is known.
pub(crate) struct Place {
    memref: ValueName,
    pub indices: AffineValue,
}

impl Place {
    pub(crate) fn parse(parser: &mut Parser<'_>) -> Result<Self> {
        Ok(Self {
            memref: parser.value_name()?,
            indices: parser.affine_value(Some(Brackets::Square))?,
        })
    }

    /// Adds the memref and the operands of the map to `state`, and the map as `name`.
    pub(crate) fn add_to(
        self,
        parser: &mut Parser<'_>,
        state: &mut OpState,
        ty: Type,
        name: &str,
    ) -> Result<()> {
        state.add_operands([parser.resolve(self.memref, ty)?]);
        state.add_operands(self.indices.operands);
        state.add_attributes([(name.into(), self.indices.map.to_attr())]);
        Ok(())
    }

    pub(crate) fn print(
        printer: &mut Printer<'_>,
        memref: Value,
        map: AffineMap<'_>,
        operands: Values<'_>,
    ) {
        printer
            .value(memref)
            .text("[")
            .affine_value(map, operands)
            .text("]");
    }

    fn verify(
        rules: Rules,
        ir: &Ir,
        op: Op,
        memref: Value,
        map: AffineMap<'_>,
        operands: Values<'_>,
    ) -> Result<()> {
        ensure!(
            ir,
            op,
            memref.ty(ir).rank() == Some(map.results.len()),
            "needs an index for each dimension of {}",
            memref.ty(ir)
        );
        verify_operands(rules, ir, op, operands, map.dimensions, map.inputs())
    }
}

/// Reads `%value, %memref[...] attributes : memref, vector`, where only a store has the value and
/// only a vector access has the second type.
fn parse_access(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let is_store = state.schema.results.fields.is_empty();
    let mut stored = None;
    if is_store {
        stored = Some(parser.value_name()?);
        parser.expect(",")?;
    }
    let place = Place::parse(parser)?;
    parser.attributes(state)?;
    let ty = parser.colon_type()?;
    let is_vector = [VectorLoad::SCHEMA, VectorStore::SCHEMA].contains(&state.schema);
    let value_type = if is_vector {
        parser.expect(",")?;
        parser.ty()?
    } else {
        ty.element()
    };
    match stored {
        Some(value) => state.add_operands([parser.resolve(value, value_type)?]),
        None => state.result_types.push(value_type),
    }
    place.add_to(parser, state, ty, "map")
}

/// Defines loads and stores. Each entry has the op, its name, its effect on the memref, the field
/// of a stored value, and the field of a loaded value.
macro_rules! accesses {
    ($($(#[$docs:meta])* $name:ident $text:literal $effect:ident {$($stored:tt)*} {$($loaded:tt)*};)*) => {$(
        $(#[$docs])*
        #[op(name = $text, implements(Syntax, Verify))]
        pub struct $name {
            $($stored)*
            #[$effect]
            memref: Operand<RankedMemRef>,
            map: Property<AffineMap<'static>>,
            indices: Variadic<Operand<Index>>,
            $($loaded)*
        }

        impl Syntax for $name {
            fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
                parse_access(parser, state)
            }

            fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
                if self.results(ir).is_empty() {
                    printer.text(" ").value(self.value(ir)).text(",");
                }
                printer.text(" ");
                Place::print(printer, self.memref(ir), self.map(ir), self.indices(ir));
                printer.attributes(*self, &["map"]).text(" : ").ty(self.memref(ir).ty(ir));
                if self.is::<VectorLoad>(ir) || self.is::<VectorStore>(ir) {
                    printer.text(", ").ty(self.value(ir).ty(ir));
                }
            }
        }

        impl Verify for $name {
            fn verify(self, ir: &Ir) -> Result<()> {
                let moved = self.value(ir).ty(ir);
                let element = self.memref(ir).ty(ir).element();
                ensure!(
                    ir,
                    self,
                    moved == element || moved.element() == element,
                    "cannot move a {moved} in a memref of {element}"
                );
                let memref = self.memref(ir);
                Place::verify(Rules::Lenient, ir, *self, memref, self.map(ir), self.indices(ir))
            }

            fn verify_strictly(self, ir: &Ir) -> Result<()> {
                let is_vector = self.is::<VectorLoad>(ir) || self.is::<VectorStore>(ir);
                let element = self.memref(ir).ty(ir).element();
                ensure!(
                    ir,
                    self,
                    !is_vector || !AnyVector::allows(element),
                    "needs a memref of scalars, not of {element}"
                );
                let memref = self.memref(ir);
                Place::verify(Rules::Strict, ir, *self, memref, self.map(ir), self.indices(ir))
            }
        }
    )*};
}

accesses! {
    /// Reads an element.
    Load "affine.load" reads {} { #[type_from(memref, memref_element)] value: OpResult, };
    /// Writes an element.
    Store "affine.store" writes { #[type_from(memref, memref_element)] value: Operand, } {};
    /// Reads consecutive elements as a vector.
    VectorLoad "affine.vector_load" reads {} { value: OpResult<Lanes>, };
    /// Writes a vector to consecutive elements.
    VectorStore "affine.vector_store" writes { value: Operand<Lanes>, } {};
}

/// Hints that an element will be needed soon.
#[op(name = "affine.prefetch", implements(Syntax, Verify))]
pub struct Prefetch {
    /// The memref counts as written, so that the hint is neither moved nor deleted.
    #[writes]
    memref: Operand<RankedMemRef>,
    map: Property<AffineMap<'static>>,
    indices: Variadic<Operand<Index>>,
    #[named("isWrite")]
    is_write: Property<bool>,
    #[named("localityHint")]
    locality: Property<i32>,
    #[named("isDataCache")]
    is_data: Property<bool>,
}

impl Syntax for Prefetch {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let place = Place::parse(parser)?;
        PrefetchHint::parse(parser, state)?;
        parser.attributes(state)?;
        let ty = parser.colon_type()?;
        place.add_to(parser, state, ty, "map")
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        Place::print(
            printer.text(" "),
            self.memref(ir),
            self.map(ir),
            self.indices(ir),
        );
        PrefetchHint::print(
            printer,
            self.is_write(ir),
            self.locality(ir),
            self.is_data(ir),
        );
        printer
            .attributes(*self, &[&PrefetchHint::NAMES[..], &["map"]].concat())
            .text(" : ")
            .ty(self.memref(ir).ty(ir));
    }
}

impl Verify for Prefetch {
    fn verify(self, ir: &Ir) -> Result<()> {
        PrefetchHint::verify(ir, *self, self.locality(ir))?;
        Place::verify(
            Rules::Lenient,
            ir,
            *self,
            self.memref(ir),
            self.map(ir),
            self.indices(ir),
        )
    }

    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        Place::verify(
            Rules::Strict,
            ir,
            *self,
            self.memref(ir),
            self.map(ir),
            self.indices(ir),
        )
    }
}

/// What a vector load and a vector store have in common.
pub(crate) struct VectorAccess {
    pub memref: Value,
    pub map: AffineMap<'static>,
    pub operands: Vec<Value>,
    /// The value that is loaded or stored.
    pub vector: Value,
}

macro_rules! vector_accesses {
    ($($name:ident),*) => {$(
        impl $name {
            pub(crate) fn vector_access(self, ir: &Ir) -> VectorAccess {
                VectorAccess {
                    memref: self.memref(ir),
                    map: self.map(ir),
                    operands: self.indices(ir).to_vec(),
                    vector: self.value(ir),
                }
            }
        }
    )*};
}

vector_accesses!(VectorLoad, VectorStore);
