//! Modules that have many of one thing, on which some pass could easily be quadratic. They verify,
//! but are not meant to be run.

/// A kind of input, and the count at which it is small.
pub(crate) struct OddShape {
    pub name: &'static str,
    pub count: usize,
    pub text: fn(usize) -> String,
}

macro_rules! odd_shapes {
    ($($count:literal: $($name:ident)*;)*) => {
        &[$($(OddShape { name: stringify!($name), count: $count, text: $name }),*),*]
    };
}

/// Ten times the depth of a small nest is nearly as deep as can be read.
pub(crate) const ODD_SHAPES: &[OddShape] = odd_shapes! {
    2000: equal_tests carried_zeros carried_counters carried_tensors rotating_arguments
        invariant_tests endless_calls wide_switch affine_offsets elements dying_loads shared_buffer
        call_hub call_ring rotating_recursion branching_callee sibling_modules back_edges
        state_machine variables_in_cases returning_chain inserted_lanes applied_chain
        busy_index;
    190: nested_tests nested_ranges nested_modules nested_callers nested_variables;
};

const MEMREF: &str = "memref<?xi64>";
const STORE: &str = "memref.store %x, %p[%c0] : memref<?xi64>";

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

fn copies(count: usize, item: &str) -> String {
    vec![item; count].join(", ")
}

fn function(body: &str) -> String {
    format!(
        "func.func @main(%n: index, %x: i64, %c: i1, %p: {MEMREF}, %q: {MEMREF}) {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %zero = arith.constant 0 : i64
           {body}
           return
         }}\n"
    )
}

fn in_loop(body: &str) -> String {
    format!("scf.for %i = %c0 to %n step %c1 {{\n{body}}}\n")
}

/// Defines the distinct conditions `%t0`, `%t1` and so on.
fn conditions(count: usize) -> String {
    lines(count, |at| {
        format!("%k{at} = arith.constant {at} : i64\n%t{at} = arith.cmpi slt, %x, %k{at} : i64")
    })
}

/// Returns a loop that carries `%a0`, `%a1` and so on. Its `body` defines `%b0`, `%b1` and so on.
fn wide_loop(count: usize, init: &str, ty: &str, body: &str) -> String {
    let carried = list(count, |at| format!("%a{at} = {init}"));
    let next = list(count, |at| format!("%b{at}"));
    let types = copies(count, ty);
    format!(
        "%r:{count} = scf.for %i = %c0 to %n step %c1 iter_args({carried}) -> ({types}) {{
           {body}
           scf.yield {next} : {types}
         }}\n"
    )
}

fn store_results(count: usize) -> String {
    lines(count, |at| {
        format!("memref.store %r#{at}, %p[%n] : {MEMREF}")
    })
}

/// Conditionals that become neighbours one by one, from the last.
fn equal_tests(count: usize) -> String {
    let links = lines(count, |at| {
        let next = at + 1;
        format!(
            "%s{next} = arith.muli %s{at}, %x : i64
             %r{next} = scf.if %c -> i64 {{
               %l = memref.load %q[%c0] : {MEMREF}
               memref.store %r{at}, %p[%c0] : {MEMREF}
               scf.yield %l : i64
             }} else {{
               scf.yield %r{at} : i64
             }}"
        )
    });
    function(&format!(
        "%s0 = arith.muli %x, %x : i64\n%r0 = arith.addi %x, %x : i64\n{links}
         %none = arith.muli %s{count}, %zero : i64
         memref.store %none, %p[%n] : {MEMREF}"
    ))
}

/// Each carried value is known to stay zero once the next one is.
fn carried_zeros(count: usize) -> String {
    let body = lines(count, |at| {
        if at + 1 == count {
            format!("%b{at} = arith.constant 0 : i64")
        } else {
            format!("%b{at} = arith.muli %a{}, %x : i64", at + 1)
        }
    });
    function(&(wide_loop(count, "%zero", "i64", &body) + &store_results(count)))
}

fn carried_counters(count: usize) -> String {
    let body = lines(count, |at| format!("%b{at} = arith.addi %a{at}, %x : i64"));
    function(&(wide_loop(count, "%zero", "i64", &body) + &store_results(count)))
}

fn carried_tensors(count: usize) -> String {
    let ty = "tensor<4xi64>";
    let body = lines(count, |at| {
        format!(
            "%l{at} = tensor.extract %a{at}[%c0] : {ty}
             %s{at} = arith.muli %l{at}, %x : i64
             %b{at} = tensor.insert %s{at} into %a{at}[%c0] : {ty}"
        )
    });
    let looping = wide_loop(count, "%init", ty, &body);
    function(&format!("%init = tensor.splat %x : {ty}\n{looping}"))
}

fn rotating_arguments(count: usize) -> String {
    let types = copies(count, "i64");
    let zeros = copies(count, "%zero");
    let arguments = list(count, |at| format!("%a{at}: i64"));
    let shifted = list(count - 1, |at| format!("%a{}", at + 1));
    function(&format!(
        "cf.br ^again({zeros} : {types})
         ^again({arguments}): cf.cond_br %c, ^again({shifted}, %x : {types}), ^end
         ^end: memref.store %a0, %p[%c0] : {MEMREF}"
    ))
}

fn invariant_tests(count: usize) -> String {
    let tests = lines(count, |at| format!("scf.if %t{at} {{ {STORE} }}"));
    function(&(conditions(count) + &in_loop(&tests)))
}

fn endless_calls(count: usize) -> String {
    let body = lines(count, |at| {
        format!("%s{at} = arith.muli %i, %i : index\nfunc.call @spin() : () -> ()")
    });
    let callee = "func.func private @spin() { call @spin() : () -> ()\nreturn }\n";
    function(&in_loop(&(body + STORE))) + callee
}

/// Each case has an op to sink, and the result is passed to many calls.
fn wide_switch(count: usize) -> String {
    let products = lines(count, |at| format!("%s{at} = arith.muli %x, %x : i64"));
    let cases = lines(count, |at| {
        format!("case {at} {{ scf.yield %s{at} : i64 }}")
    });
    let calls = "func.call @again(%r) : (i64) -> ()\n".repeat(count);
    let callee = "func.func private @again(%x: i64) { call @again(%x) : (i64) -> ()\nreturn }\n";
    function(&format!(
        "{products}%r = scf.index_switch %n -> i64 {cases} default {{ scf.yield %x : i64 }}\n{calls}"
    )) + callee
}

/// The accesses differ only in their maps.
fn affine_offsets(count: usize) -> String {
    let body = lines(count, |at| {
        format!(
            "%l{at} = affine.load %q[%i + {at}] : {MEMREF}
             affine.store %l{at}, %p[%i + {at}] : {MEMREF}"
        )
    });
    function(&format!("affine.for %i = 0 to %n {{\n{body}}}"))
}

/// The operands of an op with many users are folded one by one.
fn elements(count: usize) -> String {
    let ty = format!("tensor<{count}xi64>");
    let sums = lines(count, |at| {
        format!("%s{} = arith.addi %s{at}, %s0 : i64", at + 1)
    });
    let parts = list(count - 1, |at| format!("%s{at}"));
    let reads = lines(count, |at| {
        format!("%l{at} = tensor.extract %t[%n] : {ty}\nmemref.store %l{at}, %p[%n] : {MEMREF}")
    });
    function(&format!(
        "%s0 = arith.constant 1 : i64\n{sums}%t = tensor.from_elements %x, {parts} : {ty}\n{reads}"
    ))
}

/// A buffer with many stores loses its loads one by one.
fn dying_loads(count: usize) -> String {
    let loads = lines(count, |at| {
        format!(
            "%l{at} = memref.load %b[%c0] : {MEMREF}\n%s{} = arith.muli %s{at}, %l{at} : i64",
            at + 1
        )
    });
    let stores = format!("memref.store %x, %b[%c0] : {MEMREF}\n").repeat(count);
    function(&format!(
        "%b = memref.alloc(%n) : {MEMREF}\n%s0 = arith.addi %x, %x : i64\n{loads}{stores}
         %none = arith.muli %s{count}, %zero : i64
         memref.store %none, %p[%n] : {MEMREF}"
    ))
}

/// Each loop and each call raises the question whether one buffer escapes.
fn shared_buffer(count: usize) -> String {
    let looping = in_loop(&format!(
        "%l = memref.load %b[%c0] : {MEMREF}\nmemref.store %l, %either[%i] : {MEMREF}\n"
    ));
    let call = format!("func.call @copy(%b, %either) : ({MEMREF}, {MEMREF}) -> ()\n");
    let uses = (looping + &call).repeat(count);
    function(&format!(
        "%b = memref.alloc(%n) : {MEMREF}\n%either = arith.select %c, %p, %q : {MEMREF}\n{uses}"
    )) + &format!(
        "func.func private @copy(%from: {MEMREF}, %to: {MEMREF}) {{
           memref.copy %from, %to : {MEMREF} to {MEMREF}
           return
         }}"
    )
}

fn call_hub(count: usize) -> String {
    let calls = lines(count, |at| {
        format!("func.call @spoke{at}(%x) : (i64) -> ()")
    });
    let spokes = lines(count, |at| {
        format!("func.func private @spoke{at}(%x: i64) {{ call @hub(%x) : (i64) -> ()\nreturn }}")
    });
    format!("func.func @hub(%x: i64) {{\n{calls}return }}\n{spokes}")
}

/// Each function calls both its neighbours, and writes one of a few globals.
fn call_ring(count: usize) -> String {
    const GLOBALS: usize = 48;
    let globals = lines(GLOBALS, |at| {
        format!("memref.global @g{at} : memref<i64> = dense<0>")
    });
    let functions = lines(count, |at| {
        format!(
            "func.func @f{at}(%x: i64) {{
               %g = memref.get_global @g{} : memref<i64>
               memref.store %x, %g[] : memref<i64>
               call @f{}(%x) : (i64) -> ()
               call @f{}(%x) : (i64) -> ()
               return
             }}",
            at * GLOBALS / count,
            (at + 1) % count,
            (at + count - 1) % count
        )
    });
    globals + &functions
}

fn rotating_recursion(count: usize) -> String {
    let arguments = list(count, |at| format!("%a{at}: {MEMREF}"));
    let rotated = list(count, |at| format!("%a{}", (at + 1) % count));
    let types = copies(count, MEMREF);
    format!(
        "func.func @turn({arguments}) {{
           %l = affine.load %a0[0] : {MEMREF}
           call @turn({rotated}) : ({types}) -> ()
           return
         }}"
    )
}

/// Each call splits its block when it is inlined.
fn branching_callee(count: usize) -> String {
    let calls = "func.call @check(%c) : (i1) -> ()\n".repeat(count);
    function(&calls)
        + "func.func private @check(%c: i1) {
             cf.cond_br %c, ^good, ^bad
             ^good: return
             ^bad: cf.assert %c, \"bad\"
             return
           }"
}

fn sibling_modules(count: usize) -> String {
    let modules = lines(count, |at| {
        format!("module @m{at} {{ func.func private @f{at}() }}")
    });
    let references = list(count, |at| format!("@m{at}::@f{at}"));
    format!("module attributes {{demo.uses = [{references}]}} {{\n{modules}}}")
}

fn cases_to_blocks(count: usize) -> String {
    let cases = list(count, |at| format!("{at}: ^b{at}"));
    format!("cf.switch %x : i64, [default: ^end, {cases}]\n")
}

/// The last block goes back to each of the others.
fn back_edges(count: usize) -> String {
    let blocks = lines(count, |at| format!("^b{at}: {STORE}\ncf.br ^b{}", at + 1));
    let switch = cases_to_blocks(count);
    function(&format!("cf.br ^b0\n{blocks}^b{count}: {switch}^end:"))
}

/// A cycle that is entered at each of its blocks.
fn state_machine(count: usize) -> String {
    let blocks = lines(count, |at| {
        format!(
            "^b{at}: {STORE}\ncf.cond_br %c, ^b{}, ^end",
            (at + 1) % count
        )
    });
    function(&format!("{}{blocks}^end:", cases_to_blocks(count)))
}

/// Returns a function in which `writes` come between the variables `%v0`, `%v1` and their reads.
fn with_variables(count: usize, writes: &str) -> String {
    let variables = lines(count, |at| {
        format!("%v{at} = memref.alloca() : memref<i64>")
    });
    let reads = lines(count, |at| {
        format!(
            "%l{at} = memref.load %v{at}[] : memref<i64>\nmemref.store %l{at}, %p[%n] : {MEMREF}"
        )
    });
    function(&(variables + writes + &reads))
}

fn variables_in_cases(count: usize) -> String {
    let cases = lines(count, |at| {
        format!("case {at} {{ memref.store %x, %v{at}[] : memref<i64>\nscf.yield }}")
    });
    with_variables(
        count,
        &format!("scf.index_switch %n\n{cases}default {{}}\n"),
    )
}

/// Puts `body` inside `count` regions, each of which `open` starts.
fn nested(count: usize, open: impl Fn(usize) -> String, body: &str) -> String {
    lines(count, open) + body + &"\n}".repeat(count) + "\n"
}

/// A chain of ops is used only in the innermost conditional.
fn nested_tests(count: usize) -> String {
    let chain = lines(count, |at| {
        format!("%s{} = arith.muli %s{at}, %x : i64", at + 1)
    });
    let store = format!("memref.store %s{count}, %p[%c0] : {MEMREF}");
    let tests = nested(count, |at| format!("scf.if %t{at} {{"), &store);
    function(&(conditions(count) + "%s0 = arith.muli %x, %x : i64\n" + &chain + &tests))
}

/// Each loop needs a guard of its own.
fn nested_ranges(count: usize) -> String {
    let bounds = lines(count, |at| {
        format!("%n{at} = memref.dim %p, %c0 : {MEMREF}")
    });
    let open = |at| format!("scf.for %i{at} = %c0 to %n{at} step %c1 {{");
    let body = format!(
        "%l = memref.load %p[%c0] : {MEMREF}
         %d = arith.divsi %x, %x : i64
         %s = arith.addi %l, %d : i64
         memref.store %s, %p[%c0] : {MEMREF}"
    );
    function(&(bounds + &nested(count, open, &body)))
}

fn nested_modules(count: usize) -> String {
    let open = |at| format!("module @m{at} {{ func.func private @unused() {{ return }}");
    nested(count, open, "")
}

/// Each module has a call with an argument that is not needed.
fn nested_callers(count: usize) -> String {
    let open = |at| {
        format!(
            "module @m{at} {{
               func.func private @g{at}(%x: i64, %y: i64) -> i64 {{ return %x : i64 }}
               func.func @f(%x: i64) -> i64 {{
                 %r = func.call @g{at}(%x, %x) : (i64, i64) -> i64
                 return %r : i64
               }}"
        )
    };
    nested(count, open, "")
}

/// Each function stores and returns what the next returns.
fn returning_chain(count: usize) -> String {
    let call = |at| format!("%r = func.call @g{at}(%x, %p) : (i64, {MEMREF}) -> i64");
    let links = lines(count, |at| {
        format!(
            "func.func private @g{at}(%x: i64, %p: {MEMREF}) -> i64 {{
               {}
               affine.store %r, %p[0] : {MEMREF}
               return %r : i64
             }}",
            call(at + 1)
        )
    });
    let last = format!("func.func private @g{count}(i64, {MEMREF}) -> i64\n");
    links + &last + &function(&call(0))
}

/// Each lane of a vector is inserted, and then each is extracted.
fn inserted_lanes(count: usize) -> String {
    let ty = format!("vector<{count}xi64>");
    let first = format!("%v0 = vector.broadcast %zero : i64 to {ty}\n");
    let inserts = lines(count, |at| {
        format!(
            "%v{} = vector.insert %x, %v{at}[{at}] : i64 into {ty}",
            at + 1
        )
    });
    let extracts = lines(count, |at| {
        format!(
            "%e{at} = vector.extract %v{count}[{at}] : i64 from {ty}
             memref.store %e{at}, %p[%c0] : {MEMREF}"
        )
    });
    function(&(first + &inserts + &extracts))
}

/// Many conditionals lie in one whose `index` result has many uses, none of them by an affine op.
fn busy_index(count: usize) -> String {
    let tests = lines(count, |at| format!("scf.if %t{at} {{ {STORE} }}"));
    let uses = lines(count, |_| format!("memref.store %x, %q[%v] : {MEMREF}"));
    let body = format!(
        "%v = scf.if %c -> index {{
           {tests}
           %square = arith.muli %i, %i : index
           scf.yield %square : index
         }} else {{
           scf.yield %n : index
         }}
         {uses}"
    );
    let affine = format!("affine.store %x, %p[0] : {MEMREF}");
    function(&(conditions(count) + &in_loop(&body) + &affine))
}

/// Each subscript is an affine function of the one before it.
fn applied_chain(count: usize) -> String {
    let links = lines(count, |at| {
        format!(
            "%i{} = affine.apply affine_map<(d0)[s0] -> ((d0 * 5 + s0) floordiv 4)>(%i{at})[%n]
             affine.store %x, %p[%i{at}] : {MEMREF}",
            at + 1
        )
    });
    function(&format!("affine.for %i0 = 0 to %n {{\n{links}}}"))
}

/// Each loop would carry every variable.
fn nested_variables(count: usize) -> String {
    let stores = lines(count, |at| {
        format!("memref.store %x, %v{at}[] : memref<i64>")
    });
    let open = |at| format!("scf.for %i{at} = %c0 to %n step %c1 {{");
    with_variables(count, &nested(count, open, &stores))
}

#[test]
fn each_shape_verifies() {
    let context = hir_opt::context(&[]);
    for shape in ODD_SHAPES {
        let run = hir_testing::run(&context, &[], (shape.text)(5));
        assert_eq!(run.status, 0, "{}: {}", shape.name, run.errors);
    }
}
