"""Measurements that need another process: CuPy, cold and warm starts, and compile times.

Each function returns cases in the form of the C++ benchmarks: microseconds by variant.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

Cases = dict[str, dict[str, float]]

ROOT = Path(__file__).resolve().parent.parent

KERNEL = """
extern "C" __global__ void polynomial(const float* terms, int count, float* x) {
  float sum = 0;
  for (int k = 0; k < count; ++k) sum = sum * *x + terms[k];
  *x = sum;
}
"""

# The context exists, and the driver has done a copy, before the clock starts; so too in warm_start.
CUPY_WARM_START = """
import sys, time, cupy, numpy
source = open(sys.argv[1]).read()
value = cupy.asarray([2], dtype="f4")
cupy.cuda.Device().synchronize()
start = time.perf_counter()
terms = cupy.asarray([1, 2, 3], dtype="f4")
cupy.RawKernel(source, "polynomial")((1,), (1,), (terms, numpy.int32(3), value))
cupy.cuda.Device().synchronize()
print(1e6 * (time.perf_counter() - start))
assert value.get()[0] == 11
"""


def in_turn(variants: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median of each variant, after one round that warms up."""
    samples = [{name: run() for name, run in variants.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in samples[1:]) for name in variants}


def cupy_correlate() -> Cases:
    """CuPy on the filters and the image size of the convolution workload."""
    import cupy
    import numpy
    from cupyx.scipy import ndimage

    random = numpy.random.default_rng(1)
    host_image = random.uniform(-0.9, 0.9, (4096, 4096)).astype("f4")
    image, out = cupy.asarray(host_image), cupy.empty(host_image.shape, "f4")

    def microseconds(taps: "cupy.ndarray") -> float:
        start, stop = cupy.cuda.Event(), cupy.cuda.Event()
        for index in range(6):
            if index == 1:
                start.record()
            ndimage.correlate(image, taps, output=out, mode="nearest")
        stop.record()
        stop.synchronize()
        return float(1000 * cupy.cuda.get_elapsed_time(start, stop) / 5)

    cases = {}
    for side in (3, 5, 7, 9, 11, 15):
        taps = random.uniform(-0.9, 0.9, (side, side)).astype("f4")
        name = f"workload/convolution/{side}x{side}/4096"
        cases[name] = in_turn({"cupy": partial(microseconds, cupy.asarray(taps))}, 7)
        expected = (host_image[:side, :side] * taps).sum()
        if abs(float(out[side // 2, side // 2]) - expected) > 1e-3:
            raise RuntimeError(f"CuPy's result for {name} is wrong")
    return cases


def warm_start(programs: Path) -> Cases:
    """A new process each time, with a cache that the first round has filled."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "polynomial.cu")
        source.write_text(KERNEL)
        caches = {"CONSTMEM_CACHE_DIR": f"{folder}/constmem", "CUPY_CACHE_DIR": f"{folder}/cupy"}

        def reported(*command: str | Path) -> float:
            return float(subprocess.check_output([*command, source], env=os.environ | caches))

        variants: dict[str, Callable[[], float]] = {
            "cupy": partial(reported, sys.executable, "-c", CUPY_WARM_START),
            "baked": partial(reported, programs / "warm_start"),
        }
        return {"compile/warm start": in_turn(variants, 3)}


def convergence(programs: Path) -> Cases:
    """Two processes, of which the second finds the first one's cache."""
    cases = {}
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("cold", "warm"):
            environment = os.environ | {"CONSTMEM_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}
            figures = subprocess.check_output(programs / "convergence", env=environment).split()
            names = ("microseconds", "launches")
            cases[f"convergence/{cache}"] = dict(zip(names, map(float, figures), strict=True))
    return cases


def compile_time() -> Cases:
    """One file of ten kernels, with and without the library."""

    def microseconds(*flags: str) -> float:
        source = ROOT / "bench/compile_time/ten_kernels.cu"
        command = ["nvcc", "-std=c++20", "-O3", "-arch=sm_90", f"-I{ROOT}/include", *flags]
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            subprocess.run([*command, "-c", source, "-o", f"{folder}/out.o"], check=True)
            return 1e6 * (time.perf_counter() - start)

    variants: dict[str, Callable[[], float]] = {
        "plain": microseconds,
        "library": partial(microseconds, "-DWITH_CONSTMEM"),
    }
    return {"compile/ten kernels": in_turn(variants, 3)}
