"""`check` and `verify` on the Python that runs this, against a launch through each framework."""

from __future__ import annotations

import importlib.util
import re
import sys
from typing import Any

import pytest
from documented import Code, predict
from launch import LOADED, RAN
from runner import Runner
from table import Row, describe_outcomes

PACKAGES = {"torch": "torch", "jax": "jax|jaxlib|jax-cuda.*", "cupy": "cupy.*"}
DESCRIBE_TORCH = "import torch; print(torch.version.cuda, torch._C._cuda_getArchFlags())"


@pytest.fixture(scope="session")
def findings(runner: Runner) -> Any:
    """Those that predict a failure. A build for the CPU does, even where it is only a warning."""
    found = runner.stackwright("check", sys.executable, *runner.target)["findings"]
    return [each for each in found if each["severity"] == "error" or each["code"] == "cpu-only"]


@pytest.fixture(scope="session")
def trials(runner: Runner) -> Any:
    target = ("--gpu", "none") if runner.is_rehearsal else runner.target
    return runner.stackwright("verify", "--env", sys.prefix, "--timeout", "120", *target)["results"]


def is_about(framework: str, *packages: str) -> bool:
    return any(re.fullmatch(PACKAGES[framework], name) for name in packages)


def concerns(framework: str, finding: Any) -> bool:
    """A framework fails with a library that it loads, but not with an extension that loads it."""
    users = finding["involved"] if finding["package"].startswith("nvidia-") else []
    return is_about(framework, finding["package"], *users)


def predict_torch(runner: Runner) -> str:
    """From torch's own list of what it was compiled for."""
    cuda, flags = runner.run(sys.executable, "-c", DESCRIBE_TORCH).stdout.split(maxsplit=1)
    listed = re.findall(r"(sm|compute)_(\d+)([af]?)", flags)
    code = [Code(kind, int(capability), suffix) for kind, capability, suffix in listed]
    major, minor = map(int, cuda.split(".")[:2])
    return predict(code, runner.gpu, (major, minor))


@pytest.mark.parametrize("kind", PACKAGES)
def test_framework(kind: str, runner: Runner, findings: Any, trials: Any, row: Row) -> None:
    if importlib.util.find_spec(kind) is None:
        assert kind != "torch", f"{sys.executable} has no torch; name another with --python"
        pytest.skip("not installed")
    errors = {each["code"] for each in findings if concerns(kind, each)}
    own_trials = [each for each in trials if is_about(kind, each["package"])]
    assert own_trials, f"verify did not try {kind}"
    verified = all(each["verdict"] == "ok" for each in own_trials)
    row.subject = own_trials[0]["version"]
    row.ours = f"check {' '.join(sorted(errors)) or 'ok'}; verify {'ok' if verified else 'fails'}"

    outcomes = runner.launch(kind)
    row.theirs = describe_outcomes(outcomes)

    if runner.is_rehearsal:
        row.ours += " (CPU)"
        assert verified and outcomes == [LOADED]
        if kind == "torch":
            row.theirs = describe_outcomes([predict_torch(runner)])
            assert bool(errors) == (row.theirs != RAN)
        return
    assert bool(errors) == (outcomes != [RAN]), "check disagrees with the launch"
    assert verified == (outcomes == [RAN]), "verify disagrees with the launch"
    assert not verified or len(own_trials) > 1, "verify tried no GPU"


def test_other_packages(runner: Runner, findings: Any, trials: Any, row: Row) -> None:
    """Here `verify` stands for the launch. What it has no trial for is listed, but not compared."""
    # A build for the CPU is said to use no GPU, and its trial on the CPU does not dispute that.
    on_gpu = {each["package"] for each in trials if each["device"].startswith("GPU")}
    faulted = {
        each["package"]
        for each in findings
        if each["code"] != "cpu-only" or each["package"] in on_gpu
    }
    tried = {each["package"] for each in trials}
    failed = {each["package"] for each in trials if each["verdict"] == "fails"}
    others = {name for name in tried if not any(is_about(each, name) for each in PACKAGES)}
    if not others and not faulted - tried:
        pytest.skip("verify has a trial for none")
    row.subject = f"{len(others)} with a trial"
    row.ours = "check " + (f"faults {' '.join(sorted(faulted))}" if faulted else "ok")
    row.theirs = "verify " + (f"fails {' '.join(sorted(failed))}" if failed else "ok")
    # A package such as torchvision fails with its framework, which alone has the finding.
    assert faulted or not failed & others, "check missed what verify found"
    # A rehearsal's trials run on the CPU, where a lack of GPU code does not show.
    assert runner.is_rehearsal or faulted & others <= failed, "check faults what verify runs"
