//! The rules by which a conversion changes types.

use smallvec::{SmallVec, smallvec};

use crate::limits::recurse;
use crate::{Ir, Op, Type};

type Rule = Box<dyn Fn(&TypeConverter, Type) -> Option<Vec<Type>> + Send + Sync>;

/// Maps each type to its *parts*: the types of the values that stand for one value of it. There may
/// be none, one or several.
///
/// A type that no rule takes stays as it is, except that a function type has its inputs and results
/// converted. The parts that a rule gives are final, and should be types that no rule changes.
#[derive(Default)]
pub struct TypeConverter {
    rules: Vec<Rule>,
}

impl TypeConverter {
    /// Creates a converter that changes no type.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rule, which returns the parts of a type, or `None` to leave the type to later rules.
    /// The rule is given this converter, for the types inside its type.
    pub fn add(
        &mut self,
        rule: impl Fn(&Self, Type) -> Option<Vec<Type>> + Send + Sync + 'static,
    ) -> &mut Self {
        self.rules.push(Box::new(rule));
        self
    }

    /// Whether the converter has no rule.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Returns the parts of `ty`.
    pub fn convert(&self, ty: Type) -> SmallVec<[Type; 4]> {
        if self.is_empty() {
            return smallvec![ty];
        }
        recurse(|| {
            if let Some(parts) = self.rules.iter().find_map(|rule| rule(self, ty)) {
                return parts.into();
            }
            let Some(signature) = ty.as_function() else {
                return smallvec![ty];
            };
            let inputs = self.convert_all(signature.inputs.iter().copied());
            let results = self.convert_all(signature.results.iter().copied());
            smallvec![Type::function(&inputs, &results)]
        })
    }

    /// Returns the parts of all `types`, in one list.
    pub fn convert_all(&self, types: impl IntoIterator<Item = Type>) -> Vec<Type> {
        types.into_iter().flat_map(|ty| self.convert(ty)).collect()
    }

    /// Whether all `types` stay as they are.
    pub fn keeps(&self, types: impl IntoIterator<Item = Type>) -> bool {
        types.into_iter().all(|ty| self.convert(ty)[..] == [ty])
    }

    /// Whether the operands, results and region arguments of `op` all keep their types.
    pub fn keeps_op(&self, ir: &Ir, op: Op) -> bool {
        let arguments = op.regions(ir).flat_map(|region| region.arguments(ir));
        let values = op.operands(ir).chain(op.results(ir)).chain(arguments);
        self.keeps(values.map(|value| value.ty(ir)))
    }
}
