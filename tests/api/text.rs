//! Reading and printing: odd files, limits, damaged text, and the grammar of the generic form.

use hir_core::limits::MAX_NESTING;
use pest::Parser;

use crate::{CONTEXT, assert_has, fail, files, succeed};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "../docs/generic.pest"]
    pub(super) struct Generic;
}

const ANY_DIALECT: &str = "--allow-unregistered-dialect";
const GENERIC: [&str; 3] = [
    ANY_DIALECT,
    "--mlir-print-op-generic",
    "--mlir-print-debuginfo",
];

pub(crate) fn samples() -> Vec<String> {
    files("cases/syntax", "mlir")
        .into_iter()
        .map(|(_, text)| text)
        .collect()
}

#[test]
fn the_samples_have_every_op() {
    let generic: String = samples()
        .iter()
        .map(|text| succeed(&GENERIC, text))
        .collect();
    let ops = hir_testing::context(&[]).ops();
    assert_eq!(
        ops.iter()
            .find(|schema| !generic.contains(&format!("\"{}\"(", schema.name))),
        None
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for text in samples() {
        let windows = text.replace('\n', "\r\n");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{windows}")
                .encode_utf16()
                .flat_map(bytes)
                .collect::<Vec<_>>()
        };
        let saved = [
            format!("\u{feff}{windows}").into_bytes(),
            text.replace("  ", "\t").into_bytes(),
            [b"// \xe9\xff\x00 \"\n", text.as_bytes()].concat(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        let expected = succeed(&[ANY_DIALECT], &text);
        saved
            .into_iter()
            .for_each(|bytes| assert_eq!(succeed(&[ANY_DIALECT], bytes), expected));
    }
    assert_has(
        &succeed(&[], b"module attributes {a.b = \"\xe9\"} {}"),
        r#""\E9""#,
    );
    assert_has(&fail(&[], b"ML\xefR\x0d"), "this is MLIR bytecode");
}

#[test]
fn kept_names_are_stable() {
    for (path, text) in files("programs/opportunities", "mlir") {
        let once = succeed(&["--keep-names", "--optimize-loops"], text);
        assert_eq!(
            succeed(&["--keep-names"], &once),
            once,
            "{}",
            path.display()
        );
    }
}

fn nest(depth: usize) -> String {
    let level = |level: usize| {
        if level.is_multiple_of(2) {
            format!("scf.for %i{level} = %n to %k step %k {{\n")
        } else {
            "scf.if %c {\n".into()
        }
    };
    let body = "%v = memref.load %m[] : memref<index>  %q = arith.divui %v, %n : index  memref.store %q, %m[] : memref<index>";
    let levels: String = (0..depth).map(level).collect();
    format!(
        "func.func @f(%c: i1, %n: index, %k: index, %m: memref<index>) {{\n{levels}{body}{} return }}",
        "}".repeat(depth)
    )
}

#[test]
fn no_pass_overflows_a_small_stack_on_a_deep_nest() {
    let each_pass = || {
        hir_pass::passes(&CONTEXT)
            .iter()
            .for_each(|info| _ = succeed(&[&format!("--{}", info.name)], nest(1000)))
    };
    std::thread::Builder::new()
        .stack_size(512 << 10)
        .spawn(each_pass)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |open: &str, inside: &str, close: &str| {
        format!(
            "{}{inside}{}",
            open.repeat(MAX_NESTING + 1),
            close.repeat(MAX_NESTING + 1)
        )
    };
    let attributes = [
        nested("[", "1", "]"),
        nested("tuple<", "i1", ">"),
        format!("affine_map<(d) -> ({})>", nested("(", "d", ")")),
    ];
    for text in attributes
        .map(|attribute| format!("#a = {attribute}"))
        .into_iter()
        .chain([nest(MAX_NESTING), nested("module {", "", "}")])
    {
        assert_has(&fail(&[], text), "nested deeper than the limit");
    }
    let doubling: String = (0..64)
        .map(|level| format!("#a{} = [#a{level}, #a{level}]\n", level + 1))
        .collect();
    assert_has(
        &fail(&[], format!("#a0 = 1\n{doubling}")),
        "aliases stand for more than",
    );
    assert_has(
        &fail(&[], format!("#a = {} : i1000000", "9".repeat(70_000))),
        "longer than the limit",
    );
}

/// `text` with a word or a mark dropped, doubled or replaced by another of its own.
fn damage(text: &str, random: &mut fastrand::Rng) -> String {
    let is_word = |c: char| c.is_alphanumeric() || "%_.^@#!".contains(c);
    let mut pieces: Vec<_> = text
        .as_bytes()
        .chunk_by(|&a, &b| {
            is_word(a.into()) && is_word(b.into()) || a == b' ' && b == b' ' || b > 127
        })
        .collect();
    let place = random.usize(..pieces.len());
    let other = pieces[random.usize(..pieces.len())];
    let alike = random
        .choice(
            pieces
                .iter()
                .filter(|piece| piece[0] == pieces[place][0])
                .copied()
                .collect::<Vec<_>>(),
        )
        .unwrap();
    match random.u8(..5) {
        0 => _ = pieces.remove(place),
        1 => pieces.insert(place, other),
        2 => pieces[place] = other,
        _ => pieces[place] = alike,
    }
    String::from_utf8_lossy(&pieces.concat()).into()
}

fn damaged(samples: Vec<String>) -> impl Iterator<Item = String> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..1500).map(move |round| damage(&samples[round % samples.len()], &mut random))
}

#[test]
fn damaged_text_is_refused_or_prints_to_a_fixed_point() {
    let mut accepted = 0;
    for text in damaged(
        samples()
            .into_iter()
            .flat_map(|text| [succeed(&GENERIC, &text), text])
            .collect(),
    ) {
        let run = hir_testing::run(&CONTEXT, &[ANY_DIALECT], &text);
        if run.status == 0 {
            assert_eq!(succeed(&[ANY_DIALECT], &run.output), run.output, "{text}");
            accepted += 1;
        } else {
            assert!(
                run.status == 1 && run.errors.starts_with("<stdin>:"),
                "{}",
                run.errors
            );
        }
    }
    assert!((100..1400).contains(&accepted));
}

#[test]
fn a_comment_at_the_end_of_each_line_changes_nothing() {
    let lines = r#"
  %a@ = arith.subi %x, %y : i32
  %b@ = arith.subi %y, %y : i32
  %c@ = arith.subi %b@, %a@ : i32
  %d@ = arith.addi %c@, %x : i32
    loc("there":@:1)
  %e@ = arith.addi %d@, %x : i32
  %p@:2 = "some.pair"(%e@) {note = "%x"} : (i32) -> (i32, i64)
  %f@ = arith.subi %p@#0, %x : i32
  %g@ = arith.select %t, %f@, %y : i32
  memref.store %g@, %m[%n] : memref<?xi32>
  "some.use"(%p@#1) : (i64) -> ()
  "some.use"(%w) : (i64) -> ()"#;
    let body: String = (0..4)
        .map(|round| lines.replace('@', &round.to_string()))
        .collect();
    let text = format!(
        "func.func @f(%x: i32, %y: i32, %w: i64, %t: i1, %n: index, %m: memref<?xi32>) {{{body}\n  return\n}}\n"
    );
    let outcome = |text: &str| {
        let run = hir_testing::run(&CONTEXT, &GENERIC, text);
        (run.output, run.errors.lines().next().map(str::to_owned))
    };
    let generic = succeed(&GENERIC[..2], &text);
    let texts = vec![text.replace('\n', "\r\n"), generic, text];
    for text in texts.clone().into_iter().chain(damaged(texts).take(600)) {
        let commented: String = text
            .lines()
            .enumerate()
            .map(|(number, line)| format!("{line} // {number}\n"))
            .collect();
        let plain = outcome(&text);
        let expected = outcome(&commented);
        // An error at the end of a line or of the file moves with the comment.
        assert_eq!(
            (plain.0, plain.1.is_some()),
            (expected.0, expected.1.is_some()),
            "{text}"
        );
    }
}

#[test]
fn a_value_is_found_whatever_its_name() {
    let names = [
        "7",
        "07",
        "0",
        "900000",
        "3",
        "123456789",
        "12345678901",
        "a",
        "eight_ch",
        "nine_char",
        "-",
        "$.-_1",
    ];
    let define = |(at, name): (usize, &&str)| format!("%{name} = arith.constant {at} : i8\n");
    let function = |skipped: usize| {
        let definitions: String = names.iter().enumerate().skip(skipped).map(define).collect();
        let uses: String = names[skipped..]
            .iter()
            .map(|name| format!("\"some.use\"(%{name}) : (i8) -> ()\n"))
            .collect();
        format!("func.func @f{skipped}() {{\n{definitions}{uses}return }}")
    };
    let printed = succeed(
        &[ANY_DIALECT],
        (0..names.len()).map(function).collect::<String>(),
    );
    let used = printed.lines().filter_map(|line| {
        line.split_once("(%c")?
            .1
            .split_once('_')?
            .0
            .parse::<usize>()
            .ok()
    });
    assert!(
        used.eq((0..names.len()).flat_map(|skipped| skipped..names.len())),
        "{printed}"
    );
    for name in names {
        assert_has(
            &fail(
                &[],
                format!("%5000 = ub.poison : i8 %{name} = ub.poison : i8 %{name} = ub.poison : i8"),
            ),
            "redefinition",
        );
    }
}

#[test]
fn a_place_has_one_alias_whether_or_not_it_is_written_out() {
    let text = "%a = ub.poison : i8\n%b = ub.poison : i8 loc(\"<stdin>\":1:6)\n%c = ub.poison : i8 loc(\"<stdin>\":1:26)";
    let printed = succeed(&["--mlir-print-debuginfo"], text);
    assert_has(
        &printed,
        "i8 loc(#loc1)\n  %1 = ub.poison : i8 loc(#loc1)\n  %2 = ub.poison : i8 loc(#loc2)",
    );
    assert_has(
        &printed,
        "#loc1 = loc(\"<stdin>\":1:6)\n#loc2 = loc(\"<stdin>\":1:26)",
    );
}

#[test]
fn the_parser_is_held_to_the_grammar() {
    let matches = |text: &str| {
        grammar::Generic::parse(grammar::Rule::file, text)
            .map(drop)
            .map_err(|error| error.to_string())
    };
    let generic: Vec<_> = samples()
        .iter()
        .map(|text| succeed(&GENERIC, text))
        .collect();
    generic.iter().for_each(|text| matches(text).unwrap());
    // The grammar says nothing of names and types, so it accepts more. What it refuses, the parser must refuse too.
    let mut refused = 0;
    for (text, complaint) in damaged(generic)
        .take(600)
        .filter_map(|text| matches(&text).err().map(|complaint| (text, complaint)))
    {
        assert_eq!(
            hir_testing::run(&CONTEXT, &[ANY_DIALECT], &text).status,
            1,
            "{complaint}"
        );
        refused += 1;
    }
    assert!(refused > 100);
}

#[test]
fn a_comment_among_elements_ends_at_any_line_ending() {
    for ending in ["\n", "\r\n", "\r"] {
        let text = format!("%0 = arith.constant dense<[1, // one{ending}2]> : vector<2xi8>");
        assert_has(&succeed(&[], text), "dense<[1, 2]>");
    }
}

#[test]
fn what_an_open_dialect_does_not_define_passes_through() {
    let text =
        r#""a.b"() {x = #test.foo<1>, y = #linalg.bar, z = #test<"s">} : () -> memref<2x!test.e>"#;
    let printed = crate::succeed(&["--allow-unregistered-dialect"], text);
    crate::assert_has(&printed, text);
}

#[test]
fn the_generic_form_shows_a_property_that_has_its_default() {
    let text = "func.func @f(%x: i8) { %sum = arith.addi %x, %x : i8  return }";
    let generic = succeed(&["--mlir-print-op-generic"], text);
    assert_has(&generic, "<{overflowFlags = #arith.overflow<none>}>");
}

#[test]
fn an_escape_is_found_at_any_place_in_a_string() {
    for before in 0..40 {
        for after in [0, 1, 20] {
            let before = "a".repeat(before);
            let after = "z".repeat(after);
            let text = format!("module attributes {{a.b = \"{before}\\\"{after}\"}} {{}}");
            assert_has(&succeed(&[], text), &format!("\"{before}\\22{after}\""));
        }
    }
}
