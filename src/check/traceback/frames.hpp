#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/installation.hpp"
#include "check/traceback/traceback.hpp"

// A traceback may come from another machine, so its files are found by their paths below the site
// folder.

namespace sw::check {

struct PlacedFrame : TracebackFrame {
  enum class Home { User, Python, Package };

  Home home = Home::User;
  std::string site_file;             // of a package's frame, below its site folder
  std::string path;                  // where this environment has that file, if it does
  const Package* package = nullptr;  // that owns it here
};

std::vector<PlacedFrame> place_frames(const Installation& installation,
                                      const RaisedException& exception);
std::optional<std::string> installed_path(const Installation& installation,
                                          const std::string& site_file);
// Returns "numpy.linalg" for "numpy/linalg/__init__.py".
std::string module_of_file(const std::string& site_file);

// The modules at which the traceback starts to import, as far as they are installed.
Strings imported_modules(const std::vector<PlacedFrame>& frames);
// Whether each file of a package is here, and has the lines that the traceback quotes.
bool fit_installed_files(const Installation& installation, const std::vector<PlacedFrame>& frames);

}  // namespace sw::check
