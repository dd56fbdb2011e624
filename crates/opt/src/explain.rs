//! `--explain`: one account of each loop of the source, as the whole pipeline has left it.
//!
//! Handles do not outlive a pass, but a copied or rebuilt op keeps its location. So ops and loops
//! are known here by their *place*, which is the offset of that location in the source, and all the
//! copies of a loop are one loop.
//!
//! The [`Explainer`] takes a [`Survey`] after each pass that changed the IR, and files each remark
//! under a loop. Only at the end does it decide which declines still stand.

mod advice;
mod outcome;
mod show;
mod survey;

use std::collections::{BTreeMap, BTreeSet};

use hir_core::{Diagnostic, Location, Module, Name, Result};
use hir_pass::{Instrumentation, Remark, Report, Step, Verdict};

use crate::filter::Functions;
pub(crate) use outcome::Outcome;
pub(crate) use show::{to_json, to_text};
use survey::Survey;

/// The offset of a location in the source.
type Place = usize;

/// The label with which a remark about an op names the loop that the op has left.
const LOOP_LABEL: &str = "this loop";

/// A remark, and the pass that made it.
#[derive(Clone)]
pub(crate) struct Finding {
    /// The pass, or none for what is only observed at the end.
    pub pass: Option<&'static str>,
    pub verdict: Verdict,
    pub diagnostic: Diagnostic,
}

/// What has happened to a loop so far.
struct History {
    /// The loop as it was first seen.
    first: survey::Loop,
    function: Option<Name>,
    /// The pass that made the loop, if the source did not have it.
    made_by: Option<&'static str>,
    end: Option<End>,
    findings: Vec<Finding>,
}

/// How a loop has stopped being one.
enum End {
    Removed(&'static str),
    /// The pass turned it into branches. What stayed in the loop until then is still in it.
    Lowered(&'static str, survey::Loop),
}

/// Follows the loops of a module through a pipeline.
pub(crate) struct Explainer {
    functions: Functions,
    survey: Survey,
    loops: BTreeMap<Place, History>,
    /// The passes that have run.
    passes: BTreeSet<&'static str>,
}

impl Explainer {
    /// Starts with `module`, on which no pass has run yet.
    pub(crate) fn new(module: &Module) -> Self {
        let mut explainer = Self {
            functions: Functions::of(module),
            survey: Survey::of(module),
            loops: BTreeMap::new(),
            passes: BTreeSet::new(),
        };
        explainer.add_new_loops(None);
        explainer
    }

    fn add_new_loops(&mut self, made_by: Option<&'static str>) {
        for (&place, looping) in &self.survey.loops {
            let history = self.loops.entry(place).or_insert_with(|| History {
                first: looping.clone(),
                function: self.functions.at(looping.location),
                made_by,
                end: None,
                findings: Vec::new(),
            });
            // A loop that was lowered may have been lifted again.
            history.end = None;
        }
    }

    /// Returns the loop that `remark` is about. `before` is the survey from before its pass.
    fn loop_of(&self, remark: &Remark, before: Option<&Survey>) -> Option<Place> {
        let known = |location: Location| {
            location
                .offset()
                .filter(|place| self.loops.contains_key(place))
        };
        let diagnostic = &remark.diagnostic;
        let named = diagnostic
            .labels()
            .iter()
            .find(|(_, text)| text == LOOP_LABEL);
        if let Some(place) = named.and_then(|(location, _)| known(*location)) {
            return Some(place);
        }
        let subject = diagnostic.location().offset()?;
        let earlier = before.and_then(|survey| survey.innermost_loop(subject));
        let now = self.survey.innermost_loop(subject);
        known(diagnostic.location()).or(match remark.verdict {
            Verdict::Done => earlier.or(now),
            Verdict::Declined => now,
        })
    }

    /// Records the loops that `pass` has ended, and the ops that it took out without a remark.
    fn record_losses(&mut self, pass: &'static str, before: Survey, report: &Report) {
        let done = report
            .remarks
            .iter()
            .filter(|remark| remark.verdict == Verdict::Done);
        let mentioned: BTreeSet<_> = done
            .filter_map(|remark| remark.diagnostic.location().offset())
            .collect();
        for (place, old) in before.loops {
            let Some(history) = self.loops.get_mut(&place) else {
                continue;
            };
            let Some(new) = self.survey.loops.get(&place) else {
                history.end = Some(if self.survey.branches.contains(&place) {
                    End::Lowered(pass, old)
                } else {
                    End::Removed(pass)
                });
                continue;
            };
            for (lost, op) in &old.ops {
                if op.is_trivial || mentioned.contains(lost) || *lost == place {
                    continue;
                }
                let message = if !self.survey.places.contains(lost) {
                    "removed, or merged with another op"
                } else if !self.survey.is_inside(*lost, place) {
                    "no longer in the loop"
                } else if old.keeps_invariant(*lost)
                    && new.ops.get(lost).is_some_and(|op| op.copies < new.copies)
                {
                    "no longer in every copy of the loop"
                } else {
                    continue;
                };
                history.findings.push(Finding {
                    pass: Some(pass),
                    verdict: Verdict::Done,
                    diagnostic: outcome::remark(op.location, message),
                });
            }
        }
    }
}

impl Instrumentation for Explainer {
    fn after(&mut self, step: &Step, module: &Module, report: &Report) -> Result<()> {
        let pass = step.pass.name();
        self.passes.insert(pass);
        let mut before = None;
        if report.has_changed {
            before = Some(std::mem::replace(&mut self.survey, Survey::of(module)));
            self.add_new_loops(Some(pass));
        }
        for remark in report.remarks.iter().filter(|remark| !remark.is_output) {
            let place = self.loop_of(remark, before.as_ref());
            if let Some(history) = place.and_then(|place| self.loops.get_mut(&place)) {
                history.findings.push(Finding {
                    pass: Some(pass),
                    verdict: remark.verdict,
                    diagnostic: match remark.verdict {
                        Verdict::Done => remark.diagnostic.clone(),
                        Verdict::Declined => advice::add(remark.diagnostic.clone(), &self.survey),
                    },
                });
            }
        }
        if let Some(before) = before {
            self.record_losses(pass, before, report);
        }
        Ok(())
    }
}
