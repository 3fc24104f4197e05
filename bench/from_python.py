"""The Python package beside CuPy, PyTorch and Triton, in microseconds."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import constmem as cm
import cupy
import numpy as np
import torch
import triton
import triton.language as tl
from cupyx.scipy import ndimage
from peers import Cases, in_turn

SOURCE = """
struct table { float values[256]; };
__constant__ float c_taps[256];
#define BODY(taps) { const int i = threadIdx.x; y[i] = a[i] * scale + b[i] + taps[i]; }
#define REST const float* a, const float* b, float* y, float scale
extern "C" __global__ void by_pointer(const float* taps, REST) BODY(taps)
extern "C" __global__ void by_value(const table taps, REST) BODY(taps.values)
extern "C" __global__ void by_symbol(REST) BODY(c_taps)
"""

# The floor: a loop in C around the driver's call.
FLOOR = """
#include <cuda.h>
void repeat(CUfunction function, void** parameters, int count) {
  while (count--) cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, 0, parameters, 0);
}"""

# Each thread makes a column of outputs, and the image has a border for the taps to reach into.
FILTER = """
extern "C" __global__ void correlate(const float* __restrict__ taps, int side,
                                     const float* __restrict__ x, float* __restrict__ y, int size) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int top = 8 * (blockIdx.y * blockDim.y + threadIdx.y);
  float sums[8] = {};
  for (int i = 0; i < side; ++i)
    for (int j = 0; j < side; ++j)
      for (int k = 0; k < 8; ++k)
        sums[k] += taps[i * side + j] * x[(top + k + i) * (size + side - 1) + column + j];
  for (int k = 0; k < 8; ++k) y[(top + k) * size + column] = sums[k];
}"""

# The context exists, and the driver has done a copy, before the clock starts.
FIRST_RESULT = """
import sys, time, constmem, cupy, numpy
who, source = sys.argv[1:]
value = cupy.asarray([2], dtype="f4")
terms = numpy.array([1, 2, 3], "f4")
cupy.cuda.Device().synchronize()
start = time.perf_counter()
if who == "cupy":
    cupy.RawKernel(source, "run")((1,), (1,), (cupy.asarray(terms), value))
else:
    constmem.Kernel(source, "run")(1, 1, terms, value)
cupy.cuda.Device().synchronize()
print(1e6 * (time.perf_counter() - start))
assert value.get()[0] == 11
"""

LAUNCHES = 2000


@triton.jit  # type: ignore[untyped-decorator]
def in_triton(taps: tl.tensor, a: tl.tensor, b: tl.tensor, y: tl.tensor, scale: tl.tensor) -> None:
    i = tl.arange(0, 256)
    tl.store(y + i, tl.load(a + i) * scale + tl.load(b + i) + tl.load(taps + i))


def microseconds(launch: Callable[[], object], count: int = LAUNCHES) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        launch()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start) / count


def compare(
    launches: dict[str, Callable[[], object]], out: Any, expected: Any, count: int = LAUNCHES
) -> dict[str, Callable[[], float]]:
    """Checks the result of each launch, and returns what times it."""
    for name, launch in launches.items():
        out[...] = 0
        launch()
        if not cupy.allclose(out, cupy.asarray(expected), atol=1e-3):
            raise RuntimeError(f"the result of {name} is wrong")
    return {name: partial(microseconds, each, count) for name, each in launches.items()}


def driver_floor(kernel: Any, arrays: list[Any]) -> Callable[[], float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "floor.c").write_text(FLOOR)
        command = ["nvcc", "-shared", "-Xcompiler=-fPIC", "-cudart=none", "floor.c", "-lcuda"]
        subprocess.run([*command, "-o", "floor.so"], cwd=folder, check=True)
        repeat = ctypes.CDLL(f"{folder}/floor.so").repeat
    values = [*(ctypes.c_void_p(each.data.ptr) for each in arrays), ctypes.c_float(2)]
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    function = ctypes.c_void_p(kernel.kernel.ptr)
    return lambda: (
        microseconds(lambda: (values, repeat(function, pointers, LAUNCHES)), 1) / LAUNCHES
    )


def launches() -> Cases:
    taps = np.random.default_rng(1).random(256, dtype="f4")
    a, b, y, resident = (cupy.asarray(taps * each) for each in (2, 3, 0, 1))
    ta, tb, ty, t_resident = map(torch.from_dlpack, (a, b, y, resident))
    host = torch.from_numpy(taps)
    module = cupy.RawModule(code=SOURCE)
    raw, by_value, by_symbol = map(module.get_function, ("by_pointer", "by_value", "by_symbol"))
    symbol = module.get_global("c_taps")
    as_struct = taps.view([("values", "f4", 256)])
    kernel, table, two = cm.Kernel(SOURCE, "by_pointer"), cm.Table(taps), np.float32(2)
    one, block = (1,), (256,)

    def with_symbol() -> None:
        symbol.copy_from_host_async(taps.ctypes.data, taps.nbytes)
        by_symbol(one, block, (a, b, y, two))

    unchanged: dict[str, Callable[[], object]] = {
        "with_cupy": lambda: kernel(one, block, table, a, b, y, 2.0),
        "with_torch": lambda: kernel(one, block, table, ta, tb, ty, 2.0),
        "raw_kernel": lambda: raw(one, block, (resident, a, b, y, two)),
        "torch_operator": lambda: torch.add(tb, ta, alpha=2.5, out=ty),
        "triton": lambda: in_triton[one](t_resident, ta, tb, ty, 2.0),
    }
    fresh: dict[str, Callable[[], object]] = {
        "tuned": lambda: kernel(one, block, cm.tuned(taps), a, b, y, 2.0),
        "plain": lambda: kernel(one, block, taps, a, b, y, 2.0),
        "cupy_by_value": lambda: by_value(one, block, (as_struct, a, b, y, two)),
        "cupy_symbol": with_symbol,
        "cupy_asarray": lambda: raw(one, block, (cupy.asarray(taps), a, b, y, two)),
        "torch_non_blocking": lambda: torch.add(
            host.cuda(non_blocking=True), ta, alpha=3.5, out=ty
        ),
    }

    def with_new_values(launch: Callable[[], object]) -> None:
        view[0] = 1e-5 if view[0] == 0 else 0
        launch()

    view: Any = taps.data
    for each in (a, b, resident):
        each[0] = 0
    table[0] = 0
    changing: dict[str, Callable[[], object]] = {
        name: partial(with_new_values, each) for name, each in fresh.items()
    }
    microseconds(changing["tuned"], 400_000)
    expected = 8 * resident
    floor = {"driver": driver_floor(raw, [resident, a, b, y])}
    return {
        "python/unchanged": in_turn(compare(unchanged, y, expected) | floor, 15),
        "python/new values": in_turn(compare(changing, y, expected), 15),
    }


def filters() -> Cases:
    size, cases = 4096, {}
    kernel, raw = cm.Kernel(FILTER, "correlate"), cupy.RawKernel(FILTER, "correlate")
    image = cupy.random.uniform(-0.9, 0.9, (size, size), "f4")
    out = cupy.empty_like(image)
    grid, block = (size // 32, size // 64), (32, 8)
    for side in (7, 15):
        taps = np.random.default_rng(side).uniform(-0.9, 0.9, (side, side)).astype("f4")
        there, table = cupy.asarray(taps), cm.Table(taps)
        padded = cupy.pad(image, side // 2, mode="edge")
        kernel.tune(grid, block, cm.tuned(table), side, padded, out, size)
        variants: dict[str, Callable[[], object]] = {
            "tuned": partial(kernel, grid, block, cm.tuned(table), side, padded, out, size),
            "plain": partial(kernel, grid, block, table, side, padded, out, size),
            "raw_kernel": partial(
                raw, grid, block, (there, np.int32(side), padded, out, np.int32(size))
            ),
            "ndimage": partial(ndimage.correlate, image, there, output=out, mode="nearest"),
        }
        expected = ndimage.correlate(image, there, mode="nearest")
        cases[f"python/filter/{side}x{side}"] = in_turn(compare(variants, out, expected, 10), 7)
    return cases


def first_results() -> Cases:
    """Each figure is from a new process. The driver's own cache is off."""
    body = "float* x) { *x = (terms[0] * *x + terms[1]) * *x + terms[2]; }"
    pointer = f'extern "C" __global__ void run(const float* terms, {body}'
    span = (
        f"#include <cuda/std/span>\n__global__ void run(cuda::std::span<const float> terms, {body}"
    )

    def run(who: str, source: str, folder: str) -> float:
        caches = {"CONSTMEM_CACHE_DIR": f"{folder}/own", "CUPY_CACHE_DIR": f"{folder}/cupy"}
        environment = os.environ | caches | {"CUDA_CACHE_DISABLE": "1"}
        command = [sys.executable, "-c", FIRST_RESULT, who, source]
        return float(subprocess.check_output(command, env=environment))

    cases: Cases = {"python/first result/cold": {}, "python/first result/warm": {}}
    for name, source in (("cupy", pointer), ("pointer", pointer), ("span", span)):
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as two:
            for each in cases.values():
                each[name] = min(run(name, source, one), run(name, source, two))
    return cases


def measure() -> Cases:
    return launches() | filters() | first_results()
