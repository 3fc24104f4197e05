"""The speed targets, each as a ratio between variants that were measured in one run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import geometric_mean

from peers import Cases

Figures = dict[str, float]
PLACES = ("constant", "parameter", "shared", "global")
WORKLOADS = ("convolution", "back-projection", "transport", "dequantisation", "server")


@dataclass(frozen=True)
class Target:
    """With `faster`, a speed-up and its floor; else a ratio of times and its cap."""

    claim: str
    figure: float
    bound: float
    faster: bool

    @property
    def met(self) -> bool:
        shown = round(self.figure, 2)
        return shown >= self.bound if self.faster else shown <= self.bound


def select(cases: Cases, prefix: str) -> Cases:
    """The cases under a prefix, named by the rest."""
    return {
        name.removeprefix(prefix): each for name, each in cases.items() if name.startswith(prefix)
    }


def best_of(figures: Figures, names: Iterable[str]) -> float:
    return min(figures[name] for name in names if name in figures)


def best_by_hand(figures: Figures) -> float:
    return best_of(figures, (f"hand_{place}" for place in PLACES[1:]))


def workload_speedups(cases: Cases, baseline: Callable[[Figures], float], variant: str) -> Figures:
    """One figure for each workload. One that cannot bake counts as automatic."""
    return {
        name: geometric_mean(
            baseline(each) / each.get(variant, each["automatic"])
            for each in select(cases, f"workload/{name}").values()
        )
        for name in WORKLOADS
    }


class Targets:
    """Collects the targets of each area, in the order of the page."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.all: list[Target] = []
        self.workloads()
        self.reads()
        self.launches()
        self.records()
        self.baking()
        self.placement()
        self.opencl()

    def faster(self, claim: str, figure: float, floor: float) -> None:
        self.all.append(Target(claim, figure, floor, True))

    def at_most(self, claim: str, figure: float, cap: float) -> None:
        self.all.append(Target(claim, figure, cap, False))

    def ratios(self, prefix: str, over: str, under: str) -> list[float]:
        chosen = select(self.cases, prefix).values()
        return [each[over] / each[under] for each in chosen if over in each and under in each]

    def workloads(self) -> None:
        for variant in ("automatic", "baked"):
            gains = workload_speedups(self.cases, lambda each: each["hand_constant"], variant)
            claim = f"Five workloads, {variant}, against `__constant__`"
            self.faster(f"{claim}: geometric mean", geometric_mean(gains.values()), 2)
            self.faster(f"{claim}: the least", min(gains.values()), 1)
        gains = workload_speedups(self.cases, best_by_hand, "automatic")
        for name, gain in gains.items():
            self.at_most(f"Automatic {name} against the best place by hand", 1 / gain, 1.03)
        gains = workload_speedups(self.cases, best_by_hand, "baked")
        for name in ("convolution", "transport", "dequantisation"):
            self.faster(f"Baked {name} against the best place by hand", gains[name], 1)

        sides = (3, 5, 7, 9, 11, 15)
        images = [self.cases[f"workload/convolution/{side}x{side}/4096"] for side in sides]

        def least(peer: str, among: list[Figures]) -> float:
            return min(each[peer] / each["baked"] for each in among)

        claim = "Baked convolution at 4096²"
        self.faster(f"{claim} against NPP, 7×7 and up: the least", least("npp", images[2:]), 4)
        self.faster(f"{claim} against NPP, 3×3 and 5×5: the least", least("npp", images[:2]), 1)
        self.at_most(
            f"{claim} against a copy, 3×3 and 5×5: the most", 1 / least("copy", images[:2]), 1.3
        )
        self.faster(f"{claim} against CuPy: the least", least("cupy", images), 3)

    def reads(self) -> None:
        for place in PLACES:
            worst = max(self.ratios("reads/", place, f"hand_{place}"))
            self.at_most(
                f"Kernel time in `{place}` against the same by hand: the most", worst, 1.03
            )

    def launches(self) -> None:
        for case, place, floor in (
            ("1 thread", "parameter", 2.5),
            ("8 threads", "constant", 3.5),
            ("8 threads", "parameter", 7),
            ("8 threads, 20 us kernels", "constant", 8),
            ("8 threads, 20 us kernels", "parameter", 8),
        ):
            each = self.cases[f"fresh/{case}"]
            claim = f"Fresh 1 KiB in `{place}` against a locked symbol, {case}"
            self.faster(claim, each["locked_symbol"] / each[place], floor)
        for variant in ("kernel", "constant", "global", "automatic", "baked"):
            worst = max(self.ratios("unchanged/", variant, "raw"))
            self.at_most(
                f"Unchanged table, `{variant}`, against a raw launch: the most", worst, 1.2
            )
        gain = self.ratios("allocator/", "cudaMallocAsync", "range")[0]
        self.faster("Allocating and freeing a range against `cudaMallocAsync`", gain, 15)
        for place, use in (("constant", "40 in use"), ("global", "all in use")):
            growth = self.ratios("tables/launch", f"{place}_100000", f"{place}_100")[0]
            self.at_most(f"A launch among 100,000 live tables against 100, {use}", growth, 1.05)

    def records(self) -> None:
        for place in PLACES:
            cost = self.ratios("record/reads", f"record_{place}", place)[0]
            self.at_most(f"A record's array against a flat table in `{place}`", cost, 1.05)
        cost = self.ratios("global/", "global_array", "pointer")[0]
        self.at_most("A global array against a pointer argument", cost, 1.03)
        cost = self.ratios("record/large", "record", "memcpy")[0]
        self.at_most("Packing large arrays against `memcpy`", cost, 2)
        gain = self.ratios("record/small", "cudaMalloc", "record")[0]
        self.faster("Sending 1,000 small arrays against a `cudaMalloc` and a copy each", gain, 50)
        growth = self.ratios("record/small", "pack_10000", "pack_1000")[0]
        self.at_most("Packing 10,000 arrays against 1,000, for each array", growth / 10, 1.25)

    def baking(self) -> None:
        gain = geometric_mean(self.ratios("baked/", "hand_constant", "baked"))
        self.faster("Baked against `__constant__` of run-time length: geometric mean", gain, 2.5)
        cost = max(self.ratios("literals/", "baked", "literals"))
        self.at_most("Baked against literals: the most", cost, 1.03)
        self.faster(
            "A first bake against NVRTC", self.ratios("compile/first", "nvrtc", "baked")[0], 5
        )
        self.faster(
            "A warm start against CuPy's", self.ratios("compile/warm", "cupy", "baked")[0], 2
        )
        cost = self.ratios("compile/ten", "library", "plain")[0]
        self.at_most("Compiling ten kernels against ten plain ones", cost, 2)

    def placement(self) -> None:
        for grid in ("large", "small"):
            chosen = [
                each
                for name, each in select(self.cases, "placement/").items()
                if name.endswith(grid)
            ]
            worst = max(each["automatic"] / best_of(each, PLACES) for each in chosen)
            self.at_most(
                f"Automatic against its best candidate, {grid} grids: the most", worst, 1.05
            )
        for kind, floor in (("uniform", 1.5), ("random", 10)):
            gain = geometric_mean(self.ratios(f"placement/{kind}/", "hand_constant", "automatic"))
            self.faster(
                f"Automatic against `__constant__`, {kind} reads: geometric mean", gain, floor
            )
        cost = max(self.ratios("unchanged/", "automatic", "fixed"))
        self.at_most("Automatic against its place fixed, host time: the most", cost, 1.05)

    def opencl(self) -> None:
        for vendor in ("NVIDIA", "PoCL"):
            launches, reads = (
                self.cases[f"opencl/{vendor}/{part}"] for part in ("launches", "reads")
            )
            cost = max(launches["kernel"], launches["program"]) / launches["bare"]
            self.at_most(
                f"OpenCL on {vendor}: an unchanged table against a bare enqueue", cost, 1.1
            )
            cost = launches["fresh"] / launches["new_buffer"]
            self.at_most(f"OpenCL on {vendor}: fresh values against a new buffer", cost, 1.1)
            cost = max(reads[place] / reads[f"hand_{place}"] for place in PLACES if place in reads)
            self.at_most(f"OpenCL on {vendor}: kernel time against the same by hand", cost, 1.03)
