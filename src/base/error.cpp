#include "base/error.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace sw {

Error::Error(Kind kind, const std::string& message, std::string hint)
    : std::runtime_error(message), kind_(kind), hint_(std::move(hint)) {}

Error Error::within(std::string_view context) const {
  return {kind_, fmt::format("{}: {}", context, what()), hint_};
}

Error misfit(const std::string& message, std::string hint) {
  return {Error::Kind::Misfit, message, std::move(hint)};
}

Error bad_input(const std::string& message, std::string hint) {
  return {Error::Kind::BadInput, message, std::move(hint)};
}

Error fault(const std::string& message, std::string hint) {
  return {Error::Kind::Fault, message, std::move(hint)};
}

Error file_fault(std::string_view action, const std::filesystem::path& path, int error_number) {
  std::string hint;
  if (error_number == ENOSPC || error_number == EDQUOT) {
    hint = "free some space on that disk, and run the command again";
  } else if (error_number == EACCES || error_number == EPERM || error_number == EROFS) {
    hint = "check the permissions of that path, or choose another place";
  } else if (error_number == ENOENT || error_number == EISDIR || error_number == ENOTDIR) {
    hint = "check the path";
  }
  return fault(fmt::format("cannot {} {}: {}", action, path.string(),
                           std::generic_category().message(error_number)),
               hint);
}

}  // namespace sw
