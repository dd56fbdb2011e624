//! `affine.for`.

use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::attr::IndexValue;
use hir_core::prelude::*;

use crate::Yield;
use crate::bounds::AffineRange;
use crate::operands::{parse_applied, print_applied};
use crate::validity::{Rules, verify_operands};

/// Runs its body for a counter that goes from the greatest result of one map up to the least of
/// another.
#[op(
    name = "affine.for",
    traits(RecursiveEffects, AutomaticAllocationScope, EndsWith<Yield>),
    implements(Syntax, Verify, LoopLikeOpInterface)
)]
pub struct For {
    #[named("lowerBoundMap")]
    start_map: Property<AffineMap<'static>>,
    start_operands: Variadic<Operand<Index>>,
    #[named("upperBoundMap")]
    bound_map: Property<AffineMap<'static>>,
    bound_operands: Variadic<Operand<Index>>,
    step: Property<IndexValue>,
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(counter = Type::INDEX, state = types_of(inits))]
    body: Region,
}

impl For {
    pub(crate) fn range(self, ir: &Ir) -> AffineRange {
        let start = AffineValue {
            map: self.start_map(ir),
            operands: self.start_operands(ir).collect(),
        };
        let bound = AffineValue {
            map: self.bound_map(ir),
            operands: self.bound_operands(ir).collect(),
        };
        AffineRange {
            start,
            bound,
            step: self.step(ir).0,
        }
    }

    pub(crate) fn set_affine_range(
        self,
        ir: &mut Ir,
        AffineRange { start, bound, step }: AffineRange,
    ) {
        self.set_start_map(ir, start.map);
        self.set_bound_map(ir, bound.map);
        self.set_step(ir, IndexValue(step));
        Self::START_OPERANDS.set(ir, *self, &start.operands);
        Self::BOUND_OPERANDS.set(ir, *self, &bound.operands);
    }
}

impl LoopLikeOpInterface for For {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::new(self.body(ir), Control::Described).carrying(
            Self::INITS,
            Self::STATE,
            Yield::VALUES,
            Self::FINALS,
        )
    }

    fn dimensions(self, ir: &Ir) -> Dimensions {
        smallvec![self.range(ir).dimension(self.counter(ir))]
    }
}

impl CutOpInterface for For {
    fn cut(self, builder: &mut Builder<'_>, rest: Op, _: usize, point: &Bound) {
        let [before, after] = self.range(builder).cut(builder, *self, point);
        self.set_affine_range(builder, before);
        Self::from_op_unchecked(rest).set_affine_range(builder, after);
    }

    fn refuse_cut(self, ir: &Ir, _: usize, point: &Bound) -> Option<&'static str> {
        self.range(ir).refuse_cut(ir, *self, point)
    }
}

impl AdjustableStepOpInterface for For {
    fn adjust_step(self, ir: &mut Ir, step: i64) {
        self.set_step(ir, IndexValue(step));
    }
}

/// Reads a number, a symbol, or a map with its operands. A map with several results must come after
/// `keyword`. Adds the operands to `state`, and returns the map.
fn parse_bound(parser: &mut Parser<'_>, state: &mut OpState, keyword: &str) -> Result<Attr> {
    let location = parser.location();
    let has_keyword = parser.eat(keyword);
    let (map, operands) = if parser.is_at_value() {
        let identity = AffineMap {
            dimensions: 0,
            symbols: 1,
            results: &[AffineExpr::symbol(0)],
        };
        (identity.to_attr(), vec![parser.value(Type::INDEX)?])
    } else if parser.is_at_number() {
        let constant = AffineMap {
            dimensions: 0,
            symbols: 0,
            results: &[parser.integer()?.into()],
        };
        (constant.to_attr(), Vec::new())
    } else {
        parse_applied(parser)?
    };

    let needs_keyword = map
        .to::<AffineMap>()
        .is_some_and(|map| map.results.len() > 1);
    if needs_keyword && !has_keyword {
        return Err(Diagnostic::error(
            location,
            format_args!("a bound with several results needs '{keyword}' before it"),
        ));
    }
    state.add_operands(operands);
    Ok(map)
}

/// Prints a bound in the shortest form that [`parse_bound`] reads.
fn print_bound(printer: &mut Printer<'_>, map: AffineMap<'_>, operands: Values<'_>, keyword: &str) {
    match (map.dimensions, map.symbols, map.results) {
        (0, 0, [only]) if let Some(constant) = only.as_constant() => {
            printer.integer(constant);
        }
        (0, 1, [only]) if *only == AffineExpr::symbol(0) => {
            printer.values(operands);
        }
        (.., results) => {
            if results.len() != 1 {
                printer.text(keyword);
            }
            print_applied(printer, map.to_attr(), map.dimensions, operands);
        }
    }
}

impl Syntax for For {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let counter = parser.argument(Type::INDEX)?;
        parser.expect("=")?;
        let start = parse_bound(parser, state, "max")?;
        state.set(Self::START_MAP, start);
        parser.expect("to")?;
        let bound = parse_bound(parser, state, "min")?;
        state.set(Self::BOUND_MAP, bound);
        let step = if parser.eat("step") {
            parser.integer()?
        } else {
            1
        };
        state.set(Self::STEP, IndexValue(step));

        let mut carried = parser.carried("iter_args")?;
        carried.add_to(state);
        carried.arguments.insert(0, counter);
        parser.region(state, &carried.arguments)?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" ")
            .value(self.counter(ir))
            .argument_location(self.counter(ir));
        print_bound(
            printer.text(" = "),
            self.start_map(ir),
            self.start_operands(ir),
            "max ",
        );
        print_bound(
            printer.text(" to "),
            self.bound_map(ir),
            self.bound_operands(ir),
            "min ",
        );
        if self.step(ir).0 != 1 {
            printer.text(" step ").integer(self.step(ir).0);
        }
        printer
            .carried(self.state(ir), self.inits(ir))
            .text(" ")
            .body(self.body(ir))
            .attributes(*self, &["lowerBoundMap", "upperBoundMap", "step"]);
    }
}

impl Verify for For {
    fn verify_regions(self, ir: &Ir) -> Result<()> {
        ensure!(ir, self, self.step(ir).0 > 0, "needs a positive step");
        self.verify_bounds(Rules::Lenient, ir)
    }

    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        self.verify_bounds(Rules::Strict, ir)
    }
}

impl For {
    fn verify_bounds(self, rules: Rules, ir: &Ir) -> Result<()> {
        for (map, operands) in [
            (self.start_map(ir), self.start_operands(ir)),
            (self.bound_map(ir), self.bound_operands(ir)),
        ] {
            ensure!(
                ir,
                self,
                !map.results.is_empty(),
                "needs a result in each of its maps"
            );
            verify_operands(rules, ir, *self, operands, map.dimensions, map.inputs())?;
        }
        Ok(())
    }
}
