//! Why a run stopped early.

use std::fmt::{self, Display};

use hir_core::number::Fault;
use hir_core::{Diagnostic, Ir, Location, Name, Op};

/// How many calls of the stack are shown.
const SHOWN_CALLS: usize = 8;

/// The result of a step of a run, which may halt.
pub type Outcome<T = ()> = Result<T, Halt>;

/// The reason for a [`Halt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HaltKind {
    /// The program did something undefined.
    Undefined,
    /// The program stopped itself, as a failed assertion does.
    Aborted,
    /// The program ran out of fuel, memory or stack.
    Exhausted,
    /// The program may well be valid, but the interpreter cannot run it.
    Unsupported,
}

/// The early end of a run, with the op at which it happened and the calls that led there.
#[derive(Clone, Debug)]
pub struct Halt(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: HaltKind,
    message: String,
    location: Option<Location>,
    /// The calls that were under way, innermost first.
    calls: Vec<CallSite>,
    origin: Origin,
}

/// What has made a halt.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    Program,
    /// An early exit, which the halt only carries to its target.
    Exit,
    /// A `ValueMapping` that gives values of the wrong types.
    Mapping,
}

#[derive(Clone, Debug)]
struct CallSite {
    location: Location,
    callee: Name,
}

impl Halt {
    /// Creates a halt without a location. The interpreter adds the op and the calls.
    #[cold]
    pub fn new(kind: HaltKind, message: impl Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            location: None,
            calls: Vec::new(),
            origin: Origin::Program,
        }))
    }

    /// Creates a halt for undefined behaviour.
    #[cold]
    pub fn undefined(message: impl Display) -> Self {
        Self::new(HaltKind::Undefined, message)
    }

    /// Creates a halt for something that the interpreter cannot run.
    #[cold]
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(HaltKind::Unsupported, message)
    }

    /// Creates the halt that carries an early exit through the ops on its way.
    pub(crate) fn unwinding() -> Self {
        let mut halt = Self::unsupported("");
        halt.0.origin = Origin::Exit;
        halt
    }

    /// Whether this is an early exit on its way to its target, and the run goes on from there. An
    /// op that cleans up after its region should do so, and then return the halt.
    pub fn is_unwinding(&self) -> bool {
        self.0.origin == Origin::Exit
    }

    /// Creates the halt for a `ValueMapping` that is wrong.
    #[cold]
    pub(crate) fn of_mapping(message: impl Display) -> Self {
        let mut halt = Self::unsupported(message);
        halt.0.origin = Origin::Mapping;
        halt
    }

    pub(crate) fn is_of_mapping(&self) -> bool {
        self.0.origin == Origin::Mapping
    }

    /// Returns the reason for the halt.
    pub fn kind(&self) -> HaltKind {
        self.0.kind
    }

    /// Locates the halt at `op`, unless a more deeply nested op has been recorded.
    #[cold]
    pub(crate) fn at(mut self, ir: &Ir, op: Op) -> Self {
        self.0.location.get_or_insert(op.location(ir));
        self
    }

    /// Records a call that led to the halt. A halt without a location arose at the call itself, so
    /// it records none.
    #[cold]
    pub(crate) fn called_from(mut self, location: Location, callee: Name) -> Self {
        if self.0.location.is_some() && self.0.calls.len() < SHOWN_CALLS {
            self.0.calls.push(CallSite { location, callee });
        }
        self
    }

    /// Returns an error at the op that halted, with a label on each call that led there.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let mut error = Diagnostic::error(self.0.location.unwrap_or(Location::UNKNOWN), self);
        for CallSite { location, callee } in &self.0.calls {
            error = error.label(*location, format_args!("in '@{callee}', called from here"));
        }
        error
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        if fault == Fault::Unsupported {
            Self::unsupported(fault)
        } else {
            Self::undefined(fault)
        }
    }
}

impl Display for Halt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.0.kind {
            HaltKind::Undefined => "undefined behaviour: ",
            HaltKind::Aborted => "the program stopped: ",
            HaltKind::Exhausted => "",
            HaltKind::Unsupported => "cannot run this: ",
        };
        write!(formatter, "{prefix}{}", self.0.message)
    }
}

impl std::error::Error for Halt {}
