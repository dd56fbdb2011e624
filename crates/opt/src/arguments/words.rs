//! Rewrites the words of a command line from LLVM's conventions to those that clap reads.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, Command};

use crate::status::Abort;

/// The most `@FILE`s that one command line may read, which ends a file that names itself.
const MAX_RESPONSE_FILES: usize = 100;

/// A word of the form `--name=value`, `-name=value`, `--name` or `-name`.
pub(super) struct LongFlag<'a> {
    pub name: &'a str,
    value: Option<&'a str>,
}

impl<'a> LongFlag<'a> {
    pub(super) fn parse(word: &'a OsString) -> Option<Self> {
        let flag = word.to_str()?.strip_prefix('-')?;
        let flag = flag.strip_prefix('-').unwrap_or(flag);
        let (name, value) = match flag.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (flag, None),
        };
        // Short flags and negative numbers, `-inf` among them, are none.
        let is_long = name.len() >= 2
            && name.starts_with(|first: char| first.is_ascii_alphabetic())
            && flag.parse::<f64>().is_err();
        is_long.then_some(Self { name, value })
    }

    pub(super) fn definition<'c>(&self, command: &'c Command) -> Option<&'c Arg> {
        command
            .get_arguments()
            .find(|known| known.get_long() == Some(self.name))
    }

    /// Returns the value that this word gives a switch, or `None` if it sets no switch.
    fn switch_value(&self, command: &Command) -> Option<bool> {
        let value = match self.value?.to_ascii_lowercase().as_str() {
            "true" | "1" => true,
            "false" | "0" => false,
            _ => return None,
        };
        matches!(self.definition(command)?.get_action(), ArgAction::SetTrue).then_some(value)
    }
}

/// Whether `word` is a flag whose value is the next word.
fn awaits_value(command: &Command, word: &OsString) -> bool {
    let is_spelled = |known: &&Arg| {
        known
            .get_long()
            .is_some_and(|name| *word == *format!("--{name}"))
            || known
                .get_short()
                .is_some_and(|letter| *word == *format!("-{letter}"))
    };
    let known = command.get_arguments().find(is_spelled);
    known.is_some_and(|known| known.get_action().takes_values() && !known.is_require_equals_set())
}

fn read_response_file(path: &Path) -> Result<Vec<String>, Abort> {
    let text = std::fs::read_to_string(path).map_err(|error| Abort::io("read", path, &error))?;
    shlex::split(&text.replace("\r\n", "\n")).ok_or_else(|| {
        let path = path.display();
        Abort::Message(format!("{path}: error: a quote is never closed\n"))
    })
}

/// Replaces each `@FILE` with the words in that file, gives each long flag two dashes, turns
/// `--switch=true` into `--switch`, and lets `--switch=false` take back an earlier `--switch`.
pub(super) fn normalize(
    command: &Command,
    mut pending: Vec<OsString>,
) -> Result<Vec<OsString>, Abort> {
    pending.reverse();
    let mut words: Vec<OsString> = Vec::new();
    let mut files_read = 0;
    while let Some(word) = pending.pop() {
        if word == "--" {
            words.push(word);
            words.extend(pending.drain(..).rev());
        } else if let Some(path) = word.to_str().and_then(|word| word.strip_prefix('@'))
            && !words.last().is_some_and(|last| awaits_value(command, last))
        {
            files_read += 1;
            if files_read > MAX_RESPONSE_FILES {
                return Err(Abort::Message(format!(
                    "{path}: error: more than {MAX_RESPONSE_FILES} files of flags; does this one name itself?\n"
                )));
            }
            let inserted = read_response_file(Path::new(path))?;
            pending.extend(inserted.into_iter().rev().map(OsString::from));
        } else if let Some(flag) = LongFlag::parse(&word) {
            let bare = format!("--{}", flag.name);
            match (flag.switch_value(command), flag.value) {
                (Some(false), _) => words.retain(|earlier| *earlier != *bare),
                (None, Some(value)) => words.push(format!("{bare}={value}").into()),
                _ => words.push(bare.into()),
            }
        } else {
            words.push(word);
        }
    }
    Ok(words)
}
