//! Checks that an op's types suit what its description says, since passes rely on that.

use hir_core::prelude::*;

use crate::interfaces::Described;
use crate::meaning::{Role, View};
use crate::op::Case;

impl Verify for Described {
    fn verify(self, ir: &Ir) -> Result<()> {
        self.verify_constraints(ir)?;
        if self.has::<ConstantLike>(ir) {
            let ty = self.result(ir, 0).ty(ir);
            let given = self.stored_properties(ir)[0].and_then(Attr::ty);
            let fits = given == Some(ty)
                || ty.is_own_integer() && given.and_then(Type::width) == ty.integer_width();
            ensure!(ir, self, fits, "needs a value of type {ty}");
        }
        match self.role(ir) {
            Some(Role::Loop(_)) => self.verify_loop(ir),
            Some(Role::Conditional) => self.verify_conditional(ir),
            Some(Role::View(view)) => self.verify_view(ir, view),
            Some(Role::Access(_)) => {
                let access = self.access(ir);
                let content = access.stored.unwrap_or_else(|| self.result(ir, 0));
                self.verify_element(ir, access.memref, access.operands, content.ty(ir))
            }
            Some(Role::Expression(_)) => self.verify_expression(ir),
            Some(Role::Exit(..) | Role::Global(_)) | None => Ok(()),
        }
    }

    fn verify_regions(self, ir: &Ir) -> Result<()> {
        let Some(Role::Loop(_)) = self.role(ir) else {
            return Ok(());
        };
        let condition = self.shape(ir).exit_condition(ir);
        let is_boolean = condition.is_none_or(|condition| condition.ty(ir).is_boolean());
        ensure!(
            ir,
            self,
            is_boolean,
            "needs a boolean to decide whether it goes on"
        );
        Ok(())
    }
}

fn is_integer(ty: Type) -> bool {
    SignlessInteger::allows(ty) || ty.is_own_integer()
}

impl Described {
    /// Checks the constraints that the schema cannot hold.
    fn verify_constraints(self, ir: &Ir) -> Result<()> {
        let schema = self.schema(ir);
        let definitions = schema.operands.fields.iter().chain(schema.results.fields);
        let fields = Case::of(ir, *self).family.layout.values.iter();
        for ((field, definition), slot) in fields.zip(definitions).zip(0..) {
            if let Some(ty) = self.slot(ir, slot).types(ir).find(|&ty| !field.allows(ty)) {
                let wanted = definition.constraint.description;
                return Err(self.error(
                    ir,
                    format_args!("needs '{}' to be {wanted}, but it is {ty}", field.name),
                ));
            }
        }
        Ok(())
    }

    fn verify_loop(self, ir: &Ir) -> Result<()> {
        let shape = self.shape(ir);
        let type_of = |field: hir_core::OperandField| field.values(ir, *self).at(0).ty(ir);
        match shape.control {
            Control::Counted(counter) => {
                let ty = counter.variable.ty(ir);
                let mut operands = [counter.start, counter.bound]
                    .into_iter()
                    .chain(counter.step.operand());
                let is_uniform = is_integer(ty) && operands.all(|field| type_of(field) == ty);
                ensure!(
                    ir,
                    self,
                    is_uniform,
                    "needs its counter, its bounds and its step to be integers of one type"
                );
                let ends_alike = shape
                    .final_counter
                    .is_none_or(|result| result.values(ir, *self).types(ir).eq([ty]));
                ensure!(
                    ir,
                    self,
                    ends_alike,
                    "needs a result of type {ty} for its final counter"
                );
            }
            Control::Repeated(count) => ensure!(
                ir,
                self,
                is_integer(type_of(count)),
                "needs an integer as its count"
            ),
            Control::Elements(elements) => {
                let counts = elements.index.is_none_or(|index| is_integer(index.ty(ir)));
                ensure!(ir, self, counts, "needs an integer as its index");
            }
            _ => {}
        }
        Ok(())
    }

    fn verify_conditional(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            self.operand(ir, 0).ty(ir).is_boolean(),
            "needs a boolean as its condition"
        );
        for region in self.regions(ir) {
            ensure!(
                ir,
                self,
                region.arguments(ir).is_empty(),
                "takes no arguments in its regions"
            );
            let gives_results = self.results(ir).is_empty() || !region.is_empty(ir);
            ensure!(
                ir,
                self,
                gives_results,
                "has results, so each of its regions needs a block"
            );
        }
        Ok(())
    }

    fn verify_view(self, ir: &Ir, view: &View) -> Result<()> {
        let ty = self.result(ir, 0).ty(ir);
        let rank = |ty: Type| Some(ty.as_reference()?.shape?.len());
        match *view {
            View::Element { source, indices } => {
                ensure!(
                    ir,
                    self,
                    rank(ty) == Some(0),
                    "must give a reference to one element, not {ty}"
                );
                self.verify_element(
                    ir,
                    self.single(ir, source),
                    self.slot(ir, indices),
                    ty.element(),
                )
            }
            View::Of {
                source,
                kind: ViewKind::Same,
            } => {
                let source = self.single(ir, source).ty(ir);
                let is_alike = rank(source) == rank(ty) && source.element() == ty.element();
                ensure!(
                    ir,
                    self,
                    is_alike,
                    "cannot see the elements of {source} as {ty}"
                );
                Ok(())
            }
            View::Of { .. } => Ok(()),
        }
    }

    /// Checks that `indices` name an element of `reference`, which is of type `element`.
    fn verify_element(
        self,
        ir: &Ir,
        reference: Value,
        indices: Values<'_>,
        element: Type,
    ) -> Result<()> {
        let ty = reference.ty(ir);
        let Some(shape) = ty.as_reference().and_then(|reference| reference.shape) else {
            let error = self.error(ir, format_args!("needs a reference, but has {ty}"));
            return Err(error.help("a described type is one if it has the clause `reference(...)`"));
        };
        let fit = indices.len() == shape.len() && indices.types(ir).all(is_integer);
        ensure!(ir, self, fit, "needs an integer for each dimension of {ty}");
        ensure!(
            ir,
            self,
            ty.element() == element,
            "has {element}, but the elements of {ty} are {}",
            ty.element()
        );
        Ok(())
    }

    fn verify_expression(self, ir: &Ir) -> Result<()> {
        let result = self.result(ir, 0).ty(ir);
        let fits = match self.expression(ir) {
            Expression::Binary(_, left, right, _) => {
                is_integer(result) && left.ty(ir) == result && right.ty(ir) == result
            }
            Expression::Compare(_, left, right) => {
                result.is_boolean() && is_integer(left.ty(ir)) && left.ty(ir) == right.ty(ir)
            }
            Expression::Select(condition, first, second) => {
                condition.ty(ir).is_boolean() && first.ty(ir) == result && second.ty(ir) == result
            }
            Expression::Cast(value, ..) => is_integer(result) && is_integer(value.ty(ir)),
            Expression::Affine(..) => true,
        };
        ensure!(
            ir,
            self,
            fits,
            "has types that do not suit the expression of its description"
        );
        Ok(())
    }
}
