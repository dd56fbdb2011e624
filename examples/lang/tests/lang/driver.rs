//! The `langc` command.

use std::process::Command;

/// Returns all that the command prints, errors first.
fn langc(arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_langc"));
    let output = command.args(arguments.split_whitespace()).output().unwrap();
    String::from_utf8([output.stderr, output.stdout].concat()).unwrap()
}

#[test]
fn the_samples_give_their_results_at_every_stage() {
    for flags in ["", "-O", "--lower", "-O --lower"] {
        assert_eq!(langc(&format!("programs/scale.lang --run {flags}")), "84\n");
        assert_eq!(
            langc(&format!("programs/primes.lang --run {flags}")),
            "1248137081\n"
        );
    }
}

#[test]
fn a_missing_file_is_an_error() {
    assert!(langc("absent.lang").contains("error: cannot read 'absent.lang'"));
}

#[test]
fn the_tutorial_shows_what_is_printed() {
    let sessions = include_str!("../../../../docs/lang.md")
        .split("```text\n$ langc ")
        .skip(1);
    let mut count = 0;
    for session in sessions {
        let (session, _) = session.split_once("```").unwrap();
        let (arguments, shown) = session.split_once('\n').unwrap();
        let printed = langc(arguments);
        for excerpt in shown.split("...\n") {
            assert!(
                printed.contains(excerpt),
                "langc {arguments} prints:\n{printed}"
            );
        }
        count += 1;
    }
    assert!(count > 0);
}
