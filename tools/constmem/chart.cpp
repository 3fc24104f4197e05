// The probe's chart: a panel for each table size, a line for each place, and the winners below.

#include <constmem/placements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "probe.hpp"

namespace tool {
namespace {

using constmem::place;

constexpr double left = 70;
constexpr double top = 110;
constexpr double panel_width = 168;
constexpr double panel_gap = 22;
constexpr double panel_height = 260;
constexpr double column = panel_width / probed_paths.size();
constexpr double width = left + probed_bytes.size() * (panel_width + panel_gap);
constexpr double bottom = top + panel_height;

// Told apart with any colour vision. Places that often tie differ in their dashes too.
const char* colour_of(place where) {
  constexpr std::array colours{"#D55E00", "#E69F00", "#0072B2", "#009E73", "#CC79A7"};
  return colours[static_cast<unsigned>(where)];
}

std::string stroke_of(place where) {
  const bool dashed = where == place::parameter || where == place::baked;
  return fmt::format(R"(fill="none" stroke="{}" stroke-width="2.5"{})", colour_of(where),
                     dashed ? R"( stroke-dasharray="5 4")" : "");
}

std::string text(double x, double y, std::string_view words,
                 std::string_view style = R"(text-anchor="middle")") {
  std::string escaped;
  for (const char each : words) {
    escaped += each == '<' || each == '>' || each == '&' ? fmt::format("&#{};", int{each})
                                                         : std::string{each};
  }
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, style, escaped);
}

/// Whole powers of ten that hold every figure.
struct log_scale {
  explicit log_scale(const probe_result& result) {
    for (const probe_cell& cell : result.cells) {
      for (const auto& [where, rate] : cell.reads_per_nanosecond) {
        low = std::min(low, static_cast<int>(std::floor(std::log10(rate))));
        high = std::max(high, static_cast<int>(std::floor(std::log10(rate))) + 1);
      }
    }
  }

  [[nodiscard]] double y_of(double rate) const {
    return bottom - panel_height * (std::log10(rate) - low) / (high - low);
  }

  int low = std::numeric_limits<int>::max();
  int high = std::numeric_limits<int>::min();
};

std::string panel(double x, std::span<const probe_cell> cells, std::span<const place> places,
                  const log_scale& scale) {
  std::string svg = text(x + panel_width / 2, top - 10, size_text(cells.front().bytes) + " table",
                         R"(text-anchor="middle" font-weight="bold")");
  for (int power = scale.low; power <= scale.high; ++power) {
    svg += fmt::format("<path d=\"M{} {:.1f}h{}\" stroke=\"#ddd\"/>\n", x,
                       scale.y_of(std::pow(10, power)), panel_width);
  }
  const auto middle_of = [&](const probe_cell& cell) {
    return x + column * (static_cast<double>(&cell - cells.data()) + 0.5);
  };
  for (const place where : places) {
    std::string points;
    for (const probe_cell& cell : cells) {
      if (!cell.reads_per_nanosecond.contains(where)) continue;
      points += fmt::format("{:.1f},{:.1f} ", middle_of(cell),
                            scale.y_of(cell.reads_per_nanosecond.at(where)));
    }
    svg += fmt::format("<polyline points=\"{}\" {}/>\n", points, stroke_of(where));
  }
  for (const probe_cell& cell : cells) {
    svg += text(middle_of(cell), bottom + 18, std::to_string(cell.paths));
    svg += fmt::format("<rect x=\"{:.1f}\" y=\"{}\" width=\"{}\" height=\"20\" fill=\"{}\"/>\n",
                       middle_of(cell) - column / 2 + 1, bottom + 52, column - 2,
                       colour_of(cell.winner()));
    svg += text(middle_of(cell), bottom + 66, {name_of(cell.winner()), 1},
                R"(text-anchor="middle" fill="white" font-weight="bold")");
  }
  if (const auto& divergent = cells.back().reads_per_nanosecond;
      divergent.contains(place::constant)) {
    const double cost =
        cells.front().reads_per_nanosecond.at(place::constant) / divergent.at(place::constant);
    svg +=
        text(x + panel_width / 2, bottom + 94, fmt::format("constant at 32: {:.1f}x slower", cost),
             fmt::format(R"(text-anchor="middle" font-size="12" fill="{}")",
                         colour_of(place::constant)));
  }
  return svg;
}

}  // namespace

std::string chart_of(const probe_result& result) {
  const log_scale scale{result};
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
      "{1}\" font-family=\"sans-serif\" font-size=\"13\">\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
      width, bottom + 112);
  svg += text(left, 28, "Table reads per nanosecond on " + result.device,
              R"(font-size="17" font-weight="bold")");
  svg +=
      text(left, 48, "Higher is faster. Each thread follows chains of indices through the table.",
           R"(fill="#555")");
  for (double x = left; const place where : result.places) {
    svg += fmt::format("<path d=\"M{} 68h28\" {}/>\n", x, stroke_of(where)) +
           text(x + 34, 72, name_of(where), "");
    x += 125;
  }
  for (int power = scale.low; power <= scale.high; ++power) {
    svg += text(left - 8, scale.y_of(std::pow(10, power)) + 4,
                fmt::format("{:g}", std::pow(10, power)), R"(text-anchor="end")");
  }
  for (std::size_t index = 0; index < probed_bytes.size(); ++index) {
    svg += panel(left + static_cast<double>(index) * (panel_width + panel_gap),
                 std::span{result.cells}.subspan(index * probed_paths.size(), probed_paths.size()),
                 result.places, scale);
  }
  svg +=
      text((left + width) / 2, bottom + 40, "different addresses among the 32 threads of a warp");
  return svg + text(left - 8, bottom + 66, "fastest", R"(text-anchor="end")") + "</svg>\n";
}

}  // namespace tool
