//! Explains one list of types as the lowering of another, and converts data between the two.

use std::collections::BTreeMap;
use std::ops::Range;

use hir_core::Type;

use crate::mapping::{Mappings, retyped};
use crate::{Data, Datum, Halt, Outcome, ValueMapping};

/// How each of some source types has become some of a list of target types.
pub(crate) struct Lowering {
    pub sources: Vec<Type>,
    targets: Vec<Type>,
    /// What has become of each source.
    parts: Vec<Part>,
}

#[derive(Clone)]
struct Part {
    /// The positions among the target types.
    targets: Range<usize>,
    /// The mapping, unless the source and its only target are alike.
    mapping: Option<ValueMapping>,
}

/// Returns the ways in which `source` can have become the types from `targets[start]` on.
fn candidates(mappings: &Mappings, source: Type, targets: &[Type], start: usize) -> Vec<Part> {
    let follow = |types: &[Type]| {
        let mut pairs = types.iter().zip(&targets[start..]);
        start + types.len() <= targets.len()
            && pairs.all(|(&expected, &actual)| mappings.are_alike(expected, actual))
    };
    let mut parts = Vec::new();
    if let Some(mapping) = mappings.registered(source) {
        let types = (mapping.types)(source);
        let is_unchanged = types.len() == 1 && targets.get(start) == Some(&source);
        if follow(&types) && !is_unchanged {
            parts.push(Part {
                targets: start..start + types.len(),
                mapping: Some(mapping),
            });
        }
    }
    if follow(&[source]) {
        parts.push(Part {
            targets: start..start + 1,
            mapping: None,
        });
    }
    parts
}

impl Lowering {
    /// Finds how `sources` have become `targets`, if the mappings explain that.
    pub(crate) fn find(mappings: &Mappings, sources: &[Type], targets: &[Type]) -> Option<Self> {
        // An array may or may not have brought its length along, so each source has a part for
        // every position at which its targets can end.
        let mut layers: Vec<BTreeMap<usize, Part>> = Vec::new();
        let mut starts = vec![0];
        for &source in sources {
            let mut layer = BTreeMap::new();
            for start in starts {
                for part in candidates(mappings, source, targets, start) {
                    layer.entry(part.targets.end).or_insert(part);
                }
            }
            starts = layer.keys().copied().collect();
            layers.push(layer);
        }

        let mut parts = Vec::new();
        let mut end = targets.len();
        for layer in layers.iter().rev() {
            let part = layer.get(&end)?;
            end = part.targets.start;
            parts.push(part.clone());
        }
        if end != 0 {
            return None;
        }
        parts.reverse();
        Some(Self {
            sources: sources.into(),
            targets: targets.into(),
            parts,
        })
    }

    /// Converts data of the source types to data of the target types.
    pub(crate) fn lower(&self, mappings: &Mappings, data: &[Datum]) -> Outcome<Data> {
        let mut lowered = Data::new();
        for ((part, &source), datum) in self.parts.iter().zip(&self.sources).zip(data) {
            let targets = &self.targets[part.targets.clone()];
            match part.mapping {
                Some(mapping) => lowered.extend(mappings.lower(mapping, source, datum, targets)?),
                None => lowered.push(retyped(datum.clone(), targets[0])),
            }
        }
        Ok(lowered)
    }

    /// Converts data of the target types back to data of the source types.
    ///
    /// Data that are not the lowered form of any value give poison, so that a pass may remove two
    /// casts that cancel. With a memref among them they are undefined, since that pass lets the memref
    /// escape where poison did not.
    pub(crate) fn raise(&self, mappings: &Mappings, data: &[Datum]) -> Outcome<Data> {
        let mut raised = Data::new();
        for (part, &source) in self.parts.iter().zip(&self.sources) {
            let data = &data[part.targets.clone()];
            let Some(mapping) = part.mapping else {
                raised.push(retyped(data[0].clone(), source));
                continue;
            };
            let datum = mappings.raise(mapping, source, data)?;
            let targets = &self.targets[part.targets.clone()];
            let lowered = mappings.lower(mapping, source, &datum, targets)?;
            if !datum.has_poison() && has_same_numbers(data, &lowered) {
                raised.push(datum);
            } else if data.iter().any(|part| matches!(part, Datum::MemRef(_))) {
                return Err(Halt::undefined(format_args!(
                    "these are not the parts of a {source}"
                )));
            } else {
                raised.push(Datum::Poison);
            }
        }
        Ok(raised)
    }
}

fn has_same_numbers(first: &[Datum], second: &[Datum]) -> bool {
    first.iter().zip(second).all(|pair| match pair {
        (Datum::Number(first), Datum::Number(second)) => first.to_bits() == second.to_bits(),
        _ => true,
    })
}
