// Twelve kernels in which all threads read the same values, with lengths that are given at run
// time. `Size` is `int` in the function that the library gets, and `fixed` in an expert's template.

#define SYMBOL_BYTES 4096
#include "by_hand.cuh"
#include "kernels.cuh"

namespace bench {
namespace {

using floats = span<const float>;

__device__ int thread_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

template <class Size>
__device__ void horner(floats terms, Size degree, const float* x, float* y) {
  const float value = x[thread_index()];
  float sum = 0;
  repeat(degree, [&](int k) { sum = sum * value + terms[k]; });
  y[thread_index()] = sum;
}

template <class Size>
__device__ void fir(floats taps, Size length, const float* x, float* y) {
  const int i = thread_index();
  float sum = 0;
  repeat(length, [&](int k) { sum += taps[k] * x[i + k]; });
  y[i] = sum;
}

template <class Size>
__device__ void image_filter(floats taps, Size side, const float* x, float* y) {
  const int i = thread_index();
  float sum = 0;
  repeat(side, [&](int row) {
    repeat(side, [&](int column) {
      sum += taps[row * side + column] * x[i + row * image_width + column];
    });
  });
  y[i] = sum;
}

/// Four outputs for each thread, from a tile in shared memory.
template <class Size>
__device__ void tiled_filter(floats taps, Size length, const float* x, float* y) {
  constexpr int most_taps = 64;
  __shared__ float tile[4 * block_threads + most_taps];
  const int own = static_cast<int>(threadIdx.x);
  const int first =
      static_cast<int>(blockIdx.x) % (static_cast<int>(gridDim.x) / 4) * 4 * block_threads;
  for (int k = own; k < 4 * block_threads + length; k += block_threads) tile[k] = x[first + k];
  __syncthreads();
  float sums[4] = {};
  repeat(length, [&](int k) {
    for (int j = 0; j < 4; ++j) sums[j] += taps[k] * tile[4 * own + j + k];
  });
  y[thread_index()] = sums[0] * sums[1] + sums[2] * sums[3];
}

template <class Size>
__device__ void dense_layers(floats weights, Size width, const float* x, float* y) {
  constexpr int most_units = 16;
  float units[most_units];
  repeat(width, [&](int k) { units[k] = x[thread_index() + k]; });
  repeat(fixed<3>{}, [&](int layer) {
    float next[most_units];
    repeat(width, [&](int out) {
      float sum = 0;
      repeat(width,
             [&](int in) { sum += weights[(layer * width + out) * width + in] * units[in]; });
      next[out] = fmaxf(sum, 0.1F * sum);
    });
    repeat(width, [&](int k) { units[k] = next[k]; });
  });
  y[thread_index()] = units[0] + units[width - 1];
}

template <class Size>
__device__ void biquads(floats sections, Size count, const float* x, float* y) {
  constexpr int most_sections = 8;
  float first[most_sections] = {};
  float second[most_sections] = {};
  float total = 0;
  for (int sample = 0; sample < 16; ++sample) {
    float value = x[thread_index() + sample * image_width];
    repeat(count, [&](int k) {
      const float* c = &sections[5 * k];
      const float out = c[0] * value + first[k];
      first[k] = c[1] * value - 0.5F * c[3] * out + second[k];
      second[k] = c[2] * value - 0.5F * c[4] * out;
      value = out;
    });
    total += value;
  }
  y[thread_index()] = total;
}

template <class Size>
__device__ void nearest_centroid(floats centroids, Size count, const float* x, float* y) {
  const float* point = x + thread_index();
  const float at[3] = {point[0], point[1], point[2]};
  float best = 1e30F;
  repeat(count, [&](int k) {
    float distance = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const float away = at[axis] - centroids[3 * k + axis];
      distance += away * away;
    }
    best = fminf(best, distance);
  });
  y[thread_index()] = best;
}

template <class Size>
__device__ void clenshaw(floats terms, Size count, const float* x, float* y) {
  const float value = x[thread_index()];
  float last = 0;
  float before = 0;
  repeat(count, [&](int k) {
    const float next = 2 * value * last - before + terms[count - 1 - k];
    before = last;
    last = next;
  });
  y[thread_index()] = last - value * before;
}

template <class Size>
__device__ void gaussian_mixture(floats parts, Size count, const float* x, float* y) {
  const float value = x[thread_index()];
  float sum = 0;
  repeat(count, [&](int k) {
    const float away = (value - parts[3 * k]) * parts[3 * k + 1];
    sum += parts[3 * k + 2] * __expf(-away * away);
  });
  y[thread_index()] = sum;
}

template <class Size>
__device__ void quadratic_form(floats matrix, Size side, const float* x, float* y) {
  constexpr int most_rows = 24;
  float vector[most_rows];
  repeat(side, [&](int k) { vector[k] = x[thread_index() + k]; });
  float total = 0;
  repeat(side, [&](int row) {
    float sum = 0;
    repeat(side, [&](int column) { sum += matrix[row * side + column] * vector[column]; });
    total += sum * vector[row];
  });
  y[thread_index()] = total;
}

template <class Size>
__device__ void stencil(floats weights, Size radius, const float* x, float* y) {
  const float* centre = x + thread_index() + radius * (image_width + 1);
  float sum = 0;
  repeat(radius, [&](int k) {
    const int along_row = k + 1;
    const int along_column = along_row * image_width;
    sum += weights[k] *
           (centre[along_row] + centre[-along_row] + centre[along_column] + centre[-along_column]);
  });
  y[thread_index()] = sum;
}

template <class Size>
__device__ void fourier_series(floats terms, Size count, const float* x, float* y) {
  float2 step;
  __sincosf(x[thread_index()], &step.y, &step.x);
  float2 turn{1, 0};
  float sum = 0;
  repeat(count, [&](int k) {
    sum += terms[2 * k] * turn.x + terms[2 * k + 1] * turn.y;
    turn = {turn.x * step.x - turn.y * step.y, turn.x * step.y + turn.y * step.x};
  });
  y[thread_index()] = sum;
}

template <auto Work>
__global__ void from_pointer(const float* __restrict__ values, unsigned count, int size,
                             const float* x, float* y) {
  Work({values, count}, size, x, y);
}

/// `Values` is how many of the table's values the kernel reads at that size.
template <auto AnySize, auto OneSize, int Size, std::size_t Values>
void run(const compare& in_turn, int count, bool has_new_values) {
  problem on{count};
  on.config.grid = count / block_threads;
  const std::vector<float> values = random_floats(Values + 1, 2);
  const device_array<float> on_device{values};
  const float* x = on.in();
  float* y = on.y.get();
  const by_hand::places<AnySize, float> any_size{values, on.config.grid, on.config.block};
  const by_hand::places<OneSize, float> one_size{values, on.config.grid, on.config.block};
  const auto as_template = [](const launcher& made) {
    return made.named("template" + made.name.substr(4));
  };
  // The spare value at the end makes each table differ from the last.
  auto fresh = [changing = values]() mutable {
    ++changing.back();
    return table{changing};
  };
  const table given{values};
  using constmem::known;
  std::vector<launcher> all{
      as_template(one_size.constant(fixed<Size>{}, x, y)),
      as_template(one_size.template parameter<(Values + 4) / 4 * 16>(fixed<Size>{}, x, y)),
      as_template(one_size.shared(fixed<Size>{}, x, y)),
      as_template(one_size.global(fixed<Size>{}, x, y))};
  if (has_new_values) {
    all.insert(
        all.end(),
        {{"known_extents",
          [&] { constmem::launch<AnySize>(on.config, known_extents(fresh()), known(Size), x, y); }},
         settling("tuned",
                  [&] { constmem::launch<AnySize>(on.config, tuned(fresh()), Size, x, y); })});
  } else {
    all.insert(all.end(), {any_size.constant(Size, x, y),
                           {"hand_pointer",
                            [&] {
                              from_pointer<AnySize><<<on.config.grid, on.config.block>>>(
                                  on_device.get(), Values, Size, x, y);
                            }},
                           plain<AnySize>(on.config, given, Size, x, y),
                           knowing<AnySize>(on.config, given, known(Size), x, y),
                           tuning<AnySize>(on.config, given, Size, x, y)});
  }
  on.compare(in_turn, all);
}

template <auto AnySize, auto OneSize, int Size, std::size_t Values>
bool add(const std::string& name, int count_log2) {
  for (const bool has_new_values : {false, true}) {
    add_case((has_new_values ? "new values/" : "uniform/") + name + " " + std::to_string(Size),
             [=](const compare& in_turn) {
               run<AnySize, OneSize, Size, Values>(in_turn, 1 << count_log2, has_new_values);
             },
             7);
  }
  return true;
}

#define ADD_KERNEL(kernel, size, values, count_log2) \
  add<kernel<int>, kernel<fixed<(size)>>, size, values>(#kernel, count_log2)

[[maybe_unused]] const bool added =
    ADD_KERNEL(horner, 128, 128, 23) && ADD_KERNEL(fir, 31, 31, 23) &&
    ADD_KERNEL(image_filter, 7, 49, 23) && ADD_KERNEL(tiled_filter, 33, 33, 22) &&
    ADD_KERNEL(dense_layers, 12, 432, 21) && ADD_KERNEL(biquads, 6, 30, 21) &&
    ADD_KERNEL(nearest_centroid, 64, 192, 22) && ADD_KERNEL(clenshaw, 64, 64, 23) &&
    ADD_KERNEL(gaussian_mixture, 32, 96, 22) && ADD_KERNEL(quadratic_form, 16, 256, 22) &&
    ADD_KERNEL(stencil, 8, 8, 23) && ADD_KERNEL(fourier_series, 32, 64, 23);

}  // namespace
}  // namespace bench
