//! The dialect's conditional, scope, exits and loops.

use hir_core::prelude::*;
use hir_interpreter::{Execute, Frame, Iteration, Outcome};

#[op(
    name = "own.next",
    traits(Pure, Terminator, ReturnLike),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub(super) struct Next {
    values: Variadic<Operand>,
}

#[op(
    name = "own.if",
    traits(RecursiveEffects, AllowsExits, EndsWith<Next>),
    implements(ConditionalOpInterface, RegionBranchOpInterface),
    format = "$condition `:` type($condition) (`->` type($outputs)^)? $first (`else` $second^)? attr-dict"
)]
pub(super) struct If {
    condition: Operand,
    outputs: Variadic<OpResult>,
    first: Region,
    second: Region,
}

impl ConditionalOpInterface for If {
    fn test(self, ir: &Ir) -> Test {
        Test::Value(self.condition(ir))
    }

    fn set_test(self, ir: &mut Ir, _: Test, operands: &[Value]) {
        Self::CONDITION.set(ir, *self, operands);
    }
}

impl RegionBranchOpInterface for If {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        from.one_of(ir, *self)
    }
}

/// Ends the lifetime of the arrays that are made in it.
#[op(
    name = "own.scope",
    traits(RecursiveEffects, AllowsExits, AutomaticAllocationScope, EndsWith<Next>),
    implements(Execute),
    format = "$body attr-dict"
)]
struct Scope {
    body: Region,
}

impl Execute for Scope {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        frame.run_for_results(*self, self.body(ir))
    }
}

/// Defines an exit, whose target is the loop or the function that is `depth` of them further out
/// than the nearest.
macro_rules! exit {
    ($name:ident $text:literal, $kind:ident) => {
        #[op(
                                    name = $text,
                                    traits(Terminator),
                                    implements(EarlyExitOpInterface),
                                    format = "$depth attr-dict ($values^ `:` type($values))?"
                                )]
        struct $name {
            depth: Property<i64>,
            values: Variadic<Operand>,
        }

        impl EarlyExitOpInterface for $name {
            fn target(self, ir: &Ir) -> Option<Op> {
                targets(ir, *self).nth(self.depth(ir) as usize)
            }

            fn exit_kind(self, _: &Ir) -> ExitKind {
                ExitKind::$kind
            }

            fn set_target(self, ir: &mut Ir, target: Op) {
                let depth = targets(ir, *self).position(|op| op == target).unwrap();
                self.set_depth(ir, depth as i64);
            }
        }
    };
}

fn targets(ir: &Ir, exit: Op) -> impl Iterator<Item = Op> {
    exit.ancestors(ir)
        .filter(|op| op.interface::<Loop>(ir).is_some() || op.interface::<Function>(ir).is_some())
}

exit!(Leave "own.leave", Leave);
exit!(Continue "own.continue", Continue);

/// Defines Fortran's `do`, which gives its final counter.
macro_rules! do_loop {
    ($name:ident $text:literal, $shape:expr $(, $execute:ident)?) => {
        #[op(
            name = $text,
            traits(RecursiveEffects, AllowsExits, EndsWith<Next>),
            implements(LoopLikeOpInterface $(, $execute)?),
            format = "$counter `=` $first `,` $last `,` $stride carried($state, $inits) `:` type($first) $body attr-dict"
        )]
        struct $name {
            first: Operand,
            #[same_type(first)]
            last: Operand,
            #[same_type(first)]
            stride: Operand,
            inits: Variadic<Operand>,
            #[same_type(first)]
            end: OpResult,
            #[same_types(inits)]
            finals: Variadic<OpResult>,
            #[arguments(counter = type_of(first), state = types_of(inits))]
            body: Region,
        }

        impl LoopLikeOpInterface for $name {
            fn shape(self, ir: &Ir) -> LoopShape {
                let counter = Counter {
                    variable: self.counter(ir),
                    start: Self::FIRST,
                    bound: Self::LAST,
                    step: Step::EitherSign(Self::STRIDE),
                    runs_while: Predicate::Sle,
                };
                let shape: fn(Region, Counter) -> LoopShape = $shape;
                shape(self.body(ir), counter)
                    .carrying(Self::INITS, Self::STATE, Next::VALUES, Self::FINALS)
                    .with_final_counter(Self::END)
            }
        }
    };
}

do_loop!(Do "own.do", LoopShape::counted);
do_loop!(Careless "own.careless", LoopShape::counted, Execute);
do_loop!(Down "own.down", |body, counter| {
    let counter = Counter { step: Step::Subtract(Down::STRIDE), runs_while: Predicate::Ugt, ..counter };
    LoopShape::counted(body, counter).tested_at_bottom()
});
do_loop!(Up "own.up", |body, counter| {
    LoopShape::counted(body, Counter { step: Step::Add(Up::STRIDE), runs_while: Predicate::Slt, ..counter })
});

impl Execute for Careless {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let first = frame.get(self.first(ir)).clone();
        frame.run(self.body(ir), [first.clone()])?;
        frame.set(self.end(ir), first)
    }
}

/// Defines a loop over elements, whose `Execute` runs at least `$least` times.
macro_rules! foreach_loop {
    ($name:ident $text:literal, $least:literal) => {
        #[op(
            name = $text,
            traits(RecursiveEffects, AllowsExits, EndsWith<Next>),
            implements(LoopLikeOpInterface, Execute),
            format = "$element `in` $array carried($state, $inits) `:` type($array) $body attr-dict"
        )]
        struct $name {
            array: Operand,
            inits: Variadic<Operand>,
            #[same_types(inits)]
            finals: Variadic<OpResult>,
            #[arguments(element = element_of(array), state = types_of(inits))]
            body: Region,
        }

        impl LoopLikeOpInterface for $name {
            fn shape(self, ir: &Ir) -> LoopShape {
                let elements = Elements { container: Self::ARRAY, element: self.element(ir), index: None };
                LoopShape::over_elements(self.body(ir), elements)
                    .carrying(Self::INITS, Self::STATE, Next::VALUES, Self::FINALS)
            }
        }

        impl Execute for $name {
            fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
                let array = frame.memref(self.array(ir))?.clone();
                let mut state = frame.values(self.inits(ir));
                for index in 0..array.sizes[0].max($least) {
                    let element = array.load(array.offset + index).unwrap_or_default();
                    match frame.iterate(self.body(ir), [element].into_iter().chain(state))? {
                        Iteration::Finished(next) | Iteration::Continued(next) => state = next,
                        Iteration::Left(finals) => return frame.set_all(self.finals(ir), finals),
                    }
                }
                frame.set_all(self.finals(ir), state)
            }
        }
    };
}

foreach_loop!(Foreach "own.foreach", 0);
foreach_loop!(NeverEmpty "own.never_empty", 1);

#[op(
    name = "own.loop",
    traits(RecursiveEffects, AllowsExits, EndsWith<Next>),
    implements(LoopLikeOpInterface),
    format = "carried($state, $inits) $body attr-dict"
)]
struct Forever {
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
            Next::VALUES,
            Self::FINALS,
        )
    }
}

pub(super) fn register(registry: &mut Registry) {
    register_ops!(registry, Next, If, Scope, Leave, Continue);
    register_ops!(
        registry, Do, Careless, Down, Up, Foreach, NeverEmpty, Forever
    );
}
