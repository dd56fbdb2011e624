//! The struct under `#[op]` and the arguments of the attribute, as plain data.

use hir_format::MAX_VALUE_FIELDS;
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Ident, ItemStruct, LitStr, Path, Result, Token, Type, Visibility,
    parenthesized,
};

use super::field::{Arity, Field, Kind};

/// The property that holds the length of each operand field, in an op that needs one.
pub(super) const SEGMENT_SIZES: &str = "operandSegmentSizes";

/// Everything that the author of an op declared.
pub(super) struct Definition {
    pub ident: Ident,
    pub visibility: Visibility,
    /// The Rust attributes of the struct, including its doc comments.
    pub attributes: Vec<Attribute>,
    /// The name in IR text, such as `toy.repeat`.
    pub name: LitStr,
    pub format: Option<LitStr>,
    /// The dialect whose prefix may be left out inside the op's regions.
    pub default_dialect: Option<LitStr>,
    pub traits: Vec<Type>,
    pub interfaces: Vec<Path>,
    pub fields: Vec<Field>,
}

/// The arguments of `#[op(...)]`.
#[derive(Default)]
struct Arguments {
    name: Option<LitStr>,
    format: Option<LitStr>,
    default_dialect: Option<LitStr>,
    traits: Vec<Type>,
    interfaces: Vec<Path>,
}

impl Arguments {
    fn parse(tokens: TokenStream) -> Result<Self> {
        let mut arguments = Self::default();
        syn::meta::parser(|meta| arguments.parse_one(&meta)).parse2(tokens)?;
        Ok(arguments)
    }

    fn parse_one(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        match meta.path.require_ident()?.to_string().as_str() {
            "name" => self.name = Some(meta.value()?.parse()?),
            "format" => self.format = Some(meta.value()?.parse()?),
            "default_dialect" => self.default_dialect = Some(meta.value()?.parse()?),
            "traits" => self.traits.extend(parse_list::<Type>(meta.input)?),
            "implements" => self.interfaces.extend(parse_list::<Path>(meta.input)?),
            _ => {
                let message =
                    "expected `name`, `traits`, `implements`, `format` or `default_dialect`";
                return Err(meta.error(message));
            }
        }
        Ok(())
    }
}

/// Parses `(a, b, c)`.
fn parse_list<T: Parse>(input: ParseStream) -> Result<Punctuated<T, Token![,]>> {
    let content;
    parenthesized!(content in input);
    Punctuated::parse_terminated(&content)
}

impl Definition {
    /// Parses the arguments and the struct of `#[op]`, and checks the op's name, the number of its
    /// fields, and the position of variadic regions and successors.
    pub(super) fn parse(arguments: TokenStream, item: ItemStruct) -> Result<Self> {
        let arguments = Arguments::parse(arguments)?;
        let Some(name) = arguments.name else {
            let message = "an op needs `name = \"dialect.op\"`";
            return Err(Error::new_spanned(&item.ident, message));
        };
        if !name.value().contains('.') {
            let message = "an op's name starts with its dialect, as in \"toy.repeat\"";
            return Err(Error::new_spanned(name, message));
        }

        let fields = item.fields.iter().map(Field::parse);
        let op = Self {
            fields: fields.collect::<Result<_>>()?,
            ident: item.ident,
            visibility: item.vis,
            attributes: item.attrs,
            name,
            format: arguments.format,
            default_dialect: arguments.default_dialect,
            traits: arguments.traits,
            interfaces: arguments.interfaces,
        };
        if let Some(extra) = op.values().nth(MAX_VALUE_FIELDS) {
            let message = format!("an op has at most {MAX_VALUE_FIELDS} operand and result fields");
            return Err(Error::new_spanned(&extra.ident, message));
        }
        for kind in [Kind::Region, Kind::Successor] {
            let mut rest = op
                .of_kind(kind)
                .skip_while(|field| field.arity != Arity::Variadic);
            if let Some(follower) = rest.nth(1) {
                let message = "only the last region, and the last successor, may be `Variadic`";
                return Err(Error::new_spanned(&follower.ident, message));
            }
        }
        Ok(op)
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.kind == kind)
    }

    /// Returns the operand fields, and then the result fields.
    pub(super) fn values(&self) -> impl Iterator<Item = &Field> {
        self.of_kind(Kind::Operand)
            .chain(self.of_kind(Kind::Result))
    }

    /// Returns the *slot* of an operand or result field: its position in [`Self::values`].
    pub(super) fn slot(&self, field: &Field) -> u8 {
        self.values()
            .position(|other| other.ident == field.ident)
            .expect("an operand or a result") as u8
    }

    /// Whether the op needs `operandSegmentSizes` to tell its operand fields apart.
    pub(super) fn is_segmented(&self) -> bool {
        let lists = self
            .of_kind(Kind::Operand)
            .filter(|field| field.arity != Arity::One);
        lists.count() > 1
    }

    /// Returns the names of all properties, in the order in which they are stored and printed.
    pub(super) fn property_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self
            .of_kind(Kind::Property)
            .map(|field| field.name.as_str())
            .collect();
        if self.is_segmented() {
            names.push(SEGMENT_SIZES);
        }
        names.sort_unstable();
        names
    }

    /// Returns the position of `field` among the fields of its kind.
    pub(super) fn index(&self, field: &Field) -> u8 {
        let position = match field.kind {
            Kind::Property => self
                .property_names()
                .iter()
                .position(|name| *name == field.name),
            kind => self
                .of_kind(kind)
                .position(|other| other.ident == field.ident),
        };
        position.expect("a field of this op") as u8
    }

    /// Returns the operand, result or property that a type rule names.
    pub(super) fn type_source(&self, ident: &Ident) -> Result<&Field> {
        let name = ident.unraw();
        match self.fields.iter().find(|field| field.ident.unraw() == name) {
            Some(field) if field.is_value() || field.kind == Kind::Property => Ok(field),
            _ => Err(Error::new_spanned(
                ident,
                "this op has no operand, result or property of that name",
            )),
        }
    }
}
