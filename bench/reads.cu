// Kernel time in each place, against the same place written by hand.

#define SYMBOL_BYTES 1024
#include "by_hand.cuh"
#include "kernels.cuh"

namespace bench {
namespace {

constexpr int count = 1 << 24;
constexpr auto by_int = polynomial<span<const float>>;

__device__ void by_size(span<const float> terms, const float* x, float* y, int n) {
  for_each_value(x, y, n, [&](float value) {
    float sum = 0;
    for (std::size_t k = 0; k < terms.size(); ++k) sum = fmaf(sum, value, terms[k]);
    return sum;
  });
}

__device__ void by_range(span<const float> terms, const float* x, float* y, int n) {
  for_each_value(x, y, n, [&](float value) {
    float sum = 0;
    for (const float term : terms) sum = fmaf(sum, value, term);
    return sum;
  });
}

template <auto Work, class Table>
std::vector<launcher> in_each_place(const problem& on, const Table& values,
                                    const std::string& prefix = "") {
  std::vector<launcher> all{
      in_place<Work, place::constant>(on.config, values, on.in(), on.y.get(), count),
      in_place<Work, place::parameter>(on.config, values, on.in(), on.y.get(), count),
      in_place<Work, place::shared>(on.config, values, on.in(), on.y.get(), count),
      in_place<Work, place::global>(on.config, values, on.in(), on.y.get(), count)};
  for (launcher& each : all) each.name = prefix + each.name;
  return all;
}

template <auto Work>
void places_against_hand(const compare& in_turn) {
  const problem on{count};
  const std::vector<float> terms = random_floats(128, 2);
  const by_hand::places<Work, float> hand{terms, on.config.grid, on.config.block};
  std::vector<launcher> all = in_each_place<Work>(on, table{terms});
  all.insert(all.end(),
             {hand.constant(on.in(), on.y.get(), count),
              hand.template parameter<512>(on.in(), on.y.get(), count),
              hand.shared(on.in(), on.y.get(), count), hand.global(on.in(), on.y.get(), count)});
  on.compare(in_turn, all);
}

struct model {
  int label;
  constmem::vector<float> terms;
};

__device__ void of_record(const model& value, const float* x, float* y, int n) {
  polynomial<const constmem::vector<float>&>(value.terms, x, y, n);
}

void record_against_table(const compare& in_turn) {
  const problem on{count};
  const std::vector<float> terms = random_floats(128, 2);
  std::vector<launcher> all = in_each_place<by_int>(on, table{terms});
  std::ranges::move(in_each_place<of_record>(on, constmem::record<model>{{0, terms}}, "record_"),
                    std::back_inserter(all));
  on.compare(in_turn, all);
}

CONSTMEM_GLOBAL_ARRAY(float, inputs);

__global__ void from_global_array(float* y) {
  for_each_value(inputs.data(), y, static_cast<int>(inputs.size()),
                 [](float value) { return 2 * value; });
}

__global__ void from_pointer(const float* x, float* y, int n) {
  for_each_value(x, y, n, [](float value) { return 2 * value; });
}

void global_against_pointer(const compare& in_turn) {
  const problem on{count};
  inputs.assign(random_floats(count, 1));
  const float* same_memory = inputs.data();
  on.compare(
      in_turn,
      {{"pointer",
        [&] { from_pointer<<<on.config.grid, on.config.block>>>(same_memory, on.y.get(), count); }},
       {"global_array",
        [&] { from_global_array<<<on.config.grid, on.config.block>>>(on.y.get()); }}});
}

[[maybe_unused]] const bool added = add_case("reads/int", places_against_hand<by_int>) &&
                                    add_case("reads/size_t", places_against_hand<by_size>) &&
                                    add_case("reads/range-for", places_against_hand<by_range>) &&
                                    add_case("record/reads", record_against_table) &&
                                    add_case("global/reads", global_against_pointer);

}  // namespace
}  // namespace bench
