//! Splits text into tokens. The lexer works on bytes, so comments and strings need not be UTF-8.
//!
//! Blanks, words, values and lone punctuation are nine tenths of a file, and each takes less time
//! to read than entering logos does. So [`next_token`] reads those itself, and leaves the rest to
//! logos.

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
    /// The token's byte if the token is one byte long, and otherwise 0.
    pub only_byte: u8,
    /// The number after the `%` of a value's name, if it is short and has no leading zero.
    /// Otherwise [`NO_NUMBER`].
    pub number: u32,
    pub start: usize,
    pub end: usize,
}

pub(super) const NO_NUMBER: u32 = u32::MAX;

/// The most decimal digits that always fit a `u32`.
const MAX_SHORT_DIGITS: usize = 9;

/// A set of bytes, as a lookup table.
type Alphabet = [bool; 256];

static WORD_BYTES: Alphabet = alphanumerics_and(b"_$.");
static VALUE_NAME_BYTES: Alphabet = alphanumerics_and(b"_$.-");

const fn alphanumerics_and(mut punctuation: &[u8]) -> Alphabet {
    let mut alphabet = [false; 256];
    let mut byte = 0;
    while byte < alphabet.len() {
        alphabet[byte] = (byte as u8).is_ascii_alphanumeric();
        byte += 1;
    }
    while let [byte, rest @ ..] = punctuation {
        alphabet[*byte as usize] = true;
        punctuation = rest;
    }
    alphabet
}

/// Whether a word may start with `byte`.
#[inline(always)]
fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// Returns how many bytes at the start of `text` are in `alphabet`.
#[inline(always)]
fn prefix_length(text: &[u8], alphabet: &Alphabet) -> usize {
    text.iter()
        .position(|&byte| !alphabet[usize::from(byte)])
        .unwrap_or(text.len())
}

/// Returns the first token of `text` at or after the offset `start`.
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
            [b'%', first, ..] if VALUE_NAME_BYTES[usize::from(first)] => (
                Kind::ValueName,
                2 + prefix_length(&rest[2..], &VALUE_NAME_BYTES),
                NO_NUMBER,
            ),
            [
                b',' | b':' | b'=' | b'(' | b')' | b'<' | b'>' | b'[' | b']' | b'}',
                ..,
            ] => (Kind::Punctuation, 1, NO_NUMBER),
            [first, ..] if starts_word(first) => {
                (Kind::Word, prefix_length(rest, &WORD_BYTES), NO_NUMBER)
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
            only_byte: if length == 1 { rest[0] } else { 0 },
            number,
            start,
            end: start + length,
        };
    }
}

/// Returns how many digits `text` starts with, and their [number](Token::number).
#[inline(always)]
fn leading_number(text: &[u8]) -> (usize, u32) {
    let mut number = u32::from(text[0] - b'0');
    let mut length = 1;
    while let Some(digit @ ..10) = text.get(length).map(|byte| byte.wrapping_sub(b'0')) {
        number = number.wrapping_mul(10).wrapping_add(digit.into());
        length += 1;
    }
    if length <= MAX_SHORT_DIGITS && (text[0] != b'0' || length == 1) {
        (length, number)
    } else {
        (length, NO_NUMBER)
    }
}

/// Returns the kind and the length of the token that `text` starts with. A comment or an unusual
/// blank has no kind.
#[inline(never)]
fn rare_token(text: &[u8]) -> (Option<Kind>, usize) {
    match text {
        [b'\t' | b'\r' | 0, ..] => (None, 1),
        [b'/', b'/', ..] => {
            let line_end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
            (None, line_end)
        }
        _ => {
            let mut lexer = Kind::lexer(text);
            let kind = match lexer.next() {
                Some(Ok(kind)) => kind,
                Some(Err(())) => Kind::Invalid,
                None => Kind::End,
            };
            (Some(kind), lexer.span().end)
        }
    }
}

/// Returns the text of each token of one kind.
pub(super) fn tokens_of(kind: Kind, text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let all = std::iter::successors(Some(next_token(text, 0)), |token| {
        Some(next_token(text, token.end))
    });
    all.take_while(|token| token.kind != Kind::End)
        .filter(move |token| token.kind == kind)
        .map(|token| &text[token.start..token.end])
}

/// Extends the token to the closing quote, and returns whether there is one.
fn finish_string(lexer: &mut Lexer<'_, Kind>) -> bool {
    let Some(length) = string_length(lexer.remainder()) else {
        return false;
    };
    lexer.bump(length);
    true
}

/// Returns the length of the rest of a string whose opening quote has been read, including the
/// closing quote. Returns `None` if the string does not end on its line.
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

/// Decodes the escapes in a string without its quotes. The error is the offset of an unknown
/// escape.
pub(super) fn unescape(mut rest: &[u8]) -> Result<Vec<u8>, usize> {
    let length = rest.len();
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(slash) = memchr::memchr(b'\\', rest) {
        bytes.extend_from_slice(&rest[..slash]);
        let offset = length - rest.len() + slash;
        let digit = |byte: u8| char::from(byte).to_digit(16).ok_or(offset);
        let (byte, width) = match rest[slash + 1..] {
            [byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'n', ..] => (b'\n', 2),
            [b't', ..] => (b'\t', 2),
            [high, low, ..] => ((digit(high)? << 4 | digit(low)?) as u8, 3),
            _ => return Err(offset),
        };
        bytes.push(byte);
        rest = &rest[slash + width..];
    }
    bytes.extend_from_slice(rest);
    Ok(bytes)
}

/// Whether `text` is one [`Kind::Word`].
pub(super) fn is_word(text: &[u8]) -> bool {
    text.first().is_some_and(|&first| starts_word(first))
        && prefix_length(text, &WORD_BYTES) == text.len()
}
