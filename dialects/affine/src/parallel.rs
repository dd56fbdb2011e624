//! `affine.parallel`.

use hir_arith::ReductionKind;
use hir_core::PropertyField;
use hir_core::affine::AffineMap;
use hir_core::attr::DenseElements;
use hir_core::prelude::*;
use hir_core::rewrite::Canonicalize;

use crate::Yield;
use crate::bounds::AffineRange;
use crate::compose::improve;
use crate::operands::MapBuilder;
use crate::validity::{Rules, verify_operands};

/// Runs its body for each point of a box, in any order, and reduces what the runs yield.
///
/// One map holds all starts and one all bounds. The *groups* say how many of their results each
/// counter takes.
#[op(
    name = "affine.parallel",
    traits(RecursiveEffects, AutomaticAllocationScope, EndsWith<Yield>),
    implements(Syntax, Verify, LoopLikeOpInterface)
)]
pub struct Parallel {
    /// A [`ReductionKind`] for each result.
    reductions: Property<&'static [Attr]>,
    #[named("lowerBoundsMap")]
    start_map: Property<AffineMap<'static>>,
    #[named("lowerBoundsGroups")]
    start_groups: Property<Attr>,
    #[named("upperBoundsMap")]
    bound_map: Property<AffineMap<'static>>,
    #[named("upperBoundsGroups")]
    bound_groups: Property<Attr>,
    #[named("steps")]
    strides: Property<&'static [Attr]>,
    /// The operands of both maps.
    inputs: Variadic<Operand<Index>>,
    finals: Variadic<OpResult>,
    body: Region,
}

/// How the starts or the bounds are stored and written.
#[derive(Clone, Copy)]
struct End {
    map: PropertyField<AffineMap<'static>>,
    groups: PropertyField<Attr>,
    /// The token before the list.
    token: &'static str,
    /// The keyword before an entry that has several results.
    keyword: &'static str,
}

const STARTS: End = End {
    map: Parallel::START_MAP,
    groups: Parallel::START_GROUPS,
    token: "=",
    keyword: "max",
};

const BOUNDS: End = End {
    map: Parallel::BOUND_MAP,
    groups: Parallel::BOUND_GROUPS,
    token: "to",
    keyword: "min",
};

const ENDS: [End; 2] = [STARTS, BOUNDS];

/// Reads `groups` as the sizes of `rank` groups that divide the results of `map`, if it is valid.
fn group_sizes(groups: Attr, rank: usize, map: AffineMap<'_>) -> Option<Vec<usize>> {
    let AttrKind::Dense(dense) = groups.kind() else {
        return None;
    };
    if dense.ty().element() != Type::I32 || dense.ty().element_count() != Some(rank as u64) {
        return None;
    }
    let sizes: Vec<_> = (0..rank)
        .map(|position| dense.number(position).int().low_bits() as usize)
        .collect();
    let divides_results = !sizes.contains(&0) && sizes.iter().sum::<usize>() == map.results.len();
    divides_results.then_some(sizes)
}

/// Joins the map of each counter into one map. Returns that map and its groups.
fn join<'a>(ends: impl Iterator<Item = &'a AffineValue>) -> (AffineValue, Attr) {
    let mut map = MapBuilder::default();
    let mut bytes = Vec::new();
    for end in ends {
        map.add(end);
        bytes.extend((end.map.results.len() as u32).to_le_bytes());
    }
    let rank = bytes.len() / size_of::<u32>();
    let ty = Type::tensor(&[rank as i64], Type::I32);
    let groups = Attr::new(AttrKind::Dense(DenseElements::new(ty, &bytes)));
    (map.finish(), groups)
}

impl Parallel {
    /// Returns the operands of the map of starts, and those of the map of bounds.
    fn operands_of_maps(self, ir: &Ir) -> [Values<'_>; 2] {
        let middle = self.start_map(ir).inputs().min(self.inputs(ir).len());
        [
            self.inputs(ir).slice(..middle),
            self.inputs(ir).slice(middle..),
        ]
    }

    /// Returns, for each counter, the part of one end's map that belongs to that counter.
    fn parts(self, ir: &Ir, end: End) -> impl Iterator<Item = AffineMap<'static>> + use<> {
        let mut map = end.map.required(ir, *self);
        // The groups are invalid only in an op that does not verify, which then has no parts.
        let sizes = self.group_sizes(ir, end).unwrap_or_default();
        sizes.into_iter().filter_map(move |size| {
            Some(AffineMap {
                results: map.results.split_off(..size)?,
                ..map
            })
        })
    }

    pub(crate) fn ranges(self, ir: &Ir) -> Vec<AffineRange> {
        let [starts, bounds] = self
            .operands_of_maps(ir)
            .map(Iterator::collect::<SmallVec<_>>);
        let range = |((start, bound), step): (_, &Attr)| AffineRange {
            start: AffineValue {
                map: start,
                operands: starts.clone(),
            },
            bound: AffineValue {
                map: bound,
                operands: bounds.clone(),
            },
            step: step.to().unwrap_or(1),
        };
        self.parts(ir, STARTS)
            .zip(self.parts(ir, BOUNDS))
            .zip(self.strides(ir))
            .map(range)
            .collect()
    }

    fn set_ranges(self, ir: &mut Ir, ranges: &[AffineRange]) {
        let starts = join(ranges.iter().map(|range| &range.start));
        let bounds = join(ranges.iter().map(|range| &range.bound));
        let mut operands = Vec::new();
        for (end, (joined, groups)) in [(STARTS, starts), (BOUNDS, bounds)] {
            end.map.set(ir, *self, Some(joined.map));
            end.groups.set(ir, *self, Some(groups));
            operands.extend(joined.operands);
        }
        Self::INPUTS.set(ir, *self, &operands);
    }

    /// Returns how many results of one end's map each counter takes, if the groups are valid.
    fn group_sizes(self, ir: &Ir, end: End) -> Option<Vec<usize>> {
        let groups = end.groups.required(ir, *self);
        group_sizes(groups, self.strides(ir).len(), end.map.required(ir, *self))
    }

    /// Returns how each result is reduced.
    pub fn reduction_kinds(self, ir: &Ir) -> impl Iterator<Item = ReductionKind> + use<> {
        self.reductions(ir).iter().filter_map(|kind| kind.to())
    }
}

impl Canonicalize for Parallel {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        self.inline_if_counterless(ir) || self.improve_ranges(ir)
    }
}

impl Parallel {
    fn improve_ranges(self, ir: &mut Ir) -> bool {
        let mut operands = Vec::new();
        let mut has_changed = false;
        for (end, inputs) in ENDS
            .into_iter()
            .zip(self.operands_of_maps(ir).map(Iterator::collect))
        {
            let mut value = AffineValue {
                map: end.map.required(ir, *self),
                operands: inputs,
            };
            if let Some(better) = improve(ir, *self, &value) {
                end.map.set(ir, *self, Some(better.map));
                value = better;
                has_changed = true;
            }
            operands.extend(value.operands);
        }
        if has_changed {
            Self::INPUTS.set(ir, *self, &operands);
        }
        has_changed
    }

    /// Replaces a loop that has no counters and reduces nothing with its body.
    fn inline_if_counterless(self, ir: &mut Ir) -> bool {
        let is_plain = self.strides(ir).is_empty() && self.finals(ir).is_empty();
        if !is_plain || self.undescribed_exit(ir).is_some() {
            return false;
        }
        let body = self.body(ir);
        body.terminator(ir).erase(ir);
        body.block(ir).inline_at(ir, Position::Before(*self), &[]);
        self.erase(ir);
        true
    }
}

impl LoopLikeOpInterface for Parallel {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::new(self.body(ir), Control::Described).parallel(None, Self::FINALS)
    }

    fn dimensions(self, ir: &Ir) -> Dimensions {
        self.ranges(ir)
            .into_iter()
            .zip(self.body(ir).arguments(ir))
            .map(|(range, counter)| range.dimension(counter))
            .collect()
    }
}

impl CutOpInterface for Parallel {
    fn refuse_cut(self, ir: &Ir, dimension: usize, point: &Bound) -> Option<&'static str> {
        let is_combinable = |(kind, ty): (ReductionKind, Type)| {
            kind.on_floats().is_some() || kind.on_integers().is_some() && ty.is_signless_integer()
        };
        let mut reductions = self.reduction_kinds(ir).zip(self.finals(ir).types(ir));
        if !reductions.all(is_combinable) {
            return Some("the results of its parts could not be combined");
        }
        self.ranges(ir)[dimension].refuse_cut(ir, *self, point)
    }

    fn cut(self, builder: &mut Builder<'_>, rest: Op, dimension: usize, point: &Bound) {
        let mut ranges = self.ranges(builder);
        let [first_range, rest_range] = ranges[dimension].clone().cut(builder, *self, point);
        ranges[dimension] = first_range;
        self.set_ranges(builder, &ranges);
        ranges[dimension] = rest_range;
        Self::from_op_unchecked(rest).set_ranges(builder, &ranges);

        // The loop takes no inits, so the results of the two parts are combined afterwards.
        let after = &mut Builder::after(builder, rest);
        for (position, kind) in self.reduction_kinds(after).enumerate() {
            let first = self.result(after, position);
            let second = rest.result(after, position);
            let combined = hir_arith::reduction_op(after, kind, first, second);
            second.replace_uses_if(after, combined, |ir, operand| {
                combined.defining_op(ir) != Some(operand.op)
            });
        }
    }
}

fn parse_step(parser: &mut Parser<'_>) -> Result<Attr> {
    let location = parser.location();
    match parser.affine_value(None)?.map.as_constant() {
        Some(step) => Ok(step.to_attr()),
        None => Err(Diagnostic::error(location, "a step must be a constant")),
    }
}

/// Prints the start or the bound of one counter, inside `keyword(...)` if it has several results.
fn print_part<'a, 'p>(
    printer: &'a mut Printer<'p>,
    part: AffineMap<'_>,
    operands: Values<'_>,
    keyword: &str,
) -> &'a mut Printer<'p> {
    if part.results.len() == 1 {
        return printer.affine_value(part, operands);
    }
    printer
        .text(keyword)
        .text("(")
        .affine_value(part, operands)
        .text(")")
}

impl Syntax for Parallel {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let counters = parser.index_arguments()?;
        for end in ENDS {
            parser.expect(end.token)?;
            let parts = parser.list(Brackets::Round, |parser| {
                let brackets = parser.eat(end.keyword).then_some(Brackets::Round);
                parser.affine_value(brackets)
            })?;
            let (joined, groups) = join(parts.iter());
            state.set(end.map, joined.map);
            state.set(end.groups, groups);
            state.add_operands(joined.operands);
        }

        let steps = if parser.eat("step") {
            parser.list(Brackets::Round, parse_step)?
        } else {
            vec![1i64.to_attr(); counters.len()]
        };
        state.set(Self::STRIDES, &steps[..]);
        let kinds = if parser.eat("reduce") {
            parser.list(Brackets::Round, ReductionKind::parse)?
        } else {
            Vec::new()
        };
        state.set(Self::REDUCTIONS, &kinds[..]);
        state.result_types.extend(parser.optional_result_types()?);
        parser.region(state, &counters)?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" (")
            .values(self.body(ir).arguments(ir))
            .text(")");
        for (end, operands) in ENDS.into_iter().zip(self.operands_of_maps(ir)) {
            printer.text(" ").text(end.token).text(" (");
            printer.list(self.parts(ir, end), |printer, part| {
                print_part(printer, part, operands.clone(), end.keyword)
            });
            printer.text(")");
        }
        if self.strides(ir).iter().any(|step| step.to() != Some(1i64)) {
            printer
                .text(" step (")
                .list(
                    self.strides(ir).iter().copied(),
                    Printer::attribute_without_type,
                )
                .text(")");
        }
        if !self.finals(ir).is_empty() {
            printer
                .text(" reduce (")
                .list(self.reduction_kinds(ir), |printer, kind| {
                    printer.string(kind.keyword().as_bytes())
                });
            printer
                .text(") -> (")
                .types(self.finals(ir).types(ir))
                .text(")");
        }
        let elided: Vec<_> = Self::SCHEMA
            .properties
            .iter()
            .map(|property| property.name)
            .collect();
        printer
            .text(" ")
            .body(self.body(ir))
            .attributes(*self, &elided);
    }
}

impl Verify for Parallel {
    fn verify(self, ir: &Ir) -> Result<()> {
        let steps = self.strides(ir);
        let counters = self.body(ir).arguments(ir);
        let ranks_agree = counters.len() == steps.len()
            && ENDS
                .into_iter()
                .all(|end| self.group_sizes(ir, end).is_some());
        ensure!(
            ir,
            self,
            ranks_agree && !self.body(ir).is_empty(ir) && counters.types(ir).all(Index::allows),
            "needs a start, a bound and a step for each counter"
        );
        ensure!(
            ir,
            self,
            steps
                .iter()
                .all(|step| step.to::<i64>().is_some_and(|step| step > 0)),
            "needs positive steps"
        );
        ensure!(
            ir,
            self,
            self.reductions(ir).len() == self.finals(ir).len(),
            "needs a reduction for each result"
        );
        for (kind, ty) in self.reductions(ir).iter().zip(self.finals(ir).types(ir)) {
            let fits = |kind: ReductionKind| match (kind.on_integers(), ty.kind()) {
                (Some(IntOp::Min(wanted) | IntOp::Max(wanted)), TypeKind::Integer { sign, .. }) => {
                    sign == Some(wanted)
                }
                _ => kind.accepts(ty),
            };
            ensure!(
                ir,
                self,
                kind.to().is_some_and(fits),
                "has a reduction that does not suit {ty}"
            );
        }
        self.verify_bounds(Rules::Lenient, ir)
    }

    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        for kind in self.reduction_kinds(ir) {
            let is_known = !matches!(
                kind,
                ReductionKind::MaxNumF | ReductionKind::MinNumF | ReductionKind::XOrI
            );
            ensure!(
                ir,
                self,
                is_known,
                "cannot reduce with '{}' in MLIR",
                kind.keyword()
            );
        }
        self.verify_bounds(Rules::Strict, ir)
    }
}

impl Parallel {
    fn verify_bounds(self, rules: Rules, ir: &Ir) -> Result<()> {
        for (end, operands) in ENDS.into_iter().zip(self.operands_of_maps(ir)) {
            let map = end.map.required(ir, *self);
            verify_operands(rules, ir, *self, operands, map.dimensions, map.inputs())?;
        }
        Ok(())
    }
}
