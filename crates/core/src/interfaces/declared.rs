//! Reads LLVM's attributes for the effects of a function that is only declared.

use super::Function;
use crate::attr::Unit;
use crate::{Attr, AttrKind, Ir, Name};

/// What a function may do to one kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permission {
    /// The function may read the memory.
    pub reads: bool,
    /// The function may write the memory.
    pub writes: bool,
}

impl Permission {
    const NONE: Self = Self::new(false, false);
    const ALL: Self = Self::new(true, true);

    const fn new(reads: bool, writes: bool) -> Self {
        Self { reads, writes }
    }

    /// Reads one of the keywords of `#llvm.memory_effects`.
    fn from_keyword(keyword: &str) -> Self {
        match keyword {
            "none" => Self::NONE,
            "read" => Self::new(true, false),
            "write" => Self::new(false, true),
            _ => Self::ALL,
        }
    }

    /// Returns what `self` still allows, given the flags among `attributes`.
    fn narrowed_by(self, attributes: &[(Name, Attr)]) -> Self {
        let has = |flag| has_llvm_flag(attributes, flag);
        Self {
            reads: self.reads && !has("readnone") && !has("writeonly"),
            writes: self.writes && !has("readnone") && !has("readonly"),
        }
    }
}

/// All that a declared function may do. It writes no memory but that of its arguments.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeclaredEffects {
    /// What the function may do to the buffer behind each argument.
    pub arguments: Vec<Permission>,
    /// Whether the function may read any other memory.
    pub reads_other_memory: bool,
    /// Whether the function is sure to return to its caller.
    pub returns: bool,
}

/// Whether an attribute with this value sets its flag. A value such as `false` does not.
pub(super) fn sets_flag(value: Attr) -> bool {
    value.to::<Unit>().is_some() || value.to() == Some(true)
}

/// Whether `attributes` set one of LLVM's flags: by itself, after `llvm.`, or in a `passthrough`
/// list. Underscores do not count, so `will_return` is `willreturn`.
pub fn has_llvm_flag(attributes: &[(Name, Attr)], flag: &str) -> bool {
    attributes.iter().any(|&(name, value)| {
        let name = name.text();
        let name = name.strip_prefix("llvm.").unwrap_or(&name);
        if name == "passthrough" {
            let items = value.to::<&[Attr]>().unwrap_or_default();
            return items
                .iter()
                .any(|item| item.to::<Name>().is_some_and(|item| item == flag));
        }
        name.chars()
            .filter(|&letter| letter != '_')
            .eq(flag.chars())
            && sets_flag(value)
    })
}

/// What a function may do to the memory of its arguments, and to all other memory.
struct Permissions {
    arguments: Permission,
    other: Permission,
}

/// Reads `#llvm.memory_effects<other = read, argMem = none, ..>`.
fn parse_memory_effects(attribute: Attr) -> Option<Permissions> {
    let AttrKind::Opaque(opaque, _) = attribute.kind() else {
        return None;
    };
    if opaque.dialect != "llvm" {
        return None;
    }
    let body = opaque.body.text();
    let fields = body.strip_prefix("memory_effects<")?.strip_suffix('>')?;
    let mut arguments = None;
    let mut other = Permission::NONE;
    for field in fields.split(',') {
        let (kind, keyword) = field.split_once('=')?;
        let permission = Permission::from_keyword(keyword.trim());
        if kind.trim() == "argMem" {
            arguments = Some(permission);
        } else {
            other.reads |= permission.reads;
            other.writes |= permission.writes;
        }
    }
    if !fields.contains("other") || !fields.contains("inaccessibleMem") {
        return None;
    }
    Some(Permissions {
        arguments: arguments?,
        other,
    })
}

impl Function {
    /// Returns what the function's attributes say that it may do. `None` means that it may write
    /// memory other than that of its arguments, and so may do anything.
    pub fn declared_effects(self, ir: &Ir) -> Option<DeclaredEffects> {
        let (op, arena) = self.resolve(ir);
        let attributes = op.attributes(arena);
        let stated = ["memory_effects", "llvm.memory_effects"]
            .iter()
            .find_map(|name| parse_memory_effects(op.attribute(arena, name)?));
        let mut allowed = stated.unwrap_or(Permissions {
            arguments: Permission::ALL,
            other: Permission::ALL,
        });
        if has_llvm_flag(attributes, "argmemonly") {
            allowed.other = Permission::NONE;
        }
        let other = allowed.other.narrowed_by(attributes);
        if other.writes {
            return None;
        }

        let of_arguments = allowed.arguments.narrowed_by(attributes);
        let mut arguments = Vec::new();
        for (position, ty) in self.signature(ir).inputs.iter().enumerate() {
            let own = self
                .argument_attributes(ir, position)
                .and_then(Attr::as_dictionary);
            let permission = of_arguments.narrowed_by(own.unwrap_or_default());
            let is_flat = ty
                .as_reference()
                .is_some_and(|to| to.element.is_plain_data());
            if ty.is_plain_data() {
                arguments.push(Permission::NONE);
            } else if is_flat || permission == Permission::NONE {
                arguments.push(permission);
            } else {
                // Nothing says which memory such a value leads to.
                return None;
            }
        }
        Some(DeclaredEffects {
            arguments,
            reads_other_memory: other.reads,
            returns: has_llvm_flag(attributes, "willreturn")
                && has_llvm_flag(attributes, "nounwind"),
        })
    }
}
