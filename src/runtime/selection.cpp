#include "runtime/selection.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace weft::detail {
namespace {

using Offers = std::vector<const backend::Offer*>;

constexpr std::size_t max_devices = 64;

const DeviceDescription& description_of(const backend::Offer* offer) {
  return offer->info.description;
}

Offers of_kinds(Offers offers, std::initializer_list<DeviceKind> kinds) {
  std::erase_if(offers, [&](const auto* offer) {
    return std::ranges::count(kinds, description_of(offer).kind) == 0;
  });
  return offers;
}

/// Drops a card that an earlier offer reaches through another driver.
Offers each_card_once(const Offers& offers) {
  Offers kept;
  for (const backend::Offer* offer : offers) {
    const auto is_same_card = [&](const backend::Offer* other) {
      const backend::DeviceInfo& a = offer->info;
      const backend::DeviceInfo& b = other->info;
      if (!a.card.empty() && !b.card.empty()) return a.card == b.card;
      return a.description.platform != b.description.platform &&
             a.description.name == b.description.name;
    };
    if (std::ranges::none_of(kept, is_same_card)) kept.push_back(offer);
  }
  return kept;
}

/// The discrete GPUs, else an integrated one, else the CPU.
Offers best_of(const Offers& offers) {
  Offers best = each_card_once(of_kinds(offers, {DeviceKind::discrete_gpu}));
  if (!best.empty()) return best;
  for (const DeviceKind kind : {DeviceKind::integrated_gpu, DeviceKind::cpu}) {
    best = of_kinds(offers, {kind});
    // Several drivers may offer one chip, and software GPUs call themselves CPUs.
    const auto merit = [](const auto* offer) {
      return std::pair(description_of(offer).has_double, description_of(offer).compute_units);
    };
    if (!best.empty()) return {std::ranges::max(best, {}, merit)};
  }
  return {};
}

[[noreturn]] void refuse(const Machine& machine, const std::string& problem,
                         const std::string& advice) {
  std::string listing;
  for (const backend::Offer* offer : machine.offers()) {
    const DeviceDescription& device = description_of(offer);
    listing += fmt::format("\n  {:<10} {} ({}, {})", device.selector, device.name,
                           to_string(device.kind), device.platform);
  }
  fail(ErrorCode::no_device, "{}.\nDevices here:{}\n{}", problem,
       listing.empty() ? " none." : listing, advice);
}

std::optional<std::size_t> as_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Offers matching(const backend::Discovery& backend, std::string_view wanted) {
  Offers offers;
  for (const backend::Offer& offer : backend.offers) offers.push_back(&offer);
  if (wanted.empty()) return best_of(offers);
  if (wanted == "gpu")
    return best_of(of_kinds(offers, {DeviceKind::discrete_gpu, DeviceKind::integrated_gpu}));
  if (wanted == "cpu") return best_of(of_kinds(offers, {DeviceKind::cpu}));
  // Cards have numbers for names too: "4090" is one, "1" is not.
  if (const auto number = as_number(wanted); number && *number < 100) {
    return *number < offers.size() ? Offers{offers[*number]} : Offers{};
  }
  std::erase_if(offers, [&](const auto* offer) {
    const DeviceDescription& device = description_of(offer);
    return !folded(device.name + "\x01" + device.platform).contains(wanted);
  });
  return offers;
}

/// The numbers after a slash, as in "/2", or an at sign, as in "@4+12".
struct Split {
  std::size_t parts = 1;
  std::vector<std::size_t> units;
};

/// Takes a split off the end of a selector.
Split take_split(std::string& wanted) {
  const std::size_t mark = wanted.find_last_of("/@");
  if (mark == std::string::npos) return {};
  std::vector<std::size_t> numbers;
  for (std::size_t at = mark; at < wanted.size();) {
    const std::size_t end = std::min(wanted.find('+', at + 1), wanted.size());
    const auto number = as_number(std::string_view(wanted).substr(at + 1, end - at - 1));
    if (!number) return {};
    numbers.push_back(*number);
    at = end;
  }
  const bool is_equal = wanted[mark] == '/';
  if (is_equal && numbers.size() > 1) return {};
  wanted.resize(mark);
  return is_equal ? Split{numbers.front()} : Split{numbers.size(), numbers};
}

std::vector<int> units_for(const Machine& machine, std::string_view selector, const Split& split,
                           const backend::Offer& offer) {
  const DeviceDescription& device = offer.info.description;
  const auto all = static_cast<std::size_t>(device.compute_units);
  const auto most = static_cast<std::size_t>(offer.max_parts);
  const auto refuse_split = [&](const std::string& wish, const std::string& limit) {
    refuse(machine,
           fmt::format("the selector \"{}\" asks for {}, but {} {}", selector, wish,
                       device.selector, limit),
           "Naming a device twice gives two devices that share its cores.");
  };
  if (split.parts < 1 || split.parts > most) {
    refuse_split(fmt::format("{} parts", split.parts), fmt::format("splits into at most {}", most));
  }
  if (split.units.empty()) {
    std::vector<int> equal(split.parts, static_cast<int>(all / split.parts));
    return equal;
  }
  std::size_t left = all;
  for (const std::size_t units : split.units) {
    if (units < 1 || units > left || (most == 1 && units != all)) {
      refuse_split(fmt::format("{} compute units", fmt::join(split.units, " + ")),
                   most == 1 ? "can't be split" : fmt::format("has {}, and a part needs one", all));
    }
    left -= units;
  }
  return {split.units.begin(), split.units.end()};
}

void add_choices(const Machine& machine, std::string_view selector, std::vector<Choice>& choices) {
  const std::string form =
      "Write cuda: or opencl: and then a number, gpu, cpu or part of a name; /2 splits a CPU in "
      "two, and @4+12 into 4 and 12 cores.";
  std::string wanted = folded(selector);
  const Split split = take_split(wanted);
  const std::size_t colon = std::min(wanted.find(':'), wanted.size());
  const std::string api = wanted.substr(0, colon);
  if (api != "cuda" && api != "opencl") {
    refuse(machine, fmt::format("the selector \"{}\" names no back end", selector), form);
  }
  const backend::Discovery& backend = api == "cuda" ? machine.cuda : machine.opencl;
  const Offers found = matching(backend, wanted.erase(0, colon + 1));
  if (found.empty()) {
    refuse(machine, fmt::format("the selector \"{}\" matches no device", selector),
           !backend.offers.empty()
               ? form +
                     "\nFor a device that is not listed, install its vendor's driver; for the "
                     "CPU, POCL (on Debian and Ubuntu: apt install pocl-opencl-icd)."
               : backend.why_none);
  }
  for (const backend::Offer* offer : found) {
    choices.push_back({offer, units_for(machine, selector, split, *offer)});
  }
}

}  // namespace

Machine Machine::discover() { return {backend::discover_cuda(), backend::discover_opencl()}; }

Offers Machine::offers() const {
  Offers all;
  for (const backend::Discovery* backend : {&cuda, &opencl}) {
    for (const backend::Offer& offer : backend->offers) all.push_back(&offer);
  }
  return all;
}

std::vector<Choice> choose(const Machine& machine, std::string_view selectors) {
  std::vector<Choice> choices;
  for (std::string_view rest = selectors; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    if (!trimmed(item).empty()) add_choices(machine, trimmed(item), choices);
    if (choices.size() > max_devices) {
      fail(ErrorCode::unsupported, "a context takes at most {} selected devices", max_devices);
    }
  }
  if (!choices.empty()) return choices;

  for (const backend::Offer* offer : best_of(machine.offers())) {
    choices.push_back({offer, {description_of(offer).compute_units}});
  }
  if (choices.empty()) {
    refuse(machine, "WEFT_DEVICES names no device, and there is no GPU or CPU to choose",
           !machine.opencl.offers.empty()
               ? "Name one of these in WEFT_DEVICES, or install POCL for the CPU (on Debian and "
                 "Ubuntu: apt install pocl-opencl-icd)."
               : machine.opencl.why_none);
  }
  return choices;
}

std::vector<std::unique_ptr<backend::Device>> open_devices(std::string_view selectors) {
  const Machine machine = Machine::discover();
  std::vector<std::unique_ptr<backend::Device>> devices;
  for (const Choice& choice : choose(machine, selectors)) {
    for (auto& device : choice.offer->open(choice.units)) devices.push_back(std::move(device));
  }
  return devices;
}

}  // namespace weft::detail
