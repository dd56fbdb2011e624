//! The front end. It checks types and builds SSA in one walk over the parse tree.
//!
//! A variable is only a name for its latest value. A variable that a loop assigns becomes a
//! loop-carried value, and one that a conditional assigns becomes a result.

mod expressions;
mod loops;
mod parse;
mod statements;
mod variables;

use std::collections::HashMap;

use hir_core::attr::{SymbolName, Unit};
use hir_core::prelude::*;
use hir_core::{Context, Module};
use hir_func::Func;
use parse::{Node, Rule, children, error, location};
use variables::{Mutability, Variables};

use crate::dialect::{Array, Bool, Felt, Integer};

/// Compiles a program to `func` and `lang`. Each location is an offset in `text`.
///
/// # Errors
///
/// If the program has a mistake in its syntax, its names or its types.
pub fn compile(context: &Context, text: &str) -> Result<Module> {
    let functions: Vec<_> = parse::parse(text)?
        .filter(|node| node.as_rule() == Rule::function)
        .collect();
    let mut signatures = HashMap::new();
    for function in &functions {
        let name = &children(function)[0];
        let text = name.as_str();
        if expressions::BUILT_IN.contains(&text) || signatures.contains_key(text) {
            let message = format!("there is a function '{text}' already");
            return Err(error(name, message));
        }
        signatures.insert(text, signature_of(function));
    }

    let mut module = Module::new(context);
    for function in &functions {
        compile_function(&mut module, &signatures, function)?;
    }
    module.verify()?;
    Ok(module)
}

struct Signature {
    parameters: Vec<Type>,
    result: Option<Type>,
}

fn signature_of(function: &Node<'_>) -> Signature {
    let parts = children(function);
    let type_of_parameter = |parameter| type_of(&children(parameter)[1]);
    Signature {
        parameters: children(&parts[1]).iter().map(type_of_parameter).collect(),
        result: parts
            .iter()
            .find(|part| part.as_rule() == Rule::ty)
            .map(|ty| type_of(ty)),
    }
}

fn type_of(ty: &Node<'_>) -> Type {
    let element = scalar_type(&children(ty)[0]);
    if ty.as_str().starts_with('[') {
        Array { element }.into()
    } else {
        element
    }
}

fn scalar_type(scalar: &Node<'_>) -> Type {
    match scalar.as_str() {
        "int" => Integer {}.into(),
        "bool" => Bool {}.into(),
        _ => Felt {}.into(),
    }
}

/// Returns a type as a program writes it.
fn spelling(ty: Type) -> String {
    match Array::of(ty) {
        Some(array) => format!("[{}]", spelling(array.element)),
        None => ty.to_string().replace("!lang.", ""),
    }
}

/// The state of the walk over one function.
struct Compiler<'a, 's> {
    builder: Builder<'a>,
    signatures: &'a HashMap<&'s str, Signature>,
    result: Option<Type>,
    variables: Variables<'s>,
    /// The loops around the current statement, outermost first.
    loops: Vec<loops::OpenLoop<'s>>,
    /// How many regions lie around the current statement.
    depth: usize,
}

fn compile_function<'s>(
    module: &mut Module,
    signatures: &HashMap<&'s str, Signature>,
    node: &Node<'s>,
) -> Result<()> {
    let parts = children(node);
    let name = parts[0].as_str();
    let signature = &signatures[name];
    let ty = Type::function(&signature.parameters, signature.result.as_slice());
    let end = Position::End(module.body());
    let function = Func::build(
        &mut Builder::new(module, end, location(node)),
        SymbolName(name.into()),
        ty,
    );

    // The function lives in an arena of its own.
    let ir = function
        .nested_mut(module)
        .expect("a function owns an arena");
    let function: Func = ir.root().cast(ir).expect("this was built as a function");
    // No program can make poison, so passes may test an argument earlier than the program does.
    let defined = Attr::dictionary([("llvm.noundef".into(), Unit.to_attr())]);
    let attributes = Attr::array(&vec![defined; signature.parameters.len()]);
    function.set_arg_attrs(ir, attributes.to());

    let entry = function.body(ir).add_block(ir);
    let mut variables = Variables::default();
    for (parameter, &ty) in children(&parts[1]).iter().zip(&signature.parameters) {
        let argument = entry.add_argument(ir, ty, location(parameter));
        variables.define(&children(parameter)[0], argument, Mutability::Mutable);
    }
    let mut compiler = Compiler {
        builder: Builder::at_end(ir, entry),
        signatures,
        result: signature.result,
        variables,
        loops: Vec::new(),
        depth: 0,
    };
    let values = match compiler.block(&parts[parts.len() - 1])? {
        Some(exit) => exit.values,
        None if signature.result.is_none() => Vec::new(),
        None => {
            return Err(error(
                &parts[0],
                format_args!("'{name}' must end with a 'return'"),
            ));
        }
    };
    hir_func::Return::build(&mut compiler.builder, &values);
    Ok(())
}
