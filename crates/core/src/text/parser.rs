//! A recursive-descent parser with one token of lookahead. It stops at the first error, and a
//! second reading then looks for [further errors](recovery).
//!
//! An *arena* is the `Ir` of one function or module.

mod affine;
mod ahead;
mod aliases;
mod attributes;
mod dialect;
mod elements;
mod file;
mod format;
mod generic;
mod lists;
mod location;
mod numbers;
mod operation;
mod recovery;
mod region;
mod resume;
mod scope;
mod small_map;
mod traces;
mod types;
mod values;

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

pub(crate) use dialect::symbols_in;
pub use file::parse;
pub(crate) use file::parse_to_first_error;
use lists::ShortList;
pub(crate) use recovery::{Damage, salvage};
pub use region::{Argument, Carried};
pub use scope::ValueName;

use super::lexer::{Kind, Token, is_word, next_punctuation, next_token, unescape};
use crate::limits::{MAX_NESTING, recurse};
use crate::{Context, Diagnostic, Ir, Location, Name, Result};

/// A low estimate of the text that one op takes, for reserving room in an arena.
const BYTES_PER_OP: usize = 32;
/// The most bytes of a token that an error message quotes.
const MAX_QUOTED_BYTES: usize = 60;
/// The most bytes that one character takes in UTF-8.
const MAX_CHAR_BYTES: usize = 4;

/// How to read a text.
#[derive(Clone, Debug, Default)]
pub struct ParseOptions {
    /// Accept ops in generic form, types and attributes of dialects that are not registered.
    pub allow_unregistered: bool,
    /// Remember the names of values and blocks, so that they are printed again.
    pub keep_names: bool,
    /// Read only these bytes of the source.
    pub range: Option<Range<usize>>,
    /// Read everything in order on the calling thread. The result is the same, and a large file
    /// takes longer.
    pub in_order: bool,
}

/// Reads IR text. Keywords and punctuation are given as strings: `parser.expect("->")?`.
#[expect(
    clippy::vec_box,
    reason = "an arena ends up in a box, and is large to move"
)]
pub struct Parser<'s> {
    source: &'s [u8],
    /// The next token, which has not been consumed.
    token: Token,
    /// Where the last consumed token ends.
    previous_end: usize,
    context: &'s Context,
    options: &'s ParseOptions,
    /// The arena that is being filled.
    ir: Ir,
    /// Empty arenas with the room that earlier ones needed, one for each level of nesting.
    spares: Vec<Box<Ir>>,
    /// Empty arenas without room.
    blanks: Vec<Box<Ir>>,
    /// Where the innermost op that is being read starts.
    op_start: usize,
    /// The dialect whose name may be left out of an op's name here.
    default_dialect: &'static str,
    /// The current depth of nesting.
    depth: usize,
    /// The greatest depth since the current alias definition began.
    deepest: usize,
    values: values::ValueTable<'s>,
    blocks: region::BlockTable<'s>,
    aliases: aliases::Aliases<'s>,
    traces: traces::Traces,
    /// The ops that threads have read ahead. This is `None` in a parser that must read in order.
    batches: Option<Vec<ahead::Batch>>,
    stacks: format::Stacks,
    /// The state of a second reading, which goes on after errors.
    recovery: Option<Box<recovery::Recovery<'s>>>,
}

impl<'s> Parser<'s> {
    /// Creates a parser that reads `source` from the byte offset `start`, and builds ops in `ir`.
    fn new(
        source: &'s [u8],
        start: usize,
        context: &'s Context,
        options: &'s ParseOptions,
        ir: Ir,
    ) -> Self {
        Self {
            source,
            token: next_token(source, start),
            previous_end: start,
            context,
            options,
            ir,
            spares: Vec::new(),
            blanks: Vec::new(),
            op_start: start,
            default_dialect: "builtin",
            depth: 0,
            deepest: 0,
            values: values::ValueTable::new(source.len() - start),
            blocks: Default::default(),
            aliases: aliases::Aliases::new(source.len() - start),
            traces: Default::default(),
            batches: if options.in_order {
                None
            } else {
                Some(Vec::new())
            },
            stacks: Default::default(),
            recovery: None,
        }
    }

    /// Returns the arena that is being filled.
    pub fn ir(&mut self) -> &mut Ir {
        &mut self.ir
    }

    /// Consumes the next token, and returns its text.
    #[inline]
    fn bump(&mut self) -> &'s [u8] {
        let text = self.text();
        self.advance();
        text
    }

    #[inline]
    fn advance(&mut self) {
        self.jump(self.token.end);
    }

    /// Continues from `offset`, as if a token had ended there.
    #[inline(never)]
    fn jump(&mut self, offset: usize) {
        self.previous_end = offset;
        match next_punctuation(self.source, offset) {
            Some(token) => self.token = token,
            None => self.read_token(offset),
        }
    }

    /// This is out of line, so that [`Self::jump`] need not save registers.
    #[inline(never)]
    fn read_token(&mut self, offset: usize) {
        self.token = next_token(self.source, offset);
    }

    /// Returns the text of the next token.
    #[inline]
    fn text(&self) -> &'s [u8] {
        &self.source[self.token.start..self.token.end]
    }

    /// Returns the text of the earlier token that starts at `offset`.
    fn text_at(&self, offset: u32) -> &'s [u8] {
        &self.source[offset as usize..next_token(self.source, offset as usize).end]
    }

    /// Consumes a token of `kind` and returns its text. `what` describes the token in the error.
    #[inline]
    fn take(&mut self, kind: Kind, what: &str) -> Result<&'s [u8]> {
        if self.token.kind == kind {
            Ok(self.bump())
        } else {
            Err(self.expected(what))
        }
    }

    /// Runs `level` one level of nesting deeper, within the limit on depth.
    #[inline]
    fn nested<T>(&mut self, level: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach_depth(1)?;
        self.depth += 1;
        let result = recurse(|| level(self));
        self.depth -= 1;
        result
    }

    /// Records that the text nests `below` levels under the current depth, and checks the limit.
    #[inline]
    fn reach_depth(&mut self, below: usize) -> Result<()> {
        self.deepest = self.deepest.max(self.depth + below);
        if self.depth + below > MAX_NESTING {
            return Err(self.error(format_args!(
                "this is nested deeper than the limit of {MAX_NESTING} levels"
            )));
        }
        Ok(())
    }

    /// Returns where the next token starts.
    #[inline]
    pub fn location(&self) -> Location {
        Location::at(self.token.start)
    }

    /// Returns an error at the next token.
    #[cold]
    pub fn error(&self, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.location(), message)
    }

    /// Records `objection` as a warning, for text that is wrong but is accepted.
    #[cold]
    pub fn warn(&mut self, objection: Diagnostic) {
        self.traces.warnings.push(objection.into_warning());
    }

    /// Returns an error which says that `what` should have come next.
    ///
    /// If the next token is on a later line, the error points at the end of the previous token,
    /// since that line was most likely left unfinished.
    #[cold]
    pub fn expected(&self, what: impl Display) -> Diagnostic {
        let found = match (self.token.kind, self.text()) {
            (Kind::End, _) => "the end of the input".into(),
            (Kind::Invalid, [b'"', ..] | [b'@', b'"', ..]) => {
                return self.error("this string is not closed on its line");
            }
            (Kind::Invalid, _) => {
                let end = self.source.len().min(self.token.start + MAX_CHAR_BYTES);
                let rest = lossy(&self.source[self.token.start..end]);
                format!("{:?}", rest.chars().next().unwrap_or_default())
            }
            (_, text) => format!("'{}'", lossy(&text[..text.len().min(MAX_QUOTED_BYTES)])),
        };
        let message = format!("expected {what}, but found {found}");

        let is_on_later_line = self.previous_end > 0
            && self.source[self.previous_end..self.token.start].contains(&b'\n');
        if is_on_later_line {
            return Diagnostic::error(Location::at(self.previous_end), message)
                .label(self.location(), "found here");
        }
        self.error(message)
    }

    /// Whether `token` comes next.
    #[inline(always)]
    pub fn is_at(&self, token: &str) -> bool {
        match token.as_bytes() {
            [only] => self.token.only_byte == *only,
            token => self.text() == token,
        }
    }

    /// Reads `token` if it comes next, and returns whether it did.
    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let is_there = self.is_at(token);
        if is_there {
            self.advance();
        }
        is_there
    }

    /// Reads `token`.
    ///
    /// # Errors
    ///
    /// Fails if another token comes next.
    #[inline(always)]
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.expected_one_of(&[token]))
        }
    }

    /// Returns the position in `keywords` of the next token, which may be in quotes.
    #[inline]
    fn position_among(&self, keywords: &[&str]) -> Option<usize> {
        let text = self.text();
        let bare = if self.token.kind == Kind::String {
            &text[1..text.len() - 1]
        } else {
            text
        };
        keywords
            .iter()
            .position(|keyword| keyword.as_bytes() == bare)
    }

    /// Whether one of `keywords` comes next, bare or in quotes.
    pub fn is_at_one_of(&self, keywords: &[&str]) -> bool {
        self.position_among(keywords).is_some()
    }

    /// Reads one of `keywords`, bare or in quotes, and returns its position.
    ///
    /// # Errors
    ///
    /// Fails if the next token is none of `keywords`.
    pub fn quotable_one_of(&mut self, keywords: &[&str]) -> Result<usize> {
        let Some(position) = self.position_among(keywords) else {
            return Err(self.expected_one_of(keywords));
        };
        self.advance();
        Ok(position)
    }

    /// Reads `true` or `false`.
    #[inline]
    fn true_or_false(&mut self) -> Result<bool> {
        Ok(self.one_of(&["false", "true"])? == 1)
    }

    /// Reads one of `keywords`, and returns its position. Quotes around it give a warning.
    ///
    /// # Errors
    ///
    /// Fails if the next token is none of `keywords`.
    pub fn one_of(&mut self, keywords: &[&str]) -> Result<usize> {
        if self.is_at_string() && self.is_at_one_of(keywords) {
            self.warn(self.error("this keyword takes no quotes"));
        }
        self.quotable_one_of(keywords)
    }

    #[cold]
    #[inline(never)]
    fn expected_one_of(&self, tokens: &[&str]) -> Diagnostic {
        let quoted: Vec<_> = tokens.iter().map(|token| format!("'{token}'")).collect();
        let prefix = if tokens.len() > 1 { "one of " } else { "" };
        let error = self.expected(format_args!("{prefix}{}", quoted.join(", ")));
        let is_at_word = self.token.kind == Kind::Word;
        let words = tokens
            .iter()
            .filter(|token| is_at_word && is_word(token.as_bytes()));
        error.suggest(&lossy(self.text()), words)
    }

    /// Reads the content of the next token, whose opening quote follows `prefix` other bytes.
    #[inline]
    fn quoted(&mut self, prefix: usize) -> Result<Cow<'s, [u8]>> {
        let start = self.token.start + prefix + 1;
        let may_have_escape = self.token.may_have_escape;
        let text = self.bump();
        let content = &text[prefix + 1..text.len() - 1];
        if !may_have_escape {
            return Ok(content.into());
        }
        unescape(content).map(Cow::Owned).map_err(|at| {
            let error = Diagnostic::error(Location::at(start + at), "unknown escape in a string");
            error.help(r#"the escapes are \\, \", \n, \t, and a backslash with two hex digits"#)
        })
    }

    #[inline]
    fn string_bytes(&mut self) -> Result<Cow<'s, [u8]>> {
        if self.token.kind == Kind::String {
            self.quoted(0)
        } else {
            Err(self.expected("a string"))
        }
    }

    /// Reads `"text"`.
    ///
    /// # Errors
    ///
    /// Fails if no string comes next, or if the string has an unknown escape.
    pub fn string(&mut self) -> Result<Name> {
        self.string_bytes().map(Name::new)
    }

    /// Reads a bare word or a string.
    ///
    /// # Errors
    ///
    /// Fails if neither a word nor a valid string comes next.
    pub fn key(&mut self) -> Result<Name> {
        if self.token.kind == Kind::String {
            self.string()
        } else {
            self.take(Kind::Word, "a name").map(Name::new)
        }
    }

    /// Whether `@name` comes next.
    pub fn is_at_symbol(&self) -> bool {
        self.token.kind == Kind::Symbol
    }

    /// Whether a string comes next.
    pub fn is_at_string(&self) -> bool {
        self.token.kind == Kind::String
    }

    /// Reads `@name` or `@"name"`.
    ///
    /// # Errors
    ///
    /// Fails if no symbol comes next, or if its name has an unknown escape.
    pub fn symbol_name(&mut self) -> Result<Name> {
        if self.is_at_symbol() && self.text().starts_with(b"@\"") {
            return self.quoted(1).map(Name::new);
        }
        let text = self.take(Kind::Symbol, "a symbol such as @name")?;
        Ok(Name::new(&text[1..]))
    }
}

fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
