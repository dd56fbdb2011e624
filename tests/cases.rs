//! Each `.mlir` file under `cases/` is a test.

fn main() -> std::process::ExitCode {
    hir_testing::run_cases(&hir_testing::context(&[hir_toy::register]), "cases")
}
