//! The names that a description may use for sets of types, and for kinds of property.

use hir_core::affine::AffineMap;
use hir_core::attr::{
    Definition, I32Array, I64Array, IndexValue, SymbolName, SymbolRef, TypedAttr,
};
use hir_core::prelude::*;
use hir_core::schema::{Constraint, Presence, PropertyDefinition};
use hir_core::text::ParseOptions;
use hir_core::{Context, Module, Source};

use crate::leak;
use crate::syntax::{Declaration, Term, Token};

/// A set of types that one term names.
#[derive(Clone, Copy)]
pub(crate) enum TypeSet {
    Builtin(Constraint),
    Only(Type),
    Family(&'static Definition),
}

impl TypeSet {
    const fn of<C: TypeConstraint>() -> Self {
        match C::FIXED {
            Some(ty) => Self::Only(ty),
            None => Self::Builtin(Constraint::of::<C>()),
        }
    }

    pub(crate) fn allows(self, ty: Type) -> bool {
        match self {
            Self::Builtin(constraint) => constraint.allows(ty),
            Self::Only(only) => ty == only,
            Self::Family(definition) => definition.of_type(ty).is_some(),
        }
    }

    /// Finishes the sentence "it must be ...".
    pub(crate) fn description(self) -> String {
        match self {
            Self::Builtin(constraint) => constraint.description.into(),
            Self::Only(ty) => ty.to_string(),
            Self::Family(definition) => format!("a !{}", definition.name),
        }
    }
}

hir_core::type_constraints! {
    AnyReference = "a reference", |ty| ty.as_reference().is_some();
    PlainData = "a type that holds no reference", |ty| ty.is_plain_data();
}

macro_rules! constraints {
    ($($name:ident)*) => { &[$((stringify!($name), TypeSet::of::<$name>())),*] };
}

const CONSTRAINTS: &[(&str, TypeSet)] = constraints! {
    AnyType Index I1 I8 I16 I32 I64 F32 F64 AnyInteger AnyFloat SignlessInteger BoolLike IntegerLike
    FixedWidthIntegerLike FloatLike AnyVector AnyTensor RankedTensor AnyMemRef RankedMemRef
    AnyFunction AnyReference PlainData
};

const fn property<T: AttrValue>() -> PropertyDefinition {
    PropertyDefinition::of::<T>("", Presence::Required)
}

const PROPERTIES: &[(&str, PropertyDefinition)] = &[
    ("Attr", property::<Attr>()),
    ("TypedAttr", property::<TypedAttr>()),
    ("bool", property::<bool>()),
    ("i32", property::<i32>()),
    ("i64", property::<i64>()),
    ("IndexValue", property::<IndexValue>()),
    ("Name", property::<Name>()),
    ("Type", property::<Type>()),
    ("Array", property::<&[Attr]>()),
    ("I32Array", property::<I32Array<'_>>()),
    ("I64Array", property::<I64Array<'_>>()),
    ("AffineMap", property::<AffineMap<'_>>()),
    ("SymbolRef", property::<SymbolRef>()),
    ("SymbolName", property::<SymbolName>()),
];

/// The types of a context, and the enums of one description.
pub(crate) struct Scope {
    pub context: Context,
    enums: Vec<(&'static str, PropertyDefinition)>,
}

impl Scope {
    pub(crate) fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            enums: Vec::new(),
        }
    }

    /// Adds `enum Name { word = "attribute", ... }`.
    pub(crate) fn add_enum(&mut self, declared: &Declaration<'_>) -> Result<()> {
        const USAGE: &str = "an enum lists words and their attributes, as in `x = \"#gpu<dim x>\"`";
        if !declared.fields.is_empty() || !declared.cases.is_empty() || declared.clauses.is_empty()
        {
            return Err(declared.name.error(USAGE));
        }
        let mut keywords = Vec::new();
        for clause in &declared.clauses {
            let word = clause.label.ok_or_else(|| clause.error(USAGE))?;
            if keywords.iter().any(|&(known, _)| known == word) {
                return Err(clause.error(format_args!("'{word}' is listed twice")));
            }
            keywords.push((leak(word), self.attribute(clause)?));
        }
        let values: Vec<_> = keywords
            .iter()
            .map(|(_, value)| value.to_string())
            .collect();
        let mut definition = property::<Attr>();
        definition.description = leak(&format!("one of {}", values.join(", ")));
        definition.keywords = keywords.leak();
        self.enums.push((leak(declared.name.text), definition));
        Ok(())
    }

    /// Reads the attribute that a string holds.
    pub(crate) fn attribute(&self, string: &Term<'_>) -> Result<Attr> {
        let text = format!(
            "module attributes {{the.value = {}}} {{}}",
            string.string()?
        );
        let options = ParseOptions {
            allow_unregistered: true,
            in_order: true,
            ..ParseOptions::default()
        };
        let module = Module::read(&self.context, &Source::from_text("", &text), &options)
            .map_err(|error| string.error(format_args!("in this string: {}", error.message())))?;
        let value = module.root().attribute(&module, "the.value");
        value.ok_or_else(|| string.error("this string does not hold one attribute"))
    }

    /// Returns the set that a constraint, a dialect's type, or a type in quotes stands for.
    pub(crate) fn type_set(&self, term: &Term<'_>) -> Result<TypeSet> {
        if term.token == Token::String {
            let ty = self.attribute(term)?.to();
            return ty
                .map(TypeSet::Only)
                .ok_or_else(|| term.error("this is no type"));
        }
        let name = term.word()?;
        let families = self.context.types();
        if let Some(definition) = families.iter().find(|known| known.name == name) {
            return Ok(crate::types::only_member(definition)
                .map_or(TypeSet::Family(definition), TypeSet::Only));
        }
        term.among("constraint or type", CONSTRAINTS)
            .map_err(|error| error.suggest(name, families.iter().map(|known| known.name)))
    }

    /// Returns the definition of a required property `name`, whose kind is `term`.
    pub(crate) fn property(&self, name: &str, term: &Term<'_>) -> Result<PropertyDefinition> {
        let kind = term.word()?;
        let known = || self.enums.iter().chain(PROPERTIES);
        let Some(&(_, mut definition)) = known().find(|(known, _)| *known == kind) else {
            return Err(term.unknown("kind of property", known().map(|&(name, _)| name)));
        };
        definition.name = leak(name);
        Ok(definition)
    }
}
