//! Properties that are written as keywords: one of several, or a set of them.

use smallvec::SmallVec;

use crate::Result;
use crate::text::{Parser, Printer};

/// Defines an enum for use as a property. A format writes it as a keyword, and it is stored as its
/// position, in an integer attribute of the given type.
///
/// ```
/// hir_core::keyword_enum! {
///     /// Which way a loop counts.
///     pub enum Direction: hir_core::Type::I32 { Up = "up", Down = "down" }
/// }
/// assert_eq!(Direction::Down.keyword(), "down");
/// ```
#[macro_export]
macro_rules! keyword_enum {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident: $ty:path { $($variant:ident = $keyword:literal),* $(,)? }) => {
        $crate::keyword_variants!($(#[$meta])* $visibility enum $name { $($variant = $keyword),* });

        impl $crate::AttrValue for $name {
            const DESCRIPTION: &'static str = concat!("the number of one of" $(, " ", $keyword)*);

            #[inline]
            fn from_attr(attr: $crate::Attr) -> Option<Self> {
                let $crate::AttrKind::Integer($ty, position) = attr.kind() else { return None };
                Self::ALL.get(usize::try_from(position.to_i64()?).ok()?).copied()
            }

            fn to_attr(self) -> $crate::Attr {
                static ALL: ::std::sync::LazyLock<Vec<$crate::Attr>> = ::std::sync::LazyLock::new(|| {
                    (0..$name::ALL.len() as i64).map(|position| $crate::Attr::integer($ty, position)).collect()
                });
                ALL[self as usize]
            }

            fn parse(parser: &mut $crate::text::Parser<'_>) -> $crate::Result<$crate::Attr> {
                let position = parser.quotable_one_of(Self::KEYWORDS)?;
                Ok(Self::ALL[position].to_attr())
            }

            fn print(attr: $crate::Attr, printer: &mut $crate::text::Printer<'_>) {
                printer.text(Self::from_attr(attr).map_or("", Self::keyword));
            }

            fn is_next(parser: &$crate::text::Parser<'_>) -> bool {
                parser.is_at_one_of(Self::KEYWORDS)
            }
        }
    };
}

/// Defines an enum that is stored as an attribute of a dialect, written `#dialect.mnemonic<keyword>`,
/// or `<keyword>` in a format.
///
/// Register `Name::DEFINITION` with [`Registry::add_attribute`](crate::Registry::add_attribute).
///
/// ```
/// use hir_core::AttrValue;
///
/// hir_core::keyword_attribute! {
///     /// Which frequencies a filter keeps.
///     pub enum Band: "dsp.band" { Low = "low", High = "high" }
/// }
/// assert_eq!(Band::High.to_attr().to_string(), "#dsp.band<high>");
/// assert_eq!(Band::High.to_attr().to(), Some(Band::High));
/// ```
#[macro_export]
macro_rules! keyword_attribute {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident: $mnemonic:literal { $($variant:ident = $keyword:literal),* $(,)? }) => {
        $crate::keyword_variants!($(#[$meta])* $visibility enum $name { $($variant = $keyword),* });

        const _: () = {
            static DEFINITION: $crate::attr::Definition = $crate::attr::Definition {
                interfaces: $crate::types::TypeInterfaces::NONE,
                name: $mnemonic,
                parse: |parser| {
                    parser.expect("<")?;
                    let position = parser.quotable_one_of($name::KEYWORDS)?;
                    parser.expect(">")?;
                    Ok(vec![$crate::AttrValue::to_attr(position as i32)])
                },
                print: |printer, parameters| {
                    // `parse` stores the position as one `i32`.
                    let position = parameters[0].to::<i32>().unwrap_or_default();
                    printer.text("<").text($name::KEYWORDS[position as usize]).text(">");
                },
            };

            impl $name {
                /// The definition of the attribute that stores the enum.
                pub const DEFINITION: &'static $crate::attr::Definition = &DEFINITION;
            }

            impl $crate::AttrValue for $name {
                const DESCRIPTION: &'static str = concat!("#", $mnemonic, "<...>");

                fn from_attr(attr: $crate::Attr) -> Option<Self> {
                    let position = DEFINITION.of_attribute(attr)?[0].to::<i32>()?;
                    Self::ALL.get(position as usize).copied()
                }

                fn to_attr(self) -> $crate::Attr {
                    DEFINITION.attribute(&[$crate::AttrValue::to_attr(self as i32)])
                }

                fn parse(parser: &mut $crate::text::Parser<'_>) -> $crate::Result<$crate::Attr> {
                    if !parser.is_at("<") {
                        return parser.attribute();
                    }
                    let parameters = (DEFINITION.parse)(parser)?;
                    Ok(DEFINITION.attribute(&parameters))
                }

                fn print(attr: $crate::Attr, printer: &mut $crate::text::Printer<'_>) {
                    if let Some(parameters) = DEFINITION.of_attribute(attr) {
                        (DEFINITION.print)(printer, parameters);
                    }
                }
            }
        };
    };
}

/// Generates the part that `keyword_enum!` and `keyword_attribute!` share: the enum and its keywords.
#[doc(hidden)]
#[macro_export]
macro_rules! keyword_variants {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident { $($variant:ident = $keyword:literal),* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $visibility enum $name { $(#[doc = concat!("`", $keyword, "`")] $variant),* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            /// The keyword of every variant, in order.
            pub const KEYWORDS: &[&str] = &[$($keyword),*];

            /// Returns the variant's keyword.
            pub fn keyword(self) -> &'static str {
                Self::KEYWORDS[self as usize]
            }
        }
    };
}

/// Defines a set of flags for use as a property, written `#dialect.mnemonic<a, b>`, or `<a, b>` in
/// a format.
///
/// The empty set is written `none`. A keyword that stands for several bits goes before those bits.
/// Register `Name::DEFINITION` with [`Registry::add_attribute`](crate::Registry::add_attribute).
#[macro_export]
macro_rules! keyword_flags {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident: $mnemonic:literal, separator $separator:literal {
        $($flag:ident = $keyword:literal $bits:literal),* $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        $visibility struct $name(u32);

        const _: () = {
            const FLAGS: &[(&str, u32)] = &[$(($keyword, $bits)),*];

            static DEFINITION: $crate::attr::Definition = $crate::attr::Definition {
                interfaces: $crate::types::TypeInterfaces::NONE,
                name: $mnemonic,
                parse: |parser| {
                    let bits = $crate::attr::parse_flags(parser, FLAGS)?;
                    Ok(vec![$crate::AttrValue::to_attr(bits as i32)])
                },
                print: |printer, parameters| {
                    // `parse` stores the flags as one `i32`.
                    let bits = parameters[0].to::<i32>().unwrap_or_default();
                    $crate::attr::print_flags(printer, bits as u32, FLAGS, $separator);
                },
            };

            impl $name {
                $(#[doc = concat!("`", $keyword, "`")] pub const $flag: Self = Self($bits);)*

                /// The definition of the attribute that stores the flags.
                pub const DEFINITION: &'static $crate::attr::Definition = &DEFINITION;

                /// Whether every flag of `other` is set.
                pub fn contains(self, other: Self) -> bool {
                    self.0 & other.0 == other.0
                }
            }

            impl ::core::ops::BitOr for $name {
                type Output = Self;

                fn bitor(self, other: Self) -> Self {
                    Self(self.0 | other.0)
                }
            }

            impl $crate::AttrValue for $name {
                const DESCRIPTION: &'static str = concat!("#", $mnemonic, "<...>");

                fn from_attr(attr: $crate::Attr) -> Option<Self> {
                    Some(Self(DEFINITION.of_attribute(attr)?[0].to::<i32>()? as u32))
                }

                fn to_attr(self) -> $crate::Attr {
                    DEFINITION.attribute(&[$crate::AttrValue::to_attr(self.0 as i32)])
                }

                fn parse(parser: &mut $crate::text::Parser<'_>) -> $crate::Result<$crate::Attr> {
                    if !parser.is_at("<") {
                        return parser.attribute();
                    }
                    let parameters = (DEFINITION.parse)(parser)?;
                    Ok(DEFINITION.attribute(&parameters))
                }

                fn print(attr: $crate::Attr, printer: &mut $crate::text::Printer<'_>) {
                    let Self(bits) = Self::from_attr(attr).unwrap_or_default();
                    $crate::attr::print_flags(printer, bits, FLAGS, $separator);
                }
            }
        };
    };
}

/// Reads `<a, b>`, and returns the union of the named flags' bits.
///
/// # Errors
///
/// If the syntax is wrong, or a keyword is neither in `flags` nor `none`.
pub fn parse_flags(parser: &mut Parser<'_>, flags: &[(&str, u32)]) -> Result<u32> {
    let keywords: SmallVec<[_; 12]> = flags
        .iter()
        .map(|(keyword, _)| *keyword)
        .chain(["none"])
        .collect();
    let mut all = 0;
    parser.expect("<")?;
    parser.separated(|parser| {
        if let Some((_, bits)) = flags.get(parser.quotable_one_of(&keywords)?) {
            all |= bits;
        }
        Ok(())
    })?;
    parser.expect(">")?;
    Ok(all)
}

/// Prints the flags that are set in `bits` as `<a, b>`.
pub fn print_flags(
    printer: &mut Printer<'_>,
    mut bits: u32,
    flags: &[(&str, u32)],
    separator: &str,
) {
    printer.text(if bits == 0 { "<none" } else { "<" });
    for (keyword, flag) in flags {
        if bits & flag == *flag {
            bits &= !flag;
            printer.text(keyword);
            if bits != 0 {
                printer.text(separator);
            }
        }
    }
    printer.text(">");
}
