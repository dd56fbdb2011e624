//! Handles to the fields of an op. They are the op's upper-case constants, through which code that
//! does not know the op can edit it.

use std::marker::PhantomData;
use std::ops::Range;

use super::Schema;
use crate::attr::{I32Array, I64Array};
use crate::types::DYNAMIC;
use crate::{AttrValue, Ir, Op, OpState, Region, Result, Term, Use, Value, Values, ensure};

/// Panics unless `op` is of the kind that `schema` describes.
#[inline(always)]
#[track_caller]
fn require_kind(ir: &Ir, op: Op, schema: &Schema) {
    #[cold]
    #[track_caller]
    fn wrong_kind(actual: &Schema, schema: &Schema) -> ! {
        panic!(
            "a field of '{}' was asked of a '{}'",
            schema.name, actual.name
        )
    }
    if !op.schema(ir).is_defined_by(schema) {
        wrong_kind(op.schema(ir), schema);
    }
}

/// Returns `range` without its first `count` positions.
#[inline(always)]
fn skip(range: Range<usize>, count: u8) -> Range<usize> {
    (range.start + usize::from(count)).min(range.end)..range.end
}

/// Names one operand field of one kind of op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandField {
    schema: &'static Schema,
    index: u8,
    /// How many values at the start of the field are left out.
    skipped: u8,
}

impl OperandField {
    #[doc(hidden)]
    pub const fn new(schema: &'static Schema, index: u8) -> Self {
        Self {
            schema,
            index,
            skipped: 0,
        }
    }

    /// Names the values of this list after the first `count`.
    #[must_use]
    pub const fn after(self, count: u8) -> Self {
        Self {
            skipped: count,
            ..self
        }
    }

    /// Returns the kind of op that has this field.
    pub fn schema(self) -> &'static Schema {
        self.schema
    }

    /// Returns the field's positions among the operands of `op`.
    ///
    /// # Panics
    ///
    /// If `op` is of another kind.
    #[inline]
    #[track_caller]
    pub fn range(self, ir: &Ir, op: Op) -> Range<usize> {
        self.range_among(ir, op, op.operands(ir).len())
    }

    /// Returns the field's positions among the `count` operands of `op`.
    #[inline(always)]
    #[track_caller]
    fn range_among(self, ir: &Ir, op: Op, count: usize) -> Range<usize> {
        require_kind(ir, op, self.schema);
        let whole = if self.schema.segments.is_some() {
            self.segment(ir, op, count)
        } else {
            self.schema.operands.range(self.index.into(), count, None)
        };
        skip(whole, self.skipped)
    }

    /// Returns the positions of the whole field, in an op that stores the length of each.
    #[inline(never)]
    fn segment(self, ir: &Ir, op: Op, count: usize) -> Range<usize> {
        let sizes = self.schema.segment_sizes(ir, op);
        self.schema.operands.range(self.index.into(), count, sizes)
    }

    /// Returns the values in the field.
    #[inline]
    #[track_caller]
    pub fn values(self, ir: &Ir, op: Op) -> Values<'_> {
        let operands = op.operands(ir);
        operands.slice(self.range_among(ir, op, operands.len()))
    }

    /// Returns the first value in the field, which must have one.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn first(self, ir: &Ir, op: Op) -> Value {
        self.values(ir, op).at(0)
    }

    /// Returns the field's operands, to edit one by one.
    #[track_caller]
    pub fn uses(self, ir: &Ir, op: Op) -> impl ExactSizeIterator<Item = Use> + use<> {
        self.range(ir, op).map(move |position| Use { op, position })
    }

    /// Replaces the values in the field.
    #[track_caller]
    pub fn set(self, ir: &mut Ir, op: Op, values: &[Value]) {
        let range = self.range(ir, op);
        let growth = values.len() as i64 - range.len() as i64;
        op.splice_operands(ir, range, values);
        if let Some(property) = self.schema.segments
            && let Some(sizes) = self.schema.segment_sizes(ir, op)
        {
            let mut sizes = sizes.to_vec();
            sizes[usize::from(self.index)] += growth;
            op.set_property(ir, property.into(), Some(I32Array(&sizes).to_attr()));
        }
    }
}

/// Names one result field of one kind of op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResultField {
    schema: &'static Schema,
    index: u8,
    /// How many values at the start of the field are left out.
    skipped: u8,
    /// The most values that are taken after those.
    limit: u32,
}

impl ResultField {
    #[doc(hidden)]
    pub const fn new(schema: &'static Schema, index: u8) -> Self {
        Self {
            schema,
            index,
            skipped: 0,
            limit: u32::MAX,
        }
    }

    /// Names the first value of this list.
    #[must_use]
    pub const fn first(self) -> Self {
        Self { limit: 1, ..self }
    }

    /// Names the values of this list after the first `count`.
    #[must_use]
    pub const fn after(self, count: u8) -> Self {
        Self {
            skipped: count,
            ..self
        }
    }

    /// Returns the field's positions among the results of `op`.
    ///
    /// # Panics
    ///
    /// If `op` is of another kind.
    #[inline(always)]
    #[track_caller]
    pub fn range(self, ir: &Ir, op: Op) -> Range<usize> {
        require_kind(ir, op, self.schema);
        let count = op.results(ir).len();
        let rest = skip(
            self.schema.results.range(self.index.into(), count, None),
            self.skipped,
        );
        rest.start..rest.start + rest.len().min(self.limit as usize)
    }

    /// Returns the values in the field.
    #[inline]
    #[track_caller]
    pub fn values(self, ir: &Ir, op: Op) -> Values<'_> {
        op.results(ir).slice(self.range(ir, op))
    }
}

/// Names the variadic part of a region's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentField {
    before: usize,
    after: usize,
}

impl ArgumentField {
    /// All of a region's arguments.
    pub const ALL: Self = Self::between(0, 0);

    /// Names all arguments but the first `before` and the last `after`.
    pub const fn between(before: usize, after: usize) -> Self {
        Self { before, after }
    }

    /// Returns the list's positions among the arguments of `region`.
    #[inline]
    pub fn range(self, ir: &Ir, region: Region) -> Range<usize> {
        self.range_among(region.arguments(ir).len())
    }

    #[inline]
    fn range_among(self, count: usize) -> Range<usize> {
        let start = self.before.min(count);
        start..count.saturating_sub(self.after).max(start)
    }

    /// Returns the arguments in the list.
    #[inline]
    pub fn values(self, ir: &Ir, region: Region) -> Values<'_> {
        let arguments = region.arguments(ir);
        arguments.slice(self.range_among(arguments.len()))
    }
}

/// Names one property, whose Rust type is `T`.
#[derive(Debug)]
pub struct PropertyField<T> {
    index: u8,
    value: PhantomData<fn() -> T>,
}

impl<T> Clone for PropertyField<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for PropertyField<T> {}

impl<T> PropertyField<T> {
    #[doc(hidden)]
    pub const fn new(index: u8) -> Self {
        Self {
            index,
            value: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.index.into()
    }
}

impl<T: AttrValue> PropertyField<T> {
    /// Returns the property's value in `op`, if it has one.
    #[inline]
    #[track_caller]
    pub fn get(self, ir: &Ir, op: Op) -> Option<T> {
        op.property(ir, self.index()).and_then(T::from_attr)
    }

    /// Returns the value of a required property in `op`.
    ///
    /// # Panics
    ///
    /// If `op` lacks the property, in which case it would not verify.
    #[inline]
    #[track_caller]
    pub fn required(self, ir: &Ir, op: Op) -> T {
        self.get(ir, op)
            .expect("this op lacks a required property, and would not verify")
    }

    /// Sets the property, or removes it if `value` is `None`.
    #[track_caller]
    pub fn set(self, ir: &mut Ir, op: Op, value: Option<impl AttrValue>) {
        op.set_property(ir, self.index(), value.map(AttrValue::to_attr));
    }
}

/// Names a list such as `[%a, 4]`: constants in a property, where each [`DYNAMIC`] stands for the
/// next operand of a field.
#[derive(Clone, Copy, Debug)]
pub struct MixedList {
    values: OperandField,
    constants: PropertyField<I64Array<'static>>,
}

impl MixedList {
    /// Returns the list that is kept in these two fields.
    pub const fn new(values: OperandField, constants: PropertyField<I64Array<'static>>) -> Self {
        Self { values, constants }
    }

    /// Returns the list's operands.
    pub fn values(self, ir: &Ir, op: Op) -> Values<'_> {
        self.values.values(ir, op)
    }

    /// Returns the list's constants, with [`DYNAMIC`] for each operand.
    pub fn constants(self, ir: &Ir, op: Op) -> &'static [i64] {
        self.constants.required(ir, op).0
    }

    /// Returns the list's members.
    pub fn terms(self, ir: &Ir, op: Op) -> Vec<Term> {
        let mut values = self.values(ir, op);
        let term = |&number| {
            if number == DYNAMIC {
                values.next().map(Term::Value)
            } else {
                Some(Term::index(number))
            }
        };
        self.constants(ir, op).iter().filter_map(term).collect()
    }

    /// Separates `terms` into the list's operands and its constants.
    fn separate(terms: &[Term]) -> (Vec<Value>, Vec<i64>) {
        let mut values = Vec::new();
        let mut constants = Vec::with_capacity(terms.len());
        for &term in terms {
            match term {
                Term::Value(value) => {
                    values.push(value);
                    constants.push(DYNAMIC);
                }
                Term::Constant(attr) => {
                    let number = attr.as_int().and_then(|number| number.to_i64());
                    constants.push(number.unwrap_or(DYNAMIC));
                }
            }
        }
        (values, constants)
    }

    /// Replaces the list's members. No constant may equal [`DYNAMIC`].
    pub fn set(self, ir: &mut Ir, op: Op, terms: &[Term]) {
        let (values, constants) = Self::separate(terms);
        self.values.set(ir, op, &values);
        self.constants.set(ir, op, Some(I64Array(&constants)));
    }

    /// Gives the list the members `terms` in an op that is being built. The values among them
    /// become the op's next operand field.
    pub fn add_to(self, state: &mut OpState, terms: &[Term]) {
        let (values, constants) = Self::separate(terms);
        state.add_operands(values);
        state.set(self.constants, I64Array(&constants));
    }

    /// Checks that the list has `length` members. An error calls the members `what`.
    ///
    /// # Errors
    ///
    /// If the length differs, or the operands do not match the dynamic members in number.
    pub fn verify(self, ir: &Ir, op: Op, length: usize, what: &str) -> Result<()> {
        let constants = self.constants(ir, op);
        let values = self.values(ir, op).len();
        ensure!(
            ir,
            op,
            constants.len() == length,
            "needs {length} {what}, but has {}",
            constants.len()
        );
        let dynamic = constants
            .iter()
            .filter(|&&number| number == DYNAMIC)
            .count();
        ensure!(
            ir,
            op,
            dynamic == values,
            "has {dynamic} dynamic {what}, but {values} operands for them"
        );
        Ok(())
    }
}
