//! Types and attributes that dialects add.

use std::hash::{Hash, Hasher};

use crate::intern::leak;
use crate::text::{Parser, Printer};
use crate::types::TypeInterfaces;
use crate::{Attr, AttrKind, Name, Result, Type, TypeKind};

/// A family of types or of attributes, each member of which is a list of parameters.
///
/// [`define_type!`](crate::define_type) and [`define_attribute!`](crate::define_attribute) make a
/// definition. For syntax of your own, write a definition in a `static`. Either way, give it to
/// [`Registry::add_type`](crate::Registry::add_type) or
/// [`Registry::add_attribute`](crate::Registry::add_attribute).
#[derive(Debug)]
pub struct Definition {
    /// The family's name, as `dialect.mnemonic`.
    pub name: &'static str,
    /// Reads what follows the name.
    pub parse: fn(&mut Parser<'_>) -> Result<Vec<Attr>>,
    /// Prints what follows the name.
    pub print: fn(&mut Printer<'_>, &[Attr]),
    /// What a family of types says about itself. Attributes have [`TypeInterfaces::NONE`].
    pub interfaces: TypeInterfaces,
}

impl Definition {
    pub(crate) fn parse_parameters(&self, parser: &mut Parser<'_>) -> Result<Vec<Attr>> {
        match self.interfaces.description {
            Some(description) => description.parse(parser),
            None => (self.parse)(parser),
        }
    }

    pub(crate) fn print_parameters(&self, printer: &mut Printer<'_>, parameters: &[Attr]) {
        match self.interfaces.description {
            Some(description) => description.print(printer, parameters),
            None => (self.print)(printer, parameters),
        }
    }

    /// Returns the attribute with these parameters.
    pub fn attribute(&'static self, parameters: &[Attr]) -> Attr {
        Attr::new(AttrKind::Dialect(Parametric {
            definition: self,
            parameters,
        }))
    }

    /// Returns the type with these parameters.
    pub fn ty(&'static self, parameters: &[Attr]) -> Type {
        Type::new(TypeKind::Dialect(Parametric {
            definition: self,
            parameters,
        }))
    }

    /// Returns the parameters of `attr`, if it is of this family.
    pub fn of_attribute(&self, attr: Attr) -> Option<&'static [Attr]> {
        match attr.kind() {
            AttrKind::Dialect(member) if member.definition == self => Some(member.parameters),
            _ => None,
        }
    }

    /// Returns the parameters of `ty`, if it is of this family.
    pub fn of_type(&self, ty: Type) -> Option<&'static [Attr]> {
        match ty.kind() {
            TypeKind::Dialect(member) if member.definition == self => Some(member.parameters),
            _ => None,
        }
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Definition {}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// One member of a [`Definition`]'s family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parametric<'a> {
    /// The family.
    pub definition: &'static Definition,
    /// The parameters, which tell this member from the others.
    pub parameters: &'a [Attr],
}

impl Parametric<'_> {
    pub(crate) fn leak(self) -> Parametric<'static> {
        Parametric {
            definition: self.definition,
            parameters: leak(self.parameters),
        }
    }

    pub(crate) fn may_print_alias(self) -> bool {
        self.parameters
            .iter()
            .any(|parameter| parameter.may_print_alias())
    }
}

/// A type or an attribute of a dialect that is not registered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opaque {
    /// The dialect's name.
    pub dialect: Name,
    /// The text after the dialect's name.
    pub body: Name,
}
