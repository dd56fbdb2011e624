//! A dialect whose array becomes a memref and a length, and whose token becomes nothing.

use hir_conversion::{Conversion, Operands, Replacement, Rewriter, Rewritten};
use hir_core::Arithmetic;
use hir_core::attr::SymbolName;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;

pub(super) fn register(registry: &mut Registry) {
    register_ops!(
        registry, New, Length, Start, Set, Each, Next, Procedure, Leave
    );
    registry.add_type(Array::DEFINITION);
    registry.add_type(Token::DEFINITION);
}

hir_core::define_type! {
    /// A sequence that knows its length.
    pub(super) struct Array = "seq.array" {
        /// The type of the elements.
        element: Type,
    }
}

hir_core::define_type! {
    /// Orders writes, and holds no data.
    pub(super) struct Token = "seq.token" {}
}

/// Allocates an array.
#[op(name = "seq.new", format = "$length attr-dict `:` type($array)")]
pub(super) struct New {
    length: Operand<Index>,
    array: OpResult<Array>,
}

/// Gives the length of an array.
#[op(name = "seq.length", format = "$array attr-dict `:` type($array)")]
pub(super) struct Length {
    array: Operand<Array>,
    length: OpResult<Index>,
}

/// Gives the first token.
#[op(name = "seq.start", format = "attr-dict `:` type($token)")]
pub(super) struct Start {
    token: OpResult<Token>,
}

/// Writes an element.
#[op(
    name = "seq.set",
    format = "$before `,` $array `[` $index `]` `,` $value attr-dict `:` type($before) `,` type($array) `,` type($value)"
)]
pub(super) struct Set {
    before: Operand<Token>,
    array: Operand<Array>,
    index: Operand<Index>,
    value: Operand,
    #[same_type(before)]
    after: OpResult,
}

/// Runs its body for each index of an array.
#[op(
    name = "seq.each",
    traits(EndsWith<Next>),
    format = "$index `in` $array carried($state, $inits) `:` type($array) $body attr-dict"
)]
pub(super) struct Each {
    array: Operand<Array>,
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(index = Type::INDEX, state = types_of(inits))]
    body: Region,
}

/// Ends an iteration.
#[op(name = "seq.next", traits(Terminator, HasParent<Each>), format = "attr-dict ($values^ `:` type($values))?")]
pub(super) struct Next {
    values: Variadic<Operand>,
}

/// A function without results.
#[op(
    name = "seq.procedure",
    traits(IsolatedFromAbove, Symbol),
    format = "$sym_name $body attr-dict"
)]
pub(super) struct Procedure {
    sym_name: Property<SymbolName>,
    body: Region,
}

/// Ends a procedure.
#[op(name = "seq.leave", traits(Terminator), format = "attr-dict")]
pub(super) struct Leave {}

/// Returns a conversion with the types and the target of the lowering, but no patterns.
pub(super) fn without_patterns() -> Conversion {
    let mut conversion = Conversion::new();
    conversion.target.forbid_dialect("seq");
    conversion
        .types
        .add(|_, ty| Token::of(ty).map(|_| Vec::new()));
    conversion.types.add(|_, ty| {
        let data = Type::memref(&[DYNAMIC], Array::of(ty)?.element);
        Some(vec![data, Type::INDEX])
    });
    conversion
}

pub(super) fn lowering() -> Conversion {
    let mut conversion = without_patterns();
    conversion.target.allow_once_converted::<hir_scf::If>();
    conversion
        .patterns
        .add("new", checked(lower_new))
        .add("length", checked(lower_length))
        .add("set", checked(lower_set))
        .add("each", checked(lower_each))
        .add("procedure", lower_procedure)
        .add("start", |_, _: Start, _| {
            Ok(Replacement::Lists(vec![vec![]]))
        })
        .add("if", |rewriter, op: hir_scf::If, _| rewriter.retype(*op))
        .add("leave", |rewriter, _: Leave, _| {
            hir_func::Return::build(rewriter, &[]);
            Ok(Replacement::Flat(Vec::new()))
        });
    conversion
}

/// Makes a pattern check first that the function that it sees is valid.
fn checked<T>(
    pattern: fn(&mut Rewriter<'_>, T, &Operands) -> Rewritten,
) -> impl Fn(&mut Rewriter<'_>, T, &Operands) -> Rewritten {
    move |rewriter, op, operands| {
        rewriter.verify().unwrap();
        pattern(rewriter, op, operands)
    }
}

fn lower_new(rewriter: &mut Rewriter<'_>, op: New, operands: &Operands) -> Rewritten {
    let [length] = operands.parts(rewriter, New::LENGTH)?;
    let ty = rewriter.result_types(*op)[0];
    let data = hir_memref::Alloc::build(rewriter, &[length], &[], ty).result(rewriter, 0);
    Ok(Replacement::Lists(vec![vec![data, length]]))
}

fn lower_length(_: &mut Rewriter<'_>, _: Length, operands: &Operands) -> Rewritten {
    Ok(Replacement::Flat(vec![operands[0][1]]))
}

fn lower_set(rewriter: &mut Rewriter<'_>, _: Set, operands: &Operands) -> Rewritten {
    let [data, _] = operands.parts(rewriter, Set::ARRAY)?;
    let [value] = operands.parts(rewriter, Set::VALUE)?;
    let indices = operands.field(rewriter, Set::INDEX);
    let store = hir_memref::Store::build(rewriter, value, data, indices);
    Ok(Replacement::results_of(rewriter, *store))
}

fn lower_each(rewriter: &mut Rewriter<'_>, op: Each, operands: &Operands) -> Rewritten {
    let [_, length] = operands.parts(rewriter, Each::ARRAY)?;
    let inits = operands.field(rewriter, Each::INITS);
    let body = op.body(rewriter);
    let next = body.terminator(rewriter);
    let mut build = Arithmetic::new(rewriter);
    let zero = build.value(Term::index(0));
    let one = build.value(Term::index(1));
    let lowered = hir_scf::For::build(rewriter, zero, length, one, inits);
    let new_body = lowered.body(rewriter);
    rewriter.move_region(body, new_body);
    rewriter.replace_terminator(next, hir_scf::Yield::build);
    Ok(Replacement::results_of(rewriter, *lowered))
}

fn lower_procedure(rewriter: &mut Rewriter<'_>, op: Procedure, _: &Operands) -> Rewritten {
    let name = op.sym_name(rewriter);
    let (root, inside) = op.resolve(rewriter);
    let arguments = root.region(inside, 0).arguments(inside).types(inside);
    let ty = Type::function(&rewriter.types().convert_all(arguments), &[]);
    let function = hir_func::Func::build(rewriter, name, ty);
    rewriter.replace_function(*op, *function);
    Ok(Replacement::Done)
}
