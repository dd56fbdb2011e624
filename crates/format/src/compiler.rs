//! Compiles an assembly format to the elements that the parser and printer step through.
//!
//! Spaces are decided here, by MLIR's rules, so that the printer only copies text.

use pest::Parser;
use pest::error::{InputLocation, LineColLocation};
use pest::iterators::Pair;

use crate::spacing::{Spacing, is_keyword, is_punctuation};
use crate::{
    Anchor, Argument, Arity, Brackets, Element, Error, Field, Fields, Format, Inferred, Kind, infer,
};
use grammar::{Grammar, Rule};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "format.pest"]
    pub(super) struct Grammar;
}

/// An error is only a message. The compiler keeps track of its place.
type Result<T> = std::result::Result<T, String>;

/// How many characters of the format a syntax error quotes.
const EXCERPT_LENGTH: usize = 24;

/// Compiles the format `text` of an op that has the fields `op`.
///
/// # Errors
///
/// If the format is malformed, or does not suit the fields.
pub fn compile(op: &Fields, text: &str) -> std::result::Result<Format, Error> {
    let mut parsed = Grammar::parse(Rule::format, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let message = describe_syntax_error(error);
        Error { message, offset }
    })?;
    let mut compiler = Compiler {
        op,
        spacing: Spacing::AfterWord,
        used: Vec::new(),
        typed_slots: Vec::new(),
        offset: 0,
    };
    let pairs = parsed.next().into_iter().flat_map(Pair::into_inner);
    compiler.compile_format(pairs).map_err(|message| Error {
        message,
        offset: compiler.offset,
    })
}

/// Returns the slots whose types the format `text` writes, or `None` if it cannot be read.
pub fn written_slots(op: &Fields, text: &str) -> Option<Vec<u8>> {
    let pairs = Grammar::parse(Rule::format, text).ok()?.flatten();
    let mut slots = Vec::new();
    for directive in pairs.filter(|pair| pair.as_rule() == Rule::directive) {
        let mut parts = directive.into_inner();
        if !matches!(
            parts.next()?.as_str(),
            "type" | "functional-type" | "carried"
        ) {
            continue;
        }
        for parameter in parts {
            let name = parameter.into_inner().as_str();
            if let Some(field) = op.values().find(|field| field.name == name) {
                slots.push(op.slot(field));
            }
        }
    }
    Some(slots)
}

fn describe_syntax_error(error: pest::error::Error<Rule>) -> String {
    let (LineColLocation::Pos((_, column)) | LineColLocation::Span((_, column), _)) =
        error.line_col;
    let rest: String = error
        .line()
        .chars()
        .skip(column - 1)
        .take(EXCERPT_LENGTH)
        .collect();
    if rest.is_empty() {
        return "this format ends too early; a group is written `( ... $field^ ... )?`".into();
    }
    format!(
        "this format cannot be read from `{rest}` on; literals go in backticks, and fields after `$`"
    )
}

/// The thing that a `$name` refers to.
enum Variable<'a> {
    Field(&'a Field),
    Argument(RegionArgument<'a>),
}

struct RegionArgument<'a> {
    region: &'a Field,
    /// The position among the region's declared arguments.
    index: u8,
    argument: &'a Argument,
}

/// Walks a format from left to right. A method that takes `out` appends elements to it.
struct Compiler<'a> {
    op: &'a Fields,
    spacing: Spacing,
    /// The names of the variables that have appeared so far, and `attr-dict` once it has.
    used: Vec<String>,
    /// The slots whose types have appeared so far.
    typed_slots: Vec<u8>,
    /// Where the element that is being compiled starts.
    offset: usize,
}

impl<'a> Compiler<'a> {
    fn compile_format<'t>(
        &mut self,
        pairs: impl Iterator<Item = Pair<'t, Rule>>,
    ) -> Result<Format> {
        let mut elements = Vec::new();
        for pair in pairs {
            self.element(pair, &mut elements)?;
        }

        self.offset = 0;
        self.check_complete()?;
        Ok(Format {
            elements,
            types: self.type_rules()?,
            shown_properties: self.shown_properties(),
        })
    }

    /// Returns, for each slot, the rule by which the parser finds its type.
    fn type_rules(&self) -> Result<Vec<Inferred>> {
        let mut rules = Vec::new();
        for (field, rule) in self.op.values().zip(infer(self.op, &self.typed_slots)) {
            let Some(rule) = rule else {
                let name = &field.name;
                return Err(format!(
                    "the type of `{name}` is unknown: add `type(${name})`, or give the field \
                     `#[same_type(...)]`"
                ));
            };
            rules.push(rule);
        }
        Ok(rules)
    }

    /// Returns a mask of the properties that the format names, which `attr-dict` leaves out.
    fn shown_properties(&self) -> u64 {
        let mut mask = 0;
        for field in self.op.of_kind(Kind::Property) {
            if self.is_used(&field.name) {
                mask |= 1 << field.index;
            }
        }
        mask
    }

    fn is_used(&self, name: &str) -> bool {
        self.used.iter().any(|used| used == name)
    }

    /// Checks that the format has every operand, region and successor, and `attr-dict`.
    fn check_complete(&self) -> Result<()> {
        for field in &self.op.0 {
            let noun = match field.kind {
                Kind::Operand => "operand",
                Kind::Region => "region",
                Kind::Successor => "successor",
                Kind::Result | Kind::Property => continue,
            };
            if !self.is_used(&field.name) {
                let name = &field.name;
                return Err(format!(
                    "this format forgets the {noun} `{name}`: add `${name}`"
                ));
            }
        }
        if !self.used.iter().any(|name| name == "attr-dict") {
            return Err(
                "this format needs `attr-dict`, or attributes would be lost in print".into(),
            );
        }
        Ok(())
    }

    fn element(&mut self, pair: Pair<Rule>, out: &mut Vec<Element>) -> Result<()> {
        self.offset = pair.as_span().start();
        let element = match pair.as_rule() {
            Rule::literal => return self.literal(pair.into_inner().as_str(), out),
            Rule::group => self.group(pair)?,
            Rule::attributes => {
                self.mark_used("attr-dict")?;
                self.spacing = Spacing::AfterWord;
                let keyword = pair.as_str().ends_with("keyword");
                Element::Attributes { keyword }
            }
            Rule::directive => self.directive(pair, out)?,
            Rule::variable => match self.variable(pair.into_inner().as_str(), out)? {
                Some(element) => element,
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        out.push(element);
        Ok(())
    }

    /// Compiles a literal of the format, and updates the spacing. An empty literal only suppresses
    /// the next space.
    fn literal(&mut self, text: &str, out: &mut Vec<Element>) -> Result<()> {
        match text {
            "" => self.spacing = Spacing::Glued,
            " " => {
                out.push(Element::Space);
                self.spacing = Spacing::Glued;
            }
            "\n" | "\\n" => out.push(Element::Newline),
            _ if is_keyword(text) || is_punctuation(text) => {
                let printed = if self.spacing.has_space_before(text) {
                    format!(" {text}")
                } else {
                    text.into()
                };
                out.push(Element::Literal {
                    token: text.into(),
                    printed,
                });
                self.spacing = Spacing::after(text);
            }
            _ => {
                return Err(format!(
                    "`{text}` is not one token: a literal is a keyword or a punctuation mark"
                ));
            }
        }
        Ok(())
    }

    /// Adds the space before a variable or a directive, unless it is glued to the last element.
    fn leading_space(&mut self, out: &mut Vec<Element>) {
        if self.spacing != Spacing::Glued {
            out.push(Element::Space);
        }
        self.spacing = Spacing::AfterWord;
    }

    fn mark_used(&mut self, name: &str) -> Result<()> {
        if self.used.iter().any(|used| used == name) {
            return Err(format!("`{name}` appears twice in this format"));
        }
        self.used.push(name.into());
        Ok(())
    }

    /// Returns the op's fields and then the arguments of its regions, with their names.
    fn variables(&self) -> Vec<(String, Variable<'a>)> {
        let mut variables = Vec::new();
        for field in &self.op.0 {
            variables.push((field.name.clone(), Variable::Field(field)));
        }
        for region in &self.op.0 {
            for (argument, index) in region.arguments.iter().zip(0..) {
                let variable = Variable::Argument(RegionArgument {
                    region,
                    index,
                    argument,
                });
                variables.push((argument.name.clone(), variable));
            }
        }
        variables
    }

    fn look_up(&self, name: &str) -> Result<Variable<'a>> {
        let closest = self
            .variables()
            .into_iter()
            .min_by_key(|(known, _)| strsim::damerau_levenshtein(known, name));
        match closest {
            Some((known, variable)) if known == name => Ok(variable),
            Some((known, _)) => Err(format!(
                "this op has no field `{name}`; did you mean `${known}`?"
            )),
            None => Err(format!("this op has no field `{name}`")),
        }
    }

    /// Returns the element for `$name`. A flag has none, because it only anchors a group.
    fn variable(&mut self, name: &str, out: &mut Vec<Element>) -> Result<Option<Element>> {
        let variable = self.look_up(name)?;
        self.mark_used(name)?;
        let field = match variable {
            Variable::Field(field) if field.arity == Arity::Flag => return Ok(None),
            Variable::Field(field) => field,
            Variable::Argument(RegionArgument { region, index, .. }) => {
                self.leading_space(out);
                let region = self.index_of_later_region(region)?;
                return Ok(Some(Element::Arguments {
                    region,
                    field: index,
                }));
            }
        };

        self.leading_space(out);
        let index = field.index;
        let element = match field.kind {
            Kind::Operand => Element::Operands(index),
            Kind::Property => Element::Property(index),
            Kind::Successor => Element::Successors(index),
            Kind::Region => {
                let is_bound = self.check_bound_arguments(field)?;
                Element::Regions {
                    field: index,
                    has_bound_arguments: is_bound,
                }
            }
            Kind::Result => {
                return Err(format!(
                    "`{name}` is a result: only its type is written, as `type(${name})`"
                ));
            }
        };
        Ok(Some(element))
    }

    /// Returns the index of a region whose argument is being named. The region must not have
    /// appeared yet.
    fn index_of_later_region(&self, region: &Field) -> Result<u8> {
        if self.is_used(&region.name) {
            let name = &region.name;
            return Err(format!("the arguments of `{name}` must be named before it"));
        }
        Ok(region.index)
    }

    /// Returns whether the format names the arguments of `region`. A format that names one must
    /// name them all, and must give their types before the region.
    fn check_bound_arguments(&self, region: &Field) -> Result<bool> {
        let arguments = &region.arguments;
        if !arguments
            .iter()
            .any(|argument| self.is_used(&argument.name))
        {
            return Ok(false);
        }

        let known = infer(self.op, &self.typed_slots);
        let region = &region.name;
        for argument in arguments {
            let name = &argument.name;
            if !self.is_used(&argument.name) {
                return Err(format!(
                    "this format names some arguments of `{region}`, but not `{name}`"
                ));
            }
            if let Some(source) = argument.rule.as_ref().map(crate::Rule::source)
                && let Some(field) = self.op.named(source)
                && field.is_value()
                && known[usize::from(self.op.slot(field))].is_none()
            {
                return Err(format!(
                    "`type(${source})` must come before `${region}`, to give `{name}` its type"
                ));
            }
        }
        Ok(true)
    }

    /// Returns the field `name`, which must be of one of `kinds`. `noun` describes those kinds in
    /// the error.
    fn field(&self, name: &str, kinds: &[Kind], noun: &str) -> Result<&'a Field> {
        match self.look_up(name)? {
            Variable::Field(field) if kinds.contains(&field.kind) => Ok(field),
            _ => Err(format!("`{name}` is not {noun}")),
        }
    }

    /// Records that the type of the field `name` is written, and returns the field's slot.
    fn use_type(&mut self, name: &str) -> Result<u8> {
        let kinds = [Kind::Operand, Kind::Result];
        let field = self.field(name, &kinds, "an operand or a result")?;
        let slot = self.op.slot(field);
        self.typed_slots.push(slot);
        Ok(slot)
    }

    /// Records that the field `name` is written, and returns its index.
    fn use_field(&mut self, name: &str, kind: Kind, noun: &str) -> Result<u8> {
        let field = self.field(name, &[kind], noun)?;
        self.mark_used(name)?;
        Ok(field.index)
    }

    /// Compiles a directive such as `type($a)`, and returns its element. Only the space before the
    /// directive is pushed to `out`.
    fn directive(&mut self, pair: Pair<Rule>, out: &mut Vec<Element>) -> Result<Element> {
        let mut parts = pair.into_inner();
        let name = parts.next().map_or("", |name| name.as_str());
        let parameters: Vec<_> = parts
            .map(|parameter| parameter.into_inner().as_str())
            .collect();

        // `carried` may print nothing, so it prints its own space.
        if name == "carried" {
            self.spacing = Spacing::AfterWord;
        } else {
            self.leading_space(out);
        }

        match (name, parameters.as_slice()) {
            ("type", [field]) => {
                let slot = self.use_type(field)?;
                Ok(Element::Types(slot))
            }
            ("functional-type", [inputs @ .., outputs]) if !inputs.is_empty() => {
                self.functional_type(inputs, outputs)
            }
            ("carried", [state, inits]) => self.carried(state, inits),
            ("dynamic_list", [values, constants]) => {
                self.dynamic_list(values, constants, Brackets::Square)
            }
            ("dynamic_list", [values, constants, "("]) => {
                self.dynamic_list(values, constants, Brackets::Round)
            }
            _ => Err(format!(
                "`{name}` with these parameters is no directive; there are `type($a)`, \
                 `functional-type($a, $b)`, `carried($state, $inits)` and \
                 `dynamic_list($values, $constants)`"
            )),
        }
    }

    /// Compiles `functional-type($inputs, ..., $outputs)`.
    fn functional_type(&mut self, inputs: &[&str], outputs: &str) -> Result<Element> {
        let mut slots = Vec::new();
        for (position, &input) in inputs.iter().enumerate() {
            slots.push(self.use_type(input)?);
            let is_one = |field: &Field| field.name == input && field.arity == Arity::One;
            if position + 1 < inputs.len() && !self.op.values().any(is_one) {
                return Err(format!(
                    "`{input}` must be one value, since other inputs follow it"
                ));
            }
        }
        let outputs = self.use_type(outputs)?;
        Ok(Element::FunctionalType {
            inputs: slots,
            outputs,
        })
    }

    /// Compiles `carried($state, $inits)`.
    fn carried(&mut self, state: &str, inits: &str) -> Result<Element> {
        let Variable::Argument(state_list) = self.look_up(state)? else {
            return Err(format!("`{state}` is not a region's argument"));
        };
        if !matches!(&state_list.argument.rule, Some(crate::Rule::SameEach(source)) if source == inits)
        {
            return Err(format!("`{state}` must be declared as `types_of({inits})`"));
        }

        self.mark_used(state)?;
        self.use_type(inits)?;
        let region = self.index_of_later_region(state_list.region)?;
        let index = state_list.index;
        let inits = self.use_field(inits, Kind::Operand, "an operand")?;
        Ok(Element::Carried {
            region,
            field: index,
            inits,
        })
    }

    /// Compiles `dynamic_list($values, $constants)`.
    fn dynamic_list(
        &mut self,
        values: &str,
        constants: &str,
        brackets: Brackets,
    ) -> Result<Element> {
        let values = self.use_field(values, Kind::Operand, "an operand")?;
        let constants = self.use_field(constants, Kind::Property, "a property")?;
        Ok(Element::DynamicList {
            values,
            constants,
            brackets,
        })
    }

    /// Compiles an optional group: `( ... $field^ ... )?`.
    fn group(&mut self, pair: Pair<Rule>) -> Result<Element> {
        let mut elements = Vec::new();
        let mut anchor = None;
        let mut previous = None;
        for part in pair.into_inner() {
            if part.as_rule() == Rule::anchor {
                let name = previous.take().and_then(first_variable);
                let name = name.ok_or("`^` follows a field or its `type(...)`")?;
                anchor = Some(self.anchor(name)?);
            } else {
                previous = Some(part.clone());
                self.element(part, &mut elements)?;
            }
        }

        let anchor = anchor.ok_or(
            "an optional group needs `^` after the field that decides whether it is printed",
        )?;
        Ok(Element::Optional { anchor, elements })
    }

    /// Returns the anchor for the field `name`, whose presence decides whether a group is printed.
    fn anchor(&self, name: &str) -> Result<Anchor> {
        let kinds = [Kind::Operand, Kind::Result, Kind::Property, Kind::Region];
        let field = self.field(name, &kinds, "an operand, a result, a property or a region")?;
        let index = field.index;
        match field.kind {
            Kind::Region => Ok(Anchor::Region(index)),
            _ if field.is_required() => Err(format!(
                "`{name}` is always there, so it cannot decide an optional group"
            )),
            Kind::Property if field.arity == Arity::Flag => Ok(Anchor::Flag(index)),
            Kind::Property => Ok(Anchor::Property(index)),
            _ => {
                let slot = self.op.slot(field);
                Ok(Anchor::Values(slot))
            }
        }
    }
}

/// Returns the name of the first variable inside `element`.
fn first_variable(element: Pair<'_, Rule>) -> Option<&str> {
    let mut descendants = element.into_inner().flatten();
    let name = descendants.find(|pair| pair.as_rule() == Rule::name)?;
    Some(name.as_str())
}
