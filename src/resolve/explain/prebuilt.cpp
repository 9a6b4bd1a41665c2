#include "resolve/explain/prebuilt.hpp"

#include <fmt/format.h>

#include "resolve/explain/reasons.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

std::string with_offer_to_build(Strings hints, const std::string& package, bool has_source) {
  hints.push_back(
      has_source ? fmt::format("`--from {}=source` compiles it", package)
                 : fmt::format("to compile it, give it a `source` under [packages.{}]", package));
  return join(hints, "\n");
}

// For a publisher who has nothing for any torch, which is mostly a mistake in a catalog file.
Strings account_of(const index::PublisherListing& listing, const std::string& package) {
  constexpr std::size_t kFilesShown = 3;
  if (listing.pages.empty()) {
    return {"they have none for another torch either; the Python or the request may be why"};
  }
  const std::string page = listing.pages.front().display();
  Strings names;
  bool has_label = false;
  for (const auto& file : listing.files) {
    if (const auto wheel = python::WheelName::try_parse(file.file_name);
        wheel && wheel->name == package) {
      add_once(names, file.file_name);
      has_label = has_label || index::BuildLabel::try_parse(wheel->version.local());
    }
  }
  if (names.empty()) {
    return {listing.has_page ? fmt::format("{} lists no wheel of {}", page, package)
                             : fmt::format("{} does not exist, or is not open to you", page)};
  }
  Strings lines = {fmt::format("they list {}, such as {}", count_of(names.size(), "wheel"),
                               join_prose(last_of(names, kFilesShown)))};
  lines.emplace_back(has_label ? "none fits the request, this Python and a torch with its CUDA "
                                 "and C++ ABI"
                               : "a wheel's version needs a label that names its torch, as in "
                                 "1.0+cu12torch2.8, or else the address needs {torch}");
  return lines;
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
                         const index::PublisherListing& listing, bool has_source) {
  const Strings advice =
      nearest ? Strings{fmt::format("they have {} {} for torch=={}", package,
                                    nearest->extension.text(), nearest->torch.text())}
              : account_of(listing, package);
  return incompatible(fmt::format("{} has no wheel from {} for {} on this target", package,
                                  publisher.display(), torch),
                      with_offer_to_build(advice, package, has_source));
}

Error no_wheel_for_own_torch(const std::string& package, const catalog::Publisher& publisher,
                             bool has_source) {
  return incompatible(fmt::format("the wheels of {} from {} are for PyTorch's own releases, and "
                                  "this stack's torch is not known to be one",
                                  package, publisher.display()),
                      with_offer_to_build({}, package, has_source));
}

Error publisher_not_in_catalog(const std::string& package, const catalog::Publisher& publisher,
                               bool has_source) {
  return bad_input(
      fmt::format("{} needs another wheel, and no catalog file has its publisher `{}`", package,
                  publisher.name),
      with_offer_to_build({"pass the --catalog that it was installed with"}, package, has_source));
}

Error publisher_unreachable(const std::string& package, const catalog::Publisher& publisher,
                            const Error& cause, bool has_source) {
  return fault(fmt::format("cannot get {} from {}: {}", package, publisher.display(), cause.what()),
               with_offer_to_build(split_lines(cause.hint()), package, has_source));
}

}  // namespace sw::resolve
