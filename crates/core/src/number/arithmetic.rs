//! The semantics of each integer operation, at every width.
//!
//! An operation is computed exactly and then wrapped. The exact step is written once, and runs on
//! `i128` for widths up to 64 bits and on big integers beyond.

use std::cmp::Ordering;
use std::ops::{BitAnd, BitOr, BitXor, Shl, Shr};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

use super::Int;
use crate::{Type, keyword_enum};

/// How the bits of an integer are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// In two's complement.
    Signed,
    /// As a natural number.
    Unsigned,
}

/// An operation on two integers of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are the meanings")]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the product.
    MulHigh(Sign),
    /// Rounds towards zero.
    Div(Sign),
    CeilDiv(Sign),
    /// Signed.
    FloorDiv,
    Rem(Sign),
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight(Sign),
    Min(Sign),
    Max(Sign),
}

/// The promises that an op's flags make. A result that breaks a promise is poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assumptions {
    /// The result does not overflow as a signed number: `nsw`.
    pub no_signed_wrap: bool,
    /// The result does not overflow as an unsigned number: `nuw`.
    pub no_unsigned_wrap: bool,
    /// A division or a right shift loses no bit.
    pub exact: bool,
}

/// Why an operation has no ordinary result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The result is poison, which is no error yet.
    #[error("the result is poison")]
    Poison,
    /// Undefined behaviour.
    #[error("division by zero")]
    DivisionByZero,
    /// Undefined behaviour: the least signed value was divided by -1.
    #[error("signed division overflows")]
    DivisionOverflow,
    /// The result is defined, but cannot be computed here.
    #[error("this operation is not implemented for this type")]
    Unsupported,
}

/// A number type that is wide enough to hold a result before it is wrapped.
trait Exact:
    Integer
    + Clone
    + ToPrimitive
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    fn read(value: &Int, sign: Sign) -> Self;
    fn wrap(&self, width: u32) -> Int;
    fn times(self, other: Self) -> Self;
}

impl Exact for i128 {
    #[inline]
    fn read(value: &Int, sign: Sign) -> Self {
        // `i128` is chosen only for widths whose values fit it.
        value.to_i128(sign).unwrap_or_default()
    }

    #[inline]
    fn wrap(&self, width: u32) -> Int {
        Int::new(width, *self as i64)
    }

    /// Only a product of two unsigned operands can overflow `i128`. Such a product still has all
    /// its bits, and still differs from every 64-bit value, so the wrap checks stay right.
    #[inline]
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }
}

impl Exact for BigInt {
    fn read(value: &Int, sign: Sign) -> Self {
        value.to_big(sign)
    }

    fn wrap(&self, width: u32) -> Int {
        Int::from_big(width, self)
    }

    fn times(self, other: Self) -> Self {
        self * other
    }
}

impl IntOp {
    /// Computes `left op right` with wrapping arithmetic.
    ///
    /// # Errors
    ///
    /// Returns [`Fault::Poison`] if the result breaks a promise in `assumed` or a shift amount is
    /// too large, and another fault if a division is undefined.
    #[inline]
    pub fn apply(self, left: &Int, right: &Int, assumed: Assumptions) -> Result<Int, Fault> {
        match left.width() {
            ..=64 => self.apply_in::<i128>(left, right, assumed),
            _ => self.apply_in::<BigInt>(left, right, assumed),
        }
    }

    /// Returns how a division or a remainder reads its operands. Returns `None` for the other
    /// operations, which never have undefined behaviour.
    #[inline]
    pub fn division_sign(self) -> Option<Sign> {
        match self {
            Self::Div(sign) | Self::CeilDiv(sign) | Self::Rem(sign) => Some(sign),
            Self::FloorDiv => Some(Sign::Signed),
            _ => None,
        }
    }

    /// Whether the operands may be swapped.
    pub fn is_commutative(self) -> bool {
        use IntOp::*;
        matches!(
            self,
            Add | Mul | MulHigh(_) | And | Or | Xor | Min(_) | Max(_)
        )
    }

    /// Whether the operation is both commutative and associative.
    pub fn may_regroup(self) -> bool {
        self.is_commutative() && !matches!(self, Self::MulHigh(_))
    }

    /// Returns how the operation reads its operands. Where that does not matter, they are signed.
    #[inline]
    fn operand_sign(self) -> Sign {
        match self {
            Self::MulHigh(sign) | Self::ShiftRight(sign) | Self::Min(sign) | Self::Max(sign) => {
                sign
            }
            _ => self.division_sign().unwrap_or(Sign::Signed),
        }
    }

    /// Implements [`Self::apply`] with `N` for the exact step.
    #[inline]
    fn apply_in<N: Exact>(
        self,
        left: &Int,
        right: &Int,
        assumed: Assumptions,
    ) -> Result<Int, Fault> {
        let exactly = |sign| self.exactly::<N>(left, right, sign, assumed);
        let result = exactly(self.operand_sign())?.wrap(left.width());

        let wraps = |sign| exactly(sign).is_ok_and(|exact| exact != N::read(&result, sign));
        if (assumed.no_signed_wrap && wraps(Sign::Signed))
            || (assumed.no_unsigned_wrap && wraps(Sign::Unsigned))
        {
            return Err(Fault::Poison);
        }
        Ok(result)
    }

    /// Computes the result without wrapping it, with the operands read according to `sign`.
    #[inline]
    fn exactly<N: Exact>(
        self,
        left: &Int,
        right: &Int,
        sign: Sign,
        assumed: Assumptions,
    ) -> Result<N, Fault> {
        let width = left.width();
        if self.division_sign().is_some() {
            if right.is_zero() {
                return Err(Fault::DivisionByZero);
            }
            if sign == Sign::Signed && right.to_i64() == Some(-1) && *left == Int::min(width, sign)
            {
                return Err(Fault::DivisionOverflow);
            }
        }

        let shift_amount = || {
            N::read(right, Sign::Unsigned)
                .to_u32()
                .filter(|&bits| bits < width)
                .ok_or(Fault::Poison)
        };
        let lhs = N::read(left, sign);
        let rhs = N::read(right, sign);
        Ok(match self {
            Self::Add => lhs + rhs,
            Self::Sub => lhs - rhs,
            Self::Mul => lhs.times(rhs),
            Self::MulHigh(_) => lhs.times(rhs) >> width,
            Self::Div(_) if assumed.exact && !lhs.is_multiple_of(&rhs) => {
                return Err(Fault::Poison);
            }
            Self::Div(_) => lhs / rhs,
            Self::CeilDiv(_) => Integer::div_ceil(&lhs, &rhs),
            Self::FloorDiv => Integer::div_floor(&lhs, &rhs),
            Self::Rem(_) => lhs % rhs,
            Self::And => lhs & rhs,
            Self::Or => lhs | rhs,
            Self::Xor => lhs ^ rhs,
            Self::ShiftLeft => lhs << shift_amount()?,
            Self::ShiftRight(_) => {
                let amount = shift_amount()?;
                if assumed.exact && !lhs.is_multiple_of(&(N::one() << amount)) {
                    return Err(Fault::Poison);
                }
                lhs >> amount
            }
            Self::Min(_) => lhs.min(rhs),
            Self::Max(_) => lhs.max(rhs),
        })
    }
}

impl Int {
    /// Computes `self op other` with wrapping arithmetic and no assumptions.
    ///
    /// # Panics
    ///
    /// Panics if a division is undefined or a shift amount is too large.
    #[inline]
    #[track_caller]
    pub fn wrapping(&self, op: IntOp, other: &Self) -> Self {
        op.apply(self, other, Assumptions::default())
            .expect("this operation is not defined on these integers")
    }
}

keyword_enum! {
    /// A comparison of two integers.
    pub enum Predicate: Type::I64 {
        Eq = "eq", Ne = "ne",
        Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    }
}

impl Predicate {
    /// Returns the predicate for `left < right`.
    pub fn less(sign: Sign) -> Self {
        if sign == Sign::Signed {
            Self::Slt
        } else {
            Self::Ult
        }
    }

    /// Whether the predicate is true of `left` and `right`.
    #[inline]
    pub fn holds(self, left: &Int, right: &Int) -> bool {
        self.accepts(left.compare(right, self.sign()))
    }

    /// Whether the predicate is true of operands that compare as `order`.
    #[inline]
    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Slt | Self::Ult => order.is_lt(),
            Self::Sle | Self::Ule => order.is_le(),
            Self::Sgt | Self::Ugt => order.is_gt(),
            Self::Sge | Self::Uge => order.is_ge(),
        }
    }

    /// Returns how the predicate reads its operands. Equality counts as signed.
    #[inline]
    pub fn sign(self) -> Sign {
        if matches!(self, Self::Ult | Self::Ule | Self::Ugt | Self::Uge) {
            Sign::Unsigned
        } else {
            Sign::Signed
        }
    }

    /// Returns the predicate that is true exactly where this one is false.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
        }
    }

    /// Returns the equivalent predicate for swapped operands.
    pub fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Slt => Self::Sgt,
            Self::Sle => Self::Sge,
            Self::Sgt => Self::Slt,
            Self::Sge => Self::Sle,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
        }
    }

    /// Turns `<=` into `<` and `>=` into `>`. Other predicates are returned unchanged.
    pub fn strict(self) -> Self {
        match self {
            Self::Sle => Self::Slt,
            Self::Sge => Self::Sgt,
            Self::Ule => Self::Ult,
            Self::Uge => Self::Ugt,
            _ => self,
        }
    }
}
