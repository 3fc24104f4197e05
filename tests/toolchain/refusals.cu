// Compiles as it is. Each REFUSED_... macro adds a mistake that must not compile.

#include <constmem/constmem.cuh>

#include <vector>

struct inner {
  constmem::vector<float> values;
#if defined(REFUSED_POINTER)
  const float* more;
#elif defined(REFUSED_CONTAINER)
  std::vector<float> more;
#elif defined(REFUSED_PAIR)
  std::pair<int, const float*> more;
#endif
};

struct outer {
  int label;
  constmem::vector<inner> parts;
};

__device__ void look_up(const outer& record, cuda::std::span<const float> values, float* out) {
#ifdef REFUSED_COPY
  const inner part = record.parts[0];
#else
  const inner& part = record.parts[0];
#endif
  *out = part.values[0] + values[0];
}

template <class T>
__global__ void copies(cuda::std::span<const T> values, T* out) {
  *out = values[0];
}

void run(const constmem::record<outer>& record, float* out) {
#ifdef REFUSED_ELEMENT
  const constmem::table values{1.0};
#else
  const constmem::table values{1.0F};
#endif
  constmem::launch<look_up>({1, 1}, constmem::record{record.value()}, values, out);
#ifdef REFUSED_DEDUCED
  constmem::launch(copies, {1, 1}, values, out);
#endif
#ifdef REFUSED_TUNED
  constmem::launch<look_up>({1, 1}, record, tuned(values), out);
#endif
#ifdef REFUSED_TEMPORARY
  static_cast<void>(constmem::lease{values}.view());
#endif
}
