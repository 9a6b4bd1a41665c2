"""Random graphs of libraries: check must say what dlopen(RTLD_NOW) does.

STACKWRIGHT_TEST_GRAPHS sets how many are tried.
"""

import os
import random
from collections import Counter
from pathlib import Path

from support.native import Report, defining, for_other_processor, library, write_files

NAMES = ["alpha", "beta", "gamma"]
FOLDERS = ["one", "two", "path"]
OPENER = """
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char** words) {
        if (dlopen(words[1], RTLD_NOW)) return 0;
        puts(dlerror());
        return 1;
    }
"""
# The loader's words for each failure, and the codes that may stand for it.
CAUSES = {
    "cannot open shared object": {"missing-library", "cpu-arch"},
    "not found (required by": {"symbol-version"},
    "undefined symbol": {"missing-symbol"},
    "file too short": {"modified-file"},
    "Inconsistency detected": {"missing-symbol"},
}


def version_script(name: str, layout: str) -> str:
    return {
        "none": "",
        "old": f"{name}_1 {{ global: {name}_old; {name}_new; }};",
        "both": f"{name}_1 {{ global: {name}_old; }}; {name}_2 {{ global: {name}_new; }} {name}_1;",
    }[layout]


def random_object(rng: random.Random, name: str | None) -> bytes:
    others = [each for each in NAMES if each != name]
    needs = rng.sample(others, rng.choice([0, 1, 1, 2] if name else [1, 2, 3]))
    # What it was linked against, which need not be what it will meet.
    links = [
        library(
            defining(f"{each}_old", f"{each}_new"),
            f"lib{each}.so",
            versions=version_script(each, rng.choice(["none", "none", "old", "both"])),
        )
        for each in needs
    ]
    source = defining(f"{name}_old", *[f"{name}_new"] * (rng.random() < 0.85)) if name else ""
    for each in others:
        if rng.random() < (0.8 if each in needs else 0.1):
            function = f"{each}_{rng.choice(['old', 'new'])}"
            weak = "__attribute__((weak))" * (rng.random() < 0.2)
            source += f"int {function}(void) {weak}; void* uses_{each} = {function};\n"
    folders = rng.sample(["one", "two", "link", "link/..", "nowhere"], rng.choice([2, 3, 4]))
    search = ":".join(rng.choice(["$ORIGIN", "${ORIGIN}"]) + f"/../{each}" for each in folders)
    return library(
        source,
        f"lib{name}.so" if name and rng.random() < 0.8 else None,
        links,
        versions=version_script(name, rng.choice(["none", "old", "both", "both"])) if name else "",
        flags=[f"-Wl,--hash-style={rng.choice(['gnu', 'sysv', 'both'])}"]
        + ["-nostdlib"] * (rng.random() < 0.1),
        **rng.choice([{"rpath": search}] * 3 + [{"runpath": search}] * 2 + [{}] * bool(name)),
    )


def make_graph(folder: Path, rng: random.Random) -> Path:
    files = {"root/root.so": random_object(rng, None)}
    for name in NAMES:
        for place in rng.sample(FOLDERS, rng.choice([1, 2, 2])):
            content = random_object(rng, name)
            fate = rng.random()
            files[f"{place}/lib{name}.so"] = (
                content[:40]
                if fate < 0.03
                else for_other_processor(content)
                if fate < 0.1
                else content
            )
    write_files(folder, files)
    # `..` after this link leads to `two`, not back to the top.
    (folder / "two/deep").mkdir(parents=True)
    (folder / "link").symlink_to("two/deep")
    return folder / "root/root.so"


def test_the_verdict_is_the_loaders(sw, tmp_path):
    opener = write_files(tmp_path, {"opener": library(OPENER, program=True, flags=["-ldl"])})
    (opener / "opener").chmod(0o755)
    outcomes: Counter[str] = Counter()
    # In graph 84, even a weak reference makes the loader abort.
    for seed in sorted({84, *range(int(os.environ.get("STACKWRIGHT_TEST_GRAPHS", 60)))}):
        rng = random.Random(seed)
        root = make_graph(tmp_path / str(seed), rng)
        variables = {"LD_LIBRARY_PATH": tmp_path / f"{seed}/path" if rng.random() < 0.6 else None}
        real = sw.tool(opener / "opener", root, status=None, env=variables)
        report = Report(sw, root, env=variables)
        context = f"seed {seed}: {real.stdout}{real.stderr} {report.findings}"
        assert report.verdict == ("ok" if real.status == 0 else "fails"), context
        said = real.stdout + real.stderr
        cause = "ok" if real.status == 0 else next((each for each in CAUSES if each in said), said)
        assert cause == "ok" or CAUSES[cause] & {each["code"] for each in report.errors}, context
        outcomes[cause] += 1
    print(outcomes)
    assert len(outcomes) >= 4 and outcomes["ok"] >= 10, outcomes
