//! Passes that describe the IR, on standard error, and leave it as it is.

use std::collections::BTreeMap;
use std::fmt::Write;

use hir_core::limits::recurse;
use hir_core::{Handle, Ir, Op, Registry, Result, Value, ValueOrigin};
use hir_pass::{Pass, PassContext, RegisterPass, Scope};

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<PrintOpStats>();
    registry.add_pass::<ViewOpGraph>();
}

hir_pass::define! {
    /// Prints how many ops there are of each kind.
    pub(crate) struct PrintOpStats = "print-op-stats" {
        /// Print a JSON object.
        json: bool = false,
    }
}

impl Pass for PrintOpStats {
    fn scope(&self) -> Scope {
        Scope::Anchor
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut counts = BTreeMap::<_, u64>::new();
        for ir in ir.arenas() {
            ir.root()
                .walk(ir)
                .filter(|op| op.nested(ir).is_none())
                .for_each(|op| *counts.entry(op.name(ir)).or_default() += 1);
        }
        if self.json {
            context.print(&format!("{:#}\n", serde_json::json!(counts)));
            return Ok(());
        }
        let rows: Vec<_> = counts
            .iter()
            .map(|(name, count)| {
                (
                    name.split_at(name.find('.').map_or(0, |dot| dot + 1)),
                    count,
                )
            })
            .collect();
        let left = rows
            .iter()
            .map(|((dialect, _), _)| dialect.len() + 2)
            .max()
            .unwrap_or_default();
        let right = rows
            .iter()
            .map(|((_, op), _)| op.len())
            .max()
            .unwrap_or_default();
        context.print("Operations encountered:\n-----------------------\n");
        rows.iter().for_each(|((dialect, op), count)| {
            context.print(&format!("{dialect:>left$}{op:right$} , {count}\n"))
        });
        Ok(())
    }
}

hir_pass::define! {
    /// Prints the ops and the values between them as a Graphviz graph.
    pub(crate) struct ViewOpGraph = "view-op-graph" {
        /// The most characters in one line of a label.
        max_label_len: usize = 20,
        /// Show attributes.
        print_attrs: bool = true,
        /// Draw an edge from each op to the next, and to its successors.
        print_control_flow_edges: bool = false,
        /// Draw an edge from each value to its users.
        print_data_flow_edges: bool = true,
        /// Show the types of results.
        print_result_types: bool = true,
    }
}

impl Pass for ViewOpGraph {
    fn scope(&self) -> Scope {
        Scope::Anchor
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        context.print("digraph G {\nnode [shape = box];\n");
        let mut graph = Graph {
            options: self,
            context,
            edges: String::new(),
            arenas: 0,
        };
        graph.op(ir, 0, ir.root());
        graph.context.print(&graph.edges);
        context.print("}\n");
        Ok(())
    }
}

struct Graph<'a, 'c> {
    options: &'a ViewOpGraph,
    context: &'a mut PassContext<'c>,
    /// They come last, since an edge would pull a node that is not declared yet into the wrong cluster.
    edges: String,
    arenas: usize,
}

/// Text inside a quoted label. Graphviz reads backslashes and HTML entities there.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
        .replace(char::is_control, " ")
}

fn node_of(ir: &Ir, arena: usize, value: Value) -> String {
    match value.origin(ir) {
        ValueOrigin::Result(op, _) => format!("op{arena}_{}", op.index()),
        ValueOrigin::Argument(..) => format!("argument{arena}_{}", value.index()),
    }
}

impl Graph<'_, '_> {
    fn line(&mut self, text: String) {
        self.context.print(&(text + "\n"));
    }

    fn label(&self, ir: &Ir, op: Op) -> String {
        let short = |text: String| match text.char_indices().nth(self.options.max_label_len) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        };
        let mut lines = vec![op.name(ir).into_owned()];
        if self.options.print_result_types {
            lines.extend(op.results(ir).types(ir).map(|ty| short(ty.to_string())));
        }
        if self.options.print_attrs {
            let properties = op
                .schema(ir)
                .properties
                .iter()
                .zip(op.stored_properties(ir))
                .filter(|_| op.is_registered(ir));
            lines.extend(properties.filter_map(|(property, value)| {
                Some(format!(
                    "{}: {}",
                    property.name,
                    short(value.as_ref()?.to_string())
                ))
            }));
            lines.extend(
                op.attributes(ir)
                    .iter()
                    .map(|(name, value)| format!("{name}: {}", short(value.to_string()))),
            );
        }
        lines
            .iter()
            .map(|line| escaped(line))
            .collect::<Vec<_>>()
            .join("\\n")
    }

    fn op(&mut self, ir: &Ir, arena: usize, op: Op) {
        if let Some(child) = op.nested(ir) {
            self.arenas += 1;
            return self.op(child, self.arenas, child.root());
        }
        let node = format!("op{arena}_{}", op.index());
        let label = self.label(ir, op);
        for operand in op
            .operands(ir)
            .filter(|_| self.options.print_data_flow_edges)
        {
            _ = writeln!(self.edges, "{} -> {node};", node_of(ir, arena, operand));
        }
        let following = op
            .next(ir)
            .into_iter()
            .chain(op.successors(ir).filter_map(|block| block.first_op(ir)));
        for next in following
            .filter(|next| self.options.print_control_flow_edges && next.nested(ir).is_none())
        {
            _ = writeln!(
                self.edges,
                "{node} -> op{arena}_{} [style = dashed];",
                next.index()
            );
        }
        if !op.has_regions(ir) {
            self.line(format!("{node} [label = \"{label}\"];"));
            return;
        }
        self.line(format!(
            "subgraph cluster_{node} {{\n{node} [label = \"{label}\", style = bold];"
        ));
        for block in op.regions(ir).flat_map(|region| region.blocks(ir)) {
            self.line(format!(
                "subgraph cluster_block{arena}_{} {{",
                block.index()
            ));
            for (position, argument) in block.arguments(ir).enumerate() {
                self.line(format!(
                    "{} [label = \"arg{position}\", shape = ellipse];",
                    node_of(ir, arena, argument)
                ));
            }
            recurse(|| block.ops(ir).for_each(|inner| self.op(ir, arena, inner)));
            self.context.print("}\n");
        }
        self.context.print("}\n");
    }
}
