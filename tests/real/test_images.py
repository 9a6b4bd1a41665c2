"""Images of real packages on a Debian root, with a Python from conda-forge."""

import os
import shutil
import subprocess

import pytest
from support import images
from support.building import package, write_library, write_manifest
from support.debian import archive_url
from support.images import Layout, build_dockerfile, run_image, skopeo_copy, tool
from support.real_stacks import real_stack
from support.registry import Registry

# The smallest torch that needs no other large wheel.
MANIFEST = """python = "3.10"
requires = ["torch==1.12.1", "numpy<2", "six=={}"]
vendor-indexes = false
[targets.node]
gpus = ["T4"]
driver = "535"
"""


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """It has no Python and no compiler, and reaches the archives as this machine does."""
    images.require_containers()
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH")
    folder = tmp_path_factory.mktemp("debian")
    root = folder / "root"
    tool("debootstrap", "--variant=minbase", "bookworm", root, archive_url())
    shutil.rmtree(root / "var/cache/apt")
    authorities = os.environ.get("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt")
    # Installing ca-certificates writes the first again, from the second.
    for name in ("etc/ssl/certs/ca-certificates.crt", "usr/local/share/ca-certificates/own.crt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(authorities, root / name)
    plain = subprocess.check_output(["tar", "-C", root, "-c", "."])
    variables = ["PATH=/usr/sbin:/usr/bin", "SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt"]
    yield images.write_layout(folder / "base", plain, Env=variables)
    shutil.rmtree(folder)


def test_torch_is_pushed_pulled_and_run_and_has_one_digest(binary, base):
    with real_stack(binary) as stack, Registry(stack.folder / "registry") as registry:
        sw = stack.sw

        def push(tag: str) -> dict:
            name = f"{registry.host}/torch:{tag}"
            result = sw("export", "oci", "--base", base, "--push", name, "--json")
            print(result.stderr)
            return result.json

        write_manifest(sw, MANIFEST.format("1.16.0"))
        first = push("v1")
        assert (first["check"]["verdict"], first["target"]["glibc"]) == ("ok", "2.36")
        pulled = stack.folder / "pulled"
        skopeo_copy(f"docker://{registry.host}/torch:v1", f"oci:{pulled}:latest")
        assert Layout(pulled).digest == first["digest"]
        assert sw("check", pulled, "--json").json["verdict"] == "ok"
        code = (
            "import ssl, sqlite3, sysconfig, torch; ssl.create_default_context();"
            "print(torch.ones(3).numpy().sum(), sysconfig.get_config_var('prefix'))"
        )
        assert run_image(pulled, "python", "-c", code) == "3.0 /opt/stackwright/python"
        shutil.rmtree(pulled)

        with real_stack(binary) as other:
            for name in ("stackwright.toml", "pylock.toml"):
                shutil.copy(stack.folder / name, other.folder)
            again = other.sw("export", "oci", "--base", base, "-o", "image.tar", "--locked")
        assert again.stdout.strip() == first["digest"]

        write_manifest(sw, MANIFEST.format("1.17.0"))
        assert 0 < push("v2")["bytes_sent"] < 1 << 20


def test_the_dockerfile_compiles_in_one_stage_and_runs_from_the_next(binary, base):
    with real_stack(binary) as stack:
        project = stack.folder / "project"
        write_library(project / "core", "42")
        (project / "stackwright.toml").write_text(
            'python = "3.12"\nrequires = ["numpy"]\n' + package("core")
        )
        stack.sw("export", "dockerfile", "--base", "localhost/base", cwd=project)
        image = build_dockerfile(stack.folder / "buildah", project, base)
        code = (
            "import ctypes, numpy, shutil;"
            "print(ctypes.CDLL('/opt/venv/lib/libcore.so').core(), numpy.ones(2).sum(),"
            "[name for name in ('cc', 'c++', 'cmake', 'stackwright') if shutil.which(name)])"
        )
        assert run_image(image, "python", "-c", code) == "42 2.0 []"
