//! `arith.constant`.

use hir_core::attr::TypedAttr;
use hir_core::limits::MAX_DECIMAL_BITS;
use hir_core::prelude::*;

/// Gives a number, or a vector or a tensor of them.
#[op(name = "arith.constant", traits(ConstantLike), implements(Verify, NameResults), format = "attr-dict $value")]
pub struct Constant {
    value: Property<TypedAttr>,
    #[same_type(value)]
    output: OpResult,
}

/// Why `value` cannot be a constant, if it cannot.
fn objection(value: Attr) -> Option<&'static str> {
    let element = value.ty()?.element();
    match (value.kind(), value.ty()?.kind()) {
        _ if element.is_integer() && !element.is_signless_integer() => Some("gives only signless integers"),
        _ if !value.suits_its_type() => Some("needs an integer, a float or elements"),
        (AttrKind::String(..), _) => Some("needs an integer, a float or elements"),
        (AttrKind::Dense(dense), TypeKind::Vector { scalable, .. })
            if scalable.contains(&true) && !dense.is_splat() =>
        {
            Some("needs all elements of a scalable vector to be the same")
        }
        _ => None,
    }
}

impl Verify for Constant {
    fn verify(self, ir: &Ir) -> Result<()> {
        objection(self.value(ir).0).map_or(Ok(()), |objection| Err(self.error(ir, objection)))
    }
}

fn is_printed_in_hex(number: &Int) -> bool {
    u64::from(number.width()) > MAX_DECIMAL_BITS && number.to_big(Sign::Signed).bits() > MAX_DECIMAL_BITS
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

pub(crate) fn make(builder: &mut Builder<'_>, value: Attr, ty: Type) -> Option<Value> {
    let fits = value.ty() == Some(ty) && !value.is_opaque() && objection(value).is_none();
    fits.then(|| Constant::build(builder, TypedAttr(value)).output(builder))
}
