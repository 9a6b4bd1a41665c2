#include "check/traceback/frames.hpp"

#include <algorithm>

#include "python/source/tokenizer.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::check {
namespace {

std::string below_site_folder(const std::string& file) {
  for (const std::string_view site : {"site-packages/", "dist-packages/"}) {
    if (const std::size_t at = file.rfind(site); at != std::string::npos) {
      return file.substr(at + site.size());
    }
  }
  return "";
}

// Compiled modules name their sources as they lay in their project, as in "src/black/__init__.py".
std::string installed_end_of(const Installation& installation, const std::string& file) {
  const std::string below = file.starts_with("src/") ? file.substr(4) : file;
  return contains(below, "/") && installed_path(installation, below) ? below : "";
}

PlacedFrame place_frame(const Installation& installation, const TracebackFrame& frame) {
  using Home = PlacedFrame::Home;
  PlacedFrame placed{frame};
  placed.site_file = below_site_folder(frame.file);
  if (placed.site_file.empty()) {
    placed.site_file = installed_end_of(installation, frame.file);
  }
  // Cython names its sources from the top of their package, and they are seldom installed.
  if (frame.file.ends_with(".pyx") || frame.file.starts_with("<frozen") ||
      (placed.site_file.empty() && contains(frame.file, "/lib/python3"))) {
    placed.home = Home::Python;
  } else if (!placed.site_file.empty()) {
    placed.home = Home::Package;
    placed.path = installed_path(installation, placed.site_file).value_or("");
    placed.package = placed.path.empty() ? nullptr : installation.inventory.owner_of(placed.path);
  } else if (frame.file.starts_with('<')) {
    placed.file.clear();  // The code came from `python -c`, or was typed.
  }
  return placed;
}

}  // namespace

std::vector<PlacedFrame> place_frames(const Installation& installation,
                                      const RaisedException& exception) {
  std::vector<PlacedFrame> frames;
  for (const TracebackFrame& frame : exception.frames) {
    if (PlacedFrame placed = place_frame(installation, frame);
        placed.home != PlacedFrame::Home::Python) {
      frames.push_back(std::move(placed));
    }
  }
  return frames;
}

std::optional<std::string> installed_path(const Installation& installation,
                                          const std::string& site_file) {
  if (!RelativePath::try_parse(site_file)) {
    return std::nullopt;
  }
  for (const auto& site : installation.layout.site_folders) {
    if (std::string path = path_in(site, site_file); installation.tree.is_file(path)) {
      return path;
    }
  }
  return std::nullopt;
}

std::string module_of_file(const std::string& site_file) {
  Strings parts = split(site_file.substr(0, site_file.rfind('.')), '/');
  if (parts.back() == "__init__") {
    parts.pop_back();
  }
  return join(parts, ".");
}

Strings imported_modules(const std::vector<PlacedFrame>& frames) {
  Strings modules;
  for (const PlacedFrame& frame : frames) {
    const std::string module = frame.path.empty() ? "" : module_of_file(frame.site_file);
    const bool is_import = frame.is_top_level && !module.ends_with("__main__") &&
                           std::ranges::all_of(split(module, '.'), python::is_identifier);
    const bool is_called = &frame == &frames.front() || !(&frame - 1)->is_top_level ||
                           (&frame - 1)->home == PlacedFrame::Home::User;
    if (!module.empty() && is_import && is_called) {
      add_once(modules, module);
    }
  }
  return modules;
}

bool fit_installed_files(const Installation& installation, const std::vector<PlacedFrame>& frames) {
  return std::ranges::all_of(frames, [&](const PlacedFrame& frame) {
    if (frame.home != PlacedFrame::Home::Package) {
      return true;
    }
    const auto text = frame.path.empty() ? std::nullopt : installation.tree.read(frame.path);
    if (!text || frame.source.empty() || frame.line == 0) {
      return text.has_value();
    }
    const Strings lines = split_lines(*text);
    return frame.line <= lines.size() && contains(lines[frame.line - 1], frame.source);
  });
}

}  // namespace sw::check
