//! The command line. As in mlir-opt, a flag may have one dash or two, and a switch may be given
//! `=false`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{
    Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches, Parser, ValueEnum,
};
use hir_core::Context;
use hir_core::text::PrintOptions;
use hir_pass::{PassInfo, passes};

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
    #[arg(short, long)]
    pub help: bool,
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
    pub remarks: Option<RemarkFormat>,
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
    /// Show each pass's counters
    #[arg(long, help_heading = "Watching passes")]
    pub mlir_pass_statistics: bool,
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
    /// Use one thread
    #[arg(long, help_heading = "Checking passes")]
    pub mlir_disable_threading: bool,
    /// If a pass fails or panics, save a reproducer
    #[arg(long, value_name = "FILE", help_heading = "Checking passes")]
    pub mlir_pass_pipeline_crash_reproducer: Option<PathBuf>,
    /// Run the pipeline that a reproducer holds
    #[arg(long, help_heading = "Checking passes")]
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
pub(crate) enum RemarkFormat {
    Text,
    Json,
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

/// Gives a long flag its second dash, and turns `--switch=true` into `--switch` and
/// `--switch=false` into nothing.
fn normalize(command: &Command, argument: OsString) -> Option<OsString> {
    let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix('-')) else {
        return Some(argument);
    };
    let flag = flag.strip_prefix('-').unwrap_or(flag);
    let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
    // Short flags and negative numbers, `-inf` among them, stay as they are.
    let is_long_flag = name.len() >= 2
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && flag.parse::<f64>().is_err();
    if !is_long_flag {
        return Some(argument);
    }

    let is_switch = || {
        command.get_arguments().any(|known| {
            known.get_long() == Some(name) && matches!(known.get_action(), ArgAction::SetTrue)
        })
    };
    match value {
        "true" | "1" if is_switch() => Some(format!("--{name}").into()),
        "false" | "0" if is_switch() => None,
        _ => Some(format!("--{flag}").into()),
    }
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

impl Arguments {
    /// Parses the arguments after the program's name.
    pub(crate) fn read(context: &Context, arguments: Vec<OsString>) -> Result<Self, clap::Error> {
        let command = command(context).no_binary_name(true);
        let arguments: Vec<_> = arguments
            .into_iter()
            .filter_map(|argument| normalize(&command, argument))
            .collect();
        let matches = command.try_get_matches_from(arguments)?;
        Ok(Self {
            passes: passes_in_order(context, &matches),
            ..Self::from_arg_matches(&matches)?
        })
    }

    pub(crate) fn print_options(&self) -> PrintOptions {
        PrintOptions {
            generic: self.mlir_print_op_generic,
            debug_info: self.mlir_print_debuginfo,
            local_scope: self.mlir_print_local_scope,
            elide_elements_above: self.mlir_elide_elementsattrs_if_larger,
        }
    }
}
