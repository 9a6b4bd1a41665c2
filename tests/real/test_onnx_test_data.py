"""examples/onnx-test-data with real releases: scripts/test --real -k onnx_test_data

It compiles ONNX three times. With CCACHE_DIR set, another run can reuse the objects.
"""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
from support.building import commit_all
from support.real_stacks import real_stack

EXAMPLE = Path(__file__).parents[2] / "examples/onnx-test-data"
BUILT = ["1.14.1", "1.16.2"]
RELEASES = [*BUILT, "1.18.0", "1.22.0", "1.24.0"]

SAMPLE = """add matmul_3d gemm_all_attributes softmax_axis_1 conv_with_strides_padding relu
    maxpool_2d_default reduce_sum_keepdims_random gather_1 concat_2d_axis_1 top_k where_example
    layer_normalization_3d_axis1_epsilon lstm_defaults transpose_default einsum_batch_matmul"""

REPRODUCE = """
import json, pathlib, sys
import numpy, onnx, onnxruntime

def tensors(case, side):
    files = sorted(case.glob(f"test_data_set_0/{side}_*.pb"))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]

reproduced = []
for name in sys.argv[2:]:
    case = pathlib.Path(sys.argv[1], "node", "test_" + name)
    # onnxruntime lags behind the newest operator sets.
    if onnx.load(case / "model.onnx").opset_import[0].version > 25:
        continue
    session = onnxruntime.InferenceSession(case / "model.onnx")
    names = [each.name for each in session.get_inputs()]
    results = session.run(None, dict(zip(names, tensors(case, "input"), strict=True)))
    for result, expected in zip(results, tensors(case, "output"), strict=True):
        numpy.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-5)
    reproduced.append(name)
print(json.dumps(reproduced))
"""


@pytest.fixture(scope="module")
def stack(binary):
    with real_stack(binary) as stack:
        stack.sw.project = stack.folder / "project"
        leftovers = shutil.ignore_patterns("data", ".matrix", ".venv", "pylock*")
        shutil.copytree(EXAMPLE, stack.sw.project, ignore=leftovers)
        stack.uv("onnxruntime", "onnx")
        yield stack


def run_testdata(stack, *arguments) -> dict[str, dict]:
    cells = stack.sw("matrix", "run", "testdata", "--json", *arguments).json["cells"]
    return {cell["label"]: cell for cell in cells}


@pytest.fixture(scope="module")
def first_run(stack):
    return run_testdata(stack)


def assert_reproduced(stack, label):
    folder = stack.sw.project / "data" / label
    assert len(list(folder.glob("node/*/model.onnx"))) > 1000
    result = stack.sw.tool(stack.python, "-c", REPRODUCE, folder, *SAMPLE.split())
    assert len(json.loads(result.stdout)) >= 10


def test_each_release_gives_cases_that_onnxruntime_reproduces(stack, first_run):
    assert [*first_run] == RELEASES
    assert [label for label, cell in first_run.items() if cell["built"] == ["onnx"]] == BUILT
    for label in RELEASES:
        assert_reproduced(stack, label)
    assert stack.sw.python("import onnx; print(onnx.__version__)") == RELEASES[-1]


@pytest.mark.usefixtures("first_run")
def test_deleted_data_is_restored_with_no_build_and_no_environment(stack):
    data = stack.sw.project / "data"
    before = data.rename(stack.folder / "data-before")
    shutil.rmtree(stack.sw.project / ".matrix")
    cells = run_testdata(stack, "--offline")
    assert [(cell["state"], cell["built"]) for cell in cells.values()] == [("cached", [])] * 5
    assert not list(stack.sw.project.glob(".matrix/*/env"))
    stack.sw.tool("diff", "--recursive", before, data)


@pytest.mark.usefixtures("first_run")
def test_a_commit_without_its_submodules(stack):
    sw = stack.sw
    packages = tomllib.loads((sw.project / "pylock.cell-1_16_2.toml").read_text())["packages"]
    digest = next(each for each in packages if each["name"] == "onnx")["sdist"]["hashes"]["sha256"]
    repository = stack.folder / "onnx"
    shutil.copytree(next(sw.cache.glob(f"builds-*/sources/{digest}/files")), repository)
    for name in ("third_party/pybind11", "onnx.egg-info"):
        shutil.rmtree(repository / name)
    (repository / "PKG-INFO").unlink()
    commit = commit_all(repository)

    manifest = (sw.project / "stackwright.toml").read_text()
    cell = f'include = [{{ onnx = {{ label = "pinned", git = "../onnx", rev = "{commit}" }} }}]'
    sw.write("stackwright.toml", manifest.replace("[matrix]\n", f"[matrix]\n{cell}\n"))
    assert run_testdata(stack, "--cell", "pinned")["pinned"]["built"] == ["onnx"]
    assert commit in (sw.project / "pylock.cell-pinned.toml").read_text()
    assert_reproduced(stack, "pinned")
