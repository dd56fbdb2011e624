//! Sets of patterns, and the offer of one op to a set.

use std::fmt::Display;

use hashbrown::HashMap;

use super::{Operands, Rewriter, TypeConverter, apply_greedily};
use crate::diagnostic::counted;
use crate::schema::Schema;
use crate::text::type_list;
use crate::{Builder, Diagnostic, Interface, Ir, Op, OpKind, Position, Result, Value};

/// The reason why a pattern does not apply. Any text or error converts into one, so
/// `ok_or("the step is not constant")?` declines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declined(String);

impl Declined {
    /// Returns the reason, as a clause that may follow "since".
    pub fn reason(&self) -> &str {
        &self.0
    }
}

impl<T: Display> From<T> for Declined {
    fn from(reason: T) -> Self {
        Self(reason.to_string())
    }
}

/// What takes the place of the op that a pattern was given. The values must be defined before the
/// op, and have either the converted types of its results or their own types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replacement {
    /// One list of values for each result.
    Lists(Vec<Vec<Value>>),
    /// The parts of all results in one list, which the type converter divides among the results.
    Flat(Vec<Value>),
    /// Nothing is left to do: the pattern edited the op in place, or replaced the op itself.
    Done,
}

impl Replacement {
    /// Replaces an op with the results of `op`, which may be none.
    pub fn results_of(ir: &Ir, op: Op) -> Self {
        Self::Flat(op.results(ir).to_vec())
    }
}

/// What a pattern returns.
pub type Rewritten = Result<Replacement, Declined>;

/// A pattern that declined, with its reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The pattern's name.
    pub pattern: &'static str,
    /// Why the pattern declined.
    pub declined: Declined,
}

/// The outcome of offering an op to a [`PatternSet`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Offer {
    /// The pattern of this name rewrote the op.
    Taken(&'static str),
    /// Every pattern for the op declined. The list is empty if there is none.
    Refused(Vec<Refusal>),
}

type Rewrite = Box<dyn Fn(&mut Rewriter<'_>, Op, &Operands) -> Rewritten + Send + Sync>;

struct Pattern {
    name: &'static str,
    /// Whether the op is of the pattern's kind, or implements the pattern's interface.
    matches: fn(&Ir, Op) -> bool,
    rewrite: Rewrite,
}

/// Patterns, indexed by the op that they rewrite.
///
/// A pattern is a function or a closure. It gets a [`Rewriter`] that builds before the op and with
/// the op's location, the op, and the op's converted [`Operands`]. Nothing is ever rolled back, so
/// **a pattern declines before it edits anything**.
///
/// An op is offered to the patterns for its kind, and then to those for its interfaces, each in the
/// order in which they were added.
#[derive(Default)]
#[doc(alias = "RewritePatternSet")]
pub struct PatternSet {
    by_op: HashMap<&'static Schema, Vec<Pattern>>,
    by_interface: Vec<Pattern>,
}

impl PatternSet {
    /// Creates an empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pattern for the ops of kind `T`. Errors call it by `name`.
    pub fn add<T: OpKind>(
        &mut self,
        name: &'static str,
        rewrite: impl Fn(&mut Rewriter<'_>, T, &Operands) -> Rewritten + Send + Sync + 'static,
    ) -> &mut Self {
        self.by_op.entry(T::SCHEMA).or_default().push(Pattern {
            name,
            matches: |ir, op| op.is::<T>(ir),
            rewrite: Box::new(move |rewriter, op, operands| {
                rewrite(rewriter, T::from_op_unchecked(op), operands)
            }),
        });
        self
    }

    /// Adds a pattern for all ops that implement an interface, whose handle is `I`.
    pub fn add_for_interface<I: Interface>(
        &mut self,
        name: &'static str,
        rewrite: impl Fn(&mut Rewriter<'_>, I, &Operands) -> Rewritten + Send + Sync + 'static,
    ) -> &mut Self {
        self.by_interface.push(Pattern {
            name,
            matches: |ir, op| op.interface::<I>(ir).is_some(),
            rewrite: Box::new(move |rewriter, op, operands| {
                let handle = op.interface(rewriter).ok_or("it lacks the interface")?;
                rewrite(rewriter, handle, operands)
            }),
        });
        self
    }

    /// Offers `op` to its patterns until one takes it. This is the step that a driver repeats.
    /// Casts of the operands may be left behind, unused, even if all patterns decline.
    ///
    /// # Errors
    ///
    /// If a pattern edits the IR and then declines, or if its replacement does not fit the results.
    pub fn offer(&self, ir: &mut Ir, op: Op, types: &TypeConverter) -> Result<Offer> {
        let own = self.by_op.get(op.schema(ir)).into_iter().flatten();
        let mut converted = None;
        let mut refusals = Vec::new();
        for pattern in own.chain(&self.by_interface) {
            if !(pattern.matches)(ir, op) {
                continue;
            }
            let name = op.name(ir);
            let location = op.location(ir);
            let fault = |what: &str| {
                let message = format!("the pattern '{}' for '{name}' {what}", pattern.name);
                Diagnostic::error(location, message)
            };

            let rewriter = &mut Rewriter::new(Builder::before(ir, op), types);
            let operands = converted.get_or_insert_with(|| Operands::new(rewriter, op));
            let revision = rewriter.revision();
            match (pattern.rewrite)(rewriter, op, operands) {
                Ok(replacement) => {
                    replace(rewriter, op, replacement).map_err(|what| fault(&what))?;
                    return Ok(Offer::Taken(pattern.name));
                }
                Err(declined) if rewriter.revision() == revision => refusals.push(Refusal {
                    pattern: pattern.name,
                    declined,
                }),
                Err(Declined(reason)) => {
                    let error = fault(&format!("edited the IR, and then declined: {reason}"));
                    return Err(error.help("nothing is rolled back, so decline before building"));
                }
            }
        }
        Ok(Offer::Refused(refusals))
    }

    /// Offers `op` to its patterns without converting types, and returns whether one took it. This
    /// is the callback that [`apply_greedily`] takes.
    ///
    /// # Panics
    ///
    /// Panics if a pattern edits the IR and then declines, or if its replacement does not fit.
    pub fn rewrite(&self, ir: &mut Ir, op: Op) -> bool {
        match self.offer(ir, op, &TypeConverter::new()) {
            Ok(offer) => matches!(offer, Offer::Taken(_)),
            Err(fault) => panic!("{fault}"),
        }
    }

    /// Runs [`apply_greedily`] with these patterns on all ops of one arena, and returns whether the
    /// IR changed.
    ///
    /// # Panics
    ///
    /// Panics as [`Self::rewrite`] does.
    pub fn apply_greedily(&self, ir: &mut Ir) -> bool {
        let ops = ir.root().walk(ir).collect();
        apply_greedily(ir, ops, &mut |ir, op| self.rewrite(ir, op))
    }
}

/// Replaces `op` as a pattern asked, or says what the pattern did wrong.
fn replace(rewriter: &mut Rewriter<'_>, op: Op, replacement: Replacement) -> Result<(), String> {
    if replacement != Replacement::Done && !op.is_live(rewriter) {
        return Err("erased the op, and so must return `Replacement::Done`".into());
    }
    let lists = match replacement {
        Replacement::Done => return Ok(()),
        Replacement::Lists(lists) => lists,
        Replacement::Flat(values) => rewriter.divide(op.results(rewriter), &values)?,
    };
    let results = op.results(rewriter).to_vec();
    if lists.len() != results.len() {
        let given = counted(lists.len(), "list");
        return Err(format!(
            "gives {given} for {}",
            counted(results.len(), "result")
        ));
    }

    rewriter.set_position(Position::Before(op));
    let location = op.location(rewriter);
    rewriter.set_location(location);
    for (position, (result, parts)) in results.into_iter().zip(lists).enumerate() {
        if parts
            .iter()
            .any(|part| part.defining_op(rewriter) == Some(op))
        {
            return Err("replaces the op with its own result".into());
        }
        let ty = result.ty(rewriter);
        let wanted = rewriter.types().convert(ty);
        let given = parts.iter().map(|part| part.ty(rewriter));
        if !given.clone().eq(wanted.iter().copied()) && !given.clone().eq([ty]) {
            let given = type_list(given);
            let wanted = type_list(wanted);
            return Err(format!(
                "gives {given} for result #{position}, which becomes {wanted}"
            ));
        }
        rewriter.replace_value(result, &parts);
    }
    op.erase(rewriter);
    Ok(())
}
