// The memory that tables take, and packing.

#include <malloc.h>

#include <cstring>

#include "timing.cuh"

namespace bench {
namespace {

__device__ void first_value(span<const float> values, float* out) { *out = values[0]; }

/// These figures are bytes for each table, not microseconds.
void host_memory(const compare& in_turn) {
  constexpr std::size_t count = 100'000;
  const std::vector<float> values = random_floats(256, 4);
  const device_array<float> out{1};
  const auto bytes_each = [&](auto launch) {
    const auto heap = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); };
    launch(table{values});
    static_cast<void>(constmem::usage());
    const double before = heap();
    std::vector<table<float>> tables(count);
    for (table<float>& each : tables) {
      each.assign(values);
      launch(each);
    }
    expect_close("the last table", out.read(), {values[0]});
    return (heap() - before) / count;
  };
  in_turn({{"values", [&] { return static_cast<double>(values.size() * sizeof(float)); }},
           {"parameter",
            [&] {
              return bytes_each([&](const auto& each) {
                constmem::launch<first_value>({1, 1}, placed<place::parameter>(each), out.get());
              });
            }},
           {"global", [&] {
              return bytes_each([&](const auto& each) {
                constmem::launch<first_value>({1, 1}, placed<place::global>(each), out.get());
              });
            }}});
}

struct arrays {
  constmem::vector<constmem::vector<float>> each;
};

arrays random_arrays(unsigned count, std::size_t length) {
  arrays made;
  for (unsigned seed = 1; seed <= count; ++seed)
    made.each.emplace_back(random_floats(length, seed));
  return made;
}

/// Both copy into new memory.
void large_arrays(const compare& in_turn) {
  constexpr std::size_t bytes = 16 << 20;
  const arrays source = random_arrays(4, bytes / sizeof(float));
  const auto by_memcpy = [&] {
    const auto target = std::make_unique_for_overwrite<char[]>(4 * bytes);
    for (std::size_t index = 0; index < 4; ++index)
      std::memcpy(&target[index * bytes], source.each[index].data(), bytes);
    asm volatile("" : : "r"(target.get()) : "memory");
  };
  in_turn(
      {{"memcpy", [&] { return host_microseconds(by_memcpy); }},
       {"record", [&] { return host_microseconds([&] { return constmem::record{source}; }); }}});
}

__device__ void last_of_record(const arrays& all, float* out) { *out = all.each.back().back(); }
__global__ void last_of_pointers(float* const* all, int count, int length, float* out) {
  *out = all[count - 1][length - 1];
}

void small_arrays(const compare& in_turn) {
  constexpr int count = 1000;
  constexpr int length = 16;
  const arrays source = random_arrays(count, length);
  const arrays tenfold = random_arrays(10 * count, length);
  const device_array<float> out{1};
  const auto until_read = [&](auto send) {
    out.assign({0});
    const double microseconds = host_microseconds([&] {
      send();
      must(cudaStreamSynchronize(nullptr));
    });
    expect_close("the last value", out.read(), {source.each.back().back()});
    return microseconds;
  };
  const auto one_by_one = [&] {
    std::vector<float*> pointers(count + 1);
    const double microseconds = until_read([&] {
      for (std::size_t index = 0; index < count; ++index) {
        must(cudaMalloc(&pointers[index], length * sizeof(float)));
        must(cudaMemcpyAsync(pointers[index], source.each[index].data(), length * sizeof(float),
                             cudaMemcpyHostToDevice));
      }
      must(cudaMalloc(&pointers.back(), count * sizeof(float*)));
      must(cudaMemcpyAsync(pointers.back(), pointers.data(), count * sizeof(float*),
                           cudaMemcpyHostToDevice));
      last_of_pointers<<<1, 1>>>(reinterpret_cast<float**>(pointers.back()), count, length,
                                 out.get());
    });
    for (float* each : pointers) must(cudaFree(each));
    return microseconds;
  };
  const auto packed = [&] {
    constmem::launch<last_of_record>({1, 1}, placed<place::global>(constmem::record{source}),
                                     out.get());
  };
  const auto packing = [](const arrays& all) {
    return host_microseconds(
        [&] {
          for (int each = 0; each < 20; ++each) static_cast<void>(constmem::record{all});
        },
        20);
  };
  in_turn({{"cudaMalloc", one_by_one},
           {"record", [&] { return until_read(packed); }},
           {"pack_1000", [&] { return packing(source); }},
           {"pack_10000", [&] { return packing(tenfold); }}});
}

[[maybe_unused]] const bool added = add_case("tables/host bytes", host_memory, 1) &&
                                    add_case("record/large arrays", large_arrays) &&
                                    add_case("record/small arrays", small_arrays);

}  // namespace
}  // namespace bench
