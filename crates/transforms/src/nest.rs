//! Reorders the iterations of loop nests: distribution, fusion, interchange, skewing, tiling and
//! unroll-and-jam.
//!
//! Each cell is still read and written in the source's order, so every result keeps its bits.
//!
//! A [`Reordering`] is a plan. It edits a [tree](hir_analysis::nest) that describes the nest, and
//! declines any step that would reverse a dependence. Applying it builds the tree as new ops, behind
//! one test that the arrays are apart and that nothing wraps. The source is the other branch.

mod candidates;
mod choose;
mod cost;
mod distribute;
mod editor;
mod emit;
mod estimate;
mod fuse;
mod interchange;
mod kernel;
mod optimize;
mod passes;
mod precondition;
mod refusal;
mod registers;
mod scalars;
mod split;
mod strip_mine;
mod style;
mod unroll;

use editor::{Editor, loops_around};
use fuse::{Fused, Fusions};
use hir_analysis::Aliases;
use hir_analysis::nest::{DependenceTester, Loop, Nest, Node, Scope, StatementId, Symbol};
use hir_core::interfaces::Loop as LoopOp;
use hir_core::{Ir, Op};
pub use optimize::{OptimizeNests, ReorderNests};
pub(crate) use passes::register;
pub use passes::{
    LoopDistribution, LoopFusion, LoopInterchange, LoopSkew, LoopTile, LoopUnrollAndJam,
    PrintDependences,
};
use precondition::Precondition;
pub use refusal::Refusal;
use strip_mine::Strips;
use style::Style;

/// The greatest tile size, unrolling factor or skewing factor.
const GREATEST_FACTOR: i64 = 1 << 16;
/// The most instructions that a nest may have once it is unrolled.
const MOST_INSTRUCTIONS: usize = 1 << 13;

/// A plan to run the iterations of a nest in another order.
///
/// The methods name loops by their *depth*, from 0, around the nest's *main statement*. That is the
/// most deeply nested statement, and the last such if there are several. A method that declines
/// leaves the plan as it was.
pub struct Reordering {
    editor: Editor,
    body: Vec<Node>,
    main: Option<StatementId>,
    style: Style,
    /// Whether cells are to be held in registers when the plan is applied.
    replaces_scalars: bool,
}

fn main_statement(nodes: &[Node]) -> Option<StatementId> {
    let statements = Node::statements(nodes)
        .into_iter()
        .map(|statement| statement.id);
    statements.max_by_key(|&id| loops_around(nodes, id).len())
}

/// Whether an affine map among `roots` may use a result of one of their loops. Such a result is a
/// symbol only where it stands, and as it is computed.
fn gives_symbol_within(ir: &Ir, roots: &[LoopOp]) -> bool {
    let last_root = *roots[roots.len() - 1];
    let ops = roots.iter().flat_map(|root| root.walk(ir));
    ops.filter(|&op| op != last_root && op.interface::<LoopOp>(ir).is_some())
        .any(|op| op.results(ir).any(|result| result.has_restricted_use(ir)))
}

fn check_factor(factor: i64, least: i64) -> Result<(), Refusal> {
    if (least..=GREATEST_FACTOR).contains(&factor) {
        Ok(())
    } else {
        Err(Refusal::BadFactor {
            least,
            greatest: GREATEST_FACTOR,
        })
    }
}

fn check_size(nodes: &[Node]) -> Result<(), Refusal> {
    if unroll::unrolled_size(nodes) > MOST_INSTRUCTIONS {
        return Err(Refusal::TooLarge(MOST_INSTRUCTIONS));
    }
    Ok(())
}

impl Reordering {
    /// Starts a plan for `roots`, which are one loop or several that follow one another.
    ///
    /// # Errors
    ///
    /// If the loops cannot be analysed, or the ops of a new nest cannot be built.
    ///
    /// # Panics
    ///
    /// If there is no root.
    pub fn of(ir: &Ir, roots: &[LoopOp], aliases: &mut Aliases<'_>) -> Result<Self, Refusal> {
        let mut nest = Nest::lift(ir, roots, aliases)?;
        let is_in_symbol = roots.iter().any(|root| root.enclosing_symbol(ir).is_some());
        if is_in_symbol || gives_symbol_within(ir, roots) {
            return Err(Refusal::NotAffine);
        }
        let style = Style::of(ir, &nest)?;
        let body = std::mem::take(&mut nest.body);
        Ok(Self {
            main: main_statement(&body),
            editor: Editor {
                tester: DependenceTester::new(&nest),
                nest,
                assumptions: Vec::new(),
            },
            body,
            style,
            replaces_scalars: false,
        })
    }

    /// Returns the number of loops around the main statement.
    pub fn depth(&self) -> usize {
        self.counters().len()
    }

    /// Returns the counters of the rolled loops around the main statement, outermost first.
    fn counters(&self) -> Vec<Symbol> {
        let loops = self
            .main
            .map_or(Vec::new(), |main| loops_around(&self.body, main));
        loops
            .iter()
            .filter(|looping| !looping.is_unrolled())
            .map(|looping| looping.counter)
            .collect()
    }

    /// Returns the main statement, and the counter of the loop at `depth` around it.
    fn loop_at(&self, depth: usize) -> Result<(StatementId, Symbol), Refusal> {
        self.main
            .zip(self.counters().get(depth).copied())
            .ok_or(Refusal::NoSuchLoop)
    }

    /// Runs `edit`, and takes back all that it did if it fails.
    fn attempt<T, E>(&mut self, edit: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let body = self.body.clone();
        let outcome = edit(self);
        if outcome.is_err() {
            self.body = body;
        }
        outcome
    }

    /// Gives each part of each loop's body a loop of its own, as far as dependences allow.
    ///
    /// # Errors
    ///
    /// If no loop can be divided.
    pub fn distribute(&mut self) -> Result<(), Refusal> {
        self.attempt(|this| {
            let scope = this.editor.outermost_scope();
            let mut progress = Err(Refusal::Indivisible);
            let body = std::mem::take(&mut this.body);
            this.body = this.editor.distribute_all(&scope, body, &mut progress);
            progress
        })?;
        self.main = main_statement(&self.body);
        Ok(())
    }

    /// Fuses each loop with the next, at every depth, as far as ranges and dependences allow.
    ///
    /// # Errors
    ///
    /// If no two loops can be fused.
    pub fn fuse(&mut self) -> Result<(), Refusal> {
        self.fuse_where(Fusions::All)
    }

    fn fuse_where(&mut self, fusions: Fusions) -> Result<(), Refusal> {
        let mut fused = Fused::default();
        self.editor
            .fuse_all(&Scope::default(), &mut self.body, fusions, &mut fused);
        match fused.count {
            0 => Err(fused.obstacle.unwrap_or(Refusal::NoSuchLoop)),
            _ => Ok(()),
        }
    }

    /// Puts the outermost loops in another order: `order` lists their present depths, outermost first.
    /// Other statements that are in the way get loops of their own.
    ///
    /// # Errors
    ///
    /// If `order` is no permutation of the first depths, or would reverse a dependence.
    pub fn interchange(&mut self, order: &[usize]) -> Result<(), Refusal> {
        let (main, _) = self.loop_at(order.len().saturating_sub(1))?;
        if !(0..order.len()).all(|depth| order.contains(&depth)) {
            return Err(Refusal::NoSuchLoop);
        }
        let counters = self.counters();
        let order: Vec<_> = order.iter().map(|&depth| counters[depth]).collect();
        self.attempt(|this| this.permute(main, &order))
    }

    /// Puts the adjacent loops around `focus` that have the counters of `order` in that order.
    fn permute(&mut self, focus: StatementId, order: &[Symbol]) -> Result<(), Refusal> {
        let rank = |looping: &Loop| order.iter().position(|&counter| counter == looping.counter);
        loop {
            let loops = loops_around(&self.body, focus);
            let is_reversed =
                |pair: &&[&Loop]| rank(pair[1]).is_some() && rank(pair[0]) > rank(pair[1]);
            let Some(pair) = loops.windows(2).rfind(is_reversed) else {
                return Ok(());
            };
            let outer = pair[0].counter;
            self.editor
                .edit_loop(&mut self.body, focus, outer, |editor, scope, looping| {
                    editor.interchange(scope, looping, focus)
                })?;
        }
    }

    /// Shifts the counter of the loop inside the one at `depth` by `factor` times that one's counter.
    /// This changes no order, but may let the two be interchanged or tiled.
    ///
    /// # Errors
    ///
    /// If there are no such loops, or the factor is out of range.
    pub fn skew(&mut self, depth: usize, factor: i64) -> Result<(), Refusal> {
        let (main, outer) = self.loop_at(depth)?;
        let (_, inner) = self.loop_at(depth + 1)?;
        check_factor(factor, -GREATEST_FACTOR)?;
        self.editor
            .edit_loop(&mut self.body, main, inner, |_, _, mut looping| {
                interchange::skew(&mut looping, outer, factor);
                Ok(vec![Node::Loop(looping)])
            })
    }

    /// Cuts the outermost loops into tiles of `sizes`. The loops over the points of a tile go inside
    /// all others. Partial tiles get loops of their own, so that every other tile is full.
    ///
    /// # Errors
    ///
    /// If there are more sizes than loops, a size is out of range, or a dependence would be reversed.
    pub fn tile(&mut self, sizes: &[i64]) -> Result<(), Refusal> {
        let (main, _) = self.loop_at(sizes.len().saturating_sub(1))?;
        let counters = self.counters();
        self.attempt(|this| {
            for (&size, counter) in sizes.iter().zip(counters) {
                check_factor(size, 2)?;
                this.strip_mine(main, counter, Strips::tiles(size))?;
                check_size(&this.body)?;
            }
            Ok(())
        })
    }

    /// Unrolls the loop at `depth` by `factor`, and jams the copies of the loops inside it together.
    /// The cells that the innermost loop keeps coming back to are then held in loop-carried values.
    ///
    /// # Errors
    ///
    /// If no loop is inside that one, the factor is out of range, or a dependence would be reversed.
    pub fn unroll_and_jam(&mut self, depth: usize, factor: i64) -> Result<(), Refusal> {
        check_factor(factor, 2)?;
        let (main, counter) = self.loop_at(depth)?;
        self.loop_at(depth + 1)?;
        self.attempt(|this| {
            let scope = this.editor.outermost_scope();
            this.editor.privatize_temporaries(&scope, &mut this.body);
            this.strip_mine(main, counter, Strips::jammed(factor, 0))?;
            check_size(&this.body)
        })?;
        self.replaces_scalars = true;
        Ok(())
    }

    fn strip_mine(
        &mut self,
        focus: StatementId,
        counter: Symbol,
        strips: Strips,
    ) -> Result<(), Refusal> {
        self.editor
            .edit_loop(&mut self.body, focus, counter, |editor, scope, looping| {
                editor.strip_mine_and_sink(scope, looping, strips, focus)
            })
    }

    /// Replaces the source with the reordered nest. Returns the conditional that holds both, if the new
    /// nest needs a test.
    ///
    /// # Errors
    ///
    /// If no test can show that the new nest is right. Nothing has then changed.
    pub fn apply(mut self, ir: &mut Ir, aliases: &mut Aliases<'_>) -> Result<Option<Op>, Refusal> {
        let mut body = unroll::unroll(&mut self.editor.nest, &self.body);
        if self.replaces_scalars {
            let scope = self.editor.outermost_scope();
            body = self.editor.replace_scalars(&scope, body);
        }
        let Editor {
            mut nest,
            assumptions,
            ..
        } = self.editor;
        nest.body = body;
        let precondition = Precondition::of(ir, &nest, self.style.ty, &assumptions, aliases)?;
        Ok(emit::replace_source(ir, &nest, self.style, &precondition))
    }
}
