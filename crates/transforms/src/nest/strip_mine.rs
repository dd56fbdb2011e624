//! Tiling and unroll-and-jam, which are one transformation: strip-mine a loop, and sink the loop over
//! the points of a tile as deep as it may go.
//!
//! ```text
//! for i { a; for j { s } }   =>   for t { for p { a }; for j { for p { s } } }; the partial tile
//! ```
//!
//! Unroll-and-jam then unrolls the point loops. Where the range of an inner loop depends on the point,
//! as in a triangular nest, only the part that all points have in common is jammed.

use hir_analysis::nest::{Instruction, Loop, LoopKind, Node, Scope, StatementId, Sum, Symbol};

use super::Refusal;
use super::distribute::VariableUses;
use super::editor::{Editor, has_rolled_loop, loops_around, without_single_trip};
use super::interchange::skew;

/// What becomes of the loops over the points of a tile.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Points {
    /// They stay loops, which is tiling.
    Rolled,
    /// They are unrolled, which is unroll-and-jam.
    Unrolled,
}

/// How to strip-mine one loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Strips {
    /// The number of iterations in a full tile.
    size: i64,
    points: Points,
    /// By how many iterations of the innermost loop each point lags behind the one before it.
    skew: i64,
}

impl Strips {
    /// Returns the strips that make tiles of `size` iterations.
    pub(super) fn tiles(size: i64) -> Self {
        Self {
            size,
            points: Points::Rolled,
            skew: 0,
        }
    }

    /// Returns the strips that unroll and jam by `factor`.
    pub(super) fn jammed(factor: i64, skew: i64) -> Self {
        Self {
            size: factor,
            points: Points::Unrolled,
            skew,
        }
    }
}

/// The state of sinking one point loop.
struct Sinker<'a> {
    editor: &'a mut Editor,
    strips: Strips,
    /// The statement that the point loop must reach.
    focus: StatementId,
    /// The reason why the point loop has stopped above the focus, if it has.
    obstacle: Option<Refusal>,
}

impl Editor {
    /// Divides `looping` into tiles, and sinks the point loop below all loops around `focus`. The
    /// focus stays in the full tiles.
    pub(super) fn strip_mine_and_sink(
        &mut self,
        scope: &Scope,
        looping: Loop,
        strips: Strips,
        focus: StatementId,
    ) -> Result<Vec<Node>, Refusal> {
        let first = looping
            .first()
            .ok_or(Refusal::IrregularRange(looping.origin))?;
        let tile = self.nest.new_symbol();
        let tile_start = first + Sum::from(tile) * strips.size;
        let is_full: Vec<_> = looping
            .upper_bounds()
            .map(|bound| bound.at(looping.counter, tile_start.clone() + (strips.size - 1)))
            .collect();
        let tiles = Loop {
            counter: tile,
            constraints: [&[Sum::from(tile)], &is_full[..]].concat(),
            kind: LoopKind::Derived,
            origin: looping.origin,
            body: Vec::new(),
        };
        let Some(mut tiles) = self.simplified(scope, tiles) else {
            // No tile is ever full.
            return Ok(vec![Node::Loop(looping)]);
        };

        let mut partial_tiles = Vec::new();
        for position in 0..is_full.len() {
            // Each bound in turn is the first that cuts a tile short.
            let mut cut_short = is_full[..position].to_vec();
            cut_short.push(is_full[position].complement());
            partial_tiles.extend(self.partial_tile(scope, &looping, tile, &tile_start, cut_short));
        }

        let points = self.point_loop(looping, &tile_start, strips);
        let mut sinker = Sinker {
            editor: self,
            strips,
            focus,
            obstacle: None,
        };
        tiles.body = sinker.sink(&scope.inside(&tiles), points);
        if let Some(obstacle) = sinker.obstacle {
            return Err(obstacle);
        }
        let mut nodes = without_single_trip(tiles);
        nodes.extend(partial_tiles);
        Ok(nodes)
    }

    /// Returns the iterations of `looping` in the tile for which `cut_short` holds, in their order.
    fn partial_tile(
        &mut self,
        scope: &Scope,
        looping: &Loop,
        tile: Symbol,
        tile_start: &Sum,
        cut_short: Vec<Sum>,
    ) -> Vec<Node> {
        let mut constraints = cut_short;
        constraints.push(Sum::from(tile));
        let has_first_point = looping
            .upper_bounds()
            .map(|bound| bound.at(looping.counter, tile_start.clone()));
        constraints.extend(has_first_point);
        let remainder = Loop {
            counter: tile,
            constraints,
            kind: LoopKind::Remainder,
            origin: looping.origin,
            body: Vec::new(),
        };
        let Some(mut remainder) = self.simplified(scope, remainder) else {
            return Vec::new();
        };

        let from_start = [Sum::from(looping.counter) - tile_start.clone()];
        let points = self.part_of(&scope.inside(&remainder), looping, &from_start);
        remainder.body.extend(points.map(Node::Loop));
        without_single_trip(remainder)
    }

    /// Returns the loop over the points of the full tile of `looping` that starts at `tile_start`.
    fn point_loop(&mut self, mut looping: Loop, tile_start: &Sum, strips: Strips) -> Loop {
        let point = self.nest.new_symbol();
        looping.substitute(looping.counter, &(tile_start.clone() + point));
        let kind = match strips.points {
            Points::Rolled => LoopKind::Derived,
            Points::Unrolled => LoopKind::Unrolled {
                count: strips.size,
                private: looping.declared_variables(),
            },
        };
        Loop {
            counter: point,
            constraints: vec![Sum::from(point), Sum::from(strips.size - 1) - point],
            kind,
            ..looping
        }
    }
}

impl Sinker<'_> {
    /// Whether the point loop should try to sink into `inner`. A loop that has been jammed for the
    /// sake of another statement has no registers to spare.
    fn should_enter(&self, inner: &Node) -> bool {
        has_rolled_loop(inner)
            && (inner.contains(self.focus) || !inner.has_loop(&Loop::is_unrolled))
    }

    /// Returns the iterations of `points`, with the point loop as deep as it may go.
    fn sink(&mut self, scope: &Scope, mut points: Loop) -> Vec<Node> {
        if !points.body.iter().any(|node| self.should_enter(node)) {
            return vec![Node::Loop(points)];
        }
        if self.strips.points == Points::Rolled
            && let Some(position) = points
                .body
                .iter()
                .position(|node| node.contains(self.focus))
        {
            self.editor
                .keep_reductions_in_cells(scope, &mut points, position);
        }
        let point_scope = scope.inside(&points);
        for node in std::mem::take(&mut points.body) {
            match node {
                Node::Loop(inner) if self.should_enter(&node) => {
                    let parts = self.split_off_common_range(&point_scope, points.counter, inner);
                    points.body.extend(parts.into_iter().map(Node::Loop));
                }
                other => points.body.push(other),
            }
        }

        let distribution = self.editor.distribute(scope, points);
        let uses: Vec<_> = distribution
            .loops
            .iter()
            .map(|part| VariableUses::of(&part.body))
            .collect();
        let mut nodes = Vec::new();
        for (position, part) in distribution.loops.into_iter().enumerate() {
            let mut part = match self.swap_with_inner(scope, part, distribution.obstacle.as_ref()) {
                Ok(inner) => {
                    nodes.push(Node::Loop(inner));
                    continue;
                }
                Err(part) => part,
            };
            // Unrolling a loop around other loops gains nothing, but may be what keeps variables apart.
            let shares_variables = (0..uses.len())
                .any(|other| other != position && uses[position].is_tied_to(&uses[other]));
            if part.body.iter().any(has_rolled_loop)
                && !shares_variables
                && !uses_private_from_outside(&part)
            {
                part.kind = LoopKind::Derived;
            }
            nodes.push(Node::Loop(part));
        }
        nodes
    }

    /// Puts `points` inside the loop that is all of its body, and sinks it further. Gives `points`
    /// back if that cannot be done. `obstacle` says why a body has several parts.
    fn swap_with_inner(
        &mut self,
        scope: &Scope,
        mut points: Loop,
        obstacle: Option<&Refusal>,
    ) -> Result<Loop, Loop> {
        let irregular = Refusal::IrregularRange(points.origin);
        let outcome = match &points.body[..] {
            [only @ Node::Loop(inner)] if self.should_enter(only) => {
                if inner.is_bounded_by(points.counter) {
                    Err(irregular)
                } else {
                    self.editor.check_interchange(scope, &points, inner)
                }
            }
            _ => Err(obstacle.cloned().unwrap_or(irregular)),
        };
        if let Err(refusal) = outcome {
            if loops_around(&points.body, self.focus)
                .iter()
                .any(|inner| !inner.is_unrolled())
            {
                self.obstacle = Some(refusal);
            }
            return Err(points);
        }

        let Some(Node::Loop(mut inner)) = points.body.pop() else {
            unreachable!("the body is one loop");
        };
        points.body = std::mem::take(&mut inner.body);
        inner.body = self.sink(&scope.inside(&inner), points);
        Ok(inner)
    }

    /// Splits `inner` into the range that is the same for every `point`, and what comes before and
    /// after that. The statements of the common part keep their identities.
    fn split_off_common_range(
        &mut self,
        scope: &Scope,
        point: Symbol,
        mut inner: Loop,
    ) -> Vec<Loop> {
        let is_innermost = !inner.body.iter().any(has_rolled_loop);
        if self.strips.skew != 0 && is_innermost {
            skew(&mut inner, point, self.strips.skew);
        }
        let at_every_point = |bound: &Sum| {
            let worst = if bound.factor(point) > 0 {
                0
            } else {
                self.strips.size - 1
            };
            bound.at(point, worst)
        };
        let varies = |bound: &&Sum| bound.has(point);
        let lower: Vec<_> = inner
            .lower_bounds()
            .filter(varies)
            .map(at_every_point)
            .collect();
        let upper: Vec<_> = inner
            .upper_bounds()
            .filter(varies)
            .map(at_every_point)
            .collect();
        if lower.len() > 1 || upper.len() > 1 || lower.len() + upper.len() == 0 {
            return vec![inner];
        }

        let mut common = inner.with_body(Vec::new());
        common.constraints = inner.constraints.iter().map(at_every_point).collect();
        common.kind = LoopKind::Derived;
        if !self.editor.tester.may_hold(scope, &common.constraints) {
            return vec![inner];
        }
        let mut before = None;
        if let [lower] = &lower[..] {
            before = self.editor.part_of(scope, &inner, &[lower.complement()]);
        }
        let mut after = None;
        if let [upper] = &upper[..] {
            after =
                self.editor
                    .part_of(scope, &inner, &[&lower[..], &[upper.complement()]].concat());
        }
        common.body = inner.body;
        [before, Some(common), after]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// Whether `points` uses a private variable that is declared outside it.
fn uses_private_from_outside(points: &Loop) -> bool {
    let private = points.private_variables();
    if private.is_empty() {
        return false;
    }
    let declared = points.declared_variables();
    Node::instructions(&points.body)
        .flat_map(Instruction::variables)
        .any(|variable| private.contains(&variable) && !declared.contains(&variable))
}
