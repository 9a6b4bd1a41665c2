#include "index/prebuilt/build_label.hpp"

#include <fmt/format.h>

#include "util/text.hpp"

namespace sw::index {
namespace {

// The digits and dots that follow the first `word` which has any.
std::string number_after(const std::string& label, const std::string& word) {
  for (auto at = label.find(word); at != std::string::npos; at = label.find(word, at + 1)) {
    const std::size_t begin = at + word.size();
    const std::size_t end = label.find_first_not_of("0123456789.", begin);
    if (const Strings parts = split_words(label.substr(begin, end - begin), "."); !parts.empty()) {
      return join(parts, ".");
    }
  }
  return "";
}

}  // namespace

std::string TorchBuild::display() const {
  return fmt::format("torch {} {}", version.truncated(2).text(),
                     cuda ? "with CUDA " + cuda->text() : "for the CPU");
}

std::optional<BuildLabel> BuildLabel::try_parse(const std::string& local) {
  std::string torch = number_after(local, contains(local, "torch") ? "torch" : "pt");
  std::string cuda = number_after(local, "cu");
  // Without their dots, torch 2.13 is 213, and CUDA 12.8 is 128.
  if (torch.size() > 1 && !contains(torch, ".")) {
    torch.insert(1, ".");
  }
  if (cuda.size() == 3 && !contains(cuda, ".")) {
    cuda.insert(2, ".");
  }
  const auto version = python::Version::try_parse(torch);
  BuildLabel label{.cuda = python::Version::try_parse(cuda)};
  if (!version || (!label.cuda && !contains(local, "cpu"))) {
    return std::nullopt;
  }
  label.torch = *version;
  if (contains(local, "cxx11abi")) {
    label.cxx11_abi = contains(local, "cxx11abitrue");
  }
  return label;
}

std::optional<BuildLabel::Rank> BuildLabel::rank_for(const TorchBuild& build) const {
  const bool has_same_cuda =
      cuda && build.cuda ? cuda->major() == build.cuda->major() : cuda == build.cuda;
  if (torch.truncated(2) != build.version.truncated(2) || !has_same_cuda ||
      (cxx11_abi && build.cxx11_abi && cxx11_abi != build.cxx11_abi)) {
    return std::nullopt;
  }
  // A build for a later minor release of CUDA may call what torch's runtime lacks.
  const int ahead = cuda && build.cuda ? cuda->minor() - build.cuda->minor() : 0;
  return Rank(ahead <= 0, -std::abs(ahead), torch == build.version.without_local());
}

}  // namespace sw::index
