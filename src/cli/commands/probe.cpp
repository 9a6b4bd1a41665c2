#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "host/machine.hpp"
#include "util/toml_writer.hpp"

namespace sw::cli {
namespace {

int run_probe(const Arguments& arguments, Console& console) {
  const Json machine = host::probe_machine(read_project(arguments).catalog);
  if (const Json& problem = machine.at("machine").at("gpu-problem"); !problem.is_null()) {
    console.warning("an NVIDIA driver is installed, but " + problem.get<std::string>());
  }
  if (console.wants_json()) {
    console.print_json(machine);
  } else {
    console.print("# A target file: use it with `--target FILE`.\n" +
                  format_toml(machine, {"toolkits", "cudnn", "compilers", "pythons", "*.so*"}));
  }
  return 0;
}

}  // namespace

CliCommand probe_command() {
  return {"probe",
          "Describe this machine's GPUs, driver and system, for use with --target",
          {},
          run_probe,
          {.common = {"--json"},
           .examples = {"probe > node.toml"},
           .details = "Run it on the GPU machine. Then pass the file to --target anywhere else, "
                      "such as on a login node or in CI."}};
}

}  // namespace sw::cli
