//! Names values and blocks as MLIR does.
//!
//! A region's values are all numbered before those of the regions inside it, and each inner region
//! starts from where the outer region ended. In the generic form no number is used twice, and the
//! last region goes first.
//!
//! An arena's values are named only when the arena is printed: on the same thread, while it is
//! in the cache. The names are not kept afterwards.
//!
//! An *arena* is the `Ir` of one function or module. A function appears in its module's arena as a
//! *stand-in* op.

use std::fmt::Arguments;
use std::sync::Arc;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::PrintOptions;
use super::names::{Counters, Inner, Label, Names, Spelling, next, sanitized, with_suffix};
use crate::attr::LocationKind;
use crate::interfaces::NamedResults;
use crate::ir::Digest;
use crate::limits::recurse;
use crate::{Attr, AttrKind, Handle, Ir, Name, Op, Region, Value};

impl Counters {
    /// Passes over the numbers that an arena takes in the generic form.
    fn skip(&mut self, arena: Digest) {
        self.value += arena.defining_ops + arena.other_arguments;
        self.argument += arena.entry_arguments;
    }
}

/// Returns the first name in `location`, as in `loc("name")`.
fn first_name(location: Attr) -> Option<Name> {
    let search = |&part: &Attr| recurse(|| first_name(part));
    let AttrKind::Location(kind) = location.kind() else {
        return None;
    };
    match kind {
        LocationKind::Named { name, .. } => Some(name),
        LocationKind::CallSite { callee, caller } => [callee, caller].iter().find_map(search),
        LocationKind::Fused { parts, .. } => parts.iter().find_map(search),
        LocationKind::File { .. } | LocationKind::Unknown => None,
    }
}

pub(super) struct Namer {
    is_generic: bool,
    /// Whether no number is used twice.
    is_unique: bool,
    takes_names_from_locations: bool,
    counters: Counters,
    /// The names in scope that ops have asked for.
    taken: HashSet<Spelling>,
    /// The members of `taken`, in the order in which they were added.
    scope: Vec<Spelling>,
    /// The tables of arenas that have been printed, for later arenas to use.
    spares: Vec<Arc<Names>>,
}

impl Namer {
    pub(super) fn new(options: &PrintOptions) -> Self {
        Self {
            is_generic: options.generic,
            is_unique: options.generic || options.unique_numbers,
            takes_names_from_locations: options.names_from_locations,
            counters: Counters::default(),
            taken: HashSet::new(),
            scope: Vec::new(),
            spares: Vec::new(),
        }
    }

    /// Names the values and blocks of the outermost arena that is printed.
    pub(super) fn name_outermost(&mut self, ir: &Ir) -> Names {
        self.counters = Counters::default();
        self.name_arena(ir)
    }

    /// Returns the names in the arena `child`, given what the enclosing arena has worked out of them.
    pub(super) fn name_inner(&mut self, inner: &Inner, child: &Ir) -> Arc<Names> {
        match inner {
            Inner::Known(names) => names.clone(),
            &Inner::Pending(counters) => {
                self.counters = counters;
                let mut shared = self.spares.pop().unwrap_or_default();
                let names = Arc::make_mut(&mut shared);
                names.reset(child);
                self.contents(child, child.root(), names);
                shared
            }
        }
    }

    /// Takes back the table of an arena that has been printed.
    pub(super) fn recycle(&mut self, names: Arc<Names>) {
        if Arc::strong_count(&names) == 1 {
            self.spares.push(names);
        }
    }

    /// Names the values and blocks of `ir`, and returns the table of names.
    fn name_arena(&mut self, ir: &Ir) -> Names {
        let mut names = Names::unknown(ir);
        self.contents(ir, ir.root(), &mut names);
        names
    }

    /// Names the values in the regions of `op`, or in the arena that `op` stands for.
    fn contents(&mut self, ir: &Ir, op: Op, names: &mut Names) {
        let Some(child) = op.nested(ir) else {
            return recurse(|| {
                for region in op.regions(ir).rev() {
                    self.region(ir, region, names);
                }
            });
        };
        // A value with a name takes no number, so only the plain generic form can be counted ahead.
        let is_counted = self.is_generic && !self.takes_names_from_locations;
        let start = self.counters;
        names.inner[op.slot_index(ir)] = if is_counted && let Some(slot) = op.slot(ir) {
            self.counters.skip(slot.digest());
            Inner::Pending(start)
        } else if !self.is_unique && self.taken.is_empty() {
            // The arena's numbers are free for reuse afterwards.
            Inner::Pending(start)
        } else {
            Inner::Known(Arc::new(recurse(|| self.name_arena(child))))
        };
    }

    /// Names the blocks and values of `region`, and then those nested in its ops. In the custom
    /// form, the numbers are free for reuse afterwards.
    fn region(&mut self, ir: &Ir, region: Region, names: &mut Names) {
        let outer_counters = self.counters;
        let outer_scope = self.scope.len();
        let mut ops_with_contents = SmallVec::<[Op; 4]>::new();
        if !self.is_generic
            && let Some(holder) = region.parent(ir)
            && let Some(named) = holder.interface::<NamedResults>(ir)
        {
            named.name_arguments(ir, region, &mut |argument, wanted| {
                self.name_value(ir, argument, Some(wanted), names);
            });
        }
        for (number, block) in (0..).zip(region.blocks(ir)) {
            names.blocks[block.index()] = names.number("bb", number);
            names.block_order[block.index()] = number;
            for argument in block.arguments(ir) {
                if names.values[argument.index()] != Label::UNKNOWN {
                    continue;
                }
                if number > 0 {
                    self.name_value(ir, argument, None, names);
                    continue;
                }
                let numbered = names.number("arg", next(&mut self.counters.argument));
                names.values[argument.index()] = match self.name_in_location(ir, argument) {
                    Some(name) => names.spell(self.claim(name)),
                    None => numbered,
                };
            }
            for op in block.ops(ir) {
                self.results(ir, op, names);
                if !op.is_leaf(ir) && (op.has_regions(ir) || op.nested(ir).is_some()) {
                    ops_with_contents.push(op);
                }
            }
        }

        // Where numbers are reused, any order gives the same names, and the order of the text reads
        // memory fastest.
        if self.is_unique {
            ops_with_contents.reverse();
        }
        for op in ops_with_contents {
            self.contents(ir, op, names);
        }

        if !self.is_unique {
            self.counters = outer_counters;
        }
        for spelling in self.scope.drain(outer_scope..) {
            self.taken.remove(&spelling);
        }
    }

    /// Names the results of `op`, as the op suggests or else with the next number.
    #[inline]
    fn results(&mut self, ir: &Ir, op: Op, names: &mut Names) {
        let Some(first) = op.results(ir).next() else {
            return;
        };
        if let Some(named) = op.interface::<NamedResults>(ir)
            && !self.is_generic
        {
            named.name_results(ir, &mut |result, wanted| {
                self.name_value(ir, result, Some(wanted), names);
            });
        }
        if names.values[first.index()] == Label::UNKNOWN {
            self.name_value(ir, first, None, names);
        }
        if op.results(ir).len() > 1 {
            names.group_results(ir, op);
        }
    }

    /// Names `value` after its location, or else as its op wants, or else with the next number.
    #[inline(always)]
    fn name_value(
        &mut self,
        ir: &Ir,
        value: Value,
        wanted: Option<Arguments<'_>>,
        names: &mut Names,
    ) {
        let name = self.name_in_location(ir, value);
        names.values[value.index()] = match name.or_else(|| wanted.map(sanitized)) {
            Some(name) => names.spell(self.claim(name)),
            None => names.number("", next(&mut self.counters.value)),
        };
    }

    /// Returns the name that the location of `value` gives it, if such names are used.
    #[inline(always)]
    fn name_in_location(&self, ir: &Ir, value: Value) -> Option<Spelling> {
        if !self.takes_names_from_locations {
            return None;
        }
        let name = first_name(value.location(ir).attr()?).filter(|&name| name != "")?;
        Some(sanitized(format_args!("{name}")))
    }

    /// Claims `wanted`, with a suffix if that name is taken or looks like an argument's.
    fn claim(&mut self, wanted: Spelling) -> &[u8] {
        let is_argument = |name: &[u8]| {
            name.strip_prefix(b"arg")
                .is_some_and(|rest| !rest.is_empty() && rest.iter().all(u8::is_ascii_digit))
        };
        // `clone` would copy the bytes one by one.
        let mut spelling = Spelling::from_slice(&wanted);
        while is_argument(&spelling) || !self.taken.insert(Spelling::from_slice(&spelling)) {
            spelling = with_suffix(&wanted, next(&mut self.counters.conflict));
        }
        self.scope.push_mut(spelling)
    }
}
