//! The number of bits in an `index`.
//!
//! The target decides the width, and a module seldom names its target. So whatever a pass concludes
//! or builds must hold for each possible width.
//!
//! An *arena* is the `Ir` of one function or module.

mod constants;

pub(crate) use constants::{IndexConstants, folds_at_greatest_width};

use crate::number::{Int, Sign};
use crate::{AttrKind, Ir, Type};

/// The number of bits in an `index`, as far as it is known. The width is either 32 or 64, unless
/// the module's `dlti.dl_spec` declares it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IndexWidth(Option<u32>);

impl IndexWidth {
    /// Either 32 or 64 bits.
    pub const UNKNOWN: Self = Self(None);

    /// Returns the fewest bits that an `index` may have.
    pub fn least(self) -> u32 {
        self.0.unwrap_or(32)
    }

    /// Returns the most bits that an `index` may have.
    pub fn greatest(self) -> u32 {
        self.0.unwrap_or(64)
    }

    /// Whether only one width is possible.
    pub fn is_known(self) -> bool {
        self.0.is_some()
    }

    /// Iterates over the possible numbers of bits, the greatest first.
    pub fn candidates(self) -> impl Iterator<Item = u32> + Clone {
        let count = if self.is_known() { 1 } else { 2 };
        [self.greatest(), self.least()].into_iter().take(count)
    }

    /// Whether `number` keeps its signed value as an `index` of every possible width.
    pub fn holds(self, number: i64) -> bool {
        matches!(number >> (self.least() - 1), 0 | -1)
    }

    /// Whether the constant `number` of type `ty` keeps its signed value at every possible width.
    pub(crate) fn fits(self, ty: Type, number: &Int) -> bool {
        ty != Type::INDEX || number.to_i64().is_some_and(|number| self.holds(number))
    }

    /// Returns the width inside the arena `ir`, where `self` is the width around that arena.
    #[must_use]
    pub fn inside(self, ir: &Ir) -> Self {
        let specification = ir
            .root()
            .attribute_dictionary(ir)
            .and_then(|all| all.get("dlti.dl_spec"));
        let Some(AttrKind::Opaque(opaque, _)) = specification.map(|attr| attr.kind()) else {
            return self;
        };
        declared_bits(&opaque.body.text()).map_or(self, |bits| Self(Some(bits)))
    }
}

/// Returns the width that the text of a data layout declares, as `index = 32` or `dl_entry<index,
/// 32>`.
fn declared_bits(specification: &str) -> Option<u32> {
    let compact: String = specification.split_whitespace().collect();
    let keys = ["dl_spec<index=", ",index=", "dl_entry<index,"];
    let (_, rest) = keys.into_iter().find_map(|key| compact.split_once(key))?;
    let digits = rest
        .split(|character: char| !character.is_ascii_digit())
        .next()?;
    digits.parse().ok().filter(|bits| (2..=64).contains(bits))
}

impl Ir {
    /// Calls `compute` with each possible width of `index`, and returns the result if all the calls
    /// agree. `ty` is the type that the result depends on: unless it is `index`, `compute` is
    /// called only once.
    #[inline]
    pub fn at_every_width<T: PartialEq>(
        &self,
        ty: Type,
        compute: impl Fn(u32) -> Option<T>,
    ) -> Option<T> {
        let width = self.index_width();
        let result = compute(width.greatest())?;
        let may_differ = ty == Type::INDEX && !width.is_known();
        if may_differ && compute(width.least())? != result {
            return None;
        }
        Some(result)
    }
}

impl Int {
    /// Returns this constant of type `ty` as a target holds it whose `index` has `index_bits` bits.
    #[inline]
    #[must_use]
    pub fn on_target(&self, ty: Type, index_bits: u32) -> Self {
        if ty == Type::INDEX {
            self.resize(index_bits, Sign::Signed)
        } else {
            self.clone()
        }
    }
}

impl Type {
    /// Returns the width of this number type on a target whose `index` has `index_bits` bits.
    #[inline]
    pub fn width_given(self, index_bits: u32) -> Option<u32> {
        if self == Self::INDEX {
            Some(index_bits)
        } else {
            self.width()
        }
    }
}

impl Ir {
    /// Returns the width of `index` in this arena. The width counts as unknown until
    /// [`Self::settle_index_width`] has run on the module.
    #[inline]
    pub fn index_width(&self) -> IndexWidth {
        self.index_width
    }

    /// Sets the index width of this arena and those inside it from the enclosing data layouts.
    /// `outside` is the width around this arena. The pass manager calls this before the first pass,
    /// and the constants that are there at the first call count as the program's own.
    pub fn settle_index_width(&mut self, outside: IndexWidth) {
        let width = outside.inside(self);
        self.index_width = width;
        if width.is_known() {
            self.index_constants = None;
        } else if self.index_constants.is_none() {
            self.index_constants = Some(IndexConstants::classify(self));
        }
        self.for_each_child(|child| child.settle_index_width(width));
    }
}
