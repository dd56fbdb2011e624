//! How the values of a dialect's types correspond to those of the types that they are lowered to.
//!
//! Memory always holds the lowered form of an element that lowers to one number. So an array and the
//! memref that it becomes are two views of the same bytes, and nothing is ever copied between them.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use hashbrown::HashMap;
use hir_core::attr::Number;
use hir_core::{Context, Registry, Type};

use crate::datum::MOST_NESTING;
use crate::vector::lane_count;
use crate::{Data, Datum, Halt, Outcome};

/// Says what becomes of the values of a type when it is lowered. A dialect offers it with
/// [`register`](Self::register).
///
/// The checker then compares a function across that change of signature, and a
/// `builtin.unrealized_conversion_cast` runs in both directions. An integer that keeps its width
/// needs no mapping, and neither does a reference that becomes one memref. Elements in memory follow
/// the mapping of their type, if that gives one number. Neither function ever sees poison.
///
/// ```
/// use hir_core::{Registry, Type, number::Int};
/// use hir_interpreter::{Datum, ValueMapping};
/// # hir_core::define_type! { pub struct Felt = "demo.felt" {} }
///
/// fn register(registry: &mut Registry) {
///     let mapping = ValueMapping {
///         types: |_| vec![Type::I64],
///         lower: |_, felt| Some(vec![Int::new(64, *felt.as_own::<i64>()?).into()]),
///         raise: |_, parts| Some(Datum::own(parts[0].to_index().ok()?)),
///     };
///     mapping.register(registry, |ty| Felt::of(ty).is_some());
/// }
/// # hir_core::Context::new(&[register]);
/// ```
#[derive(Clone, Copy)]
pub struct ValueMapping {
    /// Returns the types that the given type is lowered to: none, one or several. A memref among
    /// them may keep the dialect's element type, and then stands for its lowered forms too.
    pub types: fn(Type) -> Vec<Type>,
    /// Returns a datum for each of those types, or `None` if the datum is not of the given type.
    pub lower: fn(Type, &Datum) -> Option<Vec<Datum>>,
    /// Undoes `lower`. Returns `None` if the data stand for no value, which then is poison.
    pub raise: fn(Type, &[Datum]) -> Option<Datum>,
}

struct Offer {
    accepts: fn(Type) -> bool,
    mapping: ValueMapping,
}

/// The mappings of a context, in the order in which they were registered.
#[derive(Default)]
struct Offers(Vec<Offer>);

impl ValueMapping {
    /// Offers this mapping for the types that `accepts` allows. A type gets the first mapping that
    /// accepts it.
    pub fn register(self, registry: &mut Registry, accepts: fn(Type) -> bool) {
        registry.service_mut::<Offers>().0.push(Offer {
            accepts,
            mapping: self,
        });
    }
}

/// How memory holds the elements of a type that lowers to one number.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    pub number: Type,
    pub mapping: ValueMapping,
}

/// The mappings of one context, at one width of `index`.
pub(crate) struct Mappings {
    context: Context,
    index_bits: u32,
    /// Caches the encoding of each element type, since every access needs it.
    encodings: RefCell<HashMap<Type, Option<Encoding>>>,
}

impl fmt::Debug for Mappings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Mappings").finish_non_exhaustive()
    }
}

impl Mappings {
    pub(crate) fn new(context: &Context, index_bits: u32) -> Self {
        Self {
            context: context.clone(),
            index_bits,
            encodings: RefCell::default(),
        }
    }

    pub(crate) fn registered(&self, ty: Type) -> Option<ValueMapping> {
        let offers = &self.context.service::<Offers>()?.0;
        let offer = offers.iter().find(|offer| (offer.accepts)(ty))?;
        Some(offer.mapping)
    }

    #[inline]
    pub(crate) fn encoding(&self, element: Type) -> Option<Encoding> {
        if element.is_number() {
            return None;
        }
        self.cached_encoding(element)
    }

    fn cached_encoding(&self, element: Type) -> Option<Encoding> {
        let find = || {
            let mapping = self.registered(element)?;
            match (mapping.types)(element)[..] {
                [number] if number.is_number() && element.is_plain_data() => {
                    Some(Encoding { number, mapping })
                }
                _ => None,
            }
        };
        *self
            .encodings
            .borrow_mut()
            .entry(element)
            .or_insert_with(find)
    }

    /// Returns the type as which memory holds elements of type `element`.
    #[inline]
    pub(crate) fn stored_type(&self, element: Type) -> Type {
        self.encoding(element)
            .map_or(element, |encoding| encoding.number)
    }

    /// Whether the values of two types correspond without a mapping.
    pub(crate) fn are_alike(&self, mut first: Type, mut second: Type) -> bool {
        for _ in 0..MOST_NESTING {
            if first == second {
                return true;
            }
            let (Some(old), Some(new)) = (first.as_reference(), second.as_reference()) else {
                let is_lowering = (first.is_own_integer() && second.is_integer())
                    || (first.is_integer() && second.is_own_integer());
                return is_lowering && first.width() == second.width();
            };
            if old.shape != new.shape || old.layout != new.layout || old.space != new.space {
                return false;
            }
            first = self.stored_type(old.element);
            second = self.stored_type(new.element);
        }
        false
    }

    /// Returns the data of `targets` that stand for `datum`, which is of type `source`.
    pub(crate) fn lower(
        &self,
        mapping: ValueMapping,
        source: Type,
        datum: &Datum,
        targets: &[Type],
    ) -> Outcome<Data> {
        if matches!(datum, Datum::Poison) {
            return Ok(targets.iter().map(|_| Datum::Poison).collect());
        }
        let lowered = || {
            let parts = (mapping.lower)(source, datum)?;
            if parts.len() != targets.len() {
                return None;
            }
            let typed = parts.into_iter().zip(targets);
            typed.map(|(part, &ty)| self.fit(part, ty)).collect()
        };
        lowered().ok_or_else(|| misfit_halt("lower", source))
    }

    /// Returns the datum of type `source` for which `parts` stand.
    pub(crate) fn raise(
        &self,
        mapping: ValueMapping,
        source: Type,
        parts: &[Datum],
    ) -> Outcome<Datum> {
        if parts.iter().any(|part| matches!(part, Datum::Poison)) {
            return Ok(Datum::Poison);
        }
        let raised = (mapping.raise)(source, parts).unwrap_or_default();
        self.fit(raised, source)
            .ok_or_else(|| misfit_halt("raise", source))
    }

    /// Returns what a mapping gave as a datum of type `ty`, unless it cannot be one.
    fn fit(&self, datum: Datum, ty: Type) -> Option<Datum> {
        let datum = datum.with_index_bits(ty, self.index_bits);
        let fits = match &datum {
            Datum::Number(Number::Int(int)) => {
                !ty.is_float() && ty.width_given(self.index_bits) == Some(int.width())
            }
            Datum::Number(Number::Float(float)) => ty.as_float() == Some(float.ty()),
            Datum::MemRef(memref) => ty.as_reference().is_some_and(|declared| {
                let has_rank = declared
                    .shape
                    .is_none_or(|shape| shape.len() == memref.sizes.len());
                let held = self.stored_type(memref.element);
                has_rank && self.are_alike(held, self.stored_type(declared.element))
            }),
            Datum::Tensor(_) => ty.is_tensor(),
            Datum::Own(_) => ty.has_own_values(),
            Datum::Vector(lanes) => lane_count(ty) == Some(lanes.len()),
            Datum::Function(_) => ty.as_function().is_some(),
            Datum::Poison => true,
        };
        if fits { Some(retyped(datum, ty)) } else { None }
    }
}

fn misfit_halt(function: &str, source: Type) -> Halt {
    Halt::of_mapping(format_args!(
        "`{function}` of the `ValueMapping` for {source} does not give values of the right types"
    ))
}

/// Returns `datum` as a value of `ty`, which is [alike](Mappings::are_alike) to its own type.
pub(crate) fn retyped(mut datum: Datum, ty: Type) -> Datum {
    if let Datum::MemRef(memref) = &mut datum
        && memref.element != ty.element()
    {
        Rc::make_mut(memref).element = ty.element();
    }
    datum
}
