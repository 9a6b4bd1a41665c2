// Each removal is the exact inverse of an insertion, whatever the layout. A line is inserted as a
// line break and its text, at the end of the line above, and is removed with the break before it.
// So a file that lacks its last line break, or mixes LF and CRLF, comes back as it was.
//
// An empty list and a missing one would look the same once they are filled. So a key or a table
// that is made here carries a comment, and only what has that comment is ever taken away.

#include "util/toml_edit/toml_editor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/ranges.hpp"
#include "util/toml_writer.hpp"

namespace sw::util {
namespace {

const std::string kAddedComment = "  # added by stackwright";
const std::string kItemIndent = "    ";

bool path_starts_with(const Strings& path, const Strings& prefix) {
  return prefix.size() <= path.size() && std::equal(prefix.begin(), prefix.end(), path.begin());
}

Strings first_keys(const Strings& path, std::size_t count) {
  return {path.begin(), path.begin() + static_cast<std::ptrdiff_t>(count)};
}

std::string dotted_key(const Strings& path, std::size_t from) {
  return join(transformed(last_of(path, path.size() - from), format_toml_key), ".");
}

}  // namespace

TomlEditor::TomlEditor(std::string text, std::string file_name)
    : text_(std::move(text)),
      file_name_(std::move(file_name)),
      newline_(contains(text_.substr(0, text_.find('\n')), "\r") ? "\r\n" : "\n"),
      document_(TomlValue::parse(text_, file_name_)),
      layout_(TomlLayout::of(text_)) {}

void TomlEditor::read_again() {
  try {
    document_ = TomlValue::parse(text_, file_name_);
  } catch (const Error& cause) {
    throw bad_input(fmt::format("cannot edit {} automatically, because of its layout: {}",
                                file_name_, cause.what()),
                    "make the change in an editor");
  }
  layout_ = TomlLayout::of(text_);
}

std::size_t TomlEditor::line_start(std::size_t at) const {
  const std::size_t above = between(0, at).rfind('\n');
  return above == std::string::npos ? layout_.sections.front().start : above + 1;
}

std::size_t TomlEditor::line_end(std::size_t at) const {
  return std::min(text_.find_first_of("\r\n", at), text_.size());
}

std::string_view TomlEditor::between(std::size_t start, std::size_t end) const {
  return std::string_view(text_).substr(start, end - start);
}

bool TomlEditor::opens_line(std::size_t at) const {
  return trim(between(line_start(at), at)).empty();
}

void TomlEditor::erase_lines(std::size_t start, std::size_t end) {
  start = line_start(start);
  end = line_end(end);
  if (start > layout_.sections.front().start) {
    start -= between(0, start).ends_with("\r\n") ? 2 : 1;
  } else if (end < text_.size()) {
    end = text_.find('\n', end) + 1;
  }
  erase(start, end);
}

const TomlEditor::Entry& TomlEditor::list_at(const Strings& path) const {
  const Entry* entry = layout_.find(path);
  if (entry == nullptr || text_[entry->value] != '[') {
    throw document_.find_path(path).value().error(fmt::format("`{}` must be a list", path.back()),
                                                  "put it in square brackets");
  }
  return *entry;
}

std::string TomlEditor::quoted_like(const Entry& list, const std::string& item) const {
  const bool others_are_literal = !list.items.empty() && text_[list.items.back().start] == '\'';
  const bool is_literal = (others_are_literal || contains(item, "\"")) && !contains(item, "'");
  return is_literal ? "'" + item + "'" : format_toml_value(item);
}

void TomlEditor::append_item(const Strings& path, const std::string& item) {
  if (!document_.find_path(path)) {
    insert_key(path, "[" + kAddedComment + newline_ + "]", "");
  }
  const Entry& list = list_at(path);
  append_to(list, quoted_like(list, item));
  read_again();
}

void TomlEditor::append_to(const Entry& container, const std::string& item) {
  const std::size_t closing = container.end - 1;
  if (container.items.empty()) {
    if (line_end(container.value) > closing) {
      text_.insert(container.value + 1, item);
    } else {
      const std::string indent(between(line_start(closing), closing));
      text_.insert(line_end(line_start(line_start(closing) - 1)),
                   newline_ + indent + kItemIndent + item + ",");
    }
    return;
  }
  const Item& last = container.items.back();
  const std::size_t end_of_line = line_end(last.end);
  if (!opens_line(last.start) || last.comma.value_or(0) > end_of_line) {
    text_.insert(last.end, ", " + item);
    return;
  }
  const std::string line =
      newline_ + std::string(between(line_start(last.start), last.start)) + item;
  if (closing < end_of_line) {
    text_.insert(last.end, "," + line);
  } else if (last.comma) {
    text_.insert(end_of_line, line + ",");
  } else {
    text_.insert(end_of_line, line);
    text_.insert(last.end, ",");
  }
}

void TomlEditor::replace_item(const Strings& path, std::size_t index, const std::string& item) {
  const Entry& list = list_at(path);
  const Item& old = list.items.at(index);
  text_.replace(old.start, old.end - old.start, quoted_like(list, item));
  read_again();
}

void TomlEditor::remove_item(const Strings& path, std::size_t index) {
  remove_from(list_at(path), index);
  read_again();
  const Entry& list = list_at(path);
  if (trim(between(list.value + 1, list.end - 1)) == trim(kAddedComment)) {
    remove_key(path);
  }
}

// A comment beside the item stays, since it may speak of more than the item.
void TomlEditor::remove_from(const Entry& container, std::size_t index) {
  const Item& item = container.items.at(index);
  const Item* before = index > 0 ? &container.items[index - 1] : nullptr;
  const Item* after = index + 1 < container.items.size() ? &container.items[index + 1] : nullptr;
  const std::size_t end_of_line = line_end(item.end);
  const bool has_comma_here = item.comma && *item.comma < end_of_line;
  const std::string_view rest =
      trim(between(has_comma_here ? *item.comma + 1 : item.end, end_of_line));
  const bool has_own_line = opens_line(item.start) && (has_comma_here || !item.comma) &&
                            (rest.empty() || rest.starts_with('#'));
  if (has_own_line && rest.empty()) {
    erase_lines(item.start, item.end);
  } else if (has_own_line) {
    erase(item.start, text_.find('#', item.end));
  } else if (after != nullptr && after->start < end_of_line) {
    erase(item.start, after->start);
  } else if (before != nullptr && !contains(between(before->end, item.start), "#")) {
    erase(before->end, item.end);
    return;
  } else {
    if (item.comma) {
      erase(*item.comma, *item.comma + 1);
    }
    erase(item.start, item.end);
  }
  if (!item.comma && before != nullptr) {
    erase(*before->comma, *before->comma + 1);
  }
}

void TomlEditor::add_key(const Strings& path, const Json& value) {
  insert_key(path, format_toml_value(value), kAddedComment);
}

void TomlEditor::insert_key(const Strings& path, const std::string& value,
                            const std::string& comment) {
  const auto assignment = [&](std::size_t depth) {
    return fmt::format("{} = {}", dotted_key(path, depth), value);
  };
  const Strings table = first_keys(path, path.size() - 1);
  for (std::size_t depth = table.size(); depth > 0; --depth) {
    if (const Entry* braces = layout_.find(first_keys(path, depth))) {
      append_to(*braces, assignment(depth));
      read_again();
      return;
    }
  }
  const TomlLayout::Section* section = &layout_.sections.front();
  for (const auto& each : layout_.sections) {
    if (path_starts_with(table, each.path) && each.path.size() > section->path.size()) {
      section = &each;
    }
  }
  // A table that dotted keys have opened cannot have a heading as well.
  const std::size_t depth = section->path.size();
  const bool is_dotted = std::ranges::any_of(layout_.entries, [&](const Entry& each) {
    return each.depth == depth && path_starts_with(each.path, first_keys(path, depth + 1));
  });
  if (depth < table.size() && !is_dotted) {
    const std::size_t end =
        text_.ends_with('\n') ? line_end(line_start(text_.size() - 1)) : text_.size();
    text_.insert(end, fmt::format("{0}{0}[{1}]{2}{0}{3}{4}", newline_, dotted_key(table, 0),
                                  kAddedComment, assignment(table.size()), comment));
  } else if (section->end == section->start) {
    text_.insert(section->start, assignment(depth) + comment + newline_);
  } else {
    text_.insert(line_end(section->end), newline_ + assignment(depth) + comment);
  }
  read_again();
}

void TomlEditor::remove_added_key(const Strings& path) {
  const Entry* entry = layout_.find(path);
  if (entry != nullptr && between(entry->end, line_end(entry->end)) == kAddedComment) {
    remove_key(path);
  }
}

void TomlEditor::remove_key(const Strings& path) {
  const Entry& entry = *layout_.find(path);
  const Strings table = first_keys(path, entry.depth);
  if (entry.is_inline) {
    const Entry& braces = *layout_.find(table);
    const auto place = std::ranges::find(braces.items, entry.start, &Item::start);
    remove_from(braces, static_cast<std::size_t>(place - braces.items.begin()));
  } else {
    erase_lines(entry.start, entry.end);
  }
  read_again();
  remove_added_section(table);
}

void TomlEditor::remove_added_section(const Strings& path) {
  const auto* section = find_by(layout_.sections, path, &TomlLayout::Section::path);
  if (section == nullptr || path.empty() || section->end != section->heading_end ||
      between(section->end, line_end(section->end)) != kAddedComment) {
    return;
  }
  const std::size_t heading = line_start(section->start);
  const std::size_t above =
      heading > layout_.sections.front().start ? line_start(heading - 1) : heading;
  erase_lines(trim(between(above, heading)).empty() ? above : heading, section->end);
  read_again();
}

void TomlEditor::append_tables(const std::string& tables) {
  const std::string gap = text_.ends_with('\n') ? "\n" : "\n\n";
  text_ += replace_all(gap + std::string(trim(tables)) + "\n", "\n", newline_);
  read_again();
}

}  // namespace sw::util
