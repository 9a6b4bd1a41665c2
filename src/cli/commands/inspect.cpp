#include <fmt/format.h>

#include "check/binaries.hpp"
#include "check/gpu/gpu_code.hpp"
#include "cli/commands.hpp"
#include "cli/finding_text.hpp"
#include "util/fs/files.hpp"

namespace sw::cli {
namespace {

Json describe_fatbins(const binary::Fatbins& fatbins) {
  std::map<Strings, std::size_t> kinds;
  for (const auto& [fatbin, count] : fatbins.stored) {
    Strings code;
    for (const auto& entry : fatbin) {
      code.push_back(check::code_of(entry).text());
    }
    kinds[code] += count;
  }
  Json list = Json::array();
  for (const auto& [code, count] : kinds) {
    list.push_back({{"count", count}, {"code", code}});
  }
  return list;
}

int run_inspect(const Arguments& arguments, Console& console) {
  const std::string path = arguments.value("file").value_or("");
  const FolderTree tree;
  const FactCache no_cache;
  const check::Binaries binaries(tree, no_cache);
  const check::Binary* binary = binaries.open(absolute_path(path));
  if (binary == nullptr) {
    throw bad_input(fmt::format("`{}` is not a file", path),
                    "give the path of a shared library or an executable");
  }
  const check::GpuFacts& gpu = binaries.gpu_facts(*binary);
  if (const std::string damage = binary->damage + gpu.damage; !damage.empty()) {
    throw bad_input(damage).within(path);
  }
  const binary::ElfLinkage& linkage = binary->elf->linkage();
  const Json facts = {{"arch", *binary->arch},
                      {"soname", linkage.soname},
                      {"needed", linkage.needed},
                      {"rpath", linkage.rpath.value_or("")},
                      {"runpath", linkage.runpath.value_or("")},
                      {"containers", describe_fatbins(gpu.fatbins)}};
  std::string text = fmt::format("{}: {}\nneeds: {}\n", path, *binary->arch,
                                 join(facts["needed"].get<Strings>(), " "));
  for (const char* key : {"rpath", "runpath"}) {
    if (const std::string folders = facts[key]; !folders.empty()) {
      text += fmt::format("{}: {}\n", key, folders);
    }
  }
  for (const auto& kind : facts["containers"]) {
    text += fmt::format("{} with {}\n", count_of(kind["count"], "fatbin"),
                        join(kind["code"].get<Strings>(), " "));
  }
  console.print(console.wants_json() ? format_json(facts) : without_controls(text));
  return 0;
}

}  // namespace

CliCommand inspect_command() {
  return {"inspect",
          "Show the libraries that a binary needs, and the GPUs it has code for",
          {{{"file", Option::Takes::One, "FILE", "A shared library or an executable"}}},
          run_inspect,
          {.common = {"--json"}, .examples = {"inspect build/libops.so"}}};
}

}  // namespace sw::cli
