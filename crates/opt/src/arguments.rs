//! The command line. As in mlir-opt, a flag may have one dash or two, and a switch may be given
//! `=false`.

mod groups;
mod not_taken;
mod words;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches, Parser};
use hir_core::Context;
use hir_core::text::PrintOptions;
use hir_pass::{PassInfo, passes};

use crate::status::Abort;
use groups::{Diagnostics, Dumping, Measuring, Printing, Reading, Reproducers, Running, Watching};
pub(crate) use groups::{
    Format, StatisticsDisplay, Strictness, TimingDisplay, Verbosity, VerdictName,
};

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

    #[command(flatten)]
    pub reading: Reading,

    #[command(flatten)]
    pub printing: Printing,

    #[command(flatten)]
    pub diagnostics: Diagnostics,

    #[command(flatten)]
    pub watching: Watching,
    #[command(flatten)]
    pub dumping: Dumping,
    #[command(flatten)]
    pub measuring: Measuring,

    #[command(flatten)]
    pub running: Running,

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
        conflicts_with_all = ["run", "compare_with", "check_loop", "split_input_file", "verify_diagnostics"],
        help_heading = "Checking passes"
    )]
    pub reduce: Option<String>,
    /// Use one thread
    #[arg(long, help_heading = "Checking passes")]
    pub mlir_disable_threading: bool,
    #[command(flatten)]
    pub reproducers: Reproducers,

    /// The passes that were given as flags, in order, each with the text of its options.
    #[arg(skip)]
    pub passes: Vec<(PassInfo, String)>,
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
        self.watching.print_diff || self.watching.report.is_some()
    }

    pub(crate) fn print_options(&self) -> PrintOptions {
        PrintOptions {
            generic: self.printing.mlir_print_op_generic,
            debug_info: self.printing.mlir_print_debuginfo,
            local_scope: self.printing.mlir_print_local_scope,
            elide_elements_above: self.printing.mlir_elide_elementsattrs_if_larger,
            // A negative limit stands for none.
            hex_elements_above: self
                .printing
                .mlir_print_elementsattrs_with_hex_if_larger
                .map(|limit| u64::try_from(limit).unwrap_or(u64::MAX)),
            elide_resources_above: self.printing.mlir_elide_resource_strings_if_larger,
            unique_numbers: self.printing.mlir_print_unique_ssa_ids,
            names_from_locations: self.printing.mlir_use_nameloc_as_prefix,
            skip_regions: self.printing.mlir_print_skip_regions,
            omit_implicit_module: self.reading.no_implicit_module,
        }
    }
}
