//! Which ops may remain after a conversion.

use hashbrown::HashMap;
use hir_core::builtin::ModuleOp;
use hir_core::rewrite::TypeConverter;
use hir_core::schema::Schema;
use hir_core::{Ir, Op, OpKind};

/// What a target says about one op.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Legality {
    /// The op stays, and is offered to no pattern.
    Legal,
    /// A pattern must rewrite the op.
    Illegal,
    /// The op is offered to the patterns, and stays if they decline.
    #[default]
    Unmentioned,
}

type Test = Box<dyn Fn(&Ir, Op, &TypeConverter) -> bool + Send + Sync>;

enum Rule {
    Allow,
    Forbid,
    AllowIf(Test),
}

/// Says which ops are legal, that is, may remain after a conversion.
///
/// A rule for an op overrides the rule for its dialect, and a later rule replaces an earlier one.
/// An op without a rule is offered to the patterns, and stays if none takes it.
#[derive(Default)]
#[doc(alias = "ConversionTarget")]
pub struct Target {
    ops: HashMap<&'static Schema, Rule>,
    dialects: HashMap<String, Rule>,
    others: Legality,
}

impl Target {
    /// Makes the ops of kind `T` legal.
    pub fn allow<T: OpKind>(&mut self) -> &mut Self {
        self.set_op_rule(T::SCHEMA, Rule::Allow)
    }

    /// Makes the ops of kind `T` illegal.
    pub fn forbid<T: OpKind>(&mut self) -> &mut Self {
        self.set_op_rule(T::SCHEMA, Rule::Forbid)
    }

    /// Makes an op of kind `T` legal if `test` accepts it, and illegal otherwise.
    pub fn allow_if<T: OpKind>(
        &mut self,
        test: impl Fn(&Ir, T) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        let test: Test = Box::new(move |ir, op, _| op.cast(ir).is_some_and(|op| test(ir, op)));
        self.set_op_rule(T::SCHEMA, Rule::AllowIf(test))
    }

    /// Makes an op of kind `T` legal if its operands, results and region arguments all have types
    /// that the conversion keeps, and illegal otherwise.
    pub fn allow_once_converted<T: OpKind>(&mut self) -> &mut Self {
        let test: Test = Box::new(|ir, op, types| types.keeps_op(ir, op));
        self.set_op_rule(T::SCHEMA, Rule::AllowIf(test))
    }

    /// Makes the ops of a dialect legal. The dialect need not be registered.
    pub fn allow_dialect(&mut self, name: &str) -> &mut Self {
        self.set_dialect_rule(name, Rule::Allow)
    }

    /// Makes the ops of a dialect illegal.
    pub fn forbid_dialect(&mut self, name: &str) -> &mut Self {
        self.set_dialect_rule(name, Rule::Forbid)
    }

    /// Makes an op of a dialect legal if `test` accepts it, and illegal otherwise.
    pub fn allow_dialect_if(
        &mut self,
        name: &str,
        test: impl Fn(&Ir, Op) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        let test: Test = Box::new(move |ir, op, _| test(ir, op));
        self.set_dialect_rule(name, Rule::AllowIf(test))
    }

    /// Makes the ops without a rule legal, so that no pattern is offered them.
    pub fn allow_others(&mut self) -> &mut Self {
        self.others = Legality::Legal;
        self
    }

    /// Makes the ops without a rule illegal, except modules. The conversion is then a full one: a
    /// cast that remains is an error too.
    #[doc(alias = "applyFullConversion")]
    pub fn forbid_others(&mut self) -> &mut Self {
        self.others = Legality::Illegal;
        self.ops.entry(ModuleOp::SCHEMA).or_insert(Rule::Allow);
        self
    }

    fn set_op_rule(&mut self, schema: &'static Schema, rule: Rule) -> &mut Self {
        self.ops.insert(schema, rule);
        self
    }

    fn set_dialect_rule(&mut self, name: &str, rule: Rule) -> &mut Self {
        self.dialects.insert(name.into(), rule);
        self
    }

    fn rule(&self, ir: &Ir, op: Op) -> Option<&Rule> {
        self.ops.get(op.schema(ir)).or_else(|| {
            let name = op.name(ir);
            self.dialects.get(name.split('.').next()?)
        })
    }

    /// Whether a rule forbids `op` whatever its types are, so that a pattern must replace it.
    pub(crate) fn always_forbids(&self, ir: &Ir, op: Op) -> bool {
        match self.rule(ir, op) {
            Some(rule) => matches!(rule, Rule::Forbid),
            None => self.others == Legality::Illegal,
        }
    }

    pub(crate) fn legality(&self, ir: &Ir, op: Op, types: &TypeConverter) -> Legality {
        match self.rule(ir, op) {
            None => self.others,
            Some(Rule::Allow) => Legality::Legal,
            Some(Rule::AllowIf(test)) if test(ir, op, types) => Legality::Legal,
            Some(Rule::Forbid | Rule::AllowIf(_)) => Legality::Illegal,
        }
    }
}
