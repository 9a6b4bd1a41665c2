"""The team cache, in a folder and in a real registry. A "machine" is a project and a cache."""

import hashlib
import itertools
import json
import shutil
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.building import (
    compiled,
    counting_compiler,
    package,
    states,
    take_compiled_files,
    value_of,
    write_extension,
    write_library,
    write_manifest,
    write_program,
)
from support.index_server import IndexServer
from support.program import Program, snapshot
from support.registry import PASSWORD, USER, Registry, encoded_login
from support.sabotage import rewrite_unseen
from support.slurm import free_port
from support.team import colleague
from support.token_front import REFRESH_TOKEN, TokenFront
from support.wheels import make_wheel, noise, sha256_of

CHUNK = 16 << 20


@dataclass
class Team:
    location: str
    folder: Path
    registry: Registry | None = None

    def tags(self) -> list[str]:
        if self.registry:
            return self.registry.tags("team/cache")
        return sorted(entry.name for entry in self.folder.glob("entries/*"))

    def product(self) -> str:
        """The tag of the one build's product, beside which lies the list of what it read."""
        product, reads = sorted(self.tags())
        assert (product.split("-")[1], reads.split("-")[1]) == ("products", "reads")
        return product

    def blobs(self, tag: str) -> list[Path]:
        """The index, and then the chunks."""
        if self.registry:
            layers = json.loads(self.registry.get(f"team/cache/manifests/{tag}"))["layers"]
            return [self.registry.blob_file(layer["digest"]) for layer in layers]
        layers = json.loads((self.folder / "entries" / tag).read_text())["layers"]
        hashes = [layer["digest"].removeprefix("sha256:") for layer in layers]
        return [self.folder / "blobs" / each[:2] / each for each in hashes]


@pytest.fixture
def folder(sw, tmp_path):
    (tmp_path / "team").mkdir()
    sw.variables["STACKWRIGHT_TEAM_CACHE"] = str(tmp_path / "team")
    return Team(str(tmp_path / "team"), tmp_path / "team")


@pytest.fixture
def registry(sw, tmp_path):
    with Registry(tmp_path / "registry") as server:
        location = sw.variables["STACKWRIGHT_TEAM_CACHE"] = f"oci://{server.host}/team/cache"
        yield Team(location, server.folder / "data", server)


@pytest.fixture(params=["folder", "registry"])
def team(request) -> Team:
    return request.getfixturevalue(request.param)


def one_library(sw: Program) -> None:
    write_library(sw.project / "base", "7", driver="make")
    write_manifest(sw, package("base"))


def one_wheel(sw: Program, index, wheels, **options) -> str:
    """Returns the tag of its unpacked form."""
    wheel = make_wheel(wheels, "app", "1", **options)
    index.add(wheel)
    write_manifest(sw, 'requires = ["app"]')
    sw("lock")
    return "v1-wheels-" + sha256_of(wheel)


def archive_tag(tag: str) -> str:
    return tag.replace("-wheels-", "-archives-")


def overwrite(file: Path, content: bytes) -> None:
    file.chmod(0o644)
    file.write_bytes(content)


def flip_a_byte(file: Path) -> None:
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    overwrite(file, bytes(content))


def test_with_an_empty_local_cache_nothing_is_compiled_or_downloaded(
    sw, team, index, wheels, tmp_path
):
    index.add(make_wheel(wheels, "app", "1"))
    write_library(sw.project / "base", "7")
    write_library(sw.project / "top", "1", ["base"], driver="make")
    write_extension(sw.project / "ops", value="5")
    tables = package("base"), package("top", depends=["base"]), package("ops")
    write_manifest(sw, 'requires = ["app", "ops"]', *tables)
    sw.variables.update(counting_compiler(tmp_path / "compiler"))
    sw("sync", "--push-cache")
    assert take_compiled_files(tmp_path / "compiler") == ["base.c", "ext.cpp", "top.c"]

    other = colleague(sw)
    assert set(states(other("build", "--dry-run", "--json")).values()) == {"cached"}
    index.requests.clear()
    result = other("sync", "--locked")
    assert "warning" not in result.stderr and "Took 1 wheel from the team cache" in result.stderr
    assert index.requests == []
    assert other.python("import app, ops; print(ops.value)") == "5"
    assert value_of(other, other.venv, "top") == 8

    # The backend is not run for its metadata either.
    third = colleague(sw, "third")
    (third.project / "pylock.toml").unlink()
    assert "Took the metadata of ops" in third("lock").stderr
    assert take_compiled_files(tmp_path / "compiler") == []


def test_it_is_read_only_unless_pushing_is_asked_for(sw, team, index, wheels):
    index.add(make_wheel(wheels, "app", "1"))
    write_library(sw.project / "base", driver="make")
    write_manifest(sw, 'requires = ["app"]', package("base"))
    sw("sync", env={"STACKWRIGHT_PUSH_CACHE": "0"})
    sw("build", "--push-cache", "--dry-run")
    sw("fetch", "--team-cache", "none", env={"STACKWRIGHT_PUSH_CACHE": "1"})
    assert not any(path.is_file() for path in team.folder.rglob("*"))

    sw("fetch", "--push-results")
    assert [tag.split("-")[1] for tag in team.tags()] == ["products", "reads"]
    sw("fetch", env={"STACKWRIGHT_PUSH_CACHE": "1"})
    assert [tag.split("-")[1] for tag in team.tags()] == ["archives", "products", "reads", "wheels"]
    before = snapshot(team.folder)
    assert "Pushed" not in sw("fetch", "--push-cache").stderr
    assert snapshot(team.folder) == before


def test_files_that_cross_chunks_arrive_whole(sw, team, index, wheels):
    block = noise(100_003)
    members = {
        "Big/a_fills_a_chunk": b"a" * CHUNK,
        "Big/b_empty": b"",
        "Big/c_crosses": (block * 200)[: CHUNK + 12345],
        "Big/d é program": b"#!/bin/sh\n",
        "Big/e_empty": b"",
    }
    tag = one_wheel(sw, index, wheels, files=members, executable=["Big/d é program"])
    sw("sync", "--push-cache")
    assert len(team.blobs(tag)) == 4
    assert subprocess.check_output(["zstd", "-dc", team.blobs(tag)[1]]) == b"a" * CHUNK

    other = colleague(sw)
    assert "Took 1 wheel" in other("sync", "--trust-team-wheels").stderr
    (ours,), (theirs,) = (each.venv.glob("lib/*/site-packages") for each in (sw, other))
    for name, content in members.items():
        assert (theirs / name).read_bytes() == content
        assert (theirs / name).stat().st_mode == (ours / name).stat().st_mode
    record = "app-1.dist-info/RECORD"
    assert (theirs / record).read_text() == (ours / record).read_text()


def test_two_machines_that_push_one_key_at_once_leave_a_valid_entry(sw, team, tmp_path):
    # Each build makes other bytes, and neither ends before the other has begun.
    meeting = tmp_path / "meeting"
    meeting.mkdir()
    script = (
        f"mkdir -p $1/share; head -c 20000000 /dev/urandom > $1/share/data; "
        f"cd $1/share; sha256sum data > sum; touch {meeting}/$$; "
        f"while [ $(ls {meeting} | wc -l) -lt 2 ]; do sleep 0.01; done"
    )
    write_program(sw.project / "data/make", script)
    sw.write("data/Makefile", "all:\ninstall:\n\t./make $(PREFIX)\n")
    write_manifest(sw, package("data"))
    pushers = [each.start("build", "--push-cache") for each in (sw, colleague(sw))]
    for pusher in pushers:
        errors = pusher.communicate()[1]
        assert pusher.returncode == 0 and "Built data" in errors and "warning" not in errors
    assert team.product()

    third = colleague(sw, "third")
    assert compiled(third, "--prefix", "out") == []
    third.tool("sha256sum", "--check", "sum", cwd=third.project / "out/share")


@pytest.mark.parametrize("part", [0, 1], ids=["index", "chunk"])
def test_a_corrupt_build_costs_a_warning_and_a_build_and_a_push_mends_it(sw, team, part):
    one_library(sw)
    sw("build", "--push-cache")
    flip_a_byte(team.blobs(team.product())[part])
    result = colleague(sw)("build", "--json", "--push-cache")
    assert result.stderr.count("warning") == 1 and "does not match" in result.stderr
    assert states(result) == {"base": "built"}

    third = colleague(sw, "third")
    assert compiled(third, "--prefix", "out") == []
    assert value_of(third, third.project / "out", "base") == 7


@pytest.mark.parametrize("damage", ["chunk lost", "chunk cut", "manifest", "other wheel"])
@pytest.mark.parametrize("form", ["archives", "wheels"])
def test_a_damaged_wheel_comes_from_elsewhere(sw, folder, index, wheels, damage, form):
    tag = one_wheel(sw, index, wheels).replace("wheels", form)
    sw.variables["STACKWRIGHT_TRUST_TEAM_WHEELS"] = str(form == "wheels")
    sw("sync", "--push-cache")
    entry, chunk = folder.folder / "entries" / tag, folder.blobs(tag)[1]
    if damage == "chunk lost":
        chunk.unlink()
    elif damage == "chunk cut":
        overwrite(chunk, chunk.read_bytes()[:-9])
    elif damage == "manifest":
        overwrite(entry, b'{"layers": [')
    else:
        index.add(make_wheel(wheels, "app", "2"))
        sw("install", "app==2", "--push-cache", "--env", sw.project.parent / "second")
        (newer,) = {each for each in folder.tags() if form in each} - {tag}
        overwrite(entry, (folder.folder / "entries" / newer).read_bytes())
    other = colleague(sw)
    errors = other("sync", "--locked").stderr
    assert errors.count("warning") == 1 and "cannot use the team cache's entry for app-1" in errors
    assert other.installed() == {"app": "1"}

    assert "Pushed 1 wheel" in other("fetch", "--push-cache").stderr
    assert "Pushed" not in other("fetch", "--push-cache").stderr
    assert "Took 1 wheel" in colleague(sw, "third")("sync", "--locked").stderr


def test_a_push_does_not_build_on_a_damaged_chunk(sw, folder, index, wheels):
    tag = archive_tag(one_wheel(sw, index, wheels))
    sw("sync", "--push-cache")
    chunk = folder.blobs(tag)[1]
    overwrite(chunk, chunk.read_bytes()[::-1])
    (folder.folder / "entries" / tag).unlink()
    sw("fetch", "--push-cache")
    assert "Took 1 wheel" in colleague(sw)("sync", "--locked").stderr


@pytest.mark.parametrize("kind", ["climbs", "absolute", "through a link"])
def test_an_entry_cannot_write_outside_its_folder(sw, folder, tmp_path, kind):
    one_library(sw)
    sw("build", "--push-cache")
    tag = folder.product()
    head = subprocess.check_output(["zstd", "-dc", folder.blobs(tag)[0]]).split(b"\n")[0]
    outside = tmp_path / "outside"
    outside.mkdir()
    files = {
        "climbs": [("../" * 20 + f"{outside}/x"[1:], "", "f")],
        "absolute": [(f"{outside}/x", "", "f")],
        "through a link": [("a", str(outside), "l"), ("a/x", "", "f")],
    }[kind]
    listing = f"stackwright tree 1 {len(files)}\0"
    listing += "".join(f"{path}\0{content}\0{letter} 0 0 0\0" for path, content, letter in files)
    (tmp_path / "index").write_bytes(head + b"\n" + listing.encode())
    blob = subprocess.check_output(["zstd", "-c", tmp_path / "index"])
    digest = hashlib.sha256(blob).hexdigest()
    (folder.folder / "blobs" / digest[:2]).mkdir(exist_ok=True)
    (folder.folder / "blobs" / digest[:2] / digest).write_bytes(blob)
    layers = [{"digest": f"sha256:{digest}", "size": len(blob)}]
    overwrite(folder.folder / "entries" / tag, json.dumps({"layers": layers}).encode())
    result = colleague(sw)("build", "--json")
    assert "cannot use the team cache's entry" in result.stderr
    assert states(result) == {"base": "built"} and list(outside.iterdir()) == []


def test_a_file_that_was_edited_in_the_local_cache_is_not_pushed(sw, folder, index, wheels):
    tag = one_wheel(sw, index, wheels, files={"app.py": "right"})
    sw("sync")
    shutil.rmtree(sw.venv)
    (file,) = sw.cache.glob("store-*/wheels/*/files/app.py")
    rewrite_unseen(file, b"wrong")
    assert "app.py has changed" in sw("fetch", "--push-cache", status=2).stderr
    assert folder.tags() == [archive_tag(tag)]


@pytest.mark.parametrize("place", ["registry", "folder"])
def test_an_unreachable_cache_costs_one_warning(sw, index, wheels, tmp_path, place):
    index.add(*(make_wheel(wheels, name, "1") for name in "abc"))
    write_library(sw.project / "base", "7", driver="make")
    write_manifest(sw, 'requires = ["a", "b", "c"]', package("base"))
    location = f"oci://127.0.0.1:{free_port()}/a" if place == "registry" else tmp_path / "nfs/cache"
    errors = sw("sync", "--team-cache", location).stderr
    assert errors.count("warning") == 1 and "continuing without the team cache" in errors
    assert value_of(sw, sw.venv, "base") == 7 and not (tmp_path / "nfs").exists()


def test_offline_reads_a_folder_and_leaves_a_registry_alone(sw, team, index, wheels):
    one_wheel(sw, index, wheels)
    sw("sync", "--push-cache")
    colleague(sw)("sync", "--offline", status=2 if team.registry else 0)


def test_a_folder_passes_its_own_rights_on_whatever_the_umask(sw, folder):
    one_library(sw)
    folder.folder.chmod(0o2770)
    sw("build", "--push-cache", umask=0o077)
    modes = {
        (path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in folder.folder.rglob("*")
    }
    assert modes == {(True, 0o2770), (False, 0o440)}


def test_docker_logins_open_a_registry_and_are_never_shown(sw, index, wheels, tmp_path):
    tag = one_wheel(sw, index, wheels)
    with Registry(tmp_path / "registry", password=True) as server:
        sw.variables["STACKWRIGHT_TEAM_CACHE"] = f"oci://{server.host}/team/cache"
        said = sw("fetch", "--push-cache", status=2).stderr
        assert f"docker login {server.host}" in said
        said += sw(
            "fetch", "--push-cache", env=server.docker_config(tmp_path / "d", "wrong"), status=2
        ).stderr
        assert said.count("401") == 2 and server.tags("team/cache") == []
        said += sw("fetch", "--push-cache", env=server.docker_config(tmp_path / "d")).stderr
        assert server.tags("team/cache") == [archive_tag(tag), tag]

        answer = json.dumps({"Username": USER, "Secret": PASSWORD})
        helper = f'[ "$1 $(cat)" = "get {server.host}" ] && echo \'{answer}\''
        write_program(tmp_path / "bin/docker-credential-vault", helper)
        sw.variables["PATH"] += f":{tmp_path}/bin"
        typed = {f"https://{server.host}/v2/": {"auth": encoded_login(PASSWORD + "\n")}}
        configs = [
            {"credHelpers": {server.host: "vault"}},
            {"credsStore": "vault"},
            {"auths": typed},
        ]
        file = Path(sw.variables["HOME"]) / ".docker/config.json"
        file.parent.mkdir()
        for number, config in enumerate(configs):
            file.write_text(json.dumps(config, indent=1), encoding="utf-8-sig", newline="\r\n")
            errors = colleague(sw, f"machine{number}")("fetch").stderr
            assert "Took 1 wheel" in errors
            said += errors
        file.write_text(f'{{"auths": "{PASSWORD}')
        said += colleague(sw)("fetch").stderr
    assert "config.json is not a JSON object" in said
    assert PASSWORD not in said and encoded_login(PASSWORD) not in said


def test_a_certificate_is_checked_unless_its_host_is_marked(sw, index, wheels, tmp_path):
    one_wheel(sw, index, wheels)
    keys = tmp_path / "keys"
    with IndexServer(tls=keys) as issuer, Registry(tmp_path / "registry", tls=keys) as server:
        sw.variables["STACKWRIGHT_TEAM_CACHE"] = f"oci://{server.host}/team/cache"
        assert "SSL_CERT_FILE" in sw("fetch", "--push-cache", status=2).stderr
        assert (
            "Pushed 1" in sw("fetch", "--push-cache", env={"SSL_CERT_FILE": issuer.ca_file}).stderr
        )
        marked = {"STACKWRIGHT_INSECURE_REGISTRIES": server.host}
        assert "Took 1" in colleague(sw)("fetch", env=marked).stderr


def test_tokens_are_renewed_and_do_not_follow_a_redirect(sw, registry, index, wheels, tmp_path):
    one_wheel(sw, index, wheels)
    with TokenFront(registry.registry) as front:
        sw.variables["STACKWRIGHT_TEAM_CACHE"] = f"oci://{front.host}/team/cache"
        sw.variables["DOCKER_CONFIG"] = str(tmp_path)
        config = tmp_path / "config.json"
        config.write_text(json.dumps({"auths": {front.host: {"auth": encoded_login(PASSWORD)}}}))
        assert "Pushed 1 wheel" in sw("fetch", "--push-cache").stderr
        assert len(front.tokens) > 1

        front.tokens.clear()
        config.write_text(json.dumps({"auths": {front.host: {"identitytoken": REFRESH_TOKEN}}}))
        # Plain HTTP to loopback must not pass through a proxy.
        proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}"}
        assert "Took 1 wheel" in colleague(sw)("fetch", env=proxy).stderr
    assert {scope for scope, _ in front.tokens.values()} == {"repository:team/cache:pull"}
    assert len(front.storage_requests) == 2
    assert not any("Authorization" in headers for headers in front.storage_requests)


def test_a_kill_at_each_step_of_a_push_leaves_no_entry_or_a_whole_one(
    sw, registry, index, wheels, tmp_path
):
    one_wheel(sw, index, wheels)
    other = colleague(sw)
    with TokenFront(registry.registry) as front:
        config = {"auths": {front.host: {"auth": encoded_login(PASSWORD)}}}
        (tmp_path / "config.json").write_text(json.dumps(config))
        pushers, writes = [], []

        def kill_at_the_step(method: str) -> None:
            if method in ("POST", "PUT"):
                writes.append(method)
                if len(writes) == len(pushers):
                    pushers[-1].kill()
                    pushers[-1].wait()

        front.on_forwarded = kill_at_the_step
        taken = []
        for step in itertools.count(1):
            writes.clear()
            through = ("--team-cache", f"oci://{front.host}/team/step{step}", "--push-cache")
            pushers.append(sw.start("fetch", *through, env={"DOCKER_CONFIG": tmp_path}))
            pushers[-1].communicate()
            if pushers[-1].returncode == 0:
                break
            direct = ("--team-cache", f"oci://{registry.registry.host}/team/step{step}")
            shutil.rmtree(other.cache, ignore_errors=True)
            said = other("fetch", *direct).stderr
            taken.append("Took 1 wheel" in said)
            assert "warning" not in said + sw("fetch", *direct, "--push-cache").stderr
            shutil.rmtree(other.cache)
            assert "Took 1 wheel" in other("fetch", *direct).stderr
    assert taken == sorted(taken) and taken[-1] and taken.count(False) > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--push-cache"], "no team cache to push to"),
        (["--team-cache", "https://127.0.0.1:1/a"], "oci://HOST/REPOSITORY"),
        (["--team-cache", "oci://127.0.0.1:1/a:v1"], "has a tag"),
        (["--team-cache", "oci://registry/cache", "--offline"], "both a host and a repository"),
        (["--team-cache", "oci://me:hidden@127.0.0.1:1/a"], "docker login"),
        (["--executor", "slurm"], "through a team cache"),
        (["--executor", "pbs"], "local or slurm"),
    ],
)
def test_bad_settings_are_refused(sw, arguments, cause):
    write_manifest(sw, "")
    errors = sw("build", *arguments, status=2).stderr
    assert cause in errors and "hidden" not in errors


def test_one_push_replaces_a_build_whose_entries_are_all_damaged(sw, team):
    one_library(sw)
    sw("build", "--push-cache")
    for blob in {blob for tag in team.tags() for blob in team.blobs(tag)}:
        flip_a_byte(blob)
    assert states(colleague(sw)("build", "--json", "--push-cache")) == {"base": "built"}
    assert compiled(colleague(sw, "third")) == []
