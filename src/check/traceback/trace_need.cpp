// An exception's message names what is missing, and the frames tell who wanted it. A message names
// a class or a function without its module, so that is searched for among the installed sources,
// starting with the packages that the failing code is known to use.

#include <algorithm>
#include <regex>

#include "check/traceback/definitions.hpp"
#include "check/traceback/needs.hpp"

namespace sw::check {
namespace {

using NeedKind = project::TracedNeed::Kind;

std::optional<NeedKind> need_kind_of(Symptom::Kind kind) {
  switch (kind) {
    case Symptom::Kind::Module:
      return NeedKind::Module;
    case Symptom::Kind::Name:
      return NeedKind::Name;
    case Symptom::Kind::Member:
      return NeedKind::Member;
    case Symptom::Kind::Keyword:
      return NeedKind::Keyword;
    case Symptom::Kind::Distribution:
      return NeedKind::Distribution;
    case Symptom::Kind::Library:
      return NeedKind::Library;
    default:
      return std::nullopt;
  }
}

// The innermost frames may be those of a `__getattr__`, a decorator or an import hook, which only
// pass the name on.
const PlacedFrame* find_asking_frame(const std::vector<PlacedFrame>& frames,
                                     const Symptom& symptom) {
  const Strings module = split(symptom.module, '.');
  const std::string& wanted = symptom.name.empty() ? module.back() : symptom.name;
  const auto mentions_it = [&](const PlacedFrame& frame) {
    return contains(split_words(frame.source, " .,()[]{}=:'\"*+-/"), wanted);
  };
  const auto is_callers = [&](const PlacedFrame& frame) {
    const bool is_hook = symptom.kind == Symptom::Kind::Member &&
                         contains(frame.source, "__getattr") && !frame.is_top_level;
    return !is_hook && (symptom.kind != Symptom::Kind::Name ||
                        !frame.site_file.starts_with(module.front() + "/"));
  };
  auto found = std::find_if(frames.rbegin(), frames.rend(), mentions_it);
  if (found == frames.rend()) {
    found = std::find_if(frames.rbegin(), frames.rend(), is_callers);
  }
  return found != frames.rend() ? &*found : nullptr;
}

// Before 3.10, Python names a method without its class, and the line that calls it may have that.
Strings possible_owners(const project::TracedNeed& need) {
  static const std::regex kCalledClass(R"(([A-Z]\w*)\()");
  if (need.owner != "__init__") {
    return {need.owner};
  }
  Strings names;
  for (std::sregex_iterator call(need.source.begin(), need.source.end(), kCalledClass), end;
       call != end; ++call) {
    add_once(names, call->str(1) + ".__init__");
  }
  return names;
}

// Returns the file that defines the owner. Of several, the one nearest to the top of its package is
// the likeliest to be public, and not a test or a bundled copy.
std::optional<std::string> find_defining_file(const Installation& installation,
                                              const Package& package,
                                              const project::TracedNeed& need) {
  std::optional<std::string> best;
  for (const std::string& file : package.sources) {
    if (best && std::ranges::count(file, '/') >= std::ranges::count(*best, '/')) {
      continue;
    }
    const bool fits = need.kind == NeedKind::Member ? defines(installation, file, need.owner)
                                                    : takes_keyword(installation, file, need.owner,
                                                                    need.name) != Answer::Unknown;
    if (fits && !contains(file, "/_vendor/") && !contains(file, "/tests/")) {
      best = file;
    }
  }
  return best;
}

// Returns each way to read the message that one of these packages' files bears out.
std::vector<project::TracedNeed> readings_in(const Installation& installation,
                                             const std::vector<const Package*>& packages,
                                             project::TracedNeed need) {
  std::vector<project::TracedNeed> readings;
  for (const auto& owner : possible_owners(need)) {
    need.owner = owner;
    for (const Package* package : packages) {
      if (const auto file = find_defining_file(installation, *package, need)) {
        need.module = module_of_file(installation.inventory.short_path(*file));
        readings.push_back(need);
      }
    }
  }
  return readings;
}

// Where the failing code has a class of that name itself, the cause lies elsewhere, as in its base.
bool is_own_class(const Installation& installation, const std::vector<PlacedFrame>& frames,
                  const project::TracedNeed& need) {
  if (const Package* consumer = consumer_of(installation, need)) {
    return need.kind == NeedKind::Member && find_defining_file(installation, *consumer, need);
  }
  return std::ranges::any_of(frames, [&](const PlacedFrame& frame) {
    return frame.home == PlacedFrame::Home::User && frame.file.starts_with('/') &&
           defines(installation, frame.file, need.owner);
  });
}

std::optional<project::TracedNeed> with_owners_module(const Installation& installation,
                                                      const std::vector<PlacedFrame>& frames,
                                                      const project::TracedNeed& need) {
  if (is_own_class(installation, frames, need)) {
    return std::nullopt;
  }
  const Package* consumer = consumer_of(installation, need);
  std::vector<const Package*> used;
  std::vector<const Package*> others;
  for (const Package& package : installation.inventory.packages()) {
    const bool is_used = std::ranges::count(frames, &package, &PlacedFrame::package) > 0 ||
                         (consumer != nullptr && consumer->requires_package(package.name));
    if (&package != consumer) {
      (is_used ? used : others).push_back(&package);
    }
  }
  if (const auto readings = readings_in(installation, used, need); !readings.empty()) {
    return readings.front();
  }
  const auto readings = readings_in(installation, others, need);
  return readings.size() == 1 ? std::optional(readings.front()) : std::nullopt;
}

// These are Python's own, whatever some package calls a class of its own.
bool is_built_in_type(const std::string& name) {
  return contains(Strings{"NoneType", "str", "bytes", "int", "float", "bool", "list", "tuple",
                          "dict", "set", "function", "module", "type", "object", "Namespace",
                          "SimpleNamespace", "PosixPath", "OrderedDict"},
                  name);
}

}  // namespace

std::optional<project::TracedNeed> trace_need(const Installation& installation,
                                              const RaisedException& exception,
                                              const Symptom& symptom) {
  const auto kind = need_kind_of(symptom.kind);
  // The loader looks for what an extension links to along that file's own paths.
  if (!kind || (kind == NeedKind::Library && exception.type == "ImportError") ||
      is_built_in_type(symptom.owner)) {
    return std::nullopt;
  }
  project::TracedNeed need{.kind = *kind,
                           .module = symptom.module,
                           .owner = symptom.owner,
                           .name = symptom.name,
                           .exception = exception.headline()};
  const std::vector<PlacedFrame> frames = place_frames(installation, exception);
  if (const PlacedFrame* frame = find_asking_frame(frames, symptom)) {
    need.is_in_package = frame->home == PlacedFrame::Home::Package;
    need.file = need.is_in_package ? frame->site_file : frame->file;
    need.line = frame->line;
    need.source = frame->source;
  }
  return need.owner.empty() ? need : with_owners_module(installation, frames, need);
}

}  // namespace sw::check
