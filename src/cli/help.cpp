#include "cli/help.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/options.hpp"
#include "cli/palette.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

constexpr std::size_t kWidestHelp = 100;
// A longer term gets a line of its own, so that it does not squeeze all the descriptions.
constexpr std::size_t kWidestTerm = 30;

struct HelpRow {
  std::string group;
  std::string term;
  std::string description;
};

std::string wrap_words(const std::string& text, std::size_t indent, std::size_t width) {
  Strings lines;
  for (const auto& word : split_words(text)) {
    if (lines.empty() || indent + lines.back().size() + 1 + word.size() > width) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return join(lines, "\n" + std::string(indent, ' '));
}

HelpRow row_of_option(const Option& option, HelpLength length) {
  HelpRow row{option.group, option.value_name, option.help};
  if (option.is_positional()) {
    return row;
  }
  row.term = fmt::format("{}{}{}{}", option.names.starts_with("--") ? "    " : "",
                         replace_all(option.names, ",", ", "), option.value_name.empty() ? "" : " ",
                         option.value_name);
  if (length == HelpLength::Full && option.takes == Option::Takes::Many) {
    row.description += " [repeatable]";
  }
  if (length == HelpLength::Full && !option.variable.empty()) {
    row.description += fmt::format(" [{}]", option.variable);
  }
  return row;
}

// Groups come in the order of their first rows.
Strings format_help_groups(const std::vector<HelpRow>& rows, std::size_t width,
                           const Palette& palette) {
  Strings groups;
  std::size_t term_width = 0;
  for (const HelpRow& row : rows) {
    add_once(groups, row.group);
    if (row.term.size() <= kWidestTerm) {
      term_width = std::max(term_width, row.term.size());
    }
  }
  const std::size_t indent = term_width + 4;
  return transformed(groups, [&](const std::string& group) {
    std::string text = palette.paint(group + ":", Colour::Green) + "\n";
    for (const HelpRow& row : rows) {
      if (row.group == group) {
        const std::string gap = row.term.size() > term_width
                                    ? "\n" + std::string(indent, ' ')
                                    : std::string(indent - 2 - row.term.size(), ' ');
        text +=
            fmt::format("  {}{}{}\n", row.term, gap, wrap_words(row.description, indent, width));
      }
    }
    return text;
  });
}

std::string invocation_of(const CliCommand& command) {
  return std::string(trim("stackwright " + command.name));
}

}  // namespace

CliCommand program_command() {
  return {.help = "Install, check and repair Python environments for NVIDIA GPUs",
          .options = {grouped(kGlobalGroup, {{"-V,--version", {}, "", "Print the version"}})},
          .guide = {.common = {"--version"},
                    .examples = {"install torch torchvision --gpu H100 --driver 570",
                                 "check .venv --fix", "check uv.lock --gpu T4 --driver 535"}}};
}

Options grouped(std::string_view group, Options options) {
  for (Option& option : options) {
    option.group = group;
  }
  return options;
}

Options options_of(const CliCommand& command) {
  Options options;
  std::ranges::copy(command.options | std::views::join, std::back_inserter(options));
  std::ranges::copy(global_options(), std::back_inserter(options));
  options.push_back({.names = "-h,--help",
                     .help = "Show the common options (-h) or all of them (--help)",
                     .group = std::string(kGlobalGroup)});
  const auto is_ungrouped = [](const Option& option) { return option.group.empty(); };
  std::ranges::stable_partition(options, is_ungrouped);
  std::ranges::stable_partition(options, &Option::is_positional);
  for (Option& option : options) {
    if (option.is_positional()) {
      option.group = "Arguments";
    } else if (is_ungrouped(option)) {
      option.group = "Options";
    }
  }
  return options;
}

std::vector<CliCommand> subcommands_of(const CliCommand& command,
                                       const std::vector<CliCommand>& all) {
  std::vector<CliCommand> children;
  std::ranges::copy_if(all, std::back_inserter(children), [&](const CliCommand& other) {
    return other.name == trim(command.name + " " + other.last_word());
  });
  return children;
}

std::string usage_of(const CliCommand& command) {
  Strings words = {invocation_of(command), command.run ? "[OPTIONS]" : "COMMAND"};
  for (const Option& option : options_of(command)) {
    if (option.is_positional()) {
      words.push_back(option.value_name);
    }
  }
  return join(words, " ");
}

std::string format_help(const CliCommand& command, HelpLength length, int descriptor) {
  const bool is_full = length == HelpLength::Full;
  const Palette palette(descriptor);
  const std::size_t width = std::min(terminal_width(descriptor).value_or(kWidestHelp), kWidestHelp);
  const CliCommand::Guide& guide = command.guide;

  Strings blocks = {wrap_words(command.help, 0, width) + "\n"};
  if (is_full && !guide.details.empty()) {
    blocks.push_back(wrap_words(guide.details, 0, width) + "\n");
  }
  blocks.push_back(
      fmt::format("{} {}\n", palette.paint("Usage:", Colour::Green), usage_of(command)));

  std::vector<HelpRow> rows;
  for (const CliCommand& child : subcommands_of(command, all_commands())) {
    if (is_full || child.group != kInternalGroup) {
      rows.push_back(
          {child.group.empty() ? "Commands" : child.group, child.last_word(), child.help});
    }
  }
  append(blocks, format_help_groups(rows, width, palette));

  rows.clear();
  for (const Option& option : options_of(command)) {
    if (is_full || option.is_positional() || contains(guide.common, option.key())) {
      rows.push_back(row_of_option(option, length));
    }
  }
  append(blocks, format_help_groups(rows, width, palette));

  if (!guide.examples.empty()) {
    blocks.push_back(fmt::format("{}\n  stackwright {}\n",
                                 palette.paint("Examples:", Colour::Green),
                                 join(guide.examples, "\n  stackwright ")));
  }
  if (!command.run) {
    blocks.push_back(
        fmt::format("For help on a command, run `{} COMMAND -h`.\n", invocation_of(command)));
  } else if (!is_full) {
    blocks.push_back(fmt::format("For all options, run `{} --help`.\n", invocation_of(command)));
  }
  return join(blocks, "\n");
}

}  // namespace sw::cli
