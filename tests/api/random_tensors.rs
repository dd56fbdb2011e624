//! The random programs on tensors, shown to catch the mistakes that a pass on subsets can make.

use hir_core::interfaces::{Subset, SubsetAccess};
use hir_core::traits::NoMemoryEffect;
use hir_core::{Context, Ir, Module, Op, Result, Source, Value};
use hir_interpreter::{Effort, compare_with_effort};
use hir_pass::{Pass, PassContext, PassManager, Pipeline, RegisterPass};

const MOST_PROGRAMS: usize = 1000;

hir_pass::define! {
    /// Replaces a read with what an earlier op has written there.
    struct Forward = "forward" {
        /// The condition that is not checked
        ignores: String = String::new(),
    }
}

fn subset_of(ir: &Ir, op: Op) -> Option<Subset> {
    op.interface::<SubsetAccess>(ir)?.subset(ir)
}

impl Forward {
    fn checks(&self, condition: &str) -> bool {
        self.ignores != condition
    }

    /// Returns the write whose value `op` may read, where `container` is what `op` reads from.
    fn last_write(&self, ir: &Ir, op: Op, container: Value) -> Option<Subset> {
        if container.ty(ir).as_memref().is_none() {
            return subset_of(ir, container.defining_op(ir)?);
        }
        for earlier in std::iter::successors(op.previous(ir), |op| op.previous(ir)) {
            let write = subset_of(ir, earlier).filter(|subset| subset.written.is_some());
            match write {
                Some(write) if write.container.get(ir) == container => return Some(write),
                Some(_) if !self.checks("aliases") => {}
                _ if earlier.has::<NoMemoryEffect>(ir) => {}
                _ => break,
            }
        }
        None
    }

    fn forwarded(&self, ir: &Ir, op: Op) -> Option<Value> {
        let read = subset_of(ir, op).filter(|subset| subset.written.is_none())?;
        let write = self.last_write(ir, op, read.container.get(ir))?;
        let value = write.written?.get(ir);
        let is_clipped = read.axes.iter().any(|axis| axis.is_clipped);
        let is_masked = read.mask.is_some() || write.mask.is_some();
        let is_refused = value.ty(ir) != op.result(ir, 0).ty(ir)
            || (self.checks("place") && read.axes != write.axes)
            || (self.checks("arrangement") && read.arrangement != write.arrangement)
            || (self.checks("padding") && is_clipped)
            || (self.checks("masks") && is_masked);
        if is_refused { None } else { Some(value) }
    }
}

impl Pass for Forward {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        for op in ir.root().walk(ir).collect::<Vec<_>>() {
            let is_in_mask = op
                .parent(ir)
                .is_some_and(|parent| parent.name(ir) == "vector.mask");
            if !is_in_mask && let Some(value) = self.forwarded(ir, op) {
                op.result(ir, 0).replace_uses(ir, value);
            }
        }
        Ok(())
    }
}

/// Returns `program` after a run of `Forward` that ignores `condition`.
fn forward(context: &Context, program: &Module, condition: &str) -> Module {
    let pipeline = Pipeline::parse(context, &format!("forward{{ignores={condition}}}")).unwrap();
    let mut module = program.clone();
    PassManager::default().run(&pipeline, &mut module).unwrap();
    module
}

#[test]
fn each_condition_for_forwarding_is_needed_by_some_program() {
    let context = hir_testing::context(&[|registry| registry.add_pass::<Forward>()]);
    let mut effort = Effort::new(24);
    effort.retries_long_runs = false;
    let differ = |before: &Module, after: &Module| {
        compare_with_effort(before, after, effort)
            .difference
            .is_some()
    };

    let mut random = fastrand::Rng::with_seed(1);
    let mut unproven = vec!["place", "arrangement", "padding", "masks", "aliases"];
    for _ in 0..MOST_PROGRAMS {
        let choices: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(400).collect();
        let text = hir_testing::random_tensor_program(&context, &choices);
        let source = Source::from_text("<random>", &text);
        let program = Module::read(&context, &source, &Default::default()).unwrap();
        let careful = forward(&context, &program, "nothing");
        let careful_text = careful.to_string();
        unproven.retain(|condition| {
            let reckless = forward(&context, &program, condition);
            let is_caught = reckless.to_string() != careful_text && differ(&program, &reckless);
            assert!(!(is_caught && differ(&program, &careful)), "{text}");
            !is_caught
        });
        if unproven.is_empty() {
            return;
        }
    }
    panic!("no program shows the need to check {unproven:?}");
}
