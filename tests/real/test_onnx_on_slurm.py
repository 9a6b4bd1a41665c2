"""examples/onnx-test-data on a real Slurm: scripts/test --real -k onnx_on_slurm

It compiles ONNX twice, unless STACKWRIGHT_TEAM_CACHE names a folder that an earlier run has filled.
"""

import shutil
from pathlib import Path

from support.real_stacks import real_stack
from support.slurm import Slurm
from support.team import colleague

EXAMPLE = Path(__file__).parents[2] / "examples/onnx-test-data"


def test_slurm_gives_the_same_test_data_as_a_local_run(binary):
    with real_stack(binary) as stack, Slurm() as cluster:
        local = stack.sw
        local.project = stack.folder / "project"
        leftovers = shutil.ignore_patterns("data", ".matrix", ".venv")
        shutil.copytree(EXAMPLE, local.project, ignore=leftovers)
        local.variables.setdefault("STACKWRIGHT_TEAM_CACHE", str(stack.folder / "team"))
        local("matrix", "run", "testdata", "--push-cache")
        data = (local.project / "data").rename(stack.folder / "local-data")

        login = colleague(local)
        login.variables.update(cluster.variables)
        on_slurm = "--executor=slurm", "--slurm-cores=1", f"--slurm-cache-dir={stack.folder}/node"
        cells = login("matrix", "run", "testdata", "--json", "--rerun", *on_slurm).json["cells"]
        assert [(cell["state"], cell["built"]) for cell in cells] == [("ran", [])] * 5
        assert [job["state"] for job in cluster.jobs(login.project)] == ["COMPLETED"] * 5
        assert len(list(data.glob("*/node/*/model.onnx"))) > 5000
        # ONNX 1.24 takes this case's input from numpy.empty, so any two runs may differ in it.
        unstable = "--exclude=test_groupedmatmul_transB_empty_2_0*"
        login.tool("diff", "--recursive", "--brief", unstable, data, login.project / "data")
