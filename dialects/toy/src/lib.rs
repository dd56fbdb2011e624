//! Three loops that are unlike `scf`'s. Each gets every loop transformation from its `shape`.

mod execute;

use hir_core::prelude::*;
use hir_interpreter::Execute;

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    register_ops!(registry, Countdown, Repeat, Next, Until, Done);
}

/// Runs its body for `counter = from, from - 1, ...` while `counter > to`.
#[op(
    name = "toy.countdown",
    traits(RecursiveEffects, EndsWith<Next>),
    implements(LoopLikeOpInterface, Execute),
    format = "$counter `=` $from `downto` $to carried($state, $inits) `:` type($from) $body attr-dict"
)]
pub struct Countdown {
    from: Operand<SignlessInteger>,
    #[same_type(from)]
    to: Operand,
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(counter = type_of(from), state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for Countdown {
    fn shape(self, ir: &Ir) -> LoopShape {
        let variable = self.counter(ir);
        let step = Step::Constant(-1);
        let runs_while = Predicate::Sgt;
        LoopShape::counted(
            self.body(ir),
            Counter {
                variable,
                start: Self::FROM,
                bound: Self::TO,
                step,
                runs_while,
            },
        )
        .carrying(Self::INITS, Self::STATE, Next::VALUES, Self::FINALS)
    }
}

/// Runs its body `count` times, or never if that is negative.
#[op(
    name = "toy.repeat",
    traits(RecursiveEffects, EndsWith<Next>),
    implements(LoopLikeOpInterface, Execute),
    format = "$count carried($state, $inits) `:` type($count) $body attr-dict"
)]
pub struct Repeat {
    count: Operand<SignlessInteger>,
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for Repeat {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::repeated(self.body(ir), Self::COUNT).carrying(
            Self::INITS,
            Self::STATE,
            Next::VALUES,
            Self::FINALS,
        )
    }
}

/// Ends an iteration, and gives the next its carried values.
#[op(
    name = "toy.next",
    traits(Pure, Terminator, HasParent<(Countdown, Repeat)>),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Next {
    values: Variadic<Operand>,
}

/// Runs its body once, and then again until that says that it is done.
#[op(
    name = "toy.until",
    traits(RecursiveEffects, SingleBlock),
    implements(LoopLikeOpInterface, Execute),
    format = "carried($state, $inits) $body attr-dict"
)]
pub struct Until {
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for Until {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::conditional(self.body(ir), Exit::When(Done::CONDITION)).carrying(
            Self::INITS,
            Self::STATE,
            Done::VALUES,
            Self::FINALS,
        )
    }
}

/// Ends an iteration of `toy.until`, and the loop too if its condition holds.
#[op(
    name = "toy.done",
    traits(Pure, Terminator, HasParent<Until>),
    format = "`(` $condition `)` attr-dict ($values^ `:` type($values))?"
)]
pub struct Done {
    condition: Operand<I1>,
    values: Variadic<Operand>,
}
