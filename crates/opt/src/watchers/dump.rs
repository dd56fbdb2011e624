//! `--mlir-print-ir-*`.

use std::fs;

use hir_core::{Diagnostic, Ir, Location, Module, Result};
use hir_pass::{Instrumentation, Report, Step};

use crate::arguments::Arguments;
use crate::console::Console;
use crate::output::write_file;

pub(crate) struct Dumper<'a> {
    arguments: &'a Arguments,
    console: &'a Console<'a>,
    /// How many steps have started.
    count: usize,
    /// The text of each of the step's targets before it ran, if only changes are to be shown.
    earlier: Vec<String>,
    failure: Option<Diagnostic>,
}

/// `func_func_main`, with nothing that a path could be confused by.
fn folder_name(ir: &Ir) -> String {
    let symbol = ir
        .root()
        .symbol_name(ir)
        .map_or("no-symbol-name".into(), |name| name.text());
    let name = format!("{}_{symbol}", ir.root().name(ir));
    name.chars()
        .map(|c| {
            if c.is_alphanumeric() || c == '-' {
                c
            } else {
                '_'
            }
        })
        .take(60)
        .collect()
}

impl<'a> Dumper<'a> {
    pub(crate) fn new(arguments: &'a Arguments, console: &'a Console<'a>) -> Self {
        Self {
            arguments,
            console,
            count: 0,
            earlier: Vec::new(),
            failure: None,
        }
    }

    fn texts<'m>(&self, step: &Step, module: &'m Module) -> Vec<(&'m Ir, String)> {
        let options = self.arguments.print_options();
        match step.anchors.is_empty() || self.arguments.mlir_print_ir_module_scope {
            true => vec![(module, module.to_text(&options))],
            false => step
                .targets(module)
                .into_iter()
                .map(|ir| (ir, ir.root().to_text(ir, &options) + "\n"))
                .collect(),
        }
    }

    fn dump(&mut self, moment: &str, step: &Step, module: &Module) {
        let pass = step.pass.name();
        let earlier = std::mem::take(&mut self.earlier);
        for (position, (ir, text)) in self.texts(step, module).into_iter().enumerate() {
            if earlier.get(position) == Some(&text) {
                continue;
            }
            let text = format!("// -----// IR Dump {moment} ({pass}) //----- //\n{text}\n");
            let Some(root) = &self.arguments.mlir_print_ir_tree_dir else {
                self.console.say(&text);
                continue;
            };
            let folder = root
                .join(folder_name(module))
                .join(if ir.root() == module.root() {
                    String::new()
                } else {
                    folder_name(ir)
                });
            let file = folder.join(format!(
                "{}_{pass}{}.mlir",
                self.count - 1,
                if moment.starts_with("Before") {
                    "_before"
                } else {
                    ""
                }
            ));
            if let Err(error) = fs::create_dir_all(&folder).and_then(|()| write_file(&file, &text))
            {
                self.failure = Some(Diagnostic::error(
                    Location::UNKNOWN,
                    format_args!("cannot write '{}': {error}", file.display()),
                ));
            }
        }
    }

    fn is_wanted_after(&self, step: &Step) -> bool {
        let Arguments {
            mlir_print_ir_after: named,
            mlir_print_ir_after_all,
            mlir_print_ir_after_change,
            ..
        } = self.arguments;
        *mlir_print_ir_after_all
            || named.iter().any(|name| name == step.pass.name())
            || *mlir_print_ir_after_change && named.is_empty()
    }
}

/// `LoopSplit` for `loop-split`, since mlir-opt's headings name a pass both ways.
fn title(step: &Step) -> String {
    step.pass
        .name()
        .split('-')
        .flat_map(|word| {
            word.chars()
                .take(1)
                .flat_map(char::to_uppercase)
                .chain(word.chars().skip(1))
        })
        .collect()
}

impl Instrumentation for Dumper<'_> {
    fn watches_parts(&self) -> bool {
        let arguments = self.arguments;
        arguments.mlir_print_ir_before_all
            || arguments.mlir_print_ir_after_all
            || arguments.mlir_print_ir_after_change
            || arguments.mlir_print_ir_after_failure
            || !arguments.mlir_print_ir_before.is_empty()
            || !arguments.mlir_print_ir_after.is_empty()
    }

    fn before(&mut self, step: &Step, module: &Module) {
        self.count += 1;
        if self.arguments.mlir_print_ir_before_all
            || self
                .arguments
                .mlir_print_ir_before
                .iter()
                .any(|name| name == step.pass.name())
        {
            self.dump(&format!("Before {}", title(step)), step, module);
        }
        if self.arguments.mlir_print_ir_after_change && self.is_wanted_after(step) {
            self.earlier = self
                .texts(step, module)
                .into_iter()
                .map(|(_, text)| text)
                .collect();
        }
    }

    fn after(&mut self, step: &Step, module: &Module, _: &Report) -> Result<()> {
        if self.is_wanted_after(step) && !self.arguments.mlir_print_ir_after_failure {
            self.dump(&format!("After {}", title(step)), step, module);
        }
        self.earlier.clear();
        self.failure.take().map_or(Ok(()), Err)
    }

    fn after_failure(&mut self, step: &Step, module: &Module) {
        self.earlier.clear();
        if self.is_wanted_after(step) || self.arguments.mlir_print_ir_after_failure {
            self.dump(&format!("After {} Failed", title(step)), step, module);
        }
    }
}
