//! The parts of remarks that the loop passes share.

use hir_core::{Diagnostic, Location, Severity};

/// The label on an op that prevents a transformation.
pub(crate) const OBSTACLE_LABEL: &str = "this is in the way";

/// Returns a function that makes remarks at `location`. It holds no handle, so it still works
/// after the loop in question has been erased.
pub(crate) fn remark_at(location: Location) -> impl Fn(String) -> Diagnostic {
    move |message| Diagnostic::new(Severity::Remark, location, message)
}
