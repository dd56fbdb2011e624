//! The command line. As in mlir-opt, a flag may have one dash or two, and a switch may be given
//! `=false`.

mod not_taken;
mod words;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{
    Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches, Parser, ValueEnum,
};
use hir_core::Context;
use hir_core::text::PrintOptions;
use hir_pass::{PassInfo, passes};

use crate::status::Abort;

/// The default marker between the chunks of `--split-input-file`.
pub(crate) const SPLIT_MARKER: &str = "// -----";

/// Reads MLIR text, runs passes on it, and prints it.
#[derive(Parser)]
#[command(
    name = "hir-opt",
    version,
    args_override_self = true,
    disable_help_flag = true
)]
#[command(override_usage = "hir-opt [FILE] [--PASS[=OPTIONS]]... [FLAGS]")]
#[command(
    after_help = "Start with --optimize-loops. --list-passes shows all passes, and --PASS --help the options of one."
)]
pub(crate) struct Arguments {
    /// The file to read, or - for standard input
    #[arg(value_name = "FILE", default_value = "-", hide_default_value = true)]
    pub input: PathBuf,
    /// The file to write. It is replaced only on success
    #[arg(
        short,
        value_name = "FILE",
        default_value = "-",
        hide_default_value = true
    )]
    pub output: PathBuf,
    /// Run 'builtin.module(func.func(a,b{x=1}),c)'
    #[arg(short, long, value_name = "TEXT")]
    pub pass_pipeline: Option<String>,
    /// Show this help, or that of the passes given
    #[arg(short, long, alias = "help-list")]
    pub help: bool,
    /// Show the rarer flags too
    #[arg(long, alias = "help-list-hidden")]
    pub help_hidden: bool,
    /// List the passes
    #[arg(long)]
    pub list_passes: bool,
    /// List the dialects
    #[arg(long)]
    pub show_dialects: bool,
    /// Describe a dialect, or 'passes', in Markdown
    #[arg(long, value_name = "NAME")]
    pub print_reference: Option<String>,
    /// Print a description, from the output of 'llvm-tblgen --dump-json'
    #[arg(long, value_name = "FILE")]
    pub import_tablegen: Option<PathBuf>,
    /// Print completions for bash, zsh, fish, elvish or powershell
    #[arg(long, value_name = "SHELL", hide_possible_values = true)]
    pub completions: Option<clap_complete::Shell>,

    /// Load the ops and types that this file describes
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    pub load_dialect: Vec<PathBuf>,
    /// Let other dialects pass through, in generic form
    #[arg(long, help_heading = "Reading")]
    pub allow_unregistered_dialect: bool,
    /// Treat each part between '// -----' lines as a file
    #[arg(
        long,
        value_name = "MARKER",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = SPLIT_MARKER,
        help_heading = "Reading"
    )]
    pub split_input_file: Option<String>,
    /// Succeed if diagnostics match the 'expected-*' comments
    #[arg(
        long,
        value_name = "WHICH",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "all",
        hide_possible_values = true,
        help_heading = "Reading"
    )]
    pub verify_diagnostics: Option<Strictness>,
    /// Check that the printed text reads back the same
    #[arg(long, help_heading = "Reading")]
    pub verify_roundtrip: bool,
    /// Take a single top-level op, and print no module around it
    #[arg(long, hide = true, help_heading = "Reading")]
    pub no_implicit_module: bool,

    /// Keep the names of values and blocks
    #[arg(long, help_heading = "Printing")]
    pub keep_names: bool,
    /// Use the generic form
    #[arg(long, help_heading = "Printing")]
    pub mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long, help_heading = "Printing")]
    pub mlir_print_debuginfo: bool,
    /// Use no aliases
    #[arg(long, help_heading = "Printing")]
    pub mlir_print_local_scope: bool,
    /// Leave out larger constants
    #[arg(long, value_name = "N", help_heading = "Printing")]
    pub mlir_elide_elementsattrs_if_larger: Option<u64>,
    /// Leave out longer resources
    #[arg(long, value_name = "N", hide = true, help_heading = "Printing")]
    pub mlir_elide_resource_strings_if_larger: Option<u64>,
    /// Print larger constants in hex, or none if -1 [default: 100]
    #[arg(
        long,
        value_name = "N",
        allow_negative_numbers = true,
        hide = true,
        help_heading = "Printing"
    )]
    pub mlir_print_elementsattrs_with_hex_if_larger: Option<i64>,
    /// Leave out regions
    #[arg(long, hide = true, help_heading = "Printing")]
    pub mlir_print_skip_regions: bool,
    /// Print this line between the parts of a split input
    #[arg(long, value_name = "MARKER", default_value = SPLIT_MARKER, hide = true, help_heading = "Printing")]
    pub output_split_marker: String,

    /// Use colours, or not if false [default: on a terminal]
    #[arg(
        long,
        value_name = "BOOL",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
        hide_possible_values = true,
        value_parser = clap::builder::BoolishValueParser::new(),
        hide = true, help_heading = "Diagnostics"
    )]
    pub color: Option<bool>,
    /// Show errors, also warnings, or also remarks
    #[arg(
        long,
        value_name = "LEVEL",
        default_value = "remarks",
        hide_possible_values = true,
        hide = true,
        help_heading = "Diagnostics"
    )]
    pub mlir_diagnostic_verbosity_level: Verbosity,
    /// Point at no other places than that of the message
    #[arg(long, hide = true, help_heading = "Diagnostics")]
    pub mlir_disable_diagnostic_notes: bool,
    /// Changes nothing, since a diagnostic always shows its op's line
    #[arg(long, hide = true, help_heading = "Diagnostics")]
    pub mlir_print_op_on_diagnostic: bool,

    /// Show what each pass changed
    #[arg(long, help_heading = "Watching passes")]
    pub print_diff: bool,
    /// Show what passes did and declined, as text or json
    #[arg(
        long,
        value_name = "FORMAT",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "text",
        hide_possible_values = true,
        help_heading = "Watching passes"
    )]
    pub remarks: Option<Format>,
    /// Show the final outcome of each loop, as text or json
    #[arg(
        long,
        value_name = "FORMAT",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "text",
        hide_possible_values = true,
        help_heading = "Watching passes"
    )]
    pub explain: Option<Format>,
    /// Limit those two to these functions
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        help_heading = "Watching passes"
    )]
    pub filter_function: Vec<String>,
    /// Limit them to these passes
    #[arg(
        long,
        value_name = "PASS",
        value_delimiter = ',',
        help_heading = "Watching passes"
    )]
    pub filter_pass: Vec<String>,
    /// Limit them to what was done, or to what was declined
    #[arg(long, value_name = "VERDICT", help_heading = "Watching passes")]
    pub filter_verdict: Option<VerdictName>,
    /// Write an HTML page with each pass's changes and each loop's outcome
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with_all = ["split_input_file", "reduce"],
        help_heading = "Watching passes"
    )]
    pub report: Option<PathBuf>,
    /// Print the IR before these passes
    #[arg(
        long,
        value_name = "PASS",
        value_delimiter = ',',
        help_heading = "Watching passes"
    )]
    pub mlir_print_ir_before: Vec<String>,
    /// Print the IR after these passes
    #[arg(
        long,
        value_name = "PASS",
        value_delimiter = ',',
        help_heading = "Watching passes"
    )]
    pub mlir_print_ir_after: Vec<String>,
    /// Print the IR before every pass
    #[arg(long, help_heading = "Watching passes")]
    pub mlir_print_ir_before_all: bool,
    /// Print the IR after every pass
    #[arg(long, help_heading = "Watching passes")]
    pub mlir_print_ir_after_all: bool,
    /// Print it only after passes that changed it
    #[arg(long, help_heading = "Watching passes")]
    pub mlir_print_ir_after_change: bool,
    /// Print it only after a pass that failed
    #[arg(long, help_heading = "Watching passes")]
    pub mlir_print_ir_after_failure: bool,
    /// Print the whole module, also for a nested pass
    #[arg(long, help_heading = "Watching passes")]
    pub mlir_print_ir_module_scope: bool,
    /// Write those prints to files in a folder
    #[arg(long, value_name = "DIR", help_heading = "Watching passes")]
    pub mlir_print_ir_tree_dir: Option<PathBuf>,
    /// Show how long each step took
    #[arg(long, help_heading = "Watching passes")]
    pub mlir_timing: bool,
    /// Show the steps in order (tree), or the slowest first (list)
    #[arg(
        long,
        value_name = "HOW",
        default_value = "tree",
        hide_possible_values = true,
        hide = true,
        help_heading = "Watching passes"
    )]
    pub mlir_timing_display: TimingDisplay,
    /// Show the times as text or json
    #[arg(
        long,
        value_name = "FORMAT",
        default_value = "text",
        hide_possible_values = true,
        hide = true,
        help_heading = "Watching passes"
    )]
    pub mlir_output_format: Format,
    /// Show each pass's counters
    #[arg(long, help_heading = "Watching passes")]
    pub mlir_pass_statistics: bool,
    /// Show the counters of each step (pipeline), or each pass's sums (list)
    #[arg(
        long,
        value_name = "HOW",
        default_value = "pipeline",
        hide_possible_values = true,
        hide = true,
        help_heading = "Watching passes"
    )]
    pub mlir_pass_statistics_display: StatisticsDisplay,
    /// Show the pipeline as text
    #[arg(long, help_heading = "Watching passes")]
    pub dump_pass_pipeline: bool,

    /// Run this function, and print its results
    #[arg(long, value_name = "NAME", help_heading = "Running")]
    pub run: Option<String>,
    /// Give it a number, or a nested list for a vector or a tensor, as its next argument
    #[arg(
        long,
        value_name = "NUMBER",
        requires = "run",
        allow_hyphen_values = true,
        help_heading = "Running"
    )]
    pub arg: Vec<String>,
    /// Also print how often each kind of op ran
    #[arg(long, requires = "run", help_heading = "Running")]
    pub count_ops: bool,
    /// Stop it after about this many ops [default: 10^9]
    #[arg(long, value_name = "OPS", requires = "run", help_heading = "Running")]
    pub fuel: Option<u64>,
    /// How many bits an index has [default: 64]
    #[arg(
        long,
        value_name = "BITS",
        requires = "run",
        value_parser = clap::value_parser!(u32).range(2..=64),
        help_heading = "Running"
    )]
    pub index_bitwidth: Option<u32>,

    /// Check that this file's functions do what the input's do
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with = "run",
        help_heading = "Checking passes"
    )]
    pub compare_with: Option<PathBuf>,
    /// Check the first loop op, and say what applies to it
    #[arg(long, conflicts_with_all = ["run", "compare_with"], help_heading = "Checking passes")]
    pub check_loop: bool,
    /// Compare the functions around every pass
    #[arg(long, help_heading = "Checking passes")]
    pub verify_semantics: bool,
    /// The same, but fail if a changed function cannot be checked
    #[arg(
        long,
        overrides_with = "verify_semantics",
        help_heading = "Checking passes"
    )]
    pub verify_changes: bool,
    /// Let --verify-changes pass over these functions
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        help_heading = "Checking passes"
    )]
    pub allow_unchecked: Vec<String>,
    /// How many inputs those try on each function
    #[arg(
        long,
        value_name = "N",
        default_value = "500",
        help_heading = "Checking passes"
    )]
    pub trials: usize,
    /// Verify after each pass, unless false
    #[arg(
        long,
        value_name = "BOOL",
        num_args = 0..=1,
        require_equals = true,
        default_value = "true",
        default_missing_value = "true",
        hide_default_value = true,
        hide_possible_values = true,
        action = ArgAction::Set,
        value_parser = clap::builder::BoolishValueParser::new(),
        help_heading = "Checking passes"
    )]
    pub verify_each: bool,
    /// Shrink the input while the passes go wrong, or while 'COMMAND FILE' succeeds
    #[arg(
        long,
        value_name = "COMMAND",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "",
        conflicts_with_all = ["run", "compare_with", "split_input_file", "verify_diagnostics"],
        help_heading = "Checking passes"
    )]
    pub reduce: Option<String>,
    /// Use one thread
    #[arg(long, help_heading = "Checking passes")]
    pub mlir_disable_threading: bool,
    /// If a pass fails or panics, save a reproducer
    #[arg(
        long,
        value_name = "FILE",
        hide = true,
        help_heading = "Checking passes"
    )]
    pub mlir_pass_pipeline_crash_reproducer: Option<PathBuf>,
    /// Put in it only the pass that failed, and that pass's input
    #[arg(long, hide = true, help_heading = "Checking passes")]
    pub mlir_pass_pipeline_local_reproducer: bool,
    /// Save a reproducer of a run that succeeds
    #[arg(
        long,
        value_name = "FILE",
        hide = true,
        help_heading = "Checking passes"
    )]
    pub mlir_generate_reproducer: Option<PathBuf>,
    /// Run the pipeline that a reproducer holds
    #[arg(long, hide = true, help_heading = "Checking passes")]
    pub run_reproducer: bool,

    /// The passes that were given as flags, in order, each with the text of its options.
    #[arg(skip)]
    pub passes: Vec<(PassInfo, String)>,
}

/// Which diagnostics `--verify-diagnostics` holds to the comments.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Strictness {
    All,
    OnlyExpected,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum VerdictName {
    Done,
    Declined,
}

/// The least severe diagnostics that are shown.
#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum)]
pub(crate) enum Verbosity {
    Errors,
    Warnings,
    Remarks,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum TimingDisplay {
    Tree,
    List,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum StatisticsDisplay {
    Pipeline,
    List,
}

/// Returns the command line's definition, with a hidden flag for each registered pass.
pub(crate) fn command(context: &Context) -> Command {
    let flag = |info: &PassInfo| {
        Arg::new(info.name)
            .long(info.name)
            .hide(true)
            .action(ArgAction::Append)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("")
    };
    Arguments::command().args(passes(context).iter().map(flag))
}

/// Returns the passes that were given as flags, in order, each with the text of its options.
fn passes_in_order(context: &Context, matches: &ArgMatches) -> Vec<(PassInfo, String)> {
    let mut found = Vec::new();
    for info in passes(context) {
        let Some(indices) = matches.indices_of(info.name) else {
            continue;
        };
        let Some(options) = matches.get_many::<String>(info.name) else {
            continue;
        };
        for (index, options) in indices.zip(options) {
            found.push((index, (*info, options.clone())));
        }
    }
    found.sort_by_key(|&(index, _)| index);
    found.into_iter().map(|(_, pass)| pass).collect()
}

/// Why a command line gives no [`Arguments`].
pub(crate) enum Unread {
    /// It asks for the version, which is this text.
    Version(String),
    Refused(Abort),
}

impl From<Abort> for Unread {
    fn from(abort: Abort) -> Self {
        Self::Refused(abort)
    }
}

impl From<clap::Error> for Unread {
    fn from(error: clap::Error) -> Self {
        if error.use_stderr() {
            Self::Refused(Abort::Message(error.to_string()))
        } else {
            Self::Version(error.to_string())
        }
    }
}

impl Arguments {
    /// Parses the arguments after the program's name.
    pub(crate) fn read(context: &Context, arguments: Vec<OsString>) -> Result<Self, Unread> {
        let command = command(context).no_binary_name(true);
        let words = words::normalize(&command, arguments)?;
        not_taken::check(context, &command, &words)?;
        let matches = command.try_get_matches_from(words)?;
        Ok(Self {
            passes: passes_in_order(context, &matches),
            ..Self::from_arg_matches(&matches)?
        })
    }

    /// Whether values keep their names while passes run, so that only real changes show.
    pub(crate) fn shows_changes(&self) -> bool {
        self.print_diff || self.report.is_some()
    }

    pub(crate) fn print_options(&self) -> PrintOptions {
        PrintOptions {
            generic: self.mlir_print_op_generic,
            debug_info: self.mlir_print_debuginfo,
            local_scope: self.mlir_print_local_scope,
            elide_elements_above: self.mlir_elide_elementsattrs_if_larger,
            // A negative limit stands for none.
            hex_elements_above: self
                .mlir_print_elementsattrs_with_hex_if_larger
                .map(|limit| u64::try_from(limit).unwrap_or(u64::MAX)),
            elide_resources_above: self.mlir_elide_resource_strings_if_larger,
            skip_regions: self.mlir_print_skip_regions,
            omit_implicit_module: self.no_implicit_module,
        }
    }
}
