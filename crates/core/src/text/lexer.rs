//! Tokens. The lexer works on bytes, so comments and strings may hold any.

use logos::{Lexer, Logos, Skip};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip r"[ \t\r\n\x00]+")]
#[logos(skip("//", skip_comment))]
pub(super) enum Kind {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_$.]*")]
    Word,
    #[regex(r"%([0-9]+|[a-zA-Z$._-][a-zA-Z0-9$._-]*)")]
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
    #[regex(r"[-+*/?|=:,<>(){}\[\]]|->|\.\.\.|\{-#|#-\}")]
    Punctuation,
    Invalid,
    End,
}

fn skip_comment(lexer: &mut Lexer<'_, Kind>) -> Skip {
    let rest = lexer.remainder();
    lexer.bump(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
    Skip
}

fn finish_string(lexer: &mut Lexer<'_, Kind>) -> bool {
    string_length(lexer.remainder()).map(|length| lexer.bump(length)).is_some()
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
    let (length, mut bytes) = (rest.len(), Vec::with_capacity(rest.len()));
    while let Some(slash) = memchr::memchr(b'\\', rest) {
        bytes.extend_from_slice(&rest[..slash]);
        let digit = |byte: u8| char::from(byte).to_digit(16).ok_or(length - rest.len() + slash);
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
    text.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_')
        && text.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte))
}
