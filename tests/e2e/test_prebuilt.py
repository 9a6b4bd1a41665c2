"""Prebuilt extensions, from publishers on loopback, for a stand-in torch with a real library."""

import sys

import pytest
from support.building import pack, states, write_extension, write_manifest
from support.fatbins import fatbin
from support.index_server import IndexServer
from support.native import MODULE_SUFFIX, embedding, library, module
from support.publishers import labelled, requests_to
from support.stacks import NATIVE
from support.wheels import make_wheel, module_name, sha256_of

H100 = ("--gpu", "H100", "--driver", "580")
PYTHON = "cp{0}{1}-cp{0}{1}".format(*sys.version_info)
TAG = f"{PYTHON}-linux_x86_64"
# The catalog has CUDA 12.4 and the old C++ ABI for the first, then 12.8 twice, and 13.0.
TORCHES = ("2.5.1", "2.8.0", "2.10.0", "2.11.0")
TORCH_INIT = """import ctypes, os
lib = os.path.join(os.path.dirname(__file__), "lib")
ctypes.CDLL(lib + "/libc10.so")
flags = ["-L" + lib, "-Wl,--no-as-needed", "-lc10"]
"""
BUILT = "from source"


def c10(torch):
    symbol = "of_torch_" + torch.split(".")[1]
    return library(f"int {symbol};" + embedding(fatbin("sm_80", "sm_90")), "libc10.so")


class Publishers:
    """`ops` has an sdist on the index. Its makers, and the third party `acme`, have wheels."""

    def __init__(self, sw, index, host, folder):
        self.sw, self.index, self.host, self.folder = sw, index, host, folder

    def wheel(self, torch, by, version="1.0", *, name="ops", code="sm_90", requires=("torch",)):
        """It really needs that torch, and its module says who built it."""
        symbol = "of_torch_" + torch.split(".")[1]
        source = f"extern int {symbol}; int* needed = &{symbol};" + embedding(fatbin(code))
        package = module_name(name)
        files = {
            f"{package}/__init__.py": f"import torch\nfrom . import _C\nvalue = '{by} {torch}'\n",
            f"{package}/_C{MODULE_SUFFIX}": module("_C", source, [c10(torch)]),
        }
        return make_wheel(self.folder / by, name, version, requires, files, TAG)

    def by_makers(self, torch, cuda=12, abi="TRUE", version="1.0", really_for=None, **options):
        wheel = self.wheel(really_for or torch, "makers", version, **options)
        wheel = labelled(wheel, f"cu{cuda}torch{torch}cxx11abi{abi}")
        self.host.add(wheel, index=f"makers/v{version}")
        return wheel

    def by_acme(self, torch, cuda="12.8", version="1.0", really_for=None):
        version += f"+cu.{cuda}.torch.{torch}"
        wheel = self.wheel(really_for or torch, "acme", version, requires=[f"torch=={torch}.*"])
        self.host.add(wheel, index="acme/cu" + cuda.replace(".", ""))
        return wheel

    def sdist(self, version="1.0"):
        folder = write_extension(self.folder / "ops", with_torch=True, requires=["torch"])
        backend = folder / "backend.py"
        backend.write_text(backend.read_text().replace("1.0", version))
        (folder / "PKG-INFO").write_text(f"Metadata-Version: 2.1\nName: ops\nVersion: {version}\n")
        self.index.add(pack(folder, self.folder / f"ops-{version}.tar.gz"))

    def installed(self, venv=None):
        value = self.sw.python("import ops; print(ops.value)", venv)
        return BUILT if value == "1" else value


@pytest.fixture
def ops(sw, index, wheels, tmp_path):
    for torch in TORCHES:
        files = {"torch/__init__.py": TORCH_INIT, "torch/lib/libc10.so": c10(torch)}
        index.add(make_wheel(wheels, "torch", torch, files=files, tag=NATIVE))
    with IndexServer() as host:
        name = "ops-{version}+cu{cuda}torch{torch}cxx11abi{cxx11_abi}-{python}-linux_{arch}.whl"
        with open(sw.variables["STACKWRIGHT_CATALOG"], "a") as catalog:
            catalog.write(
                '[prebuilt.ops-lab]\ntitle = "Ops Lab"\nmakers = true\npackages = ["ops"]\n'
                f'file = "{host.url}/files/makers/v{{version}}/{name}"\n'
                '[prebuilt.acme]\ntitle = "Acme"\npackages = ["ops"]\n'
                f'index = "{host.url}/acme/{{variant}}"\n'
            )
        publishers = Publishers(sw, index, host, tmp_path / "published")
        publishers.sdist()
        yield publishers


def locked_ops(sw):
    (entry,) = (each for each in sw.read_lock()["packages"] if each["name"] == "ops")
    return entry


class TestTheMakersWheel:
    @pytest.mark.parametrize(
        ("torch", "expected"), [("2.5.1", "2.5"), ("2.8.0", "2.8"), ("2.11.0", "2.11")]
    )
    def test_it_is_taken_for_the_chosen_torch_its_cuda_and_its_abi(self, sw, ops, torch, expected):
        ops.by_makers("2.5", abi="FALSE")
        ops.by_makers("2.5", really_for="2.8")
        ops.by_makers("2.8")
        ops.by_makers("2.11", cuda=12, really_for="2.8")
        ops.by_makers("2.11", cuda=13)

        result = sw("install", "ops", f"torch=={torch}", *H100, "--json")

        assert ops.installed() == f"makers {expected}"
        assert states(result) == {}
        assert [each.get("publisher") for each in result.json["packages"]] == ["ops-lab", None]
        assert result.stderr.count("was built by its makers (Ops Lab), and comes from 127") == 1
        assert "its makers (Ops Lab)" in sw("why", "ops").stdout
        assert requests_to(ops.host, "acme") == []

    def test_without_one_the_notes_name_an_older_torch_and_the_third_parties(self, sw, ops):
        ops.by_makers("2.8")
        ops.by_acme("2.11", cuda="13.0")

        notes = sw("install", "ops", *H100).stderr

        assert (ops.installed(), sw.installed()["torch"]) == (BUILT, "2.11.0")
        before_the_build = notes.split("Building ops")[0]
        assert "no wheel of it for torch 2.11 with CUDA 13.0" in before_the_build
        assert "ops 1.0 for torch 2.8.0; `--from ops=makers` chooses" in before_the_build
        assert "`--from ops=acme` takes one built by a third party (Acme)" in before_the_build
        assert "`--from ops=makers` takes" not in before_the_build
        assert requests_to(ops.host, "acme") == []
        assert "=acme" not in sw("install", "ops", *H100, "--env", "cached").stderr

        sw("install", "ops", "--from", "ops=makers")
        assert (ops.installed(), sw.installed()["torch"]) == ("makers 2.8", "2.8.0")

    def test_an_older_release_is_only_mentioned(self, sw, ops):
        ops.sdist("1.1")
        ops.by_makers("2.8")

        result = sw("install", "ops", "torch==2.8.0", *H100, "--dry-run", "--json")

        assert result.versions["ops"] == "1.1"
        assert "they have ops 1.0 for torch 2.8.0" in result.stderr

    @pytest.mark.parametrize(
        ("arguments", "manifest"),
        [
            (["--no-vendor-indexes"], ""),
            (["--from", "ops=source"], ""),
            (["--from", "ops=pypi"], ""),
            ([], "vendor-indexes = false"),
            ([], 'no-binary = ["ops"]'),
            ([], '[packages.ops]\ncxxflags = ["-DTUNED"]'),
        ],
    )
    def test_nobody_is_asked_when_the_user_has_said_otherwise(self, sw, ops, arguments, manifest):
        ops.by_makers("2.8")
        write_manifest(sw, 'requires = ["ops", "torch==2.8.0"]', manifest)

        sw("lock", *H100, *arguments)

        assert "sdist" in locked_ops(sw)
        assert ops.host.requests == []

    def test_the_hash_of_its_sdist_keeps_a_package_to_that(self, sw, ops):
        ops.by_makers("2.8")
        digest = sha256_of(ops.folder / "ops-1.0.tar.gz")
        torch = sha256_of(next(sw.project.parent.glob("wheels/torch-2.8.0*")))
        sw.write("r.txt", f"ops==1.0 --hash=sha256:{digest}\ntorch==2.8.0 --hash=sha256:{torch}")

        sw("install", "-r", "r.txt", *H100)

        assert ops.installed() == BUILT

    @pytest.mark.parametrize("trouble", ["closed", "503", "403", "portal", "corrupt"])
    def test_a_host_in_trouble_means_a_build(self, sw, ops, trouble):
        ops.by_makers("2.8")
        if trouble == "closed":
            ops.host.close()
        elif trouble == "portal":
            ops.host.fail("change", content=b"<html>Please log in</html>")
        elif trouble == "corrupt":
            ops.host.fail("corrupt", ".whl", after=2000)
        else:
            ops.host.fail("status", status=int(trouble))

        notes = sw("install", "ops", "torch==2.8.0", *H100).stderr

        assert ops.installed() == BUILT
        assert "ops 1.0 is built from source, since its makers cannot be asked" in notes

    def test_it_serves_a_dependency_with_its_own_needs(self, sw, ops, index, wheels):
        ops.sdist("2.0")
        ops.by_makers("2.8", requires=["torch", "helper<2"])
        index.add(make_wheel(wheels, "model", "1.0", ["ops<2", "torch<2.9"]))
        index.add(*(make_wheel(wheels, "helper", version) for version in ("1.0", "2.0")))

        sw("install", "model", *H100)

        assert (ops.installed(), sw.installed()["helper"]) == ("makers 2.8", "1.0")

    def test_it_fits_a_torch_that_another_tool_installed(self, sw, ops):
        ops.by_makers("2.8")
        sw.tool("uv", "venv", "--quiet", "--python", sys.executable, sw.venv)
        sw.tool("uv", "pip", "install", "--quiet", "torch==2.8.0")

        sw("install", "ops", *H100)

        assert ops.installed() == "makers 2.8"

    def test_a_dry_run_does_not_download_it_and_the_cache_serves_offline(self, sw, ops):
        ops.by_makers("2.8")
        wanted = ("install", "ops", "torch==2.8.0", *H100)

        assert "+cu12torch2.8" in sw(*wanted, "--dry-run", "--json").versions["ops"]
        assert all("range" in each.headers for each in ops.host.requests_for(".whl"))

        sw(*wanted)
        ops.host.close()
        sw(*wanted, "--offline", "--env", "second")
        assert ops.installed(sw.project / "second") == "makers 2.8"

    def test_a_line_of_a_freeze_file_finds_it(self, sw, ops):
        ops.by_makers("2.8")

        sw("install", "ops==1.0+cu12torch2.8cxx11abiTRUE", "torch==2.8.0", *H100)

        assert ops.installed() == "makers 2.8"


class TestTheCheckDecides:
    @pytest.mark.parametrize(
        ("fault", "code"),
        [({"really_for": "2.10"}, "missing-symbol"), ({"code": "sm_80"}, "gpu-arch")],
    )
    def test_a_wheel_that_fails_gives_way_to_a_build(self, sw, ops, fault, code):
        ops.by_makers("2.11", cuda=13, **fault)
        write_manifest(sw, 'requires = ["ops"]')
        sw("lock", *H100)
        assert "archive" in locked_ops(sw)
        refusal = sw("sync", "--locked", *H100, status=1).stderr
        assert f"[{code}]" in refusal and "a plain `stackwright sync`" in refusal

        assert f"fails the check [{code}]" in sw("sync", *H100).stderr

        assert (ops.installed(), sw.installed()["torch"]) == (BUILT, "2.11.0")
        assert "sdist" in locked_ops(sw)
        assert "its makers' wheel fails the check" in sw("lock", "--upgrade", *H100).stderr
        assert "sdist" in locked_ops(sw)

    def test_a_named_publishers_wheel_that_fails_is_refused(self, sw, ops):
        ops.by_acme("2.8", really_for="2.10")

        result = sw("install", "ops", "torch==2.8.0", "--from", "ops=acme", *H100, status=1)

        assert "[missing-symbol]" in result.stderr
        assert "--from ops=source" in result.stderr
        assert not sw.venv.exists()


class TestANamedPublisher:
    def test_it_takes_part_in_choosing_torch_and_the_release(self, sw, ops):
        ops.sdist("1.1")
        ops.by_makers("2.11", cuda=13, version="1.1")
        for torch, cuda in (("2.8", "12.8"), ("2.10", "12.6"), ("2.10", "13.0")):
            ops.by_acme(torch, cuda)

        result = sw("install", "ops", "--from", "ops=Acme", *H100, "--json")

        assert result.versions == {"ops": "1.0+cu.12.6.torch.2.10", "torch": "2.10.0"}
        assert ops.installed() == "acme 2.10"
        assert "was built by a third party (Acme)" in result.stderr
        assert "using torch 2.10.0: 2.11.0 has no wheel of ops from a third" in result.stderr
        assert "has no wheel of ops" in sw("why", "torch").stdout

    def test_a_dependents_limit_on_the_release_holds(self, sw, ops, index, wheels):
        ops.sdist("2.0")
        for version in ("1.0", "2.0"):
            ops.by_acme("2.8", version=version)
        index.add(make_wheel(wheels, "model", "1.0", ["ops<2"]))

        result = sw("install", "model", "--from", "ops=acme", *H100, "--json")

        assert result.versions["ops"] == "1.0+cu.12.8.torch.2.8"

    def test_a_torch_that_cannot_move_is_refused_with_the_way_out(self, sw, ops, index, wheels):
        ops.by_acme("2.8")
        index.add(make_wheel(wheels, "model", "1.0", ["torch>=2.10"]))
        wanted = ("install", "ops", "--from", "ops=acme", *H100)

        pinned = sw(*wanted, "torch==2.11.0", status=1).stderr
        assert "no wheel from a third party (Acme) for torch 2.11 with CUDA 13.0" in pinned
        assert "they have ops 1.0 for torch==2.8.0" in pinned
        needed = sw(*wanted, "model", status=1).stderr
        assert "torch is held to 2.8.0 or older" in needed
        assert "--from ops=source" in pinned and "--from ops=source" in needed

    def test_its_outage_is_an_error_and_no_build(self, sw, ops):
        ops.host.close()

        errors = sw("install", "ops", "--from", "ops=acme", *H100, status=2).stderr

        assert "cannot get ops from a third party (Acme)" in errors

    def test_it_outranks_the_switch_for_vendors(self, sw, ops):
        ops.by_acme("2.8")

        sw("install", "ops", "--from", "ops=acme", "--no-vendor-indexes", *H100)

        assert ops.installed() == "acme 2.8"

    def test_a_name_that_has_no_wheels_of_the_package_is_refused(self, sw, ops):
        errors = sw("install", "ops", "--from", "ops=astral", status=2).stderr
        assert "the publisher `astral` has no ops" in errors
        assert "src_non_cxx11_abi, makers or acme" in errors
        errors = sw("install", "flash-attn", "--from", "flash-atn=astral", status=2).stderr
        assert "did you mean flash-attn?" in errors

    def test_a_publisher_with_nothing_that_fits_is_told_by_what_it_lists(self, sw, ops):
        folder = ops.folder / "ours"
        sw.write(
            "ours.toml", f'prebuilt.ours = {{ packages = ["ops"], links = "file://{folder}" }}'
        )
        wanted = ("install", "ops", "--from", "ops=ours", "--catalog", "ours.toml", *H100)

        assert f"{folder} does not exist" in sw(*wanted, status=1).stderr
        folder.mkdir()
        assert "lists no wheel of ops" in sw(*wanted, status=1).stderr
        wheel = ops.wheel("2.8", "ours")
        assert "needs a label that names its torch" in sw(*wanted, status=1).stderr
        labelled(wheel, "cu11torch2.8")
        assert "ops-1.0+cu11torch2.8-" in sw(*wanted, status=1).stderr
        labelled(wheel, "cu12torch2.8")
        sw(*wanted)
        assert ops.installed() == "ours 2.8"

    def test_taking_it_out_of_the_manifest_takes_its_wheel_out(self, sw, ops):
        ops.by_acme("2.8")
        ops.by_makers("2.8")
        write_manifest(sw, 'requires = ["ops"]\n[packages.ops]\nfrom = "acme"')
        sw("sync", *H100)
        assert ops.installed() == "acme 2.8"

        write_manifest(sw, 'requires = ["ops"]\n[packages.ops]')
        sw("sync", *H100)

        assert ops.installed() == "makers 2.8"


class TestLocks:
    @pytest.mark.parametrize("publisher", ["makers", "acme"])
    def test_it_pins_the_address_and_the_hash_for_any_installer(self, sw, ops, publisher):
        wheel = ops.by_makers("2.8") if publisher == "makers" else ops.by_acme("2.8")
        write_manifest(sw, f'requires = ["ops"]\n[packages.ops]\nfrom = "{publisher}"')

        sw("lock", *H100)

        archive = locked_ops(sw)["archive"]
        assert archive["url"].startswith(ops.host.url)
        assert archive["hashes"] == {"sha256": sha256_of(wheel)}
        for name, command in (
            ("uv", ["uv", "pip", "install", "--python", "uv/bin/python"]),
            ("pip", ["pip", "--python", "pip/bin/python", "install"]),
        ):
            sw.tool("uv", "venv", "--quiet", "--python", sys.executable, f"./{name}")
            sw.tool(*command, "-r", "pylock.toml")
            assert ops.installed(sw.project / name) == f"{publisher} 2.8"
        assert "was built by" in sw("sync", "--locked", *H100).stderr
        assert "Nothing to change" in sw("sync", *H100).stderr

    def test_a_replaced_file_is_refused(self, sw, ops, tmp_path):
        ops.by_makers("2.8")
        write_manifest(sw, 'requires = ["ops", "torch==2.8.0"]')
        sw("lock", *H100)
        ops.by_makers("2.8", code="sm_80")

        errors = sw("sync", *H100, "--cache-dir", tmp_path / "other", status=2).stderr

        assert locked_ops(sw)["archive"]["hashes"]["sha256"] in errors

    def test_an_existing_one_keeps_building_until_it_is_upgraded(self, sw, ops, index, wheels):
        index.add(make_wheel(wheels, "helper", "1.0"))
        ops.by_makers("2.8")
        write_manifest(sw, 'requires = ["ops", "torch==2.8.0"]')
        sw("lock", *H100, "--no-vendor-indexes")

        assert "`--from ops=makers`" in sw("sync", *H100).stderr
        sw("add", "helper", *H100)
        assert ops.installed() == BUILT
        assert ops.host.requests == []

        sw("sync", "--upgrade-package", "ops", *H100)
        assert ops.installed() == "makers 2.8"

    def test_it_keeps_its_wheel_where_the_host_is_out_of_reach(self, sw, ops, index, wheels):
        index.add(make_wheel(wheels, "helper", "1.0"))
        ops.by_makers("2.8")
        write_manifest(sw, 'requires = ["ops", "torch==2.8.0"]')
        sw("lock", *H100)
        before = locked_ops(sw)
        ops.sdist("1.1")
        ops.host.close()

        write_manifest(sw, 'requires = ["ops", "torch==2.8.0", "helper"]')
        sw("lock", *H100, "--cache-dir", sw.project / "empty")

        assert locked_ops(sw) == before

    def test_each_entry_of_a_matrix_gets_its_own(self, sw, ops):
        ops.by_makers("2.8")
        ops.by_acme("2.8")
        axis = '{{ from = "{0}", label = "{0}" }}'.format
        write_manifest(sw, f"[matrix.packages]\nops = [{axis('makers')}, {axis('acme')}]")

        sw("matrix", "lock", *H100)

        locks = [sw.read_lock(each.name) for each in sorted(sw.project.glob("pylock.*.toml"))]
        publishers = [each["tool"]["stackwright"]["prebuilt"][0]["publisher"] for each in locks]
        assert publishers == ["acme", "ops-lab"]


class TestAnEnvironment:
    def test_the_extension_follows_torch_between_wheels_and_builds(self, sw, ops):
        ops.by_makers("2.8")
        ops.by_makers("2.10")
        sw("install", "ops", "torch==2.8.0", *H100)

        for torch, expected in (
            ("2.10.0", "makers 2.10"),
            ("2.11.0", BUILT),
            ("2.8.0", "makers 2.8"),
        ):
            sw("install", f"torch=={torch}")
            assert ops.installed() == expected

    @pytest.mark.parametrize("switches", [[], ["--no-vendor-indexes"], ["--no-deps"]])
    def test_other_changes_leave_it_and_ask_nobody(self, sw, ops, index, wheels, switches):
        index.add(make_wheel(wheels, "helper", "1.0"))
        ops.by_makers("2.8")
        sw("install", "ops", "torch==2.8.0", *H100)
        ops.host.requests.clear()

        for name in ("helper", "ops"):
            sw("install", name, *switches)

        assert ops.installed() == "makers 2.8"
        assert ops.host.requests == []

    def test_a_publisher_stays_named_until_another_mode_is(self, sw, ops):
        ops.by_acme("2.8")
        ops.by_acme("2.10")
        sw("install", "ops", "torch==2.8.0", "--from", "ops=acme", *H100)

        sw("install", "torch==2.10.0")
        assert ops.installed() == "acme 2.10"
        ops.by_acme("2.10", version="1.1")
        assert sw("install", "--upgrade", "ops", "--json").versions["ops"].startswith("1.1+")

        sw("install", "torch==2.11.0", "--from", "ops=source")
        assert ops.installed() == BUILT

    def test_its_wheel_stays_without_the_catalog_file_that_named_its_publisher(
        self, sw, ops, index, wheels
    ):
        index.add(make_wheel(wheels, "helper", "1.0"))
        folder = labelled(ops.wheel("2.8", "ours"), "cu12torch2.8").parent
        labelled(ops.wheel("2.10", "ours"), "cu12torch2.10")
        sw.write(
            "ours.toml", f'prebuilt.ours = {{ packages = ["ops"], links = "file://{folder}" }}'
        )
        sw("install", "ops", "torch==2.8.0", "--from", "ops=ours", "--catalog", "ours.toml", *H100)

        sw("install", "helper")
        assert ops.installed() == "ours 2.8"

        errors = sw("install", "torch==2.10.0", status=2).stderr
        assert "no catalog file has its publisher `ours`" in errors
        sw("install", "torch==2.10.0", "--catalog", "ours.toml")
        assert ops.installed() == "ours 2.10"

    def test_a_repair_of_its_files_keeps_its_publisher(self, sw, ops):
        ops.by_makers("2.8")
        ops.by_makers("2.10")
        sw("install", "ops", "torch==2.8.0", *H100)
        next(sw.venv.rglob("ops/_C*.so")).unlink()

        sw("check", "--fix")
        assert ops.installed() == "makers 2.8"

        sw("install", "torch==2.10.0")
        assert ops.installed() == "makers 2.10"

    def test_a_bundle_carries_it(self, sw, ops):
        ops.by_makers("2.8")
        write_manifest(sw, 'requires = ["ops", "torch==2.8.0"]')
        sw("export", "bundle", "-o", "stack.bundle", *H100)
        ops.host.close()

        sw("sync", "stack.bundle", "--env", "far", "--cache-dir", sw.project / "empty")

        assert ops.installed(sw.project / "far") == "makers 2.8"


class TestTheCatalogsPublishers:
    """Each file lies where its publisher's own documents put it."""

    def install(self, sw, name, *arguments, pin=""):
        sw("install", name + pin, "torch==2.8.0", *H100, *arguments)
        return sw.python(f"import {module_name(name)} as it; print(it.value)")

    @pytest.mark.parametrize(
        ("name", "version", "repository", "cuda"),
        [
            ("flash-attn", "2.8.3", "Dao-AILab/flash-attention", "12"),
            ("flash-attn", "2.6.3", "Dao-AILab/flash-attention", "123"),
            ("causal-conv1d", "1.6.0", "Dao-AILab/causal-conv1d", "12"),
            ("mamba-ssm", "2.3.1", "state-spaces/mamba", "12"),
        ],
    )
    def test_assets_of_a_release(self, sw, ops, index, name, version, repository, cuda):
        wheel = ops.wheel("2.8", "makers", version, name=name)
        folder = f"github.com/{repository}/releases/download/v{version}"
        index.add(labelled(wheel, f"cu{cuda}torch2.8cxx11abiTRUE"), index=folder)

        assert self.install(sw, name, pin=f"=={version}") == "makers 2.8"

    @pytest.mark.parametrize(
        ("name", "version", "page", "arguments"),
        [
            ("pyg-lib", "0.5.0+pt28cu128", "data.pyg.org/whl/torch-2.8.0+cu128.html", []),
            ("mmcv", "2.2.0", "download.openmmlab.com/mmcv/dist/cu128/torch2.8.0/index.html", []),
            (
                "flash-attn",
                "2.8.3+cu128torch2.8",
                "raw.githubusercontent.com/mjun0812/flash-attention-prebuild-wheels/main/doc/"
                "packages.md",
                ["--from", "flash-attn=mjun0812"],
            ),
        ],
    )
    def test_a_page_of_links(self, sw, ops, index, name, version, page, arguments):
        wheel = ops.wheel("2.8", "listed", version, name=name, requires=[])
        ops.host.add(wheel)
        folder, _, file = page.rpartition("/")
        link = "| [Download1(v0.4)]({}) |" if file.endswith(".md") else '<a href="{}">it</a>'
        index.add(sw.write(file, link.format(ops.host.file_url(wheel))), index=folder)

        assert self.install(sw, name, *arguments) == "listed 2.8"

    @pytest.mark.parametrize(
        ("publisher", "version", "folder"),
        [
            ("astral", "0.7.9+cu.12.8.torch.2.8", "wheels.astral.sh/simple/cu128"),
            ("miropsota", "0.7.9+pt2.8.0cu128", "miropsota.github.io/torch_packages_builder"),
        ],
    )
    def test_an_index(self, sw, ops, index, publisher, version, folder):
        index.json = True
        index.add(ops.wheel("2.8", publisher, version, name="pytorch3d"), index=folder)

        sw("install", "pytorch3d", *H100, status=1)
        assert requests_to(index, folder) == []

        assert (
            self.install(sw, "pytorch3d", "--from", f"pytorch3d={publisher}") == f"{publisher} 2.8"
        )


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('packages = ["ops"]', "needs `packages`, and one of"),
        ('packages = ["ops"]\nindex = "https://a.test"\nlinks = "https://a.test"', "one of"),
        ('packages = ["ops"]\nindex = "https://a.test/{cuda}"', "unknown placeholder"),
        ('package = ["ops"]', "did you mean `packages`"),
    ],
)
def test_a_slip_in_a_publishers_table_is_named_with_its_line(sw, table, cause):
    sw.write("ours.toml", "[prebuilt.ours]\n" + table)

    errors = sw("install", "ops", "--from", "ops=ours", "--catalog", "ours.toml", status=2).stderr

    assert cause in errors and "ours.toml:" in errors
