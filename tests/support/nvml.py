"""A compiled stand-in for the driver's library: two H100s, and a GPU that has no name yet."""

import subprocess
from pathlib import Path

NVML = """
#include <cstring>
extern "C" {
int nvmlInit_v2() { return STATUS; }
int nvmlShutdown() { return 0; }
int nvmlSystemGetDriverVersion(char* text, unsigned) { return !strcpy(text, "570.124.06"); }
int nvmlDeviceGetCount_v2(unsigned* count) { return !(*count = 3); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* device) { *device = index; return 0; }
int nvmlDeviceGetName(long device, char* text, unsigned) {
  return !strcpy(text, device < 2 ? "NVIDIA H100 80GB HBM3" : "NVIDIA Not Yet Named");
}
int nvmlDeviceGetCudaComputeCapability(long device, int* major, int* minor) {
  *major = device < 2 ? 9 : 8;
  *minor = device < 2 ? 0 : 6;
  return 0;
}
}
"""


def stand_in_driver(folder: Path, status: int = 0) -> dict[str, Path]:
    """The variables under which it is found."""
    library = folder / "libnvidia-ml.so.1"
    command = ["g++", "-shared", "-fPIC", f"-DSTATUS={status}", "-xc++", "-", "-o", library]
    subprocess.run(command, input=NVML, text=True, check=True)
    return {"LD_LIBRARY_PATH": folder}
