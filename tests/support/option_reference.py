"""Makes docs/options.md from the commands that `completions --json` describes."""

from __future__ import annotations

import re
from collections import Counter

INTRODUCTION = """\
# Commands and options

<!-- Generated from the program. To change it, edit src/cli and run scripts/update-snapshots. -->

`stackwright COMMAND -h` shows a command's common options, with examples, and `--help` shows all
of them. Every command takes the [global options](#global-options). An option with `...` after its
value can be repeated. An option takes precedence over its environment variable.

Results go to standard output, and progress to standard error. The exit status is 0 on success, 1
if the packages do not fit the target, fail the check or fail to build, and 2 for bad input or a
problem with the machine or the network.
"""
OWN_GROUP, GLOBAL_GROUP, OTHER_GROUP = "Options", "Global options", "Other shared options"


def link(heading: str, text: str = "") -> str:
    return f"[{text or heading}](#{heading.lower().replace(' ', '-')})"


def escaped(text: str) -> str:
    """Puts what Markdown would change, or what is typed, into code spans."""
    typed = r"`[^`]*`|((?<![\w-])--?[a-z][\w=:-]*\w|:all:|\[tool\.\w+\]|~/[\w./]+\w)"
    return re.sub(typed, lambda found: f"`{found[1]}`" if found[1] else found[0], text)


def table(rows: list[tuple[str, str]]) -> str:
    lines = [("Option", "Description"), ("---", "---"), *rows]
    return "".join("| {} | {} |\n".format(*(c.replace("|", r"\|") for c in row)) for row in lines)


def option_row(option: dict) -> tuple[str, str]:
    *short, name = option["names"]
    last = f"{name} {option['value']}".strip() + "..." * option["repeatable"]
    variable = f". Variable: `{option['variable']}`" if option["variable"] else ""
    return ", ".join(f"`{each}`" for each in [*short, last]), escaped(option["help"]) + variable


def shared_groups(commands: list[dict]) -> dict[str, dict[tuple, str]]:
    """For each group that several commands have, the rows of its options and their names."""
    uses = Counter(g for each in commands for g in {option["group"] for option in each["options"]})
    options = [option for command in commands for option in command["options"]]
    groups: dict[str, dict[tuple, str]] = {}
    for option in options:
        if option["group"] != OWN_GROUP and uses[option["group"]] > 1:
            groups.setdefault(option["group"], {})[option_row(option)] = option["names"][-1]
    described = {row for rows in groups.values() for row in rows}
    others = Counter((option_row(option), option["names"][-1]) for option in options)
    groups[OTHER_GROUP] = {
        r: name for (r, name), n in others.items() if n > 2 and r not in described
    }
    groups[GLOBAL_GROUP] = groups.pop(GLOBAL_GROUP)
    return groups


def mention(group: str, names: dict[tuple, str], rows: list[tuple]) -> list[str]:
    present = [name for row, name in names.items() if row in rows]
    absent = [f"`{name}`" for row, name in names.items() if row not in rows]
    if group == OTHER_GROUP or len(present) <= len(absent):
        return [link(group, f"`{name}`") for name in present]
    return [link(group) + (f" (without {', '.join(absent)})" if absent else "")]


def command_section(command: dict, groups: dict[str, dict[tuple, str]]) -> str:
    rows = [option_row(option) for option in command["options"]]
    own = [(f"`{each['value']}`", escaped(each["help"])) for each in command["arguments"]]
    own += [row for row in rows if not any(row in names for names in groups.values())]
    shared = [
        each
        for group, names in groups.items()
        if group != GLOBAL_GROUP
        for each in mention(group, names, rows)
    ]
    blocks = [
        f"### {command['name']}\n",
        f"`{command['usage']}`\n",
        escaped(f"{command['help']}. {command['details']}".strip()) + "\n",
        table(own) if own else "",
        f"Shared options: {', '.join(shared)}.\n" if shared else "",
    ]
    return "\n".join(block for block in blocks if block)


def option_reference(commands: list[dict]) -> str:
    groups = shared_groups(commands)
    runnable = [each for each in commands if not each["usage"].endswith("COMMAND")]
    topics: dict[str, list[str]] = {}
    group_of = {each["name"]: each["group"] for each in commands}
    for command in runnable:
        name = command["name"]
        topics.setdefault(group_of[name.split()[0]], []).append(link(name))
    index = "".join(f"- {topic}: {', '.join(links)}\n" for topic, links in topics.items())
    return "\n".join(
        [INTRODUCTION, index, "## Commands\n"]
        + [command_section(command, groups) for command in runnable]
        + ["## Shared options\n"]
        + [f"### {group}\n\n{table(list(rows))}" for group, rows in groups.items()]
    )
