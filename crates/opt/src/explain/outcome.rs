//! Turns the history of each loop into its final outcome.

use std::collections::{BTreeSet, HashMap, HashSet};

use hir_core::diagnostic::counted;
use hir_core::{Diagnostic, Location, Name, Severity};
use hir_pass::Verdict;

use super::{End, Explainer, Finding, History, Place, survey};

/// The pass that takes invariant ops out of loops.
const CODE_MOTION: &str = "loop-invariant-code-motion";

/// The final word on one loop.
pub(crate) struct Outcome {
    pub location: Location,
    /// The name of the loop's op.
    pub name: String,
    pub function: Option<Name>,
    /// The number of loops around it, where it was first seen.
    pub depth: usize,
    /// What has become of the loop itself.
    pub fate: String,
    /// What was done, in order, and then the declines that stand.
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// Whether `location` is that of the loop itself.
    pub(crate) fn is_at(&self, location: Location) -> bool {
        location.offset() == self.location.offset()
    }
}

pub(super) fn remark(location: Location, message: &str) -> Diagnostic {
    Diagnostic::new(Severity::Remark, location, message)
}

impl Finding {
    fn place(&self) -> Option<Place> {
        self.diagnostic.location().offset()
    }

    /// Returns the part of the message that says what was not done, without the reason.
    fn topic(&self) -> &str {
        let message = self.diagnostic.message();
        message.split_once(": ").map_or(message, |(topic, _)| topic)
    }

    /// Returns the places that a decline rests on: its op's, and those of the obstacles.
    fn grounds(&self) -> impl Iterator<Item = Place> {
        let obstacles = self.diagnostic.labels().iter();
        self.place()
            .into_iter()
            .chain(obstacles.filter_map(|(location, _)| location.offset()))
    }
}

/// Returns each distinct success once, in order.
fn successes(findings: &[Finding]) -> Vec<Finding> {
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for finding in findings {
        if finding.verdict == Verdict::Done
            && seen.insert((finding.place(), finding.diagnostic.message()))
        {
            kept.push(finding.clone());
        }
    }
    kept
}

/// Returns the declines of the loop at `place` that still stand: the last on each op and topic,
/// unless the op has gone, or a later success has dealt with the op or with its obstacle.
fn standing_declines(place: Place, findings: &[Finding], now: &survey::Loop) -> Vec<Finding> {
    // The places at which passes have succeeded since the finding at hand, and those passes.
    let mut succeeded: HashMap<Place, BTreeSet<Option<&str>>> = HashMap::new();
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for finding in findings.iter().rev() {
        let Some(subject) = finding.place() else {
            continue;
        };
        if finding.verdict == Verdict::Done {
            succeeded.entry(subject).or_default().insert(finding.pass);
            continue;
        }
        // A loop can be transformed in many ways, so only the pass that declined it can relent.
        let is_overtaken = finding.grounds().any(|ground| {
            succeeded
                .get(&ground)
                .is_some_and(|passes| ground != place || passes.contains(&finding.pass))
        });
        let is_present = subject == place || now.ops.contains_key(&subject);
        if seen.insert((subject, finding.topic())) && is_present && !is_overtaken {
            kept.push(finding.clone());
        }
    }
    kept.reverse();
    kept.sort_by_key(Finding::place);
    kept
}

fn describe_size(first: &survey::Loop, now: &survey::Loop) -> String {
    let ops = if now.fewest_ops == now.most_ops {
        counted(now.most_ops, "op")
    } else {
        format!("{} to {} ops", now.fewest_ops, now.most_ops)
    };
    let mut text = match now.copies {
        1 if now.name == first.name => format!("stays, with {ops}"),
        1 => format!("is now '{}', with {ops}", now.name),
        copies => format!("is now {copies} loops, with {ops} each"),
    };
    if now.fewest_ops != first.fewest_ops || now.most_ops != first.most_ops {
        text += &format!(" (it had {})", first.most_ops);
    }
    text
}

impl Explainer {
    /// Returns the outcome of each loop, in the order of the source.
    pub(crate) fn outcomes(&self) -> Vec<Outcome> {
        let outcome = |(&place, history)| self.outcome(place, history);
        self.loops.iter().map(outcome).collect()
    }

    fn outcome(&self, place: Place, history: &History) -> Outcome {
        let first = &history.first;
        let now = match &history.end {
            Some(End::Lowered(_, last)) => Some(last),
            _ => self.survey.loops.get(&place),
        };
        let mut findings = successes(&history.findings);
        if let Some(now) = now {
            findings.extend(standing_declines(place, &history.findings, now));
            let unexplained = self.unexplained_invariants(place, now, &findings);
            findings.extend(unexplained);
        }

        let mut fate = match &history.end {
            Some(End::Removed(pass)) => format!("is gone since '{pass}'"),
            Some(End::Lowered(pass, _)) => format!("became branches in '{pass}'"),
            None => describe_size(first, now.unwrap_or(first)),
        };
        if let Some(pass) = history.made_by {
            fate = format!("was made by '{pass}', and {fate}");
        }
        if findings.is_empty() && now.is_some() {
            fate += "; no pass found anything to move or change";
        }
        // A parent is seen before its child, so this chain has no cycle.
        let parent = |inner: &Place| self.loops.get(inner)?.first.parent;
        Outcome {
            location: first.location,
            name: first.name.to_string(),
            function: history.function,
            depth: std::iter::successors(first.parent, parent).count(),
            fate,
            findings,
        }
    }

    /// Returns a decline for each op with invariant operands on which `findings` are silent.
    fn unexplained_invariants(
        &self,
        place: Place,
        now: &survey::Loop,
        findings: &[Finding],
    ) -> Vec<Finding> {
        let explained: HashSet<_> = findings.iter().filter_map(Finding::place).collect();
        let message = if self.passes.contains(CODE_MOTION) {
            "stays, though its operands are invariant: code motion gave no reason, or ran too early"
        } else {
            "stays, though its operands are invariant: code motion did not run"
        };
        let is_left_alone = |finding: &Finding| {
            finding.place() == Some(place)
                && finding.pass == Some(CODE_MOTION)
                && finding.verdict == Verdict::Declined
        };
        if findings.iter().any(is_left_alone) {
            return Vec::new();
        }
        now.ops
            .iter()
            .filter(|(place, _)| now.keeps_invariant(**place) && !explained.contains(place))
            .map(|(_, op)| Finding {
                pass: None,
                verdict: Verdict::Declined,
                diagnostic: remark(op.location, message)
                    .help(format_args!("end the pipeline with --{CODE_MOTION}")),
            })
            .collect()
    }
}
