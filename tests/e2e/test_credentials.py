"""Secrets are planted in every place that they are read from, and sought in all that is written."""

import shutil

import pytest
from support import building
from support.index_server import IndexServer
from support.leaks import SECRET, leaks
from support.sdks import tensorrt_tarball
from support.token_index import TokenIndex
from support.wheels import make_project, make_sdist, make_wheel

TALKATIVE = "import os\nprint(*(f'{name}={value}' for name, value in os.environ.items()))\n"


def talkative_project(folder, ending=""):
    """Its build needs a package from the index, and prints all its variables."""
    make_project(folder, "mine", "1", ["helper"], build_requires=["helper"])
    backend = folder / "backend.py"
    backend.write_text(backend.read_text() + TALKATIVE + ending)


@pytest.mark.parametrize("place", ["flag", "variable", "pip", "netrc", "named"])
def test_an_indexs_login_reaches_no_lock_log_or_bundle(sw, wheels, tmp_path, place):
    talkative_project(sw.project / "mine")
    building.write_manifest(sw, 'requires = ["mine"]', building.package("mine"))
    with IndexServer(login=("me", SECRET)) as private:
        private.add(make_wheel(wheels, "helper", "1"))
        url = private.index_url()
        with_login = url.replace("://", f"://me:{SECRET}@")
        (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login me password {SECRET}\n")
        options = ["--index-url", with_login] if place == "flag" else []
        variables = {
            "flag": {},
            "variable": {"UV_DEFAULT_INDEX": with_login},
            "pip": {"UV_DEFAULT_INDEX": None, "PIP_INDEX_URL": with_login},
            "netrc": {"UV_DEFAULT_INDEX": url, "NETRC": tmp_path / "netrc"},
            "named": {
                "UV_DEFAULT_INDEX": f"team={url}",
                "UV_INDEX_TEAM_USERNAME": "me",
                "UV_INDEX_TEAM_PASSWORD": SECRET,
            },
        }[place]
        results = [
            sw(*command.split(), "--json", *options, env=variables)
            for command in ("build --dry-run", "export bundle -o stack.tar", "sync")
        ]
        assert private.requests_for(".whl")
    results.append(sw("sync", "stack.tar", "--env", "arrived", env=variables))
    assert sw.installed(sw.project / "arrived") == {"helper": "1", "mine": "1"}
    assert leaks([sw.project, sw.cache], results) == []


@pytest.mark.parametrize("fails", [False, True])
def test_what_a_build_is_given_and_prints_is_masked_in_its_log(sw, index, wheels, fails):
    index.add(make_wheel(wheels, "helper", "1"))
    ending = "raise SystemExit('error: ' + os.environ['HUB_TOKEN'])" if fails else ""
    talkative_project(sw.project / "mine", ending)
    building.write_manifest(sw, 'requires = ["mine"]', building.package("mine"))
    variables = {
        "HUB_TOKEN": SECRET + "a",
        "SCCACHE_REDIS_PASSWORD": SECRET + "b",
        "ftp_proxy": index.url.replace("://", f"://me:{SECRET}c@"),
        "FLAVOUR": "strawberry",
    }
    passed = ("--pass-env", "HUB_TOKEN", "--pass-env", "FLAVOUR")
    result = sw("export", "bundle", "-o", "stack.tar", *passed, env=variables, status=int(fails))
    logs = "".join(log.read_text() for log in sw.cache.glob("builds-*/logs/mine-*"))
    assert "HUB_TOKEN=****" in logs and "FLAVOUR=strawberry" in logs
    assert leaks([sw.project, sw.cache], [result]) == []


@pytest.mark.parametrize("form", ["{start}me:${{TOKEN}}@{rest}", "{start}{rest}?token=${{TOKEN}}"])
def test_a_variable_in_a_requirements_url_is_not_recorded(sw, index, wheels, form):
    wheel = make_wheel(wheels, "helper", "1")
    index.add(wheel)
    rest = index.file_url(wheel).removeprefix("http://")
    sw.write("requirements.txt", "helper @ " + form.format(start="http://", rest=rest))
    results = [
        sw(command, "-r", "requirements.txt", "--json", env={"TOKEN": SECRET})
        for command in ("install", "init")
    ]
    assert sw.installed() == {"helper": "1"}
    assert leaks([sw.project], results) == []


@pytest.mark.parametrize("command", ["wheel", "sdist", "prefix"])
def test_a_token_in_the_query_of_a_url_given_to_install_is_not_recorded(sw, index, wheels, command):
    file = {
        "wheel": lambda: make_wheel(wheels, "helper", "1"),
        "sdist": lambda: make_sdist(wheels, "helper", "1"),
        "prefix": lambda: tensorrt_tarball(wheels / "ours-8.0.3.4.tar.gz", "8.0.3.4"),
    }[command]()
    index.add(file, make_wheel(wheels, "other", "1"))
    url = f"{index.file_url(file)}?token={SECRET}"
    if command == "prefix":
        results = [sw("install", f"tensorrt-sdk @ {url}", "--prefix", "out", "--json")]
        assert (sw.project / "out/include/NvInfer.h").exists()
    else:
        results = [sw("install", each, "--json") for each in (url, "other")]
        assert sw.installed() == {"helper": "1", "other": "1"}
    assert leaks([sw.project, sw.cache], results, but_uvs_cache=True) == []


@pytest.mark.parametrize("place", ["path", "variable", "query", "signed"])
def test_a_token_in_an_indexs_file_urls_reaches_no_lock(sw, wheels, tmp_path, place):
    sw.write("stackwright.toml", 'requires = ["app"]\npackages.helper.from = "source"')
    with TokenIndex(place) as private:
        private.add(make_wheel(wheels, "app", "1", ["helper"]), make_sdist(wheels, "helper", "1"))
        mine = private.settings(SECRET)
        results = [
            sw(*command.split(), "--json", env=mine)
            for command in ("lock", "lock --offline --upgrade", "sync", "export dockerfile -o File")
        ]
        results.append(sw("install", "absent", "--json", env=mine, status=1))
        lock = (sw.project / "pylock.toml").read_text()

        # On another machine, and with another token.
        shutil.rmtree(sw.venv)
        far = {"STACKWRIGHT_CACHE_DIR": tmp_path / "far", "STACKWRIGHT_UV": "/nonexistent"}
        assert "omits the token" in sw("sync", "--locked", env=far, status=2).stderr
        results.append(sw("sync", "--locked", env=far | private.settings(SECRET + "x")))
        assert sw.installed() == {"app": "1", "helper": "1"}
        assert (sw.project / "pylock.toml").read_text() == lock
    assert leaks([sw.project, sw.cache, tmp_path / "far"], results, but_uvs_cache=True) == []


def test_a_token_in_the_query_of_a_manifests_requirement_stays_in_the_manifest(sw, wheels):
    with TokenIndex("query") as private:
        private.add(wheel := make_wheel(wheels, "helper", "1"))
        private.settings(SECRET)
        url = f"{private.file_url(wheel)}?token={SECRET}"
        manifest = sw.write("stackwright.toml", f'requires = ["helper @ {url}"]')
        results = [sw("lock", "--json")]
        shutil.rmtree(sw.cache)
        results.append(sw("sync", "pylock.toml", "--json"))
    assert sw.installed() == {"helper": "1"}
    assert leaks([sw.project, sw.cache], results, but_uvs_cache=True) == [str(manifest)]
