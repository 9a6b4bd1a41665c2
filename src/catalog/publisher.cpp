#include "catalog/publisher.hpp"

#include <fmt/format.h>

#include <map>

#include "python/requirement.hpp"
#include "util/ranges.hpp"
#include "util/url.hpp"

namespace sw::catalog {
namespace {

std::string parse_publisher_address(const std::string& text, Publisher::Layout layout) {
  Strings known = {"{torch}", "{variant}", "{cxx11_abi}", "{python}", "{arch}"};
  if (layout == Publisher::Layout::File) {
    append(known, {"{version}", "{cuda}"});
  }
  std::string rest = text;
  for (const auto& placeholder : known) {
    rest = replace_all(rest, placeholder, "0");
  }
  if (contains(rest, "{") || contains(rest, "}")) {
    throw bad_input(fmt::format("`{}` has an unknown placeholder", redact_credentials(text)),
                    "choose among " + join_prose(known));
  }
  Url::parse(rest);
  return text;
}

// Changes only what the table states, so that a project can move a publisher to its mirror.
void update_publisher(Publisher& publisher, const TomlValue& table) {
  using enum Publisher::Layout;
  table.allow_only(
      {"title", "makers", "packages", "index", "links", "file", "cuda-labels", "source"});
  publisher.title = table.text_at("title", publisher.title);
  publisher.is_makers = table.boolean_at("makers", publisher.is_makers);
  for (const auto& package : table.items_at("packages")) {
    add_once(publisher.packages, package.parsed(python::parse_package_name));
  }
  int places = 0;
  for (const auto& [key, layout] : std::map<std::string, Publisher::Layout>{
           {"index", Index}, {"links", Links}, {"file", File}}) {
    if (const auto address = table.find(key)) {
      ++places;
      publisher.layout = layout;
      publisher.address = address->parsed(
          [&](const std::string& text) { return parse_publisher_address(text, publisher.layout); });
    }
  }
  if (places > 1 || publisher.address.empty() || publisher.packages.empty()) {
    throw table.error(fmt::format("the publisher `{}` needs `packages`, and one of `index`, "
                                  "`links` and `file`",
                                  publisher.name),
                      "`packages` says what it has, and the other key where");
  }
  for (const auto& [versions, labels] : table.entries_at("cuda-labels")) {
    publisher.cuda_labels.emplace_back(
        labels.within_place([&, &text = versions] { return python::Specifier::parse(text); }),
        transformed(labels.items(), &TomlValue::text));
  }
}

}  // namespace

std::string Publisher::display() const {
  return fmt::format("{} ({})", is_makers ? "its makers" : "a third party", title);
}

std::vector<Publisher> all_publishers(const Catalog& catalog) {
  std::vector<Publisher> publishers;
  for (const TomlValue& tables : catalog.tables("prebuilt")) {
    for (const auto& [key, table] : tables.entries()) {
      const std::string name = python::normalize_name(key);
      Publisher* known = find_by(publishers, name, &Publisher::name);
      update_publisher(known != nullptr ? *known : publishers.emplace_back(Publisher{name, key}),
                       table);
    }
  }
  return publishers;
}

std::vector<Publisher> publishers_of(const std::string& package, const Catalog& catalog) {
  std::vector<Publisher> publishers = all_publishers(catalog);
  std::erase_if(publishers,
                [&](const Publisher& each) { return !contains(each.packages, package); });
  return publishers;
}

std::optional<Publisher> find_publisher(const std::string& package, const std::string& name,
                                        const Catalog& catalog) {
  std::optional<Publisher> found;
  for (auto& publisher : publishers_of(package, catalog)) {
    if (publisher.name == name || publisher.word() == name) {
      found = std::move(publisher);
    }
  }
  return found;
}

}  // namespace sw::catalog
