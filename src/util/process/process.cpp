#include "util/process/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <memory>

#include "util/error.hpp"
#include "util/fs/files.hpp"
#include "util/process/own_network.hpp"
#include "util/process/own_program.hpp"

namespace sw::util {
namespace {

class Pipe {
 public:
  Pipe() {
    if (::pipe2(ends_.data(), O_CLOEXEC) != 0) {
      throw file_fault("create", "a pipe", errno);
    }
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    ::close(reading_end());
    close_writing_end();
  }

  int reading_end() const { return ends_[0]; }
  int writing_end() const { return ends_[1]; }
  void close_writing_end() { ::close(std::exchange(ends_[1], -1)); }

 private:
  std::array<int, 2> ends_{};
};

Strings changed_environment(const VariableChanges& changes) {
  Strings entries;
  for (const auto& [name, value] : all_variables()) {
    if (!changes.contains(name)) {
      entries.push_back(name + "=" + value);
    }
  }
  for (const auto& [name, value] : changes) {
    if (value) {
      entries.push_back(name + "=" + *value);
    }
  }
  return entries;
}

int wait_for(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

// With no pipes, the child shares our standard streams. posix_spawn would do, but can change folder
// only from glibc 2.29 on.
pid_t spawn(const Command& command, const Pipe* output, const Pipe* errors,
            const sigset_t* signal_mask = nullptr) {
  Strings arguments = command.arguments;
  Strings environment = changed_environment(command.variables);
  const char* program = arguments.at(0).c_str();
  const auto argument_list = c_strings(arguments);
  const auto environment_list = c_strings(environment);
  const OwnNetwork network;
  Pipe failure;
  const pid_t child = ::fork();
  if (child < 0) {
    throw file_fault("run", program, errno);
  }
  if (child == 0) {
    ::sigprocmask(SIG_SETMASK, signal_mask, nullptr);
    if (output != nullptr) {
      ::dup2(output->writing_end(), STDOUT_FILENO);
      ::dup2(errors->writing_end(), STDERR_FILENO);
      ::close(STDIN_FILENO);
      ::open("/dev/null", O_RDONLY);
    }
    if (!command.has_network) {
      network.enter();
    }
    if (command.directory.empty() || ::chdir(command.directory.c_str()) == 0) {
      ::execvpe(program, argument_list.data(), environment_list.data());
    }
    const int cause = errno;
    ::_exit(::write(failure.writing_end(), &cause, sizeof cause) < 0 ? 2 : 1);
  }
  failure.close_writing_end();
  if (int cause = 0; TEMP_FAILURE_RETRY(::read(failure.reading_end(), &cause, sizeof cause)) > 0) {
    wait_for(child);
    throw file_fault("run", program, cause);
  }
  return child;
}

// Returns false at the end of the stream.
bool drain(int descriptor, std::string& into) {
  std::array<char, 65536> buffer{};
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor, buffer.data(), buffer.size()));
  if (count > 0) {
    into.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return count > 0;
}

std::atomic<pid_t> foreground_child = 0;

void forward_signal(int signal, siginfo_t* origin, void* /*context*/) {
  // The terminal's own signals have reached the child already.
  if (origin->si_code != SI_KERNEL) {
    ::kill(foreground_child, signal);
  }
}

}  // namespace

std::vector<char*> c_strings(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

ProcessResult run_process(const Command& command) {
  using Clock = std::chrono::steady_clock;
  constexpr int kDeadlineCheckMilliseconds = 100;
  Pipe output;
  Pipe errors;
  const pid_t child = spawn(command, &output, &errors);
  const auto start = Clock::now();
  output.close_writing_end();
  errors.close_writing_end();

  ProcessResult result;
  std::array<pollfd, 2> streams = {
      {{output.reading_end(), POLLIN, 0}, {errors.reading_end(), POLLIN, 0}}};
  while (streams[0].fd >= 0 || streams[1].fd >= 0) {
    if (command.time_limit && Clock::now() - start > *command.time_limit) {
      ::kill(child, SIGKILL);
      result.timed_out = true;
      break;
    }
    if (::poll(streams.data(), streams.size(), kDeadlineCheckMilliseconds) <= 0) {
      continue;
    }
    for (auto& stream : streams) {
      std::string& text = stream.fd == output.reading_end() ? result.output : result.errors;
      if (stream.revents != 0 && !drain(stream.fd, text)) {
        stream.fd = -1;
      }
    }
  }
  result.status = wait_for(child);
  return result;
}

int run_in_foreground(const Command& command) {
  constexpr std::array kForwarded = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
  // They wait until they can be passed on. Otherwise an early one would end us and not the child.
  sigset_t held{};
  sigset_t before{};
  ::sigemptyset(&held);
  for (const int signal : kForwarded) {
    ::sigaddset(&held, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &held, &before);
  try {
    foreground_child = spawn(command, nullptr, nullptr, &before);
  } catch (const Error&) {
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    throw;
  }
  struct sigaction forward{};
  forward.sa_sigaction = forward_signal;
  forward.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : kForwarded) {
    ::sigaction(signal, &forward, nullptr);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return wait_for(foreground_child);
}

std::optional<std::string> get_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

std::map<std::string, std::string> all_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (const auto equals = text.find('='); equals != std::string::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::string output_of(const Strings& arguments) {
  try {
    const ProcessResult result = run_process({.arguments = arguments,
                                              .variables = {{"LC_ALL", "C"}},
                                              .time_limit = std::chrono::seconds(60)});
    return result.succeeded() ? std::string(trim(result.output)) : "";
  } catch (const Error&) {
    return "";
  }
}

std::optional<fs::path> find_on_path(const std::string& program) {
  return find_in_folders(program, get_variable("PATH").value_or(""));
}

std::optional<fs::path> find_companion(const std::string& program) {
  for (const fs::path& folder : {own_program().parent_path(), own_library_folder()}) {
    if (::access((folder / program).c_str(), X_OK) == 0 && !fs::is_directory(folder / program)) {
      return folder / program;
    }
  }
  return find_on_path(program);
}

std::optional<fs::path> find_in_folders(const std::string& program, const std::string& folders) {
  for (const auto& folder : split_words(folders, ":")) {
    const fs::path candidate = fs::path(folder) / program;
    if (::access(candidate.c_str(), X_OK) == 0 && !fs::is_directory(candidate)) {
      return absolute_path(candidate);
    }
  }
  return std::nullopt;
}

}  // namespace sw::util
