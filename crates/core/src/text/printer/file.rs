//! A whole file, or one op of it.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::aliases::Aliases;
use super::locations::Home;
use super::{PrintOptions, Printer, kept_names, numbering};
use crate::ir::{Resource, ResourceGroup};
use crate::{ArenaId, HandleSet, Ir, Module, Name, Op, threads};

/// Prints `module` as it goes, without holding all the text. Unless the form is generic, the module must verify.
pub fn print(module: &Module, options: &PrintOptions, sink: &mut dyn Write) -> io::Result<()> {
    let home = module
        .source()
        .filter(|_| options.debug_info)
        .map(Home::new);
    let mut printer = Printer {
        sink: Some(sink),
        home,
        ..Printer::new(options)
    };
    let is_plain = !options.debug_info && !may_print_alias(module);
    printer.may_fork = is_plain;
    if !options.local_scope && !is_plain {
        let mut rehearsal = Printer {
            home,
            ..Printer::silent(options)
        };
        if !options.debug_info && module.is_worth_threads() {
            rehearsal.skipped = repetitive_functions(module, options);
        }
        rehearsal.within(module, module.root());
        // These are numbered and listed in the order in which they are printed.
        printer.may_fork = rehearsal.distinct_numbers.is_empty() && rehearsal.resources.is_empty();
        printer.aliases = rehearsal.aliases.named();
    }
    printer.alias_definitions(false);
    printer.within(module, module.root()).text("\n");
    printer.alias_definitions(true);
    printer.metadata(if options.local_scope {
        &[]
    } else {
        &module.resources
    });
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

/// Some functions that bring nothing with an alias that an earlier one does not. Threads find them.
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
            if printer.within(ir, ir.root()).aliases.count() == before {
                found.push(ir.id());
            }
        }
        found
    };
    let shares = threads::map_shares(functions.len(), search);
    shares.into_iter().flatten().collect()
}

impl Op {
    /// Its text, with no aliases. If its function or module does not verify, that is in the generic form.
    pub fn to_text(self, ir: &Ir, options: &PrintOptions) -> String {
        let options = PrintOptions {
            generic: options.generic || ir.verify().is_err(),
            ..options.clone()
        };
        String::from_utf8_lossy(&Printer::new(&options).within(ir, self).out).into_owned()
    }
}

impl<'a> Printer<'a> {
    /// A printer that only collects aliases.
    fn silent(options: &'a PrintOptions) -> Self {
        Self {
            aliases: Aliases::collecting(),
            ..Self::new(options)
        }
    }

    fn within(&mut self, ir: &'a Ir, op: Op) -> &mut Self {
        self.arena = Some(ir);
        if !self.aliases.is_collecting() {
            self.names = Arc::new(if ir.names.is_some() {
                kept_names::assign(ir)
            } else {
                numbering::assign(ir, self.options)
            });
        }
        self.operation(op)
    }

    /// As in MLIR, a builtin resource that nothing refers to is left out.
    fn metadata(&mut self, groups: &[ResourceGroup]) {
        let is_builtin = |group: &&ResourceGroup| !group.is_external && group.owner == "builtin";
        let blobs: HashMap<_, _> = groups
            .iter()
            .filter(is_builtin)
            .flat_map(|group| &group.entries)
            .map(|entry| (entry.0, entry))
            .collect();
        let mut seen = HashSet::new();
        let used = self
            .resources
            .iter()
            .filter(|&&key| seen.insert(key))
            .filter_map(|key| blobs.get(key).copied());
        let others = groups.iter().filter(|group| !is_builtin(group));
        let mut all: Vec<(bool, Name, Vec<_>)> = vec![(false, "builtin".into(), used.collect())];
        all.extend(others.map(|group| {
            (
                group.is_external,
                group.owner,
                group.entries.iter().collect(),
            )
        }));
        all.retain(|group| !group.2.is_empty());
        all.sort_by_key(|group| group.0);
        if all.is_empty() {
            return;
        }
        let comma = |position| if position > 0 { "," } else { "" };
        self.text("\n{-#");
        for (position, section) in all
            .chunk_by(|first, second| first.0 == second.0)
            .enumerate()
        {
            self.text(comma(position))
                .text(if section[0].0 {
                    "\n  external"
                } else {
                    "\n  dialect"
                })
                .text("_resources: {");
            for (position, (_, owner, entries)) in section.iter().enumerate() {
                self.text(comma(position))
                    .text("\n    ")
                    .bytes(owner.bytes())
                    .text(": {");
                for (position, (key, value)) in entries.iter().enumerate() {
                    self.text(comma(position))
                        .text("\n      ")
                        .key(*key)
                        .text(": ");
                    match value {
                        Resource::Bool(value) => self.text(if *value { "true" } else { "false" }),
                        Resource::String(text) => self.string(text),
                        Resource::Blob(bytes) => self.text("\"0x").hex(bytes).text("\""),
                    };
                    self.flush_if_full();
                }
                self.text("\n    }");
            }
            self.text("\n  }");
        }
        self.text("\n#-}\n");
    }
}
