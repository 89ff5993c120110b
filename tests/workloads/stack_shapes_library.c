/* For `stack_shapes libraries`: built twice, with different names for LEAF. */
__attribute__((noinline)) void LEAF(void)
{
	for (volatile int i = 0; i < 200000; i++)
		continue;
}

void work(void)
{
	LEAF();
	__asm__ volatile("");
}
