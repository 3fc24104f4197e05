#include "opencl/program_state.hpp"

#include <constmem/error.hpp>
#include <constmem/opencl/program.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "support/settings.hpp"
#include "tuning/baked_image.hpp"

namespace constmem::detail::opencl {
namespace {

constexpr place_set automatic_places = set_of<place::constant, place::shared, place::global>;

// OpenCL keeps what an enqueued kernel needs.
constexpr auto always_idle = [](const auto& /*value*/) { return true; };

place_list all_global(std::size_t tables) {
  place_list places = 0;
  for (std::size_t table = 0; table < tables; ++table) {
    places = with_place(places, static_cast<int>(table), place::global);
  }
  return places;
}

bool agrees(const type_summary& host, const type_summary& kernel) {
  const bool both_scalar = host.kind != type_kind::other && kernel.kind != type_kind::other;
  return host.bytes == kernel.bytes && (!both_scalar || host.kind == kernel.kind);
}

}  // namespace

program_state::launch_site::launch_site(const program_state& program, std::size_t kernel_index,
                                        const device_state& on, const launch_request& request)
    : kernel{kernel_index},
      device{on},
      declared{request.places.begin(), request.places.end()},
      element_types{request.element_types.begin(), request.element_types.end()} {
  digest identity = program.builder_.identity().with(on.identity);
  for (const place_set each : declared) {
    allowed.push_back(each == 0 ? automatic_places : each);
    identity = identity.with(each);
  }
  plans = plan_variants(allowed.data(), static_cast<int>(allowed.size()));
  if (std::ranges::none_of(allowed, has_choice)) return;
  placement.emplace(tuner::subject{program.kernels_[kernel].name, on.name, identity,
                                   set_of<place::constant, place::baked>});
}

// Building now reports errors where the user expects them, and gives the kernels' names.
program_state::program_state(cl_context context, std::string_view source, std::string_view options,
                             std::string_view declarations)
    : source_{source, declarations},
      builder_{context, source_.text({}, 0, {}), std::string{options}},
      programs_{settings::get().loaded_modules},
      variants_{settings::get().loaded_modules} {
  const auto devices =
      query_list<cl_device_id>(clGetContextInfo, context, cl_context_info{CL_CONTEXT_DEVICES});
  const auto program = built(device_state::of(devices.at(0)), builder_.source());
  std::istringstream names{
      query_text(clGetProgramInfo, program->get(), cl_program_info{CL_PROGRAM_KERNEL_NAMES})};
  for (std::string name; std::getline(names, name, ';');) {
    auto definitions = source_.definitions_of(name);
    const auto differ = [](const auto& left, const auto& right) {
      return !std::ranges::equal(left, right, {}, &table_source::table_parameter::name,
                                 &table_source::table_parameter::name);
    };
    if (std::ranges::adjacent_find(definitions, differ) != definitions.end()) {
      throw error{"every definition of " + name + " must have the same tables"};
    }
    if (definitions.empty()) definitions.emplace_back();
    for (auto& each : definitions.front()) {
      if (definitions.size() > 1) each.type.clear();  // Which one `#if` has left is not known.
    }
    const auto kernel = create("creating a kernel", clCreateKernel, program->get(), name.c_str());
    const auto arguments =
        query<cl_uint>(clGetKernelInfo, kernel.get(), cl_kernel_info{CL_KERNEL_NUM_ARGS});
    const std::size_t shapes = definitions.front().size();
    kernels_.push_back({name, std::move(definitions.front()), arguments - shapes});
  }
}

std::size_t program_state::index_of(std::string_view kernel) const {
  const auto found = std::ranges::find(kernels_, kernel, &kernel_info::name);
  if (found == kernels_.end())
    throw error{fmt::format("the program has no kernel named '{}'", kernel)};
  return static_cast<std::size_t>(found - kernels_.begin());
}

program_state::launch_site& program_state::site_for(std::size_t kernel, const queue_info& queue,
                                                    const launch_request& request) {
  const kernel_info& info = kernels_[kernel];
  if (queue.context != builder_.context()) {
    throw error{"the queue is not in the context that the program was made for"};
  }
  if (request.arguments.size() != info.parameter_count ||
      request.tables.size() != info.tables.size()) {
    throw error{fmt::format(
        "{} takes {} arguments with {} CONSTMEM_TABLE, but the launch has {} with {} tables",
        info.name, info.parameter_count, info.tables.size(), request.arguments.size(),
        request.tables.size())};
  }
  const auto find = [&] {
    return std::ranges::find_if(sites_, [&](const launch_site& each) {
      return each.kernel == kernel && &each.device == &queue.device &&
             std::ranges::equal(each.declared, request.places) &&
             std::ranges::equal(each.element_types, request.element_types);
    });
  };
  {
    const std::scoped_lock locked{sites_lock_};
    if (const auto known = find(); known != sites_.end()) return *known;
  }

  check_element_types(info, request);
  std::forward_list<launch_site> made;
  launch_site& site = made.emplace_front(*this, kernel, queue.device, request);
  site.static_local_bytes = variant(site, all_global(info.tables.size()), {})->static_local_bytes;
  const std::scoped_lock locked{sites_lock_};
  if (const auto rival = find(); rival != sites_.end()) return *rival;
  sites_.splice_after(sites_.before_begin(), made);
  return site;
}

std::shared_ptr<program_state::built_kernel> program_state::variant(
    const launch_site& site, place_list places, std::span<const table_values> tables) {
  const auto make = [&] {
    const kernel_info& info = kernels_[site.kernel];
    const auto program = built(site.device, source_.text(info.tables, places, tables));
    auto made = std::make_unique<built_kernel>();
    made->handle = create("creating a kernel", clCreateKernel, program->get(), info.name.c_str());
    const auto limit = [&](cl_kernel_work_group_info which) {
      return query<std::size_t>(clGetKernelWorkGroupInfo, made->handle.get(), site.device.id,
                                which);
    };
    made->max_threads = limit(CL_KERNEL_WORK_GROUP_SIZE);
    made->static_local_bytes = limit(CL_KERNEL_LOCAL_MEM_SIZE);
    return made;
  };
  const digest key =
      digest{places, reinterpret_cast<std::uintptr_t>(site.device.id)}.with(site.kernel);
  return variants_.get(with_baked(key, places, tables), make, always_idle);
}

std::shared_ptr<owned<cl_program>> program_state::built(const device_state& device,
                                                        const std::string& text) {
  return programs_.get(
      digest{}.with(text).with(reinterpret_cast<std::uintptr_t>(device.id)),
      [&] { return std::make_unique<owned<cl_program>>(builder_.build(device, text)); },
      always_idle);
}

void program_state::check_element_types(const kernel_info& kernel, const launch_request& request) {
  for (std::size_t table = 0; table < kernel.tables.size(); ++table) {
    const std::optional<type_summary> wanted = builtin_type(kernel.tables[table].type);
    if (!wanted || agrees(request.element_types[table], *wanted)) continue;
    throw error{fmt::format("{} reads '{}' as {}, which is not the table's element type",
                            kernel.name, kernel.tables[table].name, kernel.tables[table].type)};
  }
}

}  // namespace constmem::detail::opencl

namespace constmem::opencl {

program::program(handle<cl_context> context, std::string_view source,
                 std::string_view build_options, std::string_view declarations)
    : state_{std::make_shared<detail::opencl::program_state>(context.get(), source, build_options,
                                                             declarations)} {}

program::kernel_ref program::kernel(std::string_view name) const {
  return {state_, state_->index_of(name)};
}

}  // namespace constmem::opencl
