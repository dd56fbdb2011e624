//! The ops of which TableGen promises more than is true. Only their names give them away.
//!
//! A name that matches by accident costs an optimization, and never a result.

use super::records::Record;

/// Parts of the names of ops that are undefined on some operands, as a division by zero is.
const PARTIAL: &[&str] = &["div", "rem", "mod", "extractdynamic", "insertdynamic"];
/// The divisions of floats, which are always defined.
const TOTAL: &[&str] = &["fdiv", "frem", "fmod", "divf", "remf"];

const GPU_DIALECTS: &[&str] = &[
    "amdgpu", "gpu", "nvgpu", "nvvm", "rocdl", "spirv", "xegpu", "xevm",
];
/// Parts of the names of GPU ops that all the lanes of a group run together.
const COLLECTIVE: &[&str] = &[
    "ballot",
    "broadcast",
    "convert_layout",
    "cooperative",
    "dpas",
    "dpp",
    "group",
    "lane",
    "match",
    "mfma",
    "mma",
    "permute",
    "redux",
    "rotate",
    "shfl",
    "shuffle",
    "swizzle",
    "vote",
];

/// Whether `op` has operands, and one of `parts` in its name.
fn is_named_like(op: Record<'_>, parts: &[&str]) -> bool {
    let name = op.text("opName").to_lowercase();
    let has_operands = op
        .entries("arguments")
        .any(|entry| entry.record.is("TypeConstraint") || entry.record.is("OpVariable"));
    has_operands && parts.iter().any(|part| name.contains(part))
}

/// Whether `op` may be undefined, whatever its traits say.
pub(super) fn may_be_undefined(op: Record<'_>) -> bool {
    is_named_like(op, PARTIAL) && !is_named_like(op, TOTAL)
}

/// Whether `op` may exchange values between the lanes of a GPU, which no effect in TableGen says.
pub(super) fn may_be_collective(op: Record<'_>) -> bool {
    let dialect = op.record("opDialect");
    dialect.is_some_and(|dialect| GPU_DIALECTS.contains(&dialect.text("name")))
        && is_named_like(op, COLLECTIVE)
}
