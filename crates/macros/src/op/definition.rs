//! What the struct under `#[op]` says, as plain data.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Expr, GenericArgument, Ident, ItemStruct, LitStr, Meta, MetaNameValue, Path,
    PathArguments, Result, Token, Type, Visibility, parenthesized, parse_quote,
};

/// The parser keeps a fixed table with a row for each operand and result field.
const MAX_VALUE_FIELDS: usize = 12;

pub(super) struct Definition {
    pub ident: Ident,
    pub visibility: Visibility,
    pub attributes: Vec<Attribute>,
    pub name: LitStr,
    pub format: Option<LitStr>,
    pub default_dialect: Option<LitStr>,
    pub traits: Vec<Type>,
    pub interfaces: Vec<Path>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Operand,
    Result,
    Property,
    Region,
    Successor,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arity {
    One,
    Optional,
    Variadic,
    /// A property that is either there or not, and holds nothing.
    Flag,
}

/// How a field's type follows from another field.
pub(super) enum Rule {
    Same(Ident),
    SameEach(Ident),
    Derived(Ident, Path),
}

pub(super) enum ArgumentType {
    Of(Ident),
    EachOf(Ident),
    Fixed(Expr),
}

/// One named argument of a region, or one named list of them.
pub(super) struct Argument {
    pub ident: Ident,
    pub ty: ArgumentType,
}

pub(super) struct Field {
    pub ident: Ident,
    pub docs: Vec<Attribute>,
    pub kind: Kind,
    pub arity: Arity,
    /// The type constraint of a value, or the Rust type of a property.
    pub parameter: Option<Type>,
    /// The name in IR text.
    pub name: String,
    pub rule: Option<Rule>,
    pub effects: Vec<Ident>,
    pub default: Option<Expr>,
    /// The value of an optional property that custom syntax leaves out.
    pub implied: Option<Expr>,
    pub arguments: Option<Vec<Argument>>,
}

impl Definition {
    pub(super) fn parse(arguments: TokenStream, item: ItemStruct) -> Result<Self> {
        let mut name = None::<LitStr>;
        let mut format = None;
        let mut default_dialect = None;
        let mut traits = Vec::new();
        let mut interfaces = Vec::new();
        let parser =
            syn::meta::parser(|meta| {
                match meta.path.require_ident()?.to_string().as_str() {
                    "name" => name = Some(meta.value()?.parse()?),
                    "format" => format = Some(meta.value()?.parse()?),
                    "default_dialect" => default_dialect = Some(meta.value()?.parse()?),
                    "traits" => traits.extend(list::<Type>(meta.input)?),
                    "implements" => interfaces.extend(list::<Path>(meta.input)?),
                    _ => return Err(meta.error(
                        "expected `name`, `traits`, `implements`, `format` or `default_dialect`",
                    )),
                }
                Ok(())
            });
        parser.parse2(arguments)?;
        let name = name.ok_or_else(|| {
            Error::new_spanned(&item.ident, "an op needs `name = \"dialect.op\"`")
        })?;
        if !name.value().contains('.') {
            return Err(Error::new_spanned(
                name,
                "an op's name starts with its dialect, as in \"toy.repeat\"",
            ));
        }
        let fields = item
            .fields
            .iter()
            .map(Field::parse)
            .collect::<Result<_>>()?;
        let ident = item.ident;
        let visibility = item.vis;
        let attributes = item.attrs;
        let op = Self {
            ident,
            visibility,
            attributes,
            name,
            format,
            default_dialect,
            traits,
            interfaces,
            fields,
        };
        if let Some(extra) = op.values().nth(MAX_VALUE_FIELDS) {
            let message = format!("an op has at most {MAX_VALUE_FIELDS} operand and result fields");
            return Err(Error::new_spanned(&extra.ident, message));
        }
        Ok(op)
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.kind == kind)
    }

    /// Operand fields, then result fields. A field's place here is its *slot*.
    pub(super) fn values(&self) -> impl Iterator<Item = &Field> {
        self.of_kind(Kind::Operand)
            .chain(self.of_kind(Kind::Result))
    }

    pub(super) fn slot(&self, field: &Field) -> u8 {
        self.values()
            .position(|other| other.ident == field.ident)
            .expect("an operand or a result") as u8
    }

    /// Whether the op needs `operandSegmentSizes` to tell its operand fields apart.
    pub(super) fn is_segmented(&self) -> bool {
        self.of_kind(Kind::Operand)
            .filter(|field| field.arity != Arity::One)
            .count()
            > 1
    }

    /// The names of all properties, in the order in which they are stored and printed.
    pub(super) fn property_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self
            .of_kind(Kind::Property)
            .map(|field| field.name.as_str())
            .collect();
        if self.is_segmented() {
            names.push("operandSegmentSizes");
        }
        names.sort_unstable();
        names
    }

    /// The place of `field` among the fields of its kind.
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

    pub(super) fn find(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.ident.unraw() == name)
    }

    /// The operand, result or property that a type rule points at.
    pub(super) fn typed(&self, ident: &Ident) -> Result<&Field> {
        let field = self.find(&ident.unraw().to_string());
        let field = field
            .filter(|field| matches!(field.kind, Kind::Operand | Kind::Result | Kind::Property));
        field.ok_or_else(|| {
            Error::new_spanned(
                ident,
                "this op has no operand, result or property of that name",
            )
        })
    }
}

fn list<T: syn::parse::Parse>(input: syn::parse::ParseStream) -> Result<Punctuated<T, Token![,]>> {
    let content;
    parenthesized!(content in input);
    Punctuated::parse_terminated(&content)
}

/// Splits `Name<Parameter>`.
fn split(ty: &Type) -> Option<(String, Option<&Type>)> {
    match ty {
        Type::Group(group) => split(&group.elem),
        Type::Path(path) => {
            let last = path.path.segments.last()?;
            let parameter = match &last.arguments {
                PathArguments::AngleBracketed(list) => list.args.first(),
                _ => None,
            };
            let parameter = parameter.and_then(|p| {
                if let GenericArgument::Type(ty) = p {
                    Some(ty)
                } else {
                    None
                }
            });
            Some((last.ident.to_string(), parameter))
        }
        _ => None,
    }
}

fn classify(ty: &Type) -> Option<(Kind, Arity, Option<Type>)> {
    let (arity, (name, parameter)) = match split(ty)? {
        (name, Some(inner)) if name == "Variadic" => (Arity::Variadic, split(inner)?),
        (name, Some(inner)) if name == "Option" => (Arity::Optional, split(inner)?),
        plain => (Arity::One, plain),
    };
    let kind = match (name.as_str(), arity) {
        ("Flag", Arity::One) => {
            return Some((
                Kind::Property,
                Arity::Flag,
                Some(parse_quote!(::hir_core::attr::Unit)),
            ));
        }
        ("Operand", _) => Kind::Operand,
        ("OpResult", _) => Kind::Result,
        ("Property", Arity::One | Arity::Optional) if parameter.is_some() => Kind::Property,
        ("Region", Arity::One | Arity::Variadic) => Kind::Region,
        ("Successor", Arity::One | Arity::Variadic) => Kind::Successor,
        _ => return None,
    };
    Some((kind, arity, parameter.cloned()))
}

impl Field {
    fn parse(field: &syn::Field) -> Result<Self> {
        let ident = field
            .ident
            .clone()
            .ok_or_else(|| Error::new_spanned(field, "an op's fields have names"))?;
        let (kind, arity, parameter) = classify(&field.ty).ok_or_else(|| {
            let message = "expected `Operand`, `OpResult`, `Property<T>`, `Flag`, `Region` or `Successor`, \
                           alone or in `Variadic<...>` or `Option<...>`";
            Error::new_spanned(&field.ty, message)
        })?;
        let name = ident.unraw().to_string();
        let docs = Vec::new();
        let effects = Vec::new();
        let rule = None;
        let default = None;
        let implied = None;
        let arguments = None;
        let mut parsed = Self {
            ident,
            docs,
            kind,
            arity,
            parameter,
            name,
            rule,
            effects,
            default,
            implied,
            arguments,
        };
        field
            .attrs
            .iter()
            .try_for_each(|attribute| parsed.apply(attribute))?;
        Ok(parsed)
    }

    fn apply(&mut self, attribute: &Attribute) -> Result<()> {
        let key = attribute.path().require_ident()?;
        let is_value = matches!(self.kind, Kind::Operand | Kind::Result);
        match key.to_string().as_str() {
            "doc" => self.docs.push(attribute.clone()),
            "same_type" if is_value => self.rule = Some(Rule::Same(attribute.parse_args()?)),
            "same_types" if is_value => self.rule = Some(Rule::SameEach(attribute.parse_args()?)),
            "type_from" if is_value => {
                self.rule = Some(attribute.parse_args_with(|input: syn::parse::ParseStream| {
                    let (source, _, function) =
                        (input.parse()?, input.parse::<Token![,]>()?, input.parse()?);
                    Ok(Rule::Derived(source, function))
                })?);
            }
            "reads" | "writes" | "frees" | "allocates" if is_value => {
                self.effects.push(key.clone())
            }
            "named" if self.kind == Kind::Property => {
                self.name = attribute.parse_args::<LitStr>()?.value()
            }
            "default" if self.kind == Kind::Property && self.arity == Arity::One => {
                self.default = Some(match attribute.meta {
                    Meta::Path(_) => parse_quote!(::core::default::Default::default()),
                    _ => attribute.parse_args()?,
                });
            }
            "implied" if self.kind == Kind::Property => {
                self.implied = Some(attribute.parse_args()?)
            }
            "arguments" if self.kind == Kind::Region => {
                let list = attribute
                    .parse_args_with(Punctuated::<MetaNameValue, Token![,]>::parse_terminated)?;
                let arguments = list
                    .into_iter()
                    .map(Argument::parse)
                    .collect::<Result<Vec<_>>>()?;
                if arguments
                    .iter()
                    .filter(|argument| argument.is_list())
                    .count()
                    > 1
                {
                    return Err(Error::new_spanned(
                        attribute,
                        "a region has at most one `types_of` list",
                    ));
                }
                self.arguments = Some(arguments);
            }
            _ => {
                let known = match self.kind {
                    Kind::Operand | Kind::Result => {
                        "`same_type`, `same_types`, `type_from`, `reads`, `writes`, `frees` or `allocates`"
                    }
                    Kind::Property => "`named`, `default` or `implied`",
                    Kind::Region => "`arguments`",
                    Kind::Successor => "no attribute",
                };
                return Err(Error::new_spanned(key, format!("this field takes {known}")));
            }
        }
        Ok(())
    }

    pub(super) fn constraint(&self) -> Type {
        self.parameter
            .clone()
            .unwrap_or_else(|| parse_quote!(::hir_core::constraint::AnyType))
    }

    /// Whether the constraint allows one type only. It is told by name, since a macro sees no constants.
    pub(super) fn has_fixed_type(&self) -> bool {
        let name = self
            .parameter
            .as_ref()
            .and_then(split)
            .map(|(name, _)| name);
        matches!(
            name.as_deref(),
            Some("Index" | "I1" | "I8" | "I16" | "I32" | "I64" | "F32" | "F64")
        )
    }
}

impl Argument {
    fn parse(pair: MetaNameValue) -> Result<Self> {
        let ident = pair.path.require_ident()?.clone();
        let call = if let Expr::Call(call) = &pair.value {
            Some((&*call.func, call.args.first()))
        } else {
            None
        };
        let ty = match call {
            Some((Expr::Path(function), Some(Expr::Path(field))))
                if function.path.is_ident("type_of") =>
            {
                ArgumentType::Of(field.path.require_ident()?.clone())
            }
            Some((Expr::Path(function), Some(Expr::Path(field))))
                if function.path.is_ident("types_of") =>
            {
                ArgumentType::EachOf(field.path.require_ident()?.clone())
            }
            _ => ArgumentType::Fixed(pair.value),
        };
        Ok(Self { ident, ty })
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.ty, ArgumentType::EachOf(_))
    }
}
