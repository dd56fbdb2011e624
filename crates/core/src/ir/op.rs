//! Reading an op, and editing its data.

use std::borrow::Cow;
use std::fmt::Display;

use super::{Block, Change, Edges, Handles, Ir, Location, NONE, Op, OpData, Region, Value, Values};
use crate::builtin::Unregistered;
use crate::schema::{Flags, Presence, Schema};
use crate::traits::OpTrait;
use crate::{Attr, Diagnostic, Interface, Name, OpKind};

impl OpData {
    /// Whether the op stands in for the root of a nested arena.
    #[inline(always)]
    pub(super) fn is_stand_in(&self) -> bool {
        self.properties == NONE
    }
}

impl Op {
    /// Returns the schema of this kind of op. All unregistered ops share one schema.
    #[inline]
    #[track_caller]
    pub fn schema(self, ir: &Ir) -> &'static Schema {
        self.data(ir).schema
    }

    /// Returns the op's full name, `dialect.op`.
    #[track_caller]
    pub fn name(self, ir: &Ir) -> Cow<'static, str> {
        match self.cast::<Unregistered>(ir) {
            Some(op) => op.op_name(ir).text(),
            None => self.schema(ir).name.into(),
        }
    }

    /// Whether the op's dialect is registered. Nothing is known about an unregistered op, nor about
    /// an [opaque](crate::traits::Opaque) one, which counts as such.
    #[inline]
    pub fn is_registered(self, ir: &Ir) -> bool {
        !self.has::<crate::traits::Opaque>(ir)
    }

    /// Whether this op is a `T`.
    #[inline]
    #[track_caller]
    pub fn is<T: OpKind>(self, ir: &Ir) -> bool {
        self.schema(ir) == T::SCHEMA
    }

    /// Returns this op as a `T`, if it is one.
    #[inline]
    #[track_caller]
    #[doc(alias = "dyn_cast")]
    pub fn cast<T: OpKind>(self, ir: &Ir) -> Option<T> {
        self.is::<T>(ir).then(|| T::from_op_unchecked(self))
    }

    /// Returns this op as the interface `I`, if the op implements it.
    #[inline]
    #[track_caller]
    pub fn interface<I: Interface>(self, ir: &Ir) -> Option<I> {
        ir.context
            .methods::<I>(self.schema(ir))
            .map(|methods| I::bind(self, methods))
    }

    /// Whether the op has the trait `T`, or traits that together imply `T`.
    #[inline]
    #[track_caller]
    pub fn has<T: OpTrait>(self, ir: &Ir) -> bool {
        self.schema(ir).has::<T>()
    }

    #[inline]
    pub(crate) fn has_flag(self, ir: &Ir, flag: Flags) -> bool {
        self.schema(ir).flags.contains(flag)
    }

    /// Returns the op's source location.
    #[inline]
    pub fn location(self, ir: &Ir) -> Location {
        let (data, _) = self.resolved_data(ir);
        data.location
    }

    /// Sets the op's source location.
    pub fn set_location(self, ir: &mut Ir, location: Location) {
        let (op, ir) = self.resolve_mut(ir);
        op.data_mut(ir).location = location;
        ir.revision += 1;
    }

    /// Creates an error at this op, which reads `'dialect.op' message`.
    #[cold]
    pub fn error(self, ir: &Ir, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.location(ir), format!("'{}' {message}", self.name(ir)))
    }

    /// Creates a remark at this op.
    #[cold]
    pub fn remark(self, ir: &Ir, message: impl Display) -> Diagnostic {
        Diagnostic::new(crate::Severity::Remark, self.location(ir), message)
    }

    /// Returns the values that the op uses.
    #[inline]
    #[track_caller]
    pub fn operands(self, ir: &Ir) -> Values<'_> {
        ir.handles(&ir.operands.targets[self.data(ir).operands.range()])
    }

    /// Returns the operand at `position`.
    ///
    /// # Panics
    ///
    /// Panics if there is no operand at `position`.
    #[inline]
    #[track_caller]
    pub fn operand(self, ir: &Ir, position: usize) -> Value {
        self.operands(ir).at(position)
    }

    /// Returns the values that the op defines.
    #[inline]
    #[track_caller]
    pub fn results(self, ir: &Ir) -> Values<'_> {
        ir.handles(&ir.results[self.data(ir).results.range()])
    }

    /// Returns the result at `position`.
    ///
    /// # Panics
    ///
    /// Panics if there is no result at `position`.
    #[inline]
    #[track_caller]
    pub fn result(self, ir: &Ir, position: usize) -> Value {
        self.results(ir).at(position)
    }

    /// Whether any of the op's results is used.
    #[inline]
    pub fn is_used(self, ir: &Ir) -> bool {
        self.results(ir).any(|result| result.is_used(ir))
    }

    /// Returns the op's regions and successors, or `None` for a leaf or a stand-in.
    #[inline]
    #[track_caller]
    pub(super) fn edges(self, ir: &Ir) -> Option<&Edges> {
        let data = self.data(ir);
        let edges = ir.edges.get(data.edges as usize)?;
        if data.is_stand_in() {
            None
        } else {
            Some(edges)
        }
    }

    /// Returns the op's regions. The regions of a function or a module are in [its own
    /// arena](Self::nested) instead.
    #[inline]
    #[track_caller]
    pub fn regions(self, ir: &Ir) -> Handles<'_, Region> {
        ir.handles(self.edges(ir).map_or(&[], |edges| &edges.regions))
    }

    /// Whether the op has a region in this arena. This is faster than [`Self::regions`].
    #[inline]
    #[track_caller]
    pub fn has_regions(self, ir: &Ir) -> bool {
        !self.is_leaf(ir) && !self.regions(ir).is_empty()
    }

    /// Whether the op has no region, no successor and no arena, which is true of nearly all ops.
    #[inline]
    pub(crate) fn is_leaf(self, ir: &Ir) -> bool {
        self.data(ir).edges == NONE
    }

    /// Returns the region at `position`.
    ///
    /// # Panics
    ///
    /// Panics if the op has no region at `position` in this arena.
    #[inline]
    #[track_caller]
    pub fn region(self, ir: &Ir, position: usize) -> Region {
        self.regions(ir).get(position).expect(
            "there is no such region here; those of a function are in its arena, `Op::nested`",
        )
    }

    /// Returns the blocks that the op may branch to.
    #[inline]
    #[track_caller]
    pub fn successors(self, ir: &Ir) -> Handles<'_, Block> {
        match self.edges(ir) {
            Some(edges) => ir.handles(&ir.successor_slots().targets[edges.successors.range()]),
            None => ir.handles(&[]),
        }
    }

    /// Returns the successor at `position`.
    ///
    /// # Panics
    ///
    /// Panics if there is no successor at `position`.
    #[track_caller]
    pub fn successor(self, ir: &Ir, position: usize) -> Block {
        self.successors(ir).at(position)
    }

    /// Returns the arena of the function or module that this op stands in for, or `None` if the op
    /// is not a stand-in.
    #[inline]
    #[track_caller]
    pub fn nested(self, ir: &Ir) -> Option<&Ir> {
        self.slot(ir)?.arena()
    }

    /// Returns the arena that [`Self::nested`] returns, for editing.
    #[track_caller]
    pub fn nested_mut(self, ir: &mut Ir) -> Option<&mut Ir> {
        let data = self.data(ir);
        if !data.is_stand_in() {
            return None;
        }
        let slot = data.edges as usize;
        ir.lend_slots()[slot].arena_mut()
    }

    /// For a stand-in, returns the root that it stands in for and that root's arena. For any other
    /// op, returns the op itself and `ir`.
    #[inline]
    #[track_caller]
    pub fn resolve(self, ir: &Ir) -> (Op, &Ir) {
        self.nested(ir)
            .map_or((self, ir), |inner| (inner.root(), inner))
    }

    /// Resolves a stand-in as [`Self::resolve`] does, for editing.
    #[track_caller]
    pub(super) fn resolve_mut(self, ir: &mut Ir) -> (Op, &mut Ir) {
        let Some(root) = self.nested(ir).map(Ir::root) else {
            return (self, ir);
        };
        (root, self.nested_mut(ir).expect("the op is a stand-in"))
    }

    /// Returns the op's properties in the order of its schema. A property that is absent or has its
    /// default value is `None`.
    #[inline]
    #[track_caller]
    pub fn stored_properties(self, ir: &Ir) -> &[Option<Attr>] {
        let (data, ir) = self.resolved_data(ir);
        &ir.properties[data.properties as usize..][..data.schema.properties.len()]
    }

    /// Returns the op's row and its arena. For a stand-in, they are those of the nested root.
    #[inline]
    #[track_caller]
    fn resolved_data(self, ir: &Ir) -> (&OpData, &Ir) {
        let data = self.data(ir);
        if data.is_stand_in() {
            self.root_data(ir)
        } else {
            (data, ir)
        }
    }

    #[cold]
    fn root_data(self, ir: &Ir) -> (&OpData, &Ir) {
        let (root, ir) = self.resolve(ir);
        (root.data(ir), ir)
    }

    /// Returns the property at `index` in the schema, or its default value if it has one.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn property(self, ir: &Ir, index: usize) -> Option<Attr> {
        let (data, ir) = self.resolved_data(ir);
        let presence = &data.schema.properties[index].presence;
        let stored = ir.properties[data.properties as usize + index];
        match (presence, stored) {
            (Presence::Defaulted(default), None) => Some(default()),
            _ => stored,
        }
    }

    #[track_caller]
    pub(crate) fn set_property(self, ir: &mut Ir, index: usize, value: Option<Attr>) {
        let (op, ir) = self.resolve_mut(ir);
        let data = op.data(ir);
        let slot = data.properties as usize + index;
        let value = data.schema.properties[index].stored(value);
        ir.hold(value);
        ir.properties[slot] = value;
        ir.note_changed_user(op);
        ir.note(Change::Modified(op));
    }

    /// Returns the dictionary of the attributes that the schema does not declare, or `None` if
    /// there are none.
    #[inline]
    pub fn attribute_dictionary(self, ir: &Ir) -> Option<Attr> {
        let (data, _) = self.resolved_data(ir);
        data.attributes
    }

    /// Returns the attributes that the schema does not declare, sorted by name.
    #[inline]
    pub fn attributes(self, ir: &Ir) -> &'static [(Name, Attr)] {
        self.attribute_dictionary(ir)
            .and_then(Attr::as_dictionary)
            .unwrap_or_default()
    }

    /// Returns the property or attribute called `name`.
    #[inline]
    pub fn attribute(self, ir: &Ir, name: &str) -> Option<Attr> {
        let declared = match self.cast::<Unregistered>(ir) {
            Some(op) => op
                .op_properties(ir)
                .and_then(|properties| properties.get(name)),
            None => self
                .schema(ir)
                .property_index(name.as_bytes())
                .and_then(|index| self.property(ir, index)),
        };
        declared.or_else(|| self.attribute_dictionary(ir)?.get(name))
    }

    /// Sets the property or attribute called `name`, or removes it if `value` is `None`.
    pub fn set_attribute(self, ir: &mut Ir, name: &str, value: Option<Attr>) {
        if let Some(index) = self.schema(ir).property_index(name.as_bytes()) {
            self.set_property(ir, index, value);
            return;
        }

        let mut entries: Vec<_> = self
            .attributes(ir)
            .iter()
            .copied()
            .filter(|(key, _)| *key != name)
            .collect();
        if let Some(value) = value {
            entries.push((name.into(), value));
        }
        let dictionary = if entries.is_empty() {
            None
        } else {
            Some(Attr::dictionary(entries))
        };
        self.set_attribute_dictionary(ir, dictionary);
    }

    /// Replaces all the attributes that the schema does not declare.
    pub fn set_attribute_dictionary(self, ir: &mut Ir, dictionary: Option<Attr>) {
        let (op, ir) = self.resolve_mut(ir);
        ir.hold(dictionary);
        op.data_mut(ir).attributes = dictionary;
        ir.note_changed_user(op);
        ir.note(Change::Modified(op));
    }

    /// Copies the attributes of `original`, an op that this one replaces. An attribute that has the
    /// name of one of this op's properties is skipped.
    pub fn inherit_attributes(self, ir: &mut Ir, original: Op) {
        for &(name, value) in original.attributes(ir) {
            if self.schema(ir).property_index(name.bytes()).is_none() {
                self.set_attribute(ir, &name.text(), Some(value));
            }
        }
    }

    /// Returns the block that holds this op. A root has none.
    #[inline]
    #[track_caller]
    pub fn block(self, ir: &Ir) -> Option<Block> {
        ir.optional(self.data(ir).links.parent)
    }

    /// Returns the region that holds this op.
    #[inline]
    pub fn parent_region(self, ir: &Ir) -> Option<Region> {
        self.block(ir)?.region(ir)
    }

    /// Returns the op that holds this op, within this arena.
    #[inline]
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        self.parent_region(ir)?.parent(ir)
    }

    /// Iterates over the ops that enclose this op, from its parent to the root.
    pub fn ancestors(self, ir: &Ir) -> impl Iterator<Item = Op> {
        std::iter::successors(self.parent(ir), |op| op.parent(ir))
    }

    /// Iterates over the regions that enclose this op, innermost first.
    pub fn enclosing_regions(self, ir: &Ir) -> impl Iterator<Item = Region> {
        std::iter::successors(self.parent_region(ir), |region| {
            region.parent(ir)?.parent_region(ir)
        })
    }

    /// Whether `other` is this op or lies inside it.
    pub fn contains(self, ir: &Ir, other: Op) -> bool {
        if self == other {
            return true;
        }
        !self.is_leaf(ir) && other.ancestors(ir).any(|ancestor| ancestor == self)
    }

    /// Returns the op that lies directly in `region` and is this op or one of its ancestors.
    pub fn ancestor_in(self, ir: &Ir, region: Region) -> Option<Op> {
        std::iter::once(self)
            .chain(self.ancestors(ir))
            .find(|op| op.parent_region(ir) == Some(region))
    }

    /// Returns the next op in the same block.
    #[inline]
    #[track_caller]
    pub fn next(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).links.next)
    }

    /// Returns the previous op in the same block.
    #[inline]
    #[track_caller]
    pub fn previous(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).links.previous)
    }

    /// Returns the op's order number, which is positive and increases along a block.
    #[inline(always)]
    pub(crate) fn order(self, ir: &Ir) -> u64 {
        self.data(ir).order
    }

    /// Whether this op comes before `other` in their block. This takes constant time.
    ///
    /// # Panics
    ///
    /// Panics if the ops are in different blocks.
    #[inline]
    #[track_caller]
    pub fn is_before(self, ir: &Ir, other: Op) -> bool {
        let this = self.data(ir);
        let other = other.data(ir);
        assert!(
            this.links.parent == other.links.parent,
            "only ops of one block have an order"
        );
        this.order < other.order
    }
}
