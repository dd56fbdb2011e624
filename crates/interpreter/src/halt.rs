//! Why a run stopped early.

use std::fmt::{self, Display};

use hir_core::number::Fault;
use hir_core::{Diagnostic, Ir, Location, Name, Op};

/// How many calls of the stack are shown.
const SHOWN_CALLS: usize = 8;

/// The result of running something.
pub type Outcome<T = ()> = Result<T, Halt>;

/// What kind of stop it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HaltKind {
    /// The program did something undefined.
    Undefined,
    /// The program stopped itself, as a failed assertion does.
    Aborted,
    /// It ran out of fuel, memory or stack.
    Exhausted,
    /// It is fine for all that is known, but the interpreter cannot run it.
    Unsupported,
}

/// A stop, with the op at which it happened and the calls that led there.
#[derive(Clone, Debug)]
pub struct Halt(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: HaltKind,
    message: String,
    location: Option<Location>,
    calls: Vec<(Location, Name)>,
}

impl Halt {
    /// A stop. The interpreter adds where it happened.
    #[cold]
    pub fn new(kind: HaltKind, message: impl Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            location: None,
            calls: Vec::new(),
        }))
    }

    /// Undefined behaviour.
    #[cold]
    pub fn undefined(message: impl Display) -> Self {
        Self::new(HaltKind::Undefined, message)
    }

    /// Something that the interpreter cannot run.
    #[cold]
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(HaltKind::Unsupported, message)
    }

    /// What kind of stop it was.
    pub fn kind(&self) -> HaltKind {
        self.0.kind
    }

    #[cold]
    pub(crate) fn at(mut self, ir: &Ir, op: Op) -> Self {
        self.0.location.get_or_insert(op.location(ir));
        self
    }

    #[cold]
    pub(crate) fn called_from(mut self, location: Location, callee: Name) -> Self {
        if self.0.location.is_some() && self.0.calls.len() < SHOWN_CALLS {
            self.0.calls.push((location, callee));
        }
        self
    }

    /// An error at the op, with a label on each call.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let error = Diagnostic::error(self.0.location.unwrap_or(Location::UNKNOWN), self);
        self.0
            .calls
            .iter()
            .fold(error, |error, (location, callee)| {
                error.label(*location, format_args!("in '@{callee}', called from here"))
            })
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::new(
            if fault == Fault::Unsupported {
                HaltKind::Unsupported
            } else {
                HaltKind::Undefined
            },
            fault,
        )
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
