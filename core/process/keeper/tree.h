#ifndef CORE_PROCESS_KEEPER_TREE_H
#define CORE_PROCESS_KEEPER_TREE_H

/* Sends a signal (0 for none) to every living descendant of this process, and counts them. If
 * `name` is not NULL it receives the name of one. */
int tree_signal(int signal_number, char name[16]);

#endif
