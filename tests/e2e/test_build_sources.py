"""Where sources come from, and how the lock pins them."""

import shutil

import pytest
from support.building import (
    commit_all,
    compiled,
    git,
    pack,
    package,
    value_of,
    write_extension,
    write_library,
    write_manifest,
)
from support.program import snapshot
from support.wheels import make_project, make_sdist, make_wheel, sha256_of


def built_value(sw, *arguments):
    sw("build", "--prefix", "out", *arguments)
    return value_of(sw, sw.project / "out", "lib")


def locked_build(sw):
    return sw.read_lock()["tool"]["stackwright"]["builds"][0]


def test_the_users_tree_is_never_written_to(sw):
    write_library(sw.project / "lib", driver="make")
    write_extension(sw.project / "ops")
    sw.write("fix.patch", "--- a/lib.h\n+++ b/lib.h\n@@ -1 +1,2 @@\n int lib(void);\n+// patched\n")
    write_manifest(sw, package("lib", 'patches = ["fix.patch"]'), package("ops"))
    before = [snapshot(sw.project / name) for name in ("lib", "ops")]

    sw("sync")
    sw("install", "./ops", "--env", "other")

    assert [snapshot(sw.project / name) for name in ("lib", "ops")] == before
    assert "patched" in (sw.venv / "include/lib.h").read_text()
    assert sw.python("import ops; print(ops.value)", sw.project / "other") == "1"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_patches_apply_in_order_and_one_that_does_not_is_named(sw, line_end):
    write_library(sw.project / "lib", "1", driver="make")
    line = "int lib(void) {{ return {}; }}\n"
    for old in (1, 2):
        text = f"--- a/lib.c\n+++ b/lib.c\n@@ -2 +2 @@\n-{line.format(old)}+{line.format(old + 1)}"
        (sw.project / f"{old}.patch").write_bytes(text.replace("\n", line_end).encode())

    write_manifest(sw, package("lib", 'patches = ["1.patch", "2.patch"]'))
    assert built_value(sw) == 3

    write_manifest(sw, package("lib", 'patches = ["2.patch"]'))
    assert "2.patch does not apply" in sw("build", status=1).stderr


def test_an_archive_is_held_to_its_hash(sw, index, tmp_path):
    archive = pack(write_library(tmp_path / "lib", "4", driver="make"), tmp_path / "lib-1.tar.xz")
    index.add(archive)
    url = f'url = "{index.file_url(archive)}"'

    write_manifest(sw, package("lib", source=f'{url}, sha256 = "{"0" * 64}"'))
    assert sha256_of(archive) in sw("build", "--prefix", "out", status=None).stderr
    assert not (sw.project / "out").exists()

    write_manifest(sw, package("lib", source=url))
    assert built_value(sw) == 4
    assert locked_build(sw)["archive"]["hashes"] == {"sha256": sha256_of(archive)}


def test_tags_and_branches_are_locked_to_commits_and_submodules_come_along(sw, tmp_path):
    part = tmp_path / "part"
    part.mkdir()
    (part / "value.h").write_text("#define VALUE 30\n")
    commit_all(part)
    repository = tmp_path / "repository"
    include = '#include "part/value.h"'
    write_library(repository / "lib", "VALUE + 1", driver="make", extra=include)
    commit_all(repository)
    git(repository, "submodule", "--quiet", "add", str(part), "lib/part")
    first = commit_all(repository)
    git(repository, "tag", "--annotate", "--message=One", "v1")

    def use(revision, *lines):
        source = f'git = "{repository}", rev = "{revision}", subdirectory = "lib"'
        write_manifest(sw, package("lib", *lines, source=source))

    for revision in ("v1", first[:9], "main"):
        use(revision)
        assert built_value(sw) == 31
        assert locked_build(sw)["vcs"]["commit-id"] == first

    write_library(repository / "lib", "VALUE + 2", driver="make", extra=include)
    second = commit_all(repository)
    use("main", "options = { UNRELATED = 1 }")
    assert built_value(sw) == 31
    assert built_value(sw, "--upgrade-package", "lib") == 32
    assert locked_build(sw)["vcs"]["commit-id"] == second

    use("v9")
    assert "has no tag, branch or commit `v9`" in sw("lock", status=2).stderr


def test_a_project_that_takes_its_version_from_git_sees_its_history(sw):
    folder = write_library(sw.project / "lib", driver="make")
    sw.write("lib/setup.cfg", "[versioneer]\n")
    commit_all(folder)
    git(folder, "tag", "v7")
    step = '["sh", "-c", "git describe --tags --dirty > ${prefix}/version"]'
    write_manifest(sw, package("lib", f"after = [{step}]"))
    before = snapshot(folder)

    sw("build", "--prefix", "out")

    assert (sw.project / "out/version").read_text() == "v7\n"
    assert snapshot(folder) == before


def test_from_source_builds_the_sdist_although_there_is_a_wheel(sw, index, wheels):
    index.add(make_wheel(wheels, "app", "1.0", files={"app.py": "kind = 'wheel'"}))
    index.add(make_sdist(wheels, "app", "1.0", files={"app.py": "kind = 'sdist'"}))
    kind = "import app; print(app.kind)"
    write_manifest(sw, 'requires = ["app"]')

    for mode, expected in (("pypi", "wheel"), ("source", "sdist"), ("pypi", "wheel")):
        sw("sync", "--from", f"app={mode}")
        assert sw.python(kind) == expected


def test_after_fetch_everything_builds_offline(sw, index, wheels, tmp_path):
    archive = pack(write_library(tmp_path / "lib", "4", driver="make"), tmp_path / "lib-1.tar.gz")
    index.add(archive, make_wheel(wheels, "helper", "1.0"), make_wheel(wheels, "plain", "1.0"))
    index.add(make_sdist(wheels, "app", "1.0", ["plain"], build_requires=["helper"]))
    commit_all(write_library(tmp_path / "other", "5", driver="make"))
    write_manifest(
        sw,
        'requires = ["app"]',
        package("lib", source=f'url = "{index.file_url(archive)}"'),
        package("other", source=f'git = "{tmp_path / "other"}"'),
    )

    assert "Building" not in sw("fetch").stderr
    index.close()
    shutil.rmtree(tmp_path / "other")

    assert compiled(sw, "--offline") == ["app", "lib", "other"]
    sw("sync", "--offline")
    assert sw.installed() == {"app": "1.0", "plain": "1.0"}
    assert value_of(sw, sw.venv, "other") == 5


def test_a_lock_builds_without_its_manifest_from_another_folder(sw, tmp_path):
    write_library(sw.project / "lib", "VALUE", driver="make")
    write_manifest(sw, package("lib", 'options = { DEFINES = "-DVALUE=6" }'))
    sw("lock")
    moved = shutil.move(sw.project, tmp_path / "moved")
    sw.project.mkdir()
    (moved / "stackwright.toml").unlink()

    sw("sync", moved / "pylock.toml")

    assert value_of(sw, sw.venv, "lib") == 6


def test_a_source_that_could_be_native_or_python_has_to_say_which(sw):
    write_library(sw.project / "lib", "2")
    sw.write("lib/setup.py", "raise SystemExit('not this one')")
    write_manifest(sw, package("lib"))
    assert "has both a CMakeLists.txt and a Python project" in sw("build", status=2).stderr

    write_manifest(sw, package("lib", 'build = "cmake"'))
    assert built_value(sw) == 2


def test_a_git_requirement_whose_backend_has_to_be_asked_is_installed(sw, tmp_path):
    commit_all(write_extension(tmp_path / "repository", value="3"))

    sw("install", f"git+file://{tmp_path}/repository@main")

    assert sw.python("import ops; print(ops.value)") == "3"


def test_an_editable_install_is_built_again_when_a_compiled_file_changes(sw):
    make_project(sw.project / "app", "app", "1.0", files={"app.py": "", "fast.c": "int one;"})
    write_manifest(sw, 'requires = ["-e ./app"]')
    sw("sync")

    sw.write("app/src/app.py", "edited = True")
    assert "Nothing to change" in sw("sync").stderr
    sw.write("app/src/fast.c", "int two;")
    assert "because source changed" in sw("sync").stderr
