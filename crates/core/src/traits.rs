//! Facts about a kind of op, listed under `traits(...)`.
//!
//! An op that says nothing is assumed to do the worst: to touch any memory, to be undefined on some
//! inputs, not to end, to leave the region around it, and to be a barrier.

use std::marker::PhantomData;

use crate::schema::Schema;
use crate::{Ir, Op, OpKind, Result, symbol};

/// A fact about every op of a kind, and the rule that the verifier holds those ops to.
pub trait OpTrait: 'static {
    #[doc(hidden)]
    const FLAGS: Flags = Flags::NONE;
    #[doc(hidden)]
    const TERMINATOR: Option<fn() -> &'static Schema> = None;
    #[doc(hidden)]
    const COST: Option<u32> = None;
    /// Checks the op, once its operands, results and properties are known to fit its schema.
    const VERIFY: Option<fn(&Ir, Op) -> Result<()>> = None;
    /// Checks where the op stands. For a function or a module, it is given the stand-in.
    const VERIFY_PLACEMENT: Option<fn(&Ir, Op) -> Result<()>> = None;
}

/// The built-in traits as bits, since passes ask about them for every op.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const TERMINATOR: Self = Self(1);
    pub(crate) const NO_TERMINATOR: Self = Self(1 << 1);
    pub(crate) const SINGLE_BLOCK: Self = Self(1 << 2);
    pub(crate) const ISOLATED: Self = Self(1 << 3);
    pub(crate) const GRAPH_REGIONS: Self = Self(1 << 4);
    pub(crate) const SYMBOL_TABLE: Self = Self(1 << 5);
    pub(crate) const SYMBOL: Self = Self(1 << 6);
    pub(crate) const NO_MEMORY_EFFECT: Self = Self(1 << 7);
    pub(crate) const FIELD_EFFECTS: Self = Self(1 << 8);
    pub(crate) const RECURSIVE_EFFECTS: Self = Self(1 << 9);
    pub(crate) const NEVER_UNDEFINED: Self = Self(1 << 10);
    pub(crate) const CONSTANT: Self = Self(1 << 11);
    const COMMUTATIVE: Self = Self(1 << 12);
    const AFFINE_SCOPE: Self = Self(1 << 13);
    const ALLOCATION_SCOPE: Self = Self(1 << 14);
    pub(crate) const RETURN_LIKE: Self = Self(1 << 15);
    const STACK_ALLOCATION: Self = Self(1 << 16);
    /// Some trait has a rule to verify.
    pub(crate) const TRAIT_RULES: Self = Self(1 << 17);
    const EXPOSES_ADDRESS: Self = Self(1 << 18);
    pub(crate) const FALLS_THROUGH: Self = Self(1 << 19);
    pub(crate) const SYNCHRONIZES: Self = Self(1 << 20);
    const READS_ONLY_SHAPE: Self = Self(1 << 21);
    pub(crate) const ANY_INDEX_WIDTH: Self = Self(1 << 22);
    pub(crate) const PURE: Self = Self::NO_MEMORY_EFFECT.with(Self::NEVER_UNDEFINED);

    pub(crate) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub(crate) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub(crate) fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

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
    /// It touches no memory, is defined on all inputs and ends, so it may run anywhere or not at all.
    Pure = Flags::PURE;
    /// It touches no memory and ends, but may be undefined on some inputs, as a division is.
    NoMemoryEffect = Flags::NO_MEMORY_EFFECT;
    /// It is defined on all inputs, whatever it does to memory.
    NeverUndefined = Flags::NEVER_UNDEFINED;
    /// It does to memory what the ops inside it do, and nothing else.
    RecursiveEffects = Flags::RECURSIVE_EFFECTS;
    /// It is pure, has no operands, and gives the value of its one property.
    ConstantLike = Flags::CONSTANT.with(Flags::PURE);
    /// Its operands may be swapped.
    Commutative = Flags::COMMUTATIVE;
    /// It ends a block.
    Terminator = Flags::TERMINATOR, VERIFY_PLACEMENT: verify_is_last;
    /// It is a terminator that leaves its region, and gives all its operands to whatever runs next.
    ReturnLike = Flags::RETURN_LIKE.with(Flags::TERMINATOR), VERIFY_PLACEMENT: verify_is_last;
    /// Its blocks need no terminator.
    NoTerminator = Flags::NO_TERMINATOR;
    /// Each of its regions has at most one block.
    SingleBlock = Flags::SINGLE_BLOCK, VERIFY: verify_single_blocks;
    /// The ops in its regions may be in any order, and use one another in cycles.
    GraphRegions = Flags::GRAPH_REGIONS;
    /// Its regions use no value from outside. With no operands or results either, it owns an arena.
    IsolatedFromAbove = Flags::ISOLATED;
    /// The symbols directly inside it have distinct names, and references resolve against them.
    SymbolTable = Flags::SYMBOL_TABLE;
    /// Its `sym_name` defines a symbol, and its `sym_visibility` says who may use that.
    Symbol = Flags::SYMBOL, VERIFY: symbol::verify_visibility, VERIFY_PLACEMENT: symbol::verify_placement;
    /// The values defined directly inside it may be symbols of affine maps.
    AffineScope = Flags::AFFINE_SCOPE;
    /// What it allocates lives until control leaves the [`AutomaticAllocationScope`] around it.
    StackAllocation = Flags::STACK_ALLOCATION;
    /// It turns a memref into a number through which other code may reach that memory.
    ExposesAddress = Flags::EXPOSES_ADDRESS;
    /// It asks a memref for its sizes or its rank, and keeps no way to reach that memory.
    ReadsOnlyShape = Flags::READS_ONLY_SHAPE;
    /// Whatever it does to memory, it is no `break`, `return` or barrier. An op that declares its effects need not say so.
    FallsThrough = Flags::FALLS_THROUGH;
    /// What other threads have written may become visible at it, and what this one has written visible to them.
    /// Beside the effects of its fields, it then counts as reading and writing all memory that threads can share.
    Synchronizes = Flags::SYNCHRONIZES;
    /// It folds only where every possible [width of `index`](crate::IndexWidth) gives the same result. Without this, an
    /// op whose operands are all constants folds at the greatest width, as those of `arith` do in MLIR.
    AnyIndexWidth = Flags::ANY_INDEX_WIDTH;
    /// Stack memory allocated inside it is freed when control leaves its region.
    AutomaticAllocationScope = Flags::ALLOCATION_SCOPE;
}

fn verify_is_last(ir: &Ir, op: Op) -> Result<()> {
    match op.next(ir) {
        Some(next) => Err(op
            .error(ir, "must be the last op in its block")
            .label(next.location(ir), "this comes after it")),
        None => Ok(()),
    }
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

/// It takes about as long to run as `N` integer additions. An op that does not say costs 1, and a constant 0.
pub struct Cost<const N: u32>;

impl<const N: u32> OpTrait for Cost<N> {
    const COST: Option<u32> = Some(N);
}

/// Each of its regions is one block that ends with a `T`. Custom syntax may leave out a `T` that gives nothing.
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

/// Checks that the first block of `region`, if it has one, ends with a `T`.
pub fn verify_terminator<T: OpKind>(ir: &Ir, op: Op, region: crate::Region) -> Result<()> {
    let Some(last) = region
        .entry(ir)
        .and_then(|entry| entry.last_op(ir))
        .filter(|last| !last.is::<T>(ir))
    else {
        return Ok(());
    };
    let message = format!(
        "needs region #{} to end with '{}'",
        region.position(ir),
        T::SCHEMA.name
    );
    Err(op.error(ir, message).label(
        last.location(ir),
        format!("it ends with '{}'", last.name(ir)),
    ))
}

/// It stands directly inside a `T`, or inside one of a tuple of them.
pub struct HasParent<T>(PhantomData<T>);

/// One kind of op, or a tuple of kinds.
pub trait OpKinds: 'static {
    /// The schema of each.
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
