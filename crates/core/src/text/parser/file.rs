//! Reads the top level of a file: ops, aliases and metadata.

use std::sync::Arc;

use super::{Kind, ParseOptions, Parser, salvage};
use crate::builtin::ModuleOp;
use crate::ir::{Resource, ResourceGroup};
use crate::{
    Attr, AttrKind, Block, Brackets, Context, Diagnostic, Location, Module, Name, Result, Source,
    attr::LocationKind,
};

/// The bytes that a file of MLIR bytecode starts with.
const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// Reads a module, without verifying it. Unless the text is a single `builtin.module`, its ops are
/// wrapped in a new module.
///
/// # Errors
///
/// Returns the first error in the text, which carries the [further](Diagnostic::further) ones.
///
/// # Panics
///
/// Panics if [`ParseOptions::range`] does not lie within the source.
pub fn parse(context: &Context, source: &Arc<Source>, options: &ParseOptions) -> Result<Module> {
    parse_to_first_error(context, source, options).map_err(|first| {
        let errors = salvage(context, source, options, &first).errors;
        first.followed_by(errors)
    })
}

/// Like [`parse`], but looks for no further errors.
pub(crate) fn parse_to_first_error(
    context: &Context,
    source: &Arc<Source>,
    options: &ParseOptions,
) -> Result<Module> {
    let (mut parser, body) = Parser::for_file(context, source, options);
    let mut resources = Vec::new();
    if parser.is_at_bytecode() {
        let error = Diagnostic::error(
            Location::UNKNOWN,
            "this is MLIR bytecode, and only text can be read",
        );
        return Err(error.help("`mlir-opt FILE` prints it as text"));
    }
    parser.top_level(body, &mut resources)?;

    let Parser { mut ir, traces, .. } = parser;
    let lone_module = body
        .first_op(&ir)
        .filter(|op| op.next(&ir).is_none() && op.is::<ModuleOp>(&ir));
    Ok(Module {
        ir: lone_module
            .and_then(|module| ir.take_child(module))
            .unwrap_or(ir),
        resources,
        warnings: traces.warnings,
    })
}

/// Returns the location of a module that the text leaves implicit.
fn whole_file(source: &Source) -> Location {
    let kind = LocationKind::File {
        file: Name::new(source.name()),
        start: (0, 0),
        end: (0, 0),
    };
    Location::UNKNOWN.with_attr(Attr::new(AttrKind::Location(kind)))
}

/// The section of the metadata that a resource is in.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    /// `dialect_resources`, which holds only blobs.
    Dialect,
    /// `external_resources`.
    External,
}

impl<'s> Parser<'s> {
    /// Creates a parser that fills a new module, and returns it with that module's body.
    pub(super) fn for_file(
        context: &'s Context,
        source: &'s Arc<Source>,
        options: &'s ParseOptions,
    ) -> (Self, Block) {
        let range = options.range.clone().unwrap_or(0..source.bytes().len());
        let mut ir = Module::new(context).ir;
        ir.source = Some(source.clone());
        ir.names = options.keep_names.then(Box::default);
        let root = ir.root();
        root.set_location(&mut ir, whole_file(source));
        let body = root.region(&ir, 0).block(&ir);

        let text = &source.bytes()[..range.end];
        (Self::new(text, range.start, context, options, ir), body)
    }

    /// Whether the rest of the input is MLIR bytecode.
    pub(super) fn is_at_bytecode(&self) -> bool {
        self.source[self.previous_end..].starts_with(BYTECODE_MAGIC)
    }

    /// Reads one op into `body`, or one alias, or the metadata into `resources`.
    pub(super) fn top_level_item(
        &mut self,
        body: Block,
        resources: &mut Vec<ResourceGroup>,
    ) -> Result<()> {
        match self.token.kind {
            Kind::AttributeName | Kind::TypeName => self.alias_definition(),
            _ if self.is_at("{-#") => self.metadata(resources),
            _ => self.operation(body),
        }
    }

    /// Reads the whole text into `body` and `resources`, and resolves its forward references.
    fn top_level(&mut self, body: Block, resources: &mut Vec<ResourceGroup>) -> Result<()> {
        while self.token.kind != Kind::End {
            self.top_level_item(body, resources)?;
        }
        self.check_values_are_defined()?;
        self.check_blocks_are_defined()?;
        self.replace_placeholders();
        self.resolve_late_aliases()
    }

    /// Reads `{-# ... #-}`.
    fn metadata(&mut self, groups: &mut Vec<ResourceGroup>) -> Result<()> {
        self.expect("{-#")?;
        if !self.is_at("#-}") {
            self.separated(|parser| {
                let section = match parser.one_of(&["dialect_resources", "external_resources"])? {
                    0 => Section::Dialect,
                    _ => Section::External,
                };
                parser.expect(":")?;
                groups
                    .extend(parser.list(Brackets::Curly, |parser| parser.resource_group(section))?);
                Ok(())
            })?;
        }
        self.expect("#-}")
    }

    /// Reads `owner: {key: resource, ...}`, and checks that the owner may have resources.
    fn resource_group(&mut self, section: Section) -> Result<ResourceGroup> {
        let is_external = section == Section::External;
        let location = self.location();
        let owner = Name::new(self.take(Kind::Word, "the name of a group of resources")?);
        let is_builtin = !is_external && owner == "builtin";
        let is_registered =
            self.context.has_dialect(owner.bytes()) && !self.may_pass_unknown(owner.bytes());
        if !is_external && !is_registered {
            self.check_unregistered(location, owner.bytes())?;
        }
        self.expect(":")?;
        let entries = self.list(Brackets::Curly, |parser| {
            if !is_external && !is_builtin && is_registered {
                return Err(parser.error(format_args!("the dialect '{owner}' has no resources")));
            }
            let key = parser.key()?;
            parser.expect(":")?;
            Ok((key, parser.resource(section)?))
        })?;
        Ok(ResourceGroup {
            is_external,
            owner,
            entries,
        })
    }

    fn resource(&mut self, section: Section) -> Result<Resource> {
        let must_be_blob = section == Section::Dialect;
        let location = self.location();
        if !must_be_blob && !self.is_at_string() {
            return Ok(Resource::Bool(self.true_or_false()?));
        }
        let text = self.string_bytes()?;
        if !must_be_blob && !text.starts_with(b"0x") {
            return Ok(Resource::String(text.into()));
        }
        let bytes = super::elements::decode_hex(&text, location)?;
        let alignment = bytes.first_chunk().copied().map(u32::from_le_bytes);
        match alignment {
            Some(alignment) if alignment == 0 || alignment.is_power_of_two() => {
                Ok(Resource::Blob(bytes))
            }
            _ => Err(Diagnostic::error(
                location,
                "a blob starts with its alignment: a power of two, in 4 bytes",
            )),
        }
    }
}
