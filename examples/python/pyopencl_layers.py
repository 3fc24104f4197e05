"""Passes a nested struct with arrays of any length to an OpenCL kernel."""

from dataclasses import dataclass

import constmem as cm
import numpy as np
import pyopencl as cl
import pyopencl.array
from numpy.typing import NDArray


@dataclass
class Stage:
    terms: NDArray[np.float32]


@dataclass
class Chain:
    scale: np.float32
    stages: list[Stage]


SOURCE = """
kernel void apply(CONSTMEM_TABLE(Chain, chain), global float* x) {
  float value = chain->scale * x[get_global_id(0)];
  for (int s = 0; s < CONSTMEM_COUNT(chain->stages); ++s) {
    float sum = 0;
    for (int k = 0; k < CONSTMEM_COUNT(CONSTMEM_AT(chain->stages, s).terms); ++k)
      sum = sum * value + CONSTMEM_AT(CONSTMEM_AT(chain->stages, s).terms, k);
    value = sum;
  }
  x[get_global_id(0)] = value;
}"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
apply = cm.opencl.Kernel(context, SOURCE, "apply", types=[Chain])

inner, outer = np.array([1, 0, 1], "f4"), np.array([3, -2], "f4")
chain = cm.Record(Chain(np.float32(0.5), [Stage(inner), Stage(outer)]))
values = np.linspace(-1, 1, 1000, dtype="f4")
x = pyopencl.array.to_device(queue, values)
apply(queue, x.shape, None, cm.known_extents(chain), x)
assert np.allclose(x.get(), np.polyval(outer, np.polyval(inner, 0.5 * values)))
