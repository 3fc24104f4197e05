// `constmem._core`: all that needs no back end.

#include <constmem/cache.hpp>
#include <constmem/detail/packer.hpp>
#include <constmem/placements.hpp>
#include <constmem/usage.hpp>

#include <fmt/core.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "tables.hpp"

namespace constmem::python {
namespace {

/// Dropping old values may free device memory, which can wait.
void store(table& target, typed_values values) {
  target.element = values.element;
  target.rank = values.rank;
  detail::table_values former = target.state.exchange(std::move(values.values));
  const nb::gil_scoped_release released;
  former = {};
}

/// A block is the bytes of some objects, and for each vector in them the offset of its header, its
/// length and its own block.
std::byte* pack(detail::packer& packer, nb::handle block) {
  const auto bytes = nb::borrow<nb::bytes>(block[0]);
  std::byte* start = packer.take(bytes.size(), detail::unit_bytes);
  if (start != nullptr) std::memcpy(start, bytes.data(), bytes.size());
  for (const nb::handle each : block[1]) {
    const auto count = nb::cast<std::size_t>(each[1]);
    const std::byte* elements = count == 0 ? nullptr : pack(packer, each[2]);
    if (start != nullptr)
      packer.write_header(start + nb::cast<std::size_t>(each[0]), elements, count);
  }
  return start;
}

void store_record(table& target, nb::handle block, std::string name) {
  typed_values record{{}, {'V', static_cast<unsigned>(nb::borrow<nb::bytes>(block[0]).size())}, 0};
  {
    detail::packer measuring{nullptr};
    pack(measuring, block);
    record.values = measuring.layout();
  }
  record.values.alignment =
      std::max<std::size_t>(record.values.alignment, record.element.summary().alignment);
  record.values.host = detail::image_ref{record.values.bytes, record.values.alignment};
  {
    detail::packer writing{record.values.host.get()};
    pack(writing, block);
  }
  target.struct_name = std::move(name);
  store(target, std::move(record));
}

void add_tables(nb::module_& module) {
  nb::class_<table>{module, "TableState"}
      .def(nb::init<>())
      .def("_store", [](table& self, nb::handle array) { store(self, copy_of(array)); })
      .def("_store_record", store_record)
      .def("_store_slice",
           [](table& self, const table& whole, std::size_t first, std::size_t count) {
             store(self, {whole.state.subspan(first, count, whole.element.bytes), whole.element});
           })
      .def("_update",
           [](table& self, std::size_t first, const nb::bytes& values) {
             const std::size_t size = self.element.bytes;
             const void* data = values.data();
             const std::size_t count = values.size() / size;
             const nb::gil_scoped_release released;
             self.state.update(first, count, size, data);
           })
      .def("_bytes",
           [](const table& self, std::size_t offset, std::size_t count) {
             const detail::table_values values = self.state.load();
             offset = std::min(offset, values.bytes);
             count = std::min(count, values.bytes - offset);
             return count == 0 ? nb::bytes{""} : nb::bytes{values.host.data() + offset, count};
           })
      .def_prop_ro("nbytes", [](const table& self) { return self.state.load().bytes; });
}

annotated annotate(nb::handle given) {
  const annotated* inner = as<annotated>(given);
  return inner == nullptr ? annotated{nb::borrow(given)} : *inner;
}

place place_named(nb::handle name) {
  for (const place each : detail::safest_first) {
    if (name.equal(nb::str{name_of(each)})) return each;
  }
  raise("ArgumentValueError",
        fmt::format("{} is not a place; they are 'constant', 'parameter', 'shared', 'global' and "
                    "'baked'",
                    nb::repr(name).c_str()));
}

void add_annotations(nb::module_& module) {
  const nb::class_<annotated> type{module, "Annotated", nb::is_final{}};
  module.def(
      "placed",
      [](nb::handle given, nb::handle first, const nb::args& others) {
        annotated result = annotate(given);
        result.info.places = detail::bit_of(place_named(first));
        for (const nb::handle each : others)
          result.info.places |= detail::bit_of(place_named(each));
        return result;
      },
      "Fixes a table to one place, or names the places to time and choose among.");
  module.def(
      "known",
      [](nb::handle given, const nb::args& members) {
        annotated result = annotate(given);
        result.is_known = members.empty();
        result.info.knows_members = !members.empty();
        for (const nb::handle name : members) {
          const auto [offset, bytes] = nb::cast<std::pair<std::size_t, std::size_t>>(
              helper("member_range")(result.value, name));
          result.members.push_back({offset, bytes});
        }
        return result;
      },
      "Compiles in a value, a table's values, or the members of a record that are named.");
  module.def(
      "known_extents",
      [](nb::handle given) {
        annotated result = annotate(given);
        result.info.knows_extents = true;
        return result;
      },
      "Compiles in a table's shape. New values cost no compile.");
  module.def(
      "tuned",
      [](nb::handle given) {
        annotated result = annotate(given);
        result.info.is_tuned = true;
        return result;
      },
      "Lets the library choose a table's place, and compile in whatever stays the same.");
}

void add_reports(nb::module_& module) {
  nb::class_<usage_report>{module, "Usage"}
      .def_ro("capacity", &usage_report::capacity)
      .def_ro("used", &usage_report::used)
      .def_ro("cached", &usage_report::cached)
      .def_ro("largest_free", &usage_report::largest_free)
      .def_ro("device_bytes", &usage_report::device_bytes)
      .def_ro("uploads", &usage_report::uploads)
      .def_ro("uploaded_bytes", &usage_report::uploaded_bytes)
      .def_ro("allocations", &usage_report::allocations)
      .def_ro("evictions", &usage_report::evictions)
      .def_ro("waits", &usage_report::waits)
      .def_ro("spills", &usage_report::spills);
  nb::class_<placement::candidate>{module, "Candidate"}
      .def_ro("source", &placement::candidate::source)
      .def_ro("outcome", &placement::candidate::outcome)
      .def_ro("microseconds", &placement::candidate::microseconds)
      .def_ro("launches", &placement::candidate::launches)
      .def("__repr__", [](const placement::candidate& self) {
        return fmt::format("<Candidate {}: {}, {:.1f} us>", self.source, self.outcome,
                           self.microseconds);
      });
  nb::class_<placement>{module, "Placement"}
      .def_ro("kernel", &placement::kernel)
      .def_ro("device", &placement::device)
      .def_ro("table_bytes", &placement::table_bytes)
      .def_ro("threads", &placement::threads)
      .def_ro("fresh", &placement::fresh)
      .def_prop_ro("chosen", [](const placement& self) { return name_of(self.chosen); })
      .def_ro("source", &placement::source)
      .def_ro("settled", &placement::settled)
      .def_ro("remembered", &placement::remembered)
      .def_ro("candidates", &placement::candidates)
      .def("__repr__", [](const placement& self) {
        return fmt::format("<Placement {}({}) on {}>", self.kernel, self.source, self.device);
      });
  const nb::call_guard<nb::gil_scoped_release> waits;
  module.def("placements", placements, waits,
             "Every class of launch that has had a choice to make.");
  module.def("retune", retune, waits, "Forgets the choices, those of earlier runs too.");
  module.def("clear_cache", clear_cache, waits,
             "Removes the compiled kernels and choices from disk.");
}

}  // namespace
}  // namespace constmem::python

NB_MODULE(_core, module) {
  using namespace constmem::python;
  // Tables and kernels may well live until the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(
      [](const std::exception_ptr& failure, void* /*payload*/) { set_error(failure); });
  add_tables(module);
  add_annotations(module);
  add_reports(module);
}
