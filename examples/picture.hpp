#pragma once

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <vector>

/// Writes a PNG file. `colour_at(x, y)` gives red, green and blue, from 0 to 255.
void write_picture(const std::string& path, int width, int height, const auto& colour_at) {
  std::vector<png_byte> pixels;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (const double level : colour_at(x, y))
        pixels.push_back(static_cast<png_byte>(level > 0 ? std::min(level, 255.0) : 0));
    }
  }
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = height;
  image.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, nullptr) == 0)
    throw std::runtime_error(fmt::format("can't write {}: {}", path, image.message));
}
