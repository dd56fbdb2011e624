//! Checks that a loop's shape makes sense, and that the op fits its shape.

use super::{Control, Counter, Elements, LoopShape, Stage, Step};
use crate::number::Predicate;
use crate::{Ir, Op, OperandField, Result, ensure};

pub(super) fn verify_shape(ir: &Ir, op: Op, shape: &LoopShape) -> Result<()> {
    if let Err(reason) = check_shape_itself(ir, op, shape) {
        let error = op.error(ir, format_args!("has a wrong shape: {reason}"));
        return Err(error.help("correct `shape` in its `LoopLikeOpInterface`"));
    }
    for stage in &shape.stages {
        verify_stage(ir, op, stage)?;
    }
    if let Control::Conditional(exit) = shape.control {
        let test = exit.condition().schema().name;
        ensure!(
            ir,
            op,
            shape.exit(ir).is_some(),
            "needs a region that ends with '{test}'"
        );
    }
    Ok(())
}

/// Finds mistakes by the dialect's author, which do not depend on the contents of the op.
fn check_shape_itself(ir: &Ir, op: Op, shape: &LoopShape) -> Result<(), String> {
    let check_is_own = |field: Option<OperandField>| match field {
        Some(field) if field.schema() != op.schema(ir) => Err(format!(
            "it takes an operand of '{}' for one of its own",
            field.schema().name
        )),
        _ => Ok(()),
    };
    check_is_own(shape.inits)?;
    if shape.final_counter.is_some() && !matches!(shape.control, Control::Counted(_)) {
        return Err("only a counted loop has a final counter".into());
    }
    match shape.control {
        Control::Counted(counter) => {
            check_is_own(Some(counter.start))?;
            check_is_own(Some(counter.bound))?;
            check_is_own(counter.step.operand())?;
            check_direction(counter)
        }
        Control::Repeated(count) => check_is_own(Some(count)),
        Control::Elements(elements) => {
            check_is_own(Some(elements.container))?;
            check_elements(ir, op, elements)
        }
        Control::Described | Control::Conditional(_) | Control::Endless => Ok(()),
    }
}

fn check_elements(ir: &Ir, op: Op, elements: Elements) -> Result<(), String> {
    let container = elements.container.values(ir, op).at(0).ty(ir);
    let reference = container.as_reference();
    if reference
        .and_then(|reference| reference.shape)
        .is_none_or(|shape| shape.len() != 1)
    {
        return Err(format!(
            "{container} is no memref or `ReferenceTypeInterface` of one dimension"
        ));
    }
    if container.element() != elements.element.ty(ir) {
        return Err(format!(
            "the elements of {container} are not of type {}",
            elements.element.ty(ir)
        ));
    }
    Ok(())
}

/// Checks that the counter moves towards its bound.
fn check_direction(counter: Counter) -> Result<(), String> {
    let runs_while = counter.runs_while;
    if matches!(runs_while, Predicate::Eq | Predicate::Ne) {
        return Err("`runs_while` is not an order".into());
    }
    let is_ascending = runs_while.strict() == Predicate::less(runs_while.sign());
    if matches!(counter.step, Step::EitherSign(_)) && runs_while.strict() != Predicate::Slt {
        return Err("with a step of either sign, `runs_while` must be `Slt` or `Sle`".into());
    }
    if let Step::Constant(amount) = counter.step
        && (amount == 0 || (amount > 0) != is_ascending)
    {
        let comparison = runs_while.keyword();
        return Err(format!(
            "a step of {amount} never ends a loop that runs while '{comparison}'"
        ));
    }
    Ok(())
}

fn verify_stage(ir: &Ir, op: Op, stage: &Stage) -> Result<()> {
    let position = stage.region.position(ir);
    let only_block = stage.region.only_block(ir);
    let Some(terminator) = only_block.and_then(|block| block.last_op(ir)) else {
        let message = format_args!("needs region #{position} to be one block with a terminator");
        return Err(op.error(ir, message));
    };
    if let Some(passed) = stage.passed
        && terminator.schema(ir) != passed.schema()
    {
        let wanted = passed.schema().name;
        let error = op.error(
            ir,
            format_args!("needs region #{position} to end with '{wanted}'"),
        );
        return Err(error
            .help("the loop's shape says that this op passes the carried values on from there"));
    }
    Ok(())
}
