//! `arith.constant`.

use hir_core::attr::TypedAttr;
use hir_core::limits::MAX_DECIMAL_BITS;
use hir_core::prelude::*;

/// Gives a number, or a vector or a tensor of them.
#[op(
    name = "arith.constant",
    traits(ConstantLike),
    implements(Verify, NameResults),
    format = "attr-dict $value"
)]
pub struct Constant {
    value: Property<TypedAttr>,
    #[same_type(value)]
    output: OpResult,
}

const NEEDS_SPLAT: &str = "needs all elements of a scalable vector to be the same";

/// Whether `value` is a scalable vector that is not known to be a splat.
fn is_scalable_non_splat(value: Attr) -> bool {
    let Some(TypeKind::Vector { scalable, .. }) = value.ty().map(Type::kind) else {
        return false;
    };
    scalable.contains(&true) && !matches!(value.kind(), AttrKind::Dense(dense) if dense.is_splat())
}

/// Returns the reason why `value` cannot be a constant, if there is one.
fn invalid_reason(value: Attr) -> Option<&'static str> {
    let ty = value.ty()?;
    match value.kind() {
        _ if ty.is_integer() && !ty.is_signless_integer() => Some("gives only signless integers"),
        _ if !value.has_text_for_its_type() => Some("needs an integer, a float or elements"),
        AttrKind::String(..) => Some("needs an integer, a float or elements"),
        AttrKind::Dense(_) if is_scalable_non_splat(value) => Some(NEEDS_SPLAT),
        _ => None,
    }
}

impl Verify for Constant {
    fn verify(self, ir: &Ir) -> Result<()> {
        match invalid_reason(self.value(ir).0) {
            Some(reason) => Err(self.error(ir, reason)),
            None => Ok(()),
        }
    }

    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        let value = self.value(ir).0;
        ensure!(
            ir,
            self,
            value.is_opaque() || !is_scalable_non_splat(value),
            "{NEEDS_SPLAT}"
        );
        Ok(())
    }
}

fn is_printed_in_hex(number: &Int) -> bool {
    u64::from(number.width()) > MAX_DECIMAL_BITS
        && number.to_big(Sign::Signed).bits() > MAX_DECIMAL_BITS
}

impl NameResults for Constant {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        let output = self.output(ir);
        match (self.value(ir).0.as_int(), output.ty(ir)) {
            (None, _) => name(output, format_args!("cst")),
            (Some(bit), Type::I1) => name(output, format_args!("{}", !bit.is_zero())),
            (Some(number), Type::INDEX) => name(output, format_args!("c{number}")),
            (Some(number), _) if is_printed_in_hex(number) => name(output, format_args!("cst")),
            (Some(number), _) => name(output, format_args!("c{number}_i{}", number.width())),
        }
    }
}

/// Builds a constant of type `ty`, or returns `None` if `arith.constant` cannot hold `value`.
pub(crate) fn make(builder: &mut Builder<'_>, value: Attr, ty: Type) -> Option<Value> {
    let fits = value.ty() == Some(ty)
        && !value.is_opaque()
        && invalid_reason(value).is_none()
        && !is_scalable_non_splat(value);
    if !fits {
        return None;
    }
    Some(Constant::build(builder, TypedAttr(value)).output(builder))
}
