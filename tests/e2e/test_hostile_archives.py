"""Hostile archives, given to each command that unpacks one. All aim at the folder `outside`."""

import gzip
import hashlib
import io
import json
import os
import sys
import tarfile

import pytest
from support import images
from support.building import package, write_library, write_manifest
from support.hostile import (
    END_OF_TAR,
    GIB,
    entry,
    hard_link,
    members_of,
    pax_header,
    symlink,
    with_stated_size,
    zip_of,
)
from support.installing import contents, site_packages, write_lock
from support.program import snapshot
from support.team import colleague, listing_of, replace_team_entry
from support.wheels import make_project, make_wheel, sha256_of

TOP = "stackwright-bundle"
# The one file that every reader of tar archives wants.
FILE = f"{TOP}/bundle.json/layer.tar"


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "mine").write_text("mine")
    before = snapshot(folder)
    yield folder
    assert snapshot(folder) == before and (folder / "mine").stat().st_nlink == 1


def climb_to(path) -> str:
    return "../" * 40 + str(path).lstrip("/")


def hostile_tars(outside) -> dict[str, tuple[bytes, str]]:
    """Each with the cause that it is refused for."""
    door = f"{TOP}/bundle.json/door.tar"
    return {
        "climbs": (entry(climb_to(outside / "new")), "escapes"),
        "absolute": (entry(str(outside / "new")), "escapes"),
        "climbs by its PAX name": (
            entry(FILE, pax_headers={"path": climb_to(outside / "new")}),
            "escapes",
        ),
        "writes through a link": (symlink(door, outside) + entry(f"{door}/new.tar"), "escapes"),
        "writes over a link": (symlink(FILE, outside / "mine") + entry(FILE, b"x"), "escapes"),
        "a chain of links": (symlink(door, "..") + symlink(FILE, "door.tar/../.."), "escapes"),
        "a link out of the top folder": (symlink(door, "../.."), "escapes"),
        "a loop of links": (symlink(door, "door.tar"), "escapes"),
        "a file below a link": (symlink(door, ".") + entry(f"{door}/new.tar"), "as a link and"),
        "a hard link": (hard_link(FILE, outside / "mine"), "escapes"),
        "a hard link through a link": (
            symlink(door, outside) + hard_link(FILE, f"{door}/mine"),
            "was not unpacked",
        ),
        "a file twice": (entry(FILE, b"1") + entry(FILE, b"2"), "twice"),
        "a link twice": (symlink(door, "a") + symlink(door, "b"), "twice"),
        "a file as a folder": (entry(FILE) + entry(f"{FILE}/a/b.tar"), "as a folder"),
        "a pipe": (entry(FILE, kind=tarfile.FIFOTYPE), "a pipe"),
        "too deep": (entry(f"{TOP}/" + "a/" * 200 + "b"), "too long or deep"),
        "a long link": (symlink(door, "a/" * 100_000), "longer than 4096"),
        "a broken PAX header": (pax_header(b"99 size=0\n") + entry(FILE), "pax"),
        "a broken header": (entry(FILE) + b"x" * 512 + entry(door), "Damaged"),
        "a bomb": (entry(FILE, size=17 * GIB), "grows past 16.0 GiB"),
        "a bomb that nobody wants": (entry(f"{TOP}/big.a", size=17 * GIB), "grows past 16.0 GiB"),
        "a bomb of hard links": (
            entry(FILE, bytes(8 << 20))
            + b"".join(hard_link(f"{FILE}{n}.tar", FILE) for n in range(2100)),
            "grows past 16.0 GiB",
        ),
    }


def hostile_zips(sound, outside) -> dict[str, tuple[bytes, str]]:
    def adding(*members, links=()):
        return zip_of([*sound, *members], links)

    victim = adding(("top/victim", b"content"))
    bombs = adding(*((f"top/bomb{number}", b"") for number in range(5)))
    return {
        "climbs": (adding((climb_to(outside / "new"), b"")), "points outside its folder"),
        "absolute": (adding((str(outside / "new"), b"")), "is absolute"),
        "writes through a link": (
            adding(("top/door", str(outside)), ("top/door/new", b""), links=["top/door"]),
            "both a file and a folder",
        ),
        "twice": (adding(("top/a", b"1"), ("top/./a", b"2")), "appears twice"),
        "two names": (victim.replace(b"top/victim", b"top/vandal", 1), "disagrees"),
        "other content": (victim.replace(b"content", b"CONTENT"), "CRC"),
        "larger than it says": (with_stated_size(victim, "top/victim", 1), "is larger than"),
        "two archives": (victim + victim, "not where"),
        "too deep": (adding(("a/" * 200 + "b", b"")), "nested too deeply"),
        "a bomb": (with_stated_size(bombs, "top/bomb", 4 * GIB - 2), "would unpack to more than"),
    }


def unpack_as(sw, use: str, file):
    if use == "source":
        write_manifest(sw, package("lib", source=f'path = "{file.name}"'))
    arguments = {
        "source": ["build", "--prefix", "out"],
        "sdk": ["install", f"tensorrt-sdk @ {file.name}", "--prefix", "out"],
        "bundle": ["sync", file.name],
        "image": ["check", file.name],
    }[use]
    return sw(*arguments, status=None)


def leftovers(sw) -> list[str]:
    names = ("layer.tar", "door.tar", "victim", "new", "new.tar")
    return [str(path) for path in sw.cache.parent.rglob("*") if path.name in names]


@pytest.mark.parametrize("use", ["source", "sdk", "bundle", "image"])
def test_a_hostile_tar_archive_is_refused(sw, outside, use):
    file = sw.project / "bad-8.0.3.4.tar.gz"
    for case, (entries, cause) in hostile_tars(outside).items():
        file.write_bytes(gzip.compress(entries + END_OF_TAR, 1))
        result = unpack_as(sw, use, file)
        assert result.status == 2 and f"cannot unpack {file.name}" in result.stderr, case
        assert cause in result.stderr and leftovers(sw) == [], case
    assert set(os.listdir(sw.project)) <= {file.name, "stackwright.toml"}


def test_a_hostile_zip_archive_is_refused_as_a_source(sw, outside):
    file = sw.project / "bad.zip"
    cases = hostile_zips([], outside)
    cases["a link"] = (zip_of([("top/door", str(outside))], ["top/door"]), "escapes")
    cases["backslashes"] = (zip_of([(climb_to(outside / "new").replace("/", "\\"), "")]), "")
    for case, (archive, cause) in cases.items():
        file.write_bytes(archive)
        result = unpack_as(sw, "source", file)
        assert result.status == 2 and "cannot unpack bad.zip" in result.stderr, case
        assert cause in result.stderr and leftovers(sw) == [], case


def test_a_zip_source_keeps_its_links_and_folders_and_may_come_from_windows(sw, tmp_path):
    folder = write_library(tmp_path / "lib", "7", driver="make")
    members = [(f"top\\{each.name}", each.read_bytes()) for each in folder.iterdir()]
    members += [("top/empty/", b""), ("top/link", "Makefile")]
    (sw.project / "lib.zip").write_bytes(zip_of(members, ["top/link"]))
    assert unpack_as(sw, "source", sw.project / "lib.zip").status == 0
    [link] = sw.cache.glob("builds-*/sources/*/files/link")
    assert os.readlink(link) == "Makefile" and link.with_name("empty").is_dir()


def test_where_pax_and_ustar_disagree_we_unpack_what_python_does(sw, tmp_path):
    project = make_project(tmp_path / "tree", "app", "1")
    files = [each for each in project.rglob("*") if each.is_file()]
    entries = [entry(f"app-1/{each.relative_to(project)}", each.read_bytes()) for each in files]
    smuggled = entry("app-1/src/app/smuggled.py")
    entries += [
        pax_header(b"12 size=512\n") + entry("app-1/src/app/carrier", smuggled, size=0),
        entry("app-1/src/app/ustar.py", pax_headers={"path": "app-1/src/app/pax.py"}),
    ]
    sdist = sw.project / "app-1.tar.gz"
    sdist.write_bytes(gzip.compress(b"".join(entries) + END_OF_TAR))
    with tarfile.open(sdist) as archive:
        expected = {name.split("/")[-1] for name in archive.getnames() if "/src/" in name}
    sw("install", sdist)
    installed = set(os.listdir(site_packages(sw.venv) / "app"))
    assert installed == expected == {"__init__.py", "carrier", "pax.py"}


def hostile_wheels(sound, outside) -> dict[str, tuple[bytes, str]]:
    def script(name, target="a:b"):
        text = f"[console_scripts]\n{name} = {target}"
        return zip_of([*sound, ("evil-2.dist-info/entry_points.txt", text)])

    def data(*paths):
        return zip_of([*sound, *((f"evil-2.data/{path}", "x") for path in paths)])

    return hostile_zips(sound, outside) | {
        "a script that climbs": (script(climb_to(outside / "new")), "points outside its folder"),
        "an absolute script": (script(outside / "new"), "is absolute"),
        "a script with code": (script("tool", "os; print(1):b"), "not MODULE:FUNCTION"),
        "a script named python": (script("python"), "bin/python"),
        "endless scripts": (script("a=a:b\n" * 100_001), "more than 100000 lines"),
        "data that climbs": (
            data(f"data/{climb_to(outside / 'new')}"),
            "points outside its folder",
        ),
        "data over the venv": (data("data/pyvenv.cfg"), "pyvenv.cfg"),
        "data over our own": (data("data/.stackwright/journal.placing"), "would write"),
        "data as file and folder": (data("purelib/a", "platlib/a/b"), "site-packages/a"),
    }


def test_a_hostile_wheel_is_refused_and_the_environment_stays(sw, index, wheels, outside):
    sw("sync", write_lock(sw, index, make_wheel(wheels, "evil", "1")))
    before = contents(sw.venv)
    wheel = make_wheel(wheels, "evil", "2")
    for case, (archive, cause) in hostile_wheels(members_of(wheel), outside).items():
        wheel.write_bytes(archive)
        lock = sw.write("pylock.toml", lock_of(wheel))
        result = sw("sync", lock, status=None)
        assert result.status in (1, 2) and cause in result.stderr, (case, result.stderr)
        assert "bug" not in result.stderr and contents(sw.venv) == before, case


def lock_of(wheel) -> str:
    """By its path, since the tests' index cannot read all of these."""
    digest = sha256_of(wheel)
    return (
        'lock-version = "1.0"\n[[packages]]\nname = "evil"\n'
        f'wheels = [{{ path = "{wheel}", hashes = {{ sha256 = "{digest}" }} }}]\n'
    )


def test_check_fails_a_hostile_wheel(sw, wheels, outside):
    wheel = make_wheel(wheels, "evil", "2")
    for case, (archive, cause) in hostile_zips(members_of(wheel), outside).items():
        wheel.write_bytes(archive)
        result = sw("check", wheel, status=None)
        assert result.status == 1 and cause in result.stdout, (case, result.stdout)


def test_a_wheels_record_and_links_reach_nothing_when_it_comes_or_goes(sw, index, wheels, outside):
    sw("sync", write_lock(sw, index))
    (sw.venv / "notes").write_text("mine")
    rows = [climb_to(outside / "mine"), outside / "mine", "evil/door/mine", "../../../notes"]
    record = "".join(f"{row},,\n" for row in rows)
    wheel = make_wheel(wheels, "evil", "2", files={"evil-2.dist-info/RECORD": record})
    wheel.write_bytes(zip_of([*members_of(wheel), ("evil/door", str(outside))], ["evil/door"]))
    sw("sync", write_lock(sw, index, wheel))
    assert not (site_packages(sw.venv) / "evil/door").is_symlink()
    sw("sync", write_lock(sw, index))
    assert sw.installed() == {} and (sw.venv / "notes").read_text() == "mine"


def test_a_hostile_layer_is_refused(sw, tmp_path):
    deep = "/".join(["a"] * 1900)
    cases = {
        "grows past 16.0 GiB": [entry("models/weights", size=17 * GIB)],
        "longer than 4096": [symlink("a", "a/" * 100_000)],
        "pax": [pax_header(b"99 size=0\n") + entry("a")],
        "256.0 MiB of names": [b"".join(entry(f"{number}/{deep}") for number in range(80))],
        "more than 500 layers": [b""] * 501,
    }
    for number, (cause, layers) in enumerate(cases.items()):
        image = images.write_layout(tmp_path / str(number), *(each + END_OF_TAR for each in layers))
        assert cause in sw("check", image, status=2).stderr


def test_a_layers_hard_links_and_whiteouts_stay_inside_the_image(sw, tmp_path, outside):
    entries = [
        hard_link("twin", outside / "mine") + entry("twin", b"changed"),
        symlink("door", outside) + entry("door/.wh.mine") + entry("door/.wh..wh..opq"),
        entry(climb_to(outside / ".wh.mine")) + symlink("loop", "loop") + entry("loop/a"),
    ]
    layers = [images.python_layer(), *(each + END_OF_TAR for each in entries)]
    assert sw("check", images.write_layout(tmp_path / "image", *layers), "--json").json["verdict"]


def bundle_with_native(sw, folder, files):
    """Unpacks a sound bundle, and gives it one native package whose digest is right."""
    write_manifest(sw, 'python = "{}.{}"\nrequires = []'.format(*sys.version_info))
    sw("export", "bundle", "-o", "stack.tar")
    with tarfile.open(sw.project / "stack.tar") as archive:
        wanted = [f"{TOP}/bundle.json", f"{TOP}/pylock.toml"]
        for name in wanted:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(archive.extractfile(name).read())
    listing = io.StringIO()
    for path, target in sorted(files.items()):
        place = folder / TOP / "native/evil" / path
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(target) if target else place.touch()
        listing.write(
            f"{path}\0l{target}\0" if target else f"{path}\0f{hashlib.sha256().hexdigest()}\0"
        )
    index = json.loads((folder / wanted[0]).read_text())
    origin = "files:" + hashlib.sha256(listing.getvalue().encode()).hexdigest()
    index["native"] = [{"name": "evil", "version": "1", "origin": origin}]
    (folder / wanted[0]).write_text(json.dumps(index))
    return folder / TOP


@pytest.mark.parametrize("path", [".stackwright/journal.placing", "bin"])
def test_a_bundles_native_package_cannot_take_over_the_environment(sw, tmp_path, outside, path):
    bundle = bundle_with_native(sw, tmp_path / "far", {path: outside if path == "bin" else None})
    assert f"evil would write {path}" in sw("sync", bundle, status=2).stderr
    assert not sw.venv.exists()


def test_a_hostile_team_entry_is_passed_over_with_a_warning(sw, index, wheels, tmp_path, outside):
    team = tmp_path / "team"
    team.mkdir()
    sw.variables["STACKWRIGHT_TEAM_CACHE"] = str(team)
    wheel = make_wheel(wheels, "app", "1")
    write_lock(sw, index, wheel)
    sw("sync", "pylock.toml", "--push-cache")
    [tag] = team.glob("entries/*wheels*")
    about = {"format": 1, "kind": "wheels", "key": sha256_of(wheel), "about": {}}
    head = json.dumps(about).encode() + b"\n"
    metadata = ("app-1.dist-info/METADATA", "0" * 64)
    cases = {
        "twice": [head + listing_of((*metadata, "f 0"), (*metadata, "f 0"))],
        "outside its folder": [head + listing_of((climb_to(outside / "new"), "", "f 0"))],
        "a wheel cannot hold": [head + listing_of(("door", str(outside), "l 0"))],
        "256.0 GiB": [head + listing_of((*metadata, f"f {257 * GIB}"))],
        "disagree": [head + listing_of((*metadata, f"f {GIB}")), b"short"],
        "ends early": [head + listing_of((*metadata, "f 100")), b"short"],
        "more than 100 deep": [b'{"a":' * 200_000 + b"\n"],
        "another entry": [head + bytes(8 << 20)],
    }
    for number, (cause, blobs) in enumerate(cases.items()):
        replace_team_entry(team, tag, *blobs)
        other = colleague(sw, f"colleague{number}")
        said = other("sync", "pylock.toml", "--trust-team-wheels").stderr
        assert "cannot use the team cache's entry" in said and cause in said, said
        assert other.installed() == {"app": "1"}
