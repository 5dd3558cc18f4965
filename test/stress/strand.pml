/*
 * The strand's state word (strand.hpp), as an isolate's loop uses it (cell_loop.ipp).
 *
 * Each access to an atomic is one step, and a compare-and-swap that fails tries again with what it
 * saw. Memory is sequentially consistent, so the orderings are not checked.
 *
 *   holder      posts two Asio handlers with outstanding work, then finishes that, which signals
 *   sender      sends a message, and has no outstanding work
 *   controller  pauses, sends a message, and resumes
 *   inspector   borrows the strand if it is parked, and gives it back
 *   worker      gives the strand its turns, which may yield after any event
 *
 * Turns could overlap only if the strand had two owners, so the model counts those.
 *
 * The isolate either has an open port, and must then run everything, or exits once the work is
 * gone, and must then have run both handlers and discard the rest. The turns of a retired isolate,
 * which its wakers take on the spot, are given by the worker here.
 */

#define OWNED 1
#define SIGNALLED 2
#define HELD 4
#define FLAGS 7
#define NEWEST(w) ((w) >> 3)
#define STAYS_PARKED(w) ((w) == OWNED || ((w) & FLAGS) == (OWNED | HELD))

/* The jobs. Zero is null. */
#define HANDLER_1 1
#define HANDLER_2 2
#define MESSAGE 3
#define AFTER_PAUSE 4
#define PAUSE 5
#define RESUME 6

#define BIT(job) (1 << (job))
#define HANDLERS (BIT(HANDLER_1) | BIT(HANDLER_2))
#define ALL_JOBS 126

byte word = OWNED;
byte control;
byte next[7];
byte outside_work = 1;
byte scheduled = 1;

/* The owner's. */
chan collected = [4] of { byte };
bool has_port, paused, stopping, exited;

/* For the assertions only. */
byte owners = 1;
byte finished; /* The set of jobs that were run or discarded. */

#define IS_FINISHED(job) ((finished & BIT(job)) != 0)

inline become_owner() {
    owners++;
    assert(owners == 1)
}

inline finish(done) {
    assert(!IS_FINISHED(done));
    finished = finished | BIT(done)
}

/* Any thread */

inline follow_up() {
    if
    :: atomic { must_schedule -> scheduled++; must_schedule = false }
    :: else
    fi
}

inline push(job) {
    seen = word;
    if
    :: seen == 0 ->
        atomic {
            if
            :: word == 0 -> word = OWNED; become_owner(); must_schedule = true
            :: else -> seen = word
            fi
        }
    :: else
    fi;

    if
    :: must_schedule -> collected ! job /* The direct hand-off. */
    :: else ->
        do
        :: atomic {
                word == seen ->
                next[job] = NEWEST(seen);
                word = (job << 3) | (seen == 0 -> OWNED : seen & FLAGS);
                if
                :: seen == 0 -> become_owner(); must_schedule = true
                :: else
                fi;
                seen = 0;
                break
            }
        :: atomic { word != seen -> seen = word }
        od
    fi;
    follow_up()
}

inline signal() {
    atomic {
        if
        :: (word & OWNED) == 0 -> become_owner(); must_schedule = true
        :: else
        fi;
        word = word | OWNED | SIGNALLED
    };
    follow_up()
}

inline push_control(job) {
    next[job] = control;
    do
    :: atomic { control == next[job] -> control = job; break }
    :: atomic { control != next[job] -> next[job] = control }
    od;
    signal()
}

/* The owner */

/* Turns the stack in `seen` round, and leaves its oldest job in `job`. */
inline from_stack() {
    job = 0;
    do
    :: seen != 0 -> older = next[seen]; next[seen] = job; job = seen; seen = older
    :: else -> break
    od
}

inline advance() {
    older = next[job];
    next[job] = 0;
    job = older;
    older = 0
}

inline collect(any) {
    any = NEWEST(word) != 0;
    if
    :: atomic {
            any ->
            seen = NEWEST(word);
            word = OWNED;
            from_stack();
            do
            :: job != 0 -> collected ! job; advance()
            :: else -> break
            od
        }
    :: else
    fi
}

/* Whether an ordinary job is an Asio handler, collected or not. */
inline any_handler(any) {
    atomic {
        any = collected ?? [HANDLER_1] || collected ?? [HANDLER_2];
        job = NEWEST(word);
        do
        :: job != 0 -> any = any || (BIT(job) & HANDLERS) != 0; job = next[job]
        :: else -> break
        od
    }
}

inline clear_signal() {
    word = word & (255 - SIGNALLED - HELD)
}

inline try_park() {
    if
    :: atomic { word == OWNED -> assert(len(collected) == 0); word = 0; owners--; goto end_waiting }
    :: else -> clear_signal()
    fi
}

inline try_park_until_control() {
    seen = word;
    do
    :: atomic {
            (seen & SIGNALLED) == 0 && word == seen ->
            word = (seen & (255 - FLAGS)) | HELD;
            seen = 0;
            owners--;
            goto end_waiting
        }
    :: atomic { (seen & SIGNALLED) == 0 && word != seen -> seen = word }
    :: atomic { (seen & SIGNALLED) != 0 -> seen = 0; break }
    od;
    clear_signal()
}

inline serve_control() {
    if
    :: control != 0 ->
        atomic {
            seen = control;
            control = 0;
            from_stack();
            do
            :: job != 0 ->
                assert(job != RESUME || IS_FINISHED(PAUSE));
                finish(job);
                paused = job == PAUSE;
                advance()
            :: else -> break
            od
        }
    :: else
    fi
}

inline run_event() {
    collected ? job;
    assert(job != HANDLER_2 || IS_FINISHED(HANDLER_1));
    /* The pause was sent first, so it is seen first and holds this back. */
    assert(job != AFTER_PAUSE || IS_FINISHED(RESUME));
    finish(job);
    job = 0
}

inline request_exit() {
    assert(!has_port && (finished & HANDLERS) == HANDLERS);
    exited = true
}

inline idle() {
    if
    :: stopping -> request_exit()
    :: else ->
        alive = has_port || outside_work != 0;
        collect(found);
        if
        :: atomic { found -> found = false; alive = false }
        :: !found && !alive -> stopping = control == 0
        :: atomic { !found && alive -> alive = false }; try_park()
        fi
    fi
}

inline idle_paused() {
    alive = has_port || outside_work != 0;
    if
    :: !alive -> any_handler(alive)
    :: else
    fi;

    if
    :: atomic { control != 0 -> alive = false }
    :: control == 0 ->
        if
        :: !alive -> request_exit()
        :: atomic { alive -> alive = false };
            /* The code collects only if it sees no mail. Either way must be safe. */
            if
            :: collect(found)
            :: skip
            fi;
            if
            :: atomic { found -> found = false }
            :: else -> try_park_until_control()
            fi
        fi
    fi
}

inline destroy_backlog() {
    collect(found);
    found = false;
    if
    :: atomic { len(collected) != 0 -> collected ? job; finish(job); job = 0 }
    :: else -> try_park()
    fi
}

proctype worker() {
    byte seen, job, older;
    bool alive, found;

end_waiting:
    atomic { scheduled != 0 -> scheduled--; assert(owners == 1 && scheduled == 0) };
    do
    :: serve_control();
        if
        :: exited -> destroy_backlog()
        :: atomic { !exited && !paused && len(collected) != 0 -> run_event() };
            if
            :: atomic { scheduled++; goto end_waiting }
            :: skip
            fi
        :: !exited && !paused && len(collected) == 0 -> idle()
        :: !exited && paused -> idle_paused()
        fi
    od
}

proctype holder() {
    byte seen;
    bool must_schedule;

    push(HANDLER_1);
    push(HANDLER_2);
    outside_work--;
    signal()
}

proctype sender() {
    byte seen;
    bool must_schedule;

    push(MESSAGE)
}

proctype controller() {
    byte seen;
    bool must_schedule;

    push_control(PAUSE);
    push(AFTER_PAUSE);
    push_control(RESUME)
}

proctype inspector() {
    byte seen;
    bool must_schedule;

    /* To find the strand owned is to do nothing, so this waits until it is parked. */
    atomic { (word & OWNED) == 0 -> word = word | OWNED; become_owner() };

    seen = word;
    do
    :: atomic {
            STAYS_PARKED(seen) && word == seen ->
            word = seen & (255 - OWNED);
            seen = 0;
            owners--;
            break
        }
    :: atomic { STAYS_PARKED(seen) && word != seen -> seen = word }
    :: atomic { !STAYS_PARKED(seen) -> seen = 0; must_schedule = true; break }
    od;
    follow_up()
}

init {
    atomic {
        if
        :: has_port = true
        :: has_port = false
        fi;
        run worker();
        run holder();
        run sender();
        run controller();
        run inspector()
    };

    /* Once nobody can move, no job or wake-up has been lost. */
    timeout;
    assert(finished == ALL_JOBS);
    assert(word == 0 && control == 0 && owners == 0);
    assert(exited == !has_port)
}
