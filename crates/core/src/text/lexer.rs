//! Tokens. The lexer works on bytes, so comments and strings may hold any.
//!
//! Blanks, words, values and lone punctuation are nine tenths of a file, and each takes less time to read
//! than entering logos does. So [`next_token`] reads those itself, and logos all the rest.

use logos::{Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
pub(super) enum Kind {
    Word,
    ValueName,
    #[regex(r"\^([0-9]+|[a-zA-Z$._-][a-zA-Z0-9$._-]*)")]
    BlockName,
    #[regex(r"#([0-9]+|[a-zA-Z$._-][a-zA-Z0-9$._-]*)")]
    AttributeName,
    #[regex(r"!([0-9]+|[a-zA-Z$._-][a-zA-Z0-9$._-]*)")]
    TypeName,
    #[regex(r"@[a-zA-Z_][a-zA-Z0-9_$.]*")]
    #[token("@\"", finish_string)]
    Symbol,
    #[regex(r"[0-9]+|0x[0-9a-fA-F]+")]
    Integer,
    #[regex(r"[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    Float,
    #[token("\"", finish_string)]
    String,
    #[regex(r"[-{+*/?|]|->|\.\.\.|\{-#|#-\}")]
    Punctuation,
    Invalid,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    /// Its byte if it has just one, and else 0.
    pub only: u8,
    /// What follows the `%` of a value's name, if that is a short number with no leading zero, and else `NO_NUMBER`.
    pub number: u32,
    pub start: usize,
    pub end: usize,
}

pub(super) const NO_NUMBER: u32 = u32::MAX;

/// The bytes that may be in a word, and then those that may be in the name of a value.
static ALPHABETS: [[bool; 256]; 2] = {
    let mut tables = [[false; 256]; 2];
    let mut byte = 0u8;
    while byte < 128 {
        tables[0][byte as usize] =
            matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'.');
        tables[1][byte as usize] = tables[0][byte as usize] || byte == b'-';
        byte += 1;
    }
    tables
};

#[inline(always)]
fn span(text: &[u8], alphabet: &[bool; 256]) -> usize {
    text.iter()
        .position(|&byte| !alphabet[usize::from(byte)])
        .unwrap_or(text.len())
}

/// The first token of `text` from `start` on.
#[inline(always)]
pub(super) fn next_token(text: &[u8], start: usize) -> Token {
    let mut rest = &text[start..];
    loop {
        while let [b' ' | b'\n', after @ ..] = rest {
            rest = after;
            while let Some(after) = rest.strip_prefix(b"    ") {
                rest = after;
            }
        }
        let (kind, length, number) = match *rest {
            [b'%', b'0'..=b'9', ..] => {
                let (length, number) = leading_number(&rest[1..]);
                (Kind::ValueName, 1 + length, number)
            }
            [b'%', first, ..] if ALPHABETS[1][usize::from(first)] => (
                Kind::ValueName,
                2 + span(&rest[2..], &ALPHABETS[1]),
                NO_NUMBER,
            ),
            [
                b',' | b':' | b'=' | b'(' | b')' | b'<' | b'>' | b'[' | b']' | b'}',
                ..,
            ] => (Kind::Punctuation, 1, NO_NUMBER),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                (Kind::Word, span(rest, &ALPHABETS[0]), NO_NUMBER)
            }
            _ => match rare_token(rest) {
                (Some(kind), length) => (kind, length, NO_NUMBER),
                (None, blanks) => {
                    rest = &rest[blanks..];
                    continue;
                }
            },
        };
        let start = text.len() - rest.len();
        return Token {
            kind,
            only: if length == 1 { rest[0] } else { 0 },
            number,
            start,
            end: start + length,
        };
    }
}

/// How many digits `text` starts with, and their [number](Token::number).
#[inline(always)]
fn leading_number(text: &[u8]) -> (usize, u32) {
    let mut number = u32::from(text[0] - b'0');
    let mut length = 1;
    while let Some(digit @ ..10) = text.get(length).map(|byte| byte.wrapping_sub(b'0')) {
        (number, length) = (
            number.wrapping_mul(10).wrapping_add(digit.into()),
            length + 1,
        );
    }
    (
        length,
        if length < 10 && (text[0] != b'0' || length == 1) {
            number
        } else {
            NO_NUMBER
        },
    )
}

/// The kind and the length of what `text` starts with. A comment or an unusual blank has no kind.
#[inline(never)]
fn rare_token(text: &[u8]) -> (Option<Kind>, usize) {
    match text {
        [b'\t' | b'\r' | 0, ..] => (None, 1),
        [b'/', b'/', ..] => (
            None,
            memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len()),
        ),
        _ => {
            let mut lexer = Kind::lexer(text);
            (
                Some(
                    lexer
                        .next()
                        .map_or(Kind::End, |kind| kind.unwrap_or(Kind::Invalid)),
                ),
                lexer.span().end,
            )
        }
    }
}

/// The text of each token of one kind.
pub(super) fn tokens_of(kind: Kind, text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let all = std::iter::successors(Some(next_token(text, 0)), |token| {
        Some(next_token(text, token.end))
    });
    all.take_while(|token| token.kind != Kind::End)
        .filter(move |token| token.kind == kind)
        .map(|token| &text[token.start..token.end])
}

fn finish_string(lexer: &mut Lexer<'_, Kind>) -> bool {
    string_length(lexer.remainder())
        .map(|length| lexer.bump(length))
        .is_some()
}

/// The length of a string whose opening quote has been read, with the closing one. It must end on its line.
pub(super) fn string_length(rest: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', rest.get(at..)?)?;
        match rest[at] {
            b'"' => return Some(at + 1),
            b'\\' if rest.get(at + 1) != Some(&b'\n') => at += 2,
            _ => return None,
        }
    }
}

/// The content of a string without its quotes, or the position of an escape that means nothing.
pub(super) fn unescape(mut rest: &[u8]) -> Result<Vec<u8>, usize> {
    let length = rest.len();
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(slash) = memchr::memchr(b'\\', rest) {
        bytes.extend_from_slice(&rest[..slash]);
        let digit = |byte: u8| {
            char::from(byte)
                .to_digit(16)
                .ok_or(length - rest.len() + slash)
        };
        let (byte, width) = match rest[slash + 1..] {
            [byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'n', ..] => (b'\n', 2),
            [b't', ..] => (b'\t', 2),
            [high, low, ..] => ((digit(high)? << 4 | digit(low)?) as u8, 3),
            _ => return Err(length - rest.len() + slash),
        };
        bytes.push(byte);
        rest = &rest[slash + width..];
    }
    bytes.extend_from_slice(rest);
    Ok(bytes)
}

/// Whether `text` is one [`Kind::Word`].
pub(super) fn is_word(text: &[u8]) -> bool {
    matches!(text, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..])
        && span(text, &ALPHABETS[0]) == text.len()
}
