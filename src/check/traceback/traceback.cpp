// A log may put anything before each line: a time stamp, a job's name, a rank. So no line is read
// from its start. Each is searched for a frame in one of the known layouts, or else for the name of
// an exception, which closes the frames since the last one. The column at which a frame was found
// tells where the text of the next lines starts.

#include "check/traceback/traceback.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <regex>
#include <utility>

#include "check/traceback/log_text.hpp"

namespace sw::check {
namespace {

// std::regex recurses for each character.
constexpr std::size_t kLongestLogLine = 1000;
constexpr std::size_t kMostMessageLines = 40;

struct FrameLayout {
  std::string_view sign;  // Lines without it need no closer look.
  std::regex pattern;     // Its groups are the file, the line and the function.
  bool marks_line;        // Several lines of source follow, and an arrow is before the right one.
};

const std::vector<FrameLayout>& frame_layouts() {
  static const std::vector<FrameLayout> kLayouts = {
      // Python and faulthandler.
      {"File \"", std::regex(R"re(File "([^"]+)", line (\d{1,9})(?:,? in (\S+))?)re"), false},
      // IPython 8 and later, and then its earlier releases.
      {"File ", std::regex(R"(File (.+\.pyx?):(\d{1,9})(?:, in ([^\s(]+)|\s*$))"), true},
      {"In", std::regex(R"((?:Cell|Input) In ?\[\d*\]()()())"), true},
      {" in <", std::regex(R"(<ipython-input-\S+ in <()()())"), true},
      {".py in ", std::regex(R"((\S+\.py) in ()(<[a-z]|[\w.]+\())"), true},
      // rich, and then pytest.
      {"\u2502", std::regex(R"((\S+\.py):(\d{1,9}) in (\S+))"), true},
      {": in ", std::regex(R"((\S+\.py):(\d{1,9}): in (\S+))"), false}};
  return kLayouts;
}

bool is_name_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '.';
}

bool is_class_name(std::string_view dotted) {
  const std::string_view name = dotted.substr(dotted.rfind('.') + 1);
  return !name.empty() && std::isupper(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::any_of(name, [](unsigned char c) { return std::islower(c) != 0; });
}

// A bare "Error" is a log's own label.
bool is_named_like_exception(std::string_view dotted) {
  return std::ranges::any_of(
      Strings{"Error", "Exception", "NotFound", "Conflict"},
      [&](const std::string& end) { return dotted.ends_with(end) && dotted != "Error"; });
}

class TracebackReader {
 public:
  void read_line(const std::string& line) {
    const bool follows_frame = std::exchange(follows_frame_, false);
    if (contains(line, "During handling of the above exception") ||
        contains(line, "The above exception was the direct cause")) {
      continues_chain_ = !tracebacks_.empty();
      message_lines_left_ = 0;
    } else if (contains(line, "Traceback (most recent call last)")) {
      end_crash();
      frames_.clear();
      message_lines_left_ = 0;
    } else if (!read_crash(line) && !read_frame(line) && !read_source(line, follows_frame) &&
               !read_exception(line)) {
      extend_message(line);
    }
  }

  std::vector<Traceback> finish() && {
    end_crash();
    return std::move(tracebacks_);
  }

 private:
  std::string_view own_text(std::string_view line) const {
    return line.substr(std::min(margin_, line.size()));
  }

  // faulthandler gives the cause first, and the innermost frame next.
  bool read_crash(const std::string& line) {
    constexpr std::string_view kLabel = "Fatal Python error: ";
    if (const std::size_t at = line.find(kLabel); at != std::string::npos) {
      crash_ = trim(line.substr(at + kLabel.size()));
    } else if (!crash_ || !contains(line, "Current thread ")) {
      return false;
    }
    frames_.clear();
    message_lines_left_ = 0;
    return true;
  }

  void end_crash() {
    if (crash_) {
      std::ranges::reverse(frames_);
      tracebacks_.push_back({{"Fatal Python error", *crash_, std::exchange(frames_, {})}});
      crash_.reset();
    }
  }

  bool read_frame(const std::string& line) {
    std::smatch match;
    for (const FrameLayout& layout : frame_layouts()) {
      if (!contains(line, layout.sign) || !std::regex_search(line, match, layout.pattern)) {
        continue;
      }
      const std::string function = match[3];
      frames_.push_back({.file = replace_all(match.str(1), "\\", "/"),
                         .line = parse_number(match.str(2)).value_or(0),
                         .is_top_level = function.empty() || function.starts_with("<m")});
      const auto column = static_cast<std::size_t>(match.position());
      const bool is_indented = std::string_view(line).substr(0, column).ends_with("  ");
      margin_ = is_indented ? column - 2 : column;
      marks_line_ = layout.marks_line;
      follows_frame_ = true;
      message_lines_left_ = 0;
      return true;
    }
    return false;
  }

  bool read_source(const std::string& line, bool follows_frame) {
    static const std::regex kMarkedLine("(?:-> ?|\u2771) *(\\d{1,9}) (.*)");
    if (frames_.empty()) {
      return false;
    }
    TracebackFrame& frame = frames_.back();
    if (std::smatch match; marks_line_ && std::regex_search(line, match, kMarkedLine)) {
      frame.line = parse_number(match.str(1)).value_or(0);
      frame.source = trim(replace_all(match.str(2), "\u2502", " "));
      return true;
    }
    if (!marks_line_ && follows_frame && own_text(line).starts_with("    ")) {
      frame.source = trim(own_text(line));
      return true;
    }
    return false;
  }

  // Any class's name will do at the margin after a frame. Elsewhere it has to look like one of an
  // exception, and must not be part of a line of code.
  bool is_exception_at(std::string_view line, std::size_t start, std::size_t end) const {
    const std::string_view name = line.substr(start, end - start);
    const std::string_view before = trim(line.substr(0, start));
    const std::string_view after = line.substr(end);
    const bool is_at_margin = !frames_.empty() && start == margin_;
    if (!is_class_name(name) || before.ends_with("except") || before.ends_with("class")) {
      return false;
    }
    if (trim(after).empty()) {
      return is_at_margin && is_named_like_exception(name);
    }
    return after.starts_with(':') && (is_at_margin || is_named_like_exception(name));
  }

  bool read_exception(std::string_view line) {
    if (crash_) {
      return false;
    }
    for (std::size_t start = 0; start < line.size();) {
      const std::string_view rest = line.substr(start);
      const std::size_t end =
          start + static_cast<std::size_t>(std::ranges::find_if_not(rest, is_name_character) -
                                           rest.begin());
      if (is_exception_at(line, start, end)) {
        add_exception({std::string(line.substr(start, end - start)),
                       std::string(trim(line.substr(std::min(end + 1, line.size())))),
                       std::exchange(frames_, {})});
        margin_ = start;
        return true;
      }
      start = end + 1;
    }
    return false;
  }

  void add_exception(RaisedException exception) {
    if (!std::exchange(continues_chain_, false)) {
      tracebacks_.emplace_back();
    }
    tracebacks_.back().push_back(std::move(exception));
    message_lines_left_ = kMostMessageLines;
  }

  void extend_message(const std::string& line) {
    if (message_lines_left_ > 0) {
      --message_lines_left_;
      tracebacks_.back().back().message += "\n" + std::string(own_text(line));
    }
  }

  std::vector<Traceback> tracebacks_;
  std::vector<TracebackFrame> frames_;
  std::optional<std::string> crash_;
  std::size_t margin_ = 0;  // the width of what the log puts before each line
  std::size_t message_lines_left_ = 0;
  bool marks_line_ = false;
  bool follows_frame_ = false;
  bool continues_chain_ = false;
};

}  // namespace

std::string RaisedException::headline() const {
  const Strings lines = split_lines(trim(message));
  return lines.empty() ? type : type + ": " + lines.front();
}

std::vector<Traceback> read_tracebacks(std::string_view log) {
  TracebackReader reader;
  for (const std::string& line : visible_lines(log)) {
    reader.read_line(line.substr(0, kLongestLogLine));
  }
  return std::move(reader).finish();
}

}  // namespace sw::check
