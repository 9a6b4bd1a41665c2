#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <filesystem>
#include <ranges>
#include <system_error>

#include "cli/command.hpp"
#include "cli/options.hpp"
#include "util/error.hpp"
#include "util/process/hidden_arguments.hpp"
#include "util/process/process.hpp"

namespace sw::cli {
namespace {

constexpr int kExitIncompatible = 1;
constexpr int kExitTrouble = 2;

Error explain_unexpected(const std::exception& error) {
  const std::string limits = "`ulimit -a` shows your limits; a container or a job may have its own";
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return fault("out of memory", limits);
  }
  const auto* refusal = dynamic_cast<const std::system_error*>(&error);
  if (refusal != nullptr && refusal->code() == std::errc::resource_unavailable_try_again) {
    return fault("cannot start a thread: memory or the number of processes is at its limit",
                 limits);
  }
  return fault(error.what(), "this is a bug in stackwright; please report it");
}

struct DeclaredOption {
  Option option;
  const CLI::App* owner;
  const CLI::Option* parsed;
};

DeclaredOption declare(CLI::App& app, const Option& option) {
  if (option.takes == Option::Takes::Nothing) {
    return {option, &app, app.add_flag(option.names, option.help)->disable_flag_override()};
  }
  if (option.takes == Option::Takes::Rest) {
    app.prefix_command()->footer(
        fmt::format("After the options: {}  {}", option.value_name, option.help));
    return {option, &app, nullptr};
  }
  const std::string help =
      option.variable.empty() ? option.help : fmt::format("{} [{}]", option.help, option.variable);
  CLI::Option* parsed = app.add_option(option.names, help)->option_text(option.value_name);
  if (option.takes == Option::Takes::Many) {
    parsed->take_all();
    if (!option.names.starts_with('-')) {
      parsed->expected(1, -1)->allow_extra_args();
    }
  }
  return {option, &app, parsed};
}

// `tail` is the `--`, if there is one, and all that follows it.
Arguments collect_arguments(const std::vector<DeclaredOption>& declared, const Strings& tail) {
  std::map<std::string, Strings> values;
  for (const auto& [option, owner, parsed] : declared) {
    if (!owner->parsed()) {
      continue;
    }
    Strings& given = values[split(option.names, ',').back()];
    std::ranges::copy(parsed != nullptr ? parsed->results() : owner->remaining(),
                      std::back_inserter(given));
    if (!option.names.starts_with('-') && !tail.empty()) {
      const bool is_the_commands_own = parsed == nullptr && !given.empty();
      given.insert(given.end(), tail.begin() + (is_the_commands_own ? 0 : 1), tail.end());
    }
  }
  for (const auto& [option, owner, parsed] : declared) {
    Strings& given = values[split(option.names, ',').back()];
    const auto inherited = get_variable(option.variable);
    if (owner->parsed() && given.empty() && inherited) {
      given.push_back(*inherited);
    }
  }
  return Arguments(std::move(values));
}

Error unexpected_argument(const CLI::App& command, const std::string& argument) {
  if (argument == "freeze") {
    return bad_input(
        fmt::format("there is no `{}` command", argument),
        "`stackwright list` shows what is installed, and `uv pip freeze` works here too");
  }
  Strings known;
  for (const CLI::Option* option : command.get_options()) {
    for (const auto& name : option->get_lnames()) {
      known.push_back("--" + name);
    }
  }
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    known.push_back(subcommand->get_name());
  }
  const auto nearest = nearest_match(argument.substr(0, argument.find('=')), known);
  return bad_input(fmt::format("unexpected argument `{}`", argument),
                   nearest ? fmt::format("did you mean `{}`?", *nearest) : "--help lists them all");
}

int parse_and_run(int argc, char** argv, Console& console) {
  CLI::App app("Picks, installs and checks ML stacks that fit a GPU, a driver and a system.",
               "stackwright");
  app.set_version_flag("-V,--version", "stackwright " STACKWRIGHT_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  std::vector<DeclaredOption> declared;
  for (const auto& option : global_options()) {
    declared.push_back(declare(app, option));
  }
  std::map<const CLI::App*, CliCommand> commands;
  for (auto& command : all_commands()) {
    const Strings path = split(command.name, ' ');
    CLI::App* parent = path.size() == 1 ? &app : app.get_subcommand(path[0]);
    CLI::App* subcommand = parent->add_subcommand(path.back(), command.help);

    // Declaring every command's options would take a fifth of a run that has nothing to do.
    if (std::find(argv, argv + argc, path.back()) != argv + argc) {
      command.options.push_back(global_options());
      for (const auto& option : command.options | std::views::join) {
        declared.push_back(declare(*subcommand, option));
      }
    }
    commands.emplace(subcommand, std::move(command));
  }
  // CLI11 would take what follows `--` apart, so it is shown only what comes before.
  char** separator = std::find(argv, argv + argc, std::string_view("--"));
  try {
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& mistake) {
    throw bad_input(mistake.what(), "--help shows the usage");
  }

  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) {
    chosen = chosen->get_subcommands().front();
  }
  const Arguments arguments = collect_arguments(declared, {separator, argv + argc});
  console.configure({.json = arguments.has("--json"),
                     .quiet = arguments.has("--quiet"),
                     .verbose = arguments.has("--verbose")});
  if (const Strings extra = app.remaining(!chosen->get_prefix_command()); !extra.empty()) {
    throw unexpected_argument(*chosen, extra[0]);
  }
  if (!commands.contains(chosen) || !commands.at(chosen).run) {
    fmt::print(stderr, "{}", app.help());
    return kExitTrouble;
  }
  return commands.at(chosen).run(arguments, console);
}

}  // namespace

std::optional<std::string> Arguments::value(const std::string& key) const {
  return has(key) ? std::optional(list(key).back()) : std::nullopt;
}

Strings Arguments::list(const std::string& key) const {
  return values_.contains(key) ? values_.at(key) : Strings();
}

int exit_status_after(const Error& error) {
  return error.kind() == Error::Kind::Incompatible ? kExitIncompatible : kExitTrouble;
}

int run_command_line(int argc, char** argv) {
  Console console;
  try {
    Strings arguments = HiddenArguments::reveal({argv, argv + argc});
    const int status = parse_and_run(argc, c_strings(arguments).data(), console);
    return status == 0 && console.has_failed() ? kExitTrouble : status;
  } catch (const Error& error) {
    console.error(error);
    return exit_status_after(error);
  } catch (const std::filesystem::filesystem_error& error) {
    console.error(file_fault("use", error.path1(), error.code().value()));
  } catch (const std::exception& error) {
    console.error(explain_unexpected(error));
  }
  return kExitTrouble;
}

}  // namespace sw::cli
