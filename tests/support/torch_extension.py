"""A small C++ extension of real torch."""

from pathlib import Path

SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
setup(name="twice", version="1.0", ext_modules=[CppExtension("twice", ["twice.cpp"])],
      cmdclass={"build_ext": BuildExtension})
"""
TWICE = """#include <ATen/core/Tensor.h>
#include <Python.h>
#include <torch/library.h>
at::Tensor twice(const at::Tensor& values) {
  TORCH_CHECK(values.dim() == 1, "the shape is ", values.sizes());
  return values.mul(2);
}
TORCH_LIBRARY(twice, module) { module.def("twice", twice); }
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "twice"};
PyMODINIT_FUNC PyInit_twice() { return PyModule_Create(&definition); }
"""
USE_TWICE = """import torch, twice
print(torch.ops.twice.twice(torch.tensor([1, 2])).tolist())
try:
    torch.ops.twice.twice(torch.zeros(3, 4))
except RuntimeError as error:
    print(error)
"""


def write_twice(folder: Path) -> None:
    folder.mkdir(parents=True)
    (folder / "setup.py").write_text(SETUP)
    (folder / "twice.cpp").write_text(TWICE)
