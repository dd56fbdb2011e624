//! A view of TableGen's records in JSON. A field that is missing, or of another kind, reads as empty.

use hir_core::{Diagnostic, Location, Result};
use serde_json::Value;

/// The most records that are followed from one. Records from TableGen form no cycle.
pub(super) const MAX_LINKS: usize = 256;

pub(super) struct Records(Value);

#[derive(Clone, Copy)]
pub(super) struct Record<'r> {
    all: &'r Value,
    own: &'r Value,
}

/// One entry of a list such as `(ins I32:$count)`.
pub(super) struct Entry<'r> {
    pub name: Option<&'r str>,
    pub record: Record<'r>,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl Records {
    pub(super) fn parse(json: &[u8]) -> Result<Self> {
        const HELP: &str = "make this file with `llvm-tblgen --dump-json -I INCLUDES Ops.td`";
        let all: Value = serde_json::from_slice(json).map_err(|error| {
            let lines = json.split_inclusive(|&byte| byte == b'\n');
            let line_start: usize = lines
                .take(error.line().saturating_sub(1))
                .map(<[u8]>::len)
                .sum();
            let offset = (line_start + error.column().saturating_sub(1)).min(json.len());
            Diagnostic::error(
                Location::at(offset),
                format_args!("this is not JSON: {error}"),
            )
            .help(HELP)
        })?;
        if !all["!instanceof"].is_object() {
            return Err(Diagnostic::error(
                Location::at(0),
                "this JSON holds no records of TableGen",
            )
            .help(HELP));
        }
        Ok(Self(all))
    }

    pub(super) fn instances_of(&self, class: &str) -> impl Iterator<Item = Record<'_>> {
        let all = &self.0;
        let names = items(&all["!instanceof"][class]).iter();
        names.filter_map(move |name| {
            Some(Record {
                all,
                own: all.get(name.as_str()?)?,
            })
        })
    }
}

impl<'r> Record<'r> {
    pub(super) fn name(self) -> &'r str {
        self.text("!name")
    }

    pub(super) fn is(self, class: &str) -> bool {
        items(&self.own["!superclasses"])
            .iter()
            .any(|known| known == class)
    }

    pub(super) fn text(self, field: &str) -> &'r str {
        self.own[field].as_str().unwrap_or_default()
    }

    pub(super) fn texts(self, field: &str) -> impl Iterator<Item = &'r str> {
        items(&self.own[field]).iter().filter_map(Value::as_str)
    }

    pub(super) fn number(self, field: &str) -> Option<i64> {
        self.own[field].as_i64()
    }

    pub(super) fn is_set(self, field: &str) -> bool {
        self.number(field) == Some(1)
    }

    fn follow(self, link: &Value) -> Option<Self> {
        Some(Self {
            own: self.all.get(link["def"].as_str()?)?,
            ..self
        })
    }

    pub(super) fn record(self, field: &str) -> Option<Self> {
        self.follow(&self.own[field])
    }

    pub(super) fn records(self, field: &str) -> impl Iterator<Item = Self> {
        items(&self.own[field])
            .iter()
            .filter_map(move |link| self.follow(link))
    }

    /// Whether a field such as `(ins ...)` has no entry.
    pub(super) fn is_empty(self, field: &str) -> bool {
        items(&self.own[field]["args"]).is_empty()
    }

    pub(super) fn entries(self, field: &str) -> impl Iterator<Item = Entry<'r>> {
        items(&self.own[field]["args"])
            .iter()
            .filter_map(move |entry| {
                Some(Entry {
                    name: entry[1].as_str(),
                    record: self.follow(&entry[0])?,
                })
            })
    }

    /// Returns the traits of an op, with each list of traits replaced by its members.
    pub(super) fn traits(self) -> Vec<Self> {
        let mut pending: Vec<_> = self.records("traits").collect();
        let mut found = Vec::new();
        for _ in 0..MAX_LINKS {
            match pending.pop() {
                Some(list) if list.is("TraitList") => pending.extend(list.records("traits")),
                Some(single) => found.push(single),
                None => break,
            }
        }
        found.reverse();
        found
    }

    /// Returns the name of a trait, as MLIR's C++ has it.
    pub(super) fn trait_name(self) -> &'r str {
        let name = self.text("trait");
        name.split(['<', ':']).next().unwrap_or(name)
    }
}
