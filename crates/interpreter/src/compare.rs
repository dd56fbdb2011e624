//! Whether one module may stand in for another.
//!
//! Each public function of both is run on the same generated inputs. Where the first is defined and ends,
//! the second must give the same results, leave the same memory, and make the same external calls in the
//! same order. Memory that was never written may hold anything, so an input on which the first depends on
//! that is skipped too.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use fastrand::Rng;
use hir_core::attr::Number;
use hir_core::interfaces::Function;
use hir_core::traits::SymbolTable;
use hir_core::{Diagnostic, Ir, Location, Module, Name, Symbols, Type, Visibility};

use crate::inputs::{Generator, Input, small_number};
use crate::{Data, Datum, Halt, HaltKind, Limits, Machine, MemRef, Outcome};

/// The fuel for one trial. If no trial ends with that, a few get `PATIENT_FUEL`.
const TRIAL_FUEL: u64 = 20_000;
const PATIENT_FUEL: u64 = 200_000_000;
/// The fuel that all trials of one function share.
const FUNCTION_FUEL: u64 = 20_000_000;
const SHRINKING_STEPS: usize = 400;

/// What came of [`compare`].
#[derive(Debug, Default)]
pub struct Comparison {
    /// The functions that were run, each with the number of inputs that counted.
    pub checked: Vec<(Name, usize)>,
    /// The functions that could not be run, each with where it is and why not.
    pub skipped: Vec<(Name, Location, String)>,
    /// The first difference, if one was found.
    pub difference: Option<Difference>,
}

/// An input on which two versions of a function differ.
#[derive(Debug)]
pub struct Difference {
    /// The function.
    pub function: Name,
    /// Where the first version is.
    pub location: Location,
    /// What differs.
    pub what: String,
    /// Each argument, as text.
    pub arguments: Vec<String>,
    /// Why the second version stopped, if it did.
    pub halt: Option<Halt>,
}

impl Difference {
    /// An error at the first version.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let input: String =
            self.arguments.iter().enumerate().map(|(position, text)| format!("\n  #{position} = {text}")).collect();
        let error = Diagnostic::error(self.location, format_args!("'@{}' differs: {}", self.function, self.what));
        if input.is_empty() { error } else { error.help(format_args!("the arguments were{input}")) }
    }
}

/// Something that a run lets others see: what it is, its text, and a hash of all of it.
#[derive(Clone, PartialEq)]
struct Observation(String, String, u64);

impl Observation {
    fn of(subject: String, data: &[Datum]) -> Self {
        // Which NaN an op gives is not specified.
        let is_nan = |number: &Number| matches!(number, Number::Float(value) if value.is_nan());
        let mut hasher = DefaultHasher::new();
        for datum in data {
            if let Datum::MemRef(memref) = datum {
                memref
                    .positions()
                    .map_while(|position| memref.load(position).ok())
                    .for_each(|number| Some(number).filter(|number| !is_nan(number)).hash(&mut hasher));
            }
        }
        Self(subject, data.iter().map(Datum::to_string).collect::<Vec<_>>().join(", "), hasher.finish())
    }
}

struct Run {
    observations: Vec<Observation>,
    halt: Option<Halt>,
    spent: u64,
}

/// One version of one module.
struct Side<'m> {
    module: &'m Module,
    scope: &'m Ir,
    symbols: Rc<Symbols>,
}

impl<'m> Side<'m> {
    fn new(module: &'m Module, scope: &'m Ir) -> Self {
        Self { module, scope, symbols: Rc::new(Symbols::new(scope, scope.root()).unwrap_or_default()) }
    }

    fn machine(&self, fuel: u64) -> Machine<'m> {
        Machine::within(
            self.module,
            self.scope,
            Rc::clone(&self.symbols),
            Limits { fuel, memory: 1 << 28, ..Limits::default() },
        )
    }
}

/// An external function may read and write all that it is given, and the public globals.
fn external_call(
    machine: &mut Machine<'_>,
    trace: &mut Vec<Observation>,
    name: Name,
    arguments: &[Datum],
    results: &[Type],
) -> Outcome<Data> {
    let globals = machine
        .global_names(|visibility| visibility == Visibility::Public)
        .into_iter()
        .filter_map(|name| machine.global(name).ok());
    let reachable: Vec<_> = arguments.iter().cloned().chain(globals).collect();
    let memrefs = || {
        reachable
            .iter()
            .filter_map(|datum| if let Datum::MemRef(memref) = datum { Some::<&MemRef>(memref) } else { None })
    };
    memrefs().try_for_each(|memref| machine.spend(memref.positions().size_hint().0 as u64))?;
    trace.push(Observation::of(format!("external call #{} to '@{name}'", trace.len()), &reachable));
    let mut random = Rng::with_seed(trace.len() as u64);
    for memref in memrefs() {
        memref
            .positions()
            .take(4)
            .for_each(|position| _ = memref.store(position, &small_number(memref.element, &mut random)));
    }
    let result = |&ty: &Type| {
        if ty.is_number() {
            Ok(small_number(ty, &mut random).into())
        } else {
            Err(Halt::unsupported(format_args!("'@{name}' has no body, and gives a {ty}")))
        }
    };
    results.iter().map(result).collect()
}

struct Trial<'a, 'm> {
    sides: &'a [Side<'m>; 2],
    name: Name,
    generator: Generator,
    /// The globals that both versions have.
    globals: Vec<Name>,
}

enum Verdict {
    Same(u64),
    Skipped(Option<Halt>, u64),
    Different(String, Option<Halt>),
}

impl Trial<'_, '_> {
    fn run(&self, side: usize, inputs: &[Input], fuel: u64, fill: u8) -> Run {
        let (mut machine, trace) = (self.sides[side].machine(fuel), Rc::new(RefCell::new(Vec::new())));
        let recorded = Rc::clone(&trace);
        machine.environment = Some(Box::new(move |machine, name, arguments, results| {
            external_call(machine, &mut recorded.borrow_mut(), name, arguments, results)
        }));
        let outcome = self.generator.materialize(inputs, &mut machine).and_then(|arguments| {
            machine.fill = fill;
            let mut seen = vec![Observation::of("the result".into(), &machine.call(self.name, arguments.clone())?)];
            let memrefs = arguments.iter().enumerate().filter(|(_, argument)| matches!(argument, Datum::MemRef(_)));
            seen.extend(memrefs.map(|(position, argument)| {
                Observation::of(format!("argument #{position}, afterwards,"), std::slice::from_ref(argument))
            }));
            seen.extend(self.globals.iter().filter_map(|&name| {
                Some(Observation::of(format!("'@{name}', afterwards,"), &[machine.global(name).ok()?]))
            }));
            Ok(seen)
        });
        let (mut observations, halt) = (trace.take(), outcome.as_ref().err().cloned());
        observations.extend(outcome.unwrap_or_else(|halt| vec![Observation("the end".into(), halt.to_string(), 0)]));
        Run { observations, halt, spent: machine.spent() }
    }

    fn judge(&self, inputs: &[Input], fuel: u64) -> Verdict {
        let before = self.run(0, inputs, fuel, 0);
        if before.halt.as_ref().is_some_and(|halt| halt.kind() != HaltKind::Aborted) {
            return Verdict::Skipped(before.halt, before.spent);
        }
        let after = self.run(1, inputs, before.spent * 50 + 10 * TRIAL_FUEL, 0);
        let Some((was, is)) = before.observations.iter().zip(&after.observations).find(|(was, is)| was != is) else {
            return Verdict::Same(before.spent);
        };
        let what = match after.halt.as_ref().map(|halt| (halt.kind(), halt)) {
            Some((HaltKind::Unsupported, _)) => return Verdict::Skipped(after.halt, before.spent),
            _ if [0x5a, 0xff, 1]
                .into_iter()
                .any(|fill| self.run(0, inputs, fuel, fill).observations != before.observations) =>
            {
                return Verdict::Skipped(None, before.spent);
            }
            Some((HaltKind::Undefined | HaltKind::Exhausted, halt)) => {
                format!("it was defined and ended, and now: {halt}")
            }
            _ if was.0 != is.0 => format!("there was {} ({}), and now there is {} ({})", was.0, was.1, is.0, is.1),
            _ if was.1 == is.1 => format!("{} has other elements, beyond those shown: {}", was.0, was.1),
            _ => format!("{} was {}, and now is {}", was.0, was.1, is.1),
        };
        Verdict::Different(what, after.halt)
    }

    /// Simplifies one argument at a time, for as long as the difference stays.
    fn shrink(
        &self,
        mut inputs: Vec<Input>,
        fuel: u64,
        mut found: (String, Option<Halt>),
    ) -> (Vec<String>, (String, Option<Halt>)) {
        let (mut steps, mut position) = (0, 0);
        while position < inputs.len() && steps < SHRINKING_STEPS {
            let still_differs = |simpler| {
                let mut candidate = inputs.clone();
                (candidate[position], steps) = (simpler, steps + 1);
                if let Verdict::Different(what, halt) = self.judge(&candidate, fuel) {
                    Some((candidate, (what, halt)))
                } else {
                    None
                }
            };
            match inputs[position].simpler().into_iter().find_map(still_differs) {
                Some(smaller) => ((inputs, found), position) = (smaller, 0),
                None => position += 1,
            }
        }
        let data = self.generator.materialize(&inputs, &mut self.sides[0].machine(u64::MAX)).unwrap_or_default();
        (data.iter().zip(&inputs).map(|(datum, input)| format!("{datum}{}", input.remark())).collect(), found)
    }

    fn explore(&self, Effort { trials, is_patient }: Effort, location: Location, comparison: &mut Comparison) {
        let (mut random, mut counted, mut reason) = (Rng::with_seed(0), 0, None);
        let trials = if self.generator.types.is_empty() { 1 } else { trials };
        let retry = is_patient.then(|| (trials.min(16), PATIENT_FUEL / trials.clamp(1, 16).pow(2) as u64));
        for (trials, fuel) in std::iter::once((trials, TRIAL_FUEL)).chain(retry) {
            let mut total = 0;
            for _ in 0..trials {
                let inputs = self.generator.generate(&mut random);
                match self.judge(&inputs, fuel) {
                    Verdict::Same(spent) => (counted, total) = (counted + 1, total + spent),
                    Verdict::Skipped(halt, spent) => (reason, total) = (halt.or(reason), total + spent),
                    Verdict::Different(what, halt) => {
                        let (arguments, (what, halt)) = self.shrink(inputs, fuel, (what, halt));
                        comparison.difference =
                            Some(Difference { function: self.name, location, what, arguments, halt });
                        return;
                    }
                }
                if total > FUNCTION_FUEL {
                    break;
                }
            }
            if counted > 0 {
                return comparison.checked.push((self.name, counted));
            }
        }
        let reason = reason.map_or("it depends on memory that was never written".into(), |halt| halt.to_string());
        comparison.skipped.push((self.name, location, format!("no input could be used; on the last, {reason}")));
    }
}

/// How hard a comparison tries.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    pub trials: usize,
    /// Whether a function that no trial gets through is tried again with much more fuel.
    pub is_patient: bool,
}

/// Each table of symbols in `before`, and the one with the same names on the way to it in `after`, or else `nothing`.
fn paired_tables<'m>(before: &'m Ir, after: &'m Ir, nothing: &'m Ir) -> Vec<(&'m Ir, &'m Ir)> {
    let tables = |ir: &'m Ir| ir.children().filter(|child| child.root().has::<SymbolTable>(child));
    let (mut pairs, mut pending) = (Vec::new(), VecDeque::from([(before, after)]));
    while let Some((first, second)) = pending.pop_front() {
        // Those without a name go in order.
        let mut namesakes = HashMap::<_, VecDeque<_>>::new();
        for table in tables(second) {
            namesakes.entry(table.root().symbol_name(table)).or_default().push_back(table);
        }
        for table in tables(first) {
            let other = namesakes.get_mut(&table.root().symbol_name(table)).and_then(VecDeque::pop_front);
            pending.push_back((table, other.unwrap_or(nothing)));
        }
        pairs.push((first, second));
    }
    pairs
}

/// Runs each public function of both modules on up to `trials` inputs, which are the same every time.
pub fn compare(before: &Module, after: &Module, trials: usize) -> Comparison {
    compare_with_effort(before, after, Effort { trials, is_patient: true })
}

pub(crate) fn compare_with_effort(before: &Module, after: &Module, effort: Effort) -> Comparison {
    let mut comparison = Comparison::default();
    let nothing = Module::new(after.context());
    for (first, second) in paired_tables(before, after, &nothing) {
        let sides = [Side::new(before, first), Side::new(after, second)];
        let mut globals = sides[0].machine(0).global_names(|_| true);
        globals.retain(|&name| sides[1].symbols.get(name).is_some());
        let is_entry =
            |function: &Function| function.visibility(first) != Visibility::Private && !function.is_external(first);
        for function in
            first.root().region(first, 0).ops(first).filter_map(|op| op.interface::<Function>(first)).filter(is_entry)
        {
            let (Some(name), location) = (function.symbol_name(first), function.location(first)) else { continue };
            let counterpart = sides[1].symbols.get(name).and_then(|op| op.interface::<Function>(second));
            match Generator::new(first, function) {
                _ if counterpart.is_none_or(|other| other.signature(second) != function.signature(first)) => {
                    let what = "it is gone, or has another type".into();
                    comparison.difference =
                        Some(Difference { function: name, location, what, arguments: Vec::new(), halt: None });
                }
                Ok(generator) => Trial { sides: &sides, name, generator, globals: globals.clone() }.explore(
                    effort,
                    location,
                    &mut comparison,
                ),
                Err(ty) => comparison.skipped.push((name, location, format!("there is no way to make up a {ty}"))),
            }
            if comparison.difference.is_some() {
                return comparison;
            }
        }
    }
    comparison
}
