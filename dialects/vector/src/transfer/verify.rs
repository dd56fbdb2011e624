//! The rules of transfers.

use hir_core::affine::ExprKind;
use hir_core::prelude::*;
use hir_core::shape::verify_indices;

use super::{Transfer, TransferRead, TransferWrite, transfer_rank};
use crate::reshape::row_bits;
use crate::shape::is_vector;
use crate::verify::{verify_type, verify_updated};

impl Transfer {
    fn verify(&self, ir: &Ir) -> Result<()> {
        let op = self.op;
        verify_indices(ir, op, self.base.get(ir), self.indices.len())?;
        ensure!(
            ir,
            op,
            op.attribute(ir, "masked").is_none(),
            "has 'in_bounds' in place of 'masked'"
        );
        self.verify_elements(ir)?;
        self.verify_map(ir)?;
        ensure!(
            ir,
            op,
            self.in_bounds.len() == self.map.results.len(),
            "needs 'in_bounds' to have a member for each result of the map"
        );
        let Some(mask) = self.mask else {
            return Ok(());
        };
        ensure!(
            ir,
            op,
            !is_vector(self.base_type(ir).element()),
            "cannot have a mask, since the elements of its base are vectors"
        );
        verify_type(ir, op, "mask", mask, self.mask_type())
    }

    /// Checks that a row of the vector has the bits of a whole number of the base's elements.
    fn verify_elements(&self, ir: &Ir) -> Result<()> {
        let element = self.base_type(ir).element();
        if let (Some(row), Some(unit)) = (row_bits(self.vector), row_bits(element)) {
            ensure!(
                ir,
                self.op,
                row == unit || row.checked_rem(unit) == Some(0),
                "needs a row of {} to hold a whole number of {element}",
                self.vector
            );
        }
        Ok(())
    }

    fn verify_map(&self, ir: &Ir) -> Result<()> {
        let op = self.op;
        let base = self.base_type(ir);
        let vector = self.vector;
        let Some(results) = transfer_rank(base, vector) else {
            return Err(op.error(
                ir,
                format_args!("needs {vector} to have at least the rank of an element of {base}"),
            ));
        };
        ensure!(
            ir,
            op,
            self.map.symbols == 0 && self.map.inputs() == self.indices.len(),
            "needs its map to take the dimensions of {base} and no symbols"
        );
        ensure!(
            ir,
            op,
            self.map.results.len() == results,
            "needs its map to have {results} results"
        );
        for result in self.map.results {
            ensure!(
                ir,
                op,
                matches!(result.kind(), ExprKind::Dimension(_)) || result.as_constant() == Some(0),
                "needs each result of its map to be a dimension or 0"
            );
        }
        ensure!(
            ir,
            op,
            self.runs()
                .windows(2)
                .all(|pair| pair[0].of_base != pair[1].of_base),
            "has a dimension twice among the results of its map"
        );
        Ok(())
    }
}

impl Verify for TransferRead {
    fn verify(self, ir: &Ir) -> Result<()> {
        self.transfer(ir).verify(ir)?;
        let element = self.base(ir).ty(ir).element();
        ensure!(
            ir,
            self,
            element.is_number() || is_vector(element) || element.is_opaque(),
            "cannot read {element} into a vector"
        );
        verify_type(ir, *self, "padding", self.padding(ir), element)
    }
}

impl Verify for TransferWrite {
    fn verify(self, ir: &Ir) -> Result<()> {
        let transfer = self.transfer(ir);
        transfer.verify(ir)?;
        ensure!(
            ir,
            self,
            !transfer.has_broadcast(),
            "cannot broadcast, so its map may not give 0"
        );
        verify_updated(ir, *self, self.base(ir), self.output(ir))
    }
}
