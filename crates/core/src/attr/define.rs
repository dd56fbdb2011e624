//! Types and attributes of a dialect, defined by listing their parameters.

use crate::schema::PropertyDefinition;
use crate::text::{Parser, Printer};
use crate::{Attr, Diagnostic, Result};

/// Defines a family of types, written `!dialect.mnemonic<first, second>`. Each parameter is an
/// [`AttrValue`](crate::AttrValue).
///
/// The struct converts into a [`Type`](crate::Type), and is a constraint for operands and results.
/// An optional `where` gives a rule that the parser checks, and the message for a type that breaks
/// it.
///
/// ```
/// use hir_core::{Context, Module, Type};
///
/// hir_core::define_type! {
///     /// A number with a fixed point.
///     pub struct Fixed = "dsp.fixed" {
///         /// What holds its bits.
///         storage: Type,
///         /// How many of them follow the point.
///         fraction: i64,
///     } where |fixed| fixed.storage.is_integer(), "its storage must be an integer"
/// }
///
/// let ty = Type::from(Fixed { storage: Type::I16, fraction: 8 });
/// assert_eq!(ty.to_string(), "!dsp.fixed<i16, 8>");
/// assert_eq!(Fixed::of(ty).unwrap().fraction, 8);
///
/// let context = Context::new(&[|registry| registry.add_type(Fixed::DEFINITION)]);
/// assert!(Module::parse(&context, "%0 = unrealized_conversion_cast to !dsp.fixed<i16, 8>").is_ok());
/// assert!(Module::parse(&context, "%0 = unrealized_conversion_cast to !dsp.fixed<f16, 8>").is_err());
/// ```
#[macro_export]
macro_rules! define_type {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident = $text:literal $($rest:tt)*) => {
        $crate::define_parameters!($(#[$meta])* $visibility struct $name $text $($rest)*);

        impl $name {
            /// Returns the parameters of `ty`, if it is of this family.
            pub fn of(ty: $crate::Type) -> Option<Self> {
                Self::from_parameters(Self::DEFINITION.of_type(ty)?)
            }
        }

        impl $crate::types::TypeFamily for $name {
            fn parameters_of(ty: $crate::Type) -> Option<Self> {
                Self::of(ty)
            }
        }

        impl From<$name> for $crate::Type {
            fn from(member: $name) -> Self {
                $name::DEFINITION.ty(&member.into_parameters())
            }
        }

        impl $crate::constraint::TypeConstraint for $name {
            const DESCRIPTION: &'static str = concat!("a !", $text);
            const LAZY: Option<fn() -> $crate::Type> = match Self::PARAMETER_NAMES {
                [] => Some(|| Self::DEFINITION.ty(&[])),
                _ => None,
            };

            fn allows(ty: $crate::Type) -> bool {
                Self::DEFINITION.of_type(ty).is_some()
            }
        }
    };
}

/// Defines a family of attributes, written `#dialect.mnemonic<first, second>`. It takes the same
/// input as [`define_type!`](crate::define_type). The struct is an [`AttrValue`](crate::AttrValue),
/// and so can be a `Property`.
///
/// ```
/// use hir_core::AttrValue;
///
/// hir_core::define_attribute! {
///     /// The samples that a filter looks at.
///     pub struct Window = "dsp.window" {
///         /// How many there are.
///         length: i64,
///         /// Whether the newest is the last.
///         causal: bool,
///     }
/// }
///
/// let attr = Window { length: 16, causal: true }.to_attr();
/// assert_eq!(attr.to_string(), "#dsp.window<16, true>");
/// assert_eq!(attr.to::<Window>().unwrap().length, 16);
/// ```
#[macro_export]
macro_rules! define_attribute {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident = $text:literal $($rest:tt)*) => {
        $crate::define_parameters!($(#[$meta])* $visibility struct $name $text $($rest)*);

        impl $crate::AttrValue for $name {
            const DESCRIPTION: &'static str = concat!("a #", $text);

            fn from_attr(attr: $crate::Attr) -> Option<Self> {
                Self::from_parameters(Self::DEFINITION.of_attribute(attr)?)
            }

            fn to_attr(self) -> $crate::Attr {
                Self::DEFINITION.attribute(&self.into_parameters())
            }
        }
    };
}

/// Generates the part that `define_type!` and `define_attribute!` share: the struct and its
/// definition.
#[doc(hidden)]
#[macro_export]
macro_rules! define_parameters {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident $text:literal {
        $($(#[$docs:meta])* $field:ident: $ty:ty),* $(,)?
    } $(where $rule:expr, $explanation:literal)?) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        $visibility struct $name {
            $($(#[$docs])* pub $field: $ty),*
        }

        impl $name {
            /// The definition to give to the registry.
            pub const DEFINITION: &'static $crate::attr::Definition = {
                use $crate::schema::{Presence, PropertyDefinition};
                const PARAMETERS: &[PropertyDefinition] =
                    &[$(PropertyDefinition::of::<$ty>(stringify!($field), Presence::Required)),*];
                static DEFINITION: $crate::attr::Definition = $crate::attr::Definition {
                    name: $text,
                    parse: |parser| {
                        let _start = parser.location();
                        let values = $crate::attr::parse_parameters(parser, PARAMETERS)?;
                        $(
                            let rule: fn($name) -> bool = $rule;
                            if !$name::from_parameters(&values).is_some_and(rule) {
                                let message = concat!("this is no '", $text, "': ", $explanation);
                                return Err($crate::Diagnostic::error(_start, message));
                            }
                        )?
                        Ok(values)
                    },
                    print: |printer, values| $crate::attr::print_parameters(printer, PARAMETERS, values),
                    interfaces: {
                        #[allow(unused_imports)]
                        use $crate::types::Lacks as _;
                        type Probe = $crate::types::TypeProbe<$name>;
                        $crate::types::TypeInterfaces {
                            width: Probe::WIDTH,
                            storage: Probe::STORAGE,
                            example: Probe::EXAMPLE,
                            description: None,
                        }
                    },
                };
                &DEFINITION
            };

            /// The names of the parameters, in order.
            pub const PARAMETER_NAMES: &'static [&'static str] = &[$(stringify!($field)),*];

            fn from_parameters(parameters: &[$crate::Attr]) -> Option<Self> {
                let &[$($field),*] = parameters else { return None };
                Some(Self { $($field: $field.to()?),* })
            }

            fn into_parameters(self) -> Vec<$crate::Attr> {
                vec![$($crate::AttrValue::to_attr(self.$field)),*]
            }
        }
    };
}

/// Reads `<first, second>`, or nothing for a family without parameters.
///
/// # Errors
///
/// If the syntax is wrong, or a parameter is of the wrong kind.
pub fn parse_parameters(
    parser: &mut Parser<'_>,
    parameters: &[PropertyDefinition],
) -> Result<Vec<Attr>> {
    let mut values = Vec::new();
    for PropertyDefinition {
        name,
        description,
        allows,
        parse,
        ..
    } in parameters
    {
        parser.expect(if values.is_empty() { "<" } else { "," })?;
        let location = parser.location();
        let value = parse(parser)?;
        if !allows(value) {
            return Err(Diagnostic::error(
                location,
                format_args!("'{name}' must be {description}, not {value}"),
            ));
        }
        values.push(value);
    }
    if !values.is_empty() {
        parser.expect(">")?;
    }
    Ok(values)
}

/// Prints what [`parse_parameters`] reads.
pub fn print_parameters(
    printer: &mut Printer<'_>,
    parameters: &[PropertyDefinition],
    values: &[Attr],
) {
    for (position, (parameter, &value)) in parameters.iter().zip(values).enumerate() {
        printer.text(if position == 0 { "<" } else { ", " });
        (parameter.print)(value, printer);
    }
    if !values.is_empty() {
        printer.text(">");
    }
}
