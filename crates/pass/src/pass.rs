//! What a pass is, and how it becomes known by name.

use hir_core::{Ir, Registry, Result};

use crate::{OptionInfo, PassContext, Snapshot};

/// A transformation. [`define!`](crate::define) gives it a name and options.
pub trait Pass: Definition + Send + Sync + 'static {
    /// Transforms one arena. An error stops the pipeline.
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()>;

    /// Which arenas it is given.
    fn scope(&self) -> Scope {
        Scope::EachArena
    }

    /// Gathers, from the outermost module and before any arena is changed, what [`run`](Self::run) needs to know
    /// about other functions. It files that under their [ids](Ir::id), since handles may not last.
    fn prepare(&self, _module: &Ir, _snapshot: &mut Snapshot) {}

    /// The passes that a pipeline runs in its place, if it is only a name for those.
    fn parts(&self) -> Vec<Box<dyn Pass>> {
        Vec::new()
    }
}

/// Which arenas a pass is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Each function and module at or below its anchor, on as many threads as there are.
    EachArena,
    /// Just its anchor, with all that is inside it.
    Anchor,
    /// The same, where the anchor must be a module.
    Module,
}

/// The name and the options of a pass. [`define!`](crate::define) implements it.
pub trait Definition {
    /// What is known without an instance.
    fn info() -> PassInfo
    where
        Self: Sized;

    /// Its name in a pipeline.
    fn name(&self) -> &'static str;

    /// Sets the option at a position of [`PassInfo::options`] from text, or says what is wrong with the text.
    fn set_option(&mut self, position: usize, text: &str) -> Result<(), String>;

    /// The text of each option, in order.
    fn option_values(&self) -> Vec<String>;
}

/// A kind of pass.
#[derive(Clone, Copy)]
pub struct PassInfo {
    /// Its name in a pipeline.
    pub name: &'static str,
    /// The doc comment of its struct.
    pub documentation: &'static str,
    /// Its options.
    pub options: &'static [OptionInfo],
    /// Makes one with the default options.
    pub create: fn() -> Box<dyn Pass>,
}

impl PassInfo {
    /// The first paragraph of its documentation, on one line.
    pub fn summary(&self) -> String {
        self.documentation
            .lines()
            .map(str::trim)
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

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
            Ok(same) => all[same] = info,
            Err(position) => all.insert(position, info),
        }
    }
}

/// The registered passes, sorted by name.
pub fn passes(registry: &Registry) -> &[PassInfo] {
    registry.service::<Passes>().map_or(&[], |passes| &passes.0)
}

/// Defines the struct of a [`Pass`]. Each field is an option, named in kebab case, with its default.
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
                    options: &[$($crate::OptionInfo { field: stringify!($field), help: concat!($($help),*) }),*],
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
