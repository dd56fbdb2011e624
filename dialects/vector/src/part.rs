//! Ops that read or replace a part of a vector.

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;

use crate::shape::{
    Dim, Lanes, Row, ScalableRow, dims, is_vector, is_within, scalar, sizes, vector_of,
    vector_or_scalar,
};
use crate::verify::{verify_same_element, verify_type};
use crate::{Integers, POISON_INDEX};

/// Gives the element or the vector at a position in the leading dimensions. An index of -1 gives
/// poison, and any other that is out of bounds is undefined.
#[op(
    name = "vector.extract",
    traits(NoMemoryEffect),
    implements(Verify, ConditionallySpeculatable),
    format = "$source `` dynamic_list($dynamic_position, $static_position) attr-dict `:` type($output) `from` type($source)"
)]
pub struct Extract {
    source: Operand<AnyVector>,
    dynamic_position: Variadic<Operand<Index>>,
    static_position: Property<I64Array<'static>>,
    output: OpResult,
}

/// Replaces the element or the vector at a position in the leading dimensions. An index of -1 gives
/// poison, and any other that is out of bounds is undefined.
#[op(
    name = "vector.insert",
    traits(NoMemoryEffect),
    implements(Verify, ConditionallySpeculatable),
    format = "$value `,` $dest ` ` dynamic_list($dynamic_position, $static_position) attr-dict `:` type($value) `into` type($dest)"
)]
pub struct Insert {
    value: Operand,
    dest: Operand<AnyVector>,
    dynamic_position: Variadic<Operand<Index>>,
    static_position: Property<I64Array<'static>>,
    #[same_type(dest)]
    output: OpResult,
}

impl Extract {
    /// The indices in the leading dimensions.
    pub const POSITION: MixedList = MixedList::new(Self::DYNAMIC_POSITION, Self::STATIC_POSITION);

    /// Builds an extraction at `position`.
    ///
    /// # Panics
    ///
    /// If `position` has more indices than `source` has dimensions.
    pub fn at(builder: &mut Builder<'_>, source: Value, position: &[Term]) -> Self {
        let ty = part_type(source.ty(builder), position.len());
        let extract = Self::build(builder, source, &[], I64Array(&[]), ty);
        Self::POSITION.set(builder, *extract, position);
        extract
    }

    /// Whether the result has the type of the part at the position. MLIR also lets a scalar stand
    /// for a vector of one element, and the reverse.
    pub(crate) fn has_exact_type(self, ir: &Ir) -> bool {
        let depth = self.static_position(ir).0.len();
        self.output(ir).ty(ir) == part_type(self.source(ir).ty(ir), depth)
    }
}

impl Insert {
    /// The indices in the leading dimensions.
    pub const POSITION: MixedList = MixedList::new(Self::DYNAMIC_POSITION, Self::STATIC_POSITION);

    /// Whether the value has the type of the part at the position. MLIR checks only its rank.
    pub(crate) fn has_exact_type(self, ir: &Ir) -> bool {
        let depth = self.static_position(ir).0.len();
        self.value(ir).ty(ir) == part_type(self.dest(ir).ty(ir), depth)
    }
}

/// Returns the type of what lies at `depth` indices in a `vector`.
fn part_type(vector: Type, depth: usize) -> Type {
    vector_or_scalar(&dims(vector)[depth..], scalar(vector))
}

/// Checks a position in `vector`, and that `part`, which lies there, can be a part of it.
fn verify_position(ir: &Ir, op: Op, position: MixedList, vector: Value, part: Value) -> Result<()> {
    verify_same_element(ir, op, vector, part)?;
    let ty = vector.ty(ir);
    let indices = position.constants(ir, op);
    position.verify(ir, op, indices.len(), "indices")?;
    ensure!(
        ir,
        op,
        indices.len() <= sizes(ty).len(),
        "has more indices than {ty} has dimensions"
    );
    ensure!(
        ir,
        op,
        !is_vector(part.ty(ir)) || Lanes::allows(part.ty(ir)),
        "needs a scalar in place of {}",
        part.ty(ir)
    );
    for (&index, &size) in indices.iter().zip(sizes(ty)) {
        ensure!(
            ir,
            op,
            index == DYNAMIC || index == POISON_INDEX || is_within(index, size),
            "has the index {index} in a dimension of size {size}"
        );
    }
    Ok(())
}

impl Verify for Extract {
    fn verify(self, ir: &Ir) -> Result<()> {
        let output = self.output(ir);
        verify_position(ir, *self, Self::POSITION, self.source(ir), output)?;
        let expected = part_type(self.source(ir).ty(ir), self.static_position(ir).0.len());
        let wraps = |vector: Type, element: Type| sizes(vector) == [1] && !is_vector(element);
        if wraps(expected, output.ty(ir)) || wraps(output.ty(ir), expected) {
            return Ok(());
        }
        verify_type(ir, *self, "result", output, expected)
    }
}

impl Verify for Insert {
    fn verify(self, ir: &Ir) -> Result<()> {
        let value = self.value(ir);
        verify_position(ir, *self, Self::POSITION, self.dest(ir), value)?;
        let expected = part_type(self.dest(ir).ty(ir), self.static_position(ir).0.len());
        if sizes(expected).len() == sizes(value.ty(ir)).len() {
            return Ok(());
        }
        verify_type(ir, *self, "value", value, expected)
    }
}

/// Whether each index of `position` is a constant that is in bounds in `vector`, or is -1.
fn is_known_position(ir: &Ir, position: &[Term], vector: Value) -> bool {
    let mut pairs = position.iter().zip(sizes(vector.ty(ir)));
    pairs.all(|(index, &size)| {
        let index = index.constant_i64(ir);
        index.is_some_and(|index| index == POISON_INDEX || is_within(index, size))
    })
}

impl ConditionallySpeculatable for Extract {
    fn is_always_defined(self, ir: &Ir) -> bool {
        is_known_position(ir, &Self::POSITION.terms(ir, *self), self.source(ir))
    }
}

impl ConditionallySpeculatable for Insert {
    fn is_always_defined(self, ir: &Ir) -> bool {
        is_known_position(ir, &Self::POSITION.terms(ir, *self), self.dest(ir))
    }
}

/// Gives a box of a vector. Dimensions that have no offset are taken whole, and each stride is 1.
#[op(
    name = "vector.extract_strided_slice",
    traits(Pure),
    implements(Verify),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct ExtractStridedSlice {
    source: Operand<Lanes>,
    offsets: Property<Integers>,
    sizes: Property<Integers>,
    strides: Property<Integers>,
    output: OpResult<Lanes>,
}

impl ExtractStridedSlice {
    /// Returns the first index of the box in every dimension of the source.
    pub(crate) fn corner(self, ir: &Ir) -> SmallVec<[i64; 4]> {
        let Integers(mut corner) = self.offsets(ir);
        corner.resize(sizes(self.source(ir).ty(ir)).len(), 0);
        corner
    }
}

/// Checks that there are `count` strides, all of which are 1.
fn verify_strides(ir: &Ir, op: Op, strides: &[i64], count: usize) -> Result<()> {
    ensure!(
        ir,
        op,
        strides.len() == count,
        "needs {count} strides, but has {}",
        strides.len()
    );
    ensure!(
        ir,
        op,
        strides.iter().all(|&stride| stride == 1),
        "needs each stride to be 1"
    );
    Ok(())
}

/// Checks that `part`, placed at `offset`, lies within `whole`.
fn verify_run(ir: &Ir, op: Op, offset: i64, part: Dim, whole: Dim) -> Result<()> {
    let size = part.size;
    ensure!(
        ir,
        op,
        offset >= 0 && size > 0 && offset <= whole.size - size,
        "cannot fit {size} elements from {offset} on into a dimension of size {}",
        whole.size
    );
    ensure!(
        ir,
        op,
        part == whole || !(part.is_scalable || whole.is_scalable),
        "must take a scalable dimension whole"
    );
    Ok(())
}

impl Verify for ExtractStridedSlice {
    fn verify(self, ir: &Ir) -> Result<()> {
        let source = self.source(ir).ty(ir);
        let Integers(offsets) = self.offsets(ir);
        let Integers(taken) = self.sizes(ir);
        let mut result = dims(source);
        ensure!(
            ir,
            self,
            offsets.len() == taken.len(),
            "needs as many sizes as offsets"
        );
        ensure!(
            ir,
            self,
            offsets.len() <= result.len(),
            "has more offsets than {source} has dimensions"
        );
        verify_strides(ir, *self, &self.strides(ir).0, offsets.len())?;
        for ((dim, offset), size) in result.iter_mut().zip(offsets).zip(taken) {
            let part = Dim { size, ..*dim };
            verify_run(ir, *self, offset, part, *dim)?;
            *dim = part;
        }
        verify_type(
            ir,
            *self,
            "result",
            self.output(ir),
            vector_of(&result, scalar(source)),
        )
    }
}

/// Replaces a box of a vector. The value lies along the last dimensions, and each stride is 1.
#[op(
    name = "vector.insert_strided_slice",
    traits(Pure),
    implements(Verify),
    format = "$value `,` $dest attr-dict `:` type($value) `into` type($dest)"
)]
pub struct InsertStridedSlice {
    value: Operand<Lanes>,
    dest: Operand<Lanes>,
    offsets: Property<Integers>,
    strides: Property<Integers>,
    #[same_type(dest)]
    output: OpResult,
}

impl Verify for InsertStridedSlice {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_same_element(ir, *self, self.value(ir), self.dest(ir))?;
        let dest = self.dest(ir).ty(ir);
        let value = self.value(ir).ty(ir);
        let Integers(offsets) = self.offsets(ir);
        let whole = dims(dest);
        let part = dims(value);
        ensure!(
            ir,
            self,
            offsets.len() == whole.len(),
            "needs an offset for each dimension of {dest}"
        );
        ensure!(
            ir,
            self,
            part.len() <= whole.len(),
            "cannot put {value} into {dest}"
        );
        verify_strides(ir, *self, &self.strides(ir).0, part.len())?;

        let leading = whole.len() - part.len();
        for (dimension, (&offset, &dim)) in offsets.iter().zip(&whole).enumerate() {
            match dimension.checked_sub(leading) {
                Some(inner) => verify_run(ir, *self, offset, part[inner], dim)?,
                None => verify_run(ir, *self, offset, Dim::UNIT, Dim::fixed(dim.size))?,
            }
        }
        Ok(())
    }
}

/// Gives adjacent elements of a scalable vector. If the result is scalable, so is `pos`.
#[op(
    name = "vector.scalable.extract",
    traits(NoMemoryEffect),
    implements(Verify, ConditionallySpeculatable),
    format = "$source `[` $pos `]` attr-dict `:` type($output) `from` type($source)"
)]
pub struct ScalableExtract {
    source: Operand<ScalableRow>,
    pos: Property<i64>,
    output: OpResult<Row>,
}

/// Replaces adjacent elements of a scalable vector. If the value is scalable, so is `pos`.
#[op(
    name = "vector.scalable.insert",
    traits(NoMemoryEffect),
    implements(Verify, ConditionallySpeculatable),
    format = "$value `,` $dest `[` $pos `]` attr-dict `:` type($value) `into` type($dest)"
)]
pub struct ScalableInsert {
    value: Operand<Row>,
    dest: Operand<ScalableRow>,
    pos: Property<i64>,
    #[same_type(dest)]
    output: OpResult,
}

/// Implements the rules of an op that has a `part` at `pos` in a scalable `whole`.
macro_rules! scalable_parts {
    ($($name:ident: $part:ident in $whole:ident;)*) => {$(
        impl Verify for $name {
            fn verify(self, ir: &Ir) -> Result<()> {
                verify_same_element(ir, *self, self.$part(ir), self.$whole(ir))?;
                let length = sizes(self.$part(ir).ty(ir))[0];
                ensure!(
                    ir,
                    self,
                    self.pos(ir).cast_unsigned().is_multiple_of(length.cast_unsigned()),
                    "needs its position to be a multiple of {length}"
                );
                Ok(())
            }
        }

        impl ConditionallySpeculatable for $name {
            fn is_always_defined(self, ir: &Ir) -> bool {
                let room = sizes(self.$whole(ir).ty(ir))[0] - sizes(self.$part(ir).ty(ir))[0];
                (0..=room).contains(&self.pos(ir))
            }
        }
    )*};
}

scalable_parts! {
    ScalableExtract: output in source;
    ScalableInsert: value in dest;
}
