"""One interface to each package that users launch from. Those with no device are skipped."""

import os
import tempfile

import numpy as np
import pytest

_cache = tempfile.TemporaryDirectory()
os.environ["CONSTMEM_CACHE_DIR"] = _cache.name

import constmem as cm  # noqa: E402

# Test kernels are written once, in these words.
CUDA_WORDS = """
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define SIZE(table) static_cast<int>(table.size())
#define COUNT(member) SIZE(member)
#define AT(member, index) member[index]
#define FIELD(record, name) record.name
#define ADD(target) atomicAdd(target, 1)
#define CONSTMEM_TABLE(T, name) cuda::std::span<const T> name
#define RECORD(T, name) const T& name
#include <cuda/std/span>
#line 1
"""
OPENCL_WORDS = """
#define KERNEL kernel void
#define GLOBAL global
#define ID get_global_id(0)
#define SIZE(table) CONSTMEM_SIZE(table)
#define COUNT(member) CONSTMEM_COUNT(member)
#define AT(member, index) CONSTMEM_AT(member, index)
#define FIELD(record, name) record->name
#define ADD(target) atomic_inc(target)
#line 1
"""


class Cuda:
    places = ("constant", "parameter", "shared", "global", "baked")

    def kernel(self, source, **keywords):
        kernel = cm.Kernel(CUDA_WORDS + source, "run", **keywords)

        def launch(threads, *arguments, queue=None, tunes=False):
            (kernel.tune if tunes else kernel)(1, threads, *arguments, stream=queue)

        return launch

    def usage(self):
        return cm.usage()

    def pause(self, queue):
        """Returns a function that says whether the queue is still held."""
        spin = """extern "C" __global__ void spin() {
          for (long long end = clock64() + 600000000; clock64() < end;) {} }"""
        cm.Kernel(spin, "spin")(1, 1, stream=queue)
        return lambda: not self.is_idle(queue)


class CuPy(Cuda):
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        if not os.path.exists("/dev/nvidiactl"):
            pytest.skip("no CUDA device")

    def array(self, values):
        result = self.module.asarray(values)
        self.module.cuda.Device().synchronize()
        return result

    def read(self, array):
        self.module.cuda.Device().synchronize()
        return array.get()

    def queue(self):
        return self.module.cuda.Stream(non_blocking=True)

    def is_idle(self, queue):
        return queue.done


class Torch(Cuda):
    def __init__(self):
        self.module = pytest.importorskip("torch")
        if not self.module.cuda.is_available():
            pytest.skip("no CUDA device")

    def array(self, values):
        return self.module.as_tensor(values).cuda()

    def read(self, array):
        self.module.cuda.synchronize()
        return array.cpu().numpy()

    def queue(self):
        return self.module.cuda.Stream()

    def is_idle(self, queue):
        return queue.query()


class OpenCl:
    places = ("constant", "shared", "global", "baked")

    def __init__(self):
        self.module = pytest.importorskip("pyopencl")
        self.arrays = pytest.importorskip("pyopencl.array")
        platforms = [each for each in self.module.get_platforms() if "Portable" in each.name]
        self.context = self.module.Context(platforms[0].get_devices()[:1])
        self.queues = []
        self.default = self.queue()

    def kernel(self, source, **keywords):
        text = OPENCL_WORDS + source.replace("RECORD(", "CONSTMEM_TABLE(")
        kernel = cm.opencl.Kernel(self.context, text, "run", **keywords)

        def launch(threads, *arguments, queue=None, tunes=False):
            (kernel.tune if tunes else kernel)(queue or self.default, threads, None, *arguments)

        return launch

    def array(self, values):
        return self.arrays.to_device(self.default, np.asarray(values))

    def read(self, array):
        for each in self.queues:
            each.finish()
        return array.get()

    def queue(self):
        self.queues.append(self.module.CommandQueue(self.context))
        return self.queues[-1]

    def usage(self):
        return cm.opencl.usage(self.default)

    def pause(self, queue):
        gate = self.module.UserEvent(self.context)
        self.module.enqueue_barrier(queue, wait_for=[gate])

        def resume():
            gate.set_status(self.module.command_execution_status.COMPLETE)
            return True

        return resume


@pytest.fixture(params=[OpenCl, CuPy, Torch])
def device(request):
    return request.param()


@pytest.fixture(params=[CuPy, Torch])
def cuda(request):
    return request.param()


@pytest.fixture
def opencl():
    return OpenCl()


@pytest.fixture
def cupy():
    return CuPy().module


@pytest.fixture
def torch():
    return Torch().module
