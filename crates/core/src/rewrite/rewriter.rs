//! The builder that a pattern is given, which also converts values and regions.
//!
//! No use of a value ever changes its type. Where an op that is converted meets one that is not, a
//! `builtin.unrealized_conversion_cast` stands between them.

use std::ops::{Deref, DerefMut};

use smallvec::{SmallVec, smallvec};

use super::TypeConverter;
use crate::builtin::UnrealizedConversionCast;
use crate::text::type_list;
use crate::{Block, Builder, Mapping, Op, Position, Region, Type, Value, Values};

/// A [`Builder`] that knows how types are converted. It dereferences to the builder, and so to the
/// [`Ir`](crate::Ir).
#[doc(alias = "ConversionPatternRewriter")]
pub struct Rewriter<'a> {
    builder: Builder<'a>,
    types: &'a TypeConverter,
}

impl<'a> Rewriter<'a> {
    /// Creates a rewriter that builds where `builder` does.
    pub fn new(builder: Builder<'a>, types: &'a TypeConverter) -> Self {
        Self { builder, types }
    }

    /// Returns a rewriter for another position, with the same location.
    pub fn at(&mut self, position: Position) -> Rewriter<'_> {
        Rewriter::new(self.builder.at(position), self.types)
    }

    /// Returns a rewriter that builds just before `op`, with the location of `op`.
    pub fn before(&mut self, op: Op) -> Rewriter<'_> {
        Rewriter::new(Builder::before(&mut self.builder, op), self.types)
    }

    /// Returns the type converter.
    pub fn types(&self) -> &'a TypeConverter {
        self.types
    }

    /// Returns the converted types of the results of `op`, in one list.
    pub fn result_types(&self, op: Op) -> Vec<Type> {
        self.types.convert_all(op.results(self).types(self))
    }

    /// Returns the parts that stand for `value`. If its definition has not been converted yet, they
    /// come from a new cast.
    pub fn convert_value(&mut self, value: Value) -> SmallVec<[Value; 2]> {
        let ty = value.ty(self);
        let wanted = self.types.convert(ty);
        if wanted[..] == [ty] {
            return smallvec![value];
        }
        if wanted.is_empty() {
            return SmallVec::new();
        }
        if let Some(cast) = value.defined_by::<UnrealizedConversionCast>(self)
            && cast.outputs(self).len() == 1
            && cast.inputs(self).types(self).eq(wanted.iter().copied())
        {
            return cast.inputs(self).collect();
        }
        let cast = UnrealizedConversionCast::build(self, &[value], &wanted);
        cast.outputs(self).collect()
    }

    /// Returns the parts of all `values`, in one list.
    pub fn convert_values(&mut self, values: &[Value]) -> Vec<Value> {
        values
            .iter()
            .flat_map(|&value| self.convert_value(value))
            .collect()
    }

    /// Makes the users of `original` use `parts`, through a new cast unless `parts` is one value of
    /// the same type.
    pub fn replace_value(&mut self, original: Value, parts: &[Value]) {
        let ty = original.ty(self);
        if let &[part] = parts {
            part.inherit_name(self, original);
            if part.ty(self) == ty {
                original.replace_uses(self, part);
                return;
            }
        }
        if original.is_used(self) {
            let cast = UnrealizedConversionCast::build(self, parts, &[ty]);
            let whole = cast.result(self, 0);
            original.replace_uses(self, whole);
        }
    }

    /// Divides `parts` into one list for each of `originals`, or says why their types do not fit.
    pub(super) fn divide(
        &self,
        originals: Values<'_>,
        parts: &[Value],
    ) -> Result<Vec<Vec<Value>>, String> {
        let wanted = self.types.convert_all(originals.clone().types(self));
        let given = parts.iter().map(|part| part.ty(self));
        if given.clone().eq(wanted.iter().copied()) {
            let mut rest = parts.iter().copied();
            let take = |ty| rest.by_ref().take(self.types.convert(ty).len()).collect();
            return Ok(originals.types(self).map(take).collect());
        }
        if given.clone().eq(originals.types(self)) {
            return Ok(parts.iter().map(|&part| vec![part]).collect());
        }
        Err(format!(
            "gives {} in place of {}",
            type_list(given),
            type_list(wanted)
        ))
    }

    /// Moves the ops of `block` to `position`, and erases the block. `arguments` has the parts of
    /// all its arguments, in one list.
    ///
    /// # Panics
    ///
    /// Panics if `arguments` have the wrong types, or if an op still branches to the block.
    #[track_caller]
    pub fn inline_block(&mut self, block: Block, position: Position, arguments: &[Value]) {
        let lists = match self.divide(block.arguments(self), arguments) {
            Ok(lists) => lists,
            Err(mismatch) => panic!("a pattern {mismatch}, as the arguments of a block"),
        };
        let originals = block.arguments(self).to_vec();
        for (&original, parts) in originals.iter().zip(lists) {
            self.replace_argument(original, position, &parts);
        }
        // The arguments have no uses left to replace.
        block.inline_at(self, position, &originals);
    }

    /// Replaces a block argument with `parts`. Any cast goes at `position`, and has the argument's
    /// location.
    pub(super) fn replace_argument(
        &mut self,
        original: Value,
        position: Position,
        parts: &[Value],
    ) {
        let location = original.location(self);
        let mut inside = self.at(position);
        inside.set_location(location);
        inside.replace_value(original, parts);
    }

    /// Moves the blocks of `from` into `to`, a region of a new op, and converts the arguments of
    /// the entry block. If `to` has an entry block already, the ops go to the end of that block,
    /// whose arguments are used.
    ///
    /// # Panics
    ///
    /// Panics if `to` has an entry block whose arguments are not the converted ones.
    #[track_caller]
    #[doc(alias = "inlineRegionBefore", alias = "convertRegionTypes")]
    pub fn move_region(&mut self, from: Region, to: Region) {
        let Some(entry) = from.entry(self) else {
            return;
        };
        match to.entry(self) {
            Some(target) => {
                let arguments = target.arguments(self).to_vec();
                self.inline_block(entry, Position::End(target), &arguments);
            }
            None => self.convert_arguments(entry),
        }
        from.move_blocks(self, to, None);
    }

    /// Erases `terminator`, and lets `build` make another in its place from the converted operands.
    pub fn replace_terminator<T>(
        &mut self,
        terminator: Op,
        build: impl FnOnce(&mut Builder<'_>, &[Value]) -> T,
    ) -> T {
        let operands = terminator.operands(self).to_vec();
        let mut inside = self.before(terminator);
        let parts = inside.convert_values(&operands);
        let built = build(&mut inside, &parts);
        terminator.erase(self);
        built
    }

    /// Moves the body of the function `from` into the new function `to`, converts its arguments,
    /// and erases `from`. The pattern then returns [`Done`](super::Replacement::Done).
    ///
    /// # Panics
    ///
    /// Panics unless both ops own an arena, and `to` has an empty region for each region of `from`.
    #[track_caller]
    pub fn replace_function(&mut self, from: Op, to: Op) {
        let types = self.types;
        self.set_position(Position::Before(to));
        let source = self.take_child(from).expect("a function owns an arena");
        let ir = to.nested_mut(self).expect("a function owns an arena");
        for (position, body) in source.root().regions(&source).enumerate() {
            let region = ir.root().region(ir, position);
            assert!(
                region.is_empty(ir),
                "the new function must have no body yet"
            );
            ir.clone_blocks(Some(&source), body, region, None, &mut Mapping::new());
            if let Some(entry) = region.entry(ir) {
                Rewriter::new(Builder::at_end(ir, entry), types).convert_arguments(entry);
            }
        }
    }
}

impl<'a> Deref for Rewriter<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for Rewriter<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}
