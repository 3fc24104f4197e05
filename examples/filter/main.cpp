// Blurs, sharpens and finds the edges of a picture, with taps whose size is chosen at run time.
// Times each filter plain and tuned, checks each result against the CPU, and writes it as a PNG.

#include <constmem/placements.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <numeric>

#include "device.hpp"

namespace {

/// `identity` times the picture plus `blurred` times its Gaussian blur.
taps mix(int side, float identity, float blurred) {
  const int radius = side / 2;
  std::vector<float> weights;
  for (int y = -radius; y <= radius; ++y) {
    for (int x = -radius; x <= radius; ++x) {
      weights.push_back(
          std::exp(-8.0F * static_cast<float>(x * x + y * y) / static_cast<float>(side * side)));
    }
  }
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
  for (float& each : weights) each *= blurred / total;
  weights[weights.size() / 2] += identity;
  return {weights, {side, side}};
}

/// The largest difference from the same filter on the CPU.
double error_of(const picture& result, const picture& input, const taps& filter) {
  const constmem::snapshot<float> weights = filter.values();
  const int side = filter.extent(0);
  const auto index = [&](int y, int x, int channel) {
    const int pixel =
        std::clamp(y, 0, input.height - 1) * input.width + std::clamp(x, 0, input.width - 1);
    return static_cast<std::size_t>(pixel) * picture::channels + static_cast<std::size_t>(channel);
  };
  double worst = 0;
  for (int at = 0; const float actual : result.values) {
    const int pixel = at / picture::channels;
    double sum = 0;
    const float* weight = weights.data();
    for (int y = -side / 2; y <= side / 2; ++y) {
      for (int x = -side / 2; x <= side / 2; ++x) {
        sum += *weight++ * input.values[index(pixel / input.width + y, pixel % input.width + x,
                                              at % picture::channels)];
      }
    }
    if (const double difference = std::abs(sum - actual); !(difference <= worst))
      worst = difference;
    if (std::isnan(worst)) break;
    ++at;
  }
  return worst;
}

std::optional<device> best_device([[maybe_unused]] const std::string& wanted) {
  std::optional<device> found;
#ifdef WITH_CUDA
  if (wanted != "opencl") found = cuda_device();
#endif
#ifdef WITH_OPENCL
  if (!found && wanted != "cuda") found = opencl_device();
#endif
  return found;
}

/// What tuning has chosen for the filter, in words.
std::string choice_for(const taps& filter) {
  const std::size_t bytes = filter.size() * sizeof(float);
  for (const constmem::placement& each : constmem::placements()) {
    if (bytes < each.table_bytes || bytes >= 2 * each.table_bytes) continue;
    if (each.source == each.candidates.front().source) break;
    if (each.chosen == constmem::place::baked) return "to compile in the sizes and the taps";
    return std::string{"to compile in the sizes, and to read the taps from "} +
           name_of(each.chosen) + " memory";
  }
  return "the plain kernel, since nothing was faster";
}

int run(int argc, char** argv) {
  CLI::App options{"Filters a picture, and shows what tuning gains."};
  std::string path;
  std::filesystem::path folder = ".";
  std::string wanted = "any";
  int side = 7;
  bool is_plain = false;
  options.add_option("image", path, "A PNG or JPEG; a generated picture if none is given");
  options.add_option("-o,--output", folder, "The folder for the results");
  options.add_option("-s,--size", side, "The blur's side in pixels, rounded up to an odd number")
      ->check(CLI::Range(3, 255));
  options.add_option("-d,--device", wanted, "The back end")
      ->check(CLI::IsMember({"any", "cuda", "opencl"}));
  options.add_flag("--no-tuning", is_plain, "Run each filter once");
  CLI11_PARSE(options, argc, argv);

  const picture input = path.empty() ? picture::generate() : picture::load(path);
  const std::optional<device> chosen = best_device(wanted);
  if (!chosen) {
    std::cerr << "filter: there is no CUDA or OpenCL device to run on\n";
    return 77;
  }
  std::cout << "device: " << chosen->name << "\npicture: " << input.width << " x " << input.height
            << '\n';
  std::filesystem::create_directories(folder);

  // Tuning repeats the filter, which is too slow for a very large job.
  const bool tunes = !is_plain && static_cast<double>(input.values.size()) * side * side < 4e9;
  const std::vector<std::pair<std::string, taps>> filters{
      {"blur", mix(side | 1, 0, 1)},
      {"sharpen", mix((side / 2 + 1) | 1, 3, -2)},
      {"edges", mix(std::max(3, side / 2 | 1), 8, -8)}};
  for (const auto& [name, filter] : filters) {
    const auto [result, plain, best] = chosen->apply(input, filter, tunes);
    if (!(error_of(result, input, filter) < 0.25))
      throw std::runtime_error{name + " differs from the CPU's result"};
    const std::filesystem::path file = folder / (name + ".png");
    if (std::error_code missing; equivalent(file, path, missing))
      throw std::runtime_error{"will not overwrite the input, " + path};
    result.save_png(file);
    std::cout << '\n'
              << name << ", " << filter.extent(0) << " x " << filter.extent(1)
              << ", matches the CPU: " << file.string() << '\n';
    if (!tunes) continue;
    std::cout << "  plain " << std::lround(plain) << " us, tuned " << std::lround(best)
              << " us: " << std::fixed << std::setprecision(1) << plain / best
              << " times as fast\n  tuning chose " << choice_for(filter) << '\n'
              << std::flush;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  return run(argc, argv);
} catch (const std::exception& failure) {
  std::cerr << "filter: " << failure.what() << '\n';
  return 1;
}
