//! `scf.while`.

use hir_core::prelude::*;
use hir_core::text::Argument;

use crate::Yield;

/// Runs `before`, and for as long as its condition holds runs `after` and starts again.
///
/// The values that `scf.condition` forwards go to `after`, or become the results. To change the
/// loop-carried values, use [`add_carried`](LoopLike::add_carried) and
/// [`retain_carried`](LoopLike::retain_carried).
#[op(
    name = "scf.while",
    traits(RecursiveEffects, SingleBlock),
    implements(Syntax, Verify, LoopLikeOpInterface)
)]
pub struct While {
    inits: Variadic<Operand>,
    finals: Variadic<OpResult>,
    #[arguments(before_arguments = types_of(inits))]
    before: Region,
    #[arguments(after_arguments = types_of(finals))]
    after: Region,
}

/// Ends the `before` region of a while loop, and says whether the loop goes on.
#[op(
    name = "scf.condition",
    traits(Pure, Terminator, HasParent<While>),
    format = "`(` $condition `)` attr-dict ($forwarded^ `:` type($forwarded))?"
)]
pub struct Condition {
    condition: Operand<I1>,
    forwarded: Variadic<Operand>,
}

impl While {
    /// Builds a whole loop. `before` returns the condition and the values to forward, and `after`
    /// returns the values for the next iteration.
    pub fn build_with(
        builder: &mut Builder<'_>,
        inits: &[Value],
        result_types: &[Type],
        before: impl FnOnce(&mut Builder<'_>, &[Value]) -> (Value, Vec<Value>),
        after: impl FnOnce(&mut Builder<'_>, &[Value]) -> Vec<Value>,
    ) -> Self {
        let op = Self::build(builder, inits, result_types);
        let block = op.before(builder).block(builder);
        let arguments = op.before_arguments(builder).to_vec();
        let inside = &mut builder.at(Position::End(block));
        let (condition, forwarded) = before(inside, &arguments);
        Condition::build(inside, condition, &forwarded);

        let block = op.after(inside).block(inside);
        let arguments = op.after_arguments(inside).to_vec();
        inside.set_position(Position::End(block));
        let next = after(inside, &arguments);
        Yield::build(inside, &next);
        op
    }

    /// Returns the terminator of `before`.
    ///
    /// # Panics
    ///
    /// Panics if `before` does not end with `scf.condition` yet.
    #[track_caller]
    pub fn condition_op(self, ir: &Ir) -> Condition {
        self.before(ir)
            .terminator(ir)
            .cast(ir)
            .expect("`before` does not end with 'scf.condition' yet")
    }

    /// Returns the terminator of `after`.
    ///
    /// # Panics
    ///
    /// Panics if `after` does not end with `scf.yield` yet.
    #[track_caller]
    pub fn yield_op(self, ir: &Ir) -> Yield {
        self.after(ir)
            .terminator(ir)
            .cast(ir)
            .expect("`after` does not end with 'scf.yield' yet")
    }
}

impl LoopLikeOpInterface for While {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::conditional(self.before(ir), Exit::Unless(Condition::CONDITION))
            .carrying(
                Self::INITS,
                Self::BEFORE_ARGUMENTS,
                Condition::FORWARDED,
                Self::FINALS,
            )
            .then(self.after(ir), Self::AFTER_ARGUMENTS, Yield::VALUES)
            .with_independent_stages()
    }
}

impl Verify for While {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_terminator::<Condition>(ir, *self, self.before(ir))?;
        verify_terminator::<Yield>(ir, *self, self.after(ir))
    }
}

impl Syntax for While {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let (names, inits) = if parser.is_at("(") {
            parser.assignments()?
        } else {
            Default::default()
        };
        parser.expect(":")?;
        let signature = parser.function_type()?;
        state.add_operands(parser.resolve_each(&inits, signature.inputs)?);
        state.result_types.extend_from_slice(signature.results);
        let arguments: Vec<_> = names
            .into_iter()
            .zip(signature.inputs)
            .map(|(name, &ty)| Argument::new(name, ty))
            .collect();
        parser.region(state, &arguments)?;
        parser.expect("do")?;
        parser.region(state, &[])?;
        parser.attributes_with_keyword(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        if !self.inits(ir).is_empty() {
            printer
                .text(" ")
                .assignments(self.before_arguments(ir), self.inits(ir));
        }
        printer
            .text(" : ")
            .function_type(self.inits(ir).types(ir), self.finals(ir).types(ir));
        printer
            .text(" ")
            .body(self.before(ir))
            .text(" do ")
            .region(self.after(ir))
            .attributes_with_keyword(*self, &[]);
    }
}
