#include "export/dockerfile/dockerfile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "binary/elf.hpp"
#include "binary/mapped_file.hpp"
#include "export/bundle/bundled_program.hpp"
#include "export/image/runtime_variables.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/hash.hpp"
#include "util/process/process.hpp"
#include "util/ranges.hpp"

namespace sw::exports {
namespace {

constexpr std::string_view kInstallCompilers =
    R"sh(RUN --mount=type=cache,target=/var/lib/apt/lists \
    if command -v c++; then true; \
    elif command -v apt-get; then apt-get update && \
      apt-get install -y --no-install-recommends ca-certificates cmake g++ git make ninja-build patchelf; \
    else "$(command -v dnf || command -v microdnf || echo yum)" install -y cmake gcc-c++ git make; fi
)sh";

// With its checksum, a later export can tell that it overwrites nobody's work.
std::string dockerfile_heading(const std::string& body) {
  return fmt::format("# Written by `stackwright export dockerfile` ({:.12}).\n", sha256_hex(body));
}

// Even as JSON, COPY expands variables and patterns, and builders escape them differently.
std::string copy_line(const std::string& path) {
  if (!is_utf8_text(path) || std::ranges::any_of(path, [](unsigned char c) {
        return c < ' ' ||
               std::string_view("$*?[]\\\"'").find(static_cast<char>(c)) != std::string_view::npos;
      })) {
    throw bad_input(fmt::format("a Dockerfile cannot name {:?}", path),
                    "rename it, or use `stackwright export oci`");
  }
  if (!matches_glob("*[!a-zA-Z0-9/_.+-]*", path) && !path.starts_with('-')) {
    return fmt::format("COPY {} ./{}\n", path, path == "." ? "" : path);
  }
  return fmt::format("COPY {}\n", Json::array({path, "./" + path}).dump());
}

std::string build_stage(const DockerfilePlan& plan) {
  std::string text = fmt::format("FROM {} AS build\nUSER root\n{}", plan.build_base,
                                 plan.compiles ? kInstallCompilers : "");
  text += fmt::format("COPY {} /stackwright\nWORKDIR /project\n", kDockerProgramFolder);
  for (const auto& path : plan.inputs) {
    text += copy_line(path);
  }
  Strings sync = {"stackwright",    "sync",     "./" + plan.lock, "--env",
                  plan.environment, "--python", plan.python};
  Strings flags = {"--cache-dir", "/opt/stackwright", "--no-editable", "--compile-bytecode"};
  append(flags, plan.sync_flags);
  append(flags, plan.check_flags);
  std::string mounts;
  std::string variables;
  for (const auto& name : plan.secret_variables) {
    mounts += fmt::format("    --mount=type=secret,id={} \\\n", name);
    variables += fmt::format("    read -r {0} < /run/secrets/{0}; export {0}; \\\n", name);
  }
  text += fmt::format(R"(RUN --mount=type=cache,id=stackwright,target=/opt/stackwright \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    --mount=type=secret,id=pip,target=/etc/pip.conf \
{}{}    PATH=/stackwright:$PATH XDG_DATA_HOME=/opt {} \
      {})",
                      mounts, variables, command_text(sync), command_text(flags));
  if (plan.may_lack_python) {
    // A Python from conda-forge lies in the cache mount. Its records name the channel, with any
    // token.
    text += fmt::format(R"( && \
    mkdir /pythons && if grep -q /opt/stackwright {0}/pyvenv.cfg; then \
      cp -a /opt/stackwright/pythons/{1} /pythons && rm -r /pythons/{1}/conda-meta; fi)",
                        plan.environment, plan.python);
  }
  return text + "\n";
}

std::string last_stage(const DockerfilePlan& plan) {
  std::string text = fmt::format("FROM {}\n", plan.base);
  if (plan.may_lack_python) {
    text += "COPY --from=build /pythons /opt/stackwright/pythons\n";
  }
  text += fmt::format("COPY --from=build {0} {0}\nENV VIRTUAL_ENV={0} PATH={0}/bin:$PATH\n",
                      plan.environment);
  if (plan.has_sdks) {
    text += fmt::format("ENV LD_LIBRARY_PATH={}/lib${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\n",
                        plan.environment);
  }
  for (const auto& [name, value] : plan.gpu_variables) {
    text += fmt::format("ENV {}=\"{}\"\n", name, value);
  }
  if (!plan.gpu_variables.empty()) {
    text += fmt::format("ENV LD_LIBRARY_PATH=${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}{}\n",
                        kMountedDriverFolder);
  }
  if (plan.checks) {
    text +=
        fmt::format(R"(RUN --mount=type=bind,from=build,source=/stackwright,target=/mnt \
    /mnt/stackwright check {} {}
)",
                    plan.environment,
                    command_text(concatenated({"--root", "/", "--cache-dir", "/mnt", "--for-image"},
                                              plan.check_flags)));
  }
  return text;
}

void add_patches(const catalog::Recipe& layer, std::vector<fs::path>& paths) {
  paths.insert(paths.end(), layer.patches.begin(), layer.patches.end());
  for (const auto& branch : layer.when) {
    add_patches(branch.settings, paths);
  }
}

void add_local_files(const project::LockedPackage& package, std::vector<fs::path>& paths) {
  std::vector<Url> places = transformed(package.wheels, &net::Artifact::url);
  for (const auto& file : {package.sdist, package.archive}) {
    if (file) {
      places.push_back(file->url);
    }
  }
  for (const auto& url : places) {
    if (const auto path = url.local_path()) {
      paths.push_back(*path);
    }
  }
  if (package.directory) {
    paths.push_back(package.directory->path);
  }
  if (package.repository && package.repository->url.local_path()) {
    throw bad_input(
        fmt::format("{} comes from a repository on this machine, which `docker build` cannot reach",
                    package.name),
        "refer to it as a folder or by a remote URL, or use `stackwright export oci`");
  }
}

const std::string kProgramDigestName = ".digest";

std::string digest_docker_program(const fs::path& folder) {
  return scan_tree(folder, {.skip = [](const auto& path) { return path == kProgramDigestName; }})
      .digest();
}

bool needs_only_glibc(const fs::path& program) {
  const binary::MappedFile mapped(program);
  if (!binary::elf_arch(mapped.bytes())) {
    return false;
  }
  const binary::ElfFile elf(mapped.bytes());
  return std::ranges::all_of(elf.linkage().needed, [](const auto& name) {
    return matches_any_glob({"lib[cm].so.*", "libdl.so.*", "librt.so.*", "libpthread.so.*",
                             "libresolv.so.*", "libutil.so.*", "libgcc_s.so.*", "ld-linux*"},
                            std::string(name));
  });
}

}  // namespace

std::string format_dockerfile(const DockerfilePlan& plan) {
  const std::string body = build_stage(plan) + "\n" + last_stage(plan);
  return dockerfile_heading(body) + body;
}

bool is_untouched_dockerfile(const std::string& text) {
  // A checkout on Windows may have changed its line ends.
  const std::string plain = replace_all(text, "\r\n", "\n");
  return plain.starts_with(dockerfile_heading(plain.substr(plain.find('\n') + 1)));
}

std::vector<fs::path> local_inputs_of(const project::Lockfile& lock) {
  std::vector<fs::path> paths;
  for (const auto& package : lock.packages) {
    add_local_files(package, paths);
  }
  for (const auto& build : lock.builds) {
    add_local_files(build.package, paths);
    for (const auto& layer : build.settings) {
      add_patches(layer, paths);
    }
  }
  return paths;
}

void write_docker_program(const fs::path& folder, const Strings& helpers) {
  // The base is not known here, so the program comes ready for the oldest.
  std::vector<archive::TarMember> members =
      bundled_program("program", python::Version::of({2, 17}));
  for (const auto& name : helpers) {
    if (const auto program = find_companion(name); program && needs_only_glibc(*program)) {
      members.push_back({"program/" + name, TreeFile::Kind::Program, *program});
    }
  }
  members.push_back({"program/.gitignore", TreeFile::Kind::File, {}, "*\n"});
  members.push_back({"program/CACHEDIR.TAG", TreeFile::Kind::File, {}, std::string(kCacheTag)});
  const TempDir scratch(folder.parent_path());
  for (const auto& member : members) {
    const fs::path place = scratch.path() / member.path;
    if (member.kind == TreeFile::Kind::EmptyFolder) {
      make_folders(place);
      continue;
    }
    make_folders(place.parent_path());
    if (member.kind == TreeFile::Kind::Link) {
      fs::create_symlink(member.text, place);
      continue;
    }
    write_file(place, member.source.empty() ? member.text : read_file(member.source));
    fs::permissions(place, fs::perms(member.kind == TreeFile::Kind::Program ? 0755 : 0644));
  }
  // The base's user runs it too, whatever our umask.
  for (const auto& entry : fs::recursive_directory_iterator(scratch.path())) {
    if (entry.is_directory()) {
      fs::permissions(entry.path(), fs::perms(0755));
    }
  }
  write_file(scratch.path() / "program" / kProgramDigestName,
             digest_docker_program(scratch.path() / "program"));
  remove_tree(folder);
  rename_path(scratch.path() / "program", folder);
}

bool is_untouched_docker_program(const fs::path& folder) {
  // The first release wrote the tag alone.
  const auto digest = try_read_file(folder / kProgramDigestName);
  return !digest || *digest == digest_docker_program(folder);
}

}  // namespace sw::exports
