#include "cli/fix_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/manifest_advice.hpp"
#include "util/ranges.hpp"
#include "util/secrets.hpp"

namespace sw::cli {
namespace {

// One fix as a shell would take it. Either part may be empty.
struct ShellStep {
  std::string command;
  std::string comment;
};

ShellStep run_step(const Strings& arguments) {
  return {.command = command_text(arguments)};
}

Strings requirement_texts(const std::vector<python::Requirement>& requirements) {
  return transformed(requirements, &python::Requirement::text);
}

std::string advice_on_libraries(const check::Add& fix) {
  if (!fix.sdk.empty()) {
    return "install it on the target machine, or add the package " + fix.sdk;
  }
  Strings commands;
  for (const char* manager : {"apt", "dnf", "conda"}) {
    if (fix.system_packages.contains(manager)) {
      commands.push_back(fmt::format(
          "`{}`",
          command_text(concatenated({manager, "install"}, fix.system_packages.at(manager)))));
    }
  }
  if (commands.empty()) {
    return "install the system package that provides it, or add its folder to LD_LIBRARY_PATH";
  }
  return "install it with " + join_prose(commands, "or");
}

// Visits the fixes of one finding.
class FixWriter {
 public:
  explicit FixWriter(const check::Finding& finding) : finding_(finding), place_(finding.place) {}

  ShellStep operator()(const check::Constrain& fix) const {
    if (fix.owned_by_conda) {
      return {.comment = "choose another build: conda search --info " + fix.unfit.front().name};
    }
    if (fix.source && fix.source->url.empty()) {
      return install({"--from", fix.source->name + "=source", fix.source->text()});
    }
    if (fix.source) {
      return install({fix.source->text()});
    }
    if (fix.direct) {
      return {.comment = fmt::format("get {}{} from its original source: {}", fix.direct->name,
                                     fix.direct->specifier.text(), fix.direct->url)};
    }
    Strings arguments = requirement_texts(fix.ranges);
    if (fix.cuda_major) {
      append(arguments, {"--cuda", std::to_string(*fix.cuda_major)});
    }
    if (!fix.unfit.empty()) {
      arguments.emplace_back("--upgrade");
      std::ranges::transform(fix.unfit, std::back_inserter(arguments), &check::Release::name);
      append(arguments, fix.held);
    }
    return install(arguments);
  }

  ShellStep operator()(const check::Add& fix) const {
    ShellStep step;
    if (!fix.requirements.empty()) {
      step = install(requirement_texts(fix.requirements));
    }
    if (!fix.libraries.empty()) {
      step.comment = advice_on_libraries(fix);
    } else if (!fix.modules.empty()) {
      step.comment = "install the package that provides " + join_prose(fix.modules);
    }
    return step;
  }

  ShellStep operator()(const check::Reinstall& fix) const {
    const std::string& name = fix.package.name;
    if (fix.installer == "conda") {
      return run_step({"conda", "install", "--prefix", place_.prefix, "--force-reinstall", name});
    }
    // Our own install would bring back what has just been removed, since it was asked for.
    if (fix.installer == "stackwright" && finding_.fix<check::Remove>() == nullptr) {
      return install({"--reinstall-package", name});
    }
    const python::Requirement& same = fix.same_files;
    const std::string source = same.editable ? same.url : same.text();
    if (contains(source, kSecretMask)) {
      return {.comment = "reinstall it, with your token, from " + source};
    }
    // uv links files from its cache, so an edit may have reached that too.
    Strings arguments = {"uv",          "pip",         "install",   "--python",
                         place_.python, "--reinstall", "--no-cache"};
    if (uses_pip()) {
      arguments = {place_.python, "-m", "pip", "install", "--force-reinstall"};
    }
    arguments.emplace_back("--no-deps");
    if (!fix.index_url.empty()) {
      append(arguments, {"--index-url", fix.index_url});
    }
    if (same.editable) {
      arguments.emplace_back("-e");
    }
    return run_step(concatenated(arguments, {source}));
  }

  ShellStep operator()(const check::Remove& fix) const {
    if (!fix.files.empty()) {
      return run_step(concatenated({"rm"}, fix.files));
    }
    if (uses_pip()) {
      return run_step(concatenated({place_.python, "-m", "pip", "uninstall", "-y"}, fix.packages));
    }
    return run_step(
        concatenated({"uv", "pip", "uninstall", "--python", place_.python}, fix.packages));
  }

  ShellStep operator()(const check::SetEnv& fix) const {
    if (fix.paths.empty()) {
      return {.command = "unset " + fix.name};
    }
    const std::string rest = fix.prepend ? fmt::format("${{{0}:+:${0}}}", fix.name) : "";
    return {.command =
                fmt::format("export {}={}{}", fix.name, shell_quote(join(fix.paths, ":")), rest)};
  }

  ShellStep operator()(const check::Manual& fix) const {
    return {command_text(fix.command), fix.advice};
  }

 private:
  bool uses_pip() const {
    const auto* reinstall = finding_.fix<check::Reinstall>();
    return reinstall != nullptr && reinstall->installer == "pip";
  }

  ShellStep install(const Strings& what) const {
    Strings arguments = {"stackwright", "install"};
    if (!place_.prefix.empty()) {
      append(arguments, {"--env", place_.prefix});
    }
    if (place_.gpus) {
      for (const auto& gpu : *place_.gpus) {
        append(arguments, {"--gpu", gpu.capability.sm()});
      }
      if (place_.gpus->empty()) {
        append(arguments, {"--gpu", "none"});
      }
    }
    if (place_.driver) {
      append(arguments, {"--driver", place_.driver->text()});
    }
    if (place_.glibc) {
      append(arguments, {"--glibc", place_.glibc->text()});
    }
    if (place_.arch) {
      append(arguments, {"--arch", *place_.arch});
    }
    return run_step(concatenated(arguments, what));
  }

  const check::Finding& finding_;
  const check::Place& place_;
};

}  // namespace

std::string format_fixes(const check::Finding& finding) {
  Strings commands;
  Strings comments;
  for (const check::Fix& fix : finding.fixes) {
    const auto [command, comment] = std::visit(FixWriter(finding), fix);
    if (command.empty() && std::holds_alternative<check::Reinstall>(fix)) {
      commands.clear();  // A removal by itself would leave the package broken.
    }
    const bool is_alternative =
        std::holds_alternative<check::Manual>(fix) && &fix != &finding.fixes.front();
    if (!command.empty()) {
      commands.push_back(command);
    }
    if (!comment.empty()) {
      // A package's name is whatever its folder was called, and must not be able to end a comment.
      comments.push_back((is_alternative ? "# or " : "# ") + join(split_lines(comment), " "));
    }
    if (const std::string advice = manifest_advice(fix, finding.place); !advice.empty()) {
      comments.push_back("# " + join(split_lines(advice), " "));
    }
  }
  if (!commands.empty()) {
    comments.insert(comments.begin(), join(commands, " && "));
  }
  return join(comments, "  ");
}

}  // namespace sw::cli
