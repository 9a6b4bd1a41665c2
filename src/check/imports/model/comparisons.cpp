// Equality, order, identity and membership, each of which may be unknown.

#include <algorithm>
#include <compare>

#include "check/imports/model/operators.hpp"
#include "python/specifier.hpp"
#include "util/error.hpp"

namespace sw::check::model {
namespace {

constexpr int kDeepestComparison = 4;

using Order = std::optional<std::strong_ordering>;

bool is_version(const Value& value) {
  return value.type == Type::Version || value.type == Type::VersionString;
}

std::optional<python::Version> as_version(const Value& value) {
  if (value.is_string() || is_version(value)) {
    return python::Version::try_parse(value.text());
  }
  if (value.type != Type::Tuple || value.as<Sequence>().unsure) {
    return std::nullopt;
  }
  std::string text;
  for (const Value& item : value.as<Sequence>().items) {
    text += (text.empty() ? "" : ".") + (item.is_number() ? std::to_string(item.number) : "?");
  }
  return python::Version::try_parse(text);
}

Order order_of(Interpreter& in, const Value& a, const Value& b, int depth);

Order order_of_sequences(Interpreter& in, const Sequence& a, const Sequence& b, int depth) {
  if (a.unsure || b.unsure || depth > kDeepestComparison || in.is_over_budget()) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < std::min(a.items.size(), b.items.size()); ++i, ++in.heap.steps) {
    const Order order = order_of(in, a.items[i], b.items[i], depth + 1);
    if (!order || std::is_neq(*order)) {
      return order;
    }
  }
  return a.items.size() <=> b.items.size();
}

Order order_of(Interpreter& in, const Value& a, const Value& b, int depth) {
  if (a.is_number() && b.is_number()) {
    return a.number <=> b.number;
  }
  const bool as_versions = a.type == Type::VersionString || b.type == Type::VersionString ||
                           (a.type == Type::Version && b.type == Type::Version);
  if (as_versions) {
    const auto first = as_version(a);
    const auto second = as_version(b);
    return first && second ? Order(*first <=> *second) : std::nullopt;
  }
  if (a.type != b.type) {
    return std::nullopt;
  }
  if (a.type == Type::String) {
    return a.text() <=> b.text();
  }
  return a.is_sequence() ? order_of_sequences(in, a.as<Sequence>(), b.as<Sequence>(), depth)
                         : std::nullopt;
}

// Its equality is that of Python's own types, and none of another of these types equals it.
bool is_plain_data(const Value& value) {
  return (value.type >= Type::None && value.type <= Type::String) || value.is_sequence() ||
         value.type == Type::Function || value.type == Type::Module ||
         (value.type == Type::Class && value.as<Class>().is_plain);
}

Answer is_identical(const Value& a, const Value& b) {
  if (a.type == Type::None || b.type == Type::None) {
    const Value& other = a.type == Type::None ? b : a;
    const bool may_be_none = other.type < Type::Something || other.type == Type::Library;
    return may_be_none ? Answer::Unknown : answer(other.type == Type::None);
  }
  if (!a.is_known() || !b.is_known()) {
    return Answer::Unknown;
  }
  if (a.type == Type::Library || b.type == Type::Library) {
    return is_same(a, b) ? Answer::Yes : Answer::Unknown;
  }
  const bool may_be_copies = a.type == b.type && a.type != Type::Bool && a.type < Type::List;
  return may_be_copies || a.type == Type::Method ? Answer::Unknown : answer(is_same(a, b));
}

Answer is_equal(Interpreter& in, const Value& a, const Value& b) {
  if (const Order order = order_of(in, a, b, 0)) {
    return answer(std::is_eq(*order));
  }
  if (is_plain_data(a) && is_plain_data(b) && (!a.is_sequence() || a.type != b.type)) {
    return answer(is_same(a, b));
  }
  return a.type == Type::Library && is_same(a, b) ? Answer::Yes : Answer::Unknown;
}

Answer is_admitted(const Value& version, std::string_view specifier) {
  const auto parsed = as_version(version);
  if (!parsed || parsed->is_prerelease()) {
    return Answer::Unknown;
  }
  try {
    return answer(python::Specifier::parse(specifier).admits(*parsed));
  } catch (const Error&) {
    return Answer::Unknown;
  }
}

Answer is_member(Interpreter& in, const Value& item, const Value& container) {
  if (container.is_string() && item.is_string()) {
    in.heap.steps += container.size / 64;
    return answer(contains(container.text(), item.text()));
  }
  if (container.type == Type::Specifier) {
    return is_admitted(item, container.text());
  }
  if (container.is_library("os.environ")) {
    return negated(is_identical(in.importer.variable(item), Value::none()));
  }
  Answer any = Answer::Unknown;
  if (container.is_table()) {
    any = in.importer.has_item(container.as<Table>(), item);
  } else if (container.is_sequence()) {
    const auto& sequence = container.as<Sequence>();
    in.heap.steps += sequence.items.size() / 4;
    any = Answer::No;
    for (const Value& each : sequence.items) {
      any = std::max(any, is_equal(in, item, each));
    }
    any = sequence.unsure ? std::min(any, Answer::Unknown) : any;
  }
  // A package may build its table of lazy names by reading its own files, as transformers does.
  const Package* asked = in.frame().run->asked;
  const auto is_unread_table = [&] {
    return container.is_table()
               ? !container.as<Table>().is_namespace && container.as<Table>().find(item) == nullptr
               : container.type == Type::Unknown;
  };
  if (any == Answer::Unknown && asked != nullptr && asked == in.frame().module->package &&
      item.type == Type::String && is_unread_table() && !asked->has_modules() &&
      !in.importer.files.may_list(*asked, item.text())) {
    return Answer::No;
  }
  return any;
}

}  // namespace

Answer compare(Interpreter& in, Operator op, const Value& left, const Value& right) {
  switch (op) {
    case Operator::Is:
      return is_identical(left, right);
    case Operator::IsNot:
      return negated(is_identical(left, right));
    case Operator::Equal:
      return is_equal(in, left, right);
    case Operator::NotEqual:
      return negated(is_equal(in, left, right));
    case Operator::In:
      return is_member(in, left, right);
    case Operator::NotIn:
      return negated(is_member(in, left, right));
    default:
      break;
  }
  const Order order = order_of(in, left, right, 0);
  if (!order) {
    return Answer::Unknown;
  }
  if (std::is_eq(*order)) {
    return answer(op == Operator::LessEqual || op == Operator::GreaterEqual);
  }
  return answer(std::is_lt(*order) == (op == Operator::Less || op == Operator::LessEqual));
}

}  // namespace sw::check::model
