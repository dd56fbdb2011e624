//! One field of the struct under `#[op]`, with its attributes, as plain data.

use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Expr, GenericArgument, Ident, LitStr, Meta, MetaNameValue, Path,
    PathArguments, Result, Token, Type, parse_quote,
};

pub(super) use hir_format::{Arity, Kind};

/// How a field's type follows from another field, its *source*.
pub(super) enum Rule {
    /// `#[same_type(source)]`
    Same(Ident),
    /// `#[same_types(source)]`
    SameEach(Ident),
    /// `#[type_from(source, function)]`
    Derived(Ident, Path),
}

impl Rule {
    /// Parses the `source, function` of `#[type_from(...)]`.
    fn parse_derived(input: ParseStream) -> Result<Self> {
        let source = input.parse()?;
        input.parse::<Token![,]>()?;
        let function = input.parse()?;
        Ok(Self::Derived(source, function))
    }
}

/// The type of a region's argument, as `#[arguments(...)]` gives it.
pub(super) enum ArgumentType {
    /// `type_of(field)`
    Of(Ident),
    /// `types_of(field)`, which declares one argument for each value of the field.
    EachOf(Ident),
    /// `element_of(field)`
    ElementOf(Ident),
    /// Any other expression, which converts into a type, or the name of a type without parameters.
    Fixed(Expr),
}

impl ArgumentType {
    fn parse(expression: Expr) -> Result<Self> {
        if let Expr::Call(call) = &expression
            && let Expr::Path(function) = &*call.func
            && let Some(Expr::Path(field)) = call.args.first()
        {
            if function.path.is_ident("type_of") {
                return Ok(Self::Of(field.path.require_ident()?.clone()));
            }
            if function.path.is_ident("types_of") {
                return Ok(Self::EachOf(field.path.require_ident()?.clone()));
            }
            if function.path.is_ident("element_of") {
                return Ok(Self::ElementOf(field.path.require_ident()?.clone()));
            }
        }
        Ok(Self::Fixed(expression))
    }
}

/// One named argument of a region, or one named list of arguments.
pub(super) struct Argument {
    pub ident: Ident,
    pub ty: ArgumentType,
}

impl Argument {
    /// Parses `#[arguments(name = type, ...)]`.
    fn parse_all(attribute: &Attribute) -> Result<Vec<Self>> {
        let pairs =
            attribute.parse_args_with(Punctuated::<MetaNameValue, Token![,]>::parse_terminated)?;
        let mut arguments = Vec::new();
        for pair in pairs {
            let ident = pair.path.require_ident()?.clone();
            let ty = ArgumentType::parse(pair.value)?;
            arguments.push(Self { ident, ty });
        }

        let lists = arguments.iter().filter(|argument| argument.is_list());
        if lists.count() > 1 {
            let message = "a region has at most one `types_of` list";
            return Err(Error::new_spanned(attribute, message));
        }
        Ok(arguments)
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.ty, ArgumentType::EachOf(_))
    }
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
    /// Whether the constraint is taken to allow one type only. A macro cannot read constants, so
    /// the code that it emits checks this.
    pub has_fixed_type: bool,
    /// The field's `reads`, `writes`, `frees` and `allocates` attributes.
    pub effects: Vec<Ident>,
    /// The value that a required property takes when none is given.
    pub default: Option<Expr>,
    /// The value of an optional property that custom syntax leaves out.
    pub implied: Option<Expr>,
    /// The arguments of a region's entry block, if the region declares them.
    pub arguments: Option<Vec<Argument>>,
}

impl Field {
    pub(super) fn parse(field: &syn::Field) -> Result<Self> {
        let Some(ident) = &field.ident else {
            return Err(Error::new_spanned(field, "an op's fields have names"));
        };
        let Some(mut parsed) = Self::of_type(ident, &field.ty) else {
            let message = "expected `Operand`, `OpResult`, `Property<T>`, `Flag`, `Region` or \
                           `Successor`, alone or in `Variadic<...>` or `Option<...>`";
            return Err(Error::new_spanned(&field.ty, message));
        };
        for attribute in &field.attrs {
            parsed.apply_attribute(attribute)?;
        }
        Ok(parsed)
    }

    /// Returns a field with no attributes, or `None` if an op's field cannot have the type `ty`.
    fn of_type(ident: &Ident, ty: &Type) -> Option<Self> {
        let (mut arity, (name, parameter)) = match split_generic(ty)? {
            (name, Some(inner)) if name == "Variadic" => (Arity::Variadic, split_generic(inner)?),
            (name, Some(inner)) if name == "Option" => (Arity::Optional, split_generic(inner)?),
            plain => (Arity::One, plain),
        };
        let kind = match (name.as_str(), arity) {
            ("Operand", _) => Kind::Operand,
            ("OpResult", _) => Kind::Result,
            ("Flag", Arity::One) => Kind::Property,
            ("Property", Arity::One | Arity::Optional) if parameter.is_some() => Kind::Property,
            ("Region", Arity::One | Arity::Variadic) => Kind::Region,
            ("Successor", Arity::One | Arity::Variadic) => Kind::Successor,
            _ => return None,
        };
        let mut parameter = parameter.cloned();
        if name == "Flag" {
            arity = Arity::Flag;
            parameter = Some(parse_quote!(::hir_core::attr::Unit));
        }

        Some(Self {
            ident: ident.clone(),
            docs: Vec::new(),
            kind,
            arity,
            has_fixed_type: parameter.as_ref().is_some_and(is_builtin_fixed_type),
            parameter,
            name: ident.unraw().to_string(),
            rule: None,
            effects: Vec::new(),
            default: None,
            implied: None,
            arguments: None,
        })
    }

    /// Records one attribute of the field, such as `#[same_type(..)]`, or rejects the attribute if
    /// it does not suit this kind of field.
    fn apply_attribute(&mut self, attribute: &Attribute) -> Result<()> {
        let key = attribute.path().require_ident()?;
        let is_value = self.is_value();
        let is_property = self.kind == Kind::Property;
        match key.to_string().as_str() {
            "doc" => self.docs.push(attribute.clone()),
            "same_type" if is_value => self.rule = Some(Rule::Same(attribute.parse_args()?)),
            "same_types" if is_value => self.rule = Some(Rule::SameEach(attribute.parse_args()?)),
            "type_from" if is_value => {
                self.rule = Some(attribute.parse_args_with(Rule::parse_derived)?);
            }
            "fixed_type" if is_value => {
                attribute.meta.require_path_only()?;
                self.has_fixed_type = true;
            }
            "reads" | "writes" | "frees" | "allocates" if is_value => {
                self.effects.push(key.clone());
            }
            "named" if is_property => self.name = attribute.parse_args::<LitStr>()?.value(),
            "default" if is_property && self.arity == Arity::One => {
                self.default = Some(match attribute.meta {
                    Meta::Path(_) => parse_quote!(::core::default::Default::default()),
                    _ => attribute.parse_args()?,
                });
            }
            "implied" if is_property => self.implied = Some(attribute.parse_args()?),
            "arguments" if self.kind == Kind::Region => {
                self.arguments = Some(Argument::parse_all(attribute)?);
            }
            _ => {
                let message = format!("this field takes {}", self.allowed_attributes());
                return Err(Error::new_spanned(key, message));
            }
        }
        Ok(())
    }

    fn allowed_attributes(&self) -> &'static str {
        match self.kind {
            Kind::Operand | Kind::Result => {
                "`same_type`, `same_types`, `type_from`, `fixed_type`, `reads`, `writes`, `frees` \
                 or `allocates`"
            }
            Kind::Property => "`named`, `default` or `implied`",
            Kind::Region => "`arguments`",
            Kind::Successor => "no attribute",
        }
    }

    /// Whether the field is an operand or a result.
    pub(super) fn is_value(&self) -> bool {
        matches!(self.kind, Kind::Operand | Kind::Result)
    }

    /// Whether the field holds exactly one item, and has no default.
    pub(super) fn is_required(&self) -> bool {
        self.arity == Arity::One && self.default.is_none()
    }

    /// Returns the type constraint of an operand or a result.
    pub(super) fn constraint(&self) -> Type {
        self.parameter
            .clone()
            .unwrap_or_else(|| parse_quote!(::hir_core::constraint::AnyType))
    }
}

/// Whether `constraint` has the name of a built-in constraint that allows one type only.
fn is_builtin_fixed_type(constraint: &Type) -> bool {
    let Some((name, _)) = split_generic(constraint) else {
        return false;
    };
    matches!(
        name.as_str(),
        "Index" | "I1" | "I8" | "I16" | "I32" | "I64" | "F32" | "F64"
    )
}

/// Splits `Name<Parameter>` into the name and the parameter, if there is one.
fn split_generic(ty: &Type) -> Option<(String, Option<&Type>)> {
    let last = match ty {
        Type::Group(group) => return split_generic(&group.elem),
        Type::Path(path) => path.path.segments.last()?,
        _ => return None,
    };
    let name = last.ident.to_string();
    if let PathArguments::AngleBracketed(list) = &last.arguments
        && let Some(GenericArgument::Type(parameter)) = list.args.first()
    {
        return Some((name, Some(parameter)));
    }
    Some((name, None))
}
