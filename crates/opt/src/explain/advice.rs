//! What a user can write to lift a decline.
//!
//! A remark is only text, so advice is chosen by phrases of the passes' refusals. A test fails if one
//! of those phrases is reworded.

use hir_core::{Diagnostic, Location};

use super::survey::Survey;

struct Advice {
    /// The phrases that mark the reasons which this advice answers.
    reasons: &'static [&'static str],
    text: &'static str,
}

/// The phrases that mark a clash between two ops over memory.
const CLASHES: &[&str] = &["may touch the same memory", "may write to this element"];

/// The first row that matches is taken, so the order matters where a refusal has two phrases.
const ADVICE: &[Advice] = &[
    Advice {
        reasons: &["may be poison"],
        text: "mark the arguments that it is computed from {llvm.noundef}",
    },
    Advice {
        reasons: &["it would take comparing", "the test would cost more"],
        text: NO_ALIAS,
    },
    Advice {
        reasons: &[
            "nothing is known about what it does",
            "says nothing about itself",
            "may be a barrier",
        ],
        text: "give a callee a body, or declare the effects of the op in its dialect; or move it out of the loop yourself",
    },
    Advice {
        reasons: &["may stop or hang before it gets here"],
        text: "write it before the op that is in the way",
    },
    Advice {
        reasons: &["only under a condition that changes"],
        text: "if it is always safe, write it outside the conditional",
    },
    Advice {
        reasons: &["may not end", "it has no counter"],
        text: "write the loop with a counter and a bound, as 'scf.for' has",
    },
    Advice {
        reasons: &["the counter may wrap"],
        text: "mark the counter's increment overflow<nsw>, or use 'scf.for'",
    },
    Advice {
        reasons: &["needs its own buffer"],
        text: "if the iterations can share the buffer, allocate it before the loop",
    },
    Advice {
        reasons: &["has grown as much as it may"],
        text: "move the loop into a function of its own, which has its own allowance",
    },
    Advice {
        reasons: &["differ in their alignment"],
        text: "give all accesses of the cell the same alignment and attributes",
    },
    Advice {
        reasons: &["is turned off", "loops deep", "it runs only "],
        text: "an option of the pass sets this; --PASS --help lists them",
    },
    Advice {
        reasons: &["it would reverse this"],
        text: "--print-dependences shows what ties the iterations together",
    },
];

const NO_ALIAS: &str = "if the memrefs are arguments that never overlap, mark them {llvm.noalias}";

/// Returns the advice on a clash between the op of `decline` and its obstacle.
fn on_clash(decline: &Diagnostic, survey: &Survey) -> &'static str {
    let container = |location: Location| survey.containers.get(&location.offset()?);
    let obstacle = decline
        .labels()
        .first()
        .and_then(|(location, _)| container(*location));
    match (container(decline.location()), obstacle) {
        (Some(own), Some(other)) if own == other => {
            "both use the same memref; if you know that this is safe, keep the element in a value yourself"
        }
        (Some(_), Some(_)) => NO_ALIAS,
        _ => "give a callee a body, and mark memref arguments that never overlap {llvm.noalias}",
    }
}

/// Adds advice to a decline whose pass gave none, if any is known.
pub(super) fn add(decline: Diagnostic, survey: &Survey) -> Diagnostic {
    if decline.advice().is_some() {
        return decline;
    }
    let mentions = |phrases: &[&str]| {
        phrases
            .iter()
            .any(|phrase| decline.message().contains(phrase))
    };
    if mentions(CLASHES) {
        let text = on_clash(&decline, survey);
        return decline.help(text);
    }
    match ADVICE.iter().find(|advice| mentions(advice.reasons)) {
        Some(advice) => decline.help(advice.text),
        None => decline,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::{ADVICE, CLASHES};

    /// Adds the lines of the files under `folder` to `lines`, except the comments.
    fn read_code(folder: &Path, lines: &mut Vec<String>) {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                read_code(&path, lines);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let text = fs::read_to_string(path).unwrap();
                let code = text
                    .lines()
                    .filter(|line| !line.trim_start().starts_with("//"));
                lines.extend(code.map(String::from));
            }
        }
    }

    #[test]
    fn each_phrase_that_chooses_advice_is_in_a_message_of_a_pass() {
        let passes = Path::new(env!("CARGO_MANIFEST_DIR")).join("../transforms/src");
        let mut lines = Vec::new();
        read_code(&passes, &mut lines);
        let messages: Vec<_> = lines
            .iter()
            .flat_map(|line| line.split('"').skip(1).step_by(2))
            .collect();

        let reasons = ADVICE.iter().flat_map(|advice| advice.reasons);
        for phrase in reasons.chain(CLASHES) {
            assert!(
                messages.iter().any(|message| message.contains(phrase)),
                "no pass says '{phrase}' any more, so its advice is lost"
            );
        }
    }
}
