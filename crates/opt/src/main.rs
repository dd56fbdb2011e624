//! The `hir-opt` command.

fn main() -> std::process::ExitCode {
    hir_opt::main(&[])
}
