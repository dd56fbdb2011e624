//! Depth-first walks of any graph, such as that of calls.

use std::hash::Hash;

use hir_core::HandleSet;

enum Task<Node> {
    Enter(Node),
    Finish(Node),
}

/// Returns the nodes that can be reached from `roots`, each after its successors except along a
/// cycle. The roots are searched in order, and the successors of a node from the last to the first.
///
/// `successors` is called once for each node. A node for which it returns `None` is left out.
pub fn postorder<Node, Successors>(
    roots: impl DoubleEndedIterator<Item = Node>,
    mut successors: impl FnMut(Node) -> Option<Successors>,
) -> Vec<Node>
where
    Node: Copy + Eq + Hash,
    Successors: IntoIterator<Item = Node>,
{
    let mut order = Vec::new();
    let mut seen = HandleSet::default();
    let mut tasks: Vec<_> = roots.rev().map(Task::Enter).collect();
    while let Some(task) = tasks.pop() {
        match task {
            Task::Finish(node) => order.push(node),
            Task::Enter(node) => {
                if seen.insert(node)
                    && let Some(next) = successors(node)
                {
                    tasks.push(Task::Finish(node));
                    tasks.extend(next.into_iter().map(Task::Enter));
                }
            }
        }
    }
    order
}

/// Returns the strongly connected components of the graph that `nodes` form, each before those that
/// it has an edge to. Edges to other nodes are ignored. This is Kosaraju's algorithm.
pub fn components<Node, Successors, Predecessors>(
    nodes: &[Node],
    successors: impl Fn(Node) -> Successors,
    predecessors: impl Fn(Node) -> Predecessors,
) -> Vec<Vec<Node>>
where
    Node: Copy + Eq + Hash,
    Successors: IntoIterator<Item = Node>,
    Predecessors: IntoIterator<Item = Node>,
{
    let mut unassigned: HandleSet<_> = nodes.iter().copied().collect();
    let order = postorder(nodes.iter().copied(), |node| {
        unassigned.contains(&node).then(|| successors(node))
    });
    let mut components = Vec::new();
    for &root in order.iter().rev() {
        if unassigned.contains(&root) {
            components.push(postorder([root].into_iter(), |node| {
                unassigned.remove(&node).then(|| predecessors(node))
            }));
        }
    }
    components
}
