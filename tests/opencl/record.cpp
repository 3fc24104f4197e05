#include <constmem/opencl/declare.hpp>

#include "opencl/test_device.hpp"
#include "support/errors.hpp"

namespace constmem {
namespace {

// As CUDA declares them.
struct float3 {
  float x, y, z;
};
struct alignas(16) int4 {
  int x, y, z, w;
};

enum class mode : short { off = 0, high = 4, highest = 1000 };

struct header {
  bool flag;
  double scale;
};
BOOST_DESCRIBE_STRUCT(header, (), (flag, scale))

struct node {
  char letter;
  vector<node> children;
};
BOOST_DESCRIBE_STRUCT(node, (), (letter, children))

struct model : header {
  bool second_flag;
  float3 direction;
  mode kernel;
  int undescribed;
  int4 box;
  cl_float3 padded;
  char grid[2][3];
  std::array<short, 2> pair;
  string name;
  string nothing;
  vector<vector<int>> lists;
  vector<std::array<float, 3>> points;
  node root;
};
BOOST_DESCRIBE_STRUCT(model, (header),
                      (second_flag, direction, kernel, box, padded, grid, pair, name, nothing,
                       lists, points, root))

constexpr const char* read_all = R"(
  const long all[] = {m->flag, (long)m->scale, m->second_flag, (long)m->direction.z, m->kernel_, m->box.w,
                      (long)m->padded.z, m->grid[1][2], m->pair[1], CONSTMEM_COUNT(m->name), CONSTMEM_AT(m->name, 1),
                      CONSTMEM_COUNT(m->nothing), CONSTMEM_COUNT(CONSTMEM_AT(m->lists, 0)),
                      CONSTMEM_AT(CONSTMEM_AT(m->lists, 1), 1), (long)CONSTMEM_DATA(m->points)[1][2],
                      CONSTMEM_AT(CONSTMEM_AT(m->root.children, 0).children, 0).letter};
  for (int i = 0; i < 16; ++i) out[i] = all[i];
})";

class opencl_record : public opencl_test {
 protected:
  template <class Kernel, class Record>
  void expect_every_member(const Kernel& kernel, const Record& values) {
    const cl::Buffer out = buffer_of(std::vector<cl_long>(16, -1));
    opencl::launch(kernel, {queue, 1}, values, out);
    EXPECT_THAT(read<cl_long>(out),
                testing::ElementsAre(1, 2, 0, 3, 4, 5, 6, 7, 8, 3, 'b', 0, 0, 9, 10, 'z'));
  }

  record<model> packed{{{true, 2.0},
                        false,
                        {0, 0, 3},
                        mode::high,
                        -1,
                        {0, 0, 0, 5},
                        {{0, 0, 6}},
                        {{}, {0, 0, 7}},
                        {0, 8},
                        "abc",
                        "",
                        {{}, {0, 9}},
                        {{0, 0, 0}, {0, 0, 10}},
                        {'x', {{'y', {{'z', {}}}}}}}};
};

TEST_F(opencl_record, every_member_matches_in_every_place) {
  const opencl::program built{
      context,
      std::string{"kernel void run(CONSTMEM_TABLE(model, m), global long* out) {"} + read_all,
      "-Werror", opencl::declare<model>() + opencl::declare<node, header>()};
  in_each_opencl_place(
      [&](auto where) { expect_every_member(built.kernel("run"), placed<where()>(packed)); });
}

TEST_F(opencl_record, every_member_matches_in_the_users_own_kernel) {
  expect_every_member(build(opencl::declare<model>() +
                            "kernel void run(constant model* m, global long* out) {" + read_all),
                      packed);
}

namespace other {
struct node {
  int value;
};
BOOST_DESCRIBE_STRUCT(node, (), (value))
}  // namespace other

TEST_F(opencl_record, two_structs_of_one_name_are_refused) {
  EXPECT_THAT((opencl::declare<node, other::node>), fails_with("would both be 'node'"));
}

}  // namespace
}  // namespace constmem
