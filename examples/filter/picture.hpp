#pragma once

#include <cstddef>
#include <string>
#include <vector>

/// Red, green and blue from 0 to 255, pixel by pixel.
struct picture {
  static constexpr int channels = 3;

  int width = 0;
  int height = 0;
  std::vector<float> values;

  /// Throws if the file is not a PNG or JPEG that can be read.
  static picture load(const std::string& path);
  static picture generate();
  void save_png(const std::string& path) const;
};
