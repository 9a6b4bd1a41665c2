#pragma once

#include <functional>
#include <memory_resource>
#include <span>
#include <vector>

#include "check/imports/model/value.hpp"

// The model's objects, and how code that only possibly runs changes them.
//
// There is one state, and it is never copied. Code that may not run is executed as if it did,
// inside a Region. Each write to an object that is older than the Region is logged. When the Region
// is blurred, each such place gets the join of its old and its new value, and a name that was not
// there before is "perhaps present". So values are exact within a branch, and safe after it.

namespace sw::check::model {

class Heap {
 public:
  struct Region {
    std::size_t first_write = 0;
    std::uint32_t outer_start = 0;
  };

  static constexpr std::size_t kLongestText = std::size_t{1} << 16;
  static constexpr std::size_t kLongestSequence = std::size_t{1} << 15;

  // It is told of the functions that escape, and of a module that does by itself.
  explicit Heap(std::function<void(const Value&)> on_escape) : on_escape_(std::move(on_escape)) {}

  std::pmr::memory_resource* memory() { return &memory_; }
  std::uint32_t tick() { return ++clock_; }
  template <typename Kind>
  Kind& make() {
    Kind* object = new (memory_.allocate(sizeof(Kind), alignof(Kind))) Kind(&memory_);
    object->born = tick();
    return *object;
  }
  // These give an unknown value for what is too long.
  Value text(std::string_view text, Type type = Type::String);
  Value sequence(Type type, std::span<const Value> items, bool unsure = false);
  Value strings(const Strings& texts, Type item_type = Type::String);
  Value table(Type type) { return Value::of(type, &make<Table>()); }
  Value instance(const Value& type);
  Value native(Module& extension, std::string_view name);

  // A key that the model cannot tell from others opens the table.
  void set(Table& table, const Value& key, const Value& value, Answer present = Answer::Yes);
  void erase(Table& table, const Value& key);
  void open(Table& table);
  void insert(Sequence& list, std::size_t place, const Value& item);
  void remove(Sequence& list, std::size_t place);

  Value join(const Value& a, const Value& b);
  // Code that is not read has this value, and may change all that it holds.
  void escape(const Value& value);

  Region begin();
  // What was done in it is certain after all.
  void keep(const Region& region);
  // It may not have been done. Returns whether a value that was known before is lost.
  bool blur(const Region& region);

  // A measure of the time and memory spent. Everything that loops or copies adds to it.
  std::uint64_t steps = 0;

 private:
  struct Write {
    Table* table = nullptr;
    Sequence* list = nullptr;
    std::size_t place = 0;
    Value old;
    Answer was_present = Answer::No;
  };

  void forget_contents(const Value& value, std::vector<Value>& held);

  std::pmr::monotonic_buffer_resource memory_;
  std::function<void(const Value&)> on_escape_;
  std::vector<Write> writes_;
  std::uint32_t clock_ = 0;
  std::uint32_t region_start_ = 0;
};

}  // namespace sw::check::model
