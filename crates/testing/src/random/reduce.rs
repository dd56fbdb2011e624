//! Takes ops out of a program for as long as it still fails.

use hir_core::traits::Terminator;
use hir_core::{Context, Ir, Module, Op};

/// Erases `op`. Its users get one of its operands, or else an argument of the function.
fn bypass(ir: &mut Ir, op: Op) -> Option<()> {
    let sources = || {
        op.operands(ir)
            .rev()
            .chain(ir.root().region(ir, 0).arguments(ir))
    };
    let results = op.results(ir).map(|result| {
        (
            result,
            sources().find(|&source| {
                source.ty(ir) == result.ty(ir) && source.defining_op(ir) != Some(op)
            }),
        )
    });
    for (result, source) in results
        .filter(|(result, _)| result.is_used(ir))
        .collect::<Vec<_>>()
    {
        result.replace_uses(ir, source?);
    }
    op.erase(ir);
    Some(())
}

/// The arena of the last function, which is the one that was generated.
fn generated(module: &mut Module) -> &mut Ir {
    module
        .children_mut()
        .last()
        .expect("a random program has a function")
}

pub(super) fn reduce(context: &Context, program: String, fails: &dyn Fn(&str) -> bool) -> String {
    let Ok(mut module) = super::checks::parse(context, &program) else {
        return program;
    };
    let attempt = |module: &mut Module, edit: &dyn Fn(&mut Module) -> Option<()>| {
        let mut copy = module.clone();
        let is_kept = edit(&mut copy).is_some()
            && super::checks::parse(context, &copy.to_string()).is_ok()
            && fails(&copy.to_string());
        if is_kept {
            *module = copy;
        }
        is_kept
    };
    loop {
        let symbols = module.body().ops(&module).collect::<Vec<_>>();
        let ir = generated(&mut module);
        let ops: Vec<_> = ir
            .root()
            .walk(ir)
            .skip(1)
            .filter(|op| !op.has::<Terminator>(ir))
            .collect();
        let mut has_shrunk = false;
        for &op in ops.iter().rev() {
            has_shrunk |= attempt(&mut module, &|copy| {
                let ir = generated(copy);
                bypass(ir, ir.counterpart(op))
            });
        }
        for &symbol in &symbols[..symbols.len() - 1] {
            has_shrunk |= attempt(&mut module, &|copy| {
                let symbol = copy.counterpart(symbol);
                bypass(copy, symbol)
            });
        }
        if !has_shrunk {
            return if fails(&module.to_string()) {
                module.to_string()
            } else {
                program
            };
        }
    }
}
