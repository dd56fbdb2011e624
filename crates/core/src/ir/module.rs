//! A module, which stands for a whole file.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::{Block, Ir, Location, Op, OpState};
use crate::builtin::ModuleOp;
use crate::text::{ParseOptions, PrintOptions};
use crate::{Context, Diagnostic, Name, OpKind, Result, Source, text, verify};

/// A resource blob starts with its alignment, which takes this many bytes.
const BLOB_HEADER_BYTES: usize = 4;

/// The outermost `builtin.module`, with the file's metadata. It dereferences to that op's arena.
///
/// ```
/// use hir_core::{Context, Module};
///
/// let module = Module::parse(&Context::new(&[]), "module @empty {}")?;
/// assert_eq!(module.to_string(), "module @empty {\n}\n");
/// # Ok::<(), hir_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    pub(crate) ir: Ir,
    pub(crate) resources: Vec<ResourceGroup>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// The entries under one name in `dialect_resources` or `external_resources`.
#[derive(Clone)]
pub(crate) struct ResourceGroup {
    pub is_external: bool,
    pub owner: Name,
    pub entries: Vec<(Name, Resource)>,
}

/// One entry of a file's metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    /// `true` or `false`.
    Bool(bool),
    /// A string.
    String(Vec<u8>),
    /// Four bytes of alignment, then the data.
    Blob(Vec<u8>),
}

impl Module {
    /// Returns an empty module.
    pub fn new(context: &Context) -> Self {
        Self::empty(context, None)
    }

    /// Returns an empty module for a front end to fill. Each [`Location::at`] in it is an offset in
    /// `source`, which [`Ir::source`] gives back to whoever shows a diagnostic or a location.
    pub fn with_source(context: &Context, source: Arc<Source>) -> Self {
        Self::empty(context, Some(source))
    }

    fn empty(context: &Context, source: Option<Arc<Source>>) -> Self {
        let mut ir = Ir::empty(context.clone(), source);
        let mut state = OpState::new(ModuleOp::SCHEMA, Location::UNKNOWN);
        state.regions.push(ir.create_region());
        state.regions[0].add_block(&mut ir);
        ir.create_root(&state);
        Self {
            ir,
            resources: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Reads and verifies IR text. [`Self::read`] takes options, and a file's name and bytes.
    ///
    /// # Errors
    ///
    /// If the text does not parse or does not verify.
    pub fn parse(context: &Context, text: &str) -> std::result::Result<Self, crate::Error> {
        let source = Source::from_text("<string>", text);
        Self::read(context, &source, &ParseOptions::default())
            .map_err(|error| error.with_source(source))
    }

    /// Reads and verifies a source, and keeps the [warnings](Self::warnings) of both steps.
    ///
    /// # Errors
    ///
    /// If the source does not parse or does not verify. The error carries the
    /// [further](Diagnostic::further) errors of both steps.
    pub fn read(context: &Context, source: &Arc<Source>, options: &ParseOptions) -> Result<Self> {
        let mut module = text::parse_to_first_error(context, source, options).map_err(|first| {
            let mut salvage = text::salvage(context, source, options, &first);
            let broken_rules = verify::survey(&salvage.ir, Some(&salvage.damage));
            salvage.errors.extend(broken_rules);
            first.followed_by(salvage.errors)
        })?;
        let warnings = module.ir.verify_with_warnings()?;
        module.warnings.extend(warnings);
        Ok(module)
    }

    /// Checks every rule of every op.
    ///
    /// # Errors
    ///
    /// If a rule is broken. The error carries the [further](Diagnostic::further) errors.
    pub fn verify(&self) -> Result<()> {
        self.ir.verify()
    }

    /// Returns the block that holds the module's functions.
    pub fn body(&self) -> Block {
        self.ir.root().region(&self.ir, 0).block(&self.ir)
    }

    /// Whether no text spelled out this module, so that it only wraps the ops of a file.
    pub fn is_implicit(&self) -> bool {
        self.ir.root().location(&self.ir).offset().is_none()
    }

    /// Returns the op in the module's body, if there is exactly one.
    pub fn lone_op(&self) -> Option<Op> {
        let body = self.ir.root().region(&self.ir, 0).entry(&self.ir)?;
        body.first_op(&self.ir)
            .filter(|op| op.next(&self.ir).is_none())
    }

    /// Returns the warnings from reading the module.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Returns the data of a `dense_resource<key>`, if the file holds it.
    pub fn resource(&self, key: Name) -> Option<&[u8]> {
        let builtin = self
            .resources
            .iter()
            .filter(|group| !group.is_external && group.owner == "builtin");
        builtin
            .flat_map(|group| &group.entries)
            .find_map(|entry| match entry {
                (name, Resource::Blob(bytes)) if *name == key => bytes.get(BLOB_HEADER_BYTES..),
                _ => None,
            })
    }

    /// Replaces the entries of `external_resources` under `owner`, and returns the old entries.
    pub fn replace_external_resources(
        &mut self,
        owner: &str,
        entries: Vec<(Name, Resource)>,
    ) -> Vec<(Name, Resource)> {
        let old = self
            .resources
            .extract_if(.., |group| group.is_external && group.owner == owner)
            .flat_map(|group| group.entries)
            .collect();
        self.resources.push(ResourceGroup {
            is_external: true,
            owner: owner.into(),
            entries,
        });
        old
    }

    /// Returns the module's text, which is in the generic form if the module does not verify. To
    /// write to a file piece by piece, use [`text::print`].
    ///
    /// # Panics
    ///
    /// Only if printing to memory fails, which would be a bug in the printer.
    pub fn to_text(&self, options: &PrintOptions) -> String {
        let options = PrintOptions {
            generic: options.generic || self.verify().is_err(),
            ..options.clone()
        };
        let mut bytes = Vec::new();
        text::print(self, &options, &mut bytes).expect("a vector takes every write");
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Deref for Module {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        &self.ir
    }
}

impl DerefMut for Module {
    fn deref_mut(&mut self) -> &mut Ir {
        &mut self.ir
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.to_text(&PrintOptions::default()))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
