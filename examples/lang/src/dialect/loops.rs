//! The loops. Each is a struct and a shape, from which it is verified, transformed and run.

use hir_core::prelude::*;

use super::{Array, Bool, Integer, Yield};

/// Runs its body for `counter = start, start + step, ...` while `counter < bound`.
///
/// A step that is not positive is undefined. A step past the limit of an `int` ends the loop.
#[op(
    name = "lang.for",
    traits(RecursiveEffects, AllowsExits, EndsWith<Yield>),
    implements(LoopLikeOpInterface),
    format = "$counter `=` $start `to` $bound `step` $step carried($state, $inits) $body attr-dict"
)]
pub struct For {
    start: Operand<Integer>,
    bound: Operand<Integer>,
    step: Operand<Integer>,
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(counter = Integer, state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for For {
    fn shape(self, ir: &Ir) -> LoopShape {
        let counter = Counter {
            variable: self.counter(ir),
            start: Self::START,
            bound: Self::BOUND,
            step: Step::Add(Self::STEP),
            runs_while: Predicate::Slt,
        };
        LoopShape::counted(self.body(ir), counter).carrying(
            Self::INITS,
            Self::STATE,
            Yield::VALUES,
            Self::FINALS,
        )
    }
}

/// Runs its body for each element of an array, which it reads as the iteration starts.
#[op(
    name = "lang.foreach",
    traits(RecursiveEffects, AllowsExits, EndsWith<Yield>),
    implements(LoopLikeOpInterface),
    format = "$element `,` $index `in` $array carried($state, $inits) `:` type($array) $body attr-dict"
)]
pub struct Foreach {
    array: Operand<Array>,
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(element = element_of(array), index = Integer, state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for Foreach {
    fn shape(self, ir: &Ir) -> LoopShape {
        let elements = Elements {
            container: Self::ARRAY,
            element: self.element(ir),
            index: Some(self.index(ir)),
        };
        LoopShape::over_elements(self.body(ir), elements).carrying(
            Self::INITS,
            Self::STATE,
            Yield::VALUES,
            Self::FINALS,
        )
    }
}

/// Fortran's loop: runs its body for `counter = start, start + step, ...`, up or down to `bound`
/// inclusive. Its first result is the counter as the loop ends.
///
/// A step of zero is undefined. A step past the limit of an `int` ends the loop, and wraps.
#[op(
    name = "lang.do",
    traits(RecursiveEffects, AllowsExits, EndsWith<Yield>),
    implements(LoopLikeOpInterface),
    format = "$counter `=` $start `,` $bound `,` $step carried($state, $inits) $body attr-dict"
)]
pub struct Do {
    start: Operand<Integer>,
    bound: Operand<Integer>,
    step: Operand<Integer>,
    inits: Variadic<Operand>,
    final_counter: OpResult<Integer>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(counter = Integer, state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for Do {
    fn shape(self, ir: &Ir) -> LoopShape {
        let counter = Counter {
            variable: self.counter(ir),
            start: Self::START,
            bound: Self::BOUND,
            step: Step::EitherSign(Self::STEP),
            runs_while: Predicate::Sle,
        };
        LoopShape::counted(self.body(ir), counter)
            .carrying(Self::INITS, Self::STATE, Yield::VALUES, Self::FINALS)
            .with_final_counter(Self::FINAL_COUNTER)
    }
}

/// Runs its body again and again, until an exit ends it.
#[op(
    name = "lang.loop",
    traits(RecursiveEffects, AllowsExits, EndsWith<Yield>),
    implements(LoopLikeOpInterface),
    format = "carried($state, $inits) $body attr-dict"
)]
pub struct Forever {
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for Forever {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::endless(self.body(ir)).carrying(
            Self::INITS,
            Self::STATE,
            Yield::VALUES,
            Self::FINALS,
        )
    }
}

/// Runs `before`, and for as long as its condition holds runs `after` and starts again. The values
/// that `lang.condition` forwards go to `after`, or become the results.
#[op(
    name = "lang.while",
    traits(RecursiveEffects, AllowsExits, SingleBlock),
    implements(LoopLikeOpInterface),
    format = "carried($state, $inits) $before `do` $after attr-dict (`:` type($finals)^)?"
)]
pub struct While {
    inits: Variadic<Operand>,
    finals: Variadic<OpResult>,
    #[arguments(state = types_of(inits))]
    before: Region,
    #[arguments(forwarded = types_of(finals))]
    after: Region,
}

impl LoopLikeOpInterface for While {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::conditional(self.before(ir), Exit::Unless(Condition::CONDITION))
            .carrying(Self::INITS, Self::STATE, Condition::VALUES, Self::FINALS)
            .then(self.after(ir), Self::FORWARDED, Yield::VALUES)
            .with_independent_stages()
    }
}

/// Ends the first region of a `lang.while`, and says whether the loop goes on.
#[op(
    name = "lang.condition",
    traits(Pure, Terminator, HasParent<While>),
    format = "`(` $condition `)` attr-dict ($values^ `:` type($values))?"
)]
pub struct Condition {
    condition: Operand<Bool>,
    values: Variadic<Operand>,
}
