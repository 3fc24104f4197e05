#include "opencl/program_state.hpp"

#include <constmem/error.hpp>
#include <constmem/opencl/program.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "support/settings.hpp"
#include "tables/type_names.hpp"

namespace constmem::detail::opencl {
namespace {

constexpr place_set usable_places = ~bit_of(place::parameter);

}  // namespace

void built_kernel::take_from(cl_program program, const std::string& name,
                             const device_state& device) {
  handle = create("creating a kernel", clCreateKernel, program, name.c_str());
  static_local_bytes = query<cl_ulong>(clGetKernelWorkGroupInfo, handle.get(), device.id,
                                       cl_kernel_work_group_info{CL_KERNEL_LOCAL_MEM_SIZE});
}

launch_site& program_kernel::site_for(const queue_info& queue, const described_launch& launch) {
  if (queue.context != program.builder->context()) {
    throw error{"the queue is not in the context that the program was made for"};
  }
  const auto find = [&] {
    return std::ranges::find_if(sites_, [&](const launch_site& each) {
      return &each.device == &queue.device &&
             std::ranges::equal(launch.arguments, each.types, {}, &argument::type);
    });
  };
  {
    const std::scoped_lock locked{lock_};
    if (const auto known = find(); known != sites_.end()) return *known;
  }

  std::forward_list<launch_site> made;
  launch_site& site = made.emplace_front(queue.device);
  site.plain.take_from(program.plain_on(queue.device)->get(), name, queue.device);
  site.parameters = parameters_of(site.plain.handle.get());
  bool is_plain = true;
  for (const argument& each : launch.arguments) {
    site.types.push_back(each.type);
    is_plain = is_plain && !each.type.has_known_part() &&
               each.type.table.allowed() == bit_of(place::global);
    if (!each.type.has_table()) continue;
    site.allowed.push_back(each.type.table.allowed() & usable_places);
    site.plain.places[each.table] = place::global;
  }
  check_arguments(site);
  if (!is_plain) {
    site.choices = std::make_unique<selector>(
        selector::subject{name, queue.device.name,
                          program.builder->identity().with(queue.device.identity), usable_places,
                          set_of<place::constant, place::baked>},
        launch);
  }

  const std::scoped_lock locked{lock_};
  if (const auto rival = find(); rival != sites_.end()) return *rival;
  sites_.splice_after(sites_.before_begin(), made);
  return site;
}

void program_kernel::check_arguments(const launch_site& site) const {
  if (!std::ranges::equal(site.parameters, site.types, {}, &parameter::is_table,
                          &argument_type::has_table)) {
    throw error{fmt::format(
        "{} takes {} arguments with {} CONSTMEM_TABLE, but the launch has {} with {} tables, or "
        "has them in another order",
        name, site.parameters.size(), std::ranges::count_if(site.parameters, &parameter::is_table),
        site.types.size(), site.allowed.size())};
  }
  for (std::size_t index = 0; index < site.types.size(); ++index) {
    const parameter& each = site.parameters[index];
    if (!each.is_table) continue;
    const type_summary& stored = site.types[index].type;
    const type_summary read = program.type_named(site.device, each.type);
    if (read.bytes == 0 || agrees(stored, read)) continue;
    throw error{fmt::format("{} reads '{}' as {}, which is not the table's element type, {}", name,
                            each.name, each.type, type_name(stored))};
  }
}

// Building now reports errors where the user expects them, and gives the kernels' names.
program_state::program_state(cl_context context, std::string_view text, std::string_view options,
                             std::string_view declarations)
    : source{text, declarations},
      builder{std::make_shared<opencl::builder>(context, source.plain(), std::string{options})},
      variants{settings::get().loaded_modules},
      plain_{~std::size_t{0}} {
  const auto program = plain_on(first_device());
  std::istringstream names{
      query_text(clGetProgramInfo, program->get(), cl_program_info{CL_PROGRAM_KERNEL_NAMES})};
  for (std::string name; std::getline(names, name, ';');) kernels.try_emplace(name, *this, name);
}

type_summary program_state::type_named(const device_state& device, const std::string& type) const {
  if (const std::optional<type_summary> builtin = builtin_type(type)) return *builtin;
  if (type == "void") return {};
  return probed_type(builder->errors_of(device, source.plain() + type_probe(type)));
}

const device_state& program_state::first_device() const {
  return device_state::of(query_list<cl_device_id>(clGetContextInfo, builder->context(),
                                                   cl_context_info{CL_CONTEXT_DEVICES})
                              .at(0));
}

std::shared_ptr<owned<cl_program>> program_state::plain_on(const device_state& device) {
  return plain_.get({reinterpret_cast<std::uintptr_t>(device.id), 0}, [&] {
    return std::make_unique<owned<cl_program>>(builder->from_source(device, source.plain()));
  });
}

}  // namespace constmem::detail::opencl

namespace constmem::opencl {

program::program(handle<cl_context> context, std::string_view source,
                 std::string_view build_options, std::string_view declarations)
    : state_{std::make_shared<detail::opencl::program_state>(context.get(), source, build_options,
                                                             declarations)} {}

program::kernel_ref::signature program::kernel_ref::describe() const {
  using namespace detail;
  using namespace detail::opencl;
  program_state& whole = state_->program;
  built_kernel plain;
  plain.take_from(whole.plain_on(whole.first_device())->get(), state_->name, whole.first_device());
  std::vector<parameter> all;
  for (const detail::opencl::parameter& each : parameters_of(plain.handle.get())) {
    parameter& added = all.emplace_back();
    added.name = each.type + (each.is_table ? "*" : "");
    added.own_name = each.name;
    added.is_read_only = each.is_read_only;
    added.type = summary_of<void*>;
    const std::size_t star = added.name.rfind('*');
    if (each.is_value) {
      added.role = role::value;
      added.type = whole.type_named(whole.first_device(), each.type);
    } else if (star == std::string::npos || each.is_local) {
      added.role = each.is_local ? role::local : role::object;
    } else {
      added.role = each.is_table ? role::table : role::pointer;
      added.view.kind = view_kind::pointer;
      added.element = whole.type_named(whole.first_device(), added.name.substr(0, star));
    }
  }
  return {std::move(all), cl::Kernel{plain.handle.release()}};
}

program::kernel_ref program::kernel(std::string_view name) const {
  const auto found = state_->kernels.find(name);
  if (found == state_->kernels.end())
    throw error{fmt::format("the program has no kernel named '{}'", name)};
  return kernel_ref{{state_, &found->second}};
}

}  // namespace constmem::opencl
