"""What `install` takes, and how it treats what is there already."""

import json
import sys

import pytest
from support.program import snapshot
from support.stacks import NATIVE, publish_torch
from support.wheels import make_project, make_wheel, sha256_of


@pytest.fixture(autouse=True)
def packages(index, wheels):
    index.add(*(make_wheel(wheels, "lib", version) for version in "12"))
    index.add(make_wheel(wheels, "app", "1", ["lib"]), make_wheel(wheels, "app", "2", ["lib>=2"]))
    index.add(make_wheel(wheels, "other", "1"))


def install_with_uv(sw, *requirements):
    if not sw.venv.exists():
        sw.tool("uv", "venv")
    sw.tool("uv", "pip", "install", *requirements)


def test_install_adds_and_keeps_what_was_asked_for_before(sw):
    sw("install", "lib==1")
    sw("install", "app")
    assert sw.installed() == {"app": "1", "lib": "1"}
    before = snapshot(sw.venv)
    assert "Nothing to change" in sw("install", "app").stderr
    assert snapshot(sw.venv) == before


def test_an_earlier_pin_gives_way_aloud_when_it_has_to(sw):
    sw("install", "lib==1")
    assert "asked for lib==1 earlier" in sw("install", "app==2").stderr
    assert sw.installed() == {"app": "2", "lib": "2"}


def test_upgrade_moves_only_what_is_named(sw, index, wheels):
    sw("install", "other", "lib")
    index.add(make_wheel(wheels, "other", "2"), make_wheel(wheels, "lib", "3"))
    sw("install", "other")
    assert sw.installed() == {"other": "1", "lib": "2"}
    sw("install", "--upgrade", "other")
    assert sw.installed() == {"other": "2", "lib": "2"}


def test_what_came_from_another_index_is_not_looked_for_again(sw, index, wheels):
    index.add(make_wheel(wheels, "private", "1"), index="team")
    index.add(make_wheel(wheels, "private", "9"))
    sw("install", "private", "--index-url", index.index_url("team"))
    sw("install", "other")
    assert sw.installed() == {"private": "1", "other": "1"}


def test_an_environment_remembers_its_target_and_moves_with_a_new_one(sw, index, wheels):
    publish_torch(index, wheels)
    flags = ["--no-vendor-indexes", "--no-check"]
    sw("install", "torch", "--gpu", "H100", "--driver", "580", *flags)
    assert "[recorded in .venv]" in sw("install", "torchvision", *flags).stderr
    assert sw.installed()["torchvision"] == "0.26.0"
    sw("install", "--gpu", "V100", *flags)
    assert sw.installed() == {
        "torch": "2.10.0",
        "torchvision": "0.25.0",
        "nvidia-cuda-runtime-cu12": "12.8.90",
        "nvidia-cudnn-cu12": "9.10.2.21",
    }


def test_other_peoples_packages_are_pins_until_named(sw):
    install_with_uv(sw, "lib==1", "other")
    sw("install", "app")
    assert sw.installed() == {"app": "1", "lib": "1", "other": "1"}
    assert "lib 1 is installed already and stays" in sw("install", "app==2", status=1).stderr
    sw("install", "app==2", "lib")
    assert sw.installed() == {"app": "2", "lib": "2", "other": "1"}
    sw("install", "app", "--exact")
    assert sw.installed() == {"app": "2", "lib": "2"}


def test_sync_keeps_other_peoples_packages_out_of_the_lock(sw):
    install_with_uv(sw, "lib==1", "other")
    sw.write("stackwright.toml", 'requires = ["app"]')
    assert "lib 1 is being kept" in sw("sync").stderr
    assert sw.installed() == {"app": "1", "lib": "1", "other": "1"}
    assert sw.locked() == {"app": "2", "lib": "2"}
    sw("sync", "--exact")
    assert sw.installed() == sw.locked()


def test_a_second_sync_beside_kept_packages_uses_no_network(sw, index):
    install_with_uv(sw, "lib==1")
    sw.write("stackwright.toml", 'requires = ["app"]')
    sw("sync")
    index.close()
    assert "Nothing to change" in sw("sync").stderr


def test_a_pinned_torch_replaces_pips_with_its_libraries_and_torchvision(sw, index, wheels):
    publish_torch(index, wheels)
    install_with_uv(sw, "torchvision==0.25.0", "other")
    sw("install", "torch==2.5.1", "--gpu", "A100", "--no-check")
    assert sw.installed() == {
        "other": "1",
        "torch": "2.5.1",
        "torchvision": "0.20.1",
        "nvidia-cuda-runtime-cu12": "12.4.127",
        "nvidia-cudnn-cu12": "9.1.0.70",
    }


@pytest.fixture
def nvidia_image(sw, index, wheels):
    publish_torch(index, wheels)
    index.add(make_wheel(wheels, "model", "1", ["torch>=2"]))
    install_with_uv(sw, make_wheel(wheels, "torch", "2.6.0a0+nv24.12", tag=NATIVE))


@pytest.mark.usefixtures("nvidia_image")
def test_a_vendors_build_stays_unless_forced(sw):
    sw("install", "model", "torch", "--exact")
    assert sw.installed() == {"model": "1", "torch": "2.6.0a0+nv24.12"}
    assert "--force" in sw("install", "torch==2.5.1", "--gpu", "A100", status=1).stderr
    sw("install", "torch==2.5.1", "--gpu", "A100", "--force", "--no-check")
    assert sw.installed()["torch"] == "2.5.1"


@pytest.mark.usefixtures("nvidia_image")
def test_skip_keeps_what_is_there_or_leaves_it_out(sw):
    sw.write("stackwright.toml", 'requires = ["model"]\npackages.torch.from = "skip"')
    sw("sync", "--exact", "--force")
    assert sw.installed() == {"model": "1", "torch": "2.6.0a0+nv24.12"}
    assert sw.locked() == {"model": "1"}
    (sw.project / "pylock.toml").unlink()
    sw("sync", "--env", "bare")
    assert sw.installed(sw.project / "bare") == {"model": "1"}


def test_requirements_files_as_people_write_them(sw, index, wheels):
    index.add(make_wheel(wheels, "private", "1"), index="team")
    sw.write("deps/limits.txt", "LIB < 2")
    sw.write("deps/base.txt", "-c limits.txt\n--extra-index-url ${TEAM}\nPrivate")
    text = "# ours\r\n-r deps/base.txt\r\n\r\napp \\\r\n  >=1  # why\r\nother ; os_name == 'nt'\r\n"
    (sw.project / "requirements.txt").write_bytes(text.encode("utf-8-sig"))
    sw("install", "-r", "requirements.txt", env={"TEAM": index.index_url("team")})
    assert sw.installed() == {"app": "1", "lib": "1", "private": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("app\nlib=1", "requirements.txt:2: cannot read the requirement `lib=1`"),
        ("--frobnicate", "requirements.txt:1: the option `--frobnicate` is not supported"),
        ("-r requirements.txt", "includes itself"),
        ("-r absent.txt", "absent.txt: No such file"),
    ],
)
def test_a_bad_requirements_file_is_explained(sw, text, message):
    sw.write("requirements.txt", text)
    assert message in sw("install", "-r", "requirements.txt", status=2).stderr


def test_hashes_in_a_requirements_file_are_enforced(sw, wheels):
    sw.write("requirements.txt", f"other==1 --hash=sha256:{'0' * 64}")
    assert "none of the hashes" in sw("install", "-r", "requirements.txt", status=2).stderr
    digest = sha256_of(next(wheels.glob("other-1-*")))
    sw.write("requirements.txt", f"other==1 \\\n --hash=sha256:{'0' * 64} --hash=sha256:{digest}")
    sw("install", "-r", "requirements.txt")
    assert sw.installed() == {"other": "1"}


PYPROJECT = """
[project]
name = "mine"
dependencies = ["lib"]
optional-dependencies = { web = ["app"], all = ["mine[web]"] }
[dependency-groups]
tools = ["other"]
dev = [{ include-group = "tools" }]
"""


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("-r pyproject.toml", ["lib"]),
        ("-r pyproject.toml --extra all", ["app", "lib"]),
        ("-r pyproject.toml --all-extras --group dev", ["app", "lib", "other"]),
        ("--group dev", ["other"]),
    ],
)
def test_a_pyproject_with_extras_and_groups(sw, options, names):
    sw.write("pyproject.toml", PYPROJECT)
    assert list(sw("install", *options.split(), "--dry-run", "--json").versions) == names


def test_an_editable_project_follows_its_source_and_survives_later_installs(sw):
    make_project(sw.project / "my ops", "ops", "1", ["lib"], extras={"more": ["other"]})
    sw("install", "-e", "my ops[more]")
    sw.write("my ops/src/ops/__init__.py", "answer = 42")
    sw("install", "app")
    assert sw.python("import ops; print(ops.answer)") == "42"
    listed = json.loads(sw.tool("uv", "pip", "list", "--format", "json").stdout)
    assert {each["name"]: each.get("editable_project_location") for each in listed} == {
        "app": None,
        "lib": None,
        "ops": str(sw.project / "my ops"),
        "other": None,
    }
    assert "Building ops" in sw("install", "-e", "my ops[more]").stderr


def test_a_wheel_file_a_url_and_a_git_repository(sw, index, wheels, tmp_path):
    repository = make_project(tmp_path / "repository", "cloned", "3")
    for step in ("init", "add .", "-c user.name=t -c user.email=t@example.com commit -m first"):
        sw.tool("git", *step.split(), cwd=repository)
    local = make_wheel(tmp_path / "my wheels", "local", "1", ["lib"])
    url = index.file_url(next(wheels.glob("other-1-*")))
    sw("install", local, f"other @ {url}", f"git+file://{repository}")
    assert sw.installed() == {"cloned": "3", "lib": "2", "local": "1", "other": "1"}


def test_a_failed_build_leaves_no_environment(sw):
    project = make_project(sw.project / "broken", "broken", "1")
    (project / "backend.py").write_text("raise SystemExit('no compiler here')")
    assert "no compiler here" in sw("install", "./broken", status=1).stderr
    assert not sw.venv.exists()


def test_an_environment_with_another_python_is_left_alone(sw):
    sw("install", "other")
    error = sw("install", "lib", "--python", f"3.{sys.version_info.minor + 1}", status=2).stderr
    assert "--env DIR" in error
    assert sw.installed() == {"other": "1"}


def test_system_means_the_python_on_path(sw):
    sw.tool("uv", "venv", "elsewhere")
    path = f"{sw.project / 'elsewhere/bin'}:{sw.variables['PATH']}"
    sw("install", "other", "--system", env={"PATH": path})
    assert sw.installed(sw.project / "elsewhere") == {"other": "1"}
    assert not sw.venv.exists()


def test_an_unknown_package_is_a_misfit_and_a_dead_index_is_a_fault(sw, index):
    assert "nosuch was not found" in sw("install", "nosuch", status=1).stderr
    index.close()
    sw("install", "other", status=2)


def test_exact_removes_other_peoples_packages_and_not_earlier_requests(sw):
    sw("install", "lib")
    install_with_uv(sw, "other")
    sw("install", "app", "--exact")
    sw("install", "lib", "--exact")
    assert sw.installed() == {"app": "2", "lib": "2"}


def test_a_local_source_is_not_mistaken_for_the_package_on_the_index(sw):
    make_project(sw.project / "ours", "lib", "0.1")
    head = '[project]\nname = "mine"\nversion = "1"\ndependencies = ["lib"]\n'
    head += "[tool.uv.sources]\nlib = "
    sw.write("pyproject.toml", head + '{ index = "team" }')
    assert "pins lib to an index" in sw("install", "-r", "pyproject.toml", status=2).stderr
    sw.write("pyproject.toml", head + '{ path = "ours", editable = true }')
    sw("install", "-r", "pyproject.toml")
    assert sw.installed() == {"lib": "0.1"}


def test_a_project_gets_no_python_that_it_rules_out(sw):
    sw.write("pyproject.toml", 'project = { name = "mine", requires-python = ">=3.99" }')
    for command in ("install", "init"):
        assert "--python" in sw(command, "-r", "pyproject.toml", status=1).stderr


def test_an_unknown_extra_is_pointed_out(sw):
    assert "extra named `nope`" in sw("install", "other[nope]").stderr


def test_a_private_package_is_not_upgraded_to_a_strangers(sw, tmp_path):
    make_wheel(tmp_path / "ours", "lib", "0.1")
    sw("install", "lib", "--no-index", "--find-links", tmp_path / "ours")
    sw("install", "other")
    assert "keeping lib on" in sw("install", "--upgrade", "lib").stderr
    assert sw.installed()["lib"] == "0.1"
    sw("install", "--upgrade", "lib", "--force")
    assert sw.installed()["lib"] == "2"
