#include <fmt/format.h>

#include "check/fixes.hpp"
#include "check/gpu/cuda_release.hpp"
#include "check/rules.hpp"

namespace sw::check {
namespace {

// What an archive's name claims, and what one of its files shows instead.
struct Contradiction {
  enum class Claim { Cuda, Cudnn, Release };

  Claim claim;
  python::Version claimed;
  std::string needed_library;            // shows it, if it is set
  std::optional<python::Version> found;  // shows it otherwise
};
using Contradictions = std::vector<Contradiction>;

struct MislabelledSdk {
  Release package;
  std::string file;
  Contradiction contradiction;

  std::string describe(const Finding& /*finding*/) const {
    const auto& [claim, claimed, needed_library, found] = contradiction;
    const std::string start =
        fmt::format("the archive of {} is labelled as being", package.display());
    if (claim == Contradiction::Claim::Release) {
      return fmt::format("{} of that release, but {} is of release {}", start, file, found->text());
    }
    return fmt::format(
        "{} for {} {}, but {} {}", start, claim == Contradiction::Claim::Cuda ? "CUDA" : "cuDNN",
        claimed.text(), file,
        found ? fmt::format("is built with CUDA {}", found->major()) : "needs " + needed_library);
  }
};

Finding sdk_mismatch(const Evidence& evidence, const Package& package, const std::string& file,
                     const Contradiction& contradiction) {
  return {.code = {"sdk-mismatch", Topic::Files},
          .package = package.name,
          .file = file,
          .details = MislabelledSdk{release_of(package), evidence.show(file), contradiction},
          .fixes = {Manual{
              "get the archive that was meant, or correct its name or its row in `files`"}},
          .subject = fmt::format("{} {}", static_cast<int>(contradiction.claim),
                                 contradiction.claimed.text())};
}

Contradictions contradictions_in(const Installation& installation, const SdkRecord& claims,
                                 const NativeFile& file) {
  Contradictions found;
  using Claim = Contradiction::Claim;
  for (const std::string_view each : file.binary->elf->linkage().needed) {
    const std::string name(each);
    const auto version = python::Version::try_parse(soname_version(name));
    const bool names_cuda = name.starts_with("libnvrtc.") ||
                            matches_any_glob(installation.hints.cuda_versioned_libraries, name);
    // Before CUDA 11, each minor release had a runtime of its own.
    constexpr int kFirstWithOneRuntime = 11;
    const bool is_other_runtime = version && claims.cuda && name.starts_with("libcudart.") &&
                                  version->major() < kFirstWithOneRuntime &&
                                  !version->starts_with(claims.cuda->truncated(std::min(
                                      version->release().size(), claims.cuda->release().size())));
    if (is_other_runtime ||
        (version && names_cuda && claims.cuda && version->major() != claims.cuda->major())) {
      found.push_back({Claim::Cuda, *claims.cuda, name});
    } else if (version && name.starts_with("libcudnn") && claims.cudnn &&
               version->major() != claims.cudnn->major()) {
      found.push_back({Claim::Cudnn, *claims.cudnn, name});
    }
  }
  // Newer releases link CUDA's runtime statically, which leaves only their GPU code to go by.
  if (const auto oldest = claims.cuda ? cuda_of(installation, *file.binary) : std::nullopt;
      found.empty() && oldest && oldest->major() > claims.cuda->major()) {
    found.push_back({.claim = Claim::Cuda, .claimed = *claims.cuda, .found = oldest});
  }
  const std::string name = leaf_of(file.path);
  if (const auto own = python::Version::try_parse(soname_version(name));
      own && claims.version && soname_stem(name) == "lib" + claims.main_library &&
      !claims.version->starts_with(
          own->truncated(std::min<std::size_t>(2, own->release().size())))) {
    found.push_back({.claim = Claim::Release, .claimed = *claims.version, .found = own});
  }
  return found;
}

Strings sdk_fact(const catalog::Catalog& catalog, const std::string& sdk, const std::string& key) {
  Strings strongest;
  for (const auto& table : catalog.tables("sdks")) {
    if (table.find_path({sdk, key})) {
      strongest = table.at(sdk).texts_at(key);
    }
  }
  return strongest;
}

// Returns as many numbers as the header defines. Newer ones define each macro as another macro.
std::optional<python::Version> release_in_header(const std::string& header, const Strings& macros) {
  std::map<std::string, std::string> defined;
  for (const auto& line : split_lines(header)) {
    const Strings words = split_words(line, " \t#()/");
    if (trim(line).starts_with('#') && words.size() > 2 && words[0] == "define") {
      defined.emplace(words[1], words[2]);
    }
  }
  Strings numbers;
  for (const auto& macro : macros) {
    const std::string text = defined[macro];
    const std::string number = parse_number(text) ? text : defined[text];
    if (!parse_number(number)) {
      break;
    }
    numbers.push_back(number);
  }
  return python::Version::try_parse(join(numbers, "."));
}

// Only the headers have every number of the release.
void compare_sdk_headers(const Evidence& evidence, const Package& package, FindingGroups& groups) {
  const Installation& installation = evidence.installation;
  const Strings macros = sdk_fact(installation.catalog, package.name, "version-macros");
  for (const auto& name : sdk_fact(installation.catalog, package.name, "version-headers")) {
    const std::string header = path_in(installation.layout.prefix, name);
    const auto stated = release_in_header(installation.tree.read(header).value_or(""), macros);
    if (!stated || !installation.is_judged(header)) {
      continue;
    }
    const python::Version& claimed = *package.sdk->version;
    const std::size_t count = std::min(stated->release().size(), claimed.release().size());
    if (stated->truncated(count) != claimed.truncated(count)) {
      groups.add(sdk_mismatch(
          evidence, package, header,
          {.claim = Contradiction::Claim::Release, .claimed = claimed, .found = stated}));
    }
    return;
  }
}

}  // namespace

void find_sdk_mismatches(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  FindingGroups groups;
  for (const auto& package : installation.inventory.packages()) {
    for (const auto& file : package.natives) {
      if (!package.sdk || !file.binary->elf || !installation.is_judged(file.path)) {
        continue;
      }
      for (const auto& each : contradictions_in(installation, *package.sdk, file)) {
        groups.add(sdk_mismatch(evidence, package, file.path, each));
      }
    }
    if (package.sdk && package.sdk->version) {
      compare_sdk_headers(evidence, package, groups);
    }
  }
  groups.move_to(findings);
}

}  // namespace sw::check
