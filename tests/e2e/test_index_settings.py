"""The settings that users already have for pip and uv."""

from pathlib import Path

import pytest
from support.index_server import IndexServer
from support.stacks import publish_torch
from support.wheels import make_wheel

SECRET = "s3cr3t-pa55"
NO_DEFAULT = {"UV_DEFAULT_INDEX": None}


def home(sw) -> Path:
    return Path(sw.variables["HOME"])


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("place", ["PIP_INDEX_URL", "UV_INDEX_URL", "pip.conf", "uv.toml"])
def test_the_default_index(sw, index, wheels, place):
    publish_torch(index, wheels)
    url = index.index_url()
    variables = {**NO_DEFAULT, place: url}
    if place == "pip.conf":
        variables["PIP_CONFIG_FILE"] = write(home(sw) / place, f"[global]\nindex_url = {url}\n")
    elif place == "uv.toml":
        write(home(sw) / ".config/uv/uv.toml", f'[[index]]\nurl = "{url}"\ndefault = true\n')
    flags = ["--gpu", "V100", "--no-vendor-indexes", "--dry-run", "--json"]
    assert sw("install", "torch", *flags, env=variables).versions["torch"] == "2.10.0"


def test_pips_extra_indexes_and_links(sw, index, wheels, tmp_path):
    index.add(make_wheel(wheels, "one", "1"), index="first")
    index.add(make_wheel(wheels, "two", "1"), index="second")
    make_wheel(tmp_path / "links", "three", "1")
    urls = f"\n    {index.index_url('first')}\n    {index.index_url('second')}"
    variables = {
        "PIP_CONFIG_FILE": write(tmp_path / "pip.conf", f"[install]\nextra-index-url ={urls}\n"),
        "PIP_FIND_LINKS": f"{tmp_path / 'absent'} {tmp_path / 'links'}",
    }
    sw("install", "one", "two", "three", env=variables)
    assert sw.installed() == {"one": "1", "two": "1", "three": "1"}


def test_an_outage_does_not_fall_through_to_another_index(sw, index, wheels):
    index.add(make_wheel(wheels, "private", "9"))
    index.fail("status", "/team/private/")
    sw("install", "private", "--extra-index-url", index.index_url("team"), status=2)


@pytest.mark.parametrize("place", ["url", "netrc", "named"])
def test_credentials_are_used_and_written_nowhere(sw, wheels, tmp_path, place):
    with IndexServer(login=("me", SECRET)) as private:
        publish_torch(private, wheels)
        url = private.index_url()
        variables = {"UV_DEFAULT_INDEX": url}
        sw.write("stackwright.toml", 'requires = ["torch"]\nvendor-indexes = false')
        refused = sw("sync", "--gpu", "V100", env=variables, status=2)
        assert "credentials" in refused.stderr
        if place == "url":
            variables["UV_DEFAULT_INDEX"] = url.replace("://", f"://me:{SECRET}@")
        elif place == "netrc":
            write(home(sw) / ".netrc", f"machine 127.0.0.1 login me password {SECRET}\n")
        else:
            variables["UV_DEFAULT_INDEX"] = f"team={url}"
            variables.update(UV_INDEX_TEAM_USERNAME="me", UV_INDEX_TEAM_PASSWORD=SECRET)
        done = sw("sync", "--gpu", "V100", "--no-check", env=variables)
    failed = sw("lock", "--upgrade", env=variables, status=2)
    assert sw.installed()["torch"] == "2.10.0"
    assert SECRET not in done.stderr + failed.stderr
    for file in [*sw.project.rglob("*"), *sw.cache.rglob("*")]:
        assert not file.is_file() or SECRET.encode() not in file.read_bytes(), file


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "PIP_CERT", "PIP_TRUSTED_HOST"])
def test_a_private_authority_has_to_be_named(sw, wheels, tmp_path, variable):
    with IndexServer(tls=tmp_path / "tls") as secure:
        secure.add(make_wheel(wheels, "one", "1"))
        variables = {"UV_DEFAULT_INDEX": secure.index_url()}
        sw("install", "one", env=variables, status=2)
        variables[variable] = "127.0.0.1" if variable == "PIP_TRUSTED_HOST" else secure.ca_file
        sw("install", "one", env=variables)
    assert sw.installed() == {"one": "1"}


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "PIP_PROXY"])
def test_a_proxy_carries_every_request(sw, index, wheels, variable):
    """The index server also answers as a proxy, here for a port on which nothing listens."""
    index.add(make_wheel(wheels, "one", "1"))
    with IndexServer() as closed:
        variables = {"UV_DEFAULT_INDEX": closed.index_url(), variable: index.url}
    sw("install", "one", env=variables)
    assert sw.installed() == {"one": "1"}


@pytest.mark.parametrize(
    "settings",
    [{"json": True}, {"metadata": False}, {"metadata": False, "ranges": False}, {"hashes": None}],
)
def test_every_kind_of_index_gives_the_same_choice(sw, index, wheels, settings):
    vars(index).update(settings)
    publish_torch(index, wheels)
    sw.write("stackwright.toml", 'requires = ["torch"]\nvendor-indexes = false')
    sw("lock", "--gpu", "V100")
    assert sw.locked()["torch"] == "2.10.0"
    assert all(each["wheels"][0]["hashes"]["sha256"] for each in sw.read_lock()["packages"])
