#include "project/learned_constraint.hpp"

#include <fmt/format.h>

#include "util/error.hpp"

namespace sw::project {
namespace {

Json pin_json(const std::optional<LearnedConstraint::Release>& release) {
  return release ? Json(release->name + "==" + release->version.text()) : Json();
}

LearnedConstraint::Release parse_pinned_release(std::string_view text) {
  const python::Requirement pin = python::Requirement::parse(text);
  if (!pin.specifier.pin()) {
    throw bad_input(fmt::format("{:?} is not NAME==VERSION", text),
                    "lock again instead of editing the lock");
  }
  return {pin.name, *pin.specifier.pin()};
}

}  // namespace

std::string LearnedConstraint::demand() const {
  return cuda_major ? fmt::format("{} for CUDA {}", requirement.name, *cuda_major)
                    : requirement.text();
}

Json LearnedConstraint::to_json() const {
  return {{"requirement", requirement.text()},
          {"added", is_added},
          {"for-build", is_for_build ? Json(true) : Json()},
          {"cuda", cuda_major ? Json(*cuda_major) : Json()},
          {"failed", pin_json(failed)},
          {"beside", pin_json(beside)},
          {"code", code},
          {"reason", reason}};
}

LearnedConstraint LearnedConstraint::from_toml(const TomlValue& table) {
  LearnedConstraint learned{
      .requirement = table.at("requirement").parsed(python::Requirement::parse),
      .is_added = table.boolean_at("added"),
      .is_for_build = table.boolean_at("for-build"),
      .failed = table.parsed_at("failed", parse_pinned_release),
      .beside = table.parsed_at("beside", parse_pinned_release),
      .code = table.text_at("code"),
      .reason = table.text_at("reason")};
  if (learned.is_for_build && !learned.failed) {
    throw table.error("`for-build` needs `failed`", "lock again instead of editing the lock");
  }
  if (const auto cuda = table.find("cuda")) {
    learned.cuda_major = static_cast<int>(cuda->integer());
  }
  return learned;
}

}  // namespace sw::project
