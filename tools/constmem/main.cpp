// The `constmem` program. It exits with 0 on success, 1 on failure and 2 on wrong usage.

#include <constmem/cache.hpp>
#include <constmem/placements.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <fstream>

#include "probe.hpp"

namespace tool {
namespace {

using json = nlohmann::ordered_json;

void print(const json& report) {
  fmt::print("{}\n", report.dump(2, ' ', false, json::error_handler_t::replace));
}

struct inventory {
  inventory() {
#ifdef WITH_CUDA
    search("CUDA", find_cuda_devices);
#endif
#ifdef WITH_OPENCL
    search("OpenCL", find_opencl_devices);
#endif
  }

  void search(const char* back_end, void (*find)(std::vector<device>&)) {
    try {
      find(devices);
    } catch (const std::exception& failure) {
      const std::string_view reason = failure.what();
      unavailable[back_end] =
          reason.substr(reason.starts_with("constmem: ") ? reason.find(' ') + 1 : 0);
    }
  }

  std::vector<device> devices;
  std::map<std::string, std::string> unavailable;
};

void show_info(bool as_json) {
  const inventory found;
  json devices = json::array();
  for (const device& each : found.devices) {
    if (!as_json) {
      fmt::print("{}: {} ({})\n  constant   {}{}\n  parameter  {}\n  shared     {}\n",
                 devices.size(), each.name, each.back_end, size_text(each.constant_bytes),
                 each.constant_arguments == 0
                     ? ""
                     : fmt::format(" in {} arguments", each.constant_arguments),
                 size_text(each.parameter_bytes), size_text(each.shared_bytes));
    }
    devices.push_back({{"index", devices.size()},
                       {"back_end", each.back_end},
                       {"name", each.name},
                       {"constant_bytes", each.constant_bytes},
                       {"constant_arguments",
                        each.constant_arguments == 0 ? json{} : json(each.constant_arguments)},
                       {"parameter_bytes", each.parameter_bytes},
                       {"shared_bytes", each.shared_bytes}});
  }
  if (as_json) return print({{"devices", devices}, {"unavailable", found.unavailable}});
  for (const auto& [back_end, reason] : found.unavailable)
    fmt::print("{} is not available: {}\n", back_end, reason);
}

void draw_progress(double share) {
  if (isatty(STDERR_FILENO) == 0) return;
  const auto filled = static_cast<std::size_t>(share * 40);
  fmt::print(stderr, "\r[{:#<{}}{:<{}}] {:3.0f}%{}", "", filled, "", 40 - filled, 100 * share,
             share < 1 ? "" : "\r\033[K");
}

void print_table(const probe_result& result) {
  fmt::print("Table reads per nanosecond on {}\n\n{:>7} {:>9}", result.device, "table",
             "addresses");
  for (const constmem::place where : result.places) fmt::print(" {:>9}", name_of(where));
  fmt::print("  fastest\n");
  for (const probe_cell& cell : result.cells) {
    fmt::print("{:>7} {:>9}", size_text(cell.bytes), cell.paths);
    for (const constmem::place where : result.places) {
      const auto rate = cell.reads_per_nanosecond.find(where);
      fmt::print(" {:>9}", rate == cell.reads_per_nanosecond.end()
                               ? "-"
                               : fmt::format("{:.1f}", rate->second));
    }
    fmt::print("  {}\n", name_of(cell.winner()));
  }
}

void run_probe(int index, const std::string& chart_path, bool as_json) {
  const inventory found;
  if (found.devices.empty())
    throw constmem::error{"there is no device to probe; 'constmem info' says why"};
  if (index >= std::ssize(found.devices))
    throw constmem::error{fmt::format("there is no device {}; 'constmem info' lists them", index)};
  const auto first_gpu = std::ranges::max_element(found.devices, {}, &device::is_gpu);
  const probe_result result =
      probe(index < 0 ? *first_gpu : found.devices[static_cast<std::size_t>(index)], draw_progress);

  json cells = json::array();
  for (const probe_cell& cell : result.cells) {
    json rates;
    for (const auto& [where, rate] : cell.reads_per_nanosecond) rates[name_of(where)] = rate;
    cells.push_back({{"table_bytes", cell.bytes},
                     {"addresses", cell.paths},
                     {"reads_per_nanosecond", rates},
                     {"fastest", name_of(cell.winner())}});
  }
  as_json ? print({{"device", result.device}, {"chart", chart_path}, {"results", cells}})
          : print_table(result);
  if (!(std::ofstream{chart_path} << chart_of(result) << std::flush)) {
    throw constmem::error{
        fmt::format("cannot write {}: {}", chart_path, std::generic_category().message(errno))};
  }
  if (!as_json) fmt::print("\nThe chart is in {}\n", chart_path);
}

void show_cache(bool clear, bool as_json) {
  const std::size_t removed = clear ? constmem::clear_cache() : 0;
  const constmem::cache_report cache = constmem::cache_usage();
  if (as_json) {
    return print({{"location", cache.location},
                  {"entries", cache.entries},
                  {"bytes", cache.bytes},
                  {"cap_bytes", cache.cap_bytes},
                  {"removed", removed}});
  }
  if (clear) fmt::print("removed   {}\n", removed);
  fmt::print("location  {}\nentries   {}\nsize      {} of at most {}\n", cache.location,
             cache.entries, size_text(cache.bytes), size_text(cache.cap_bytes));
}

int run(int argc, char** argv) {
  CLI::App app{"Shows the devices, which memory is fastest on them, and the kernel cache.",
               "constmem"};
  app.set_version_flag("--version", CONSTMEM_VERSION);
  app.require_subcommand(1);
  bool as_json = false;
  int index = -1;
  std::string chart_path = "constmem-probe.svg";
  CLI::App* info =
      app.add_subcommand("info", "List each device with its constant, parameter and shared limits");
  CLI::App* probing =
      app.add_subcommand("probe", "Measure every place on one device, and draw a chart");
  CLI::App* cache = app.add_subcommand("cache", "Show the location and size of the kernel cache");
  CLI::App* clear = cache->add_subcommand("clear", "Remove the cache's entries, and no other file");
  probing
      ->add_option("-d,--device", index, "Its number in 'constmem info'; the first GPU by default")
      ->check(CLI::NonNegativeNumber);
  probing->add_option("-o,--output", chart_path, "The SVG file to write")->capture_default_str();
  for (CLI::App* each : {info, probing, cache, clear})
    each->add_flag("--json", as_json, "Print JSON");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& usage) {
    return app.exit(usage) == 0 ? 0 : 2;
  }
  if (*info) show_info(as_json);
  if (*probing) run_probe(index, chart_path, as_json);
  if (*cache) show_cache(clear->parsed(), as_json);
  return std::fflush(stdout) == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tool

int main(int argc, char** argv) try {
  return tool::run(argc, argv);
} catch (const std::exception& failure) {
  static_cast<void>(std::fprintf(stderr, "%s\n", failure.what()));
  return 1;
}
