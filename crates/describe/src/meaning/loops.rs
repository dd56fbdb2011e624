//! The clauses that describe a loop, and the shape that follows from them.

use hir_core::interfaces::{self, Counter, Elements, Exit, LoopShape, Step};
use hir_core::number::Predicate;
use hir_core::schema::Schema;
use hir_core::{ArgumentField, Ir, Op, OperandField, PropertyField, Result, ResultField, Value};
use hir_format::{Arity, Kind, Rule};

use super::roles::ORDERS;
use super::{Reader, expect};
use crate::op::Family;
use crate::syntax::{Part, Term, Token};

/// The clauses that make an op a loop.
pub(super) const CONTROLS: &[&str] = &[
    "counted",
    "repeated",
    "until",
    "while",
    "over_elements",
    "endless",
    "uncounted",
];

/// The clauses that add to a loop.
pub(super) const MODIFIERS: &[&str] = &[
    "carrying",
    "then",
    "final_counter",
    "tested_at_bottom",
    "independent_stages",
    "unordered",
];

/// An operand field of a terminator, without its first `skipped` values.
#[derive(Clone, Copy)]
pub(crate) struct Operands {
    op: &'static Family,
    index: u8,
    skipped: u8,
}

impl Operands {
    fn field(self) -> OperandField {
        OperandField::new(self.op.base(), self.index).after(self.skipped)
    }
}

/// A result field of the loop, or a part of it.
#[derive(Clone, Copy)]
struct Results {
    index: u8,
    part: Part,
}

impl Results {
    fn field(self, schema: &'static Schema) -> ResultField {
        let field = ResultField::new(schema, self.index);
        match self.part {
            Part::All => field,
            Part::First => field.first(),
            Part::After(count) => field.after(count),
        }
    }
}

/// One argument of a region, which has `before` arguments before it or `after` after it.
#[derive(Clone, Copy)]
pub(crate) enum Argument {
    Leading { before: usize },
    Trailing { after: usize },
}

impl Argument {
    fn value(self, arguments: hir_core::Values<'_>) -> Value {
        match self {
            Self::Leading { before } => arguments.at(before),
            Self::Trailing { after } => arguments.at(arguments.len() - 1 - after),
        }
    }
}

/// How a counter moves.
#[derive(Clone, Copy)]
pub(crate) enum Stride {
    Constant(i64),
    Operand(fn(OperandField) -> Step, u8),
}

/// [`interfaces::Control`], with an index in place of each of the loop's operand fields.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    Counted {
        counter: Argument,
        start: u8,
        bound: u8,
        step: Stride,
        runs_while: Predicate,
    },
    Repeated(u8),
    Conditional(fn(OperandField) -> Exit, Operands),
    Elements {
        container: u8,
        element: Argument,
        index: Option<Argument>,
    },
    Endless,
    Uncounted,
}

#[derive(Clone, Copy)]
struct Stage {
    region: u8,
    state: ArgumentField,
    passed: Operands,
}

/// Where a loop's carried values are.
struct Carried {
    inits: u8,
    finals: Results,
    stages: Vec<Stage>,
}

/// A loop's shape, for any op of its case.
pub(crate) struct LoopPlan {
    body: u8,
    control: Control,
    carried: Option<Carried>,
    final_counter: Option<Results>,
    /// The index of the property.
    unordered_flag: Option<u8>,
    is_tested_at_bottom: bool,
    has_independent_stages: bool,
}

impl LoopPlan {
    pub(crate) fn shape(&self, ir: &Ir, op: Op) -> LoopShape {
        let schema = op.schema(ir);
        let body = op.region(ir, self.body.into());
        let mut shape = LoopShape::new(body, self.control(schema, body.arguments(ir)));
        if let Some(Carried {
            inits,
            finals,
            stages,
        }) = &self.carried
        {
            let inits = OperandField::new(schema, *inits);
            shape = shape.carrying(
                inits,
                stages[0].state,
                stages[0].passed.field(),
                finals.field(schema),
            );
            for stage in &stages[1..] {
                shape = shape.then(
                    op.region(ir, stage.region.into()),
                    stage.state,
                    stage.passed.field(),
                );
            }
        }
        shape.final_counter = self.final_counter.map(|result| result.field(schema));
        shape.unordered_flag = self.unordered_flag.map(PropertyField::new);
        shape.is_tested_at_bottom = self.is_tested_at_bottom;
        shape.has_independent_stages = self.has_independent_stages;
        shape
    }

    fn control(
        &self,
        schema: &'static Schema,
        arguments: hir_core::Values<'_>,
    ) -> interfaces::Control {
        let operand = |index| OperandField::new(schema, index);
        match self.control {
            Control::Counted {
                counter,
                start,
                bound,
                step,
                runs_while,
            } => interfaces::Control::Counted(Counter {
                variable: counter.value(arguments),
                start: operand(start),
                bound: operand(bound),
                step: match step {
                    Stride::Constant(amount) => Step::Constant(amount),
                    Stride::Operand(step, index) => step(operand(index)),
                },
                runs_while,
            }),
            Control::Repeated(count) => interfaces::Control::Repeated(operand(count)),
            Control::Conditional(exit, condition) => {
                interfaces::Control::Conditional(exit(condition.field()))
            }
            Control::Elements {
                container,
                element,
                index,
            } => interfaces::Control::Elements(Elements {
                container: operand(container),
                element: element.value(arguments.clone()),
                index: index.map(|index| index.value(arguments)),
            }),
            Control::Endless => interfaces::Control::Endless,
            Control::Uncounted => interfaces::Control::Described,
        }
    }
}

impl Reader<'_> {
    /// Reads a clause that makes the op a loop.
    pub(super) fn loop_plan(&self, clause: &Term<'_>) -> Result<LoopPlan> {
        let (body, control) = match clause.text {
            "counted" => self.counted(clause)?,
            "repeated" => {
                let [body, count] = clause.bind(["body", "count"])?;
                (body, Control::Repeated(self.operand(count)?))
            }
            name @ ("until" | "while") => {
                let [body, condition] = clause.bind(["body", "condition"])?;
                let exit = if name == "until" {
                    Exit::When
                } else {
                    Exit::Unless
                };
                let condition = self.passed(condition, Arity::One)?;
                (body, Control::Conditional(exit, condition))
            }
            "over_elements" => {
                let [body, container, element, index] =
                    clause.bind_some(["body", "container", "element", "index"], 3)?;
                let [body, container, element] =
                    [body, container, element].map(|term| term.unwrap_or(clause));
                let control = Control::Elements {
                    container: self.operand(container)?,
                    element: self.argument(body, element)?,
                    index: index.map(|index| self.argument(body, index)).transpose()?,
                };
                (body, control)
            }
            "endless" => (clause.bind(["body"])?[0], Control::Endless),
            _ => (clause.bind(["body"])?[0], Control::Uncounted),
        };
        Ok(LoopPlan {
            body: self.field(body, Kind::Region, Arity::One)?.index,
            control,
            carried: None,
            final_counter: None,
            unordered_flag: None,
            is_tested_at_bottom: false,
            has_independent_stages: false,
        })
    }

    fn counted<'d, 't>(&self, clause: &'d Term<'t>) -> Result<(&'d Term<'t>, Control)> {
        type Move = fn(OperandField) -> Step;
        const MOVES: &[(&str, Move)] = &[
            ("add", Step::Add),
            ("subtract", Step::Subtract),
            ("either_sign", Step::EitherSign),
        ];
        let [body, counter, start, bound, step, comparison] =
            clause.bind(["body", "counter", "start", "bound", "step", "runs_while"])?;
        let runs_while = comparison.among("order", ORDERS)?;
        let stride = match step.token {
            Token::Number => Stride::Constant(step.number()?),
            _ => Stride::Operand(
                step.among("kind of step", MOVES)?,
                self.operand(step.bind(["operand"])?[0])?,
            ),
        };

        let is_ascending = runs_while.strict() == Predicate::less(runs_while.sign());
        if let Stride::Constant(amount) = stride
            && (amount == 0 || (amount > 0) != is_ascending)
        {
            let message = format!(
                "a step of {amount} never ends a loop that runs while '{}'",
                comparison.text
            );
            return Err(step.error(message));
        }
        if step.text == "either_sign" && runs_while.strict() != Predicate::Slt {
            return Err(comparison.error("with a step of either sign, this must be 'slt' or 'sle'"));
        }
        let start = self.operand(start)?;
        let bound_index = self.operand(bound)?;
        if start == bound_index
            || matches!(stride, Stride::Operand(_, index) if index == start || index == bound_index)
        {
            return Err(bound.error("the start, the bound and the step are different operands"));
        }
        let counter = self.argument(body, counter)?;
        Ok((
            body,
            Control::Counted {
                counter,
                start,
                bound: bound_index,
                step: stride,
                runs_while,
            },
        ))
    }

    /// Reads a clause that adds to a loop.
    pub(super) fn modify_loop(&self, clause: &Term<'_>, plan: &mut LoopPlan) -> Result<()> {
        let is_counted = matches!(plan.control, Control::Counted { .. });
        match clause.text {
            "carrying" => {
                let [inits, state, passed, finals] =
                    clause.bind(["inits", "state", "passed", "finals"])?;
                plan.carried = Some(Carried {
                    inits: self.field(inits, Kind::Operand, Arity::Variadic)?.index,
                    finals: self.results(finals, Arity::Variadic)?,
                    stages: vec![self.stage(plan.body, state, passed)?],
                });
            }
            "then" => {
                let [region, state, passed] = clause.bind(["region", "state", "passed"])?;
                let index = self.field(region, Kind::Region, Arity::One)?.index;
                let carried = plan
                    .carried
                    .as_mut()
                    .ok_or_else(|| clause.error("'then' follows `carrying(...)`"))?;
                if carried.stages.iter().any(|stage| stage.region == index) {
                    return Err(region.error("this region is a stage already"));
                }
                carried.stages.push(self.stage(index, state, passed)?);
            }
            "final_counter" | "tested_at_bottom" if !is_counted => {
                return Err(clause.error(format_args!("only a counted loop has '{}'", clause.text)));
            }
            "final_counter" => {
                plan.final_counter = Some(self.results(clause.bind(["result"])?[0], Arity::One)?)
            }
            "unordered" => {
                let [flag] = clause.bind(["flag"])?;
                plan.unordered_flag = Some(self.field(flag, Kind::Property, Arity::Flag)?.index);
            }
            "tested_at_bottom" => {
                clause.bind([])?;
                plan.is_tested_at_bottom = true;
            }
            _ => {
                clause.bind([])?;
                plan.has_independent_stages = true;
            }
        }
        Ok(())
    }

    /// Checks that the stages cover the op's regions, and that no result has two meanings.
    pub(super) fn check_loop(&self, clause: &Term<'_>, plan: &LoopPlan) -> Result<()> {
        let stages = plan
            .carried
            .as_ref()
            .map_or(1, |carried| carried.stages.len());
        if stages != self.family.layout.regions.len() {
            return Err(
                clause.error("each region of a loop is its body, or follows that by `then(...)`")
            );
        }
        if let (Some(counter), Some(Carried { finals, .. })) = (plan.final_counter, &plan.carried)
            && counter.index == finals.index
            && !matches!(finals.part, Part::After(1..))
        {
            let message = "the final counter is also among the final values: write those as in `results[1..]`";
            return Err(clause.error(message));
        }
        Ok(())
    }

    /// Returns the position of the argument `term` among those that a region declares, and whether
    /// each of them is a list.
    fn find_argument(&self, region: u8, term: &Term<'_>) -> Result<(usize, Vec<bool>)> {
        let mut regions = self.family.layout.fields.of_kind(Kind::Region);
        let declared = regions
            .nth(region.into())
            .map_or(&[][..], |field| &field.arguments);
        let name = term.word()?;
        let Some(position) = declared.iter().position(|argument| argument.name == name) else {
            let error = term.error(format_args!("this region has no argument '{name}'"));
            return Err(error
                .help("declare it in `#[arguments(...)]`")
                .suggest(name, declared.iter().map(|argument| &argument.name)));
        };
        let lists = declared
            .iter()
            .map(|argument| matches!(argument.rule, Some(Rule::SameEach(_))));
        Ok((position, lists.collect()))
    }

    fn argument(&self, region: &Term<'_>, term: &Term<'_>) -> Result<Argument> {
        let region = self.field(region, Kind::Region, Arity::One)?.index;
        let (position, is_list) = self.find_argument(region, term)?;
        if is_list[position] {
            Err(term.error("this is a list of arguments, where one is needed"))
        } else if is_list[..position].contains(&true) {
            Ok(Argument::Trailing {
                after: is_list.len() - 1 - position,
            })
        } else {
            Ok(Argument::Leading { before: position })
        }
    }

    fn stage(&self, region: u8, state: &Term<'_>, passed: &Term<'_>) -> Result<Stage> {
        let (position, is_list) = self.find_argument(region, state)?;
        if !is_list[position] {
            return Err(
                state.error("this must be a list of arguments, declared with `types_of(...)`")
            );
        }
        Ok(Stage {
            region,
            state: ArgumentField::between(position, is_list.len() - 1 - position),
            passed: self.passed(passed, Arity::Variadic)?,
        })
    }

    /// Reads `dialect.op.field`, which names operands of a terminator.
    fn passed(&self, term: &Term<'_>, arity: Arity) -> Result<Operands> {
        let Some((name, field)) = term.text.rsplit_once('.') else {
            return Err(term.error("name the terminator and its operands, as in `toy.next.values`"));
        };
        let op = self.terminator(term, name)?;
        let field = op.layout.field_named(term, field)?;
        expect(term, field, Kind::Operand, arity)?;
        let skipped = match term.part {
            Part::All => 0,
            Part::After(count) => count,
            Part::First => return Err(term.error("a condition is a field of its own")),
        };
        Ok(Operands {
            op,
            index: field.index,
            skipped,
        })
    }

    fn results(&self, term: &Term<'_>, arity: Arity) -> Result<Results> {
        let layout = &self.family.layout;
        let field = layout.field_named(term, term.text)?;
        expect(term, field, Kind::Result, arity)?;
        let results = layout.fields.of_kind(Kind::Result);
        if results.filter(|field| !field.is_required()).count() > 1 {
            return Err(term.error("a loop has at most one list of results"));
        }
        Ok(Results {
            index: field.index,
            part: term.part,
        })
    }
}
