/* Takes away all that the compiler's code could use to reach outside the helper. */
#include "helper.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/resource.h>

#define CPU_SECONDS 600 /* for all of a helper's calls together */

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (value), 0, (skip))
#define VERDICT(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ALLOW(call) LOAD(nr), UNLESS(call, 1), VERDICT(ALLOW)
#define ALLOW_IF(call, argument, value)                                                            \
  LOAD(nr), UNLESS(call, 3), LOAD(args[argument]), UNLESS(value, 1), VERDICT(ALLOW)

/* By number and arguments only: replayed code can jump to any instruction of ours. */
static struct sock_filter allowed[] = {
    LOAD(arch),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, THIS_ARCH, 1, 0),
    VERDICT(KILL),
    ALLOW_IF(SYS_read, 0, REQUESTS),
    ALLOW_IF(SYS_write, 0, REPLIES),
    ALLOW_IF(SYS_mmap, 3, MAP_FLAGS),
    ALLOW(SYS_rt_sigreturn),
    ALLOW(SYS_setitimer),
    ALLOW(SYS_exit),
    PROCESSOR_RULES
    VERDICT(TRAP),
};

static int limit(int resource, word most) {
  struct rlimit now = {0, 0};
  if (sys(SYS_getrlimit, resource, (word)&now, 0))
    return 0;
  now.rlim_cur = now.rlim_max = now.rlim_cur < most ? now.rlim_cur : most;
  return !sys(SYS_setrlimit, resource, (word)&now, 0);
}

int confine(void) {
  struct sock_fprog filter = {sizeof allowed / sizeof *allowed, allowed};
  if (sys(SYS_dup3, 0, REQUESTS, 0) < 0 || sys(SYS_dup3, 1, REPLIES, 0) < 0)
    return 0;
  for (int descriptor = 0; descriptor < REQUESTS; descriptor++)
    sys(SYS_close, descriptor, 0, 0);
  return limit(RLIMIT_AS, MEMORY_LIMIT) && limit(RLIMIT_CORE, 0) &&
         limit(RLIMIT_CPU, CPU_SECONDS) && !sys(SYS_prctl, PR_SET_DUMPABLE, 0, 0) &&
         !sys(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0) &&
         !sys(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0) &&
         !sys(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (word)&filter);
}
