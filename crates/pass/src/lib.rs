//! Passes, and the manager that runs pipelines of them.
//!
//! A pass is a struct whose fields are its options:
//!
//! ```
//! use hir_core::{Context, Ir, Module, Result};
//! use hir_pass::{Pass, PassContext, Pipeline, RegisterPass};
//!
//! hir_pass::define! {
//!     /// Marks each function and module.
//!     pub struct Mark = "mark" {
//!         /// The attribute to add.
//!         key: String = "demo.seen".into(),
//!     }
//! }
//!
//! impl Pass for Mark {
//!     fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
//!         ir.root().set_attribute(ir, &self.key, Some(hir_core::Attr::string("yes")));
//!         Ok(())
//!     }
//! }
//!
//! let context = Context::new(&[|registry| registry.add_pass::<Mark>()]);
//! let mut module = Module::new(&context);
//! Pipeline::parse(&context, "mark{key=demo.checked}")?.run(&mut module)?;
//! assert_eq!(module.to_string(), "module attributes {demo.checked = \"yes\"} {\n}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod context;
mod manager;
mod missing;
mod options;
mod pass;
mod pipeline;

pub use cache::Snapshot;
pub use context::{PassContext, Remark, Report, Verdict};
pub use hir_core::Analysis;
pub use manager::{Instrumentation, PassManager};
pub use missing::{is_mlir_opt_pass, missing_pass};
pub use options::{OptionInfo, OptionValue};
pub use pass::{Definition, Pass, PassInfo, RegisterPass, Scope, passes};
pub use pipeline::{Anchor, Pipeline, Step};
