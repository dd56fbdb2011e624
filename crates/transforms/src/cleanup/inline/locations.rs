//! Records in the location of each inlined op the call that it was inlined at.

use hir_core::attr::LocationKind;
use hir_core::interfaces::Call;
use hir_core::{Attr, AttrKind, Ir, Location, Op};

/// How many nested call sites a location records. A deeper location could not be parsed again.
const DEEPEST_CALL_SITE: usize = 64;

/// Counts the call sites in `location`, and stops once there are more than `DEEPEST_CALL_SITE`.
fn call_depth(location: Attr) -> usize {
    let mut pending = vec![location];
    let mut depth = 0;
    while depth <= DEEPEST_CALL_SITE
        && let Some(location) = pending.pop()
    {
        if let AttrKind::Location(LocationKind::CallSite { callee, caller }) = location.kind() {
            pending.extend([callee, caller]);
            depth += 1;
        }
    }
    depth
}

/// Makes the location of each of `copies` say that it was inlined at `call`.
pub(super) fn note_call_site(ir: &mut Ir, call: Call, copies: impl Iterator<Item = Op>) {
    let file = ir.source().map(|source| source.name().into());
    let as_attribute = |ir: &Ir, location: Location| {
        location.attr().or_else(|| {
            let (line, column) = ir.source()?.line_and_column(location.offset()?);
            let point = (line as u32, column as u32);
            Some(Attr::new(AttrKind::Location(LocationKind::File {
                file: file?,
                start: point,
                end: point,
            })))
        })
    };
    let Some(caller) = as_attribute(ir, call.location(ir)) else {
        return;
    };
    let room = DEEPEST_CALL_SITE.saturating_sub(call_depth(caller));
    for copy in copies {
        let location = copy.location(ir);
        if let Some(callee) = as_attribute(ir, location)
            && call_depth(callee) < room
        {
            let call_site = Attr::new(AttrKind::Location(LocationKind::CallSite {
                callee,
                caller,
            }));
            copy.set_location(ir, location.with_attr(call_site));
        }
    }
}
