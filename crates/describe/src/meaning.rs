//! What the clauses of a description say that an op does.

mod loops;
mod roles;
mod traits;

use hir_core::interfaces::EffectKind;
use hir_core::schema::TraitDefinition;
use hir_core::traits::{NoMemoryEffect, Opaque, Terminator};
use hir_core::{Diagnostic, Location, Result};
use hir_format::{Arity, Field, Kind};

pub(crate) use loops::LoopPlan;
pub(crate) use roles::{AccessPlan, Formula, Role, Target, View};

use crate::op::{Families, Family};
use crate::syntax::{Part, Term};

pub(crate) const EFFECTS: &[(&str, EffectKind)] = &[
    ("reads", EffectKind::Read),
    ("writes", EffectKind::Write),
    ("allocates", EffectKind::Allocate),
    ("frees", EffectKind::Free),
    ("aborts", EffectKind::Abort),
];

/// One effect, on the values of a slot or else on any memory.
#[derive(Clone, Copy)]
pub(crate) struct Effect {
    pub kind: EffectKind,
    pub slot: Option<u8>,
}

/// All that one case says of its ops.
#[derive(Default)]
pub(crate) struct Meaning {
    pub traits: Vec<TraitDefinition>,
    pub terminator: Option<&'static Family>,
    /// The names of the ops that the op may stand in. Without any, it may stand anywhere.
    pub parents: Vec<String>,
    pub effects: Vec<Effect>,
    pub role: Option<Role>,
    /// The clause that gives the role.
    role_location: Option<Location>,
    /// Whether nothing says what the op does.
    pub is_opaque: bool,
}

impl Meaning {
    /// Whether some effect is on no field, so that the schema cannot hold the effects.
    pub(crate) fn needs_effect_interface(&self) -> bool {
        self.effects.iter().any(|effect| effect.slot.is_none())
    }

    /// Returns the effects that the schema holds for a slot.
    pub(crate) fn field_effects(&self, slot: u8) -> Vec<EffectKind> {
        if self.needs_effect_interface() {
            return Vec::new();
        }
        let on_slot = self
            .effects
            .iter()
            .filter(|effect| effect.slot == Some(slot));
        on_slot.map(|effect| effect.kind).collect()
    }

    /// Checks what the role needs of other ops, once all of them have been read.
    pub(crate) fn check_partners(&self) -> Result<()> {
        let (Some(role), Some(location)) = (&self.role, self.role_location) else {
            return Ok(());
        };
        let message = match (role, self.terminator) {
            (Role::Access(access), _) if access.counterpart().is_none() => {
                let wanted = if access.stored.is_some() {
                    "load"
                } else {
                    "store"
                };
                format!(
                    "'{}' needs a clause `{wanted}(...)` that has indices if this one has",
                    access.partner.name
                )
            }
            (Role::Conditional, Some(ending))
                if !ending.schemas()[0].has::<hir_core::traits::ReturnLike>() =>
            {
                format!(
                    "'{}' ends a conditional, so it needs the trait `ReturnLike`",
                    ending.name
                )
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::error(location, message))
    }
}

/// Reads the clauses of one op.
pub(crate) struct Reader<'a> {
    pub family: &'static Family,
    pub families: &'a Families,
    pub name: &'a Term<'a>,
}

/// A meaning that is being read.
#[derive(Default)]
struct Draft<'d> {
    meaning: Meaning,
    /// The traits as they were written.
    traits: Vec<&'d Term<'d>>,
    role_clause: Option<&'d Term<'d>>,
}

impl Draft<'_> {
    fn find_trait(&self, names: &[&str]) -> Option<&Term<'_>> {
        self.traits
            .iter()
            .copied()
            .find(|term| names.contains(&term.text))
    }
}

impl<'a> Reader<'a> {
    /// Reads the clauses that all cases have in `common`, and those of one case.
    pub(crate) fn read(&self, common: &[&'a Term<'a>], own: &'a [Term<'a>]) -> Result<Meaning> {
        let mut draft = Draft::default();
        for (value, slot) in self.family.layout.values.iter().zip(0..) {
            let effects = value.effects.iter().map(|&kind| Effect {
                kind,
                slot: Some(slot),
            });
            draft.meaning.effects.extend(effects);
        }
        for clause in common {
            self.clause(clause, &mut draft)?;
        }
        for clause in own {
            traits::check_may_vary(clause)?;
            self.clause(clause, &mut draft)?;
        }
        self.complete(&mut draft)?;
        Ok(draft.meaning)
    }

    fn clause(&self, clause: &'a Term<'a>, draft: &mut Draft<'a>) -> Result<()> {
        let name = clause.text;
        if let Some(label) = clause.label {
            return Err(clause.error(format_args!("a case cannot have a '{label}' of its own")));
        }
        if name == "traits" {
            return clause
                .arguments
                .iter()
                .try_for_each(|term| self.add_trait(term, draft));
        }
        if let Some(&(_, kind)) = EFFECTS.iter().find(|(known, _)| *known == name) {
            return self.add_effect(kind, clause, &mut draft.meaning);
        }
        if loops::MODIFIERS.contains(&name) {
            let Some(Role::Loop(plan)) = &mut draft.meaning.role else {
                return Err(clause.error(format_args!(
                    "'{name}' follows a clause such as `counted(...)`, which makes the op a loop"
                )));
            };
            return self.modify_loop(clause, plan);
        }

        let role = if loops::CONTROLS.contains(&name) {
            Role::Loop(self.loop_plan(clause)?)
        } else if roles::NAMES.contains(&name) {
            self.role(clause)?
        } else {
            let mut known = [&["traits"], roles::NAMES, loops::CONTROLS, loops::MODIFIERS].concat();
            known.extend(EFFECTS.iter().map(|&(name, _)| name));
            return Err(clause.unknown("clause", known));
        };
        if let Some(first) = draft.role_clause.replace(clause) {
            let error = clause.error(format_args!(
                "an op cannot have both '{}' and '{name}'",
                first.text
            ));
            return Err(error.label(first.location(), "the first is here"));
        }
        draft.meaning.role = Some(role);
        draft.meaning.role_location = Some(clause.location());
        Ok(())
    }

    fn add_effect(&self, kind: EffectKind, clause: &Term<'_>, meaning: &mut Meaning) -> Result<()> {
        if kind == EffectKind::Abort {
            clause.bind([])?;
        }
        if clause.arguments.is_empty() {
            meaning.effects.push(Effect { kind, slot: None });
        }
        for term in &clause.arguments {
            let slot = Some(self.family.layout.slot(term)?);
            meaning.effects.push(Effect { kind, slot });
        }
        Ok(())
    }

    /// Adds what the role implies, and checks that the clauses agree.
    fn complete(&self, draft: &mut Draft<'a>) -> Result<()> {
        let mut is_declared = draft.find_trait(traits::BEHAVIOURS).is_some();
        if let Some(clause) = draft.role_clause {
            self.check_role(clause, draft)?;
            is_declared = true;
        }
        let meaning = &mut draft.meaning;
        match &meaning.role {
            Some(Role::Access(access)) => meaning.effects.push(Effect {
                kind: if access.stored.is_some() {
                    EffectKind::Write
                } else {
                    EffectKind::Read
                },
                slot: Some(access.reference),
            }),
            Some(Role::Expression(_)) => {
                meaning.traits.push(TraitDefinition::of::<NoMemoryEffect>())
            }
            Some(Role::Exit(..)) => meaning.traits.push(TraitDefinition::of::<Terminator>()),
            _ => {}
        }
        meaning.is_opaque = !is_declared && meaning.effects.is_empty();
        if meaning.is_opaque {
            meaning.traits.push(TraitDefinition::of::<Opaque>());
        }
        self.check_traits(draft)
    }

    /// Checks that the traits and the effects suit the role, which `clause` gives.
    fn check_role(&self, clause: &Term<'_>, draft: &Draft<'_>) -> Result<()> {
        let is_recursive = draft.find_trait(&["RecursiveEffects"]).is_some();
        let is_effect_free = draft.find_trait(traits::EFFECT_FREE).is_some();
        let has_effects = !draft.meaning.effects.is_empty();
        let message = match &draft.meaning.role {
            Some(Role::Loop(_) | Role::Conditional) if !is_recursive => {
                "this op does what the ops inside it do: add `traits(RecursiveEffects)`"
            }
            Some(Role::Loop(plan)) => return self.check_loop(clause, plan),
            Some(Role::Conditional) if draft.meaning.terminator.is_none() => {
                "a conditional needs the trait `EndsWith<...>`"
            }
            Some(Role::Conditional) | None => return Ok(()),
            _ if !self.family.layout.regions.is_empty()
                || !self.family.layout.successors.is_empty() =>
            {
                "such an op has no regions or successors, and declares its fields"
            }
            Some(Role::View(_) | Role::Global(_)) if !is_effect_free && !has_effects => {
                "say what else the op does, for example with `traits(Pure)`"
            }
            Some(Role::Access(_) | Role::Exit(..)) if is_effect_free || has_effects => {
                "this clause says all that the op does, so the op is not pure and has no other effects"
            }
            Some(Role::Expression(_)) if has_effects => "an expression has no effects",
            _ => return Ok(()),
        };
        Err(clause.error(message))
    }

    /// Returns the field that `term` names, which must be of this kind and arity.
    fn field(&self, term: &Term<'_>, kind: Kind, arity: Arity) -> Result<&'static Field> {
        let field = self.family.layout.field(term)?;
        expect(term, field, kind, arity)?;
        Ok(field)
    }

    /// Returns the index of an operand field that holds one value.
    fn operand(&self, term: &Term<'_>) -> Result<u8> {
        Ok(self.field(term, Kind::Operand, Arity::One)?.index)
    }

    /// Returns the op of this description that is called `name`, which is all or part of `term`.
    fn op(&self, term: &Term<'_>, name: &str) -> Result<&'static Family> {
        self.families.get(name).copied().ok_or_else(|| {
            let mut known: Vec<_> = self.families.keys().collect();
            known.sort_unstable();
            term.error(format_args!("this file describes no op '{name}'"))
                .suggest(name, known)
        })
    }

    /// Returns an op that ends regions. Such an op is known by its one schema.
    fn terminator(&self, term: &Term<'_>, name: &str) -> Result<&'static Family> {
        let family = self.op(term, name)?;
        if family.has_cases || family.layout.is_open {
            return Err(term.error(format_args!(
                "'{name}' ends a region, so it declares its fields and has no cases"
            )));
        }
        Ok(family)
    }
}

/// Checks that `field`, which `term` names, is of this kind and arity.
fn expect(term: &Term<'_>, field: &Field, kind: Kind, arity: Arity) -> Result<()> {
    let is_one_of_list = term.part == Part::First && field.arity == Arity::Variadic;
    let actual = if is_one_of_list {
        Arity::One
    } else {
        field.arity
    };
    if field.kind == kind
        && actual == arity
        && (term.part == Part::All || field.arity == Arity::Variadic)
    {
        return Ok(());
    }
    let noun = match kind {
        Kind::Operand => "Operand",
        Kind::Result => "OpResult",
        Kind::Property => "Property<...>",
        Kind::Region => "Region",
        Kind::Successor => "Successor",
    };
    let wanted = match arity {
        Arity::One => noun.into(),
        Arity::Optional => format!("Option<{noun}>"),
        Arity::Variadic => format!("Variadic<{noun}>"),
        Arity::Flag => "Flag".into(),
    };
    Err(term.error(format_args!("this must be a field of the kind `{wanted}`")))
}
