#include <fmt/format.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <filesystem>
#include <ranges>
#include <system_error>

#include "cli/command.hpp"
#include "cli/help.hpp"
#include "cli/options.hpp"
#include "util/error.hpp"
#include "util/process/hidden_arguments.hpp"
#include "util/process/process.hpp"

namespace sw::cli {
namespace {

constexpr int kExitIncompatible = 1;
constexpr int kExitTrouble = 2;
constexpr const char* kUsageHint = "add --help to see what the command accepts";

Error explain_unexpected(const std::exception& error) {
  const std::string limits = "`ulimit -a` shows your limits; a container or a job may have its own";
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return fault("out of memory", limits);
  }
  const auto* refusal = dynamic_cast<const std::system_error*>(&error);
  if (refusal != nullptr && refusal->code() == std::errc::resource_unavailable_try_again) {
    return fault("cannot start a thread: the limit on memory or on processes has been reached",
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
    return {option, &app, app.add_flag(option.names)->disable_flag_override()};
  }
  if (option.takes == Option::Takes::Rest) {
    app.prefix_command();
    return {option, &app, nullptr};
  }
  CLI::Option* parsed = app.add_option(option.names);
  if (option.takes == Option::Takes::Many) {
    parsed->take_all();
    if (option.is_positional()) {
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
    Strings& given = values[option.key()];
    std::ranges::copy(parsed != nullptr ? parsed->results() : owner->remaining(),
                      std::back_inserter(given));
    if (option.is_positional() && !tail.empty()) {
      const bool is_the_commands_own = parsed == nullptr && !given.empty();
      given.insert(given.end(), tail.begin() + (is_the_commands_own ? 0 : 1), tail.end());
    }
  }
  for (const auto& [option, owner, parsed] : declared) {
    Strings& given = values[option.key()];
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
  const bool is_command = !argument.starts_with('-') && !command.get_subcommands({}).empty();
  return bad_input(
      fmt::format("{} `{}`", is_command ? "unknown command" : "unexpected argument", argument),
      nearest ? fmt::format("did you mean `{}`?", *nearest) : kUsageHint);
}

// CLI11's own messages are in its own terms, such as "1 required TEXT missing".
Error explain_mistake(const CLI::ParseError& mistake, const std::vector<DeclaredOption>& declared,
                      const Strings& typed) {
  for (const auto& [option, owner, parsed] : declared) {
    if (option.is_positional()) {
      continue;
    }
    const std::string name = option.key();
    const auto has_value = [&](const std::string& word) { return word.starts_with(name + "="); };
    if (option.takes == Option::Takes::Nothing) {
      if (std::ranges::any_of(typed, has_value)) {
        return bad_input(name + " takes no value", "write just " + name);
      }
    } else if (contains(split(option.names, ','), typed.back())) {
      return bad_input(name + " needs a value",
                       fmt::format("{} {}: {}", name, option.value_name, option.help));
    } else if (option.takes == Option::Takes::One && parsed->count() > 1) {
      return bad_input(name + " can be given only once",
                       fmt::format("choose {}", join_prose(parsed->results(), "or")));
    }
  }
  return bad_input(mistake.what(), kUsageHint);
}

const CLI::App& chosen_in(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : chosen_in(*app.get_subcommands().front());
}

int parse_and_run(int argc, char** argv, Console& console) {
  CLI::App app("", "stackwright");
  app.set_help_flag("-h");
  app.set_help_all_flag("--help");
  app.set_version_flag("-V,--version", "stackwright " STACKWRIGHT_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  std::vector<DeclaredOption> declared;
  for (const auto& option : global_options()) {
    declared.push_back(declare(app, option));
  }
  std::map<const CLI::App*, CliCommand> commands = {{&app, program_command()}};
  for (auto& command : all_commands()) {
    const Strings path = split(command.name, ' ');
    CLI::App* parent = path.size() == 1 ? &app : app.get_subcommand(path[0]);
    CLI::App* subcommand = parent->add_subcommand(path.back());

    // Declaring every command's options would take a fifth of a run that has nothing to do.
    if (std::find(argv, argv + argc, path.back()) != argv + argc) {
      for (const auto& option : command.options | std::views::join) {
        declared.push_back(declare(*subcommand, option));
      }
      for (const auto& option : global_options()) {
        declared.push_back(declare(*subcommand, option));
      }
    }
    commands.emplace(subcommand, std::move(command));
  }
  // CLI11 would take what follows `--` apart, so it is shown only what comes before.
  char** separator = std::find(argv, argv + argc, std::string_view("--"));
  const auto help = [&](HelpLength length, int descriptor) {
    return format_help(commands.at(&chosen_in(app)), length, descriptor);
  };
  try {
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::CallForHelp&) {
    console.print(help(HelpLength::Short, STDOUT_FILENO));
    return 0;
  } catch (const CLI::CallForAllHelp&) {
    console.print(help(HelpLength::Full, STDOUT_FILENO));
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& mistake) {
    throw explain_mistake(mistake, declared, {argv, separator});
  }

  const CLI::App* chosen = &chosen_in(app);
  const Arguments arguments = collect_arguments(declared, {separator, argv + argc});
  console.configure({.json = arguments.has("--json"),
                     .quiet = arguments.has("--quiet"),
                     .verbose = arguments.has("--verbose")});
  if (const Strings extra = app.remaining(!chosen->get_prefix_command()); !extra.empty()) {
    throw unexpected_argument(*chosen, extra[0]);
  }
  if (!commands.at(chosen).run) {
    fmt::print(stderr, "{}", help(HelpLength::Short, STDERR_FILENO));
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
    // pip and uv have this command too.
    if (arguments.size() > 1 && arguments[1] == "help") {
      arguments.erase(arguments.begin() + 1);
      arguments.emplace_back("--help");
    }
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
