//! The groups of flags, each of which is a section of the help.
//!
//! In a debug build, the code that clap derives for a struct takes about 12 KiB of stack for each
//! flag. So no struct should have much more than twenty.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

/// The default marker between the chunks of `--split-input-file`.
const SPLIT_MARKER: &str = "// -----";

/// How the input is read.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub(crate) struct Reading {
    /// Load the ops and types that this file describes
    #[arg(long, value_name = "FILE")]
    pub load_dialect: Vec<PathBuf>,
    /// Let other dialects pass through, in generic form
    #[arg(long)]
    pub allow_unregistered_dialect: bool,
    /// Treat each part between '// -----' lines as a file
    #[arg(
        long,
        value_name = "MARKER",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = SPLIT_MARKER
    )]
    pub split_input_file: Option<String>,
    /// Succeed if diagnostics match the 'expected-*' comments
    #[arg(
        long,
        value_name = "WHICH",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "all",
        hide_possible_values = true
    )]
    pub verify_diagnostics: Option<Strictness>,
    /// Check that the printed text reads back the same
    #[arg(long)]
    pub verify_roundtrip: bool,
    /// Take a single top-level op, and print no module around it
    #[arg(long, hide = true)]
    pub no_implicit_module: bool,
}

/// How the output is printed.
#[derive(Args)]
#[command(next_help_heading = "Printing")]
pub(crate) struct Printing {
    /// Keep the names of values and blocks
    #[arg(long)]
    pub keep_names: bool,
    /// Use the generic form
    #[arg(long)]
    pub mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    pub mlir_print_debuginfo: bool,
    /// Use no aliases
    #[arg(long)]
    pub mlir_print_local_scope: bool,
    /// Leave out larger constants
    #[arg(long, value_name = "N")]
    pub mlir_elide_elementsattrs_if_larger: Option<u64>,
    /// Leave out longer resources
    #[arg(long, value_name = "N", hide = true)]
    pub mlir_elide_resource_strings_if_larger: Option<u64>,
    /// Print larger constants in hex, or none if -1 [default: 100]
    #[arg(long, value_name = "N", allow_negative_numbers = true, hide = true)]
    pub mlir_print_elementsattrs_with_hex_if_larger: Option<i64>,
    /// Use no number twice in the names of values
    #[arg(long, hide = true)]
    pub mlir_print_unique_ssa_ids: bool,
    /// Name a value after the name in its location
    #[arg(long, hide = true)]
    pub mlir_use_nameloc_as_prefix: bool,
    /// Leave out regions
    #[arg(long, hide = true)]
    pub mlir_print_skip_regions: bool,
    /// Print this line between the parts of a split input
    #[arg(long, value_name = "MARKER", default_value = SPLIT_MARKER, hide = true)]
    pub output_split_marker: String,
}

/// How diagnostics are shown.
#[derive(Args)]
#[command(next_help_heading = "Diagnostics")]
pub(crate) struct Diagnostics {
    /// Use colours, or not if false [default: on a terminal]
    #[arg(
        long,
        value_name = "BOOL",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
        hide_possible_values = true,
        value_parser = clap::builder::BoolishValueParser::new(),
        hide = true
    )]
    pub color: Option<bool>,
    /// Show errors, also warnings, or also remarks
    #[arg(
        long,
        value_name = "LEVEL",
        default_value = "remarks",
        hide_possible_values = true,
        hide = true
    )]
    pub mlir_diagnostic_verbosity_level: Verbosity,
    /// Point at no other places than that of the message
    #[arg(long, hide = true)]
    pub mlir_disable_diagnostic_notes: bool,
    /// Changes nothing, since a diagnostic always shows its op's line
    #[arg(long, hide = true)]
    pub mlir_print_op_on_diagnostic: bool,
}

/// What is told of the work of passes.
#[derive(Args)]
#[command(next_help_heading = "Watching passes")]
pub(crate) struct Watching {
    /// Show what each pass changed
    #[arg(long)]
    pub print_diff: bool,
    /// Show what passes did and declined, as text or json
    #[arg(
        long,
        value_name = "FORMAT",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "text",
        hide_possible_values = true
    )]
    pub remarks: Option<Format>,
    /// Show the final outcome of each loop, as text or json
    #[arg(
        long,
        value_name = "FORMAT",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "text",
        hide_possible_values = true
    )]
    pub explain: Option<Format>,
    /// Limit those two to these functions
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub filter_function: Vec<String>,
    /// Limit them to these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub filter_pass: Vec<String>,
    /// Limit them to what was done, or to what was declined
    #[arg(long, value_name = "VERDICT")]
    pub filter_verdict: Option<VerdictName>,
    /// Write an HTML page with each pass's changes and each loop's outcome
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with_all = ["split_input_file", "reduce"]
    )]
    pub report: Option<PathBuf>,
}

/// When and where the IR is printed between passes.
#[derive(Args)]
#[command(next_help_heading = "Dumping the IR")]
pub(crate) struct Dumping {
    /// Print the IR before these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub mlir_print_ir_before: Vec<String>,
    /// Print the IR after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub mlir_print_ir_after: Vec<String>,
    /// Print the IR before every pass
    #[arg(long)]
    pub mlir_print_ir_before_all: bool,
    /// Print the IR after every pass
    #[arg(long)]
    pub mlir_print_ir_after_all: bool,
    /// Print it only after passes that changed it
    #[arg(long)]
    pub mlir_print_ir_after_change: bool,
    /// Print it only after a pass that failed
    #[arg(long)]
    pub mlir_print_ir_after_failure: bool,
    /// Print the whole module, also for a nested pass
    #[arg(long)]
    pub mlir_print_ir_module_scope: bool,
    /// Write those prints to files in a folder
    #[arg(long, value_name = "DIR")]
    pub mlir_print_ir_tree_dir: Option<PathBuf>,
}

/// The times, the counters and the list of passes.
#[derive(Args)]
#[command(next_help_heading = "Measuring passes")]
pub(crate) struct Measuring {
    /// Show how long each step took
    #[arg(long)]
    pub mlir_timing: bool,
    /// Show the steps in order (tree), or the slowest first (list)
    #[arg(
        long,
        value_name = "HOW",
        default_value = "tree",
        hide_possible_values = true,
        hide = true
    )]
    pub mlir_timing_display: TimingDisplay,
    /// Show the times as text or json
    #[arg(
        long,
        value_name = "FORMAT",
        default_value = "text",
        hide_possible_values = true,
        hide = true
    )]
    pub mlir_output_format: Format,
    /// Show each pass's counters
    #[arg(long)]
    pub mlir_pass_statistics: bool,
    /// Show the counters of each step (pipeline), or each pass's sums (list)
    #[arg(
        long,
        value_name = "HOW",
        default_value = "pipeline",
        hide_possible_values = true,
        hide = true
    )]
    pub mlir_pass_statistics_display: StatisticsDisplay,
    /// Show the pipeline as text
    #[arg(long)]
    pub dump_pass_pipeline: bool,
}

/// Which function is run, and on what.
#[derive(Args)]
#[command(next_help_heading = "Running")]
pub(crate) struct Running {
    /// Run this function, and print its results
    #[arg(long, value_name = "NAME")]
    pub run: Option<String>,
    /// Give it a number, or a nested list for a vector or a tensor, as its next argument
    #[arg(
        long,
        value_name = "NUMBER",
        requires = "run",
        allow_hyphen_values = true
    )]
    pub arg: Vec<String>,
    /// Also print how often each kind of op ran
    #[arg(long, requires = "run")]
    pub count_ops: bool,
    /// Stop it after about this many ops [default: 10^9]
    #[arg(long, value_name = "OPS", requires = "run")]
    pub fuel: Option<u64>,
    /// How many bits an index has [default: 64]
    #[arg(
        long,
        value_name = "BITS",
        requires = "run",
        value_parser = clap::value_parser!(u32).range(2..=64)
    )]
    pub index_bitwidth: Option<u32>,
}

/// How reproducers are saved and run.
#[derive(Args)]
#[command(next_help_heading = "Reproducers")]
pub(crate) struct Reproducers {
    /// If a pass fails or panics, save a reproducer
    #[arg(long, value_name = "FILE", hide = true)]
    pub mlir_pass_pipeline_crash_reproducer: Option<PathBuf>,
    /// Put in it only the pass that failed, and that pass's input
    #[arg(long, hide = true)]
    pub mlir_pass_pipeline_local_reproducer: bool,
    /// Save a reproducer of a run that succeeds
    #[arg(long, value_name = "FILE", hide = true)]
    pub mlir_generate_reproducer: Option<PathBuf>,
    /// Run the pipeline that a reproducer holds
    #[arg(long, hide = true)]
    pub run_reproducer: bool,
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
