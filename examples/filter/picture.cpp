#include "picture.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_FAILURE_USERMSG
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace {

constexpr long most_pixels = 256L << 20;

}  // namespace

picture picture::load(const std::string& path) {
  const auto fail = [&](const std::string& cause) {
    return std::runtime_error{"cannot read " + path + ": " + cause};
  };
  picture loaded;
  errno = 0;
  if (stbi_info(path.c_str(), &loaded.width, &loaded.height, nullptr) == 0) {
    throw fail(errno != 0 ? std::strerror(errno) : "it is not a PNG or JPEG, or it is damaged");
  }
  if (long{loaded.width} * loaded.height > most_pixels)
    throw fail("it has more than 256 Mi pixels");
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes{
      stbi_load(path.c_str(), &loaded.width, &loaded.height, nullptr, channels), stbi_image_free};
  if (!bytes) throw fail(stbi_failure_reason());
  loaded.values.assign(bytes.get(), bytes.get() + long{loaded.width} * loaded.height * channels);
  return loaded;
}

// Rings that tighten outwards, on a chequerboard: both show what a filter does to detail.
picture picture::generate() {
  picture made{640, 480, {}};
  for (int y = 0; y < made.height; ++y) {
    for (int x = 0; x < made.width; ++x) {
      const float radius = std::hypot(static_cast<float>(x - 320), static_cast<float>(y - 240));
      const float ring = radius < 200 ? 127 + 127 * std::cos(radius * radius / 400) : 60;
      const float square = (x / 40 + y / 40) % 2 == 0 ? 200 : 90;
      made.values.insert(made.values.end(), {ring, radius < 200 ? ring * 0.7F : square,
                                             static_cast<float>(x) * 0.39F});
    }
  }
  return made;
}

void picture::save_png(const std::string& path) const {
  std::vector<unsigned char> bytes(values.size());
  std::ranges::transform(values, bytes.begin(), [](float each) {
    return static_cast<unsigned char>(std::lround(std::clamp(each, 0.0F, 255.0F)));
  });
  if (stbi_write_png(path.c_str(), width, height, channels, bytes.data(), width * channels) == 0) {
    throw std::runtime_error{"cannot write " + path + ": " + std::strerror(errno)};
  }
}
