//! Prints the IR around passes, for the `--mlir-print-ir-*` flags.
//!
//! An *arena* is the `Ir` of one function or module.

use std::fs;
use std::path::{Path, PathBuf};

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
    /// An error in writing a dump, which fails the pipeline after the step.
    failure: Option<Diagnostic>,
}

/// The most characters in the name of a folder.
const MAX_FOLDER_NAME: usize = 60;

/// When a dump is made, relative to its pass.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Before,
    After,
    AfterFailure,
}

/// Returns a name such as `func_func_main` for the root of `ir`, with no character that is special
/// in a path.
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
        .take(MAX_FOLDER_NAME)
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

    /// Returns each arena to dump for `step`, with its text.
    fn texts<'m>(&self, step: &Step, module: &'m Module) -> Vec<(&'m Ir, String)> {
        let options = self.arguments.print_options();
        if step.anchors.is_empty() || self.arguments.dumping.mlir_print_ir_module_scope {
            return vec![(module, module.to_text(&options))];
        }
        step.targets(module)
            .into_iter()
            .map(|ir| (ir, ir.root().to_text(ir, &options) + "\n"))
            .collect()
    }

    /// Shows or saves the text of each target of `step`, unless it equals the earlier text.
    fn dump(&mut self, moment: Moment, step: &Step, module: &Module) {
        let pass = step.pass.name();
        let heading = heading(moment, pass);
        let earlier = std::mem::take(&mut self.earlier);
        for (position, (ir, text)) in self.texts(step, module).into_iter().enumerate() {
            if earlier.get(position) == Some(&text) {
                continue;
            }
            let text = format!("{heading}\n{text}\n");
            match &self.arguments.dumping.mlir_print_ir_tree_dir {
                Some(root) => self.save(&folder(root, module, ir), moment, pass, &text),
                None => self.console.say(&text),
            }
        }
    }

    /// Writes one dump to a file in `folder`, and records a failure to do so.
    fn save(&mut self, folder: &Path, moment: Moment, pass: &str, text: &str) {
        let suffix = if moment == Moment::Before {
            "_before"
        } else {
            ""
        };
        let file = folder.join(format!("{}_{pass}{suffix}.mlir", self.count - 1));
        if let Err(error) = fs::create_dir_all(folder).and_then(|()| write_file(&file, text)) {
            let message = format!("cannot write '{}': {error}", file.display());
            self.failure = Some(Diagnostic::error(Location::UNKNOWN, message));
        }
    }

    fn is_wanted_before(&self, step: &Step) -> bool {
        let named = &self.arguments.dumping.mlir_print_ir_before;
        self.arguments.dumping.mlir_print_ir_before_all
            || named.iter().any(|name| name == step.pass.name())
    }

    fn is_wanted_after(&self, step: &Step) -> bool {
        let named = &self.arguments.dumping.mlir_print_ir_after;
        self.arguments.dumping.mlir_print_ir_after_all
            || named.iter().any(|name| name == step.pass.name())
            || (self.arguments.dumping.mlir_print_ir_after_change && named.is_empty())
    }
}

/// Returns the folder under `root` for the dumps of `ir`, which is `module` or an arena inside it.
fn folder(root: &Path, module: &Module, ir: &Ir) -> PathBuf {
    let mut folder = root.join(folder_name(module));
    if ir.root() != module.root() {
        folder.push(folder_name(ir));
    }
    folder
}

/// Returns the first line of a dump. Like mlir-opt's, it names the pass in two ways.
fn heading(moment: Moment, pass: &str) -> String {
    let title = camel_case(pass);
    let when = match moment {
        Moment::Before => format!("Before {title}"),
        Moment::After => format!("After {title}"),
        Moment::AfterFailure => format!("After {title} Failed"),
    };
    format!("// -----// IR Dump {when} ({pass}) //----- //")
}

/// Turns `loop-split` into `LoopSplit`.
fn camel_case(name: &str) -> String {
    let mut text = String::new();
    for word in name.split('-') {
        let mut letters = word.chars();
        if let Some(first) = letters.next() {
            text.extend(first.to_uppercase());
            text.push_str(letters.as_str());
        }
    }
    text
}

impl Instrumentation for Dumper<'_> {
    fn watches_parts(&self) -> bool {
        let arguments = self.arguments;
        arguments.dumping.mlir_print_ir_before_all
            || arguments.dumping.mlir_print_ir_after_all
            || arguments.dumping.mlir_print_ir_after_change
            || arguments.dumping.mlir_print_ir_after_failure
            || !arguments.dumping.mlir_print_ir_before.is_empty()
            || !arguments.dumping.mlir_print_ir_after.is_empty()
    }

    fn before(&mut self, step: &Step, module: &Module) {
        self.count += 1;
        if self.is_wanted_before(step) {
            self.dump(Moment::Before, step, module);
        }
        if self.arguments.dumping.mlir_print_ir_after_change && self.is_wanted_after(step) {
            self.earlier = self
                .texts(step, module)
                .into_iter()
                .map(|(_, text)| text)
                .collect();
        }
    }

    fn after(&mut self, step: &Step, module: &Module, _: &Report) -> Result<()> {
        if self.is_wanted_after(step) && !self.arguments.dumping.mlir_print_ir_after_failure {
            self.dump(Moment::After, step, module);
        }
        self.earlier.clear();
        match self.failure.take() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    fn after_failure(&mut self, step: &Step, module: &Module) {
        self.earlier.clear();
        if self.is_wanted_after(step) || self.arguments.dumping.mlir_print_ir_after_failure {
            self.dump(Moment::AfterFailure, step, module);
        }
    }
}
