//! The Rust types that a property can have.

use crate::affine::{AffineMap, AffineSet};
use crate::text::{Brackets, Parser, Printer};
use crate::{Attr, AttrKind, Name, Result, Type};

/// A Rust value that is stored as an attribute: the `T` of `Property<T>`.
pub trait AttrValue: Sized {
    /// Describes the accepted attributes in errors, by finishing the sentence "it must be ...".
    const DESCRIPTION: &'static str;

    /// Returns the value that `attr` stands for, if it is of the right kind.
    fn from_attr(attr: Attr) -> Option<Self>;

    /// Returns the attribute that stands for this value.
    fn to_attr(self) -> Attr;

    /// Reads the property where an op's format names it. That syntax may be shorter than the one in
    /// a dictionary.
    ///
    /// # Errors
    ///
    /// If the text is not in that syntax.
    fn parse(parser: &mut Parser<'_>) -> Result<Attr> {
        parser.attribute()
    }

    /// Prints what [`Self::parse`] reads.
    fn print(attr: Attr, printer: &mut Printer<'_>) {
        printer.attribute(attr);
    }

    /// Whether the next token begins such a property. An optional group that starts with the
    /// property asks this.
    fn is_next(parser: &Parser<'_>) -> bool {
        parser.is_at_attribute()
    }
}

/// The unit attribute, whose presence is all that it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit;

/// Any attribute that has a type, as a constant's value does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypedAttr(pub Attr);

/// An integer of type `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexValue(pub i64);

/// The name that an op defines: a string, which a format writes as `@name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolName(pub Name);

/// A reference to a symbol of the nearest table: `@name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolRef(pub Name);

/// `array<i32: ...>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct I32Array<'a>(pub &'a [i64]);

/// `array<i64: ...>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct I64Array<'a>(pub &'a [i64]);

/// Implements [`AttrValue`] for each entry. An entry has the Rust type and its description, a match
/// arm that reads the value, a closure that makes the attribute, and any methods for its syntax.
macro_rules! attr_values {
    ($($ty:ty, $description:literal, $kind:pat $(if $guard:expr)? => $value:expr, |$this:pat_param| $attr:expr,
       {$($syntax:item)*})*) => {$(
        impl<'a> AttrValue for $ty {
            const DESCRIPTION: &'static str = $description;

            #[inline]
            fn from_attr(attr: Attr) -> Option<Self> {
                match attr.kind() {
                    $kind $(if $guard)? => Some($value),
                    _ => None,
                }
            }

            fn to_attr(self) -> Attr {
                let $this = self;
                $attr
            }

            $($syntax)*
        }
    )*};
}

/// Defines the syntax of an integer or a string whose type is implied.
macro_rules! without_type {
    ($ty:expr) => {
        fn parse(parser: &mut Parser<'_>) -> Result<Attr> {
            parser.attribute_of_type($ty)
        }

        fn print(attr: Attr, printer: &mut Printer<'_>) {
            printer.attribute_without_type(attr);
        }
    };
}

/// Reads an element of a dense array of `i32` or `i64`.
fn parse_word(parser: &mut Parser<'_>, ty: Type) -> Result<i64> {
    let location = parser.location();
    let word = parser.integer()?;
    if ty == Type::I32 && i32::try_from(word).is_err() {
        parser.warn(crate::Diagnostic::error(
            location,
            "this integer does not fit i32, so the nearest that does is taken",
        ));
        return Ok(word.clamp(i32::MIN.into(), i32::MAX.into()));
    }
    Ok(word)
}

/// Defines the syntax of a dense array whose element type is implied.
macro_rules! bare_array {
    ($ty:expr) => {
        fn parse(parser: &mut Parser<'_>) -> Result<Attr> {
            let words = parser.list(Brackets::Square, |parser| parse_word(parser, $ty))?;
            Ok(Attr::new(AttrKind::DenseArray {
                element: $ty,
                words: &words,
            }))
        }

        fn print(attr: Attr, printer: &mut Printer<'_>) {
            let AttrKind::DenseArray { words, .. } = attr.kind() else {
                return;
            };
            printer
                .text("[")
                .list(words, |printer, word| printer.integer(*word))
                .text("]");
        }
    };
}

attr_values! {
    Unit, "a unit attribute",
    AttrKind::Unit => Unit,
    |_| Attr::new(AttrKind::Unit), {}

    bool, "true or false",
    AttrKind::Integer(Type::I1, value) => !value.is_zero(),
    |value| Attr::integer(Type::I1, value.into()), {}

    i64, "an i64",
    AttrKind::Integer(Type::I64, value) => value.to_i64()?,
    |value| Attr::integer(Type::I64, value), { without_type!(Type::I64); }

    i32, "an i32",
    AttrKind::Integer(Type::I32, value) => value.to_i64()? as i32,
    |value| Attr::integer(Type::I32, value.into()), { without_type!(Type::I32); }

    IndexValue, "an index",
    AttrKind::Integer(Type::INDEX, value) => Self(value.to_i64()?),
    |Self(value)| Attr::integer(Type::INDEX, value), { without_type!(Type::INDEX); }

    Name, "a string",
    AttrKind::String(text, _) => text,
    |text| Attr::string(text), { without_type!(Type::NONE); }

    Type, "a type",
    AttrKind::Type(ty) => ty,
    |ty| Attr::new(AttrKind::Type(ty)), {}

    &'a [Attr], "an array",
    AttrKind::Array(items) => items,
    |items| Attr::array(items), {}

    AffineMap<'a>, "an affine map",
    AttrKind::AffineMap(map) => map,
    |map| Attr::new(AttrKind::AffineMap(map)), {}

    AffineSet<'a>, "an affine set",
    AttrKind::AffineSet(set) => set,
    |set| Attr::new(AttrKind::AffineSet(set)), {}

    I32Array<'a>, "an array<i32>",
    AttrKind::DenseArray { element: Type::I32, words } => Self(words),
    |Self(words)| Attr::new(AttrKind::DenseArray { element: Type::I32, words }),
    { bare_array!(Type::I32); }

    I64Array<'a>, "an array<i64>",
    AttrKind::DenseArray { element: Type::I64, words } => Self(words),
    |Self(words)| Attr::new(AttrKind::DenseArray { element: Type::I64, words }),
    { bare_array!(Type::I64); }

    SymbolRef, "a symbol such as @name",
    AttrKind::SymbolRef(&[name]) => Self(name),
    |Self(name)| Attr::new(AttrKind::SymbolRef(&[name])), {}

    SymbolName, "a string",
    AttrKind::String(name, _) => Self(name),
    |Self(name)| Attr::string(name), {
        fn parse(parser: &mut Parser<'_>) -> Result<Attr> {
            parser.symbol_name().map(Attr::string)
        }

        fn print(attr: Attr, printer: &mut Printer<'_>) {
            if let Some(name) = attr.to() {
                printer.symbol_name(name);
            }
        }

        fn is_next(parser: &Parser<'_>) -> bool {
            parser.is_at_symbol()
        }
    }
}

impl AttrValue for Attr {
    const DESCRIPTION: &'static str = "any attribute";

    fn from_attr(attr: Attr) -> Option<Self> {
        Some(attr)
    }

    fn to_attr(self) -> Attr {
        self
    }
}

impl AttrValue for TypedAttr {
    const DESCRIPTION: &'static str = "an attribute with a type";

    #[inline]
    fn from_attr(attr: Attr) -> Option<Self> {
        attr.ty().map(|_| Self(attr))
    }

    fn to_attr(self) -> Attr {
        self.0
    }
}
