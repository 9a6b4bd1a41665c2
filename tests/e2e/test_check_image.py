"""`check` on images that other tools have built."""

import json
import tarfile
import zipfile

import pytest
from support import images
from support.images import Link, layer, python_layer, skopeo_copy, write_layout
from support.native import MODULE_SUFFIX, Report, calling, defining, library, module
from support.registry import Registry
from support.wheels import make_wheel

SITE = f"lib/python{images.VERSION}/site-packages"
VENV_PATH = "PATH=/venv/bin:/usr/bin"


@pytest.fixture
def helper() -> bytes:
    return library(defining("help"), "libhelper.so.1")


@pytest.fixture
def ops(wheels, helper):
    """The installed files of a package that needs libhelper.so.1 from the system."""
    core = module("_core", calling("help"), [helper])
    files = {"ops/__init__.py": "from . import _core\n", f"ops/_core{MODULE_SUFFIX}": core}
    with zipfile.ZipFile(make_wheel(wheels, "ops", "1.0", files=files)) as wheel:
        members = {name: wheel.read(name) for name in wheel.namelist()}
    return lambda site: {f"{site}/{name}": content for name, content in members.items()}


@pytest.fixture
def venv(ops) -> bytes:
    own = {
        "venv/pyvenv.cfg": f"home = {images.PYTHON.parent}\n",
        "venv/bin/python": Link(str(images.PYTHON)),
    }
    return layer({**own, **ops(f"venv/{SITE}")})


@pytest.fixture
def image(tmp_path, venv):
    def write(*layers, name="image", env=(), **settings):
        stack = [python_layer(), venv, *map(layer, layers)]
        return write_layout(tmp_path / name, *stack, Env=[VENV_PATH, *env], **settings)

    return write


def layer_cases(helper: bytes) -> dict[str, tuple[bool, list[dict]]]:
    there = {"usr/lib/libhelper.so.1": helper}
    linked = {
        "opt/real/libhelper.so.1": helper,
        "usr/lib/libhelper.so.1": Link("/opt/real/libhelper.so.1"),
    }
    return {
        "present": (True, [there]),
        "absent": (False, []),
        "whiteout": (False, [there, {"usr/lib/.wh.libhelper.so.1": ""}]),
        "put back": (True, [there, {"usr/lib/.wh.libhelper.so.1": ""}, there]),
        "linked": (True, [linked]),
        "folder whiteout": (False, [linked, {"opt/.wh.real": ""}]),
        "opaque": (False, [linked, {"opt/real/.wh..wh..opq": ""}]),
        "opaque after its file": (True, [linked, {**linked, "opt/real/.wh..wh..opq": ""}]),
        "similar name stays": (True, [linked, {"opt/.wh.rea": ""}]),
        "folder becomes a file": (False, [linked, {"opt/real": "text"}]),
        "through a link": (True, [{"libs": Link("usr/lib")}, {"libs/libhelper.so.1": helper}]),
        "hard link outlives its twin": (
            True,
            [{"a": helper, "usr/lib/libhelper.so.1": Link("a", hard=True)}, {".wh.a": ""}],
        ),
    }


@pytest.mark.parametrize("case", layer_cases(b""))
def test_layers_add_up_as_they_do_in_a_container(sw, image, helper, case):
    loads, layers = layer_cases(helper)[case]
    layout = image(*layers)
    report = Report(sw, layout)
    assert report.summary == ([] if loads else ["error missing-library ops"])
    probe = "try: import ops; print(True)\nexcept ImportError: print(False)"
    assert images.run_image(layout, "python", "-c", probe) == str(loads)


def test_the_images_variables_count_and_this_shells_do_not(sw, image, helper, tmp_path):
    aside = {"opt/libs/libhelper.so.1": helper}
    report = Report(sw, image(aside, name="unset"), env={"LD_LIBRARY_PATH": "/opt/libs"})
    assert report.only("missing-library")["file"].startswith(f"/venv/{SITE}/ops/")
    assert Report(sw, image(aside, name="set", env=["LD_LIBRARY_PATH=/opt/libs"])).verdict == "ok"
    relative = image(aside, name="relative", env=["LD_LIBRARY_PATH=libs"], WorkingDir="/opt")
    assert Report(sw, relative).verdict == "ok"
    preloaded = image(aside, name="preloaded", env=["LD_PRELOAD=/opt/libs/libhelper.so.1"])
    assert Report(sw, preloaded).verdict == "ok"
    assert list((sw.cache / "tmp").iterdir()) == [sw.cache / "tmp/CACHEDIR.TAG"]


def test_the_images_loader_cache_counts(sw, image, helper, tmp_path):
    root = tmp_path / "root"
    (root / "opt/libs").mkdir(parents=True)
    (root / "opt/libs/libhelper.so.1").write_bytes(helper)
    (root / "conf").write_text("/opt/libs\n")
    images.tool("/sbin/ldconfig", "-r", root, "-f", "/conf", "-C", "/cache")
    files = {"opt/libs/libhelper.so.1": helper, "etc/ld.so.cache": (root / "cache").read_bytes()}
    assert Report(sw, image(files)).verdict == "ok"


@pytest.mark.parametrize(
    ("site", "settings"),
    [
        ("app/deps", {"Env": [images.PATH, "PYTHONPATH=/app/deps"]}),
        (f"home/app/.local/{SITE}", {"User": "app"}),
        (f"srv/env/{SITE}", {"Entrypoint": ["/start.sh"]}),
    ],
)
def test_packages_are_found_where_images_keep_them(sw, ops, tmp_path, site, settings):
    files = {**ops(site), "srv/env/pyvenv.cfg": f"home = {images.PYTHON.parent}\n"}
    layout = write_layout(tmp_path / "image", python_layer(), layer(files), **settings)
    assert [each["file"] for each in Report(sw, layout).errors] == [
        f"/{site}/ops/_core{MODULE_SUFFIX}"
    ]


def test_another_environment_is_checked_on_request(sw, image, ops, helper):
    other = {"other/pyvenv.cfg": "", **ops(f"other/{SITE}")}
    other[f"other/{SITE}/ops/_core{MODULE_SUFFIX}"] = "cut short"
    layout = image({"usr/lib/libhelper.so.1": helper}, other)
    assert "/other" in sw("check", layout).stderr
    assert Report(sw, layout, "--env", "/other").summary == ["error modified-file ops"]
    assert "has no folder /none" in sw("check", layout, "--env", "/none", status=2).stderr


def test_an_edit_in_a_later_layer_is_seen_though_all_times_are_equal(sw, image, helper):
    edit = {f"venv/{SITE}/ops/__init__.py": "from . import _core#"}
    report = Report(sw, image({"usr/lib/libhelper.so.1": helper}, edit))
    assert report.summary == ["warning modified-file ops"]


def test_every_way_to_save_an_image_gives_the_same_findings(sw, image, helper, tmp_path):
    layout = image({"usr/lib/libhelper.so.1": helper}, {"usr/lib/.wh.libhelper.so.1": ""})
    expected = Report(sw, layout).findings
    assert len(expected) == 1
    skopeo_copy(f"oci:{layout}", f"oci-archive:{tmp_path}/oci.tar:v1")
    skopeo_copy(f"oci:{layout}", f"docker-archive:{tmp_path}/docker.tar:team/app:v1")
    skopeo_copy(f"oci:{layout}", f"oci:{tmp_path}/zstd", "--dest-compress-format", "zstd")
    images.tool("gzip", "-1", "--keep", tmp_path / "docker.tar")
    (tmp_path / "unpacked").mkdir()
    images.tool("tar", "-C", tmp_path / "unpacked", "-xf", tmp_path / "docker.tar")
    with Registry(tmp_path / "registry") as registry:
        skopeo_copy(f"oci:{layout}", f"docker://{registry.host}/app:v1", "--format", "v2s2")
        assert Report(sw, f"docker://{registry.host}/app:v1").findings == expected
    for name in (
        "oci.tar",
        "oci-archive:oci.tar:v1",
        "docker.tar:team/app:v1",
        "docker.tar.gz",
        "unpacked",
        "zstd",
    ):
        assert Report(sw, name, cwd=tmp_path).findings == expected, name


def test_one_of_several_images_has_to_be_named(sw, image, helper):
    image(tag="broken")
    layout = image({"usr/lib/libhelper.so.1": helper}, tag="sound")
    assert "broken and sound" in sw("check", layout, status=2).stderr
    assert "has no image other" in sw("check", f"{layout}:other", status=2).stderr
    sw("check", f"{layout}:sound")
    sw("check", f"oci:{layout}:broken", status=1)


def test_an_index_gives_this_processors_image_and_no_attestation(sw, venv, tmp_path):
    folder = tmp_path / "image"
    absent = {"mediaType": images.MANIFEST_TYPE, "digest": images.digest_of(b"x"), "size": 1}
    ours = images.add_manifest(folder, python_layer(), venv, Env=[VENV_PATH])
    entries = [
        {**absent, "platform": {"os": "unknown", "architecture": "unknown"}},
        {**absent, "platform": {"os": "linux", "architecture": "s390x"}},
        {**ours, "platform": {"os": "linux", "architecture": images.ARCH}},
    ]
    index = json.dumps({"schemaVersion": 2, "manifests": entries}).encode()
    images.add_to_index(folder, images.add_blob(folder, images.INDEX_TYPE, index), "latest")
    report = Report(sw, folder)
    assert report.summary == ["error missing-library ops"]
    assert report.json["target"]["glibc"] == images.GLIBC


def test_names_and_links_in_a_layer_stay_inside_the_image(sw, image, helper, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "libhelper.so.1").write_bytes(helper)
    members = {
        "door": Link(str(outside)),
        "door/written": "x",
        f"{'../' * 20}{outside}/climbed": "x",
        "usr/lib/libhelper.so.1": Link(str(outside / "libhelper.so.1")),
    }
    assert Report(sw, image(members)).summary == ["error missing-library ops"]
    assert [path.name for path in outside.iterdir()] == ["libhelper.so.1"]


def test_what_is_no_whole_image_is_refused_with_its_cause(sw, image, tmp_path):
    def refusal(path) -> str:
        return sw("check", path, status=2).stderr

    layout = image()
    blob = images.blob_path(layout, images.Layout(layout).layers[1])
    content = blob.read_bytes()
    blob.write_bytes(content[:4] + b"\1" + content[5:])
    assert "does not match its digest" in refusal(layout)
    blob.write_bytes(content[:-9])
    assert "missing or cut short" in refusal(layout)
    (layout / "index.json").write_text('{"manifests": [{"digest": "sha256:../x", "size": 1}]}')
    assert "is not a digest" in refusal(layout)
    (layout / "index.json").write_text('{"manifests": [7]}')
    assert "not a well-formed image" in refusal(layout)
    with tarfile.open(tmp_path / "sources.tar.gz", "w:gz") as archive:
        archive.add(__file__, "test.py")
    assert "holds no image" in refusal(tmp_path / "sources.tar.gz")
    alpine = write_layout(tmp_path / "alpine", layer({"lib/ld-musl-x86_64.so.1": "x"}))
    assert "musl" in refusal(alpine)
    bare = write_layout(tmp_path / "bare", layer(images.system_files()))
    assert "no Python environment" in refusal(bare)


def test_a_venv_whose_python_is_elsewhere_fails(sw, image):
    moved = image({"venv/bin/python": Link("/usr/local/bin/python3.0")})
    assert Report(sw, moved).errors[0]["code"] == "missing-python"
