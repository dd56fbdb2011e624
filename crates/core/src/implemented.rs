//! Finds which of this crate's interfaces an op implements, so that an interface that is left out
//! of `implements(...)` still counts.
//!
//! `Probe::<I, T>::attach` resolves to the inherent function if `T` implements `I`, and otherwise
//! to the function of [`Absent`]. The compiler makes that choice only for a concrete `T`, which is
//! why the list of interfaces is a macro that `#[op]` expands.

use std::marker::PhantomData;

use crate::Registry;

/// Implemented by the handle of each interface that the op `T` implements.
pub trait ImplementedBy<T> {
    const ATTACH: fn(&mut Registry);
}

/// Attaches the interface `I` to the op `T`, if `T` implements it.
pub struct Probe<I, T>(PhantomData<(I, T)>);

impl<I: ImplementedBy<T>, T> Probe<I, T> {
    pub fn attach(registry: &mut Registry) {
        I::ATTACH(registry);
    }
}

/// The fallback for [`Probe::attach`], which attaches nothing.
pub trait Absent {
    #[inline(always)]
    fn attach(_: &mut Registry) {}
}

impl<I, T> Absent for Probe<I, T> {}

#[doc(hidden)]
#[macro_export]
macro_rules! attach_implemented {
    ($registry:expr, $op:ty) => {
        $crate::attach_implemented!($registry, $op, rewrite: Canonicalizable Foldable);
        $crate::attach_implemented!($registry, $op, interfaces:
            AdjustableStep Assertion Branch Call Computation Conditional CustomSyntax Cuttable
            DestinationStyle EarlyExit Function GlobalAddress GlobalBuffer Loop MemoryAccess
            MemoryEffects NamedResults Numeric ParallelCombining RegionBranch Restricted ResultSizes Speculatable
            SubsetAccess SymbolUser Verifiable ViewLike);
    };
    ($registry:expr, $op:ty, $module:ident: $($handle:ident)*) => {{
        #[allow(unused_imports)]
        use $crate::implemented::Absent as _;
        $($crate::implemented::Probe::<$crate::$module::$handle, $op>::attach($registry);)*
    }};
}
