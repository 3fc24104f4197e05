"""The speed targets, each as a ratio between variants that were measured in one run."""

from dataclasses import dataclass
from statistics import geometric_mean

from peers import Cases

Figures = dict[str, float]
PLACES = ("constant", "parameter", "shared", "global")


@dataclass(frozen=True)
class Target:
    """With `faster`, a speed-up and its floor; else a ratio of times and its cap."""

    claim: str
    figure: float
    bound: float
    faster: bool

    def __str__(self) -> str:
        shown = round(self.figure, 2)
        is_met = shown >= self.bound if self.faster else shown <= self.bound
        bound = f"{'at least' if self.faster else 'at most'} {self.bound:g}"
        return f"{'met' if is_met else 'MISSED':7}{shown:8.2f}  {bound:14}{self.claim}"


def select(cases: Cases, prefix: str) -> Cases:
    """The cases under a prefix, named by the rest."""
    return {
        name.removeprefix(prefix): each for name, each in cases.items() if name.startswith(prefix)
    }


def best_by_hand(figures: Figures) -> float:
    return min(time for name, time in figures.items() if name.startswith(("hand_", "template_")))


class Targets:
    """Collects the targets of each area."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.all: list[Target] = []
        self.kernels()
        self.convolution()
        self.tuning()
        self.launches()
        self.compiling()
        self.symbols()
        self.python()
        self.places()
        self.opencl()

    def faster(self, claim: str, figure: float, floor: float) -> None:
        self.all.append(Target(claim, figure, floor, True))

    def at_most(self, claim: str, figure: float, cap: float) -> None:
        self.all.append(Target(claim, figure, cap, False))

    def ratios(self, prefix: str, over: str, under: str) -> list[float]:
        chosen = select(self.cases, prefix).values()
        return [each[over] / each[under] for each in chosen if over in each and under in each]

    def against_best(self, prefix: str, variant: str) -> list[float]:
        return [each[variant] / best_by_hand(each) for each in select(self.cases, prefix).values()]

    def kernels(self) -> None:
        gain = geometric_mean(self.ratios("uniform/", "hand_constant", "tuned"))
        self.faster("Twelve kernels, `tuned` against `__constant__`: geometric mean", gain, 3)
        costs = self.against_best("uniform/", "tuned")
        claim = "The same against the best by hand, templates included"
        self.faster(f"{claim}: geometric mean", 1 / geometric_mean(costs), 1.2)
        self.at_most(f"{claim}: the most", max(costs), 1.03)
        for variant in ("known_extents", "tuned"):
            costs = self.against_best("new values/", variant)
            claim = f"New values at every launch, `{variant}` against the best by hand"
            self.at_most(f"{claim}: geometric mean", geometric_mean(costs), 1.03)
            self.at_most(f"{claim}: the most", max(costs), 1.03)
        cost = max(self.ratios("uniform/", "plain", "hand_pointer"))
        self.at_most("A plain table against a `const __restrict__` pointer: the most", cost, 1.02)
        for case in select(self.cases, "choices/"):
            cost = self.against_best(f"choices/{case}", "tuned")[0]
            self.at_most(f"`tuned` with {case} against the best by hand", cost, 1.05)
        gain = geometric_mean(self.ratios("lookups/", "hand_constant", "tuned"))
        self.faster("Random lookups, `tuned` against `__constant__`: geometric mean", gain, 10)

    def convolution(self) -> None:
        for sides, floor in (((3, 5), 1), ((7,), 5.5), ((9, 11, 15), 5)):
            names = [f"{side}x{side}" for side in sides]
            gain = min(
                self.ratios(f"workload/convolution/{name}/4096", "npp", "tuned")[0]
                for name in names
            )
            claim = f"Convolution at 4096², {', '.join(names).replace('x', '×')}"
            self.faster(f"{claim}, `tuned` against NPP", gain, floor)

    def tuning(self) -> None:
        self.at_most(
            "Seconds to 90% of the final speed, with a cold cache",
            self.cases["convergence/cold"]["microseconds"] / 1e6,
            2,
        )
        launches = self.cases["convergence/warm"]["launches"]
        self.at_most("Launches to 90% of the final speed, with a warm cache", launches, 10)
        cost = max(self.ratios("no gain/", "tuned", "plain"))
        self.at_most("Ten seconds of `tuned` with nothing to gain, against plain", cost, 1.03)

    def launches(self) -> None:
        for variant, cap in (("plain", 1.1), ("tuned", 1.15), ("constant", 1.2), ("baked", 1.2)):
            worst = max(self.ratios("unchanged/", variant, "raw"))
            self.at_most(
                f"Unchanged table, `{variant}`, against a raw launch: the most", worst, cap
            )
        for case, variant, floor in (
            ("1 KiB, 1 thread", "plain", 2),
            ("1 KiB, 8 threads", "plain", 5),
            ("8 KiB, 1 thread", "plain", 2),
            ("8 KiB, 8 threads", "plain", 5),
            ("1 KiB, 8 threads", "tuned", 8),
        ):
            each = self.cases[f"fresh/{case}"]
            claim = f"New values, `{variant}`, against a locked symbol: {case}"
            self.faster(claim, each["locked_symbol"] / each[variant], floor)
        for variant, use in (("used", "all in use"), ("held", "all held by a graph")):
            growth = self.ratios("tables/launch", f"{variant}_100000", f"{variant}_100")[0]
            self.at_most(f"A launch among 100,000 live tables against 100, {use}", growth, 1.1)

    def compiling(self) -> None:
        cost = max(self.ratios("literals/", "baked", "literals"))
        self.at_most("`known` values against literals: the most", cost, 1.03)
        cost = self.ratios("compile/first", "baked", "nvrtc")[0]
        self.at_most("From new values to a result, against NVRTC with no headers", cost, 1)
        cost = self.ratios("nvcc/ten", "library", "without")[0]
        self.at_most("Compiling ten kernels against ten plain ones", cost, 1.3)
        cost = self.ratios("nvcc/a large", "library", "without")[0]
        self.at_most("Compiling a large file with baking against without the library", cost, 2.2)

    def symbols(self) -> None:
        gain = self.ratios("by name/transport", "hand_constant", "tuned")[0]
        self.faster("The transport example, after against before", gain, 2)
        gain = min(self.ratios("by name/random", "hand_constant", "known"))
        self.faster("A symbol that is read at random, baked by name: the least", gain, 10)
        cost = max(self.ratios("bind/", each, "raw")[0] for each in ("bind", "after_a_graph"))
        self.at_most("`bind` with unchanged values against a raw launch", cost, 1.2)

    def python(self) -> None:
        each = self.cases["python/unchanged"]
        own = max(each["with_cupy"], each["with_torch"])
        self.at_most("Python: microseconds over a launch from C", own - each["driver"], 1.2)
        for peer, floor in (("raw_kernel", 1), ("torch_operator", 1), ("triton", 3)):
            self.faster(f"Python: a launch against {peer}", each[peer] / own, floor)
        each = self.cases["python/new values"]
        fastest = min(each["cupy_by_value"], each["cupy_symbol"])
        for peer, time, tuned_floor in (
            ("CuPy's fastest", fastest, 2),
            ("asarray", each["cupy_asarray"], 4.5),
            ("non_blocking", each["torch_non_blocking"], 3),
        ):
            for form, least in (("tuned", tuned_floor), ("plain", 1)):
                self.faster(f"Python: new values, {form}, against {peer}", time / each[form], least)
        for side, ndimage_floor in (("7x7", 6.5), ("15x15", 10)):
            for peer, least in (("raw_kernel", 1.8), ("ndimage", ndimage_floor)):
                gain = self.ratios(f"python/filter/{side}", peer, "tuned")[0]
                self.faster(f"Python: a {side} filter against {peer}", gain, least)
        cold, warm = (self.cases[f"python/first result/{cache}"] for cache in ("cold", "warm"))
        self.faster("Python: a cold start against CuPy's", cold["cupy"] / cold["pointer"], 1)
        self.at_most("Python: seconds of a cold start with a span", cold["span"] / 1e6, 0.3)
        self.faster("Python: a warm start against CuPy's", warm["cupy"] / warm["pointer"], 5)

    def places(self) -> None:
        for place in PLACES:
            worst = max(self.ratios("reads/", place, f"hand_{place}"))
            self.at_most(
                f"Kernel time in `{place}` against the same by hand: the most", worst, 1.03
            )
        cost = max(self.ratios("record/reads", f"record_{place}", place)[0] for place in PLACES)
        self.at_most("A record's array against a flat table in the same place", cost, 1.05)
        cost = self.ratios("global/", "global_array", "pointer")[0]
        self.at_most("A global array against a pointer argument", cost, 1.03)
        cost = self.ratios("record/large", "record", "memcpy")[0]
        self.at_most("Packing large arrays against `memcpy`", cost, 2)
        gain = self.ratios("record/small", "cudaMalloc", "record")[0]
        self.faster("Sending 1,000 small arrays against a `cudaMalloc` and a copy each", gain, 50)
        growth = self.ratios("record/small", "pack_10000", "pack_1000")[0]
        self.at_most("Packing 10,000 arrays against 1,000, for each array", growth / 10, 1.25)

    def opencl(self) -> None:
        for vendor, floor in (("NVIDIA", 2), ("PoCL", 1)):
            launches, reads = (
                self.cases[f"opencl/{vendor}/{part}"] for part in ("launches", "reads")
            )
            gain = reads["hand_constant"] / reads["tuned"]
            self.faster(f"OpenCL on {vendor}: `tuned` against `constant`", gain, floor)
            cost = max(launches["kernel"], launches["program"]) / launches["bare"]
            self.at_most(
                f"OpenCL on {vendor}: an unchanged table against a bare enqueue", cost, 1.1
            )
            cost = launches["fresh"] / launches["new_buffer"]
            self.at_most(f"OpenCL on {vendor}: fresh values against a new buffer", cost, 1.1)
            cost = max(reads[place] / reads[f"hand_{place}"] for place in PLACES if place in reads)
            self.at_most(f"OpenCL on {vendor}: kernel time against the same by hand", cost, 1.03)
