"""Measurements that need another process: cold and warm starts, and compile times.

Each function returns cases in the form of the C++ benchmarks: microseconds by variant.
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

Cases = dict[str, dict[str, float]]

ROOT = Path(__file__).resolve().parent.parent


def in_turn(variants: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median of each variant, after one round that warms up."""
    samples = [{name: run() for name, run in variants.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in samples[1:]) for name in variants}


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


def tutorial(programs: Path) -> Cases:
    """The program of the tutorial, which fails if its steps disagree."""
    lines = subprocess.check_output(programs / "tutorial", text=True).splitlines()
    steps = (line.removesuffix(" us").split(": ") for line in lines if ": " in line)
    return {"tutorial/blur": {name: float(figure) for name, figure in steps}}


def compile_time() -> Cases:
    """Two files, with and without the library."""

    def microseconds(file: str, *compiles: list[str]) -> float:
        source = ROOT / "bench/compile_time" / file
        command: list[str | Path] = ["nvcc", "-std=c++20", "-O3", f"-I{ROOT}/include", "-c", source]
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            for flags in compiles:
                subprocess.run([*command, *flags, "-o", f"{folder}/out.o"], check=True)
            return 1e6 * (time.perf_counter() - start)

    plain = ["-arch=sm_90"]
    library = [*plain, "-DWITH_CONSTMEM"]
    embedding = [*library, "-DCONSTMEM_LTO_BEGIN=begin", "-DCONSTMEM_LTO_END=end"]
    lto = ["-DWITH_CONSTMEM", "-DCONSTMEM_LTO_BUILD", "-rdc=true", "--gen-opt-lto"]
    lto += ["-gencode=arch=compute_90,code=lto_90", "-Xcompiler=-O0,-g0,-w"]
    return {
        f"nvcc/{name}": in_turn(
            {
                "without": partial(microseconds, file, plain),
                "library": partial(microseconds, file, *compiles),
            },
            rounds,
        )
        for name, file, compiles, rounds in [
            ("ten kernels", "ten_kernels.cu", [library], 3),
            ("a large file, with baking", "large_file.cu", [embedding, lto], 1),
        ]
    }
