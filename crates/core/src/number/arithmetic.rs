//! What each integer operation computes, at every width.
//!
//! An operation is done exactly and then wrapped. The exact step is written once, and runs on `i128`
//! up to 64 bits and on big integers beyond.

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

/// What an op's flags promise. A result that breaks a promise is poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assumptions {
    /// `nsw`.
    pub no_signed_wrap: bool,
    /// `nuw`.
    pub no_unsigned_wrap: bool,
    /// A division or a right shift loses no bit.
    pub exact: bool,
}

/// Why an operation has no ordinary result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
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
        value.to_i128(sign).unwrap_or_default()
    }

    #[inline]
    fn wrap(&self, width: u32) -> Int {
        Int::new(width, *self as i64)
    }

    /// Only a product of unsigned values can wrap. It keeps all its bits, and still fits no 64.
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
    /// Computes `left op right`, which wraps unless `assumed` says that it does not.
    #[inline]
    pub fn apply(self, left: &Int, right: &Int, assumed: Assumptions) -> Result<Int, Fault> {
        match left.width() {
            ..=64 => self.apply_in::<i128>(left, right, assumed),
            _ => self.apply_in::<BigInt>(left, right, assumed),
        }
    }

    /// How a division reads its operands, or `None` for an operation that cannot be undefined.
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

    #[inline]
    fn apply_in<N: Exact>(
        self,
        left: &Int,
        right: &Int,
        assumed: Assumptions,
    ) -> Result<Int, Fault> {
        let exactly = |sign| self.exactly::<N>(left, right, sign, assumed.exact);
        let result = exactly(match self {
            Self::MulHigh(sign) | Self::ShiftRight(sign) | Self::Min(sign) | Self::Max(sign) => {
                sign
            }
            _ => self.division_sign().unwrap_or(Sign::Signed),
        })?;
        let result = result.wrap(left.width());
        let wraps = |sign| exactly(sign).is_ok_and(|exact| exact != N::read(&result, sign));
        if assumed.no_signed_wrap && wraps(Sign::Signed)
            || assumed.no_unsigned_wrap && wraps(Sign::Unsigned)
        {
            return Err(Fault::Poison);
        }
        Ok(result)
    }

    #[inline]
    fn exactly<N: Exact>(
        self,
        left: &Int,
        right: &Int,
        sign: Sign,
        is_exact: bool,
    ) -> Result<N, Fault> {
        let width = left.width();
        let a = N::read(left, sign);
        let b = N::read(right, sign);
        if self.division_sign().is_some() {
            if right.is_zero() {
                return Err(Fault::DivisionByZero);
            }
            if sign == Sign::Signed && right.to_i64() == Some(-1) && *left == Int::min(width, sign)
            {
                return Err(Fault::DivisionOverflow);
            }
        }
        let distance = || {
            N::read(right, Sign::Unsigned)
                .to_u32()
                .filter(|&bits| bits < width)
                .ok_or(Fault::Poison)
        };
        Ok(match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a.times(b),
            Self::MulHigh(_) => a.times(b) >> width,
            Self::Div(_) if is_exact && !a.is_multiple_of(&b) => return Err(Fault::Poison),
            Self::Div(_) => a / b,
            Self::CeilDiv(_) => Integer::div_ceil(&a, &b),
            Self::FloorDiv => Integer::div_floor(&a, &b),
            Self::Rem(_) => a % b,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a << distance()?,
            Self::ShiftRight(_) if is_exact && !a.is_multiple_of(&(N::one() << distance()?)) => {
                return Err(Fault::Poison);
            }
            Self::ShiftRight(_) => a >> distance()?,
            Self::Min(_) => a.min(b),
            Self::Max(_) => a.max(b),
        })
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
    /// `left < right`.
    pub fn less(sign: Sign) -> Self {
        if sign == Sign::Signed {
            Self::Slt
        } else {
            Self::Ult
        }
    }

    /// Whether it is true of `left` and `right`.
    #[inline]
    pub fn holds(self, left: &Int, right: &Int) -> bool {
        self.accepts(left.compare(right, self.sign()))
    }

    /// Whether it is true of operands in that order.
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

    /// How it reads its operands. Equality counts as signed.
    #[inline]
    pub fn sign(self) -> Sign {
        if matches!(self, Self::Ult | Self::Ule | Self::Ugt | Self::Uge) {
            Sign::Unsigned
        } else {
            Sign::Signed
        }
    }

    /// The predicate that is true where this is false.
    pub fn negated(self) -> Self {
        use Predicate::*;
        [Ne, Eq, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult][self as usize]
    }

    /// The predicate that says the same with the operands swapped.
    pub fn swapped(self) -> Self {
        use Predicate::*;
        [Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule][self as usize]
    }

    /// The same order, false for equal operands.
    pub fn strict(self) -> Self {
        use Predicate::*;
        [Eq, Ne, Slt, Slt, Sgt, Sgt, Ult, Ult, Ugt, Ugt][self as usize]
    }
}
