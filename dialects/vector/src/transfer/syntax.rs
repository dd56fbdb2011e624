//! The text of transfers, which leaves out a minor identity map and an `in_bounds` that is all false.

use hir_core::PropertyField;
use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::prelude::*;

use super::{Transfer, TransferRead, TransferWrite, mask_type, minor_identity, transfer_rank};
use crate::Booleans;
use crate::shape::{Container, is_vector, rank, sizes};
use crate::syntax::optional_operand;

/// The two types that the text of a transfer gives.
#[derive(Clone, Copy)]
struct Types {
    base: Type,
    vector: Type,
}

impl Types {
    fn check(self, state: &OpState) -> Result<()> {
        let Self { base, vector } = self;
        if Container::allows(base) && is_vector(vector) {
            return Ok(());
        }
        let message = format!(
            "a transfer needs a ranked memref or tensor and a vector, not {base} and {vector}"
        );
        Err(Diagnostic::error(state.location, message))
    }

    /// Returns the map of a transfer whose text has none.
    fn implied_map(self) -> Option<AffineMap<'static>> {
        if rank(self.base) == 0 && sizes(self.vector) == [1] {
            let broadcast = AffineMap {
                dimensions: 0,
                symbols: 0,
                results: &[AffineExpr::from(0)],
            };
            return Some(broadcast.interned());
        }
        minor_identity(rank(self.base), transfer_rank(self.base, self.vector)?)
    }
}

/// The dictionary of a transfer, which may leave out the map and `in_bounds`.
struct Dictionary(Vec<(Name, Attr)>);

impl Dictionary {
    fn parse(parser: &mut Parser<'_>) -> Result<Self> {
        let entries = if parser.is_at("{") {
            parser.dictionary_entries()?
        } else {
            Vec::new()
        };
        Ok(Self(entries))
    }

    /// Adds the entries to `state`, with the properties that they leave out. Returns the map.
    fn complete(
        self,
        state: &mut OpState,
        map_field: PropertyField<AffineMap<'static>>,
        in_bounds_field: PropertyField<Booleans>,
        types: Types,
    ) -> Result<AffineMap<'static>> {
        types.check(state)?;
        let given = self.0.iter().find(|(name, _)| *name == "permutation_map");
        let map = match given {
            Some((_, map)) => map.to(),
            None => types.implied_map(),
        };
        let Some(map) = map else {
            let Types { base, vector } = types;
            let message = format!(
                "a transfer between {base} and {vector} needs an affine map as its 'permutation_map'"
            );
            return Err(Diagnostic::error(state.location, message));
        };
        state.set(map_field, map);
        state.set(
            in_bounds_field,
            Booleans(smallvec![false; map.results.len()]),
        );
        state.add_attributes(self.0);
        Ok(map)
    }
}

/// Prints the mask, and the attributes that are not implied.
fn print_mask_and_attributes(printer: &mut Printer<'_>, transfer: &Transfer) {
    if let Some(mask) = transfer.mask {
        printer.text(", ").value(mask);
    }
    let mut implied = SmallVec::<[&str; 2]>::new();
    if transfer.is_minor_identity() {
        implied.push("permutation_map");
    }
    if !transfer.in_bounds.contains(&true) {
        implied.push("in_bounds");
    }
    printer.attributes(transfer.op, &implied);
}

impl Syntax for TransferRead {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let base_name = parser.value_name()?;
        let indices = parser.indices(Brackets::Square)?;
        parser.expect(",")?;
        let padding = parser.value_name()?;
        let mask = optional_operand(parser)?;
        let dictionary = Dictionary::parse(parser)?;
        let base = parser.colon_type()?;
        parser.expect(",")?;
        let vector = parser.ty()?;

        let map = dictionary.complete(
            state,
            Self::PERMUTATION_MAP,
            Self::IN_BOUNDS,
            Types { base, vector },
        )?;
        state.add_operands([parser.resolve(base_name, base)?]);
        state.add_operands(indices);
        state.add_operands([parser.resolve(padding, base.element())?]);
        state.add_operands(
            mask.map(|mask| parser.resolve(mask, mask_type(map, vector)))
                .transpose()?,
        );
        state.result_types.push(vector);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.text(" ").value(self.base(ir));
        printer
            .text("[")
            .values(self.indices(ir))
            .text("], ")
            .value(self.padding(ir));
        print_mask_and_attributes(printer, &self.transfer(ir));
        printer
            .text(" : ")
            .types([self.base(ir).ty(ir), self.output(ir).ty(ir)]);
    }
}

impl Syntax for TransferWrite {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let value = parser.value_name()?;
        parser.expect(",")?;
        let base_name = parser.value_name()?;
        let indices = parser.indices(Brackets::Square)?;
        let mask = optional_operand(parser)?;
        let dictionary = Dictionary::parse(parser)?;
        let vector = parser.colon_type()?;
        parser.expect(",")?;
        let base = parser.ty()?;

        let map = dictionary.complete(
            state,
            Self::PERMUTATION_MAP,
            Self::IN_BOUNDS,
            Types { base, vector },
        )?;
        state.add_operands([parser.resolve(value, vector)?]);
        state.add_operands([parser.resolve(base_name, base)?]);
        state.add_operands(indices);
        state.add_operands(
            mask.map(|mask| parser.resolve(mask, mask_type(map, vector)))
                .transpose()?,
        );
        if RankedTensor::allows(base) {
            state.result_types.push(base);
        }
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.text(" ").values([self.value(ir), self.base(ir)]);
        printer.text("[").values(self.indices(ir)).text("]");
        print_mask_and_attributes(printer, &self.transfer(ir));
        printer
            .text(" : ")
            .types([self.value(ir).ty(ir), self.base(ir).ty(ir)]);
    }
}
