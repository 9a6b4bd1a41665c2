"""`export oci`, read back by skopeo and umoci, and run by runc."""

import dataclasses
import gzip
import json
import os
import platform
import shutil
import sys
import tarfile

import pytest
from support import images, sdks
from support.building import package, write_library, write_manifest, write_program
from support.images import Layout, layer, python_layer, run_image, skopeo_copy, write_layout
from support.native import MODULE_SUFFIX, calling, defining, library, module
from support.program import snapshot
from support.registry import PASSWORD, Registry
from support.stacks import publish_torch
from support.team import colleague
from support.wheels import make_project, make_wheel, noise

SITE = f"/opt/venv/lib/python{images.VERSION}/site-packages"
MACHINE = platform.machine()


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return write_layout(tmp_path_factory.mktemp("base") / "base", python_layer())


def require(sw, *requirements: str, more: str = "") -> None:
    write_manifest(
        sw, f'python = "{images.VERSION}"', f"requires = {json.dumps(requirements)}", more
    )


@pytest.fixture
def app(sw, index, wheels):
    """A project of one small package with a command, and a native module."""
    files = {
        "app/__init__.py": "from . import _core\ndef main(): print('hello')\n",
        f"app/_core{MODULE_SUFFIX}": module("_core"),
        "app/" + "très long " * 15: "",
    }
    index.add(make_wheel(wheels, "app", "1.0", files=files, scripts={"greet": "app:main"}))
    require(sw, "app")


def export(sw, base, *arguments, output="image", **options) -> Layout:
    result = sw("export", "oci", "--base", base, "-o", output, *arguments, **options)
    image = Layout(sw.project / output)
    assert result.stdout == image.digest + "\n"
    return image


def test_an_image_is_pushed_pulled_and_run(sw, app, base, tmp_path):
    with Registry(tmp_path / "registry", password=True) as registry:
        login = registry.docker_config(tmp_path / "docker")
        authorised = ("--authfile", f"{login['DOCKER_CONFIG']}/config.json")
        skopeo_copy(f"oci:{base}", f"docker://{registry.host}/base:1", *authorised)
        arguments = ("--base", f"{registry.host}/base:1", "--push", f"{registry.host}/app:v1")
        result = sw("export", "oci", *arguments, "--json", env=login)
        skopeo_copy(f"docker://{registry.host}/app:v1", f"oci:{tmp_path}/back:latest", *authorised)
    image = Layout(tmp_path / "back")
    assert image.digest == result.json["digest"]
    assert result.json["check"]["verdict"] == "ok"
    assert result.json["target"]["glibc"] == images.GLIBC
    assert PASSWORD not in result.stdout + result.stderr
    assert not sw.venv.exists()
    # The base's manifest and layers are in the cache now.
    assert export(sw, f"{registry.host}/base:1", "--offline").digest == image.digest
    assert sw("check", image.folder, "--hash", "--json").json["findings"] == []
    assert run_image(image.folder, "greet") == "hello"


def test_an_archive_is_both_an_oci_archive_and_one_for_docker(sw, app, base, tmp_path):
    digest = sw("export", "oci", "--base", base, "-o", "app.tar", "--tag", "team/app:v2").stdout
    archive = sw.project / "app.tar"
    skopeo_copy(f"oci-archive:{archive}:v2", f"oci:{tmp_path}/oci:latest")
    skopeo_copy(f"docker-archive:{archive}:team/app:v2", f"oci:{tmp_path}/docker:latest")
    assert Layout(tmp_path / "oci").digest == digest.strip()
    sw("check", archive)
    assert run_image(tmp_path / "docker", "python", "-c", "import app; app.main()") == "hello"


def test_the_same_lock_gives_the_same_bytes_anywhere(sw, index, wheels, base, tmp_path):
    # Several pieces that compress, to be shared out among the cores.
    text = b"".join(b"%d bottles\n" % (number * number % 99991) for number in range(900_000))
    index.add(make_wheel(wheels, "large", "1.0", files={"large/data": text}))
    make_project(sw.project / "tool", "tool", "1.0", scripts={"tool": "tool:main"})
    write_library(sw.project / "core", "42", driver="make")
    require(sw, "large", "tool", more=package("tool") + package("core"))
    first = export(sw, base)
    for digest, plain in zip(first.layers, first.config["rootfs"]["diff_ids"], strict=True):
        assert images.digest_of(gzip.decompress(first.blob(digest))) == plain
    assert first.files()[f"{SITE}/large/data"] == text
    assert not [path for path, data in first.files().items() if str(tmp_path).encode() in data]

    elsewhere = tmp_path / "else/where"
    shutil.copytree(sw.project, elsewhere, ignore=shutil.ignore_patterns("image"))
    shutil.copytree(base, elsewhere / "its-base")
    variables = {**sw.variables, "STACKWRIGHT_CACHE_DIR": str(tmp_path / "other-cache")}
    other = dataclasses.replace(sw, project=elsewhere, variables=variables)
    one_core = {min(os.sched_getaffinity(0))}
    second = export(
        other,
        "its-base",
        "--locked",
        env={"TZ": "Asia/Tokyo", "LC_ALL": "C"},
        umask=0o077,
        preexec_fn=lambda: os.sched_setaffinity(0, one_core),
    )
    assert second.digest == first.digest
    call = "import ctypes, tool; print(ctypes.CDLL('/opt/venv/lib/libcore.so').core())"
    assert run_image(first.folder, "python", "-c", call) == "42"


def test_modules_are_compiled_and_none_is_run(sw, index, wheels, base, tmp_path):
    ran = tmp_path / "ran"
    brought = f"app/__pycache__/own.{sys.implementation.cache_tag}.pyc"
    files = {
        "app/__init__.py": "def where(): return where.__code__.co_filename\n",
        "app/telltale.py": f"open({str(ran)!r}, 'w')\n",
        "app/template.py": "{{ no Python }}\n",
        "app/own.py": "",
        brought: b"its own",
        **{f"app/m{number}.py": f"A = {number} in {{'a', 'b', 'c'}}\n" for number in range(150)},
    }
    index.add(make_wheel(wheels, "app", "1.0", files=files))
    require(sw, "app")
    sw.write("py_compile.py", f"open({str(ran)!r}, 'w')\n")
    image = export(sw, base, env={"PYTHONOPTIMIZE": "2", "PYTHONPATH": sw.project})
    compiled = {path: data for path, data in image.files().items() if path.endswith(".pyc")}
    assert len(compiled) == 153 and compiled[f"{SITE}/{brought}"] == b"its own"
    assert not ran.exists()

    refusing = "import importlib.machinery as m; m.SourceFileLoader.source_to_code = None"
    call = f"{refusing}; import app.m149; print(app.where())"
    assert run_image(image.folder, "python", "-c", call) == f"{SITE}/app/__init__.py"
    one_core = {min(os.sched_getaffinity(0))}
    again = export(
        sw,
        base,
        "--cache-dir",
        tmp_path / "other",
        preexec_fn=lambda: os.sched_setaffinity(0, one_core),
    )
    assert again.digest == image.digest
    plain = export(sw, base, "--no-compile-bytecode")
    assert [path for path in plain.files() if path.endswith(".pyc")] == [f"{SITE}/{brought}"]


def test_an_images_wheels_go_through_the_team_cache(sw, index, app, base, tmp_path):
    team = ("--team-cache", tmp_path / "team")
    first = export(sw, base, *team, "--push-cache")
    served = index.bytes_served(".whl")

    assert export(colleague(sw), base, *team, "--locked", output="again").digest == first.digest
    assert index.bytes_served(".whl") == served


def test_changing_a_small_package_sends_only_its_layer(sw, index, wheels, base, tmp_path):
    index.add(make_wheel(wheels, "large", "1.0", files={"large/data": noise(9 << 20)}))
    names = [f"small{number}" for number in range(6)]
    for seed, name in enumerate(names):
        index.add(make_wheel(wheels, name, "1.0", files={f"{name}/data": noise(1 << 18, seed)}))
    index.add(make_wheel(wheels, "moving", "1.0"), make_wheel(wheels, "moving", "2.0"))
    with Registry(tmp_path / "registry") as registry:
        results = []
        for version in ("1.0", "2.0"):
            require(sw, "large", *names, f"moving=={version}")
            push = ("--push", f"{registry.host}/app:{version}")
            results.append(sw("export", "oci", "--base", base, *push, "--json").json)
    before, after = results
    assert before["layers"][1]["packages"] == ["large"]
    changed = [each["packages"] for each in after["layers"] if each not in before["layers"]]
    assert len(changed) == 2 and "moving" in changed[0] and changed[1] == ["the environment"]
    assert after["bytes_sent"] < 1 << 20 < 10 << 20 < before["bytes_sent"]


def test_a_base_with_many_layers_leaves_the_image_runnable(sw, index, wheels, tmp_path):
    names = [f"small{number}" for number in range(20)]
    index.add(*(make_wheel(wheels, name, "1.0") for name in names))
    require(sw, *names)
    steps = [layer({f"step{number}": ""}) for number in range(93)]
    image = export(sw, write_layout(tmp_path / "tall", python_layer(), *steps))
    assert 94 < len(image.layers) <= 100
    assert all(f"{SITE}/{name}/__init__.py" in image.files(94) for name in names)
    assert len(image.config["history"]) == len(image.layers)


def test_a_gpu_image_tells_nvidias_runtime_what_it_needs(sw, index, wheels, base, tmp_path):
    publish_torch(index, wheels)
    require(sw, "torch==2.5.1", more='[targets.node]\ngpus = ["H100"]\ndriver = "550"')
    arguments = ("--no-vendor-indexes", "--no-check")
    variables = export(sw, base, *arguments).variables
    assert variables["NVIDIA_VISIBLE_DEVICES"] == "all"
    assert variables["NVIDIA_DRIVER_CAPABILITIES"] == "compute,utility"
    assert variables["NVIDIA_REQUIRE_CUDA"] == "cuda>=12.0"
    assert variables["PATH"].startswith(f"/opt/venv/bin:{images.PYTHON.parent}:")
    checked = sw("check", "image", "--json", status=None).json["target"]
    assert (checked["driver"], checked["glibc"]) == ("550", images.GLIBC)
    assert sw.read_lock()["tool"]["stackwright"]["target"]["glibc"] == "2.28"

    own = ["NVIDIA_REQUIRE_CUDA=cuda>=11.8", "NVIDIA_DRIVER_CAPABILITIES=video", images.PATH]
    cuda = write_layout(tmp_path / "cuda", python_layer(), Env=own, Cmd=["sh"], User="app")
    image = export(sw, cuda, *arguments)
    assert image.variables["NVIDIA_REQUIRE_CUDA"] == "cuda>=11.8"
    assert image.variables["NVIDIA_REQUIRE_STACK"] == "cuda>=12.0"
    assert image.variables["NVIDIA_DRIVER_CAPABILITIES"] == "video,compute"
    assert (image.config["config"]["Cmd"], image.config["config"]["User"]) == (["sh"], "app")


def base_with_glibc(folder, version: str):
    """This machine's glibc, which says that it is another."""
    name, libc = next(each for each in images.system_files().items() if "libc.so" in each[0])
    banner = b"release version "
    other = libc.replace(banner + images.GLIBC.encode(), banner + version.encode())
    return write_layout(folder, python_layer(), layer({name: other}))


def test_wheels_are_chosen_for_the_bases_glibc(sw, index, wheels, base, tmp_path):
    def publish(name: str, version: str, glibc: str) -> None:
        tag = f"py3-none-manylinux_{glibc}_{MACHINE}"
        index.add(make_wheel(wheels, name, version, files={f"{name}.py": glibc}, tag=tag))

    publish("both", "1.0", "2_17")
    publish("both", "1.0", "2_31")
    publish("new", "1.0", "2_31")
    require(sw, "both")
    sw("lock")
    lock = (sw.project / "pylock.toml").read_text()
    publish("both", "2.0", "2_17")
    old = base_with_glibc(tmp_path / "old", "2.27")
    files = export(sw, old).files(2)
    assert files[f"{SITE}/both.py"] == b"2_17"
    assert f"{SITE}/both-1.0.dist-info/RECORD" in files
    assert export(sw, base).files()[f"{SITE}/both.py"] == b"2_31"
    assert (sw.project / "pylock.toml").read_text() == lock
    refused = sw("export", "oci", "--base", old, "-o", "image", "--locked", status=1)
    assert "--glibc 2.27" in refused.stderr

    require(sw, "new", more=f'[targets.node]\ngpus = []\narch = "{MACHINE}"')
    assert export(sw, base).files()[f"{SITE}/new.py"] == b"2_31"


def test_an_image_that_fails_the_check_is_not_written(sw, index, wheels, base, tmp_path):
    helper = library(defining("help"), "libhelper.so.1")
    files = {
        "ops/__init__.py": "from . import _core\n",
        f"ops/_core{MODULE_SUFFIX}": module("_core", calling("help"), [helper]),
    }
    index.add(make_wheel(wheels, "ops", "1.0", files=files))
    require(sw, "ops")
    refused = sw("export", "oci", "--base", base, "-o", "image", status=1)
    assert "[missing-library]" in refused.stderr and "libhelper.so.1" in refused.stderr
    assert not (sw.project / "image").exists()
    export(sw, base, "--no-check")
    sw("check", "image", status=1)
    extra = layer({"opt/libs/libhelper.so.1": helper})
    variables = [images.PATH, "LD_LIBRARY_PATH=/opt/libs"]
    image = export(sw, write_layout(tmp_path / "full", python_layer(), extra, Env=variables))
    assert not [name for name in image.variables if name.startswith("NVIDIA")]
    sw("check", "image")


def test_a_foreign_lock_and_an_editable_project_become_plain_files(sw, base):
    make_project(sw.project / "tool", "tool", "1.0")
    sw.write(
        "pylock.toml",
        'lock-version = "1.0"\ncreated-by = "uv"\n[[packages]]\nname = "tool"\n'
        'directory = { path = "tool", editable = true }\n',
    )
    files = export(sw, base, "--env", "/srv/env").files()
    assert f"{SITE}/tool/__init__.py".replace("/opt/venv", "/srv/env") in files
    assert not [path for path in files if path.endswith((".pth", "direct_url.json"))]


def test_a_skipped_package_comes_from_the_base(sw, index, wheels, base, tmp_path):
    index.add(make_wheel(wheels, "engine", "1.0"), make_wheel(wheels, "app", "1.0", ["engine"]))
    sw("install", "engine")
    require(sw, "app", more='[packages.engine]\nfrom = "skip"')
    sw("lock")
    refused = sw("export", "oci", "--base", base, "-o", "image", status=1)
    assert "expects engine in the base image" in refused.stderr
    ask = "import site; print(site.getsitepackages()[0])"
    site = sw.tool(images.PYTHON, "-c", ask).stdout.strip()
    engine = {
        f"{site}/engine.py": "name = 'vendor'",
        f"{site}/engine-1.0.dist-info/METADATA": "Name: engine\nVersion: 1.0\n",
    }
    image = export(sw, write_layout(tmp_path / "vendor", python_layer(), layer(engine)))
    assert (
        run_image(image.folder, "python", "-c", "import app, engine; print(engine.name)")
        == "vendor"
    )


FAKE_CONDA = """import json, os, sys
if "--dry-run" in sys.argv:
    version = open(os.environ["OFFERED"]).read()
    print(json.dumps({"actions": {"LINK": [{"name": "python", "version": version, "build": "0"}]}}))
else:
    records = sys.argv[sys.argv.index("--prefix") + 1] + "/conda-meta"
    os.makedirs(records)
    record = {"name": "python", "extracted_package_dir": os.environ["PACKAGE"], "url": "s3cret"}
    json.dump(record, open(records + "/python.json", "w"))
"""


def test_a_base_without_python_gets_a_pinned_one_with_the_images_prefix(sw, app, tmp_path):
    """With a stand-in for conda. tests/real/test_images.py has the real one."""
    bare = write_layout(tmp_path / "bare", layer(images.system_files()))
    refused = sw("export", "oci", "--base", bare, "-o", "image", status=2)
    assert f"has no Python {images.VERSION}" in refused.stderr and "micromamba" in refused.stderr

    mark = "/build" + "_placeholder" * 9
    contents = {"text": f"#!{mark}/bin/x", "binary": f"a\0{mark}/lib:{mark}/x\0b", "lib.a": ""}
    folder = tmp_path / "package"
    (folder / "info").mkdir(parents=True)
    for name, content in contents.items():
        (folder / name).write_text(content)
    paths = [{"_path": name, "file_mode": name, "prefix_placeholder": mark} for name in contents]
    python = f"bin/python{images.VERSION}"
    write_program(folder / python, "")
    paths.append({"_path": python})
    (folder / "info/paths.json").write_text(json.dumps({"paths": paths}))
    (tmp_path / "conda.py").write_text(FAKE_CONDA)
    conda = write_program(tmp_path / "conda", f'exec python {tmp_path}/conda.py "$@"')
    offered = tmp_path / "offered"
    offered.write_text(f"{images.VERSION}.1")
    variables = {"STACKWRIGHT_CONDA": conda, "PACKAGE": folder, "OFFERED": offered}
    image = export(sw, bare, env=variables)
    prefix = "/opt/stackwright/python"
    own = {path: data for path, data in image.files().items() if path.startswith(prefix)}
    padded = f"a\0{prefix}/lib:{prefix}/x".ljust(len(contents["binary"]) - 1, "\0") + "b"
    assert own == {
        f"{prefix}/{python}": b"#!/bin/sh\n\n",
        f"{prefix}/text": f"#!{prefix}/bin/x".encode(),
        f"{prefix}/binary": padded.encode(),
    }
    assert image.files()["/opt/venv/bin/python"] == f"{prefix}/bin/python{images.VERSION}".encode()

    offered.write_text(f"{images.VERSION}.2")
    again = export(sw, bare, "--cache-dir", tmp_path / "empty", env=variables)
    assert again.digest == image.digest


@pytest.mark.parametrize("place", ["index", "netrc", "requirement"])
def test_no_credential_reaches_an_image(sw, index, wheels, base, tmp_path, place):
    secret = "planted-s3cret"
    index.login = ("planted-user", secret)
    wheel = make_wheel(wheels, "app", "1.0")
    index.add(wheel)
    make_project(sw.project / "tool", "tool", "1.0")
    with_login = index.url.replace("//", f"//planted-user:{secret}@")
    variables = {"API_TOKEN": secret}
    request = "app"
    if place == "index":
        variables["UV_DEFAULT_INDEX"] = f"{with_login}/simple"
    elif place == "netrc":
        (tmp_path / "home/.netrc").write_text(
            f"machine 127.0.0.1 login planted-user password {secret}"
        )
    else:
        request = "app @ " + index.file_url(wheel).replace(index.url, with_login)
    require(sw, request, "tool", more=package("tool"))
    result = sw("export", "oci", "--base", base, "-o", "image", "--json", env=variables)
    image = Layout(sw.project / "image")
    assert f"{SITE}/app/__init__.py" in image.files()
    texts = [result.stdout, result.stderr, json.dumps([image.config, image.manifest])]
    texts.append((sw.project / "pylock.toml").read_text())
    assert not [text for text in texts if "planted" in text]
    assert not [path for path, data in image.files().items() if b"planted" in data]


def test_a_layout_keeps_its_other_tags_and_a_dry_run_changes_nothing(sw, app, base):
    before = snapshot(sw.project)
    result = sw("export", "oci", "--base", base, "-o", "image", "--dry-run", "--json")
    assert result.versions == {"app": "1.0"} and result.json["digest"] is None
    assert snapshot(sw.project) == before
    first = export(sw, base)
    dated = {"SOURCE_DATE_EPOCH": "1700000000"}
    for _ in range(2):
        sw("export", "oci", "--base", base, "-o", "image", "--tag", "dated", env=dated)
    assert Layout(first.folder).digest == first.digest
    other = Layout(first.folder, "dated")
    assert other.config["created"] == "2023-11-14T22:13:20Z"
    with tarfile.open(images.blob_path(other.folder, other.layers[-1])) as archive:
        assert {(each.mtime, each.uid, each.uname) for each in archive} == {(1700000000, 0, "")}
    sw("cache", "prune")
    assert not list(sw.cache.glob("builds-v1/images/*"))


def test_what_cannot_work_is_refused_with_its_cause(sw, app, base, tmp_path):
    def refusal(*arguments, on=base) -> str:
        return sw("export", "oci", "--base", on, *arguments, status=2).stderr

    notes = sw.write("notes/todo", "mine")
    assert "not an OCI layout" in refusal("-o", "notes")
    assert list(notes.parent.iterdir()) == [notes]
    assert "needs -o or --push" in refusal()
    assert "end the name in .tar" in refusal("-o", "image.tar.gz")
    assert "absolute path" in refusal("-o", "image", "--env", "venv")
    assert "has /usr already" in refusal("-o", "image", "--env", "/usr")
    assert "the base image decides" in refusal("-o", "image", "--glibc", "2.17")
    other = "aarch64" if MACHINE == "x86_64" else "x86_64"
    assert f"the stack is for {other}" in refusal("-o", "image", "--arch", other)
    assert "no OCI layout or image archive" in refusal("-o", "image", "--offline", on="bse.tar")
    empty = write_layout(tmp_path / "empty", layer({"etc": None}))
    assert "contains no glibc" in refusal("-o", "image", on=empty)
    require(sw, "app", more="[targets.a]\ngpus = []\n[targets.b]\ngpus = []")
    assert "--target a or b" in refusal("-o", "image")
    assert not (sw.project / "image").exists()


def test_an_sdk_in_an_image_is_found_by_the_loader(sw, base):
    file = sdks.pack(sw.project / "ours-8.0.3.4.tgz", sdks.tensorrt_members("8.0.3.4"), "")
    require(sw, f"tensorrt-sdk @ {file.name}")

    image = export(sw, base, "--no-check")

    assert run_image(
        image.folder, "python", "-c", "import os; print(os.environ['LD_LIBRARY_PATH'])"
    ).startswith("/opt/venv/lib")
    assert "ENV LD_LIBRARY_PATH=/opt/venv/lib" in sw("export", "dockerfile", "--dry-run").stdout
