#include "check/imports/model/operators.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/imports/model/library/library.hpp"

namespace sw::check::model {
namespace {

// Small enough for no product to overflow.
constexpr std::int64_t kLargestOperand = std::int64_t{1} << 31;

Value apply_to_numbers(Operator op, std::int64_t a, std::int64_t b) {
  if (std::max(a, b) > kLargestOperand || std::min(a, b) < -kLargestOperand) {
    return {};
  }
  const bool divides_plainly = a >= 0 && b > 0;
  switch (op) {
    case Operator::Add:
      return Value::integer(a + b);
    case Operator::Subtract:
      return Value::integer(a - b);
    case Operator::Multiply:
      return Value::integer(a * b);
    case Operator::BitOr:
      return Value::integer(a | b);
    case Operator::BitAnd:
      return Value::integer(a & b);
    case Operator::FloorDivide:
      return divides_plainly ? Value::integer(a / b) : Value();
    case Operator::Modulo:
      return divides_plainly ? Value::integer(a % b) : Value();
    default:
      return {};
  }
}

Value format_with_percent(Interpreter& in, std::string_view format, const Value& given) {
  const Items values = given.type == Type::Tuple ? in.iterate(given) : Items{{given}};
  TextBuilder text(in);
  std::size_t next = 0;
  for (auto at = format.find('%'); at != std::string_view::npos; at = format.find('%')) {
    text.add(format.substr(0, at));
    const std::string_view code = format.substr(at + 1, 1);
    format.remove_prefix(at + 1 + code.size());
    if (code == "%") {
      text.add(code);
    } else if (values.unsure || next == values.values.size() || !contains("sdir", code)) {
      return {};
    } else {
      text.add(values.values[next++], code == "r" ? Operator::Repr : Operator::None);
    }
  }
  text.add(format);
  return text.finish();
}

Value concatenate(Interpreter& in, const Value& left, const Value& right) {
  // A name is looked for among an extension module's strings without its underscores.
  if (left.is_string() && left.text() == "_" && right.type == Type::NativeName) {
    return right;
  }
  const auto is_text = [](const Value& v) { return v.is_string() || v.type == Type::SomeString; };
  if (is_text(left) || is_text(right)) {
    TextBuilder text(in);
    text.add(is_text(left) ? left : Value());
    text.add(is_text(right) ? right : Value());
    return text.finish();
  }
  if (!left.is_sequence() && !right.is_sequence()) {
    return {};
  }
  const Value both = in.heap.sequence(left.is_sequence() ? left.type : right.type, {});
  add_all(in, both, left);
  add_all(in, both, right);
  return both;
}

Value repeat(Interpreter& in, const Value& sequence, std::int64_t times) {
  constexpr std::int64_t kMostTimes = 16;
  if (!sequence.is_sequence() || times > kMostTimes) {
    return {};
  }
  const Value all = in.heap.sequence(sequence.type, {});
  for (; times > 0; --times) {
    add_all(in, all, sequence);
  }
  return all;
}

Value combine_tables(Interpreter& in, Operator op, const Value& left, const Value& right) {
  const Value result = in.heap.table(left.type);
  if (op == Operator::BitOr) {
    add_all(in, result, left);
    add_all(in, result, right);
    return result;
  }
  for (const auto& entry : left.as<Table>().entries) {
    const Answer in_right = right.as<Table>().has(entry.key);
    const Answer stays =
        std::min(entry.present, op == Operator::BitAnd ? in_right : negated(in_right));
    in.heap.set(result.as<Table>(), entry.key, entry.value, stays);
  }
  result.as<Table>().open = left.as<Table>().may_have_others();
  return result;
}

bool is_builtin_type(const Value& value) {
  static const Strings kTypes = {"builtins.int",  "builtins.str",      "builtins.float",
                                 "builtins.bool", "builtins.list",     "builtins.bytes",
                                 "builtins.dict", "builtins.set",      "builtins.tuple",
                                 "builtins.type", "builtins.frozenset"};
  return value.type == Type::Library && contains(kTypes, value.text());
}

Value raise_for_old_python(Interpreter& in, std::string message) {
  return in.raise(
      in.make_exception("builtins.TypeError", std::move(message), {.blames_python = true}));
}

Value apply_to_known(Interpreter& in, Operator op, const Value& left, const Value& right) {
  constexpr int kFirstWithUnions = 10;
  if (left.is_number() && right.is_number()) {
    return apply_to_numbers(op, left.number, right.number);
  }
  if (op == Operator::Add) {
    return concatenate(in, left, right);
  }
  if (op == Operator::Multiply && (left.is_number() || right.is_number())) {
    return left.is_number() ? repeat(in, right, left.number) : repeat(in, left, right.number);
  }
  if (op == Operator::Modulo && left.is_string()) {
    return format_with_percent(in, left.text(), right);
  }
  if (op == Operator::Divide && (left.type == Type::Path || right.type == Type::Path)) {
    return in.call(Value::library("pathlib.Path"), {{left, right}});
  }
  if (left.is_table() && left.type == right.type &&
      (op == Operator::BitOr || op == Operator::BitAnd || op == Operator::Subtract)) {
    return combine_tables(in, op, left, right);
  }
  const auto is_type = [](const Value& value) {
    return is_builtin_type(value) ||
           (value.type == Type::Class && value.as<Class>().is_plain &&
            std::ranges::all_of(value.as<Class>().ancestors, is_read_base));
  };
  if (op == Operator::BitOr && in.python.minor() < kFirstWithUnions && is_type(left) &&
      (is_type(right) || right.type == Type::None)) {
    return raise_for_old_python(in,
                                fmt::format("unsupported operand type(s) for |: 'type' and '{}'",
                                            right.type == Type::None ? "NoneType" : "type"));
  }
  return {};
}

void add_pairs(Interpreter& in, Table& table, const Value& pairs) {
  const Items items = in.iterate(pairs);
  for (const Value& pair : items.values) {
    const Items two = in.iterate(pair);
    const bool is_pair = !two.unsure && two.values.size() == 2;
    in.importer.set_item(table, is_pair ? two.values[0] : Value(),
                         is_pair ? two.values[1] : Value(),
                         items.unsure ? Answer::Unknown : Answer::Yes);
  }
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

Value apply(Interpreter& in, Operator op, const Value& left, const Value& right) {
  const Value value = in.raised() == nullptr ? apply_to_known(in, op, left, right) : Value();
  if (!value.is_known()) {
    in.doubt();
  }
  return value.because(in.stronger(left.reason, right.reason));
}

Value subscript_library(Interpreter& in, const Value& object, const Value& index) {
  constexpr int kFirstWithGenerics = 9;
  if (object.is_library("os.environ")) {
    const Value value = in.importer.variable(index);
    return value.is_string() ? value : in.doubt();
  }
  if (in.python.minor() < kFirstWithGenerics && is_builtin_type(object)) {
    return raise_for_old_python(in, "'type' object is not subscriptable");
  }
  return object.is_library("typing.Generic") ? object : in.doubt();
}

void add_all(Interpreter& in, const Value& container, const Value& more) {
  if (container.type == Type::Dict && more.type == Type::Dict) {
    const auto& source = more.as<Table>();
    // The source may be the container, so its entries are copied first.
    for (const auto& entry : std::vector(source.entries.begin(), source.entries.end())) {
      if (entry.present != Answer::No) {
        in.importer.set_item(container.as<Table>(), entry.key, entry.value, entry.present);
      }
    }
    const Items keys = source.may_have_others() ? in.iterate(more) : Items();
    for (const Value& key : keys.values) {
      if (!key.is_known()) {
        in.importer.set_item(container.as<Table>(), key, {});
      }
    }
    return;
  }
  if (container.type == Type::Dict) {
    add_pairs(in, container.as<Table>(), more);
    return;
  }
  const Items items = in.iterate(more);
  for (const Value& item : items.values) {
    if (container.type == Type::Set) {
      in.heap.set(container.as<Table>(), item, Value::none(),
                  items.unsure ? Answer::Unknown : Answer::Yes);
    } else {
      in.heap.insert(container.as<Sequence>(), Heap::kLongestSequence, item);
    }
  }
  if (container.is_sequence()) {
    container.as<Sequence>().unsure |= items.unsure;
  }
}

Value value_at(Interpreter& in, const Table& table, const Value& key) {
  const Table::Entry* entry = is_key(key) ? table.find(key) : nullptr;
  const bool is_overwritten = table.open && !table.is_namespace;
  if (entry != nullptr && !is_overwritten) {
    return entry->value;
  }
  if (in.importer.is_module_table(table)) {
    return Value::of(Type::SomeModule);
  }
  // Any of its values may be changed through the unknown one.
  if (entry != nullptr) {
    in.heap.escape(entry->value);
  } else if (!is_key(key) && !table.is_namespace) {
    in.heap.steps += table.entries.size() / 8;
    for (const auto& each : table.entries) {
      if (each.value.type == Type::List || each.value.is_table()) {
        in.heap.escape(each.value);
      }
    }
  }
  return {};
}

void TextBuilder::add(std::string_view text) {
  is_known_ &= text_.size() + text.size() <= Heap::kLongestText;
  text_ += text.substr(0, Heap::kLongestText - text_.size());
}

void TextBuilder::add(const Value& value, Operator format) {
  reason_ = in_.stronger(reason_, value.reason);
  if (value.is_string() && format == Operator::Repr) {
    is_known_ &= value.text().find_first_of("'\\\n") == std::string_view::npos;
    add(fmt::format("'{}'", value.text()));
  } else if (value.type == Type::SomeString || (value.has_text() && value.type < Type::Pattern)) {
    is_known_ &= value.is_known() && format == Operator::None;
    add(value.text());
  } else if (value.type == Type::Integer && format != Operator::Other) {
    add(std::to_string(value.number));
  } else if (value.type == Type::None && format != Operator::Other) {
    add("None");
  } else {
    is_known_ = false;
    add("...");
  }
}

Value TextBuilder::finish() {
  return in_.heap.text(text_, is_known_ ? Type::String : Type::SomeString).because(reason_);
}

}  // namespace sw::check::model
