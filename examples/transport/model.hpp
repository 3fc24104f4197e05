#pragma once

// What the host and the kernel agree on, and a block of random tissue to try it on.

#include <random>
#include <vector>

namespace transport {

constexpr int bins = 64;
constexpr int most_materials = 256;
constexpr float tally_scale = 4096;  // A block's tally is in fixed point.
constexpr unsigned blocks = 1024;
constexpr unsigned threads = 256;

enum class source_kind : unsigned char { pencil, plane, diffuse };

struct config {
  unsigned seed = 0;
  int steps = 500;  ///< Of each thread.
  int side = 64;    ///< In voxels, which are the unit of length.
  int materials = most_materials;
  float most_extinction = 2.1F;
  float refractive_index = 1.37F;
  float least_weight = 1e-3F;
  float longest_path = 400;
  source_kind source = source_kind::plane;
  bool is_periodic = true;
  bool reflects = false;
  bool is_isotropic = false;
  bool plays_roulette = true;
  bool limits_path = false;
  bool bins_by_path = false;
  bool scores_fluence = false;
};

struct material {
  float absorption;
  float scattering;
  float anisotropy;
  float yield;
};

struct tissue {
  tissue() : labels(64 * 64 * 64), materials(most_materials) {
    std::minstd_rand random{1};  // NOLINT(bugprone-random-generator-seed): the same in each run.
    const auto between = [&](float low, float high) {
      return std::uniform_real_distribution{low, high}(random);
    };
    for (unsigned char& each : labels) each = static_cast<unsigned char>(random() >> 8);
    for (material& each : materials)
      each = {between(0.01F, 0.1F), between(1, 2), between(0.6F, 0.95F), between(0.5F, 1)};
  }

  std::vector<unsigned char> labels;
  std::vector<material> materials;
};

}  // namespace transport
