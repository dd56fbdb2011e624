//! Early exits, which unwind to their target.
//!
//! An exit leaves its values in the frame, and travels outwards as a [`Halt`]. So the ops on its way
//! need only `?`, and a program without exits pays nothing for them.

use hir_core::interfaces::ExitKind;
use hir_core::{Op, Region};

use crate::{Data, Datum, Frame, Halt, Outcome};

/// How one run of a loop's region ended.
#[derive(Clone, Debug)]
pub enum Iteration {
    /// The region ran to its terminator, which has these operands.
    Finished(Data),
    /// A `continue` starts the next iteration, with these loop-carried values.
    Continued(Data),
    /// A `break` ends the loop, with these final values.
    Left(Data),
}

/// An exit that is on its way to its target.
pub(crate) struct PendingExit {
    target: Op,
    kind: ExitKind,
    values: Data,
}

impl Frame<'_, '_> {
    /// Runs a region of a loop as [`run`](Self::run) does, and catches the exits whose target is
    /// that loop. Exits to an op further out pass on, like any halt.
    ///
    /// ```
    /// # use hir_core::prelude::*;
    /// # #[op(name = "demo.forever", traits(RecursiveEffects, AllowsExits))]
    /// # pub struct Forever { inits: Variadic<Operand>, finals: Variadic<OpResult>, body: Region }
    /// use hir_interpreter::{Execute, Frame, Iteration, Outcome};
    ///
    /// impl Execute for Forever {
    ///     fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
    ///         let mut state = frame.take_all(*self, self.inits(ir));
    ///         loop {
    ///             match frame.iterate(self.body(ir), state)? {
    ///                 Iteration::Finished(next) | Iteration::Continued(next) => state = next,
    ///                 Iteration::Left(finals) => return frame.set_all(self.finals(ir), finals),
    ///             }
    ///         }
    ///     }
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// Halts where [`run`](Self::run) does, except for the exits that are caught.
    #[inline]
    pub fn iterate(
        &mut self,
        region: Region,
        arguments: impl IntoIterator<Item = Datum>,
    ) -> Outcome<Iteration> {
        match self.run(region, arguments) {
            Ok(passed) => Ok(Iteration::Finished(passed)),
            Err(halt) => self.catch(halt, region),
        }
    }

    /// Starts to unwind from the exit `op`.
    pub(crate) fn raise_exit(&mut self, op: Op, target: Op, kind: ExitKind) -> Halt {
        let values = self.take_all(op, op.operands(self.function.ir));
        self.exit = Some(PendingExit {
            target,
            kind,
            values,
        });
        Halt::unwinding()
    }

    /// Stops the unwinding if `halt` is an exit whose target holds `region`, or else returns `halt`.
    pub(crate) fn catch(&mut self, halt: Halt, region: Region) -> Outcome<Iteration> {
        let owner = region.parent(self.function.ir);
        let has_arrived =
            |exit: &mut PendingExit| halt.is_unwinding() && Some(exit.target) == owner;
        match self.exit.take_if(has_arrived) {
            Some(exit) if exit.kind == ExitKind::Leave => Ok(Iteration::Left(exit.values)),
            Some(exit) => Ok(Iteration::Continued(exit.values)),
            None => Err(halt),
        }
    }

    /// Locates a halt that comes out of `op`. An exit that comes out of its own target has been
    /// missed by that op's `Execute`.
    #[cold]
    pub(crate) fn halted_at(&mut self, halt: Halt, op: Op) -> Halt {
        let ir = self.function.ir;
        if !halt.is_unwinding() {
            return halt.at(ir, op);
        }
        if self.exit.take_if(|exit| exit.target == op).is_none() {
            return halt;
        }
        let message = format!(
            "the `Execute` of '{}' does not catch its early exits: run its regions with `frame.iterate`",
            op.name(ir)
        );
        Halt::unsupported(message).at(ir, op)
    }
}
