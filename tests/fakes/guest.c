/* A program that knows nothing of gpushim. It prints one line for each of its verbs:
 *   linked      the ID of the fake whose function IMPORTS it links
 *   open NAME   the ID of the fake that it opens, or "failed"
 *   call NAME   what that function of the fake that it opened last returns
 *   probe NAME  whether that is loaded already
 *   thread      whether a thread with a stack of 128 KiB starts
 *   alone       whether it has had no SIGCHLD, and has no child and no stray descriptor
 *   handle      nothing; from now on its handler of SIGTERM exits with status 7
 *   wait        "waiting", then nothing until its input ends
 *   echo WORD   WORD
 *   exit N
 * or, with `exec`, becomes the command that follows.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#define OPEN(name) LoadLibraryA(name)
#define FIND(library, name) (void*)GetProcAddress(library, name)
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#define OPEN(name) dlopen(name, RTLD_NOW)
#define FIND(library, name) dlsym(library, name)

static volatile sig_atomic_t has_had_child;
static void note_child(int signal) { has_had_child = 1; }
static void leave(int signal) { _exit(7); }
static void* idle(void* nothing) { return nothing; }

static int starts_small_thread(void) {
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 * 1024);
  return pthread_create(&thread, &small, idle, NULL) == 0 && pthread_join(thread, NULL) == 0;
}

static int is_alone(void) {
  for (int descriptor = 3; descriptor < 64; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) >= 0) return 0;
  }
  return !has_had_child && waitpid(-1, NULL, WNOHANG | __WALL) < 0;
}
#endif

#ifdef IMPORTS
int IMPORTS(void);
#endif

static void call(void* library, const char* name) {
  library ? printf("%d\n", ((int (*)(void))FIND(library, name))()) : puts("failed");
}

#define IS(verb) (strcmp(*word, verb) == 0)

int main(int count, char** word) {
  void* library = NULL;
#ifndef _WIN32
  signal(SIGCHLD, note_child);
#endif
  for (++word; *word != NULL; ++word, fflush(stdout)) {
    if (IS("open")) {
      call(library = OPEN(*++word), "fake_id");
    } else if (IS("call")) {
      call(library, *++word);
    } else if (IS("echo")) {
      puts(*++word);
    } else if (IS("exit")) {
      return atoi(*++word);
#ifdef IMPORTS
    } else if (IS("linked")) {
      printf("%d\n", IMPORTS());
#endif
#ifndef _WIN32
    } else if (IS("probe")) {
      puts(dlopen(*++word, RTLD_NOW | RTLD_NOLOAD) ? "loaded" : "not loaded");
    } else if (IS("thread")) {
      puts(starts_small_thread() ? "thread" : "no thread");
    } else if (IS("alone")) {
      puts(is_alone() ? "alone" : "not alone");
    } else if (IS("handle")) {
      signal(SIGTERM, leave);
    } else if (IS("wait")) {
      puts("waiting");
      fflush(stdout);
      while (getchar() != EOF) continue;
    } else if (IS("exec")) {
      execv(word[1], word + 1);
      abort();
#endif
    } else {
      abort();
    }
  }
  return 0;
}
