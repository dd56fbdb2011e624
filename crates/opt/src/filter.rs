//! Chooses the remarks that `--remarks` and `--explain` show, by function, pass and verdict.

use hir_core::interfaces::Function;
use hir_core::{Context, Location, Module, Name};
use hir_pass::{Pipeline, Verdict, passes};

use crate::arguments::{Arguments, VerdictName};
use crate::execution::missing_function;

/// Where the functions of the input start. Code counts as part of the function in which it was
/// written, also after it has been inlined.
#[derive(Default)]
pub(crate) struct Functions {
    /// The offset in the source and the name of each, in order.
    starts: Vec<(usize, Name)>,
}

impl Functions {
    pub(crate) fn of(module: &Module) -> Self {
        let mut starts = Vec::new();
        for ir in module.arenas() {
            let root = ir.root();
            if root.interface::<Function>(ir).is_some()
                && let Some(start) = root.location(ir).offset().zip(root.symbol_name(ir))
            {
                starts.push(start);
            }
        }
        starts.sort_by_key(|&(offset, _)| offset);
        Self { starts }
    }

    /// Returns the name of the last function that starts at or before `location`.
    pub(crate) fn at(&self, location: Location) -> Option<Name> {
        let offset = location.offset()?;
        let count = self.starts.partition_point(|&(start, _)| start <= offset);
        Some(self.starts[..count].last()?.1)
    }
}

/// The `--filter-*` flags. An empty list lets everything through.
#[derive(Default)]
pub(crate) struct Filter {
    functions: Vec<String>,
    passes: Vec<&'static str>,
    verdict: Option<Verdict>,
    written: Functions,
}

/// Returns the passes that run under `name`, which may stand for several.
fn parts_of(context: &Context, name: &str) -> Vec<&'static str> {
    let mut pipeline = Pipeline::new();
    if let Some(info) = passes(context).iter().find(|info| info.name == name) {
        // A pass can always be created with no options.
        _ = pipeline.push_flag(info, "");
    }
    pipeline
        .steps()
        .iter()
        .map(|step| step.pass.name())
        .collect()
}

impl Filter {
    /// Creates the filter for `module`, on which no pass has run yet.
    pub(crate) fn new(arguments: &Arguments, module: &Module) -> Self {
        let functions = arguments.watching.filter_function.iter();
        let passes = arguments.watching.filter_pass.iter();
        Self {
            functions: functions
                .map(|name| name.trim_start_matches('@').into())
                .collect(),
            passes: passes
                .flat_map(|name| parts_of(module.context(), name))
                .collect(),
            verdict: arguments.watching.filter_verdict.map(|name| match name {
                VerdictName::Done => Verdict::Done,
                VerdictName::Declined => Verdict::Declined,
            }),
            written: if arguments.watching.filter_function.is_empty() {
                Functions::default()
            } else {
                Functions::of(module)
            },
        }
    }

    /// Fails if the filter names a function that the module lacks.
    pub(crate) fn check_functions(&self) -> hir_core::Result<()> {
        let known = || self.written.starts.iter().map(|&(_, name)| name);
        for name in &self.functions {
            if !known().any(|known| known.text() == *name) {
                return Err(missing_function(name, known()));
            }
        }
        Ok(())
    }

    pub(crate) fn keeps_place(&self, location: Location) -> bool {
        let function = self.written.at(location);
        let is_named = |name: &String| function.is_some_and(|function| function == name.as_str());
        self.functions.is_empty() || self.functions.iter().any(is_named)
    }

    /// Whether to show a finding of `pass`, or of no pass.
    pub(crate) fn keeps(&self, pass: Option<&str>, verdict: Verdict) -> bool {
        let is_named = |name: &&str| pass == Some(*name);
        (self.passes.is_empty() || self.passes.iter().any(is_named))
            && self.verdict.is_none_or(|wanted| wanted == verdict)
    }

    pub(crate) fn keeps_all_findings(&self) -> bool {
        self.passes.is_empty() && self.verdict.is_none()
    }
}
