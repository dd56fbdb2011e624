//! Creating an op from its parts.

use smallvec::{SmallVec, smallvec};

use super::list::Links;
use super::{Block, Edges, Ir, Location, NONE, Op, OpData, Region, Run, Slot, Value, ValueData};
use crate::attr::I32Array;
use crate::interfaces::Restricted;
use crate::schema::{Schema, TypeRule};
use crate::{Attr, AttrValue, Name, PropertyField, Type};

/// The parts of an op that is yet to be created. Usually the op's own `build` function fills them
/// in.
#[derive(Clone, Debug)]
pub struct OpState {
    /// The kind of op.
    pub schema: &'static Schema,
    /// The op's source location.
    pub location: Location,
    /// The type of each result.
    pub result_types: SmallVec<[Type; 4]>,
    /// Regions from [`Ir::create_region`].
    pub regions: SmallVec<[Region; 2]>,
    /// The blocks that the op may branch to.
    pub successors: SmallVec<[Block; 2]>,
    pub(crate) operands: SmallVec<[Value; 4]>,
    /// The index in `operands` at which each operand field ends.
    pub(super) field_ends: SmallVec<[u32; 4]>,
    /// One entry for each property of the schema.
    pub(crate) properties: SmallVec<[Option<Attr>; 4]>,
    /// The dictionary of the attributes that the schema does not declare.
    pub(crate) attributes: Option<Attr>,
}

impl OpState {
    /// Starts an op that has no operands, results, regions or properties yet.
    #[inline]
    pub fn new(schema: &'static Schema, location: Location) -> Self {
        let properties = match schema.properties.len() {
            count @ ..=4 => SmallVec::from_buf_and_len([None; 4], count),
            count => smallvec![None; count],
        };
        Self {
            schema,
            location,
            result_types: SmallVec::new(),
            regions: SmallVec::new(),
            successors: SmallVec::new(),
            operands: SmallVec::new(),
            field_ends: SmallVec::new(),
            properties,
            attributes: None,
        }
    }

    /// Starts an op of the same kind as `op`, with the location, properties and attributes of `op`.
    pub fn like(ir: &Ir, op: Op) -> Self {
        let properties = SmallVec::from_slice(op.stored_properties(ir));
        let attributes = op.attribute_dictionary(ir);
        Self {
            properties,
            attributes,
            ..Self::new(op.schema(ir), op.location(ir))
        }
    }

    /// Adds the values of the next operand field. Call this once for each field, in order.
    #[inline]
    pub fn add_operands(&mut self, values: impl IntoIterator<Item = Value>) {
        for value in values {
            self.operands.push(value);
        }
        self.end_operand_field();
    }

    #[inline]
    pub(crate) fn end_operand_field(&mut self) {
        self.field_ends.push(self.operands.len() as u32);
    }

    /// Returns a property, if it has been set to a value of the right kind.
    pub fn get<T: AttrValue>(&self, field: PropertyField<T>) -> Option<T> {
        self.properties[field.index()].and_then(T::from_attr)
    }

    /// Sets a property.
    #[inline]
    pub fn set<T>(&mut self, field: PropertyField<T>, value: impl AttrValue) {
        self.properties[field.index()] = Some(value.to_attr());
    }

    /// Adds attributes. Those that the schema declares become properties.
    pub fn add_attributes(&mut self, entries: impl IntoIterator<Item = (Name, Attr)>) {
        let earlier = self.attributes.and_then(Attr::as_dictionary);
        let mut undeclared = SmallVec::<[_; 8]>::from_slice(earlier.unwrap_or_default());
        for (name, value) in entries {
            match self.schema.property_index(name.bytes()) {
                Some(index) => self.properties[index] = Some(value),
                None => undeclared.push((name, value)),
            }
        }
        self.attributes = if undeclared.is_empty() {
            None
        } else {
            Some(Attr::dictionary(undeclared))
        };
    }

    /// Returns the property or attribute called `name`, if it has been set.
    pub fn attribute(&self, name: &str) -> Option<Attr> {
        match self.schema.property_index(name.as_bytes()) {
            Some(index) => self.properties[index],
            None => self.attributes?.get(name),
        }
    }

    /// Returns the types in an operand or result field, unless the op has too few values or wrong
    /// sizes of segments. The op need not verify.
    pub fn slot_types(&self, ir: &Ir, slot: u8) -> Option<SmallVec<[Type; 4]>> {
        let Schema {
            operands,
            results,
            segments,
            ..
        } = self.schema;
        if let Some(field) = usize::from(slot).checked_sub(operands.fields.len()) {
            let range = results.range(field, self.result_types.len(), None);
            return Some(self.result_types.get(range)?.into());
        }
        let values = match *segments {
            _ if self.field_ends.len() == operands.fields.len() => self.field(slot),
            None => self
                .operands
                .get(operands.range(slot.into(), self.operands.len(), None))?,
            Some(index) => {
                let I32Array(sizes) = self.properties[usize::from(index)]?.to()?;
                if sizes.len() != operands.fields.len() || sizes.iter().any(|&size| size < 0) {
                    return None;
                }
                self.operands
                    .get(operands.range(slot.into(), self.operands.len(), Some(sizes)))?
            }
        };
        Some(values.iter().map(|value| value.ty(ir)).collect())
    }

    /// Returns the values of the operand field number `slot`.
    fn field(&self, slot: u8) -> &[Value] {
        let slot = usize::from(slot);
        let start = if slot == 0 {
            0
        } else {
            self.field_ends[slot - 1]
        };
        let end = self.field_ends[slot];
        &self.operands[start as usize..end as usize]
    }

    /// Adds the types of a result field, as inferred from the operands and properties.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn infer_results(&mut self, ir: &Ir, field: u8) {
        let definition = &self.schema.results.fields[usize::from(field)];
        let ty = match definition.rule {
            TypeRule::Same(slot) => Some(self.field(slot)[0].ty(ir)),
            TypeRule::Derived(slot, derive) => derive(self.field(slot)[0].ty(ir)),
            TypeRule::OfProperty(index) => self.properties[usize::from(index)].and_then(Attr::ty),
            TypeRule::FromProperty(index, derive) => {
                self.properties[usize::from(index)].and_then(derive)
            }
            TypeRule::Fixed(ty) => Some(ty),
            TypeRule::Lazy(ty) => Some(ty()),
            TypeRule::Free => None,
            TypeRule::SameEach(slot) => {
                let types: SmallVec<[Type; 4]> =
                    self.field(slot).iter().map(|value| value.ty(ir)).collect();
                self.result_types.extend(types);
                return;
            }
        };
        let ty = ty.expect("the operands of this op have the wrong types to give its result one");
        self.result_types.push(ty);
    }

    /// Returns the `operandSegmentSizes` attribute: the length of each operand field.
    fn segment_sizes(&self) -> Attr {
        let sizes: SmallVec<[i64; 8]> = (0..self.field_ends.len())
            .map(|slot| self.field(slot as u8).len() as i64)
            .collect();
        I32Array(&sizes).to_attr()
    }
}

impl Ir {
    #[inline]
    pub(super) fn create_value(&mut self, ty: Type, owner: u32, position: u32) -> Value {
        self.values.push(ValueData {
            ty,
            owner,
            position,
            first_use: NONE,
        });
        self.handle(self.values.len() as u32 - 1)
    }

    /// Creates an op that is in no block yet.
    #[inline]
    #[track_caller]
    pub(crate) fn create_op(&mut self, state: &OpState) -> Op {
        let index = self.ops.len() as u32;
        let schema = state.schema;
        for operand in &state.operands {
            operand.assert_live(self);
        }

        self.note_new_uses(&state.operands);
        let operand_values = state.operands.iter().map(|value| value.index);
        let operands = self
            .operands
            .allocate(&mut self.values, index, operand_values);
        let results = self.create_results(index, &state.result_types);
        let properties = self.create_properties(state);
        self.hold(state.attributes);
        self.undeclared_kinds.note(&self.context, schema);
        if !self.may_hold_restricted && self.context.implements::<Restricted>(schema) {
            self.may_hold_restricted = true;
            self.forget_unrestricted();
        }
        let has_edges = !state.regions.is_empty() || !state.successors.is_empty();
        let edges = if has_edges {
            self.create_edges(index, state)
        } else {
            NONE
        };

        self.ops.push(OpData {
            schema,
            order: 0,
            links: Links::DETACHED,
            operands,
            results,
            properties,
            edges,
            attributes: state.attributes,
            location: state.location,
        });
        self.handle(index)
    }

    /// Creates the results of a new op, and returns their run in the pool of results.
    #[inline(always)]
    fn create_results(&mut self, op: u32, types: &[Type]) -> Run {
        let run = Run {
            start: self.results.len() as u32,
            len: types.len() as u32,
        };
        for (position, &ty) in types.iter().enumerate() {
            let value = self.create_value(ty, op, position as u32);
            self.results.push(value.index);
        }
        run
    }

    /// Stores the properties of a new op, and returns where they start in the pool of properties.
    #[inline(always)]
    fn create_properties(&mut self, state: &OpState) -> u32 {
        let schema = state.schema;
        let start = self.properties.len();
        for (definition, &value) in schema.properties.iter().zip(&state.properties) {
            self.hold(value);
            self.properties.push(definition.stored(value));
        }
        if let Some(segments) = schema.segments
            && state.field_ends.len() == schema.operands.fields.len()
        {
            self.properties[start + usize::from(segments)] = Some(state.segment_sizes());
        }
        start as u32
    }

    /// Attaches the regions and successors of a new op, and returns their row in the table of
    /// edges.
    #[track_caller]
    fn create_edges(&mut self, op: u32, state: &OpState) -> u32 {
        for (position, region) in state.regions.iter().enumerate() {
            let data = region.data_mut(self);
            assert!(
                data.parent == NONE,
                "a new op needs regions that no other op holds"
            );
            data.parent = op;
            data.position = position as u32;
        }
        for successor in &state.successors {
            successor.assert_live(self);
        }

        let mut successors = Run::default();
        if !state.successors.is_empty() {
            let targets = state.successors.iter().map(|block| block.index);
            let slots = self.successors.get_or_insert_default();
            successors = slots.allocate(&mut self.blocks, op, targets);
        }
        self.edges.push(Edges {
            regions: state.regions.iter().map(|region| region.index).collect(),
            successors,
        });
        self.edges.len() as u32 - 1
    }

    pub(crate) fn create_root(&mut self, state: &OpState) -> Op {
        self.root = self.create_op(state).index;
        self.root()
    }

    /// Nests `child` in this arena, and returns a new stand-in for its root.
    pub(crate) fn adopt(&mut self, child: Box<Ir>) -> Op {
        self.adopt_as(child.root().schema(&child), Slot::new(child))
    }

    /// Like [`Self::adopt`], given the kind of the root.
    pub(crate) fn adopt_as(&mut self, schema: &'static Schema, child: Slot) -> Op {
        self.ops.push(OpData {
            schema,
            order: 0,
            links: Links::DETACHED,
            operands: Run::default(),
            results: Run::default(),
            properties: NONE,
            edges: self.nested.len() as u32,
            attributes: None,
            location: Location::UNKNOWN,
        });
        self.nested.push(child);
        self.handle(self.ops.len() as u32 - 1)
    }

    /// Erases `stand_in` and returns its arena. Returns `None`, and erases nothing, if the op is
    /// not a stand-in.
    pub(crate) fn take_child(&mut self, stand_in: Op) -> Option<Ir> {
        stand_in.nested(self)?;
        let index = stand_in.data(self).edges as usize;
        let child = self.nested[index].take();
        stand_in.erase(self);
        child.map(|child| *child)
    }

    /// Creates a placeholder for a value whose definition the parser has not read yet.
    pub(crate) fn create_forward_reference(&mut self, ty: Type) -> Value {
        self.create_value(ty, NONE, 0)
    }
}
