//! Translates an op's `assemblyFormat`, where that needs no C++.

use hir_format::{Arity, Kind};

use super::fields::Field;
use super::records::Record;

/// Splits a format into literals, variables, words and punctuation.
fn tokens(mut text: &str) -> Vec<&str> {
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "_-$".contains(letter);
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '`' => text[1..].find('`').map_or(text.len(), |end| end + 2),
            _ if is_in_word(first) => text
                .find(|letter| !is_in_word(letter))
                .unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        if !first.is_whitespace() {
            tokens.push(token);
        }
        text = rest;
    }
    tokens
}

/// Returns the names of the variables in a format.
pub(super) fn variables(format: &str) -> impl Iterator<Item = &str> {
    tokens(format)
        .into_iter()
        .filter_map(|token| token.strip_prefix('$'))
}

/// Returns the format of `op` as a description has it, or else the reason why there is none.
pub(super) fn translate(op: Record<'_>, fields: &[Field]) -> Result<String, String> {
    let text = op.text("assemblyFormat");
    if op.is_set("hasCustomAssemblyFormat") {
        return Err("C++ reads and prints it".into());
    }
    if text.is_empty() {
        return Err("it has only the generic form".into());
    }
    if fields.is_empty() && !(op.is_empty("arguments") && op.is_empty("results")) {
        return Err("its fields are left out".into());
    }
    if !op.is_empty("regions") {
        return Err("C++ decides how its regions are written".into());
    }

    let tokens = tokens(text);
    let mut pieces = Vec::new();
    let mut rest = &tokens[..];
    let mut previous = "";
    while let Some(&token) = rest.first() {
        let (piece, length) = element(rest, previous, fields)?;
        pieces.push(piece);
        previous = token;
        rest = &rest[length..];
    }
    let mut format = String::new();
    for piece in pieces {
        if !format.is_empty()
            && !format.ends_with('(')
            && !matches!(piece.as_str(), ")" | "?" | "^")
        {
            format.push(' ');
        }
        format += &piece;
    }
    Ok(format)
}

/// Translates the element that `tokens` start with. Returns it, and the number of its tokens.
fn element(tokens: &[&str], previous: &str, fields: &[Field]) -> Result<(String, usize), String> {
    let named = |token: &str| {
        fields
            .iter()
            .find(|field| token.strip_prefix('$') == Some(&field.name))
    };
    match *tokens {
        ["qualified", "(", "type", "(", values, ")", ")", ..] => {
            Ok((format!("type({})", only(values, fields)?), 7))
        }
        ["type", "(", values, ")", ..] => {
            let variable = only(values, fields)?;
            if named(&variable).is_some_and(|field| field.has_own_syntax) {
                return Err(format!("C++ shortens the type of {variable}"));
            }
            Ok((format!("type({variable})"), 4))
        }
        ["functional-type", "(", inputs, ",", outputs, ")", ..] => {
            let inputs = expand(inputs, fields).join(", ");
            Ok((
                format!("functional-type({inputs}, {})", only(outputs, fields)?),
                6,
            ))
        }
        ["operands", ..]
            if fields
                .iter()
                .all(|field| field.kind != Kind::Operand || field.arity == Arity::One) =>
        {
            Ok((expand("operands", fields).join(" `,` "), 1))
        }
        ["operands", ..] => Ok((only("operands", fields)?, 1)),
        [")", ":", ..] => Err("it has a group with an alternative".into()),
        [
            word @ ("custom" | "oilist" | "ref" | "qualified" | "prop-dict" | "successors"),
            ..,
        ] => Err(format!("it uses the directive `{word}`")),
        [token, ..] => {
            if let Some(field) = named(token).filter(|field| field.kind == Kind::Property) {
                let is_anchor = tokens.get(1) == Some(&"^");
                if field.has_own_syntax {
                    return Err(format!("C++ reads and prints {token}"));
                }
                if field.arity != Arity::One && !is_anchor
                    || field.arity == Arity::Flag && previous == "("
                {
                    return Err(format!("{token} may be missing where no group says so"));
                }
            }
            Ok((token.replace('\n', "\\n"), 1))
        }
        [] => Err("it ends too early".into()),
    }
}

/// Returns the variables that `operands`, `results` or one variable stands for.
fn expand(token: &str, fields: &[Field]) -> Vec<String> {
    let kind = match token {
        "operands" => Kind::Operand,
        "results" => Kind::Result,
        _ => return vec![token.into()],
    };
    let of_kind = fields.iter().filter(|field| field.kind == kind);
    of_kind.map(|field| format!("${}", field.name)).collect()
}

/// Does what [`expand`] does, where there is room for only one variable.
fn only(token: &str, fields: &[Field]) -> Result<String, String> {
    match &expand(token, fields)[..] {
        [variable] => Ok(variable.clone()),
        _ => Err(format!("`{token}` does not stand for exactly one field")),
    }
}
