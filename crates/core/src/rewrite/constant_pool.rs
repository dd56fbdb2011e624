//! Gathers constants at the top of their function, and merges those that are equal.

use hashbrown::HashMap;

use crate::schema::{Flags, Schema};
use crate::{Attr, Block, Ir, Op, Position, Type};

/// Constant ops with equal keys are interchangeable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    /// The block at whose top the constant belongs.
    home: Block,
    schema: &'static Schema,
    value: Option<Attr>,
    ty: Type,
}

impl Key {
    #[inline]
    fn new(ir: &Ir, home: Block, constant: Op) -> Self {
        let result = constant.result(ir, 0);
        Self {
            home,
            schema: constant.schema(ir),
            value: result.constant(ir),
            ty: result.ty(ir),
        }
    }
}

/// The op that is kept for each distinct constant. An op here may have been erased since.
#[derive(Default)]
pub(super) struct ConstantPool(HashMap<Key, Op>);

impl ConstantPool {
    /// If `op` is a constant, replaces it with an equal pooled constant, or else moves it to the
    /// top of its function. Returns whether the IR changed.
    #[inline]
    pub(super) fn hoist(&mut self, ir: &mut Ir, op: Op) -> bool {
        if !op.has_flag(ir, Flags::CONSTANT) || op.attribute_dictionary(ir).is_some() {
            return false;
        }
        let Some(home) = home_block(ir, op) else {
            return false;
        };

        let key = Key::new(ir, home, op);
        if let Some(&pooled) = self.0.get(&key)
            && pooled.is_live(ir)
        {
            if pooled == op {
                return false;
            }
            op.replace_with(ir, &[pooled.result(ir, 0)]);
            return true;
        }

        self.0.insert(key, op);
        let is_pooled = |previous| self.contains(ir, home, previous);
        let is_at_top = op.block(ir) == Some(home) && op.previous(ir).is_none_or(is_pooled);
        if is_at_top {
            return false;
        }
        op.move_to(ir, Position::start(ir, home));
        true
    }

    fn contains(&self, ir: &Ir, home: Block, op: Op) -> bool {
        op.has_flag(ir, Flags::CONSTANT) && self.0.get(&Key::new(ir, home, op)) == Some(&op)
    }
}

/// Returns the entry block of the outermost region that `constant` can move to. A constant never
/// leaves an op that may be isolated from above.
#[inline]
fn home_block(ir: &Ir, constant: Op) -> Option<Block> {
    let may_be_isolated = |op: Op| op.has_flag(ir, Flags::ISOLATED) || !op.is_registered(ir);
    let outermost = std::iter::once(constant)
        .chain(constant.ancestors(ir))
        .find(|op| op.parent(ir).is_some_and(may_be_isolated))?;
    outermost.parent_region(ir)?.entry(ir)
}
