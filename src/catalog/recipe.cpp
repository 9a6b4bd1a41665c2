// What is done with recipes once they are read. Each operation walks the stated fields, and picks
// its overload by the field's type, so that a new key needs nothing here.

#include "catalog/recipe.hpp"

#include <fmt/format.h>

#include "util/fs/files.hpp"

namespace sw::catalog {
namespace {

template <typename Value>
void add_layer_value(std::optional<Value>& merged, const std::optional<Value>& later) {
  merged = later;
}

template <typename Item>
void add_layer_value(std::vector<Item>& merged, const std::vector<Item>& later) {
  merged.insert(merged.end(), later.begin(), later.end());
}

template <typename Value>
void add_layer_value(OrderedTable<Value>& merged, const OrderedTable<Value>& later) {
  for (const auto& [name, value] : later) {
    merged[name] = value;
  }
}

template <typename Value>
void overlay_value(Value& own, const Value& other) {
  own = other;
}

template <typename Value>
void overlay_value(OrderedTable<Value>& own, const OrderedTable<Value>& other) {
  add_layer_value(own, other);
}

// Calls `visit` with each text that a value holds, however deeply.
struct TextWalk {
  void operator()(const std::string& text) const { visit(text); }
  void operator()(const Setting& setting) const { std::visit(*this, setting); }
  void operator()(const RecipeSource& source) const {
    for (const SourceKey& key : kSourceKeys) {
      (*this)(source.*key.field);
    }
  }
  template <typename Value>
  void operator()(const std::optional<Value>& value) const {
    if (value) {
      (*this)(*value);
    }
  }
  template <typename Item>
  void operator()(const std::vector<Item>& items) const {
    std::ranges::for_each(items, *this);
  }
  template <typename Value>
  void operator()(const OrderedTable<Value>& table) const {
    for (const auto& [name, value] : table) {
      visit(name);
      (*this)(value);
    }
  }
  // Flags, versions and the like hold no free text.
  template <typename Value>
  void operator()(const Value& /*value*/) const {}

  const TextVisitor& visit;
};

// Lays layers over each other for one set of conditions.
class RecipeMerger {
 public:
  // Without `options`, no test of them holds.
  RecipeMerger(const RecipeConditions& conditions, const SettingTable* options)
      : conditions_(conditions), options_(options) {}

  Recipe merge(const std::vector<Recipe>& layers) const {
    Recipe merged;
    for (const Recipe& layer : layers) {
      add_layer(merged, layer);
    }
    return merged;
  }

 private:
  void add_layer(Recipe& merged, const Recipe& layer) const {
    for (const Recipe::Field& stated : layer.stated) {
      if (stated != Recipe::Field(&Recipe::when)) {
        std::visit([&](auto field) { add_layer_value(merged.state(field), layer.*field); }, stated);
      }
    }
    for (const RecipeBranch& branch : layer.when) {
      if (std::ranges::all_of(branch.tests, [&](const RecipeTest& test) { return holds(test); })) {
        add_layer(merged, branch.settings);
      }
    }
  }

  bool holds(const RecipeTest& test) const {
    using enum RecipeTest::Subject;
    const auto admits = [&](const std::optional<python::Version>& version) {
      return version && std::get<python::Specifier>(test.wanted).admits(*version);
    };
    switch (test.subject) {
      case Versions:
        return admits(conditions_.version);
      case CudaVersions:
        return admits(conditions_.cuda);
      case FrameworkVersions:
        return admits(conditions_.framework);
      case OldestGpu:
        return admits(conditions_.oldest_gpu);
      case Cuda:
        return conditions_.with_cuda == std::get<bool>(test.wanted);
      case Cxx11Abi:
        return conditions_.cxx11_abi == std::get<bool>(test.wanted);
      case Has:
        return contains(conditions_.present, std::get<std::string>(test.wanted));
      case Imports:
        return contains(conditions_.imports, std::get<std::string>(test.wanted));
      case Options:
        return options_ != nullptr && has_options(std::get<OrderedTable<bool>>(test.wanted));
      case FileHas:
        return files_have(std::get<OrderedTable<std::string>>(test.wanted));
    }
    return false;
  }

  bool files_have(const OrderedTable<std::string>& texts) const {
    return std::ranges::all_of(texts, [&](const auto& wanted) {
      const auto content =
          conditions_.source ? try_read_file(*conditions_.source / wanted.first) : std::nullopt;
      return content && contains(*content, wanted.second);
    });
  }

  bool has_options(const OrderedTable<bool>& wanted) const {
    std::map<std::string, std::string> texts = texts_of(*options_);
    return std::ranges::all_of(wanted, [&](const auto& option) {
      const std::string text = to_lower(trim(texts[option.first]));
      return option.second == contains({"1", "true", "t", "yes", "y", "on"}, text);
    });
  }

  const RecipeConditions& conditions_;
  const SettingTable* options_;
};

}  // namespace

Recipe Recipe::merge(const std::vector<Recipe>& layers, const RecipeConditions& conditions) {
  // A `when` may ask about an option that a later layer sets, so the options are merged first.
  const SettingTable options = RecipeMerger(conditions, nullptr).merge(layers).options;
  return RecipeMerger(conditions, &options).merge(layers);
}

void Recipe::overlay(const Recipe& other) {
  for (const Field& each : other.stated) {
    std::visit([&](auto field) { overlay_value(state(field), other.*field); }, each);
  }
}

void Recipe::erase(Field field) {
  std::erase(stated, field);
  std::visit([this]<typename Value>(Value Recipe::* member) { this->*member = Value(); }, field);
}

Recipe Recipe::portable(const fs::path& folder) const {
  Recipe layer = *this;
  layer.erase(&Recipe::source);
  for (std::string& patch : layer.patches) {
    patch = fs::path(patch).lexically_relative(folder);
  }
  for (RecipeBranch& branch : layer.when) {
    branch.settings = branch.settings.portable(folder);
  }
  return layer;
}

void Recipe::for_each_text(Field field, const TextVisitor& visit) const {
  std::visit([&](auto member) { TextWalk{visit}(this->*member); }, field);
}

bool Recipe::uses_placeholder(std::string_view name) const {
  const std::string placeholder = fmt::format("${{{}}}", name);
  bool is_used = false;
  for (const Field& field : stated) {
    for_each_text(field, [&](const std::string& text) { is_used |= contains(text, placeholder); });
  }
  return is_used;
}

}  // namespace sw::catalog
