#include <constmem/table.hpp>

#include <array>
#include <chrono>
#include <complex>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "support/errors.hpp"
#include "support/properties.hpp"

namespace constmem {
namespace {

using detail::is_device_copyable;
using testing::ElementsAre;

struct tree {
  int label = 0;
  string name;
  vector<tree> children;

  bool operator==(const tree&) const = default;
};

template <class Member>
struct holding {
  float long_array[5000];
  std::array<Member, 2> deep[3];
};

template <class Member>
struct derived : holding<Member> {
  int more;
};

static_assert(is_device_copyable<tree>() && is_device_copyable<derived<std::complex<float>>>());
static_assert(is_device_copyable<derived<device_ptr<float>>>() &&
              is_device_copyable<derived<vector<string>>>());
static_assert(!is_device_copyable<derived<const char*>>() &&
              !is_device_copyable<derived<void (*)()>>());
static_assert(!is_device_copyable<derived<std::vector<int>>>() &&
              !is_device_copyable<derived<std::string>>());
static_assert(!is_device_copyable<derived<std::map<int, int>>>() &&
              !is_device_copyable<derived<std::span<int>>>());
static_assert(!is_device_copyable<derived<std::string_view>>() &&
              !is_device_copyable<derived<std::optional<int*>>>());
static_assert(!is_device_copyable<derived<std::pair<int, int*>>>() &&
              !is_device_copyable<std::reference_wrapper<int>>());
static_assert(!is_device_copyable<derived<std::optional<holding<int*>>>>());

struct with_pointer {
  const float* values;
};
struct with_two_pointers {
  int* first;
  int* second;
};
template <class T, int Count>
class fixed_list {
  T each_[Count];
};
static_assert(!is_device_copyable<derived<std::pair<int, with_pointer>>>() &&
              !is_device_copyable<with_two_pointers>());
static_assert(!is_device_copyable<std::tuple<int, std::optional<with_pointer>>>());
static_assert(!is_device_copyable<std::optional<std::array<int*, 2>>>() &&
              !is_device_copyable<fixed_list<with_pointer, 2>>());
static_assert(!is_device_copyable<std::pair<int, std::string_view>>());
static_assert(is_device_copyable<std::pair<int, derived<float>>>() &&
              is_device_copyable<fixed_list<float, 2>>());
static_assert(is_device_copyable<std::chrono::seconds>());

tree random_tree(int depth) {
  tree made{*rc::gen::arbitrary<int>(), *rc::gen::arbitrary<std::string>(), {}};
  for (int left = depth == 0 ? 0 : *rc::gen::inRange(0, 5); left > 0; --left) {
    made.children.push_back(random_tree(depth - 1));
  }
  return made;
}

TEST(record, its_bytes_read_the_same_wherever_they_are_copied) {
  EXPECT_TRUE(rc::check([] {
    const tree original = random_tree(3);
    detail::table_values packed = record{original}.snapshot();
    const detail::image_ref moved{packed.bytes, packed.alignment};
    std::copy_n(packed.host.data(), packed.bytes, moved.data());
    std::fill_n(packed.host.data(), packed.bytes, std::byte{0xff});
    RC_ASSERT(*reinterpret_cast<const tree*>(moved.data()) == original);
  }));
}

TEST(record, its_value_is_an_ordinary_copy) {
  record<tree> packed{{1, "root", {{2, "", {}}}}};
  tree copy = packed.value();
  copy.children.front().name += "leaf";
  copy.children.emplace_back();
  EXPECT_STREQ(packed.value().children[0].name.c_str(), "");
  packed.assign(copy);
  EXPECT_EQ(packed.value().children[0].name, "leaf");
  EXPECT_EQ(packed.value().children.size(), 2U);
}

TEST(record, aligns_what_its_vectors_hold) {
  struct alignas(128) line {
    char first;
  };
  struct mixed {
    vector<char> odd;
    vector<line> lines;
  };
  const detail::table_values packed = record<mixed>{{{'a'}, {line{'b'}}}}.snapshot();
  const auto& inside = *reinterpret_cast<const mixed*>(packed.host.data());
  EXPECT_EQ(packed.alignment, 128U);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(inside.lines.data()) % 128, 0U);
  EXPECT_EQ(inside.lines[0].first, 'b');
}

TEST(record, modify_is_one_step_among_threads_and_all_or_nothing) {
  record<tree> shared;
  std::vector<std::jthread> threads(4);
  for (std::jthread& each : threads) {
    each = std::jthread{[&] {
      for (int round = 0; round < 100; ++round)
        shared.modify([](tree& value) { value.children.emplace_back(); });
    }};
  }
  threads.clear();
  const auto failing = [](tree& value) {
    value.children.clear();
    throw error{"stop"};
  };
  EXPECT_THROW(shared.modify(failing), error);
  EXPECT_EQ(shared.value().children.size(), 400U);
}

TEST(vector, behaves_as_the_standard_one) {
  EXPECT_TRUE(rc::check([] {
    vector<string> actual;
    std::vector<std::string> model;
    for (const int operation :
         *rc::gen::container<std::vector<int>>(rc::gen::resize(100, rc::gen::inRange(0, 7)))) {
      const auto text = *rc::gen::arbitrary<std::string>();
      const auto at = *rc::gen::inRange<std::ptrdiff_t>(0, std::ssize(model) + 1);
      const auto apply = [&](auto& list) {
        if (operation == 0) list.push_back(text);
        if (operation == 1) list.insert(list.begin() + at, text);
        if (operation == 2) list.erase(list.begin() + at / 2, list.begin() + at);
        if (operation == 3) list.resize(static_cast<std::size_t>(at) + 2, text);
        if (operation == 4 && !list.empty()) list.push_back(list.front());
        if (operation == 5) list = std::remove_reference_t<decltype(list)>(list);
        if (operation == 6 && !list.empty()) list.back() += text;
      };
      apply(actual);
      apply(model);
      RC_ASSERT(std::ranges::equal(actual, model, std::equal_to<std::string_view>{}));
    }
  }));
}

TEST(vector, is_built_from_a_standard_one_and_refuses_what_is_out_of_range) {
  vector<int> values = std::vector{1, 2, 3};
  EXPECT_THAT(values, ElementsAre(1, 2, 3));
  EXPECT_THAT([&] { return values.at(3); }, fails_with("out of range"));
  EXPECT_THAT([&] { values.resize(max_elements + 1); }, fails_with("longest array"));
  EXPECT_THAT(values, ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace constmem
