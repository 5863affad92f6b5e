// Stencils from equations.
#include <fmt/format.h>

#include <locale>

#include "support/process.hpp"
#include "support/stencil_trials.hpp"

namespace testing {
namespace {

using reference::Around;
using reference::Field;
using reference::Rule;

/// Grids called f0, f1 and so on, beside their serial model.
template <class T>
struct System {
  System(const weft::Context& context, const Extents& extents, const std::vector<Boundaries>& faces,
         const weft::GridPlacement& placement = {}, Index count = 1) {
    for (const Boundaries& own : faces) {
      const std::string name = fmt::format("f{}", fields.size());
      fields.push_back({extents, own, random_values<T>(count * cells_in(extents))});
      grids.push_back(context.grids<T>(count, extents, fields.back().values, placement));
      bindings.emplace_back(name, grids.back(), own);
    }
  }

  void check(const std::vector<Rule<T>>& rules, Index steps) {
    reference::take_steps(fields, rules, steps);
    for (std::size_t field = 0; field < fields.size(); ++field)
      CHECK_MESSAGE(identical(grids[field].to_host(), fields[field].values), "f", field);
  }
  void step_and_check(const weft::Update& update, const std::vector<Rule<T>>& rules, Index steps) {
    INFO(steps, " steps");
    weft::apply(update, bindings, {steps});
    check(rules, steps);
  }

  std::vector<Field<T>> fields;
  std::vector<weft::Grid<T>> grids;
  std::vector<weft::Binding> bindings;
};

template <class T>
struct Expression {
  std::string text;
  Rule<T> rule;
};

/// Of three fields. It lies between -1 and 1 if they do.
template <class T>
Expression<T> random_expression(int dimensions, int radius, int depth) {
  if (depth == 0) {
    const auto field = static_cast<int>(draw(0, 2));
    const auto offset = random_offset(dimensions, draw(0, 2) == 0 ? 0 : radius);
    return {fmt::format("f{}[{},{},{}]", field, offset[0], offset[1], offset[2]),
            [=](const Around<T>& old) { return old(field, offset); }};
  }
  const std::array<std::pair<const char*, T (*)(T, T)>, 6> operations = {
      {{"({} + {}) / 2", [](T a, T b) { return (a + b) / 2; }},
       {"0.5 * ({} - {})", [](T a, T b) { return T{0.5} * (a - b); }},
       {"max({}, -{})", [](T a, T b) { return std::max(a, -b); }},
       {"min({}, {}^2)", [](T a, T b) { return std::min(a, b * b); }},
       {"{} * sqrt(abs({}))", [](T a, T b) { return a * std::sqrt(std::abs(b)); }},
       {"{} / (2 + {})", [](T a, T b) { return a / (2 + b); }}}};
  const auto [pattern, function] = operations[draw(0, 5)];
  const auto a = random_expression<T>(dimensions, radius, depth - 1);
  const auto b = random_expression<T>(dimensions, radius, static_cast<int>(draw(0, depth - 1)));
  return {'(' + fmt::format(fmt::runtime(pattern), a.text, b.text) + ')',
          [=](const Around<T>& old) { return function(a.rule(old), b.rule(old)); }};
}

template <class T>
void check_random_update(const weft::Context& context, const Extents& extents, Index steps,
                         const weft::GridPlacement& placement = {}) {
  const auto radius = static_cast<int>(draw(1, 2));
  const auto first = random_expression<T>(extents.dimensions, radius, 3);
  const auto second =
      random_expression<T>(extents.dimensions, radius, static_cast<int>(draw(0, 2)));
  const std::string text = fmt::format("f0' = {}\nf1' = {}\nunused = f2", first.text, second.text);
  INFO(text, " on ", extents.cells[0], " x ", extents.cells[1], " x ", extents.cells[2]);
  const Index periodic = random_periodic_axes();
  System<T> system(
      context, extents,
      {random_boundaries(periodic), random_boundaries(periodic), random_boundaries(periodic)},
      placement);
  system.step_and_check(weft::Update(text), {first.rule, second.rule}, steps);
}

weft::Update wave(const weft::Stencil& laplacian) {
  return weft::Update("f0' = 2*f0 - f1 + f2*lap(f0); f1' = f0", {{"lap", laplacian}});
}

std::vector<Rule<float>> wave_rules(const weft::Stencil& laplacian) {
  return {[=](const auto& old) { return 2 * old(0) - old(1) + old(2) * old(laplacian, 0); },
          [](const auto& old) { return old(0); }};
}

/// What the equations leave in u, which starts as 1, 2, 4.
std::vector<float> result_of(std::string_view equations) {
  const auto u = context().grid<float>({3}, std::vector<float>{1, 2, 4});
  weft::apply(weft::Update(equations), {{"u", u}}, {1, Boundary::fixed(0)});
  return u.to_host();
}

struct DecimalComma : std::numpunct<char> {
 protected:
  char do_decimal_point() const override { return ','; }
  std::string do_grouping() const override { return "\3"; }
};

TEST_SUITE("update") {
  TEST_CASE_TEMPLATE("random updates equal the serial model bit for bit", T, float, double) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (int trial = 0; trial < (full() ? 24 : 3); ++trial)
        check_random_update<T>(context, random_extents(1 + trial % 3), draw(1, 7));
    });
  }

  TEST_CASE("fused updates on grids of many tiles") {
    for_each_small_device([](const weft::Context& context) {
      for (int trial = 0; trial < (full() ? 8 : 1); ++trial) {
        check_random_update<float>(context, {draw(130, 300), draw(50, 120)}, draw(2, 8));
        check_random_update<float>(context, {draw(50, 70), draw(30, 40), draw(14, 25)}, draw(1, 4));
      }
    });
  }

  TEST_CASE("random updates on several devices") {
    const weft::Context context(selectors(3));
    for (int trial = 0; trial < (full() ? 24 : 3); ++trial)
      check_random_update<float>(context, random_extents(1 + trial % 3), draw(1, 7),
                                 {context.devices()});
  }

  TEST_CASE("the wave equation of order 8, in one step and in many") {
    for_each_small_device([](const weft::Context& context) {
      for (const Extents& extents : {Extents(150, 70), Extents(70, 37, 19)}) {
        const weft::Stencil laplacian = random_star(extents.dimensions, 4);
        System<float> system(context, extents, std::vector(3, random_boundaries()));
        for (const Index steps : {1, 4})
          system.step_and_check(wave(laplacian), wave_rules(laplacian), steps);
      }
    });
  }

  TEST_CASE("each GPU kernel runs, on grids that a simulator can afford") {
    const TemporaryFolder folder;
    const std::filesystem::path graph = folder.path() / "graph.dot";
    {
      const weft::Context context(altered_runtime(selectors(1),
                                                  [](weft::backend::DeviceInfo& info) {
                                                    info.mapping = weft::backend::Mapping::group;
                                                    info.description.compute_units = 1;
                                                    info.local_bytes = 16384;
                                                    info.extended_local_bytes = 0;
                                                  },
                                                  {}, {.graph_path = graph}));
      const Boundaries faces = {Boundary::periodic,
                                {Boundary::fixed(2), Boundary::zero_gradient},
                                {Boundary::zero_gradient, Boundary::fixed(1)}};
      for (const Extents& extents : {Extents(250, 30), Extents(56, 12, 12), Extents(9, 1)}) {
        const weft::Stencil stencil =
            random_star(extents.dimensions, extents.cells[1] == 1 ? 2 : 1);
        System<float> system(context, extents, {faces});
        system.step_and_check(weft::Update("f0' = s(f0)", {{"s", stencil}}),
                              {[&](const auto& old) { return old(stencil, 0); }}, 3);
      }
    }
    for (const char* kernel : {"stencil_direct", "stencil_stream", "stencil_tiles"})
      CHECK_MESSAGE(contents(graph).contains(kernel), std::string(kernel));
  }

  TEST_CASE("earlier time levels take no memory beyond their own") {
    const Extents extents(1024, 1024);
    const weft::Context context = with_memory_limit(selectors(1), cells_in(extents) * 4 * 19 / 4);
    System<float> system(context, extents, std::vector(3, Boundaries(Boundary::periodic)));
    const weft::Update update("f2' = f1; f1' = f0; f0' = f0[1] - f2[0, 1]");
    for (int step = 0; step < 3; ++step) weft::apply(update, system.bindings, {1});
    system.check({[](const auto& old) { return old(0, {1}) - old(2, {0, 1}); },
                  [](const auto& old) { return old(0); }, [](const auto& old) { return old(1); }},
                 3);
    CHECK(context.counters().evictions == 0);
  }

  TEST_CASE("grids may swap their values, or both take those of a third") {
    System<float> system(context(), {7, 5}, std::vector<Boundaries>(3));
    const auto copy_of = [](int field) { return [=](const auto& old) { return old(field); }; };
    system.step_and_check(weft::Update("f0' = f1; f1' = f0; f2' = f2"), {copy_of(1), copy_of(0)},
                          1);
    system.step_and_check(weft::Update("f0' = -f1; f1' = f0; f2' = f0"),
                          {[](const auto& old) { return -old(1); }, copy_of(0), copy_of(0)}, 1);
  }

  TEST_CASE("a recorded update leaves its values where the next run finds them") {
    const weft::Context context(selectors(2));
    const weft::Stencil laplacian = random_star(2, 1);
    System<float> system(context, {30, 40}, std::vector(3, random_boundaries()),
                         {context.devices()});
    for (const Index steps : {1, 2, 5}) {
      const weft::Recording recording =
          context.record([&] { weft::apply(wave(laplacian), system.bindings, {steps}); });
      for (int round = 0; round < 2; ++round) {
        recording.run();
        system.check(wave_rules(laplacian), steps);
        system.step_and_check(wave(laplacian), wave_rules(laplacian), 1);
      }
    }
  }

  TEST_CASE("an update overwrites what other devices have accumulated") {
    const weft::Context context(selectors(2));
    const auto density = context.grid<float>({4}, std::vector<float>(4, 1), {{context.device(0)}});
    const weft::Kernel deposit =
        context.kernel("kernel void add(global float* x) { x[get_global_id(0)] += 2; }", "add");
    context.launch(deposit, weft::Range(4).on(context.device(1)),
                   weft::accumulate(density.values()));
    weft::apply(weft::Update("density' = 5"), {{"density", density}}, {});
    CHECK(density.to_host() == std::vector<float>(4, 5));
  }

  TEST_CASE("an update runs where the grid of its first equation lies") {
    const weft::Context context(selectors(2));
    const auto grid_on = [&](int device) {
      return context.grid<float>({4}, std::vector<float>(4, 1), {{context.device(device)}});
    };
    const auto u = grid_on(1);
    weft::apply(weft::Update("u' = v + u; v' = v - u"), {{"u", u}, {"v", grid_on(0)}}, {});
    CHECK(u.values().home() == context.device(1));
  }

  TEST_CASE("Gray-Scott on a batch, with a feed rate for each grid") {
    const weft::Stencil laplacian =
        star(2, 1, [](int distance) { return distance == 0 ? -0.4 : 0.1; });
    const weft::Update update(R"(
        reaction = f0 * f1^2 / 4
        f0' = f0 + lap(f0) - reaction + feed * (1 - f0)
        f1' = f1 + lap(f1) / 2 + reaction - (feed + kill) * f1)",
                              {{"lap", laplacian}});
    const auto check_on = [&](const weft::Context& context) {
      constexpr Index count = 11;
      const std::vector<float> feeds = random_values<float>(count);
      System<float> system(context, {17, 12}, std::vector(2, Boundaries(Boundary::periodic)),
                           {context.devices()}, count);
      system.bindings.emplace_back("feed", context.buffer<float>(feeds));
      system.bindings.emplace_back("kill", 0.0625);
      const auto reaction = [](const auto& old) { return old(0) * (old(1) * old(1)) / 4; };
      system.step_and_check(update,
                            {[&](const auto& old) {
                               return old(0) + old(laplacian, 0) - reaction(old) +
                                      feeds[old.grid] * (1 - old(0));
                             },
                             [&](const auto& old) {
                               return old(1) + old(laplacian, 1) / 2 + reaction(old) -
                                      (feeds[old.grid] + 0.0625F) * old(1);
                             }},
                            3);
    };
    for_each_target(check_on);
    check_on(weft::Context(selectors(3)));
  }

  TEST_CASE("a convergence loop needs no value on the host") {
    const auto u = context().grid<float>({4}, std::vector<float>{3, 0, 0, 4});
    const auto change = context().grid<float>({4});
    const weft::Update scale("u' = u / size; change' = abs(u' - u)");
    weft::apply(scale, {{"u", u}, {"change", change}, {"size", weft::maximum(u).values()}}, {1});
    CHECK(u.to_host() == std::vector<float>{0.75, 0, 0, 1});
    CHECK(weft::sum(change).to_host() == std::vector<float>{5.25});
  }

  TEST_CASE("the functions, and the order of operations") {
    CHECK(result_of("u' = 1 - u - 2 * -u^2 / 4 / 2") == std::vector<float>{0.25, 0, 1});
    CHECK(result_of("u' = 7") == std::vector<float>{7, 7, 7});
    const std::vector<float> values =
        result_of("u' = exp(u) + 3 * log(u) + 5 * sin(u) + 7 * cos(u) + 9 * tanh(u)");
    for (int at = 0; at < 3; ++at) {
      const double u = 1 << at;
      CHECK(values[at] == doctest::Approx(std::exp(u) + 3 * std::log(u) + 5 * std::sin(u) +
                                          7 * std::cos(u) + 9 * std::tanh(u)));
    }
  }

  TEST_CASE("text as people type it, in any locale") {
    const std::locale before = std::locale::global(std::locale(std::locale(), new DecimalComma));
    for (const char* text :
         {"u'=.5*abs(u[+1])",
          "\xEF\xBB\xBF# Half.\r\n\tu ' = 5E-1 * // of it\r\n  ABS( u [ 1 , 0 ] );;\r\n",
          "half = 0.50\rnext = u[1] ; u' = half *\n next"})
      CHECK(result_of(text) == std::vector<float>{1, 2, 0});
    std::locale::global(before);
  }

  TEST_CASE("a bad text is refused with its position") {
    const std::initializer_list<std::array<const char*, 3>> cases = {
        {"u' = u +", "line 1, column 9", "found the end"},
        {"u' = u\n  + 2 u", "line 2, column 7", "an operator"},
        {"u' = (u", "column 8", "\")\""},
        {"u' = u[0.5]", "column 8", "not a whole number"},
        {"u' = u[1, 2, 3, 4]", "column 15", "\"]\""},
        {"u' = lap(u)", "column 6", "lap is none of"},
        {"u' = u; u' = 1", "column 9", "given already"},
        {"u' = v'", "column 6", "not been given yet"},
        {"u = u + 1", "column 1", "written u'"},
        {"u' = 1e999", "column 6", "out of range"},
        {"u' = u^0", "column 8", "exponent"},
        {"u' = u \xC3\x97 2", "column 8", "0xC3"},
        {"u' = u /* } */", "column 9", "\"*\""},
        {"# Nothing.", "line 1", "no grid is updated"}};
    for (const auto& [text, where, what] : cases)
      check_error(ErrorCode::invalid_argument, {where, what}, [&] { weft::Update{text}; });
    check_error(ErrorCode::unsupported, {"line 1, column 11", "-9", "largest radius"},
                [] { weft::Update("u' = u[0, -9]"); });
    check_error(ErrorCode::unsupported, {"nested 100 deep"},
                [] { weft::Update("u' = " + std::string(100000, '(')); });
  }

  TEST_CASE("bad bindings are refused by name, and change nothing") {
    const std::vector<float> ones(6, 1);
    const auto u = context().grid<float>({6}, ones);
    const auto c = context().grid<float>({6}, ones);
    const weft::Update update("u' = u[1] + c[-1] * k");
    const auto refused = [&](ErrorCode code, std::string_view part,
                             std::initializer_list<weft::Binding> bindings) {
      check_error(code, {part}, [&] { weft::apply(update, bindings, {3, Boundary::periodic}); });
    };
    constexpr ErrorCode invalid = ErrorCode::invalid_argument;
    refused(invalid, "column 21: k is not bound", {{"u", u}, {"c", c}});
    refused(invalid, "no \"K\"", {{"u", u}, {"c", c}, {"K", 1}});
    refused(invalid, "c is bound twice", {{"u", u}, {"c", c}, {"c", c}});
    refused(invalid, "c is used as a grid", {{"u", u}, {"c", 1}, {"k", 1}});
    refused(invalid, "c shares its values with u", {{"u", u}, {"c", u}, {"k", 1}});
    refused(invalid, "k shares its values with u",
            {{"u", u}, {"c", c}, {"k", u.values().slice(0, 1)}});
    refused(invalid, "must be periodic", {{"u", u}, {"c", c, Boundary::zero_gradient}, {"k", 1}});
    refused(invalid, "doubles", {{"u", u}, {"c", c}, {"k", context().buffer<double>(1)}});
    refused(invalid, "c belongs to another context",
            {{"u", u}, {"c", weft::Context(selectors(1)).grid<float>({6}, ones)}, {"k", 1}});
    refused(ErrorCode::shape_mismatch, "c is 3 x 2, but u is 6",
            {{"u", u}, {"c", context().grid<float>({3, 2}, ones)}, {"k", 1}});
    refused(ErrorCode::shape_mismatch, "k has 6 values", {{"u", u}, {"c", c}, {"k", c.values()}});
    refused(ErrorCode::unwritten_data, "never been written",
            {{"u", u}, {"c", context().grid<float>({6})}, {"k", 1}});
    CHECK(u.to_host() == ones);
  }
}

}  // namespace
}  // namespace testing
