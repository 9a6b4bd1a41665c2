"""Real torch and an extension that is built against it, carried to a machine with no network."""

import os
import shutil
import sys

import pytest
from support.building import package, write_manifest
from support.real_stacks import real_stack
from support.torch_extension import USE_TWICE, write_twice


def test_a_bundle_of_torch_and_an_extension_installs_with_no_network(binary):
    with real_stack(binary) as stack:
        sw, folder = stack.sw, stack.folder
        if sw.tool("unshare", "--net", "true", status=None).status != 0:
            pytest.skip("no right to make a network namespace")
        sw.project = folder / "project"
        write_twice(sw.project / "twice")
        python = 'python = "{}.{}"'.format(*sys.version_info)
        write_manifest(sw, python, 'requires = ["torch==2.5.1", "twice"]', package("twice"))
        far = folder / "far away"
        target = ("--gpu", "A100", "--driver", "570", "--no-vendor-indexes")
        exported = sw("export", "bundle", "-o", far / "stack.tar", "--json", *target)
        print(exported.stderr)
        shutil.rmtree(sw.project)
        shutil.rmtree(sw.cache)

        (far / "bin").mkdir()
        (far / "bin/python3").symlink_to(os.path.realpath(sys.executable))
        for name in ("tar", "dirname", "readlink", "uname"):
            (far / "bin" / name).symlink_to(shutil.which(name))
        (far / "use.py").write_text(USE_TWICE)
        lines = [*exported.json["instructions"], "/bin/rm -r stack.tar .cache"]
        alone = ("unshare", "--net", "env", "-i", f"PATH={far}/bin", f"HOME={far}", "/bin/sh")
        arrived = sw.tool(*alone, "-ec", "\n".join([*lines, ".venv/bin/python use.py"]), cwd=far)
        print(arrived.stderr)

        assert arrived.stdout.startswith("[2, 4]\nthe shape is [3, 4]")
        assert "native files" in arrived.stderr and "A100" in arrived.stderr
