//! Diagnostics name the places in `loc(...)`, and aliases of locations are limited like any other.

use hir_core::attr::LocationKind;
use hir_core::diagnostic::Style;
use hir_core::{Attr, AttrKind, Builder, Location, Module, Position, Source, Type};
use serde_json::{Value, json};

use crate::{CONTEXT, assert_has, fail, succeed};

fn wrong_op_at(location: &str) -> String {
    format!(
        "func.func @f(%a: i32) {{\n%0 = \"arith.addi\"(%a, %a) : (i32, i32) -> i64 loc({location})\nreturn }}"
    )
}

fn notes(text: &str) -> Vec<String> {
    let errors = fail(&[], text);
    assert!(errors.starts_with("<stdin>:2:6: error:"), "{errors}");
    errors
        .lines()
        .filter(|line| line.contains("note:"))
        .map(String::from)
        .collect()
}

#[test]
fn an_error_names_each_kind_of_location() {
    let cases: [(&str, &[&str]); 7] = [
        ("unknown", &[]),
        (r#""<stdin>":2:6"#, &[]),
        (r#""a.c":6:19 to 7:1"#, &["a.c:6:19: note: comes from here"]),
        (r#""sum""#, &["note: comes from 'sum'"]),
        (
            r#""sum"("a.c":6:19)"#,
            &["a.c:6:19: note: comes from 'sum'"],
        ),
        (
            r#"fused<"cse">["a.c":1:2, "b.c":3:4]"#,
            &[
                "a.c:1:2: note: comes from here",
                "b.c:3:4: note: comes from here",
            ],
        ),
        (
            r#"callsite("a.c":1:2 at "b.c":3:4)"#,
            &[
                "a.c:1:2: note: comes from here",
                "b.c:3:4: note: called from here",
            ],
        ),
    ];
    for (location, expected) in cases {
        assert_eq!(notes(&wrong_op_at(location)), expected);
        assert_eq!(
            notes(&format!(
                "{}\n#late = loc({location})",
                wrong_op_at("#late")
            )),
            expected
        );
    }
    let many: Vec<_> = (1..100).map(|line| format!("\"a.c\":{line}:1")).collect();
    assert_eq!(
        notes(&wrong_op_at(&format!("fused[{}]", many.join(", ")))).len(),
        16
    );
}

#[test]
fn a_label_names_its_own_location() {
    let text = r#"func.func @f(%a: i8 loc("a.c":1:7)) { "arith.negf"(%a) : (i8) -> i8 loc("a.c":2:3) return }"#;
    assert_has(
        &fail(&[], text),
        "a.c:2:3: note: comes from here\na.c:1:7: note: defined as i8 here",
    );
}

#[test]
fn an_expectation_goes_by_the_place_in_the_ir() {
    let text = wrong_op_at(r#""a.c":6:19"#).replacen('\n', " // expected-error @+1 {{needs}}\n", 1);
    succeed(&["--verify-diagnostics"], text);
}

#[test]
fn the_location_from_a_builder_heads_the_error() {
    let place = LocationKind::File {
        file: "count.lang".into(),
        start: (6, 19),
        end: (6, 19),
    };
    let location = Location::UNKNOWN.with_attr(Attr::new(AttrKind::Location(place)));
    let mut module = Module::new(&CONTEXT);
    let end = Position::End(module.body());
    let builder = &mut Builder::new(&mut module, end, location);
    let number = builder
        .constant(Attr::integer(Type::I32, 1), Type::I32, None)
        .unwrap();
    hir_arith::ExtSI::build(builder, number, Type::I1);
    let error = module.verify().unwrap_err().render(None, Style::Plain);
    assert!(
        error.starts_with("count.lang:6:19: error: 'arith.extsi'") && error.lines().count() == 1,
        "{error}"
    );
}

#[test]
fn a_built_module_keeps_the_source_of_its_front_end() {
    let source = Source::from_text("count.lang", "start\n  widen 1");
    let mut module = Module::with_source(&CONTEXT, source);
    let end = Position::End(module.body());
    let builder = &mut Builder::new(&mut module, end, Location::at(8));
    let number = builder
        .constant(Attr::integer(Type::I32, 1), Type::I32, None)
        .unwrap();
    hir_arith::ExtSI::build(builder, number, Type::I1);
    let error = module.verify().unwrap_err();
    let shown = error.render(module.source(), Style::Plain);
    assert_has(&shown, "count.lang:2:3: error: 'arith.extsi'");
    assert_has(&shown, "widen 1");
}

#[test]
fn a_remark_names_its_origins() {
    let text = r#"func.func @f() { affine.for %i = 0 to 2 {} loc(callsite("f"("a.c":1:2) at "b.c":3:4)) return }"#;
    let remarks = |flag| hir_testing::run(&CONTEXT, &["--loop-unroll", flag], text).errors;
    assert_has(&remarks("--remarks"), "a.c:1:2: note: comes from 'f'");
    let remark: Value = serde_json::from_str(&remarks("--remarks=json")).unwrap();
    let origins = json!([
        { "file": "a.c", "line": 1, "column": 2, "name": "f", "caller": false },
        { "file": "b.c", "line": 3, "column": 4, "name": null, "caller": true },
    ]);
    assert_eq!(
        (&remark["file"], &remark["origins"]),
        (&json!("<stdin>"), &origins)
    );
}

#[test]
fn aliases_that_are_defined_late_count_against_the_limit() {
    let mut aliases = String::from("#l0 = loc(\"a.c\":1:1)\n");
    for level in 1..=16 {
        aliases += &format!("#l{level} = loc(callsite(#l{0} at #l{0}))\n", level - 1);
    }
    let uses = |count| "module {} loc(#l16)\n".repeat(count) + &aliases;
    succeed(&[], uses(2));
    assert_has(
        &fail(&[], uses(100)),
        "aliases stand for more than this file's limit",
    );
}

#[test]
fn a_point_keeps_its_file_line_and_column() {
    let edges = [0, 1, 15, 16, 63, 64, 65, 1 << 20, u32::MAX];
    let mut seen = std::collections::HashSet::new();
    for file in ["a.c", "b.c"] {
        for line in edges {
            for column in edges {
                let point = AttrKind::Location(LocationKind::File {
                    file: file.into(),
                    start: (line, column),
                    end: (line, column),
                });
                let attr = Attr::new(point);
                assert_eq!(attr.kind(), point);
                assert_eq!(attr, Attr::new(point));
                assert!(seen.insert(attr));
            }
        }
    }
}

#[test]
fn aliases_with_like_numbers_are_told_apart() {
    let names = [
        "#loc",
        "#loc0",
        "#loc1",
        "#loc01",
        "#loc1a",
        "#loc4000000000",
    ];
    let uses: String = names
        .map(|name| format!("module {{}} loc({name})\n"))
        .concat();
    let define = |(line, name)| format!("{name} = loc(\"a.c\":{line}:1)\n");
    let definitions: String = names.iter().enumerate().map(define).collect();
    let flags = ["--mlir-print-debuginfo", "--mlir-print-local-scope"];
    for text in [
        format!("{uses}{definitions}"),
        format!("{definitions}{uses}"),
    ] {
        let printed = succeed(&flags, &text);
        let lines: Vec<_> = printed
            .split("a.c\":")
            .skip(1)
            .map(|rest| &rest[..1])
            .collect();
        assert_eq!(lines, ["0", "1", "2", "3", "4", "5"]);
    }
    let twice = format!("{definitions}#loc1 = loc(unknown)");
    assert_has(&fail(&[], twice), "redefinition of the alias '#loc1'");
}
