//! The fields of a described op, which all its cases share.

mod declared;

use declared::{Declared, check_lists, properties};
use hir_core::constraint::{AnyType, bool_like, element_of};
use hir_core::interfaces::EffectKind;
use hir_core::schema::{
    self, ArgumentDefinition, Constraint, PropertyDefinition, RegionDefinition, TypeRule,
    ValueDefinition, ValueDefinitions,
};
use hir_core::{Result, Type};
use hir_format::{Argument, Arity, Field, Fields, Kind, Rule};

use crate::leak;
use crate::meaning::EFFECTS;
use crate::scope::{Scope, TypeSet};
use crate::syntax::{self, Declaration, Term};

/// The most fields in one declaration. A format has a mask of 64 bits for the properties.
const MAX_FIELDS: usize = 60;
const SEGMENT_SIZES: &str = "operandSegmentSizes";

/// The fields of an op that declares none: whatever the text gives it.
const OPEN_FIELDS: &str = "op open.op {
    operands: Variadic<Operand>, results: Variadic<OpResult>,
    regions: Variadic<Region>, successors: Variadic<Successor>,
}";

type Derivation = fn(Type) -> Option<Type>;
const DERIVATIONS: &[(&str, Derivation)] = &[("element_of", element_of), ("bool_like", bool_like)];

/// One operand or result field.
pub(crate) struct ValueField {
    pub name: &'static str,
    pub arity: Arity,
    /// The sets that a value's type may be in. Without any, every type is allowed.
    pub types: Vec<TypeSet>,
    pub rule: TypeRule,
    pub effects: Vec<EffectKind>,
}

impl ValueField {
    pub(crate) fn fixed_type(&self) -> Option<Type> {
        match self.types[..] {
            [TypeSet::Only(ty)] => Some(ty),
            _ => None,
        }
    }

    pub(crate) fn allows(&self, ty: Type) -> bool {
        self.types.is_empty() || self.types.iter().any(|set| set.allows(ty))
    }

    /// Returns the constraint that the schema holds. Unless that is built in, the schema has only its
    /// words, and the op's verifier makes the check.
    fn constraint(&self) -> Constraint {
        let mut constraint = Constraint::of::<AnyType>();
        match self.types[..] {
            [] => {}
            [TypeSet::Builtin(builtin)] => constraint = builtin,
            _ => {
                let words: Vec<_> = self.types.iter().map(|set| set.description()).collect();
                constraint.description = words.join(" or ").leak();
            }
        }
        constraint
    }
}

/// All the fields of an op.
pub(crate) struct Layout {
    pub fields: Fields,
    /// Whether the op declares no field, and so takes any operands, results and regions.
    pub is_open: bool,
    /// The operand and result fields, by slot.
    pub values: Vec<ValueField>,
    pub properties: &'static [PropertyDefinition],
    pub segments: Option<u8>,
    pub regions: &'static [RegionDefinition],
    pub successors: &'static [schema::Arity],
}

/// Checks that the fields are not too many, and that each has a name of its own.
pub(crate) fn check_field_names(declared: &Declaration<'_>) -> Result<()> {
    if let Some(extra) = declared.fields.get(MAX_FIELDS) {
        return Err(extra
            .name
            .error(format_args!("there may be at most {MAX_FIELDS} fields")));
    }
    for (position, field) in declared.fields.iter().enumerate() {
        let name = field.name.text;
        let mut earlier = declared.fields[..position].iter();
        if let Some(first) = earlier.find(|other| other.name.text == name) {
            let error = field
                .name
                .error(format_args!("two fields are named '{name}'"));
            return Err(error.label(first.name.location(), "first here"));
        }
        if name.contains(['.', '$']) {
            return Err(field
                .name
                .error("a field's name has only letters, digits and '_'"));
        }
    }
    Ok(())
}

fn schema_arity(arity: Arity) -> schema::Arity {
    match arity {
        Arity::One => schema::Arity::One,
        Arity::Optional | Arity::Flag => schema::Arity::Optional,
        Arity::Variadic => schema::Arity::Variadic,
    }
}

impl Layout {
    pub(crate) fn read(declared: &Declaration<'_>, scope: &Scope) -> Result<Self> {
        let has_format = declared
            .clauses
            .iter()
            .any(|clause| clause.label == Some("format"));
        if declared.fields.is_empty() && !has_format {
            let open = Self::read(&syntax::parse(OPEN_FIELDS)?[0], scope)?;
            return Ok(Self {
                is_open: true,
                ..open
            });
        }
        check_field_names(declared)?;
        let fields = declared
            .fields
            .iter()
            .map(Declared::read)
            .collect::<Result<Vec<_>>>()?;
        check_lists(&fields)?;

        let properties = properties(&fields, scope)?;
        let position_of = |name: &str| properties.iter().position(|property| property.name == name);
        let mut layout = Self {
            fields: Fields::default(),
            is_open: false,
            values: Vec::new(),
            segments: position_of(SEGMENT_SIZES).map(|index| index as u8),
            properties,
            regions: &[],
            successors: &[],
        };
        for field in &fields {
            let index = match field.kind {
                Kind::Property => position_of(&field.spelling).unwrap_or_default(),
                kind => layout.fields.of_kind(kind).count(),
            };
            layout.fields.0.push(Field {
                name: field.source.name.text.into(),
                kind: field.kind,
                arity: field.arity,
                index: index as u8,
                has_default: false,
                has_fixed_type: false,
                rule: None,
                arguments: Vec::new(),
            });
        }
        layout.add_details(&fields, scope)?;
        Ok(layout)
    }

    /// Reads the constraints and the attributes, which may name any field.
    fn add_details(&mut self, fields: &[Declared<'_, '_>], scope: &Scope) -> Result<()> {
        let mut regions = Vec::new();
        let mut successors = Vec::new();
        for kind in [Kind::Operand, Kind::Result, Kind::Region, Kind::Successor] {
            for (position, field) in fields.iter().enumerate() {
                match kind {
                    _ if field.kind != kind => {}
                    Kind::Region => regions.push(self.region(position, field, scope)?),
                    Kind::Successor => successors.push(schema_arity(field.arity)),
                    _ => self.add_value(position, field, scope)?,
                }
            }
        }
        self.regions = regions.leak();
        self.successors = successors.leak();
        Ok(())
    }

    fn add_value(
        &mut self,
        position: usize,
        field: &Declared<'_, '_>,
        scope: &Scope,
    ) -> Result<()> {
        let sets = field.inner.arguments.iter().map(|set| scope.type_set(set));
        let mut value = ValueField {
            name: leak(field.source.name.text),
            arity: field.arity,
            types: sets.collect::<Result<_>>()?,
            rule: TypeRule::Free,
            effects: Vec::new(),
        };
        for attribute in &field.source.attributes {
            if let Some(&(_, effect)) = EFFECTS.iter().find(|(name, _)| *name == attribute.text) {
                attribute.bind([])?;
                value.effects.push(effect);
                continue;
            }
            let (named, rule) = self.rule(attribute)?;
            if field.arity == Arity::One && matches!(rule, TypeRule::SameEach(_)) {
                return Err(attribute.error("this field is one value: use `same_type`"));
            }
            if self.fields.0[position].rule.replace(named).is_some() {
                return Err(attribute.error("this field has a rule for its type already"));
            }
            value.rule = rule;
        }
        self.fields.0[position].has_fixed_type = value.fixed_type().is_some();
        self.values.push(value);
        Ok(())
    }

    /// Reads a rule of a field or of an argument, as the compiler of formats and the schema take it.
    fn rule(&self, term: &Term<'_>) -> Result<(Rule, TypeRule)> {
        let (source, derivation) = match term.text {
            "type_from" => {
                let [source, function] = term.bind(["field", "function"])?;
                let derivation = function.among("function of types", DERIVATIONS)?;
                (source, Some(derivation))
            }
            "element_of" => (term.bind(["field"])?[0], Some(element_of as Derivation)),
            _ => (term.bind(["field"])?[0], None),
        };
        let field = self.field(source)?;
        let name = field.name.clone();
        if field.kind == Kind::Property && field.is_required() && term.text == "same_type" {
            return Ok((Rule::Same(name), TypeRule::OfProperty(field.index)));
        }
        let slot = self.slot(source)?;
        let takes_list = matches!(term.text, "same_types" | "types_of");
        match (field.arity, derivation) {
            (Arity::One, _) if takes_list => {
                Err(source.error("this is one value: use `same_type` or `type_of`"))
            }
            (Arity::One, Some(derive)) => {
                Ok((Rule::Derived(name), TypeRule::Derived(slot, derive)))
            }
            (Arity::One, None) => Ok((Rule::Same(name), TypeRule::Same(slot))),
            _ if takes_list => Ok((Rule::SameEach(name), TypeRule::SameEach(slot))),
            _ => Err(source.error("this is a list: use `same_types` or `types_of`")),
        }
    }

    fn region(
        &mut self,
        position: usize,
        field: &Declared<'_, '_>,
        scope: &Scope,
    ) -> Result<RegionDefinition> {
        let mut region = RegionDefinition {
            name: leak(field.source.name.text),
            arity: schema_arity(field.arity),
            arguments: None,
        };
        let attribute = match &field.source.attributes[..] {
            [] => return Ok(region),
            [attribute] if attribute.arguments.len() <= MAX_FIELDS => attribute,
            [.., last] => {
                return Err(last.error(format_args!(
                    "a region has one list of at most {MAX_FIELDS} arguments"
                )));
            }
        };
        let mut definitions: Vec<ArgumentDefinition> = Vec::new();
        for term in &attribute.arguments {
            let name = term
                .label
                .ok_or_else(|| term.error("an argument is written `name = type`"))?;
            if self.fields.named(name).is_some() || self.arguments().any(|known| known == name) {
                return Err(term.error(format_args!("the name '{name}' is taken")));
            }
            let (named, rule) = self.argument_rule(term, scope)?;
            let is_list = |rule| matches!(rule, TypeRule::SameEach(_));
            if is_list(rule) && definitions.iter().any(|earlier| is_list(earlier.rule)) {
                return Err(term.error("a region has at most one `types_of` list"));
            }
            definitions.push(ArgumentDefinition {
                name: leak(name),
                rule,
            });
            self.fields.0[position].arguments.push(Argument {
                name: name.into(),
                rule: named,
            });
        }
        region.arguments = Some(definitions.leak());
        Ok(region)
    }

    fn argument_rule(&self, term: &Term<'_>, scope: &Scope) -> Result<(Option<Rule>, TypeRule)> {
        if matches!(term.text, "type_of" | "types_of" | "element_of") {
            let (named, rule) = self.rule(term)?;
            return Ok((Some(named), rule));
        }
        if !term.arguments.is_empty() {
            return Err(term.unknown(
                "rule for an argument",
                ["type_of", "types_of", "element_of"],
            ));
        }
        match scope.type_set(term)? {
            TypeSet::Only(ty) => Ok((None, TypeRule::Fixed(ty))),
            _ => Err(term.error("this allows several types, but an argument needs one")),
        }
    }

    /// Returns the names of the arguments of all regions.
    fn arguments(&self) -> impl Iterator<Item = &str> {
        let arguments = self.fields.0.iter().flat_map(|field| &field.arguments);
        arguments.map(|argument| argument.name.as_str())
    }

    /// Returns the field that `term` names.
    pub(crate) fn field(&self, term: &Term<'_>) -> Result<&Field> {
        term.word()?;
        self.field_named(term, term.text)
    }

    /// Returns the slot of the operand or result field that `term` names.
    pub(crate) fn slot(&self, term: &Term<'_>) -> Result<u8> {
        let field = self.field(term)?;
        if !field.is_value() {
            return Err(term.error("expected an operand or a result"));
        }
        Ok(self.fields.slot(field))
    }

    /// Returns the field `name`, which is all or part of `term`.
    pub(crate) fn field_named(&self, term: &Term<'_>, name: &str) -> Result<&Field> {
        self.fields.named(name).ok_or_else(|| {
            let names = self.fields.0.iter().map(|field| field.name.as_str());
            term.error(format_args!("this op has no field '{name}'"))
                .suggest(name, names)
        })
    }

    /// Returns the definitions of the operands or the results, with the `effects` on each slot.
    pub(crate) fn definitions(
        &self,
        kind: Kind,
        effects: impl Fn(u8) -> Vec<EffectKind>,
    ) -> ValueDefinitions {
        let mut singles = 0;
        let mut lists = 0;
        let mut definitions = Vec::new();
        for field in self.fields.of_kind(kind) {
            let slot = self.fields.slot(field);
            let value = &self.values[usize::from(slot)];
            definitions.push(ValueDefinition {
                name: value.name,
                arity: schema_arity(value.arity),
                constraint: value.constraint(),
                rule: match (value.rule, value.fixed_type()) {
                    (TypeRule::Free, Some(ty)) => TypeRule::Fixed(ty),
                    (rule, _) => rule,
                },
                effects: effects(slot).leak(),
                singles_before: singles,
                lists_before: lists,
            });
            if value.arity == Arity::One {
                singles += 1;
            } else {
                lists += 1;
            }
        }
        ValueDefinitions {
            fields: definitions.leak(),
            singles,
            lists,
        }
    }
}
