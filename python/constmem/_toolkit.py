"""Finds NVIDIA's compilers and headers, without loading them."""

import functools
import importlib.util
import os
from pathlib import Path

from cuda.pathfinder import find_nvidia_header_directory

# One of each wheel of headers. A toolkit makes up for those that are not installed.
_HEADERS = ("cuda_fp16.h", "cuda/std/span", "crt/host_defines.h")


@functools.cache
def folders() -> tuple[list[str], list[str]]:
    """Those of the libraries and of the headers. With none, the library looks by itself."""
    if (found := find_nvidia_header_directory("nvrtc")) is None:
        return [], []
    own = Path(found)
    libraries = [own.parent / "lib64", own.parent / "lib"]
    headers = [own, own / "cccl"]
    if own.parent.name == "cuda_nvrtc":  # CUDA 12 has a wheel, and a folder, for each part.
        libraries.append(own.parent.parent / "nvjitlink/lib")
        headers += sorted(own.parent.parent.glob("*/include"))
    toolkit = Path(os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda")
    if not all(any((each / file).exists() for each in headers) for file in _HEADERS):
        headers += [toolkit / "include", toolkit / "include/cccl"]
    libraries.append(toolkit / "lib64")
    return list(map(str, libraries)), list(dict.fromkeys(str(h) for h in headers if h.is_dir()))


def cupy_headers() -> list[str]:
    """The folder of `<cupy/complex.cuh>` and its kin, if CuPy is installed."""
    package = importlib.util.find_spec("cupy")
    if package is None or package.origin is None:
        return []
    return [str(Path(package.origin).parent / "_core/include")]
