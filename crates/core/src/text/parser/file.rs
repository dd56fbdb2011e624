//! The top level: ops, aliases and metadata.

use std::sync::Arc;

use super::{Kind, ParseOptions, Parser};
use crate::builtin::ModuleOp;
use crate::ir::{Resource, ResourceGroup};
use crate::{
    Attr, AttrKind, Brackets, Context, Diagnostic, Location, Module, Name, Result, Source,
    attr::LocationKind,
};

/// Reads a module, without verifying it. Unless the text is one `builtin.module`, its ops are put in one.
pub fn parse(context: &Context, source: &Arc<Source>, options: &ParseOptions) -> Result<Module> {
    let range = options.range.clone().unwrap_or(0..source.bytes().len());
    let Module {
        mut ir,
        mut resources,
        ..
    } = Module::new(context);
    ir.source = Some(source.clone());
    ir.names = options.keep_names.then(Box::default);
    let root = ir.root();
    let file = Name::new(source.name());
    let whole_file = Attr::new(AttrKind::Location(LocationKind::File {
        file,
        start: (0, 0),
        end: (0, 0),
    }));
    root.set_location(&mut ir, Location::UNKNOWN.with_attr(whole_file));
    let body = root.region(&ir, 0).block(&ir);

    let mut parser = Parser::new(
        &source.bytes()[..range.end],
        range.start,
        context,
        options,
        ir,
    );
    if parser.source[range.start..].starts_with(b"ML\xefR") {
        let error = Diagnostic::error(
            Location::UNKNOWN,
            "this is MLIR bytecode, and only text can be read",
        );
        return Err(error.help("`mlir-opt FILE` prints it as text"));
    }
    loop {
        match parser.token.kind {
            Kind::End => break,
            Kind::AttributeName | Kind::TypeName => parser.alias_definition()?,
            _ if parser.is_at("{-#") => parser.metadata(&mut resources)?,
            _ => parser.operation(body)?,
        }
    }
    parser.check_values_are_defined()?;
    parser.check_blocks_are_defined()?;
    parser.replace_placeholders();
    parser.resolve_late_aliases()?;

    let Parser { mut ir, traces, .. } = parser;
    let only = body
        .first_op(&ir)
        .filter(|op| op.next(&ir).is_none() && op.is::<ModuleOp>(&ir));
    Ok(Module {
        ir: only.and_then(|module| ir.take_child(module)).unwrap_or(ir),
        resources,
        warnings: traces.warnings,
    })
}

impl Parser<'_> {
    fn metadata(&mut self, groups: &mut Vec<ResourceGroup>) -> Result<()> {
        self.expect("{-#")?;
        if !self.is_at("#-}") {
            self.separated(|parser| {
                let is_external = parser.one_of(&["dialect_resources", "external_resources"])? == 1;
                parser.expect(":")?;
                groups.extend(
                    parser.list(Brackets::Curly, |parser| parser.resource_group(is_external))?,
                );
                Ok(())
            })?;
        }
        self.expect("#-}")
    }

    fn resource_group(&mut self, is_external: bool) -> Result<ResourceGroup> {
        let location = self.location();
        let owner = Name::new(self.take(Kind::Word, "the name of a group of resources")?);
        let is_builtin = !is_external && owner == "builtin";
        let is_registered = self.context.has_dialect(owner.bytes());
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
            Ok((key, parser.resource(!is_external)?))
        })?;
        Ok(ResourceGroup {
            is_external,
            owner,
            entries,
        })
    }

    fn resource(&mut self, must_be_blob: bool) -> Result<Resource> {
        let location = self.location();
        if !must_be_blob && !self.is_at_string() {
            return Ok(Resource::Bool(self.one_of(&["false", "true"])? == 1));
        }
        let text = self.string_bytes()?;
        if !must_be_blob && !text.starts_with(b"0x") {
            return Ok(Resource::String(text.into()));
        }
        let bytes = super::elements::decode_hex(&text, location)?;
        match bytes
            .first_chunk()
            .map(|&alignment| u32::from_le_bytes(alignment))
        {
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
