/* Shared by the replay helper's parts. It has no libc: the address space belongs to the copy. */
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#pragma GCC visibility push(hidden)

typedef uint64_t word;

#if defined(__x86_64__)
#include "x86_64.h"
#elif defined(__aarch64__)
#include "aarch64.h"
#else
#error "the replay helper has not been ported to this processor"
#endif

/* HOME, given by the build, is where the helper is linked: far from anything that Linux maps. */
#define MIB (1ul << 20)
#define CALL_STACK (HOME + 1024 * MIB)
#define CALL_STACK_SIZE (64 * MIB)
#define HEAP (HOME + 2048 * MIB)
#define MEMORY_LIMIT (4096 * MIB)
#define MAP_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE)

/* High numbers, so that the compiler's own open files are not mistaken for the pipes. */
enum { REQUESTS = 200, REPLIES = 201 };

/* Why a call ended; CallEnd in confined/wire.py has the same list. */
enum ending { RETURNED, BAD_ADDRESS, SIGNALLED, DEADLINE, LOCKED, EXITED, NO_MEMORY, TOO_LONG };

static inline long sys(long number, word a, word b, word c) {
  return sys6(number, a, b, c, 0, 0, 0);
}

static inline int map(word address, word size, int access) {
  return sys6(SYS_mmap, address, size, access, MAP_FLAGS, -1, 0) == (long)address;
}

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
_Noreturn void end_call(enum ending why, word first, word second);

/* confine.c: returns 0 unless every restriction is in force. */
int confine(void);

/* heap.c */
void *heap_malloc(size_t size);
void *heap_calloc(size_t count, size_t size);
void *heap_realloc(void *old, size_t size);
void *heap_memalign(size_t alignment, size_t size);
void *heap_aligned_new(size_t size, size_t alignment);
size_t heap_usable_size(void *block);
int heap_posix_memalign(void **result, size_t alignment, size_t size);
void heap_free(void *block);
extern const char copy_of_unknown_length[];
