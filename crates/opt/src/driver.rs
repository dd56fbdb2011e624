//! One run of the driver: it reads the arguments, opens the files, and hands each chunk of the
//! input to a [`Job`].

use std::ffi::OsString;
use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use hir_core::diagnostic::Style;
use hir_core::{Context, Location};
use hir_pass::{Pipeline, missing_pass, passes};

use crate::arguments::{Arguments, Unread};
use crate::console::Console;
use crate::input::{chunks, read_source};
use crate::job::{Inputs, Job};
use crate::output::Output;
use crate::status::{Abort, Status};
use crate::watchers::Timer;
use crate::{listings, reduce, reference};

/// An input below this size seldom has work for a second thread.
const SMALL_INPUT_BYTES: usize = 1 << 17;

/// Where a run of the driver reads and writes.
pub struct Streams<'a> {
    /// Standard input.
    pub input: &'a mut dyn Read,
    /// Standard output.
    pub output: &'a mut dyn Write,
    /// Standard error.
    pub errors: &'a mut dyn Write,
    /// How diagnostics are drawn.
    pub style: Style,
}

/// Whether the driver has the process to itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Host {
    /// The process ends when the run does.
    Process,
    /// The caller goes on, so the run may change nothing global and must free its memory.
    Library,
}

/// Runs the driver on the arguments after the program's name.
pub(crate) fn run(
    context: &Context,
    arguments: Vec<OsString>,
    streams: &mut Streams<'_>,
    host: Host,
) -> Status {
    match dispatch(context, arguments, streams, host) {
        Ok(status) => status,
        Err(Abort::BrokenPipe) => Status::Success,
        Err(Abort::Message(message)) => {
            Console::new(streams.errors, streams.style).say(&message);
            Status::Failure
        }
    }
}

/// Prints the help or the listing that is asked for, or else processes the input.
fn dispatch(
    context: &Context,
    arguments: Vec<OsString>,
    streams: &mut Streams<'_>,
    host: Host,
) -> Result<Status, Abort> {
    let arguments = match Arguments::read(context, arguments) {
        Ok(arguments) => arguments,
        Err(Unread::Refused(abort)) => return Err(abort),
        Err(Unread::Version(version)) => return show(&version, streams.output),
    };
    if let Some(path) = &arguments.import_tablegen {
        let description = hir_describe::import_tablegen(&read_source(path, streams.input)?)?;
        let cannot_write = |error| Abort::io("write", &arguments.output, &error);
        let mut output = Output::open(&arguments.output, streams.output).map_err(cannot_write)?;
        output
            .writer()
            .write_all(description.as_bytes())
            .map_err(cannot_write)?;
        output.commit().map_err(cannot_write)?;
        return Ok(Status::Success);
    }
    let mut context = context.clone();
    for path in &arguments.reading.load_dialect {
        context = hir_describe::load(&context, &read_source(path, streams.input)?)?;
    }
    let context = &context;
    if let Some(name) = &arguments.print_reference {
        let page = reference::page(context, name).map_err(Abort::unlocated)?;
        return show(&page, streams.output);
    }
    if let Some(listing) = listings::requested(context, &arguments) {
        return show(&listing, streams.output);
    }
    if arguments.reduce.is_some() && host == Host::Process {
        reduce::silence_panics_of_passes();
    }
    process_input(context, &arguments, streams, host)
}

fn show(text: &str, output: &mut dyn Write) -> Result<Status, Abort> {
    match output.write_all(text.as_bytes()) {
        Ok(()) => Ok(Status::Success),
        Err(error) => Err(Abort::io("write", Path::new("<stdout>"), &error)),
    }
}

/// Processes every chunk of the input. The output file is replaced only if all of them succeed.
fn process_input(
    context: &Context,
    arguments: &Arguments,
    streams: &mut Streams<'_>,
    host: Host,
) -> Result<Status, Abort> {
    check_names_of_passes(context, arguments)?;
    check_paths_differ(arguments)?;
    let pipeline = pipeline(context, arguments)?;
    let timer = Timer::start();
    let source = read_source(&arguments.input, streams.input)?;
    if host == Host::Process {
        start_threads(arguments, source.bytes().len());
    }
    let compared = match &arguments.compare_with {
        Some(path) => Some(read_source(path, streams.input)?),
        None => None,
    };
    let chunks = chunks(
        source.bytes(),
        arguments.reading.split_input_file.as_deref(),
    );

    let cannot_write = |error| Abort::io("write", &arguments.output, &error);
    let mut output = Output::open(&arguments.output, streams.output).map_err(cannot_write)?;
    let mut console = Console::new(streams.errors, streams.style);
    console.configure(arguments);

    let inputs = Inputs {
        source,
        compared,
        pipeline,
    };
    let mut job = Job::new(context, arguments, inputs, &console, timer);
    for (position, chunk) in chunks.into_iter().enumerate() {
        if position > 0 {
            let marker = &arguments.printing.output_split_marker;
            writeln!(output.writer(), "{marker}").map_err(cannot_write)?;
        }
        job.process(chunk, output.writer()).map_err(cannot_write)?;
    }
    let status = job.conclude();
    if status == Status::Success {
        job.save_files()?;
    }
    if host == Host::Process {
        // The process is about to end, which frees the job's last module faster.
        std::mem::forget(job);
    }
    if status == Status::Success {
        output.commit().map_err(cannot_write)?;
    }
    Ok(status)
}

/// Sets up the pool of threads with this thread in it, so that it works instead of waiting. For a
/// small input, the pool is left to start if it is ever needed.
fn start_threads(arguments: &Arguments, input_bytes: usize) {
    let mut pool = rayon::ThreadPoolBuilder::new().use_current_thread();
    if arguments.mlir_disable_threading {
        pool = pool.num_threads(1);
    } else if input_bytes < SMALL_INPUT_BYTES {
        return;
    }
    // This fails only if a custom driver has set up the pool already, which is then its choice.
    _ = pool.build_global();
}

fn check_names_of_passes(context: &Context, arguments: &Arguments) -> Result<(), Abort> {
    let lists = [
        &arguments.dumping.mlir_print_ir_before,
        &arguments.dumping.mlir_print_ir_after,
        &arguments.watching.filter_pass,
    ];
    for name in lists.into_iter().flatten() {
        if !passes(context).iter().any(|info| info.name == name) {
            let error = missing_pass(context, name, Location::UNKNOWN);
            return Err(Abort::unlocated(error));
        }
    }
    Ok(())
}

/// Refuses to write a by-product of the run over the input or the output.
fn check_paths_differ(arguments: &Arguments) -> Result<(), Abort> {
    let resolve = |path: &Path| {
        fs::canonicalize(path)
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    let mut taken = vec![&arguments.input, &arguments.output];
    taken.extend(&arguments.compare_with);
    let by_products = [
        &arguments.reproducers.mlir_generate_reproducer,
        &arguments.watching.report,
    ];
    for path in by_products.into_iter().flatten() {
        let is_stream = path.exists() && !path.is_file();
        if !is_stream && taken.iter().any(|other| resolve(other) == resolve(path)) {
            let path = path.display();
            return Err(Abort::Message(format!(
                "{path}: error: this run already reads or writes this file\n"
            )));
        }
        taken.push(path);
    }
    Ok(())
}

/// Builds the pipeline from `--pass-pipeline`, or from the flags that name passes.
fn pipeline(context: &Context, arguments: &Arguments) -> Result<Pipeline, Abort> {
    let mut pipeline = match &arguments.pass_pipeline {
        Some(text) => Pipeline::parse(context, text)?,
        None => Pipeline::new(),
    };
    let has_text = arguments.pass_pipeline.is_some();
    let has_flags = !arguments.passes.is_empty();
    if has_text && has_flags {
        let message = "error: give passes as flags or in --pass-pipeline, but not both\n";
        return Err(Abort::Message(message.into()));
    }
    if arguments.reproducers.run_reproducer && (has_text || has_flags) {
        let message = "error: --run-reproducer takes its passes from the file, and no others\n";
        return Err(Abort::Message(message.into()));
    }
    for (info, options) in &arguments.passes {
        pipeline.push_flag(info, options)?;
    }
    Ok(pipeline)
}
