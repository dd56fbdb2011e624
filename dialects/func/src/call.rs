//! Calls, and functions as values.

use hir_core::SymbolScope;
use hir_core::attr::SymbolRef;
use hir_core::prelude::*;

use crate::Func;
use crate::function::set_dictionaries;

/// Checks that `name` is a function whose type satisfies `is_used_as`. `used_as` builds the
/// expected type, and is called only for the error.
fn verify_reference(
    ir: &Ir,
    user: Op,
    scope: SymbolScope<'_>,
    name: Name,
    is_used_as: impl Fn(Type) -> bool,
    used_as: impl Fn() -> Type,
) -> Result<()> {
    let found = scope.require(ir, user, name)?;
    let function = found.cast::<Func>(scope.ir);
    let message = match function.map(|function| function.function_type(scope.ir)) {
        Some(ty) if is_used_as(ty) => return Ok(()),
        Some(ty) => format!("uses '@{name}' as {}, but its type is {ty}", used_as()),
        None => format!("refers to '@{name}', which is not a 'func.func'"),
    };
    Err(user
        .error(ir, message)
        .label(found.location(scope.ir), "defined here"))
}

/// Whether `ty` is a function type that takes `arguments` and gives `results`.
fn matches_call(ir: &Ir, ty: Type, arguments: Values<'_>, results: Values<'_>) -> bool {
    let have_types =
        |values: Values<'_>, types: &[Type]| values.types(ir).eq(types.iter().copied());
    ty.as_function().is_some_and(|signature| {
        have_types(arguments, signature.inputs) && have_types(results, signature.results)
    })
}

/// Returns the function type that takes `arguments` and gives `results`.
fn type_of_call(ir: &Ir, arguments: Values<'_>, results: Values<'_>) -> Type {
    let inputs: Vec<_> = arguments.types(ir).collect();
    let outputs: Vec<_> = results.types(ir).collect();
    Type::function(&inputs, &outputs)
}

/// Checks that the property `name` of `call`, if present, holds only dictionaries.
fn verify_dictionaries(ir: &Ir, call: Op, name: &str, property: Option<&[Attr]>) -> Result<()> {
    let elements = property.unwrap_or_default();
    ensure!(
        ir,
        call,
        elements
            .iter()
            .all(|element| element.as_dictionary().is_some()),
        "needs '{name}' to be an array of dictionaries"
    );
    Ok(())
}

/// Returns the attributes that the properties `arg_attrs` and `res_attrs` hold.
fn signature_attributes(
    arguments: Option<&[Attr]>,
    results: Option<&[Attr]>,
) -> SignatureAttributes {
    let entries = |list: Option<&[Attr]>| list.into_iter().flatten().copied().map(Some).collect();
    SignatureAttributes {
        arguments: entries(arguments),
        results: entries(results),
    }
}

/// Calls a function by name.
#[op(
    name = "func.call",
    implements(Verify, VerifySymbolUses, CallOpInterface),
    format = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $outputs)"
)]
pub struct CallOp {
    callee: Property<SymbolRef>,
    arguments: Variadic<Operand>,
    arg_attrs: Option<Property<&'static [Attr]>>,
    res_attrs: Option<Property<&'static [Attr]>>,
    no_inline: Flag,
    outputs: Variadic<OpResult>,
}

impl Verify for CallOp {
    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        verify_dictionaries(ir, *self, "arg_attrs", self.arg_attrs(ir))?;
        verify_dictionaries(ir, *self, "res_attrs", self.res_attrs(ir))
    }
}

impl VerifySymbolUses for CallOp {
    fn verify_symbol_uses(self, ir: &Ir, scope: SymbolScope<'_>) -> Result<()> {
        let is_used_as = |ty| matches_call(ir, ty, self.arguments(ir), self.outputs(ir));
        let used_as = || type_of_call(ir, self.arguments(ir), self.outputs(ir));
        verify_reference(ir, *self, scope, self.callee(ir).0, is_used_as, used_as)
    }
}

impl CallOpInterface for CallOp {
    fn target(self, ir: &Ir) -> Callee {
        Callee::Symbol(self.callee(ir).0)
    }

    fn call_arguments(self, ir: &Ir) -> Values<'_> {
        self.arguments(ir)
    }

    fn call_attributes(self, ir: &Ir) -> SignatureAttributes {
        signature_attributes(self.arg_attrs(ir), self.res_attrs(ir))
    }

    fn set_call_attributes(self, ir: &mut Ir, attributes: &SignatureAttributes) {
        set_dictionaries(ir, *self, attributes);
    }
}

/// Calls the function that a value holds.
#[op(
    name = "func.call_indirect",
    implements(Syntax, Verify, CallOpInterface)
)]
pub struct CallIndirect {
    callee: Operand<AnyFunction>,
    arguments: Variadic<Operand>,
    arg_attrs: Option<Property<&'static [Attr]>>,
    res_attrs: Option<Property<&'static [Attr]>>,
    outputs: Variadic<OpResult>,
}

impl Syntax for CallIndirect {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let callee = parser.value_name()?;
        let arguments = parser.list(Brackets::Round, Parser::value_name)?;
        parser.attributes(state)?;
        parser.expect(":")?;
        let signature = parser.function_type()?;
        let callee_type = Type::function(signature.inputs, signature.results);
        state.add_operands([parser.resolve(callee, callee_type)?]);
        state.add_operands(parser.resolve_each(&arguments, signature.inputs)?);
        state.result_types.extend_from_slice(signature.results);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" ")
            .value(self.callee(ir))
            .text("(")
            .values(self.arguments(ir))
            .text(")");
        printer
            .attributes(*self, &[])
            .text(" : ")
            .ty(self.callee(ir).ty(ir));
    }
}

impl Verify for CallIndirect {
    fn verify(self, ir: &Ir) -> Result<()> {
        let ty = self.callee(ir).ty(ir);
        let arguments = self.arguments(ir);
        let outputs = self.outputs(ir);
        ensure!(
            ir,
            self,
            matches_call(ir, ty, arguments.clone(), outputs.clone()),
            "calls a {ty} as {}",
            type_of_call(ir, arguments, outputs)
        );
        Ok(())
    }

    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        verify_dictionaries(ir, *self, "arg_attrs", self.arg_attrs(ir))?;
        verify_dictionaries(ir, *self, "res_attrs", self.res_attrs(ir))
    }
}

impl CallOpInterface for CallIndirect {
    fn target(self, ir: &Ir) -> Callee {
        Callee::Value(self.callee(ir))
    }

    fn call_arguments(self, ir: &Ir) -> Values<'_> {
        self.arguments(ir)
    }

    fn call_attributes(self, ir: &Ir) -> SignatureAttributes {
        signature_attributes(self.arg_attrs(ir), self.res_attrs(ir))
    }

    fn set_call_attributes(self, ir: &mut Ir, attributes: &SignatureAttributes) {
        set_dictionaries(ir, *self, attributes);
    }
}

impl hir_core::rewrite::Canonicalize for CallIndirect {
    /// Turns a call of a `func.constant` into a direct call.
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let Some(constant) = self.callee(ir).defined_by::<Constant>(ir) else {
            return false;
        };
        let callee = constant.value(ir);
        let arguments = self.arguments(ir).to_vec();
        let types = self.outputs(ir).types(ir).collect::<Vec<_>>();

        let direct = CallOp::build(&mut Builder::before(ir, *self), callee, &arguments, &types);
        direct.set_arg_attrs(ir, self.arg_attrs(ir));
        direct.set_res_attrs(ir, self.res_attrs(ir));
        direct.set_attribute_dictionary(ir, self.attribute_dictionary(ir));
        self.replace_with(ir, &direct.outputs(ir).to_vec());
        true
    }
}

/// Gives a function as a value.
#[op(
    name = "func.constant",
    traits(ConstantLike),
    implements(VerifySymbolUses, NameResults),
    format = "attr-dict $value `:` type($output)"
)]
pub struct Constant {
    value: Property<SymbolRef>,
    output: OpResult,
}

impl VerifySymbolUses for Constant {
    fn verify_symbol_uses(self, ir: &Ir, scope: SymbolScope<'_>) -> Result<()> {
        let used_as = self.output(ir).ty(ir);
        verify_reference(
            ir,
            *self,
            scope,
            self.value(ir).0,
            |ty| ty == used_as,
            || used_as,
        )
    }
}

impl NameResults for Constant {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        name(self.output(ir), format_args!("f"));
    }
}

/// Builds a `func.constant`, if `value` is a symbol reference and `ty` is a function type.
pub(crate) fn make_constant(builder: &mut Builder<'_>, value: Attr, ty: Type) -> Option<Value> {
    let name = value.to()?;
    ty.as_function()?;
    Some(Constant::build(builder, name, ty).output(builder))
}
