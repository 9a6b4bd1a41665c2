// The built-in functions that compute with values, and the decorators that change little.

#include <algorithm>
#include <array>
#include <charconv>

#include "check/imports/model/library/library.hpp"
#include "check/imports/model/operators.hpp"

namespace sw::check::model {
namespace {

Value list_of(Interpreter& in, const Items& items) {
  return in.heap.sequence(Type::List, items.values, items.unsure);
}

template <Type kType>
Value collect(Interpreter& in, Given given) {
  const Value made = kType >= Type::Set ? in.heap.table(kType) : in.heap.sequence(kType, {});
  if (!given.positional.empty()) {
    add_all(in, made, given[0]);
  }
  for (const auto& [name, value] : given.keywords) {
    if (kType == Type::Dict) {
      in.heap.set(made.as<Table>(), Value::string(name), value);
    }
  }
  return made;
}

Value length(Interpreter& in, Given given) {
  const Items items = in.iterate(given[0]);
  return items.unsure ? Value() : Value::integer(static_cast<std::int64_t>(items.values.size()));
}

Value to_integer(Interpreter& in, Given given) {
  if (given[0].is_number() && given.size() == 1) {
    return Value::integer(given[0].number);
  }
  if (!given[0].is_string() || given.size() > 1) {
    return {};
  }
  const std::string_view text = trim(given[0].text());
  std::int64_t number = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  if (read.ec == std::errc() && read.ptr == text.data() + text.size()) {
    return Value::integer(number);
  }
  const bool has_letters = std::ranges::any_of(text, [](char c) { return c >= 'a' && c <= 'z'; });
  return has_letters ? in.raise("builtins.ValueError") : Value();
}

template <Operator kFormat>
Value to_text(Interpreter& in, Given given) {
  TextBuilder text(in);
  text.add(given.size() == 1 ? given[0] : Value(), kFormat);
  return text.finish();
}

Value sorted(Interpreter& in, Given given) {
  Items items = in.iterate(given[0]);
  if (given.size() == 1 && std::ranges::all_of(items.values, &Value::is_string)) {
    std::ranges::sort(items.values, {}, &Value::text);
  } else {
    items.unsure = true;
  }
  return list_of(in, items);
}

Value reversed(Interpreter& in, Given given) {
  Items items = in.iterate(given[0]);
  std::ranges::reverse(items.values);
  return list_of(in, items);
}

Value enumerate(Interpreter& in, Given given) {
  Items items = in.iterate(given[0]);
  std::int64_t count = 0;
  for (Value& item : items.values) {
    const Value index = items.unsure || given.size() > 1 ? Value() : Value::integer(count++);
    item = in.heap.sequence(Type::Tuple, std::array{index, item});
  }
  return list_of(in, items);
}

Value zip(Interpreter& in, Given given) {
  const Items left = in.iterate(given[0]);
  Items pairs = in.iterate(given[1]);
  if (given.positional.size() != 2 || left.unsure || pairs.unsure) {
    return {};
  }
  pairs.values.resize(std::min(left.values.size(), pairs.values.size()));
  for (std::size_t i = 0; i < pairs.values.size(); ++i) {
    pairs.values[i] = in.heap.sequence(Type::Tuple, std::array{left.values[i], pairs.values[i]});
  }
  return list_of(in, pairs);
}

// It is lazy in Python, so its calls only may be made.
Value map(Interpreter& in, Given given) {
  Items items = in.iterate(given[1]);
  if (given.size() != 2 || items.unsure) {
    return in.call_unread(given);
  }
  in.possibly([&] {
    for (Value& item : items.values) {
      item = in.call(given[0], {{item}});
    }
    return Flow();
  });
  return list_of(in, items);
}

template <Answer kDecisive>
Value any_is(Interpreter& in, Given given) {
  const Items items = in.iterate(given[0]);
  Answer any = Answer::No;
  for (const Value& item : items.values) {
    const Answer holds = in.truth(item);
    any = std::max(any, kDecisive == Answer::Yes ? holds : negated(holds));
  }
  any = items.unsure ? std::min(any, Answer::Unknown) : any;
  return Value::boolean(kDecisive == Answer::Yes ? any : negated(any));
}

Value range(Interpreter& in, Given given) {
  constexpr std::int64_t kLongest = 64;
  const Value first = given.size() == 1 ? Value::integer(0) : given[0];
  const Value end = given[given.size() == 1 ? 0 : 1];
  if (given.size() > 2 || !first.is_number() || !end.is_number() || first.number < 0 ||
      end.number > kLongest) {
    return {};
  }
  Items items;
  for (std::int64_t i = first.number; i < end.number; ++i) {
    items.values.push_back(Value::integer(i));
  }
  return list_of(in, items);
}

Value chain(Interpreter& in, Given given) {
  const Value all = in.heap.sequence(Type::List, {});
  for (const Value& each : given.positional) {
    add_all(in, all, each);
  }
  return all;
}

Value product(Interpreter& in, Given given) {
  constexpr std::size_t kMostPairs = 256;
  const Items left = in.iterate(given[0]);
  const Items right = in.iterate(given[1]);
  if (given.positional.size() != 2 || given.size() != 2 ||
      left.values.size() * right.values.size() > kMostPairs) {
    return {};
  }
  Items pairs{.unsure = left.unsure || right.unsure};
  for (const Value& first : left.values) {
    for (const Value& second : right.values) {
      pairs.values.push_back(in.heap.sequence(Type::Tuple, std::array{first, second}));
    }
  }
  return list_of(in, pairs);
}

template <Function::Role kRole>
Value with_role(Interpreter& in, Given given) {
  if (given[0].type != Type::Function) {
    return {};
  }
  auto& copy = in.heap.make<Function>();
  copy = given[0].as<Function>();
  copy.role = kRole;
  return Value::of(Type::Function, &copy);
}

Value first_argument(Interpreter& /*in*/, Given given) {
  return given[0];
}

Value cached(Interpreter& /*in*/, Given given) {
  return given[0].type == Type::Function ? given[0] : identity_function();
}

Value rename(Interpreter& /*in*/, Given given) {
  if (given[0].type == Type::Function) {
    given[0].as<Function>().is_renamed = true;
  }
  return given[0];
}

// Since Python 3.11, a default that cannot be hashed is refused as mutable.
Value dataclass(Interpreter& in, Given given) {
  constexpr int kFirstToRefuse = 11;
  if (given.positional.empty()) {
    return Value::library(given.size() == 0 ? "dataclasses.dataclass" : "dataclasses.with_options");
  }
  if (given[0].type != Type::Class) {
    return {};
  }
  auto& type = given[0].as<Class>();
  type.has_made_initializer = true;
  type.escaped = true;
  type.may_be_wrapped = true;
  type.is_unhashable = given.size() == 1 && type.find("__hash__") == nullptr;
  for (const std::string_view field : type.fields) {
    const Table::Entry* entry = type.find(field);
    const bool is_instance =
        entry != nullptr && entry->present == Answer::Yes && entry->value.type == Type::Instance;
    const Value kind = is_instance ? entry->value.as<Instance>().type : Value();
    if (in.python.minor() >= kFirstToRefuse && kind.type == Type::Class &&
        kind.as<Class>().is_unhashable) {
      return in.raise(in.make_exception(
          "builtins.ValueError",
          "mutable default <class '" + std::string(kind.as<Class>().name) + "'> for field " +
              std::string(field) + " is not allowed: use default_factory",
          {.blames_python = true}));
    }
  }
  return given[0];
}

// It is given a class, or options. With `these`, the fields are not in the class's own source.
Value define_attributes(Interpreter& in, Given given) {
  if (given.get(1, "these", Value::none()).type != Type::None) {
    return in.call_unread(given);
  }
  const Value type = given.get(0, "maybe_cls", Value::none());
  if (type.type != Type::Class) {
    return type.type == Type::None ? Value::library("attrs.define") : in.call_unread(given);
  }
  type.as<Class>().has_made_initializer = true;
  type.as<Class>().escaped = true;
  type.as<Class>().may_be_wrapped = true;
  return type;
}

template <Operator kOperator>
Value comparison(Interpreter& in, Given given) {
  return Value::boolean(compare(in, kOperator, given[0], given[1]));
}

Value nothing(Interpreter& /*in*/, Given /*given*/) {
  return Value::none();
}

Value something(Interpreter& /*in*/, Given /*given*/) {
  return Value::of(Type::Something);
}

}  // namespace

LibraryFunctions builtin_functions() {
  return {
      {"builtins.tuple", collect<Type::Tuple>},
      {"builtins.list", collect<Type::List>},
      {"builtins.set", collect<Type::Set>},
      {"builtins.frozenset", collect<Type::Set>},
      {"builtins.dict", collect<Type::Dict>},
      {"collections.OrderedDict", collect<Type::Dict>},
      {"builtins.len", length},
      {"builtins.int", to_integer},
      {"builtins.str", to_text<Operator::None>},
      {"builtins.repr", to_text<Operator::Repr>},
      {"builtins.bool",
       [](Interpreter& in, Given given) { return Value::boolean(in.truth(given[0])); }},
      {"builtins.sorted", sorted},
      {"builtins.reversed", reversed},
      {"builtins.enumerate", enumerate},
      {"builtins.zip", zip},
      {"builtins.map", map},
      {"builtins.any", any_is<Answer::Yes>},
      {"builtins.all", any_is<Answer::No>},
      {"builtins.range", range},
      {"builtins.print", nothing},
      {"builtins.object",
       [](Interpreter& in, Given) { return in.heap.instance(Value::library("builtins.object")); }},
      {"builtins.staticmethod", with_role<Function::Role::Static>},
      {"builtins.classmethod", with_role<Function::Role::OfClass>},
      {"builtins.property", with_role<Function::Role::Property>},
      {"functools.cached_property", with_role<Function::Role::Property>},
      {"contextlib.contextmanager", with_role<Function::Role::Manager>},
      {"functools.lru_cache", cached},
      {"functools.cache", first_argument},
      {"functools.total_ordering", first_argument},
      {"functools.update_wrapper", rename},
      {"functools.wraps",
       [](Interpreter&, Given) { return Value::library("functools.update_wrapper"); }},
      {"dataclasses.dataclass", dataclass},
      {"dataclasses.with_options",
       [](Interpreter& in, Given given) { return dataclass(in, {{given[0], {}}}); }},
      {"attrs.define", define_attributes},
      {"abc.abstractmethod", first_argument},
      {"typing.final", first_argument},
      {"typing.no_type_check", first_argument},
      {"typing.overload", something},
      {"typing.TypeVar", something},
      {"typing.cast", [](Interpreter&, Given given) { return given[1]; }},
      {"logging.getLogger",
       [](Interpreter& in, Given) { return in.heap.instance(Value::library("logging.Logger")); }},
      {"logging.Logger.debug", nothing},
      {"logging.Logger.info", nothing},
      {"logging.Logger.warning", nothing},
      {"logging.Logger.error", nothing},
      {"logging.Logger.exception", nothing},
      {"warnings.warn", nothing},
      {"warnings.filterwarnings", nothing},
      {"warnings.simplefilter", nothing},
      {"itertools.chain", chain},
      {"itertools.product", product},
      {"itertools.chain.from_iterable",
       [](Interpreter& in, Given given) {
         const Items lists = in.iterate(given[0]);
         const Value all = chain(in, {lists.values});
         all.as<Sequence>().unsure |= lists.unsure;
         return all;
       }},
      {"operator.eq", comparison<Operator::Equal>},
      {"operator.ne", comparison<Operator::NotEqual>},
      {"operator.lt", comparison<Operator::Less>},
      {"operator.le", comparison<Operator::LessEqual>},
      {"operator.gt", comparison<Operator::Greater>},
      {"operator.ge", comparison<Operator::GreaterEqual>},
  };
}

}  // namespace sw::check::model
