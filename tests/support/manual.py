"""Reads the README, the docs and the examples for the commands that they show."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]
OTHER_PAGES = sorted({*ROOT.glob("*.md")} - {*PAGES})
# test_guides.py runs every line of these.
GUIDES = [ROOT / "README.md"] + [
    ROOT / f"docs/{name}.md"
    for name in (
        *("tutorial", "fix", "checking-locks", "other-tools", "projects", "clusters", "images"),
        *("bundles", "troubleshooting"),
    )
]
MANIFESTS = sorted(ROOT.glob("examples/**/stackwright.toml"))
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PROGRAM = re.compile(r"(?:\S*/)?stackwright|scripts/run")


@dataclass
class ShellLine:
    page: Path
    text: str

    @property
    def calls(self) -> list[list[str]]:
        """The arguments of each stackwright in it, without redirections."""
        lexer = shlex.shlex(re.sub(r'"[^"$]*\$\((.*?)\)"', r"; \1 ;", self.text), None, True, True)
        lexer.whitespace_split = True
        commands: list[list[str]] = [[]]
        for word in lexer:
            if set(word) <= set("();<>|&"):
                commands.append([])
            elif commands[-1] or not re.match(r"\w+=|sudo$|do$|then$", word):
                commands[-1].append(word)
        return [words[1:] for words in commands if words and PROGRAM.fullmatch(words[0])]


@dataclass
class Command:
    text: str
    output: str  # as the page shows it, if it does


@dataclass
class File:
    name: str
    text: str


def steps(page: Path) -> Iterator[Command | File]:
    """What a reader of a guide does, in order.

    A block that starts with a file's name is saved. A `bash` block lists unrelated examples.
    """
    for language, block in FENCED.findall(page.read_text()):
        if language == "sh":
            yield from (Command(line, "") for line in block.splitlines() if line)
        elif language == "console":
            for text, output in re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                yield Command(text, output)
        elif name := re.match(r"# (\S+\.toml)\n", block):
            yield File(name[1], block)


def name_of(page: Path) -> str:
    return str(page.relative_to(ROOT))


def shell_lines(page: Path) -> Iterator[ShellLine]:
    text = page.read_text().replace("\\\n", " ")
    blocks = [("toml", text)] if page.suffix == ".toml" else FENCED.findall(text)
    blocks.append(("indented", FENCED.sub("", text) if page.suffix == ".md" else ""))
    forms = {
        "sh": r"^(.+)$",
        "bash": r"^(.+)$",
        "console": r"^ *\$ (.+)$",
        "yaml": r"\brun: (.+)$",
        "dockerfile": r"^RUN (?:--\S+ +)*(.+)$",
        # In these, a description may follow after a gap.
        "indented": r"^ {4,}(?:\$ )?(stackwright .+?)(?:  .*)?$",
        "toml": r"^#  +(stackwright .+?)(?:  .*)?$",
    }
    for language, block in blocks:
        for line in re.findall(forms.get(language, "(?!)"), block, re.MULTILINE):
            yield ShellLine(page, line.strip())


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def code_spans(page: Path) -> list[str]:
    return re.findall(r"`([^`]+)`", prose(page))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def links(page: Path) -> list[tuple[str, str]]:
    """The path and the anchor of each link that stays in the repository. Either may be empty."""
    return re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
