"""Manifests, targets, requirements files and locks, as people save, paste and mistype them."""

import json

import pytest
from support.wheels import make_wheel

MANIFEST = 'python = "3.11"\nrequires = ["app>=1", "my-lib"]\n[targets.a]\ngpus = ["A100"]\n'
TARGET = 'gpus = ["A100"]\ndriver = "535.183.01"\nglibc = "2.28"\narch = "x86_64"\n'
REQUIREMENTS = 'app >= 1\nmy-lib == 1 ; os_name == "posix"\n'

SAME = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "spaces and tabs": lambda text: " " + text.replace("\n", " \t\n\t"),
    "comments": lambda text: "# Größe “x”\n" + text.replace("\n", "  # why\n"),
    "single quotes": lambda text: text if "'" in text else text.replace('"', "'"),
}
REFUSED = {
    "is not UTF-8": lambda text: ("# é\n" + text).encode("cp1252"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "curly quote": lambda text: text.replace('"', "“", 1).replace('"', "”", 1).encode(),
}


@pytest.fixture(autouse=True)
def published(index, wheels):
    index.add(*(make_wheel(wheels, name, each) for name in ("app", "my-lib") for each in "12"))


def hold_to_variants(sw, name, text, command, same, refused):
    """`same` and `refused` add to the ways of saving that all kinds of file share.

    A way in `same` takes the place of a refused one of that name.
    """

    def outcome(content: bytes, status: int):
        (sw.project / name).write_bytes(content)
        return sw(*command.split(), "--dry-run", "--json", status=status)

    def meaning(content: str | bytes):
        result = outcome(content if isinstance(content, bytes) else content.encode(), 0).json
        result = result[0] if isinstance(result, list) else result
        return result["target"], {each["name"]: each["version"] for each in result["packages"]}

    clean = meaning(text)
    for way, content in ({way: change(text) for way, change in SAME.items()} | same).items():
        assert meaning(content) == clean, way
    bad = {cause: change(text) for cause, change in REFUSED.items() if cause not in same}
    for cause, content in (bad | {cause: each.encode() for cause, each in refused.items()}).items():
        said = outcome(content, 2).stderr
        assert cause in said and name in said, said
    return clean


def test_a_manifest(sw):
    same = {
        "letter case": MANIFEST.replace("app", "APP")
        .replace("my-lib", "My_Lib")
        .replace("A1", "a1"),
        "spaces in values": MANIFEST.replace("app>=1", " app >= 1 ").replace("A100", " A100 "),
        "a bare version": MANIFEST.replace('"3.11"', "3.11"),
        "a last comma": MANIFEST.replace('", "', '",\n  "').replace('"]', '",\n]'),
    }
    refused = {
        "no-break space": MANIFEST.replace("app>=1", "app\u00a0>=1"),
        "or no-break space": MANIFEST.replace(" = ", "\u00a0= "),
        "long dash": MANIFEST.replace("my-lib", "my\u2013lib"),
        "zero-width space": MANIFEST.replace("3.11", "3.11\u200b"),
        "stackwright.toml:3": MANIFEST.replace("[targets", "[ ?targets"),
        "outside ASCII": MANIFEST.replace("gpus", "größe"),
        "LF or CRLF": MANIFEST.replace("\n", "\r"),
        "did you mean `requires`": MANIFEST.replace("requires", "Requires"),
    }
    target, packages = hold_to_variants(sw, "stackwright.toml", MANIFEST, "lock", same, refused)
    assert target["gpus"] == ["A100 (sm_80)"] and packages == {"app": "2", "my-lib": "2"}


def test_a_target_file(sw):
    values = dict(gpus=["A100"], driver="535.183.01", glibc="2.28", arch="x86_64")
    same = {
        "letter case": TARGET.replace("A100", "nvidia a100").replace("x86_64", "AMD64"),
        "spaces in values": TARGET.replace('= "', '= " ').replace('"\n', ' "\n'),
        "a bare version": TARGET.replace('"2.28"', "2.28"),
        "one GPU": TARGET.replace('["A100"]', '"A100"'),
        "JSON": "\ufeff" + json.dumps(values, indent=2).replace("\n", "\r\n"),
    }
    refused = {
        "no-break space": TARGET.replace("535", "\u00a0535"),
        "double quotes": TARGET.replace('"535.183.01"', "535.183.01"),
        "did you mean `driver`": TARGET.replace("driver", "Driver"),
        "`2,28`": TARGET.replace("2.28", "2,28"),
        "describes no target": "",
    }
    sw.write("stackwright.toml", 'requires = ["app"]')
    target, _ = hold_to_variants(sw, "far.toml", TARGET, "lock --target far.toml", same, refused)
    assert (target["driver"], target["glibc"]) == ("535.183.01", "2.28")


def test_a_requirements_file(sw):
    same = {
        "PowerShell": REFUSED["PowerShell"](REQUIREMENTS),
        "UTF-16, big-endian": ("\ufeff# Größe\n" + REQUIREMENTS).encode("utf-16-be"),
        "UTF-32": REQUIREMENTS.encode("utf-32"),
        "UTF-32, big-endian": ("\ufeff" + REQUIREMENTS).encode("utf-32-be"),
        "CR": REQUIREMENTS.replace("\n", "\r"),
        "letter case": REQUIREMENTS.replace("app", "APP").replace("my-lib", "My_Lib"),
        "no spaces": REQUIREMENTS.replace(" ", ""),
        "no-break spaces": REQUIREMENTS.replace(" ", "\u00a0").replace("\n", "\u00a0# why\n"),
        "two files joined": "\ufeff" + REQUIREMENTS.replace("\n", "\n\ufeff"),
        "continued": REQUIREMENTS.replace(" ==", " \\ \r\n    =="),
        "continued within a word": REQUIREMENTS.replace("my-lib", "my-\\\nlib"),
        "parentheses": REQUIREMENTS.replace(">= 1", "(>= 1)"),
    }
    refused = {
        "long dash": "\u2013r other.txt\n",
        "specifiers look like ==": REQUIREMENTS.replace("== 1", "= 1"),
    }
    command = "install -r wanted.txt"
    _, packages = hold_to_variants(sw, "wanted.txt", REQUIREMENTS, command, same, refused)
    assert packages == {"app": "2", "my-lib": "1"}


def test_a_lock(sw):
    manifest = sw.write("stackwright.toml", 'requires = ["app"]')
    sw("lock")
    manifest.unlink()
    text = (sw.project / "pylock.toml").read_text()
    refused = {"pylock.toml:2": text.replace("\n", "\n<<<<<<< HEAD\n", 1)}
    _, packages = hold_to_variants(sw, "pylock.toml", text, "sync pylock.toml", {}, refused)
    assert packages == {"app": "2"}


def test_a_lock_that_git_has_given_other_line_ends_is_not_out_of_date(sw):
    sw.write("stackwright.toml", 'requires = ["app"]\n')
    sw("lock")
    for file in sw.project.glob("*.toml"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert sw("sync", "--locked", "--json").versions == {"app": "2"}


def chain_of_files(count: int, includes: int) -> dict[str, str]:
    files = {f"{number}.txt": f"-r {number + 1}.txt\n" * includes for number in range(count)}
    return files | {f"{count}.txt": "", "wanted.txt": "-r 0.txt"}


def groups(count: int) -> str:
    lines = (f'g{number} = [{{ include-group = "g{number + 1}" }}]\n' for number in range(count))
    return "[dependency-groups]\n" + "".join(lines)


PAST_A_LIMIT = {
    "includes itself": lambda: {"wanted.txt": "-r other.txt", "other.txt": "-c ./wanted.txt"},
    "more than 32 files within": lambda: chain_of_files(40, 1),
    "more than 1000 requirements files": lambda: chain_of_files(30, 2),
    "more than 20000 requirements": lambda: {"wanted.txt": "--pre " * 20_001},
    "more than 1000000 lines": lambda: {"wanted.txt": "\n" * 1_000_001},
    "bytes in this line": lambda: {"wanted.txt": "a" * 300_000},
    "nested more than 100": lambda: {"wanted.txt": "a ; " + "(" * 10_000},
    "larger than 64.0 MiB": lambda: {"stackwright.toml": "#" * (64 << 20) + "\n"},
    "more than 32 parts": lambda: {"stackwright.toml": "[" + "a." * 200_000 + "a]"},
    "nested value depth": lambda: {"stackwright.toml": "requires = " + "[" * 200_000},
    "more than 20000 items": lambda: {"stackwright.toml": "requires = [" + '"a",' * 20_001 + "]"},
    "more than 100 deep": lambda: {"far.json": '{"a":' * 200_000 + "1" + "}" * 200_000},
    "32 within one another": lambda: {"pyproject.toml": groups(50)},
}


@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(sw, cause):
    files = PAST_A_LIMIT[cause]()
    for name, text in files.items():
        sw.write(name, text)
    commands = {
        "wanted.txt": "install -r wanted.txt",
        "stackwright.toml": "lock",
        "far.json": "install app --target far.json",
        "pyproject.toml": "install --group g0",
    }
    [command] = [commands[name] for name in files if name in commands]
    said = sw(*command.split(), status=2).stderr
    assert cause in said and len(said) < 2000 and not sw.venv.exists()
