/* The source of two_functions.elf, a fuzzing seed. */
int one(void)
{
	return 1;
}

int two(void)
{
	return 2;
}
