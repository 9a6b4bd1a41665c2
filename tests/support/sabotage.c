// Preloaded into the program, to break it at one chosen call that changes the file system.
//
//   SABOTAGE_UNDER   only calls on a path that starts with this count
//   SABOTAGE_CALLS   "renames", the step by which everything commits, or "all"
//   SABOTAGE_AT      the number of the call, from 1
//   SABOTAGE_LOG     a file that gets a line for each call that counts
//   SABOTAGE         "kill"        SIGKILL just after it
//                    "kill-early"  SIGKILL just before it, or half way through a write
//                    "fail"        it fails as on a full disk
//                    "fill"        it and every later call fail like that, if they take up room

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum Fate { kSpare, kKill, kKillEarly, kFail };
enum Call { kRenames, kTakesRoom, kChanges };

// The programs that it starts are left alone.
__attribute__((constructor)) static void spare_children(void) {
  unsetenv("LD_PRELOAD");
}

static bool is_set_to(const char* variable, const char* value) {
  return strcmp(getenv(variable), value) == 0;
}

static void locate(int descriptor, const char* path, char* found, size_t size) {
  char base[PATH_MAX] = "";
  if (path[0] != '/') {
    char link[64] = "/proc/self/cwd";
    if (descriptor != AT_FDCWD) {
      snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    }
    readlink(link, base, sizeof base - 1);
  }
  snprintf(found, size, "%s%s%s", base, base[0] && path[0] ? "/" : "", path);
}

static enum Fate fate_of(const char* name, enum Call call, int descriptor, const char* path) {
  static atomic_int count;
  char found[2 * PATH_MAX];
  const char* under = getenv("SABOTAGE_UNDER");
  locate(descriptor, path, found, sizeof found);
  if (strncmp(found, under, strlen(under)) != 0 ||
      (call != kRenames && !is_set_to("SABOTAGE_CALLS", "all"))) {
    return kSpare;
  }
  if (getenv("SABOTAGE_LOG") != NULL) {
    const int log = syscall(SYS_openat, AT_FDCWD, getenv("SABOTAGE_LOG"),
                            O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    dprintf(log, "%s %s\n", name, found);
    close(log);
  }
  const int number = ++count;
  const int chosen = atoi(getenv("SABOTAGE_AT"));
  if (is_set_to("SABOTAGE", "fill")) {
    return number >= chosen && call == kTakesRoom ? kFail : kSpare;
  }
  if (number != chosen) {
    return kSpare;
  }
  return is_set_to("SABOTAGE", "fail") ? kFail : is_set_to("SABOTAGE", "kill") ? kKill : kKillEarly;
}

// `half` is what is done of the call before an early kill.
#define BREAKABLE(name, call, descriptor, path, half, ...)       \
  const enum Fate fate = fate_of(#name, call, descriptor, path); \
  if (fate == kFail) {                                           \
    errno = ENOSPC;                                              \
    return -1;                                                   \
  }                                                              \
  if (fate == kKillEarly) {                                      \
    half;                                                        \
    raise(SIGKILL);                                              \
  }                                                              \
  const long result = REAL(name)(__VA_ARGS__);                   \
  if (fate == kKill) {                                           \
    raise(SIGKILL);                                              \
  }                                                              \
  return result

#define ON_PATH(name, call, path, ...) BREAKABLE(name, call, AT_FDCWD, path, , __VA_ARGS__)
#define ON_FILE(name, call, file, ...) BREAKABLE(name, call, file, "", , file, ##__VA_ARGS__)

int rename(const char* from, const char* to) {
  ON_PATH(rename, kRenames, to, from, to);
}

int renameat2(int here, const char* from, int there, const char* to, unsigned flags) {
  BREAKABLE(renameat2, kRenames, there, to, , here, from, there, to, flags);
}

int link(const char* from, const char* to) {
  ON_PATH(link, kTakesRoom, to, from, to);
}

int linkat(int here, const char* from, int there, const char* to, int flags) {
  BREAKABLE(linkat, kTakesRoom, there, to, , here, from, there, to, flags);
}

int symlink(const char* target, const char* path) {
  ON_PATH(symlink, kTakesRoom, path, target, path);
}

int mkdir(const char* path, mode_t mode) {
  // A full disk still says that a folder is there already.
  ON_PATH(mkdir, access(path, F_OK) == 0 ? kChanges : kTakesRoom, path, path, mode);
}

int rmdir(const char* path) {
  ON_PATH(rmdir, kChanges, path, path);
}

int remove(const char* path) {
  ON_PATH(remove, kChanges, path, path);
}

int unlink(const char* path) {
  ON_PATH(unlink, kChanges, path, path);
}

int unlinkat(int folder, const char* path, int flags) {
  BREAKABLE(unlinkat, kChanges, folder, path, , folder, path, flags);
}

int chmod(const char* path, mode_t mode) {
  ON_PATH(chmod, kChanges, path, path, mode);
}

int utimensat(int folder, const char* path, const struct timespec times[2], int flags) {
  BREAKABLE(utimensat, kChanges, folder, path, , folder, path, times, flags);
}

int open(const char* path, int flags, ...) {
  if ((flags & O_CREAT) == 0 && (flags & O_TMPFILE) != O_TMPFILE) {
    return REAL(open)(path, flags);
  }
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  ON_PATH(open, access(path, F_OK) == 0 ? kChanges : kTakesRoom, path, path, flags, mode);
}

ssize_t write(int file, const void* bytes, size_t size) {
  BREAKABLE(write, kTakesRoom, file, "", REAL(write)(file, bytes, size / 2), file, bytes, size);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  BREAKABLE(pwrite, kTakesRoom, file, "", REAL(pwrite)(file, bytes, size / 2, at), file, bytes,
            size, at);
}

ssize_t sendfile(int file, int from, off_t* at, size_t size) {
  ON_FILE(sendfile, kTakesRoom, file, from, at, size);
}

int fallocate(int file, int mode, off_t at, off_t size) {
  ON_FILE(fallocate, kTakesRoom, file, mode, at, size);
}

int ftruncate(int file, off_t size) {
  ON_FILE(ftruncate, kChanges, file, size);
}

int futimens(int file, const struct timespec times[2]) {
  ON_FILE(futimens, kChanges, file, times);
}

int fsync(int file) {
  ON_FILE(fsync, kTakesRoom, file);
}
