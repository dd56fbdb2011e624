//! Windows: the lists of offsets, sizes and strides with which an op picks a box of elements.

use smallvec::SmallVec;

use crate::interfaces::SubsetAxis;
use crate::types::DYNAMIC;
use crate::{Ir, MixedList, Op, Result, ensure};

/// The offsets, the sizes and the strides of one op.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "OffsetSizeAndStrideOpInterface")]
pub struct Window {
    /// The op that has the lists.
    pub op: Op,
    /// The first index in each dimension.
    pub offsets: MixedList,
    /// The number of indices in each dimension.
    pub sizes: MixedList,
    /// The distance from one index to the next in each dimension.
    pub strides: MixedList,
}

impl Window {
    /// Returns the window of `op`, given its offsets, its sizes and its strides.
    pub fn new(op: Op, [offsets, sizes, strides]: [MixedList; 3]) -> Self {
        Self {
            op,
            offsets,
            sizes,
            strides,
        }
    }

    /// Returns the indices that the window covers in each dimension.
    pub fn axes(self, ir: &Ir) -> SmallVec<[SubsetAxis; 4]> {
        let offsets = self.offsets.terms(ir, self.op);
        let sizes = self.sizes.terms(ir, self.op);
        let strides = self.strides.terms(ir, self.op);
        let axis = |((offset, size), stride)| SubsetAxis {
            offset,
            size,
            stride,
            is_clipped: false,
        };
        offsets
            .into_iter()
            .zip(sizes)
            .zip(strides)
            .map(axis)
            .collect()
    }

    /// Checks that there are `offset_count` offsets, and `rank` sizes and strides.
    ///
    /// # Errors
    ///
    /// If a list has another length, or an offset or a size is negative.
    pub fn verify(self, ir: &Ir, offset_count: usize, rank: usize) -> Result<()> {
        self.verify_non_negative(ir, self.offsets, offset_count, "offsets")?;
        self.verify_non_negative(ir, self.sizes, rank, "sizes")?;
        self.strides.verify(ir, self.op, rank, "strides")
    }

    fn verify_non_negative(
        self,
        ir: &Ir,
        list: MixedList,
        length: usize,
        noun: &str,
    ) -> Result<()> {
        list.verify(ir, self.op, length, noun)?;
        let mut constants = list.constants(ir, self.op).iter();
        ensure!(
            ir,
            self.op,
            constants.all(|&number| number >= 0 || number == DYNAMIC),
            "cannot have negative {noun}"
        );
        Ok(())
    }

    /// Checks that a [verified](Self::verify) window stays inside a container of shape `extents`, as
    /// far as its static parts show.
    ///
    /// # Errors
    ///
    /// If it does not.
    pub fn verify_bounds(self, ir: &Ir, extents: &[i64]) -> Result<()> {
        let offsets = self.offsets.constants(ir, self.op);
        let sizes = self.sizes.constants(ir, self.op);
        let strides = self.strides.constants(ir, self.op);
        for (dimension, &extent) in extents.iter().enumerate() {
            ensure!(
                ir,
                self.op,
                Self::may_be_inside(
                    offsets[dimension],
                    sizes[dimension],
                    strides[dimension],
                    extent
                ),
                "reaches outside dimension #{dimension}, whose size is {extent}"
            );
        }
        Ok(())
    }

    /// Whether [`verify_bounds`](Self::verify_bounds) accepts these entries for one dimension. Any
    /// of them may be dynamic.
    pub fn may_be_inside(offset: i64, size: i64, stride: i64, extent: i64) -> bool {
        if extent == DYNAMIC || offset == DYNAMIC {
            return true;
        }
        if size == DYNAMIC || stride == DYNAMIC {
            return offset < extent;
        }
        let last = i128::from(offset) + i128::from(size - 1) * i128::from(stride);
        offset < extent && last < i128::from(extent)
    }
}
