//! Records in the location of each inlined op the call that it was inlined at.

use hir_core::attr::LocationKind;
use hir_core::interfaces::Call;
use hir_core::limits::recurse;
use hir_core::{Attr, AttrKind, HandleMap, Ir, Location, Op};

/// How many nested call sites a location records. A deeper location could not be parsed again.
const DEEPEST_CALL_SITE: usize = 64;

/// Caches how many call sites each location holds, since a body's locations come up at each call.
#[derive(Default)]
pub(super) struct CallSites {
    depths: HandleMap<Attr, usize>,
}

impl CallSites {
    /// Counts the call sites in `location`, up to [`DEEPEST_CALL_SITE`].
    fn depth(&mut self, location: Attr) -> usize {
        let AttrKind::Location(LocationKind::CallSite { callee, caller }) = location.kind() else {
            return 0;
        };
        if let Some(&depth) = self.depths.get(&location) {
            return depth;
        }
        let inner = recurse(|| self.depth(callee) + self.depth(caller));
        let depth = DEEPEST_CALL_SITE.min(inner + 1);
        self.depths.insert(location, depth);
        depth
    }

    /// Makes the location of each of `copies` say that it was inlined at `call`.
    pub(super) fn note(&mut self, ir: &mut Ir, call: Call, copies: impl Iterator<Item = Op>) {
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
        let room = DEEPEST_CALL_SITE - self.depth(caller);
        for copy in copies {
            let location = copy.location(ir);
            if let Some(callee) = as_attribute(ir, location)
                && self.depth(callee) < room
            {
                let call_site = Attr::new(AttrKind::Location(LocationKind::CallSite {
                    callee,
                    caller,
                }));
                copy.set_location(ir, location.with_attr(call_site));
            }
        }
    }
}
