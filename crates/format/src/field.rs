//! What the compiler needs to know about the fields of an op.

/// What a field holds.
#[derive(Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Kind {
    Operand,
    Result,
    Property,
    Region,
    Successor,
}

/// How many items a field holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Arity {
    /// Exactly one.
    One,
    /// None or one.
    Optional,
    /// Any number.
    Variadic,
    /// A property that is either present or absent, and holds nothing.
    Flag,
}

/// How a type follows from another field, its *source*, which each variant names.
#[derive(Clone)]
pub enum Rule {
    /// The type is the source's.
    Same(String),
    /// The types are the source's, one for one.
    SameEach(String),
    /// The type is computed from the source.
    Derived(String),
}

impl Rule {
    /// Returns the name of the source.
    pub fn source(&self) -> &str {
        let (Self::Same(source) | Self::SameEach(source) | Self::Derived(source)) = self;
        source
    }
}

/// One named argument of a region, or one named list of arguments.
#[derive(Clone)]
pub struct Argument {
    /// The name that follows `$`.
    pub name: String,
    /// How the argument's type follows from a field, unless the type is fixed.
    pub rule: Option<Rule>,
}

/// One field of an op.
#[derive(Clone)]
pub struct Field {
    /// The name that follows `$`.
    pub name: String,
    /// What the field holds.
    pub kind: Kind,
    /// How many items the field holds.
    pub arity: Arity,
    /// The field's position among those of its kind, in the op's schema.
    pub index: u8,
    /// Whether the field is a property that has a value even when none is given.
    pub has_default: bool,
    /// Whether the field's constraint allows one type only.
    pub has_fixed_type: bool,
    /// How the field's type follows from another field.
    pub rule: Option<Rule>,
    /// The arguments that a region declares.
    pub arguments: Vec<Argument>,
}

impl Field {
    /// Whether the field is an operand or a result.
    pub fn is_value(&self) -> bool {
        matches!(self.kind, Kind::Operand | Kind::Result)
    }

    /// Whether the field holds exactly one item, and has no default.
    pub fn is_required(&self) -> bool {
        self.arity == Arity::One && !self.has_default
    }

    /// Whether the parser knows how many values the field has. Operands are counted as they are
    /// read, but a list of results takes its length from another list.
    pub fn has_known_length(&self) -> bool {
        self.kind == Kind::Operand || self.arity == Arity::One
    }
}

/// All the fields of an op, in the order of their declaration.
#[derive(Clone, Default)]
pub struct Fields(pub Vec<Field>);

impl Fields {
    /// Returns the fields of one kind.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Field> {
        self.0.iter().filter(move |field| field.kind == kind)
    }

    /// Returns the operand fields, and then the result fields.
    pub fn values(&self) -> impl Iterator<Item = &Field> {
        self.of_kind(Kind::Operand)
            .chain(self.of_kind(Kind::Result))
    }

    /// Returns the *slot* of an operand or result field: its position in [`Self::values`].
    pub fn slot(&self, field: &Field) -> u8 {
        match field.kind {
            Kind::Result => self.of_kind(Kind::Operand).count() as u8 + field.index,
            _ => field.index,
        }
    }

    /// Returns the field called `name`.
    pub fn named(&self, name: &str) -> Option<&Field> {
        self.0.iter().find(|field| field.name == name)
    }
}
