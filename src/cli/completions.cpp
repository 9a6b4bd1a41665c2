// Shell completions, made from the descriptions that the command line itself is made from.

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

// A command as a shell has to know it. The program itself is the one with no name.
struct CompletedCommand : CliCommand {
  Options flags;
  Options operands;
  std::vector<CliCommand> children;

  // The function or key that stands for it.
  std::string label() const { return replace_all(trim("_stackwright " + name), " ", "_"); }
};

std::vector<CompletedCommand> completed_commands() {
  std::vector<CliCommand> all = all_commands();
  const std::vector<CliCommand> named = all;
  all.insert(all.begin(), program_command());
  return transformed(all, [&](const CliCommand& command) {
    CompletedCommand each{command};
    std::ranges::partition_copy(options_of(command), std::back_inserter(each.operands),
                                std::back_inserter(each.flags), &Option::is_positional);
    each.children = subcommands_of(command, named);
    return each;
  });
}

// The words of a value name such as "bash|zsh|fish".
Strings choices_of(const Option& option) {
  const bool lists_words =
      contains(option.value_name, "|") && to_lower(option.value_name) == option.value_name;
  return lists_words ? split(option.value_name, '|') : Strings();
}

// Operands are requirements, locks, environments and the like: paths, as often as not.
bool takes_path(const Option& option) {
  return choices_of(option).empty() &&
         (option.is_positional() ||
          matches_any_glob({"*FILE*", "*DIR*", "*PATH*", "PYTHON"}, option.value_name));
}

std::string bash_case(const CompletedCommand& command) {
  Strings words;
  Strings flags;
  Strings with_path;
  Strings with_word;
  std::ranges::transform(command.children, std::back_inserter(words), &CliCommand::last_word);
  for (const auto& operand : command.operands) {
    append(words, choices_of(operand));
  }
  for (const auto& option : command.flags) {
    append(flags, split(option.names, ','));
    if (option.takes != Option::Takes::Nothing) {
      append(takes_path(option) ? with_path : with_word, split(option.names, ','));
    }
  }
  return fmt::format(
      "    '{}')\n      words='{}'\n      flags='{}'\n      with_path='{}'\n      with_word='{}' "
      ";;\n",
      command.name, join(words, " "), join(flags, " "), join(with_path, " "), join(with_word, " "));
}

std::string bash_completions(const std::vector<CompletedCommand>& commands) {
  std::string text =
      "_stackwright_describe() {\n"
      "  case $1 in\n";
  for (const auto& command : commands) {
    text += bash_case(command);
  }
  return text + R"sh(    *) return 1 ;;
  esac
}

_stackwright() {
  local command='' word words flags with_path with_word
  _stackwright_describe ''
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == -- ]] && return
    _stackwright_describe "${command:+$command }$word" && command=${command:+$command }$word
  done
  if [[ " $with_path " == *" $3 "* ]]; then
    return
  elif [[ " $with_word " == *" $3 "* ]]; then
    compopt +o default 2>/dev/null
  elif [[ $2 == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$2")
  else
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
  fi
}

complete -o default -F _stackwright stackwright
)sh";
}

std::string zsh_value(const Option& option) {
  const Strings choices = choices_of(option);
  std::string action = " ";
  if (takes_path(option)) {
    action = "_files";
  } else if (!choices.empty()) {
    action = "(" + join(choices, " ") + ")";
  }
  return fmt::format(":{}:{}", replace_all(option.value_name, ":", "\\:"), action);
}

std::string zsh_function(const CompletedCommand& command) {
  Strings specs;
  for (const auto& option : command.flags) {
    const std::string help = replace_all(replace_all(option.help, "[", "\\["), "]", "\\]");
    const bool has_value = option.takes != Option::Takes::Nothing;
    for (const auto& name : split(option.names, ',')) {
      specs.push_back(fmt::format("{}{}{}[{}]{}", option.takes == Option::Takes::Many ? "*" : "",
                                  name, has_value && name.starts_with("--") ? "=" : "", help,
                                  has_value ? zsh_value(option) : ""));
    }
  }
  for (const auto& operand : command.operands) {
    specs.push_back((operand.takes == Option::Takes::One ? ":" : "*") + zsh_value(operand));
  }
  std::string choice;
  if (!command.children.empty()) {
    append(specs, {":command:->command", "*::rest:->rest"});
    Strings children;
    for (const auto& child : command.children) {
      children.push_back(shell_quote(child.last_word() + ":" + child.help));
    }
    choice = fmt::format(
        "  local -a children=(\n    {1})\n  case $state in\n"
        "    command) _describe command children ;;\n"
        "    rest) (( $+functions[{0}_$line[1]] )) && {0}_$line[1] ;;\n  esac\n",
        command.label(), join(children, "\n    "));
  }
  std::ranges::transform(specs, specs.begin(), shell_quote);
  return fmt::format(
      "{}() {{\n  local curcontext=$curcontext state state_descr line\n  local -A opt_args\n"
      "  _arguments -S -C \\\n    {} && return\n{}}}\n\n",
      command.label(), join(specs, " \\\n    "), choice);
}

std::string zsh_completions(const std::vector<CompletedCommand>& commands) {
  std::string text = "#compdef stackwright\n\n";
  for (const auto& command : commands) {
    text += zsh_function(command);
  }
  return text +
         "if [[ $funcstack[1] == _stackwright ]]; then\n  _stackwright \"$@\"\n"
         "else\n  compdef _stackwright stackwright\nfi\n";
}

std::string fish_quote(const std::string& text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_lines(const CompletedCommand& command) {
  const std::string start = "complete -c stackwright -n " +
                            fish_quote(fmt::format("_stackwright_is \"{}\"", command.name));
  std::string text;
  for (const auto& child : command.children) {
    text += fmt::format("{} -f -a {} -d {}\n", start, child.last_word(), fish_quote(child.help));
  }
  for (const auto& operand : command.operands) {
    if (const Strings choices = choices_of(operand); !choices.empty()) {
      text += fmt::format("{} -f -a {}\n", start, fish_quote(join(choices, " ")));
    }
  }
  for (const auto& option : command.flags) {
    text += start;
    for (const auto& name : split(option.names, ',')) {
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    if (option.takes != Option::Takes::Nothing) {
      text += takes_path(option) ? " -r -F" : " -x";
    }
    text += fmt::format(" -d {}\n", fish_quote(option.help));
  }
  return text;
}

std::string fish_completions(const std::vector<CompletedCommand>& commands) {
  Strings names;
  std::string lines;
  for (const auto& command : commands) {
    names.push_back(fish_quote(command.name));
    lines += fish_lines(command);
  }
  return fmt::format(R"fish(function _stackwright_is
    set -l typed
    for word in (commandline -opc)[2..-1]
        contains -- (string join -- ' ' $typed $word) {}
        and set -a typed $word
    end
    test "$typed" = "$argv[1]"
end

{})fish",
                     join(names, " "), lines);
}

Json commands_json(const std::vector<CompletedCommand>& commands) {
  return transformed(commands, [](const CompletedCommand& command) {
    const auto operand_json = [](const Option& operand) {
      return Json{{"value", operand.value_name}, {"help", operand.help}};
    };
    const auto flag_json = [&](const Option& option) {
      return Json{{"names", split(option.names, ',')},
                  {"value", option.value_name},
                  {"variable", option.variable},
                  {"help", option.help},
                  {"group", option.group},
                  {"repeatable", option.takes == Option::Takes::Many},
                  {"common", contains(command.guide.common, option.key())}};
    };
    return Json{{"name", command.name},
                {"help", command.help},
                {"details", command.guide.details},
                {"group", command.group},
                {"usage", usage_of(command)},
                {"examples", command.guide.examples},
                {"arguments", transformed(command.operands, operand_json)},
                {"options", transformed(command.flags, flag_json)}};
  });
}

int run_completions(const Arguments& arguments, Console& console) {
  const std::map<std::string, decltype(&bash_completions)> writers = {
      {"bash", bash_completions}, {"fish", fish_completions}, {"zsh", zsh_completions}};
  const std::string shell = fs::path(to_lower(arguments.value("shell").value_or(""))).filename();
  if (!writers.contains(shell)) {
    throw bad_input(shell.empty() ? "`completions` needs the name of a shell"
                                  : fmt::format("there are no completions for `{}`", shell),
                    "name bash, zsh or fish");
  }
  const std::vector<CompletedCommand> commands = completed_commands();
  const std::string script = writers.at(shell)(commands);
  if (console.wants_json()) {
    console.print_json({{"script", script}, {"commands", commands_json(commands)}});
  } else {
    console.print(script);
  }
  return 0;
}

}  // namespace

CliCommand completions_command() {
  return {
      "completions",
      "Print a shell completion script",
      {{{"shell", Option::Takes::One, "bash|zsh|fish", "The shell to print the script for"}}},
      run_completions,
      {.examples = {"completions bash > ~/.local/share/bash-completion/completions/stackwright"}}};
}

}  // namespace sw::cli
