"""Choosing by GPU, driver and system, from the user's own index."""

import pytest
from support.stacks import NATIVE, publish_onnxruntime, publish_torch, torch_wheel
from support.wheels import make_sdist, make_wheel


@pytest.fixture(autouse=True)
def frameworks(index, wheels):
    publish_torch(index, wheels)
    publish_onnxruntime(index, wheels)


@pytest.fixture
def resolve(sw):
    def run(line, status=0):
        flags = ["--dry-run", "--json", "--no-vendor-indexes"]
        return sw("install", *line.split(), *flags, status=status)

    return run


@pytest.mark.parametrize(
    ("target", "torch"),
    [
        ("--gpu H100 --driver 580", "2.11.0"),
        ("--gpu H100 --driver 570", "2.10.0"),
        ("--gpu H100 --driver 580.10", "2.10.0"),
        ("--gpu V100 --driver 580", "2.10.0"),
        ("--gpu H100 --gpu V100 --driver 580", "2.10.0"),
        ("--gpu P100 --driver 535", "2.5.1"),
        ("--gpu H100 --driver 580 --glibc 2.17", "2.5.1"),
        ("--gpu H100 --cuda 13", "2.11.0"),
        ("--gpu H100 --cuda cu124", "2.5.1"),
        ("--gpu H100 --cudnn cudnn8", "2.1.1"),
    ],
)
def test_the_newest_release_that_fits_wins(resolve, target, torch):
    assert resolve(f"torch {target}").versions["torch"] == torch


def test_an_unknown_driver_gets_the_usual_cuda_and_is_named(resolve):
    result = resolve("torch --gpu A100")
    assert (result.versions["torch"], result.json["cuda"]) == ("2.10.0", 12)
    assert "needs driver 525.60.13" in result.stderr


def test_a_request_may_need_another_cuda_than_the_usual(resolve):
    assert resolve("torch>=2.11 --gpu A100").json["driver_needed"] == "580.65.06"


def test_the_target_line_says_where_each_value_came_from(resolve):
    line = resolve("torch --gpu A100 --driver 535.183.01").stderr.splitlines()[0]
    assert line.startswith("Target: A100 (sm_80), driver 535.183.01 [flags]; x86_64")
    assert line.endswith("[this machine]")


def test_a_gpu_package_needs_a_gpu_answer_and_others_do_not(resolve, index, wheels):
    index.add(make_wheel(wheels, "plain", "1"), make_wheel(wheels, "model", "1", ["torch"]))
    assert resolve("plain").versions == {"plain": "1"}
    for name in ("torch", "model"):
        error = resolve(name, status=2).stderr
        assert "--gpu NAME" in error and "--gpu none" in error


def test_a_pin_without_code_for_the_gpu_fails_before_any_download(sw, index):
    result = sw("install", "torch==2.5.1", "--gpu", "rtx 5090", "--no-vendor-indexes", status=1)
    assert "torch 2.5.1 has no code for RTX 5090 (sm_120)" in result.stderr
    assert "the first release that works is torch 2.8.0" in result.stderr
    assert index.bytes_served(".whl") == 0
    assert not sw.venv.exists()


def test_a_pin_beyond_the_driver_names_the_driver_and_the_release_that_works(resolve):
    hints = resolve("torch==2.11.0 --gpu H100 --driver 570", status=1).json["hints"]
    assert "the newest release that works is torch 2.10.0" in hints
    assert "torch 2.11.0 would work with driver 580.65.06 or later" in hints


def test_a_conflict_follows_the_chain_to_the_package_at_fault(resolve, index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib"]))
    index.add(make_wheel(wheels, "lib", "2", ["torch==2.11.0"]))
    lines = resolve("app --gpu V100", status=1).json["error"].splitlines()
    assert [line.strip() for line in lines[1:3]] == ["app 1 needs lib", "lib 2 needs torch"]
    assert "has no code for V100" in lines[3]


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ("--gpu 5090 --driver 535", "needs driver 570 or later"),
        ("--gpu V100 --driver 590", "needs driver 580 or earlier"),
        ("--gpu A100 --driver 535 --cuda 13", "driver 580.65.06 or later"),
        ("--gpu K80 --gpu 5090", "each as its own target"),
    ],
)
def test_a_target_that_cannot_exist_is_explained(resolve, target, advice):
    assert advice in resolve(f"torch {target}", status=1).stderr


def test_frameworks_share_one_cuda_and_one_cudnn(resolve):
    assert resolve("torch onnxruntime-gpu --gpu A100 --driver 570").versions == {
        "torch": "2.10.0",
        "onnxruntime-gpu": "1.22.0",
        "nvidia-cuda-runtime-cu12": "12.8.90",
        "nvidia-cudnn-cu12": "9.10.2.21",
    }


def test_one_frameworks_pin_pulls_the_other_onto_its_line(resolve):
    versions = resolve("torch onnxruntime-gpu==1.22.0 --gpu A100 --driver 580").versions
    assert versions["torch"] == "2.10.0"


def test_pins_on_different_lines_are_both_named(resolve):
    result = resolve("torch==2.5.1 onnxruntime-gpu==1.18.0 --gpu A100", status=1)
    assert "torch==2.5.1 needs CUDA 12 with cuDNN 9" in result.stderr
    assert "onnxruntime-gpu==1.18.0 needs CUDA 11 with cuDNN 8" in result.stderr
    assert "onnxruntime-gpu==1.22.0 would work" in result.stderr


def test_a_library_with_only_a_lower_bound_is_capped_for_an_old_gpu(resolve):
    assert resolve("onnxruntime-gpu --gpu V100").versions["nvidia-cudnn-cu12"] == "9.10.2.21"
    assert resolve("onnxruntime-gpu --gpu T4").versions["nvidia-cudnn-cu12"] == "9.20.0.48"


def test_jax_gets_the_plugin_of_the_line(resolve, index, wheels):
    extras = {f"cuda{major}": [f"jax-cuda{major}-plugin"] for major in (12, 13)}
    index.add(make_wheel(wheels, "jax", "0.8.0", extras=extras))
    index.add(make_wheel(wheels, "jax", "0.6.0", extras={"cuda12": extras["cuda12"]}))
    index.add(*(make_wheel(wheels, f"jax-cuda{major}-plugin", "1") for major in (12, 13)))
    assert "jax-cuda13-plugin" in resolve("jax --gpu H100 --driver 580").versions
    assert "jax-cuda12-plugin" in resolve("jax==0.6.0 --gpu H100 --driver 580").versions
    assert resolve("jax --gpu none").versions == {"jax": "0.8.0"}


def test_cupy_gets_the_libraries_of_the_cuda_that_is_asked_for(resolve, index, wheels):
    index.add(make_wheel(wheels, "cupy-cuda12x", "14.0", extras={"ctk": ["cuda-toolkit==12.*"]}))
    index.add(*(make_wheel(wheels, "cuda-toolkit", version) for version in ("12.4.1", "12.9.1")))
    assert resolve("cupy-cuda12x --gpu A100 --cuda 12.4").versions["cuda-toolkit"] == "12.4.1"


def test_a_release_newer_than_the_catalog_is_judged_by_its_metadata(resolve, index, wheels):
    index.add(torch_wheel(wheels, "9.0.0", "cu130"))
    assert resolve("torch --gpu H100 --driver 580").versions["torch"] == "9.0.0"
    assert resolve("torch --gpu H100 --driver 570").versions["torch"] == "2.10.0"


def test_metadata_outranks_the_catalog(resolve, index, wheels):
    index.add(torch_wheel(wheels, "2.12.0", "cu128"))
    assert resolve("torch --gpu H100 --driver 570").versions["torch"] == "2.12.0"


def test_a_doubted_driver_limit_changes_no_choice(resolve, index, wheels):
    index.add(make_wheel(wheels, "nvidia-cudnn-cu13", "9.26.0.51", tag=NATIVE))
    needs = ["nvidia-cuda-runtime==13.0.96", "nvidia-cudnn-cu13==9.26.0.51"]
    index.add(make_wheel(wheels, "torch", "2.15.0", needs, tag=NATIVE))
    resolution = resolve("torch --gpu H100 --driver 580")
    assert resolution.versions["torch"] == "2.15.0" and "warning" not in resolution.stderr


def test_drivers_are_compared_by_branch(resolve):
    """WSL reports the numbers of Windows, and a Jetson Thor reports its branch with .00."""
    assert "torch" in resolve("torch --gpu GTX1060 --driver 582.78").versions
    assert resolve("torch --gpu H100 --driver 580.00").versions["torch"] == "2.11.0"


@pytest.mark.parametrize(("audio", "torch"), [("2.11.0", "2.11.0"), ("2.11.1", "2.16.0")])
def test_torchaudio_gets_a_torch_of_its_own_cuda_minor(resolve, index, wheels, audio, torch):
    index.add(make_wheel(wheels, "nvidia-cuda-runtime", "13.2.51", tag=NATIVE))
    index.add(make_wheel(wheels, "torch", "2.16.0", ["nvidia-cuda-runtime==13.2.51"], tag=NATIVE))
    index.add(make_wheel(wheels, "torchaudio", audio, tag=NATIVE))
    assert resolve("torch torchaudio --gpu H100 --driver 595").versions["torch"] == torch


@pytest.fixture
def server_package(index, wheels):
    """Like vLLM: compiled for one torch each, after early releases that did not say so."""
    index.add(make_wheel(wheels, "serve", "0.0.1"), make_wheel(wheels, "serve", "0.0.2"))
    index.add(make_wheel(wheels, "serve", "0.1", ["torch>=2"], tag=NATIVE))
    for version, torch in [("0.5", "2.8.0"), ("0.6", "2.11.0")]:
        index.add(make_wheel(wheels, "serve", version, [f"torch=={torch}"], tag=NATIVE))


@pytest.mark.usefixtures("server_package")
def test_the_order_of_requests_does_not_matter(sw):
    locks = []
    for requires in ('["torch", "serve"]', '["serve", "torch"]'):
        sw.write("stackwright.toml", f"requires = {requires}")
        sw("lock", "--gpu", "H100", "--driver", "570", "--no-vendor-indexes", "--upgrade")
        locks.append((sw.project / "pylock.toml").read_text())
    assert locks[0] == locks[1]
    assert (sw.locked()["serve"], sw.locked()["torch"]) == ("0.5", "2.8.0")


@pytest.mark.usefixtures("server_package")
@pytest.mark.parametrize("line", ["serve --gpu P100", "serve torch==2.10.0 --gpu H100"])
def test_an_ancient_release_is_no_way_out(resolve, line):
    assert "serve 0.6 needs torch" in resolve(line, status=1).stderr


@pytest.mark.usefixtures("server_package")
def test_an_old_release_that_is_asked_for_is_no_escape(resolve, index, wheels):
    index.add(make_wheel(wheels, "app", "2", ["torch==2.11.0", "serve"]))
    index.add(make_wheel(wheels, "app", "1", ["torch==2.10.0", "serve<0.1"]))
    assert resolve("app --gpu V100").versions["serve"] == "0.0.2"
    assert resolve("torch==1.4.0 --gpu V100").versions == {"torch": "1.4.0"}


def test_a_requested_package_is_not_held_back_for_its_dependency(resolve, index, wheels):
    """After five conflicts uv settles `helper` first, and its newest suits only `busy` 1."""
    index.add(*(make_wheel(wheels, "helper", version) for version in "12"))
    index.add(make_wheel(wheels, "anchor", "1", ["helper", "torch"]))
    index.add(make_wheel(wheels, "busy", "1", ["helper", "torch"]))
    index.add(make_wheel(wheels, "busy", "2", ["helper<2", "torch"]))
    for version in range(3, 12):
        index.add(make_wheel(wheels, "busy", str(version), ["helper", "torch==2.11.0"]))
    assert resolve("anchor busy --gpu V100").versions["busy"] == "2"


def test_a_framework_is_not_held_back_for_a_requested_dependency(resolve, index, wheels):
    index.add(*(make_wheel(wheels, "protobuf", version) for version in "56"))
    index.add(make_wheel(wheels, "tensorflow", "2.19.0", ["protobuf"], tag=NATIVE))
    index.add(make_wheel(wheels, "tensorflow", "2.20.0", ["protobuf<6"], tag=NATIVE))
    versions = resolve("protobuf tensorflow --gpu none").versions
    assert versions == {"protobuf": "5", "tensorflow": "2.20.0"}


def test_a_companion_that_names_no_torch_is_still_paired(resolve, index, wheels):
    index.add(make_wheel(wheels, "torchaudio", "2.10.0", ["torch==2.10.0"], tag=NATIVE))
    index.add(make_wheel(wheels, "torchaudio", "2.11.0", tag=NATIVE))
    versions = resolve("torchaudio --gpu V100").versions
    assert (versions["torchaudio"], versions["torch"]) == ("2.10.0", "2.10.0")


def test_an_old_torch_gets_the_numpy_that_it_was_built_for(resolve, index, wheels):
    index.add(*(make_wheel(wheels, "numpy", version) for version in ("1.26.4", "2.1.0")))
    assert resolve("torch==2.1.1 numpy --gpu A100").versions["numpy"] == "1.26.4"
    assert resolve("torch numpy --gpu A100").versions["numpy"] == "2.1.0"


@pytest.mark.parametrize(("glibc", "version"), [("2.17", "1"), ("2.27", "2"), ("2.30", "3")])
def test_wheels_are_chosen_for_a_glibc_that_uv_has_no_name_for(
    resolve, index, wheels, glibc, version
):
    for number, minor in enumerate([17, 24, 28, 31], start=1):
        tag = f"py3-none-manylinux_2_{minor}_x86_64"
        index.add(make_wheel(wheels, "native", str(number), tag=tag))
    assert resolve(f"native --glibc {glibc}").versions == {"native": version}


def test_a_dependency_with_only_an_sdist_does_not_push_its_user_back(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1"), make_wheel(wheels, "app", "2", ["grammar"]))
    index.add(make_sdist(wheels, "grammar", "4.9"))
    sw("install", "app")
    assert sw.installed() == {"app": "2", "grammar": "4.9"}


def test_a_package_may_be_held_to_part_of_the_fleet_or_to_one_abi(sw):
    fleet = 'vendor-indexes = false\nrequires = ["torch"]\ntargets.all.gpus = ["P100", "A100"]\n'
    sw.write("stackwright.toml", fleet + 'packages.torch.gpus = ["A100"]')
    sw("lock")
    assert sw.locked()["torch"] == "2.10.0"
    sw.write("stackwright.toml", fleet + 'packages.torch = { gpus = ["A100"], cxx11-abi = false }')
    sw("lock")
    assert sw.locked()["torch"] == "2.5.1"


def test_a_project_can_override_the_catalog(sw):
    sw.write(
        "facts.toml",
        'capabilities."7.0".gpus = ["Old Faithful"]\n'
        'packages.torch.builds = [{ versions = "==2.10.*", code = ["sm_80"] }]\n',
    )
    flags = ["--gpu", "old faithful", "--catalog", "facts.toml", "--no-vendor-indexes"]
    assert sw("install", "torch", "--dry-run", "--json", *flags).versions["torch"] == "2.8.0"


def test_a_conflict_suggests_a_final_release_and_not_an_older_candidate(sw, index, wheels):
    for version, requires in [("1.0rc1", []), ("1.0", ["lib<2"]), ("2.0", [])]:
        index.add(make_wheel(wheels, "app", version, requires))
    index.add(make_wheel(wheels, "lib", "1"), make_wheel(wheels, "lib", "2"))
    refusal = sw("install", "app==1.0", "lib>=2", status=1).stderr
    assert "app==2.0" in refusal and "rc1" not in refusal
