/*
 * How workers wake, search, watch and go idle: worker_group.hpp and its two .ipp files.
 *
 * Each access to an atomic is one step, and so is each section under a lock. Where the code reads
 * the clock, the model takes either branch, a bounded number of times. Memory is sequentially
 * consistent, and every active worker gets a thread. There is no monitor, no busy worker looks after
 * a stalled one, and the pool does not grow or close: the wake-ups alone must get every strand run.
 *
 * A plain thread schedules PARENT and OTHER. PARENT makes two strands ready, one for its slot and one
 * for its queue, or only the first, or it arms a timer. Then it blocks until all the rest has run.
 * A lost wake-up leaves it blocked, which is an invalid end state.
 */

#ifndef WORKERS
#define WORKERS 2
#endif

/* A set of strands is a bit mask. */
#define PARENT 1
#define OTHER 2
#define IN_SLOT 4
#define IN_QUEUE 8
#define TIMED 16

#define LOWEST(set) ((set) & (256 - (set)))
#define HAS_SURPLUS(w) (queue[w] != LOWEST(queue[w]) || (queue[w] != 0 && in_turn[w]))
#define LACKS_SEARCHER (idle > 0 && searching == 0)
#define LACKS_WATCHER (LACKS_SEARCHER && !watching)

byte slot[WORKERS], queue[WORKERS];
bool in_turn[WORKERS], has_timer[WORKERS], is_active[WORKERS], is_searching[WORKERS];

/* The word of worker_counts. */
byte idle = WORKERS, searching;
bool watching;

byte inbox;
bool wake_timer_is_set;

byte expected = PARENT | OTHER, started;

/* How often a worker may still believe that another is moving on. */
byte misjudgements = 2 * (3 - WORKERS);

inline wake(as_searcher) {
    d_step {
        if
        :: LACKS_SEARCHER ->
            idle--;
            searching = searching + as_searcher;
            do
            :: is_active[k] -> k++
            :: else -> break
            od;
            is_active[k] = true;
            is_searching[k] = as_searcher;
            k = 0
        :: else
        fi
    }
}

inline wake_one() {
    wake(true)
}

inline offer_work() {
    if
    :: LACKS_SEARCHER -> wake_one()
    :: else
    fi
}

inline schedule_from_outside(woken) {
    inbox = inbox | woken;
    if
    :: offer_work()
    :: LACKS_SEARCHER -> wake(false) /* An I/O completion. */
    fi
}

inline wake_for_waiting_work() {
    if
    :: atomic { LACKS_SEARCHER -> slots_count = !watching };
        seen = inbox != 0;
        do
        :: d_step {
                !seen && i < WORKERS;
                seen = (slots_count -> (slot[i] != 0 || queue[i] != 0) : HAS_SURPLUS(i));
                i++
            }
        :: else -> break
        od;
        if
        :: seen -> wake_one()
        :: else
        fi;
        d_step { i = 0; seen = false; slots_count = false }
    :: else
    fi
}

inline run_strand() {
    d_step { assert((started & strand) == 0); in_turn[me] = true };
    if
    :: strand == PARENT ->
        if
        :: expected = expected | IN_SLOT | IN_QUEUE;
            slot[me] = IN_SLOT;
            if
            :: LACKS_WATCHER -> wake_one()
            :: else
            fi;
            queue[me] = queue[me] | IN_QUEUE;
            offer_work()
        :: WORKERS == 2;
            expected = expected | IN_SLOT;
            slot[me] = IN_SLOT;
            if
            :: LACKS_WATCHER -> wake_one()
            :: else
            fi
        :: WORKERS == 2;
            expected = expected | TIMED;
            has_timer[me] = true;
            if
            :: idle > 0 -> wake_timer_is_set = true
            :: else
            fi
        fi
    :: else
    fi;
    started = started | strand;
    if
    :: strand == PARENT || (strand == OTHER && WORKERS > 2) -> started == expected
    :: else
    fi;
    atomic { in_turn[me] = false; strand = 0 }
}

inline go_idle() {
    if
    :: d_step { misjudgements > 0 && idle < WORKERS - 1; misjudgements--; watches = true };
        watching = true
    :: true
    fi;
    idle++;
    d_step { searching = searching - is_searching[me]; is_searching[me] = false };
    is_active[me] = false
}

active [WORKERS] proctype worker() {
    byte me = _pid, strand, i, k;
    bool seen, slots_count, watches;

end:
    is_active[me];

gather:
    atomic { queue[me] = queue[me] | inbox; inbox = 0 };
    d_step { strand = LOWEST(queue[me]); queue[me] = queue[me] - strand };
    if
    :: strand != 0 ->
        if
        :: d_step { is_searching[me]; is_searching[me] = false; searching-- };
            wake_for_waiting_work()
        :: !is_searching[me] && queue[me] != 0 -> offer_work()
        :: else
        fi;
        run_strand();
        goto gather
    :: else
    fi;

    /* Steal, or take what has been seen for a strand that its own worker is about to run. */
    do
    :: d_step {
            i < WORKERS;
            if
            :: i != me && queue[i] != 0 -> strand = LOWEST(queue[i]); queue[i] = queue[i] - strand
            :: else -> strand = slot[i]; slot[i] = 0
            fi;
            i = (strand != 0 -> WORKERS : i + 1)
        }
    :: d_step { i < WORKERS && i != me && slot[i] != 0 && misjudgements > 0; misjudgements--; i++ }
    :: atomic { i == WORKERS; i = 0 }; break
    od;
    if
    :: atomic { strand != 0; queue[me] = queue[me] | strand; strand = 0 }; goto gather
    :: atomic { strand == 0 && !is_searching[me]; is_searching[me] = true; searching++ }; goto gather
    :: strand == 0
    fi;

    /* Going idle. The counts change under the mutex, which wake_one takes too. */
    atomic { go_idle() };
    do
    :: d_step { i < WORKERS; watches = watches || has_timer[i]; i++ }
    :: i == WORKERS -> break
    od;
    atomic { wake_timer_is_set = wake_timer_is_set || watches; watches = false; i = 0 };
    wake_for_waiting_work();
    goto end
}

active proctype wake_timer() {
    byte i, k;
    bool rang;

end:
    atomic { wake_timer_is_set; wake_timer_is_set = false };
    do
    :: d_step { i < WORKERS; rang = rang || has_timer[i]; has_timer[i] = false; i++ }
    :: atomic { i == WORKERS; i = 0 }; break
    od;
    if
    :: atomic { rang; rang = false }; schedule_from_outside(TIMED)
    :: else
    fi;
    if
    :: d_step { watching; watching = false }; offer_work()
    :: else
    fi;
    goto end
}

active proctype plain_thread() {
    byte k;

    schedule_from_outside(PARENT);
    schedule_from_outside(OTHER)
}
