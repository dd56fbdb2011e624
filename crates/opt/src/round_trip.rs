//! `--verify-roundtrip`: checks that a printed module reads back as the same module.

use hir_core::diagnostic::Style;
use hir_core::text::{ParseOptions, PrintOptions};
use hir_core::{Diagnostic, Location, Module, Result, Source};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Custom,
    Generic,
}

/// Checks both the custom form and the generic form.
pub(crate) fn check(module: &Module, options: &ParseOptions) -> Result<()> {
    for (form, name) in [(Form::Custom, "custom"), (Form::Generic, "generic")] {
        if let Some(problem) = find_problem(module, form, options) {
            let message = format_args!("the {name} form does not read back as the same module");
            return Err(Diagnostic::error(Location::UNKNOWN, message).help(problem));
        }
    }
    Ok(())
}

/// Describes the error in reading `form` back, or the first line that comes back changed.
fn find_problem(module: &Module, form: Form, options: &ParseOptions) -> Option<String> {
    let text = module.to_text(&PrintOptions {
        generic: form == Form::Generic,
        debug_info: true,
        ..PrintOptions::default()
    });
    let printed = Source::from_text("<printed>", &text);
    let reread = match Module::read(module.context(), &printed, options) {
        Ok(reread) => reread,
        Err(error) => return Some(error.render(Some(&printed), Style::Plain)),
    };

    let canonical = PrintOptions {
        generic: true,
        // Custom syntax has no place for the locations of some arguments.
        debug_info: form == Form::Generic,
        ..PrintOptions::default()
    };
    let before = module.to_text(&canonical);
    let after = reread.to_text(&canonical);
    if before == after {
        return None;
    }
    // Custom syntax may have no place for the name of a value either.
    if form == Form::Custom && options.keep_names {
        let [before, after] = [&before, &after].map(|text| renumbered(module, text, options));
        if before.is_some() && before == after {
            return None;
        }
    }
    let changed = before
        .lines()
        .zip(after.lines())
        .find(|(old, new)| old != new);
    Some(changed.map_or_else(String::new, |(old, new)| format!("{old}\nbecame\n{new}")))
}

/// Returns `text`, which was printed from `module`, in generic form and with its values numbered.
fn renumbered(module: &Module, text: &str, options: &ParseOptions) -> Option<String> {
    let mut options = options.clone();
    options.keep_names = false;
    let source = Source::from_text("<printed>", text);
    let numbered = Module::read(module.context(), &source, &options).ok()?;
    Some(numbered.to_text(&PrintOptions {
        generic: true,
        ..PrintOptions::default()
    }))
}
