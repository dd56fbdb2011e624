//! Compiles an assembly format to the elements that the parser and printer step through.
//!
//! Spaces are decided here, by MLIR's rules, so that the printer only copies text.

use pest::Parser;
use pest::error::LineColLocation;
use pest::iterators::Pair;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, LitStr};

use super::definition::{Argument, ArgumentType, Arity, Definition, Field, Kind};
use super::inference::infer;
use grammar::{Grammar, Rule};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "op/format.pest"]
    pub(super) struct Grammar;
}

type Result<T> = std::result::Result<T, String>;

pub(super) fn compile(op: &Definition, text: &LitStr) -> syn::Result<TokenStream> {
    let mut compiler = Compiler {
        op,
        spacing: Spacing::AfterWord,
        used: Vec::new(),
        typed: Vec::new(),
    };
    compiler
        .format(&text.value())
        .map_err(|message| Error::new(text.span(), message))
}

#[derive(Clone, Copy, PartialEq)]
enum Spacing {
    AfterWord,
    AfterPunctuation,
    /// After an opening bracket or an empty literal: nothing gets a space.
    Glued,
}

enum Variable<'a> {
    Field(&'a Field),
    Argument {
        region: &'a Field,
        index: u8,
        argument: &'a Argument,
    },
}

struct Compiler<'a> {
    op: &'a Definition,
    spacing: Spacing,
    /// The variables and `attr-dict`, as they have appeared.
    used: Vec<String>,
    /// The slots whose types have appeared.
    typed: Vec<u8>,
}

impl<'a> Compiler<'a> {
    fn format(&mut self, text: &str) -> Result<TokenStream> {
        let mut parsed = Grammar::parse(Rule::format, text).map_err(|error| {
            let (LineColLocation::Pos((_, column)) | LineColLocation::Span((_, column), _)) = error.line_col;
            let rest: String = error.line().chars().skip(column - 1).take(24).collect();
            match &*rest {
                "" => "this format ends too early; a group is written `( ... $field^ ... )?`".into(),
                _ => format!(
                    "this format cannot be read from `{rest}` on; literals go in backticks, and fields after `$`"
                ),
            }
        })?;
        let mut elements = Vec::new();
        for pair in parsed.next().into_iter().flat_map(Pair::into_inner) {
            self.element(pair, &mut elements)?;
        }
        self.check_complete()?;
        let types = self.op.values().zip(infer(self.op, &self.typed)).map(|(field, rule)| {
            rule.ok_or_else(|| {
                let name = field.ident.unraw();
                format!("the type of `{name}` is unknown: add `type(${name})`, or give the field `#[same_type(...)]`")
            })
        });
        let types = types.collect::<Result<Vec<_>>>()?;
        let shown = self
            .op
            .of_kind(Kind::Property)
            .filter(|field| self.has_used(field));
        let shown = shown.fold(0u64, |mask, field| mask | 1 << self.op.index(field));
        Ok(quote! {
            __schema::Format { text: #text, elements: &[#(#elements),*], types: &[#(#types),*], shown_properties: #shown }
        })
    }

    fn has_used(&self, field: &Field) -> bool {
        self.used.iter().any(|name| field.ident.unraw() == name)
    }

    fn check_complete(&self) -> Result<()> {
        for field in &self.op.fields {
            let noun = match field.kind {
                Kind::Operand => "operand",
                Kind::Region => "region",
                Kind::Successor => "successor",
                Kind::Result | Kind::Property => continue,
            };
            if !self.has_used(field) {
                return Err(format!(
                    "this format forgets the {noun} `{0}`: add `${0}`",
                    field.ident.unraw()
                ));
            }
        }
        match self.used.iter().any(|name| name == "attr-dict") {
            true => Ok(()),
            false => {
                Err("this format needs `attr-dict`, or attributes would be lost in print".into())
            }
        }
    }

    fn element(&mut self, pair: Pair<Rule>, out: &mut Vec<TokenStream>) -> Result<()> {
        let element = match pair.as_rule() {
            Rule::literal => return self.literal(pair.into_inner().as_str(), out),
            Rule::group => self.group(pair)?,
            Rule::attributes => {
                self.mark_used("attr-dict")?;
                self.spacing = Spacing::AfterWord;
                let keyword = pair.as_str().ends_with("keyword");
                quote!(Attributes { keyword: #keyword })
            }
            Rule::directive => self.directive(pair, out)?,
            Rule::variable => match self.variable(pair.into_inner().as_str(), out)? {
                Some(element) => element,
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        out.push(quote!(__schema::Element::#element));
        Ok(())
    }

    fn literal(&mut self, text: &str, out: &mut Vec<TokenStream>) -> Result<()> {
        let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
        match text {
            "" => self.spacing = Spacing::Glued,
            " " => {
                out.push(quote!(__schema::Element::Space));
                self.spacing = Spacing::Glued;
            }
            "\n" | "\\n" => out.push(quote!(__schema::Element::Newline)),
            _ if is_word
                || text == "->"
                || text.len() == 1 && "()[]{}<>,:=?+-*|".contains(text) =>
            {
                let hugging = if self.spacing == Spacing::AfterWord {
                    "<>(){}[],"
                } else {
                    ">)}],"
                };
                let is_spaced = self.spacing != Spacing::Glued && !hugging.contains(text);
                let printed = if is_spaced {
                    format!(" {text}")
                } else {
                    text.into()
                };
                out.push(quote!(__schema::Element::Literal { token: #text, printed: #printed }));
                self.spacing = match text {
                    "<" | "(" | "{" | "[" => Spacing::Glued,
                    _ if is_word => Spacing::AfterWord,
                    _ => Spacing::AfterPunctuation,
                };
            }
            _ => {
                return Err(format!(
                    "`{text}` is not one token: a literal is a keyword or a punctuation mark"
                ));
            }
        }
        Ok(())
    }

    fn space(&mut self, out: &mut Vec<TokenStream>) {
        if std::mem::replace(&mut self.spacing, Spacing::AfterWord) != Spacing::Glued {
            out.push(quote!(__schema::Element::Space));
        }
    }

    fn mark_used(&mut self, name: &str) -> Result<()> {
        if self.used.iter().any(|used| used == name) {
            return Err(format!("`{name}` appears twice in this format"));
        }
        self.used.push(name.into());
        Ok(())
    }

    fn look_up(&self, name: &str) -> Result<Variable<'a>> {
        let arguments = self.op.fields.iter().flat_map(|region| {
            let each = region.arguments.iter().flatten().zip(0..);
            each.map(move |(argument, index)| {
                (
                    &argument.ident,
                    Variable::Argument {
                        region,
                        index,
                        argument,
                    },
                )
            })
        });
        let fields = self
            .op
            .fields
            .iter()
            .map(|field| (&field.ident, Variable::Field(field)));
        let all = fields
            .chain(arguments)
            .map(|(ident, variable)| (ident.unraw().to_string(), variable));
        match all.min_by_key(|(known, _)| strsim::damerau_levenshtein(known, name)) {
            Some((known, variable)) if known == name => Ok(variable),
            Some((known, _)) => Err(format!(
                "this op has no field `{name}`; did you mean `${known}`?"
            )),
            None => Err(format!("this op has no field `{name}`")),
        }
    }

    fn variable(&mut self, name: &str, out: &mut Vec<TokenStream>) -> Result<Option<TokenStream>> {
        let variable = self.look_up(name)?;
        self.mark_used(name)?;
        let field = match variable {
            Variable::Field(field) if field.arity == Arity::Flag => return Ok(None),
            Variable::Field(field) => field,
            Variable::Argument { region, index, .. } => {
                self.space(out);
                let region = self.bound_region(region)?;
                return Ok(Some(quote!(Arguments { region: #region, field: #index })));
            }
        };
        self.space(out);
        let index = self.op.index(field);
        Ok(Some(match field.kind {
            Kind::Operand => quote!(Operands(#index)),
            Kind::Property => quote!(Property(#index)),
            Kind::Successor => quote!(Successors(#index)),
            Kind::Region => {
                let is_bound = self.check_bound_arguments(field)?;
                quote!(Regions { field: #index, has_bound_arguments: #is_bound })
            }
            Kind::Result => {
                return Err(format!(
                    "`{name}` is a result: only its type is written, as `type(${name})`"
                ));
            }
        }))
    }

    fn bound_region(&self, region: &Field) -> Result<u8> {
        match self.has_used(region) {
            true => Err(format!(
                "the arguments of `{}` must be named before it",
                region.name
            )),
            false => Ok(self.op.index(region)),
        }
    }

    /// Whether the format names the arguments of `region`. It then names all, and their types are known by now.
    fn check_bound_arguments(&self, region: &Field) -> Result<bool> {
        let arguments = region.arguments.as_deref().unwrap_or_default();
        let is_bound =
            |argument: &Argument| self.used.iter().any(|name| argument.ident.unraw() == name);
        if !arguments.iter().any(is_bound) {
            return Ok(false);
        }
        let known = infer(self.op, &self.typed);
        for argument in arguments {
            let name = argument.ident.unraw();
            if !is_bound(argument) {
                return Err(format!(
                    "this format names some arguments of `{}`, but not `{name}`",
                    region.name
                ));
            }
            if let ArgumentType::Of(source) | ArgumentType::EachOf(source) = &argument.ty
                && self
                    .op
                    .typed(source)
                    .is_ok_and(|field| known[usize::from(self.op.slot(field))].is_none())
            {
                return Err(format!(
                    "`type(${source})` must come before `${}`, to give `{name}` its type",
                    region.name
                ));
            }
        }
        Ok(true)
    }

    fn field(&self, name: &str, kinds: &[Kind], noun: &str) -> Result<&'a Field> {
        match self.look_up(name)? {
            Variable::Field(field) if kinds.contains(&field.kind) => Ok(field),
            _ => Err(format!("`{name}` is not {noun}")),
        }
    }

    fn typed_slot(&mut self, name: &str) -> Result<u8> {
        let slot = self.op.slot(self.field(
            name,
            &[Kind::Operand, Kind::Result],
            "an operand or a result",
        )?);
        self.typed.push(slot);
        Ok(slot)
    }

    fn used_index(&mut self, name: &str, kind: Kind, noun: &str) -> Result<u8> {
        let field = self.field(name, &[kind], noun)?;
        self.mark_used(name)?;
        Ok(self.op.index(field))
    }

    fn directive(&mut self, pair: Pair<Rule>, out: &mut Vec<TokenStream>) -> Result<TokenStream> {
        let mut parts = pair.into_inner();
        let name = parts.next().map_or("", |name| name.as_str());
        let parameters: Vec<_> = parts
            .map(|parameter| parameter.into_inner().as_str())
            .collect();
        if name == "carried" {
            self.spacing = Spacing::AfterWord;
        } else {
            self.space(out);
        }
        Ok(match (name, parameters.as_slice()) {
            ("type", [field]) => self.typed_slot(field).map(|slot| quote!(Types(#slot)))?,
            ("functional-type", [inputs, outputs]) => {
                let inputs = self.typed_slot(inputs)?;
                let outputs = self.typed_slot(outputs)?;
                quote!(FunctionalType { inputs: #inputs, outputs: #outputs })
            }
            ("carried", [state, inits]) => {
                let Variable::Argument {
                    region,
                    index,
                    argument,
                } = self.look_up(state)?
                else {
                    return Err(format!("`{state}` is not a region's argument"));
                };
                if !matches!(&argument.ty, ArgumentType::EachOf(source) if source.unraw() == inits)
                {
                    return Err(format!("`{state}` must be declared as `types_of({inits})`"));
                }
                self.mark_used(state)?;
                self.typed_slot(inits)?;
                let region = self.bound_region(region)?;
                let inits = self.used_index(inits, Kind::Operand, "an operand")?;
                quote!(Carried { region: #region, field: #index, inits: #inits })
            }
            ("dynamic_list", [values, constants, bracket @ ..])
                if matches!(bracket, [] | ["("]) =>
            {
                let values = self.used_index(values, Kind::Operand, "an operand")?;
                let constants = self.used_index(constants, Kind::Property, "a property")?;
                let brackets = if bracket.is_empty() {
                    quote!(Square)
                } else {
                    quote!(Round)
                };
                quote!(DynamicList { values: #values, constants: #constants, brackets: ::hir_core::Brackets::#brackets })
            }
            _ => {
                return Err(format!(
                    "`{name}` with these parameters is no directive; there are `type($a)`, `functional-type($a, $b)`, \
                     `carried($state, $inits)` and `dynamic_list($values, $constants)`"
                ));
            }
        })
    }

    fn group(&mut self, pair: Pair<Rule>) -> Result<TokenStream> {
        let mut elements = Vec::new();
        let mut anchor = None;
        let mut previous = None::<Pair<Rule>>;
        for part in pair.into_inner() {
            if part.as_rule() == Rule::anchor {
                let name = previous
                    .take()
                    .and_then(|p| p.into_inner().flatten().find(|p| p.as_rule() == Rule::name));
                anchor = Some(
                    self.anchor(
                        name.ok_or("`^` follows a field or its `type(...)`")?
                            .as_str(),
                    )?,
                );
            } else {
                previous = Some(part.clone());
                self.element(part, &mut elements)?;
            }
        }
        let anchor = anchor.ok_or(
            "an optional group needs `^` after the field that decides whether it is printed",
        )?;
        Ok(quote!(Optional { anchor: __schema::Anchor::#anchor, elements: &[#(#elements),*] }))
    }

    fn anchor(&self, name: &str) -> Result<TokenStream> {
        let kinds = [Kind::Operand, Kind::Result, Kind::Property, Kind::Region];
        let field = self.field(name, &kinds, "an operand, a result, a property or a region")?;
        let index = self.op.index(field);
        match field.kind {
            Kind::Region => Ok(quote!(Region(#index))),
            _ if field.arity == Arity::One && field.default.is_none() => Err(format!(
                "`{name}` is always there, so it cannot decide an optional group"
            )),
            Kind::Property if field.arity == Arity::Flag => Ok(quote!(Flag(#index))),
            Kind::Property => Ok(quote!(Property(#index))),
            _ => {
                let slot = self.op.slot(field);
                Ok(quote!(Values(#slot)))
            }
        }
    }
}
