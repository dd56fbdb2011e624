//! Attributes: the constant data of ops and types.

mod blob;
mod define;
mod dialect;
mod elements;
mod holdings;
mod keywords;
mod kind;
mod point;
mod segments;
mod value;

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};

#[doc(hidden)]
pub use define::{parse_parameters, print_parameters};
pub use dialect::{Definition, Opaque, Parametric};
pub use elements::{DenseElements, DenseNumbers, Number};
pub(crate) use holdings::Holdings;
#[doc(hidden)]
pub use keywords::{parse_flags, print_flags};
pub use kind::{AttrKind, LocationKind};
pub use value::{
    AttrValue, I32Array, I64Array, IndexValue, SymbolName, SymbolRef, TypedAttr, Unit,
};

use smallvec::SmallVec;

use crate::intern::{ID_BITS, Interner};
use crate::number::{Float, Int};
use crate::{Name, Type, TypeKind};

static ATTRIBUTES: Interner<AttrKind<'static>> = Interner::new();

/// An attribute: four bytes that compare by identity and are valid in every context and thread.
///
/// Attributes are never freed, with one exception. The numbers of a `dense<...>` constant of 1 KiB
/// or more are freed with the last module that has held them, if they came from the parser or from
/// [`Ir::dense_attribute`](crate::Ir::dense_attribute). [`Attr::keep`] prevents that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "Attribute")]
pub struct Attr(NonZeroU32);

/// Set in every id, so that an id differs from any offset into an input.
const PRESENT: u32 = 1 << 31;
/// Set if printing the attribute needs the file's tables.
const ALIASED: u32 = 1 << 30;
/// Set if the attribute is or holds a [large constant](blob) that may be freed.
const HOLDS_BLOB: u32 = 1 << 29;
/// Set for a string without a type. The index is that of its [`Name`].
const STRING: u32 = 1 << 28;
/// Set for a type that is interned already. The index is that of the type.
const TYPE: u32 = 1 << 27;
/// Both are set for a [point] in a file.
const POINT: u32 = STRING | TYPE;
/// The bits of an id that index an interner.
const INDEX: u32 = (1 << ID_BITS) - 1;

impl Attr {
    /// Returns a nonzero number that identifies the attribute.
    #[inline]
    pub(crate) fn id(self) -> u32 {
        self.0.get()
    }

    /// Returns the attribute with this [id](Self::id), or `None` if the number is an input offset.
    #[inline]
    pub(crate) fn from_id(id: u32) -> Option<Self> {
        if id & PRESENT == 0 {
            return None;
        }
        NonZeroU32::new(id).map(Self)
    }

    /// Returns the one attribute that is made of `kind`.
    pub fn new(kind: AttrKind<'_>) -> Self {
        let AttrKind::Dense(elements) = kind else {
            return Self::intern(kind);
        };
        let mut holdings = Holdings::default();
        let attr = holdings.intern(elements);
        holdings.keep_for_good();
        attr
    }

    /// Interns `kind`. The bytes of a large constant must already have been moved to a blob.
    fn intern(kind: AttrKind<'_>) -> Self {
        let is_same = |known: &AttrKind<'_>| *known == kind;
        let index = match kind {
            // Each function has a new name and most have a new type, which need no second entry.
            AttrKind::String(text, Type::NONE) => STRING | text.index(),
            AttrKind::Type(ty) if let Some(index) = ty.index() => TYPE | index,
            AttrKind::Location(LocationKind::File { file, start, end })
                if start == end
                    && let Some(bits) = point::pack(file, start) =>
            {
                POINT | bits
            }
            _ => ATTRIBUTES.intern(kind, is_same, || kind.leak()),
        };
        let mut id = PRESENT | index;
        if kind.may_print_alias() {
            id |= ALIASED;
        }
        if kind.holds_blob() {
            id |= HOLDS_BLOB;
        }
        Self(NonZeroU32::new(id).expect("the top bit is set"))
    }

    #[inline]
    fn holds_blob(self) -> bool {
        self.0.get() & HOLDS_BLOB != 0
    }

    /// Returns an integer or an index of type `ty`, wrapped to its width.
    ///
    /// # Panics
    ///
    /// If `ty` is not an integer or index type.
    #[track_caller]
    pub fn integer(ty: Type, value: i64) -> Self {
        let width = ty
            .integer_width()
            .expect("an integer attribute needs an integer or index type");
        Self::new(AttrKind::Integer(ty, &Int::new(width, value)))
    }

    /// Returns the float of type `ty` that is nearest to `value`.
    ///
    /// # Panics
    ///
    /// If `ty` is not a float type.
    #[track_caller]
    pub fn float(ty: Type, value: f64) -> Self {
        let format = ty.as_float().expect("a float attribute needs a float type");
        Self::new(AttrKind::Float(Float::from_f64(format, value)))
    }

    /// Returns the string attribute `"text"`.
    pub fn string(text: impl Into<Name>) -> Self {
        Self::new(AttrKind::String(text.into(), Type::NONE))
    }

    /// Returns the array attribute `[a, b]`.
    pub fn array(items: &[Attr]) -> Self {
        Self::new(AttrKind::Array(items))
    }

    /// Returns the dictionary `{key = value}`. Of two entries with one key, the first is kept.
    pub fn dictionary(entries: impl IntoIterator<Item = (Name, Attr)>) -> Self {
        let mut entries: SmallVec<[_; 8]> = entries.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.bytes());
        entries.dedup_by_key(|(key, _)| *key);
        Self::new(AttrKind::Dictionary(&entries))
    }

    /// Returns a new attribute that wraps `referenced` and equals no other.
    pub fn distinct(referenced: Attr) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self::new(AttrKind::Distinct {
            identity: NEXT.fetch_add(1, Ordering::Relaxed),
            referenced,
        })
    }

    /// Returns the attribute's contents.
    #[inline]
    pub fn kind(self) -> AttrKind<'static> {
        let id = self.0.get();
        match id & (STRING | TYPE) {
            0 => *ATTRIBUTES.get(id & INDEX),
            STRING => AttrKind::String(Name::from_index(id & INDEX), Type::NONE),
            TYPE => AttrKind::Type(Type::from_index(id & INDEX, self.may_print_alias())),
            _ => AttrKind::Location(point::unpack(id & INDEX)),
        }
    }

    /// Whether this is a location in a file, which holds no other attribute.
    #[inline]
    pub(crate) fn is_file_location(self) -> bool {
        self.is_point() || matches!(self.kind(), AttrKind::Location(LocationKind::File { .. }))
    }

    /// Whether this is any location.
    #[inline]
    pub(crate) fn is_location(self) -> bool {
        self.is_point() || matches!(self.kind(), AttrKind::Location(_))
    }

    #[inline]
    fn is_point(self) -> bool {
        self.id() & POINT == POINT
    }

    /// Returns a number to hash, which is consecutive for points on consecutive lines.
    #[inline]
    pub(crate) fn nearby_key(self) -> u32 {
        if self.is_point() {
            self.id() >> point::COLUMN_BITS
        } else {
            self.id()
        }
    }

    /// Whether printing the attribute needs the file's tables of aliases, distinct attributes or
    /// resources.
    #[inline]
    pub(crate) fn may_print_alias(self) -> bool {
        self.0.get() & ALIASED != 0
    }

    /// Converts the attribute to a Rust value, if it is of the kind that `T` stands for.
    #[inline]
    pub fn to<T: AttrValue>(self) -> Option<T> {
        T::from_attr(self)
    }

    /// Returns the value of an integer attribute of any type.
    #[inline]
    pub fn as_int(self) -> Option<&'static Int> {
        if let AttrKind::Integer(_, value) = self.kind() {
            Some(value)
        } else {
            None
        }
    }

    /// Returns this integer with the type `ty`, if that is another integer type of the same width.
    /// Any other attribute is returned as it is.
    pub fn retyped(self, ty: Type) -> Self {
        match self.kind() {
            AttrKind::Integer(own, value)
                if own != ty && ty.integer_width() == Some(value.width()) =>
            {
                Self::new(AttrKind::Integer(ty, value))
            }
            _ => self,
        }
    }

    /// Returns this attribute in a form that an op can store. An integer of a dialect's type has no
    /// text, so it gets the builtin type of the same width.
    pub fn with_builtin_type(self) -> Self {
        match self.kind() {
            AttrKind::Integer(ty, value) if ty.is_own_integer() => {
                self.retyped(Type::integer(value.width()))
            }
            _ => self,
        }
    }

    /// Returns the entries of a dictionary.
    pub fn as_dictionary(self) -> Option<&'static [(Name, Attr)]> {
        if let AttrKind::Dictionary(entries) = self.kind() {
            Some(entries)
        } else {
            None
        }
    }

    /// Returns the value under `key`, if the attribute is a dictionary that has one.
    pub fn get(self, key: &str) -> Option<Attr> {
        let entries = self.as_dictionary()?;
        let position = entries
            .binary_search_by_key(&key.as_bytes(), |(name, _)| name.bytes())
            .ok()?;
        let (_, value) = entries[position];
        Some(value)
    }

    /// Whether the attribute belongs to a dialect that is not registered, and so may have any
    /// property.
    pub fn is_opaque(self) -> bool {
        matches!(self.kind(), AttrKind::Opaque(..))
    }

    /// Returns the attribute's type, if it is a typed attribute such as a number.
    #[inline]
    pub fn ty(self) -> Option<Type> {
        match self.kind() {
            AttrKind::Float(value) => Some(Type::float(value.ty())),
            AttrKind::Integer(ty, _)
            | AttrKind::String(_, ty)
            | AttrKind::Dense(DenseElements { ty, .. })
            | AttrKind::DenseStrings { ty, .. }
            | AttrKind::DenseResource { ty, .. }
            | AttrKind::Sparse { ty, .. }
            | AttrKind::Opaque(_, ty) => Some(ty),
            _ => None,
        }
    }

    /// Whether the attribute can be written as text with the type that it carries. For example, a
    /// number of a dialect's own type cannot.
    pub fn has_text_for_its_type(self) -> bool {
        let is_numeric =
            |element: Type| element.is_number() || matches!(element.kind(), TypeKind::Complex(_));
        match self.kind() {
            AttrKind::Integer(ty, value) => {
                matches!(ty.kind(), TypeKind::Integer { .. } | TypeKind::Index)
                    && ty.width() == Some(value.width())
            }
            AttrKind::Dense(DenseElements { ty, .. }) => {
                ty.element_count().is_some() && is_numeric(ty.element())
            }
            AttrKind::DenseStrings { ty, .. } => {
                ty.element_count().is_some() && !is_numeric(ty.element())
            }
            AttrKind::Sparse { ty, .. } => ty.element_count().is_some(),
            AttrKind::DenseResource { ty, .. } => ty.is_shaped(),
            _ => true,
        }
    }
}
