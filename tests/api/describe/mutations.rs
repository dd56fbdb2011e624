//! No description makes the loader panic, or the parser and the passes after it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hir_core::Source;

use super::{FIR, FIR_PROGRAM, TOY, ZOO, ZOO_PROGRAM};

const TOY_PROGRAM: &str = include_str!("../../cases/licm/toy.mlir");

fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphanumeric())
}

/// Splits a description, without its comments, into words and single characters.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for mut line in text.lines().filter(|line| !line.trim().starts_with("//")) {
        while !line.is_empty() {
            let word = line.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let (token, rest) = line.split_at(word.unwrap_or(line.len()).max(1));
            tokens.push(token);
            line = rest;
        }
        tokens.push("\n");
    }
    tokens
}

/// Makes one change. Most put another word in the place of a word, since that often still loads.
fn mutate<'t>(tokens: &mut Vec<&'t str>, words: &[&'t str], random: &mut fastrand::Rng) {
    let place = random.usize(..tokens.len());
    let word_after = |start: usize| (start..tokens.len()).find(|&index| is_word(tokens[index]));
    match (random.u8(..8), word_after(place)) {
        (0, _) => _ = tokens.remove(place),
        (1, _) => tokens.insert(place, tokens[random.usize(..tokens.len())]),
        (2 | 3, _) => {
            let start = tokens[..place]
                .iter()
                .rposition(|&token| token == "\n")
                .unwrap_or(0);
            let length = tokens[place..]
                .iter()
                .position(|&token| token == "\n")
                .unwrap_or(0);
            tokens.drain(start..place + length);
        }
        (4 | 5, Some(word)) => {
            if let Some(near) = word_after(word.saturating_sub(40) + random.usize(..80)) {
                tokens[word] = tokens[near];
            }
        }
        (_, Some(word)) => tokens[word] = words[random.usize(..words.len())],
        (_, None) => {}
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn no_mutation_of_a_description_panics() {
    let context = hir_testing::context(&[]);
    let samples = [(TOY, TOY_PROGRAM), (ZOO, ZOO_PROGRAM), (FIR, FIR_PROGRAM)];
    let mut words: Vec<_> = [TOY, ZOO, FIR]
        .into_iter()
        .flat_map(tokens)
        .filter(|token| is_word(token))
        .collect();
    words.sort_unstable();
    words.dedup();

    let mut random = fastrand::Rng::with_seed(setting("HIR_RANDOM_SEED", 0));
    let mut optimized = 0;
    for _ in 0..setting("HIR_RANDOM_CASES", 900) {
        let (description, program) = samples[random.usize(..samples.len())];
        let mut mutant = tokens(description);
        for _ in 0..random.u8(1..3) {
            mutate(&mut mutant, &words, &mut random);
        }
        let mutant = mutant.concat();
        let attempt = || match hir_describe::load(&context, &Source::from_text("a.hir", &mutant)) {
            Err(error) => assert!(error.to_string().starts_with("a.hir:")),
            Ok(loaded) => {
                let flags = [
                    "--allow-unregistered-dialect",
                    "--optimize-loops",
                    "--loop-split=points=2",
                    "--loop-unroll=factor=2",
                ];
                let run = hir_testing::run(&loaded, &flags, program);
                assert!(!run.errors.contains("panic"), "{}", run.errors);
                optimized += usize::from(run.status == 0);
                hir_testing::run(&loaded, &["--run=main", "--arg=6", "--fuel=10000"], program);
            }
        };
        assert!(
            catch_unwind(AssertUnwindSafe(attempt)).is_ok(),
            "this panics:\n{mutant}"
        );
    }
    assert!(optimized > 0);
}
