#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/rules.hpp"
#include "python/metadata.hpp"
#include "python/wheel_name.hpp"

namespace sw::check {
namespace {

struct OtherPython {
  std::string file;
  python::Version built_for;
  python::Version installed;

  std::string describe(const Finding& /*finding*/) const {
    return fmt::format("{} is built for Python {}, so Python {} does not see it", file,
                       built_for.text(), installed.text());
  }
};

// Installing such a wheel again would bring the same file.
bool is_shipped_for_this_python(const Installation& installation, const Package& package,
                                const NativeFile& file) {
  if (std::ranges::count(package.record, file.path, &python::RecordEntry::path) == 0) {
    return false;
  }
  const std::string wheel =
      installation.tree.read(path_in(package.info_folder, "WHEEL")).value_or("");
  return std::ranges::any_of(python::parse_header_fields(wheel), [&](const auto& field) {
    return field.first == "tag" &&
           python::tag_allows_python(field.second, *installation.layout.python_version);
  });
}

Finding wrong_python_in(const Evidence& evidence, const Package& package, const NativeFile& file,
                        const python::Version& built_for) {
  const Installation& installation = evidence.installation;
  const bool is_shipped = is_shipped_for_this_python(installation, package, file);
  return {.code = {"python-abi", is_shipped ? Topic::Platform : Topic::Files},
          .package = package.name,
          .file = file.path,
          .details =
              OtherPython{evidence.show(file.path), built_for, *installation.layout.python_version},
          .fixes = is_shipped
                       ? fix_other_build(installation, {&package}, "use Python " + built_for.text())
                       : fix_reinstall(installation, package),
          .blame = is_shipped ? Blame::Build : Blame::Files};
}

}  // namespace

void find_wrong_python(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  const auto& python = installation.layout.python_version;
  FindingGroups groups;
  for (const auto& package : installation.inventory.packages()) {
    for (const auto& file : package.natives) {
      const auto tag = python_tag(file.path);
      if (!python || !tag || tag == python || !installation.is_judged(file.path)) {
        continue;
      }
      const std::string module = module_path(file.path);
      const bool has_other = installation.tree.is_file(module + ".py") ||
                             std::ranges::any_of(package.natives, [&](const NativeFile& other) {
                               return other.path.starts_with(module + ".") &&
                                      python_tag(other.path).value_or(*python) == python;
                             });
      // A file that is loaded by its path may have any name.
      const auto import =
          has_other ? std::nullopt : installation.sources.find_import(package, file);
      if (!has_other && (import || !installation.sources.find_use(package, file))) {
        const ImportModel& model = evidence.imports.model();
        const bool is_needed =
            import && import->when == When::OnImport &&
            (model.files.empty() || model.reach_of(import->source) == Reach::Certain);
        Finding finding = wrong_python_in(evidence, package, file, *tag);
        finding.severity = evidence.imports.is_missed(package, file.path) || is_needed
                               ? Severity::Error
                               : Severity::Warning;
        groups.add(std::move(finding));
      }
    }
  }
  groups.move_to(findings);
}

}  // namespace sw::check
