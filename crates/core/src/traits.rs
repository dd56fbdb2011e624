//! Facts about a kind of op, listed under `traits(...)`.
//!
//! An op that declares nothing is assumed to do the worst: it may touch any memory, be undefined on
//! some inputs, fail to terminate, leave the region around it, and be a barrier.

use std::marker::PhantomData;

use crate::interfaces::EarlyExit;
pub use crate::schema::OpTrait;
use crate::schema::{Flags, Schema};
use crate::{Ir, Name, Op, OpKind, Result, Visibility, ensure};

macro_rules! marker_traits {
    ($($(#[$docs:meta])* $name:ident = $flags:expr $(, $hook:ident: $check:expr)*;)*) => {$(
        $(#[$docs])*
        pub struct $name;

        impl OpTrait for $name {
            const FLAGS: Flags = $flags;
            $(const $hook: Option<fn(&Ir, Op) -> Result<()>> = Some($check);)*
        }
    )*};
}

marker_traits! {
    /// The op touches no memory, is defined on all inputs and terminates, so it may run anywhere or
    /// not at all.
    Pure = Flags::PURE;
    /// The op touches no memory and terminates, but may be undefined on some inputs, as a division
    /// is.
    NoMemoryEffect = Flags::NO_MEMORY_EFFECT;
    /// The op is defined on all inputs, whatever it does to memory.
    NeverUndefined = Flags::NEVER_UNDEFINED;
    /// The op has the memory effects of the ops inside it. It has no others, except those of its
    /// [`MemoryEffectOpInterface`](crate::interfaces::MemoryEffectOpInterface).
    RecursiveEffects = Flags::RECURSIVE_EFFECTS;
    /// The op is pure, has no operands, and gives the value of its one property.
    ConstantLike = Flags::CONSTANT.with(Flags::PURE);
    /// The op's operands may be swapped.
    Commutative = Flags::COMMUTATIVE;
    /// Each element of the op's results depends only on the operands' elements at the same indices.
    /// An op with an [expression](crate::interfaces::ExpressionOpInterface) or a
    /// [numeric](crate::interfaces::NumericOpInterface) one does not need this trait.
    Elementwise = Flags::ELEMENTWISE;
    /// The op ends a block.
    Terminator = Flags::TERMINATOR, VERIFY_PLACEMENT: verify_is_last;
    /// The op is a terminator that leaves its region, and gives all its operands to whatever runs
    /// next.
    ReturnLike = Flags::RETURN_LIKE.with(Flags::TERMINATOR), VERIFY_PLACEMENT: verify_is_last;
    /// The op's blocks need no terminator.
    NoTerminator = Flags::NO_TERMINATOR;
    /// Each of the op's regions has at most one block.
    SingleBlock = Flags::SINGLE_BLOCK, VERIFY: verify_single_blocks;
    /// The ops in the op's regions may be in any order, and may use one another in cycles.
    GraphRegions = Flags::GRAPH_REGIONS;
    /// The op's regions use no value from outside. With no operands or results either, it owns an
    /// arena.
    IsolatedFromAbove = Flags::ISOLATED;
    /// The symbols directly inside the op have distinct names, and references resolve against them.
    SymbolTable = Flags::SYMBOL_TABLE;
    /// The op's `sym_name` defines a symbol, and its `sym_visibility` says who may use the symbol.
    Symbol = Flags::SYMBOL, VERIFY: verify_visibility, VERIFY_PLACEMENT: verify_symbol_placement;
    /// The values defined directly inside the op may be symbols of affine maps.
    AffineScope = Flags::AFFINE_SCOPE;
    /// The memory that the op allocates lives until control leaves the [`AutomaticAllocationScope`]
    /// around it.
    StackAllocation = Flags::STACK_ALLOCATION;
    /// The op turns a memref into a number through which other code may reach that memory.
    ExposesAddress = Flags::EXPOSES_ADDRESS;
    /// The op reads only the sizes or the rank of a tensor or a memref, and does not let a memref
    /// escape.
    ReadsOnlyShape = Flags::READS_ONLY_SHAPE;
    /// Whatever the op does to memory, it is not a `break`, a `return` or a barrier. An op that
    /// declares its effects does not need this trait.
    FallsThrough = Flags::FALLS_THROUGH;
    /// At this op, the writes of other threads may become visible to this thread, and the reverse.
    /// Besides the effects of its fields, the op counts as reading and writing all memory that
    /// threads can share.
    Synchronizes = Flags::SYNCHRONIZES;
    /// The op folds only where every possible [width of `index`](crate::IndexWidth) gives the same
    /// result. Without this, an op whose operands are all constants folds at the greatest width, as
    /// those of `arith` do in MLIR.
    AnyIndexWidth = Flags::ANY_INDEX_WIDTH;
    /// An [early exit](crate::interfaces::EarlyExitOpInterface) inside the op may pass through it
    /// or, if the op is a loop, leave or continue it.
    AllowsExits = Flags::ALLOWS_EXITS;
    /// The op ends the body of a parallel loop, and holds the ops that
    /// [update](crate::interfaces::ParallelCombiningOpInterface) the loop's destinations.
    CombinesInParallel = Flags::NONE;
    /// The op's name and types imply what its regions hold, so passes do not simplify the ops in
    /// them.
    SealedRegions = Flags::SEALED_REGIONS;
    /// The op's results come from the op directly around it, as a region's arguments do. So the op
    /// stays in its block, and equals no op of another block.
    Pinned = Flags::PINNED;
    /// If the op is the only user of an argument of its function, then that argument is as if it
    /// were marked [`llvm.noalias`](crate::interfaces::Promise::NoAlias).
    NoAliasArgument = Flags::NO_ALIAS_ARGUMENT;
    /// The op's definition may be incomplete, so it is treated as an op that is not registered.
    Opaque = Flags::OPAQUE.with(Flags::GRAPH_REGIONS);
    /// Stack memory that is allocated inside the op is freed when control leaves the op's region.
    AutomaticAllocationScope = Flags::ALLOCATION_SCOPE;
}

fn verify_is_last(ir: &Ir, op: Op) -> Result<()> {
    let Some(next) = op.next(ir) else {
        return Ok(());
    };
    let error = op.error(ir, "must be the last op in its block");
    Err(error.label(next.location(ir), "this comes after it"))
}

fn verify_visibility(ir: &Ir, op: Op) -> Result<()> {
    if let Some(visibility) = op.attribute(ir, "sym_visibility")
        && op.symbol_name(ir).is_some()
    {
        let is_known = visibility
            .to::<Name>()
            .is_some_and(|name| Visibility::KEYWORDS.iter().any(|known| name == *known));
        ensure!(
            ir,
            op,
            is_known,
            "must be \"public\", \"private\" or \"nested\", not {visibility}"
        );
    }
    Ok(())
}

fn verify_symbol_placement(ir: &Ir, op: Op) -> Result<()> {
    let is_in_table = op
        .parent(ir)
        .is_none_or(|parent| parent.has::<SymbolTable>(ir) || !parent.is_registered(ir));
    ensure!(
        ir,
        op,
        is_in_table || op.symbol_name(ir).is_none(),
        "defines a symbol, so it must stand directly in a module"
    );
    Ok(())
}

fn verify_single_blocks(ir: &Ir, op: Op) -> Result<()> {
    for (position, region) in op.regions(ir).enumerate() {
        let Some(entry) = region.entry(ir) else {
            continue;
        };
        if entry.next(ir).is_some() {
            return Err(op.error(
                ir,
                format_args!("may have only one block in region #{position}"),
            ));
        }
        if entry.first_op(ir).is_none() && !op.has::<NoTerminator>(ir) {
            return Err(op.error(ir, format_args!("has an empty block in region #{position}")));
        }
    }
    Ok(())
}

/// The op takes about as long to run as `N` integer additions. An op that does not say costs 1, and
/// a constant 0.
pub struct Cost<const N: u32>;

impl<const N: u32> OpTrait for Cost<N> {
    const COST: Option<u32> = Some(N);
}

/// Each of the op's regions is one block that ends with a `T`. Custom syntax may leave out a `T`
/// that has no operands.
pub struct EndsWith<T>(PhantomData<T>);

impl<T: OpKind> OpTrait for EndsWith<T> {
    const FLAGS: Flags = Flags::SINGLE_BLOCK;
    const TERMINATOR: Option<fn() -> &'static Schema> = Some(|| T::SCHEMA);
    const VERIFY: Option<fn(&Ir, Op) -> Result<()>> = Some(|ir, op| {
        verify_single_blocks(ir, op)?;
        op.regions(ir)
            .try_for_each(|region| verify_terminator::<T>(ir, op, region))
    });
}

/// Checks that the first block of `region`, if it has one, ends with a `T` or an early exit.
///
/// # Errors
///
/// If that block ends with another op.
pub fn verify_terminator<T: OpKind>(ir: &Ir, op: Op, region: crate::Region) -> Result<()> {
    verify_ends_with(ir, op, region, T::SCHEMA)
}

/// Does what [`verify_terminator`] does, for a terminator that is given as a schema.
///
/// # Errors
///
/// If the first block of `region` ends with another op.
pub fn verify_ends_with(ir: &Ir, op: Op, region: crate::Region, terminator: &Schema) -> Result<()> {
    let Some(last) = region.entry(ir).and_then(|entry| entry.last_op(ir)) else {
        return Ok(());
    };
    if last.schema(ir) == terminator || last.interface::<EarlyExit>(ir).is_some() {
        return Ok(());
    }
    let message = format!(
        "needs region #{} to end with '{}'",
        region.position(ir),
        terminator.name
    );
    Err(op.error(ir, message).label(
        last.location(ir),
        format!("it ends with '{}'", last.name(ir)),
    ))
}

/// The op stands directly inside a `T`, or inside one of a tuple of them.
pub struct HasParent<T>(PhantomData<T>);

/// One kind of op, or a tuple of kinds.
pub trait OpKinds: 'static {
    /// The schema of each kind.
    const SCHEMAS: &'static [&'static Schema];
}

impl<T: OpKind> OpKinds for T {
    const SCHEMAS: &'static [&'static Schema] = &[T::SCHEMA];
}

macro_rules! tuples_of_kinds {
    ($(($($kind:ident)*))*) => {$(
        impl<$($kind: OpKind),*> OpKinds for ($($kind,)*) {
            const SCHEMAS: &'static [&'static Schema] = &[$($kind::SCHEMA),*];
        }
    )*};
}

tuples_of_kinds!((A B) (A B C) (A B C D) (A B C D E) (A B C D E F));

impl<T: OpKinds> OpTrait for HasParent<T> {
    const VERIFY_PLACEMENT: Option<fn(&Ir, Op) -> Result<()>> = Some(|ir, op| {
        if op
            .parent(ir)
            .is_some_and(|parent| T::SCHEMAS.contains(&parent.schema(ir)))
        {
            return Ok(());
        }
        let names: Vec<_> = T::SCHEMAS
            .iter()
            .map(|schema| format!("'{}'", schema.name))
            .collect();
        Err(op.error(
            ir,
            format_args!("must stand directly inside {}", names.join(" or ")),
        ))
    });
}
