//! The flags and keywords that the dialect's ops hold as properties.

use hir_core::attr::Number;
use hir_core::number::{Assumptions, Fault, Float, FloatOp, Int, IntOp, Sign};
use hir_core::{Type, keyword_enum, keyword_flags};

keyword_flags! {
    /// The assumptions that a float op makes, and the rewrites that it allows.
    pub struct FastMath: "arith.fastmath", separator "," {
        FAST = "fast" 127, REASSOC = "reassoc" 1, NNAN = "nnan" 2, NINF = "ninf" 4,
        NSZ = "nsz" 8, ARCP = "arcp" 16, CONTRACT = "contract" 32, AFN = "afn" 64,
    }
}

impl FastMath {
    /// Checks the operands and the result of a float op against these flags, and returns `result`.
    ///
    /// # Errors
    ///
    /// Returns [`Fault::Poison`] if any of them is a NaN or an infinity that the flags rule out.
    #[inline]
    pub fn check(self, operands: &[Number], result: impl Into<Number>) -> Result<Number, Fault> {
        let result = result.into();
        let is_ruled_out = |number: &Number| match number {
            Number::Float(value) if !value.is_finite() => {
                let flag = if value.is_nan() {
                    Self::NNAN
                } else {
                    Self::NINF
                };
                self.contains(flag)
            }
            _ => false,
        };
        if self != Self::default() && operands.iter().chain([&result]).any(is_ruled_out) {
            Err(Fault::Poison)
        } else {
            Ok(result)
        }
    }
}

keyword_flags! {
    /// The ways in which an integer op promises not to wrap.
    pub struct Overflow: "arith.overflow", separator ", " { NSW = "nsw" 1, NUW = "nuw" 2 }
}

impl From<Overflow> for Assumptions {
    fn from(flags: Overflow) -> Self {
        Self {
            no_signed_wrap: flags.contains(Overflow::NSW),
            no_unsigned_wrap: flags.contains(Overflow::NUW),
            exact: false,
        }
    }
}

keyword_enum! {
    /// How an atomic update or a reduction combines two values.
    pub enum ReductionKind: Type::I64 {
        AddF = "addf", AddI = "addi", AndI = "andi", Assign = "assign",
        MaximumF = "maximumf", MaxNumF = "maxnumf", MaxS = "maxs", MaxU = "maxu",
        MinimumF = "minimumf", MinNumF = "minnumf", MinS = "mins", MinU = "minu",
        MulF = "mulf", MulI = "muli", OrI = "ori", XOrI = "xori",
    }
}

impl ReductionKind {
    /// Returns the integer operation of this kind, if it has one.
    pub fn on_integers(self) -> Option<IntOp> {
        Some(match self {
            Self::AddI => IntOp::Add,
            Self::MulI => IntOp::Mul,
            Self::AndI => IntOp::And,
            Self::OrI => IntOp::Or,
            Self::XOrI => IntOp::Xor,
            Self::MaxS => IntOp::Max(Sign::Signed),
            Self::MaxU => IntOp::Max(Sign::Unsigned),
            Self::MinS => IntOp::Min(Sign::Signed),
            Self::MinU => IntOp::Min(Sign::Unsigned),
            _ => return None,
        })
    }

    /// Returns the float operation of this kind, if it has one.
    pub fn on_floats(self) -> Option<FloatOp> {
        Some(match self {
            Self::AddF => FloatOp::Add,
            Self::MulF => FloatOp::Mul,
            Self::MaximumF => FloatOp::Maximum,
            Self::MinimumF => FloatOp::Minimum,
            Self::MaxNumF => FloatOp::MaxNum,
            Self::MinNumF => FloatOp::MinNum,
            _ => return None,
        })
    }

    /// Whether this kind can combine values of type `ty`.
    pub fn accepts(self, ty: Type) -> bool {
        match self {
            Self::Assign => true,
            _ if self.on_floats().is_some() => ty.is_float(),
            _ => ty.is_integer(),
        }
    }

    /// Combines the accumulated value `old` with `new`.
    ///
    /// # Panics
    ///
    /// Panics if this kind works on integers and is given a float, or the reverse.
    pub fn combine(self, old: &Number, new: &Number) -> Number {
        match (self.on_integers(), self.on_floats()) {
            (Some(op), _) => old.int().wrapping(op, new.int()).into(),
            (_, Some(op)) => op.apply(old.float(), new.float()).into(),
            _ => new.clone(),
        }
    }

    /// Returns the identity element for values of type `ty`. An assignment has none.
    pub fn identity(self, ty: Type) -> Option<Number> {
        if let Some(op) = self.on_floats() {
            let value = match op {
                FloatOp::Add => 0.0,
                FloatOp::Mul => 1.0,
                FloatOp::Maximum => f64::NEG_INFINITY,
                FloatOp::Minimum => f64::INFINITY,
                _ => f64::NAN,
            };
            return Some(Float::from_f64(ty.as_float()?, value).into());
        }

        let width = ty.integer_width()?;
        Some(Number::Int(match self.on_integers()? {
            IntOp::Max(sign) => Int::min(width, sign),
            IntOp::Min(sign) => Int::max(width, sign),
            IntOp::Mul => Int::new(width, 1),
            IntOp::And => Int::new(width, -1),
            _ => Int::new(width, 0),
        }))
    }
}
