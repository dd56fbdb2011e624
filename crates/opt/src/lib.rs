//! `hir-opt` as a library, for a driver with dialects and passes of your own:
//!
//! ```no_run
//! # mod my_dialect { pub fn register(_: &mut hir_core::Registry) {} }
//! fn main() -> std::process::ExitCode {
//!     hir_opt::main(&[my_dialect::register])
//! }
//! ```

mod arguments;
mod console;
mod difference;
mod driver;
mod execution;
mod expectations;
mod explain;
mod filter;
mod input;
mod inspect;
mod job;
mod listings;
mod loop_check;
mod output;
mod page;
mod reduce;
mod reference;
mod reproducer;
mod round_trip;
mod semantics;
mod status;
mod tally;
mod watchers;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use hir_core::diagnostic::Style;
use hir_core::{Context, Registry};

pub use driver::Streams;
pub use hir_describe::load as load_dialect;
pub use loop_check::{LoopReport, check_first_loop};
pub use reduce::reduce;
pub use semantics::SemanticsCheck;

/// Registers every built-in dialect and pass.
pub fn register(registry: &mut Registry) {
    hir_func::register(registry);
    hir_arith::register(registry);
    hir_index::register(registry);
    hir_math::register(registry);
    hir_cf::register(registry);
    hir_scf::register(registry);
    hir_memref::register(registry);
    hir_affine::register(registry);
    hir_ub::register(registry);
    #[cfg(feature = "tensors")]
    {
        hir_tensor::register(registry);
        hir_vector::register(registry);
        hir_linalg::register(registry);
        hir_bufferization::register(registry);
        hir_test_ops::register(registry);
    }
    hir_transforms::register(registry);
    hir_conversion::register(registry);
    inspect::register(registry);
}

/// Returns a context with the built-in dialects and passes, and with `extras`.
pub fn context(extras: &[fn(&mut Registry)]) -> Context {
    let mut dialects: Vec<fn(&mut Registry)> = vec![register];
    dialects.extend(extras);
    Context::new(&dialects)
}

/// Runs the driver as a command, with the built-in dialects and passes and with `extras`.
pub fn main(extras: &[fn(&mut Registry)]) -> ExitCode {
    let is_coloured = io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let style = if is_coloured {
        Style::Colour
    } else {
        Style::Plain
    };
    let mut streams = Streams {
        input: &mut io::stdin(),
        output: &mut io::stdout().lock(),
        errors: &mut io::stderr(),
        style,
    };
    // The first argument is the program's name.
    let arguments = std::env::args_os().skip(1).collect();
    let status = driver::run(
        &context(extras),
        arguments,
        &mut streams,
        driver::Host::Process,
    );
    ExitCode::from(status as u8)
}

/// Runs the driver within this process, on the arguments after the program's name, and returns its
/// exit status.
pub fn run(
    context: &Context,
    arguments: impl IntoIterator<Item: Into<OsString>>,
    streams: &mut Streams<'_>,
) -> u8 {
    let arguments = arguments.into_iter().map(Into::into).collect();
    driver::run(context, arguments, streams, driver::Host::Library) as u8
}
