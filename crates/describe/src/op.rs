//! Makes the schemas of described ops: one for each case, and a last one for all other ops of that
//! name.

use std::any::Any;
use std::collections::HashMap;
use std::sync::OnceLock;

use hir_core::schema::{DenseId, Flags, OpDescription, Schema};
use hir_core::{Ir, Op, OpState, Result};
use hir_format::Kind;

use crate::condition::Condition;
use crate::layout::Layout;
use crate::meaning::{Meaning, Reader};
use crate::scope::Scope;
use crate::syntax::{Declaration, Term};
use crate::{format, leak};

/// All the ops of one name.
pub(crate) struct Family {
    pub name: &'static str,
    pub layout: Layout,
    /// Whether there is more than one schema.
    pub has_cases: bool,
    /// Ops name one another, so the schemas are filled in after all families exist.
    schemas: OnceLock<Vec<Schema>>,
}

impl Family {
    pub(crate) fn schemas(&self) -> &[Schema] {
        self.schemas.get().map_or(&[], Vec::as_slice)
    }

    /// Returns the schema that the name stands for until a case has been chosen.
    pub(crate) fn base(&self) -> &Schema {
        self.schemas().last().expect("a loaded op has a schema")
    }
}

/// The families of one description, by name.
pub(crate) type Families = HashMap<&'static str, &'static Family>;

/// What one schema was made from.
pub(crate) struct Case {
    pub family: &'static Family,
    pub conditions: Vec<Condition>,
    pub meaning: Meaning,
}

impl Case {
    /// Returns the case of a described schema. Only such schemas have this crate's interfaces.
    pub(crate) fn of_schema(schema: &Schema) -> &'static Self {
        let description = schema
            .description
            .map(|description| description as &dyn Any);
        description
            .and_then(<dyn Any>::downcast_ref)
            .expect("this op is described")
    }

    pub(crate) fn of(ir: &Ir, op: Op) -> &'static Self {
        Self::of_schema(op.schema(ir))
    }

    fn into_schema(
        self,
        documentation: &'static str,
        format: Option<hir_core::schema::Format>,
    ) -> Schema {
        let case: &'static Self = Box::leak(Box::new(self));
        let layout = &case.family.layout;
        let effects = |slot| case.meaning.field_effects(slot);
        Schema {
            name: case.family.name,
            documentation,
            operands: layout.definitions(Kind::Operand, effects),
            results: layout.definitions(Kind::Result, effects),
            properties: layout.properties,
            segments: layout.segments,
            regions: layout.regions,
            successors: layout.successors,
            traits: &case.meaning.traits,
            format,
            default_dialect: None,
            build_parameters: &[],
            variant: None,
            description: Some(case),
            id: DenseId::new(),
            flags: Flags::NONE,
        }
        .with_flags()
    }
}

impl OpDescription for Case {
    fn case_of(&self, ir: &Ir, state: &OpState) -> &'static Schema {
        let fits = |schema: &&Schema| {
            let mut conditions = Self::of_schema(schema).conditions.iter();
            conditions.all(|condition| condition.holds(ir, state))
        };
        self.family
            .schemas()
            .iter()
            .find(fits)
            .unwrap_or(state.schema)
    }

    fn terminator(&self) -> Option<&'static Schema> {
        self.meaning.terminator.map(Family::base)
    }
}

/// Separates `format = "..."` from the other clauses of a declaration.
pub(crate) fn split_format<'d, 't>(
    declared: &'d Declaration<'t>,
) -> Result<(Option<&'d Term<'t>>, Vec<&'d Term<'t>>)> {
    let mut format = None;
    let mut others = Vec::new();
    for clause in &declared.clauses {
        match clause.label {
            None => others.push(clause),
            Some("format") if format.is_none() => format = Some(clause),
            Some("format") => return Err(clause.error("there is a format already")),
            Some(label) => {
                let error =
                    clause.error(format_args!("'{label}' takes no value; only 'format' does"));
                return Err(error.suggest(label, ["format"]));
            }
        }
    }
    Ok((format, others))
}

/// Makes the schemas of all ops of a description.
pub(crate) fn define_all(
    declarations: &[&Declaration<'_>],
    scope: &Scope,
) -> Result<Vec<&'static Family>> {
    let mut families: Vec<&'static Family> = Vec::new();
    for declared in declarations {
        families.push(Box::leak(Box::new(Family {
            name: leak(declared.name.text),
            layout: Layout::read(declared, scope)?,
            has_cases: !declared.cases.is_empty(),
            schemas: OnceLock::new(),
        })));
    }
    let by_name = families
        .iter()
        .map(|&family| (family.name, family))
        .collect();
    for (declared, family) in declarations.iter().zip(&families) {
        let schemas = schemas(declared, family, &by_name, scope)?;
        family.schemas.get_or_init(|| schemas);
    }
    for schema in families.iter().flat_map(|family| family.schemas()) {
        Case::of_schema(schema).meaning.check_partners()?;
    }
    Ok(families)
}

fn schemas(
    declared: &Declaration<'_>,
    family: &'static Family,
    families: &Families,
    scope: &Scope,
) -> Result<Vec<Schema>> {
    let layout = &family.layout;
    let (format, common) = split_format(declared)?;
    let format = format.map(|text| format::of_op(layout, text)).transpose()?;
    let reader = Reader {
        family,
        families,
        name: &declared.name,
    };

    let mut cases = Vec::new();
    for case in &declared.cases {
        let conditions = case
            .conditions
            .iter()
            .map(|term| Condition::read(term, layout, scope));
        let conditions = conditions.collect::<Result<_>>()?;
        let meaning = reader.read(&common, &case.clauses)?;
        cases.push(Case {
            family,
            conditions,
            meaning,
        });
    }
    let meaning = reader.read(&common, &[])?;
    cases.push(Case {
        family,
        conditions: Vec::new(),
        meaning,
    });

    // Nothing is known of how an op treats regions that it does not declare.
    if layout.is_open && cases.iter().any(|case| !case.meaning.is_opaque) {
        for case in &mut cases {
            case.conditions.push(Condition::HasRegions.negated());
        }
        let meaning = reader.read(&[], &[])?;
        cases.push(Case {
            family,
            conditions: Vec::new(),
            meaning,
        });
    }
    let documentation = leak(&declared.documentation);
    Ok(cases
        .into_iter()
        .map(|case| case.into_schema(documentation, format))
        .collect())
}
