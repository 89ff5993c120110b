/* A real program, and an edit of it that changes nothing that runs: PAD is the size of an unused
 * function, and so only moves the code. WORK is how much it does, in percent.
 *
 *     cc -O2 -DPAD=16 -DWORK=100 inert_edit.c -l:liblua5.4.a -lm
 *     cc -O2 -DPAD=16 -DWORK=100 -DSQLITE inert_edit.c -l:libsqlite3.a -lm
 *
 * With an argument it does nothing, and reports the time that it would take on an imagined CPU,
 * which is 2.5% slower for code in every other stretch of 128 bytes. No load can disturb that. */
#include <stdint.h>
#include <stdio.h>

#ifndef WORK
#define WORK 100
#endif

#define QUOTE(text) #text
#define TEXT(macro) QUOTE(macro)

void unused(void);
void unused(void)
{
	__asm__(".skip " TEXT(PAD));
}

#ifdef SQLITE
#include <sqlite3.h>
#define ENGINE sqlite3_exec

static int work(void)
{
	sqlite3 *database;
	return sqlite3_open(":memory:", &database) ||
	       sqlite3_exec(database,
			    "with recursive n(i) as (select 1 union all select i + 1 from n "
			    "where i < 600 * " TEXT(WORK) ") select sum(i * i % 7) from n",
			    NULL, NULL, NULL);
}
#else
#include <lua5.4/lauxlib.h>
#define ENGINE luaL_loadstring

static int work(void)
{
	lua_State *lua = luaL_newstate();
	return luaL_dostring(lua, "local function fib(n) if n < 2 then return n end "
				  "return fib(n - 1) + fib(n - 2) end "
				  "for i = 1, " TEXT(WORK) " do fib(17) end");
}
#endif

int main(int argc, char **argv)
{
	(void)argv;
	if (argc == 1)
		return work();
	printf("took %d\n", WORK * ((uintptr_t)ENGINE & 128 ? 1025 : 1000));
	return 0;
}
