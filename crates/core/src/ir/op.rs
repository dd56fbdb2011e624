//! Reading an op, and editing its data.

use std::borrow::Cow;
use std::fmt::Display;

use super::{Block, Change, Edges, Handles, Ir, Location, NONE, Op, OpData, Region, Value, Values};
use crate::builtin::Unregistered;
use crate::schema::{Presence, Schema};
use crate::traits::{Flags, OpTrait};
use crate::{Attr, Diagnostic, Interface, Name, OpKind};

impl Op {
    /// What kind of op it is. All unregistered ops share one schema.
    #[inline]
    #[track_caller]
    pub fn schema(self, ir: &Ir) -> &'static Schema {
        self.data(ir).schema
    }

    /// `dialect.op`.
    #[track_caller]
    pub fn name(self, ir: &Ir) -> Cow<'static, str> {
        self.cast::<Unregistered>(ir)
            .map_or(self.schema(ir).name.into(), |op| op.op_name(ir).text())
    }

    /// Whether its dialect is registered. Nothing is known about an op whose dialect is not.
    #[inline]
    pub fn is_registered(self, ir: &Ir) -> bool {
        !self.is::<Unregistered>(ir)
    }

    /// Whether it is a `T`.
    #[inline]
    #[track_caller]
    pub fn is<T: OpKind>(self, ir: &Ir) -> bool {
        self.schema(ir) == T::SCHEMA
    }

    /// This op as a `T`, if it is one.
    #[inline]
    #[track_caller]
    #[doc(alias = "dyn_cast")]
    pub fn cast<T: OpKind>(self, ir: &Ir) -> Option<T> {
        self.is::<T>(ir).then(|| T::from_op_unchecked(self))
    }

    /// This op seen through an interface, if it implements that.
    #[inline]
    #[track_caller]
    pub fn interface<I: Interface>(self, ir: &Ir) -> Option<I> {
        ir.context
            .methods::<I>(self.schema(ir))
            .map(|methods| I::bind(self, methods))
    }

    /// Whether it has the trait `T`, or traits that together say as much.
    #[inline]
    #[track_caller]
    pub fn has<T: OpTrait>(self, ir: &Ir) -> bool {
        self.schema(ir).has::<T>()
    }

    #[inline]
    pub(crate) fn has_flag(self, ir: &Ir, flag: Flags) -> bool {
        self.schema(ir).flags.contains(flag)
    }

    /// Where it came from.
    #[inline]
    pub fn location(self, ir: &Ir) -> Location {
        self.own_data(ir).0.location
    }

    /// Changes where it is said to come from.
    pub fn set_location(self, ir: &mut Ir, location: Location) {
        let (op, ir) = self.resolve_mut(ir);
        op.data_mut(ir).location = location;
        ir.revision += 1;
    }

    /// An error at this op, which reads `'dialect.op' message`.
    #[cold]
    pub fn error(self, ir: &Ir, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.location(ir), format!("'{}' {message}", self.name(ir)))
    }

    /// A remark at this op.
    #[cold]
    pub fn remark(self, ir: &Ir, message: impl Display) -> Diagnostic {
        Diagnostic::new(crate::Severity::Remark, self.location(ir), message)
    }

    /// The values that it uses.
    #[inline]
    #[track_caller]
    pub fn operands(self, ir: &Ir) -> Values<'_> {
        ir.handles(&ir.operands.targets[self.data(ir).operands.range()])
    }

    /// The operand at `position`.
    #[inline]
    #[track_caller]
    pub fn operand(self, ir: &Ir, position: usize) -> Value {
        self.operands(ir).at(position)
    }

    /// The values that it defines.
    #[inline]
    #[track_caller]
    pub fn results(self, ir: &Ir) -> Values<'_> {
        ir.handles(&ir.results[self.data(ir).results.range()])
    }

    /// The result at `position`.
    #[inline]
    #[track_caller]
    pub fn result(self, ir: &Ir, position: usize) -> Value {
        self.results(ir).at(position)
    }

    /// Whether any of its results is used.
    #[inline]
    pub fn is_used(self, ir: &Ir) -> bool {
        self.results(ir).any(|result| result.is_used(ir))
    }

    #[inline]
    #[track_caller]
    pub(super) fn edges(self, ir: &Ir) -> Option<&Edges> {
        let data = self.data(ir);
        ir.edges
            .get(data.edges as usize)
            .filter(|_| data.properties != NONE)
    }

    /// The regions that it holds. Those of a function or a module are in [its own arena](Self::nested).
    #[inline]
    #[track_caller]
    pub fn regions(self, ir: &Ir) -> Handles<'_, Region> {
        ir.handles(self.edges(ir).map_or(&[], |edges| &edges.regions))
    }

    /// Whether it holds any region here. This is faster than asking for them.
    #[inline]
    #[track_caller]
    pub fn has_regions(self, ir: &Ir) -> bool {
        !self.is_leaf(ir) && !self.regions(ir).is_empty()
    }

    /// Whether it has no region, no successor and no arena, as nearly all ops do.
    #[inline]
    pub(crate) fn is_leaf(self, ir: &Ir) -> bool {
        self.data(ir).edges == NONE
    }

    /// The region at `position`.
    #[inline]
    #[track_caller]
    pub fn region(self, ir: &Ir, position: usize) -> Region {
        self.regions(ir).get(position).expect(
            "there is no such region here; those of a function are in its arena, `Op::nested`",
        )
    }

    /// The blocks that it may branch to.
    #[inline]
    #[track_caller]
    pub fn successors(self, ir: &Ir) -> Handles<'_, Block> {
        ir.handles(self.edges(ir).map_or(&[], |edges| {
            &ir.successors.targets[edges.successors.range()]
        }))
    }

    /// The successor at `position`.
    #[track_caller]
    pub fn successor(self, ir: &Ir, position: usize) -> Block {
        self.successors(ir).at(position)
    }

    /// The arena of a function or a module that lies inside `ir`.
    #[inline]
    #[track_caller]
    pub fn nested(self, ir: &Ir) -> Option<&Ir> {
        let data = self.data(ir);
        if data.properties == NONE {
            ir.nested[data.edges as usize].as_deref()
        } else {
            None
        }
    }

    /// The arena of a function or a module that lies inside `ir`.
    #[track_caller]
    pub fn nested_mut(self, ir: &mut Ir) -> Option<&mut Ir> {
        let data = self.data(ir);
        let is_stand_in = data.properties == NONE;
        let index = data.edges as usize;
        if is_stand_in {
            ir.nested[index].as_deref_mut()
        } else {
            None
        }
    }

    /// Where among [`Ir::slots`] the arena of a stand-in is.
    pub(crate) fn slot(self, ir: &Ir) -> usize {
        self.data(ir).edges as usize
    }

    /// The root and the arena that this op stands in for, or else just itself and `ir`.
    #[inline]
    #[track_caller]
    pub fn resolve(self, ir: &Ir) -> (Op, &Ir) {
        self.nested(ir)
            .map_or((self, ir), |inner| (inner.root(), inner))
    }

    #[track_caller]
    fn resolve_mut(self, ir: &mut Ir) -> (Op, &mut Ir) {
        match self.nested(ir).map(Ir::root) {
            Some(root) => (root, self.nested_mut(ir).expect("it was just seen")),
            None => (self, ir),
        }
    }

    /// Its properties in the order of its schema, with `None` for one that is absent or has its default.
    #[inline]
    #[track_caller]
    pub fn stored_properties(self, ir: &Ir) -> &[Option<Attr>] {
        let (data, ir) = self.own_data(ir);
        &ir.properties[data.properties as usize..][..data.schema.properties.len()]
    }

    /// Its row, or for a stand-in that of the root.
    #[inline]
    #[track_caller]
    fn own_data(self, ir: &Ir) -> (&OpData, &Ir) {
        match self.data(ir) {
            OpData {
                properties: NONE, ..
            } => self.root_data(ir),
            data => (data, ir),
        }
    }

    #[cold]
    fn root_data(self, ir: &Ir) -> (&OpData, &Ir) {
        let (root, ir) = self.resolve(ir);
        (root.data(ir), ir)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn property(self, ir: &Ir, index: usize) -> Option<Attr> {
        let (data, ir) = self.own_data(ir);
        match (
            &data.schema.properties[index].presence,
            ir.properties[data.properties as usize + index],
        ) {
            (Presence::Defaulted(value), None) => Some(value()),
            (_, stored) => stored,
        }
    }

    #[track_caller]
    pub(crate) fn set_property(self, ir: &mut Ir, index: usize, value: Option<Attr>) {
        let (op, ir) = self.resolve_mut(ir);
        let data = op.data(ir);
        let slot = data.properties as usize + index;
        let value = data.schema.properties[index].stored(value);
        ir.properties[slot] = value;
        ir.note(Change::Modified(op));
    }

    /// The dictionary of attributes that its schema does not declare, unless there are none.
    #[inline]
    pub fn attribute_dictionary(self, ir: &Ir) -> Option<Attr> {
        self.own_data(ir).0.attributes
    }

    /// The attributes that its schema does not declare, sorted by name.
    #[inline]
    pub fn attributes(self, ir: &Ir) -> &'static [(Name, Attr)] {
        self.attribute_dictionary(ir)
            .and_then(Attr::as_dictionary)
            .unwrap_or_default()
    }

    /// The property or attribute called `name`.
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

    /// Sets the property or attribute called `name`, or removes it.
    pub fn set_attribute(self, ir: &mut Ir, name: &str, value: Option<Attr>) {
        if let Some(index) = self.schema(ir).property_index(name.as_bytes()) {
            return self.set_property(ir, index, value);
        }
        let others = self
            .attributes(ir)
            .iter()
            .copied()
            .filter(|(key, _)| *key != name);
        let entries: Vec<_> = others
            .chain(value.map(|value| (name.into(), value)))
            .collect();
        self.set_attribute_dictionary(ir, (!entries.is_empty()).then(|| Attr::dictionary(entries)));
    }

    /// Replaces all the attributes that its schema does not declare.
    pub fn set_attribute_dictionary(self, ir: &mut Ir, dictionary: Option<Attr>) {
        let (op, ir) = self.resolve_mut(ir);
        op.data_mut(ir).attributes = dictionary;
        ir.note(Change::Modified(op));
    }

    /// Gives it the attributes of `original`, for which it stands in, apart from any that it would take for properties.
    pub fn inherit_attributes(self, ir: &mut Ir, original: Op) {
        for &(name, value) in original.attributes(ir) {
            if self.schema(ir).property_index(name.bytes()).is_none() {
                self.set_attribute(ir, &name.text(), Some(value));
            }
        }
    }

    /// The block that holds it. A root has none.
    #[inline]
    #[track_caller]
    pub fn block(self, ir: &Ir) -> Option<Block> {
        ir.optional(self.data(ir).links.parent)
    }

    /// The region that holds it.
    #[inline]
    pub fn parent_region(self, ir: &Ir) -> Option<Region> {
        self.block(ir)?.region(ir)
    }

    /// The op that holds it, within this arena.
    #[inline]
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        self.parent_region(ir)?.parent(ir)
    }

    /// The ops around it, from the nearest to the root.
    pub fn ancestors(self, ir: &Ir) -> impl Iterator<Item = Op> {
        std::iter::successors(self.parent(ir), |op| op.parent(ir))
    }

    /// The regions around it, from the nearest to that of the root.
    pub fn enclosing_regions(self, ir: &Ir) -> impl Iterator<Item = Region> {
        std::iter::successors(self.parent_region(ir), |region| {
            region.parent(ir)?.parent_region(ir)
        })
    }

    /// Whether `other` is this op or lies inside it.
    pub fn contains(self, ir: &Ir, other: Op) -> bool {
        self == other || !self.is_leaf(ir) && other.ancestors(ir).any(|ancestor| ancestor == self)
    }

    /// This op or the one around it that lies directly in `region`.
    pub fn ancestor_in(self, ir: &Ir, region: Region) -> Option<Op> {
        std::iter::once(self)
            .chain(self.ancestors(ir))
            .find(|op| op.parent_region(ir) == Some(region))
    }

    /// The op after it in its block.
    #[inline]
    #[track_caller]
    pub fn next(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).links.next)
    }

    /// The op before it in its block.
    #[inline]
    #[track_caller]
    pub fn previous(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).links.previous)
    }

    /// A positive number that grows along its block.
    #[inline(always)]
    pub(crate) fn order(self, ir: &Ir) -> u64 {
        self.data(ir).order
    }

    /// Whether it comes before `other`, which is in the same block. It takes constant time.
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
