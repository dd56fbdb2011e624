"""Runs these files with LLVM's lit. `hir-opt`, `FileCheck` and `not` must be on the path."""
import os

import lit.formats

config.name = "hir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_exec_root = os.path.join(os.path.dirname(__file__), "..", "..", "target", "lit")
