//! `scf.for`.

use hir_core::prelude::*;
use hir_core::text::Argument;

use crate::Yield;

/// Runs its body for `counter = start, start + step, ...` while `counter < bound`.
///
/// A step that is not positive is undefined, and so is a counter that overflows.
#[op(
    name = "scf.for",
    traits(RecursiveEffects, AutomaticAllocationScope, EndsWith<Yield>),
    implements(Syntax, LoopLikeOpInterface)
)]
pub struct For {
    start: Operand<SignlessInteger>,
    #[same_type(start)]
    bound: Operand,
    #[same_type(start)]
    step: Operand,
    inits: Variadic<Operand>,
    /// Whether the counter is compared as unsigned.
    #[named("unsignedCmp")]
    unsigned: Flag,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(counter = type_of(start), state = types_of(inits))]
    body: Region,
}

impl For {
    /// Returns how the counter compares with the bound while the loop goes on.
    #[inline(always)]
    pub(crate) fn runs_while(self, ir: &Ir) -> Predicate {
        if self.unsigned(ir) {
            Predicate::Ult
        } else {
            Predicate::Slt
        }
    }
}

impl LoopLikeOpInterface for For {
    fn shape(self, ir: &Ir) -> LoopShape {
        let counter = Counter {
            variable: self.counter(ir),
            start: Self::START,
            bound: Self::BOUND,
            step: Step::Add(Self::STEP),
            runs_while: self.runs_while(ir),
        };
        LoopShape::counted(self.body(ir), counter).carrying(
            Self::INITS,
            Self::STATE,
            Yield::VALUES,
            Self::FINALS,
        )
    }
}

impl Syntax for For {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        if parser.eat("unsigned") {
            state.set(Self::UNSIGNED, hir_core::attr::Unit);
        }
        let counter = parser.defined_value_name()?;
        parser.expect("=")?;
        let start = parser.value_name()?;
        parser.expect("to")?;
        let bound = parser.value_name()?;
        parser.expect("step")?;
        let step = parser.value_name()?;
        let mut carried = parser.carried("iter_args")?;
        let ty = if parser.eat(":") {
            parser.ty()?
        } else {
            Type::INDEX
        };
        state.add_operands(parser.resolve_each(&[start, bound, step], &[ty; 3])?);
        carried.add_to(state);
        carried.arguments.insert(0, Argument::new(counter, ty));
        parser.region(state, &carried.arguments)?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(if self.unsigned(ir) { " unsigned " } else { " " })
            .value(self.counter(ir));
        printer
            .text(" = ")
            .value(self.start(ir))
            .text(" to ")
            .value(self.bound(ir))
            .text(" step ")
            .value(self.step(ir));
        printer.carried(self.state(ir), self.inits(ir));
        if self.counter(ir).ty(ir) != Type::INDEX {
            printer.text("  : ").ty(self.counter(ir).ty(ir));
        }
        printer
            .text(" ")
            .body(self.body(ir))
            .attributes(*self, &["unsignedCmp"]);
    }
}
