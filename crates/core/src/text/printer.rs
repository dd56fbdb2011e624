//! The printer. Its output is that of `mlir-opt`, apart from the differences that the manual lists.
//!
//! A file with affine maps or locations is printed twice. The first, *silent* round discards its
//! text, and only learns which of them appear and in what order. The second round prints an alias
//! for each.
//!
//! An *arena* is the `Ir` of one function or module.

mod affine;
mod alias_uses;
mod aliases;
mod attributes;
mod elements;
mod file;
mod float;
mod format;
mod generic;
mod kept_names;
mod locations;
mod names;
mod numbering;
mod operation;
mod parallel;
mod region;
mod resources;
mod spellings;
mod types;
mod values;

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

pub use file::{LocatedText, OpStart, print};
use hashbrown::HashMap;

use super::lexer::is_word;
use crate::affine::AffineExpr;
use crate::{Attr, Ir, Name, Type};

/// How to print.
#[derive(Clone, Debug, Default)]
pub struct PrintOptions {
    /// Use the generic form for every op.
    pub generic: bool,
    /// Print the location of every op and argument.
    pub debug_info: bool,
    /// Use no aliases, and leave out the file's resources.
    pub local_scope: bool,
    /// Leave out the content of attributes with more elements than this.
    pub elide_elements_above: Option<u64>,
    /// Print attributes with more elements than this as a hex string. The default is 100.
    pub hex_elements_above: Option<u64>,
    /// Leave out the resources whose text is longer than this.
    pub elide_resources_above: Option<u64>,
    /// Use no number twice in the names of values, as the generic form does.
    pub unique_numbers: bool,
    /// Name a value after the name in its location, as in `loc("sum")`.
    pub names_from_locations: bool,
    /// Print `{...}` for each region.
    pub skip_regions: bool,
    /// If the module was [implicit](crate::Module::is_implicit) and holds one op, print only that op.
    pub omit_implicit_module: bool,
}

static DEFAULT_OPTIONS: PrintOptions = PrintOptions {
    generic: false,
    debug_info: false,
    local_scope: false,
    elide_elements_above: None,
    hex_elements_above: None,
    elide_resources_above: None,
    unique_numbers: false,
    names_from_locations: false,
    skip_regions: false,
    omit_implicit_module: false,
};

/// Text is handed to the sink in pieces of about this size.
const FLUSH_BYTES: usize = 1 << 16;

/// Writes IR text. Calls chain: `printer.text(" ").value(lhs).text(" : ").ty(ty)`.
///
/// # Panics
///
/// The methods that print values, ops or regions panic if they are called to print a lone type or
/// attribute, which belongs to no arena.
pub struct Printer<'a> {
    /// The text that has not been handed to the sink yet.
    out: Vec<u8>,
    sink: Option<&'a mut dyn Write>,
    /// The first error of the sink. Nothing is written after it.
    failure: Option<io::Error>,
    options: &'a PrintOptions,
    /// The arena that is being printed. A lone type or attribute has none.
    arena: Option<&'a Ir>,
    /// The names of the values and blocks in `arena`. The silent round needs none.
    names: Arc<names::Names>,
    /// The module's source, if locations are being printed.
    home: Option<locations::Home<'a>>,
    indent: usize,
    /// The dialect whose name is left out of an op's name here.
    default_dialect: &'static str,
    aliases: aliases::Aliases,
    /// Names the values of each function in turn.
    namer: numbering::Namer,
    spellings: spellings::Spellings,
    /// Whether large regions may be shared among threads.
    may_fork: bool,
    /// The `n` of each `distinct[n]` that has been printed.
    distinct_numbers: HashMap<Attr, usize>,
    /// The keys of the resources that have been printed, in order, with repeats.
    resources: Vec<Name>,
    /// Where each op starts in `out`, if that is being recorded.
    op_starts: Option<Vec<OpStart>>,
}

impl<'a> Printer<'a> {
    fn new(options: &'a PrintOptions) -> Self {
        Self {
            out: Vec::new(),
            sink: None,
            failure: None,
            options,
            arena: None,
            names: Arc::default(),
            home: None,
            indent: 0,
            default_dialect: "builtin",
            aliases: aliases::Aliases::Unused,
            namer: numbering::Namer::new(options),
            spellings: spellings::Spellings::default(),
            may_fork: false,
            distinct_numbers: HashMap::new(),
            resources: Vec::new(),
            op_starts: None,
        }
    }

    #[inline]
    fn flush_if_full(&mut self) {
        if self.out.len() >= FLUSH_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if let Some(sink) = &mut self.sink {
            if self.failure.is_none() {
                self.failure = sink.write_all(&self.out).err();
            }
            self.out.clear();
        } else if self.aliases.is_collecting() {
            self.out.clear();
        }
    }

    /// Prints `text` as it is.
    #[inline(always)]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    /// Prints `bytes` as they are.
    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        // A copy of a known length needs no call to `memcpy`.
        match *bytes {
            [only] => self.out.push(only),
            [first, second] => self.out.extend_from_slice(&[first, second]),
            _ => self.out.extend_from_slice(bytes),
        }
        self
    }

    /// Prints the first `length` of `bytes`. Copying the whole array and truncating is faster than
    /// copying a slice.
    #[inline(always)]
    fn prefix<const N: usize>(&mut self, bytes: &[u8; N], length: usize) -> &mut Self {
        let end = self.out.len() + length;
        self.out.extend_from_slice(bytes);
        self.out.truncate(end);
        self
    }

    /// Prints a number.
    #[inline]
    pub fn integer(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// Starts a new line at the current op's indentation.
    #[inline]
    pub fn newline(&mut self) -> &mut Self {
        const SHORT_INDENT: &[u8; 16] = b"\n               ";
        if self.indent < SHORT_INDENT.len() {
            return self.prefix(SHORT_INDENT, 1 + self.indent);
        }
        self.out.push(b'\n');
        self.out.resize(self.out.len() + self.indent, b' ');
        self
    }

    /// Prints items with commas between them.
    #[inline(always)]
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            print(self, item);
        }
        self
    }

    /// Prints bytes in quotes, with escapes for all but printable ASCII.
    pub fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.text("\"");
        if are_all_plain(bytes) {
            return self.bytes(bytes).text("\"");
        }
        for piece in bytes.split_inclusive(|&byte| !is_plain(byte)) {
            match piece {
                [plain @ .., b'\\'] => self.bytes(plain).text("\\\\"),
                [plain @ .., last] if !is_plain(*last) => {
                    self.bytes(plain).text("\\").hex(&[*last])
                }
                plain => self.bytes(plain),
            };
        }
        self.text("\"")
    }

    /// Prints `bytes` as hexadecimal digits.
    fn hex(&mut self, bytes: &[u8]) -> &mut Self {
        let start = self.out.len();
        self.out.resize(start + 2 * bytes.len(), 0);
        faster_hex::hex_encode_upper(bytes, &mut self.out[start..])
            .expect("there is room for two digits a byte");
        self
    }

    /// Prints a name bare if it is a word, and otherwise as a string.
    pub fn key(&mut self, name: Name) -> &mut Self {
        if is_word(name.bytes()) {
            self.bytes(name.bytes())
        } else {
            self.string(name.bytes())
        }
    }

    /// Prints `@name`.
    pub fn symbol_name(&mut self, name: Name) -> &mut Self {
        self.text("@").key(name)
    }

    /// Returns the text that `print` writes with the default options.
    fn spell(
        print: impl for<'p> FnOnce(&'p mut Printer<'static>) -> &'p mut Printer<'static>,
    ) -> String {
        String::from_utf8_lossy(&print(&mut Printer::new(&DEFAULT_OPTIONS)).out).into_owned()
    }
}

/// Whether `byte` needs no escape in a string. This has no branch, so that it can be vectorized.
#[inline(always)]
fn is_plain(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\')
}

fn are_all_plain(bytes: &[u8]) -> bool {
    let is_all_plain = |chunk: &[u8; 8]| chunk.iter().fold(true, |all, &byte| all & is_plain(byte));
    match bytes.last_chunk() {
        Some(last) => is_all_plain(last) && bytes.as_chunks().0.iter().all(is_all_plain),
        None => bytes.iter().copied().all(is_plain),
    }
}

/// Formats types as `(i32, f32)`, for use in a message.
pub fn type_list(types: impl IntoIterator<Item = Type>) -> String {
    Printer::spell(|printer| printer.text("(").types(types).text(")"))
}

macro_rules! display_by_printing {
    ($($ty:ty => $print:ident),*) => {$(
        impl fmt::Display for $ty {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&Printer::spell(|printer| printer.$print(*self)))
            }
        }

        impl fmt::Debug for $ty {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, formatter)
            }
        }
    )*};
}

display_by_printing!(Type => ty, Attr => attribute, AffineExpr => affine_expr, crate::number::Float => float);
