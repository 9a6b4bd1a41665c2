"""`export dockerfile`, built by buildah and run by runc."""

import json
import shutil

import pytest
from support import images
from support.building import package, write_library, write_manifest
from support.images import Layout, build_dockerfile, python_layer, run_image, write_layout
from support.stacks import publish_torch
from support.wheels import make_project, make_wheel

SECRET = "planted-s3cret"


def require(sw, *requirements: str, more: str = "") -> None:
    write_manifest(
        sw, f'python = "{images.VERSION}"', f"requires = {json.dumps(requirements)}", more
    )


@pytest.fixture
def app(sw, index, wheels):
    files = {"app.py": "def main(): print('hello')\n"}
    index.add(make_wheel(wheels, "app", "1.0", files=files, scripts={"greet": "app:main"}))
    require(sw, "app")


def test_it_builds_with_a_secret_that_stays_out_of_the_image(sw, app, index, tmp_path):
    index.login = ("planted-user", SECRET)
    local = make_wheel(sw.project / "our wheels", "local", "1.0")
    require(sw, "app", f"local @ {local.as_uri()}")
    with_login = index.index_url().replace("//", f"//planted-user:{SECRET}@")
    export = ("export", "dockerfile", "-o", "Dockerfile", "--base", "localhost/base")
    sw(*export, env={"UV_DEFAULT_INDEX": with_login})
    for name in ("Dockerfile", "pylock.toml"):
        assert "planted" not in (sw.project / name).read_text()

    netrc = tmp_path / "netrc"
    netrc.write_text(f"machine 127.0.0.1 login planted-user password {SECRET}\n")
    base = write_layout(tmp_path / "base", python_layer())
    secret = ("--secret", f"id=netrc,src={netrc}")
    image = Layout(build_dockerfile(tmp_path / "buildah", sw.project, base, *secret))
    assert run_image(image.folder, "sh", "-c", "greet && python -c 'import local'") == "hello"
    files = image.files()
    assert not [path for path, data in files.items() if b"planted" in data]
    assert "planted" not in json.dumps(image.config)
    assert [path for path in files if not path.startswith(("/opt/venv/", "/etc/"))] == []


def test_only_the_first_stage_has_compilers_and_sources(sw, app):
    write_library(sw.project / "third party/core", driver="make")
    sw.write("fix.patch", "")
    sw.write("data/large", "")
    core = package("core", 'patches = ["fix.patch"]', source='path = "third party/core"')
    require(sw, "app", more=core)
    text = sw("export", "dockerfile", "--dry-run").stdout
    assert not (sw.project / "Dockerfile").exists() and not (sw.project / "pylock.toml").exists()
    _, build, last = text.split("\nFROM ")
    assert "g++" in build and "--mount=type=cache" in build
    assert [line for line in build.splitlines() if line.startswith("COPY")][1:] == [
        "COPY fix.patch ./fix.patch",
        "COPY pylock.toml ./pylock.toml",
        "COPY stackwright.toml ./stackwright.toml",
        'COPY ["third party/core","./third party/core"]',
    ]
    assert last.startswith(f"docker.io/library/python:{images.VERSION}-slim")
    assert [line for line in last.splitlines() if line.startswith("COPY")] == [
        "COPY --from=build /opt/venv /opt/venv"
    ]


def test_a_gpu_target_sets_the_variables_of_nvidias_runtime(sw, index, wheels):
    publish_torch(index, wheels)
    require(sw, "torch==2.5.1", more='[targets.node]\ngpus = ["H100"]\ndriver = "550"')
    text = sw("export", "dockerfile", "--no-vendor-indexes", "--json").json["dockerfile"]
    assert 'ENV NVIDIA_REQUIRE_CUDA="cuda>=12.0"\n' in text and "g++" not in text


def test_a_file_that_someone_has_edited_is_not_overwritten(sw, app):
    file = sw.project / "Dockerfile"
    sw("export", "dockerfile")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    sw("export", "dockerfile", "--base", "localhost/other")
    edited = file.read_text() + 'CMD ["greet"]\n'
    assert "FROM localhost/other\n" in edited
    file.write_text(edited)
    assert "--force" in sw("export", "dockerfile", status=2).stderr
    assert file.read_text() == edited
    sw("export", "dockerfile", "--force")
    assert "CMD" not in file.read_text()


def test_what_a_dockerfile_cannot_say_is_refused(sw, app, tmp_path):
    def refusal(*arguments) -> str:
        return sw("export", "dockerfile", *arguments, status=2).stderr

    refusal("--base", "localhost/a\nRUN true")
    assert "absolute path" in refusal("--env", "/opt/$(x)")
    base = write_layout(tmp_path / "base", images.layer({}))
    assert "cannot start from the file" in refusal("--base", base)
    for place, cause in (("../core", "sees nothing outside"), ("a*b/core", "cannot name")):
        write_library(sw.project / place, driver="make")
        require(sw, more=package("core", source=f'path = "{place}"'))
        assert cause in refusal()
    assert not (sw.project / "Dockerfile").exists()


def test_sync_can_install_an_editable_project_without_its_folder(sw):
    make_project(sw.project / "tool", "tool", "1.0")
    sw.write(
        "pylock.toml",
        'lock-version = "1.0"\ncreated-by = "uv"\n[[packages]]\nname = "tool"\n'
        'directory = { path = "tool", editable = true }\n',
    )
    sw("sync", "pylock.toml", "--no-editable")
    shutil.rmtree(sw.project / "tool")
    assert sw.python("import tool; print(tool.__version__)") == "1.0"
