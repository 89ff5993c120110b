/* Runs the scene that the first argument names. */
#include <string.h>

#define STEP __attribute__((noinline)) static
/* The compiler must assume that the memory is used. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define SCENE(name) \
	{ \
#name, name \
	}
#define SCENES(...) \
	int main(int argc, char **argv) \
	{ \
		static const struct { \
			const char *name; \
			void (*run)(void); \
		} scenes[] = { __VA_ARGS__ }; \
		for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) { \
			if (strcmp(argv[1], scenes[i].name) == 0) { \
				scenes[i].run(); \
				return 0; \
			} \
		} \
		return 2; \
	}
