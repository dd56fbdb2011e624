//! Passes that describe the IR, on standard error, and leave it as it is.
//!
//! An *arena* is the `Ir` of one function or module. A function appears in its module's arena as a
//! *stand-in* op.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use hir_core::limits::recurse;
use hir_core::{Block, Handle, Ir, Op, Registry, Result, Value, ValueOrigin};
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
            for op in ir.root().walk(ir) {
                // A stand-in is counted as the root of its own arena.
                if op.nested(ir).is_none() {
                    *counts.entry(op.name(ir)).or_default() += 1;
                }
            }
        }
        if self.json {
            context.print(&format!("{:#}\n", serde_json::json!(counts)));
        } else {
            context.print(&count_table(&counts));
        }
        Ok(())
    }
}

/// Lays out the count of each kind of op, with the names aligned at their first dot.
fn count_table(counts: &BTreeMap<Cow<'_, str>, u64>) -> String {
    const INDENT: usize = 2;
    let mut dialect_width = 0;
    let mut op_width = 0;
    for name in counts.keys() {
        let (dialect, op) = split_after_dialect(name);
        dialect_width = dialect_width.max(INDENT + dialect.len());
        op_width = op_width.max(op.len());
    }

    let mut text = String::from("Operations encountered:\n-----------------------\n");
    for (name, count) in counts {
        let (dialect, op) = split_after_dialect(name);
        _ = writeln!(text, "{dialect:>dialect_width$}{op:op_width$} , {count}");
    }
    text
}

/// Splits `arith.addi` into `arith.` and `addi`.
fn split_after_dialect(name: &str) -> (&str, &str) {
    name.split_at(name.find('.').map_or(0, |dot| dot + 1))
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
        graph.draw_op(ir, 0, ir.root());
        graph.context.print(&graph.edges);
        context.print("}\n");
        Ok(())
    }
}

struct Graph<'a, 'c> {
    options: &'a ViewOpGraph,
    context: &'a mut PassContext<'c>,
    /// The edges so far. They are printed last, since an edge would pull a node that is not
    /// declared yet into the wrong cluster.
    edges: String,
    /// The number of nested arenas so far. Node names include an arena's number, since indices
    /// repeat from one arena to the next.
    arenas: usize,
}

/// Escapes text for a quoted label, where Graphviz reads backslashes and HTML entities.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
        .replace(char::is_control, " ")
}

fn op_node(arena: usize, op: Op) -> String {
    format!("op{arena}_{}", op.index())
}

/// Returns the node from which the edges of `value` start.
fn value_node(ir: &Ir, arena: usize, value: Value) -> String {
    match value.origin(ir) {
        ValueOrigin::Result(op, _) => op_node(arena, op),
        ValueOrigin::Argument(..) => format!("argument{arena}_{}", value.index()),
    }
}

impl Graph<'_, '_> {
    fn line(&mut self, text: String) {
        self.context.print(&(text + "\n"));
    }

    /// Cuts `text` to the greatest length of a line in a label.
    fn shorten(&self, text: String) -> String {
        match text.char_indices().nth(self.options.max_label_len) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    /// Returns the escaped Graphviz label of `op`: its name, and its result types and attributes if
    /// the options ask for them.
    fn label(&self, ir: &Ir, op: Op) -> String {
        let mut lines = vec![op.name(ir).into_owned()];
        if self.options.print_result_types {
            for ty in op.results(ir).types(ir) {
                lines.push(self.shorten(ty.to_string()));
            }
        }
        if self.options.print_attrs && op.is_registered(ir) {
            let properties = op.schema(ir).properties;
            for (property, value) in properties.iter().zip(op.stored_properties(ir)) {
                if let Some(value) = value {
                    let value = self.shorten(value.to_string());
                    lines.push(format!("{}: {value}", property.name));
                }
            }
        }
        if self.options.print_attrs {
            for (name, value) in op.attributes(ir) {
                lines.push(format!("{name}: {}", self.shorten(value.to_string())));
            }
        }
        let lines: Vec<_> = lines.iter().map(|line| escaped(line)).collect();
        lines.join("\\n")
    }

    /// Draws `op` as a node, inside a cluster if it has regions. `arena` is the number of `ir`.
    fn draw_op(&mut self, ir: &Ir, arena: usize, op: Op) {
        if let Some(child) = op.nested(ir) {
            self.arenas += 1;
            return self.draw_op(child, self.arenas, child.root());
        }
        self.add_edges(ir, arena, op);

        let node = op_node(arena, op);
        let label = self.label(ir, op);
        if !op.has_regions(ir) {
            self.line(format!("{node} [label = \"{label}\"];"));
            return;
        }
        self.line(format!("subgraph cluster_{node} {{"));
        self.line(format!("{node} [label = \"{label}\", style = bold];"));
        for block in op.regions(ir).flat_map(|region| region.blocks(ir)) {
            recurse(|| self.draw_block(ir, arena, block));
        }
        self.context.print("}\n");
    }

    fn draw_block(&mut self, ir: &Ir, arena: usize, block: Block) {
        let index = block.index();
        self.line(format!("subgraph cluster_block{arena}_{index} {{"));
        for (position, argument) in block.arguments(ir).enumerate() {
            let node = value_node(ir, arena, argument);
            self.line(format!(
                "{node} [label = \"arg{position}\", shape = ellipse];"
            ));
        }
        for op in block.ops(ir) {
            self.draw_op(ir, arena, op);
        }
        self.context.print("}\n");
    }

    /// Adds the data-flow edges into `op`, and the control-flow edges out of it.
    fn add_edges(&mut self, ir: &Ir, arena: usize, op: Op) {
        let node = op_node(arena, op);
        if self.options.print_data_flow_edges {
            for operand in op.operands(ir) {
                _ = writeln!(self.edges, "{} -> {node};", value_node(ir, arena, operand));
            }
        }
        if self.options.print_control_flow_edges {
            let branch_targets = op.successors(ir).filter_map(|block| block.first_op(ir));
            for next in op.next(ir).into_iter().chain(branch_targets) {
                if next.nested(ir).is_none() {
                    let target = op_node(arena, next);
                    _ = writeln!(self.edges, "{node} -> {target} [style = dashed];");
                }
            }
        }
    }
}
