//! Prints a whole file, or one op of it.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use super::alias_uses::Placement;
use super::aliases::Aliases;
use super::locations::Home;
use super::{PrintOptions, Printer, kept_names, numbering};
use crate::{ArenaId, HandleSet, Ir, Location, Module, Op, threads};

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
    let has_no_aliases = !options.debug_info && !may_print_alias(module);
    printer.may_fork = has_no_aliases;
    if !options.local_scope && !has_no_aliases {
        let mut silent = Printer {
            home,
            ..Printer::silent(options)
        };
        if !options.debug_info && module.is_worth_threads() {
            silent.skipped = repetitive_functions(module, options);
        }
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

fn may_print_alias(module: &Ir) -> bool {
    let arenas = module.arenas();
    if module.is_worth_threads() {
        threads::map(&arenas, |arena| arena.may_print_alias()).contains(&true)
    } else {
        arenas.into_iter().any(Ir::may_print_alias)
    }
}

/// Finds, on threads, functions whose aliases all appear in an earlier function. Some such
/// functions may be missed.
fn repetitive_functions(module: &Ir, options: &PrintOptions) -> HandleSet<ArenaId> {
    let stand_ins = module
        .root()
        .regions(module)
        .flat_map(|region| region.ops(module));
    let functions: Vec<_> = stand_ins.filter_map(|op| op.nested(module)).collect();
    let search = |share: Range<usize>| {
        let mut printer = Printer::silent(options);
        let mut found = Vec::new();
        for &ir in &functions[share] {
            let before = printer.aliases.count();
            printer.within(ir, ir.root());
            if printer.aliases.count() == before {
                found.push(ir.id());
            }
        }
        found
    };
    let shares = threads::map_shares(functions.len(), search);
    shares.into_iter().flatten().collect()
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
    /// Returns a printer that only collects aliases.
    fn silent(options: &'a PrintOptions) -> Self {
        Self {
            aliases: Aliases::collecting(),
            ..Self::new(options)
        }
    }

    /// Names the values of `ir`, and prints `op`, which belongs to it.
    fn within(&mut self, ir: &'a Ir, op: Op) -> &mut Self {
        self.arena = Some(ir);
        if !self.aliases.is_collecting() {
            let names = if ir.names.is_some() {
                kept_names::assign(ir)
            } else {
                numbering::assign(ir, self.options)
            };
            self.names = Arc::new(names);
        }
        self.operation(op)
    }
}
