"""Writes the installed ONNX's backend test data into a folder: generate.py FOLDER"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper


def serialize(value: Any, declared: Any) -> Any:
    if hasattr(value, "SerializeToString"):
        return value.SerializeToString()
    convert = {
        "tensor_type": numpy_helper.from_array,
        "sequence_type": numpy_helper.from_list,
        "map_type": numpy_helper.from_dict,
        "optional_type": numpy_helper.from_optional,
    }[declared.type.WhichOneof("value")]
    return convert(value, declared.name).SerializeToString()


def write_case(case: Any, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())
    graph = case.model.graph
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir(exist_ok=True)
        sides = [("input", inputs, graph.input), ("output", outputs, graph.output)]
        for side, values, declared in sides:
            for index, value in enumerate(values):
                (data_set / f"{side}_{index}.pb").write_bytes(serialize(value, declared[index]))


def main(folder: Path) -> None:
    nodes = folder / "node"
    # Some releases list this folder before they make it.
    nodes.mkdir(parents=True, exist_ok=True)
    subprocess.run(["backend-test-tools", "generate-data", "--output", str(folder)], check=True)
    if not any(nodes.iterdir()):
        # From 1.23 that command leaves out the operators' cases, and still succeeds.
        from onnx.backend.test.loader import load_model_tests

        for case in load_model_tests(kind="node"):
            write_case(case, nodes / case.name)
    count = len(list(nodes.glob("*/test_data_set_0/output_0.pb")))
    if count == 0:
        sys.exit(f"ONNX {onnx.__version__} gave no node cases")
    print(f"ONNX {onnx.__version__}: {count} node cases")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
