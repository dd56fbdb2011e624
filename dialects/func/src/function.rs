//! `func.func` and `func.return`.

use hir_core::Visibility;
use hir_core::attr::SymbolName;
use hir_core::prelude::*;
use hir_core::text::type_list;
use hir_core::types::Signature;

/// Defines a function, or with no body declares one.
///
/// A function owns an arena: [`Op::nested`] leads to its body.
#[op(
    name = "func.func",
    traits(IsolatedFromAbove, Symbol, AffineScope, AutomaticAllocationScope),
    implements(Syntax, Verify, FunctionOpInterface),
    default_dialect = "func"
)]
pub struct Func {
    sym_name: Property<SymbolName>,
    function_type: Property<Type>,
    sym_visibility: Option<Property<Name>>,
    /// A dictionary for each argument.
    arg_attrs: Option<Property<&'static [Attr]>>,
    /// A dictionary for each result.
    res_attrs: Option<Property<&'static [Attr]>>,
    no_inline: Flag,
    body: Region,
}

impl FunctionOpInterface for Func {
    fn signature(self, ir: &Ir) -> Signature<'static> {
        self.function_type(ir).as_function().unwrap_or(Signature {
            inputs: &[],
            results: &[],
        })
    }

    fn argument_attributes(self, ir: &Ir, position: usize) -> Option<Attr> {
        self.arg_attrs(ir)?.get(position).copied()
    }

    fn result_attributes(self, ir: &Ir, position: usize) -> Option<Attr> {
        self.res_attrs(ir)?.get(position).copied()
    }

    fn set_signature(self, ir: &mut Ir, ty: Type, attributes: &SignatureAttributes) -> bool {
        self.set_function_type(ir, ty);
        set_dictionaries(ir, *self, attributes);
        true
    }
}

/// Sets `arg_attrs` and `res_attrs` of a function or a call. A list without attributes is left out.
pub(crate) fn set_dictionaries(ir: &mut Ir, op: Op, attributes: &SignatureAttributes) {
    let empty = Attr::dictionary(Vec::new());
    for (name, list) in [
        ("arg_attrs", &attributes.arguments),
        ("res_attrs", &attributes.results),
    ] {
        let dictionaries: Vec<_> = list.iter().map(|entry| entry.unwrap_or(empty)).collect();
        if dictionaries.iter().all(|&dictionary| dictionary == empty) {
            op.set_attribute(ir, name, None);
        } else {
            op.set_attribute(ir, name, Some(Attr::new(AttrKind::Array(&dictionaries))));
        }
    }
}

/// Checks the dictionaries on one side of a signature. `side` is "argument" or "result".
fn verify_signature_attributes(
    ir: &Ir,
    function: Func,
    dictionaries: Option<&[Attr]>,
    types: &[Type],
    side: &str,
) -> Result<()> {
    let Some(dictionaries) = dictionaries else {
        return Ok(());
    };
    let is_complete = dictionaries.len() == types.len()
        && dictionaries
            .iter()
            .all(|attr| attr.as_dictionary().is_some());
    ensure!(
        ir,
        function,
        is_complete,
        "needs one dictionary of attributes for each {side}"
    );

    let entries = dictionaries
        .iter()
        .filter_map(|attr| attr.as_dictionary())
        .flatten();
    for (name, _) in entries {
        ensure!(
            ir,
            function,
            name.bytes().contains(&b'.'),
            "takes only {side} attributes whose names start with a dialect, unlike '{name}'"
        );
    }
    Ok(())
}

impl Verify for Func {
    fn verify(self, ir: &Ir) -> Result<()> {
        let ty = self.function_type(ir);
        let Some(Signature { inputs, results }) = ty.as_function() else {
            return Err(self.error(ir, format_args!("needs a function type, not {ty}")));
        };
        verify_signature_attributes(ir, self, self.arg_attrs(ir), inputs, "argument")?;
        verify_signature_attributes(ir, self, self.res_attrs(ir), results, "result")?;

        let body = self.body(ir);
        if body.is_empty(ir) {
            ensure!(
                ir,
                self,
                self.visibility(ir) != Visibility::Public,
                "has no body, so it must be private"
            );
        } else {
            let declared = inputs.iter().copied();
            let taken = body.arguments(ir).types(ir);
            ensure!(
                ir,
                self,
                taken.clone().eq(declared.clone()),
                "takes {}, but its body takes {}",
                type_list(declared),
                type_list(taken)
            );
        }
        Ok(())
    }
}

/// Returns from the function, with the operands as its results.
#[op(
    name = "func.return",
    traits(Pure, ReturnLike, HasParent<Func>),
    implements(Verify),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Return {
    values: Variadic<Operand>,
}

impl Verify for Return {
    fn verify(self, ir: &Ir) -> Result<()> {
        let Some(function) = self.parent(ir).and_then(|parent| parent.cast::<Func>(ir)) else {
            return Ok(());
        };
        let given = self.values(ir).types(ir);
        let declared = function.signature(ir).results.iter().copied();
        if given.clone().eq(declared.clone()) {
            return Ok(());
        }

        let name = function.sym_name(ir).0;
        let declared = type_list(declared);
        let given = type_list(given);
        let error = self.error(
            ir,
            format_args!("gives {given}, but '@{name}' returns {declared}"),
        );
        Err(error.label(
            function.location(ir),
            format_args!("declared to return {declared} here"),
        ))
    }
}
