//! The clause `traits(...)`.

use hir_core::schema::TraitDefinition;
use hir_core::traits::*;
use hir_core::{Ir, Op, Result};
use hir_format::{Arity, Kind};

use super::{Draft, Reader};
use crate::op::Case;
use crate::syntax::Term;

macro_rules! markers {
    ($($name:ident)*) => { &[$((stringify!($name), TraitDefinition::of::<$name>())),*] };
}

const MARKERS: &[(&str, TraitDefinition)] = markers! {
    Pure NoMemoryEffect NeverUndefined RecursiveEffects ConstantLike Commutative Elementwise
    Terminator ReturnLike NoTerminator SingleBlock GraphRegions IsolatedFromAbove SymbolTable Symbol
    AffineScope StackAllocation ExposesAddress ReadsOnlyShape FallsThrough Synchronizes AnyIndexWidth
    AllowsExits Pinned NoAliasArgument AutomaticAllocationScope
};

/// The traits that say what an op does. An op with none of them, and no effect, is opaque.
pub(super) const BEHAVIOURS: &[&str] = &[
    "Pure",
    "NoMemoryEffect",
    "ConstantLike",
    "RecursiveEffects",
    "FallsThrough",
    "Synchronizes",
    "ReturnLike",
];

pub(super) const EFFECT_FREE: &[&str] = &["Pure", "NoMemoryEffect", "ConstantLike"];

/// The traits that the parser needs before it can choose a case.
const STRUCTURAL: &[&str] = &["IsolatedFromAbove", "Symbol", "SymbolTable", "EndsWith"];

/// The trait `HasParent<...>` of a described op.
struct HasParent;

impl OpTrait for HasParent {
    const VERIFY_PLACEMENT: Option<fn(&Ir, Op) -> Result<()>> = Some(|ir, op| {
        let parents = &Case::of(ir, op).meaning.parents;
        if op
            .parent(ir)
            .is_some_and(|parent| parents.iter().any(|name| *name == parent.name(ir)))
        {
            return Ok(());
        }
        Err(op.error(
            ir,
            format_args!("must stand directly inside '{}'", parents.join("' or '")),
        ))
    });
}

/// The trait `EndsWith<...>` of a described op.
struct EndsWith;

impl OpTrait for EndsWith {
    const VERIFY: Option<fn(&Ir, Op) -> Result<()>> = Some(|ir, op| {
        let Some(terminator) = op.schema(ir).terminator() else {
            return Ok(());
        };
        op.regions(ir)
            .try_for_each(|region| verify_ends_with(ir, op, region, terminator))
    });
}

/// Checks that one case may have `clause` where others do not.
pub(super) fn check_may_vary(clause: &Term<'_>) -> Result<()> {
    let mut terms = clause.arguments.iter();
    match terms.find(|term| clause.text == "traits" && STRUCTURAL.contains(&term.text)) {
        Some(term) => {
            Err(term.error("this trait holds for all cases or for none: move it out of the case"))
        }
        None => Ok(()),
    }
}

impl<'a> Reader<'a> {
    pub(super) fn add_trait(&self, term: &'a Term<'a>, draft: &mut Draft<'a>) -> Result<()> {
        let meaning = &mut draft.meaning;
        let definition = match (term.text, &term.arguments[..]) {
            ("Cost", [cost]) => TraitDefinition::of_cost(cost.number::<u16>()?.into()),
            ("EndsWith", [op]) => {
                meaning.terminator = Some(self.terminator(op, op.word()?)?);
                meaning.traits.push(TraitDefinition::of::<SingleBlock>());
                TraitDefinition::of::<EndsWith>()
            }
            ("HasParent", ops @ [_, ..]) => {
                for op in ops {
                    meaning.parents.push(op.word()?.into());
                }
                TraitDefinition::of::<HasParent>()
            }
            ("Cost", _) => return Err(term.error("write it as in `Cost<4>`")),
            (name @ ("EndsWith" | "HasParent"), _) => {
                return Err(term.error(format_args!("write it as `{name}<dialect.op>`")));
            }
            _ => {
                let marker = term.among("trait", MARKERS);
                let marker = marker
                    .map_err(|error| error.suggest(term.text, ["Cost", "EndsWith", "HasParent"]))?;
                term.word()?;
                marker
            }
        };
        meaning.traits.push(definition);
        draft.traits.push(term);
        Ok(())
    }

    /// Checks that the traits agree with one another, with the effects, and with the fields.
    pub(super) fn check_traits(&self, draft: &Draft<'_>) -> Result<()> {
        let layout = &self.family.layout;
        let has_effects = !draft.meaning.effects.is_empty()
            || draft
                .find_trait(&["RecursiveEffects", "Synchronizes"])
                .is_some();
        if has_effects && let Some(term) = draft.find_trait(EFFECT_FREE) {
            return Err(term.error(format_args!(
                "'{}' has effects, so it cannot be `{}`",
                self.name.text, term.text
            )));
        }
        if layout.is_open
            && let Some(term) =
                draft.find_trait(&["RecursiveEffects", "EndsWith", "SymbolTable", "Symbol"])
        {
            return Err(term.error("this trait needs the op's fields: declare them"));
        }
        if layout.regions.len() != 1
            && let Some(term) = draft.find_trait(&["SymbolTable"])
        {
            return Err(term.error("a symbol table has one region"));
        }
        if draft.meaning.needs_effect_interface()
            && let Some(term) = draft.find_trait(&["Synchronizes"])
        {
            return Err(term.error("an op that synchronizes has effects only on its fields"));
        }
        let has_one = |kind| {
            layout
                .fields
                .of_kind(kind)
                .any(|field| field.arity == Arity::One)
        };
        let is_constant =
            layout.fields.0.len() == 2 && has_one(Kind::Property) && has_one(Kind::Result);
        if !is_constant && let Some(term) = draft.find_trait(&["ConstantLike"]) {
            return Err(term.error("a constant has one property, one result, and no other field"));
        }
        Ok(())
    }
}
