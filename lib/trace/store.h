/* Containers for analysing a trace. A trace may hold more than this machine has room for, so
 * they report a lack of memory (false or NULL, with errno set) and stay whole. All start zeroed. */
#ifndef LIB_TRACE_STORE_H
#define LIB_TRACE_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NO_NUMBER UINT32_MAX
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* For qsort. */
static inline int order_of(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Where all of their memory comes from. Tests replace it. */
extern struct store_allocator {
	void *(*resize)(void *block, size_t size);
	void (*release)(void *block);
} store_allocator;

void *store_resize(void *block, size_t count, size_t size);
void *store_new(size_t count, size_t size); /* zeroed */
void store_free(void *block);

/* It holds fewer than NO_NUMBER items, so 32 bits number them. */
#define VECTOR(type) \
	struct { \
		__typeof__(type) *items; \
		size_t count, capacity; \
	}

bool vector_grow(void *items_variable, size_t *capacity, size_t wanted, size_t size);

#define VECTOR_RESERVE(vector, more) \
	((more) <= (vector).capacity - (vector).count || \
	 vector_grow(&(vector).items, &(vector).capacity, (vector).count + (more), \
		     sizeof(__typeof__(*(vector).items))))
/* VECTOR_PUSH(points, (struct point){ 1, 2 }) */
#define VECTOR_PUSH(vector, ...) \
	(VECTOR_RESERVE(vector, 1) && ((vector).items[(vector).count++] = __VA_ARGS__, true))
#define VECTOR_EACH(item, vector) \
	for (__auto_type item = (vector).items; \
	     (item) && (item) < (vector).items + (vector).count; (item)++)

/* Numbers 64-bit keys. */
struct index {
	struct index_slot *slots;
	size_t count, size;
};

uint32_t index_find(const struct index *index, uint64_t key); /* NO_NUMBER if absent */
bool index_add(struct index *index, uint64_t key, uint32_t number); /* the key must be new */
void index_free(struct index *index);

static inline uint64_t index_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* Strings, each kept once and known by its place in `bytes`. */
struct texts {
	VECTOR(char) bytes;
	struct index by_hash;
};

uint32_t texts_add(struct texts *texts, const char *string, size_t length); /* or NO_NUMBER */

static inline uint32_t texts_add_string(struct texts *texts, const char *string)
{
	return texts_add(texts, string, strlen(string));
}

/* It moves when a text is added. */
static inline const char *texts_get(const struct texts *texts, uint32_t text)
{
	return texts->bytes.items + text;
}

#endif
