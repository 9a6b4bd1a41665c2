"""Stand-ins for the frameworks: empty wheels with the real names, versions and requirements."""

from pathlib import Path

from support.wheels import make_wheel

NATIVE = "py3-none-manylinux_2_17_x86_64"
ARM = "py3-none-manylinux_2_17_aarch64"
LIBRARIES = {
    "cu118": {"nvidia-cuda-runtime-cu11": "11.8.89", "nvidia-cudnn-cu11": "9.1.0.70"},
    "cu121": {"nvidia-cuda-runtime-cu12": "12.1.105", "nvidia-cudnn-cu12": "8.9.2.26"},
    "cu124": {"nvidia-cuda-runtime-cu12": "12.4.127", "nvidia-cudnn-cu12": "9.1.0.70"},
    "cu126": {"nvidia-cuda-runtime-cu12": "12.6.77", "nvidia-cudnn-cu12": "9.10.2.21"},
    "cu128": {"nvidia-cuda-runtime-cu12": "12.8.90", "nvidia-cudnn-cu12": "9.10.2.21"},
    "cu130": {"nvidia-cuda-runtime": "13.0.96", "nvidia-cudnn-cu13": "9.19.0.56"},
    "cpu": {},
}
# torch, the torchvision that belongs to it, and the variant of its default build.
RELEASES = [
    ("2.1.1", "0.16.1", "cu121"),
    ("2.5.1", "0.20.1", "cu124"),
    ("2.8.0", "0.23.0", "cu128"),
    ("2.10.0", "0.25.0", "cu128"),
    ("2.11.0", "0.26.0", "cu130"),
]


def torch_wheel(folder: Path, version: str, variant: str) -> Path:
    pins = [f"{name}=={pin}" for name, pin in LIBRARIES[variant].items()]
    return make_wheel(folder, "torch", version, pins, tag=NATIVE)


def publish_torch(index, folder: Path) -> None:
    """What the usual index has: builds with no suffix, and NVIDIA's libraries."""
    index.add(make_wheel(folder, "torch", "1.4.0", tag=NATIVE))
    for torch, vision, variant in RELEASES:
        index.add(torch_wheel(folder, torch, variant))
        index.add(make_wheel(folder, "torchvision", vision, [f"torch=={torch}"], tag=NATIVE))
    for libraries in [*LIBRARIES.values(), {"nvidia-cudnn-cu12": "9.20.0.48"}]:
        for name, version in libraries.items():
            index.add(make_wheel(folder, name, version, tag=NATIVE))


def publish_vendor_build(index, folder: Path, torch: str, variant: str) -> None:
    """As on PyTorch's index: a folder for each variant, and a suffix on each version."""
    vision = next(vision for release, vision, _ in RELEASES if release == torch)
    build = f"{torch}+{variant}"
    index.add(
        torch_wheel(folder, build, variant),
        make_wheel(folder, "torchvision", f"{vision}+{variant}", [f"torch=={build}"], tag=NATIVE),
        index=f"whl/{variant}",
    )


def publish_arm_torch(index, folder: Path) -> None:
    """What the usual index has for aarch64, where torch is built for the CPU before 2.11."""
    for torch, vision, variant in RELEASES:
        libraries = LIBRARIES[variant if torch == "2.11.0" else "cpu"]
        pins = [f"{name}=={pin}" for name, pin in libraries.items()]
        index.add(make_wheel(folder, "torch", torch, pins, tag=ARM))
        index.add(make_wheel(folder, "torchvision", vision, [f"torch=={torch}"], tag=ARM))
    for name, version in LIBRARIES["cu130"].items():
        index.add(make_wheel(folder, name, version, tag=ARM))


def publish_arm_vendor_build(index, folder: Path, torch: str, variant: str) -> None:
    """As on PyTorch's index, where the older aarch64 wheels have the same names in every folder."""
    vision = next(vision for release, vision, _ in RELEASES if release == torch)
    torch_suffix = "" if torch in ("2.1.1", "2.5.1") else f"+{variant}"
    vision_suffix = f"+{variant}" if vision >= "0.25" else ""
    folder = folder / variant
    index.add(
        make_wheel(folder, "torch", torch + torch_suffix, tag=ARM),
        make_wheel(folder, "torchvision", vision + vision_suffix, [f"torch=={torch}"], tag=ARM),
        index=f"whl/{variant}",
    )


def publish_onnxruntime(index, folder: Path) -> None:
    def release(version, cuda=None, cudnn=None):
        extras = {"cuda": [cuda], "cudnn": [cudnn]} if cuda else None
        return make_wheel(folder, "onnxruntime-gpu", version, tag=NATIVE, extras=extras)

    index.add(
        release("1.18.0"),
        release("1.22.0", "nvidia-cuda-runtime-cu12~=12.0", "nvidia-cudnn-cu12~=9.0"),
        release("1.28.0", "nvidia-cuda-runtime~=13.0", "nvidia-cudnn-cu13~=9.0"),
    )


def vendor_requests(index) -> list[str]:
    return [each.path for each in index.requests if "/whl/" in each.path or "/nvidia/" in each.path]
