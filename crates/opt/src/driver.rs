//! One run of the driver: read, run the pipeline, print.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use hir_core::diagnostic::Style;
use hir_core::text;
use hir_core::{Context, Diagnostic, Location, Source};
use hir_pass::{Pipeline, passes};

use crate::arguments::Arguments;
use crate::execution::Tally;
use crate::job::Job;
use crate::output::Output;
use crate::watchers::Timer;
use crate::{Streams, expectations, listings, reference};

/// Whether the driver has the process to itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Host {
    Process,
    Library,
}

/// Why a run ends early.
pub(crate) enum Stop {
    /// With this status. Whatever there was to say has been said.
    Status(u8),
    /// With this text on standard error, and status 1.
    Message(String),
}

impl From<hir_core::Error> for Stop {
    fn from(error: hir_core::Error) -> Self {
        Self::Message(error.to_string())
    }
}

impl Stop {
    pub(crate) fn unlocated(error: Diagnostic) -> Self {
        Self::Message(error.render(None, Style::Plain))
    }

    pub(crate) fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            // Whoever was reading has seen enough.
            io::ErrorKind::BrokenPipe => Self::Status(0),
            _ => Self::Message(format!(
                "{}: error: cannot {action} this file: {error}\n",
                path.display()
            )),
        }
    }
}

/// Standard error, which the driver and the watchers of its pipeline share.
pub(crate) struct Console<'a> {
    errors: RefCell<&'a mut dyn Write>,
    pub style: Style,
    /// Diagnostics that wait for `--verify-diagnostics` instead of being shown.
    held: Option<RefCell<Vec<Diagnostic>>>,
}

impl Console<'_> {
    /// There is nowhere left to report that standard error cannot be written.
    pub(crate) fn say(&self, text: &str) {
        _ = self.errors.borrow_mut().write_all(text.as_bytes());
    }

    pub(crate) fn report(&self, diagnostic: Diagnostic, source: Option<&Source>) {
        match &self.held {
            Some(held) => held.borrow_mut().push(diagnostic),
            None => self.say(&diagnostic.render(source, self.style)),
        }
    }
}

pub(crate) fn run(
    context: &Context,
    arguments: Vec<OsString>,
    streams: &mut Streams<'_>,
    host: Host,
) -> u8 {
    let outcome = match Arguments::read(context, arguments) {
        Ok(Arguments {
            print_reference: Some(name),
            ..
        }) => reference::page(context, &name)
            .map_err(Stop::unlocated)
            .and_then(|page| show(&page, streams.output)),
        Ok(arguments) => match listings::requested(context, &arguments) {
            Some(text) => show(&text, streams.output),
            None => run_with(context, &arguments, streams, host),
        },
        Err(error) if error.use_stderr() => Err(Stop::Message(error.to_string())),
        Err(version) => show(&version.to_string(), streams.output),
    };
    match outcome {
        Ok(()) => 0,
        Err(Stop::Status(status)) => status,
        Err(Stop::Message(message)) => streams
            .errors
            .write_all(message.as_bytes())
            .map_or(1, |()| 1),
    }
}

fn show(text: &str, output: &mut dyn Write) -> Result<(), Stop> {
    output
        .write_all(text.as_bytes())
        .map_err(|error| Stop::io("write", Path::new("<stdout>"), &error))
}

pub(crate) fn read_source(path: &Path, standard: &mut dyn Read) -> Result<Arc<Source>, Stop> {
    let from_file =
        |file: File| Source::read(&path.to_string_lossy(), &file, file.metadata()?.len());
    let source = if path == Path::new("-") {
        Source::read("<stdin>", standard, 0)
    } else {
        File::open(path).and_then(from_file)
    };
    source.map_err(|error| Stop::io("read", path, &error))
}

fn pipeline(context: &Context, arguments: &Arguments) -> Result<Pipeline, Stop> {
    let known = || passes(context).iter().map(|info| info.name);
    if let Some(name) = arguments
        .mlir_print_ir_before
        .iter()
        .chain(&arguments.mlir_print_ir_after)
        .find(|name| !known().any(|known| known == *name))
    {
        return Err(Stop::unlocated(
            Diagnostic::error(Location::UNKNOWN, format_args!("there is no pass '{name}'"))
                .suggest(name, known()),
        ));
    }
    let mut pipeline = arguments
        .pass_pipeline
        .as_ref()
        .map_or(Ok(Pipeline::new()), |text| Pipeline::parse(context, text))?;
    if arguments.pass_pipeline.is_some() && !arguments.passes.is_empty() {
        return Err(Stop::Message(
            "error: give passes as flags or in --pass-pipeline, but not both\n".into(),
        ));
    } else if arguments.run_reproducer
        && (arguments.pass_pipeline.is_some() || !arguments.passes.is_empty())
    {
        return Err(Stop::Message(
            "error: --run-reproducer takes its passes from the file, and no others\n".into(),
        ));
    }
    arguments
        .passes
        .iter()
        .try_for_each(|(info, options)| pipeline.push_flag(info, options))?;
    Ok(pipeline)
}

/// The parts of `text` between markers. A longer run of the marker's last character, such as a ruler, is no marker.
fn chunks(text: &[u8], marker: Option<&str>) -> Vec<Range<usize>> {
    let marker = marker.unwrap_or_default().as_bytes();
    let is_whole =
        |&start: &usize| !marker.is_empty() && text.get(start + marker.len()) != marker.last();
    let cuts: Vec<_> = if marker.is_empty() {
        Vec::new()
    } else {
        memchr::memmem::find_iter(text, marker)
            .filter(is_whole)
            .collect()
    };
    let line_end = |cut: &usize| {
        memchr::memchr(b'\n', &text[*cut..]).map_or(text.len(), |length| cut + length)
    };
    let starts = std::iter::once(0).chain(cuts.iter().map(line_end));
    starts
        .zip(cuts.iter().copied().chain([text.len()]))
        .filter(|(start, end)| start <= end)
        .map(|(start, end)| start..end)
        .collect()
}

fn run_with(
    context: &Context,
    arguments: &Arguments,
    streams: &mut Streams<'_>,
    host: Host,
) -> Result<(), Stop> {
    if arguments.mlir_disable_threading && host == Host::Process {
        // This fails only if a custom driver has set up the pool already, and that is then its choice.
        _ = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .use_current_thread()
            .build_global();
    }
    let pipeline = pipeline(context, arguments)?;
    let timer = Timer::start();
    let source = read_source(&arguments.input, streams.input)?;
    let other = arguments
        .compare_with
        .as_ref()
        .map(|path| read_source(path, streams.input))
        .transpose()?;
    let console = Console {
        errors: RefCell::new(streams.errors),
        style: streams.style,
        held: arguments.verify_diagnostics.map(|_| RefCell::default()),
    };
    let cannot_write = |error| Stop::io("write", &arguments.output, &error);
    let mut output = Output::open(&arguments.output, streams.output).map_err(cannot_write)?;
    let mut job = Job {
        context,
        arguments,
        source,
        pipeline,
        console: &console,
        timer,
        tally: Tally::default(),
    };

    let chunks = chunks(job.source.bytes(), arguments.split_input_file.as_deref());
    let mut status = 0;
    for (position, range) in chunks.iter().enumerate() {
        if position > 0 {
            writeln!(output.writer(), "{}", crate::arguments::SPLIT_MARKER)
                .map_err(cannot_write)?;
        }
        let module = job
            .transform(range.clone())
            .map_err(|error| job.fail(error, &job.source));
        let outcome = match module
            .as_ref()
            .map_err(|status| *status)
            .and_then(|module| Ok((module, job.report(module, other.as_ref())?)))
        {
            Ok((_, Some(report))) => Ok(output
                .writer()
                .write_all(report.as_bytes())
                .map_err(cannot_write)?),
            Ok((module, None)) => {
                Ok(
                    text::print(module, &arguments.print_options(), output.writer())
                        .and_then(|()| {
                            if arguments.mlir_print_local_scope {
                                Ok(())
                            } else {
                                writeln!(output.writer())
                            }
                        })
                        .map_err(cannot_write)?,
                )
            }
            Err(status) => Err(status),
        };
        job.timer.lap("Output");
        status = status.max(
            match arguments.verify_diagnostics.zip(console.held.as_ref()) {
                Some((strictness, held)) => {
                    let problems =
                        expectations::check(&job.source, range.clone(), held.take(), strictness);
                    problems.iter().for_each(|problem| {
                        console.say(&problem.render(Some(&job.source), console.style))
                    });
                    (!problems.is_empty()).into()
                }
                None => outcome.err().unwrap_or(0),
            },
        );
        if host == Host::Process && position + 1 == chunks.len() {
            // The process is about to end, which frees it faster.
            std::mem::forget(module);
        }
    }
    if arguments.mlir_timing {
        console.say(&job.timer.table());
    }
    if status == 0 {
        status = job.tally.conclude(arguments, &console);
    }
    if status == 0 {
        output.commit().map_err(cannot_write)
    } else {
        Err(Stop::Status(status))
    }
}
