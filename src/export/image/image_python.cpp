#include "export/image/image_python.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "archive/export_time.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::exports {
namespace {

const Strings kLeftOutOfPython = {"*.a",          "share/man/*",       "share/doc/*",
                                  "share/info/*", "compiler_compat/*", "lib/python3*/test/*"};

// Debian's python3-minimal has an interpreter, and little of its library.
bool has_standard_library(const FileTree& base, const std::string& program) {
  const std::string name = leaf_of(program);
  const std::string prefix = folder_of(folder_of(program));
  const auto has_package = [&](const std::string& part) {
    return !base.glob("/var/lib/dpkg/info", fmt::format("lib{}-{}*.list", name, part)).empty();
  };
  return !base.glob(prefix, fmt::format("lib*/{}/os.py*", name)).empty() &&
         (prefix != "/usr" || !has_package("minimal") || has_package("stdlib"));
}

bool is_python_release(const FileTree& base, const std::string& program,
                       const python::Version& release) {
  const std::string prefix = folder_of(folder_of(program));
  Strings files = base.glob(prefix, fmt::format("lib*/lib{}*.so.1.0", leaf_of(program)));
  files.push_back(program);
  // The linker may keep the string as the end of a longer one, such as the Python's prefix.
  return std::ranges::any_of(files, [&](const std::string& file) {
    return contains(base.read(file).value_or(""), release.text() + '\0');
  });
}

// In a binary, each C string keeps its length.
std::string with_image_prefix(std::string content, const std::string& placeholder, bool is_binary) {
  if (!is_binary) {
    return replace_all(content, placeholder, kImagePythonPrefix);
  }
  for (auto at = content.find(placeholder); at != std::string::npos;
       at = content.find(placeholder, at + 1)) {
    const std::size_t length = std::min(content.find('\0', at), content.size()) - at;
    std::string text = replace_all(content.substr(at, length), placeholder, kImagePythonPrefix);
    text.resize(length, '\0');
    content.replace(at, length, text);
  }
  return content;
}

// Bytecode counts only if it names the time of its source, and the image gives that a new one.
std::string with_export_time(std::string bytecode) {
  constexpr std::size_t kFlagsAt = 4;
  constexpr std::size_t kTimeAt = 8;
  if (bytecode.size() > kTimeAt + 4 && bytecode.compare(kFlagsAt, 4, std::string(4, '\0')) == 0) {
    for (std::size_t at = 0; at < 4; ++at) {
      bytecode[kTimeAt + at] = static_cast<char>((archive::export_time() >> (8 * at)) & 0xff);
    }
  }
  return bytecode;
}

env::PlannedFile plan_conda_file(const fs::path& source, const Json& entry) {
  using enum env::PlannedFile::Kind;
  if (fs::is_symlink(source)) {
    return {Symlink, fs::read_symlink(source)};
  }
  if (fs::is_directory(source)) {
    return {Folder};
  }
  const bool executable =
      (fs::status(source).permissions() & fs::perms::owner_exec) != fs::perms::none;
  if (const std::string placeholder = entry.value("prefix_placeholder", ""); !placeholder.empty()) {
    return {
        Written,
        with_image_prefix(read_file(source), placeholder, entry.value("file_mode", "") == "binary"),
        executable};
  }
  if (source.extension() == ".pyc") {
    return {Written, with_export_time(read_file(source))};
  }
  return env::PlannedFile::shared(source, executable, fs::file_size(source));
}

// From the unpacked package, since the installed files have the cache's path written into them.
void plan_conda_package(const Json& record, env::PlannedFiles& files) {
  const fs::path folder = record.at("extracted_package_dir").get<std::string>();
  const Json paths = parse_json(read_file(folder / "info/paths.json"), "conda's list of files");
  for (const auto& entry : paths.at("paths")) {
    const std::string path = RelativePath::parse(entry.at("_path").get<std::string>()).text();
    if (!matches_any_glob(kLeftOutOfPython, path)) {
      files[path_in(kImagePythonPrefix, path)] = plan_conda_file(folder / path, entry);
    }
  }
  if (const fs::path licences = folder / "info/licenses"; fs::is_directory(licences)) {
    for (const auto& file : scan_tree(licences).files) {
      files[fmt::format("{}/share/licenses/{}/{}", kImagePythonPrefix, record.value("name", ""),
                        file.path)] = plan_conda_file(licences / file.path, Json::object());
    }
  }
}

}  // namespace

std::optional<python::Interpreter> find_image_python(const FileTree& base, const Image& image,
                                                     const std::optional<python::Version>& wanted) {
  Strings folders = split_words(image.search_path(), ":");
  append(folders, {"/usr/local/bin", "/usr/bin", "/opt/conda/bin", kImagePythonPrefix + "/bin"});
  append(folders, base.glob("/opt/python", "cp3*/bin"));
  for (const auto& folder : folders) {
    const std::string name = wanted ? "python" + wanted->truncated(2).text() : "python3";
    const auto program =
        folder.starts_with('/') ? base.resolve(path_in(folder, name)) : std::nullopt;
    const auto version = program && leaf_of(*program).starts_with("python3.")
                             ? python::Version::try_parse(leaf_of(*program).substr(6))
                             : std::nullopt;
    if (version && base.is_file(*program) && has_standard_library(base, *program) &&
        (!wanted || wanted->text() == version->text() ||
         is_python_release(base, *program, *wanted))) {
      return python::Interpreter{*program, *program, wanted.value_or(*version)};
    }
  }
  return std::nullopt;
}

FileGroup plan_conda_python(const build::Conda& conda, const project::ToolPin& pin) {
  FileGroup python{
      {"Python " + build::pinned_version(pin, "python").value().text()}, {}, pin.packages};
  for (const auto& file : list_folder(conda.prefix_of(pin) / "conda-meta")) {
    const Json record =
        file.extension() == ".json" ? parse_json(read_file(file), file.string()) : Json();
    // Python's own packages come without a place, and are only pip and its helpers.
    if (record.is_object() && record.value("noarch", Json()) != "python" &&
        !record.value("name", "").starts_with("ld_impl") &&
        !contains(Strings{"pip", "setuptools", "wheel"}, record.value("name", ""))) {
      plan_conda_package(record, python.files);
    }
  }
  return python;
}

}  // namespace sw::exports
