//! Imports the operands, results, properties, regions and successors of an op.

use hir_format::{Arity, Kind};

use super::records::{Entry, MAX_LINKS, Record};

/// MLIR's constraints that have a counterpart.
const CONSTRAINTS: &[(&str, &str)] = &[
    ("Index", "Index"),
    ("F32", "F32"),
    ("F64", "F64"),
    ("F16", "\"f16\""),
    ("BF16", "\"bf16\""),
    ("AnyInteger", "AnyInteger"),
    ("AnyFloat", "AnyFloat"),
    ("AnySignlessIntegerOrIndex", "SignlessInteger"),
    ("AnyTensor", "AnyTensor"),
    ("AnyRankedTensor", "RankedTensor"),
    ("AnyMemRef", "RankedMemRef"),
    ("AnyRankedOrUnrankedMemRef", "AnyMemRef"),
];

/// MLIR's kinds of attribute that have a counterpart with the same syntax.
const PROPERTIES: &[(&str, &str)] = &[
    ("AnyAttr", "Attr"),
    ("BoolAttr", "bool"),
    ("I32Attr", "i32"),
    ("I64Attr", "i64"),
    ("IndexAttr", "IndexValue"),
    ("StrAttr", "Name"),
    ("TypeAttr", "Type"),
    ("ArrayAttr", "Array"),
    ("I32ArrayAttr", "Array"),
    ("I64ArrayAttr", "Array"),
    ("DenseI32ArrayAttr", "I32Array"),
    ("DenseI64ArrayAttr", "I64Array"),
    ("AffineMapAttr", "AffineMap"),
    ("FlatSymbolRefAttr", "SymbolRef"),
    ("SymbolRefAttr", "Attr"),
    ("SymbolNameAttr", "SymbolName"),
];

/// The classes that wrap an attribute, and leave its syntax as it is.
const WRAPPERS: &[&str] = &[
    "OptionalAttr",
    "DefaultValuedAttr",
    "DefaultValuedOptionalAttr",
    "ConfinedAttr",
];

/// An `enum` of the description.
#[derive(Clone)]
pub(super) struct Keywords {
    pub name: String,
    pub declaration: String,
}

#[derive(Clone)]
pub(super) struct Field {
    pub name: String,
    pub kind: Kind,
    pub arity: Arity,
    /// The constraint of a value, or the kind of a property, if it has a counterpart.
    pub parameter: Option<String>,
    pub keywords: Option<Keywords>,
    /// Whether MLIR writes the field, or the type of a value, in a syntax that only C++ knows.
    pub has_own_syntax: bool,
    pub attributes: Vec<String>,
}

impl Field {
    fn new(name: String, kind: Kind, arity: Arity) -> Self {
        Self {
            name,
            kind,
            arity,
            parameter: None,
            keywords: None,
            has_own_syntax: false,
            attributes: Vec::new(),
        }
    }

    pub(super) fn is_value(&self) -> bool {
        matches!(self.kind, Kind::Operand | Kind::Result)
    }

    /// Returns the field's line, with the enum `keywords` as its kind if there is one.
    pub(super) fn declaration(&self, keywords: Option<&Keywords>) -> String {
        let parameter = keywords
            .map(|keywords| keywords.name.as_str())
            .or(self.parameter.as_deref());
        let inner = match (self.kind, parameter) {
            (Kind::Operand, None) => "Operand".into(),
            (Kind::Operand, Some(constraint)) => format!("Operand<{constraint}>"),
            (Kind::Result, None) => "OpResult".into(),
            (Kind::Result, Some(constraint)) => format!("OpResult<{constraint}>"),
            (Kind::Property, kind) => format!("Property<{}>", kind.unwrap_or("Attr")),
            (Kind::Region, _) => "Region".into(),
            (Kind::Successor, _) => "Successor".into(),
        };
        let ty = match self.arity {
            Arity::One => inner,
            Arity::Optional => format!("Option<{inner}>"),
            Arity::Variadic => format!("Variadic<{inner}>"),
            Arity::Flag => "Flag".into(),
        };
        let attributes: String = self
            .attributes
            .iter()
            .map(|attribute| format!("#[{attribute}] "))
            .collect();
        format!("{attributes}{}: {ty}", self.name)
    }
}

/// Returns the name of the entry at `position` of an op's list `list`.
pub(super) fn name_of(entry: &Entry<'_>, list: &str, position: usize) -> String {
    match entry.name {
        Some(name) if !name.is_empty() => name.into(),
        _ => format!("{}_{position}", list.trim_end_matches('s')),
    }
}

/// Returns the fields of `op`, or none if the lengths of its lists cannot be described.
pub(super) fn read(
    op: Record<'_>,
    traits: &[Record<'_>],
    left_out: &mut Vec<String>,
) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut unchecked = Vec::new();
    for (list, kind) in [
        ("arguments", Kind::Operand),
        ("results", Kind::Result),
        ("regions", Kind::Region),
        ("successors", Kind::Successor),
    ] {
        for (position, entry) in op.entries(list).enumerate() {
            let name = name_of(&entry, list, position);
            let constraint = entry.record.record("constraint").unwrap_or(entry.record);
            let field = field(name, kind, constraint);
            let is_free = matches!(
                constraint.record("baseType").unwrap_or(constraint).name(),
                "AnyType" | "AnyRegion" | "AnySuccessor"
            );
            if field.parameter.is_none()
                && field.keywords.is_none()
                && field.arity != Arity::Flag
                && !is_free
            {
                unchecked.push(field.name.clone());
            }
            fields.push(field);
        }
    }

    let has = |name| traits.iter().any(|known| known.trait_name() == name);
    let lists = |kind| {
        fields
            .iter()
            .filter(|field| field.kind == kind && field.arity != Arity::One)
            .count()
    };
    if lists(Kind::Result) > 1 || (lists(Kind::Operand) > 1) != has("AttrSizedOperandSegments") {
        left_out.push(
            "its fields, since their lengths are not kept as a description keeps them".into(),
        );
        return Vec::new();
    }
    if !unchecked.is_empty() {
        left_out.push(format!(
            "the constraints on {}, which are C++",
            unchecked.join(", ")
        ));
    }
    for known in traits.iter().filter(|known| known.is("AllTypesMatch")) {
        tie_types(&known.texts("values").collect::<Vec<_>>(), &mut fields);
    }
    fields
}

/// Ties the types of the values that a trait only requires to be compatible. An op's syntax may take
/// them to be equal.
pub(super) fn add_rules_of_syntax(traits: &[Record<'_>], fields: &mut [Field]) {
    for known in traits {
        let kinds: &[Kind] = match known.trait_name() {
            "SameOperandsAndResultType" => &[Kind::Operand, Kind::Result],
            "SameTypeOperands" => &[Kind::Operand],
            _ => continue,
        };
        let tied = fields.iter().filter(|field| kinds.contains(&field.kind));
        let names: Vec<_> = tied.map(|field| field.name.clone()).collect();
        tie_types(
            &names.iter().map(String::as_str).collect::<Vec<_>>(),
            fields,
        );
    }
}

/// Gives the values called `names` the type of the first single value among them.
fn tie_types(names: &[&str], fields: &mut [Field]) {
    let is_tied = |field: &Field| {
        field.is_value() && field.arity == Arity::One && names.contains(&field.name.as_str())
    };
    let mut tied = fields.iter_mut().filter(|field| is_tied(field));
    let Some(first) = tied.next() else {
        return;
    };
    for field in tied {
        if !field
            .attributes
            .iter()
            .any(|attribute| attribute.starts_with("same_type"))
        {
            field.attributes.push(format!("same_type({})", first.name));
        }
    }
}

/// Returns one field. An op's list of arguments has operands and properties alike.
fn field(name: String, kind: Kind, constraint: Record<'_>) -> Field {
    match kind {
        Kind::Region | Kind::Successor => {
            let is_list = constraint.is("VariadicRegion") || constraint.is("VariadicSuccessor");
            let arity = if is_list { Arity::Variadic } else { Arity::One };
            Field::new(name, kind, arity)
        }
        _ if constraint.is("TypeConstraint") => value(name, kind, constraint),
        _ => property(name, constraint),
    }
}

fn value(name: String, kind: Kind, constraint: Record<'_>) -> Field {
    let arity = if constraint.is("Variadic") {
        Arity::Variadic
    } else if constraint.is("Optional") {
        Arity::Optional
    } else {
        Arity::One
    };
    let single = match arity {
        Arity::One => constraint,
        _ => constraint.record("baseType").unwrap_or(constraint),
    };
    // MLIR leaves out the name of a dialect's type where the C++ class implies it.
    let class = single.text("cppType").trim().trim_start_matches("::");
    let is_builtin = class
        .strip_prefix("mlir::")
        .is_some_and(|rest| !rest.contains("::"));
    Field {
        parameter: type_constraint(single),
        has_own_syntax: arity != Arity::Variadic && !is_builtin,
        ..Field::new(name, kind, arity)
    }
}

fn type_constraint(constraint: Record<'_>) -> Option<String> {
    if let Some(&(_, ours)) = CONSTRAINTS
        .iter()
        .find(|(name, _)| *name == constraint.name())
    {
        return Some(ours.into());
    }
    if constraint.is("I") {
        return Some(match constraint.number("bitwidth")? {
            width @ (1 | 8 | 16 | 32 | 64) => format!("I{width}"),
            width => format!("\"i{width}\""),
        });
    }
    let is_plain_name = constraint.is("TypeDef")
        && constraint.is_empty("parameters")
        && !constraint.is_set("hasCustomAssemblyFormat")
        && constraint.text("assemblyFormat").is_empty();
    let dialect = constraint.record("dialect")?.text("name");
    match constraint.text("mnemonic") {
        mnemonic if is_plain_name && !mnemonic.is_empty() && dialect != "builtin" => {
            Some(format!("\"!{dialect}.{mnemonic}\""))
        }
        _ => None,
    }
}

fn property(name: String, declared: Record<'_>) -> Field {
    let mut base = declared;
    // A property that is no attribute may be stored in any way, or not at all.
    let mut is_optional = !declared.is("Attr");
    for _ in 0..MAX_LINKS {
        is_optional |= base.is_set("isOptional") || !base.text("defaultValue").is_empty();
        match base.record("baseAttr") {
            Some(inner) if WRAPPERS.iter().any(|class| base.is(class)) => base = inner,
            _ => break,
        }
    }
    if matches!(base.name(), "UnitAttr" | "UnitProp") {
        return Field::new(name, Kind::Property, Arity::Flag);
    }
    let known = PROPERTIES.iter().find(|(name, _)| *name == base.name());
    let keywords = keywords(base);
    let arity = if is_optional {
        Arity::Optional
    } else {
        Arity::One
    };
    Field {
        parameter: known.map(|&(_, ours)| ours.into()),
        has_own_syntax: known.is_none() && keywords.is_none(),
        keywords,
        ..Field::new(name, Kind::Property, arity)
    }
}

/// Returns the enum for an attribute that a format writes as one bare word.
fn keywords(attribute: Record<'_>) -> Option<Keywords> {
    let is_wrapped = attribute.is("EnumAttr");
    let listing = if is_wrapped {
        attribute.record("enum")?
    } else {
        attribute
    };
    let is_one_word = (listing.is("IntEnumAttr") || listing.is("IntEnum"))
        && (!is_wrapped || attribute.text("assemblyFormat").trim() == "$value");
    if !is_one_word {
        return None;
    }
    let name = attribute.name().to_owned();
    let mut declaration = format!("enum {name} {{\n");
    for case in listing.records("enumerants") {
        let word = case.text("str");
        let is_word = word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !is_word {
            return None;
        }
        let value = if is_wrapped {
            format!(
                "#{}<{} {word}>",
                attribute.record("dialect")?.text("name"),
                attribute.text("mnemonic")
            )
        } else {
            format!(
                "{} : i{}",
                case.number("value")?,
                listing.number("bitwidth")?
            )
        };
        declaration += &format!("    {word} = \"{value}\",\n");
    }
    Some(Keywords {
        name,
        declaration: declaration + "}\n",
    })
}
