//! A function under comparison: what it takes as input, and the numbers that matter to it.

use std::collections::BTreeSet;
use std::rc::Rc;

use hir_core::affine::{AffineExpr, ExprKind};
use hir_core::interfaces::{
    Computation, Function, GlobalAddress, GlobalBuffer, Loop, LoopLike, MemoryAccess, Promise,
    Stage,
};
use hir_core::number::{Int, Sign};
use hir_core::traits::AnyIndexWidth;
use hir_core::types::DYNAMIC;
use hir_core::{Attr, AttrKind, HandleMap, IndexWidth, Ir, Name, Op, Type, Value, Visibility};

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
        let is_portable = !bodies.iter().any(|body| needs_greatest_width(body, width));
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

/// Adds to `known` the loop-carried values that start as a constant and never change.
fn add_unchanged_constants(ir: &Ir, looping: Loop, known: &mut HandleMap<Value, Int>) {
    let stages = looping.shape(ir).stages;
    for (position, init) in looping.init_values(ir).enumerate() {
        let is_passed_on =
            |stage: &Stage| stage.state(ir).get(position) == stage.next_state(ir).get(position);
        if let Some(constant) = known.get(&init).cloned()
            && stages.iter().all(is_passed_on)
        {
            let arguments = stages.iter().map(|stage| stage.state(ir).get(position));
            let result = looping.loop_results(ir).get(position);
            for value in arguments.chain([result]).flatten() {
                known.insert(value, constant.clone());
            }
        }
    }
}

/// Whether a constant expression in the function has another value at the least width of `index`
/// than at the greatest, which is the width at which it is folded.
fn needs_greatest_width(ir: &Ir, width: IndexWidth) -> bool {
    let mut known = HandleMap::<Value, Int>::default();
    for op in ir.root().walk(ir) {
        if let Some(looping) = op.interface::<Loop>(ir) {
            add_unchanged_constants(ir, looping, &mut known);
            continue;
        }
        if op.results(ir).len() != 1 {
            continue;
        }
        let result = op.result(ir, 0);
        let ty = result.ty(ir);
        let value_at = |bits| match op.interface::<Computation>(ir) {
            Some(op) => op
                .expression(ir)
                .evaluate(ir, ty, bits, |operand| known.get(&operand).cloned()),
            None => {
                let constant = result.constant(ir).and_then(Attr::as_int)?;
                Some(constant.resize(ty.width_given(bits)?, Sign::Signed))
            }
        };
        let Some(wide) = value_at(width.greatest()) else {
            continue;
        };
        let narrow =
            value_at(width.least()).map(|narrow| narrow.resize(wide.width(), Sign::Signed));
        if narrow.is_some_and(|narrow| narrow != wide) && !op.has::<AnyIndexWidth>(ir) {
            return true;
        }
        known.insert(result, wide);
    }
    false
}
