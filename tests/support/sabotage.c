// Preloaded into the program, to break one chosen rename: the step by which everything commits.
//
//   SABOTAGE_UNDER   only renames to a path that starts with this count
//   SABOTAGE_AT      the number of the rename, from 1
//   SABOTAGE         "kill": SIGKILL just after it; "fail": it fails as on a full disk

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rename(const char* from, const char* to) {
  static atomic_int count;
  const char* under = getenv("SABOTAGE_UNDER");
  if (strncmp(to, under, strlen(under)) != 0 || ++count != atoi(getenv("SABOTAGE_AT"))) {
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
  }
  if (strcmp(getenv("SABOTAGE"), "kill") == 0) {
    renameat(AT_FDCWD, from, AT_FDCWD, to);
    raise(SIGKILL);
  }
  errno = ENOSPC;
  return -1;
}
