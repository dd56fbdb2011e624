//! The text that several ops share.

use hir_core::prelude::*;
use hir_core::text::ValueName;

/// Reads `, %operand`, if it comes next.
pub(crate) fn optional_operand(parser: &mut Parser<'_>) -> Result<Option<ValueName>> {
    if parser.eat(",") {
        parser.value_name().map(Some)
    } else {
        Ok(None)
    }
}
