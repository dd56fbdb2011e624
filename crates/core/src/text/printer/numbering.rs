//! Names values and blocks as MLIR does.
//!
//! A region's values are all numbered before those of the regions inside it, and each of those
//! starts from where the outer region ended. In the generic form no number is used twice, and the
//! last region goes first.
//!
//! A function is named only when it is printed: on the same thread, while it is in the cache. Its
//! names are not kept afterwards.

use std::sync::Arc;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::PrintOptions;
use super::names::{Counters, Inner, Label, Names, Spelling, next, sanitized, with_suffix};
use crate::interfaces::NamedResults;
use crate::limits::recurse;
use crate::{Handle, Ir, Op, Region, threads};

/// Names the values and blocks of the outermost arena that is printed.
pub(super) fn assign(ir: &Ir, options: &PrintOptions) -> Names {
    Namer::new(options, Counters::default()).arena(ir)
}

/// Returns the names in the arena `child`, from what the arena around it knows of them.
pub(super) fn assign_inner(inner: &Inner, child: &Ir, options: &PrintOptions) -> Arc<Names> {
    match inner {
        Inner::Known(names) => names.clone(),
        &Inner::Pending(counters) => Arc::new(Namer::new(options, counters).arena(child)),
    }
}

impl Counters {
    /// How many numbers a function takes in the generic form.
    fn used_by(ir: &Ir) -> Self {
        let mut used = Self::default();
        for op in ir.root().walk(ir) {
            used.value += u32::from(!op.results(ir).is_empty());
            for block in op.regions(ir).flat_map(|region| region.blocks(ir)) {
                *if block.is_entry(ir) {
                    &mut used.argument
                } else {
                    &mut used.value
                } += block.arguments(ir).len() as u32;
            }
        }
        used
    }
}

struct Namer {
    is_generic: bool,
    counters: Counters,
    /// In the generic form, how many numbers each function of the current arena takes, by slot.
    used: Vec<Counters>,
    taken: HashSet<Spelling>,
    /// The members of `taken`, in the order in which they were added.
    scope: Vec<Spelling>,
}

impl Namer {
    fn new(options: &PrintOptions, counters: Counters) -> Self {
        Self {
            is_generic: options.generic,
            counters,
            used: Vec::new(),
            taken: HashSet::new(),
            scope: Vec::new(),
        }
    }

    fn arena(&mut self, ir: &Ir) -> Names {
        let mut names = Names::unknown(ir);
        let count = |child: &Option<Box<Ir>>| {
            child
                .as_deref()
                .filter(|child| child.slots().is_empty())
                .map(Counters::used_by)
                .unwrap_or_default()
        };
        let used = match self.is_generic {
            true if ir.is_worth_threads() => threads::map(ir.slots(), count),
            true => ir.slots().iter().map(count).collect(),
            false => Vec::new(),
        };
        let outer = std::mem::replace(&mut self.used, used);
        self.contents(ir, ir.root(), &mut names);
        self.used = outer;
        names
    }

    fn contents(&mut self, ir: &Ir, op: Op, names: &mut Names) {
        let Some(child) = op.nested(ir) else {
            return recurse(|| {
                op.regions(ir)
                    .rev()
                    .for_each(|region| self.region(ir, region, names))
            });
        };
        names.inner[op.slot(ir)] = if child.slots().is_empty() && self.taken.is_empty() {
            let start = self.counters;
            let used = self.used.get(op.slot(ir)).copied().unwrap_or_default();
            self.counters = Counters {
                value: start.value + used.value,
                argument: start.argument + used.argument,
                ..start
            };
            Inner::Pending(start)
        } else {
            Inner::Known(Arc::new(recurse(|| self.arena(child))))
        };
    }

    fn region(&mut self, ir: &Ir, region: Region, names: &mut Names) {
        let counters = self.counters;
        let scope = self.scope.len();
        let mut holders = SmallVec::<[Op; 4]>::new();
        for (number, block) in (0..).zip(region.blocks(ir)) {
            (
                names.blocks[block.index()],
                names.block_order[block.index()],
            ) = (names.number("bb", &mut { number }), number);
            for argument in block.arguments(ir) {
                names.values[argument.index()] = match number {
                    0 => names.number("arg", &mut self.counters.argument),
                    _ => names.number("", &mut self.counters.value),
                };
            }
            for op in block.ops(ir) {
                self.results(ir, op, names);
                if !op.is_leaf(ir) && (op.has_regions(ir) || op.nested(ir).is_some()) {
                    holders.push(op);
                }
            }
        }
        // In the custom form any order gives the same names, and that of the text reads memory fastest.
        if self.is_generic {
            holders.reverse();
        }
        holders
            .into_iter()
            .for_each(|op| self.contents(ir, op, names));
        if !self.is_generic {
            self.counters = counters;
        }
        self.scope
            .drain(scope..)
            .for_each(|spelling| _ = self.taken.remove(&spelling));
    }

    #[inline]
    fn results(&mut self, ir: &Ir, op: Op, names: &mut Names) {
        let Some(first) = op.results(ir).next() else {
            return;
        };
        if let Some(named) = op.interface::<NamedResults>(ir)
            && !self.is_generic
        {
            named.name_results(ir, &mut |result, wanted| {
                names.values[result.index()] = names.spell(self.distinct(sanitized(wanted)))
            });
        }
        if names.values[first.index()] == Label::UNKNOWN {
            names.values[first.index()] = names.number("", &mut self.counters.value);
        }
        if op.results(ir).len() > 1 {
            names.group_results(ir, op);
        }
    }

    fn distinct(&mut self, wanted: Spelling) -> &[u8] {
        let is_argument = |name: &[u8]| {
            name.strip_prefix(b"arg")
                .is_some_and(|rest| !rest.is_empty() && rest.iter().all(u8::is_ascii_digit))
        };
        let mut spelling = wanted.clone();
        while is_argument(&spelling) || !self.taken.insert(spelling.clone()) {
            spelling = with_suffix(&wanted, next(&mut self.counters.conflict));
        }
        self.scope.push_mut(spelling)
    }
}
