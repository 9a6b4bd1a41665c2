"""add, remove, and init in a pyproject.toml."""

import random
import signal
import sys
import tomllib

import pytest
from support.program import snapshot
from support.scripted_project import write_scripted_project
from support.wheels import make_project, make_wheel

PYPROJECT = """\
# Our project.
[project]
name = "mine"
version = "1"
dependencies = [
  "App>=1",  # It does the work.
]

[project.optional-dependencies]
train = ['other']

[tool.stackwright]
"""


@pytest.fixture(autouse=True)
def packages(index, wheels):
    index.add(make_wheel(wheels, "app", "1", ["lib"], extras={"fast": []}))
    index.add(*(make_wheel(wheels, name, "1") for name in ("lib", "other", "new", "newer")))


def test_add_and_remove_edit_the_manifest_and_all_its_locks(sw):
    text = (
        f'python = "3.{sys.version_info.minor}"\n'
        'requires = ["app"]  # ours\n[targets.a]\ngpus = ["none"]\n[targets.b]\ngpus = ["A100"]\n'
    )
    file = sw.write("stackwright.toml", text)
    sw("add", "new>=1", "--target", "a")
    assert file.read_text() == text.replace('"app"', '"app", "new>=1"')
    assert sw.installed() == sw.locked("pylock.a.toml") == sw.locked("pylock.b.toml")
    assert "new" in sw.installed()
    sw("remove", "NEW", "--target", "a")
    assert file.read_text() == text
    assert set(sw.installed()) == set(sw.locked("pylock.b.toml")) == {"app", "lib"}
    sw("lock", "--locked")


def test_entries_follow_the_layout_and_an_old_one_is_updated(sw):
    file = sw.write("pyproject.toml", PYPROJECT)
    file.chmod(0o640)
    sw("add", "new", "app[fast]")
    sw("add", "--optional", "Train", "newer")
    assert file.read_text() == PYPROJECT.replace(
        '"App>=1",  # It does the work.\n', '"app[fast]>=1",  # It does the work.\n  "new",\n'
    ).replace("'other'", "'other', 'newer'")
    assert file.stat().st_mode & 0o777 == 0o640
    assert "needs no change" in sw("add", "app").stderr
    assert set(sw.installed()) == {"app", "lib", "new", "other", "newer"}, "the extra stays"

    assert "it is in the extra `train`" in sw("remove", "other", status=2).stderr
    sw("remove", "app", "new")
    assert "dependencies = [\n  # It does the work.\n]" in file.read_text()
    assert set(sw.installed()) == {"other", "newer"}


def test_a_folder_becomes_a_source_and_a_member_is_edited_from_within(sw):
    text = PYPROJECT + '[tool.uv.workspace]\nmembers = ["packages/*"]\n'
    file = sw.write("pyproject.toml", text)
    make_project(sw.project / "ops", "ops", "1")
    member = make_project(sw.project / "packages/core", "core", "1") / "pyproject.toml"
    assert "add --dev core" in sw("add", "nowhere", cwd=member.parent, status=2).stderr
    sw("add", "core", "-e", "ops")
    assert tomllib.loads(file.read_text())["tool"]["uv"]["sources"] == {
        "core": {"workspace": True},
        "ops": {"path": "ops", "editable": True},
    }
    sw("add", "new", cwd=member.parent / "src")
    assert 'dependencies = ["new"]' in member.read_text()
    assert set(sw.installed()) == {"app", "lib", "core", "ops", "new"}
    sw("remove", "ops", "core")
    assert file.read_text() == text and set(sw.installed()) == {"app", "lib"}


@pytest.mark.parametrize(
    ("words", "status"),
    [("add nowhere", 1), ("add lib>1", 1), ("add broken", 1), ("add new --dry-run", 0)]
    + [("remove app lib", 2), ("add new --dev --group x", 2)],
)
def test_a_failure_or_a_dry_run_changes_nothing(sw, index, wheels, words, status):
    index.add(make_wheel(wheels, "broken", "1", files={"broken.py": "from lib import gone\n"}))
    file = sw.write("pyproject.toml", PYPROJECT)
    sw("sync")
    lock, before = (sw.project / "pylock.toml").read_bytes(), snapshot(sw.venv / "lib")
    sw(*words.split(), status=status)
    assert file.read_text() == PYPROJECT and (sw.project / "pylock.toml").read_bytes() == lock
    assert snapshot(sw.venv / "lib") == before


def test_ctrl_c_takes_the_edit_back(sw, tmp_path):
    file = sw.write("pyproject.toml", PYPROJECT)
    started = tmp_path / "started"
    sw.tool("mkfifo", started)
    script = f"open({str(started)!r}, 'w').close(); import time; time.sleep(60)"
    write_scripted_project(sw.project / "slow", script)
    with sw.start("add", "slow @ ./slow") as process:
        started.read_text()
        assert "slow" in file.read_text()
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT and file.read_text() == PYPROJECT


def test_a_password_stays_out_of_the_file(sw, index, wheels):
    url = f"{index.url}/files/simple/new-1-py3-none-any.whl"
    file = sw.write("pyproject.toml", PYPROJECT)
    sw("add", url.replace("://", "://me:hunter2@"))
    assert f'"new @ {url}"' in file.read_text()


def test_init_adds_the_table_and_copies_nothing(sw):
    text = PYPROJECT.removesuffix("\n\n[tool.stackwright]\n").replace("\n", "\r\n").encode()
    file = sw.project / "pyproject.toml"
    file.write_bytes(text)
    assert "stackwright init" in sw("add", "new", status=2).stderr
    sw("init", "--gpu", "A100")
    after = file.read_bytes()
    assert after.startswith(text) and after.count(b"\n") == after.count(b"\r\n")
    table = tomllib.loads(after.decode())["tool"]["stackwright"]
    assert set(table) == {"format", "python", "targets"}
    sw("sync")
    assert set(sw.installed()) == {"app", "lib"}
    sw("init", status=2)
    assert not (sw.project / "stackwright.toml").exists()


def test_install_and_uninstall_say_that_sync_will_undo_them(sw):
    sw.write("pyproject.toml", PYPROJECT)
    assert "undo" not in sw("install", "app>=1").stderr
    assert "`stackwright add 'new>=1'`" in sw("install", "new>=1").stderr
    assert "`stackwright remove app`" in sw("uninstall", "app").stderr
    assert "undo" not in sw("install", "new", "--env", "elsewhere").stderr
    sw("sync")
    assert set(sw.installed()) == {"app", "lib"}


def random_list(rng: random.Random) -> str:
    """A list of requirements, in any layout that TOML allows."""
    items = rng.sample(["app", "lib >= 1", "other; os_name != 'x]#,'"], rng.randrange(4))
    quotes = ['"', '"""', "'''"]
    gaps = rng.choice(
        [[""], [" "], ["\n    "], ["\n\t", '  # a, "b" ]\n\t'], ["", " ", "\n", "\n\n # c\n  "]]
    )
    text = "["
    for number, item in enumerate(items, 1):
        quote = rng.choice(quotes[:1] if "'" in item else [*quotes, "'"])
        text += rng.choice(gaps) + quote + item + quote
        if number < len(items) or rng.random() < 0.5:
            text += (rng.choice(gaps) if rng.random() < 0.15 else "") + ","
    return text + rng.choice(gaps) + "]"


def random_table(rng: random.Random, name: str, values: dict[str, str]) -> tuple[str, str]:
    """The lines before the first heading, and those after it."""
    equals = rng.choice(["=", " = ", "\t=  "])
    pairs = [rng.choice([key, f'"{key}"']) + equals + value for key, value in values.items()]
    style = rng.choice(["heading", "heading", "dotted", "inline"])
    if style == "inline":
        return f"{name} = {{{rng.choice(['', ' '])}{', '.join(pairs)} }}\n", ""
    lines = [pair + rng.choice(["", " # d", "\n"]) + "\n" for pair in pairs]
    if style == "dotted":
        return "".join(f"{name}.{line}" for line in lines), ""
    return "", rng.choice([f"[{name}]\n", f"\n[ {name} ] # e\n"]) + "".join(lines)


def random_file(rng: random.Random, name: str) -> bytes:
    def maybe(key: str) -> dict[str, str]:
        return {key: random_list(rng)} if rng.random() < 0.7 else {}

    decoy = "[tool.decoy]\ntext = '''\n[project]\ndependencies = [\"é\"]\nrequires = []'''\n"
    if name == "stackwright.toml":
        text = "".join(f"{key} = {value}\n" for key, value in maybe("requires").items())
        text = rng.choice(["", "# f\n"]) + text + rng.choice(["", '[targets.a]\ngpus = ["none"]\n'])
    else:
        project = {"name": '"mine"', **maybe("dependencies"), **maybe("optional-dependencies.x")}
        tables = [random_table(rng, "project", project), ("", "[tool.stackwright]\n"), ("", decoy)]
        if rng.random() < 0.7:
            tables.append(random_table(rng, "dependency-groups", maybe("dev")))
        rng.shuffle(tables)
        text = "".join(top for top, _ in tables) + "".join(rest for _, rest in tables)
        text = text.replace('"optional-dependencies.x"', '"optional-dependencies" . x')
    text = rng.choice([text, text.rstrip("\n"), text + "\n"])
    ends = rng.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
    text = "".join(rng.choice(ends) if letter == "\n" else letter for letter in text)
    return (rng.choice(["", "", "\ufeff"]) + text).encode()


@pytest.mark.parametrize("seed", range(30))
def test_add_followed_by_remove_gives_the_same_bytes_back(sw, seed):
    rng = random.Random(seed)
    name, options, path = rng.choice(
        [
            ("stackwright.toml", [], ["requires"]),
            ("pyproject.toml", [], ["project", "dependencies"]),
            ("pyproject.toml", ["--optional", "x"], ["project", "optional-dependencies", "x"]),
            ("pyproject.toml", ["--dev"], ["dependency-groups", "dev"]),
        ]
    )
    file, original = sw.project / name, random_file(rng, name)
    file.write_bytes(original)
    added = {"new": "new>=1", "newer": 'newer ; os_name == "posix"'}
    names = rng.sample(sorted(added), rng.randint(1, 2))

    sw("add", "--no-sync", *options, *(added[each] for each in names))
    expected = table = tomllib.loads(original.decode("utf-8-sig"))
    for key in path[:-1]:
        table = table.setdefault(key, {})
    table.setdefault(path[-1], []).extend(added[each] for each in names)
    assert tomllib.loads(file.read_bytes().decode("utf-8-sig")) == expected
    assert set(names) <= set(sw.locked())

    sw("remove", "--no-sync", *options, *rng.sample(names, len(names)))
    assert file.read_bytes() == original


def test_a_package_gains_its_dependencies_one_at_a_time(sw):
    file = make_project(sw.project, "mine", "1", files={"mine/__init__.py": "import new, newer\n"})
    file /= "pyproject.toml"
    file.write_text(file.read_text() + "[tool.stackwright]\n")
    assert "newer" in sw("add", "new").stderr
    sw("add", "newer")
    sw.python("import mine")
    assert "new" in sw("remove", "new").stderr
    assert set(sw.installed()) == {"mine", "newer"}


def test_a_group_of_what_is_cached_is_added_offline(sw):
    file = sw.write("pyproject.toml", PYPROJECT)
    sw("sync")
    sw("add", "--dev", "app", "--offline")
    assert tomllib.loads(file.read_text())["dependency-groups"] == {"dev": ["app"]}
    assert sw.read_lock()["dependency-groups"] == ["dev"]
