#include "python/marker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "python/requirement.hpp"
#include "python/specifier.hpp"
#include "util/error.hpp"

namespace sw::python {
namespace {

bool compare_marker_values(const std::string& left, const std::string& comparison,
                           const std::string& right) {
  const auto version = Version::try_parse(left);
  const bool is_clause =
      Version::try_parse(right.ends_with(".*") ? right.substr(0, right.size() - 2) : right)
          .has_value();
  if (version && is_clause) {
    return Specifier::parse(comparison + right).admits(*version);
  }
  if (comparison == "!=") {
    return left != right;
  }
  return (left == right && comparison.ends_with('=')) || (left < right && comparison[0] == '<') ||
         (left > right && comparison[0] == '>');
}

// Evaluates while it parses, and never short-circuits, so that every mistake is found.
class MarkerReader {
 public:
  MarkerReader(std::string_view text, const MarkerEnvironment& environment)
      : text_(text), rest_(text), environment_(environment) {}

  bool read_all() {
    const bool holds = read_or(0);
    if (!trim(rest_).empty()) {
      throw malformed();
    }
    return holds;
  }

 private:
  struct Operand {
    std::string variable;  // empty for a literal
    std::string value;
  };

  Error malformed() const {
    return bad_input(fmt::format("`{}` is not a valid marker", text_),
                     "markers look like: python_version >= \"3.10\" and sys_platform == \"linux\"");
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  bool read_or(int depth) {
    bool holds = read_and(depth);
    while (take("or")) {
      holds = read_and(depth) || holds;
    }
    return holds;
  }

  bool read_and(int depth) {
    bool holds = read_term(depth);
    while (take("and")) {
      holds = read_term(depth) && holds;
    }
    return holds;
  }

  bool read_term(int depth) {
    constexpr int kDeepestNesting = 100;
    if (!take("(")) {
      return read_comparison();
    }
    if (depth == kDeepestNesting) {
      throw bad_input(fmt::format("a marker is nested more than {} deep", kDeepestNesting),
                      "take out the parentheses that it does not need");
    }
    const bool holds = read_or(depth + 1);
    if (!take(")")) {
      throw malformed();
    }
    return holds;
  }

  Operand read_operand() {
    for (const std::string_view quote : {"\"", "'"}) {
      if (take(quote)) {
        const std::string value(rest_.substr(0, rest_.find(quote)));
        rest_.remove_prefix(value.size());
        if (!take(quote)) {
          throw malformed();
        }
        return {"", value};
      }
    }
    const auto end = rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_.");
    const std::string name = replace_all(rest_.substr(0, end), ".", "_");
    rest_.remove_prefix(name.size());
    const auto found = environment_.variables.find(name);
    if (found == environment_.variables.end()) {
      throw malformed();
    }
    return {name, found->second};
  }

  std::string read_operator() {
    if (take("not")) {
      if (!take("in")) {
        throw malformed();
      }
      return "not in";
    }
    for (const char* spelling : {"===", "==", "!=", "~=", "<=", ">=", "<", ">", "in"}) {
      if (take(spelling)) {
        return spelling;
      }
    }
    throw malformed();
  }

  bool read_comparison() {
    const Operand left = read_operand();
    const std::string comparison = read_operator();
    const Operand right = read_operand();
    const bool negated = comparison == "!=" || comparison == "not in";
    for (const auto& [set, member] : {std::pair(left, right), std::pair(right, left)}) {
      if (set.variable.starts_with("extra")) {
        return contains(environment_.extras, normalize_name(member.value)) != negated;
      }
      if (set.variable == "dependency_groups") {
        return contains(environment_.dependency_groups, normalize_name(member.value)) != negated;
      }
    }
    if (comparison.ends_with("in")) {
      return contains(right.value, left.value) != negated;
    }
    return compare_marker_values(left.value, comparison, right.value);
  }

  std::string_view text_;
  std::string_view rest_;
  const MarkerEnvironment& environment_;
};

}  // namespace

MarkerEnvironment MarkerEnvironment::of_cpython(const Version& python, const std::string& arch) {
  return {.variables = {{"implementation_name", "cpython"},
                        {"implementation_version", python.truncated(3).text()},
                        {"os_name", "posix"},
                        {"platform_machine", arch},
                        {"platform_python_implementation", "CPython"},
                        {"python_implementation", "CPython"},
                        {"platform_release", ""},
                        {"platform_system", "Linux"},
                        {"platform_version", ""},
                        {"python_full_version", python.truncated(3).text()},
                        {"python_version", python.truncated(2).text()},
                        {"sys_platform", "linux"},
                        {"extra", ""},
                        {"extras", ""},
                        {"dependency_groups", ""},
                        // These are empty for a wheel that is no variant (PEP 825).
                        {"variant_label", ""},
                        {"variant_namespaces", ""},
                        {"variant_features", ""},
                        {"variant_properties", ""}}};
}

MarkerEnvironment MarkerEnvironment::with_extras(Strings chosen) const {
  return {variables, std::move(chosen), dependency_groups};
}

bool marker_holds(std::string_view marker, const MarkerEnvironment& environment) {
  return trim(marker).empty() || MarkerReader(marker, environment).read_all();
}

}  // namespace sw::python
