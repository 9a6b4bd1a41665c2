"""Indexes and locks with the wheel variants of PEP 825, which we pass over."""

import json

import pytest
from support.wheels import make_wheel, sha256_of

GPU_ONLY = '"nvidia" in variant_namespaces'
VARIANTS = {
    "$schema": "https://variants-schema.wheelnext.dev/peps/825/v0.1.1.json",
    "default-priorities": {"namespace": ["nvidia"]},
    "variants": {"cu130": {"nvidia": {"cuda_version_lower_bound": ["13.0"]}}, "null": {}},
}


def make_variants(wheels, version: str) -> list:
    """One of them has a build tag too, and so seven parts in its name."""
    endings = [
        "py3-none-any-cu130",
        "py3-none-any-null",
        "2-py3-none-any-cu130",
        "py3-none-any-any",
    ]
    files = {"lib/__init__.py": "KIND = 'variant'\n"}
    return [make_wheel(wheels, "lib", version, files=files, tag=ending) for ending in endings]


@pytest.fixture
def plain(wheels):
    return make_wheel(wheels, "lib", "1", files={"lib/__init__.py": "KIND = 'plain'\n"})


@pytest.mark.parametrize("preview", [None, "1"])
def test_an_index_gives_its_newest_plain_wheel(sw, index, wheels, plain, preview):
    for version in ("1", "2"):
        listing = sw.write(f"lib-{version}-variants.json", json.dumps(VARIANTS))
        index.add(*make_variants(wheels, version), listing)
    index.add(plain)
    assert sw("install", "lib", "--json", env={"UV_PREVIEW": preview}).versions == {"lib": "1"}
    assert sw.python("import lib; print(lib.KIND)") == "plain"
    assert [release["version"] for release in sw("compat", "lib", "--json").json] == ["1"]
    assert "not chosen:\n  2: " in sw("why", "lib").stdout


def entry(name: str, files: list, marker: str = "") -> str:
    lines = ["[[packages]]", f'name = "{name}"', 'version = "1"', f"marker = {json.dumps(marker)}"]
    lines += ["[packages.variants-json]", 'url = "http://127.0.0.1:1/lib-1-variants.json"']
    for file in files:
        lines += ["[[packages.wheels]]", f'url = "{file.as_uri()}"']
        lines.append(f'hashes.sha256 = "{sha256_of(file)}"')
    return "\n".join(lines) + "\n"


def write_lock(sw, *entries: str):
    return sw.write("pylock.toml", 'lock-version = "1.0"\ncreated-by = "uv"\n' + "".join(entries))


@pytest.mark.parametrize(
    "marker",
    [
        GPU_ONLY,
        '"nvidia :: sm_arch" in variant_features',
        '"nvidia :: sm_arch :: 90_real" in variant_properties',
        'variant_label == "cu130"',
    ],
)
def test_a_lock_gives_its_plain_wheel_and_what_that_needs(sw, wheels, plain, marker):
    opposite = marker.replace(" in ", " not in ").replace("==", "!=")
    lock = write_lock(
        sw,
        entry("lib", [*make_variants(wheels, "1"), plain]),
        entry("kernels", [make_wheel(wheels, "kernels", "1")], marker),
        entry("fallback", [make_wheel(wheels, "fallback", "1")], opposite),
    )
    sw("sync", lock)
    assert sw.installed() == {"lib": "1", "fallback": "1"}
    assert sw.python("import lib; print(lib.KIND)") == "plain"


def test_a_lock_with_only_variants_is_refused(sw, wheels):
    said = sw("sync", write_lock(sw, entry("lib", make_variants(wheels, "1"))), status=1).stderr
    assert "variants" in said and not sw.venv.exists()
