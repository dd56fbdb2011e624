//! Reads the types and attributes of dialects, which start with `!` or `#`.

use smallvec::SmallVec;

use super::{Kind, Parser, ShortList, lossy};
use crate::attr::{Definition, Opaque, SymbolRef};
use crate::text::lexer::{string_length, tokens_of, unescape};
use crate::{Attr, AttrKind, AttrValue, Diagnostic, Location, Name, Result, Type, TypeKind};

/// The dialects whose types or attributes mlir-opt 22 reads itself.
///
/// mlir-opt resolves the aliases inside such types and attributes. This parser expands them too,
/// since their definitions will not be printed. Both tools copy the text of any other dialect as it
/// is.
const UPSTREAM_DIALECTS: [&str; 34] = [
    "acc",
    "amdgpu",
    "amx",
    "arm_sme",
    "async",
    "bufferization",
    "complex",
    "dlti",
    "emitc",
    "gpu",
    "irdl",
    "linalg",
    "llvm",
    "ml_program",
    "mpi",
    "nvgpu",
    "nvvm",
    "omp",
    "pdl",
    "ptr",
    "quant",
    "rocdl",
    "shape",
    "shard",
    "smt",
    "sparse_tensor",
    "spirv",
    "test",
    "tosa",
    "transform",
    "vector",
    "wasmssa",
    "xegpu",
    "xevm",
];

/// The text of a type or an attribute of an unregistered dialect.
type OpaqueText = SmallVec<[u8; 128]>;

/// The meaning of text that starts with `#` or `!`.
enum Extended {
    Alias(Attr),
    Registered(&'static Definition, Vec<Attr>),
    Opaque(Opaque),
}

impl<'s> Parser<'s> {
    /// Whether what the registered `dialect` does not define may pass through.
    pub(super) fn may_pass_unknown(&self, dialect: &[u8]) -> bool {
        self.options.allow_unregistered && self.context.allows_unknown_ops(dialect)
    }

    pub(super) fn dialect_type(&mut self) -> Result<Type> {
        Ok(match self.extended(self.context.types(), "type")? {
            Extended::Alias(alias) => alias.to().unwrap_or(Type::NONE),
            Extended::Registered(definition, parameters) => definition.ty(&parameters),
            Extended::Opaque(opaque) => Type::new(TypeKind::Opaque(opaque)),
        })
    }

    /// Reads an attribute that starts with `#`. `known` is its type, if the syntax implies one.
    pub(super) fn dialect_attribute(&mut self, known: Option<Type>) -> Result<Attr> {
        match self.extended(self.context.attributes(), "attribute")? {
            Extended::Alias(alias) => Ok(alias),
            Extended::Registered(definition, parameters) => Ok(definition.attribute(&parameters)),
            Extended::Opaque(opaque) => {
                let ty = if self.eat(":") {
                    self.ty()?
                } else {
                    known.unwrap_or(Type::NONE)
                };
                Ok(Attr::new(AttrKind::Opaque(opaque, ty)))
            }
        }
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
        if self.context.is_partial(dialect)
            && let Some(described) = self.described(definitions, &token[1..], location, noun)?
        {
            return Ok(described);
        }
        let may_be_meant = |definition: &&Definition| {
            mnemonic_in(dialect, definition)
                .is_some_and(|own| mnemonic.is_none_or(|name| name == own))
        };
        let is_unknown = !self.context.has_dialect(dialect)
            || self.may_pass_unknown(dialect) && !definitions.iter().any(may_be_meant);
        if is_unknown {
            self.check_unregistered(location, dialect)?;
            let mut text = OpaqueText::from_slice(mnemonic.unwrap_or_default());
            if has_body {
                self.opaque_body(end, dialect, &mut text)?;
            }
            let body = match mnemonic {
                Some(_) => &text[..],
                None => &text[1..text.len() - 1],
            };
            return Ok(Extended::Opaque(Opaque {
                dialect: Name::new(dialect),
                body: Name::new(body),
            }));
        }

        let spelled = match mnemonic {
            Some(mnemonic) => mnemonic,
            None => {
                self.expect("<")?;
                self.take(Kind::Word, "a name")?
            }
        };
        let is_meant =
            |definition: &&&Definition| mnemonic_in(dialect, definition) == Some(spelled);
        let Some(&definition) = definitions.iter().find(is_meant) else {
            let name = format!("{}.{}", lossy(dialect), lossy(spelled));
            let error = Diagnostic::error(location, format_args!("unknown {noun} '{name}'"));
            return Err(error.suggest(&name, definitions.iter().map(|definition| definition.name)));
        };
        let parameters = definition.parse_parameters(self)?;
        if mnemonic.is_none() {
            self.expect(">")?;
        }
        Ok(Extended::Registered(definition, parameters))
    }

    /// Reads the parameters of the type `name`, whose dialect is described in part. Returns `None`,
    /// and reads nothing, if the description does not cover the type and it may pass through.
    fn described(
        &mut self,
        definitions: &[&'static Definition],
        name: &[u8],
        location: Location,
        noun: &str,
    ) -> Result<Option<Extended>> {
        let may_pass = self.options.allow_unregistered;
        let Some(&definition) = definitions
            .iter()
            .find(|known| known.name.as_bytes() == name)
        else {
            if may_pass {
                return Ok(None);
            }
            let name = lossy(name);
            let error = Diagnostic::error(location, format_args!("unknown {noun} '{name}'"));
            return Err(error
                .help("--allow-unregistered-dialect lets it pass through")
                .suggest(&name, definitions.iter().map(|definition| definition.name)));
        };
        let start = self.token.start;
        let depth = self.depth;
        match definition.parse_parameters(self) {
            Ok(parameters) if !may_pass || self.token.start > start || !self.is_at("<") => {
                Ok(Some(Extended::Registered(definition, parameters)))
            }
            Err(error) if !may_pass => Err(error),
            _ => {
                self.depth = depth;
                self.jump(start);
                Ok(None)
            }
        }
    }

    /// Reports the unregistered `dialect`, unless the options allow such dialects.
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

    /// Reads from the `<` at `start` to the matching `>`, and appends that text with both brackets.
    fn opaque_body(&mut self, start: usize, dialect: &[u8], body: &mut OpaqueText) -> Result<()> {
        let expands_aliases = UPSTREAM_DIALECTS
            .iter()
            .any(|upstream| upstream.as_bytes() == dialect);
        let mut closers = ShortList::new();
        let mut offset = start;
        while offset == start || !closers.is_empty() {
            let rest = &self.source[offset..];
            let here = Location::at(offset);
            let length = piece_length(rest, &mut closers, Location::at(start), here)?;
            let piece = &rest[..length];
            let may_be_alias =
                matches!(piece, [b'#' | b'!', _, ..]) && rest.get(length) != Some(&b'<');
            if expands_aliases && may_be_alias && self.aliases.defines(piece) {
                body.extend(self.use_alias(piece, here)?.to_string().bytes());
            } else if piece != b"\r" {
                body.extend_from_slice(piece);
            }
            offset += length;
        }
        self.jump(offset);
        Ok(())
    }
}

/// Returns the name of `definition` without its dialect, if it belongs to `dialect`.
fn mnemonic_in(dialect: &[u8], definition: &Definition) -> Option<&'static [u8]> {
    let rest = definition.name.as_bytes().strip_prefix(dialect)?;
    rest.strip_prefix(b".")
}

/// Returns the length of the piece of an opaque body that `rest` starts with, and updates
/// `closers`, the stack of brackets that are still to be closed. The body opens at `start`, and
/// `rest` is at `here`.
#[inline]
fn piece_length(
    rest: &[u8],
    closers: &mut ShortList<u8>,
    start: Location,
    here: Location,
) -> Result<usize> {
    let unbalanced =
        || Diagnostic::error(start, "these brackets are not balanced").label(here, "noticed here");
    match rest {
        [] | [0, ..] => Err(unbalanced()),
        [b'\r', ..] => Ok(1),
        [b'-', b'>', ..] => Ok(2),
        [b'"', string @ ..] => match string_length(string) {
            Some(length) => Ok(1 + length),
            None => Err(Diagnostic::error(
                here,
                "this string is not closed on its line",
            )),
        },
        [b'>', b'=', ..] if closers.last() != Some(&b'>') => Ok(2),
        [open @ (b'<' | b'[' | b'{' | b'('), ..] => {
            closers.push(match open {
                b'<' => b'>',
                b'[' => b']',
                b'{' => b'}',
                _ => b')',
            });
            Ok(1)
        }
        [close @ (b'>' | b']' | b'}' | b')'), ..] => {
            if closers.pop() != Some(*close) {
                return Err(unbalanced());
            }
            Ok(1)
        }
        [b'#' | b'!', name @ ..] => {
            let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"$._-".contains(byte);
            Ok(1 + name.iter().take_while(is_in_name).count())
        }
        [_, after @ ..] => {
            let is_plain = |byte: &&u8| byte.is_ascii_alphanumeric() || b" ,.:=_".contains(byte);
            Ok(1 + after.iter().take_while(is_plain).count())
        }
    }
}

/// Returns a symbol reference for each `@name` in `text`.
pub(crate) fn symbols_in(text: &'static [u8]) -> impl Iterator<Item = Attr> {
    tokens_of(Kind::Symbol, text).filter_map(|symbol| {
        let name = match symbol {
            [b'@', b'"', quoted @ .., b'"'] => Name::new(unescape(quoted).ok()?),
            bare => Name::new(&bare[1..]),
        };
        Some(SymbolRef(name).to_attr())
    })
}
