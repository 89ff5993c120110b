/* The runner's temporary files, which the keeper removes in case the runner has been killed. */
#ifndef CORE_PROCESS_KEEPER_TEMPORARIES_H
#define CORE_PROCESS_KEEPER_TEMPORARIES_H

void temporaries_add(const char *path);
void temporaries_remove(void);

#endif
