#include "resolve/explain/prebuilt.hpp"

#include <fmt/format.h>

#include "resolve/explain/reasons.hpp"

namespace sw::resolve {
namespace {

std::string with_offer_to_build(Strings hints, const std::string& package, bool has_source) {
  hints.push_back(
      has_source ? fmt::format("`--from {}=source` compiles it", package)
                 : fmt::format("to compile it, give it a `source` under [packages.{}]", package));
  return join(hints, "\n");
}

}  // namespace

std::string describe_prebuilt(const project::LockedPackage& package,
                              const std::optional<catalog::Publisher>& publisher) {
  const Url& url = package.archive->url;
  return fmt::format("{} was built by {}, and comes from {}", package.display(),
                     publisher ? publisher->display() : package.publisher,
                     url.local_path() ? "a folder" : url.host());
}

std::string describe_lack(const remark::NoPrebuiltWheel& lack) {
  const std::string& name = lack.release.name;
  const std::string start = describe(lack.release) + " is built from source, since its makers";
  if (lack.failed_check) {
    return fmt::format("{}' wheel {}", start, describe(*lack.failed_check));
  }
  if (!lack.outage.empty()) {
    return fmt::format("{} cannot be asked for a wheel: {}", start, lack.outage);
  }
  std::string text = fmt::format("{} have no wheel of it for {}", start, lack.torch);
  if (lack.nearest) {
    text += fmt::format("\n  they have {0} {1} for torch {2}; `--from {0}={3}` chooses that pair",
                        name, lack.nearest->extension.text(), lack.nearest->torch.text(),
                        catalog::Publisher::kMakers);
  }
  return text;
}

std::string advice_on_publishers(const std::string& package,
                                 const std::vector<catalog::Publisher>& publishers) {
  std::string text = fmt::format(
      "{} has to be compiled; to download a wheel instead, name a publisher whom you trust",
      package);
  for (const auto& publisher : publishers) {
    text += fmt::format("\n  `--from {}={}` takes one built by {}", package, publisher.word(),
                        publisher.display());
  }
  return text;
}

std::string hint_on_held_torch(const cause::NoPrebuiltWheel& cause) {
  return fmt::format(
      "torch is held to {0} or older, since no later one has a wheel of {1} from {2}\n"
      "`--from {1}=source` compiles it for any torch",
      cause.newest_torch.text(), cause.package, cause.publisher);
}

Error no_wheel_for_torch(const std::string& package, const catalog::Publisher& publisher,
                         const std::string& torch, const std::optional<PrebuiltPair>& nearest,
                         bool has_source) {
  const std::string advice =
      nearest ? fmt::format("they have {} {} for torch=={}", package, nearest->extension.text(),
                            nearest->torch.text())
              : "they have none for another torch either; the Python or the request may be why";
  return incompatible(fmt::format("{} has no wheel from {} for {} on this target", package,
                                  publisher.display(), torch),
                      with_offer_to_build({advice}, package, has_source));
}

Error no_wheel_for_own_torch(const std::string& package, const catalog::Publisher& publisher,
                             bool has_source) {
  return incompatible(fmt::format("the wheels of {} from {} are for PyTorch's own releases, and "
                                  "this stack's torch is not known to be one",
                                  package, publisher.display()),
                      with_offer_to_build({}, package, has_source));
}

Error publisher_unreachable(const std::string& package, const catalog::Publisher& publisher,
                            const Error& cause, bool has_source) {
  return fault(fmt::format("cannot get {} from {}: {}", package, publisher.display(), cause.what()),
               with_offer_to_build(split_lines(cause.hint()), package, has_source));
}

}  // namespace sw::resolve
