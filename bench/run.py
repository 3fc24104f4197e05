"""Runs every benchmark, prints the targets, and writes the figures of the manual."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import peers
import report
import targets
from peers import ROOT, Cases

# What Google Benchmark adds to each case beside the variants' figures.
NOT_VARIANTS = {"real_time", "cpu_time"}


def run_benchmarks(programs: Path) -> Cases:
    """Each group gets a new process, so that the heap which one leaves cannot slow another."""
    program = programs / "benchmarks"
    names = subprocess.check_output([program, "--benchmark_list_tests"], text=True).splitlines()
    cases: Cases = {}
    for group in dict.fromkeys(name.split("/")[0] for name in names):
        cases |= run_group(program, group)
    return cases


def run_group(program: Path, group: str) -> Cases:
    """Raises if any case fails, since that means a wrong result."""
    with tempfile.NamedTemporaryFile() as output:
        options = [f"--benchmark_filter=^{group}/", f"--benchmark_out={output.name}"]
        subprocess.run([program, *options], check=True)
        runs = json.load(output)["benchmarks"]
    if failures := [
        f"{run['name']}: {run['error_message']}" for run in runs if "error_message" in run
    ]:
        raise RuntimeError("\n".join(failures))
    return {
        run["name"].removesuffix("/iterations:1"): {
            name: value
            for name, value in run.items()
            if isinstance(value, float) and name not in NOT_VARIANTS
        }
        for run in runs
    }


def describe_machine() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "--id=0"]
    card, driver = subprocess.check_output(query, text=True).strip().split(", ")
    release = subprocess.check_output(["nvcc", "--version"], text=True).split("release ")[1]
    return f"{card}, driver {driver}, CUDA {release.split(',')[0]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--programs", type=Path, help="the build's bin folder; without it, only draw"
    )
    parser.add_argument("--results", type=Path, default=ROOT / "docs/performance/results.json")
    options = parser.parse_args()

    if options.programs:
        import from_python  # It needs a GPU.

        cases = run_benchmarks(options.programs)
        for more in (
            from_python.measure(),
            peers.convergence(options.programs),
            peers.tutorial(options.programs),
            peers.compile_time(),
        ):
            for name, figures in more.items():
                cases.setdefault(name, {}).update(figures)
        rounded = {
            name: {variant: float(f"{value:.5g}") for variant, value in figures.items()}
            for name, figures in cases.items()
        }
        options.results.parent.mkdir(exist_ok=True)
        options.results.write_text(
            json.dumps({"machine": describe_machine(), "cases": rounded}, indent=1)
        )

    results = json.loads(options.results.read_text())
    report.write(ROOT / "docs", results["machine"], results["cases"])
    print(*targets.Targets(results["cases"]).all, sep="\n")


if __name__ == "__main__":
    main()
