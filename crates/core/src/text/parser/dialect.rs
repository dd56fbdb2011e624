//! What starts with `#` or `!`: aliases, and the types and attributes of dialects.

use std::sync::Arc;

use super::traces::Traces;
use super::{Kind, Parser, lossy};
use crate::attr::{Definition, Opaque, SymbolRef};
use crate::limits::MAX_ALIAS_EXPANSION;
use crate::text::lexer::{string_length, tokens_of, unescape};
use crate::{
    Attr, AttrKind, AttrValue, Diagnostic, HandleMap, Location, Name, Result, Type, TypeKind,
};

/// The dialects with types or attributes that mlir-opt 22 reads itself.
///
/// It resolves the aliases inside those, so here they are written out, since their definitions will not be printed.
/// The text of any other dialect it copies as it is, and so does this parser.
const UPSTREAM_DIALECTS: &str = "acc amdgpu amx arm_sme async bufferization complex dlti emitc gpu irdl linalg llvm \
    ml_program mpi nvgpu nvvm omp pdl ptr quant rocdl shape shard smt sparse_tensor spirv test tosa transform vector \
    wasmssa xegpu xevm";

/// Aliases of aliases can stand for exponentially much text, so each use is charged what it stands for.
#[derive(Clone)]
pub(super) struct Aliases<'s> {
    /// By name, with its `#` or `!`. A type is kept as a type attribute.
    defined: Arc<HandleMap<&'s [u8], Alias>>,
    /// The most bytes that all uses together may stand for.
    limit: usize,
}

#[derive(Clone, Copy)]
struct Alias {
    value: Attr,
    location: Location,
    size: usize,
    depth: usize,
}

impl Aliases<'_> {
    pub(super) fn new(text_length: usize) -> Self {
        Self {
            defined: Arc::default(),
            limit: MAX_ALIAS_EXPANSION + 64 * text_length,
        }
    }

    /// Whether uses of aliases may stand for `bytes` more than they do in `traces`.
    pub(super) fn has_room(&self, traces: &Traces, bytes: usize) -> bool {
        traces.expanded_bytes + bytes <= self.limit
    }

    pub(super) fn count(&self) -> usize {
        self.defined.len()
    }

    pub(super) fn defines(&self, name: &[u8]) -> bool {
        self.defined.contains_key(name)
    }

    /// What an alias stands for, if it is defined. This counts as a use at `location`.
    pub(super) fn expand(
        &self,
        traces: &mut Traces,
        name: &[u8],
        location: Location,
    ) -> Result<Option<Attr>> {
        let Some(&Alias { value, size, .. }) = self.defined.get(name) else {
            return Ok(None);
        };
        self.charge_use(traces, size, location)?;
        Ok(Some(value))
    }

    fn charge_use(&self, traces: &mut Traces, bytes: usize, location: Location) -> Result<()> {
        if self.has_room(traces, bytes) {
            traces.expanded_bytes += bytes;
            return Ok(());
        }
        let limit = self.limit >> 20;
        Err(Diagnostic::error(
            location,
            format_args!("aliases stand for more than this file's limit of {limit} MiB"),
        ))
    }
}

enum Extended {
    Alias(Attr),
    Registered(&'static Definition, Vec<Attr>),
    Opaque(Opaque),
}

impl<'s> Parser<'s> {
    pub(super) fn alias_definition(&mut self) -> Result<()> {
        let location = self.location();
        let is_type = self.token.kind == Kind::TypeName;
        let name = self.bump();
        if name.contains(&b'.') {
            return Err(Diagnostic::error(
                location,
                "the name of an alias cannot have a '.', which marks a dialect",
            ));
        } else if let Some(earlier) = self.aliases.defined.get(name) {
            let error = Diagnostic::error(
                location,
                format_args!("redefinition of the alias '{}'", lossy(name)),
            );
            return Err(error.label(earlier.location, "first defined here"));
        }
        self.expect("=")?;
        let start = self.token.start;
        let expanded = self.traces.expanded_bytes;
        self.deepest = 0;
        let value = if is_type {
            self.ty()?.to_attr()
        } else {
            self.attribute()?
        };
        let size = self.previous_end - start + self.traces.expanded_bytes - expanded;
        Arc::make_mut(&mut self.aliases.defined).insert(
            name,
            Alias {
                value,
                location,
                size,
                depth: self.deepest,
            },
        );
        Ok(())
    }

    fn use_alias(&mut self, name: &[u8], location: Location) -> Result<Attr> {
        let Some(&Alias {
            value, size, depth, ..
        }) = self.aliases.defined.get(name)
        else {
            let error = Diagnostic::error(
                location,
                format_args!("the alias '{}' is not defined", lossy(name)),
            );
            return Err(error.suggest(
                &lossy(name),
                self.aliases.defined.keys().map(|known| lossy(known)),
            ));
        };
        self.aliases.charge_use(&mut self.traces, size, location)?;
        self.reach_depth(depth.saturating_sub(1)).map(|()| value)
    }

    pub(super) fn dialect_type(&mut self) -> Result<Type> {
        Ok(match self.extended(self.context.types(), "type")? {
            Extended::Alias(alias) => alias.to().unwrap_or(Type::NONE),
            Extended::Registered(definition, parameters) => definition.ty(&parameters),
            Extended::Opaque(opaque) => Type::new(TypeKind::Opaque(opaque)),
        })
    }

    pub(super) fn dialect_attribute(&mut self, known: Option<Type>) -> Result<Attr> {
        Ok(
            match self.extended(self.context.attributes(), "attribute")? {
                Extended::Alias(alias) => alias,
                Extended::Registered(definition, parameters) => definition.attribute(&parameters),
                Extended::Opaque(opaque) => {
                    let ty = if self.eat(":") {
                        self.ty()?
                    } else {
                        known.unwrap_or(Type::NONE)
                    };
                    Attr::new(AttrKind::Opaque(opaque, ty))
                }
            },
        )
    }

    /// Reads `#alias`, `#dialect.name<...>` or `#dialect<name ...>`, or the same with `!`.
    fn extended(&mut self, definitions: &[&'static Definition], noun: &str) -> Result<Extended> {
        let location = self.location();
        let end = self.token.end;
        let token = self.bump();
        let has_body = self.source.get(end) == Some(&b'<');
        let (dialect, mnemonic) = match token.iter().position(|&byte| byte == b'.') {
            Some(dot) => (&token[1..dot], Some(&token[dot + 1..])),
            None if has_body => (&token[1..], None),
            None => return self.use_alias(token, location).map(Extended::Alias),
        };
        if !self.context.has_dialect(dialect) {
            self.check_unregistered(location, dialect)?;
            let inside = if has_body {
                self.opaque_body(
                    end,
                    UPSTREAM_DIALECTS
                        .split(' ')
                        .any(|known| known.as_bytes() == dialect),
                )?
            } else {
                Vec::new()
            };
            let body = match mnemonic {
                Some(mnemonic) => [mnemonic, &inside].concat(),
                None => inside[1..inside.len() - 1].to_vec(),
            };
            return Ok(Extended::Opaque(Opaque {
                dialect: Name::new(dialect),
                body: Name::new(body),
            }));
        }
        let spelled = match mnemonic {
            Some(mnemonic) => mnemonic,
            None => self
                .expect("<")
                .and_then(|()| self.take(Kind::Word, "a name"))?,
        };
        let name = format!("{}.{}", lossy(dialect), lossy(spelled));
        let Some(&definition) = definitions
            .iter()
            .find(|definition| definition.name == name)
        else {
            let error = Diagnostic::error(location, format_args!("unknown {noun} '{name}'"));
            return Err(error.suggest(&name, definitions.iter().map(|definition| definition.name)));
        };
        let parameters = (definition.parse)(self)?;
        if mnemonic.is_none() {
            self.expect(">")?;
        }
        Ok(Extended::Registered(definition, parameters))
    }

    pub(super) fn check_unregistered(&self, location: Location, dialect: &[u8]) -> Result<()> {
        if self.options.allow_unregistered {
            return Ok(());
        }
        let error = Diagnostic::error(
            location,
            format_args!("the dialect '{}' is not registered", lossy(dialect)),
        );
        Err(error
            .help("--allow-unregistered-dialect lets it pass through")
            .suggest(&lossy(dialect), self.context.dialects()))
    }

    /// Reads from the `<` at `start` to its match.
    fn opaque_body(&mut self, start: usize, expands_aliases: bool) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        let mut closers = Vec::new();
        let mut at = start;
        while at == start || !closers.is_empty() {
            let rest = &self.source[at..];
            let here = Location::at(at);
            let unbalanced = || {
                Diagnostic::error(Location::at(start), "these brackets are not balanced")
                    .label(here, "noticed here")
            };
            let length = match rest {
                [] | [0, ..] => return Err(unbalanced()),
                [b'-', b'>', ..] => 2,
                [b'"', string @ ..] => {
                    1 + string_length(string).ok_or_else(|| {
                        Diagnostic::error(here, "this string is not closed on its line")
                    })?
                }
                [b'>', b'=', ..] if closers.last() != Some(&b'>') => 2,
                [open @ (b'<' | b'[' | b'{' | b'('), ..] => {
                    closers.push(if *open == b'(' { b')' } else { open + 2 });
                    1
                }
                [close @ (b'>' | b']' | b'}' | b')'), ..] if closers.pop() != Some(*close) => {
                    return Err(unbalanced());
                }
                [b'#' | b'!', name @ ..] => {
                    1 + name
                        .iter()
                        .take_while(|byte| byte.is_ascii_alphanumeric() || b"$._-".contains(byte))
                        .count()
                }
                _ => 1,
            };
            let piece = &rest[..length];
            if expands_aliases
                && length > 1
                && rest.get(length) != Some(&b'<')
                && self.aliases.defines(piece)
            {
                body.extend(self.use_alias(piece, here)?.to_string().bytes());
            } else if piece != b"\r" {
                body.extend_from_slice(piece);
            }
            at += length;
        }
        self.jump(at);
        Ok(body)
    }
}

/// A reference to each `@name` in `text`.
pub(crate) fn symbols_in(text: &'static [u8]) -> impl Iterator<Item = Attr> {
    tokens_of(Kind::Symbol, text).filter_map(|symbol| {
        let name = match symbol {
            [b'@', b'"', quoted @ .., b'"'] => Name::new(unescape(quoted).ok()?),
            bare => Name::new(&bare[1..]),
        };
        Some(SymbolRef(name).to_attr())
    })
}
