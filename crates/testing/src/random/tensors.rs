//! Random programs on tensors and vectors, which test the passes that move or forward a subset.
//!
//! Most statements read a subset, change it and write it back, as a tiled kernel does. The others
//! disturb that: they use a subset that is equal, disjoint or overlapping, a memref that may alias,
//! or an older version of a tensor.

mod accesses;
mod flow;
mod linalg;
mod subsets;

use hir_core::Context;
use subsets::Subset;

use super::{Generator, MOST_BRANCH_DEPTH, MOST_LOOP_DEPTH, Scope};

/// Whether `context` has the dialects that these programs use.
pub(super) fn has_dialects(context: &Context) -> bool {
    ["tensor.insert", "vector.transfer_read", "linalg.generic"]
        .iter()
        .all(|name| context.op(name).is_some())
}

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Tensor,
    MemRef,
}

/// A tensor or a memref of rank 2 that holds `i64`.
#[derive(Clone)]
struct Container {
    /// The memref, or the latest version of the tensor.
    name: String,
    ty: String,
    storage: Storage,
    /// Whether this is a tile, which may have as little as one element.
    is_tile: bool,
}

/// The values that a statement on tensors may use.
#[derive(Clone)]
struct Data {
    scalars: Scope,
    /// The tensors, which every region passes on, and then the memrefs.
    containers: Vec<Container>,
    /// The position of the container that most statements use.
    favourite: usize,
    /// The versions of tensors that have been replaced.
    stale: Vec<Container>,
    /// The subsets that have been accessed.
    subsets: Vec<Subset>,
}

/// How many of the containers are tensors.
const TENSOR_COUNT: usize = 2;

impl Data {
    fn inner(&self) -> Self {
        Self {
            scalars: self.scalars.inner(),
            ..self.clone()
        }
    }

    fn tensors(&self) -> &[Container] {
        &self.containers[..TENSOR_COUNT]
    }

    /// Makes `name` the latest version of the container at `position`, if that is a tensor.
    fn replace(&mut self, position: usize, name: String) {
        if position < TENSOR_COUNT {
            self.stale.push(self.containers[position].clone());
            self.containers[position].name = name;
        }
    }

    /// Returns the names of the tensors, as a list.
    fn names(&self) -> String {
        let [first, second] = [0, 1].map(|position| &self.containers[position].name);
        format!("{first}, {second}")
    }

    /// Returns the types of the tensors, as a list.
    fn types(&self) -> String {
        format!("{}, {}", self.containers[0].ty, self.containers[1].ty)
    }
}

impl Generator<'_> {
    /// Writes a function `@main` on two tensors, and on two memrefs that may overlap.
    pub(super) fn tensor_program(&mut self) {
        let shape = self.pick(&["8x8", "8x8", "?x?", "8x?"]);
        let tensor = format!("tensor<{shape}xi64>");
        let memref = format!("memref<{shape}xi64>");
        let noalias = self.pick(&[" {llvm.noalias}", ""]);
        let scalars = self.scalar_arguments();
        self.line("func.func private @notify(i64)");
        self.line(format_args!(
            "func.func @main(%t: {tensor}, %u: {tensor}, %a: {memref}{noalias}, %b: {memref}, {scalars}) \
             -> (i64, {tensor}, {tensor}) {{"
        ));

        let container = |name: &str, ty: &String, storage| Container {
            name: name.into(),
            ty: ty.clone(),
            storage,
            is_tile: false,
        };
        let mut data = Data {
            scalars: Scope::of_main(),
            containers: vec![
                container("%t", &tensor, Storage::Tensor),
                container("%u", &tensor, Storage::Tensor),
                container("%a", &memref, Storage::MemRef),
                container("%b", &memref, Storage::MemRef),
            ],
            favourite: self.pick(&[0, TENSOR_COUNT]),
            stale: Vec::new(),
            subsets: Vec::new(),
        };
        // These subsets are invariant in every loop.
        for _ in 0..1 + self.below(2) {
            let subset = self.new_subset(&data);
            data.subsets.push(subset);
        }
        self.tensor_statements(&mut data, 1);
        self.carrying_loop(&mut data);
        self.tensor_statements(&mut data, 2);

        let digest = self.digest(&data.scalars, 2);
        self.line(format_args!(
            "return {digest}, {} : i64, {}\n}}",
            data.names(),
            data.types()
        ));
    }

    /// Writes up to `most` statements.
    fn tensor_statements(&mut self, data: &mut Data, most: usize) {
        for _ in 0..self.below(most + 1) {
            self.tensor_statement(data);
        }
    }

    fn tensor_statement(&mut self, data: &mut Data) {
        let depth = data.scalars.depth;
        match self.below(20) {
            0..6 => self.update_subset(data),
            6..9 => {
                let position = self.container(data);
                self.observe_subset(data, &data.containers[position].clone());
            }
            9..12 => self.overwrite_subset(data),
            12 if !data.stale.is_empty() => {
                let recent = data.stale.len().saturating_sub(3);
                let old = self.pick(&data.stale[recent..]);
                self.observe_subset(data, &old);
            }
            13 | 14 if depth < MOST_BRANCH_DEPTH => self.carrying_conditional(data),
            15 | 16 if depth < MOST_LOOP_DEPTH => self.carrying_loop(data),
            17 if depth < MOST_LOOP_DEPTH => self.tiled_loop(data),
            18 => self.whole_container(data),
            _ => self.rare_tensor_statement(data),
        }
    }

    /// Draws the position of a container.
    fn container(&mut self, data: &Data) -> usize {
        let favourite = data.favourite;
        match self.below(8) {
            0..6 => favourite,
            // The other container of the same kind.
            6 => favourite ^ 1,
            _ => self.below(data.containers.len()),
        }
    }

    fn rare_tensor_statement(&mut self, data: &mut Data) {
        match (self.below(4), data.tensors()) {
            (0, [first, second]) if first.ty == second.ty && first.is_tile == second.is_tile => {
                let operands = format!("{} : {}", data.names(), first.ty);
                let condition = self.condition(&mut data.scalars);
                let chosen = self.define(format_args!("arith.select {condition}, {operands}"));
                data.replace(1, chosen);
            }
            (1, _) => {
                let number = self.operand(&data.scalars.numbers);
                self.line(format_args!("func.call @notify({number}) : (i64) -> ()"));
            }
            (2, _) => {
                let position = self.container(data);
                let dimension = self.below(2);
                let size = self.size_of(&data.containers[position], dimension);
                let number = self.widen(&size, "index");
                data.scalars.numbers.push(number);
            }
            _ => self.arithmetic(&mut data.scalars),
        }
    }

    fn size_of(&mut self, container: &Container, dimension: usize) -> String {
        let Container { name, ty, .. } = container;
        let dialect = container.storage.dialect();
        let dimension = self.define(format_args!("arith.constant {dimension} : index"));
        self.define(format_args!("{dialect}.dim {name}, {dimension} : {ty}"))
    }
}

impl Storage {
    fn dialect(self) -> &'static str {
        match self {
            Self::Tensor => "tensor",
            Self::MemRef => "memref",
        }
    }
}
