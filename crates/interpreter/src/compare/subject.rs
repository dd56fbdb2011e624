//! A function under comparison: what it takes as input, and the numbers that matter to it.

use std::collections::BTreeSet;
use std::rc::Rc;

use hir_core::affine::{AffineExpr, ExprKind};
use hir_core::interfaces::{Function, GlobalAddress, GlobalBuffer, MemoryAccess, Promise};
use hir_core::types::DYNAMIC;
use hir_core::{Attr, AttrKind, HandleMap, Ir, Name, Op, Type, Visibility};

use super::layout::can_make_up;
use super::signature::SignatureChange;
use super::symbols::Table;
use crate::GlobalContents;
use crate::datum::as_memref_type;

/// A place for one part of an input: an argument, or the state of a global.
pub(super) struct Slot {
    pub role: Role,
    /// The type, which for a dialect's reference is the memref type that it runs as.
    pub ty: Type,
    /// Whether the slot's memory may overlap that of another slot.
    pub may_overlap: bool,
    pub may_be_poison: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Argument(usize),
    Global(Name),
}

impl std::fmt::Display for Role {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Argument(position) => write!(formatter, "#{position}"),
            Self::Global(name) => write!(formatter, "@{name}"),
        }
    }
}

/// A function under comparison.
pub(super) struct Subject<'a, 'm> {
    pub before: &'a Table<'m>,
    pub after: &'a Table<'m>,
    pub name: Name,
    /// How the signatures of the function and its callees have changed.
    pub changes: Rc<HandleMap<Name, SignatureChange>>,
    /// The globals, and then the arguments.
    pub slots: Vec<Slot>,
    /// The integers and static sizes that the function and its callees mention, in ascending order.
    pub constants: Vec<i64>,
    /// The widths of `index` to try.
    pub index_bits: Vec<u32>,
    /// How many blocks the function and its callees have.
    pub block_count: usize,
}

impl<'a, 'm> Subject<'a, 'm> {
    /// Analyses the function `name`. Fails with the type of an argument that cannot be generated.
    pub(super) fn new(
        before: &'a Table<'m>,
        after: &'a Table<'m>,
        name: Name,
        function: Function,
    ) -> Result<Self, Type> {
        let scope = before.scope;
        let reachable = before.reachable_from(name);
        let bodies: Vec<_> = reachable
            .iter()
            .filter_map(|&name| before.symbols.get(name)?.nested(scope))
            .collect();

        let changes = Rc::new(signature_changes(before, after, &reachable));
        let mut slots = global_slots(before, reachable, after.reachable_from(name));
        for (position, &ty) in function.signature(scope).inputs.iter().enumerate() {
            if !can_make_up(ty) {
                return Err(ty);
            }
            slots.push(Slot {
                role: Role::Argument(position),
                ty: as_memref_type(ty),
                may_overlap: !function.argument_promises(scope, position, Promise::NoAlias),
                may_be_poison: ty.as_reference().is_none()
                    && !ty.is_tensor()
                    && !function.argument_promises(scope, position, Promise::NoUndef),
            });
        }

        let mut constants = BTreeSet::from([0]);
        for body in &bodies {
            collect_constants(body, &mut constants);
        }
        let width = before.index_width;
        let is_portable = !bodies.iter().any(|body| body.needs_greatest_index_width());
        let index_bits = if is_portable {
            width.candidates().collect()
        } else {
            vec![width.greatest()]
        };
        let block_count = bodies
            .iter()
            .flat_map(|ir| ir.all_regions().map(|region| region.blocks(ir).count()))
            .sum();
        Ok(Self {
            before,
            after,
            name,
            changes,
            slots,
            constants: constants.into_iter().collect(),
            index_bits,
            block_count,
        })
    }
}

/// Returns the change of each function among `names` whose signature has been lowered.
fn signature_changes(
    before: &Table<'_>,
    after: &Table<'_>,
    names: &[Name],
) -> HandleMap<Name, SignatureChange> {
    let change = |&name: &Name| {
        let old = before.symbols.get(name)?;
        let new = after.symbols.get(name)?;
        Some((name, before.signature_change(old, after, new)?))
    };
    names.iter().filter_map(change).collect()
}

/// Returns a slot for each changeable global that either version reaches, in the order of their
/// names.
fn global_slots(
    table: &Table<'_>,
    reached_before: Vec<Name>,
    reached_after: Vec<Name>,
) -> Vec<Slot> {
    let mut names = reached_before;
    names.extend(reached_after);
    names.sort_unstable_by_key(|name| name.bytes());
    names.dedup();
    names
        .into_iter()
        .filter_map(|name| global_slot(table, name))
        .collect()
}

/// Returns the slot of the symbol `name`, if it is a global whose contents may differ from call to
/// call.
fn global_slot(table: &Table<'_>, name: Name) -> Option<Slot> {
    let scope = table.scope;
    let op = table.symbols.get(name)?;
    let ty = op.interface::<GlobalContents>(scope)?.memory_type(scope);
    let is_public = op.visibility(scope) != Visibility::Private;
    let is_constant = op
        .interface::<GlobalBuffer>(scope)
        .is_some_and(|global| global.is_read_only(scope));
    let may_change = !is_constant && (is_public || is_written(scope, name));
    if !may_change || !can_make_up(ty) {
        return None;
    }
    Some(Slot {
        role: Role::Global(name),
        ty: as_memref_type(ty),
        may_overlap: is_public,
        may_be_poison: false,
    })
}

/// Whether some op does more with a global than load from it.
fn is_written(scope: &Ir, name: Name) -> bool {
    scope.children().any(|ir| {
        let is_load = |op: Op| {
            op.interface::<MemoryAccess>(ir)
                .is_some_and(|op| op.access(ir).stored.is_none())
        };
        let addresses = ir
            .all_ops()
            .filter_map(|op| op.interface::<GlobalAddress>(ir));
        addresses
            .filter(|address| address.global_name(ir) == name)
            .any(|address| !address.result(ir, 0).users(ir).all(is_load))
    })
}

fn collect_affine_constants(expression: AffineExpr, constants: &mut BTreeSet<i64>) {
    let mut leaf = |leaf| {
        if let ExprKind::Constant(value) = leaf {
            constants.insert(value);
        }
    };
    expression.fold(&mut leaf, &mut |_, (), ()| ());
}

fn collect_property_constants(property: Attr, constants: &mut BTreeSet<i64>) {
    match property.kind() {
        AttrKind::Integer(_, value) => {
            if let Some(value) = value.to_i64() {
                constants.insert(value);
            }
        }
        AttrKind::AffineMap(map) => {
            for &result in map.results {
                collect_affine_constants(result, constants);
            }
        }
        AttrKind::AffineSet(set) => {
            for constraint in set.constraints {
                collect_affine_constants(constraint.expr(), constants);
            }
        }
        _ => {}
    }
}

/// Adds the integers in the properties of a function's ops, and the static sizes in their types.
fn collect_constants(ir: &Ir, constants: &mut BTreeSet<i64>) {
    for op in ir.all_ops() {
        for &property in op.stored_properties(ir).iter().flatten() {
            collect_property_constants(property, constants);
        }
        let types = op.operands(ir).types(ir).chain(op.results(ir).types(ir));
        let sizes = types.map(as_memref_type).filter_map(Type::shape).flatten();
        constants.extend(sizes.filter(|&&size| size != DYNAMIC));
    }
}
