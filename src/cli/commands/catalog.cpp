
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "commands/catalog_scan.hpp"
#include "util/toml_writer.hpp"

namespace sw::cli {
namespace {

Json build_row(const check::ScannedBuild& build) {
  const catalog::BuildFacts& facts = build.facts;
  Json row = {{"versions", facts.versions.text()}};
  if (!facts.variant.empty()) {
    row["variant"] = facts.variant;
  }
  row["arch"] = *facts.arch;
  if (facts.cpu_only) {
    row["cpu-only"] = true;
  }
  for (const auto& [key, version] :
       {std::pair{"cuda", facts.cuda}, {"cudnn", facts.cudnn}, {"glibc", facts.glibc}}) {
    if (version) {
      row[key] = version->text();
    }
  }
  for (const auto& code : facts.code) {
    row["code"].push_back(code.text());
  }
  if (facts.cxx11_abi) {
    row["cxx11-abi"] = *facts.cxx11_abi;
  }
  row["source"] = build.source;
  return row;
}

int run_catalog_scan(const Arguments& arguments, Console& console) {
  if (!arguments.has("wheel")) {
    throw bad_input("there is nothing to scan",
                    "give wheel files, or a requirement such as 'torch==2.5.*'");
  }
  const install::Session session = open_session(arguments, console);
  Json catalog = {{"format", 1}};
  commands::scan_builds(arguments.list("wheel"), read_target_options(arguments, session.catalog()),
                        session, [&](const check::ScannedBuild& build) {
                          console.status("Scanned " + build.package + build.facts.versions.text());
                          catalog["packages"][build.package]["builds"].push_back(build_row(build));
                        });
  console.print(console.wants_json() ? format_json(catalog) : format_toml(catalog));
  return 0;
}

}  // namespace

std::vector<CliCommand> catalog_commands() {
  return {{"catalog", "Extend the built-in catalog of framework builds"},
          {"catalog scan",
           "Read wheels' binaries, and print catalog entries for them",
           {{{"wheel", Option::Takes::Many, "WHEEL|REQ...",
              "Wheel files, or requirements whose releases to download"}},
            target_options(),
            index_options()},
           run_catalog_scan,
           {.common = {"--arch", "--python", "--index-url"},
            .examples = {"catalog scan 'torch==2.5.*' > torch.toml"}}}};
}

}  // namespace sw::cli
