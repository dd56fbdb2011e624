//! Prints the resources at the end of a file, in `{-# ... #-}`.

use hashbrown::{HashMap, HashSet};

use super::Printer;
use crate::Name;
use crate::ir::{Resource, ResourceGroup};

/// The entries of a [`ResourceGroup`] that are printed.
struct PrintedGroup<'a> {
    is_external: bool,
    owner: Name,
    entries: Vec<&'a (Name, Resource)>,
}

fn is_builtin(group: &ResourceGroup) -> bool {
    !group.is_external && group.owner == "builtin"
}

/// Returns the builtin resources whose keys are in `used`, in the order of their first use.
fn used_builtins<'a>(groups: &'a [ResourceGroup], used: &[Name]) -> PrintedGroup<'a> {
    let mut by_key = HashMap::new();
    for group in groups.iter().filter(|group| is_builtin(group)) {
        for entry @ (key, _) in &group.entries {
            by_key.insert(*key, entry);
        }
    }
    let mut seen = HashSet::new();
    let mut entries = Vec::new();
    for key in used {
        if seen.insert(key)
            && let Some(&entry) = by_key.get(key)
        {
            entries.push(entry);
        }
    }
    PrintedGroup {
        is_external: false,
        owner: "builtin".into(),
        entries,
    }
}

/// Returns the length of the text of `resource`, not counting escapes.
fn text_length(resource: &Resource) -> usize {
    match resource {
        Resource::Bool(value) => value.to_string().len(),
        Resource::String(text) => "\"\"".len() + text.len(),
        Resource::Blob(bytes) => "\"0x\"".len() + 2 * bytes.len(),
    }
}

/// Returns the separator before the item at `position` of a list.
fn comma_before(position: usize) -> &'static str {
    if position > 0 { "," } else { "" }
}

impl Printer<'_> {
    /// Prints the file's resources. As in MLIR, a builtin resource that nothing refers to is left
    /// out.
    pub(super) fn metadata(&mut self, groups: &[ResourceGroup]) {
        let mut printed = vec![used_builtins(groups, &self.resources)];
        for group in groups.iter().filter(|group| !is_builtin(group)) {
            printed.push(PrintedGroup {
                is_external: group.is_external,
                owner: group.owner,
                entries: group.entries.iter().collect(),
            });
        }
        if let Some(limit) = self.options.elide_resources_above {
            for group in &mut printed {
                group
                    .entries
                    .retain(|(_, value)| text_length(value) as u64 <= limit);
            }
        }
        printed.retain(|group| !group.entries.is_empty());
        printed.sort_by_key(|group| group.is_external);
        if printed.is_empty() {
            return;
        }

        self.text("\n{-#");
        let sections = printed.chunk_by(|first, second| first.is_external == second.is_external);
        for (position, section) in sections.enumerate() {
            self.text(comma_before(position)).resource_section(section);
        }
        self.text("\n#-}\n");
    }

    /// Prints groups that are either all external or all of dialects.
    fn resource_section(&mut self, groups: &[PrintedGroup<'_>]) {
        let heading = if groups[0].is_external {
            "external_resources"
        } else {
            "dialect_resources"
        };
        self.text("\n  ").text(heading).text(": {");
        for (position, group) in groups.iter().enumerate() {
            self.text(comma_before(position)).resource_group(group);
        }
        self.text("\n  }");
    }

    /// Prints one owner's group of resources.
    fn resource_group(&mut self, group: &PrintedGroup<'_>) {
        self.text("\n    ").bytes(group.owner.bytes()).text(": {");
        for (position, (key, value)) in group.entries.iter().enumerate() {
            self.text(comma_before(position));
            self.text("\n      ").key(*key).text(": ");
            match value {
                Resource::Bool(value) => self.text(if *value { "true" } else { "false" }),
                Resource::String(text) => self.string(text),
                Resource::Blob(bytes) => self.text("\"0x").hex(bytes).text("\""),
            };
            self.flush_if_full();
        }
        self.text("\n    }");
    }
}
