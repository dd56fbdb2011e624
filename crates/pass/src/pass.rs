//! The `Pass` trait, and the registration of passes by name.
//!
//! An *arena* is the `Ir` of one function or module.

use hir_core::{Ir, Registry, Result};

use crate::{OptionInfo, PassContext, Snapshot};

/// A transformation. [`define!`](crate::define) gives it a name and options.
pub trait Pass: Definition + Send + Sync + 'static {
    /// Transforms one arena.
    ///
    /// # Errors
    ///
    /// An implementation returns an error to stop the pipeline.
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()>;

    /// Returns which arenas the pass is given.
    fn scope(&self) -> Scope {
        Scope::EachArena
    }

    /// Gathers the facts about other functions that [`run`](Self::run) needs. It is called on the
    /// outermost module, before any arena is changed. Key the facts by [arena id](Ir::id), because
    /// handles may not stay valid.
    fn prepare(&self, _module: &Ir, _snapshot: &mut Snapshot) {}

    /// Returns the passes that a pipeline runs in place of this one, if this pass is only a name
    /// for a sequence of others.
    fn parts(&self) -> Vec<Box<dyn Pass>> {
        Vec::new()
    }
}

/// Which arenas a pass is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Each function and module at or below the pass's anchor, in parallel.
    EachArena,
    /// Only the pass's anchor, with everything inside it.
    Anchor,
    /// Like [`Anchor`](Self::Anchor), but the anchor must be a module.
    Module,
}

/// The name and the options of a pass. [`define!`](crate::define) implements it.
pub trait Definition {
    /// Returns the description of this kind of pass.
    fn info() -> PassInfo
    where
        Self: Sized;

    /// Returns the name of the pass in a pipeline.
    fn name(&self) -> &'static str;

    /// Sets the option at `position` in [`PassInfo::options`] from `text`.
    ///
    /// # Errors
    ///
    /// Returns a description of the expected text if `text` is not a value of the option.
    ///
    /// # Panics
    ///
    /// Panics if the pass has no option at `position`.
    fn set_option(&mut self, position: usize, text: &str) -> Result<(), String>;

    /// Returns the value of each option as text, in order.
    fn option_values(&self) -> Vec<String>;
}

/// The description of a kind of pass.
#[derive(Clone, Copy)]
pub struct PassInfo {
    /// The name of the pass in a pipeline.
    pub name: &'static str,
    /// The doc comment of the pass's struct.
    pub documentation: &'static str,
    /// The pass's options.
    pub options: &'static [OptionInfo],
    /// Creates the pass with the default options.
    pub create: fn() -> Box<dyn Pass>,
}

impl PassInfo {
    /// Returns the first paragraph of the documentation, on one line.
    pub fn summary(&self) -> String {
        self.documentation
            .lines()
            .map(str::trim)
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// The service that holds a registry's passes, sorted by name.
#[derive(Default)]
struct Passes(Vec<PassInfo>);

/// Lets a dialect's `register` function add passes.
pub trait RegisterPass {
    /// Makes a pass available to pipelines and as a flag.
    fn add_pass<P: Pass>(&mut self);
}

impl RegisterPass for Registry {
    fn add_pass<P: Pass>(&mut self) {
        let Passes(all) = self.service_mut();
        let info = P::info();
        match all.binary_search_by_key(&info.name, |known| known.name) {
            Ok(existing) => all[existing] = info,
            Err(position) => all.insert(position, info),
        }
    }
}

/// Returns the registered passes, sorted by name.
pub fn passes(registry: &Registry) -> &[PassInfo] {
    registry.service::<Passes>().map_or(&[], |passes| &passes.0)
}

/// Defines the struct of a [`Pass`]. Each field is an option with its default, and is named in
/// kebab case in a pipeline.
#[macro_export]
macro_rules! define {
    ($(#[doc = $docs:literal])* $visibility:vis struct $name:ident = $text:literal {
        $($(#[doc = $help:literal])* $field:ident: $ty:ty = $default:expr),* $(,)?
    }) => {
        $(#[doc = $docs])*
        #[derive(Clone, Debug)]
        $visibility struct $name { $($(#[doc = $help])* pub $field: $ty),* }

        #[allow(clippy::derivable_impls)]
        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default),* }
            }
        }

        impl $crate::Definition for $name {
            fn info() -> $crate::PassInfo {
                $crate::PassInfo {
                    name: $text,
                    documentation: concat!($($docs, "\n"),*),
                    options: &[$($crate::OptionInfo {
                        field: stringify!($field),
                        help: concat!($($help),*),
                    }),*],
                    create: || Box::new(Self::default()),
                }
            }

            fn name(&self) -> &'static str {
                $text
            }

            fn set_option(&mut self, position: usize, text: &str) -> ::core::result::Result<(), String> {
                let fields: &mut [&mut dyn $crate::OptionValue] = &mut [$(&mut self.$field),*];
                fields[position].set(text)
            }

            fn option_values(&self) -> Vec<String> {
                vec![$($crate::OptionValue::text(&self.$field)),*]
            }
        }
    };
}
