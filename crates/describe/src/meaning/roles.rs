//! The clauses that give an op an interface. A `u8` here is the index of an operand field, unless
//! its comment says otherwise.

use hir_core::Result;
use hir_core::attr::SymbolRef;
use hir_core::interfaces::{ExitKind, ViewKind};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{IntOp, Predicate, Sign};
use hir_core::schema::Schema;
use hir_format::{Arity, Field, Kind};

use super::{LoopPlan, Reader};
use crate::op::{Case, Family};
use crate::syntax::Term;

pub(super) const NAMES: &[&str] = &[
    "conditional",
    "leaves",
    "continues",
    "view",
    "element",
    "global",
    "load",
    "store",
    "binary",
    "compare",
    "select",
    "cast",
];

const PREDICATES: &[(&str, Predicate)] = &[
    ("eq", Predicate::Eq),
    ("ne", Predicate::Ne),
    ("slt", Predicate::Slt),
    ("sle", Predicate::Sle),
    ("sgt", Predicate::Sgt),
    ("sge", Predicate::Sge),
    ("ult", Predicate::Ult),
    ("ule", Predicate::Ule),
    ("ugt", Predicate::Ugt),
    ("uge", Predicate::Uge),
];

/// The [`PREDICATES`] after the two equalities.
pub(super) const ORDERS: &[(&str, Predicate)] = PREDICATES.split_at(2).1;

const OPERATIONS: &[(&str, IntOp)] = &[
    ("add", IntOp::Add),
    ("sub", IntOp::Sub),
    ("mul", IntOp::Mul),
    ("divs", IntOp::Div(Signed)),
    ("divu", IntOp::Div(Unsigned)),
    ("ceildivs", IntOp::CeilDiv(Signed)),
    ("ceildivu", IntOp::CeilDiv(Unsigned)),
    ("floordivs", IntOp::FloorDiv),
    ("rems", IntOp::Rem(Signed)),
    ("remu", IntOp::Rem(Unsigned)),
    ("and", IntOp::And),
    ("or", IntOp::Or),
    ("xor", IntOp::Xor),
    ("shl", IntOp::ShiftLeft),
    ("shrs", IntOp::ShiftRight(Signed)),
    ("shru", IntOp::ShiftRight(Unsigned)),
    ("mins", IntOp::Min(Signed)),
    ("minu", IntOp::Min(Unsigned)),
    ("maxs", IntOp::Max(Signed)),
    ("maxu", IntOp::Max(Unsigned)),
];

/// The one interface of a case, apart from its effects.
pub(crate) enum Role {
    Loop(LoopPlan),
    /// The condition is the only operand.
    Conditional,
    Exit(ExitKind, Target),
    View(View),
    /// Holds the index of the property that names the global.
    Global(u8),
    Access(AccessPlan),
    Expression(Formula),
}

/// The nearest op of a kind, around an early exit.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Loop,
    Function,
}

pub(crate) enum View {
    Of {
        source: u8,
        kind: ViewKind,
    },
    /// The address of one element.
    Element {
        source: u8,
        indices: u8,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Formula {
    Binary(IntOp, u8, u8),
    Compare(Predicate, u8, u8),
    Select(u8, u8, u8),
    Cast(Sign, u8),
}

/// A load or a store.
pub(crate) struct AccessPlan {
    pub reference: u8,
    pub indices: Option<u8>,
    pub stored: Option<u8>,
    /// The op that stores what this one loads, or the reverse.
    pub partner: &'static Family,
}

impl AccessPlan {
    /// Returns the case of the partner that makes the opposite access.
    pub(crate) fn counterpart(&self) -> Option<&'static Schema> {
        self.partner.schemas().iter().find(|schema| {
            matches!(&Case::of_schema(schema).meaning.role, Some(Role::Access(other))
                if other.stored.is_some() != self.stored.is_some()
                    && other.indices.is_some() == self.indices.is_some())
        })
    }
}

impl Reader<'_> {
    pub(super) fn role(&self, clause: &Term<'_>) -> Result<Role> {
        match clause.text {
            "conditional" => self.conditional(clause),
            "leaves" => {
                let targets = [("loop", Target::Loop), ("function", Target::Function)];
                let [target] = clause.bind(["target"])?;
                Ok(Role::Exit(
                    ExitKind::Leave,
                    target.among("target", &targets)?,
                ))
            }
            "continues" => {
                let target =
                    clause.bind(["target"])?[0].among("target", &[("loop", Target::Loop)])?;
                Ok(Role::Exit(ExitKind::Continue, target))
            }
            "store" => {
                let [value, reference, partner, indices] =
                    clause.bind_some(["value", "reference", "load", "indices"], 3)?;
                let stored = value.map(|value| self.operand(value)).transpose()?;
                self.access(clause, [reference, partner, indices], stored)
            }
            name => {
                self.check_results(clause, 1)?;
                match name {
                    "load" => self.access(
                        clause,
                        clause.bind_some(["reference", "store", "indices"], 2)?,
                        None,
                    ),
                    "view" | "element" => self.view(clause).map(Role::View),
                    "global" => self.global(clause.bind(["symbol"])?[0]),
                    _ => self.formula(clause).map(Role::Expression),
                }
            }
        }
    }

    /// Checks that the op has exactly `count` results.
    fn check_results(&self, clause: &Term<'_>, count: usize) -> Result<()> {
        let results = || self.family.layout.fields.of_kind(Kind::Result);
        if results().count() == count && results().all(Field::is_required) {
            return Ok(());
        }
        let wanted = if count == 0 {
            "no result"
        } else {
            "one field `OpResult`"
        };
        Err(clause.error(format_args!("an op with '{}' has {wanted}", clause.text)))
    }

    /// Checks that the op has no operand field but those in `named`, each of which is named once.
    fn check_operands(&self, clause: &Term<'_>, named: &[u8]) -> Result<()> {
        for field in self.family.layout.fields.of_kind(Kind::Operand) {
            if named.iter().filter(|&&index| index == field.index).count() != 1 {
                let message = format!(
                    "'{}' must name the operand '{}', once",
                    clause.text, field.name
                );
                return Err(clause.error(message));
            }
        }
        Ok(())
    }

    fn conditional(&self, clause: &Term<'_>) -> Result<Role> {
        let condition = self.operand(clause.bind(["condition"])?[0])?;
        self.check_operands(clause, &[condition])?;
        let fields = &self.family.layout.fields;
        let regions: Vec<_> = fields
            .of_kind(Kind::Region)
            .map(|region| region.arity)
            .collect();
        let results: Vec<_> = fields
            .of_kind(Kind::Result)
            .map(|result| result.arity)
            .collect();
        if regions != [Arity::One; 2] || results != [Arity::Variadic] {
            return Err(
                clause.error("a conditional has two fields `Region`, and one `Variadic<OpResult>`")
            );
        }
        Ok(Role::Conditional)
    }

    fn view(&self, clause: &Term<'_>) -> Result<View> {
        if clause.text == "element" {
            let [source, indices] = clause.bind(["source", "indices"])?;
            let indices = self.field(indices, Kind::Operand, Arity::Variadic)?.index;
            return Ok(View::Element {
                source: self.operand(source)?,
                indices,
            });
        }
        let [source, kind] = clause.bind(["source", "kind"])?;
        let kind = match kind.text {
            "same" => ViewKind::Same,
            "within" => ViewKind::Within,
            "buffer" => ViewKind::Buffer,
            _ => return Err(kind.unknown("kind of view", ["same", "within", "buffer"])),
        };
        Ok(View::Of {
            source: self.operand(source)?,
            kind,
        })
    }

    fn global(&self, symbol: &Term<'_>) -> Result<Role> {
        let index = self.field(symbol, Kind::Property, Arity::One)?.index;
        let description = self.family.layout.properties[usize::from(index)].description;
        if description != <SymbolRef as hir_core::AttrValue>::DESCRIPTION {
            return Err(symbol.error("this must be a field of the kind `Property<SymbolRef>`"));
        }
        Ok(Role::Global(index))
    }

    fn access(
        &self,
        clause: &Term<'_>,
        terms: [Option<&Term<'_>>; 3],
        stored: Option<u8>,
    ) -> Result<Role> {
        let [reference, partner, indices] = terms;
        let partner = partner.unwrap_or(clause);
        let list = |term| {
            Ok::<_, hir_core::Diagnostic>(self.field(term, Kind::Operand, Arity::Variadic)?.index)
        };
        let plan = AccessPlan {
            reference: self.operand(reference.unwrap_or(clause))?,
            indices: indices.map(list).transpose()?,
            stored,
            partner: self.op(partner, partner.word()?)?,
        };
        let named: Vec<_> = [Some(plan.reference), plan.indices, stored]
            .into_iter()
            .flatten()
            .collect();
        self.check_operands(clause, &named)?;
        self.check_results(clause, usize::from(stored.is_none()))?;
        let mut properties = self.family.layout.fields.of_kind(Kind::Property);
        if let Some(property) = properties.find(|field| field.is_required()) {
            let message = format!(
                "passes build loads and stores, so '{}' cannot be required",
                property.name
            );
            return Err(clause.error(message));
        }
        Ok(Role::Access(plan))
    }

    fn formula(&self, clause: &Term<'_>) -> Result<Formula> {
        let (formula, named) = match clause.text {
            "cast" => {
                let [sign, value] = clause.bind(["sign", "value"])?;
                let sign = sign.among("sign", &[("signed", Signed), ("unsigned", Unsigned)])?;
                let value = self.operand(value)?;
                (Formula::Cast(sign, value), vec![value])
            }
            "select" => {
                let [condition, first, second] = clause.bind(["condition", "first", "second"])?;
                let named = vec![
                    self.operand(condition)?,
                    self.operand(first)?,
                    self.operand(second)?,
                ];
                (Formula::Select(named[0], named[1], named[2]), named)
            }
            name => {
                let [operation, left, right] = clause.bind(["operation", "left", "right"])?;
                let left = self.operand(left)?;
                let right = self.operand(right)?;
                let formula = match name {
                    "binary" => {
                        Formula::Binary(operation.among("operation", OPERATIONS)?, left, right)
                    }
                    _ => Formula::Compare(operation.among("comparison", PREDICATES)?, left, right),
                };
                (formula, vec![left, right])
            }
        };
        self.check_operands(clause, &named)?;
        Ok(formula)
    }
}
