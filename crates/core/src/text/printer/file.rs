//! Prints a whole file, or one op of it.

use std::io::{self, Write};
use std::sync::Arc;

use super::alias_uses::Placement;
use super::aliases::Aliases;
use super::locations::Home;
use super::{PrintOptions, Printer, kept_names};
use crate::ir::Digest;
use crate::{Ir, Location, Module, Op};

/// Prints `module` to `sink` in pieces, without holding all the text. Unless the form is generic,
/// the module must verify.
///
/// # Errors
///
/// Returns the first error of `sink`.
pub fn print(module: &Module, options: &PrintOptions, sink: &mut dyn Write) -> io::Result<()> {
    let home = if options.debug_info {
        module.source().map(Home::new)
    } else {
        None
    };
    let mut printer = Printer {
        sink: Some(sink),
        home,
        ..Printer::new(options)
    };

    let top = match module.lone_op() {
        Some(op) if options.omit_implicit_module && module.is_implicit() => op,
        _ => module.root(),
    };
    let digest = Digest::of(module);
    let has_no_aliases = !options.debug_info && !digest.may_print_alias;
    printer.may_fork = has_no_aliases;
    if !options.local_scope && !has_no_aliases {
        let locations = if options.debug_info {
            digest.ops as usize
        } else {
            0
        };
        let mut silent = Printer {
            home,
            aliases: Aliases::collecting(locations),
            may_fork: true,
            ..Printer::new(options)
        };
        silent.within(module, top);
        // Distinct attributes are numbered, and resources are listed, in the order in which they
        // are printed. Threads would not keep that order.
        printer.may_fork = silent.distinct_numbers.is_empty() && silent.resources.is_empty();
        printer.aliases = silent.aliases.named();
    }

    printer.alias_definitions(Placement::BeforeModule);
    printer.within(module, top).text("\n");
    printer.alias_definitions(Placement::AfterModule);
    if !options.local_scope {
        printer.metadata(&module.resources);
    }
    printer.flush();
    printer.failure.map_or(Ok(()), Err)
}

/// The text of an op, with the place in it of every op that it shows.
#[derive(Clone, Debug)]
pub struct LocatedText {
    /// The text, which has no aliases.
    pub text: Vec<u8>,
    /// The ops, in the order of the text.
    pub ops: Vec<OpStart>,
}

/// Where an op starts in a [`LocatedText`].
#[derive(Clone, Copy, Debug)]
pub struct OpStart {
    /// The offset of the op's first byte in the text.
    pub offset: usize,
    /// The op's location.
    pub location: Location,
}

impl Op {
    /// Like [`to_text`](Self::to_text), but also tells where each op is in the text.
    pub fn to_located_text(self, ir: &Ir) -> LocatedText {
        let options = PrintOptions {
            generic: ir.verify().is_err(),
            ..PrintOptions::default()
        };
        let mut printer = Printer::new(&options);
        printer.op_starts = Some(Vec::new());
        printer.within(ir, self);
        LocatedText {
            text: printer.out,
            ops: printer.op_starts.unwrap_or_default(),
        }
    }

    /// Returns the op's text, with no aliases. The text is in the generic form if the op's function
    /// or module does not verify.
    pub fn to_text(self, ir: &Ir, options: &PrintOptions) -> String {
        let options = PrintOptions {
            generic: options.generic || ir.verify().is_err(),
            ..options.clone()
        };
        let mut printer = Printer::new(&options);
        printer.within(ir, self);
        String::from_utf8_lossy(&printer.out).into_owned()
    }
}

impl<'a> Printer<'a> {
    /// Names the values of `ir`, and prints `op`, which belongs to it.
    fn within(&mut self, ir: &'a Ir, op: Op) -> &mut Self {
        self.arena = Some(ir);
        if !self.aliases.is_collecting() {
            let names = if ir.names.is_some() {
                kept_names::assign(ir)
            } else {
                self.namer.name_outermost(ir)
            };
            self.names = Arc::new(names);
        }
        self.operation(op)
    }
}
