//! Converts, through interfaces, the types that pass between functions and between blocks.

use hir_core::attr::SymbolRef;
use hir_core::prelude::*;
use hir_core::rewrite::{Rewriter, TypeConverter};

use crate::Conversion;

/// The attributes that say something about an address, and so are not given to a number.
const POINTER_ATTRIBUTES: [&str; 10] = [
    "llvm.align",
    "llvm.dereferenceable",
    "llvm.dereferenceable_or_null",
    NO_ALIAS,
    "llvm.nocapture",
    "llvm.nofree",
    "llvm.nonnull",
    "llvm.readnone",
    "llvm.readonly",
    "llvm.writeonly",
];

const NO_ALIAS: &str = "llvm.noalias";

/// Converts the functions, calls, returns, block arguments and branches of one arena.
pub(crate) fn convert(ir: &mut Ir, conversion: &Conversion) -> Result<()> {
    let types = &conversion.types;
    let ops: Vec<_> = ir.root().walk(ir).collect();
    for &op in &ops {
        convert_branch(ir, op, types)?;
    }
    for op in ops {
        let regions = op.regions(ir);
        let later_blocks: Vec<_> = regions
            .flat_map(|region| region.blocks(ir).skip(1))
            .collect();
        for block in later_blocks {
            convert_arguments(ir, block, types);
        }

        // A function is converted in its own arena, and not through its stand-in.
        if op.nested(ir).is_some() || conversion.target.always_forbids(ir, op) {
            continue;
        }
        if let Some(function) = op.interface(ir) {
            convert_function(ir, function, conversion)?;
        } else if let Some(call) = op.interface(ir) {
            convert_call(ir, call, types)?;
        } else if is_function_constant(ir, op) {
            retype(ir, op, types)?;
        }
    }
    Ok(())
}

fn convert_arguments(ir: &mut Ir, block: Block, types: &TypeConverter) {
    Rewriter::new(Builder::at_end(ir, block), types).convert_arguments(block);
}

fn retype(ir: &mut Ir, op: Op, types: &TypeConverter) -> Result<()> {
    let outcome = Rewriter::new(Builder::before(ir, op), types).retype(op);
    match outcome {
        Ok(_) => Ok(()),
        Err(declined) => {
            let reason = declined.reason();
            Err(op.error(ir, format_args!("cannot be converted, since {reason}")))
        }
    }
}

/// Whether `op` gives a function as a value, whose type must follow the function's.
fn is_function_constant(ir: &Ir, op: Op) -> bool {
    op.results(ir).next().is_some_and(|result| {
        let symbol = result.constant(ir).and_then(Attr::to::<SymbolRef>);
        symbol.is_some() && result.ty(ir).as_function().is_some()
    })
}

/// Converts the values that `op` passes to its successors, if it has any.
fn convert_branch(ir: &mut Ir, op: Op, types: &TypeConverter) -> Result<()> {
    let is_kept = |successor: Block| types.keeps(successor.arguments(ir).types(ir));
    if op.successors(ir).all(is_kept) {
        return Ok(());
    }
    let Some(branch) = op.interface::<Branch>(ir) else {
        let message =
            "cannot pass converted values, since it does not implement `BranchOpInterface`";
        return Err(op.error(ir, message));
    };
    let mut lists = Vec::new();
    for position in 0..op.successors(ir).len() {
        let passed = branch.passed(ir, position).to_vec();
        let parts = Rewriter::new(Builder::before(ir, op), types).convert_values(&passed);
        lists.push((position, parts));
    }
    branch.set_each_successor_operands(ir, &lists);
    Ok(())
}

fn convert_function(ir: &mut Ir, function: Function, conversion: &Conversion) -> Result<()> {
    let types = &conversion.types;
    let signature = function.signature(ir);
    let inputs = signature.inputs.iter().copied();
    let results = signature.results.iter().copied();
    if types.keeps(inputs.clone().chain(results.clone())) {
        return Ok(());
    }

    let attributes = SignatureAttributes {
        arguments: spread(types, inputs.clone(), |position| {
            function.argument_attributes(ir, position)
        }),
        results: spread(types, results.clone(), |position| {
            function.result_attributes(ir, position)
        }),
    };
    let ty = Type::function(&types.convert_all(inputs), &types.convert_all(results));
    if !function.set_signature(ir, ty, &attributes) {
        let error = function.error(ir, format_args!("cannot be given the type {ty}"));
        return Err(error.help("implement `FunctionOpInterface::set_signature` for it"));
    }

    let body = function.region(ir, 0);
    if let Some(entry) = body.entry(ir) {
        convert_arguments(ir, entry, types);
    }
    let returns: Vec<_> = body
        .blocks(ir)
        .filter_map(|block| block.terminator(ir))
        .filter(|&op| op.has::<ReturnLike>(ir) && !conversion.target.always_forbids(ir, op))
        .collect();
    returns.into_iter().try_for_each(|op| retype(ir, op, types))
}

fn convert_call(ir: &mut Ir, call: Call, types: &TypeConverter) -> Result<()> {
    if types.keeps_op(ir, *call) {
        return Ok(());
    }
    let old = call.call_attributes(ir);
    let arguments = call.call_arguments(ir).types(ir);
    let results = call.results(ir).types(ir);
    let attributes = SignatureAttributes {
        arguments: spread(types, arguments, |position| *old.arguments.get(position)?),
        results: spread(types, results, |position| *old.results.get(position)?),
    };
    retype(ir, *call, types)?;
    call.set_call_attributes(ir, &attributes);
    Ok(())
}

/// Returns a dictionary for each part of each of `originals`, whose own `attributes` are given by
/// position.
fn spread(
    types: &TypeConverter,
    originals: impl Iterator<Item = Type>,
    attributes: impl Fn(usize) -> Option<Attr>,
) -> Vec<Option<Attr>> {
    let mut dictionaries = Vec::new();
    for (position, original) in originals.enumerate() {
        let parts = types.convert(original);
        let dictionary = attributes(position);
        if parts[..] == [original] {
            dictionaries.push(dictionary);
            continue;
        }
        let entries = dictionary.and_then(Attr::as_dictionary).unwrap_or_default();
        for &part in &parts {
            let kept = entries
                .iter()
                .copied()
                .filter(|&(name, _)| holds_for(name, part, &parts));
            dictionaries.push(Some(Attr::dictionary(kept.collect::<Vec<_>>())));
        }
    }
    dictionaries
}

/// Whether the attribute `name` of a value also holds for `part`, which is one of its `parts`.
fn holds_for(name: Name, part: Type, parts: &[Type]) -> bool {
    if part.is_number() {
        return POINTER_ATTRIBUTES.iter().all(|&known| name != known);
    }
    // Two parts of one value may well point at the same memory.
    name != NO_ALIAS || parts.iter().filter(|part| !part.is_number()).count() == 1
}
