"""PyOpenCL's arrays, events and other objects."""

import constmem as cm
import numpy as np
import pytest

ADD = """KERNEL run(CONSTMEM_TABLE(int, t), GLOBAL const int* x, GLOBAL int* y) {
  y[ID] += t[0] + x[ID]; }"""


@pytest.mark.parametrize("first", [0, 1, 32, 33])
def test_an_arrays_offset_is_honoured(opencl, first):
    expected = np.arange(200, dtype="i4")
    whole = opencl.array(expected)
    opencl.kernel(ADD)(10, [1000], whole[first + 64 : first + 74], whole[first : first + 10])
    expected[first : first + 10] += 1000 + expected[first + 64 : first + 74]
    assert whole.get().tolist() == expected.tolist()


def test_an_arrays_events_order_it_across_queues(opencl):
    x, y, z = (opencl.array(np.zeros(1, "i4")) for _ in range(3))
    kernel, held = opencl.kernel(ADD), opencl.queue()
    resume = opencl.pause(held)
    kernel(1, [5], x, y, queue=held)
    kernel(1, [1], y, z, queue=opencl.queue())
    resume()
    assert z.get().tolist() == [6]


def test_a_kernel_with_no_macro_takes_tables_buffers_and_local_memory(opencl):
    cl = opencl.module
    source = """kernel void run(constant float* taps, local float* room, global float* y) {
      room[0] = taps[1]; y[get_global_id(0)] = SCALE * room[0]; }"""
    kernel = cm.opencl.Kernel(opencl.context, source, "run", options=["-DSCALE=3"])
    out = opencl.array(np.zeros(2, "f4"))
    taps = np.array([1, 2], "f4")
    kernel(opencl.default, 1, 1, taps, cl.LocalMemory(4), out.data, global_offset=1).wait()
    assert out.get().tolist() == [0, 6]
    with pytest.raises(TypeError, match=r"\(taps\).*CONSTMEM_TABLE"):
        kernel(opencl.default, 1, 1, cm.tuned(taps), cl.LocalMemory(4), out)
    with pytest.raises(TypeError, match=r"\(room\)"):
        kernel(opencl.default, 1, 1, taps, out, out)


def test_an_array_may_lie_in_shared_virtual_memory(opencl):
    tools = pytest.importorskip("pyopencl.tools")
    allocator = tools.SVMAllocator(opencl.context, queue=opencl.default)
    whole = opencl.arrays.to_device(opencl.default, np.arange(4, dtype="i4"), allocator=allocator)
    opencl.kernel(ADD)(1, [10], whole[3:], whole[1:2])
    assert whole.get().tolist() == [0, 14, 2, 3]


def test_rows_of_three_are_not_taken_for_padded_vectors(opencl):
    kernel = opencl.kernel("KERNEL run(CONSTMEM_TABLE(float3, t), GLOBAL float3* y) { *y = t[1]; }")
    padded, packed = np.arange(8, dtype="f4").reshape(2, 4), np.zeros((4, 3), "f4")
    out = opencl.array(np.zeros((1, 4), "f4"))
    kernel(1, padded, out)
    assert out.get()[0, :3].tolist() == [4, 5, 6]
    for arguments, name in [((packed, out), "t"), ((padded, opencl.array(packed)), "y")]:
        with pytest.raises(TypeError, match=rf"\({name}\).*rows of 3"):
            kernel(1, *arguments)


def test_a_size_that_means_nothing_is_named(opencl):
    x = opencl.array(np.zeros(2, "i4"))
    opencl.kernel(ADD)(np.array([2]), [5], x, x)
    assert x.get().tolist() == [5, 5]
    for size, message in [(-1, "size cannot be -1"), ((4 / 2,), "size cannot be a float")]:
        with pytest.raises(cm.Error, match=message):
            opencl.kernel(ADD)(size, [5], x, x)
