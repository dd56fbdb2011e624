//! Checks that the dialects provide the [builders](hir_core::builders) that an edit needs.

use std::any::{Any, type_name};

use hir_core::builders::{ConditionalOps, IntegerOps, PlaceholderOps};
use hir_core::schema::Schema;
use hir_core::traits::AllowsExits;
use hir_core::{Arithmetic, Ir, Op, Type};

use crate::has_placeholder;

/// Why an edit cannot build the ops that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CannotBuild {
    /// No dialect has called `provide_for` with that builder and that type.
    #[error("no dialect provides `{builder}` for {ty}")]
    NoBuilder {
        /// The name of the builder.
        builder: &'static str,
        /// The type that the ops would work on.
        ty: Type,
    },
    /// The op that would be built, whose name this is, would stand in the way of an early exit.
    #[error("an early exit would have to pass a '{0}', which lacks the trait `AllowsExits`")]
    BlocksExit(&'static str),
    /// An exit lies under an op with this name, which is no conditional that can be built anew.
    #[error(
        "an early exit lies under a '{0}', and only plain conditionals can be rebuilt around one"
    )]
    ExitUnder(&'static str),
    /// What follows an exit must go under a condition, where a value would be no affine symbol.
    #[error(
        "an affine symbol is defined after an early exit, and would not be one under a condition"
    )]
    SkipsSymbol,
}

fn no_builder<Ops>(ty: Type) -> CannotBuild {
    let path = type_name::<Ops>();
    let builder = path.rsplit("::").next().unwrap_or(path);
    CannotBuild::NoBuilder { builder, ty }
}

/// Returns the builder for `ty`, of the dialect of `near` if that has one.
///
/// # Errors
///
/// If no dialect provides one.
pub fn require<Ops: Any + Copy>(ir: &Ir, near: Op, ty: Type) -> Result<Ops, CannotBuild> {
    near.builder_for(ir, ty)
        .ok_or_else(|| no_builder::<Ops>(ty))
}

/// Checks that values of type `ty` can be computed with and compared, and that the outcome can be
/// branched on.
///
/// # Errors
///
/// If a builder for that is missing.
pub fn require_tests_of(ir: &Ir, near: Op, ty: Type) -> Result<(), CannotBuild> {
    let boolean = require::<IntegerOps>(ir, near, ty)?.boolean;
    require::<IntegerOps>(ir, near, boolean)?;
    require::<ConditionalOps>(ir, near, boolean)?;
    Ok(())
}

/// Checks that `op` can be put under a new condition, and returns the type of a flag there.
///
/// # Errors
///
/// If a builder is missing, or a new conditional could keep an early exit from its target.
pub fn require_branches(ir: &Ir, op: Op) -> Result<Type, CannotBuild> {
    let boolean = Arithmetic::boolean_at(ir, op).unwrap_or(Type::I1);
    require_tests_of(ir, op, boolean)?;
    require_conditionals_allow_exits(ir, op)?;
    Ok(boolean)
}

/// Checks that any new conditional may stand around the exits in `op`.
pub(crate) fn require_conditionals_allow_exits(ir: &Ir, op: Op) -> Result<(), CannotBuild> {
    // Which of the conditionals is built depends on the type of its condition.
    for (_, conditional) in ir.context().builders::<ConditionalOps>() {
        require_exits_allowed(ir, op, conditional.schema)?;
    }
    Ok(())
}

/// Checks that an op of the kind `schema` may stand around the exits in `op`.
pub(crate) fn require_exits_allowed(
    ir: &Ir,
    op: Op,
    schema: &'static Schema,
) -> Result<(), CannotBuild> {
    if schema.has::<AllowsExits>() || op.exits(ir).is_empty() {
        Ok(())
    } else {
        Err(CannotBuild::BlocksExit(schema.name))
    }
}

/// Checks that each of `types` has a [placeholder](crate::placeholder).
///
/// # Errors
///
/// With the first type that has none.
pub fn require_placeholders(
    ir: &Ir,
    types: impl IntoIterator<Item = Type>,
) -> Result<(), CannotBuild> {
    match types.into_iter().find(|&ty| !has_placeholder(ir, ty)) {
        Some(ty) => Err(no_builder::<PlaceholderOps>(ty)),
        None => Ok(()),
    }
}
