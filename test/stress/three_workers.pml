/*
 * workers.pml with three workers, of which PARENT and OTHER block two: a searcher that finds work
 * must wake the next. Timers and the watch are left out, or the states would not fit in memory.
 */

#define WORKERS 3
#include "workers.pml"
