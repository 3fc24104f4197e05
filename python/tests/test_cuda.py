"""CuPy's and PyTorch's arrays, streams and graphs."""

import threading
import time
from types import SimpleNamespace

import constmem as cm
import numpy as np
import pytest

ADD = 'extern "C" __global__ void add(const int* t, int* y) { y[threadIdx.x] += t[0]; }'


def test_the_stream_is_the_current_one_and_cupy_can_capture(cupy):
    add, y = cm.Kernel(ADD, "add"), cupy.zeros(1, "i4")
    table = cm.Table([1], "i4")
    add.prepare(1, 1, table, y)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        add(1, 1, table, y)
        add(1, 1, np.array([10], "i4"), y)
        graph = stream.end_capture()
        table[0] = 100
        assert y.get().tolist() == [0]
        graph.launch()
        graph.launch()
        assert y.get().tolist() == [22]


def test_torch_can_capture_and_a_tensor_on_the_host_is_a_table(torch):
    add, y = cm.Kernel(ADD, "add"), torch.zeros(1, dtype=torch.int32, device="cuda")
    values = torch.tensor([3], dtype=torch.int32)
    add(1, 1, cm.tuned(values), y)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add(1, 1, cm.tuned(values), y)
    values[0] = 100
    graph.replay()
    graph.replay()
    assert y.tolist() == [9]


def test_a_conjugate_view_is_not_read_as_its_base(torch):
    kernel = cm.Kernel("__global__ void run(const float2* z, float* y) { *y = z->y; }", "run")
    z, y = torch.tensor([1 + 2j], device="cuda"), torch.zeros(1, device="cuda")
    with pytest.raises((ValueError, RuntimeError, BufferError), match="conj"):
        kernel(1, 1, z.conj(), y)
    kernel(1, 1, z.conj().resolve_conj(), y)
    assert y.tolist() == [-2]


def test_two_packages_with_different_streams_need_one_to_be_given(cupy, torch):
    add, y = cm.Kernel(ADD, "add"), torch.zeros(1, dtype=torch.int32, device="cuda")
    x = cupy.ones(1, "i4")
    add(1, 1, x, y)
    with cupy.cuda.Stream() as stream:
        with pytest.raises(ValueError, match="argument 2.*stream="):
            add(1, 1, x, y)
        add(1, 1, x, y, stream=stream)
    assert y.tolist() == [2]


def test_arrays_on_different_devices_are_refused(cupy):
    elsewhere = SimpleNamespace(__dlpack_device__=lambda: (2, 1))
    with pytest.raises(ValueError, match="argument 2.*device 0.*device 1"):
        cm.Kernel(ADD, "add")(1, 1, elsewhere, cupy.zeros(1, "i4"))


def test_any_array_with_dlpack_or_the_array_interface_is_taken(cupy):
    add, y = cm.Kernel(ADD, "add"), cupy.zeros(4, "i4")
    part = y[1:]
    add(1, 1, [1], SimpleNamespace(__cuda_array_interface__=y.__cuda_array_interface__))
    add(
        1,
        2,
        [2],
        SimpleNamespace(__dlpack__=part.__dlpack__, __dlpack_device__=y.__dlpack_device__),
    )
    assert y.tolist() == [1, 2, 2, 0]
    strided = SimpleNamespace(__cuda_array_interface__=y[::2].__cuda_array_interface__)
    with pytest.raises(ValueError, match="not contiguous"):
        add(1, 1, [1], strided)


def test_device_arrays_may_be_views_or_tables(cuda):
    source = """#include <cuda/std/mdspan>
      template <class T> using matrix = cuda::std::mdspan<T, cuda::std::dextents<int, 2>>;
      __global__ void run(matrix<const float> a, const float* b, matrix<float> y) {
        y(1, 0) = a(1, 0) + b[1] + y.extent(1); }"""
    kernel, values = cm.Kernel(source, "run"), np.arange(6, dtype="f4").reshape(2, 3)
    there = cuda.array(values)
    for a, b in [(there, there), (values, cm.placed(there, "shared")), (cm.tuned(there), values)]:
        y = cuda.array(np.zeros((2, 5), "f4"))
        kernel(1, 1, a, b, y)
        assert cuda.read(y)[1, 0] == 9
    with pytest.raises(ValueError, match=r"\(a\).*1 dimensions"):
        kernel(1, 1, values.ravel(), values, y)


def test_constants_fill_the_sources_own_symbols(cuda):
    source = """__constant__ float c_taps[2][3]; __constant__ short c_count;
      extern "C" __global__ void run(float* y) { *y = c_taps[1][0] + c_count; }"""
    kernel, y = cm.Kernel(source, "run"), cuda.array(np.zeros(1, "f4"))
    taps = np.arange(6, dtype="f4").reshape(2, 3)
    for count, form in enumerate(
        [taps, cm.known(taps), cm.tuned(cm.Table(taps)), cuda.array(taps)]
    ):
        kernel(1, 1, y, constants={"c_taps": form, "c_count": count})
        assert cuda.read(y)[0] == 3 + count
    for wrong, error, message in [
        (taps.astype("f8"), TypeError, "c_taps.*float64"),
        (taps.T, cm.Error, "extent 1"),
        (np.zeros(7, "f4"), cm.CapacityError, "28 bytes"),
    ]:
        with pytest.raises(error, match=message):
            kernel(1, 1, y, constants={"c_taps": wrong, "c_count": 0})


def test_source_for_rawkernel_compiles_unchanged(cupy):
    source = """#include <cupy/complex.cuh>
      #include <cuda_fp16.h>
      float twice(float requires) { return 2 * requires; }
      template <class T> __global__ void run(const complex<T>* x, complex<T> z, __half h,
                                             const __half* more, const char* unused, T* y) {
        extern __shared__ T room[];
        room[20000] = twice((*x * z).imag()) + float(h) + float(*more);
        *y = room[20000]; }"""
    y, x = cupy.zeros(1, "f4"), cupy.array([1 + 2j], "c8")
    kernel = cm.Kernel(source, "run<float>")
    kernel((1,), (1, 1, 1), x, 3 + 0j, 0.5, cupy.ones(1, "f2"), None, y, shared_bytes=90_000)
    assert y.tolist() == [13.5]
    with pytest.raises(TypeError, match=r"\(more\).*int16"):
        kernel(1, 1, x, 3j, 0.5, cupy.ones(1, "i2"), None, y)


def test_other_threads_run_during_a_compile(cuda):
    source = "#include <cuda/std/mdspan>\n__global__ void run(float* y) { *y = 1; }"
    source += f"// No cache has {time.time_ns()}."
    y = cuda.array(np.zeros(1, "f4"))
    launch = threading.Thread(target=cm.Kernel(source, "run"), args=(1, 1, y))
    turns = 0
    launch.start()
    while launch.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 20 and cuda.read(y)[0] == 1
