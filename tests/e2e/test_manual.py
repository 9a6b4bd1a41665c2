"""Holds the README, the docs and the examples to the program, and the program to them."""

import json
import re
import shutil
import subprocess
import venv

import pytest
from support.manual import (
    GUIDES,
    MANIFESTS,
    OTHER_PAGES,
    PAGES,
    ROOT,
    anchors,
    code_spans,
    links,
    name_of,
    prose,
    shell_lines,
)
from support.stacks import publish_torch
from support.wheels import make_project, make_wheel

MANUAL = "\n".join(page.read_text() for page in PAGES)
LAST_WORD = "--end-of-the-line"


@pytest.fixture(scope="module")
def options(binary) -> dict[str, list[str]]:
    """The long options of each command. The program itself is ""."""
    described = json.loads(subprocess.check_output([binary, "completions", "bash", "--json"]))
    found = {
        command["name"]: ["--help", *(option["names"][-1] for option in command["options"])]
        for command in described["commands"]
    }
    assert "--output" in found["export bundle"]
    return found


def command_of(words: list[str], options) -> str:
    named = [word for word in words if not word.startswith("-")]
    return next(name for count in (2, 1, 0) if (name := " ".join(named[:count])) in options)


def is_mentioned(word: str, text: str = MANUAL) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text) is not None


def complaint_about(sw, words: list[str]) -> str | None:
    """Has the program parse the line, and run nothing: it names the first word that it rejects."""
    own = words[: words.index("--")] if "--" in words else words
    if own[:1] == ["run"]:
        # It takes an unknown option for the start of the command, which is looked for last.
        return None if "--" not in words else unknown_to_run(sw, own)
    result = sw(*own, LAST_WORD, status=None)
    is_answered = result.status == 0 and {"--help", "--version"} & set(own)
    return None if is_answered or f"argument `{LAST_WORD}`" in result.stderr else result.stderr


def unknown_to_run(sw, words: list[str]) -> str | None:
    usage = sw("run", "--help").stdout
    return next((w for w in words if w.startswith("-") and not is_mentioned(w, usage)), None)


@pytest.mark.parametrize("page", PAGES + MANIFESTS, ids=name_of)
def test_the_command_line_takes_each_command_that_is_shown(sw, page):
    for line in shell_lines(page):
        for words in line.calls:
            assert complaint_about(sw, words) is None, line.text


@pytest.mark.parametrize(
    "line", ["install --gpus A100", "export zip", "probe --dry-run", "run --venv x -- true"]
)
def test_a_stale_command_would_be_noticed(sw, line):
    assert complaint_about(sw, line.split())


class TestWithStandIns:
    """Runs what it can of the reference pages. tests/real has the jobs that need real stacks."""

    # What an index of empty wheels can serve, with no compiler, server, cluster or right.
    COMMANDS = (
        *("install", "init", "lock", "sync", "fetch", "check", "probe", "why", "compat"),
        *("cache dir", "cache info", "cache prune", "cache verify", "completions", "rollback"),
    )
    OPTIONS = re.compile(r"--(from|push|executor|prefix|system|team-cache|python|arch)\b|://|=/| /")
    PACKAGES = re.compile(r"(torch|torchvision)\b.*|bash|zsh|fish")
    FILES = {
        "train.py": "import torch\n",
        "requirements.txt": "torchvision\n",
        "constraints.txt": "torch<2.11\n",
        "node.toml": 'gpus = ["A100"]\ndriver = "570"\n',
    }

    def can_run(self, line, options, project) -> bool:
        if not line.calls:
            return False
        for words in line.calls:
            command = command_of(words, options)
            operand = [*words[len(command.split()) :], "-"][0]
            is_known = self.PACKAGES.fullmatch(operand) or (project / operand).exists()
            if command not in self.COMMANDS or not (is_known or operand.startswith("-")):
                return False
        return not self.OPTIONS.search(line.text)

    def furnish(self, sw, index, wheels):
        publish_torch(index, wheels)
        make_project(sw.project, "mine", "1", extras={"train": ["torchvision"]})
        with (sw.project / "pyproject.toml").open("a") as file:
            file.write("[dependency-groups]\ndev = []\n")
        make_wheel(sw.project / "dist", "ops", "1.0")
        for name, text in self.FILES.items():
            sw.write(name, text)
        venv.create(sw.project / "path/to/env", symlinks=True)

    @pytest.mark.parametrize(
        "page",
        [p for p in PAGES if p not in GUIDES and not (ROOT / "examples" / p.stem).exists()],
        ids=name_of,
    )
    def test_its_commands_succeed(self, sw, index, wheels, options, page):
        lines = list(shell_lines(page))
        if any(line.calls for line in lines):
            self.furnish(sw, index, wheels)
        variables = {"PATH": f"{sw.binary.parent}:{sw.variables['PATH']}"}
        manifest, ran = sw.project / "stackwright.toml", []
        for line in lines:
            if not self.can_run(line, options, sw.project):
                continue
            commands = {command_of(words, options) for words in line.calls}
            if "init" in commands:
                manifest.unlink(missing_ok=True)
            elif commands & {"lock", "sync", "fetch"} and not manifest.exists():
                sw("init", "torch", "--gpu", "A100", "--no-vendor-indexes")
            elif commands & {"check", "why", "rollback"} and not sw.venv.exists():
                sw("install", "torch", "--gpu", "A100", "--no-vendor-indexes")
            text = line.text
            result = sw.tool("bash", "-ec", text, env=variables, status=None)
            # A page may well show a check that fails.
            assert result.status in ((0, 1) if "check" in commands else (0,)), text + result.stderr
            ran.append(text)
        must_run = ("cache.md", "check.md", "commands.md", "rollback.md", "targets.md")
        assert ran or page.name not in must_run


@pytest.mark.parametrize("manifest", MANIFESTS, ids=name_of)
def test_each_example_loads(sw, tmp_path, manifest):
    example = shutil.copytree(manifest.parent, tmp_path / "example", symlinks=True)
    venv.create(sw.venv, symlinks=True)
    sw("check", sw.venv, "--gpu", "none", cwd=example)

    # Which shows that it was read at all.
    (example / manifest.name).write_text("mistake = 1\n" + manifest.read_text())
    assert "mistake" in sw("check", sw.venv, "--gpu", "none", cwd=example, status=2).stderr


def test_every_command_is_in_the_manual(options):
    spans = "\n".join(span for page in PAGES for span in code_spans(page))
    calls = [words for page in PAGES for line in shell_lines(page) for words in line.calls]
    shown = {command_of(words, options) for words in calls}
    missing = [each for each in options if each not in shown and not is_mentioned(each, spans)]
    assert not missing, ", ".join(missing)


def test_every_option_and_variable_is_in_the_manual(options):
    sources = "".join(file.read_text() for file in ROOT.glob("src/**/*.[ch]pp"))
    variables = re.findall(r'"(STACKWRIGHT_[A-Z_]*[A-Z])"', sources)
    words = {*variables, *(option for each in options.values() for option in each)}
    missing = sorted(word for word in words if not is_mentioned(word))
    assert not missing, ", ".join(missing)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_options_that_the_text_names_exist(options, page):
    everywhere = {option for each in options.values() for option in each}
    for span in code_spans(page):
        words = span.removeprefix("stackwright ").split(" -- ")[0].split()
        if command := command_of(words[:2], options) if words and words[0] in options else "":
            family = {o for name in options if name.startswith(command) for o in options[name]}
            assert set(re.findall(r"(?<!\S)--[\w-]+", " ".join(words))) <= family, span
    for cell in re.findall(r"^\| (`-.*?) \|", prose(page), re.MULTILINE):
        assert set(re.findall(r"`(--[\w-]+)", cell)) <= everywhere, cell


def test_the_table_of_findings_has_just_the_codes_that_can_be_reported():
    codes = set(re.findall(r'"([a-z-]+)"', (ROOT / "src/check/rules/list.inc").read_text()))
    sources = "".join(file.read_text() for file in ROOT.glob("src/**/*.cpp"))
    given = set(re.findall(r'"([a-z-]+)",\s+(?:check::)?Topic::', sources))
    assert len(given) >= 15 and given <= codes, "`--allow` knows only the codes in the list"
    codes.add("unchecked")  # No rule gives it; the check of a lock does.
    tables = re.findall(r"^\| Code \|.*?\n\n", (ROOT / "docs/check.md").read_text(), re.M | re.S)
    assert set(re.findall(r"^\| `([a-z-]+)` \|", "".join(tables), re.MULTILINE)) == codes


@pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_index_lists_every_page():
    listed = {path for path, _ in links(ROOT / "docs/README.md")}
    assert {page.name for page in ROOT.glob("docs/*.md")} - listed == {"README.md"}


def test_the_pages_that_the_sources_name_exist():
    folders = ("bench", "catalog", "examples", "recipes", "scripts", "src")
    files = [file for name in folders for file in (ROOT / name).rglob("*") if file.is_file()]
    for file in files:
        text = file.read_text(errors="replace")
        for path, anchor in re.findall(r"(?<![\w/])(docs/[a-z-]+\.md)#?([\w-]*)", text):
            assert (ROOT / path).exists(), f"{file}: {path}"
            assert not anchor or anchor in anchors(ROOT / path), f"{file}: {path}#{anchor}"
