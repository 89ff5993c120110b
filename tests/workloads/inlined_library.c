/* Spends its time in inlined code that claims to come from the standard libraries. */
static inline __attribute__((always_inline)) void from_rust(void);
static inline __attribute__((always_inline)) void from_cxx(void);

int main(void)
{
	from_rust();
	from_cxx();
	return 0;
}

#line 1 "/rust/deps/hashbrown-0.16.1/src/map.rs"
static inline void from_rust(void)
{
	for (volatile int i = 0; i < 30000000; i++)
		continue;
}

#line 1 "/opt/gcc/include/c++/14/vector"
static inline void from_cxx(void)
{
	for (volatile int i = 0; i < 30000000; i++)
		continue;
}
