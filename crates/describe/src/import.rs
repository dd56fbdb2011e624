//! Writes a description from the records that `llvm-tblgen --dump-json` prints.
//!
//! The importer never guesses. What only C++ says is left out, and so stays unknown, and a comment
//! on the op says what that is.

mod behaviour;
mod doubts;
mod fields;
mod format;
mod records;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use hir_core::{Context, Diagnostic, Error, Location, Result, Source};

use behaviour::Behaviour;
use fields::Field;
use records::{Record, Records};

const HEADER: &str = "// Imported from TableGen. A line that starts with `// Left out:` says what could not be carried\n\
                      // over, and why. All that is left out stays unknown.\n";

/// Returns a description of the ops in `json`, which is the output of `llvm-tblgen --dump-json`.
///
/// # Errors
///
/// If `json` is not such an output, or defines no op.
pub fn import_tablegen(json: &Arc<Source>) -> std::result::Result<String, Error> {
    import(json.bytes()).map_err(|error| error.with_source(Arc::clone(json)))
}

fn import(json: &[u8]) -> Result<String> {
    let records = Records::parse(json)?;
    let context = Context::new(&[]);
    let mut enums = BTreeMap::new();
    let mut ops = BTreeMap::new();
    for record in records.instances_of("Op") {
        let mut op = Imported::read(record);
        op.settle_format(record, &context);
        if let Err(error) = op.try_loading(&context) {
            let name = op.name.escape_debug();
            let reason = error.message().escape_debug();
            let comment = format!("// Left out: the op '{name}', since {reason}.\n");
            ops.insert(op.name.clone(), comment);
            continue;
        }
        for keywords in op.enums() {
            enums.insert(keywords.name.clone(), keywords.declaration.clone());
        }
        ops.insert(op.name.clone(), op.text());
    }
    if ops.is_empty() {
        let error = Diagnostic::error(Location::at(0), "these records define no op");
        return Err(error.help("give llvm-tblgen the file that has the ops, such as GPUOps.td"));
    }
    let declarations: Vec<_> = enums.into_values().chain(ops.into_values()).collect();
    Ok(format!("{HEADER}\n{}", declarations.join("\n")))
}

/// One op, as it will be written.
struct Imported {
    name: String,
    summary: String,
    fields: Vec<Field>,
    clauses: Vec<String>,
    format: Option<String>,
    /// What could not be carried over, each with the reason.
    left_out: Vec<String>,
}

impl Imported {
    fn read(record: Record<'_>) -> Self {
        let dialect = record
            .record("opDialect")
            .map_or("", |dialect| dialect.text("name"));
        let mut left_out = Vec::new();
        let traits = record.traits();
        let mut fields = fields::read(record, &traits, &mut left_out);
        let clauses =
            Behaviour::read(record, &traits, &mut left_out).clauses(&mut fields, &mut left_out);
        for (hook, what) in [("hasVerifier", "its verifier"), ("hasFolder", "its folder")] {
            if record.is_set(hook) {
                left_out.push(format!("{what}, which is C++"));
            }
        }
        Self {
            name: format!("{dialect}.{}", record.text("opName")),
            summary: record
                .text("summary")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
            fields,
            clauses,
            format: None,
            left_out,
        }
    }

    /// Gives the op its format, if the compiler of formats accepts that.
    fn settle_format(&mut self, record: Record<'_>, context: &Context) {
        let reason = match format::translate(record, &self.fields) {
            Err(reason) => reason,
            Ok(format) => {
                self.format = Some(format);
                if self.try_loading(context).is_ok() {
                    return;
                }
                let without_rules = self.fields.clone();
                fields::add_rules_of_syntax(&record.traits(), &mut self.fields);
                let Err(error) = self.try_loading(context) else {
                    return;
                };
                self.fields = without_rules;
                self.format = None;
                let problem = error.message().split([':', ';']).next().unwrap_or_default();
                format!("without C++, {problem}")
            }
        };
        self.left_out.push(format!("its syntax, since {reason}"));
    }

    fn try_loading(&self, context: &Context) -> Result<Context> {
        let enums: BTreeMap<_, _> = self
            .enums()
            .map(|keywords| (&keywords.name, keywords.declaration.as_str()))
            .collect();
        let text: String = enums.into_values().collect();
        crate::extend(context, (text + &self.text()).as_bytes())
    }

    fn is_in_format(&self, field: &Field) -> bool {
        self.format
            .as_ref()
            .is_some_and(|format| format::variables(format).any(|name| name == field.name))
    }

    /// Returns the enums that the op's format needs.
    fn enums(&self) -> impl Iterator<Item = &fields::Keywords> {
        let shown = self.fields.iter().filter(|field| self.is_in_format(field));
        shown.filter_map(|field| field.keywords.as_ref())
    }

    fn text(&self) -> String {
        let mut text = String::new();
        if !self.summary.is_empty() {
            _ = writeln!(text, "/// {}", self.summary);
        }
        _ = writeln!(text, "op {} {{", self.name);
        for field in &self.fields {
            let keywords = if self.is_in_format(field) {
                field.keywords.as_ref()
            } else {
                None
            };
            _ = writeln!(text, "    {},", field.declaration(keywords));
        }
        for clause in &self.clauses {
            _ = writeln!(text, "    {clause},");
        }
        if let Some(format) = &self.format {
            _ = writeln!(text, "    format = \"{format}\",");
        }
        for gap in &self.left_out {
            _ = writeln!(text, "    // Left out: {}.", gap.replace('\n', " "));
        }
        text + "}\n"
    }
}
