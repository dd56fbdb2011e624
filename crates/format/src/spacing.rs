//! MLIR's rules for where an assembly format prints a space.

/// The kind of element that was printed last, which decides whether the next one gets a space.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spacing {
    AfterWord,
    AfterPunctuation,
    /// After an opening bracket or an empty literal, where no element gets a space.
    Glued,
}

impl Spacing {
    /// Returns the state after the literal `token`.
    pub(crate) fn after(token: &str) -> Self {
        match token {
            "<" | "(" | "{" | "[" => Self::Glued,
            _ if is_keyword(token) => Self::AfterWord,
            _ => Self::AfterPunctuation,
        }
    }

    /// Whether a space is printed before the literal `token`.
    pub(crate) fn has_space_before(self, token: &str) -> bool {
        match self {
            Self::AfterWord => !"<>(){}[],".contains(token),
            Self::AfterPunctuation => !">)}],".contains(token),
            Self::Glued => false,
        }
    }
}

pub(crate) fn is_keyword(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c))
}

pub(crate) fn is_punctuation(text: &str) -> bool {
    text == "->" || (text.len() == 1 && "()[]{}<>,:=?+-*|".contains(text))
}
