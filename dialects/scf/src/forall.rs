//! `scf.forall`.

use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_core::{Arithmetic, MixedList};
use hir_edit::CounterRange;

/// Runs its body for each point of a grid, in any order. The runs may fill parts of shared tensors.
#[op(
    name = "scf.forall",
    traits(RecursiveEffects, AutomaticAllocationScope, EndsWith<InParallel>),
    implements(Syntax, Verify, LoopLikeOpInterface, DestinationStyleOpInterface)
)]
pub struct Forall {
    dynamic_starts: Variadic<Operand<Index>>,
    dynamic_bounds: Variadic<Operand<Index>>,
    dynamic_steps: Variadic<Operand<Index>>,
    #[named("staticLowerBound")]
    static_starts: Property<I64Array<'static>>,
    #[named("staticUpperBound")]
    static_bounds: Property<I64Array<'static>>,
    #[named("staticStep")]
    static_steps: Property<I64Array<'static>>,
    shared: Variadic<Operand<RankedTensor>>,
    /// The hardware that each dimension is mapped to.
    mapping: Option<Property<&'static [Attr]>>,
    #[same_types(shared)]
    finals: Variadic<OpResult>,
    body: Region,
}

impl Forall {
    /// The starts, the bounds and the steps.
    pub const RANGES: [MixedList; 3] = [
        MixedList::new(Self::DYNAMIC_STARTS, Self::STATIC_STARTS),
        MixedList::new(Self::DYNAMIC_BOUNDS, Self::STATIC_BOUNDS),
        MixedList::new(Self::DYNAMIC_STEPS, Self::STATIC_STEPS),
    ];

    /// Returns the number of counters.
    pub fn rank(self, ir: &Ir) -> usize {
        self.static_starts(ir).0.len()
    }
}

impl LoopLikeOpInterface for Forall {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::new(self.body(ir), Control::Described).parallel(Some(Self::SHARED), Self::FINALS)
    }

    fn dimensions(self, ir: &Ir) -> Dimensions {
        let [starts, bounds, steps] = Self::RANGES.map(|list| list.terms(ir, *self));
        let counters = self.body(ir).arguments(ir).take(self.rank(ir)).enumerate();
        counters
            .map(|(at, counter)| {
                Dimension::ascending(counter, Type::INDEX, starts[at], bounds[at], steps[at])
            })
            .collect()
    }
}

impl DestinationStyleOpInterface for Forall {
    fn destinations(self, ir: &Ir) -> Values<'_> {
        self.shared(ir)
    }
}

impl CutOpInterface for Forall {
    fn cut(self, builder: &mut Builder<'_>, rest: Op, dimension: usize, point: &Bound) {
        let counter = self.dimensions(builder).swap_remove(dimension);
        let mut build = Arithmetic::new(builder);
        let ranges = hir_edit::cut_range(&mut build, &counter, point);
        self.set_range(&mut build, dimension, ranges.first);
        Self::from_op_unchecked(rest).set_range(&mut build, dimension, ranges.rest);
    }

    fn refuse_cut(self, ir: &Ir, _: usize, _: &Bound) -> Option<&'static str> {
        if self.mapping(ir).is_some() || !self.shared(ir).is_empty() {
            return Some("it is mapped to hardware, or shares tensors");
        }
        None
    }
}

impl Forall {
    fn set_range(self, build: &mut Arithmetic<'_>, dimension: usize, range: CounterRange) {
        for (list, mut term) in Self::RANGES.into_iter().zip([range.start, range.bound]) {
            // As a static entry, this constant would mean "see the operands".
            if term.constant_i64(build) == Some(DYNAMIC) {
                term = build.value(term).into();
            }
            let mut terms = list.terms(build, *self);
            terms[dimension] = term;
            list.set(build, *self, &terms);
        }
    }
}

impl Syntax for Forall {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let counters = parser.index_arguments()?;
        let [starts, bounds, steps] = Self::RANGES;
        // The normalized form gives only the bounds.
        if parser.is_at("in") {
            starts.add_to(state, &vec![Term::index(0); counters.len()]);
            bounds.add_to(state, &parse_terms(parser, "in")?);
            steps.add_to(state, &vec![Term::index(1); counters.len()]);
        } else {
            starts.add_to(state, &parse_terms(parser, "=")?);
            bounds.add_to(state, &parse_terms(parser, "to")?);
            steps.add_to(state, &parse_terms(parser, "step")?);
        }
        let shared = parser.carried("shared_outs")?;
        shared.add_to(state);
        parser.region(state, &[counters, shared.arguments].concat())?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let arguments = self.body(ir).arguments(ir);
        let rank = self.rank(ir);
        printer.text(" (").values(arguments.slice(..rank)).text(")");
        self.print_ranges(ir, printer);
        if self.shared(ir).is_empty() {
            printer.text(" ").body(self.body(ir));
        } else {
            printer
                .text(" shared_outs")
                .assignments(arguments.slice(rank..), self.shared(ir));
            printer
                .text(" -> (")
                .types(self.finals(ir).types(ir))
                .text(")");
            printer.text(" ").body_with_terminator(self.body(ir));
        }
        printer.attributes(
            *self,
            &["staticLowerBound", "staticUpperBound", "staticStep"],
        );
    }
}

/// Reads `token (%a, 4, ...)`.
fn parse_terms(parser: &mut Parser<'_>, token: &str) -> Result<Vec<Term>> {
    parser.expect(token)?;
    parser.list(Brackets::Round, Parser::index_term)
}

impl Forall {
    /// Prints the ranges, in the normalized form if every start is 0 and every step is 1.
    fn print_ranges(self, ir: &Ir, printer: &mut Printer<'_>) {
        let is_all = |list: MixedList, value| {
            list.terms(ir, *self)
                .iter()
                .all(|term| term.constant_i64(ir) == Some(value))
        };
        let mut print_list = |token: &str, list: MixedList| {
            let constants = list.constants(ir, *self);
            printer
                .text(token)
                .dynamic_list(Brackets::Round, constants, list.values(ir, *self));
        };
        let [starts, bounds, steps] = Self::RANGES;
        if is_all(starts, 0) && is_all(steps, 1) {
            print_list(" in ", bounds);
        } else {
            print_list(" = ", starts);
            print_list(" to ", bounds);
            print_list(" step ", steps);
        }
    }
}

impl Forall {
    /// Returns the arguments of the body that stand for the shared tensors.
    pub fn shared_arguments(self, ir: &Ir) -> Values<'_> {
        self.body(ir).arguments(ir).slice(self.rank(ir)..)
    }

    /// Returns the region with the ops that update the shared tensors.
    pub fn updates(self, ir: &Ir) -> Region {
        self.body(ir).terminator(ir).region(ir, 0)
    }
}

impl Verify for Forall {
    fn verify(self, ir: &Ir) -> Result<()> {
        let rank = self.rank(ir);
        let body = self.body(ir);
        for (list, noun) in Self::RANGES.into_iter().zip(["starts", "bounds", "steps"]) {
            list.verify(ir, *self, rank, noun)?;
        }
        let expected = std::iter::repeat_n(Type::INDEX, rank).chain(self.shared(ir).types(ir));
        let has_expected_arguments =
            !body.is_empty(ir) && body.arguments(ir).types(ir).eq(expected);
        ensure!(
            ir,
            self,
            has_expected_arguments,
            "needs its body to take an index for each of its {rank} counters, and then each shared tensor"
        );
        let mapping = self.mapping(ir).unwrap_or_default();
        ensure!(
            ir,
            self,
            mapping
                .iter()
                .all(|to| matches!(to.kind(), AttrKind::Opaque(..) | AttrKind::Dialect(_))),
            "must be mapped by attributes of a dialect"
        );
        // The mapping may have one more entry, which is a mask.
        ensure!(
            ir,
            self,
            mapping.is_empty() || (rank..=rank + 1).contains(&mapping.len()),
            "needs a mapping for each of its {rank} counters"
        );
        Ok(())
    }
}

/// Ends the body of `scf.forall`, with the ops that put this run's parts into the shared tensors.
#[op(
    name = "scf.forall.in_parallel",
    traits(Terminator, CombinesInParallel, NoTerminator, SingleBlock, GraphRegions, HasParent<Forall>),
    implements(Verify, MemoryEffectOpInterface, ConditionallySpeculatable),
    format = "$body attr-dict"
)]
pub struct InParallel {
    #[arguments()]
    body: Region,
}

impl Verify for InParallel {
    fn verify(self, _: &Ir) -> Result<()> {
        Ok(())
    }

    fn verify_regions(self, ir: &Ir) -> Result<()> {
        for op in self.body(ir).ops(ir).filter(|op| op.is_registered(ir)) {
            let Some(combining) = op.interface::<ParallelCombining>(ir) else {
                let error = self.error(ir, "holds only ops that fill a shared tensor");
                return Err(error.label(op.location(ir), "this does not"));
            };
            let destination = combining.updated_destination(ir);
            let is_shared =
                destination.defining_op(ir).is_none() && destination.block(ir) == self.block(ir);
            ensure!(
                ir,
                op,
                is_shared,
                "may write only to a shared tensor of the loop around it"
            );
        }
        Ok(())
    }
}

/// The updates go into the loop's results, and so are no effects of the loop.
impl MemoryEffectOpInterface for InParallel {
    fn memory_effects(self, ir: &Ir) -> Effects {
        if self.body(ir).ops(ir).all(|op| op.is_registered(ir)) {
            return Effects::new();
        }
        let on_any_memory = |kind| Effect { kind, target: None };
        [EffectKind::Read, EffectKind::Write, EffectKind::Abort]
            .into_iter()
            .map(on_any_memory)
            .collect()
    }
}

impl ConditionallySpeculatable for InParallel {
    fn is_always_defined(self, ir: &Ir) -> bool {
        self.body(ir).ops(ir).all(|op| !op.may_be_undefined(ir))
    }
}
