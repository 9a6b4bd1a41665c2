"""How a login or a token gets from where the user has it to the server, and nowhere else."""

import hashlib
import shutil
from urllib.parse import quote

import pytest
from support.index_server import IndexServer
from support.leaks import SECRET, leaks
from support.wheels import make_sdist, make_wheel

USER, PASSWORD = "me@corp.test", "SeCr/3t+Ab#9x=Q7: %z?"
BY_NAME = {"UV_INDEX_CORP_USERNAME": USER, "UV_INDEX_CORP_PASSWORD": PASSWORD}
TOKEN = "SeCr3tAb9xQ7zLm2"


@pytest.fixture
def private(wheels):
    with IndexServer(login=(USER, PASSWORD)) as server:
        server.add(make_wheel(wheels, "corp", "1"))
        yield server


def with_login(url: str, password: str = PASSWORD) -> str:
    return url.replace("://", f"://{quote(USER, safe='')}:{quote(password, safe='')}@")


def write_pyproject(sw, url: str, explicit: bool) -> None:
    tie = 'explicit = true\n[tool.uv.sources]\ncorp = { index = "corp" }' if explicit else ""
    sw.write(
        "svc/pyproject.toml",
        '[project]\nname = "p"\nversion = "1"\ndependencies = ["corp"]\n'
        f'[[tool.uv.index]]\nname = "corp"\nurl = "{url}"\n{tie}',
    )


@pytest.mark.parametrize("explicit", [False, True])
def test_init_writes_an_indexs_name_and_its_login_is_found_later(sw, private, explicit):
    write_pyproject(sw, private.index_url(), explicit)
    without = sw("init", "-r", "svc/pyproject.toml", "--dry-run").stdout
    results = [sw("init", "-r", "svc/pyproject.toml", env=BY_NAME)]
    assert (sw.project / "stackwright.toml").read_text() == without
    assert "warning" not in results[0].stderr
    shutil.rmtree(sw.project / "svc")
    results.append(sw("sync", env=BY_NAME))
    assert sw.installed() == {"corp": "1"}
    assert leaks([sw.project, sw.cache], results, "SeCr") == []


def test_a_colleague_logs_in_through_netrc(sw, private):
    private.login = ("me", SECRET)
    write_pyproject(sw, private.index_url(), explicit=False)
    sw("init", "-r", "svc/pyproject.toml", env=BY_NAME)
    sw.write("netrc", f"machine 127.0.0.1 login me password {SECRET}\n")
    sw("sync", env={"NETRC": sw.project / "netrc"})
    assert sw.installed() == {"corp": "1"}


@pytest.mark.parametrize(
    ("login", "values"),
    [
        ("${WHO}:${WORD}", {"WHO": USER, "WORD": PASSWORD}),
        ("${WHO}:${WORD}", {"WHO": quote(USER), "WORD": quote(PASSWORD, safe="")}),
        ("${BOTH}", {"BOTH": f"{USER}:{PASSWORD}"}),
    ],
)
@pytest.mark.parametrize("direct", [False, True])
def test_a_variable_in_a_login_is_encoded_once(sw, private, wheels, login, values, direct):
    url = private.file_url(next(wheels.glob("*.whl"))) if direct else private.index_url()
    url = url.replace("://", f"://{login}@")
    sw.write("r.txt", f"corp @ {url}" if direct else f"--extra-index-url {url}\ncorp")
    results = [sw("init", "-r", "r.txt", env=values), sw("sync", env=values)]
    assert sw.installed() == {"corp": "1"}
    assert leaks([sw.project], results, "SeCr") == []
    assert url in (sw.project / "stackwright.toml").read_text()


@pytest.mark.parametrize("login", ["me@corp.test:SeCr/3t#9@", "me:a SeCr/3t@", "me:SeCr/"])
def test_a_url_that_does_not_parse_is_shown_without_its_login(sw, login):
    url = f"http://{login}127.0.0.1:1/simple"
    for arguments in (["corp", "-i", url], [f"corp @ {url}/corp-1-py3-none-any.whl"]):
        errors = sw("install", *arguments, status=2).stderr
        assert "not a valid URL" in errors and "SeCr" not in errors


@pytest.mark.parametrize(
    "variable", ["PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", "PIP_INDEX_URL", "UV_INDEX_URL"]
)
@pytest.mark.parametrize("option", ["--extra-index-url", "--index-url"])
def test_a_bare_url_gets_the_login_that_a_setting_has(sw, private, variable, option):
    sw.write("r.txt", f"{option} {private.index_url()}/\ncorp")
    settings = {variable: with_login(private.index_url())}
    if variable == "UV_INDEX_URL":
        settings["UV_DEFAULT_INDEX"] = None
    sw("install", "-r", "r.txt", env=settings)
    assert sw.installed() == {"corp": "1"}


def test_a_login_serves_the_other_indexes_and_links_of_its_origin(sw, private, wheels):
    private.add(make_wheel(wheels, "second", "1"), index="other")
    private.add(make_wheel(wheels, "linked", "1"), index="links")
    places = ["--extra-index-url", private.index_url("other")]
    places += ["-f", private.index_url("links") + "/linked/"]
    settings = {"PIP_EXTRA_INDEX_URL": with_login(private.index_url())}
    sw("install", "second", "linked", *places, env=settings)
    assert sw.installed() == {"second": "1", "linked": "1"}


def test_an_outranked_login_does_not_replace_the_one_that_is_given(sw, private):
    stale = {"UV_DEFAULT_INDEX": with_login(private.index_url(), "expired")}
    sw("install", "corp", "-i", with_login(private.index_url()), env=stale)
    assert sw.installed() == {"corp": "1"}


@pytest.mark.parametrize(
    ("word", "make"), [("t", make_wheel), ("priv", make_sdist), ("token", make_wheel)]
)
def test_a_token_that_is_typed_into_a_direct_url_is_masked(sw, index, wheels, word, make):
    file = make(wheels, "corp", "1")
    index.add(file, index=f"{word}/{TOKEN}")
    requirement = f"corp @ {index.file_url(file, f'{word}/{TOKEN}')}"
    results = [sw("install", requirement, "--env", "first"), sw("init", requirement)]
    assert "set CORP_TOKEN" in results[1].stderr
    assert "needs the variable CORP_TOKEN" in sw("sync", status=2).stderr
    results.append(sw("sync", env={"CORP_TOKEN": TOKEN}))
    assert sw.installed() == {"corp": "1"}
    assert leaks([sw.project], results, TOKEN) == []

    # Typed into the manifest by hand, it serves from there.
    sw.write("stackwright.toml", f'requires = ["{requirement}"]')
    results = [sw("lock")]
    # Released locks have the digest of the URL with its token, and have to stay valid.
    digest = hashlib.sha256(f"{requirement}\nvendor-indexes true".encode()).hexdigest()
    assert digest in (sw.project / "pylock.toml").read_text()
    shutil.rmtree(sw.cache)
    results.append(sw("sync", "--locked", "--env", "second"))
    (sw.project / "stackwright.toml").unlink()
    assert leaks([sw.project], results, TOKEN) == []


def test_a_released_lock_with_a_token_stays_valid_and_can_be_upgraded(sw, index, wheels):
    file = make_wheel(wheels, "corp", "1")
    index.add(file, index=f"t/{TOKEN}")
    url = index.file_url(file, f"t/{TOKEN}")
    sw.write("stackwright.toml", f'requires = ["corp @ {url}"]')
    sw("lock")
    lock = sw.project / "pylock.toml"
    lock.write_text(lock.read_text().split("\n# stackwright checksum")[0].replace("****", TOKEN))
    sw("sync", "--locked")
    sw("lock", "--upgrade")
    assert TOKEN not in lock.read_text()


@pytest.mark.parametrize("folder", ["t/transformers", "3f9a1c07be52d864a0c1"])
def test_a_name_or_a_hash_in_a_direct_url_is_no_token(sw, folder):
    requirement = f"transformers @ https://host.test/{folder}/transformers-1.tar.gz"
    assert sw("init", requirement, "--json").json["requires"] == [requirement]


def test_init_says_what_it_leaves_out_of_a_direct_url(sw):
    url = "host.test/corp-1-py3-none-any.whl"
    done = sw("init", f"corp @ https://me:{SECRET}@{url}?token={TOKEN}&sig=abc")
    assert "put them in netrc" in done.stderr and "set CORP_TOKEN and CORP_TOKEN_2" in done.stderr
    kept = f"corp @ https://{url}?token=${{CORP_TOKEN}}&sig=${{CORP_TOKEN_2}}"
    assert kept in (sw.project / "stackwright.toml").read_text()


@pytest.mark.parametrize("url", ["****@{host}/{file}", "{host}/{file}?token=****"])
def test_a_mask_in_a_manifest_is_named_as_the_cause(sw, index, url):
    url = url.format(host=f"127.0.0.1:{index.port}", file="corp-1-py3-none-any.whl")
    sw.write("stackwright.toml", f'requires = ["corp @ http://{url}"]')
    assert "where a secret was removed" in sw("sync", status=2).stderr
