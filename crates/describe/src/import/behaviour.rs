//! Imports the traits and the effects of an op.

use super::doubts;
use super::fields::{Field, name_of};
use super::records::Record;

/// MLIR's traits that mean the same here, whatever else is known of the op.
const TRAITS: &[(&str, &str)] = &[
    ("IsCommutative", "Commutative"),
    ("IsTerminator", "Terminator"),
    ("NoTerminator", "NoTerminator"),
    ("SingleBlock", "SingleBlock"),
    ("IsIsolatedFromAbove", "IsolatedFromAbove"),
    ("AffineScope", "AffineScope"),
    ("AutomaticAllocationScope", "AutomaticAllocationScope"),
];

/// The traits that other parts of the importer deal with.
const HANDLED: &[&str] = &[
    "AttrSizedOperandSegments",
    "MemoryEffectOpInterface",
    "ConditionallySpeculatable",
    "AlwaysSpeculatableImplTrait",
];

const DEFAULT_RESOURCE: &str = "DefaultResource";
const STACK_RESOURCE: &str = "AutomaticAllocationScopeResource";

/// The memory effects that TableGen lists for an op.
#[derive(Default)]
struct Effects {
    /// The name of a field, and an attribute for it.
    on_fields: Vec<(String, &'static str)>,
    reads_any_memory: bool,
    allocates_on_stack: bool,
}

pub(super) struct Behaviour {
    traits: Vec<&'static str>,
    /// The effects, or else the reason why they are not known.
    effects: Result<Effects, &'static str>,
    is_always_speculatable: bool,
}

fn last_segment(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

impl Behaviour {
    pub(super) fn read(op: Record<'_>, traits: &[Record<'_>], left_out: &mut Vec<String>) -> Self {
        let mut carried = Vec::new();
        let mut others = Vec::new();
        for known in traits.iter().filter(|known| !known.is("AllTypesMatch")) {
            let name = match known.trait_name() {
                "" => "a predicate",
                name => name,
            };
            match TRAITS.iter().find(|(theirs, _)| *theirs == name) {
                Some(&(_, ours)) if !carried.contains(&ours) => carried.push(ours),
                None if !HANDLED.contains(&name) && !others.contains(&name) => others.push(name),
                _ => {}
            }
        }
        if !others.is_empty() {
            left_out.push(format!("{}, whose meaning is C++", others.join(", ")));
        }

        let has = |name| traits.iter().any(|known| known.trait_name() == name);
        let mut is_always_speculatable = has("AlwaysSpeculatableImplTrait");
        if has("ConditionallySpeculatable") && !is_always_speculatable {
            left_out.push("when it is speculatable, which C++ decides".into());
        } else if is_always_speculatable && doubts::may_be_undefined(op) {
            left_out.push("that it is speculatable, since such an op can be undefined".into());
            is_always_speculatable = false;
        }
        let effects = if !op.is_empty("regions") {
            Err("only C++ says when, how often and on which threads its regions run")
        } else if has("IsTerminator") {
            Err("only C++ says where control goes from it")
        } else if doubts::may_be_collective(op) {
            Err("the lanes of a GPU may have to run it together")
        } else {
            effects(op, traits)
        };
        Self {
            traits: carried,
            effects,
            is_always_speculatable,
        }
    }

    /// Returns the op's clauses, and adds the effects on fields to `fields`.
    pub(super) fn clauses(
        mut self,
        fields: &mut [Field],
        left_out: &mut Vec<String>,
    ) -> Vec<String> {
        let mut clauses = Vec::new();
        let is_placed = |(name, _): &(String, _)| {
            fields
                .iter()
                .any(|field| field.is_value() && field.name == *name)
        };
        match self.effects {
            Err(reason) => left_out.push(format!("its effects, since {reason}")),
            Ok(effects) if !effects.on_fields.iter().all(is_placed) => {
                left_out.push(
                    "its effects, since one is on no operand or result of this description".into(),
                );
            }
            Ok(effects) if effects.on_fields.is_empty() && !effects.reads_any_memory => {
                let purity = if self.is_always_speculatable {
                    "Pure"
                } else {
                    "NoMemoryEffect"
                };
                self.traits.insert(0, purity);
            }
            Ok(effects) => {
                for (name, attribute) in effects.on_fields {
                    for field in fields.iter_mut().filter(|field| field.name == name) {
                        if !field.attributes.iter().any(|known| known == attribute) {
                            field.attributes.push(attribute.into());
                        }
                    }
                }
                if effects.reads_any_memory {
                    clauses.push("reads".into());
                }
                if effects.allocates_on_stack {
                    self.traits.push("StackAllocation");
                }
            }
        }
        if !self.traits.is_empty() {
            clauses.insert(0, format!("traits({})", self.traits.join(", ")));
        }
        clauses
    }
}

fn effects(op: Record<'_>, traits: &[Record<'_>]) -> Result<Effects, &'static str> {
    let mut effects = Effects::default();
    let mut is_declared = false;
    for known in traits
        .iter()
        .filter(|known| known.trait_name() == "MemoryEffectOpInterface")
    {
        if !known.is("MemoryEffects") {
            return Err("a method in C++ gives them");
        }
        is_declared = true;
        for effect in known.records("effects") {
            if last_segment(effect.text("effect")) != "Read"
                || last_segment(effect.text("resource")) != DEFAULT_RESOURCE
            {
                return Err("one has no target, and so may stand for more than a change to memory");
            }
            effects.reads_any_memory = true;
        }
    }
    for list in ["arguments", "results"] {
        for (position, entry) in op.entries(list).enumerate() {
            let decorators = entry.record.records("decorators");
            for effect in decorators.filter(|effect| effect.is("MemoryEffect")) {
                is_declared = true;
                let resource = last_segment(effect.text("resource"));
                let attributes: &[_] = match (last_segment(effect.text("effect")), list, resource) {
                    // Passes take new memory to be unwritten, which MLIR does not promise.
                    ("Allocate", "results", DEFAULT_RESOURCE | STACK_RESOURCE) => {
                        &["allocates", "writes"]
                    }
                    ("Read", "arguments", DEFAULT_RESOURCE) => &["reads"],
                    // Passes may run a plain write once in place of many times, which MLIR does not promise.
                    ("Write", "arguments", DEFAULT_RESOURCE) => &["reads", "writes"],
                    ("Free", "arguments", DEFAULT_RESOURCE) => &["frees"],
                    _ => return Err("one is on a resource, or of a kind, that has no counterpart"),
                };
                effects.allocates_on_stack |= resource == STACK_RESOURCE;
                let name = name_of(&entry, list, position);
                for &attribute in attributes {
                    effects.on_fields.push((name.clone(), attribute));
                }
            }
        }
    }
    if is_declared {
        Ok(effects)
    } else {
        Err("it declares none")
    }
}
