//! Splits text into tokens. The lexer works on bytes, so comments and strings need not be UTF-8.
//!
//! It is written by hand, because most tokens take less time to read than entering a generated
//! lexer does.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// `%name`.
    ValueName,
    /// `^name`.
    BlockName,
    /// `#name`.
    AttributeName,
    /// `!name`.
    TypeName,
    /// `@name` or `@"name"`.
    Symbol,
    Integer,
    Float,
    String,
    Punctuation,
    Invalid,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    /// The token's byte if the token is one byte long, and otherwise 0.
    pub only_byte: u8,
    /// Whether the token is in quotes, and may have an escape.
    pub may_have_escape: bool,
    /// The value of a decimal integer, or the number after the `%` of a value's name, if it is
    /// short and has no leading zero. Otherwise [`NO_NUMBER`].
    pub number: u32,
    pub start: usize,
    pub end: usize,
}

impl Token {
    /// Returns the token's value, if it is a short decimal integer.
    #[inline(always)]
    pub(super) fn short_integer(self) -> Option<u32> {
        (self.kind == Kind::Integer && self.number != NO_NUMBER).then_some(self.number)
    }
}

pub(super) const NO_NUMBER: u32 = u32::MAX;

/// The most decimal digits that always fit a `u32`.
const MAX_SHORT_DIGITS: usize = 9;

/// A set of bytes, as a lookup table.
type Alphabet = [bool; 256];

static WORD_BYTES: Alphabet = alphanumerics_and(b"_$.");
/// The bytes of a name after `%`, `^`, `#` or `!`.
static NAME_BYTES: Alphabet = alphanumerics_and(b"_$.-");
/// The bytes that are a token by themselves, whatever follows them.
static PUNCTUATION: Alphabet = extended([false; 256], b",:=()<>[]}?+*|");

const fn alphanumerics_and(punctuation: &[u8]) -> Alphabet {
    let mut alphabet = [false; 256];
    let mut byte = 0;
    while byte < alphabet.len() {
        alphabet[byte] = (byte as u8).is_ascii_alphanumeric();
        byte += 1;
    }
    extended(alphabet, punctuation)
}

const fn extended(mut alphabet: Alphabet, mut bytes: &[u8]) -> Alphabet {
    while let [byte, rest @ ..] = bytes {
        alphabet[*byte as usize] = true;
        bytes = rest;
    }
    alphabet
}

#[inline(always)]
fn is_punctuation(byte: u8) -> bool {
    PUNCTUATION[usize::from(byte)]
}

/// Whether a word may start with `byte`.
#[inline(always)]
fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// Returns how many bytes at the start of `text` are in `alphabet`.
#[inline(always)]
fn prefix_length(text: &[u8], alphabet: &Alphabet) -> usize {
    let is_member = |&byte: &u8| alphabet[usize::from(byte)];
    // Testing eight bytes at once avoids a branch on the length, which is hard to predict.
    let (chunks, tail) = text.as_chunks::<8>();
    let mut length = 0;
    for chunk in chunks {
        let mut members = 0u32;
        for byte in chunk.iter().rev() {
            members = 2 * members + u32::from(is_member(byte));
        }
        length += members.trailing_ones() as usize;
        if members != u8::MAX.into() {
            return length;
        }
    }
    length + tail.iter().take_while(|byte| is_member(byte)).count()
}

/// Returns how many bytes at the start of a string's `content` stand for themselves. It may stop
/// short near the end of the text.
#[inline(always)]
fn unescaped_length(content: &[u8]) -> usize {
    // The compiler tests a chunk with a few vector instructions, and a short string is done before
    // `memchr` would have started.
    let mut length = 0;
    for chunk in content.as_chunks::<16>().0 {
        let mut stops = [0; 16];
        for (stop, &byte) in stops.iter_mut().zip(chunk) {
            let is_stop = (byte == b'"') | (byte == b'\\') | (byte == b'\n');
            *stop = if is_stop { u8::MAX } else { 0 };
        }
        let stops = u128::from_le_bytes(stops);
        if stops != 0 {
            return length + (stops.trailing_zeros() / u8::BITS) as usize;
        }
        length += chunk.len();
    }
    length
}

/// Returns what [`next_token`] does, if that is plain punctuation after at most one space. Half of
/// all tokens are.
#[inline(always)]
pub(super) fn next_punctuation(text: &[u8], mut start: usize) -> Option<Token> {
    let byte = match *text.get(start..)? {
        [b' ', byte, ..] if is_punctuation(byte) => {
            start += 1;
            byte
        }
        [byte, ..] if is_punctuation(byte) => byte,
        _ => return None,
    };
    Some(Token {
        kind: Kind::Punctuation,
        only_byte: byte,
        may_have_escape: false,
        number: NO_NUMBER,
        start,
        end: start + 1,
    })
}

/// Returns the first token of `text` at or after the offset `start`.
#[inline(always)]
pub(super) fn next_token(text: &[u8], start: usize) -> Token {
    let mut rest = &text[start..];
    if let [b' ', after @ ..] = rest {
        rest = after;
    }
    let mut number = NO_NUMBER;
    let mut may_have_escape = false;
    let (kind, length) = loop {
        let Some(&first) = rest.first() else {
            break (Kind::End, 0);
        };
        match first {
            b' ' | b'\n' | b'\t' | b'\r' | 0 => rest = after_blank(rest),
            b'/' if rest.starts_with(b"//") => rest = after_comment(rest),
            b'"' => {
                let plain = unescaped_length(&rest[1..]);
                if rest.get(1 + plain) == Some(&b'"') {
                    break (Kind::String, plain + 2);
                }
                may_have_escape = true;
                break rare_token(rest);
            }
            b'%' => match rest.get(1) {
                Some(b'0'..=b'9') => {
                    let (digits, value) = leading_number(&rest[1..]);
                    number = value;
                    break (Kind::ValueName, 1 + digits);
                }
                _ => break sigil_and_name(Kind::ValueName, rest),
            },
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                break (Kind::Word, prefix_length(rest, &WORD_BYTES));
            }
            b'0'..=b'9' => {
                let (digits, value) = leading_number(rest);
                let (kind, length) = number_token(rest, digits);
                if length == digits {
                    number = value;
                }
                break (kind, length);
            }
            _ if is_punctuation(first) => break (Kind::Punctuation, 1),
            _ => {
                may_have_escape = first == b'@';
                break rare_token(rest);
            }
        }
    };
    let start = text.len() - rest.len();
    Token {
        kind,
        only_byte: if length == 1 { rest[0] } else { 0 },
        may_have_escape,
        number,
        start,
        end: start + length,
    }
}

/// Skips the blank that `text` starts with, and most of any indent after it.
#[inline(always)]
fn after_blank(text: &[u8]) -> &[u8] {
    let rest = &text[1..];
    let Some(&chunk) = rest.first_chunk() else {
        return rest;
    };
    let differences = u64::from_le_bytes(chunk) ^ u64::from_le_bytes([b' '; 8]);
    &rest[(differences.trailing_zeros() / u8::BITS) as usize..]
}

#[inline(never)]
fn after_comment(text: &[u8]) -> &[u8] {
    &text[memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())..]
}

/// Returns how many decimal digits `text` starts with.
#[inline(always)]
pub(super) fn digit_count(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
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

/// Returns the [number](Token::number) that all of `text` spells, if it has one.
#[inline]
pub(super) fn whole_number(text: &[u8]) -> Option<u32> {
    if !text.first()?.is_ascii_digit() {
        return None;
    }
    let (length, number) = leading_number(text);
    (length == text.len() && number != NO_NUMBER).then_some(number)
}

/// Returns the kind and the length of a token that is one byte and then a name, such as `^bb0`.
#[inline(always)]
fn sigil_and_name(kind: Kind, text: &[u8]) -> (Kind, usize) {
    let name = &text[1..];
    let length = match name {
        [b'0'..=b'9', ..] => digit_count(name),
        _ => prefix_length(name, &NAME_BYTES),
    };
    if length == 0 {
        (Kind::Invalid, 1)
    } else {
        (kind, 1 + length)
    }
}

/// Returns the kind and the length of the number in `text`, which starts with `whole` decimal digits.
#[inline(always)]
fn number_token(text: &[u8], whole: usize) -> (Kind, usize) {
    match text {
        [b'0', b'x', digits @ ..] if digits.first().is_some_and(u8::is_ascii_hexdigit) => {
            let digits = digits.iter().take_while(|byte| byte.is_ascii_hexdigit());
            (Kind::Integer, 2 + digits.count())
        }
        _ if text.get(whole) == Some(&b'.') => {
            let mantissa = whole + 1 + digit_count(&text[whole + 1..]);
            (Kind::Float, mantissa + exponent_length(&text[mantissa..]))
        }
        _ => (Kind::Integer, whole),
    }
}

/// Returns the length of the `e-5` that `text` starts with, or 0 if there is no exponent.
fn exponent_length(text: &[u8]) -> usize {
    let before_digits = match text {
        [b'e' | b'E', b'-' | b'+', ..] => 2,
        [b'e' | b'E', ..] => 1,
        _ => return 0,
    };
    match digit_count(&text[before_digits..]) {
        0 => 0,
        digits => before_digits + digits,
    }
}

/// Returns the kind and the length of a token that [`next_token`] does not read itself.
#[inline(never)]
fn rare_token(text: &[u8]) -> (Kind, usize) {
    let quoted = |kind, opening: usize| match string_length(&text[opening..]) {
        Some(length) => (kind, opening + length),
        None => (Kind::Invalid, opening),
    };
    match *text {
        [b'.', b'.', b'.', ..] | [b'{', b'-', b'#', ..] | [b'#', b'-', b'}', ..] => {
            (Kind::Punctuation, 3)
        }
        [b'-', b'>', ..] => (Kind::Punctuation, 2),
        [b'-' | b'{' | b'/', ..] => (Kind::Punctuation, 1),
        [b'"', ..] => quoted(Kind::String, 1),
        [b'@', b'"', ..] => quoted(Kind::Symbol, 2),
        [b'@', first, ..] if starts_word(first) => {
            (Kind::Symbol, 1 + prefix_length(&text[1..], &WORD_BYTES))
        }
        [b'^', ..] => sigil_and_name(Kind::BlockName, text),
        [b'#', ..] => sigil_and_name(Kind::AttributeName, text),
        [b'!', ..] => sigil_and_name(Kind::TypeName, text),
        _ => (Kind::Invalid, 1),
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
