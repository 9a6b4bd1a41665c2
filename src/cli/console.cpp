#include "cli/console.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/finding_text.hpp"
#include "util/secrets.hpp"
#include "util/url.hpp"

namespace sw::cli {

Console::Console() : palette_(STDERR_FILENO) {}

void Console::configure(const Settings& settings) {
  settings_ = settings;
  if (settings.quiet) {
    display_.silence();
  }
}

void Console::print(const std::string& text) {
  const auto aside = display_.step_aside();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw file_fault("write to", "standard output", errno);
  }
}

void Console::print_json(const Json& value) {
  print(mask_secrets_in_urls(format_json(value)));
}

void Console::error(const Error& error) {
  display_.write_line(label("error", Colour::Red) + format_error(error));
  for (const auto& hint : hints_of(error)) {
    display_.write_line(label("hint", Colour::Cyan) + hint);
  }
  if (settings_.json) {
    Json report = {{"error", redact_credentials(format_error(error))}, {"hints", hints_of(error)}};
    if (const auto* findings = error.attached<check::Findings>()) {
      std::ranges::transform(*findings, std::back_inserter(report["findings"] = Json::array()),
                             finding_json);
    }
    std::fputs(mask_secrets_in_urls(format_json(report)).c_str(), stdout);
  }
}

void Console::status(const std::string& line) {
  if (!settings_.quiet) {
    display_.write_line(line);
  }
}

void Console::detail(const std::string& line) {
  if (settings_.verbose) {
    status(line);
  }
}

void Console::note(const std::string& line) {
  std::unique_lock guard(notes_mutex_);
  const bool is_new = notes_.insert(line).second;
  guard.unlock();
  if (is_new) {
    status(label("note", Colour::Cyan) + line);
  }
}

void Console::failure(const std::string& line) {
  has_failed_ = true;
  display_.write_line(label("error", Colour::Red) + line);
}

void Console::warning(const std::string& line) {
  display_.write_line(label("warning", Colour::Yellow) + line);
}

void Console::finding(const check::Finding& finding) {
  warning((finding.allowed ? "allowed " : "") + format_finding(finding, "    "));
}

std::unique_ptr<Progress> Console::begin_download(const std::string& name,
                                                  std::uint64_t total_bytes) {
  return display_.begin_download(name, total_bytes);
}

std::unique_ptr<Activity> Console::begin_activity(const std::string& name) {
  return display_.begin_activity(name);
}

std::string Console::label(const std::string& name, Colour colour) const {
  return palette_.paint(name + ":", colour) + " ";
}

}  // namespace sw::cli
