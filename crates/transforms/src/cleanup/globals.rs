//! Replaces a load from a global that is never written with the element that the global starts with.
//!
//! An *arena* is the `Ir` of one function or module.

use std::sync::Arc;

use hir_analysis::may_be_in_inner_table;
use hir_core::interfaces::{Access, GlobalAddress, GlobalBuffer, MemoryAccess};
use hir_core::shape::portable_constant;
use hir_core::{Analysis, ArenaId, Attr, AttrKind, Builder, HandleMap, Ir, Name, Op, Term};
use hir_pass::Snapshot;

use super::symbols::{is_table, table_ops};

/// The elements of read-only globals, by their names.
pub(super) type Globals = HandleMap<Name, Attr>;

/// The read-only globals that each function can name, by the function's arena.
#[derive(Default)]
pub(super) struct ConstantGlobals(HandleMap<ArenaId, Arc<Globals>>);

impl Analysis for ConstantGlobals {
    fn compute(module: &Ir) -> Self {
        let mut globals = Self::default();
        for ir in module.arenas() {
            if !is_table(ir) {
                continue;
            }
            let table: Globals = table_ops(ir)
                .filter_map(|op| constant_global(ir, op))
                .collect();
            if table.is_empty() {
                continue;
            }
            let table = Arc::new(table);
            for inner in table_ops(ir).filter_map(|op| op.nested(ir)) {
                if !is_table(inner) {
                    globals.0.insert(inner.id(), Arc::clone(&table));
                }
            }
        }
        globals
    }
}

fn constant_global(ir: &Ir, op: Op) -> Option<(Name, Attr)> {
    let global = op.interface::<GlobalBuffer>(ir)?;
    let elements = global.initial_elements(ir)?;
    global
        .is_read_only(ir)
        .then_some((op.symbol_name(ir)?, elements))
}

impl ConstantGlobals {
    /// Returns the read-only globals that the function `ir` can name, if there are any.
    pub(super) fn visible_in<'a>(ir: &Ir, snapshot: &'a Snapshot) -> Option<&'a Globals> {
        Some(snapshot.get::<Self>()?.0.get(&ir.id())?)
    }
}

/// Replaces `op` with a constant, if it loads a known element of one of `globals`.
pub(super) fn fold_load(ir: &mut Ir, op: Op, globals: &Globals) -> bool {
    let Some(element) = loaded_element(ir, op, globals) else {
        return false;
    };
    let Some(constant) = Term::Constant(element).materialize(&mut Builder::before(ir, op)) else {
        return false;
    };
    op.replace_with(ir, &[constant]);
    true
}

fn loaded_element(ir: &Ir, op: Op, globals: &Globals) -> Option<Attr> {
    let access = op.interface::<MemoryAccess>(ir)?.access(ir);
    let address = access
        .memref
        .defining_op(ir)?
        .interface::<GlobalAddress>(ir)?;
    let AttrKind::Dense(dense) = globals.get(&address.global_name(ir))?.kind() else {
        return None;
    };
    let element = dense.ty().element();
    let is_known = access.stored.is_none()
        && element.is_number()
        && op.result(ir, 0).ty(ir) == element
        && dense.ty().element_count() > Some(0)
        && !may_be_in_inner_table(ir, *address);
    if !is_known {
        return None;
    }
    let position = if dense.is_splat() {
        0
    } else {
        position_in(ir, &access, dense.ty().shape()?)?
    };
    Some(dense.number(position).to_attr(element))
}

/// Returns the row-major position of the element that `access` reaches, if that is constant and in
/// bounds.
fn position_in(ir: &Ir, access: &Access<'_>, sizes: &[i64]) -> Option<usize> {
    // With a layout, the elements may be stored in another order than they are listed in.
    if access.memref.ty(ir).as_memref()?.layout.is_some() {
        return None;
    }
    let operand = |position| portable_constant(ir, access.operands.get(position)?);
    let mut position = 0;
    for (dimension, &size) in sizes.iter().enumerate() {
        let index = match access.map {
            Some(map) => map.evaluate(*map.results.get(dimension)?, operand)?,
            None => operand(dimension)?,
        };
        if !(0..size).contains(&index) {
            return None;
        }
        position = position * size + index;
    }
    usize::try_from(position).ok()
}
