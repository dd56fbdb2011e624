//! Op interfaces, through which code that knows no dialect reads and edits ops.
//!
//! Each interface has two parts: a trait that a typed op implements, and a handle that
//! [`Op::interface`](crate::Op::interface) returns for any op that implements the trait.

mod branch;
mod call;
mod carried;
mod conditional;
mod control;
mod declared;
mod destination;
mod dimension;
mod effects;
mod exit;
mod expression;
mod hooks;
mod loop_derived;
mod loop_flow;
mod loop_like;
mod loop_shape;
mod loop_verifier;
mod memory;
mod region_branch;
mod restricted;
mod sizes;
mod subset;

pub(crate) use branch::verify_branch;
pub use branch::{Branch, BranchOpInterface, BranchOps};
pub use call::{
    Call, CallOpInterface, Callee, Function, FunctionOpInterface, Promise, SignatureAttributes,
};
pub use conditional::{Assertion, AssertionOpInterface, Conditional, ConditionalOpInterface, Test};
pub(crate) use control::UndeclaredKinds;
pub use declared::{DeclaredEffects, Permission, has_llvm_flag};
pub use destination::{
    DestinationStyle, DestinationStyleOpInterface, ParallelCombining, ParallelCombiningOpInterface,
};
pub use dimension::{AffineValue, Bound, Dimension, Dimensions};
pub use effects::{
    ConditionallySpeculatable, Effect, EffectKind, Effects, MemoryEffectOpInterface, MemoryEffects,
    Speculatable,
};
pub(crate) use exit::verify_exit;
pub use exit::{EarlyExit, EarlyExitOpInterface, ExitKind};
pub use expression::{Computation, Expression, ExpressionOpInterface, Numeric, NumericOpInterface};
pub use hooks::{
    CustomSyntax, NameResults, NamedResults, ResultNamer, SymbolUser, Syntax, Verifiable, Verify,
    VerifySymbolUses,
};
pub use loop_derived::LoopLike;
pub use loop_like::{
    AdjustableStep, AdjustableStepOpInterface, CutOpInterface, Cuttable, Loop, LoopLikeOpInterface,
};
pub use loop_shape::{Control, Counter, Elements, Exit, LoopShape, Stage, Step};
pub use memory::{
    Access, GlobalAddress, GlobalAddressOpInterface, GlobalBuffer, GlobalOpInterface, MemoryAccess,
    MemoryAccessOpInterface, ViewKind, ViewLike, ViewLikeOpInterface, WindowAxis,
};
pub(crate) use region_branch::verify_region_branch;
pub use region_branch::{
    BranchPoint, BranchPoints, Edge, Edges, InvocationBounds, RegionBranch, RegionBranchOpInterface,
};
pub use restricted::{AffineOps, Restricted, RestrictedOperands};
pub use sizes::{
    LaneCounts, LaneCountsOpInterface, ResultSizes, ResultSizesOpInterface, Size, SizeQuery,
    SizeQueryOpInterface,
};
pub use subset::{Subset, SubsetAccess, SubsetAxis, SubsetOpInterface};
